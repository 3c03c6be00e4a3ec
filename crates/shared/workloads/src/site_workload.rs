//! One chosen pool: what it runs, and what the spec wants there.

use std::{borrow::Cow, collections::BTreeSet, sync::Arc};

use yurt_api::{Object, Uid, nodepool::NodePool};
use yurt_rollout::{Evidence, NoEvidence, ReadyPods, RolloutTarget, SiteContent};

use crate::{last_applied::LastApplied, renderer::RenderSummary, workload::ChildWorkload};

pub(crate) struct SiteWorkload<'a> {
    pub(crate) pool: &'a Object<NodePool>,
    pub(crate) running: Option<RunningWorkload<'a>>,
    pub(crate) desired: Arc<RenderSummary>,
    /// See [`crate::deferral`].
    pub(crate) is_deferred: bool,
}

pub(crate) struct RunningWorkload<'a> {
    pub(crate) child: &'a ChildWorkload,
    pub(crate) applied: Cow<'a, LastApplied>,
    pub(crate) source: LastAppliedSource<'a>,
    pub(crate) has_drifted: bool,
}

/// Where [`RunningWorkload::applied`] is stored.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum LastAppliedSource<'a> {
    OwnLabel,
    /// In the record of adoptions on this revision.
    Adoptions(&'a str),
    /// Nowhere yet. It is to go in the current revision's record of adoptions.
    FirstSight,
    /// Nowhere yet. It is to go in the workload's own label.
    Unsaved,
}

impl SiteWorkload<'_> {
    pub(crate) fn name(&self) -> &str {
        self.pool.meta.name()
    }

    /// It was given this, replicas aside.
    pub(crate) fn has(&self, content: &SiteContent) -> bool {
        self.running.as_ref().is_some_and(|running| running.applied.content == content.digest)
    }

    pub(crate) fn is_current(&self) -> bool {
        self.has(&self.desired.content)
    }

    pub(crate) fn is_to_be_scaled(&self) -> bool {
        let is_other = |running: &RunningWorkload<'_>| running.applied.rendered.replicas != self.desired.replicas;
        self.desired.fault.is_none() && self.running.as_ref().is_some_and(is_other)
    }

    /// It was given what the spec wants, replicas included.
    pub(crate) fn is_settled(&self) -> bool {
        self.is_current() && !self.is_to_be_scaled()
    }

    pub(crate) fn evidence(&self) -> Evidence<'_> {
        match &self.running {
            Some(running) if running.has_drifted => Evidence::None(NoEvidence::Drifted),
            Some(running) if !self.is_to_be_scaled() => running.child.evidence(),
            _ => Evidence::UNAVAILABLE,
        }
    }

    /// `failed` has the UIDs of the objects whose last write failed, which is nil for a creation.
    pub(crate) fn as_target(&self, failed: &BTreeSet<Uid>) -> RolloutTarget<'_> {
        let running = self.running.as_ref();
        RolloutTarget {
            name: self.name(),
            pool: self.name(),
            pool_meta: Some(&self.pool.meta),
            online: is_online(self.pool),
            desired: &self.desired.content,
            images: &self.desired.images_digest,
            images_change: running.is_none_or(|running| running.child.images() != self.desired.images),
            applied: running.map(|running| yurt_rollout::AppliedContent {
                digest: &running.applied.content,
                revision: running.child.revision(),
            }),
            evidence: self.evidence(),
            ready_pods: match running.map(|running| (running.child.evidence(), running.child.ready_replicas())) {
                Some((Evidence::Unavailable { .. }, 0)) => ReadyPods::None,
                Some((Evidence::Unavailable { .. }, _)) => ReadyPods::Some,
                _ => ReadyPods::All,
            },
            is_untouched: !running.is_some_and(|running| running.child.meta().terminating)
                && !failed.contains(&running.map_or_else(Uid::nil, |running| running.child.meta().uid)),
            fault: self.desired.fault.as_ref().map(|(_, message)| message.as_str()),
        }
    }
}

/// By the count that the pool's controller keeps.
pub(crate) fn is_online(pool: &NodePool) -> bool {
    pool.status.ready_node_num > Some(0)
}
