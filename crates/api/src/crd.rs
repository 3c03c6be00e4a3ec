//! CustomResourceDefinitions, built from the Rust types.

use schemars::{
    JsonSchema, Schema, SchemaGenerator, generate::SchemaSettings, json_schema, transform::RecursiveTransform,
};
use serde_json::{Value, json};

use crate::{Kind, conversion::Conversion, json};

/// Where an entry of a CRD's `spec.versions` describes `status`.
const STATUS_SCHEMA: [&str; 4] = ["schema", "openAPIV3Schema", "properties", "status"];

/// A kind that we define.
pub struct CustomKind {
    pub kind: &'static Kind,
    pub short_names: &'static [&'static str],
    /// The controller that sets `Ready`, `Reconciling`, `Stalled` and `observedGeneration`, if the kind has them.
    pub reporter: Option<&'static str>,
    /// Every served version. The kind's preferred version is the stored one.
    pub versions: fn() -> Vec<ServedVersion>,
    /// How each other version maps to and from the preferred one.
    pub conversions: &'static [Conversion],
}

impl CustomKind {
    /// The CRD for a manager that runs only the named `controllers`.
    pub fn definition_under(&self, controllers: &[&str], converter: &Value) -> Value {
        let definition = self.definition(converter);
        let is_reported = self.reporter.is_some_and(|reporter| controllers.contains(&reporter));
        if is_reported { definition } else { without_status_default(definition) }
    }

    /// The CRD. `converter` is the `clientConfig` of the conversion webhook, used if the kind needs one.
    pub fn definition(&self, converter: &Value) -> Value {
        let kind = self.kind;
        let mut versions: Vec<_> = (self.versions)().into_iter().map(|version| version.entry(kind)).collect();
        for version in versions.iter_mut().filter(|_| self.reporter.is_some()) {
            json::object_at(version, &STATUS_SCHEMA).insert("default".into(), unobserved_status());
        }
        let mut definition = json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": kind.resource()},
            "spec": {
                "group": kind.group,
                "scope": if kind.namespaced { "Namespaced" } else { "Cluster" },
                "names": {
                    "kind": kind.name,
                    "listKind": format!("{}List", kind.name),
                    "plural": kind.plural,
                    "singular": kind.name.to_lowercase(),
                    "shortNames": self.short_names,
                    "categories": ["yurt"],
                },
                "versions": versions,
            },
        });
        if !self.conversions.is_empty() {
            definition["spec"]["conversion"] = json!({
                "strategy": "Webhook",
                "webhook": {"conversionReviewVersions": ["v1", "v1beta1"], "clientConfig": converter},
            });
        }
        definition
    }
}

/// The status of an object that its controller has yet to see. kstatus would take one without a status for ready.
pub fn unobserved_status() -> Value {
    json!({"observedGeneration": -1})
}

/// `crd` without [`unobserved_status`] as a default, for a cluster in which no controller would ever replace it.
pub fn without_status_default(mut crd: Value) -> Value {
    let default = [STATUS_SCHEMA.as_slice(), &["default"]].concat();
    for version in crd.pointer_mut("/spec/versions").and_then(Value::as_array_mut).into_iter().flatten() {
        json::take(version, &default);
    }
    crd
}

/// One served version of a kind.
pub struct ServedVersion {
    name: &'static str,
    schema: Value,
    columns: Vec<Value>,
    deprecated: bool,
}

impl ServedVersion {
    /// A version whose fields, other than `apiVersion`, `kind` and `metadata`, are those of `Body`.
    pub fn of<Body: JsonSchema>(name: &'static str) -> Self {
        let settings = SchemaSettings::openapi3().with(|settings| {
            settings.inline_subschemas = true;
            settings.meta_schema = None;
        });
        let generator = settings.with_transform(RecursiveTransform(make_structural)).into_generator();
        let mut schema = generator.into_root_schema_for::<Body>().to_value();
        let properties = json::object_at(&mut schema, &["properties"]);
        for (field, of_type) in [("apiVersion", "string"), ("kind", "string"), ("metadata", "object")] {
            properties.insert(field.into(), json!({"type": of_type}));
        }
        if let Some(conditions) = schema.pointer_mut("/properties/status/properties/conditions") {
            key_by_type(conditions);
        }
        Self { name, schema, columns: Vec::new(), deprecated: false }
    }

    /// Adds a column to `kubectl get`. Age always comes last.
    pub fn column(mut self, name: &str, of_type: &str, json_path: &str) -> Self {
        self.columns.push(json!({"name": name, "type": of_type, "jsonPath": json_path}));
        self
    }

    pub fn deprecated(self) -> Self {
        Self { deprecated: true, ..self }
    }

    fn entry(self, kind: &Kind) -> Value {
        let version = self.column("Age", "date", ".metadata.creationTimestamp");
        let mut entry = json!({
            "name": version.name,
            "served": true,
            "storage": version.name == kind.version,
            "schema": {"openAPIV3Schema": version.schema},
            "additionalPrinterColumns": version.columns,
        });
        // A status without a schema is shared with other programs. They write it by plain patch, which the server would
        // silently ignore if there were a status subresource.
        let status = &version.schema["properties"]["status"];
        let is_shared = status["x-kubernetes-preserve-unknown-fields"] == true && status["properties"].is_null();
        if !is_shared {
            entry["subresources"] = json!({"status": {}});
        }
        if version.deprecated {
            entry["deprecated"] = true.into();
        }
        entry
    }
}

/// Makes a schema structural, as a CRD must be. Defaults are removed because the server would store them in objects
/// that never had the field, and `nullable` because the server would then keep nulls.
fn make_structural(schema: &mut Schema) {
    // An `Option` of a type without a single `type` comes as "that, or null", which the server refuses.
    if let Some([Value::Object(inner), null]) = schema.get("anyOf").map(json::items).map(<[Value]>::to_vec).as_deref()
        && null["enum"] == json!([null])
    {
        schema.remove("anyOf");
        schema.ensure_object().extend(inner.clone());
    }
    // An `Option` of an enum lists null among its values, with which Kubernetes 1.18 refuses the whole CRD.
    if let Some(Value::Array(values)) = schema.get_mut("enum").filter(|values| **values != json!([null])) {
        values.retain(|value| !value.is_null());
    }
    for keyword in ["default", "nullable", "title"] {
        schema.remove(keyword);
    }
}

/// Makes a list of conditions a list map, so that server-side apply of one condition leaves the others.
fn key_by_type(conditions: &mut Value) {
    let list = json::object_at(conditions, &[]);
    list.insert("x-kubernetes-list-type".into(), "map".into());
    list.insert("x-kubernetes-list-map-keys".into(), json!(["type"]));
    // A key must be required or have a default, and upstream's CRDs accept a condition without a type.
    json::object_at(conditions, &["items", "properties", "type"]).insert("default".into(), "".into());
}

/// For `schema_with`: an RFC 3339 time.
pub fn date_time(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "string", "format": "date-time"})
}

/// For `schema_with`: any JSON, stored as it is.
pub fn any_json(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"x-kubernetes-preserve-unknown-fields": true})
}
