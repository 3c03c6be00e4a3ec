//! What a controller tells a rollout.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use smol_str::SmolStr;
use yurt_api::Meta;

pub type Digest = SmolStr;

/// Everything that a site can be given, replicas aside, and how to make it again.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub struct SiteContent {
    /// Equal for two sites that would be given the same, whatever their names.
    pub digest: Digest,
    pub revision: SmolStr,
    /// What else the controller needs to render it, such as the tweaks that the pool's labels chose at the time.
    #[serde(default, skip_serializing_if = "str::is_empty")]
    pub inputs: SmolStr,
}

/// What a site was last given.
#[derive(Clone, Copy, Debug)]
pub struct AppliedContent<'a> {
    pub digest: &'a str,
    pub revision: &'a str,
}

/// What the live workload shows of the content that it was given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Evidence<'a> {
    /// As many pods as the spec asks, and at least one, run exactly that content and are available.
    Available,
    /// Kubernetes is to run it, and does not yet or no longer.
    Unavailable {
        /// The problem that Kubernetes reports, if it reports one.
        trouble: Option<&'a str>,
        /// Kubernetes' own progress deadline has passed.
        is_overdue: bool,
    },
    /// Neither success nor failure, however long it lasts.
    None(NoEvidence),
}

impl Evidence<'_> {
    pub const UNAVAILABLE: Self = Self::Unavailable { trouble: None, is_overdue: false };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoEvidence {
    Drifted,
    NoReplicas,
    OnDelete,
    Partition,
    Paused,
}

impl NoEvidence {
    /// The cause, and the cure.
    pub(crate) fn explain(self) -> &'static str {
        match self {
            Self::Drifted => "it has drifted: its pod template was edited by hand. Undo that, or delete the workload",
            Self::NoReplicas => "it has 0 replicas, so no pod tries the change",
            Self::OnDelete => "its update strategy is OnDelete: delete its old pods to have them replaced",
            Self::Partition => "its partition keeps some pods on the old template: lower it to 0",
            Self::Paused => "its Deployment is paused: resume it",
        }
    }
}

/// How many of the pods that a site should have are ready.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub enum ReadyPods {
    #[default]
    All,
    /// As while it is being scaled up, or one of its pods restarts.
    Some,
    None,
}

/// Whether a site has the images of its desired content.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PullEvidence {
    /// Every node that is Ready and may run its pods has them.
    Pulled,
    /// Some have yet to arrive, or nothing is pulling them yet.
    Pulling {
        /// A problem that may well pass, such as a timeout.
        trouble: Option<String>,
    },
    /// They will not arrive until someone acts, as when a tag does not exist.
    Failed(String),
}

/// One pool's workload, or one node's pod.
#[derive(Clone, Debug)]
pub struct RolloutTarget<'a> {
    /// Unique within the workload: the pool's or the node's name.
    pub name: &'a str,
    /// Empty for a node in no pool.
    pub pool: &'a str,
    /// The NodePool, if it exists.
    pub pool_meta: Option<&'a Meta>,
    /// The node is Ready, or the pool has a node that is.
    pub online: bool,
    pub desired: &'a SiteContent,
    /// Equal for two sites whose desired content has the same images.
    pub images: &'a Digest,
    /// It does not have those images now.
    pub images_change: bool,
    /// `None` while it has no workload or pod.
    pub applied: Option<AppliedContent<'a>>,
    pub evidence: Evidence<'a>,
    /// As it stands, whatever is about to be written to it.
    pub ready_pods: ReadyPods,
    /// No write that would take it from its applied content is under way or has failed.
    pub is_untouched: bool,
    /// Why the desired content cannot be rendered or installed. That need not wait for the deadline.
    pub fault: Option<&'a str>,
}

impl RolloutTarget<'_> {
    pub(crate) fn has(&self, digest: &str) -> bool {
        self.applied.is_some_and(|applied| applied.digest == digest)
    }

    pub(crate) fn has_desired(&self) -> bool {
        self.has(&self.desired.digest)
    }

    pub(crate) fn is_available(&self) -> bool {
        self.online && self.evidence == Evidence::Available
    }

    /// It has the desired content, and is asked to run no pod of it.
    pub(crate) fn is_idle(&self) -> bool {
        self.evidence == Evidence::None(NoEvidence::NoReplicas) && self.has_desired()
    }
}

/// How a kind of workload is spread over the fleet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WorkloadLayout {
    /// A Deployment or StatefulSet in each pool, which we create.
    Pools,
    /// A static pod on each node that already has one.
    StaticPods,
    /// A pod on each node. Kubernetes builds each from the one present template, so none can go to other content.
    DaemonPods,
}

/// One workload, as a rollout sees it.
pub struct RolloutWorkload<'a> {
    pub layout: WorkloadLayout,
    /// The revision that the spec asks for.
    pub revision: &'a str,
    /// Equal for revisions that differ only in replicas.
    pub spec_digest: &'a str,
    pub targets: &'a [RolloutTarget<'a>],
    /// The pools that still exist and have a workload, and are no longer chosen.
    pub leaving: &'a [&'a Meta],
    /// What a revision would give the target at this position now. `None` if that cannot be told.
    pub content_at: &'a dyn Fn(&str, usize) -> Option<SiteContent>,
    /// Whether a revision has not been pruned.
    pub is_stored: &'a dyn Fn(&str) -> bool,
    /// The images that the spec gives the sites, for the history.
    pub images: &'a dyn Fn() -> Vec<String>,
    /// How far the target at this position has come with its images. It is asked only of those in
    /// [`crate::RolloutDecision::pulls`].
    pub pulled: &'a dyn Fn(usize) -> PullEvidence,
    /// Since when the evidence has been watched without a break.
    pub watched_since: Option<Timestamp>,
    /// Whether this spec was reported Ready before. It is asked without a policy, when no site has pods to show.
    pub was_ready: &'a dyn Fn() -> bool,
}
