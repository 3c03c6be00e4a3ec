//! The look before a takeover.

use serde_json::{Value, json};
use yurt_testbed::{Cluster, ManagerSetup, Service, eventually, items, name, needed, now, text};

use super::{DoctorUser, HOME, crds, findings, said, show_controller_manager};
use crate::workloads::{template, workload};

const APPS: &str = "apps.openyurt.io";

/// Our CRDs and no webhook, under a Deployment like that of OpenYurt's chart v1.4.4. Nothing runs.
fn stand_in_for_upstream(cluster: &Cluster) {
    let only_crds = |all: &mut Vec<Value>| {
        all.retain(|object| object["kind"] == "CustomResourceDefinition");
        for spec in all.iter_mut().map(|crd| &mut crd["spec"]) {
            spec.as_object_mut().unwrap().remove("conversion");
        }
    };
    let setup = cluster.manager().edit_manifests(only_crds);
    setup.install();
    for crd in setup.manifests() {
        let is_established = |crd: &Value| yurt_testbed::condition(crd, "Established")["status"] == "True";
        crds(cluster).wait_for(name(&crd), is_established);
    }
    let args = ["--logtostderr=true", "--leader-elect-resource-name=cloud-yurt-manager", "--controllers=*"];
    let labels = json!({"app.kubernetes.io/name": "yurt-manager"});
    let pod = json!({
        "metadata": {"name": "upstream", "labels": labels},
        "spec": {"containers": [{"name": "yurt-manager", "image": "none", "args": args}]},
    });
    cluster.api("apps/v1", "deployments").within(HOME).create(json!({
        "metadata": {"name": "yurt-manager", "annotations": {"meta.helm.sh/release-name": "yurt-manager"}},
        "spec": {"selector": {"matchLabels": labels}, "template": pod},
    }));
    cluster.pods(HOME).create(pod);
    cluster.pods(HOME).patch_status("upstream", json!({"conditions": [{"type": "Ready", "status": "True"}]}));
    let term = json!({"holderIdentity": "upstream", "leaseDurationSeconds": 3600, "renewTime": now().replace('Z', ".000000Z")});
    let leases = cluster.api("coordination.k8s.io/v1", "leases").within(HOME);
    leases.create(json!({"metadata": {"name": "cloud-yurt-manager"}, "spec": term}));
    show_controller_manager(cluster, "kubernetes", "*,-nodelifecycle");
}

fn create(cluster: &Cluster, api_version: &str, plural: &str, object: &Value) -> Value {
    let objects = cluster.api(api_version, plural).within("default");
    eventually(plural, || objects.try_create(object.clone()), Result::is_ok).unwrap().body
}

fn child_of(owner: &Value, api_version: &str, name: &str, labels: &Value) -> Value {
    let (kind, metadata) = (&owner["kind"], &owner["metadata"]);
    let owner = json!({"apiVersion": api_version, "kind": kind, "name": metadata["name"], "uid": metadata["uid"], "controller": true});
    json!({"name": name, "labels": labels, "ownerReferences": [owner]})
}

/// A DaemonSet under `Auto` whose one pod is of an earlier revision.
fn leave_a_daemon_pod_outdated(cluster: &Cluster, node: &str) {
    let mut spec = template("agent:2")["spec"].take();
    spec["updateStrategy"] = json!({"type": "OnDelete"});
    let metadata = json!({"name": "agent", "annotations": {"apps.openyurt.io/update-strategy": "Auto"}});
    let set = create(cluster, "apps/v1", "daemonsets", &json!({"metadata": metadata, "spec": spec}));
    cluster.api("apps/v1", "daemonsets").within("default").patch_status("agent", json!({"observedGeneration": 1}));
    let at = |hash: &str| child_of(&set, "apps/v1", hash, &json!({"controller-revision-hash": hash}));
    let data = json!({"spec": {"template": set["spec"]["template"]}});
    create(cluster, "apps/v1", "controllerrevisions", &json!({"metadata": at("new"), "revision": 2, "data": data}));
    let pod = json!({"nodeName": node, "containers": [{"name": "web", "image": "agent:1"}]});
    create(cluster, "v1", "pods", &json!({"metadata": at("old"), "spec": pod}));
}

