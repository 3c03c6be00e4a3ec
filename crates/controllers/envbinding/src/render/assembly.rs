//! One component's objects: those of its type, and then what each trait makes of them.

use yurt_api::envbinding::{Component, Trait};

use super::{
    Context, Definition, Recipe, SYSTEM_NAMESPACE, Types, components, defined,
    definitions::{bare, label},
    earlier,
    finish::Piece,
    traits,
};
use crate::cue::{Cue, Fault, Rules};

pub(super) struct Assembly<'a> {
    pub(super) recipe: &'a Recipe,
    pub(super) cue: &'a Cue,
    pub(super) component: &'a Component,
    pub(super) context: &'a Context<'a>,
}

#[derive(Clone, Default)]
pub(super) struct Draft {
    /// The workload first.
    pub(super) pieces: Vec<Piece>,
    pub(super) warnings: Vec<String>,
}

impl Assembly<'_> {
    pub(super) fn draft(&self) -> Result<Draft, Fault> {
        let name = &self.component.name;
        let cure = format!("component {name} keeps the objects of an earlier release; rename it to get today's");
        let mut draft = self.by_its_rules(name, cure, |rules| self.workload(rules))?;
        for addition in &self.component.traits {
            let of_type = &addition.of_type;
            let cure = format!(
                "trait {of_type} of component {name} keeps the effect that it had in an earlier release; to get \
                 today's, remove the trait and add it again"
            );
            let id = earlier::trait_id(self.component, addition);
            let applied = self.by_its_rules(&id, cure, |rules| self.apply(addition, draft.clone(), rules));
            draft = applied.map_err(|fault| fault.within(&format!("trait {of_type}")))?;
        }
        Ok(draft)
    }

    /// Keeps what the earlier rules give, where they hold and give anything that can run.
    fn by_its_rules(
        &self,
        id: &str,
        cure: String,
        step: impl Fn(Rules) -> Result<Draft, Fault>,
    ) -> Result<Draft, Fault> {
        if !self.recipe.earlier.has(id) {
            return step(Rules::Current);
        }
        let mut kept = match step(Rules::Earlier) {
            Err(Fault::Input(_) | Fault::Template(_)) => return step(Rules::Current),
            outcome => outcome?,
        };
        match step(Rules::Current) {
            Ok(current) if current.pieces == kept.pieces => return Ok(current),
            Ok(_) => kept.warnings.push(cure),
            Err(Fault::Input(why)) => {
                kept.warnings.push(format!("{id} is rendered as before, in spite of this: {why}"));
            }
            Err(Fault::Template(_) | Fault::Limit(_)) => {}
        }
        Ok(kept)
    }

    fn workload(&self, rules: Rules) -> Result<Draft, Fault> {
        let Self { recipe, cue, component, context } = *self;
        let (name, mut draft) = (bare(&component.of_type), Draft::default());
        let (definition, built_in) =
            (definition(&recipe.component_types, &component.of_type)?, components::built_in(name));
        // Its stock template only passes on what KubeVela's controller has fetched for it.
        if name == "ref-objects" && rules == Rules::Current && !definition.is_some_and(|definition| definition.local) {
            return Err("type: ref-objects is not supported; give the objects themselves to k8s-objects"
                .to_owned()
                .into());
        }
        let evaluated = definition.and_then(|definition| {
            let outcome = defined::component(cue, definition, rules, component, context);
            draft.or_stock(name, definition, built_in.is_some(), outcome)
        });
        let (workload, extras) = match (evaluated, built_in) {
            (Some(outcome), _) => outcome?,
            (None, Some(build)) => build(context, &component.properties)?,
            (None, None) => return Err(format!("type: {name} is neither built in nor a ComponentDefinition").into()),
        };
        let confined = definition.is_some_and(|definition| definition.local);
        draft.pieces.push(Piece { object: workload, origin: None, confined });
        draft.add("AuxiliaryWorkload", extras, confined);
        Ok(draft)
    }

    fn apply(&self, addition: &Trait, mut draft: Draft, rules: Rules) -> Result<Draft, Fault> {
        let Self { recipe, cue, component, context } = *self;
        let name = bare(&addition.of_type);
        let (definition, built_in) = (definition(&recipe.trait_types, &addition.of_type)?, traits::built_in(name));
        let evaluated = definition.and_then(|definition| {
            let outcome = defined::apply(cue, (definition, rules), addition, component, context, &mut draft.pieces);
            draft.or_stock(name, definition, built_in.is_some(), outcome)
        });
        let extras = match (evaluated, built_in, draft.pieces.first_mut()) {
            (Some(outcome), ..) => outcome?,
            (None, Some(apply), Some(workload)) => apply(context, &addition.properties, &mut workload.object)?,
            _ => return Err("it is neither built in nor a TraitDefinition".to_owned().into()),
        };
        draft.add(&label(&addition.of_type), extras, definition.is_some_and(|definition| definition.local));
        Ok(draft)
    }
}

fn definition<'t>(types: &'t Types, of_type: &str) -> Result<Option<&'t Definition>, String> {
    types.get(of_type).map_or(Ok(None), |found| found.as_ref().map(Option::as_ref).map_err(String::clone))
}

impl Draft {
    fn add(&mut self, of_type: &str, outputs: Vec<(String, serde_json::Value)>, confined: bool) {
        let piece = |(key, object)| Piece { object, origin: Some((of_type.to_owned(), key)), confined };
        self.pieces.extend(outputs.into_iter().map(piece));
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
