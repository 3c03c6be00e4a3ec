//! Finds the fields of a spec that would have no effect.

use std::{collections::HashMap, sync::LazyLock};

use serde_json::{Value, json};
use yurt_api::{
    envbinding::{DestinationSelector, EngineName, EnvironmentPlacement, Spec},
    field::FieldError,
    field_names::FieldNames,
    json, names,
};

/// The fields of a spec that are read. `null` allows anything.
static READ: LazyLock<Value> = LazyLock::new(|| {
    let component = |traits: Value| json!({"name": null, "type": null, "properties": null, "traits": traits});
    let choice = json!({"name": null, "labels": null, "all": null, "count": null, "allowEmpty": null});
    json!({
        "engine": null,
        "outputResourcesTo": {"name": null, "namespace": null},
        "appTemplate": {
            "apiVersion": null,
            "kind": null,
            "metadata": {
                "name": null, "namespace": null, "labels": null, "annotations": null,
                // These and the status are a server's, and ask for nothing.
                "uid": null, "resourceVersion": null, "generation": null, "creationTimestamp": null,
                "managedFields": null, "selfLink": null,
            },
            "spec": {"components": component(json!({"type": null, "properties": null}))},
            "status": null,
        },
        "envs": {
            "name": null,
            "placement": {"clusterSelector": choice, "namespaceSelector": choice, "placementName": null},
            "patch": {"components": component(json!({"type": null, "properties": null, "disable": null}))},
            "selector": {"components": null},
        },
    })
});

/// The annotations that direct KubeVela's controller, and why they direct nothing here.
pub(crate) const DIRECTIVES: [(&str, &str); 2] = [
    ("app.oam.dev/publishVersion", "a binding delivers each edit at once, without waiting for a new version"),
    ("app.oam.dev/service-account-name", "a binding acts as its author; apply it as that ServiceAccount"),
];

pub(crate) struct IgnoredField {
    pub(crate) error: FieldError,
    /// Neither a binding nor KubeVela has the field.
    pub(crate) is_unknown: bool,
    /// Equal for the same field in two states of a spec, even if the items of a list have moved.
    identity: String,
}

impl IgnoredField {
    fn new(path: &str, value: &str, why: &str) -> Self {
        let place = path.replace(|letter: char| letter.is_ascii_digit(), "");
        Self { error: FieldError::new(path, why), is_unknown: false, identity: format!("{place}={value}") }
    }

    pub(crate) fn warning(&self) -> String {
        format!("{} has no effect: {}", self.error.path, self.error.message)
    }
}

/// `spec` is what `raw` was decoded to.
pub(crate) fn find(raw: &Value, spec: &Spec) -> Vec<IgnoredField> {
    let mut found = unknown("spec", raw, &READ);
    let kind = json::text(&raw["appTemplate"]["kind"]);
    if !["", "Application"].contains(&kind) {
        found.push(IgnoredField::new("spec.appTemplate.kind", kind, "the template is read as an Application"));
    }
    for (key, why) in DIRECTIVES.iter().filter(|(key, _)| spec.app_template.metadata.annotations.contains_key(*key)) {
        found.push(IgnoredField::new(&format!("spec.appTemplate.metadata.annotations[{key}]"), "", why));
    }
    let is_single_cluster = EngineName::parse(&spec.engine) == Some(EngineName::SingleCluster);
    for (index, env) in spec.envs.iter().enumerate() {
        let faults = in_placement(&env.placement, is_single_cluster).into_iter();
        found.extend(
            faults.map(|(field, why)| IgnoredField::new(&format!("spec.envs[{index}].placement.{field}"), "", why)),
        );
    }
    found
}

/// Splits `requested` into what was `stored` already and what is new.
pub(crate) fn split(requested: Vec<IgnoredField>, stored: &[IgnoredField]) -> (Vec<IgnoredField>, Vec<IgnoredField>) {
    let mut allowance = HashMap::<&str, usize>::new();
    for field in stored {
        *allowance.entry(&field.identity).or_default() += 1;
    }
    requested.into_iter().partition(|field| {
        let left = allowance.get_mut(&*field.identity).filter(|left| **left > 0);
        left.map(|left| *left -= 1).is_some()
    })
}

/// `known` is a tree of the fields that may stand in `value`, which was written at `path`.
pub(crate) fn unknown(path: &str, value: &Value, known: &Value) -> Vec<IgnoredField> {
    let mut found = Vec::new();
    for field in FieldNames(known).unknown_in(path, value) {
        let (_, name, value) = field.identity();
        // Tools write the fields that nobody set as empty ones.
        if ["[]", "{}", "\"\""].contains(&value) {
            continue;
        }
        let why = match (explanation(name), field.likely_name()) {
            (Some(why), _) => why.to_owned(),
            (None, Some(meant)) => format!("there is no such field; did you mean {meant}?"),
            (None, None) => "there is no such field; check its spelling and indentation".to_owned(),
        };
        let is_unknown = explanation(name).is_none();
        found.push(IgnoredField { is_unknown, ..IgnoredField::new(&field.path, &names::digest(value, 16), &why) });
    }
    found
}

/// For the fields that KubeVela has.
fn explanation(field: &str) -> Option<&'static str> {
    Some(match field {
        "policies" => "a binding runs no policies; `yurt-manager envbinding import` turns them into environments",
        "workflow" => "a binding runs no workflow; `yurt-manager envbinding import` turns its steps into environments",
        "dependsOn" => "a binding delivers all components at once",
        "inputs" | "outputs" => "a binding passes no values between components; write the value into the properties",
        "scopes" => "a binding has no scopes",
        "externalRevision" => "a binding keeps no revisions of components",
        "distribution" => "set the replicas with the scaler trait",
        "finalizers" | "ownerReferences" | "generateName" => "no Application is made from the template",
        _ => return None,
    })
}

/// Each field, and why it has no effect.
fn in_placement(placement: &EnvironmentPlacement, is_single_cluster: bool) -> Vec<(&'static str, &'static str)> {
    const NAME_WINS: &str = "give a name or labels, not both";
    let has_both = |choice: &DestinationSelector| !choice.name.is_empty() && !choice.labels.is_empty();
    let mut found = Vec::new();
    match &placement.cluster_selector {
        Some(choice) if is_single_cluster && !choice.is_empty() && !placement.is_local() => found.push((
            "clusterSelector",
            "single-cluster delivers to this cluster only; to reach another, use the engine ocm or karmada",
        )),
        Some(choice) if has_both(choice) => found.push(("clusterSelector.labels", NAME_WINS)),
        _ => {}
    }
    match &placement.namespace_selector {
        Some(choice) if has_both(choice) => found.push(("namespaceSelector.labels", NAME_WINS)),
        _ if is_single_cluster => {}
        Some(choice) if !choice.labels.is_empty() && !placement.is_local() => {
            found.push(("namespaceSelector.labels", "the namespaces of another cluster cannot be listed; give a name"));
        }
        Some(choice) if !choice.name.is_empty() && !names::is_dns_label(&choice.name) => {
            found.push(("namespaceSelector.name", "use 1 to 63 lower-case letters, digits or '-'"));
        }
        _ => {}
    }
    found
}
