//! Turns a KubeVela Application into the EnvBinding that delivers the same components to the same places.
//!
//! ```text
//! workflow and policies → deliveries (a place and its components) → environments (a placement and a patch)
//! ```
//!
//! Each environment's patch is applied again by the controller's own rules, and must give the delivery's components.

mod environments;
mod overrides;
mod policy;
mod workflow;

use std::fmt::Display;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use yurt_api::{
    DecodeError, Key,
    envbinding::{self, ApplicationComponent, ComponentPatch, EngineName, Environment, Spec},
    field::FieldError,
    json,
    keys::LAST_APPLIED,
};

use crate::{admission, earlier_release::ReleaseRules, ignored, patch};

const APPLICATION_VERSION: &str = "core.oam.dev/v1beta1";
const TEMPLATE_PATH: &str = "spec.appTemplate.";

/// The engine for the clusters other than this one.
#[derive(Clone, Copy, Debug, Default, clap::ValueEnum)]
pub enum RemoteEngine {
    #[default]
    Ocm,
    Karmada,
}

#[derive(Debug, Default)]
pub struct ImportOptions {
    pub engine: RemoteEngine,
    /// For the objects that name none. An Application that names another is an error.
    pub namespace: Option<String>,
}

/// What became of one Application.
#[derive(Debug)]
pub struct ImportedApplication {
    pub application: Key,
    /// The binding, without what is `unequal`, or why there can be none.
    pub binding: Result<Value, FieldError>,
    /// What the Application asks for and a binding cannot do.
    pub unequal: Vec<FieldError>,
    /// What else its user should know.
    pub notes: Vec<String>,
}

#[derive(Default)]
struct ImportMessages {
    unequal: Vec<FieldError>,
    notes: Vec<String>,
}

impl ImportMessages {
    fn unequal(&mut self, path: impl Display, why: impl Display) {
        let finding = FieldError::new(path, why);
        // Several steps may use one policy.
        if !self.unequal.contains(&finding) {
            self.unequal.push(finding);
        }
    }

    fn note(&mut self, note: String) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }
}

/// The objects that came with an Application, in its namespace.
#[derive(Clone, Copy)]
struct RelatedObjects<'o> {
    objects: &'o [Value],
    namespace: &'o str,
}

impl<'o> RelatedObjects<'o> {
    fn get(self, kind: &str, name: &str) -> Option<&'o Value> {
        self.objects.iter().rfind(|object| {
            let metadata = &object["metadata"];
            is_kubevela(object, kind)
                && metadata["name"] == name
                && ["", self.namespace].contains(&json::text(&metadata["namespace"]))
        })
    }
}

fn is_kubevela(object: &Value, kind: &str) -> bool {
    object["kind"] == kind && json::text(&object["apiVersion"]).starts_with("core.oam.dev/")
}

/// Whether [`applications`] reads the object: an Application, or a Policy or Workflow that one may refer to.
pub fn reads(object: &Value) -> bool {
    ["Application", "Policy", "Workflow"].iter().any(|kind| is_kubevela(object, kind))
}

/// Imports each Application among `objects`.
pub fn applications(objects: &[Value], options: &ImportOptions) -> Vec<ImportedApplication> {
    let import = |application: &Value| {
        let metadata = &application["metadata"];
        let own = Some(json::text(&metadata["namespace"])).filter(|namespace| !namespace.is_empty());
        let namespace = own.or(options.namespace.as_deref()).unwrap_or("default");
        let mut messages = ImportMessages::default();
        let binding = if options.namespace.as_deref().is_some_and(|given| given != namespace) {
            Err(FieldError::new("metadata.namespace", "it differs from --namespace"))
        } else {
            binding(application, RelatedObjects { objects, namespace }, options.engine, &mut messages)
        };
        let ImportMessages { unequal, notes } = messages;
        ImportedApplication { application: Key::new(namespace, json::text(&metadata["name"])), binding, unequal, notes }
    };
    objects.iter().filter(|object| is_kubevela(object, "Application")).map(import).collect()
}

fn binding(
    application: &Value,
    related: RelatedObjects<'_>,
    engine: RemoteEngine,
    messages: &mut ImportMessages,
) -> Result<Value, FieldError> {
    if application["apiVersion"] != APPLICATION_VERSION {
        return Err(FieldError::new("apiVersion", format!("only {APPLICATION_VERSION} can be imported")));
    }
    let mut application = application.clone();
    if let Some(Value::Array(components)) = application.pointer_mut("/spec/components") {
        components.retain(|component| !component.is_null());
    }
    json::object_at(&mut application, &["metadata"]).insert("namespace".into(), related.namespace.into());
    refuse_unknown("spec", &application["spec"], &json!({"components": null, "policies": null, "workflow": null}))?;
    let mut take = |field| json::take(&mut application, &["spec", field]).unwrap_or_default();
    let (policies, workflow) = (take("policies"), take("workflow"));
    let mut spec = template_spec(application, messages)?;

    let template = &spec.app_template.spec.components;
    let deliveries = workflow::deliveries(&workflow, &policies, template, related, messages)?;
    spec.envs = environments::of(deliveries, template, related.namespace, messages)?;
    if spec.envs.is_empty() {
        return Err(FieldError::new("spec", "no step delivers the components in a way that a binding can"));
    }
    let engine = match engine {
        _ if spec.envs.iter().all(|env| env.placement.is_local()) => EngineName::SingleCluster,
        RemoteEngine::Ocm => EngineName::Ocm,
        RemoteEngine::Karmada => EngineName::Karmada,
    };
    spec.engine = engine.as_str().into();
    let binding = document(&binding_name(&spec, messages), &spec);
    let ignored = ignored::find(&binding["spec"], &spec).into_iter().map(|field| field.error);
    match admission::check(&spec).into_iter().chain(ignored).next() {
        Some(fault) => Err(in_environment(&fault, &spec.envs)),
        None => Ok(binding),
    }
}

