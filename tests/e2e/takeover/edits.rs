//! An edit to one object of every kind, which our manager must follow.

use serde_json::{Value, json};
use yurt_testbed::{Cluster, items, name, text};

use super::{
    HOME, UpstreamRelease, apps,
    fleet::{is_offered_an_upgrade, new_image, report_address},
    gateways, in_shop, is_ready, pods_of,
    state::wait_rolled_out,
};

pub(super) const NEW_COMPONENT: &str = "edgex-device-virtual";
const DEPLOYMENT: &str = "workloadTemplate/deploymentTemplate/spec/template";

/// Makes them in the API versions that upstream's users have. Returns the apps whose pods they replace.
pub(super) fn make(cluster: &Cluster, release: UpstreamRelease) -> Vec<&'static str> {
    relabel_store(cluster, release, "b");

    let workload = if release == UpstreamRelease::V1_4 { "/spec" } else { "/spec/workload" };
    release.sets(cluster).patch("web", new_image(&format!("{workload}/{DEPLOYMENT}"), "web:2"));
    apps(cluster, "yurtappdaemons").patch("agent", new_image(&format!("/spec/{DEPLOYMENT}"), "agent:2"));
    in_shop(cluster, "apps/v1", "daemonsets").patch("logs", new_image("/spec/template", "logs:2"));
    let mut running = vec![("web", 3), ("agent", 1), ("logs", 1)];
    if release < UpstreamRelease::V1_7 {
        let claim = json!([{"op": "replace", "path": "/entries/0/items/0/image/imageClaim", "value": "meter:2"}]);
        apps(cluster, "yurtappoverriders").patch("meter", claim);
        running.push(("meter", 1));
    }
    for (app, count) in &running {
        let is_new = |pod: &Value| is_ready(pod) && pod["spec"]["containers"][0]["image"] == format!("{app}:2");
        pods_of(cluster, app).wait_for_list(|pods| pods.len() == *count && pods.iter().all(is_new));
    }

    apps(cluster, "yurtstaticsets").patch("gauge", new_image("/spec/template", "gauge:2"));
    in_shop(cluster, "v1", "configmaps")
        .wait_for("yurt-static-set-gauge", |map| text(&map["data"]["gauge"]).contains("gauge:2"));
    pods_of(cluster, "gauge").wait_for_list(|pods| pods.iter().any(is_offered_an_upgrade));

    gateways(cluster).patch("cloud", json!({"spec": {"proxyConfig": {"proxyHTTPPort": "10255,9100"}}}));
    cluster.api("v1", "services").within(HOME).wait_for("x-raven-proxy-internal-svc", |service| {
        items(&service["spec"]["ports"]).iter().any(|port| port["port"] == 9100)
    });

    release.platforms(cluster).patch("edgex", json!({"spec": {"components": [{"name": NEW_COMPONENT}]}}));
    pods_of(cluster, NEW_COMPONENT).wait_for_list(|pods| pods.iter().any(is_ready));

    if release > UpstreamRelease::V1_4 {
        report_address(cluster, "depot", "203.0.113.10");
        let buckets = cluster.api("apps.openyurt.io/v1alpha1", "nodebuckets").labelled("openyurt.io/pool-name=store");
        buckets.patch(name(&buckets.list()[0]), json!({"nodes": [{"name": "store-0"}], "numNodes": 1}));
        buckets.wait_for_list(|all| all.iter().map(|bucket| items(&bucket["nodes"]).len()).sum::<usize>() == 2);
    }
    wait_rolled_out(cluster);
    running.into_iter().map(|(app, _)| app).chain([NEW_COMPONENT]).collect()
}

/// Waits until the pool's nodes have followed.
pub(super) fn relabel_store(cluster: &Cluster, release: UpstreamRelease, zone: &str) {
    release.pools(cluster).patch("store", json!({"spec": {"labels": {"zone": zone}}}));
    let members = cluster.nodes().labelled("apps.openyurt.io/nodepool=store");
    members.wait_for_list(|nodes| nodes.iter().all(|node| node["metadata"]["labels"]["zone"] == zone));
}
