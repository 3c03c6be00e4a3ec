use super::*;
use crate::engine::karmada;

fn with_clusters(flags: &[&str]) -> Overlay {
    let mut hub = hub(flags);
    for name in ["edge-1", "core"] {
        hub.put(karmada::CLUSTER, json!({"metadata": {"name": name, "labels": {"tier": "prod"}}}));
    }
    hub
}

#[test]
fn the_allow_list_limits_who_delivers_where() {
    let mut hub = with_clusters(&["--karmada-kubeconfig=unread", "--karmada-allow=User:ann = edge-*, "]);
    submit(&mut hub, "admin", &binding("karmada", &[env("prod", &[])]));
    assert!(hub.list(karmada::WORK).is_empty());
    submit(&mut hub, "ann", &binding("karmada", &[env("prod", &[web(&json!({}))])]));
    assert_eq!(keys(&hub, karmada::WORK), ["karmada-es-edge-1/app-prod"]);
    assert_reports(&hub, "--karmada-allow does not let ann deliver to core");
    assert!(Overlay::with_flags(crate::CONTROLLERS, &["--karmada-allow=ann"]).is_err());
}

#[test]
fn without_a_kubeconfig_the_condition_names_the_flag() {
    let mut hub = with_clusters(&[]);
    submit(&mut hub, "admin", &binding("karmada", &[env("prod", &[])]));
    assert_reports(&hub, "--karmada-kubeconfig");
}
