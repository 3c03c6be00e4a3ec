//! One component's objects: those of its type, and then what each trait makes of them.

use yurt_api::envbinding::{ApplicationComponent, ComponentTrait};

use super::{
    ComponentContext, DefinitionsByType, RenderInput, ResolvedDefinition, SYSTEM_NAMESPACE, components, custom_types,
    definitions::{bare, label},
    metadata::ComponentObject,
    traits,
};
use crate::{
    cue::{Cue, RenderError},
    earlier_release::{ReleaseRules, rendering::trait_id},
};

pub(super) struct ComponentRenderer<'a> {
    pub(super) input: &'a RenderInput,
    pub(super) cue: &'a Cue,
    pub(super) component: &'a ApplicationComponent,
    pub(super) context: &'a ComponentContext<'a>,
}

#[derive(Clone, Default)]
pub(super) struct ComponentDraft {
    /// The workload first.
    pub(super) parts: Vec<ComponentObject>,
    pub(super) warnings: Vec<String>,
}

impl ComponentRenderer<'_> {
    pub(super) fn draft(&self) -> Result<ComponentDraft, RenderError> {
        let name = &self.component.name;
        let cure = format!("component {name} keeps the objects of an earlier release; rename it to get today's");
        let mut draft = self.by_its_rules(name, cure, |rules| self.workload(rules))?;
        for addition in &self.component.traits {
            let of_type = &addition.of_type;
            let cure = format!(
                "trait {of_type} of component {name} keeps the effect that it had in an earlier release; to get \
                 today's, remove the trait and add it again"
            );
            let id = trait_id(self.component, addition);
            let applied = self.by_its_rules(&id, cure, |rules| self.apply(addition, draft.clone(), rules));
            draft = applied.map_err(|fault| fault.within(&format!("trait {of_type}")))?;
        }
        Ok(draft)
    }

    /// Runs `step` under today's rules, unless an earlier release rendered `id`. Then the earlier result is kept if
    /// there is one, with the warning `cure` if today's would differ.
    fn by_its_rules(
        &self,
        id: &str,
        cure: String,
        step: impl Fn(ReleaseRules) -> Result<ComponentDraft, RenderError>,
    ) -> Result<ComponentDraft, RenderError> {
        if !self.input.earlier.has(id) {
            return step(ReleaseRules::Current);
        }
        let mut kept = match step(ReleaseRules::Earlier) {
            Err(RenderError::Input(_) | RenderError::Template(_)) => return step(ReleaseRules::Current),
            outcome => outcome?,
        };
        match step(ReleaseRules::Current) {
            Ok(current) if current.parts == kept.parts => return Ok(current),
            Ok(_) => kept.warnings.push(cure),
            Err(RenderError::Input(why)) => {
                kept.warnings.push(format!("{id} is rendered as before, in spite of this: {why}"));
            }
            Err(RenderError::Template(_) | RenderError::Limit(_)) => {}
        }
        Ok(kept)
    }

    fn workload(&self, rules: ReleaseRules) -> Result<ComponentDraft, RenderError> {
        let Self { input, cue, component, context } = *self;
        let (name, mut draft) = (bare(&component.of_type), ComponentDraft::default());
        let (definition, built_in) =
            (definition(&input.component_types, &component.of_type)?, components::built_in(name));
        // Its stock template only passes on what KubeVela's controller has fetched for it.
        if name == "ref-objects"
            && rules == ReleaseRules::Current
            && !definition.is_some_and(|definition| definition.local)
        {
            return Err("type: ref-objects is not supported; give the objects themselves to k8s-objects"
                .to_owned()
                .into());
        }
        let evaluated = definition.and_then(|definition| {
            let outcome = custom_types::component(cue, definition, rules, component, context);
            draft.or_stock(name, definition, built_in.is_some(), outcome)
        });
        let (workload, extras) = match (evaluated, built_in) {
            (Some(outcome), _) => outcome?,
            (None, Some(build)) => build(context, &component.properties)?,
            (None, None) => return Err(format!("type: {name} is neither built in nor a ComponentDefinition").into()),
        };
        let confined = definition.is_some_and(|definition| definition.local);
        draft.parts.push(ComponentObject { object: workload, origin: None, confined });
        draft.add("AuxiliaryWorkload", extras, confined);
        Ok(draft)
    }

    fn apply(
        &self,
        addition: &ComponentTrait,
        mut draft: ComponentDraft,
        rules: ReleaseRules,
    ) -> Result<ComponentDraft, RenderError> {
        let Self { input, cue, component, context } = *self;
        let name = bare(&addition.of_type);
        let (definition, built_in) = (definition(&input.trait_types, &addition.of_type)?, traits::built_in(name));
        let evaluated = definition.and_then(|definition| {
            let outcome = custom_types::apply(cue, (definition, rules), addition, component, context, &mut draft.parts);
            draft.or_stock(name, definition, built_in.is_some(), outcome)
        });
        let extras = match (evaluated, built_in, draft.parts.first_mut()) {
            (Some(outcome), ..) => outcome?,
            (None, Some(apply), Some(workload)) => apply(context, &addition.properties, &mut workload.object)?,
            _ => return Err("it is neither built in nor a TraitDefinition".to_owned().into()),
        };
        draft.add(&label(&addition.of_type), extras, definition.is_some_and(|definition| definition.local));
        Ok(draft)
    }
}

fn definition<'t>(types: &'t DefinitionsByType, of_type: &str) -> Result<Option<&'t ResolvedDefinition>, String> {
    types.get(of_type).map_or(Ok(None), |found| found.as_ref().map(Option::as_ref).map_err(String::clone))
}

impl ComponentDraft {
    fn add(&mut self, of_type: &str, outputs: Vec<(String, serde_json::Value)>, confined: bool) {
        let part = |(key, object)| ComponentObject { object, origin: Some((of_type.to_owned(), key)), confined };
        self.parts.extend(outputs.into_iter().map(part));
    }

    /// `None` if the built-in type should stand in for a stock definition that cannot be evaluated.
    fn or_stock<T>(
        &mut self,
        name: &str,
        definition: &ResolvedDefinition,
        is_built_in: bool,
        outcome: Result<T, RenderError>,
    ) -> Option<Result<T, RenderError>> {
        match outcome {
            Err(RenderError::Template(why)) if is_built_in && !definition.local => {
                self.warnings.push(format!("the built-in {name} stands in for the one in {SYSTEM_NAMESPACE}: {why}"));
                None
            }
            other => Some(other),
        }
    }
}
