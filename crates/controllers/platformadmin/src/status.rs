//! A PlatformAdmin's status.

use jiff::Timestamp;
use yurt_api::{
    Object,
    condition::{self, Condition, Readiness},
    kind::SERVICE,
    nodepool::NodePool,
    platformadmin::{PlatformAdmin, Status},
};

use crate::{
    children::{
        ChildPlanner, ChildState,
        sets::{self, ComponentState},
    },
    dock,
    framework::{self, Framework},
    platforms::{ActivePlatform, PlatformProblem},
    reasons::{self, COMPONENT_AVAILABLE, CONFIGMAP_AVAILABLE, DIVERGED, RELEASE_MISMATCH, SECURITY_MISMATCH},
    storage,
};

/// What planning a namespace found.
pub(crate) struct NamespaceState<'a> {
    pub(crate) planner: &'a ChildPlanner<'a>,
    pub(crate) framework: &'a Framework,
    pub(crate) config_maps: ChildState,
    pub(crate) account: ChildState,
    pub(crate) storage: storage::ClaimStates<'a>,
    pub(crate) sets: sets::SetStates<'a>,
}

pub(crate) fn of_active(platform: &ActivePlatform, namespace: &NamespaceState<'_>) -> Status {
    let states: Vec<_> =
        platform.components.iter().map(|name| (name.as_str(), namespace.state_of(platform, name))).collect();
    let unready: Vec<&str> =
        states.iter().filter(|(_, component)| !component.is_ready).map(|(name, _)| *name).collect();
    let components = match states.iter().map(|(_, component)| &component.state).max() {
        Some(ChildState::Failed(fault)) => {
            Condition::new(COMPONENT_AVAILABLE, false, reasons::COMPONENT_PROVISIONING_FAILED, fault)
        }
        _ if unready.is_empty() => Condition::without_reason(COMPONENT_AVAILABLE, true, ""),
        _ => Condition::new(
            COMPONENT_AVAILABLE,
            false,
            reasons::COMPONENT_PROVISIONING,
            format!("waiting for {}", unready.join(", ")),
        ),
    };
    let config_maps = match &namespace.config_maps {
        ChildState::Settled => Condition::without_reason(CONFIGMAP_AVAILABLE, true, ""),
        ChildState::Changing => Condition::new(CONFIGMAP_AVAILABLE, false, reasons::CONFIGMAP_PROVISIONING, ""),
        ChildState::Failed(fault) => {
            Condition::new(CONFIGMAP_AVAILABLE, false, reasons::CONFIGMAP_PROVISIONING_FAILED, fault)
        }
    };
    let ready = components.holds() && config_maps.holds();
    let problems = namespace.problems(platform);
    let diverged = problems.first().map(|first| {
        let messages: Vec<&str> = problems.iter().map(|problem| problem.message.as_str()).collect();
        Condition::new(DIVERGED, true, first.reason, messages.join(". "))
    });
    let count = |number: usize| i32::try_from(number).ok().filter(|number| *number > 0);
    let readiness = fault(&namespace.config_maps, &states, &problems)
        .or_else(|| wait(&namespace.config_maps, &states))
        .unwrap_or(Readiness::Ready);
    let conditions = [config_maps, components].into_iter().chain(diverged).chain(readiness.conditions()).collect();
    Status {
        ready,
        ready_component_num: count(states.len() - unready.len()),
        unready_component_num: count(unready.len()),
        ..unready_with(&platform.object, conditions, namespace.planner.view.now())
    }
}

/// What only a person can put right.
fn fault(
    config_maps: &ChildState,
    states: &[(&str, ComponentState)],
    problems: &[PlatformProblem],
) -> Option<Readiness> {
    if let ChildState::Failed(fault) = config_maps {
        return Some(Readiness::stalled(reasons::CONFIGMAP_PROVISIONING_FAILED, fault));
    }
    let of_component = states.iter().find_map(|(name, component)| match (&component.state, &component.readiness) {
        (ChildState::Failed(fault), _) => Some(Readiness::stalled(reasons::COMPONENT_PROVISIONING_FAILED, fault)),
        (ChildState::Settled, Some(Readiness::Stalled { reason, message })) => {
            Some(Readiness::Stalled { reason: reason.clone(), message: format!("{name}: {message}") })
        }
        _ => None,
    });
    let mismatch = problems.iter().find(|problem| [RELEASE_MISMATCH, SECURITY_MISMATCH].contains(&problem.reason));
    of_component.or_else(|| mismatch.map(|problem| Readiness::stalled(problem.reason, &problem.message)))
}

