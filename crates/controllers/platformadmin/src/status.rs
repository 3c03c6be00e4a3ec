//! A PlatformAdmin's status.

use jiff::Timestamp;

use crate::{
    children::{
        Ledger, State,
        sets::{self, Standing},
    },
    dock,
    framework::{self, Framework},
    reasons::{self, COMPONENT_AVAILABLE, CONFIGMAP_AVAILABLE, DIVERGED, RELEASE_MISMATCH, SECURITY_MISMATCH},
    roster::{Platform, Remark},
    storage,
};
use yurt_api::{
    ConditionType, Object,
    condition::{self, Condition, Readiness},
    kind::SERVICE,
    nodepool::NodePool,
    platformadmin::{PlatformAdmin, Status},
};

/// What planning a namespace found.
pub(crate) struct Findings<'a> {
    pub(crate) ledger: &'a Ledger<'a>,
    pub(crate) framework: &'a Framework,
    pub(crate) config_maps: State,
    pub(crate) account: State,
    pub(crate) storage: storage::Report<'a>,
    pub(crate) sets: sets::Report<'a>,
}

pub(crate) fn of_active(platform: &Platform, findings: &Findings<'_>) -> Status {
    let standings: Vec<_> =
        platform.components.iter().map(|name| (name.as_str(), findings.standing(platform, name))).collect();
    let unready: Vec<&str> =
        standings.iter().filter(|(_, standing)| !standing.is_ready).map(|(name, _)| *name).collect();
    let components = match standings.iter().map(|(_, standing)| &standing.state).max() {
        Some(State::Faulty(fault)) => {
            Condition::new(COMPONENT_AVAILABLE, false, reasons::COMPONENT_PROVISIONING_FAILED, fault)
        }
        _ if unready.is_empty() => available(COMPONENT_AVAILABLE),
        _ => Condition::new(
            COMPONENT_AVAILABLE,
            false,
            reasons::COMPONENT_PROVISIONING,
            format!("waiting for {}", unready.join(", ")),
        ),
    };
    let config_maps = match &findings.config_maps {
        State::Settled => available(CONFIGMAP_AVAILABLE),
        State::Changing => Condition::new(CONFIGMAP_AVAILABLE, false, reasons::CONFIGMAP_PROVISIONING, ""),
        State::Faulty(fault) => {
            Condition::new(CONFIGMAP_AVAILABLE, false, reasons::CONFIGMAP_PROVISIONING_FAILED, fault)
        }
    };
    let ready = components.holds() && config_maps.holds();
    let remarks = findings.remarks(platform);
    let diverged = remarks.first().map(|first| {
        let messages: Vec<&str> = remarks.iter().map(|remark| remark.message.as_str()).collect();
        Condition::new(DIVERGED, true, first.reason, messages.join(". "))
    });
    let count = |number: usize| i32::try_from(number).ok().filter(|number| *number > 0);
    let readiness = fault(&findings.config_maps, &standings, &remarks)
        .or_else(|| wait(&findings.config_maps, &standings))
        .unwrap_or(Readiness::Ready);
    let conditions = [config_maps, components].into_iter().chain(diverged).chain(readiness.conditions()).collect();
    Status {
        ready,
        ready_component_num: count(standings.len() - unready.len()),
        unready_component_num: count(unready.len()),
        ..unready_with(&platform.object, conditions, findings.ledger.view.now())
    }
}

/// As in OpenYurt, these two conditions have no reason while they are True.
fn available(condition: ConditionType) -> Condition {
    Condition { name: condition.name.into(), status: "True".into(), ..Condition::default() }
}

/// What only a person can put right.
fn fault(config_maps: &State, standings: &[(&str, Standing)], remarks: &[Remark]) -> Option<Readiness> {
    if let State::Faulty(fault) = config_maps {
        return Some(Readiness::stalled(reasons::CONFIGMAP_PROVISIONING_FAILED, fault));
    }
    let of_component = standings.iter().find_map(|(name, standing)| match (&standing.state, &standing.readiness) {
        (State::Faulty(fault), _) => Some(Readiness::stalled(reasons::COMPONENT_PROVISIONING_FAILED, fault)),
        (State::Settled, Some(Readiness::Stalled { reason, message })) => {
            Some(Readiness::Stalled { reason: reason.clone(), message: format!("{name}: {message}") })
        }
        _ => None,
    });
    let mismatch = remarks.iter().find(|remark| [RELEASE_MISMATCH, SECURITY_MISMATCH].contains(&remark.reason));
    of_component.or_else(|| mismatch.map(|remark| Readiness::stalled(remark.reason, &remark.message)))
}

