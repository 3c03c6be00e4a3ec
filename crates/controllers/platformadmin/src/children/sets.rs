//! A YurtAppSet for each component of each PlatformAdmin.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use yurt_api::{
    Key, Meta, Object, Uid,
    condition::Readiness,
    json, keys, names,
    nodepool::NodePool,
    platformadmin,
    yurtappset::{self, ObjectTemplate, Spec, Tweaks, WorkloadSpec, WorkloadTemplate, WorkloadTweak, YurtAppSet},
};
use yurt_kubernetes::{content, defaults::default_pod_spec};
use yurt_runtime::View;
use yurt_takeover::AnnotationRecord;

use super::{Child, ChildPlanner, ChildState, is_child};
use crate::{
    framework::Framework,
    platforms::{ActivePlatform, NamespacePlatforms, PlatformPhase, PlatformProblem},
    reasons, storage,
};

/// Marks a set that we created or adopted, and holds its [`InheritedDrift`].
const INHERITED: AnnotationRecord<InheritedDrift> = AnnotationRecord::json(keys::INHERITED);

impl Child for YurtAppSet {
    const LABEL_VALUE: &'static str = "Deployment";
}

/// Where a set differed from what was asked for when we adopted it. Putting that right would have stopped pods.
#[derive(Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
struct InheritedDrift {
    /// Pools that no PlatformAdmin listed.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pools: BTreeSet<String>,
    /// The digest of a framework entry that the template did not follow. The template stays until the entry is edited.
    #[serde(skip_serializing_if = "Option::is_none")]
    entry: Option<String>,
}

/// How far one component of one PlatformAdmin has come.
#[derive(Clone, Default)]
pub(crate) struct ComponentState {
    pub(crate) state: ChildState,
    /// In every pool, dark ones too.
    pub(crate) is_ready: bool,
    /// What its set says of its present spec, if it has said anything yet.
    pub(crate) readiness: Option<Readiness>,
}

#[derive(Default)]
pub(crate) struct SetStates<'f> {
    /// By PlatformAdmin and component, for the components that have a Deployment.
    pub(crate) component_states: BTreeMap<(Uid, &'f str), ComponentState>,
    pub(crate) problems: BTreeMap<Uid, Vec<PlatformProblem>>,
}

/// Before OpenYurt v1.6 a set was named after its component alone, and shared. Such a set keeps its name.
pub(crate) fn name_of(view: &View<'_>, platform: &Meta, component: &str) -> String {
    let name = format!("{}-{component}", platform.name());
    let find = |name: &str| view.get::<YurtAppSet>(Key::new(platform.namespace(), name));
    let is_owned = |set: &Meta| is_child::<YurtAppSet>(set) && set.is_owned_by(platform);
    if find(&name).is_some() {
        name
    } else if find(component).is_some_and(|set| is_owned(&set.meta)) {
        component.into()
    } else {
        names::shorten(&name, yurt_workloads::admission::MAX_NAME)
    }
}

pub(crate) fn template_of(set: &YurtAppSet) -> Option<&Value> {
    set.spec.workload.workload_template.deployment_template.as_ref().map(|template| &template.spec)
}

/// The component that a set runs, which its name alone cannot tell.
pub(crate) fn component_of(set: &YurtAppSet) -> Option<&str> {
    set.spec.workload.workload_template.deployment_template.as_ref()?.metadata["labels"]["app"].as_str()
}

struct WantedSet<'a> {
    component: &'a str,
    /// `None` leaves the set as it is: a misspelt field must not stop a component.
    deployment: Option<&'a Value>,
    users: Vec<&'a ActivePlatform>,
}

