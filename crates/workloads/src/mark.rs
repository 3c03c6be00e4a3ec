//! What a workload was last given, small enough for one of its labels.
//!
//! It is a label because a change of annotation moves a Deployment's generation.

use serde_json::json;
use yurt_api::{json, names};

use crate::{content, render::Rendering};

pub(crate) const LABEL: &str = "fleet.yurtmanager.io/rendered";

/// Stands for a part that is absent or not known. No digest is equal to it.
pub(crate) const NOTHING: &str = "x";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Mark {
    /// See [`crate::blueprint::Blueprint::inputs`].
    pub(crate) inputs: String,
    /// The digest of the pod template.
    pub(crate) pods: String,
    /// The digest of all else but the replicas and the selector, which cannot change.
    pub(crate) rest: String,
    pub(crate) replicas: Option<i64>,
}

impl Mark {
    pub(crate) fn of(rendering: &Rendering, inputs: String) -> Self {
        let mut rest = rendering.object.clone();
        let pods = json::take(&mut rest, &["spec", "template"]).unwrap_or_default();
        json::take(&mut rest, &["spec", "selector"]);
        json::take(&mut rest, &["spec", "replicas"]);
        let rest = json!({"metadata": rest["metadata"], "spec": rest["spec"]});
        Self { inputs, pods: content::digest(&pods), rest: content::digest(&rest), replicas: rendering.replicas() }
    }

    /// Differs from every rendering.
    pub(crate) fn unknown() -> Self {
        Self { inputs: NOTHING.into(), pods: NOTHING.into(), rest: NOTHING.into(), replicas: None }
    }

    /// Replicas aside.
    pub(crate) fn same_content(&self, other: &Self) -> bool {
        (&self.pods, &self.rest) == (&other.pods, &other.rest)
    }

    /// The text is tied to the workload's revision label. Upstream keeps labels that it does not know, so without the
    /// tie a mark would outlive an update that upstream made between a rollback and the next takeover.
    pub(crate) fn to_text(&self, revision: &str) -> String {
        let Self { inputs, pods, rest, replicas } = self;
        let replicas = replicas.map_or_else(|| NOTHING.into(), |count| count.to_string());
        format!("{}.{inputs}.{pods}.{rest}.{replicas}", tie(revision))
    }

    pub(crate) fn parse(text: &str, revision: &str) -> Option<Self> {
        let [tied_to, inputs, pods, rest, replicas] = text.split('.').collect::<Vec<_>>()[..] else { return None };
        let mark =
            || Self { inputs: inputs.into(), pods: pods.into(), rest: rest.into(), replicas: replicas.parse().ok() };
        (tied_to == tie(revision)).then(mark)
    }
}

fn tie(revision: &str) -> String {
    names::digest(revision, 6)
}
