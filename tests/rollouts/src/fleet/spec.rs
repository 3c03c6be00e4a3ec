//! What the operator asks for, and the objects that say so for each kind.

use serde_json::{Value, json};
use yurt_api::{Kind, kind::DAEMON_SET, yurtappdaemon, yurtappset, yurtstaticset};

use crate::kubernetes::{NAME, NAMESPACE};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum WorkloadKind {
    /// A YurtAppSet of Deployments.
    Deployments,
    /// A YurtAppSet of StatefulSets.
    StatefulSets,
    /// A YurtAppDaemon of Deployments, with a YurtAppOverrider in place of tweaks.
    AppDaemon,
    DaemonSet,
    StaticSet,
}

impl WorkloadKind {
    pub(crate) const ALL: [Self; 5] =
        [Self::Deployments, Self::StatefulSets, Self::AppDaemon, Self::DaemonSet, Self::StaticSet];

    pub(crate) fn kind(self) -> &'static Kind {
        match self {
            Self::Deployments | Self::StatefulSets => yurtappset::KIND,
            Self::AppDaemon => yurtappdaemon::KIND,
            Self::DaemonSet => DAEMON_SET,
            Self::StaticSet => yurtstaticset::KIND,
        }
    }

    /// Its sites are nodes, not pools.
    pub(crate) fn is_per_node(self) -> bool {
        matches!(self, Self::DaemonSet | Self::StaticSet)
    }
}

/// A StatefulSet's `updateStrategy`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum StatefulSetStrategy {
    #[default]
    RollingUpdate,
    /// A rolling update that leaves the first pod alone.
    Partition,
    OnDelete,
}

#[derive(Clone, Debug)]
pub(crate) struct DesiredSpec {
    pub(crate) image: String,
    /// For the pools labelled `channel=next`.
    pub(crate) next_image: Option<String>,
    /// The pool whose pods get a toleration: a change that leaves the image alone.
    pub(crate) tolerant_pool: Option<String>,
    /// `None` leaves them to an autoscaler.
    pub(crate) replicas: Option<usize>,
    pub(crate) lab_replicas: Option<usize>,
    pub(crate) strategy: StatefulSetStrategy,
    /// The value of the label `fleet` that selects a pool.
    pub(crate) selector: &'static str,
    /// For the kinds that go node by node.
    pub(crate) max_unavailable: &'static str,
    /// For a YurtAppSet.
    pub(crate) history_limit: usize,
}

pub(super) const SELECTED: &str = "edge";
pub(super) const TAINT: &str = "dedicated";

impl DesiredSpec {
    pub(crate) fn of(image: &str) -> Self {
        Self {
            image: image.into(),
            next_image: None,
            tolerant_pool: None,
            replicas: Some(2),
            lab_replicas: None,
            strategy: StatefulSetStrategy::default(),
            selector: SELECTED,
            max_unavailable: "100%",
            history_limit: 2,
        }
    }

    /// The workload's `spec`.
    pub(super) fn to_json(&self, workload: WorkloadKind) -> Value {
        let (pools, pods) = (json!({"matchLabels": {"fleet": self.selector}}), json!({"matchLabels": {"app": NAME}}));
        let pod = json!({
            "metadata": {"labels": {"app": NAME}},
            "spec": {"containers": [{"name": NAME, "image": self.image}]},
        });
        let mut template = json!({"metadata": {"labels": {"app": NAME}}, "spec": {"selector": pods, "template": pod}});
        if let Some(replicas) = self.replicas {
            template["spec"]["replicas"] = json!(replicas);
        }
        let set = |field: &str, template: Value| {
            let workload = json!({"workloadTemplate": {field: template}, "workloadTweaks": self.tweaks()});
            json!({"nodepoolSelector": pools, "workload": workload, "revisionHistoryLimit": self.history_limit})
        };
        match workload {
            WorkloadKind::Deployments => set("deploymentTemplate", template),
            WorkloadKind::StatefulSets => {
                template["spec"]["updateStrategy"] = match self.strategy {
                    StatefulSetStrategy::RollingUpdate => {
                        json!({"type": "RollingUpdate", "rollingUpdate": {"partition": 0}})
                    }
                    StatefulSetStrategy::Partition => {
                        json!({"type": "RollingUpdate", "rollingUpdate": {"partition": 1}})
                    }
                    StatefulSetStrategy::OnDelete => json!({"type": "OnDelete"}),
                };
                set("statefulSetTemplate", template)
            }
            WorkloadKind::AppDaemon => json!({
                "nodepoolSelector": pools,
                "selector": pods,
                "workloadTemplate": {"deploymentTemplate": template},
                "revisionHistoryLimit": 2,
            }),
            WorkloadKind::DaemonSet => {
                json!({"selector": pods, "template": pod, "updateStrategy": {"type": "OnDelete"}})
            }
            WorkloadKind::StaticSet => {
                let budget = self.max_unavailable.parse::<u32>().map_or(json!(self.max_unavailable), Value::from);
                let strategy = json!({"type": "AdvancedRollingUpdate", "maxUnavailable": budget});
                json!({"staticPodManifest": NAME, "upgradeStrategy": strategy, "template": pod})
            }
        }
    }

    fn tweaks(&self) -> Vec<Value> {
        let image = self.next_image.as_ref().map(|image| {
            let tweaks = json!({"containerImages": [{"name": NAME, "targetImage": image}]});
            json!({"nodepoolSelector": {"matchLabels": {"channel": "next"}}, "tweaks": tweaks})
        });
        let toleration = self.tolerant_pool.as_ref().map(|pool| {
            let value = json!([{"key": TAINT, "operator": "Exists"}]);
            let patch = json!({"operation": "add", "path": "/spec/template/spec/tolerations", "value": value});
            json!({"pools": [pool], "tweaks": {"patches": [patch]}})
        });
        let replicas = self.lab_replicas.map(|count| json!({"pools": ["lab"], "tweaks": {"replicas": count}}));
        [image, toleration, replicas].into_iter().flatten().collect()
    }

    /// An overrider knows pools only by name. A daemon gets its toleration from the pool's taint.
    pub(super) fn to_overrider(&self, next_pools: &[&str]) -> Value {
        let image = self.next_image.as_ref().filter(|_| !next_pools.is_empty()).map(
            |image| json!({"pools": next_pools, "items": [{"image": {"containerName": NAME, "imageClaim": image}}]}),
        );
        let replicas = self.lab_replicas.map(|count| json!({"pools": ["lab"], "items": [{"replicas": count}]}));
        json!({
            "metadata": {"namespace": NAMESPACE, "name": NAME},
            "subject": {"apiVersion": "apps.openyurt.io/v1alpha1", "kind": "YurtAppDaemon", "name": NAME},
            "entries": image.into_iter().chain(replicas).collect::<Vec<_>>(),
        })
    }
}
