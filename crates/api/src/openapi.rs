//! An API server's OpenAPI document, v2 or v3, cut down to the names of the built-in kinds' fields.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, value::RawValue};
use smol_str::SmolStr;

use crate::Kind;

/// How the definitions of built-in types are named. The rest are CRDs, which may be many and large.
const BUILT_IN: &str = "io.k8s.api";

pub struct OpenApi {
    definitions: BTreeMap<SmolStr, Schema>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Document<'t> {
    #[serde(borrow)]
    definitions: BTreeMap<SmolStr, &'t RawValue>,
    #[serde(borrow)]
    components: Components<'t>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Components<'t> {
    #[serde(borrow)]
    schemas: BTreeMap<SmolStr, &'t RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Schema {
    properties: BTreeMap<SmolStr, Self>,
    items: Option<Box<Self>>,
    #[serde(rename = "$ref")]
    reference: Option<Box<str>>,
    /// Version 3 wraps a reference in this.
    all_of: Box<[Self]>,
    #[serde(rename = "x-kubernetes-group-version-kind")]
    kinds: Box<[GroupVersionKind]>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct GroupVersionKind {
    group: SmolStr,
    version: SmolStr,
    kind: SmolStr,
}

impl OpenApi {
    pub fn parse(json: &[u8]) -> serde_json::Result<Self> {
        let Document { definitions, components } = serde_json::from_slice(json)?;
        let built_in = definitions.into_iter().chain(components.schemas).filter(|(name, _)| name.starts_with(BUILT_IN));
        let definitions = built_in.map(|(name, text)| Ok((name, serde_json::from_str(text.get())?)));
        Ok(Self { definitions: definitions.collect::<serde_json::Result<_>>()? })
    }

    /// The tree that [`crate::field_names::FieldNames`] reads. It is `null` for a kind that is not described.
    pub fn field_names(&self, kind: &Kind) -> Value {
        let is_it =
            |of: &GroupVersionKind| of.group == kind.group && of.version == kind.version && of.kind == kind.name;
        let root = self.definitions.values().find(|schema| schema.kinds.iter().any(is_it));
        root.map(|schema| self.expand(schema, &[])).unwrap_or_default()
    }

    /// `within` holds the definitions that led here. One that contains itself is left open the second time.
    fn expand(&self, schema: &Schema, within: &[&str]) -> Value {
        if let Some(name) = schema.reference.as_deref().and_then(|reference| reference.rsplit('/').next()) {
            let definition = self.definitions.get(name).filter(|_| !within.contains(&name));
            return definition.map(|schema| self.expand(schema, &[within, &[name]].concat())).unwrap_or_default();
        }
        match schema.items.as_deref().or(schema.all_of.first()) {
            Some(inner) => self.expand(inner, within),
            None if schema.properties.is_empty() => Value::Null,
            None => schema.properties.iter().map(|(name, inner)| (name.as_str(), self.expand(inner, within))).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::kind::{NODE, POD};

    #[test]
    fn both_versions_give_the_same_names() {
        let definitions = |refer: fn(&str) -> Value| {
            json!({
                "io.k8s.api.core.v1.Pod": {
                    "properties": {"labels": {"additionalProperties": {}}, "steps": {"items": refer("io.k8s.api.Step")}},
                    "x-kubernetes-group-version-kind": [{"group": "", "version": "v1", "kind": "Pod"}],
                },
                "io.k8s.api.Step": {"properties": {"name": {"type": "string"}, "next": refer("io.k8s.api.Step")}},
                "com.example.Odd": {"properties": 7},
            })
        };
        let v2 = json!({"definitions": definitions(|name| json!({"$ref": format!("#/definitions/{name}")}))});
        let schemas = definitions(|name| json!({"allOf": [{"$ref": format!("#/components/schemas/{name}")}]}));
        for document in [v2, json!({"components": {"schemas": schemas}})] {
            let parsed = OpenApi::parse(document.to_string().as_bytes()).unwrap();
            assert_eq!(parsed.field_names(POD), json!({"labels": null, "steps": {"name": null, "next": null}}));
            assert_eq!(parsed.field_names(NODE), Value::Null);
        }
    }
}
