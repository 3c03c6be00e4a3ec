//! The plan for one namespace. Its PlatformAdmins share the framework and the Services, so they are planned together.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use serde_json::json;
use yurt_kubernetes::cached::{
    config_map::ConfigMap,
    node::{self, Node},
};
use yurt_runtime::{Change, Plan, Reconciler, Selection, View, Watch};

use crate::{
    children::{
        self, GENERATED, Ledger, State,
        account::{self, Account, Binding, Role},
        config_maps,
        services::{self, Service},
        sets,
    },
    dock,
    framework::{self, Framework, revise},
    reasons,
    roster::{Remark, Roster, Stance, uid_of},
    status::{self, Findings},
    storage::{self, Claim, Volume},
};
use yurt_api::{
    Index, Key, Meta, Object, Record, json,
    kind::CONFIG_MAP,
    nodepool::NodePool,
    platformadmin::{self, PlatformAdmin},
    time::after,
    yurtappset::YurtAppSet,
};

const FINALIZER: &str = "iot.openyurt.io";
/// It keeps the framework, with its edits, for as long as a PlatformAdmin uses it.
const FRAMEWORK_FINALIZER: &str = "kubernetes.io/platformadmin-framework";
const FRAMEWORK_PART: &str = "Framework";
const OBSTRUCTION_CHECK: Duration = Duration::from_secs(30);

static BY_POOL: Index<PlatformAdmin> = Index::new(|platform| platform.spec.nodepools.iter().map(Into::into).collect());

