//! The plan for one namespace. Its PlatformAdmins share the framework and the Services, so they are planned together.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use serde_json::json;
use yurt_api::{
    Index, Key, Meta, Object, Record, json,
    keys::{self, EDGEX_POOL, IOT_GENERATED},
    kind::CONFIG_MAP,
    nodepool::NodePool,
    platformadmin::{self, PlatformAdmin},
    time::after,
    yurtappset::YurtAppSet,
};
use yurt_kubernetes::cached::{
    config_map::ConfigMap,
    node::{self, Node},
};
use yurt_runtime::{Change, Plan, Reconciler, Selection, View, Watch, status_rows::Explains};

use crate::{
    children::{
        self, ChildPlanner, ChildState,
        account::{self, Role, RoleBinding, ServiceAccount},
        config_maps,
        services::{self, Service},
        sets,
    },
    dock,
    framework::{self, Framework, revise},
    platforms::{NamespacePlatforms, PlatformPhase, PlatformProblem, uid_of},
    reasons,
    status::{self, NamespaceState},
    storage::{self, PersistentVolume, PersistentVolumeClaim},
};

const FRAMEWORK_LABEL_VALUE: &str = "Framework";
const NAME_CONFLICT_CHECK: Duration = Duration::from_secs(30);

static BY_POOL: Index<PlatformAdmin> = Index::new(|platform| platform.spec.nodepools.iter().map(Into::into).collect());

pub(crate) fn reconciler(dock_image: String) -> Reconciler {
    fn watch<R: Record>(selection: Selection, concerns: fn(&Meta) -> bool) -> Watch<R> {
        Watch::only(selection).enqueues(move |delta, _, enqueue| {
            enqueue.all(delta.both().filter(|object| concerns(&object.meta)).map(|object| key_of(&object.meta)));
        })
    }
    let (all, named) = (Selection::all, |name| Selection::all().named(name));
    Reconciler::new("platforms", move |key, view| plan(key.as_str(), view, &dock_image))
        .explains(Explains::Group(platformadmin::KIND))
        .watch(watch::<PlatformAdmin>(all(), |_| true).index(&BY_POOL))
        // By name, because a framework that a user wrote or replaced may lack the label.
        .watch(Watch::<ConfigMap>::only(named(framework::NAME)))
        .watch(watch::<ConfigMap>(all().with_label(IOT_GENERATED), |meta| {
            meta.name() == framework::NAME || meta.labels.contains(IOT_GENERATED)
        }))
        .watch(watch::<Service>(all().with_label(IOT_GENERATED), |_| true))
        .watch(watch::<YurtAppSet>(all(), children::is_child::<YurtAppSet>))
        .watch(watch::<ServiceAccount>(named(dock::NAME), |_| true))
        .watch(watch::<Role>(named(dock::NAME), |_| true))
        .watch(watch::<RoleBinding>(named(dock::NAME), |_| true))
        .watch(watch::<PersistentVolumeClaim>(all().with_label(EDGEX_POOL), |_| true))
        .watch(
            Watch::<PersistentVolume>::only(all().with_label(EDGEX_POOL))
                .index(&storage::BY_POOL)
                .enqueues(|delta, _, enqueue| enqueue.all(delta.both().map(|volume| Key::cluster(&volume.namespace)))),
        )
        .watch(Watch::<Node>::all().index(&node::BY_POOL).enqueues(|delta, view, enqueue| {
            if delta.changes(|node| (&node.meta.labels, &node.spec, node.is_ready())) {
                let pools = delta.both().filter_map(|node| node::pool_of(&node.meta));
                enqueue.all(pools.flat_map(|pool| view.find(&BY_POOL, pool)).map(|platform| key_of(&platform.meta)));
            }
        }))
        .watch(Watch::<NodePool>::all().enqueues(|delta, view, enqueue| {
            if delta.changes(|_| ()) {
                let listing = delta.both().flat_map(|pool| view.find(&BY_POOL, pool.meta.name()));
                enqueue.all(listing.map(|platform| key_of(&platform.meta)));
            }
        }))
}

fn key_of(object: &Meta) -> Key {
    Key::cluster(object.namespace())
}

