//! What `yurt-manager doctor` checks for the node lifecycle: exactly one program must notice failed nodes, and exactly
//! one must evict their pods.

use std::collections::HashMap;

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use yurt_api::{Object, kind};
use yurt_kubernetes::cached::lease;
use yurt_runtime::{
    Controller,
    checks::{
        AppliesWhen, CannotCheck, Check, CheckFindings, CheckResult, ClusterSnapshot, ContainerCommand, ContainerFlags,
        ListRequest, ManagerOrigin,
    },
};

use crate::NodeLifecycle;

const CONTROLLER_MANAGER: &str = "kube-controller-manager";
/// What kube-controller-manager calls its controllers.
const ITS_LIFECYCLE: &[&str] = &["node-lifecycle-controller", "nodelifecycle"];
const ITS_EVICTION: &[&str] = &["taint-eviction-controller"];
/// From this minor version of Kubernetes on, eviction is a controller of its own.
const SEPARATE_EVICTION_SINCE: u32 = 29;
/// Far beyond any usual grace period.
const LONG_SILENCE: SignedDuration = SignedDuration::from_mins(10);

const SYSTEM_PODS: ListRequest = ListRequest::all(kind::POD).in_namespace("kube-system");
/// By the labels that kubeadm and kOps give them.
const CONTROLLER_MANAGERS: [ListRequest; 2] = [
    SYSTEM_PODS.with_label_value("component", CONTROLLER_MANAGER),
    SYSTEM_PODS.with_label_value("k8s-app", CONTROLLER_MANAGER),
];
const NODES: ListRequest = ListRequest::all(kind::NODE);
const NODE_LEASES: ListRequest = ListRequest::all(kind::LEASE).in_namespace(lease::NAMESPACE);

pub(crate) const CHECKS: &[Check] = &[
    Check::new("node-lifecycle", 175, AppliesWhen::Always, owners).reading(&CONTROLLER_MANAGERS),
    Check::new("silent-nodes", 180, AppliesWhen::Always, silent_nodes).reading(&[NODE_LEASES, NODES]),
    Check::new("chart-values", 209, AppliesWhen::BeforeTakeover, chart_value),
];

