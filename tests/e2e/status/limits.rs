//! What it says when it cannot see everything.

use serde_json::json;
use yurt_testbed::{Client, Cluster, eventually};

use super::{RBAC, User, add_node, bind, install_crds, rows};

#[test]
fn says_what_it_could_not_read_and_shows_the_rest() {
    let cluster = Cluster::private().start();
    let admin = User::admin(&cluster);
    add_node(&cluster, "lab-0", "lab", "Unknown");
    admin.sees(&[], &["NODES (1)", "lab-0 offline lab none 2025-01-01 08:00Z", "Not installed:", "nodepools"]);
    admin.is_refused(&["np/lab"], "the cluster does not serve nodepools.apps.openyurt.io");
    admin.is_refused(&["node/lab-1"], "there is no Node lab-1");
    admin.is_refused(&["--context", "elsewhere"], "elsewhere");

    install_crds(&cluster);
    cluster.pools().create(json!({"kind": "NodePool", "metadata": {"name": "lab"}}));
    let namespaces = [cluster.namespace(), cluster.namespace()];
    for namespace in &namespaces {
        let sets = cluster.api("apps.openyurt.io/v1alpha1", "yurtstaticsets").within(namespace);
        sets.create(json!({"kind": "YurtStaticSet", "metadata": {"name": "hub"}, "spec": {}}));
    }
    admin.is_refused(&["yss/hub"], "choose with -n");
    admin.sees(
        &[&format!("yss/{}/hub", namespaces[1])],
        &["is waiting: no controller has acted on its latest spec yet"],
    );

    a_narrow_role(&cluster, &namespaces[0]);
    bindings_and_platforms(&cluster);
    a_conversion_that_nobody_serves(&cluster);

    cluster.stop_api_server();
    admin.is_refused(&[], "cannot reach the cluster");
}

fn a_narrow_role(cluster: &Cluster, namespace: &str) {
    let grant = |subjects| {
        for (scope, resource) in [("", "nodepools"), (namespace, "yurtstaticsets")] {
            let rule = json!({"apiGroups": ["apps.openyurt.io"], "resources": [resource], "verbs": ["list", "watch"]});
            cluster.api(RBAC, "clusterroles").create(json!({"metadata": {"name": resource}, "rules": [rule]}));
            bind(cluster, scope, resource, &subjects);
        }
    };
    let can = |client: &Client| {
        let sets = client.api("apps.openyurt.io/v1alpha1", "yurtstaticsets").within(namespace);
        client.pools().try_get("").is_ok() && sets.try_get("").is_ok()
    };
    let tenant = User::account(cluster, "tenant", grant, can);

    let output = tenant
        .sees(&[], &["Not shown: you may not list and watch", "gateways", "nodes", "yurtstaticsets", "POOLS (1)"]);
    assert!(!output.contains("WORKLOADS") && !output.contains("Lease"), "{output}");
    assert!(!tenant.sees(&["gateways"], &["Not shown"]).contains("Nothing"));
    assert_eq!(rows(&tenant.json(&["yss", "-n", namespace])), ["YurtStaticSet hub Waiting"]);
    tenant.is_refused(&["yss/hub"], "in all namespaces; name one with -n");
    tenant.is_refused(&["node/lab-0"], "you may not list and watch nodes");
    tenant.sees(&["yss/hub", "-n", namespace], &["NOT EVERY PLANNER COULD BE ASKED", "you may not list and watch"]);
}

fn bindings_and_platforms(cluster: &Cluster) {
    let bindings = cluster.api("core.oam.dev/v1alpha1", "envbindings").within("default");
    let template = json!({"apiVersion": "core.oam.dev/v1beta1", "kind": "Application"});
    bindings.create(
        json!({"kind": "EnvBinding", "metadata": {"name": "shop"}, "spec": {"appTemplate": template, "envs": []}}),
    );
    let refused = json!({"type": "Ready", "status": "False", "reason": "Failed", "message": "no\u{1b}[2J way"});
    let environments = json!([{"name": "prod", "clusters": 2, "ready": 1, "failed": 1}]);
    bindings
        .patch_status("shop", json!({"phase": "scheduling", "conditions": [refused], "environments": environments}));
    let row = r"default/shop failing █████░░░░░ 1/2 scheduling no\u{1b}[2J way";
    let admin = User::admin(cluster);
    admin.sees(&["bindings"], &[row]);

    let platforms = cluster.api("iot.openyurt.io/v1beta1", "platformadmins").within("default");
    let spec = json!({"version": "minnesota", "nodepools": ["lab"]});
    platforms.create(json!({"kind": "PlatformAdmin", "metadata": {"name": "edgex"}, "spec": spec}));
    platforms.patch_status("edgex", json!({"readyComponentNum": 4, "unreadyComponentNum": 2}));
    admin.sees(&[], &["platformadmin/default/edgex waiting 4/6 components components not ready: 2"]);
    assert_eq!(admin.json(&["pa/edgex"])["explanation"]["unasked"], json!([]));
}

/// As while no manager runs: an object is stored in an old version, and the webhook is gone.
fn a_conversion_that_nobody_serves(cluster: &Cluster) {
    cluster.api("apiextensions.k8s.io/v1", "customresourcedefinitions").update("gateways.raven.openyurt.io", |crd| {
        for version in crd["spec"]["versions"].as_array_mut().unwrap() {
            version["storage"] = (version["name"] == "v1alpha1").into();
        }
    });
    let old = cluster.api("raven.openyurt.io/v1alpha1", "gateways");
    let create = || {
        old.try_create(json!({"kind": "Gateway", "metadata": {"generateName": "old-"}, "spec": {"endpoints": []}}))
            .map(drop)
    };
    eventually("the old version to be stored", create, Result::is_ok).ok();
    User::admin(cluster).sees(&[], &["Not shown: cannot list gateways.raven.openyurt.io", "POOLS (1)"]);
}
