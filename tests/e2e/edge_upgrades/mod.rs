//! Daemon pods, image preheating and static pods.

mod daemon_pods;
mod guarded_namespaces;
mod own_files;
mod real_node;
mod rollouts;
mod static_sets;
mod takeover;

use std::collections::BTreeMap;

use serde_json::{Value, json};
use yurt_testbed::{Cluster, Node, Resource, condition, documents, items, name, text};

const HASH: &str = "openyurt.io/static-pod-hash";
const STRATEGY: &str = "apps.openyurt.io/update-strategy";
/// A label that ties nodes to the namespace of one test.
const FLEET: &str = "example.com/fleet";

fn is_ready(object: &Value) -> bool {
    condition(object, "Ready")["status"] == "True" && object["metadata"]["deletionTimestamp"].is_null()
}

pub(crate) fn image_in(pod: &Value) -> &str {
    text(&pod["spec"]["containers"][0]["image"])
}

fn hash_in(object: &Value) -> &str {
    text(&object["metadata"]["annotations"][HASH])
}

fn node_of(pod: &Value) -> &str {
    text(&pod["spec"]["nodeName"])
}

fn with_image(image: &str) -> Value {
    json!({"spec": {"template": {"spec": {"containers": [{"name": "main", "image": image}]}}}})
}

/// For upstream's programs, in a cluster of the test's own.
fn make_administrators(cluster: &Cluster, kind: &str, names: &[&str]) {
    cluster.api("rbac.authorization.k8s.io/v1", "clusterrolebindings").create(json!({
        "kind": "ClusterRoleBinding",
        "metadata": {"name": "upstream"},
        "roleRef": {"kind": "ClusterRole", "name": "cluster-admin"},
        "subjects": names.iter().map(|name| json!({"kind": kind, "name": name})).collect::<Value>(),
    }));
}

/// One test's namespace and nodes.
pub(crate) struct EdgeNodes<'c> {
    pub(crate) cluster: &'c Cluster,
    pub(crate) namespace: String,
    pub(crate) nodes: Vec<Node>,
}

impl<'c> EdgeNodes<'c> {
    /// One node for each entry of `pools`; an empty entry is no pool.
    pub(crate) fn new(cluster: &'c Cluster, namespace: String, pools: &[&str]) -> Self {
        let start = |(index, pool): (usize, &&str)| {
            let node = cluster.node(&format!("{namespace}-{index:02}")).label(FLEET, &namespace);
            if pool.is_empty() { node.start() } else { node.pool(pool).start() }
        };
        let nodes = pools.iter().enumerate().map(start).collect();
        Self { cluster, namespace, nodes }
    }

    fn pods(&self) -> Resource {
        self.cluster.pods(&self.namespace)
    }

    fn daemon_sets(&self) -> Resource {
        self.cluster.api("apps/v1", "daemonsets").within(&self.namespace)
    }

    fn static_sets(&self) -> Resource {
        self.cluster.api("apps.openyurt.io/v1alpha1", "yurtstaticsets").within(&self.namespace)
    }

    fn config_maps(&self) -> Resource {
        self.cluster.api("v1", "configmaps").within(&self.namespace)
    }

    /// Creates a DaemonSet of `agent:1`, and waits for its pods.
    pub(crate) fn daemon_set(&self, set: &str, annotations: &Value) {
        let mut template = with_image("agent:1")["spec"]["template"].take();
        template["metadata"] = json!({"labels": {"app": set}});
        template["spec"]["nodeSelector"] = json!({FLEET: self.namespace});
        self.daemon_sets().create(json!({
            "kind": "DaemonSet",
            "metadata": {"name": set, "annotations": annotations},
            "spec": {"selector": {"matchLabels": {"app": set}}, "updateStrategy": {"type": "OnDelete"}, "template": template},
        }));
        self.wait_for_images(set, &vec!["agent:1"; self.nodes.len()]);
    }

    /// A DaemonSet's pods, in the order of their nodes.
    pub(crate) fn pods_of(&self, set: &str) -> Vec<Value> {
        let mut pods = self.pods().labelled(&format!("app={set}")).list();
        pods.sort_by(|a, b| node_of(a).cmp(node_of(b)));
        pods
    }

