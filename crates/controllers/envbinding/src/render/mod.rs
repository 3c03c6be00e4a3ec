//! From patched components to Kubernetes objects.

mod component_renderer;
mod components;
mod container;
mod custom_types;
mod definitions;
mod duplicates;
mod ingress;
mod metadata;
mod output_name;
mod params;
mod pod;
mod renderer;
mod service;
mod traits;
mod volumes;

use std::collections::{BTreeMap, HashMap, hash_map::Entry};

use serde::Serialize;
use serde_json::Value;
use yurt_api::{
    envbinding::{ApplicationComponent, ApplicationMeta, Properties},
    json,
};

use self::{component_renderer::ComponentRenderer, definitions::ResolvedDefinition};
pub(crate) use self::{
    definitions::{ComponentDefinition, DefinitionRevision, SYSTEM_NAMESPACE, TraitDefinition, concerns},
    renderer::Renderer,
};
use crate::{
    cue::{Cue, RenderError},
    earlier_release::{ReleaseRules, rendering::EarlierRendering},
};

const APP_LABEL: &str = "app.oam.dev/name";
const COMPONENT_LABEL: &str = "app.oam.dev/component";

/// What a rendering may depend on of its destination.
#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize)]
pub(crate) struct RenderTarget {
    pub(crate) namespace: String,
    pub(crate) cluster: String,
    /// The `x` of Kubernetes 1.x. Unknown counts as recent.
    pub(crate) minor: Option<u32>,
}

impl RenderTarget {
    fn is_before(&self, minor: u32) -> bool {
        self.minor.is_some_and(|own| own < minor)
    }
}

/// For each type, its definition if it has one, or why the revision that it names cannot be had.
type DefinitionsByType = BTreeMap<String, Result<Option<ResolvedDefinition>, String>>;

/// Everything that one environment's objects depend on, apart from their [`RenderTarget`].
#[derive(Serialize)]
pub(crate) struct RenderInput {
    app: ApplicationMeta,
    components: Vec<ApplicationComponent>,
    component_types: DefinitionsByType,
    trait_types: DefinitionsByType,
    earlier: EarlierRendering,
}

struct ComponentContext<'a> {
    /// The component's.
    name: &'a str,
    app: &'a ApplicationMeta,
    render_target: &'a RenderTarget,
    components: &'a [ApplicationComponent],
    /// The rules that name and label its objects. They also decide details of the built-in types that differ between
    /// releases without effect, such as the order of ports.
    naming: ReleaseRules,
}

impl ComponentContext<'_> {
    /// The labels by which its workload and its Services find its pods.
    fn pod_selector(&self) -> BTreeMap<String, String> {
        [(COMPONENT_LABEL.into(), self.name.into())].into()
    }
}

#[derive(Default)]
pub(crate) struct RenderedObjects {
    pub(crate) objects: Vec<Value>,
    /// Of the objects as a JSON list.
    pub(crate) digest: String,
    pub(crate) bytes: usize,
    pub(crate) warnings: Vec<String>,
}

/// Names an object within a cluster.
pub(crate) fn identity(object: &Value) -> String {
    let group = json::text(&object["apiVersion"]).split_once('/').map(|(group, _)| format!(".{group}"));
    let key = yurt_api::Key::new(json::text(&object["metadata"]["namespace"]), json::text(&object["metadata"]["name"]));
    format!("{}{} {key}", json::text(&object["kind"]), group.unwrap_or_default())
}

/// The component's types that are not built in, each as the kind and name of its definition.
pub(crate) fn needed_definitions(component: &ApplicationComponent) -> impl Iterator<Item = String> {
    let own = components::built_in(&component.of_type)
        .is_none()
        .then(|| format!("ComponentDefinition {}", component.of_type));
    let added = component.traits.iter().filter(|added| traits::built_in(&added.of_type).is_none());
    own.into_iter().chain(added.map(|added| format!("TraitDefinition {}", added.of_type)))
}

pub(crate) fn digest(objects: &Value) -> String {
    yurt_api::names::digest(objects.to_string(), 24)
}

impl RenderInput {
    fn render(&self, render_target: &RenderTarget, cue: &Cue) -> Result<RenderedObjects, RenderError> {
        let (mut objects, mut places, mut warnings) = (Vec::new(), HashMap::new(), Vec::new());
        for component in &self.components {
            let naming = if self.earlier.has(&component.name) { ReleaseRules::Earlier } else { ReleaseRules::Current };
            let context = ComponentContext {
                name: &component.name,
                app: &self.app,
                render_target,
                components: &self.components,
                naming,
            };
            let blame = |fault: RenderError| fault.within(&format!("component {}", component.name));
            let draft = ComponentRenderer { input: self, cue, component, context: &context }.draft().map_err(blame)?;
            warnings.extend(draft.warnings);
            for part in draft.parts {
                let object = part.finish(component, &context).map_err(|problem| blame(problem.into()))?;
                match places.entry(identity(&object)) {
                    Entry::Occupied(place) => {
                        let duplicate = &mut objects[*place.get()];
                        *duplicate = duplicates::join(duplicate, object).map_err(|problem| blame(problem.into()))?;
                    }
                    Entry::Vacant(place) => {
                        place.insert(objects.len());
                        objects.push(object);
                    }
                }
            }
        }
        let list = Value::from(objects.as_slice());
        Ok(RenderedObjects { digest: digest(&list), bytes: list.to_string().len(), objects, warnings })
    }
}
