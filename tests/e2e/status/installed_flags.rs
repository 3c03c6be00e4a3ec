//! `status` and `plan` go by the flags in the manager's Deployment.

use std::process::Command;

use serde_json::{Value, json};
use yurt_testbed::{Cluster, eventually, manager_binary, now};

use super::{RBAC, User, bind, install_crds};

const HOME: &str = "kube-system";

fn pod_template(args: &[&str]) -> Value {
    let container = json!({"name": "yurt-manager", "image": "none", "args": args});
    json!({"metadata": {"labels": {"app": "manager"}}, "spec": {"containers": [container]}})
}

/// Whether `plan` would write a pool.
fn plans_for_pools(user: &User, arguments: &[&str]) -> bool {
    let output = Command::new(manager_binary()).arg("plan").arg("--kubeconfig").arg(&user.0).args(arguments).output();
    let output = output.unwrap();
    assert_ne!(output.status.code(), Some(2), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).contains("NodePool lab")
}

#[test]
fn the_deployments_flags_count_unless_they_are_replaced_unreadable_or_refused() {
    let cluster = Cluster::private().start();
    install_crds(&cluster);
    let pool = json!({"kind": "NodePool", "metadata": {"name": "lab"}, "spec": {"type": "Edge"}});
    eventually("the pool to be stored", || cluster.pools().try_create(pool.clone()).map(drop), Result::is_ok).ok();
    let term =
        json!({"holderIdentity": "a", "leaseDurationSeconds": 3600, "renewTime": now().replace('Z', ".000000Z")});
    cluster
        .api("coordination.k8s.io/v1", "leases")
        .within(HOME)
        .create(json!({"metadata": {"name": "own"}, "spec": term}));
    let admin = User::admin(&cluster);
    admin.sees(&[], &["No manager holds the Lease"]);
    assert!(plans_for_pools(&admin, &[]));

    // Nothing runs this Deployment.
    let template = pod_template(&["--leader-elect-resource-name", "own", "--controllers=yurtappset"]);
    let deployments = cluster.api("apps/v1", "deployments").within(HOME);
    let spec = json!({"selector": {"matchLabels": {"app": "manager"}}, "template": template});
    deployments.create(json!({"metadata": {"name": "yurt-manager"}, "spec": spec}));
    admin.sees(&[], &["Leader: a"]);
    admin.sees(&["--leader-elect-resource-name=other"], &["No manager holds the Lease"]);
    assert!(!plans_for_pools(&admin, &[]));
    assert!(plans_for_pools(&admin, &["--controllers=nodepool"]));

    let rule =
        json!({"apiGroups": ["*"], "resources": ["leases", "nodepools", "nodes"], "verbs": ["get", "list", "watch"]});
    cluster.api(RBAC, "clusterroles").create(json!({"metadata": {"name": "pools-only"}, "rules": [rule]}));
    let give_role = |subjects| bind(&cluster, "", "pools-only", &subjects);
    let limited = User::account(&cluster, "limited", give_role, |client| client.nodes().try_get("").is_ok());
    limited.sees(&["pools"], &["No manager holds the Lease", "lab waiting"]);

    deployments.patch("yurt-manager", json!({"spec": {"template": pod_template(&["--odd"])}}));
    let (code, complaint) = admin.exit(&[]);
    assert!(code == 0 && complaint.starts_with("warning: ") && complaint.contains("--odd"), "{complaint}");
}
