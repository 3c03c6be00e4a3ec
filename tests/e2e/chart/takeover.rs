//! `helm upgrade` of somebody else's release, and `helm rollback`.

use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;
use yurt_kubelet::{Image, isolated};
use yurt_testbed::{Cluster, eventually, eventually_eq, items, name, needed, scratch_dir, text};

use super::{
    PHASES, crds, deployments,
    helm::{Helm, WAIT},
    identities, manager_pods, multiplexer_rules, pool_of_the_node, prepare, run_set, sets, wait_routed,
    webhook_configuration, webhook_entries,
};

pub(crate) const HOME: &str = "kube-system";
/// Rights that upstream needs and its roles lack. The testbed's API server checks who may set owner references, and
/// v1.6.1 may not write the pod condition that OTA consists of.
pub(crate) const UPSTREAM_ALSO_NEEDS: &str = "
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: upstream-also-needs}
rules:
  - {apiGroups: ['*'], resources: ['*/finalizers', pods/status], verbs: [update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: upstream-also-needs}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: upstream-also-needs}
subjects: [{kind: Group, name: 'system:serviceaccounts:kube-system'}]
";

#[test]
#[ignore = "needs YURT_UPSTREAM, YURT_UPSTREAM_SOURCE, YURT_CONDA, YURT_NAMESPACES, containerd, runc, busybox"]
fn helm_3_upgrades_upstreams_release_and_rolls_back_with_every_object_unchanged() {
    upgrade_and_roll_back(3);
}

#[test]
#[ignore = "needs YURT_UPSTREAM, YURT_UPSTREAM_SOURCE, YURT_CONDA, YURT_NAMESPACES, containerd, runc, busybox"]
fn helm_4_upgrades_upstreams_release_and_rolls_back_with_every_object_unchanged() {
    upgrade_and_roll_back(4);
}

fn upgrade_and_roll_back(major: u8) {
    let helm = Helm::new(major, HOME);
    isolated(|inside| {
        let cluster = inside.cluster().start();
        // Each manager outlives its roles by some seconds.
        cluster.expect_forbidden();
        let node = inside.node(&cluster);
        prepare(&cluster, &node);
        let upstream = Image::empty().program(&needed("YURT_UPSTREAM"), "/usr/local/bin/yurt-manager");
        node.load("images.invalid/yurt-manager:v1.7.0", upstream);
        let helm = helm.on(&cluster);
        let chart = needed("YURT_UPSTREAM_SOURCE").join("charts/yurt-manager");
        helm.install(&chart, &[&WAIT[..], &["--set=image.registry=images.invalid"]].concat());
        wait_routed(&cluster, HOME);
        cluster.apply_yaml(UPSTREAM_ALSO_NEEDS);
        let pool = pool_of_the_node(&cluster);
        run_set(&cluster, "default", "app", &pool);

        let buckets = cluster.api("apps.openyurt.io/v1alpha1", "nodebuckets");
        buckets.wait_for_list(|all| !all.is_empty());
        let fleet = [
            cluster.pools(),
            buckets,
            sets(&cluster, "default"),
            deployments(&cluster, "default"),
            cluster.pods("default"),
            cluster.nodes(),
        ];
        let upstreams_crds = crds(&cluster).names();
        let state = || {
            let definitions = upstreams_crds.iter().map(|name| {
                let crd = crds(&cluster).get(name);
                let (uid, stored) = (&crd["metadata"]["uid"], &crd["status"]["storedVersions"]);
                (name, json!({"uid": uid, "stored": stored, "conversion": crd["spec"]["conversion"]}))
            });
            let definitions: Value = definitions.collect();
            let secret = cluster.api("v1", "secrets").within(HOME).get("yurt-manager-webhook-certs");
            let templates = PHASES.map(|phase| {
                webhook_configuration(&cluster, phase)["metadata"]["annotations"]["yurt-manager-template"].take()
            });
            json!({"fleet": fleet.each_ref().map(identities), "crds": definitions, "certificate": secret["data"]["tls.crt"], "templates": templates, "hubs": multiplexer_rules(&cluster)})
        };
        let (mut before, upstreams_list) = (state(), webhook_entries(&cluster));
        // PlatformAdmin gains v1alpha2, and with it the converter that the other kinds have.
        let mut conversion = before["crds"]["nodepools.apps.openyurt.io"]["conversion"].clone();
        conversion["webhook"]["conversionReviewVersions"] = json!(["v1", "v1beta1"]);
        before["crds"]["platformadmins.iot.openyurt.io"]["conversion"] = conversion;
        let is_unchanged = |when: &str| {
            let after = state();
            for (part, was) in before.as_object().unwrap() {
                assert!(after[part] == *was, "{part} changed {when}:\n{was}\n{}", after[part]);
            }
        };

        helm.ours("upgrade", &WAIT);
        wait_until_only(&cluster, ":test");
        let is_ours = |entry: &Value| entry["failurePolicy"] == "Fail" || entry["timeoutSeconds"] == 3;
        eventually(
            "our webhook list",
            || webhook_entries(&cluster),
            |list| list.len() > upstreams_list.len() && list.iter().all(is_ours),
        );
        cluster.wait_chart_idle(HOME);
        is_unchanged("in the upgrade");

        for round_trip in [false, true] {
            if round_trip {
                // A later upgrade renders our own list over what the manager wrote.
                helm.ours("upgrade", &WAIT);
                wait_until_only(&cluster, ":test");
                eventually("our webhook list", || webhook_entries(&cluster), |list| list.iter().all(is_ours));
                helm.ours("upgrade", &WAIT);
            }
            helm.run("rollback", &[&["1"], &WAIT[..]].concat());
            wait_until_only(&cluster, ":v1.7.0");
            eventually_eq("upstream's webhook list", || webhook_entries(&cluster), upstreams_list.clone());
            is_unchanged("in the rollback");
            run_set(&cluster, &cluster.namespace(), "after", &pool);
        }
    });
}