/// Unlike `status.ready`, this goes by each set's own `Ready`, which does not wait for a dark site.
fn wait(config_maps: &State, standings: &[(&str, Standing)]) -> Option<Readiness> {
    let is_done =
        |standing: &Standing| standing.state == State::Settled && standing.readiness == Some(Readiness::Ready);
    let awaited: Vec<&str> = standings.iter().filter(|(_, it)| !is_done(it)).map(|(name, _)| *name).collect();
    if awaited.is_empty() {
        (*config_maps != State::Settled).then(|| Readiness::reconciling(reasons::CONFIGMAP_PROVISIONING, ""))
    } else {
        Some(Readiness::reconciling(reasons::COMPONENT_PROVISIONING, format!("waiting for {}", awaited.join(", "))))
    }
}

pub(crate) fn of_paused(
    platform: &Object<PlatformAdmin>,
    obstacle: &Remark,
    is_frameworks: bool,
    now: Timestamp,
) -> Status {
    let message = format!("nothing is changed; {}", obstacle.message);
    let names = is_frameworks.then_some(CONFIGMAP_AVAILABLE).into_iter().chain([COMPONENT_AVAILABLE]);
    let readiness = match obstacle.reason {
        reasons::FRAMEWORK_TERMINATING => Readiness::reconciling(obstacle.reason, &message),
        reason => Readiness::stalled(reason, &message),
    };
    let unavailable = names.map(|name| Condition::new(name, false, obstacle.reason, &message));
    unready_with(platform, unavailable.chain(readiness.conditions()).collect(), now)
}

/// Conditions of other programs stay.
fn unready_with(platform: &Object<PlatformAdmin>, ours: Vec<Condition>, now: Timestamp) -> Status {
    let mut conditions = platform.status.conditions.clone();
    let is_transient = |old: &Condition| old.name == CONFIGMAP_AVAILABLE || old.name == DIVERGED;
    conditions.retain(|old| !is_transient(old) || condition::find(&ours, &old.name).is_some());
    for new in ours {
        condition::set(&mut conditions, new, now);
    }
    Status { observed_generation: Some(platform.meta.generation), initialized: true, conditions, ..Status::default() }
}

impl Findings<'_> {
    fn standing(&self, platform: &Platform, component: &str) -> Standing {
        if self.framework.entry(component).is_none() {
            let cure = format!("write its entry in the ConfigMap {}, or correct spec.components", framework::NAME);
            let state = State::Faulty(format!("the catalogue has no {component} for this EdgeX; {cure}"));
            return Standing { state, ..Standing::default() };
        }
        let without_pods = Standing { state: State::Settled, is_ready: true, readiness: Some(Readiness::Ready) };
        let set = self.sets.standings.get(&(platform.meta().uid, component)).cloned().unwrap_or(without_pods);
        let account = if component == dock::NAME { self.account.clone() } else { State::Settled };
        let claims = self.storage.states.get(&(platform.meta().uid, component)).cloned().unwrap_or_default();
        let state = set.state.max(self.ledger.state(SERVICE, component)).max(account).max(claims);
        Standing { is_ready: set.is_ready && state == State::Settled, state, readiness: set.readiness }
    }

    fn remarks(&self, platform: &Platform) -> Vec<Remark> {
        let (name, mut remarks) = (framework::NAME, Vec::new());
        if let Some(installed) = self.framework.release().filter(|installed| *installed != platform.release) {
            let cure = format!("set it back, or edit the images in the ConfigMap {name}");
            let message = format!("spec.version is {} and this namespace runs {installed}; {cure}", platform.release);
            remarks.push(Remark::new(RELEASE_MISMATCH, message));
        }
        let asked = platform.object.spec.security;
        if asked != self.framework.is_secure() {
            let message =
                format!("spec.security is {asked} and the ConfigMap {name} says otherwise; set it to {}", !asked);
            remarks.push(Remark::new(SECURITY_MISMATCH, message));
        }
        let missing = platform.pools.iter().filter(|pool| self.ledger.view.get::<NodePool>(pool).is_none());
        remarks.extend(
            missing.map(|pool| Remark::new(reasons::POOL_MISSING, format!("spec.nodepools: there is no pool {pool}"))),
        );
        for found in [&self.storage.remarks, &self.sets.remarks] {
            remarks.extend(found.get(&platform.meta().uid).into_iter().flatten().cloned());
        }
        remarks
    }
}
