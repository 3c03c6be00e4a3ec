//! Validates the spec of a binding, at admission and again before it is planned.

use std::collections::HashSet;

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};
use yurt_api::{
    envbinding::{
        self, ApplicationComponent, ComponentPatch, DestinationSelector, EngineName, EnvBinding, Environment, Spec,
    },
    field::FieldError,
    names,
};
use yurt_runtime::{
    Hook, View,
    admission::{AdmissionRequest, AdmissionResponse, Operation},
};

use crate::{
    earlier_release::readings::{self, EarlierReadings},
    ignored::{self, IgnoredField},
    patch, unknown_fields,
};

pub(crate) const WRITES: &[Operation] = &[Operation::Create, Operation::Update];
pub(crate) const MAX_ENVS: usize = 100;
pub(crate) const MAX_COMPONENTS: usize = 100;
const MAX_TRAITS: usize = 32;
/// How much an environment's patch may grow when its entries are copied to each component that they select.
const MAX_COPIED_BYTES: usize = 1 << 20;

#[derive(Deserialize)]
pub(crate) struct RawBinding {
    #[serde(default)]
    pub(crate) spec: Value,
}

pub(crate) fn validation() -> Hook {
    Hook::new(
        "venvbinding.fleet.yurtmanager.io",
        "/validate-core-oam-dev-v1alpha1-envbinding",
        envbinding::KIND,
        WRITES,
        validate,
    )
}

fn validate(request: &AdmissionRequest, view: &View<'_>) -> Result<AdmissionResponse> {
    let (new, old_raw) = (request.object::<RawBinding>()?, request.old_object::<RawBinding>());
    if old_raw.as_ref().is_some_and(|old| old.spec == new.spec) {
        return Ok(AdmissionResponse::admit());
    }
    let binding = request.object::<EnvBinding>()?;
    let errors = check(&binding.spec);
    if !errors.is_empty() {
        return Ok(AdmissionResponse::invalid(errors));
    }
    let old = request.old_object::<EnvBinding>();
    let requested = ignored::find(&new.spec, &binding.spec);
    let (kept, added) = match old_raw.zip(old.as_ref()) {
        Some((raw, old)) => ignored::split(requested, &ignored::find(&raw.spec, &old.spec)),
        None if readings::has_ignored_fields(&binding.meta) => (requested, Vec::new()),
        None => (Vec::new(), requested),
    };
    if !added.is_empty() {
        return Ok(AdmissionResponse::invalid(added.into_iter().map(|field| field.error)));
    }
    let verdict = unknown_fields::validate(&binding.spec, old.as_ref().map(|old| &old.spec), view)?;
    Ok(verdict
        .with_warnings(kept.iter().map(IgnoredField::warning))
        .with_warnings(EarlierReadings::of(&binding.meta, &binding.spec).warnings())
        .with_warnings(unknown_selections(&binding.spec)))
}

#[derive(Default)]
struct SpecErrors(Vec<FieldError>);

/// The controller applies this to stored bindings too, so it may not refuse what an earlier release delivered.
pub(crate) fn check(spec: &Spec) -> Vec<FieldError> {
    let mut errors = SpecErrors::default();
    let engine = EngineName::parse(&spec.engine);
    errors.unless(engine.is_some(), "spec.engine", "use ocm, single-cluster or karmada");
    let app = &spec.app_template;
    errors.name("spec.appTemplate.metadata.name", &app.metadata.name);
    errors.name("spec.appTemplate.metadata.namespace", app.metadata.namespace());
    errors.components("spec.appTemplate.spec.components", &app.spec.components);
    errors.distinct("spec.appTemplate.spec.components", app.spec.components.iter().map(|component| &component.name));
    errors.at_most("spec.envs", spec.envs.len(), MAX_ENVS);
    errors.distinct("spec.envs", spec.envs.iter().take(MAX_ENVS).map(|env| &env.name));
    for (index, env) in spec.envs.iter().take(MAX_ENVS).enumerate() {
        let path = format!("spec.envs[{index}]");
        errors.name(&format!("{path}.name"), &env.name);
        errors.patch(&format!("{path}.patch.components"), &env.patch.components, &app.spec.components);
        if let Some(engine) = engine {
            errors.placement(&format!("{path}.placement"), env, engine);
        }
    }
    if let Some(key) = spec.output_resources_to.as_ref().map(envbinding::OutputConfigMap::key) {
        errors.unless(names::is_dns_subdomain(key.name()), "spec.outputResourcesTo.name", "use a ConfigMap's name");
        errors.name("spec.outputResourcesTo.namespace", key.namespace());
    }
    errors.0
}

impl SpecErrors {
    fn unless(&mut self, holds: bool, path: &str, cure: &str) {
        self.0.extend((!holds).then(|| FieldError::new(path, cure)));
    }

    fn at_most(&mut self, path: &str, count: usize, limit: usize) {
        self.unless(count <= limit, path, &format!("list at most {limit}"));
    }

    fn name(&mut self, path: &str, name: &str) {
        let valid = name.len() <= names::MAX_LABEL && names::is_dns_subdomain(name);
        self.unless(valid, path, "use 1 to 63 lower-case letters, digits, '-' or '.'");
    }

