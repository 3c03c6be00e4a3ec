//! Lists EdgeX once a round, and creates an object for each entry that has none.

use std::{collections::BTreeSet, sync::Arc};

use serde_json::{Map, Value, json};
use yurt_api::{
    Key, Reason,
    json::object_at,
    keys::{EDGEX_NAME, EDGEX_NAME_LABEL},
    names::check_label_value,
};
use yurt_runtime::{Change, FetchPending, Plan, View};

use crate::{client::EdgexClient, kinds::MirroredKind, names::import_names, reasons, sync_action};

/// A plan is held in memory whole.
const IMPORTS_AT_ONCE: usize = 100;

pub(crate) fn plan<R: MirroredKind>(client: &Arc<EdgexClient>, view: &View<'_>) -> Result<Plan, FetchPending> {
    let mut plan = Plan::new();
    plan.requeue_at(view.now() + client.flags.edge_sync_period);
    let listing = client.ask(view, "list", |client| async move { client.relist(R::CLASS).await })?;
    let listing = match &*listing {
        Ok(listing) if view.watched_since::<R>().is_some() => listing,
        Ok(_) => return Ok(waiting(plan, reasons::API_SERVER_UNAVAILABLE, "the API server is away")),
        Err(error) => return Ok(waiting(plan, reasons::EDGEX_UNAVAILABLE, &error.message)),
    };
    let is_missing =
        |name: &str| !view.find(R::by_edgex_name(), name).iter().any(|object| object.pool() == client.pool);
    let mut missing: Vec<_> = listing.names().filter(|name| is_missing(name)).cloned().collect();
    if missing.is_empty() {
        return Ok(plan);
    }
    // What the server refused last time goes last, so that it cannot crowd the rest out.
    let refused: BTreeSet<_> = view.failures().iter().map(|failure| failure.subject.key.name()).collect();
    missing.sort_by_cached_key(|name| import_names(&client.pool, name).any(|name| refused.contains(name.as_str())));
    let has_backlog = missing.len() > IMPORTS_AT_ONCE;
    missing.truncate(IMPORTS_AT_ONCE);

    // The listing may predate the deletion of an object, and must not bring it back.
    let confirmed = client.ask(view, "confirm", move |client| async move {
        let mut entries = Vec::new();
        for name in missing {
            match client.look_up(R::CLASS, &name).await {
                Ok(entry) => entries.extend(entry.map(|entry| (name, entry))),
                Err(error) if error.is_timeout => break,
                Err(error) => tracing::debug!(%name, "cannot import: {error}"),
            }
        }
        Ok(entries)
    })?;
    let (mut taken, mut creations) = (BTreeSet::new(), Vec::new());
    for (name, entry) in (*confirmed).iter().flatten().filter(|(name, _)| is_missing(name)) {
        let mut keys = import_names(&client.pool, name).map(|name| Key::new(&client.flags.namespace, &name));
        if let Some(key) = keys.find(|key| view.get::<R>(key).is_none() && taken.insert(key.clone())) {
            creations.push(Change::create(R::KIND, object::<R>(&key, client, name, entry), "only EdgeX has it"));
        } else {
            plan.wait(reasons::IMPORT_NAME_TAKEN, format!("other objects have every name that {name:?} could take"));
        }
    }
    if has_backlog && !creations.is_empty() && refused.is_empty() {
        plan.requeue_at(view.now());
    }
    plan.then_all(creations);
    Ok(plan)
}

fn waiting(mut plan: Plan, reason: Reason, message: &str) -> Plan {
    plan.wait(reason, message);
    plan
}

/// It is unmanaged, so it needs no finalizer.
fn object<R: MirroredKind>(key: &Key, client: &EdgexClient, name: &str, entry: &Value) -> Value {
    let record = R::with_spec(R::import(&R::spec_in(&client.pool), entry));
    let noted = sync_action::annotations(&record, entry, client.flags.api).into_iter();
    let mut annotations = Map::from_iter([(EDGEX_NAME.to_owned(), name.into())]);
    annotations.extend(noted.filter_map(|(key, value)| Some((key.to_owned(), value?.into()))));
    let mut object = json!({
        "metadata": {"name": key.name(), "namespace": key.namespace(), "annotations": annotations},
        "spec": record.spec(),
    });
    if check_label_value(name).is_ok() {
        object_at(&mut object, &["metadata", "labels"]).insert(EDGEX_NAME_LABEL.into(), name.into());
    }
    object
}
