//! What one release leaves to the next. The cluster has no node, so an install must not wait for a pod.

use serde_json::{Value, json};
use yurt_testbed::Cluster;

use super::{helm::Helm, multiplexer_rules, webhook_configuration};

#[test]
#[ignore = "needs YURT_CONDA"]
fn an_upgrade_keeps_edits_of_a_webhook_and_an_uninstall_makes_room_in_any_namespace() {
    let cluster = Cluster::private().start();
    let rules = json!([{"apiGroups": [""], "resources": ["services"], "verbs": ["list"]}]);
    let cluster_roles = cluster.api("rbac.authorization.k8s.io/v1", "clusterroles");
    for (major, namespace) in [(4, "first"), (3, "second"), (4, "first")] {
        let helm = Helm::new(major, namespace).on(&cluster);
        helm.ours("install", &["--create-namespace"]);
        if multiplexer_rules(&cluster).is_null() {
            assert_eq!(namespace, "first");
            cluster_roles.patch("yurt-hub-multiplexer", json!({"rules": rules}));
        }

        let edited = edit_the_node_webhook(&cluster);
        helm.ours("upgrade", &["--set=log.level=1"]);
        assert_eq!(webhook_configuration(&cluster, "mutating")["webhooks"], edited, "Helm {major}");

        helm.run("uninstall", &["--no-hooks"]);
        assert_eq!(multiplexer_rules(&cluster), rules);
        let bindings = cluster.api("rbac.authorization.k8s.io/v1", "clusterrolebindings");
        assert!(bindings.get("yurt-hub-multiplexer-binding").is_object());
    }
}

fn edit_the_node_webhook(cluster: &Cluster) -> Value {
    let configurations = cluster.api("admissionregistration.k8s.io/v1", "mutatingwebhookconfigurations");
    let mut edited = configurations.update("yurt-manager-mutating-webhook-configuration", |stored| {
        let mut entries = stored["webhooks"].as_array_mut().unwrap().iter_mut();
        let entry = entries.find(|entry| entry["name"] == "mutate.core.v1.node.openyurt.io").unwrap();
        entry["timeoutSeconds"] = 10.into();
        entry["failurePolicy"] = "Fail".into();
        entry["objectSelector"] = json!({"matchLabels": {"edge": "true"}});
        entry["clientConfig"] = json!({"url": "https://proxy.invalid/mutate-core-openyurt-io-v1-node"});
    });
    edited["webhooks"].take()
}
