//! Nodes fall silent and return.

use serde_json::{Value, json};
use yurt_testbed::{Cluster, Node, condition, eventually_eq, items, text};

use super::{UNREACHABLE, is_evicted, is_ready, start, start_pod, wait_for_event, wait_for_taints};

/// A plain node, an autonomous node and an autonomous site fall silent. Only the first loses its pod.
///
/// Either lifecycle controller may run, under [`super::QUICK`]. Returns the component that found the node lost.
pub(crate) fn only_autonomy_keeps_pods(cluster: &Cluster) -> String {
    let (namespace, site) = (cluster.namespace(), cluster.pool("site"));
    cluster.pools().patch(&site, json!({"metadata": {"annotations": {"fleet.yurtmanager.io/autonomy": "Site"}}}));
    let live = ["live-0", "live-1", "live-2"].map(|name| start(cluster.node(name)));
    let plain = start(cluster.node("plain"));
    let held = [
        start(cluster.node("autonomous").annotation("node.beta.openyurt.io/autonomy", "true")),
        start(cluster.node("at-site").pool(&site)),
    ];
    let silent = [&plain, &held[0], &held[1]];

    let pods = cluster.pods(&namespace);
    let service = json!({"selector": {"app": "web"}, "ports": [{"port": 80}]});
    let metadata = json!({"namespace": namespace, "name": "web"});
    cluster.create(json!({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": service}));
    for node in silent.into_iter().chain([&live[0]]) {
        wait_for_taints(node, &[]);
        start_pod(&pods, node);
    }
    let is_unlimited =
        |pod: &Value| items(&pod["spec"]["tolerations"]).iter().all(|it| it["tolerationSeconds"].is_null());
    let uids = held.each_ref().map(|node| pods.wait_for(node.name(), is_unlimited)["metadata"]["uid"].clone());
    let endpoints = cluster.api("v1", "endpoints").within(&namespace);
    let nodes_in = |endpoints: &Value| {
        let addresses = items(&endpoints["subsets"][0]["addresses"]).iter();
        let mut nodes: Vec<_> = addresses.map(|address| text(&address["nodeName"]).to_owned()).collect();
        nodes.sort();
        nodes
    };
    let in_service = || nodes_in(&endpoints.get("web"));
    eventually_eq("the nodes in service", in_service, ["at-site", "autonomous", "live-0", "plain"]);

    silent.into_iter().for_each(Node::silence);
    for node in silent {
        wait_for_taints(node, &UNREACHABLE);
        assert_eq!(condition(&node.get(), "Ready")["reason"], "NodeStatusUnknown");
    }
    pods.wait_for(plain.name(), |pod| is_evicted(pod) && !is_ready(pod));
    let survivors = ["at-site", "autonomous", "live-0"];
    eventually_eq("the nodes in service", in_service, survivors);
    let versions = endpoints.versions_during("web", || {
        cluster.wait_idle_in(&namespace);
        // Kubernetes copies a Service's labels to its Endpoints, which shows that it has gone over the pods again.
        cluster.api("v1", "services").within(&namespace).patch("web", json!({"metadata": {"labels": {"seen": "yes"}}}));
        endpoints.wait_for("web", |endpoints| endpoints["metadata"]["labels"]["seen"] == "yes");
        cluster.wait_idle_in(&namespace);
    });
    for version in &versions {
        assert_eq!(nodes_in(version), survivors);
    }

    silent.into_iter().for_each(Node::revive);
    for node in silent {
        wait_for_taints(node, &[]);
    }
    pods.wait_gone(plain.name());
    for (node, uid) in held.iter().zip(uids) {
        let pod = pods.wait_for(node.name(), is_ready);
        assert_eq!((&pod["metadata"]["uid"], is_evicted(&pod)), (&uid, false));
    }
    wait_for_event(cluster, &plain.get(), "NodeNotReady")
}