#[test]
fn the_planners_name_what_a_takeover_would_disturb_or_leave_alone() {
    let cluster = Cluster::private().start();
    stand_in_for_upstream(&cluster);
    let operator = DoctorUser::new(&cluster, &[]).with_certificate(&cluster, HOME);
    let report = operator.expect(&["warning chart-values"]);
    assert_eq!((&report["installed"], &report["flagsFromDeployment"]), (&json!("upstream"), &json!(true)));

    let (old, new) = (format!("{APPS}/v1alpha1"), format!("{APPS}/v1beta1"));
    let given = json!({"taints": [{"key": "site", "effect": "NoExecute"}]});
    let spec = json!({"type": "Edge", "taints": given["taints"]});
    cluster.pools().create(json!({"kind": "NodePool", "metadata": {"name": "store"}, "spec": spec}));
    let node = cluster.node("drifted").pool("store").without_label("openyurt.io/is-edge-worker");
    let _node = node.annotation("nodepool.openyurt.io/previous-attributes", &given.to_string()).start();
    cluster.nodes().patch("drifted", json!({"spec": {"taints": null}}));
    leave_a_daemon_pod_outdated(&cluster, "drifted");

    let set = |name: &str, spec: Value| json!({"kind": "YurtAppSet", "metadata": {"name": name}, "spec": spec});
    create(&cluster, &new, "yurtappsets", &set("unmade", json!({"pools": ["store"], "workload": workload("web:1")})));
    create(&cluster, &new, "yurtappsets", &set("empty", json!({"workload": {"workloadTemplate": {}}})));
    let aged = create(&cluster, &new, "yurtappsets", &set("aged", json!({"workload": workload("web:1")})));
    let metadata = child_of(&aged, &old, "aged-west", &json!({"apps.openyurt.io/pool-name": "west"}));
    create(&cluster, "apps/v1", "deployments", &json!({"metadata": metadata, "spec": template("web:1")["spec"]}));
    let mut spec = workload("agent:1");
    (spec["selector"], spec["nodepoolSelector"]) = (template("")["spec"]["selector"].take(), json!({}));
    create(
        &cluster,
        &old,
        "yurtappdaemons",
        &json!({"kind": "YurtAppDaemon", "metadata": {"name": "idle"}, "spec": spec}),
    );

    let gateways = cluster.api("raven.openyurt.io/v1beta1", "gateways");
    let seats = json!([{"nodeName": "gone", "type": "tunnel"}]);
    gateways.create(json!({"kind": "Gateway", "metadata": {"name": "store"}, "spec": {"endpoints": seats}}));
    gateways.patch_status("store", json!({"activeEndpoints": seats}));
    let labels = json!({
        "raven.openyurt.io/gateway": "deleted",
        "raven.openyurt.io/gateway-type": "tunnel",
        "raven.openyurt.io/endpoints-name": "gone",
    });
    let metadata = json!({"name": "x-raven-tunnel-svc-deleted-0a1b2c3d", "labels": labels});
    let spec = json!({"type": "LoadBalancer", "ports": [{"port": 4500}]});
    cluster.api("v1", "services").within(HOME).create(json!({"metadata": metadata, "spec": spec}));

    let expected = [
        ("error restarts", "Deployment default/unmade-store"),
        ("error gateway-seats", "Gateway store"),
        ("error load-balancers", "x-raven-tunnel-svc-deleted"),
        ("warning chart-values", "--controllers=*"),
        // The lifecycle copies the node's OS and architecture to their older labels.
        ("warning node-changes", "Node drifted: its labels change"),
        ("warning pool-drift", "taint site:NoExecute"),
        ("warning held-conversions", "Node drifted"),
        ("warning old-workloads", "aged-west"),
        ("warning dormant-daemons", "default/idle"),
        ("warning dormant-upgrades", "default/agent"),
        ("warning invalid-objects", "default/empty"),
    ];
    let report = operator.expect(&expected.map(|(finding, _)| finding));
    for (finding, part) in expected {
        assert!(said(&report, finding.split(' ').nth(1).unwrap()).contains(part), "{finding}: {report:#}");
    }

    let container = json!({"name": "yurt-manager", "image": "none", "args": ["--novel=1"]});
    let patch = json!({"spec": {"template": {"spec": {"containers": [container]}}}});
    cluster.api("apps/v1", "deployments").within(HOME).patch("yurt-manager", patch);
    assert!(said(&operator.report(), "flags").contains("--novel"));
    operator.assert_only_read();
}

/// What the doctor finds while a release of upstream runs one pool.
fn look_at(upstream: impl FnOnce(ManagerSetup) -> ManagerSetup, expected: &[&str]) {
    let cluster = Cluster::private().start();
    // v1.4 ignores the flag.
    let setup = cluster.manager().env("KUBECONFIG", cluster.kubeconfig().to_str().unwrap());
    let _upstream = upstream(setup).controllers("nodepool").behind(&Service::start()).start();
    let pools = cluster.api(&format!("{APPS}/v1beta1"), "nodepools");
    let pool = json!({"kind": "NodePool", "metadata": {"name": "store"}, "spec": {"type": "Edge"}});
    eventually("the pool to be admitted", || pools.try_create(pool.clone()), Result::is_ok).unwrap();
    // Upstream's webhook looks for the pool in its cache alone.
    let member = json!({"metadata": {"name": "member", "labels": {"apps.openyurt.io/nodepool": "store"}}});
    eventually("the pool to be known", || cluster.nodes().dry_run().try_create(member.clone()), Result::is_ok).unwrap();
    let _nodes = cluster.site("store", 2);
    let operator = DoctorUser::new(&cluster, &[]).with_certificate(&cluster, HOME);
    let report = operator.expect(expected);
    assert_eq!(text(&report["installed"]), "upstream", "{:?}", findings(&report));
    for check in ["leader", "webhook-service", "webhook-ca", "certificate-expiry", "restarts"] {
        assert!(items(&report["passed"]).contains(&json!(check)), "{check}: {report:#}");
    }
}

#[test]
#[ignore = "needs YURT_UPSTREAM, YURT_UPSTREAM_SOURCE"]
fn a_running_upstream_1_7_has_no_finding() {
    look_at(ManagerSetup::upstream, &[]);
}

#[test]
#[ignore = "needs YURT_UPSTREAM_V1_6, YURT_UPSTREAM_V1_6_SOURCE"]
fn a_running_upstream_1_6_is_told_about_its_older_versions() {
    let (binary, source) = (needed("YURT_UPSTREAM_V1_6"), needed("YURT_UPSTREAM_V1_6_SOURCE"));
    look_at(|setup| setup.upstream_from(&binary, &source), &["warning stored-versions"; 2]);
}

#[test]
#[ignore = "needs YURT_UPSTREAM_V1_4, YURT_UPSTREAM_V1_4_SOURCE"]
fn a_running_upstream_1_4_is_told_about_its_older_versions() {
    let (binary, source) = (needed("YURT_UPSTREAM_V1_4"), needed("YURT_UPSTREAM_V1_4_SOURCE"));
    look_at(|setup| setup.upstream_from(&binary, &source), &["warning stored-versions"; 2]);
}