/// Until every pod has an image with this tag, and one of them leads. Returns the Lease.
pub(crate) fn wait_until_only(cluster: &Cluster, tag: &str) -> Value {
    let has_tag = |pod: &Value| text(&pod["spec"]["containers"][0]["image"]).ends_with(tag);
    let pods = manager_pods(cluster, HOME).wait_for_list(|pods| pods.iter().all(has_tag));
    cluster.api("coordination.k8s.io/v1", "leases").within(HOME).wait_for("cloud-yurt-manager", |lease| {
        pods.iter().any(|pod| text(&lease["spec"]["holderIdentity"]).starts_with(name(pod)))
    })
}

/// A stand-in for an older chart: the objects that ours must take over, and values that lack ours.
fn older_chart(controllers: &str) -> TempDir {
    let labels = json!({"app.kubernetes.io/name": "yurt-manager", "app.kubernetes.io/instance": "yurt-manager"});
    let container = json!({"name": "yurt-manager", "image": "older", "args": [format!("--controllers={controllers}")]});
    let template = json!({"metadata": {"labels": labels}, "spec": {"containers": [container]}});
    let entry = json!({
        "name": "older.example.invalid", "sideEffects": "None", "admissionReviewVersions": ["v1"],
        "clientConfig": {"service": {"namespace": HOME, "name": "yurt-manager-webhook-service", "path": "/older"}},
    });
    let objects = [
        json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "yurt-manager"},
            "spec": {"selector": {"matchLabels": labels}, "template": template}}),
        json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": "yurt-hub-multiplexer"}}),
        json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": "MutatingWebhookConfiguration",
            "metadata": {"name": "yurt-manager-mutating-webhook-configuration"}, "webhooks": [entry]}),
    ];
    let values = json!({
        "controllers": controllers, "replicaCount": 1, "log": {"level": 4}, "image": {"repository": "yurt-manager"},
        "ports": {"metrics": 10271, "healthProbe": 10272, "webhook": 10273},
    });
    let chart = scratch_dir();
    fs::create_dir(chart.path().join("templates")).unwrap();
    for (file, content) in [
        ("Chart.yaml", "{apiVersion: v2, name: yurt-manager, version: 0.0.1}".to_owned()),
        ("values.yaml", values.to_string()),
        ("templates/all.yaml", objects.map(|object| format!("{object:#}")).join("\n---\n")),
    ] {
        fs::write(chart.path().join(file), content).unwrap();
    }
    chart
}

