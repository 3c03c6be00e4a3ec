//! One chosen pool: what it runs, and what the spec wants there.

use yurt_api::{Object, field::FieldError, nodepool::NodePool};
use yurt_rollout::{Health, Unit};

use crate::{
    App,
    blueprint::Blueprint,
    history::History,
    mark::{self, Mark},
    workload::Child,
};

pub(crate) struct Slot<'a> {
    pub(crate) pool: &'a Object<NodePool>,
    pub(crate) running: Option<Running<'a>>,
    /// The mark of the current revision's rendering.
    pub(crate) wanted: Result<Mark, FieldError>,
}

pub(crate) struct Running<'a> {
    pub(crate) child: &'a Child,
    pub(crate) mark: Mark,
    pub(crate) source: Source<'a>,
}

/// Where a workload's mark comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Source<'a> {
    OwnLabel,
    /// The record of its adoption, on this revision.
    Record(&'a str),
    FirstSight,
}

impl<'a> Slot<'a> {
    pub(crate) fn new(
        app: &App<'_>,
        history: &'a History,
        pool: &'a Object<NodePool>,
        child: Option<&'a Child>,
    ) -> Self {
        let running = child.map(|child| {
            let own = child.meta().labels.get(mark::LABEL).and_then(|text| Mark::parse(text, child.revision()));
            let (mark, source) = own
                .map(|mark| (mark, Source::OwnLabel))
                .or_else(|| history.adopted_as(child).map(|(mark, revision)| (mark, Source::Record(revision))))
                .unwrap_or_else(|| {
                    (presumed(app, history, pool, child).unwrap_or_else(Mark::unknown), Source::FirstSight)
                });
            Running { child, mark, source }
        });
        let inputs = history.current.inputs(app, pool);
        let wanted = match &running {
            Some(running) if running.mark.inputs == inputs => Ok(running.mark.clone()),
            _ => history.current.render(app, pool).map(|rendering| Mark::of(&rendering, inputs)),
        };
        Self { pool, running, wanted }
    }

    pub(crate) fn name(&self) -> &'a str {
        self.pool.meta.name()
    }

    /// It runs what the spec wants, replicas aside.
    pub(crate) fn is_current(&self) -> bool {
        self.running
            .as_ref()
            .zip(self.wanted.as_ref().ok())
            .is_some_and(|(running, wanted)| running.mark.same_content(wanted))
    }

    /// It runs what the spec wants, replicas included.
    pub(crate) fn is_settled(&self) -> bool {
        let replicas = self.running.as_ref().map(|running| running.mark.replicas);
        self.is_current() && replicas == self.wanted.as_ref().ok().map(|wanted| wanted.replicas)
    }

    /// `good` is the last good revision, if there is one and it is not the `current` one.
    pub(crate) fn as_unit(&self, app: &App<'_>, current: &'a str, good: Option<&Blueprint>) -> Unit<'a> {
        let revision = self.running.as_ref().map(|running| match running.child.revision() {
            _ if self.is_current() => current,
            // The pool's labels or taints have changed under the same revision.
            labelled if labelled == current => "",
            labelled => labelled,
        });
        let is_same_under = |good: &Blueprint| {
            let before = good.render(app, self.pool).map(|rendering| Mark::of(&rendering, String::new()));
            before.is_ok_and(|before| self.wanted.as_ref().is_ok_and(|wanted| wanted.same_content(&before)))
        };
        let health = match (&self.wanted, &self.running) {
            (Err(fault), _) => Health::Failed(fault.to_string()),
            (_, Some(running)) if running.child.is_rolled_out() => Health::Ready,
            _ => Health::NotReady,
        };
        Unit {
            name: self.name(),
            pool: self.name(),
            online: self.pool.status.ready_node_num > Some(0),
            revision,
            health,
            unaffected: self.is_current() && good.is_none_or(is_same_under),
        }
    }
}

/// The mark that a workload would have if we had made it from the revision that upstream did.
///
/// Its pod template may differ from our rendering in ways that must not restart it, so the two are never compared.
fn presumed(app: &App<'_>, history: &History, pool: &Object<NodePool>, child: &Child) -> Option<Mark> {
    // Upstream stamped a daemon's Deployments with its first revision for ever, while it gave them the newest.
    let made_from = if app.is_daemon() { history.newest() } else { Some(child.revision()) };
    let is_legacy = app.is_legacy(child.meta());
    let spec_was_applied = app.status.observed_generation == Some(app.meta.generation)
        && (app.is_daemon() || app.status.current_revision.as_deref() == Some(child.revision()));
    let blueprint = made_from
        .and_then(|revision| history.blueprint(revision))
        .or_else(|| (is_legacy || spec_was_applied).then(|| history.current.clone()))?;
    let mut rendering = blueprint.render(app, pool).ok()?;
    if is_legacy {
        // Its revision does not hold the pools' replicas.
        rendering.set_replicas(Some(child.replicas().into()));
        return Some(Mark::of(&rendering, mark::NOTHING.into()));
    }
    Some(Mark::of(&rendering, blueprint.inputs(app, pool)))
}
