use std::fmt::Write;

use anyhow::Result;

use super::{FIVE, assert_refused, cluster, names, plan, remove};
use crate::{
    ClusterOperation, ClusterPlan, KubesprayRelease, OperationRequest,
    observed::{HostReport, ObservedCluster},
    safety,
};

/// The five hosts, of which `joined` form a healthy cluster.
fn running(version: &str, joined: &str) -> ObservedCluster {
    let joined = names(joined);
    let mut core = format!("joined\r\ncontrol-plane\r\napi v{version}\r\netcd-healthy\r\n");
    for name in &joined {
        writeln!(core, "node {name}   v{version}").unwrap();
        if name.starts_with("cp") {
            writeln!(core, "member 1f, started, {name}, https://{name}:2380, https://{name}:2379, false").unwrap();
        }
    }
    let reports = FIVE.map(|(name, _)| {
        let text = match (joined.iter().any(|it| it == name), name.starts_with("cp")) {
            (true, true) => &core,
            (true, false) => "joined\n",
            (false, _) => "",
        };
        (name.to_owned(), HostReport::parse(&format!("memory 4000\n{text}end")).unwrap())
    });
    ObservedCluster { reports: reports.into(), ..ObservedCluster::default() }
}

fn whole(version: &str) -> ObservedCluster {
    running(version, "cpz cp2 cp3 w1 w2")
}

fn check(operation: ClusterOperation, observed: &ObservedCluster) -> Result<()> {
    safety::check(&plan(&FIVE, operation)?, observed, None)
}

fn report<'a>(observed: &'a mut ObservedCluster, host: &str) -> &'a mut HostReport {
    observed.reports.get_mut(host).unwrap()
}

#[test]
fn a_removal_keeps_etcd_quorum() {
    let mut observed = whole("1.34.3");
    check(remove("cp2 cp3", false), &observed).unwrap();
    report(&mut observed, "cp3").is_etcd_healthy = false;
    assert_refused(check(remove("cp2", false), &observed), "removing cp2 would lose etcd quorum");
    check(remove("cp3", false), &observed).unwrap();
    report(&mut observed, "cp2").is_etcd_healthy = false;
    assert_refused(check(remove("cp3", false), &observed), "1 of 3 members");
}

#[test]
fn versions_go_up_by_at_most_one_minor() {
    check(ClusterOperation::Upgrade, &whole("1.33.10")).unwrap();
    assert_refused(check(ClusterOperation::Upgrade, &whole("1.32.9")), "skip a minor version");
    assert_refused(check(ClusterOperation::Upgrade, &whole("1.34.10")), "downgrade");
    assert_refused(check(ClusterOperation::Create, &whole("1.35.0")), "downgrade");
    assert_refused(check(ClusterOperation::Create, &whole("1.33.1")), "run upgrade by itself");
    let workers = OperationRequest { limit: names("w1"), ..ClusterOperation::Upgrade.into() };
    let workers =
        ClusterPlan::new(&cluster(&FIVE, "kube_version: 1.34.3"), &KubesprayRelease::default(), &workers).unwrap();
    assert_refused(safety::check(&workers, &whole("1.33.1"), None), "before the control-plane host cpz");
    let unpinned =
        ClusterPlan::new(&cluster(&FIVE, ""), &KubesprayRelease::default(), &ClusterOperation::Create.into()).unwrap();
    assert_refused(safety::check(&unpinned, &whole("1.33.1"), None), "set kube_version in vars to 1.33.1");
}

#[test]
fn a_dead_host_is_named_when_it_would_block_the_run() {
    let mut observed = whole("1.34.3");
    assert_refused(check(remove("w1", true), &observed), "host w1 answers");
    observed.reports.remove("w1");
    assert_refused(check(ClusterOperation::Create, &observed), "host w1 does not answer");
    assert_refused(check(remove("w1", false), &observed), "--offline");
    observed.reports.remove("w2");
    check(remove("w1", true), &observed).unwrap();
}

#[test]
fn a_cluster_that_cannot_be_read_can_only_be_reset() {
    let mut observed = whole("1.34.3");
    for report in observed.reports.values_mut() {
        report.members.clear();
    }
    assert_refused(check(ClusterOperation::Create, &observed), "etcd's health cannot be read");
    for report in observed.reports.values_mut() {
        report.api_version = None;
    }
    assert_refused(check(ClusterOperation::Create, &observed), "version and the nodes cannot be read");
    check(ClusterOperation::Reset, &observed).unwrap();
    assert!(HostReport::parse("memory 4000\n").is_none());
}

#[test]
fn a_new_cluster_takes_only_free_hosts_that_are_large_enough() {
    let mut observed = running("1.34.3", "");
    check(ClusterOperation::Create, &observed).unwrap();
    assert_refused(safety::check(&plan(&FIVE[1..], ClusterOperation::Create).unwrap(), &observed, None), "odd number");
    assert_refused(check(ClusterOperation::Create, &running("1.34.3", "w1")), "host w1 has joined a cluster");
    report(&mut observed, "cp2").memory_mib = Some(1400);
    assert_refused(check(ClusterOperation::Create, &observed), "host cp2 has 1400 MiB");
}

#[test]
fn hosts_change_only_through_scale_and_remove_node() {
    let mut observed = running("1.34.3", "cpz w1 w2");
    check(ClusterOperation::Scale(names("cp2 cp3")), &observed).unwrap();
    assert_refused(check(ClusterOperation::Scale(names("cp2")), &observed), "host cp3 is not in the cluster");
    assert_refused(
        check(ClusterOperation::Upgrade, &running("1.33.1", "cpz cp2 cp3 w1")),
        "host w2 is not in the cluster",
    );
    report(&mut observed, "cpz").nodes.insert("cp2".to_owned(), None);
    assert_refused(check(ClusterOperation::Scale(names("cp2 cp3")), &observed), "cannot just gain a role");
    let short = plan(&FIVE[..2], ClusterOperation::Create).unwrap();
    assert_refused(safety::check(&short, &whole("1.34.3"), None), "the file lists only 2");
}
