//! Refuses to run Kubespray on a cluster with other variables than it was built with.
//!
//! Kubespray does not migrate: it would install a second network plugin, or hand out addresses from another range.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};

use crate::{
    ClusterPlan, Host, Playbook,
    observed::{HostReport, ObservedCluster},
    setting::{self, VariableValue},
    vars::{PODS, SERVICES},
};

/// Stands for the variables that an earlier version of this program lost.
const RESTORED: &str = "restored-vars";
/// What [`RunOptions::allowed_changes`](crate::RunOptions) may hold.
pub const CHANGES: [&str; 7] =
    ["kube_network_plugin", PODS.0, SERVICES.0, "dns_domain", "container_manager", "etcd_deployment_type", RESTORED];

const CONFIG_DIR: &str = "/etc/kubernetes";

/// Each network plugin, with how the name of its DaemonSet begins.
const PLUGINS: [(&str, &str); 7] = [
    ("calico", "calico-node"),
    ("canal", "canal-node"),
    ("cilium", "cilium"),
    ("flannel", "kube-flannel"),
    ("kube-ovn", "kube-ovn-cni"),
    ("kube-router", "kube-router"),
    ("weave", "weave-net"),
];

struct SettingDrift {
    variable: &'static str,
    wanted: String,
    running: String,
}

/// Whether the plan writes the cluster's configuration. Wiping a host does not.
pub(crate) fn configures(plan: &ClusterPlan) -> bool {
    plan.steps.iter().any(|step| !matches!(step.playbook, Playbook::RemoveNode | Playbook::Reset | Playbook::Facts))
}

/// `may_have_lost` says that the last run was made by a version that lost variables.
pub(crate) fn check(
    plan: &ClusterPlan,
    observed: &ObservedCluster,
    may_have_lost: bool,
    allowed: &[String],
) -> Result<()> {
    // A cluster that was built without its kube_config_dir is not where the inspection has looked.
    let is_moved =
        |host| VariableValue::of(host, &plan.vars, "kube_config_dir").text_or(CONFIG_DIR) != Some(CONFIG_DIR);
    let may_be_hidden =
        plan.once_lost.contains("kube_config_dir") && plan.inventory.first_control_plane().is_some_and(is_moved);
    if observed.is_empty() && !may_be_hidden || !configures(plan) {
        return Ok(());
    }
    let is_allowed = |change: &str| allowed.iter().any(|it| it == change);
    let drifts = drifts(plan, observed).into_iter().filter(|drift| !is_allowed(drift.variable));
    let mut faults: Vec<_> = drifts
        .map(|SettingDrift { variable, wanted, running }| {
            format!(
                "{variable} would be {wanted}, but the cluster runs with {running}, and Kubespray does not migrate it. \
                 Set {variable} to {running}, or pass --allow-change {variable} if you are migrating by hand."
            )
        })
        .collect();
    if may_have_lost && !plan.once_lost.is_empty() && !is_allowed(RESTORED) {
        faults.push(format!(
            "The last run on this cluster was made by an earlier yurt-manager, which lost or misread these: {}. \
             Kubespray now gets them as they are written, so the cluster may change. Review them with --dry-run, then \
             pass --allow-change {RESTORED} once.",
            plan.once_lost.iter().map(String::as_str).collect::<Vec<_>>().join(", ")
        ));
    }
    ensure!(faults.is_empty(), "nothing was changed:\n{}", faults.join("\n"));
    Ok(())
}

fn drifts(plan: &ClusterPlan, observed: &ObservedCluster) -> Vec<SettingDrift> {
    let (Some(api), Some(first)) = (observed.api(), plan.inventory.first_control_plane()) else { return Vec::new() };
    let [pods, services] = [(PODS, "podSubnet"), (SERVICES, "serviceSubnet")].map(|((variable, default), field)| {
        let running = api.kubeadm.get(field)?.split(',').find(|range| range.contains('.'))?;
        differ(variable, VariableValue::of(first, &plan.vars, variable).text_or(default)?, running)
    });
    let others = [network_plugin, dns_domain, etcd].map(|drift| drift(plan, first, api));
    let runtime = plan.inventory.hosts().iter().find_map(|host| container_manager(plan, host, api));
    others.into_iter().chain([pods, services, runtime]).flatten().collect()
}

fn differ(variable: &'static str, wanted: &str, running: &str) -> Option<SettingDrift> {
    (wanted != running).then(|| SettingDrift { variable, wanted: wanted.to_owned(), running: running.to_owned() })
}

fn network_plugin(plan: &ClusterPlan, host: &Host, api: &HostReport) -> Option<SettingDrift> {
    let wanted = VariableValue::of(host, &plan.vars, "kube_network_plugin").text_or("calico")?;
    let runs = |prefix| api.daemon_sets.iter().any(|name| name.starts_with(prefix));
    let running: BTreeSet<_> = PLUGINS.into_iter().filter(|&(_, it)| runs(it)).map(|(plugin, _)| plugin).collect();
    // With `cni`, `custom_cni` or `none`, the plugin is the user's own and may be any of these.
    let is_foreign = PLUGINS.iter().any(|&(plugin, _)| plugin == wanted) && !running.contains(wanted);
    differ("kube_network_plugin", wanted, running.first().filter(|_| is_foreign)?)
}

fn dns_domain(plan: &ClusterPlan, host: &Host, api: &HostReport) -> Option<SettingDrift> {
    let wanted = match VariableValue::of(host, &plan.vars, "dns_domain") {
        VariableValue::Unset => VariableValue::of(host, &plan.vars, "cluster_name"),
        set => set,
    };
    differ("dns_domain", wanted.text_or("cluster.local")?, api.kubeadm.get("dnsDomain")?)
}

fn etcd(plan: &ClusterPlan, host: &Host, api: &HostReport) -> Option<SettingDrift> {
    let kind = |is_kubeadm| if is_kubeadm { "kubeadm" } else { "host" };
    let running = ["local", "external"].into_iter().find(|&field| api.kubeadm.contains_key(field))?;
    differ("etcd_deployment_type", kind(setting::uses_kubeadm_etcd(host, &plan.vars)?), kind(running == "local"))
}

fn container_manager(plan: &ClusterPlan, host: &Host, api: &HostReport) -> Option<SettingDrift> {
    let default = if plan.release.minor < 18 { "docker" } else { "containerd" };
    let running = api.runtimes.get(&host.node_name()).filter(|_| plan.covers(&host.name))?.replace('-', "");
    differ("container_manager", VariableValue::of(host, &plan.vars, "container_manager").text_or(default)?, &running)
}
