//! The plan for one app: claim, record the revision, ask the rollout, then write each pool's workload.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use yurt_api::{field::FieldError, yurtappset::v1alpha1};
use yurt_rollout::{Decision, Rollout, Target};
use yurt_runtime::{Change, Plan, Verb, View};

use crate::{
    App, Report, Summary,
    claim::claim,
    history::History,
    mark::{self, Mark},
    overrider,
    slot::{Slot, Source},
    workload::Child,
    write::{self, Order},
};

/// Everything but the app's status, which its controller makes from the report.
pub fn sync(app: &App<'_>, view: &View<'_>) -> Result<(Plan, Report)> {
    let (mut plan, mut report) = (Plan::new(), Report::new(app, view));
    let kind = match app.check().and_then(|()| app.template()) {
        Ok((kind, ..)) => kind,
        Err(fault) => {
            plan.warn(app.subject(), "InvalidSpec", format!("{fault}. Its workloads stay as they are"));
            return Ok((plan, Report { invalid: Some(fault), ..report }));
        }
    };
    let claim = claim(app, kind, view)?;
    let overrider = overrider::of(app, view);
    report.overrider = overrider.as_ref().map(|overrider| overrider.meta.name().to_owned());
    let entries = overrider.map(|overrider| overrider.entries.clone());
    let history =
        History::new(app, claim.revisions, entries.or_else(|| overrider::are_readable(app, view).then(Vec::new)), view);
    let pools = app.chosen_pools(view);
    report.pools = pools.iter().map(|pool| pool.meta.name().to_owned()).collect();

    let mut sorted = sort_out(app, &claim.children, &report.pools);
    let open = pools.iter().filter(|pool| !sorted.covered.contains(pool.meta.name()));
    let slots: Vec<Slot<'_>> =
        open.map(|pool| Slot::new(app, &history, pool, sorted.kept.remove(pool.meta.name()))).collect();
    let running = || slots.iter().filter_map(|slot| slot.running.as_ref());

    let adoptions = running().filter(|running| running.source == Source::FirstSight);
    let adoptions = adoptions.map(|new| (new.child.meta().name().to_owned(), new.mark.to_text(new.child.revision())));
    plan.then_all(claim.changes);
    plan.then_all(history.store(app, adoptions.collect()));
    let decision = decide_rollout(app, &history, &slots, view, &mut plan);

    let mut changes: Vec<Change> = Vec::new();
    for slot in &slots {
        let revision = match &decision {
            Some(decision) => decision.moves.get(slot.name()).map(String::as_str),
            None => (!slot.is_current()).then_some(history.current.revision.as_str()),
        };
        match change_for(app, &history, slot, revision, view) {
            Ok(change) => changes.extend(change),
            Err(fault) => {
                report.fail(if slot.running.is_some() { Verb::Patch } else { Verb::Create }, fault.to_string());
            }
        }
        report.workloads.extend(slot.running.as_ref().map(|running| {
            let stays = revision.is_none() && (slot.is_settled() || !slot.is_current());
            Summary::of(running.child, stays, slot.is_settled())
        }));
    }
    changes.extend(sorted.unwanted.iter().map(|(child, reason)| write::delete(app, child, reason)));
    report.workloads.extend(sorted.strays.iter().map(|stray| Summary::of(stray, true, false)));
    report.missing = slots.len() - running().count();
    report.is_in_step = sorted.unwanted.is_empty() && slots.iter().all(Slot::is_settled);
    report.under_way = changes.iter().filter(|change| !change.events.is_empty()).map(Change::verb).collect();
    (report.revision, report.collisions) = (Some(history.current.revision.clone()), history.collisions);

    // A revision that a workload was made from says which keys to take back at its next update.
    let mut needed: BTreeSet<&str> = claim.children.iter().map(Child::revision).collect();
    needed.extend(
        running().filter_map(|running| if let Source::Record(holder) = running.source { Some(holder) } else { None }),
    );
    needed.extend(decision.iter().flat_map(|decision| decision.progress.needed_revisions()));
    plan.then_all(changes);
    plan.then_all(history.prune(app, &needed));
    if let Some(stray) = sorted.strays.first() {
        let fact = "was made for a v1alpha1 topology entry that is not one existing pool, and is left alone";
        let message = format!("{} {fact}. Delete it to have one made for each listed pool", stray.subject());
        plan.warn(app.subject(), "WorkloadLeftAlone", message);
    }
    report.warn(app, &mut plan);
    Ok((plan, report))
}

