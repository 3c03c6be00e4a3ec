//! EnvBinding against real API servers.

mod authors;
mod earlier;
mod edits;
mod federation;
mod import;
mod karmada;
mod karmada_real;
mod ocm;
mod single_cluster;
mod stored;

use serde_json::{Value, json};
use yurt_testbed::{Audit, Client, Cluster, Manager, Resource, condition, needed, programs, read, text};

fn start(cluster: &Cluster, flags: &[&str]) -> Manager {
    let cue = programs::conda("cue", &["cue=0.16"], &["cue"]).unwrap().join("cue");
    let cue = ["--cue-timeout=60s", "--cue-path", cue.to_str().unwrap()];
    let manager = cluster.manager().controllers("envbinding").flags(&cue).flags(flags).start();
    cluster.api("v1", "secrets").within("kube-system").wait_for("yurt-manager-envbinding", Value::is_object);
    manager
}

fn bindings(client: &Client) -> Resource {
    client.api("core.oam.dev/v1alpha1", "envbindings").within("default")
}

fn add_namespace(cluster: &Cluster, name: &str, labels: &Value) {
    cluster.api("v1", "namespaces").create(json!({"metadata": {"name": name, "labels": labels}}));
}

fn shared(path: &str) -> String {
    read(needed("YURT_SHARED").join("upstream").join(path))
}

/// Lets the user `ann` write bindings, and do anything to `resources` in `namespace`.
fn ann(cluster: &Cluster, namespace: &str, resources: &[&str]) -> Client {
    // The API server takes in roles and bindings in their order, so the last shows that all are in force.
    for (namespace, resources) in [(namespace, resources), ("default", &["envbindings"][..])] {
        let rbac = |plural| cluster.api("rbac.authorization.k8s.io/v1", plural).within(namespace);
        let (metadata, rule) =
            (json!({"name": "ann"}), json!({"apiGroups": ["*"], "resources": resources, "verbs": ["*"]}));
        rbac("roles").create(json!({"metadata": metadata, "rules": [rule]}));
        let subjects = json!([{"kind": "Group", "name": "shopkeepers"}]);
        rbac("rolebindings")
            .create(json!({"metadata": metadata, "subjects": subjects, "roleRef": {"kind": "Role", "name": "ann"}}));
    }
    let ann = cluster.as_user("ann", &["shopkeepers"]);
    yurt_testbed::wait_until("ann to have her rights", || {
        bindings(&ann).try_get("none").is_err_and(|error| error.code == 404)
    });
    ann
}

fn wait_synced(cluster: &Cluster, name: &str) -> Value {
    bindings(cluster).wait_for(name, |binding| {
        let status = &binding["status"];
        status["phase"] == "finished" && status["observedGeneration"] == binding["metadata"]["generation"]
    })
}

fn wait_complaint(cluster: &Cluster, name: &str, part: &str) {
    bindings(cluster).wait_for(name, |binding| text(&condition(binding, "Synced")["message"]).contains(part));
}

fn has_rendered(manager: &Manager, _: &Audit) -> bool {
    manager.metrics().contains("yurt_manager_envbinding_renders_total")
}
