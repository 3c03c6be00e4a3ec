//! The order of the steps: read EdgeX, ask a [planner](crate::planner), carry out the write that it returns, and ask it
//! what follows from the result. This is the only place where the planners and the client meet.

use std::sync::Arc;

use serde_json::Value;
use yurt_api::{Key, Object, device::Device};
use yurt_runtime::{FetchPending, Plan, View};

use crate::{
    client::{EdgexClient, EdgexRequests, UnchangedProbe},
    kinds::{MirroredKind, NextRound, RoundResult},
    names::edgex_name,
    planner::{
        entry::{EntryDecision, EntryPlan, EntryPlanner},
        import::ImportPlanner,
        properties::{PropertyPlanner, PropertyResults},
    },
    reasons,
};

/// A device that lets a read time out is asked less often, so that a few dead ones cannot hold every worker.
const ROUNDS_AFTER_A_TIMEOUT: u32 = 6;

/// Lists EdgeX, and creates an object for each entry that has none.
pub(crate) fn import<R: MirroredKind>(client: &Arc<EdgexClient>, view: &View<'_>) -> Result<Plan, FetchPending> {
    let edgex = EdgexRequests { client, view };
    let planner = ImportPlanner { pool: &client.pool, flags: &client.flags, view };
    let candidates = match planner.given_listing::<R>(&*edgex.list(R::CLASS)?) {
        Ok(candidates) => candidates,
        Err(plan) => return Ok(*plan),
    };
    // The listing may predate the deletion of an object, and must not bring it back.
    let entries = edgex.look_up_all(R::CLASS, candidates.names)?;
    Ok(planner.given_entries::<R>(entries.as_deref().unwrap_or_default(), candidates.has_more))
}

/// Keeps one object in step with its entry, and a device with its desired values.
pub(crate) fn mirror<R: MirroredKind>(
    client: &Arc<EdgexClient>,
    key: &Key,
    view: &View<'_>,
) -> Result<Plan, FetchPending> {
    let Some(object) = view.get::<R>(key).filter(|object| object.pool() == client.pool) else { return Ok(Plan::new()) };
    if object.meta.terminating && !object.meta.has_finalizer(R::FINALIZER) {
        return Ok(Plan::new());
    }
    let (edgex, flags) = (EdgexRequests { client, view }, &client.flags);
    let planner = EntryPlanner { object: &object, view, api: flags.api };
    let EntryPlan { mut plan, state, settled_by } =
        if object.meta.terminating { finalize(&planner, edgex)? } else { sync_entry(&planner, edgex)? };

    let mut next = NextRound::Replan;
    if let Some(state) = &state {
        let properties = match (R::as_device(&object), state.entry()) {
            (Some(device), Some(entry)) => sync_properties(device, entry, edgex)?,
            _ => PropertyResults::default(),
        };
        let round = RoundResult { state, properties, now: view.now(), readings_interval: flags.readings_interval };
        next = R::plan_status(&object, round, &mut plan);
    }
    for warning in object.field_warnings(flags.api) {
        plan.warn(&object, reasons::FIELD_NOT_UNDERSTOOD, warning);
    }
    // While the cloud is away EdgeX is still held to the last known spec. Writes to Kubernetes would only tie workers up.
    if view.watched_since::<R>().is_none() {
        plan = Plan::new();
        plan.wait(reasons::API_SERVER_UNAVAILABLE, "the API server is away");
    }
    let rounds = if matches!(next, NextRound::AfterTimeout) { ROUNDS_AFTER_A_TIMEOUT } else { 1 };
    if let (NextRound::Probe(readings), Some(entry)) = (next, settled_by)
        && plan.changes().next().is_none()
        && plan.waits.is_empty()
    {
        plan.unless(UnchangedProbe::new(client, &object, entry, readings));
    }
    plan.requeue_at(client.due_after(view.now(), rounds));
    Ok(plan)
}

fn sync_entry<R: MirroredKind>(
    planner: &EntryPlanner<'_, R>,
    edgex: EdgexRequests<'_>,
) -> Result<EntryPlan, FetchPending> {
    let name = edgex_name(&planner.object.meta);
    if let Some(plan) = planner.given_cache() {
        return Ok(plan);
    }
    let listed = edgex.last_listed(R::CLASS, name)?;
    if let Some(plan) = planner.given_listing(&listed) {
        return Ok(plan);
    }
    let found = edgex.look_up(R::CLASS, name, "before")?;
    let write = match planner.given_look_up(&listed, &found) {
        EntryDecision::Done(plan) => return Ok(*plan),
        EntryDecision::Write(write) => write,
    };
    Ok(match &*edgex.write_entry(planner.object, &write)? {
        Ok(()) => planner.given_write(&*edgex.look_up(R::CLASS, name, &write.id(name))?),
        Err(error) => EntryPlanner::<R>::given_failed_write(&found, error),
    })
}

fn finalize<R: MirroredKind>(
    planner: &EntryPlanner<'_, R>,
    edgex: EdgexRequests<'_>,
) -> Result<EntryPlan, FetchPending> {
    Ok(match planner.finalize()? {
        EntryDecision::Done(plan) => *plan,
        EntryDecision::Write(write) => match &*edgex.write_entry(planner.object, &write)? {
            Ok(()) => planner.given_deletion(Ok(())),
            Err(error) => planner.given_deletion(Err(&error.message)),
        },
    })
}

fn sync_properties(
    device: &Object<Device>,
    entry: &Value,
    edgex: EdgexRequests<'_>,
) -> Result<PropertyResults, FetchPending> {
    let (name, can_write_status) = (edgex_name(&device.meta), edgex.view.watched_since::<Device>().is_some());
    let planner = PropertyPlanner { device, entry, urls: edgex.command_urls(), can_write_status };
    if let Some(results) = planner.given_entry() {
        return Ok(results);
    }
    let readings = edgex.read_device(name, planner.profile())?;
    let readings = match &*readings {
        Ok(readings) => readings,
        Err(error) => return Ok(planner.given_failed_read(error)),
    };
    let plan = planner.given_readings(readings);
    if plan.writes.is_empty() {
        return Ok(planner.given_writes(readings, plan, &[]));
    }
    let sent = edgex.write_properties(name, &plan.writes)?;
    Ok(planner.given_writes(readings, plan, sent.as_deref().unwrap_or_default()))
}
