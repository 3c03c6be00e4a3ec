//! An Application's policies, in a binding's terms.

use serde::Deserialize;
use serde_json::{Value, json};
use yurt_api::{
    envbinding::{ComponentPatch, DestinationSelector, Environment, EnvironmentPlacement, LOCAL_CLUSTER, StringMap},
    field::FieldError,
    json,
    json::null_as_default,
    spelling,
};

use super::{ImportMessages, decode, entries, overrides::Override, refuse_unknown};

pub(super) struct ApplicationPolicy {
    pub(super) name: String,
    pub(super) path: String,
    pub(super) effect: PolicyEffect,
}

pub(super) enum PolicyEffect {
    Topology(Vec<NamedPlacement>),
    Override(Override),
    EnvBinding(Vec<(NamedPlacement, Override)>),
    /// A binding has nothing like it, which is already among the findings.
    Other,
}

/// A placement, and what to call its environment.
#[derive(Clone)]
pub(super) struct NamedPlacement {
    pub(super) name: String,
    pub(super) placement: EnvironmentPlacement,
}

impl NamedPlacement {
    /// An empty `cluster` is this one, and an empty `namespace` the Application's.
    pub(super) fn named(name: &str, cluster: &str, namespace: &str) -> Self {
        Self::new(name, by_name(cluster), by_name(namespace))
    }

    fn new(name: &str, clusters: Option<DestinationSelector>, namespace_selector: Option<DestinationSelector>) -> Self {
        let cluster_selector =
            clusters.filter(|choice| *choice != DestinationSelector::default() && choice.name != LOCAL_CLUSTER);
        Self {
            name: name.into(),
            placement: EnvironmentPlacement { cluster_selector, namespace_selector, placement_name: None },
        }
    }
}

