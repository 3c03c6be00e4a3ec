//! Workers that have failed. Each stays, so that its log can be read, until the template changes or someone retries.

use yurt_api::{Object, kind::POD};
use yurt_kubernetes::cached::{
    node::{Node, pool_of},
    pod::Pod,
};
use yurt_rollout::Rollout;
use yurt_runtime::{Change, FetchPending, View};

use crate::node_pods::StaticSetPods;

const MAX_CAUSE: usize = 300;
const TERMINATION_MESSAGE: &str = "/status/containerStatuses/0/state/terminated/message";

/// A worker that failed to install the manifest that its node is to get.
pub(crate) struct FailedWorker<'f> {
    pub(crate) node: &'f str,
    worker: &'f Object<Pod>,
    pub(crate) cause: String,
}

impl<'f> FailedWorker<'f> {
    /// `hash_for` gives the hash that a node is to get, if any.
    pub(crate) fn find<'h>(
        set_pods: &'f StaticSetPods,
        hash_for: impl Fn(&str) -> Option<&'h str>,
        view: &View<'_>,
    ) -> Result<Option<Self>, FetchPending> {
        let mut nodes = set_pods.by_node.iter();
        let failed = nodes.find_map(|(node, on_node)| Some((node, on_node.failed_worker(hash_for(node)?)?)));
        let Some((node, worker)) = failed else { return Ok(None) };
        // The cache keeps only the start of the termination message, and node-servant gives the cause at its end.
        let message = view
            .fetch(POD, &worker.meta.key)?
            .and_then(|pod| pod.pointer(TERMINATION_MESSAGE)?.as_str())
            .unwrap_or_default();
        let cause = match message.lines().map(str::trim).rfind(|line| !line.is_empty()).map(yurt_redact::message) {
            Some(line) => line[..line.floor_char_boundary(MAX_CAUSE)].to_owned(),
            None => trouble_of(worker).unwrap_or("it gave no reason").to_owned(),
        };
        Ok(Some(Self { node, worker, cause }))
    }

    /// For a worker that was to install the template.
    pub(crate) fn explain(&self, has_policy: bool) -> String {
        let (Self { node, cause, .. }, pod) = (self, self.worker.meta.name());
        let retry = if has_policy {
            format!("read the log of pod {pod} and run `rollout retry`")
        } else {
            format!("delete pod {pod} to try again")
        };
        format!("the upgrade failed on node {node}: {cause}; fix the template, or {retry}")
    }

    /// For one that was to install an earlier revision. A retry would send the template again instead.
    pub(crate) fn explain_way_back(&self) -> String {
        let (Self { node, cause, .. }, pod) = (self, self.worker.meta.name());
        format!("node {node} could not go to an earlier revision: {cause}; delete pod {pod} to try again")
    }
}

/// Why a worker failed or cannot start, as the kubelet puts it.
pub(crate) fn trouble_of(worker: &Pod) -> Option<&str> {
    worker.upgrade.as_ref()?.failure.as_deref()
}

/// The deletions that must come before a retry is applied. One that the server has refused does not hold the retry up.
pub(crate) fn cleared_for_retry(set_pods: &StaticSetPods, rollout: &Rollout<'_>, view: &View<'_>) -> Vec<Change> {
    let retries = rollout.pending_retries();
    if retries.is_empty() {
        return Vec::new();
    }
    let (pinned, behind) = (rollout.pinned_targets(), rollout.targets_behind());
    let is_retried = |name: &str| {
        let node = view.get::<Node>(name);
        let pool = node.as_ref().and_then(|node| pool_of(&node.meta));
        !pinned.contains(name) && (retries.contains(&None) || (retries.contains(&pool) && behind.contains(name)))
    };
    let nodes = set_pods.by_node.iter().filter(|(node, _)| is_retried(node));
    let failed = nodes.flat_map(|(_, on_node)| on_node.failed_workers());
    let is_refused = |worker: &Object<Pod>| view.failures().iter().any(|it| it.subject.uid == worker.meta.uid);
    failed
        .filter(|worker| !is_refused(worker))
        .map(|worker| Change::delete(worker, "its node is to try again"))
        .collect()
}
