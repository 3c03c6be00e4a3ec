mod drift;
mod file;
mod pasted;
mod planning;
mod refusals;

use std::{fmt::Write, path::Path};

use anyhow::Result;

use crate::{Cluster, ClusterOperation, ClusterPlan, KubesprayRelease};

const CORE: &str = "control-plane, etcd";
/// The order is not alphabetical on purpose.
const FIVE: [(&str, &str); 5] = [("cpz", CORE), ("cp2", CORE), ("cp3", CORE), ("w1", "node"), ("w2", "node")];

fn parse(text: &str) -> Result<Cluster> {
    Cluster::parse(text, Path::new("/clusters"))
}

fn cluster(hosts: &[(&str, &str)], vars: &str) -> Cluster {
    let mut text = format!("name: shop\nvars: {{{vars}}}\nhosts:\n");
    for (name, roles) in hosts {
        writeln!(text, "- {{name: {name}, alias: a-{name}, address: {name}.example, user: ops, roles: [{roles}]}}")
            .unwrap();
    }
    parse(&text).unwrap()
}

fn plan(hosts: &[(&str, &str)], operation: ClusterOperation) -> Result<ClusterPlan> {
    ClusterPlan::new(&cluster(hosts, "kube_version: v1.34.3"), &KubesprayRelease::default(), &operation.into())
}

fn release(minor: u16) -> KubesprayRelease {
    KubesprayRelease { minor, ..KubesprayRelease::default() }
}

fn names(list: &str) -> Vec<String> {
    list.split_whitespace().map(str::to_owned).collect()
}

fn remove(list: &str, offline: bool) -> ClusterOperation {
    ClusterOperation::Remove { hosts: names(list), offline }
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T>, reason: &str) {
    let message = format!("{:#}", result.unwrap_err());
    assert!(message.contains(reason), "{message:?} lacks {reason:?}");
}
