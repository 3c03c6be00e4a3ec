//! YurtAppSet, YurtAppDaemon and YurtAppOverrider.

mod daemons;
mod manual;
mod revisions;
mod sets;
mod stateful_sets;
mod takeover;
mod topology;
mod unknown_fields;
mod upgrade;
mod warnings;

use std::collections::BTreeMap;

use serde_json::{Value, json};
use yurt_testbed::{Cluster, Resource, condition, text};

pub(crate) const POOL_LABEL: &str = "apps.openyurt.io/pool-name";
const REVISION_LABEL: &str = "apps.openyurt.io/controller-revision-hash";

pub(crate) fn template(image: &str) -> Value {
    let labels = json!({"app": "web"});
    let pods = json!({"metadata": {"labels": labels}, "spec": {"containers": [{"name": "web", "image": image}]}});
    json!({"metadata": {"labels": labels}, "spec": {"replicas": 1, "selector": {"matchLabels": labels}, "template": pods}})
}

pub(crate) fn workload(image: &str) -> Value {
    json!({"workloadTemplate": {"deploymentTemplate": template(image)}})
}

fn daemon(pool_label: &str, image: &str) -> Value {
    let mut spec = workload(image);
    spec["selector"] = json!({"matchLabels": {"app": "web"}});
    spec["nodepoolSelector"] = json!({"matchLabels": {pool_label: "yes"}});
    json!({"kind": "YurtAppDaemon", "metadata": {"name": "agent"}, "spec": spec})
}

fn overrider(entries: &Value) -> Value {
    let subject = json!({"apiVersion": "apps.openyurt.io/v1alpha1", "kind": "YurtAppDaemon", "name": "agent"});
    json!({"kind": "YurtAppOverrider", "metadata": {"name": "local"}, "subject": subject, "entries": entries})
}

pub(crate) fn image_of(workload: &Value) -> &str {
    text(&workload["spec"]["template"]["spec"]["containers"][0]["image"])
}

/// A namespace of its own, for one set called `web`.
pub(crate) struct Shop<'a> {
    cluster: &'a Cluster,
    pub(crate) namespace: String,
    pub(crate) sets: Resource,
}

impl<'a> Shop<'a> {
    pub(crate) fn new(cluster: &'a Cluster) -> Self {
        let namespace = cluster.namespace();
        Self { cluster, sets: cluster.api("apps.openyurt.io/v1beta1", "yurtappsets").within(&namespace), namespace }
    }

    #[track_caller]
    pub(crate) fn wait_idle(&self) {
        self.cluster.wait_idle_in(&self.namespace);
    }

    pub(crate) fn api(&self, api_version: &str, plural: &str) -> Resource {
        self.cluster.api(api_version, plural).within(&self.namespace)
    }

    fn old_api(&self, plural: &str) -> Resource {
        self.api("apps.openyurt.io/v1alpha1", plural)
    }

    pub(crate) fn set(spec: &Value) -> Value {
        json!({"kind": "YurtAppSet", "metadata": {"name": "web"}, "spec": spec})
    }

    pub(crate) fn edit_workload(&self, workload: &Value) {
        self.sets.patch("web", json!({"spec": {"workload": workload}}));
    }

    /// Waits as `kubectl wait --for=condition=AppReady` would, for the present generation.
    pub(crate) fn wait_ready(&self) -> Value {
        self.sets.wait_for("web", |set| {
            set["status"]["observedGeneration"] == set["metadata"]["generation"]
                && condition(set, "AppReady")["status"] == "True"
        })
    }

    /// By pool.
    pub(crate) fn deployments(&self) -> BTreeMap<String, Value> {
        let all = self.api("apps/v1", "deployments").list().into_iter();
        all.map(|deployment| (text(&deployment["metadata"]["labels"][POOL_LABEL]).into(), deployment)).collect()
    }

    fn generations(&self) -> Vec<Value> {
        self.deployments().values().map(|deployment| deployment["metadata"]["generation"].clone()).collect()
    }

    pub(crate) fn event_reasons(&self) -> Vec<String> {
        self.api("v1", "events").list().iter().map(|event| text(&event["reason"]).to_owned()).collect()
    }
}

fn sites<const COUNT: usize>(cluster: &Cluster, prefixes: [&str; COUNT]) -> [String; COUNT] {
    prefixes.map(|prefix| {
        let pool = cluster.pool(prefix);
        cluster.site(&pool, 1);
        pool
    })
}
