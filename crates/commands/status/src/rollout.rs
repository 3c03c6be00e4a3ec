//! What people have asked of one workload's rollout, and the commands with which it goes on.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use yurt_api::{
    Key, Object, Reason, names,
    rolloutaction::{ActionPhase, RolloutAction},
    rolloutpolicy::{RolloutPolicy, RolloutState, SiteState, SiteStatus, WorkloadStatus},
};
use yurt_rollout::{
    action::{self, ActionVerb},
    reasons,
};
use yurt_runtime::{View, status_rows::StatusRow};

use crate::catalog::is_same_kind;

/// For how many pools the same command is spelt out.
const MAX_POOLS: usize = 3;

#[derive(Debug, Default, PartialEq, Serialize)]
pub(crate) struct RolloutControls {
    /// The pauses and pins in force, and whatever has no answer yet. `None` if RolloutActions cannot be read.
    pub(crate) actions: Option<Vec<OpenAction>>,
    pub(crate) commands: Vec<NextCommand>,
    /// The workload is paused or has a pin.
    #[serde(skip)]
    pub(crate) is_held: bool,
}

#[derive(Debug, PartialEq, Serialize)]
pub(crate) struct OpenAction {
    pub(crate) name: String,
    /// As the command takes it, such as `pin --pool lab`.
    pub(crate) action: String,
    pub(crate) author: String,
    pub(crate) reason: String,
    pub(crate) created: Timestamp,
    /// `None` until a manager has answered.
    pub(crate) phase: Option<ActionPhase>,
}

#[derive(Debug, PartialEq, Serialize)]
pub(crate) struct NextCommand {
    pub(crate) command: String,
    /// It can follow "To".
    pub(crate) effect: &'static str,
}

impl RolloutControls {
    /// `None` for an object that has no rollout.
    pub(crate) fn of(workload: &StatusRow, sites: &[SiteStatus], view: &View<'_>) -> Option<Self> {
        let status = WorkloadStatus::deserialize(workload.fields.get("rollout")?).ok()?;
        let policy = workload.parent.as_ref().filter(|_| view.is_synced::<RolloutPolicy>());
        let policy = policy.and_then(|(_, name)| view.get::<RolloutPolicy>(Key::new(workload.key.namespace(), name)));
        let paused_policy = policy.as_ref().filter(|policy| policy.spec.paused).map(|policy| policy.meta.name());
        Some(Self {
            actions: view.is_synced::<RolloutAction>().then(|| open_actions(workload, view)),
            commands: next_commands(workload, &status, sites, paused_policy),
            is_held: (status.paused && paused_policy.is_none()) || status.pinned > 0,
        })
    }
}

fn open_actions(workload: &StatusRow, view: &View<'_>) -> Vec<OpenAction> {
    let is_open = |action: &Object<RolloutAction>| {
        let named = action::workload_of(action);
        !action.status.is_final()
            && named.is_some_and(|(kind, key)| is_same_kind(kind, workload.kind) && key == workload.key)
    };
    let all = view.list_in::<RolloutAction>(workload.key.namespace());
    let open = all.iter().filter(|action| is_open(action)).map(|action| OpenAction {
        name: action.meta.name().into(),
        action: ActionVerb::parse(&action.spec).map_or_else(|_| action.spec.action.clone(), |verb| verb.to_string()),
        author: action.spec.author.clone(),
        reason: action.spec.reason.clone(),
        created: action.meta.created,
        phase: action.status.phase,
    });
    let mut open: Vec<OpenAction> = open.collect();
    open.sort_by(|a, b| a.action.cmp(&b.action));
    open
}

/// People paste these, and anyone who may write a status chooses the names in it. So only a valid name is used.
pub(crate) fn next_commands(
    workload: &StatusRow,
    status: &WorkloadStatus,
    sites: &[SiteStatus],
    paused_policy: Option<&str>,
) -> Vec<NextCommand> {
    let (namespace, name, kind) = (workload.key.namespace(), workload.key.name(), workload.kind.name.to_lowercase());
    let rollout = |verb: &str, flags: &str, effect| NextCommand {
        command: format!("yurt-manager rollout {verb} {kind}/{name} -n {namespace}{flags}"),
        effect,
    };
    let at_pools = |verb: &str, pools: BTreeSet<&str>, effect| {
        let pools = pools.into_iter().filter(|pool| names::is_dns_subdomain(pool)).take(MAX_POOLS);
        pools.map(|pool| rollout(verb, &format!(" --pool {pool}"), effect)).collect::<Vec<_>>()
    };
    let pools_where = |is_chosen: &dyn Fn(&SiteStatus) -> bool| {
        sites.iter().filter(|site| is_chosen(site)).map(|site| site.pool.as_str()).collect::<BTreeSet<_>>()
    };
    let is = |reason: Reason| status.reason == reason.name;
    // Without a policy there is nothing to retry: each site has the spec already.
    let is_governed = workload.parent.is_some();

    let mut commands = Vec::new();
    if let Some(policy) = paused_policy {
        let patch = r#"'{"spec":{"paused":false}}'"#;
        let command = format!("kubectl patch rolloutpolicy {policy} -n {namespace} --type merge -p {patch}");
        commands.push(NextCommand { command, effect: "end the pause of every workload of the policy" });
    } else if status.paused {
        commands.push(rollout("resume", "", "end the pause"));
    }
    if is(reasons::AWAITING_APPROVAL) && names::check_label_value(&status.wave).is_ok() {
        commands.push(rollout("approve", &format!(" --wave {}", status.wave), "let the wave start"));
    } else if is(reasons::TOO_MANY_REMOVALS) {
        commands.push(rollout("approve", " --removals", "remove the workloads that are due"));
    } else if [reasons::NO_DATA, reasons::WAVE_OFFLINE].into_iter().any(is) {
        commands.push(rollout("promote", "", "pass the wave without the proof that it lacks"));
    } else if is(reasons::FROZEN) {
        commands.push(rollout("promote", " --full", "get an urgent fix past every freeze, window, soak and approval"));
    }
    if matches!(status.state, RolloutState::Halted | RolloutState::RolledBack) {
        let is_remembered = !status.id.is_empty();
        commands.extend(is_remembered.then(|| rollout("retry", "", "try the same spec again")));
    } else if is_governed {
        let failed = || status.failed_pools.iter().map(String::as_str).collect();
        commands.extend(at_pools("retry", failed(), "try a failed site again"));
        commands.extend(at_pools("pin", failed(), "keep a failed site out until it is repaired"));
    }
    // While no site has the images, the likely cause is a wrong tag, and a pin would only take the canary away.
    if is(reasons::PULL_FAILED) && status.updated > 0 {
        let stuck = pools_where(&|site| site.reason == Some(reasons::PULL_FAILED));
        commands.extend(at_pools("pin", stuck, "go on without a site that cannot pull"));
    }
    let pinned = pools_where(&|site| site.state == SiteState::Pinned);
    commands.extend(at_pools("unpin", pinned, "let a pinned site follow the spec again"));
    commands
}
