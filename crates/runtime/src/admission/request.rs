//! The request of an AdmissionReview. Its objects stay text until a hook asks for them, so no field is lost.

use std::collections::BTreeMap;

use anyhow::Result;
use json_patch::{PatchOperation, ReplaceOperation, jsonptr::Pointer};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, value::RawValue};
use yurt_api::{
    DecodeError, Object,
    extent::{JsonExtent, MAX_DEPTH, MAX_VALUES},
    json,
};

use super::AdmissionResponse;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Operation {
    Create,
    Update,
    Delete,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(default)]
pub struct UserInfo {
    pub username: String,
    pub groups: Vec<String>,
    /// Empty unless the authenticator knows one, as it does for a ServiceAccount's token.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub uid: String,
    /// What else the authenticator says, such as a token's scopes.
    #[serde(skip_serializing)]
    pub extra: BTreeMap<String, Option<Vec<String>>>,
}

/// The `request` of an AdmissionReview, which is the same in v1 and v1beta1.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AdmissionRequest {
    #[serde(default)]
    pub uid: String,
    pub operation: Operation,
    #[serde(default)]
    pub name: String,
    #[serde(default)]
    pub namespace: String,
    #[serde(default)]
    pub user_info: UserInfo,
    object: Option<Box<RawValue>>,
    old_object: Option<Box<RawValue>>,
}

impl AdmissionRequest {
    /// The object as it would be stored. Passing the error up refuses one of our kinds with the field's path.
    pub fn object<B: DeserializeOwned>(&self) -> Result<Object<B>, DecodeError> {
        Object::from_json(self.raw_object())
    }

    /// The stored object. `None` on creation, and if it cannot be read: a broken object must stay repairable.
    pub fn old_object<B: DeserializeOwned>(&self) -> Option<Object<B>> {
        let old = self.old_object.as_deref()?.get();
        (!has_too_many_values(old)).then(|| Object::from_json(old).ok())?
    }

    /// Admits the object as `edit` leaves it. The patch names only what `edit` changed.
    pub fn admit_edited(&self, edit: impl FnOnce(&mut Value)) -> Result<AdmissionResponse> {
        let original: Value = serde_json::from_str(self.raw_object())?;
        let mut edited = original.clone();
        edit(&mut edited);
        Ok(AdmissionResponse { patch: json_patch::diff(&original, &edited), ..AdmissionResponse::admit() })
    }

    /// Like [`Self::admit_edited`], but an object that was stored unreadable gets no defaults when only its metadata
    /// changes. They would turn that into an edit, which validation refuses.
    pub fn admit_defaulted<B: DeserializeOwned>(&self, fill: impl FnOnce(&mut Value)) -> Result<AdmissionResponse> {
        if self.keeps_body() {
            self.object::<B>()?;
        }
        self.admit_edited(fill)
    }

    /// The text of the stored object, with all of its metadata.
    pub fn raw_old_object(&self) -> Option<&str> {
        self.old_object.as_deref().map(RawValue::get)
    }

    /// The text of the object as it would be stored, with all of its metadata.
    pub fn raw_object(&self) -> &str {
        self.object.as_deref().map_or("null", RawValue::get)
    }

    pub(super) fn check_extent(&self) -> Result<(), DecodeError> {
        let object = self.raw_object();
        if has_too_many_values(object) {
            let problem = format!("the object holds more than {MAX_VALUES} values; split it");
            return Err(DecodeError { path: ".".into(), problem });
        }
        // Counting brackets is far quicker than following them, and settles it for most objects.
        if object.bytes().filter(|byte| matches!(byte, b'[' | b'{')).count() <= MAX_DEPTH
            || JsonExtent::of(object).depth <= MAX_DEPTH
        {
            return Ok(());
        }
        body(object).into_iter().find(|(_, text)| JsonExtent::of(text).depth > MAX_DEPTH).map_or(Ok(()), |(path, _)| {
            Err(DecodeError { path, problem: format!("nests more than {MAX_DEPTH} levels deep") })
        })
    }

    /// The schema is checked after defaulting, so a default that replaced a value of the wrong shape would hide it.
    pub(super) fn check_shapes(&self, patch: &[PatchOperation]) -> Result<()> {
        let mut replaced = patch.iter().filter_map(|operation| match operation {
            PatchOperation::Replace(ReplaceOperation { path, value: Value::Object(_) }) => Some((path, "a map")),
            PatchOperation::Replace(ReplaceOperation { path, value: Value::Array(_) }) => Some((path, "a list")),
            _ => None,
        });
        if replaced.clone().next().is_none() {
            return Ok(());
        }
        let original: Value = serde_json::from_str(self.raw_object())?;
        let is_given = |path: &Pointer| original.pointer(path.as_str()).is_some_and(|value| !value.is_null());
        replaced.find(|(path, _)| is_given(path)).map_or(Ok(()), |(path, expected)| {
            Err(DecodeError { path: field_path(path), problem: format!("expected {expected}") }.into())
        })
    }

    /// Whether it is an update of metadata alone. The API server writes equal values as equal text.
    pub(super) fn keeps_body(&self) -> bool {
        self.operation == Operation::Update
            && self.old_object.as_deref().is_some_and(|old| body(old.get()) == body(self.raw_object()))
    }

    pub(super) fn keeps_annotation(&self, key: &str) -> bool {
        let annotation = |object| json::raw_at(object, &["metadata", "annotations", key]);
        self.raw_old_object().and_then(annotation) == annotation(self.raw_object())
    }
}

/// `/spec/endpoints/0` as `spec.endpoints[0]`.
fn field_path(pointer: &Pointer) -> String {
    let steps = pointer.tokens().map(|step| match step.decoded() {
        index if index.parse::<usize>().is_ok() => format!("[{index}]"),
        field => format!(".{field}"),
    });
    steps.collect::<String>().trim_start_matches('.').to_owned()
}

fn has_too_many_values(object: &str) -> bool {
    object.len() > MAX_VALUES && JsonExtent::of(object).values > MAX_VALUES
}

/// The text of each top-level field but `metadata`.
fn body(object: &str) -> BTreeMap<String, &str> {
    let fields: BTreeMap<String, &RawValue> = serde_json::from_str(object).unwrap_or_default();
    fields.into_iter().filter(|(name, _)| name != "metadata").map(|(name, value)| (name, value.get())).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn shape_fault(written: &Value, defaulted: Value) -> Option<String> {
        let request = json!({"operation": "CREATE", "object": written}).to_string();
        let request: AdmissionRequest = serde_json::from_str(&request).unwrap();
        let patch = request.admit_edited(|object| *object = defaulted).unwrap().patch;
        request.check_shapes(&patch).err().map(|fault| fault.to_string())
    }

    #[test]
    fn a_default_may_replace_null_but_no_value_of_another_shape() {
        let with_port = |port: Value| json!({"spec": {"first": null, "ports": [{}, port]}});
        let defaulted = json!({"spec": {"first": [], "ports": [{}, {"number": 80}]}});
        assert_eq!(shape_fault(&with_port(Value::Null), defaulted.clone()), None);
        assert_eq!(shape_fault(&with_port(json!([80])), defaulted).unwrap(), "spec.ports[1]: expected a map");
    }
}
