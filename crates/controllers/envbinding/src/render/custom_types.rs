//! Users' own component types and traits.

use serde_json::{Map, Value, json};
use yurt_api::{
    envbinding::{ApplicationComponent, ComponentTrait, Properties},
    json,
};

use super::{
    ComponentContext, ResolvedDefinition, components::ComponentOutputs, definitions::label, metadata::ComponentObject,
};
use crate::{
    cue::{Cue, Hints, RenderError},
    earlier_release::ReleaseRules,
};

const AMOUNTS: [&str; 2] = ["cpu", "memory"];

pub(super) fn component(
    cue: &Cue,
    definition: &ResolvedDefinition,
    rules: ReleaseRules,
    component: &ApplicationComponent,
    context: &ComponentContext<'_>,
) -> Result<ComponentOutputs, RenderError> {
    let template_context = template_context(definition, component, context);
    let evaluate = |properties: &Properties| cue.evaluate(&definition.template, rules, properties, &template_context);
    let result = match (evaluate(&component.properties), quote_amounts(&component.properties)) {
        (Err(fault @ RenderError::Input(_)), Some(quoted)) if rules == ReleaseRules::Current => {
            evaluate(&quoted).map_err(|second| {
                // Report the error that is not about the amounts, since that is the one to correct.
                let is_about_amounts =
                    matches!(&second, RenderError::Input(why) if AMOUNTS.iter().any(|name| why.contains(name)));
                if is_about_amounts { fault } else { second }
            })?
        }
        (outcome, _) => outcome?,
    };
    Ok((result.output, result.outputs))
}

/// The stock types take amounts only as strings, and Kubernetes has taught users to write `cpu: 0.5`.
fn quote_amounts(properties: &Properties) -> Option<Properties> {
    let mut quoted = Value::from(properties.clone());
    for place in AMOUNTS.iter().flat_map(|name| [format!("/{name}"), format!("/limit/{name}")]) {
        if let Some(amount) = quoted.pointer_mut(&place).filter(|amount| amount.is_number()) {
            *amount = amount.to_string().into();
        }
    }
    quoted.as_object().filter(|quoted| *quoted != properties).cloned()
}

/// Patches `pieces`, and returns the trait's own objects.
pub(super) fn apply(
    cue: &Cue,
    (definition, rules): (&ResolvedDefinition, ReleaseRules),
    addition: &ComponentTrait,
    component: &ApplicationComponent,
    context: &ComponentContext<'_>,
    parts: &mut [ComponentObject],
) -> Result<Vec<(String, Value)>, RenderError> {
    let mut template_context = template_context(definition, component, context);
    let keyed = parts.iter().filter_map(|part| Some((part.origin.as_ref()?.1.clone(), part.object.clone())));
    template_context["outputs"] = keyed.collect::<Map<_, _>>().into();
    template_context["output"] = json!(parts.first().map(|workload| &workload.object));
    let result = cue.evaluate(&definition.template, rules, &addition.properties, &template_context)?;

    let hints = Hints::of(&definition.template);
    for part in parts {
        let (trail, patch) = match &part.origin {
            None => (vec!["patch"], Some(&result.patch)),
            Some((_, key)) => (vec!["patchOutputs", key], result.patch_outputs.get(key)),
        };
        if let Some(patch) = patch.filter(|patch| **patch != json!({})) {
            let was_whole = nameless(&part.object).is_none();
            hints.apply(rules, &trail, &mut part.object, patch)?;
            if let Some(list) = nameless(&part.object).filter(|_| was_whole) {
                return Err(format!("its patch adds an item without a name to the pod's {list}").into());
            }
            part.confined |= definition.local;
        }
    }
    Ok(result.outputs)
}

/// A list of the object's pod that has an item without the name that Kubernetes requires.
fn nameless(object: &Value) -> Option<&'static str> {
    let places = ["/spec/template/spec", "/spec/jobTemplate/spec/template/spec"];
    let is_own_kind = ["apps/", "batch/"].iter().any(|group| json::text(&object["apiVersion"]).starts_with(group));
    let pod = places.into_iter().find_map(|place| object.pointer(place)).filter(|_| is_own_kind)?;
    let lacks = |holder: &Value, list: &str| json::items(&holder[list]).iter().any(|item| item["name"].is_null());
    let in_containers = |list: &&str| json::items(&pod["containers"]).iter().any(|container| lacks(container, list));
    let in_pod = ["containers", "initContainers", "volumes"].into_iter().find(|list| lacks(pod, list));
    in_pod.or_else(|| ["env", "volumeMounts"].into_iter().find(in_containers))
}

/// The template's `context`.
fn template_context(
    definition: &ResolvedDefinition,
    component: &ApplicationComponent,
    context: &ComponentContext<'_>,
) -> Value {
    let mut template_context = json!({
        "name": context.name,
        "componentType": label(&component.of_type),
        "namespace": context.render_target.namespace,
        "appName": context.app.name,
        "appLabels": context.app.labels,
        "appAnnotations": context.app.annotations,
        "appRevision": "",
        "appRevisionNum": 0,
        "revision": "",
        "cluster": context.render_target.cluster,
        "clusterVersion": {"major": "1", "minor": context.render_target.minor.unwrap_or(34)},
    });
    // Left out unless read, so that an edit to one component does not evaluate all the others again.
    if definition.template.contains("components") {
        template_context["components"] = json!(context.components);
    }
    template_context
}
