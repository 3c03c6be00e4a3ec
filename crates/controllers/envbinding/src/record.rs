//! The ConfigMap that shows what each environment gets.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::{Value, json};
use yurt_api::{Index, Key, Kind, Meta, Owner, Record, envbinding, json, kind::CONFIG_MAP};
use yurt_runtime::{Change, RequestRoute, Verb};

use crate::{engine::Pass, marks, render::Earlier, step::Step};

/// Kubernetes allows 1 MiB, keys included.
const MAX_BYTES: usize = 1 << 20;
/// A copy of `status.earlierRendering`, since a restored backup has no status.
const EARLIER: &str = "fleet.yurtmanager.io/earlier-rendering";

pub(crate) static BY_OWNER: Index<Ledger> = Index::of_metadata(|ledger| marks::owners(ledger, marks::RECORD));

#[derive(PartialEq, Eq, Deserialize)]
pub(crate) struct Ledger {
    #[serde(default)]
    data: BTreeMap<String, String>,
}

impl Record for Ledger {
    const KIND: &'static Kind = CONFIG_MAP;
}

pub(crate) enum Page {
    Delivery(Value),
    /// The environment failed, and its last good delivery stands.
    Unchanged,
    Blank,
}

#[derive(Default)]
pub(crate) struct Outcome {
    pub(crate) changes: Vec<Change>,
    pub(crate) problems: Vec<String>,
}

/// What an earlier release has rendered. Such a release left deliveries or pages, and no list.
pub(crate) fn earlier(pass: Pass<'_>) -> Earlier {
    let ledger = pass.view.find(&BY_OWNER, pass.binding).into_iter().find(|ledger| ledger.meta.key == *pass.binding);
    let copy = || serde_json::from_str(ledger.as_ref()?.meta.annotations.get(EARLIER)?).ok();
    let has_rendered = !pass.status.engines.is_empty() || ledger.as_ref().is_some_and(|ledger| !ledger.data.is_empty());
    match pass.status.earlier_rendering.clone().or_else(copy) {
        None if has_rendered => Earlier::All,
        ids => Earlier::Only(ids.unwrap_or_default()),
    }
}

pub(crate) fn plan(
    pass: Pass<'_>,
    binding: &Meta,
    pages: Vec<(&str, Page)>,
    earlier: Option<&BTreeSet<String>>,
) -> Outcome {
    let mut outcome = Outcome::default();
    let ledgers = pass.view.find(&BY_OWNER, pass.binding);
    let last = ledgers.iter().find(|ledger| ledger.meta.key == *pass.binding);
    let (mut data, mut room) = (BTreeMap::new(), MAX_BYTES);
    for (env, page) in pages {
        let text = match page {
            Page::Delivery(mut package) => {
                redact(&mut package);
                serde_saphyr::to_string(&package).ok()
            }
            Page::Unchanged => last.and_then(|last| last.data.get(env)).cloned(),
            Page::Blank => None,
        };
        let Some(text) = text else { continue };
        if let Some(left) = room.checked_sub(env.len() + text.len()) {
            room = left;
            data.insert(env, text);
        } else {
            outcome.problems.push(format!("environment {env} is not recorded: a ConfigMap holds at most 1 MiB"));
        }
    }

    let copy = pass.spec.output_resources_to.as_ref().map(envbinding::Output::key).filter(|key| key != pass.binding);
    let wanted: Vec<Key> = [pass.binding.clone()].into_iter().chain(copy).filter(|_| !binding.terminating).collect();
    for key in &wanted {
        let content = |data: Value, earlier: Option<&str>| {
            let annotations: BTreeMap<_, _> =
                earlier.filter(|_| key == pass.binding).map(|ids| (EARLIER, ids)).into_iter().collect();
            json!({"metadata": {"annotations": annotations}, "data": data})
        };
        let wanted = content(json!(data), earlier.map(|ids| json!(ids).to_string()).as_deref());
        let change = match ledgers.iter().find(|ledger| ledger.meta.key == *key) {
            Some(ledger) => {
                let patch =
                    json::merge_diff(&content(json!(ledger.data), ledger.meta.annotations.get(EARLIER)), &wanted);
                if patch == json!({}) {
                    continue;
                }
                authorise(pass, key).map(|()| Change::merge(ledger, patch, "an environment's objects changed"))
            }
            None => create(pass, binding, key, wanted),
        };
        match change {
            Ok(change) => outcome.changes.push(change),
            Err(halt) => outcome.problems.push(halt.message()),
        }
    }
    let stale = ledgers.iter().filter(|ledger| !wanted.contains(&ledger.meta.key) && !ledger.meta.terminating);
    for ledger in stale {
        match authorise(pass, &ledger.meta.key) {
            Ok(()) => outcome.changes.push(Change::delete(ledger, "its binding no longer records there")),
            Err(halt) => outcome.problems.push(halt.message()),
        }
    }
    outcome
}

/// The ConfigMap named as the binding comes with it. Any other is the author's doing.
fn authorise(pass: Pass<'_>, key: &Key) -> Step<()> {
    if key == pass.binding { Ok(()) } else { pass.author.require(pass.view, Verb::Create, CONFIG_MAP, key.namespace()) }
}

fn create(pass: Pass<'_>, binding: &Meta, key: &Key, mut ledger: Value) -> Step<Change> {
    authorise(pass, key)?;
    if pass.view.try_fetch(&RequestRoute::default(), CONFIG_MAP, key)??.is_some() {
        return Err(marks::foreign(format_args!("ConfigMap {key}")).into());
    }
    json_patch::merge(&mut ledger, &json!({"metadata": {"name": key.name(), "namespace": key.namespace()}}));
    marks::mark(&mut ledger, marks::RECORD, pass.binding);
    if key.namespace() == binding.namespace() {
        ledger["metadata"]["ownerReferences"] = json!([Owner::controlling(envbinding::KIND, binding)]);
    }
    Ok(Change::create(CONFIG_MAP, ledger, "a binding records what it renders"))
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