/// A spec that has the Application as its template, less the fields that a binding refuses, and no environments.
fn template_spec(mut application: Value, messages: &mut ImportMessages) -> Result<Spec, FieldError> {
    // KubeVela's controller adds its finalizer to each Application.
    json::take(&mut application, &["metadata", "finalizers"]);
    json::take(&mut application, &["metadata", "annotations", LAST_APPLIED]);
    let in_application =
        |fault: FieldError| FieldError::new(fault.path.trim_start_matches(TEMPLATE_PATH), fault.message);
    let raw = json!({"appTemplate": application, "envs": []});
    let mut spec: Spec = decode("spec", &raw).map_err(in_application)?;
    if let Some(fault) = admission::check(&spec).into_iter().next() {
        return Err(in_application(fault));
    }
    for field in ignored::find(&raw, &spec) {
        if field.is_unknown {
            return Err(in_application(field.error));
        }
        messages.unequal.push(in_application(field.error));
    }
    let template = &mut spec.app_template;
    template.metadata.annotations.retain(|key, _| ignored::DIRECTIVES.iter().all(|(directive, _)| directive != key));
    template.spec.components.iter_mut().for_each(|component| component.unknown_fields.clear());
    Ok(spec)
}

/// A binding's record is a ConfigMap of the binding's name, which one of the Application's own must not have.
fn binding_name(spec: &Spec, messages: &mut ImportMessages) -> String {
    let (template, name) = (&spec.app_template, &spec.app_template.metadata.name);
    let is_at_home = |env: &&Environment| {
        env.placement.is_local() && env.placement.namespace().is_none_or(|to| to == template.metadata.namespace())
    };
    let delivered = |env| patch::components(&template.spec.components, env, ReleaseRules::Current);
    if spec
        .envs
        .iter()
        .filter(is_at_home)
        .flat_map(delivered)
        .all(|component| !config_maps(&component).contains(&name.as_str()))
    {
        return name.clone();
    }
    messages
        .note(format!("the binding is called {name}-binding, so that its record leaves the ConfigMap {name} alone"));
    format!("{name}-binding")
}

/// The names of the ConfigMaps that a component holds, or makes with the `storage` trait.
fn config_maps(component: &ApplicationComponent) -> Vec<&str> {
    let listed = component.properties.get("objects").into_iter().flat_map(json::items).filter_map(Value::as_object);
    let held = listed
        .chain([&component.properties])
        .filter(|object| object.get("kind").is_some_and(|kind| kind == "ConfigMap"));
    let names =
        held.map(|object| object.get("metadata").and_then(|own| own["name"].as_str()).unwrap_or(&component.name));
    let stored = component.traits.iter().filter_map(|added| added.properties.get("configMap")).flat_map(json::items);
    names.chain(stored.map(|entry| json::text(&entry["name"]))).collect()
}

fn document(name: &str, spec: &Spec) -> Value {
    let template = &spec.app_template;
    let mut metadata = json!(template.metadata);
    json::object_at(&mut metadata, &[]).retain(|_, value| *value != json!({}));
    let components: Vec<_> = template.spec.components.iter().map(ComponentPatch::adding).collect();
    json!({
        "apiVersion": envbinding::KIND.api_version(),
        "kind": envbinding::KIND.name,
        "metadata": {"name": name, "namespace": template.metadata.namespace()},
        "spec": {
            "engine": spec.engine,
            "appTemplate": {
                "apiVersion": APPLICATION_VERSION,
                "kind": "Application",
                "metadata": metadata,
                "spec": {"components": components},
            },
            "envs": spec.envs,
        },
    })
}

/// The user has not seen the binding, so an environment's name says more than its index.
fn in_environment(fault: &FieldError, envs: &[Environment]) -> FieldError {
    let named = envs.iter().enumerate().find_map(|(index, env)| {
        Some(format!("environment {}: {}", env.name, fault.path.strip_prefix(&format!("spec.envs[{index}]."))?))
    });
    FieldError::new(named.unwrap_or_else(|| format!("the binding's {}", fault.path)), &fault.message)
}

/// Reads what was written at `path`. Nothing at all counts as a map without entries.
fn decode<T: DeserializeOwned>(path: &str, value: &Value) -> Result<T, FieldError> {
    if !value.is_null() && !value.is_object() {
        return Err(FieldError::new(path, "expected a map"));
    }
    let empty = json!({});
    serde_path_to_error::deserialize(if value.is_null() { &empty } else { value }).map_err(|error| {
        let DecodeError { path: inner, problem } = error.into();
        FieldError::new(if inner == "." { path.to_owned() } else { format!("{path}.{inner}") }, problem)
    })
}

/// The items of the list at `path`, each with its own path.
fn entries<'v>(path: &str, list: &'v Value) -> Result<Vec<(String, &'v Value)>, FieldError> {
    if !list.is_null() && !list.is_array() {
        return Err(FieldError::new(path, "expected a list"));
    }
    let items = json::items(list).iter().enumerate().filter(|(_, item)| !item.is_null());
    Ok(items.map(|(index, item)| (format!("{path}[{index}]"), item)).collect())
}

/// Fails at the first field of `value` that is not in `known`, a tree as [`yurt_api::field_names::FieldNames`] reads it.
fn refuse_unknown(path: &str, value: &Value, known: &Value) -> Result<(), FieldError> {
    ignored::unknown(path, value, known).into_iter().next().map_or(Ok(()), |field| Err(field.error))
}
