//! `kubectl apply`, in the simulator.

use anyhow::{Context, Result, bail, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde::de::IgnoredAny;
use serde_json::Value;
use yurt_api::{
    Key, Kind, Object,
    crd::CustomKind,
    field_names::FieldNames,
    json,
    keys::LAST_APPLIED,
    kind::{NODE, SECRET},
    names,
};
use yurt_kubernetes::merge::{ApplyFlags, ManagedFields, client_side_apply};
use yurt_redact::ValueVisibility;
use yurt_simulator::Simulator;

use crate::{
    InputDocument,
    diff::{BOOKKEEPING, changed_fields_of},
    pods::PendingDisruptions,
    report::{AppliedDocument, ApplyResult, ReportedObject},
    schema,
};

/// The user name that our hooks see. The caller's real name is unknown, because asking the server for it takes a POST.
const USER: &str = "yurt-manager:plan";

/// Where an object goes that names no namespace.
pub struct NamespaceChoice<'a> {
    /// `--namespace`. No object may name another.
    pub given: Option<&'a str>,
    /// That of the kubeconfig's context.
    pub default: &'a str,
}

/// Like kubectl, this goes on after a refusal, which is in the result.
pub(crate) async fn apply(
    simulator: &mut Simulator,
    custom: &[&'static CustomKind],
    document: InputDocument,
    namespaces: &NamespaceChoice<'_>,
    flags: ApplyFlags<'_>,
    values: ValueVisibility,
    disruptions: &mut PendingDisruptions,
) -> AppliedDocument {
    let (object, source) = (document.object(), document.source);
    let [api_version, kind, namespace, name] = ["/apiVersion", "/kind", "/metadata/namespace", "/metadata/name"]
        .map(|path| object.pointer(path).map(json::text).unwrap_or_default().to_owned());
    let mut input = AppliedDocument {
        source,
        object: ReportedObject { api_version, kind, namespace, name },
        field_manager: None,
        result: ApplyResult::Unchanged,
        error: None,
        warnings: Vec::new(),
        fields: Vec::new(),
    };
    if let Err(error) = submit(simulator, custom, object, namespaces, flags, &mut input).await {
        let refusal = yurt_redact::message(&format!("{} is refused: {error:#}", input.object));
        (input.result, input.error) = (ApplyResult::Refused, Some(refusal));
    }
    for difference in simulator.take_differences() {
        disruptions.note(&difference);
        // An object without an `after` was garbage collected when this apply removed a last finalizer.
        let Some(after) = difference.after else { continue };
        let is_new = difference.before.is_none();
        input.fields = changed_fields_of(difference.kind, difference.before, after, values);
        if is_new || !input.fields.is_empty() {
            input.result = if is_new { ApplyResult::Created } else { ApplyResult::Configured };
        }
    }
    input
}

async fn submit(
    simulator: &mut Simulator,
    custom: &[&'static CustomKind],
    mut wanted: Value,
    namespaces: &NamespaceChoice<'_>,
    flags: ApplyFlags<'_>,
    input: &mut AppliedDocument,
) -> Result<()> {
    let ReportedObject { api_version, kind, .. } = &input.object;
    let kind = (simulator.discover(api_version, kind).await?)
        .with_context(|| format!("the cluster does not serve the kind {kind} in {api_version}"))?;
    let custom = custom.iter().find(|custom| custom.kind == kind);
    let key = normalize_metadata(kind, &mut wanted, namespaces)?;
    input.object.namespace = key.namespace().into();
    match custom {
        Some(custom) => schema::check(custom, &wanted)?,
        None if kind.is_built_in() => match simulator.field_names(kind).await {
            Ok(names) => schema::check_names(FieldNames(&names), &wanted)?,
            Err(error) => input.warnings.push(format!("not everything could be checked for unknown fields: {error}")),
        },
        None => {}
    }

    let live = simulator.fetch(kind, &key).await?;
    // Only a new Node brings its status along.
    if live.is_some() || kind != NODE {
        json::take(&mut wanted, &["status"]);
    }
    let convert = |object: Value, api_version: &str| match custom {
        Some(custom) => custom.convert(object, api_version),
        None => Ok(object),
    };
    let mut merged = live.map(|live| convert(live, &input.object.api_version)).transpose()?.unwrap_or_default();
    let (managers, last) = (ManagedFields::of(&merged), last_applied(&merged));
    if let Some(manager) = managers.choose(flags, &wanted, &last) {
        input.field_manager = Some(manager.into());
        for conflict in managers.apply(manager, flags, (&mut merged, &wanted), convert)? {
            ensure!(!flags.refuses_conflicts(), "{conflict}; leave it out, or add --force-conflicts");
            input.warnings.push(format!("{conflict}, so the apply has to force conflicts"));
        }
    } else {
        let record = wanted.to_string();
        json::object_at(&mut wanted, &["metadata", "annotations"]).insert(LAST_APPLIED.into(), record.into());
        client_side_apply(kind, &mut merged, &last, &wanted);
    }
    // The metadata is checked after the merge, because until then a label may be `null` to ask for its removal.
    Object::<IgnoredAny>::from_value(&merged)?;
    if kind == SECRET {
        encode_string_data(&mut merged);
    }

    let response = simulator.propose(USER, kind, convert(merged, &kind.api_version())?).await?;
    input.warnings.extend(response.warnings.iter().map(|warning| yurt_redact::message(warning)));
    response.refusal.map_or(Ok(()), |refusal| Err(refusal.into()))
}

/// Decides the object's namespace, drops the fields that only the server may set, and returns its key.
fn normalize_metadata(kind: &Kind, object: &mut Value, namespaces: &NamespaceChoice<'_>) -> Result<Key> {
    drop_bookkeeping(object);
    json::take(object, &["metadata", "annotations", LAST_APPLIED]);
    let stated = json::take(object, &["metadata", "namespace"]).unwrap_or_default();
    ensure!(stated.is_null() || stated.is_string(), "metadata.namespace must be text; put it in quotes");
    if kind.namespaced {
        let namespace = match (json::text(&stated), namespaces.given) {
            ("", given) => given.unwrap_or(namespaces.default),
            (stated, Some(given)) if stated != given => bail!("its namespace is {stated}, but --namespace is {given}"),
            (stated, _) => stated,
        };
        ensure!(names::is_dns_label(namespace), "{namespace:?} cannot name a namespace");
        json::object_at(object, &["metadata"]).insert("namespace".into(), namespace.into());
    }
    let name = json::text(&object["metadata"]["name"]);
    // The rules of built-in kinds differ from kind to kind.
    let is_valid = if kind.is_built_in() { !name.contains(['/', '%']) } else { names::is_dns_subdomain(name) };
    ensure!(is_valid, "metadata.name: use lower-case letters, digits, dashes and dots");
    Ok(Key::new(json::text(&object["metadata"]["namespace"]), name))
}

/// What a client-side apply recorded.
fn last_applied(live: &Value) -> Value {
    let mut last = serde_json::from_str(json::text(&live["metadata"]["annotations"][LAST_APPLIED])).unwrap_or_default();
    json::take(&mut last, &["status"]);
    drop_bookkeeping(&mut last);
    last
}

fn drop_bookkeeping(object: &mut Value) {
    json::object_at(object, &["metadata"]).retain(|field, _| !BOOKKEEPING.contains(&field.as_str()));
}

/// The API server moves a Secret's `stringData` into its `data`.
fn encode_string_data(secret: &mut Value) {
    let Some(Value::Object(entries)) = json::take(secret, &["stringData"]) else { return };
    let encoded = entries.into_iter().map(|(key, text)| (key, BASE64_STANDARD.encode(json::text(&text)).into()));
    json::object_at(secret, &["data"]).extend(encoded);
}
