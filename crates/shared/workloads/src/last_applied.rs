//! What was last applied to a workload, as digests that fit in one of its labels.
//!
//! It is a label because a change of annotation moves a Deployment's generation.

use std::fmt;

use serde_json::json;
use yurt_api::{json, names};
use yurt_rollout::Digest;

use crate::render::Rendering;
use yurt_kubernetes::content;

/// Stands for a part that is absent or not known. No digest is equal to it.
const NOTHING: &str = "x";

/// The digests of one pool's rendering, which say how much of the workload a write must replace.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct RenderedDigest {
    /// Of the pod template.
    pub(crate) pods: Digest,
    /// Of all else but the replicas and the selector, which cannot change.
    pub(crate) rest: Digest,
    pub(crate) replicas: Option<i64>,
}

impl RenderedDigest {
    pub(crate) fn of(rendering: &Rendering) -> Self {
        let mut rest = rendering.object.clone();
        let pods = json::take(&mut rest, &["spec", "template"]).unwrap_or_default();
        json::take(&mut rest, &["spec", "selector"]);
        json::take(&mut rest, &["spec", "replicas"]);
        let rest = json!({"metadata": rest["metadata"], "spec": rest["spec"]});
        Self {
            pods: content::digest(&pods).into(),
            rest: content::digest(&rest).into(),
            replicas: rendering.replicas(),
        }
    }

    /// Differs from every rendering.
    pub(crate) fn unknown() -> Self {
        Self { pods: NOTHING.into(), rest: NOTHING.into(), replicas: None }
    }

    /// Replicas aside.
    pub(crate) fn same_content(&self, other: &Self) -> bool {
        (&self.pods, &self.rest) == (&other.pods, &other.rest)
    }

    /// One digest of both parts.
    pub(crate) fn joined(&self) -> Digest {
        names::digest(format!("{}.{}", self.pods, self.rest), content::DIGEST_LENGTH).into()
    }
}

/// The pod template from which drift is measured: the one that the server returned for our write, or the one that we
/// found at adoption.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum DriftBaseline {
    /// The template that the workload has at this generation. A write can name that before the server answers, so no
    /// second write is needed unless the generation moves on.
    AtGeneration(i64),
    Digest(Digest),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct LastApplied {
    /// What a rollout knows it by: the digest of the rendering without the pool's name.
    pub(crate) content: Digest,
    pub(crate) rendered: RenderedDigest,
    pub(crate) baseline: DriftBaseline,
}

/// The text of the label [`yurt_api::keys::RENDERED`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum RenderedLabel {
    Whole(LastApplied),
    /// Format 1 has no more than this.
    Rendered(RenderedDigest),
}

impl LastApplied {
    /// The text is tied to the workload's revision label. Upstream keeps labels that it does not know, so without the
    /// tie it would outlive an update that upstream made between a rollback and the next takeover.
    pub(crate) fn to_text(&self, revision: &str) -> String {
        let Self { content, rendered: RenderedDigest { pods, rest, replicas }, baseline } = self;
        let replicas = replicas.map_or_else(|| NOTHING.into(), |count| count.to_string());
        format!("{}.{content}.{pods}.{rest}.{replicas}.{baseline}", tie(revision))
    }
}

impl fmt::Display for DriftBaseline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::AtGeneration(generation) => generation.fmt(f),
            Self::Digest(digest) => digest.fmt(f),
        }
    }
}

impl RenderedLabel {
    pub(crate) fn parse(text: &str, revision: &str) -> Option<Self> {
        let parts: Vec<&str> = text.split('.').collect();
        let [tied_to, content, pods, rest, replicas, ref more @ ..] = parts[..] else { return None };
        let rendered = RenderedDigest { pods: pods.into(), rest: rest.into(), replicas: replicas.parse().ok() };
        let baseline = match more {
            _ if tied_to != tie(revision) => return None,
            [] => return Some(Self::Rendered(rendered)),
            [digest] if digest.len() == content::DIGEST_LENGTH => DriftBaseline::Digest((*digest).into()),
            [generation] => DriftBaseline::AtGeneration(generation.parse().ok()?),
            _ => return None,
        };
        Some(Self::Whole(LastApplied { content: content.into(), rendered, baseline }))
    }

    pub(crate) fn is_whole(text: &str) -> bool {
        text.split('.').count() == 6
    }

    pub(crate) fn rendered(&self) -> &RenderedDigest {
        match self {
            Self::Whole(applied) => &applied.rendered,
            Self::Rendered(rendered) => rendered,
        }
    }
}

fn tie(revision: &str) -> String {
    names::digest(revision, 6)
}
