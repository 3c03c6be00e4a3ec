//! Networking between sites: Raven's gateways, DNS and Services, service topology, and per-pool load balancers.

mod bad_sites;
mod dns;
mod gateway_api;
mod load_balancers;
mod pickup;
mod real_agent;
mod replicas;
mod services;
pub(crate) mod topology;
mod upstream;

use serde_json::{Value, json};
use yurt_testbed::{Cluster, Manager, Node, NodeSetup, Resource, items, name, text, unique, wait_until};

const GATEWAY_LABEL: &str = "raven.openyurt.io/gateway";
const INTERNAL: &str = "x-raven-proxy-internal-svc";
const HOSTS: &str = "edge-tunnel-nodes";

fn gateways(cluster: &Cluster) -> Resource {
    cluster.api("raven.openyurt.io/v1beta1", "gateways")
}

/// Core objects in Raven's namespace.
fn system(cluster: &Cluster, plural: &str) -> Resource {
    cluster.api("v1", plural).within("kube-system")
}

fn switch_on(cluster: &Cluster) {
    let metadata = json!({"namespace": "kube-system", "name": "raven-cfg"});
    let data = json!({"enable-l7-proxy": "true", "enable-l3-tunnel": "true"});
    cluster.apply(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}));
}

fn shared_cluster() -> Cluster {
    let cluster = Cluster::shared();
    switch_on(&cluster);
    cluster
}

/// For a test of what a cluster has only one of: the switches, the internal Service and the hosts file.
fn own_cluster() -> (Cluster, Manager) {
    let (cluster, manager) = Cluster::private().start_with_manager(|manager| manager.controllers("ravenl3"));
    switch_on(&cluster);
    (cluster, manager)
}

/// The Events with this reason about the object with this name.
fn events(cluster: &Cluster, object: &str, reason: &str) -> Resource {
    cluster.api("v1", "events").param("fieldSelector", &format!("involvedObject.name={object},reason={reason}"))
}

fn hosts(cluster: &Cluster) -> String {
    text(&system(cluster, "configmaps").get(HOSTS)["data"]["tunnel-nodes"]).into()
}

fn wait_planned(manager: &Manager, controller: &str) {
    wait_until(&format!("{controller} to plan"), || manager.has_planned(controller));
}

/// A gateway and its Ready members, which are numbered from 0.
struct GatewaySite<'c> {
    cluster: &'c Cluster,
    name: String,
    nodes: Vec<Node>,
}

impl<'c> GatewaySite<'c> {
    fn new(cluster: &'c Cluster, members: usize) -> Self {
        Self::with_nodes(cluster, members, |node| node)
    }

    fn with_nodes(cluster: &'c Cluster, members: usize, edit: impl Fn(NodeSetup<'c>) -> NodeSetup<'c>) -> Self {
        let name = unique("gw");
        let start = |index| {
            let node = cluster.node(&format!("{name}-{index}")).label(GATEWAY_LABEL, &name).without_pods();
            edit(node.edit(|node| node["spec"]["podCIDR"] = format!("10.244.{index}.0/24").into())).start()
        };
        Self { cluster, nodes: (0..members).map(start).collect(), name }
    }

    /// Creates the Gateway, with every member as a candidate for `traffic` and one seat unless `spec` says otherwise.
    fn create(self, traffic: &str, mut spec: Value) -> Self {
        spec["endpoints"] = self.nodes.iter().map(|node| json!({"nodeName": node.name(), "type": traffic})).collect();
        let replicas = &mut spec[format!("{traffic}Config")]["Replicas"];
        *replicas = replicas.as_i64().unwrap_or(1).into();
        gateways(self.cluster).create(json!({"kind": "Gateway", "metadata": {"name": self.name}, "spec": spec}));
        self
    }

    #[track_caller]
    fn wait_for(&self, mut accept: impl FnMut(&Value) -> bool) -> Value {
        gateways(self.cluster).wait_for(&self.name, |gateway| accept(&gateway["status"]))["status"].take()
    }

    #[track_caller]
    fn wait_active(&self, members: &[usize]) -> Value {
        let expected: Vec<_> = members.iter().map(|index| self.nodes[*index].name()).collect();
        self.wait_for(|status| items(&status["activeEndpoints"]).iter().map(|it| &it["nodeName"]).eq(&expected))
    }

    fn patch(&self, patch: Value) {
        gateways(self.cluster).patch(&self.name, patch);
    }

    /// Its public `services` or `endpoints`.
    fn public(&self, plural: &str) -> Resource {
        system(self.cluster, plural).labelled(&format!("{GATEWAY_LABEL}={}", self.name))
    }

    /// An Endpoints address for a member.
    fn address(&self, member: usize) -> Value {
        json!({"ip": self.nodes[member].address(), "nodeName": self.nodes[member].name()})
    }
}

/// The name, UID and version of every object that the network controllers write.
fn versions(cluster: &Cluster) -> Vec<String> {
    gateways(cluster).list().iter().map(version).chain(versions_beside_gateways(cluster)).collect()
}

fn versions_beside_gateways(cluster: &Cluster) -> Vec<String> {
    let kinds = [
        cluster.api("v1", "services"),
        cluster.api("v1", "endpoints"),
        system(cluster, "configmaps").param("fieldSelector", &format!("metadata.name={HOSTS}")),
    ];
    kinds.iter().flat_map(Resource::list).map(|object| version(&object)).collect()
}

fn version(object: &Value) -> String {
    format!("{} {} {}", name(object), object["metadata"]["uid"], object["metadata"]["resourceVersion"])
}
