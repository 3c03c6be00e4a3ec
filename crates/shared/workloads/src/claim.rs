//! Which workloads and revisions are an app's own: it adopts the orphans that it selects, and releases the
//! workloads that it no longer selects.

use std::sync::Arc;

use anyhow::{Result, ensure};
use serde_json::json;
use yurt_api::{Kind, Meta, Object, Owner, json, keys::REF_YURTAPPSET};
use yurt_kubernetes::selector::Selector;
use yurt_runtime::{Change, ObjectRef, View};

use crate::{
    App,
    revision::{BY_CONTROLLER, CachedRevision, unclaimed},
    workload::ChildWorkload,
};

pub(crate) struct ClaimedObjects {
    pub(crate) children: Vec<ChildWorkload>,
    pub(crate) revisions: Vec<Arc<Object<CachedRevision>>>,
    /// The writes that make it so.
    pub(crate) changes: Vec<Change>,
}

/// `kind` is that of the app's workloads.
pub(crate) fn claim(app: &App<'_>, kind: &'static Kind, view: &View<'_>) -> Result<ClaimedObjects> {
    let claimants = [app.meta.uid.to_string(), unclaimed(app.meta.namespace()).into()];
    let [mut children, mut orphans] = claimants.each_ref().map(|claimant| ChildWorkload::find(view, kind, claimant));
    let concerns = |found: &Meta| found.controller().is_some() || app.selector.matches(&found.labels);
    let mut revisions: Vec<_> =
        claimants.iter().flat_map(|claimant| view.find_where(&BY_CONTROLLER, claimant, concerns)).collect();
    let mut changes = Vec::new();
    // Nearly all are its own and stay so, which is quick to see.
    let stays = |child: &Meta| child.namespace() == app.meta.namespace() && app.selector.matches(&child.labels);
    children.retain(|child| stays(child.meta()) || keeps(app, child.subject(), child.meta(), &mut changes));
    orphans.retain(|child| keeps(app, child.subject(), child.meta(), &mut changes));
    children.append(&mut orphans);
    // A revision stays ours whatever its labels are. If it were released we would create it again, perhaps without end.
    let is_own = |revision: &Meta| revision.namespace() == app.meta.namespace() && revision.is_controlled_by(app.meta);
    revisions.retain(|revision| {
        !revision.workload.is_empty()
            && (is_own(&revision.meta) || keeps(app, revision.into(), &revision.meta, &mut changes))
    });

    // Orphans also appear while their app is deleted with --cascade=orphan, perhaps before the cache has heard of
    // that. Adopting them then would hand them to the garbage collector.
    if !changes.is_empty() {
        let live = view.fetch(app.kind, &app.meta.key)?;
        let stays = live
            .is_some_and(|live| ObjectRef::of_json(app.kind, live).uid == app.meta.uid && !json::is_terminating(live));
        ensure!(stays, "{} is being deleted", app.subject());
    }
    Ok(ClaimedObjects { children, revisions, changes })
}

fn keeps(app: &App<'_>, subject: ObjectRef, object: &Meta, changes: &mut Vec<Change>) -> bool {
    let owned = object.is_controlled_by(app.meta);
    let adoptable = !(object.terminating || (app.is_daemon() && object.labels.contains(REF_YURTAPPSET)));
    let wanted = object.namespace() == app.meta.namespace()
        && (app.selector.matches(&object.labels) || app.is_legacy(object))
        && (owned || adoptable);
    if owned != wanted && !object.terminating && object.namespace() == app.meta.namespace() {
        let others = object.owners.iter().filter(|owner| !owner.is(app.meta)).cloned();
        let owners: Vec<Owner> = others.chain(wanted.then(|| Owner::controlling(app.kind, app.meta))).collect();
        let reason = format!("{} {} it", app.subject(), if wanted { "selects" } else { "no longer selects" });
        changes.push(Change::merge(subject, json!({"metadata": {"ownerReferences": owners}}), reason));
    }
    wanted
}
