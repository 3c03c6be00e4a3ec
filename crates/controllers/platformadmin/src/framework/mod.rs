//! The framework: one YAML document in each namespace, which says how every component runs. Users edit it.

mod revision;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use yurt_api::{
    DecodeError,
    json::{self, null_as_default},
    names,
};

pub(crate) use self::revision::revise;
use crate::{
    catalogue::{COMMON_VARIABLES, SECRET_STORE},
    release::{EdgexRelease, METADATA},
};

/// The ConfigMap that holds it.
pub(crate) const NAME: &str = "platformadmin-framework";
/// Its key in that ConfigMap.
pub(crate) const KEY: &str = "framework";

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase", expecting = "a map with components and configMaps")]
pub(crate) struct Framework {
    #[serde(default, deserialize_with = "null_as_default")]
    pub(crate) components: Vec<ComponentEntry>,
    #[serde(default, deserialize_with = "null_as_default")]
    pub(crate) config_maps: Vec<ConfigMapEntry>,
    #[serde(flatten)]
    others: Map<String, Value>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(expecting = "a map with name, service and deployment")]
pub(crate) struct ComponentEntry {
    pub(crate) name: String,
    /// The spec of a Service.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) service: Option<Value>,
    /// The spec of a Deployment.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) deployment: Option<Value>,
    #[serde(flatten)]
    others: Map<String, Value>,
}

/// A whole ConfigMap.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(expecting = "a ConfigMap")]
pub(crate) struct ConfigMapEntry {
    metadata: Value,
    #[serde(default, deserialize_with = "null_as_default", skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) data: BTreeMap<String, String>,
    #[serde(flatten)]
    others: Map<String, Value>,
}

impl Framework {
    /// `None` if the text holds no document. An error names the place and never quotes it: it may hold a password.
    pub(crate) fn parse(text: &str) -> Result<Option<Self>, String> {
        // Upstream reads 0644 as an octal number too.
        let options = serde_saphyr::options! { legacy_octal_numbers: true };
        let document: Value = serde_saphyr::from_str_with_options(text, options).map_err(|error| {
            let place = error.location().map(|at| format!(" at line {}, column {}", at.line(), at.column()));
            format!("it is not valid YAML{}", place.unwrap_or_default())
        })?;
        let framework: Option<Self> =
            serde_path_to_error::deserialize(document).map_err(|error| DecodeError::from(error).to_string())?;
        framework.map(Self::checked).transpose()
    }

    fn checked(self) -> Result<Self, String> {
        let mut seen = BTreeSet::new();
        let components = self.components.iter().enumerate().map(|(index, entry)| ("components", index, &*entry.name));
        let config_maps = self.config_maps.iter().enumerate().map(|(index, map)| ("configMaps", index, map.name()));
        for (list, index, name) in components.chain(config_maps) {
            if !names::is_dns_subdomain(name) || name == NAME {
                return Err(format!("{list}[{index}]: {name:?} cannot be its name"));
            }
            if !seen.insert((list, name)) {
                return Err(format!("{list}[{index}]: {name} is listed twice"));
            }
        }
        for (index, entry) in self.components.iter().enumerate() {
            for (field, spec) in [("service", &entry.service), ("deployment", &entry.deployment)] {
                if spec.as_ref().is_some_and(|spec| !spec.is_object()) {
                    return Err(format!("components[{index}].{field}: expected a map"));
                }
            }
        }
        Ok(self)
    }

    pub(crate) fn to_yaml(&self) -> Result<String> {
        Ok(serde_saphyr::to_string(&json!(self))?)
    }

    pub(crate) fn entry(&self, name: &str) -> Option<&ComponentEntry> {
        self.components.iter().find(|entry| entry.name == name)
    }

    /// It records no release, so the image of core-metadata has to tell.
    pub(crate) fn release(&self) -> Option<EdgexRelease> {
        let deployment = self.entry(METADATA)?.deployment.as_ref()?;
        EdgexRelease::of_image(json::text(&deployment["template"]["spec"]["containers"][0]["image"]))
    }

    pub(crate) fn is_secure(&self) -> bool {
        let common = self.config_maps.iter().find(|map| map.name() == COMMON_VARIABLES);
        common.and_then(|map| map.data.get(SECRET_STORE)).is_some_and(|value| value == "true")
    }

    /// Whether any Deployment spec holds this very text, as one that reads a ConfigMap holds its name.
    pub(crate) fn mentions(&self, text: &str) -> bool {
        fn holds(value: &Value, text: &str) -> bool {
            match value {
                Value::Object(fields) => fields.values().any(|field| holds(field, text)),
                Value::Array(items) => items.iter().any(|item| holds(item, text)),
                other => other == text,
            }
        }
        self.components.iter().filter_map(|entry| entry.deployment.as_ref()).any(|spec| holds(spec, text))
    }
}

impl ComponentEntry {
    pub(crate) fn new(name: &str, service: Option<Value>, deployment: Option<Value>) -> Self {
        Self { name: name.into(), service, deployment, others: Map::new() }
    }
}

impl ConfigMapEntry {
    pub(crate) fn new(name: &str, data: BTreeMap<String, String>) -> Self {
        Self { metadata: json!({"name": name}), data, others: Map::new() }
    }

    pub(crate) fn name(&self) -> &str {
        json::text(&self.metadata["name"])
    }

    /// Without the metadata that a copy from another cluster would bring along.
    pub(crate) fn to_object(&self) -> Value {
        let mut object = json!(self);
        let metadata = json::object_at(&mut object, &["metadata"]);
        metadata.retain(|field, _| field == "annotations");
        object
    }
}
