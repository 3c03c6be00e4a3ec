//! The same inputs, given to OpenYurt's manager and to ours.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use yurt_testbed::{Cluster, eventually, items, name, text, wait_until};

use super::{
    GATEWAY_LABEL, HOSTS, INTERNAL, gateways, load_balancers::BalancedService, switch_on, system, topology::Web,
    version, versions_beside_gateways, wait_planned,
};

const CONTROLLERS: &str = "nodepool,gatewaypickup,gatewaydns,gatewayinternalservice,gatewaypublicservice,\
                           loadbalancerset,servicetopologyendpoints,servicetopologyendpointslices";

type Snapshot = BTreeMap<String, Value>;

fn ready(status: &str) -> Value {
    json!({"conditions": [{"type": "Ready", "status": status}]})
}

/// The testbed checks the right to block an owner's deletion, which upstream's chart does not grant.
fn allow_owners(manifests: &mut [Value]) {
    let is_role =
        |it: &&mut Value| it["kind"] == "ClusterRole" && name(it) == "yurt-manager-load-balancer-set-controller";
    let rules = manifests.iter_mut().find(is_role).unwrap()["rules"].as_array_mut().unwrap();
    for (group, resource) in [("", "services/finalizers"), ("apps.openyurt.io", "nodepools/finalizers")] {
        rules.push(json!({"apiGroups": [group], "resources": [resource], "verbs": ["update"]}));
    }
}

fn populate(cluster: &Cluster) -> (BalancedService, Web) {
    switch_on(cluster);
    let addresses = json!({"proxy-internal-secure-addr": ":7443", "tunnel-bind-addr": "0.0.0.0:4501"});
    system(cluster, "configmaps").create(json!({"metadata": {"name": "raven-agent-config"}, "data": addresses}));
    for (number, (node, gateway)) in
        (1..).zip([("c0", "cloud"), ("c1", "cloud"), ("e0", "edge"), ("e1", "edge"), ("x", "")])
    {
        let mut status = ready("True");
        status["addresses"] = json!([{"type": "InternalIP", "address": format!("192.0.2.{number}")}]);
        let metadata = json!({"name": node, "labels": {GATEWAY_LABEL: gateway}});
        cluster.nodes().create(
            json!({"metadata": metadata, "spec": {"podCIDR": format!("10.244.{number}.0/24")}, "status": status}),
        );
    }
    gateways(cluster).create(json!({"kind": "Gateway", "metadata": {"name": "cloud"}, "spec": {
        "exposeType": "LoadBalancer",
        "proxyConfig": {"Replicas": 1, "proxyHTTPPort": "10255, 9445", "proxyHTTPSPort": "10250"},
        "tunnelConfig": {"Replicas": 1},
        "endpoints": [
            {"nodeName": "c0", "type": "tunnel", "publicIP": "203.0.113.1", "config": {"publicKey": "key"}},
            {"nodeName": "c0", "type": "proxy", "port": 8443},
            {"nodeName": "c1", "type": "tunnel"},
            {"nodeName": "c1", "type": "proxy"},
        ],
    }}));
    let annotations = json!({"raven.openyurt.io/extra-allowed-source-cidrs": "172.16.0.0/12,10.0.0.0/16"});
    let endpoints =
        ["e1", "e0"].map(|node| json!({"nodeName": node, "type": "tunnel", "underNAT": true, "natType": "Symmetric"}));
    let spec = json!({"proxyConfig": {"Replicas": 1}, "tunnelConfig": {"Replicas": 1}, "endpoints": endpoints});
    gateways(cluster)
        .create(json!({"kind": "Gateway", "metadata": {"name": "edge", "annotations": annotations}, "spec": spec}));

    let set = BalancedService::named(cluster, "default", "store").serve();
    // Without a mode, upstream keeps rewriting the ingress that the server defaults, and aggregates nothing else.
    set.report(["a", "a"], Some("VIP"));
    let web = Web::create(cluster, "kube-public", None);
    web.change(Some("openyurt.io/nodepool"), || {});
    (set, web)
}

/// Drops what a server allocates, and what we chose to add.
fn strip(value: &mut Value) {
    const ALLOCATED: &str = "uid resourceVersion generation creationTimestamp managedFields clusterIP clusterIPs nodePort \
                             healthCheckNodePort fleet.yurtmanager.io/delivered-topology";
    match value {
        Value::Object(fields) => {
            fields.retain(|field, _| !ALLOCATED.split_whitespace().any(|allocated| allocated == field));
            if let Some(time) = fields.get_mut("openyurt.io/update-trigger") {
                *time = "<time>".into();
            }
            fields.values_mut().for_each(strip);
        }
        Value::Array(entries) => entries.iter_mut().for_each(strip),
        _ => {}
    }
}