pub(crate) fn sync<'a>(planner: &mut ChildPlanner<'a>, framework: &'a Framework) -> SetStates<'a> {
    let (view, platforms) = (planner.view, planner.platforms);
    let (mut states, mut wanted) = (SetStates::default(), BTreeMap::<String, WantedSet<'a>>::new());
    for platform in &platforms.active {
        for component in &platform.components {
            let name = name_of(view, platform.meta(), component);
            let deployment = framework.entry(component).and_then(|entry| entry.deployment.as_ref());
            let is_taken = wanted.get(&name).is_some_and(|other| other.component != component)
                || is_anothers(view, platforms, platform, &name);
            if is_taken {
                let state =
                    ChildState::Failed(format!("YurtAppSet {name} belongs to another PlatformAdmin; rename this one"));
                states
                    .component_states
                    .insert((platform.meta().uid, component), ComponentState { state, ..ComponentState::default() });
            } else {
                wanted
                    .entry(name)
                    .or_insert(WantedSet { component, deployment, users: Vec::new() })
                    .users
                    .push(platform);
            }
        }
    }
    for (name, set) in &wanted {
        let Some(deployment) = set.deployment else { continue };
        let mut problems = Vec::new();
        let fresh = || fresh(set, deployment);
        planner.keep(name, &set.users, fresh, |found| patch_for(found, set, deployment, platforms, &mut problems));
        let state = planner.state(yurtappset::KIND, name);
        let found = view.get::<YurtAppSet>(Key::new(planner.namespace, name));
        let readiness = found.as_deref().and_then(readiness);
        let is_ready = state == ChildState::Settled && found.is_some_and(|found| is_ready(&found, view));
        let component_state = ComponentState { state, is_ready, readiness };
        for uid in set.users.iter().map(|user| user.meta().uid) {
            states.component_states.insert((uid, set.component), component_state.clone());
            states.problems.entry(uid).or_default().extend(problems.iter().cloned());
        }
    }

    let is_left_over = |set: &Meta| !wanted.contains_key(set.name()) && !INHERITED.exists(set);
    planner.release_others::<YurtAppSet>(|set| wanted.contains_key(set.meta.name()) || is_left_over(&set.meta));
    for set in super::list::<YurtAppSet>(view, planner.namespace).iter().filter(|set| is_left_over(&set.meta)) {
        let message =
            format!("YurtAppSet {} predates the takeover and nothing asks for it; delete it", set.meta.name());
        for uid in set.meta.owners.iter().filter_map(crate::platforms::uid_of) {
            states.problems.entry(uid).or_default().push(PlatformProblem::new(reasons::LEFTOVER_SET, &message));
        }
    }
    states
}

/// `a-b` with component `c` and `a` with component `b-c` would give their sets one name.
fn is_anothers(view: &View<'_>, platforms: &NamespacePlatforms, platform: &ActivePlatform, name: &str) -> bool {
    view.get::<YurtAppSet>(Key::new(platform.meta().namespace(), name)).is_some_and(|set| {
        !set.meta.owners.iter().any(|owner| owner.is_a(platformadmin::KIND) && owner.is(platform.meta()))
            && [PlatformPhase::Active, PlatformPhase::Paused]
                .into_iter()
                .any(|phase| platforms.has_owner(&set.meta, phase))
    })
}

fn one_replica_in(pools: Vec<String>) -> WorkloadTweak {
    WorkloadTweak { pools, tweaks: Tweaks { replicas: Some(1), ..Tweaks::default() }, nodepool_selector: None }
}

fn fresh(set: &WantedSet<'_>, deployment: &Value) -> Value {
    let pools: Vec<String> = set.users.iter().flat_map(|user| &user.pools).cloned().collect();
    let template = ObjectTemplate { metadata: json!({"labels": {"app": set.component}}), spec: deployment.clone() };
    let tweaks: Vec<_> =
        storage::template::tweak(deployment).into_iter().chain([one_replica_in(pools.clone())]).collect();
    let (record, nothing) = INHERITED.annotation(&InheritedDrift::default());
    let workload = WorkloadSpec {
        workload_template: WorkloadTemplate { deployment_template: Some(template), stateful_set_template: None },
        workload_tweaks: tweaks,
    };
    json!({"metadata": {"annotations": {record: nothing}}, "spec": {"pools": pools, "workload": workload}})
}

fn patch_for(
    found: &Object<YurtAppSet>,
    wanted: &WantedSet<'_>,
    deployment: &Value,
    platforms: &NamespacePlatforms,
    problems: &mut Vec<PlatformProblem>,
) -> Value {
    let (name, template) = (found.meta.name(), template_of(found).unwrap_or(&Value::Null));
    let listed: Vec<&String> = wanted.users.iter().flat_map(|user| &user.pools).collect();
    let is_listed: BTreeSet<&String> = listed.iter().copied().collect();
    let mut unlisted: BTreeSet<String> =
        found.spec.pools.iter().filter(|pool| !is_listed.contains(pool)).cloned().collect();
    if platforms.has_owner(&found.meta, PlatformPhase::Paused) {
        // Any of them may be that owner's.
        unlisted.clear();
    }
    let unfollowed =
        (template != deployment && !content::equal(template, deployment)).then(|| content::digest(deployment));

    let recorded = INHERITED.read(&found.meta);
    let is_given_up = |pool: &String| platforms.leaving.iter().any(|leaver| leaver.spec.nodepools.contains(pool));
    let stays = |pool: &&String| recorded.as_ref().map_or_else(|| !is_given_up(pool), |old| old.pools.contains(*pool));
    let inherited = InheritedDrift {
        pools: unlisted.iter().filter(stays).cloned().collect(),
        entry: unfollowed
            .clone()
            .filter(|digest| recorded.as_ref().is_none_or(|old| old.entry.as_ref() == Some(digest))),
    };

    let mut spec = found.spec.clone();
    move_pools(&mut spec, &listed, &(&unlisted - &inherited.pools));
    if unfollowed.is_some() && inherited.entry.is_none() {
        spec.workload.workload_template.deployment_template.get_or_insert_default().spec = deployment.clone();
    }
    if inherited.entry.is_none() {
        storage::template::retweak(&mut spec.workload.workload_tweaks, template, deployment);
    }
    let as_json = |spec: &Spec| json!({"spec": {"pools": spec.pools, "workload": spec.workload}});
    let mut patch =
        if spec == found.spec { json!({}) } else { json::merge_diff(&as_json(&found.spec), &as_json(&spec)) };
    if recorded.as_ref() != Some(&inherited) {
        INHERITED.write(&mut patch, &inherited);
    }

    if !inherited.pools.is_empty() {
        let pools = inherited.pools.into_iter().collect::<Vec<_>>().join(", ");
        let cure = "add that to spec.nodepools, or take it out of the set's pools";
        problems.push(PlatformProblem::new(
            reasons::STALE_POOLS,
            format!("YurtAppSet {name} also runs in {pools}; {cure}"),
        ));
    }
    if inherited.entry.is_some() && !content::equal(&with_defaults(template), &with_defaults(deployment)) {
        let cure = "it follows the entry's next edit, which restarts its pods";
        problems.push(PlatformProblem::new(
            reasons::ENTRY_NOT_APPLIED,
            format!("YurtAppSet {name} differs from its framework entry; {cure}"),
        ));
    }
    patch
}

/// The tweaks of the pools that stay are left alone.
fn move_pools(spec: &mut Spec, listed: &[&String], removed: &BTreeSet<String>) {
    let tweaks = &mut spec.workload.workload_tweaks;
    spec.pools.retain(|pool| !removed.contains(pool));
    tweaks.retain_mut(|tweak| {
        let named_none = tweak.pools.is_empty();
        tweak.pools.retain(|pool| !removed.contains(pool));
        named_none || !tweak.pools.is_empty() || tweak.nodepool_selector.is_some()
    });
    let mut present: BTreeSet<String> = spec.pools.iter().cloned().collect();
    for pool in listed.iter().copied().filter(|pool| present.insert((*pool).clone())) {
        spec.pools.push(pool.clone());
        if !tweaks.iter().any(|tweak| tweak.pools.contains(pool) && tweak.tweaks.replicas.is_some()) {
            tweaks.push(one_replica_in(vec![pool.clone()]));
        }
    }
}

/// As OpenYurt v1.4 stored a set's template.
fn with_defaults(deployment: &Value) -> Value {
    let mut deployment = deployment.clone();
    if let Some(pod) = deployment.pointer_mut("/template/spec") {
        default_pod_spec(pod);
    }
    deployment
}

fn is_ready(set: &Object<YurtAppSet>, view: &View<'_>) -> bool {
    let status = &set.status;
    // Its status counts only the workloads that exist, and may predate the newest pool.
    let pools: BTreeSet<&String> = set.spec.pools.iter().filter(|pool| view.get::<NodePool>(pool).is_some()).collect();
    let total = status.total_workloads.and_then(|total| usize::try_from(total).ok()).unwrap_or_default();
    status.common.observed_generation.is_none_or(|seen| seen == set.meta.generation)
        && total >= pools.len().max(1)
        && status.ready_workloads == status.total_workloads
        && !set.meta.terminating
}

fn readiness(set: &Object<YurtAppSet>) -> Option<Readiness> {
    let status = &set.status.common;
    let is_current = status.observed_generation == Some(set.meta.generation) && !set.meta.terminating;
    Readiness::of(&status.conditions).filter(|_| is_current)
}