#[derive(Default)]
struct Sorted<'a> {
    /// The one workload of each chosen pool that has any.
    kept: BTreeMap<&'a str, &'a Child>,
    unwanted: Vec<(&'a Child, String)>,
    /// Made for a v1alpha1 topology entry that does not stand for exactly one existing pool.
    strays: Vec<&'a Child>,
    /// The pools in which strays run.
    covered: BTreeSet<String>,
}

/// `pools` are the chosen ones, sorted.
fn sort_out<'a>(app: &App<'_>, children: &'a [Child], pools: &[String]) -> Sorted<'a> {
    let mut children: Vec<&Child> = children.iter().collect();
    children
        .sort_by_key(|child| (child.meta().terminating, !child.is_ready(), child.meta().created, &child.meta().key));
    let topology = v1alpha1::topology_of(app.meta);
    let mut sorted = Sorted::default();
    for child in children {
        let pool = child.pool();
        let is_chosen = pools.binary_search_by(|chosen| chosen.as_str().cmp(pool)).is_ok();
        let entry = topology.iter().find(|entry| entry.name == pool && entry.pools() != [pool]);
        if app.is_legacy(child.meta()) && (!is_chosen || entry.is_some()) {
            sorted.strays.push(child);
            sorted.covered.extend(entry.into_iter().flat_map(v1alpha1::Entry::pools).cloned());
        } else if is_chosen && !sorted.kept.contains_key(pool) {
            sorted.kept.insert(pool, child);
        } else if !child.meta().terminating {
            let why = if is_chosen { "already has a workload" } else { "is not chosen" };
            sorted.unwanted.push((child, format!("pool {pool} {why}")));
        }
    }
    sorted
}

/// `None` if the app names no policy.
fn decide_rollout(
    app: &App<'_>,
    history: &History,
    slots: &[Slot<'_>],
    view: &View<'_>,
    plan: &mut Plan,
) -> Option<Decision> {
    let rollout = Rollout::of(view, app.kind, app.meta, plan)?;
    let current = history.current.revision.as_str();
    let good = rollout.progress().map(yurt_rollout::Progress::last_good).filter(|good| *good != current);
    let good = good.and_then(|good| history.blueprint(good));
    let units: Vec<_> = slots.iter().map(|slot| slot.as_unit(app, current, good.as_ref())).collect();
    let target = Target { revision: current, content: &history.current.digest_without_replicas(), one_template: false };
    Some(rollout.decide(&target, &units, |_| true, plan))
}

/// `revision` is the one that the pool is to move to, if it is to move. Replicas follow the spec either way.
fn change_for(
    app: &App<'_>,
    history: &History,
    slot: &Slot<'_>,
    revision: Option<&str>,
    view: &View<'_>,
) -> Result<Option<Change>, FieldError> {
    let current = &history.current;
    let earlier = revision.filter(|name| *name != current.revision).and_then(|name| history.blueprint(name));
    let blueprint = earlier.as_ref().unwrap_or(current);
    let order = || -> Result<Order<'_>, FieldError> {
        let mut rendering = blueprint.render(app, slot.pool)?;
        if let (Some(_), Ok(wanted)) = (&earlier, &slot.wanted) {
            rendering.set_replicas(wanted.replicas);
        }
        let inputs = if earlier.is_some() { mark::NOTHING.into() } else { current.inputs(app, slot.pool) };
        let mark = Mark::of(&rendering, inputs);
        Ok(Order { app, pool: slot.name(), revision: &blueprint.revision, rendering, mark })
    };
    let Some(running) = &slot.running else { return Ok(Some(order()?.create(view))) };
    if running.child.meta().terminating {
        return Ok(None);
    }
    if let Some(revision) = revision {
        if revision != blueprint.revision {
            let problem = format!("pool {} cannot go to revision {revision}, which has been deleted", slot.name());
            return Err(FieldError::new("spec", problem));
        }
        let order = order()?;
        return Ok(if running.mark.same_content(&order.mark) {
            write::touch_up(app, running, revision, &order.mark)
        } else {
            Some(order.update(running, history.blueprint(running.child.revision()).as_ref()))
        });
    }
    let wanted = slot.wanted.clone()?;
    if slot.is_current() {
        return Ok(write::touch_up(app, running, &current.revision, &wanted));
    }
    let scaled = Mark { inputs: mark::NOTHING.into(), replicas: wanted.replicas, ..running.mark.clone() };
    let rescales = running.mark.replicas != wanted.replicas;
    Ok(write::touch_up(app, running, running.child.revision(), &scaled).filter(|_| rescales))
}
