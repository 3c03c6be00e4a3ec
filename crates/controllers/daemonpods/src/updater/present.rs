//! The revision of a DaemonSet's present template. Its hash is never computed here: only Kubernetes' own will do.

use yurt_api::Object;
use yurt_records::pod::Pod;
use yurt_runtime::View;
use yurt_workloads::revision::{BY_CONTROLLER, Revision};

use super::daemon_set::{self, DaemonSet};

pub(super) struct Present {
    /// The label of the pods that Kubernetes makes now.
    pub(super) hash: String,
    /// The hashes of all revisions with this template. An upgrade of Kubernetes can add one.
    equal: Vec<String>,
    others: Vec<String>,
    generation: Option<i64>,
}

impl Present {
    /// `None` until Kubernetes has recorded the template.
    pub(super) fn of(set: &Object<DaemonSet>, view: &View<'_>) -> Option<Self> {
        let mut revisions = view.find(&BY_CONTROLLER, set.meta.uid.to_string());
        revisions.sort_by_key(|revision| revision.number);
        let (equal, others): (Vec<_>, Vec<_>) =
            revisions.iter().partition(|revision| revision.digest == set.template_digest);
        let hashes = |revisions: Vec<&std::sync::Arc<Object<Revision>>>| -> Vec<String> {
            let labels = revisions.iter().filter_map(|it| it.meta.labels.non_empty("controller-revision-hash"));
            labels.map(str::to_owned).collect()
        };
        let (equal, others) = (hashes(equal), hashes(others));
        let hash = equal.last().filter(|_| daemon_set::is_observed(set))?.clone();
        Some(Self { hash, equal, others, generation: daemon_set::template_generation(set) })
    }

    /// A pod of a later generation is from an edit that our cache has yet to show, so it is not outdated either.
    pub(super) fn is_run_by(&self, pod: &Pod) -> bool {
        let Some(upgrade) = &pod.upgrade else { return false };
        let generation = upgrade.template_generation.as_ref().and_then(|generation| generation.parse::<i64>().ok());
        generation.zip(self.generation).is_some_and(|(of_pod, present)| of_pod >= present)
            || upgrade.revision.as_ref().is_some_and(|hash| self.equal.iter().any(|equal| equal == hash))
    }

    /// Whether Kubernetes gave this hash to a different template.
    pub(super) fn has_superseded(&self, hash: &str) -> bool {
        self.others.iter().any(|other| other == hash)
    }
}
