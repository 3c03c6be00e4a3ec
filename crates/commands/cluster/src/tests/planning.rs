use serde_json::{Value, json};

use super::{CORE, FIVE, assert_refused, cluster, names, plan, release, remove};
use crate::{ClusterOperation, ClusterPlan, HostRole, KubesprayRelease, OperationRequest};

/// Each step as `playbook limit tags`.
fn runs(plan: &ClusterPlan) -> Vec<String> {
    let parts =
        plan.steps.iter().map(|it| [it.playbook.file(&plan.release).to_owned(), it.limit.join(","), it.tags.join(",")]);
    parts.map(|parts| parts.join(" ").trim().to_owned()).collect()
}

fn limited(operation: ClusterOperation, limit: &str) -> anyhow::Result<ClusterPlan> {
    let request = OperationRequest { limit: names(limit), ..operation.into() };
    ClusterPlan::new(&cluster(&FIVE, "kube_version: 1.34.3"), &KubesprayRelease::default(), &request)
}

#[test]
fn create_is_one_run_with_hosts_in_their_declared_order() {
    let plan = plan(&FIVE, ClusterOperation::Create).unwrap();
    assert_eq!(runs(&plan), ["cluster.yml"]);
    assert_eq!(json!(plan.steps[0].vars), json!({"kube_version": "1.34.3", "kubeconfig_localhost": true}));
    let text: String = plan.inventory.to_json().unwrap().split_whitespace().collect();
    assert!(text.contains(r#""kube_control_plane":{"hosts":{"cpz":{},"cp2":{},"cp3":{}}}"#), "{text}");
    let inventory: Value = serde_json::from_str(&text).unwrap();
    assert_eq!(inventory["all"]["hosts"]["cp2"]["etcd_member_name"], "cp2");
    assert_eq!(inventory["all"]["hosts"]["w1"], json!({"ansible_host": "w1.example", "ansible_user": "ops"}));
}

#[test]
fn workers_are_added_after_a_refresh_of_facts() {
    assert_eq!(
        runs(&plan(&FIVE, ClusterOperation::Scale(names("a-w2 W1"))).unwrap()),
        ["playbooks/facts.yml", "scale.yml w1,w2"]
    );
}

#[test]
fn control_plane_hosts_are_added_last_in_their_groups_and_before_workers() {
    let plan = plan(&FIVE, ClusterOperation::Scale(names("w2 cp2"))).unwrap();
    let expected = [
        "playbooks/facts.yml",
        "cluster.yml etcd,kube_control_plane",
        "upgrade-cluster.yml etcd,kube_control_plane",
        "check-etcd-servers.yml",
        "cluster.yml w1 nginx,haproxy",
        "restart-proxy.yml w1",
        "scale.yml w2",
    ];
    assert_eq!(runs(&plan), expected);
    assert_eq!(
        json!(plan.steps[1].vars),
        json!({"kube_version": "1.34.3", "etcd_retries": 20, "ignore_assert_errors": true})
    );
    assert_eq!(plan.steps[1].inventory.members(HostRole::Etcd), ["cpz", "cp3", "cp2"]);
}

#[test]
fn a_host_with_only_etcd_never_goes_through_the_workers_playbook() {
    let plan = plan(&[("cp1", CORE), ("e2", "etcd"), ("e3", "etcd")], ClusterOperation::Scale(names("e2 e3"))).unwrap();
    assert_eq!(
        runs(&plan)[1..3],
        ["cluster.yml etcd,kube_control_plane", "upgrade-cluster.yml etcd,kube_control_plane"]
    );
    assert_eq!(plan.steps.len(), 4);
}

#[test]
fn a_removed_worker_is_wiped_unless_it_is_offline() {
    let mut expected =
        json!({"kube_version": "1.34.3", "node": "w1,w2", "reset_nodes": true, "skip_confirmation": true});
    let online = plan(&FIVE, remove("w1 w2", false)).unwrap();
    assert_eq!(runs(&online), ["remove-node.yml"]);
    assert_eq!(online.steps[0].inventory.members(HostRole::Node), ["w1", "w2"]);
    assert_eq!(json!(online.steps[0].vars), expected);
    expected["reset_nodes"] = json!(false);
    expected["allow_ungraceful_removal"] = json!(true);
    assert_eq!(json!(plan(&FIVE, remove("w1 w2", true)).unwrap().steps[0].vars), expected);
}

#[test]
fn etcd_members_leave_one_in_each_run() {
    let plan = plan(&FIVE, remove("cp2 cp3", false)).unwrap();
    assert_eq!(runs(&plan), ["remove-node.yml", "remove-node.yml", "cluster.yml", "check-etcd-servers.yml"]);
    let sizes = plan.steps.iter().map(|it| {
        (it.inventory.members(HostRole::Etcd).len(), it.vars.get("ignore_assert_errors") == Some(&json!(true)))
    });
    assert_eq!(sizes.collect::<Vec<_>>(), [(3, false), (2, true), (1, false), (1, false)]);
}

#[test]
fn the_first_and_the_last_control_plane_host_stay() {
    assert_refused(plan(&FIVE, remove("cpz", false)), "the first control-plane host");
    assert_refused(plan(&FIVE, remove("cpz cp2 cp3", false)), "the last control-plane host");
    assert_refused(plan(&FIVE, ClusterOperation::Scale(names("cpz"))), "cannot be the first");
    assert_refused(plan(&FIVE, remove("", false)), "at least one host");
    assert_refused(plan(&FIVE, remove("etcd", false)), "no host etcd");
}

#[test]
fn tags_prefixes_and_prompts_follow_the_release() {
    let with = |minor, vars, operation: ClusterOperation| {
        ClusterPlan::new(&cluster(&FIVE, vars), &release(minor), &operation.into()).unwrap()
    };
    assert_eq!(
        runs(&with(31, "", ClusterOperation::UpgradeConfig))[1],
        "upgrade-cluster.yml etcd,kube_control_plane control-plane"
    );
    assert_eq!(
        runs(&with(29, "", ClusterOperation::UpgradeConfig))[1],
        "upgrade-cluster.yml etcd,kube_control_plane master"
    );
    assert_eq!(runs(&with(16, "", ClusterOperation::UpgradeConfig))[0], "facts.yml");
    assert_eq!(json!(with(16, "", remove("w1", false)).steps[0].vars)["delete_nodes_confirmation"], "yes");
    let vars = "kube_version: 1.31.4, etcd_version: v3.5.16";
    assert_eq!(
        json!(with(27, vars, ClusterOperation::Reset).vars),
        json!({"kube_version": "v1.31.4", "etcd_version": "v3.5.16"})
    );
    assert_eq!(
        json!(with(28, vars, ClusterOperation::Reset).vars),
        json!({"kube_version": "1.31.4", "etcd_version": "3.5.16"})
    );
}

#[test]
fn a_limit_only_narrows() {
    let whole =
        ["upgrade-cluster.yml etcd,kube_control_plane", "upgrade-cluster.yml k8s_cluster,!kube_control_plane,!etcd"];
    assert_eq!(runs(&limited(ClusterOperation::Upgrade, "").unwrap())[1..], whole);
    assert_eq!(
        runs(&limited(ClusterOperation::Upgrade, "a-w2").unwrap()),
        ["playbooks/facts.yml", "upgrade-cluster.yml w2"]
    );
    assert_eq!(
        runs(&limited(ClusterOperation::Upgrade, "kube-master").unwrap())[1..],
        ["upgrade-cluster.yml cpz,cp2,cp3"]
    );
    assert_refused(limited(ClusterOperation::UpgradeConfig, "w1"), "leaves no host");
    assert_refused(limited(ClusterOperation::Create, "w9"), "w9 is not a host");
    assert_refused(limited(ClusterOperation::Create, "calico-rr"), "leaves no host");
    assert_refused(limited(remove("w1", false), "w2"), "leaves out w1");
    assert_refused(limited(ClusterOperation::Reset, "cp2"), "would break the cluster");
}

#[test]
fn only_reset_confirms_a_reset() {
    assert_eq!(json!(plan(&FIVE, ClusterOperation::Reset).unwrap().steps[0].vars)["reset_confirmation"], "yes");
    assert_refused(cluster(&FIVE, "").vars.set("reset_confirmation", "yes"), "cannot be set");
}

#[test]
fn a_variable_that_nothing_reads_draws_a_warning() {
    let cluster = cluster(&FIVE, "ingress_nginx_enabled: true, image_repo: m, kube_image_repo: '{{ image_repo }}/k'");
    let warnings =
        |minor| ClusterPlan::new(&cluster, &release(minor), &ClusterOperation::Create.into()).unwrap().warnings;
    assert_eq!(warnings(31), ["Kubespray v2.31 does not read ingress_nginx_enabled"]);
    assert_eq!(warnings(30), [""; 0]);
}

#[test]
fn the_hook_runs_after_the_defaults_and_before_the_checks() {
    let with = |name, value| {
        ClusterPlan::with_hook(
            &cluster(&FIVE, ""),
            &KubesprayRelease::default(),
            &ClusterOperation::Create.into(),
            |vars| vars.set(name, value),
        )
    };
    assert_eq!(
        json!(with("kubeconfig_localhost", "no").unwrap().steps[0].vars),
        json!({"kubeconfig_localhost": false})
    );
    assert_refused(with("kube_version", "1.30.0"), "1.33 to 1.35");
    assert_refused(with("kube_pods_subnet", "10.233.0.0/16"), "overlap");
}

#[test]
fn labels_for_all_nodes_do_not_replace_a_pools_label() {
    let text = "name: shop\nvars: {node_labels: {a: b}}\nhosts: [{name: c, address: c, user: u, roles: [master, etcd], pool: p}]";
    let plan =
        ClusterPlan::new(&super::parse(text).unwrap(), &KubesprayRelease::default(), &ClusterOperation::Create.into())
            .unwrap();
    let inventory: Value = serde_json::from_str(&plan.inventory.to_json().unwrap()).unwrap();
    assert_eq!(inventory["all"]["hosts"]["c"]["node_labels"], json!({"a": "b", "apps.openyurt.io/nodepool": "p"}));
    assert!(plan.vars.get("node_labels").is_none());
}