fn by_name(name: &str) -> Option<DestinationSelector> {
    (!name.is_empty()).then(|| DestinationSelector { name: name.into(), ..DestinationSelector::default() })
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PolicyHeader {
    name: String,
    #[serde(rename = "type")]
    of_type: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct TopologyProperties {
    clusters: Option<Vec<Option<String>>>,
    cluster_label_selector: Option<StringMap>,
    #[serde(deserialize_with = "null_as_default")]
    allow_empty: bool,
    #[serde(deserialize_with = "null_as_default")]
    namespace: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct OverrideProperties {
    #[serde(deserialize_with = "null_as_default")]
    components: Vec<Option<ComponentPatch>>,
    selector: Option<Vec<Option<String>>>,
}

impl ApplicationPolicy {
    /// The policies that an Application lists.
    pub(super) fn listed(policies: &Value, messages: &mut ImportMessages) -> Result<Vec<Self>, FieldError> {
        let read = |(index, (path, policy)): (usize, (String, &Value))| {
            refuse_unknown(&path, policy, &json!({"name": null, "type": null, "properties": null}))?;
            let PolicyHeader { name, of_type } = decode(&path, policy)?;
            let name = if name.is_empty() { format!("{of_type}-{index}") } else { name };
            Self::read(name, path, policy, messages)
        };
        entries("spec.policies", policies)?.into_iter().enumerate().map(read).collect()
    }

    /// `policy` is an item of that list, or a Policy object.
    pub(super) fn read(
        name: String,
        path: String,
        policy: &Value,
        messages: &mut ImportMessages,
    ) -> Result<Self, FieldError> {
        let (within, properties) = (format!("{path}.properties"), &policy["properties"]);
        let effect = match json::text(&policy["type"]) {
            "topology" | "override" | "env-binding" | "envbinding" if properties.is_null() => {
                return Err(FieldError::new(within, "is required"));
            }
            "topology" => PolicyEffect::Topology(topology(&name, &within, properties, messages)?),
            "override" => PolicyEffect::Override(override_policy(&within, properties, messages)?),
            "env-binding" | "envbinding" => PolicyEffect::EnvBinding(env_binding(&within, properties, messages)?),
            other => {
                if let Some(meant) = spelling::nearest(other, ["topology", "override", "env-binding"]) {
                    return Err(FieldError::new(format!("{path}.type"), format!("did you mean {meant}?")));
                }
                messages.unequal(&path, format!("a binding has nothing like a policy of type {other:?}"));
                PolicyEffect::Other
            }
        };
        Ok(Self { name, path, effect })
    }
}

fn topology(
    name: &str,
    path: &str,
    properties: &Value,
    messages: &mut ImportMessages,
) -> Result<Vec<NamedPlacement>, FieldError> {
    if !properties["clusterSelector"].is_null() {
        let cure = "KubeVela's releases disagree on it; call it clusterLabelSelector, or remove it";
        return Err(FieldError::new(format!("{path}.clusterSelector"), cure));
    }
    let known = json!({"clusters": null, "clusterLabelSelector": null, "allowEmpty": null, "namespace": null});
    refuse_unknown(path, properties, &known)?;
    let TopologyProperties { clusters, cluster_label_selector, allow_empty, namespace } = decode(path, properties)?;
    // Either would stand for this cluster, which is unlikely to be meant.
    if clusters.iter().flatten().flatten().any(String::is_empty) {
        return Err(FieldError::new(format!("{path}.clusters"), "a name is empty"));
    }
    let blank = ["clusters", "clusterLabelSelector"].into_iter().find(|field| properties.get(field).is_some());
    if let Some(field) = blank.filter(|_| clusters.is_none() && cluster_label_selector.is_none()) {
        return Err(FieldError::new(format!("{path}.{field}"), "it has no value; for this cluster, leave it out"));
    }
    let chosen = |name: &str, choice| {
        NamedPlacement::new(name, Some(DestinationSelector { allow_empty, ..choice }), by_name(&namespace))
    };
    Ok(match (clusters, cluster_label_selector) {
        (Some(clusters), labels) => {
            if labels.is_some() {
                messages
                    .note(format!("{path}.clusterLabelSelector is left out, since KubeVela reads only the clusters"));
            }
            if clusters.iter().all(Option::is_none) {
                messages.note(format!("{path}.clusters is empty, so the policy delivers nowhere"));
            }
            let place = |cluster: &String| {
                let name = if clusters.len() == 1 { name.to_owned() } else { format!("{name}-{cluster}") };
                NamedPlacement::named(&name, cluster, &namespace)
            };
            clusters.iter().flatten().map(place).collect()
        }
        // For KubeVela, all clusters include its own.
        (None, Some(labels)) if labels.is_empty() => vec![
            NamedPlacement::named(&format!("{name}-{LOCAL_CLUSTER}"), "", &namespace),
            NamedPlacement::new(
                name,
                Some(DestinationSelector { all: true, allow_empty: true, ..DestinationSelector::default() }),
                by_name(&namespace),
            ),
        ],
        (None, Some(labels)) => vec![chosen(name, DestinationSelector { labels, ..DestinationSelector::default() })],
        (None, None) => vec![NamedPlacement::named(name, "", &namespace)],
    })
}

/// The fields of KubeVela's patch entries.
fn entry_fields() -> Value {
    let traits = json!({"type": null, "properties": null, "disable": null});
    json!({"name": null, "type": null, "properties": null, "traits": traits, "externalRevision": null})
}

fn override_policy(path: &str, properties: &Value, messages: &mut ImportMessages) -> Result<Override, FieldError> {
    refuse_unknown(path, properties, &json!({"components": entry_fields(), "selector": null}))?;
    let OverrideProperties { components, selector } = decode(path, properties)?;
    let selector = selector.map(|names| names.into_iter().flatten().collect());
    Ok(Override::new(format!("{path}.components"), components.into_iter().flatten().collect(), selector, messages))
}

fn env_binding(
    path: &str,
    properties: &Value,
    messages: &mut ImportMessages,
) -> Result<Vec<(NamedPlacement, Override)>, FieldError> {
    let choice = json!({"name": null, "labels": null});
    let env = json!({
        "name": null,
        "placement": {"clusterSelector": choice, "namespaceSelector": choice},
        "patch": {"components": entry_fields()},
        "selector": {"components": null},
    });
    // `created` told KubeVela 1.1 to leave the delivery to the workflow, as later releases always do.
    refuse_unknown(path, properties, &json!({"envs": env, "created": null}))?;
    if !properties.is_object() {
        return Err(FieldError::new(path, "expected a map"));
    }
    let read = |(path, env): (String, &Value)| {
        let mut env = env.clone();
        if let Some(fields) = env.as_object_mut() {
            fields.retain(|_, value| !value.is_null());
        }
        let Environment { name, placement, patch, selector } = decode(&path, &env)?;
        let namespaces = placement.namespace_selector.filter(|choice| !choice.is_empty());
        let selector = selector.and_then(|selector| selector.components);
        let changes = Override::new(format!("{path}.patch.components"), patch.components, selector, messages);
        Ok((NamedPlacement::new(&name, placement.cluster_selector, namespaces), changes))
    };
    entries(&format!("{path}.envs"), &properties["envs"])?.into_iter().map(read).collect()
}