/// Unlike `status.ready`, this goes by each set's own `Ready`, which does not wait for a dark site.
fn wait(config_maps: &ChildState, states: &[(&str, ComponentState)]) -> Option<Readiness> {
    let is_done = |component: &ComponentState| {
        component.state == ChildState::Settled && component.readiness == Some(Readiness::Ready)
    };
    let awaited: Vec<&str> = states.iter().filter(|(_, it)| !is_done(it)).map(|(name, _)| *name).collect();
    if awaited.is_empty() {
        (*config_maps != ChildState::Settled).then(|| Readiness::reconciling(reasons::CONFIGMAP_PROVISIONING, ""))
    } else {
        Some(Readiness::reconciling(reasons::COMPONENT_PROVISIONING, format!("waiting for {}", awaited.join(", "))))
    }
}

pub(crate) fn of_paused(
    platform: &Object<PlatformAdmin>,
    problem: &PlatformProblem,
    is_framework_at_fault: bool,
    now: Timestamp,
) -> Status {
    let message = format!("nothing is changed; {}", problem.message);
    let names = is_framework_at_fault.then_some(CONFIGMAP_AVAILABLE).into_iter().chain([COMPONENT_AVAILABLE]);
    let readiness = match problem.reason {
        reasons::FRAMEWORK_TERMINATING => Readiness::reconciling(problem.reason, &message),
        reason => Readiness::stalled(reason, &message),
    };
    let unavailable = names.map(|name| Condition::new(name, false, problem.reason, &message));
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

impl NamespaceState<'_> {
    fn state_of(&self, platform: &ActivePlatform, component: &str) -> ComponentState {
        if self.framework.entry(component).is_none() {
            let cure = format!("write its entry in the ConfigMap {}, or correct spec.components", framework::NAME);
            let state = ChildState::Failed(format!("the catalogue has no {component} for this EdgeX; {cure}"));
            return ComponentState { state, ..ComponentState::default() };
        }
        let without_pods =
            ComponentState { state: ChildState::Settled, is_ready: true, readiness: Some(Readiness::Ready) };
        let set = self.sets.component_states.get(&(platform.meta().uid, component)).cloned().unwrap_or(without_pods);
        let account = if component == dock::NAME { self.account.clone() } else { ChildState::Settled };
        let claims = self.storage.states.get(&(platform.meta().uid, component)).cloned().unwrap_or_default();
        let state = set.state.max(self.planner.state(SERVICE, component)).max(account).max(claims);
        ComponentState { is_ready: set.is_ready && state == ChildState::Settled, state, readiness: set.readiness }
    }

    fn problems(&self, platform: &ActivePlatform) -> Vec<PlatformProblem> {
        let (name, mut problems) = (framework::NAME, Vec::new());
        if let Some(installed) = self.framework.release().filter(|installed| *installed != platform.release) {
            let cure = format!("set it back, or edit the images in the ConfigMap {name}");
            let message = format!("spec.version is {} and this namespace runs {installed}; {cure}", platform.release);
            problems.push(PlatformProblem::new(RELEASE_MISMATCH, message));
        }
        let asked = platform.object.spec.security;
        if asked != self.framework.is_secure() {
            let message =
                format!("spec.security is {asked} and the ConfigMap {name} says otherwise; set it to {}", !asked);
            problems.push(PlatformProblem::new(SECURITY_MISMATCH, message));
        }
        let missing = platform.pools.iter().filter(|pool| self.planner.view.get::<NodePool>(pool).is_none());
        problems.extend(missing.map(|pool| {
            PlatformProblem::new(reasons::POOL_MISSING, format!("spec.nodepools: there is no pool {pool}"))
        }));
        for found in [&self.storage.problems, &self.sets.problems] {
            problems.extend(found.get(&platform.meta().uid).into_iter().flatten().cloned());
        }
        problems
    }
}
