//! From deliveries to a binding's environments.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use yurt_api::{
    envbinding::{
        ApplicationComponent, ComponentPatch, ComponentSelector, ComponentTrait, Environment, EnvironmentPatch,
        EnvironmentPlacement, Properties, TraitPatch,
    },
    field::FieldError,
    json, names,
};

use super::{ImportMessages, overrides::Override, policy::NamedPlacement, workflow::StepDelivery};
use crate::{
    admission::{MAX_COMPONENTS, MAX_ENVS},
    earlier_release::ReleaseRules,
    patch,
    render::needed_definitions,
};

/// What one place gets from all steps.
struct ImportedEnvironment {
    place: NamedPlacement,
    components: Vec<ApplicationComponent>,
    /// Those of the first step, as their author wrote them.
    overrides: Vec<Override>,
}

/// `namespace` is the Application's.
pub(super) fn of(
    deliveries: Vec<StepDelivery>,
    template: &[ApplicationComponent],
    namespace: &str,
    messages: &mut ImportMessages,
) -> Result<Vec<Environment>, FieldError> {
    let mut destinations: Vec<ImportedEnvironment> = Vec::new();
    for StepDelivery { place, overrides, path } in deliveries {
        let mut components = template.to_vec();
        overrides.iter().try_for_each(|patch| patch.apply(&mut components, messages))?;
        for component in &mut components {
            check(&path, component, messages)?;
            if let Some(chosen) = place.placement.namespace() {
                move_objects(component, chosen);
            }
        }
        match destinations.iter_mut().find(|known| is_same_place(&known.place.placement, &place.placement, namespace)) {
            Some(known) => known.add(&path, components, messages),
            None => destinations.push(ImportedEnvironment { place, components, overrides }),
        }
        if destinations.len() > MAX_ENVS {
            let problem = format!("a binding has at most {MAX_ENVS} environments; choose clusters by labels");
            return Err(FieldError::new(path, problem));
        }
    }
    let is_delivered = |name: &str| destinations.iter().flat_map(|to| &to.components).any(|sent| sent.name == name);
    for component in template.iter().filter(|component| !is_delivered(&component.name)) {
        messages.note(format!("no step delivers the component {}", component.name));
    }
    let needed: BTreeSet<String> =
        destinations.iter().flat_map(|to| &to.components).flat_map(needed_definitions).collect();
    if !needed.is_empty() {
        messages.note(format!("the cluster must have {}", needed.into_iter().collect::<Vec<_>>().join(", ")));
    }
    let mut envs: Vec<Environment> = Vec::new();
    for destination in destinations {
        let name = unused_name(&destination.place.name, &envs);
        envs.push(destination.into_env(name, template)?);
    }
    Ok(envs)
}

fn check(path: &str, component: &ApplicationComponent, messages: &mut ImportMessages) -> Result<(), FieldError> {
    let name = &component.name;
    if component.of_type.is_empty() || name.contains(['*', '^', '$']) {
        let problem = format!("its patch of {name:?} matches no component, and KubeVela would fail to add one");
        return Err(FieldError::new(path, problem));
    }
    if component.of_type == "ref-objects" {
        let why = "ref-objects reads objects from the cluster; put them into a k8s-objects component";
        messages.unequal(format!("component {name}"), why);
    }
    Ok(())
}

/// KubeVela moves every object to the chosen namespace, while a binding leaves one that names its own.
fn move_objects(component: &mut ApplicationComponent, namespace: &str) {
    let overwrite = |object: &mut Properties| {
        if let Some(own) = object.get_mut("metadata").and_then(|metadata| metadata.get_mut("namespace")) {
            *own = namespace.into();
        }
    };
    match (component.of_type.split('@').next(), component.properties.get_mut("objects")) {
        (Some("k8s-objects"), Some(Value::Array(objects))) => {
            objects.iter_mut().filter_map(Value::as_object_mut).for_each(overwrite);
        }
        (Some("raw"), _) => overwrite(&mut component.properties),
        _ => {}
    }
}

fn is_same_place(one: &EnvironmentPlacement, other: &EnvironmentPlacement, own_namespace: &str) -> bool {
    let is_own = |placement: &EnvironmentPlacement| {
        placement.namespace_selector.as_ref().is_none_or(|to| to.name == own_namespace)
    };
    one.cluster_selector == other.cluster_selector
        && (one.namespace_selector == other.namespace_selector || (is_own(one) && is_own(other)))
}

/// KubeVela's names may be any text.
fn unused_name(wanted: &str, envs: &[Environment]) -> String {
    let words = wanted.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let stem = words.collect::<Vec<_>>().join("-").to_ascii_lowercase();
    let stem = if stem.is_empty() { "env".into() } else { names::shorten(&stem, names::MAX_LABEL) };
    let numbered = (2..=envs.len() + 1).map(|number| names::with_suffix(&stem, &number.to_string(), names::MAX_LABEL));
    let mut candidates = std::iter::once(stem.clone()).chain(numbered);
    candidates.find(|name| envs.iter().all(|env| env.name != *name)).unwrap_or_default()
}