#[derive(Default, Deserialize)]
#[serde(default)]
struct ControllerManagerPod {
    spec: PodCommands,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PodCommands {
    containers: Vec<ContainerCommand>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct CheckedLease {
    spec: LeaseRenewal,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct LeaseRenewal {
    renew_time: Option<Timestamp>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct CheckedNode {
    status: NodeConditions,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct NodeConditions {
    conditions: Vec<ReportedCondition>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ReportedCondition {
    #[serde(rename = "type")]
    name: String,
    status: String,
    last_heartbeat_time: Option<Timestamp>,
}

fn is_switched_on(flags: &ContainerFlags) -> bool {
    flags.switch_on(&[&[NodeLifecycle::NAME], NodeLifecycle::ALIASES].concat()).unwrap_or(false)
}

fn owners(cluster: &ClusterSnapshot, found: &mut CheckFindings) -> CheckResult {
    let deployed = cluster.deployed_flags.clone()?;
    // The Deployment decides if there is one, because the operator's own flags may describe a future install.
    let manager_runs_it = deployed.as_ref().map_or(cluster.controllers.contains(&NodeLifecycle::NAME), is_switched_on);
    let pods = controller_managers(cluster)?;
    // Every pod counts, because any of them may become the leader.
    let pods_where = |names: &[&str], is_on: bool| -> Vec<String> {
        let matching = pods.iter().filter(|(_, flags)| flags.switch_on(names).unwrap_or(true) == is_on);
        matching.map(|(title, _)| title.clone()).collect()
    };
    if !manager_runs_it {
        found.error(
            "Neither kube-controller-manager nor the manager runs the node lifecycle, so a dead node stays Ready",
            pods_where(ITS_LIFECYCLE, false),
            "Take -nodelifecycle out of the --controllers of one of them.",
        );
        return Ok(());
    }
    found.error(
        "Both kube-controller-manager and the manager run the node lifecycle, and they fight over taints",
        pods_where(ITS_LIFECYCLE, true),
        "Add -nodelifecycle to the --controllers of one of them.",
    );
    if cluster.origin.clone()? != ManagerOrigin::Ours {
        return Ok(());
    }
    let minor = cluster.server_minor.ok_or_else(|| CannotCheck("the API server does not tell its version".into()))?;
    let setting = deployed.and_then(|flags| flags.values("taint-eviction").last().map(str::to_lowercase));
    let (neither, both) = match (setting.as_deref(), minor >= SEPARATE_EVICTION_SINCE) {
        (Some("on"), true) => (Vec::new(), pods_where(ITS_EVICTION, true)),
        (_, true) => (pods_where(ITS_EVICTION, false), Vec::new()),
        (Some("off"), false) => (pods_where(ITS_LIFECYCLE, false), Vec::new()),
        (_, false) => return Ok(()),
    };
    found.warn("Nothing evicts the pods of failed nodes", neither, "Give the manager --taint-eviction=on.");
    found.warn("Both programs evict the pods of failed nodes", both, "Give the manager --taint-eviction=auto.");
    Ok(())
}

/// The title and flags of each pod of kube-controller-manager.
fn controller_managers(cluster: &ClusterSnapshot) -> CheckResult<Vec<(String, ContainerFlags)>> {
    let mut pods = Vec::new();
    for request in &CONTROLLER_MANAGERS {
        for pod in cluster.list::<ControllerManagerPod>(request)? {
            let flags = pod.spec.containers.first().and_then(|container| container.flags_of(CONTROLLER_MANAGER));
            pods.extend(flags.map(|flags| (request.title(&pod.meta), flags)));
        }
    }
    if pods.is_empty() {
        return Err(CannotCheck("no pod in kube-system shows the flags of kube-controller-manager".into()));
    }
    Ok(pods)
}

/// This shows that nothing runs the lifecycle even where kube-controller-manager's pods are hidden.
fn silent_nodes(cluster: &ClusterSnapshot, found: &mut CheckFindings) -> CheckResult {
    let leases = cluster.list::<CheckedLease>(&NODE_LEASES)?;
    let renewals: HashMap<&str, Timestamp> =
        leases.iter().filter_map(|lease| Some((lease.meta.name(), lease.spec.renew_time?))).collect();
    let describe_if_overlooked = |node: &Object<CheckedNode>| {
        let ready = node.status.conditions.iter().find(|condition| condition.name == "Ready")?;
        let heard = renewals.get(node.meta.name()).copied().max(ready.last_heartbeat_time)?;
        let is_overlooked = ready.status == "True" && cluster.now.duration_since(heard) > LONG_SILENCE;
        is_overlooked.then(|| format!("{}: last heard at {heard:.0}", NODES.title(&node.meta)))
    };
    found.warn(
        "These nodes are Ready although they seem long silent, so perhaps nothing runs the node lifecycle",
        cluster.list(&NODES)?.iter().filter_map(describe_if_overlooked),
        "Run nodelifecycle in kube-controller-manager or in the manager. If the nodes are alive, set their clocks.",
    );
    Ok(())
}

/// Flags that cannot be read are reported by the part of this check that `doctor` itself makes.
#[expect(clippy::unnecessary_wraps, reason = "the signature is that of a check")]
fn chart_value(cluster: &ClusterSnapshot, found: &mut CheckFindings) -> CheckResult {
    let running_it = cluster.deployed_flags.iter().flatten().filter(|flags| is_switched_on(flags));
    found.warn(
        "The manager runs the node lifecycle, which this project's chart leaves to Kubernetes by default",
        running_it.map(|flags| format!("--controllers={}", flags.controllers().join(","))),
        "Give `helm upgrade` the same list as its value `controllers`.",
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use yurt_simulator::CheckFixture;

    use super::*;

    /// The manager has `args`, and kube-controller-manager runs the controllers in `list`.
    fn sharing(mut fixture: CheckFixture, args: &[&str], list: &str) -> CheckFixture {
        let manager = ContainerCommand { args: args.iter().map(ToString::to_string).collect(), command: Vec::new() };
        fixture.cluster.deployed_flags = Ok(manager.flags_of("yurt-manager"));
        let pod = json!({"spec": {"containers": [{"command": [CONTROLLER_MANAGER, "--controllers", list]}]}});
        fixture.with(&CONTROLLER_MANAGERS[0], "kcm", &pod)
    }

    fn ours(args: &[&str], list: &str) -> CheckFixture {
        sharing(CheckFixture::ours(CHECKS), args, list)
    }

    #[test]
    fn exactly_one_program_must_run_the_node_lifecycle() {
        let (check, without) = ("error node-lifecycle", &["--controllers=-nodelifecycle,*"]);
        ours(without, "*,bootstrapsigner").passes();
        ours(&["--controllers=*"], "*,bootstrapsigner").finds(check, "Both");
        ours(without, "*,-nodelifecycle").finds(check, "Neither");
        ours(without, "-node-lifecycle-controller,*").finds(check, "Neither");
        assert_eq!(CheckFixture::ours(CHECKS).not_checked(), ["node-lifecycle"]);
    }

    #[test]
    fn exactly_one_program_must_evict() {
        let hand_over = |minor, eviction: &str, also: &str| {
            let args = ["--controllers=*", "--taint-eviction", eviction];
            let mut fixture = ours(&args, &format!("*,-nodelifecycle,{also}"));
            fixture.cluster.server_minor = Some(minor);
            fixture
        };
        let (check, off) = ("warning node-lifecycle", "-taint-eviction-controller");
        hand_over(28, "auto", "").passes();
        hand_over(29, "auto", "").passes();
        hand_over(29, "on", off).passes();
        hand_over(28, "off", "").finds(check, "Nothing evicts");
        hand_over(29, "auto", off).finds(check, "Nothing evicts");
        hand_over(29, "ON", "").finds(check, "Both programs evict");
    }

    #[test]
    fn a_ready_node_that_is_long_silent_betrays_a_missing_lifecycle() {
        const NOW: &str = "2030-01-01T00:00:00Z";
        let ready = json!({"type": "Ready", "status": "True", "lastHeartbeatTime": "2029-12-31T23:00:00Z"});
        let mut fixture = ours(&[], "*").with(&NODES, "n", &json!({"status": {"conditions": [ready]}}));
        fixture.cluster.now = NOW.parse().unwrap();
        fixture.finds("warning silent-nodes", "23:00:00");
        fixture.with(&NODE_LEASES, "n", &json!({"spec": {"renewTime": NOW}})).passes();
    }

    #[test]
    fn an_upstream_that_runs_the_lifecycle_needs_a_chart_value() {
        let upstream = sharing(CheckFixture::upstream(CHECKS), &["--controllers=*"], "*,-nodelifecycle");
        upstream.finds("warning chart-values", "--controllers=*");
    }
}
