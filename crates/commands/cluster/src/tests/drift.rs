use anyhow::Result;

use super::{CORE, assert_refused, cluster, names, remove};
use crate::{
    ClusterOperation, ClusterPlan, KubesprayRelease, drift,
    observed::{HostReport, ObservedCluster},
};

/// A cluster with Kubespray's defaults.
const REPORT: &str = "control-plane\r\napi v1.34.3\r\nruntime cp1 containerd://2.1.5\r\nruntime w1 containerd://2.1.5\r\n\
    daemonset calico-node\r\ndaemonset kube-proxy\r\nkubeadm external: \r\nkubeadm dnsDomain: cluster.local\r\n\
    kubeadm podSubnet: fd85::/112,10.233.64.0/18\r\nkubeadm serviceSubnet: 10.233.0.0/18\r\nend";

fn check(report: &str, vars: &str, operation: ClusterOperation, may_have_lost: bool, allowed: &str) -> Result<()> {
    let plan = ClusterPlan::new(
        &cluster(&[("cp1", CORE), ("W1", "node")], vars),
        &KubesprayRelease::default(),
        &operation.into(),
    )?;
    let reports = [("cp1".to_owned(), HostReport::parse(report).unwrap())].into();
    drift::check(&plan, &ObservedCluster { reports, ..ObservedCluster::default() }, may_have_lost, &names(allowed))
}

#[test]
fn what_kubespray_cannot_migrate_changes_only_when_it_is_named() {
    check(REPORT, "", ClusterOperation::Create, false, "").unwrap();
    for (vars, variable, running) in [
        ("kube_network_plugin: cilium", "kube_network_plugin", "calico"),
        ("kube_pods_subnet: 10.42.0.0/16", "kube_pods_subnet", "10.233.64.0/18"),
        ("kube_service_addresses: 10.43.0.0/16", "kube_service_addresses", "10.233.0.0/18"),
        ("cluster_name: shop.local", "dns_domain", "cluster.local"),
        ("container_manager: crio", "container_manager", "containerd"),
        ("etcd_deployment_type: kubeadm", "etcd_deployment_type", "host"),
    ] {
        assert_refused(
            check(REPORT, vars, ClusterOperation::Create, false, "restored-vars"),
            &format!("Set {variable} to {running},"),
        );
        check(REPORT, vars, ClusterOperation::Create, false, variable).unwrap();
        check(REPORT, vars, ClusterOperation::Reset, false, "").unwrap();
        check(REPORT, vars, remove("w1", false), false, "").unwrap();
    }
}

#[test]
fn a_cilium_cluster_is_not_upgraded_with_the_default_plugin() {
    let upgrade = |report: &str, vars: &str| {
        check(report, &format!("kube_version: 1.34.3, {vars}"), ClusterOperation::Upgrade, false, "")
    };
    let cilium = REPORT.replace("calico-node", "cilium");
    assert_refused(upgrade(&cilium, ""), "would be calico, but the cluster runs with cilium");
    for plugin in ["cilium", "cni", "'{{ plugin }}'"] {
        upgrade(&cilium, &format!("kube_network_plugin: {plugin}")).unwrap();
    }
    upgrade(&REPORT.replace("kube-proxy", "cilium"), "").unwrap();
    upgrade(&REPORT.replace("containerd", "cri-o"), "container_manager: crio").unwrap();
}

#[test]
fn variables_that_were_lost_reach_a_running_cluster_only_after_a_review() {
    assert_refused(check(REPORT, "mode: 0644", ClusterOperation::Create, true, ""), "lost or misread these: mode.");
    check(REPORT, "mode: 0644", ClusterOperation::Create, true, "restored-vars").unwrap();
    check(REPORT, "mode: 0644", ClusterOperation::Create, false, "").unwrap();
    check(REPORT, "mode: '0644'", ClusterOperation::Create, true, "").unwrap();
    check("end", "mode: 0644", ClusterOperation::Create, true, "").unwrap();
}

#[test]
fn a_cluster_is_not_taken_for_new_because_its_folder_was_among_the_lost_variables() {
    let check = |folder: &str| {
        let mut cluster = cluster(&[("cp1", CORE)], &format!("kube_config_dir: {folder}"));
        cluster.once_lost.insert("kube_config_dir".to_owned());
        let plan = ClusterPlan::new(&cluster, &KubesprayRelease::default(), &ClusterOperation::Create.into()).unwrap();
        drift::check(&plan, &ObservedCluster::default(), true, &[])
    };
    check("/etc/kubernetes").unwrap();
    assert_refused(check("/srv/kubernetes"), "restored-vars");
}
