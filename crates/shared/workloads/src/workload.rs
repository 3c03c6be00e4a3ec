//! What the cache keeps of Deployments and StatefulSets: their metadata, a few counts, and digests of their template.

use std::sync::Arc;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, value::RawValue};
use smol_str::SmolStr;
use yurt_api::{
    Index, Key, Kind, Meta, Object, Record, json,
    keys::{CONTROLLER_REVISION_HASH, RENDERED, WORKLOAD_POOL},
    kind,
};
use yurt_rollout::{Digest, Evidence};
use yurt_runtime::{ObjectRef, Selection, View, Watch};

use crate::{
    evidence::{self, CachedSpec, CachedStatus},
    last_applied::{DriftBaseline, LastApplied, RenderedLabel},
    revision::claimant,
};
use yurt_kubernetes::content;

/// `kubectl rollout restart` sets it. The pods that it makes run the same content.
const RESTARTED_AT: &str = "kubectl.kubernetes.io/restartedAt";

#[derive(Debug, PartialEq, Deserialize)]
#[serde(transparent)]
pub(crate) struct CachedWorkload<const STATEFUL: bool>(LiveWorkload);

pub(crate) type Deployment = CachedWorkload<false>;
pub(crate) type StatefulSet = CachedWorkload<true>;

static DEPLOYMENTS: Index<Deployment> = Index::of_metadata(|workload| vec![claimant(workload)]);
static STATEFUL_SETS: Index<StatefulSet> = Index::of_metadata(|workload| vec![claimant(workload)]);

/// Only workloads that name a pool are cached.
pub(crate) fn watches() -> (Watch<Deployment>, Watch<StatefulSet>) {
    let in_a_pool = || Selection::all().with_label(WORKLOAD_POOL);
    (Watch::only(in_a_pool()).index(&DEPLOYMENTS), Watch::only(in_a_pool()).index(&STATEFUL_SETS))
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(try_from = "WireWorkload")]
struct LiveWorkload {
    spec: CachedSpec,
    status: CachedStatus,
    template: TemplateSummary,
    /// The template's JSON, until the record is compacted. Most updates are of the status, and need not parse it.
    undigested: Option<Box<str>>,
    /// Every plan reads these three labels of every workload.
    pool: SmolStr,
    revision: SmolStr,
    label: Option<RenderedLabel>,
    /// The digest of the template at the generation that the label names, if we saw it.
    returned: Option<Digest>,
}

#[derive(Clone, Debug, Default, PartialEq)]
struct TemplateSummary {
    digest: Digest,
    images: SmolStr,
}

impl TemplateSummary {
    fn parse(text: &str) -> Self {
        let template: Value = serde_json::from_str(text).unwrap_or_default();
        Self { images: images_in(&template), digest: template_digest(template) }
    }
}

#[derive(Deserialize)]
struct WireWorkload {
    spec: Option<Box<RawValue>>,
    #[serde(default)]
    status: CachedStatus,
}

#[derive(Deserialize)]
struct WireSpec<'a> {
    #[serde(borrow)]
    template: Option<&'a RawValue>,
}

impl TryFrom<WireWorkload> for LiveWorkload {
    type Error = serde_json::Error;

    fn try_from(WireWorkload { spec, mut status }: WireWorkload) -> Result<Self, Self::Error> {
        let spec = spec.as_deref().map_or("{}", RawValue::get);
        let template = serde_json::from_str::<WireSpec<'_>>(spec)?.template.map(RawValue::get);
        status.redact(template.unwrap_or("{}"));
        let undigested = template.map(Into::into);
        Ok(Self { spec: serde_json::from_str(spec)?, status, undigested, ..Self::default() })
    }
}

impl<const STATEFUL: bool> Record for CachedWorkload<STATEFUL> {
    const KIND: &'static Kind = if STATEFUL { kind::STATEFUL_SET } else { kind::DEPLOYMENT };

    fn compact(Object { meta, body: Self(live) }: &mut Object<Self>, previous: Option<&Object<Self>>, _: Timestamp) {
        let text = live.undigested.take().unwrap_or_default();
        let unchanged = previous.filter(|previous| previous.meta.generation == meta.generation);
        live.template = unchanged.map_or_else(|| TemplateSummary::parse(&text), |same| same.0.template.clone());
        live.pool = meta.labels.get(WORKLOAD_POOL).unwrap_or_default().into();
        live.revision = meta.labels.get(CONTROLLER_REVISION_HASH).unwrap_or_default().into();
        live.label = meta.labels.get(RENDERED).and_then(|text| RenderedLabel::parse(text, &live.revision));
        if let Some(RenderedLabel::Whole(LastApplied { baseline: DriftBaseline::AtGeneration(written), .. })) =
            live.label
        {
            let seen = previous.filter(|previous| previous.0.label == live.label).and_then(|it| it.0.returned.clone());
            // A write that turned out to change nothing leaves the generation short of the label's.
            live.returned = seen.or_else(|| (meta.generation <= written).then(|| live.template.digest.clone()));
        }
    }
}

