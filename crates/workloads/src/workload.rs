//! What the cache keeps of Deployments and StatefulSets: their metadata and a few counts.

use std::sync::Arc;

use serde::Deserialize;
use smol_str::SmolStr;
use yurt_api::{
    Key, Kind, Meta, Object, Record, kind,
    yurtappset::{POOL_LABEL, REVISION_LABEL},
};
use yurt_runtime::{Index, Selection, Subject, View, Watch};

use crate::revision::claimant;

#[derive(Debug, PartialEq, Deserialize)]
#[serde(transparent)]
pub(crate) struct Workload<const STATEFUL: bool>(Counts);

pub(crate) type Deployment = Workload<false>;
pub(crate) type StatefulSet = Workload<true>;

impl<const STATEFUL: bool> Record for Workload<STATEFUL> {
    const KIND: &'static Kind = if STATEFUL { kind::STATEFUL_SET } else { kind::DEPLOYMENT };
}

static DEPLOYMENTS: Index<Deployment> = Index::new(|workload| vec![claimant(&workload.meta)]);
static STATEFUL_SETS: Index<StatefulSet> = Index::new(|workload| vec![claimant(&workload.meta)]);

/// Only workloads that name a pool are cached.
pub(crate) fn watches() -> (Watch<Deployment>, Watch<StatefulSet>) {
    let in_a_pool = || Selection::all().with_label(POOL_LABEL);
    (Watch::only(in_a_pool()).index(&DEPLOYMENTS), Watch::only(in_a_pool()).index(&STATEFUL_SETS))
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
struct Counts {
    spec: Spec,
    status: Status,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    replicas: Option<i32>,
    update_strategy: UpdateStrategy,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct UpdateStrategy {
    r#type: SmolStr,
    rolling_update: RollingUpdate,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
struct RollingUpdate {
    partition: i32,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    observed_generation: i64,
    replicas: i32,
    ready_replicas: i32,
    updated_replicas: i32,
    unavailable_replicas: i32,
}

/// A workload of either kind.
#[derive(Clone)]
pub(crate) enum Child {
    Deployment(Arc<Object<Deployment>>),
    StatefulSet(Arc<Object<StatefulSet>>),
}

impl Child {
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

    fn parts(&self) -> (&'static Kind, &Meta, &Counts) {
        match self {
            Self::Deployment(object) => (Deployment::KIND, &object.meta, &object.0),
            Self::StatefulSet(object) => (StatefulSet::KIND, &object.meta, &object.0),
        }
    }

    pub(crate) fn meta(&self) -> &Meta {
        self.parts().1
    }

    pub(crate) fn subject(&self) -> Subject {
        Subject::new(self.parts().0, self.meta())
    }

    pub(crate) fn pool(&self) -> &str {
        self.meta().labels.get(POOL_LABEL).unwrap_or_default()
    }

    pub(crate) fn revision(&self) -> &str {
        self.meta().labels.get(REVISION_LABEL).unwrap_or_default()
    }

    pub(crate) fn replicas(&self) -> i32 {
        self.parts().2.spec.replicas.unwrap_or(1)
    }

    pub(crate) fn ready_replicas(&self) -> i32 {
        self.parts().2.status.ready_replicas
    }

    /// Its status, unless that describes an earlier spec.
    fn status(&self) -> Option<&Status> {
        let (_, meta, counts) = self.parts();
        (counts.status.observed_generation >= meta.generation).then_some(&counts.status)
    }

    /// It has the pods that it asks for, and they are ready. Asking for none is fine.
    pub(crate) fn is_ready(&self) -> bool {
        self.status()
            .is_some_and(|status| (status.replicas, status.ready_replicas) == (self.replicas(), self.replicas()))
    }

    /// Every pod follows its present template.
    pub(crate) fn is_updated(&self) -> bool {
        self.status().is_some_and(|status| status.updated_replicas == status.replicas)
    }

    /// It is ready, and Kubernetes has replaced every pod that it ever will.
    pub(crate) fn is_rolled_out(&self) -> bool {
        let strategy = &self.parts().2.spec.update_strategy;
        let kept = if strategy.r#type == "OnDelete" { self.replicas() } else { strategy.rolling_update.partition };
        let is_done = |status: &Status| {
            status.unavailable_replicas == 0 && status.updated_replicas >= self.replicas().saturating_sub(kept)
        };
        self.is_ready() && self.status().is_some_and(is_done)
    }
}
