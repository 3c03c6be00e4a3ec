//! Users' own component types and traits.

use serde_json::{Map, Value, json};

use super::{Context, Definition, components::Outputs, finish::Piece};
use crate::{
    api::{Component, Trait},
    cue::{Cue, Fault, Hints},
};

pub(super) fn component(
    cue: &Cue,
    definition: &Definition,
    component: &Component,
    context: &Context<'_>,
) -> Result<Outputs, Fault> {
    let result = cue.evaluate(&definition.template, &component.properties, &facts(definition, component, context))?;
    Ok((result.output, result.outputs))
}

/// Patches `pieces`, and returns the trait's own objects.
pub(super) fn apply(
    cue: &Cue,
    definition: &Definition,
    addition: &Trait,
    component: &Component,
    context: &Context<'_>,
    pieces: &mut [Piece],
) -> Result<Vec<(String, Value)>, Fault> {
    let mut facts = facts(definition, component, context);
    let keyed = pieces.iter().filter_map(|piece| Some((piece.origin.as_ref()?.1.clone(), piece.object.clone())));
    facts["outputs"] = keyed.collect::<Map<_, _>>().into();
    facts["output"] = json!(pieces.first().map(|workload| &workload.object));
    let result = cue.evaluate(&definition.template, &addition.properties, &facts)?;

    let hints = Hints::of(&definition.template);
    for piece in pieces {
        let (trail, patch) = match &piece.origin {
            None => (vec!["patch"], Some(&result.patch)),
            Some((_, key)) => (vec!["patchOutputs", key], result.patch_outputs.get(key)),
        };
        if let Some(patch) = patch.filter(|patch| **patch != json!({})) {
            hints.apply(&trail, &mut piece.object, patch)?;
            piece.confined |= definition.local;
        }
    }
    Ok(result.outputs)
}

/// The template's `context`.
fn facts(definition: &Definition, component: &Component, context: &Context<'_>) -> Value {
    let mut facts = json!({
        "name": context.name,
        "componentType": component.of_type,
        "namespace": context.site.namespace,
        "appName": context.app.name,
        "appLabels": context.app.labels,
        "appAnnotations": context.app.annotations,
        "appRevision": "",
        "appRevisionNum": 0,
        "revision": "",
        "cluster": context.site.cluster,
        "clusterVersion": {"major": "1", "minor": context.site.minor.unwrap_or(34)},
    });
    // Left out unless read, so that an edit to one component does not evaluate all the others again.
    if definition.template.contains("components") {
        facts["components"] = json!(context.components);
    }
    facts
}