    fn distinct<'n>(&mut self, path: &str, names: impl Iterator<Item = &'n String>) {
        let mut seen = HashSet::new();
        for (index, name) in names.enumerate().filter(|(_, name)| !seen.insert(*name)) {
            self.0.push(FieldError::new(format!("{path}[{index}].name"), format!("{name} is used twice")));
        }
    }

    /// A type may end in a definition's revision, as `webservice@v1` does.
    fn type_name(&mut self, path: &str, of_type: &str) {
        let (name, revision) = of_type.split_once('@').unwrap_or((of_type, "v1"));
        self.name(path, if names::is_dns_subdomain(revision) { name } else { of_type });
    }

    fn traits<'t>(&mut self, path: &str, types: impl ExactSizeIterator<Item = &'t String>) {
        self.at_most(path, types.len(), MAX_TRAITS);
        for (index, of_type) in types.take(MAX_TRAITS).enumerate() {
            self.type_name(&format!("{path}[{index}].type"), of_type);
        }
    }

    fn components(&mut self, path: &str, components: &[ApplicationComponent]) {
        self.at_most(path, components.len(), MAX_COMPONENTS);
        for (index, component) in components.iter().take(MAX_COMPONENTS).enumerate() {
            // Given objects have their own names, and `vela adopt` puts their kind into the component's.
            let is_given = matches!(component.of_type.as_str(), "k8s-objects" | "raw");
            let name = if is_given { &component.name.to_ascii_lowercase() } else { &component.name };
            self.name(&format!("{path}[{index}].name"), name);
            self.type_name(&format!("{path}[{index}].type"), &component.of_type);
            self.traits(&format!("{path}[{index}].traits"), component.traits.iter().map(|added| &added.of_type));
        }
    }

    fn patch(&mut self, path: &str, entries: &[ComponentPatch], template: &[ApplicationComponent]) {
        self.at_most(path, entries.len(), MAX_COMPONENTS);
        for (index, entry) in entries.iter().take(MAX_COMPONENTS).enumerate() {
            if !entry.name.is_empty() && !template.iter().any(|component| component.name == entry.name) {
                self.name(&format!("{path}[{index}].name"), &entry.name.replace('*', "x"));
            }
            if !entry.of_type.is_empty() {
                self.type_name(&format!("{path}[{index}].type"), &entry.of_type);
            }
            self.traits(&format!("{path}[{index}].traits"), entry.traits.iter().map(|added| &added.of_type));
        }
        // Matching is cheap only within the limits above.
        if !self.0.is_empty() {
            return;
        }
        let mut copied = 0;
        for (index, (entry, count)) in entries.iter().zip(patch::reach(template, entries)).enumerate() {
            let cure = "it selects no component; correct it, or give a whole name and a type to add one";
            self.unless(count > 0, &format!("{path}[{index}]"), cure);
            if count > 1 {
                copied += (count - 1) * json!(entry).to_string().len();
            }
        }
        self.unless(copied <= MAX_COPIED_BYTES, path, "copied to each component selected, it takes more than 1 MiB");
    }

    fn placement(&mut self, path: &str, env: &Environment, engine: EngineName) {
        let (placement, existing) = (&env.placement, format!("{path}.placementName"));
        match (engine, &placement.placement_name, &placement.cluster_selector) {
            (EngineName::Ocm, Some(name), selector) => {
                self.name(&existing, name);
                self.unless(selector.is_none(), &existing, "give this or clusterSelector, not both");
            }
            (_, Some(_), _) => self.unless(false, &existing, "only the ocm engine has Placements"),
            (EngineName::SingleCluster, ..) | (_, _, None) => {
                if let Some(choice) = &placement.namespace_selector {
                    self.choice(&format!("{path}.namespaceSelector"), choice);
                }
            }
            (_, _, Some(choice)) => self.choice(&format!("{path}.clusterSelector"), choice),
        }
        let has_all = placement.namespace_selector.as_ref().is_some_and(|choice| choice.all);
        self.unless(!has_all, &format!("{path}.namespaceSelector.all"), "choose namespaces by name or by labels");
    }

    fn choice(&mut self, path: &str, choice: &DestinationSelector) {
        let is_narrowed = !choice.name.is_empty() || !choice.labels.is_empty();
        self.unless(!(choice.all && is_narrowed), &format!("{path}.all"), "give only one of all, name and labels");
        if !choice.name.is_empty() {
            return self.name(&format!("{path}.name"), &choice.name);
        }
        self.unless(!choice.is_empty(), path, "give a name or at least one label, or leave the selector out");
        for (key, value) in &choice.labels {
            if let Err(cure) = names::check_key(key).and(names::check_label_value(value)) {
                self.unless(false, &format!("{path}.labels[{key}]"), cure);
            }
        }
    }
}

fn unknown_selections(spec: &Spec) -> Vec<String> {
    let mut warnings = Vec::new();
    for (index, env) in spec.envs.iter().enumerate() {
        let exists = |name: &String| {
            spec.app_template.spec.components.iter().any(|component| component.name == *name)
                || env.patch.components.iter().any(|entry| entry.name == *name && !name.contains('*'))
        };
        let names = env.selector.iter().flat_map(|selector| &selector.components).flatten();
        for name in names.filter(|name| !exists(name)) {
            warnings.push(format!("spec.envs[{index}].selector.components: there is no component {name:?}"));
        }
    }
    warnings
}
