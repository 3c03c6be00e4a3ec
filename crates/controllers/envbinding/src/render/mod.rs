//! From patched components to Kubernetes objects.

mod components;
mod defined;
mod finish;
mod network;
mod params;
mod pod;
mod renderer;
mod traits;

use std::collections::{BTreeMap, HashSet};

use serde::Serialize;
use serde_json::Value;
use yurt_api::{json, names};

use self::finish::Piece;
pub(crate) use self::renderer::{ComponentDefinition, Renderer, SYSTEM_NAMESPACE, TraitDefinition};
use crate::{
    api::{AppMeta, Component, Properties, Trait},
    cue::{Cue, Fault},
};

const APP_LABEL: &str = "app.oam.dev/name";
const COMPONENT_LABEL: &str = "app.oam.dev/component";

/// What a rendering may depend on of its destination.
#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize)]
pub(crate) struct Site {
    pub(crate) namespace: String,
    pub(crate) cluster: String,
    /// The `x` of Kubernetes 1.x. Unknown counts as recent.
    pub(crate) minor: Option<u32>,
}

impl Site {
    fn is_before(&self, minor: u32) -> bool {
        self.minor.is_some_and(|own| own < minor)
    }
}

#[derive(Serialize)]
struct Definition {
    template: String,
    /// From the application's namespace, where more people may write than in `vela-system`.
    local: bool,
}

/// Everything that one environment's objects depend on, apart from the site.
#[derive(Serialize)]
pub(crate) struct Recipe {
    app: AppMeta,
    components: Vec<Component>,
    component_types: BTreeMap<String, Definition>,
    trait_types: BTreeMap<String, Definition>,
}

struct Context<'a> {
    /// The component's.
    name: &'a str,
    app: &'a AppMeta,
    site: &'a Site,
    components: &'a [Component],
}

#[derive(Default)]
pub(crate) struct Rendered {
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

pub(crate) fn digest(objects: &Value) -> String {
    names::digest(objects.to_string(), 24)
}

struct Rendering<'a> {
    recipe: &'a Recipe,
    cue: &'a Cue,
    warnings: Vec<String>,
}

impl Recipe {
    fn render(&self, site: &Site, cue: &Cue) -> Result<Rendered, Fault> {
        let mut rendering = Rendering { recipe: self, cue, warnings: Vec::new() };
        let (mut objects, mut seen) = (Vec::new(), HashSet::new());
        for component in &self.components {
            let context = Context { name: &component.name, app: &self.app, site, components: &self.components };
            let blame = |fault: Fault| fault.within(&format!("component {}", component.name));
            for piece in rendering.component(component, &context).map_err(blame)? {
                let object = piece.finish(component, &context).map_err(|problem| blame(problem.into()))?;
                if !seen.insert(identity(&object)) {
                    return Err(blame(format!("{} is made twice; name one differently", identity(&object)).into()));
                }
                objects.push(object);
            }
        }
        let list = Value::from(objects.as_slice());
        Ok(Rendered { digest: digest(&list), bytes: list.to_string().len(), objects, warnings: rendering.warnings })
    }
}

impl Rendering<'_> {
    fn component(&mut self, component: &Component, context: &Context<'_>) -> Result<Vec<Piece>, Fault> {
        let (name, built_in) = (&component.of_type, components::built_in(&component.of_type));
        let definition = self.recipe.component_types.get(name);
        let evaluated = definition.map(|definition| {
            let outcome = defined::component(self.cue, definition, component, context);
            self.or_stock(name, definition, built_in.is_some(), outcome)
        });
        let (workload, extras) = match (evaluated.flatten(), built_in) {
            (Some(outcome), _) => outcome?,
            (None, Some(build)) => build(context, &component.properties)?,
            (None, None) => return Err(format!("type: {name} is neither built in nor a ComponentDefinition").into()),
        };
        let confined = definition.is_some_and(|definition| definition.local);
        let mut pieces = vec![Piece { object: workload, origin: None, confined }];
        pieces.extend(pieces_of("AuxiliaryWorkload", extras, confined));
        for addition in &component.traits {
            let applied = self.apply(addition, component, context, &mut pieces);
            applied.map_err(|fault| fault.within(&format!("trait {}", addition.of_type)))?;
        }
        Ok(pieces)
    }

    fn apply(
        &mut self,
        addition: &Trait,
        component: &Component,
        context: &Context<'_>,
        pieces: &mut Vec<Piece>,
    ) -> Result<(), Fault> {
        let (name, built_in) = (&addition.of_type, traits::built_in(&addition.of_type));
        let definition = self.recipe.trait_types.get(name);
        let evaluated = definition.map(|definition| {
            let outcome = defined::apply(self.cue, definition, addition, component, context, pieces);
            self.or_stock(name, definition, built_in.is_some(), outcome)
        });
        let extras = match (evaluated.flatten(), built_in, pieces.first_mut()) {
            (Some(outcome), ..) => outcome?,
            (None, Some(apply), Some(workload)) => apply(context, &addition.properties, &mut workload.object)?,
            _ => return Err("it is neither built in nor a TraitDefinition".to_owned().into()),
        };
        pieces.extend(pieces_of(name, extras, definition.is_some_and(|definition| definition.local)));
        Ok(())
    }

    /// `None` if the built-in type should stand in for a stock definition that cannot be evaluated.
    fn or_stock<T>(
        &mut self,
        name: &str,
        definition: &Definition,
        is_built_in: bool,
        outcome: Result<T, Fault>,
    ) -> Option<Result<T, Fault>> {
        match outcome {
            Err(Fault::Template(why)) if is_built_in && !definition.local => {
                self.warnings.push(format!("the built-in {name} stands in for the one in {SYSTEM_NAMESPACE}: {why}"));
                None
            }
            other => Some(other),
        }
    }
}

fn pieces_of(of_type: &str, outputs: Vec<(String, Value)>, confined: bool) -> impl Iterator<Item = Piece> {
    outputs.into_iter().map(move |(key, object)| Piece { object, origin: Some((of_type.to_owned(), key)), confined })
}
