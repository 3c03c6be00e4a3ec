//! A YurtAppSet in two pools, `lab` and `shop`, under a policy whose first wave is `lab`.

use serde_json::{Value, json};
use yurt_testbed::{Cluster, ClusterSetup, Resource, eventually_eq, name, text};

use crate::{
    takeover::{NO_TAINT_ON_NEW_NODES, is_ready},
    workloads::{POOL_LABEL, Shop, image_of},
};

pub(super) const POLICY: &str = "fleet.yurtmanager.io/rollout-policy";

/// For a test that stops the manager or the API server. No node is marked as lost, however long that takes.
pub(super) fn own_cluster() -> ClusterSetup {
    let controllers = "--controllers=deployment,replicaset,daemonset,garbagecollector";
    Cluster::private().api_server_flags(&[NO_TAINT_ON_NEW_NODES]).controller_manager(&[controllers]).scheduler()
}

pub(super) struct Canary<'c> {
    pub(super) app: Shop<'c>,
    pub(super) lab: String,
    pub(super) shop: String,
    pub(super) policies: Resource,
    /// The set's Deployments or StatefulSets.
    pub(super) children: Resource,
}

impl<'c> Canary<'c> {
    /// Installs `workload`, and waits until both pools run it.
    pub(super) fn new(cluster: &'c Cluster, workload: &Value) -> Self {
        let (app, [lab, shop]) = (Shop::new(cluster), ["lab", "shop"].map(|prefix| cluster.pool(prefix)));
        for pool in [&lab, &shop] {
            cluster.site(pool, 1);
            cluster.pools().wait_for(pool, |pool| pool["status"]["readyNodeNum"] == 1);
        }
        let policies = app.api("fleet.yurtmanager.io/v1alpha1", "rolloutpolicies");
        let spec = json!({"waves": [{"name": "canary", "pools": [lab]}]});
        policies.create(json!({"kind": "RolloutPolicy", "metadata": {"name": "careful"}, "spec": spec}));
        let mut set = Shop::set(&json!({"pools": [lab, shop], "workload": workload}));
        set["metadata"]["annotations"] = json!({POLICY: "careful"});
        app.sets.create(set);
        let is_stateful = workload["workloadTemplate"]["statefulSetTemplate"].is_object();
        let children = app.api("apps/v1", if is_stateful { "statefulsets" } else { "deployments" });
        let canary = Self { app, lab, shop, policies, children };
        canary.wait_complete();
        canary
    }

    /// Returns once the manager has seen the edit, so that it cannot see a later edit of the set first.
    pub(super) fn edit_policy(&self, spec: &Value) {
        self.policies.patch("careful", json!({"spec": spec}));
        self.policies.wait_for("careful", is_observed);
    }

    /// The pool's Deployment or StatefulSet.
    pub(super) fn child(&self, pool: &str) -> Value {
        self.children.labelled(&format!("{POOL_LABEL}={pool}")).list().remove(0)
    }

    pub(super) fn pods(&self, pool: &str) -> Resource {
        self.app.api("v1", "pods").labelled(&format!("{POOL_LABEL}={pool}"))
    }

    /// The images in the templates of `lab` and `shop`.
    pub(super) fn images(&self) -> [String; 2] {
        [&self.lab, &self.shop].map(|pool| image_of(&self.child(pool)).to_owned())
    }

    /// Waits until the pool's pods are all ready and have these images, in the order of their names.
    #[track_caller]
    pub(super) fn wait_running(&self, pool: &str, images: &[&str]) {
        let state = |pod: &Value| (text(&pod["spec"]["containers"][0]["image"]).to_owned(), is_ready(pod));
        let expected: Vec<_> = images.iter().map(|image| ((*image).to_owned(), true)).collect();
        eventually_eq("the pods", || self.pods(pool).list().iter().map(state).collect::<Vec<_>>(), expected);
    }

    /// Waits until the pool's template has this image, and Kubernetes makes new pods from it.
    #[track_caller]
    pub(super) fn wait_observed(&self, pool: &str, image: &str) {
        self.children.wait_for(name(&self.child(pool)), |child| image_of(child) == image && is_observed(child));
    }

    /// Waits until Kubernetes has replaced every pod of the pool's Deployment.
    #[track_caller]
    pub(super) fn wait_rolled_out(&self, pool: &str) {
        self.children.wait_for(name(&self.child(pool)), |child| {
            let counts = ["replicas", "updatedReplicas", "availableReplicas"];
            is_observed(child) && counts.iter().all(|count| child["status"][count] == child["spec"]["replicas"])
        });
    }

    /// The set's `status.rollout`, once it describes the present spec and `accept` likes it.
    #[track_caller]
    pub(super) fn wait_until(&self, accept: impl Fn(&Value) -> bool) -> Value {
        self.app.sets.wait_for("web", |set| is_observed(set) && accept(&set["status"]["rollout"]))["status"]["rollout"]
            .take()
    }

    #[track_caller]
    pub(super) fn wait_for(&self, state: &str, reason: &str) -> Value {
        self.wait_until(|rollout| rollout["state"] == state && rollout["reason"] == reason)
    }

    #[track_caller]
    pub(super) fn wait_complete(&self) -> Value {
        self.app.wait_ready();
        self.wait_until(|rollout| rollout["state"] == "Complete" && rollout["updated"] == 2)
    }

    /// Fails if the state, its reason or either pool's image is another, now or by the time that the manager is idle.
    #[track_caller]
    pub(super) fn assert_stays(&self, state: &str, reason: &str, images: [&str; 2]) {
        assert_eq!(self.images(), images);
        for rollout in self.rollouts_until_idle() {
            assert!(rollout["state"] == state && rollout["reason"] == reason, "not {state} and {reason}: {rollout}");
        }
        assert_eq!(self.images(), images);
    }

    /// Every `status.rollout` that the set has from now until the manager is idle.
    #[track_caller]
    pub(super) fn rollouts_until_idle(&self) -> Vec<Value> {
        let versions = self.app.sets.versions_during("web", || self.app.wait_idle());
        versions.into_iter().map(|mut set| set["status"]["rollout"].take()).collect()
    }
}

pub(super) fn is_observed(object: &Value) -> bool {
    object["status"]["observedGeneration"] == object["metadata"]["generation"]
}