impl ImportedEnvironment {
    /// Two environments in one place would contend for its objects. In KubeVela, the later step has the last word.
    fn add(&mut self, path: &str, components: Vec<ApplicationComponent>, messages: &mut ImportMessages) {
        for component in components {
            match self.components.iter_mut().find(|known| known.name == component.name) {
                Some(known) if *known == component => {}
                Some(known) => {
                    let why =
                        format!("it changes {} after an earlier step; a binding has only the last state", known.name);
                    messages.unequal(path, why);
                    *known = component;
                }
                None => self.components.push(component),
            }
        }
    }

    /// The author's own entries are kept if a binding reads them as KubeVela does. Otherwise their result is spelt out.
    fn into_env(self, name: String, template: &[ApplicationComponent]) -> Result<Environment, FieldError> {
        let Self { place, components: wanted, overrides } = self;
        let written: Vec<_> = overrides.iter().flat_map(|patch| patch.entries.iter().cloned()).collect();
        let is_valid = !patch::reach(template, &written).contains(&0) && written.len() <= MAX_COMPONENTS;
        let spelt_out = wanted.iter().filter_map(|component| difference(template, component)).collect();
        let mut env = Environment { name, placement: place.placement, ..Environment::default() };
        for entries in is_valid.then_some(written).into_iter().chain([spelt_out]) {
            env.patch = EnvironmentPatch { components: entries };
            let all = patch::components(template, &env, ReleaseRules::Current);
            // To a binding, an entry such as `^web$` would add a component of that name.
            let is_expected =
                |made: &ApplicationComponent| wanted.iter().chain(template).any(|known| known.name == made.name);
            if all.iter().all(is_expected) && wanted.iter().all(|one| all.iter().any(|made| is_alike(made, one))) {
                let names = wanted.iter().map(|component| component.name.clone());
                env.selector =
                    (all.len() > wanted.len()).then(|| ComponentSelector { components: Some(names.collect()) });
                return Ok(env);
            }
        }
        Err(FieldError::new(format!("environment {}", env.name), "no patch gives the components that KubeVela gives"))
    }
}

/// A patch cannot always write a `null`, which in a component's properties says the same as nothing.
fn is_alike(one: &ApplicationComponent, other: &ApplicationComponent) -> bool {
    let stated = |component: &ApplicationComponent| {
        let mut properties = json!({});
        json_patch::merge(&mut properties, &json!(component.properties));
        properties
    };
    (&one.name, &one.of_type, &one.traits) == (&other.name, &other.of_type, &other.traits)
        && stated(one) == stated(other)
}

/// The entry that makes `wanted` of the template, if one is needed.
fn difference(template: &[ApplicationComponent], wanted: &ApplicationComponent) -> Option<ComponentPatch> {
    let Some(base) = template.iter().find(|base| base.name == wanted.name && base.of_type == wanted.of_type) else {
        return Some(ComponentPatch::adding(wanted));
    };
    let entry = ComponentPatch {
        properties: changes(&base.properties, &wanted.properties),
        traits: trait_changes(&base.traits, &wanted.traits),
        ..ComponentPatch::adding(wanted)
    };
    (base != wanted).then_some(entry)
}

fn changes(base: &Properties, wanted: &Properties) -> Properties {
    std::mem::take(json::object_at(&mut json::merge_diff(&json!(base), &json!(wanted)), &[]))
}

/// Patches each trait where it stands. If that cannot give the wanted list, all are removed and added anew.
fn trait_changes(base: &[ComponentTrait], wanted: &[ComponentTrait]) -> Vec<TraitPatch> {
    let disabling =
        |gone: &ComponentTrait| TraitPatch { of_type: gone.of_type.clone(), disable: true, ..TraitPatch::default() };
    let gone = base.iter().filter(|old| wanted.iter().all(|new| new.of_type != old.of_type));
    let changed = wanted.iter().filter(|new| !base.contains(new)).map(|new| {
        let old = base.iter().find(|old| old.of_type == new.of_type);
        let properties = old.map_or_else(|| new.properties.clone(), |old| changes(&old.properties, &new.properties));
        TraitPatch { properties, ..TraitPatch::adding(new) }
    });
    let in_place: Vec<_> = gone.map(disabling).chain(changed).collect();
    let mut result = base.to_vec();
    patch::patch_traits(&mut result, &in_place, ReleaseRules::Current);
    if result == wanted {
        in_place
    } else {
        base.iter().map(disabling).chain(wanted.iter().map(TraitPatch::adding)).collect()
    }
}
