//! Finds unknown fields in the Kubernetes objects that `raw` and `k8s-objects` components hold.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use yurt_api::{
    field_names::{FieldNames, UnknownField},
    json,
};
use yurt_runtime::{FieldCheck, Pending, View, admission::Verdict};

use crate::api::{Component, EngineName, Spec};

/// Each may cost the server two requests. Objects of further kinds are not checked.
const MAX_KINDS: usize = 32;

/// An `apiVersion` and a `kind`.
type TypeMeta = (String, String);

/// An object, or an environment's patch of one.
struct Manifest {
    path: String,
    of_type: TypeMeta,
    value: Value,
}

pub(crate) fn judge(spec: &Spec, old: Option<&Spec>, view: &View<'_>) -> Result<Verdict, Pending> {
    let (requested, stored) = (manifests(spec), old.map(manifests).unwrap_or_default());
    let types: BTreeSet<&TypeMeta> = requested.iter().map(|manifest| &manifest.of_type).collect();
    let mut check = FieldCheck::new(view);
    let mut look_up = |(api_version, kind): &TypeMeta| match view.discover(api_version, kind)? {
        Ok(Some(kind)) if kind.is_built_in() => check.names(kind),
        _ => Ok(FieldNames::ANY),
    };
    // All are asked for before the first is awaited.
    let answers: Vec<_> = types.into_iter().take(MAX_KINDS).map(|of_type| Ok((of_type, look_up(of_type)?))).collect();
    let names = answers.into_iter().collect::<Result<BTreeMap<_, _>, Pending>>()?;

    // Another cluster may be newer than this one, so only a near miss of a known name is taken for a mistake there.
    let is_local = EngineName::parse(&spec.engine) == Some(EngineName::SingleCluster);
    let (mistakes, doubts): (Vec<_>, Vec<_>) =
        unknown_in(&requested, &names).into_iter().partition(|field| is_local || field.likely_name().is_some());
    let doubts = doubts.iter().map(|field| format!("{}: a cluster no newer than this one will drop it", field.path));
    Ok(check.verdict(&mistakes, &unknown_in(&stored, &names)).with_warnings(doubts))
}

fn unknown_in<'t>(manifests: &[Manifest], names: &BTreeMap<&TypeMeta, FieldNames<'t>>) -> Vec<UnknownField<'t>> {
    let search = |Manifest { path, of_type, value }: &Manifest| Some(names.get(of_type)?.unknown_in(path, value));
    manifests.iter().filter_map(search).flatten().collect()
}

fn manifests(spec: &Spec) -> Vec<Manifest> {
    let template = &spec.app_template.spec.components;
    let in_envs =
        spec.envs.iter().enumerate().map(|(index, env)| (format!("spec.envs[{index}].patch"), &env.patch.components));
    let mut found = Vec::new();
    for (holder, components) in std::iter::once(("spec.appTemplate.spec".to_owned(), template)).chain(in_envs) {
        for (index, component) in components.iter().enumerate() {
            found.extend(held_by(component, &format!("{holder}.components[{index}].properties"), template));
        }
    }
    found
}

fn held_by(component: &Component, path: &str, template: &[Component]) -> Vec<Manifest> {
    match component.of_type.as_str() {
        "raw" => {
            // A patch need not repeat what the object is.
            let base = template.iter().find(|base| base.name == component.name && base.of_type == component.of_type);
            let stated = |field| component.properties.get(field).or_else(|| base?.properties.get(field));
            let of_type = ["apiVersion", "kind"].map(|field| stated(field).map(json::text).unwrap_or_default().into());
            vec![Manifest { path: path.into(), of_type: of_type.into(), value: component.properties.clone().into() }]
        }
        "k8s-objects" => {
            let objects = component.properties.get("objects").into_iter().flat_map(json::items);
            let manifest = |(index, object): (usize, &Value)| Manifest {
                path: format!("{path}.objects[{index}]"),
                of_type: ["apiVersion", "kind"].map(|field| json::text(&object[field]).into()).into(),
                value: object.clone(),
            };
            objects.enumerate().map(manifest).collect()
        }
        _ => Vec::new(),
    }
}
