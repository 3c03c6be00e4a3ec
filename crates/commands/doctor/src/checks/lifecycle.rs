//! Exactly one program must notice failed nodes, and one must evict their pods.

use std::collections::HashMap;

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;
use yurt_api::{json, kind};

use super::Findings;
use crate::{
    Facts,
    facts::{Installed, Seen, Unseen, condition, name, title},
    site::Flags,
};

const OURS: [&str; 2] = ["node-life-cycle-controller", "nodelifecycle"];
const KUBERNETES: [&str; 2] = ["node-lifecycle-controller", "nodelifecycle"];
/// From this release on, eviction is a controller of its own.
const SEPARATE_EVICTION: u32 = 29;
/// Far beyond any usual grace period.
const LONG_SILENCE: SignedDuration = SignedDuration::from_mins(10);

/// By the Deployment if there is one, because this command's flags may describe a future install.
pub(super) fn manager_runs_it(facts: &Facts) -> Seen<bool> {
    facts.site.deployment()?;
    Ok(facts.site.flags().map_or(facts.runs(OURS[0]), |flags| flags.switch_on(&OURS).unwrap_or(false)))
}

pub(super) fn owners(facts: &Facts, found: &mut Findings) -> Seen<()> {
    let manager = manager_runs_it(facts)?;
    let flags_of = |pod: &Value| Flags::of(&pod["spec"]["containers"][0], "kube-controller-manager");
    let pods = facts.controller_managers.all()?.iter();
    let pods: Vec<(&Value, Flags)> = pods.filter_map(|pod| Some((pod, flags_of(pod)?))).collect();
    if pods.is_empty() {
        return Err(Unseen("no pod in kube-system shows the flags of kube-controller-manager".into()));
    }
    // Any of them may become the leader.
    let that = |run: bool, names: &'static [&'static str]| {
        let matching = pods.iter().filter(move |(_, flags)| flags.switch_on(names).unwrap_or(true) == run);
        matching.map(|(pod, _)| title(kind::POD, pod))
    };
    if !manager {
        found.error(
            "Neither kube-controller-manager nor the manager runs the node lifecycle, so a dead node stays Ready",
            that(false, &KUBERNETES),
            "Take -nodelifecycle out of the --controllers of one of them.",
        );
        return Ok(());
    }
    found.error(
        "Both kube-controller-manager and the manager run the node lifecycle, and they fight over taints",
        that(true, &KUBERNETES),
        "Add -nodelifecycle to the --controllers of one of them.",
    );
    if facts.installed()? != Installed::Ours {
        return Ok(());
    }
    let minor = facts.server_minor.ok_or_else(|| Unseen("the API server does not tell its version".into()))?;
    let setting = facts.site.flags().and_then(|flags| flags.values("taint-eviction").last().map(str::to_lowercase));
    let evictor = &["taint-eviction-controller"];
    let (idle, busy): (Vec<_>, Vec<_>) = match (setting.as_deref(), minor >= SEPARATE_EVICTION) {
        (Some("on"), true) => (Vec::new(), that(true, evictor).collect()),
        (_, true) => (that(false, evictor).collect(), Vec::new()),
        (Some("off"), false) => (that(false, &KUBERNETES).collect(), Vec::new()),
        (_, false) => return Ok(()),
    };
    found.warn("Nothing evicts the pods of failed nodes", idle, "Give the manager --taint-eviction=on.");
    found.warn("Both programs evict the pods of failed nodes", busy, "Give the manager --taint-eviction=auto.");
    Ok(())
}

/// The effect of having no owner, which shows even where kube-controller-manager does not.
pub(super) fn silent_nodes(facts: &Facts, found: &mut Findings) -> Seen<()> {
    let time = |field: &Value| json::text(field).parse::<Timestamp>().ok();
    let renewals: HashMap<&str, Timestamp> =
        facts.node_leases.all()?.iter().filter_map(|it| Some((name(it), time(&it["spec"]["renewTime"])?))).collect();
    let overlooked = facts.nodes.all()?.iter().filter_map(|node| {
        let ready = condition(node, "Ready");
        let heard = renewals.get(name(node)).copied().max(time(&ready["lastHeartbeatTime"]))?;
        let is_overlooked = ready["status"] == "True" && facts.now.duration_since(heard) > LONG_SILENCE;
        is_overlooked.then(|| format!("{}: last heard at {heard:.0}", title(kind::NODE, node)))
    });
    found.warn(
        "These nodes are Ready although they seem long silent, so perhaps nothing runs the node lifecycle",
        overlooked,
        "Run nodelifecycle in kube-controller-manager or in the manager. If the nodes are alive, set their clocks.",
    );
    Ok(())
}