    /// The images that have started, in the order of their nodes.
    fn images(&self, set: &str) -> Vec<String> {
        let started =
            |pod: &&Value| pod["status"]["phase"] == "Running" && pod["metadata"]["deletionTimestamp"].is_null();
        self.pods_of(set).iter().filter(started).map(|pod| image_in(pod).to_owned()).collect()
    }

    #[track_caller]
    fn wait_for_images(&self, set: &str, images: &[&str]) {
        yurt_testbed::eventually_eq("the images", || self.images(set), images.to_vec());
    }

    /// Sets a condition as yurthub does.
    fn set_condition(&self, pod: &str, condition: &Value) {
        let patch = json!({"status": {"conditions": [condition]}});
        self.pods().subresource("status").try_strategic_patch(pod, patch).unwrap();
    }

    /// Creates a YurtStaticSet of `hub:1`, and starts its manifest on every node as yurtadm would.
    pub(crate) fn static_set(&self, metadata: &Value, strategy: &Value) {
        let mut set = with_image("hub:1");
        (set["kind"], set["metadata"]) = (json!("YurtStaticSet"), metadata.clone());
        set["spec"]["template"]["metadata"] = json!({"labels": {"app": metadata["name"]}});
        (set["spec"]["staticPodManifest"], set["spec"]["upgradeStrategy"]) = (json!("yurthub"), strategy.clone());
        let set = self.static_sets().create(set);
        let manifest = self.manifest(&format!("yurt-static-set-{}", name(&set)));
        for node in &self.nodes {
            self.mirror(node.name(), &manifest);
        }
        self.static_sets().wait_for(name(&set), |set| set["status"]["readyNumber"] == self.nodes.len());
    }

    pub(crate) fn manifest(&self, config_map: &str) -> Value {
        documents(text(&self.config_maps().wait_for(config_map, |_| true)["data"]["yurthub"])).remove(0)
    }

    /// Makes or replaces a mirror pod, as a kubelet does.
    pub(crate) fn mirror(&self, node: &str, manifest: &Value) -> Value {
        let (mut pod, mirror) = (manifest.clone(), format!("{}-{node}", name(manifest)));
        (pod["metadata"]["name"], pod["spec"]["nodeName"]) = (json!(mirror), json!(node));
        pod["metadata"]["annotations"]["kubernetes.io/config.source"] = json!("file");
        pod["metadata"]["annotations"]["kubernetes.io/config.mirror"] = json!("0123");
        pod["spec"]["tolerations"] = json!([{"operator": "Exists", "effect": "NoExecute"}]);
        self.pods().try_delete_with(&mirror, json!({"gracePeriodSeconds": 0})).ok();
        self.pods().create(pod)
    }

    /// The workers that have started and not finished, by node.
    pub(crate) fn workers(&self) -> BTreeMap<String, Value> {
        let at_work = |pod: &Value| name(pod).starts_with("yss-upgrade-worker-") && pod["status"]["phase"] == "Running";
        self.pods().list().into_iter().filter(at_work).map(|pod| (node_of(&pod).to_owned(), pod)).collect()
    }

    #[track_caller]
    fn wait_for_workers(&self, nodes: &[usize]) -> Vec<Value> {
        let expected = || nodes.iter().map(|node| self.nodes[*node].name());
        yurt_testbed::eventually("workers", || self.workers(), |seen| seen.keys().eq(expected()))
            .into_values()
            .collect()
    }

    /// Does a worker's job. It fails on an image with the tag `broken`.
    pub(crate) fn work(&self, worker: &Value) {
        let mounted = items(&worker["spec"]["volumes"]).iter().find_map(|volume| volume["configMap"]["name"].as_str());
        let manifest = self.manifest(mounted.unwrap());
        assert_eq!(hash_in(&manifest), hash_in(worker));
        let works = !image_in(&manifest).ends_with(":broken");
        if works {
            self.pods().wait_for(name(&self.mirror(node_of(worker), &manifest)), is_ready);
        }
        self.pods().patch_status(name(worker), json!({"phase": if works { "Succeeded" } else { "Failed" }}));
    }
}