fn plan(namespace: &str, view: &View<'_>, dock_image: &str) -> Result<Plan> {
    let stored = view.get::<ConfigMap>(Key::new(namespace, framework::NAME));
    let all = view.list_in::<PlatformAdmin>(namespace);
    let found = read(stored.as_deref(), &all);
    let all_sets = children::list::<YurtAppSet>(view, namespace);
    let running = all_sets.iter().flat_map(|set| &set.meta.owners).filter_map(uid_of).collect();
    let platforms = NamespacePlatforms::new(all, found.as_ref().map(Option::as_ref), &running);
    let (found, unreadable) = found.map_or_else(|problem| (None, Some(problem)), |found| (found, None));

    let mut planner = ChildPlanner::new(view, namespace, &platforms);
    let is_frozen = stored.as_ref().is_some_and(|stored| platforms.has_owner(&stored.meta, PlatformPhase::Paused));
    let framework = revise(found.as_ref(), &planner, is_frozen, dock_image);
    let edited = (found.as_ref() != Some(&framework)).then_some(&framework);
    let framework_state = match stored.as_deref() {
        Some(stored) if platforms.active.is_empty() => {
            give_up_framework(&mut planner, stored, is_frozen);
            ChildState::Settled
        }
        _ if platforms.active.is_empty() => ChildState::Settled,
        stored => keep_framework(&mut planner, stored, edited)?,
    };
    let framework_changes = std::mem::take(&mut planner.changes);

    let config_maps = config_maps::sync(&mut planner, &framework).max(framework_state);
    services::sync(&mut planner, &framework);
    let account = account::sync(&mut planner, &framework);
    let storage = storage::sync(&mut planner, &framework)?;
    let sets = sets::sync(&mut planner, &framework);

    let mut plan = Plan::new();
    let state = NamespaceState { planner: &planner, framework: &framework, config_maps, account, storage, sets };
    for platform in &platforms.active {
        plan.set_status(&platform.object, &platform.object.status, &status::of_active(platform, &state));
    }
    for (platform, problem) in &platforms.paused {
        plan.object_waits(
            platform,
            problem.reason,
            format!("PlatformAdmin {} is left as it is: {}", platform.meta.name(), problem.message),
        );
        plan.set_status(
            platform,
            &platform.status,
            &status::of_paused(platform, problem, unreadable.is_some(), view.now()),
        );
    }
    if planner.has_name_conflict {
        plan.requeue_at(after(view.now(), NAME_CONFLICT_CHECK));
    }

    let [first, last] = finalizer_changes(&platforms, view);
    plan.then_all(first);
    for change in framework_changes {
        plan.then(change);
    }
    plan.then_all(planner.changes);
    plan.then_all(last);
    Ok(plan)
}

fn read(
    stored: Option<&Object<ConfigMap>>,
    platforms: &[Arc<Object<PlatformAdmin>>],
) -> Result<Option<Framework>, PlatformProblem> {
    let Some(stored) = stored else { return Ok(None) };
    let (meta, name) = (&stored.meta, framework::NAME);
    let is_user = |platform: &Meta| !platform.terminating && meta.is_owned_by(platform);
    if meta.terminating && !platforms.iter().any(|platform| is_user(&platform.meta)) {
        return Err(PlatformProblem::new(
            reasons::FRAMEWORK_TERMINATING,
            format!("an earlier ConfigMap {name} is still being deleted"),
        ));
    }
    let parsed = stored.data.get(framework::KEY).map_or(Ok(None), |text| Framework::parse(text));
    parsed.map_err(|problem| {
        PlatformProblem::new(reasons::INVALID_FRAMEWORK, format!("correct the ConfigMap {name}: {problem}"))
    })
}

fn keep_framework(
    planner: &mut ChildPlanner<'_>,
    stored: Option<&Object<ConfigMap>>,
    edited: Option<&Framework>,
) -> Result<ChildState> {
    let users: Vec<_> = planner.platforms.active.iter().collect();
    let mut body = json!({});
    if let Some(framework) = edited {
        json::object_at(&mut body, &["data"]).insert(framework::KEY.into(), framework.to_yaml()?.into());
    }
    let absent = Meta::default();
    let meta = stored.map_or(&absent, |stored| &stored.meta);
    if let Some(finalizers) = meta.finalizers_with(keys::FRAMEWORK_FINALIZER, true).filter(|_| !meta.terminating) {
        json::object_at(&mut body, &["metadata"]).insert("finalizers".into(), finalizers.into());
    }
    Ok(match stored {
        Some(stored) => planner.amend(stored, FRAMEWORK_LABEL_VALUE, &users, body),
        None => planner.create(CONFIG_MAP, framework::NAME, FRAMEWORK_LABEL_VALUE, &users, body),
    })
}

/// This also frees a framework whose owners went without doing so.
fn give_up_framework(planner: &mut ChildPlanner<'_>, stored: &Object<ConfigMap>, is_frozen: bool) {
    if !is_frozen {
        planner.changes.extend(Change::finalizer(stored, keys::FRAMEWORK_FINALIZER, false, "no PlatformAdmin uses it"));
    }
    planner.release(stored);
}

/// Those to make before the children's changes, and those to make after them.
fn finalizer_changes(platforms: &NamespacePlatforms, view: &View<'_>) -> [Vec<Change>; 2] {
    let change = |platform: &Object<PlatformAdmin>, is_wanted, reason| {
        Change::finalizer(platform, keys::PLATFORM_ADMIN_FINALIZER, is_wanted, reason)
    };
    let added =
        platforms.active.iter().filter_map(|platform| change(&platform.object, true, "it is about to own objects"));
    let removed = platforms.leaving.iter().filter_map(|platform| change(platform, false, "it is being deleted"));
    // A refused write holds up the stages after it, and must not hold up another PlatformAdmin. What one that goes early
    // leaves behind is removed by the garbage collector.
    match view.failures() {
        [] => [added.collect(), removed.collect()],
        failures if failures.iter().any(|failure| failure.subject.kind == platformadmin::KIND) => {
            [Vec::new(), added.chain(removed).collect()]
        }
        _ => [added.chain(removed).collect(), Vec::new()],
    }
}
