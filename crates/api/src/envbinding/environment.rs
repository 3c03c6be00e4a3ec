//! An environment: where the application goes, and what differs there.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ApplicationComponent, ComponentTrait, LOCAL_CLUSTER, Properties, StringMap, free_object};
use crate::{Labels, json::null_as_default};

#[derive(Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[schemars(extend("x-kubernetes-preserve-unknown-fields" = true))]
pub struct Environment {
    /// The name of the environment, which must be unique in the binding. It has at most 63 lower-case letters, digits,
    /// dashes or dots.
    pub name: String,
    /// Where the environment is delivered. By default it goes to the application's namespace in this cluster.
    #[serde(default, skip_serializing_if = "is_default")]
    pub placement: EnvironmentPlacement,
    /// What differs from the application in this environment.
    #[serde(default, skip_serializing_if = "is_default")]
    pub patch: EnvironmentPatch,
    /// Which of the components this environment gets. By default it gets all of them.
    #[serde(skip_serializing_if = "is_default")]
    pub selector: Option<ComponentSelector>,
}

#[derive(Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[schemars(extend("x-kubernetes-preserve-unknown-fields" = true))]
pub struct EnvironmentPatch {
    /// The changes to the components, of which there can be at most 100. They apply in order, each to the result of
    /// those before it.
    #[serde(default, deserialize_with = "null_as_default")]
    pub components: Vec<ComponentPatch>,
}

#[derive(Clone, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
#[schemars(extend("x-kubernetes-preserve-unknown-fields" = true))]
pub struct ComponentPatch {
    /// The name of the components to patch, in which * stands for any run of characters. By default every component is
    /// patched.
    #[serde(skip_serializing_if = "is_default")]
    pub name: String,
    /// Only components of this type are patched. Together with a name without *, it adds the component if it is
    /// missing, and replaces it if it has another type.
    #[serde(rename = "type", skip_serializing_if = "is_default")]
    pub of_type: String,
    /// Merged into the component's properties. Maps merge, null deletes a key, and any other value replaces the old
    /// one.
    #[serde(deserialize_with = "null_as_default", skip_serializing_if = "is_default")]
    #[schemars(schema_with = "free_object")]
    pub properties: Properties,
    /// The changes to the component's traits. A trait is found by its type, and is added if the component has none of
    /// that type.
    #[serde(deserialize_with = "null_as_default", skip_serializing_if = "is_default")]
    pub traits: Vec<TraitPatch>,
    #[serde(flatten)]
    #[schemars(skip)]
    pub unknown_fields: Properties,
}

impl ComponentPatch {
    pub fn adding(component: &ApplicationComponent) -> Self {
        Self {
            name: component.name.clone(),
            of_type: component.of_type.clone(),
            properties: component.properties.clone(),
            traits: component.traits.iter().map(TraitPatch::adding).collect(),
            unknown_fields: Properties::new(),
        }
    }

    /// Whether it names one component and its type, and so can add or replace it.
    pub fn is_complete(&self) -> bool {
        !self.name.is_empty() && !self.name.contains('*') && !self.of_type.is_empty()
    }

    pub fn to_component(&self) -> ApplicationComponent {
        ApplicationComponent {
            name: self.name.clone(),
            of_type: self.of_type.clone(),
            properties: self.properties.clone(),
            traits: self.traits.iter().filter(|patch| !patch.disable).map(TraitPatch::to_trait).collect(),
            unknown_fields: self.unknown_fields.clone(),
        }
    }
}

#[derive(Clone, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[schemars(extend("x-kubernetes-preserve-unknown-fields" = true))]
pub struct TraitPatch {
    /// The type of the trait to change, add or remove, such as scaler.
    #[serde(rename = "type")]
    pub of_type: String,
    /// Merged into the trait's properties. Maps merge, null deletes a key, and any other value replaces the old one.
    #[serde(default, deserialize_with = "null_as_default", skip_serializing_if = "is_default")]
    #[schemars(schema_with = "free_object")]
    pub properties: Properties,
    /// If this is true, the component's traits of this type are removed. The default is false.
    #[serde(default, deserialize_with = "null_as_default", skip_serializing_if = "is_default")]
    pub disable: bool,
}

impl TraitPatch {
    pub fn adding(added: &ComponentTrait) -> Self {
        Self { of_type: added.of_type.clone(), properties: added.properties.clone(), disable: false }
    }

    pub fn to_trait(&self) -> ComponentTrait {
        ComponentTrait { of_type: self.of_type.clone(), properties: self.properties.clone() }
    }
}

#[derive(PartialEq, Deserialize, Serialize, JsonSchema)]
#[schemars(extend("x-kubernetes-preserve-unknown-fields" = true))]
pub struct ComponentSelector {
    /// The names of the components to deliver, after the patch has been applied. If this is left out, all are
    /// delivered.
    pub components: Option<Vec<String>>,
}

#[derive(Clone, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-preserve-unknown-fields" = true))]
pub struct EnvironmentPlacement {
    /// The clusters that get the environment, for the engines ocm and karmada. By default it stays in this cluster,
    /// whose name is local.
    #[serde(skip_serializing_if = "is_default")]
    pub cluster_selector: Option<DestinationSelector>,
    /// The namespace that gets the objects, which by default is the application's. Labels can choose namespaces only in
    /// this cluster.
    #[serde(skip_serializing_if = "is_default")]
    pub namespace_selector: Option<DestinationSelector>,
    /// The name of an Open Cluster Management Placement in the binding's namespace, which then chooses the clusters. It
    /// works only with the engine ocm, and cannot be given together with clusterSelector.
    #[serde(skip_serializing_if = "is_default")]
    pub placement_name: Option<String>,
}

impl EnvironmentPlacement {
    /// Whether it names no cluster, or this one.
    pub fn is_local(&self) -> bool {
        self.placement_name.is_none()
            && self.cluster_selector.as_ref().is_none_or(|choice| choice.name == LOCAL_CLUSTER)
    }

    /// The namespace that it names.
    pub fn namespace(&self) -> Option<&str> {
        self.namespace_selector.as_ref().map(|choice| &*choice.name).filter(|name| !name.is_empty())
    }
}

#[derive(Clone, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-preserve-unknown-fields" = true))]
pub struct DestinationSelector {
    /// Chooses the one cluster or namespace of this name. Give only one of name, labels and all.
    #[serde(skip_serializing_if = "is_default")]
    pub name: String,
    /// Chooses every cluster or namespace that has all of these labels.
    #[serde(skip_serializing_if = "is_default")]
    pub labels: StringMap,
    /// If this is true, every managed cluster is chosen. Namespaces cannot be chosen this way.
    #[serde(skip_serializing_if = "is_default")]
    pub all: bool,
    /// The most matches to deliver to, which must be 1 or more. Those that have the delivery keep it, and the rest are
    /// taken by name, online ones first. By default every match is chosen.
    #[schemars(range(min = 1))]
    #[serde(skip_serializing_if = "is_default")]
    pub count: Option<i32>,
    /// If this is true, the environment does not fail when nothing matches. The default is false.
    #[serde(skip_serializing_if = "is_default")]
    pub allow_empty: bool,
}

impl DestinationSelector {
    pub fn is_empty(&self) -> bool {
        self.name.is_empty() && self.labels.is_empty() && !self.all
    }

    pub fn selects(&self, name: &str, labels: &Labels) -> bool {
        if self.name.is_empty() { self.matches(labels) } else { self.name == name }
    }

    pub fn matches(&self, labels: &Labels) -> bool {
        self.all || (!self.labels.is_empty() && self.labels.iter().all(|(key, value)| labels.get(key) == Some(value)))
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
