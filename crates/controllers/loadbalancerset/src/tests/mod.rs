mod aggregation;
mod pool_services;

use proptest::{
    prelude::*,
    sample::select,
    test_runner::{Config, RngSeed},
};
use serde_json::{Value, json};
use yurt_api::{
    json,
    keys::{NODEPOOL_LABELSELECTOR, POOL_SERVICE_FINALIZER},
    kind::SERVICE,
    nodepool, poolservice,
};
use yurt_runtime::{Verb, client::ApiError};
use yurt_simulator::Simulator;

use crate::CONTROLLERS;

const WEB: &str = "shop/web";

fn add_pool(cluster: &mut Simulator, name: &str, tier: &str) {
    cluster.put(nodepool::KIND, json!({"metadata": {"name": name, "labels": {"tier": tier}}}));
}

fn add_service(cluster: &mut Simulator, name: &str, selector: &str) {
    let metadata =
        json!({"namespace": "shop", "name": name, "annotations": {NODEPOOL_LABELSELECTOR: selector, "keep": "me"}});
    let spec = json!({"type": "LoadBalancer", "loadBalancerClass": "example.com/lb"});
    cluster.put(SERVICE, json!({"metadata": metadata, "spec": spec}));
}

/// The Service `shop/web`, which selects pools `a` and `b` but not `c`. Nothing has been planned yet.
fn cluster() -> Simulator {
    let mut cluster = Simulator::with_flags(CONTROLLERS, &[]).unwrap();
    for (pool, tier) in [("a", "store"), ("b", "store"), ("c", "depot")] {
        add_pool(&mut cluster, pool, tier);
    }
    add_service(&mut cluster, "web", "tier=store");
    cluster
}

fn settled() -> Simulator {
    let mut cluster = cluster();
    cluster.settle().unwrap();
    cluster
}

fn edit(cluster: &mut Simulator, kind: &'static yurt_api::Kind, key: &str, patch: &Value) {
    cluster.patch(kind, key, patch).unwrap();
    cluster.settle().unwrap();
}

fn report(cluster: &mut Simulator, pool: &str, status: &Value) {
    edit(cluster, poolservice::KIND, &format!("shop/web-{pool}"), &json!({"status": status}));
}

fn select_pools(cluster: &mut Simulator, selector: Option<&str>) {
    edit(cluster, SERVICE, WEB, &json!({"metadata": {"annotations": {NODEPOOL_LABELSELECTOR: selector}}}));
}

fn children(cluster: &Simulator) -> Vec<&str> {
    cluster.list(poolservice::KIND).into_iter().map(|child| json::text(&child["metadata"]["name"])).collect()
}

fn web(cluster: &Simulator) -> &Value {
    cluster.get(SERVICE, WEB).unwrap()
}

fn ingress(cluster: &Simulator) -> &Value {
    &web(cluster)["status"]["loadBalancer"]["ingress"]
}

fn events(cluster: &Simulator) -> Vec<(&str, &str)> {
    cluster.events().iter().map(|event| (event.reason.name, event.subject.key.name())).collect()
}
