//! Finds unknown fields in the Kubernetes objects that `raw` and `k8s-objects` components hold.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use yurt_api::{
    envbinding::{ApplicationComponent, EngineName, Properties, Spec},
    field_names::{FieldNames, UnknownField},
    json,
};
use yurt_runtime::{FetchPending, FieldCheck, View, admission::AdmissionResponse};

use crate::patch;

/// Each may cost the server two requests. Objects of further kinds are not checked.
const MAX_KINDS: usize = 32;

/// An `apiVersion` and a `kind`.
type TypeMeta = (String, String);

/// An object, or an environment's patch of one.
struct EmbeddedObject {
    path: String,
    of_type: TypeMeta,
    value: Value,
}

pub(crate) fn validate(spec: &Spec, old: Option<&Spec>, view: &View<'_>) -> Result<AdmissionResponse, FetchPending> {
    let (requested, stored) = (embedded_objects(spec), old.map(embedded_objects).unwrap_or_default());
    let types: BTreeSet<&TypeMeta> = requested.iter().map(|manifest| &manifest.of_type).collect();
    let mut check = FieldCheck::new(view);
    let mut look_up = |(api_version, kind): &TypeMeta| match view.discover(api_version, kind)? {
        Ok(Some(kind)) if kind.is_built_in() => check.names(kind),
        _ => Ok(FieldNames::ANY),
    };
    // All are asked for before the first is awaited.
    let answers: Vec<_> = types.into_iter().take(MAX_KINDS).map(|of_type| Ok((of_type, look_up(of_type)?))).collect();
    let names = answers.into_iter().collect::<Result<BTreeMap<_, _>, FetchPending>>()?;

    // Another cluster may be newer than this one, so only a near miss of a known name is taken for a mistake there.
    let is_local = EngineName::parse(&spec.engine) == Some(EngineName::SingleCluster)
        || (!spec.envs.is_empty() && spec.envs.iter().all(|env| env.placement.is_local()));
    let (mistakes, doubts): (Vec<_>, Vec<_>) =
        unknown_in(&requested, &names).into_iter().partition(|field| is_local || field.likely_name().is_some());
    let doubts = doubts.iter().map(|field| format!("{}: a cluster no newer than this one will drop it", field.path));
    Ok(check.verdict(&mistakes, &unknown_in(&stored, &names)).with_warnings(doubts))
}

fn unknown_in<'t>(
    embedded_objects: &[EmbeddedObject],
    names: &BTreeMap<&TypeMeta, FieldNames<'t>>,
) -> Vec<UnknownField<'t>> {
    let search =
        |EmbeddedObject { path, of_type, value }: &EmbeddedObject| Some(names.get(of_type)?.unknown_in(path, value));
    embedded_objects.iter().filter_map(search).flatten().collect()
}

fn embedded_objects(spec: &Spec) -> Vec<EmbeddedObject> {
    let template = &spec.app_template.spec.components;
    let mut found = Vec::new();
    for (index, component) in template.iter().enumerate() {
        let path = format!("spec.appTemplate.spec.components[{index}].properties");
        found.extend(held_by(&component.of_type, &component.properties, &path, None));
    }
    for (position, env) in spec.envs.iter().enumerate() {
        for (index, entry) in env.patch.components.iter().enumerate() {
            let path = format!("spec.envs[{position}].patch.components[{index}].properties");
            // The first component that an entry selects stands for the others.
            let base = template.iter().find(|base| patch::selects(entry, &base.name, &base.of_type));
            let of_type = base.map_or(&entry.of_type, |base| &base.of_type);
            found.extend(held_by(of_type, &entry.properties, &path, base));
        }
    }
    found
}

fn held_by(
    of_type: &str,
    properties: &Properties,
    path: &str,
    base: Option<&ApplicationComponent>,
) -> Vec<EmbeddedObject> {
    match of_type.split('@').next().unwrap_or_default() {
        "raw" => {
            // A patch need not repeat what the object is.
            let stated = |field| properties.get(field).or_else(|| base?.properties.get(field));
            let of_type = ["apiVersion", "kind"].map(|field| stated(field).map(json::text).unwrap_or_default().into());
            vec![EmbeddedObject { path: path.into(), of_type: of_type.into(), value: properties.clone().into() }]
        }
        "k8s-objects" => {
            let objects = properties.get("objects").into_iter().flat_map(json::items);
            let manifest = |(index, object): (usize, &Value)| EmbeddedObject {
                path: format!("{path}.objects[{index}]"),
                of_type: ["apiVersion", "kind"].map(|field| json::text(&object[field]).into()).into(),
                value: object.clone(),
            };
            objects.enumerate().map(manifest).collect()
        }
        _ => Vec::new(),
    }
}