/// Of a pod template as the server has it. Two that differ here have drifted apart.
pub(crate) fn template_digest(mut template: Value) -> Digest {
    json::take(&mut template, &["metadata", "annotations", RESTARTED_AT]);
    content::digest(&template).into()
}

/// The images of a pod template, with a space between each two.
pub(crate) fn images_in(template: &Value) -> SmolStr {
    let containers = ["initContainers", "containers"].into_iter().flat_map(|list| json::items(&template["spec"][list]));
    containers.map(|container| json::text(&container["image"])).collect::<Vec<_>>().join(" ").into()
}

/// A workload of either kind.
#[derive(Clone)]
pub(crate) enum ChildWorkload {
    Deployment(Arc<Object<Deployment>>),
    StatefulSet(Arc<Object<StatefulSet>>),
}

impl ChildWorkload {
    /// `claimant` is a value of [`claimant`].
    pub(crate) fn find(view: &View<'_>, kind: &Kind, claimant: &str) -> Vec<Self> {
        if kind == kind::STATEFUL_SET {
            view.find(&STATEFUL_SETS, claimant).into_iter().map(Self::StatefulSet).collect()
        } else {
            view.find(&DEPLOYMENTS, claimant).into_iter().map(Self::Deployment).collect()
        }
    }

    pub(crate) fn exists(view: &View<'_>, kind: &Kind, key: &Key) -> bool {
        if kind == kind::STATEFUL_SET {
            view.get::<StatefulSet>(key).is_some()
        } else {
            view.get::<Deployment>(key).is_some()
        }
    }

    pub(crate) fn watched_since(view: &View<'_>, kind: &Kind) -> Option<Timestamp> {
        if kind == kind::STATEFUL_SET {
            view.watched_since::<StatefulSet>()
        } else {
            view.watched_since::<Deployment>()
        }
    }

    fn parts(&self) -> (&'static Kind, &Meta, &LiveWorkload) {
        match self {
            Self::Deployment(object) => (Deployment::KIND, &object.meta, &object.0),
            Self::StatefulSet(object) => (StatefulSet::KIND, &object.meta, &object.0),
        }
    }

    fn live(&self) -> &LiveWorkload {
        self.parts().2
    }

    pub(crate) fn meta(&self) -> &Meta {
        self.parts().1
    }

    pub(crate) fn subject(&self) -> ObjectRef {
        ObjectRef::new(self.parts().0, self.meta())
    }

    pub(crate) fn pool(&self) -> &str {
        &self.live().pool
    }

    pub(crate) fn revision(&self) -> &str {
        &self.live().revision
    }

    pub(crate) fn label(&self) -> Option<&RenderedLabel> {
        self.live().label.as_ref()
    }

    pub(crate) fn template_digest(&self) -> &Digest {
        &self.live().template.digest
    }

    /// The digest of the template that is not drift. `None` if the generation moved on while no manager watched.
    pub(crate) fn baseline_digest<'s>(&'s self, baseline: &'s DriftBaseline) -> Option<&'s Digest> {
        match baseline {
            DriftBaseline::Digest(digest) => Some(digest),
            DriftBaseline::AtGeneration(_) => self.live().returned.as_ref(),
        }
    }

    /// See [`images_in`].
    pub(crate) fn images(&self) -> &str {
        &self.live().template.images
    }

    pub(crate) fn spec(&self) -> &CachedSpec {
        &self.live().spec
    }

    pub(crate) fn replicas(&self) -> i32 {
        self.spec().replicas()
    }

    pub(crate) fn ready_replicas(&self) -> i32 {
        self.live().status.ready_replicas
    }

    /// Its status, unless that describes an earlier spec.
    pub(crate) fn status(&self) -> Option<&CachedStatus> {
        Some(&self.live().status).filter(|status| status.observed_generation >= self.meta().generation)
    }

    /// It has the pods that it asks for, and they are ready. Asking for none is fine.
    pub(crate) fn is_ready(&self) -> bool {
        self.status().is_some_and(|status| [status.replicas, status.ready_replicas] == [self.replicas(); 2])
    }

    /// It has the pods that it asks for, and every one follows its present template.
    pub(crate) fn is_updated(&self) -> bool {
        self.status().is_some_and(|status| [status.replicas, status.updated_replicas] == [self.replicas(); 2])
    }

    /// Of its present template, whoever wrote that.
    pub(crate) fn evidence(&self) -> Evidence<'_> {
        match self {
            _ if self.meta().terminating => Evidence::UNAVAILABLE,
            Self::Deployment(_) => evidence::of_deployment(self.spec(), self.status()),
            Self::StatefulSet(_) => evidence::of_stateful_set(self.spec(), self.status()),
        }
    }
}
