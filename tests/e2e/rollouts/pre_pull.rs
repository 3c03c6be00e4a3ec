//! Pull pods under the API server's own admission and beside Kubernetes' own controllers, on simulated nodes.

use serde_json::{Value, json};
use yurt_testbed::{Cluster, Resource, eventually, eventually_eq, items, name, text};

use super::canary::{Canary, POLICY};
use crate::{
    edge_upgrades::{EdgeNodes, image_in},
    workloads::workload,
};

pub(super) const PRE_PULL_OF: &str = "fleet.yurtmanager.io/pre-pull-of";

pub(super) fn enforce_restricted(cluster: &Cluster, namespace: &str) {
    let labels = json!({"pod-security.kubernetes.io/enforce": "restricted"});
    cluster.api("v1", "namespaces").patch(namespace, json!({"metadata": {"labels": labels}}));
}

/// A workload whose pods pass the level `restricted`.
pub(super) fn restricted(image: &str) -> Value {
    let mut workload = workload(image);
    workload["workloadTemplate"]["deploymentTemplate"]["spec"]["template"]["spec"]["containers"][0]["securityContext"] = json!({
        "runAsNonRoot": true,
        "allowPrivilegeEscalation": false,
        "capabilities": {"drop": ["ALL"]},
        "seccompProfile": {"type": "RuntimeDefault"},
    });
    workload
}

fn wait_pulled(pulls: &Resource, count: usize) -> Vec<Value> {
    pulls.wait_for_list(|pods| pods.len() == count && pods.iter().all(|pod| pod["status"]["phase"] == "Failed"))
}

#[test]
fn a_set_pulls_in_a_guarded_namespace_and_neither_a_quota_nor_a_bad_tag_restarts_a_pod() {
    let cluster = Cluster::shared();
    let canary = Canary::new(&cluster, &restricted("web:1"));
    let (pulls, quotas) = (canary.app.api("v1", "pods").labelled(PRE_PULL_OF), canary.app.api("v1", "resourcequotas"));
    enforce_restricted(&cluster, &canary.app.namespace);
    let limits = json!([{"type": "Container", "min": {"cpu": "75m"}, "default": {"cpu": "1"}, "maxLimitRequestRatio": {"cpu": "2"}}]);
    canary.app.api("v1", "limitranges").create(json!({"metadata": {"name": "floor"}, "spec": {"limits": limits}}));
    quotas.create(json!({"metadata": {"name": "full"}, "spec": {"hard": {"pods": "2"}}}));
    quotas.wait_for("full", |quota| quota["status"]["used"]["pods"] == "2");
    let template = restricted("web:1")["workloadTemplate"]["deploymentTemplate"]["spec"]["template"].take();
    let probe = json!({"metadata": {"name": "probe"}, "spec": template["spec"]});
    let refusal = || canary.app.api("v1", "pods").dry_run().try_create(probe.clone()).err().map(|it| it.to_string());
    eventually("the quota to take effect", refusal, |it| it.as_ref().is_some_and(|it| it.contains("exceeded quota")));
    canary.edit_policy(&json!({"prePull": {}}));

    canary.app.edit_workload(&restricted("web:missing"));
    canary.wait_until(|rollout| {
        rollout["reason"] == "Pulling" && text(&rollout["message"]).contains("exceeded quota: full")
    });
    quotas.delete("full");
    assert!(text(&canary.wait_for("Blocked", "PullFailed")["message"]).contains("web:missing: it was not found"));
    canary.assert_stays("Blocked", "PullFailed", ["web:1"; 2]);

    canary.edit_policy(&json!({"waves": [{"name": "canary", "pools": [canary.lab], "approval": "Manual"}]}));
    canary.app.edit_workload(&restricted("web:2"));
    for pod in wait_pulled(&pulls, 2) {
        assert_eq!(
            (image_in(&pod), &pod["spec"]["containers"][0]["resources"]["requests"]["cpu"]),
            ("web:2", &json!("75m"))
        );
    }
    canary.wait_for("Waiting", "AwaitingApproval");
    canary.assert_stays("Waiting", "AwaitingApproval", ["web:1"; 2]);
    canary.edit_policy(&json!({"waves": [{"name": "canary", "pools": [canary.lab]}]}));
    canary.wait_complete();
    pulls.wait_for_list(<[Value]>::is_empty);
}

#[test]
fn a_pull_pod_is_left_alone_by_its_daemon_set_by_a_greedy_selector_and_by_autonomy() {
    let cluster = Cluster::shared();
    let pool = cluster.pool("store");
    let fleet = EdgeNodes::new(&cluster, cluster.namespace(), &[&pool]);
    let api = |version: &str, plural: &str| cluster.api(version, plural).within(&fleet.namespace);
    let (policies, pulls) =
        (api("fleet.yurtmanager.io/v1alpha1", "rolloutpolicies"), api("v1", "pods").labelled(PRE_PULL_OF));
    let gate =
        |approval: Value| json!({"prePull": {}, "waves": [{"name": "all", "pools": [pool], "approval": approval}]});
    policies.create(json!({"kind": "RolloutPolicy", "metadata": {"name": "careful"}, "spec": gate(json!("Manual"))}));
    fleet.daemon_set("agent", &json!({POLICY: "careful", "apps.openyurt.io/update-strategy": "AdvancedRollingUpdate"}));
    fleet.static_set(&json!({"name": "hub", "annotations": {POLICY: "careful"}}), &json!({}));
    policies.wait_for("careful", |policy| {
        items(&policy["status"]["workloads"]).iter().filter(|workload| workload["state"] == "Complete").count() == 2
    });
    let node = fleet.nodes[0].name();
    cluster.nodes().patch(node, json!({"metadata": {"annotations": {"node.openyurt.io/autonomy-duration": "1h"}}}));
    // It would adopt any pull pod that had no controller, and delete it as one too many.
    let selector = json!({"matchExpressions": [{"key": "app", "operator": "DoesNotExist"}]});
    let template = json!({"spec": {"containers": [{"name": "main", "image": "other:1"}]}});
    let spec = json!({"replicas": 0, "selector": selector, "template": template});
    api("apps/v1", "replicasets").create(json!({"metadata": {"name": "greedy"}, "spec": spec}));

    let release =
        |image: &str| json!({"spec": {"template": {"spec": {"containers": [{"name": "main", "image": image}]}}}});
    api("apps/v1", "daemonsets").patch("agent", release("agent:2"));
    api("apps.openyurt.io/v1alpha1", "yurtstaticsets").patch("hub", release("hub:2"));
    let pulled = wait_pulled(&pulls, 2);
    cluster.wait_idle_in(&fleet.namespace);
    assert_eq!((pulls.list(), fleet.workers().len()), (pulled.clone(), 0));
    for pod in &pulled {
        assert_eq!(items(&pod["metadata"]["ownerReferences"]).len(), 2, "{}", name(pod));
        assert!(items(&pod["spec"]["tolerations"]).iter().all(|it| it["tolerationSeconds"].is_null()));
    }

    policies.patch("careful", json!({"spec": gate(Value::Null)}));
    eventually_eq("the daemon pod", || fleet.pods_of("agent").iter().map(image_in).collect::<String>(), "agent:2");
    eventually_eq("the workers", || fleet.workers().len(), 1);
    fleet.work(&fleet.workers()[node]);
    pulls.wait_for_list(<[Value]>::is_empty);
}