#[test]
#[ignore = "needs YURT_CONDA"]
fn an_upgrade_keeps_the_node_lifecycles_owner_the_hubs_rules_and_a_strangers_webhooks() {
    for (major, kubernetes) in [(3, "1.18.8"), (4, yurt_testbed::programs::NEWEST)] {
        // No controller manager, so no pod is ever made.
        let cluster = Cluster::private().version(kubernetes).start();
        let helm = Helm::new(major, HOME).on(&cluster);
        helm.install(older_chart("*").path(), &[]);
        let rules = json!([{"apiGroups": [""], "resources": ["services"], "verbs": ["list"]}]);
        cluster
            .api("rbac.authorization.k8s.io/v1", "clusterroles")
            .patch("yurt-hub-multiplexer", json!({"rules": rules}));
        let older_list = webhook_entries(&cluster);
        let runs = |controllers: &str| {
            let deployment = deployments(&cluster, HOME).get("yurt-manager");
            let arguments = items(&deployment["spec"]["template"]["spec"]["containers"][0]["args"]);
            assert!(arguments.contains(&format!("--controllers={controllers}").into()), "{arguments:?}");
            assert_eq!(multiplexer_rules(&cluster), rules);
        };

        let refusal = helm.try_ours("upgrade", &[]).unwrap_err();
        assert!(refusal.contains(r#"Set controllers="*""#), "{refusal}");
        helm.ours("upgrade", &["--reuse-values"]);
        runs("*");
        assert_eq!(webhook_entries(&cluster), older_list);

        helm.try_ours("upgrade", &["--set=handNodeLifecycleTo=yurt-manager"]).unwrap_err();
        helm.ours("upgrade", &["--set=handNodeLifecycleTo=kube-controller-manager"]);
        runs("-nodelifecycle,*");
        assert!(webhook_entries(&cluster).iter().all(|entry| entry["name"] != older_list[0]["name"]));
        let refusal = helm.try_ours("upgrade", &["--set=controllers=*"]).unwrap_err();
        assert!(refusal.contains("handNodeLifecycleTo=yurt-manager"), "{refusal}");

        helm.run("rollback", &["1"]);
        runs("*");
    }
}

#[test]
#[ignore = "needs YURT_CONDA"]
fn upstream_keeps_its_lease_and_webhooks_through_every_upgrade_that_leaves_its_pod_running() {
    // Nothing makes pods, so no rolling update ends.
    let cluster = Cluster::private().controller_manager(&["--controllers=deployment"]).start();
    let helm = Helm::new(3, HOME).on(&cluster);
    helm.install(older_chart("-nodelifecycle,*").path(), &[]);
    let (older_list, replica_sets) = (webhook_entries(&cluster), cluster.api("apps/v1", "replicasets").within(HOME));
    let older = replica_sets.wait_for_list(|all| all.len() == 1).remove(0);
    replica_sets.patch_status(name(&older), json!({"replicas": 1, "readyReplicas": 1, "availableReplicas": 1}));
    deployments(&cluster, HOME).wait_for("yurt-manager", |it| it["status"]["availableReplicas"] == 1);
    let may_renew = || {
        let role = cluster.api("rbac.authorization.k8s.io/v1", "roles").within(HOME).get("yurt-manager");
        let renews =
            |rule: &Value| rule["resources"][0] == "leases" && items(&rule["verbs"]).contains(&json!("update"));
        items(&role["rules"]).iter().any(renews)
    };

    for image in ["--set=image.tag=mistyped", "--set=image.tag=test"] {
        helm.ours("upgrade", &[image]);
        assert!(may_renew());
        assert_eq!(webhook_entries(&cluster), older_list);
    }

    replica_sets.delete(name(&older));
    helm.ours("upgrade", &[]);
    assert!(may_renew(), "we renew the Lease in the same way");
    assert_ne!(webhook_entries(&cluster), older_list);
}