pub(crate) fn reconciler(dock_image: String) -> Reconciler {
    fn watch<R: Record>(selection: Selection, concerns: fn(&Meta) -> bool) -> Watch<R> {
        Watch::only(selection).enqueues(move |delta, _, enqueue| {
            enqueue.all(delta.both().filter(|object| concerns(&object.meta)).map(|object| key_of(&object.meta)));
        })
    }
    let (all, named) = (Selection::all, |name| Selection::all().named(name));
    Reconciler::new("platforms", move |key, view| plan(key.as_str(), view, &dock_image))
        .watch(watch::<PlatformAdmin>(all(), |_| true).index(&BY_POOL))
        // By name, because a framework that a user wrote or replaced may lack the label.
        .watch(Watch::<ConfigMap>::only(named(framework::NAME)))
        .watch(watch::<ConfigMap>(all().with_label(GENERATED), |meta| {
            meta.name() == framework::NAME || meta.labels.contains(GENERATED)
        }))
        .watch(watch::<Service>(all().with_label(GENERATED), |_| true))
        .watch(watch::<YurtAppSet>(all(), children::is_child::<YurtAppSet>))
        .watch(watch::<Account>(named(dock::NAME), |_| true))
        .watch(watch::<Role>(named(dock::NAME), |_| true))
        .watch(watch::<Binding>(named(dock::NAME), |_| true))
        .watch(watch::<Claim>(all().with_label(storage::LABEL), |_| true))
        .watch(
            Watch::<Volume>::only(all().with_label(storage::LABEL))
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
    let platforms = view.list_in::<PlatformAdmin>(namespace);
    let found = read(stored.as_deref(), &platforms);
    let all_sets = children::list::<YurtAppSet>(view, namespace);
    let running = all_sets.iter().flat_map(|set| &set.meta.owners).filter_map(uid_of).collect();
    let roster = Roster::new(platforms, found.as_ref().map(Option::as_ref), &running);
    let (found, unreadable) = found.map_or_else(|remark| (None, Some(remark)), |found| (found, None));

    let mut ledger = Ledger::new(view, namespace, &roster);
    let is_frozen = stored.as_ref().is_some_and(|stored| roster.has_owner(&stored.meta, Stance::Paused));
    let framework = revise(found.as_ref(), &ledger, is_frozen, dock_image);
    let edited = (found.as_ref() != Some(&framework)).then_some(&framework);
    let framework_state = match stored.as_deref() {
        Some(stored) if roster.active.is_empty() => {
            give_up_framework(&mut ledger, stored, is_frozen);
            State::Settled
        }
        _ if roster.active.is_empty() => State::Settled,
        stored => keep_framework(&mut ledger, stored, edited)?,
    };
    let framework_changes = std::mem::take(&mut ledger.changes);

    let config_maps = config_maps::sync(&mut ledger, &framework).max(framework_state);
    services::sync(&mut ledger, &framework);
    let account = account::sync(&mut ledger, &framework);
    let storage = storage::sync(&mut ledger, &framework)?;
    let sets = sets::sync(&mut ledger, &framework);

    let mut plan = Plan::new();
    let findings = Findings { ledger: &ledger, framework: &framework, config_maps, account, storage, sets };
    for platform in &roster.active {
        plan.set_status(&platform.object, &platform.object.status, &status::of_active(platform, &findings));
    }
    for (platform, obstacle) in &roster.paused {
        plan.wait(
            obstacle.reason,
            format!("PlatformAdmin {} is left as it is: {}", platform.meta.name(), obstacle.message),
        );
        plan.set_status(
            platform,
            &platform.status,
            &status::of_paused(platform, obstacle, unreadable.is_some(), view.now()),
        );
    }
    if ledger.is_obstructed {
        plan.requeue_at(after(view.now(), OBSTRUCTION_CHECK));
    }

    let [first, last] = finalizer_changes(&roster, view);
    plan.then_all(first);
    for change in framework_changes {
        plan.then(change);
    }
    plan.then_all(ledger.changes);
    plan.then_all(last);
    Ok(plan)
}

fn read(
    stored: Option<&Object<ConfigMap>>,
    platforms: &[Arc<Object<PlatformAdmin>>],
) -> Result<Option<Framework>, Remark> {
    let Some(stored) = stored else { return Ok(None) };
    let (meta, name) = (&stored.meta, framework::NAME);
    let is_user = |platform: &Meta| !platform.terminating && meta.is_owned_by(platform);
    if meta.terminating && !platforms.iter().any(|platform| is_user(&platform.meta)) {
        return Err(Remark::new(
            reasons::FRAMEWORK_TERMINATING,
            format!("an earlier ConfigMap {name} is still being deleted"),
        ));
    }
    let parsed = stored.data.get(framework::KEY).map_or(Ok(None), |text| Framework::parse(text));
    parsed
        .map_err(|problem| Remark::new(reasons::INVALID_FRAMEWORK, format!("correct the ConfigMap {name}: {problem}")))
}

fn keep_framework(
    ledger: &mut Ledger<'_>,
    stored: Option<&Object<ConfigMap>>,
    edited: Option<&Framework>,
) -> Result<State> {
    let users: Vec<_> = ledger.roster.active.iter().collect();
    let mut body = json!({});
    if let Some(framework) = edited {
        json::object_at(&mut body, &["data"]).insert(framework::KEY.into(), framework.to_yaml()?.into());
    }
    let absent = Meta::default();
    let meta = stored.map_or(&absent, |stored| &stored.meta);
    if let Some(finalizers) = meta.finalizers_with(FRAMEWORK_FINALIZER, true).filter(|_| !meta.terminating) {
        json::object_at(&mut body, &["metadata"]).insert("finalizers".into(), finalizers.into());
    }
    Ok(match stored {
        Some(stored) => ledger.amend(stored, FRAMEWORK_PART, &users, body),
        None => ledger.create(CONFIG_MAP, framework::NAME, FRAMEWORK_PART, &users, body),
    })
}

/// This also frees a framework whose owners went without doing so.
fn give_up_framework(ledger: &mut Ledger<'_>, stored: &Object<ConfigMap>, is_frozen: bool) {
    if !is_frozen {
        ledger.changes.extend(Change::finalizer(stored, FRAMEWORK_FINALIZER, false, "no PlatformAdmin uses it"));
    }
    ledger.release(stored);
}

/// Those to make before the children's changes, and those to make after them.
fn finalizer_changes(roster: &Roster, view: &View<'_>) -> [Vec<Change>; 2] {
    let change =
        |platform: &Object<PlatformAdmin>, is_wanted, reason| Change::finalizer(platform, FINALIZER, is_wanted, reason);
    let added =
        roster.active.iter().filter_map(|platform| change(&platform.object, true, "it is about to own objects"));
    let removed = roster.leaving.iter().filter_map(|platform| change(platform, false, "it is being deleted"));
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