/// Upstream's Gateway has no conditions.
fn gateways_without_readiness(cluster: &Cluster) -> Vec<Value> {
    let mut all = gateways(cluster).list();
    for gateway in &mut all {
        for path in [["status", "conditions"], ["status", "observedGeneration"]] {
            yurt_api::json::take(gateway, &path);
        }
        // Writing them moves these.
        for path in [["metadata", "resourceVersion"], ["metadata", "managedFields"]] {
            yurt_api::json::take(gateway, &path);
        }
    }
    all
}

fn snapshot(cluster: &Cluster, (set, web): &(BalancedService, Web)) -> Snapshot {
    let proxy = system(cluster, "services").get(INTERNAL)["spec"]["clusterIP"].take();
    let mut map = system(cluster, "configmaps").get(HOSTS);
    map["data"]["tunnel-nodes"] =
        text(&map["data"]["tunnel-nodes"]).replace(proxy.as_str().unwrap_or("-"), "<proxy>").into();

    let groups = [
        ("gateway", gateways_without_readiness(cluster)),
        ("service", [system(cluster, "services").list(), vec![set.services.get("web")]].concat()),
        ("endpoints", system(cluster, "endpoints").list()),
        ("map", vec![map]),
        ("pool service", set.children.list()),
        ("target", web.objects()),
    ];
    let mut snapshot = Snapshot::new();
    for (kind, mut object) in groups.into_iter().flat_map(|(kind, all)| all.into_iter().map(move |it| (kind, it))) {
        if let Some(node) = object["metadata"]["labels"]["raven.openyurt.io/endpoints-name"].as_str() {
            let (stem, digits) = name(&object).rsplit_once('-').unwrap();
            assert!(digits.len() == 8 && u32::from_str_radix(digits, 16).is_ok(), "{digits}");
            object["metadata"]["name"] = format!("{stem}-<{node}>").into();
        }
        strip(&mut object);
        // Twins get numbers, so that none is hidden.
        let key = (0..9).map(|twin| format!("{kind} {} {twin}", name(&object))).find(|key| !snapshot.contains_key(key));
        snapshot.insert(key.unwrap(), object);
    }
    snapshot
}

#[test]
#[ignore = "needs YURT_UPSTREAM, YURT_UPSTREAM_SOURCE"]
fn the_same_inputs_give_the_same_objects_and_a_takeover_changes_none() {
    let (theirs, upstream) = Cluster::private().start_with_manager(|manager| {
        manager.upstream().controllers(CONTROLLERS).edit_manifests(|all| allow_owners(all))
    });
    let (ours, _manager) = Cluster::private().start_with_manager(|manager| manager.controllers(CONTROLLERS));
    // Upstream misses a topology change that comes before its watch.
    let workers = |kind| upstream.metric("controller_runtime_max_concurrent_reconciles", &[("controller", kind)]);
    wait_until("upstream to start", || workers("service-topology-endpointslice-controller") > 0.0);
    let clusters = [&theirs, &ours];
    let inputs = clusters.map(populate);
    let agree = |active: &str, objects: usize| {
        for cluster in clusters {
            let holders = |gateway: &Value| {
                items(&gateway["status"]["activeEndpoints"])
                    .iter()
                    .map(|it| it["nodeName"] == active)
                    .collect::<Vec<_>>()
            };
            gateways(cluster).wait_for("cloud", |gateway| holders(gateway) == [true, true]);
        }
        let differences = || {
            let [theirs, ours] = [0, 1].map(|side| snapshot(clusters[side], &inputs[side]));
            let keys = theirs.keys().chain(ours.keys()).filter(|key| theirs.get(*key) != ours.get(*key));
            (
                ours.len(),
                keys.map(|key| format!("{key}: {} against {}", json!(theirs.get(key)), json!(ours.get(key))))
                    .collect::<Vec<_>>(),
            )
        };
        eventually("both clusters to agree", differences, |(count, differences)| {
            *count == objects && differences.is_empty()
        });
    };
    agree("c0", 15);

    for cluster in clusters {
        for (node, status) in [("c0", "False"), ("e1", "Unknown")] {
            cluster.nodes().patch_status(node, ready(status));
        }
    }
    agree("c1", 15);
    for node in ["c0", "e1"] {
        theirs.nodes().patch_status(node, ready("True"));
    }

    theirs.audit().of_other_accounts().wait_quiet(std::time::Duration::from_secs(4));
    upstream.stop();
    let (set, web) = &inputs[0];
    let everything = || {
        let balanced: Vec<_> = set.children.list().iter().chain(&web.objects()).map(version).collect();
        (gateways_without_readiness(&theirs), versions_beside_gateways(&theirs), balanced)
    };
    let before = everything();
    let successor = theirs.manager().controllers(CONTROLLERS).start();
    for controller in ["gateway-public-service-controller", "load-balancer-set-controller"] {
        wait_planned(&successor, controller);
    }
    successor.wait_idle();
    assert_eq!(everything(), before);
}
