//! The ConfigMap that shows what each environment gets.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::core::v1::ConfigMap;
use serde::Deserialize;
use serde_json::{Value, json};
use yurt_api::{
    Index, Key, Kind, Meta, Owner, Record, envbinding, json,
    keys::{EARLIER_RENDERING, ENV_BINDING_RECORD},
    kind::CONFIG_MAP,
};
use yurt_runtime::{Change, RequestRoute, Verb};

use crate::{engine::BindingContext, error::PlanResult, ownership};

/// Kubernetes allows 1 MiB, keys included.
const MAX_BYTES: usize = 1 << 20;

pub(crate) static BY_OWNER: Index<RecordConfigMap> =
    Index::of_metadata(|config_map| ownership::owners(config_map, ENV_BINDING_RECORD));

#[derive(PartialEq, Eq, Deserialize)]
pub(crate) struct RecordConfigMap {
    #[serde(default)]
    pub(crate) data: BTreeMap<String, String>,
}

impl Record for RecordConfigMap {
    const KIND: &'static Kind = CONFIG_MAP;
}

pub(crate) enum RecordEntry {
    Delivery(Value),
    /// The environment failed, and its last good delivery stands.
    Unchanged,
    Blank,
}

#[derive(Default)]
pub(crate) struct RecordPlan {
    pub(crate) changes: Vec<Change>,
    pub(crate) problems: Vec<String>,
}

pub(crate) fn plan(
    context: BindingContext<'_>,
    binding: &Meta,
    record_entries: Vec<(&str, RecordEntry)>,
    earlier: Option<&BTreeSet<String>>,
) -> RecordPlan {
    let mut planned = RecordPlan::default();
    let config_maps = context.view.find(&BY_OWNER, context.binding);
    let last = config_maps.iter().find(|config_map| config_map.meta.key == *context.binding);
    let (mut data, mut room) = (BTreeMap::new(), MAX_BYTES);
    for (env, record_entry) in record_entries {
        let text = match record_entry {
            RecordEntry::Delivery(mut package) => {
                redact(&mut package);
                serde_saphyr::to_string(&package).ok()
            }
            RecordEntry::Unchanged => last.and_then(|last| last.data.get(env)).cloned(),
            RecordEntry::Blank => None,
        };
        let Some(text) = text else { continue };
        if let Some(left) = room.checked_sub(env.len() + text.len()) {
            room = left;
            data.insert(env.to_owned(), text);
        } else {
            planned.problems.push(format!("environment {env} is not recorded: a ConfigMap holds at most 1 MiB"));
        }
    }

    let copy = context
        .spec
        .output_resources_to
        .as_ref()
        .map(envbinding::OutputConfigMap::key)
        .filter(|key| key != context.binding);
    let wanted: Vec<Key> = [context.binding.clone()].into_iter().chain(copy).filter(|_| !binding.terminating).collect();
    for key in &wanted {
        let earlier = earlier.filter(|_| key == context.binding).map(|ids| json!(ids).to_string());
        let change = match config_maps.iter().find(|config_map| config_map.meta.key == *key) {
            Some(live) => {
                let live_earlier = live.meta.annotations.get(EARLIER_RENDERING).filter(|_| key == context.binding);
                let patch = json::merge_diff(&content(&live.data, live_earlier), &content(&data, earlier.as_deref()));
                if patch == json!({}) {
                    continue;
                }
                authorise(context, key).map(|()| Change::merge(live, patch, "an environment's objects changed"))
            }
            None => create(context, binding, key, data.clone(), earlier),
        };
        match change {
            Ok(change) => planned.changes.push(change),
            Err(error) => planned.problems.push(error.message()),
        }
    }
    let stale =
        config_maps.iter().filter(|config_map| !wanted.contains(&config_map.meta.key) && !config_map.meta.terminating);
    for config_map in stale {
        match authorise(context, &config_map.meta.key) {
            Ok(()) => planned.changes.push(Change::delete(config_map, "its binding no longer records there")),
            Err(error) => planned.problems.push(error.message()),
        }
    }
    planned
}

/// The fields of the ConfigMap that are kept up to date.
fn content(data: &BTreeMap<String, String>, earlier: Option<&str>) -> Value {
    let annotations: BTreeMap<_, _> = earlier.map(|ids| (EARLIER_RENDERING, ids)).into_iter().collect();
    json!({"metadata": {"annotations": annotations}, "data": data})
}

/// Every binding gets the ConfigMap of its own name. For any other, the author must be allowed to create it.
fn authorise(context: BindingContext<'_>, key: &Key) -> PlanResult<()> {
    if key == context.binding {
        Ok(())
    } else {
        context.author.require(context.view, Verb::Create, CONFIG_MAP, key.namespace())
    }
}

fn create(
    context: BindingContext<'_>,
    binding: &Meta,
    key: &Key,
    data: BTreeMap<String, String>,
    earlier: Option<String>,
) -> PlanResult<Change> {
    authorise(context, key)?;
    if context.view.try_fetch(&RequestRoute::default(), CONFIG_MAP, key)??.is_some() {
        return Err(ownership::foreign(format_args!("ConfigMap {key}")).into());
    }
    let mut metadata = ownership::metadata(key, ENV_BINDING_RECORD, context.binding);
    metadata.annotations.get_or_insert_default().extend(earlier.map(|ids| (EARLIER_RENDERING.into(), ids)));
    if key.namespace() == binding.namespace() {
        metadata.owner_references = Some(vec![Owner::controlling(envbinding::KIND, binding).into()]);
    }
    let config_map = json!(ConfigMap { metadata, data: Some(data), ..Default::default() });
    Ok(Change::create(CONFIG_MAP, config_map, "a binding records what it renders"))
}

/// Empties every Secret, however deep it lies. One with a misspelt kind or field is never stored, but is recorded.
fn redact(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(redact),
        Value::Object(fields) => {
            let kind = fields.get("kind").map(json::text).unwrap_or_default().trim().to_lowercase();
            if ["secret", "secrets", "secretlist"].contains(&kind.as_str()) {
                // What holds data is a map or a list. The plain fields are also those of a reference to a Secret.
                fields.retain(|field, value| {
                    let may_hold_data = value.is_object() || value.is_array() || field.to_lowercase().ends_with("data");
                    field == "metadata" || !may_hold_data
                });
            }
            fields.remove(yurt_api::keys::LAST_APPLIED);
            fields.values_mut().for_each(redact);
        }
        _ => {}
    }
}
