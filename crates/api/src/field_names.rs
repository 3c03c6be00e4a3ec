//! Finds the fields that an API server would drop because it does not know them.

use json_patch::jsonptr::Pointer;
use serde_json::Value;

use crate::{field::FieldError, spelling};

/// The fields that may stand at one place in an object.
///
/// It reads a tree in which a map has the known fields and `null` allows anything. A list has the fields of its items.
#[derive(Clone, Copy, Debug)]
pub struct FieldNames<'t>(pub &'t Value);

#[derive(Debug)]
pub struct UnknownField<'t> {
    pub path: String,
    name: String,
    value: String,
    known: FieldNames<'t>,
}

impl<'t> FieldNames<'t> {
    pub const ANY: Self = Self(&Value::Null);

    pub fn within(self, field: &str) -> Self {
        Self(&self.0[field])
    }

    /// The unknown fields in `value`, which is a part of an object or a merge patch of one, and was written at `path`.
    pub fn unknown_in(self, path: &str, value: &Value) -> Vec<UnknownField<'t>> {
        let mut found = Vec::new();
        self.search(path, value, &mut found);
        found
    }

    /// The unknown fields of the JSON patch operation that was written at `path` and puts `value` at `pointer`.
    pub fn unknown_in_operation(self, path: &str, pointer: &str, value: &Value) -> Vec<UnknownField<'t>> {
        let Ok(pointer) = Pointer::parse(pointer) else { return Vec::new() };
        let mut names = self;
        for step in pointer.tokens().filter(|step| step.to_index().is_err()) {
            let name = step.decoded();
            if names.lacks(&name) {
                return vec![names.unknown(format!("{path}.path"), &name, value)];
            }
            names = names.within(&name);
        }
        names.unknown_in(&format!("{path}.value"), value)
    }

    fn search(self, path: &str, value: &Value, found: &mut Vec<UnknownField<'t>>) {
        match value {
            _ if self.0.is_null() => {}
            Value::Array(items) => {
                for (index, item) in items.iter().enumerate() {
                    self.search(&format!("{path}[{index}]"), item, found);
                }
            }
            Value::Object(fields) => {
                // A null asks for nothing, and `$` begins the directives of a strategic merge patch.
                for (name, inner) in fields.iter().filter(|(name, inner)| !inner.is_null() && !name.starts_with('$')) {
                    let path = if path.is_empty() { name.clone() } else { format!("{path}.{name}") };
                    if self.lacks(name) {
                        found.push(self.unknown(path, name, inner));
                    } else {
                        self.within(name).search(&path, inner, found);
                    }
                }
            }
            _ => {}
        }
    }

    fn lacks(self, name: &str) -> bool {
        self.0.as_object().is_some_and(|known| !known.contains_key(name))
    }

    fn unknown(self, path: String, name: &str, value: &Value) -> UnknownField<'t> {
        UnknownField { path, name: name.into(), value: value.to_string(), known: self }
    }
}

impl UnknownField<'_> {
    /// The known field that was probably meant, if one is spelt nearly the same.
    pub fn likely_name(&self) -> Option<&str> {
        spelling::nearest(&self.name, self.known.0.as_object()?.keys().map(String::as_str))
    }

    /// Equal for the same mistake in two states of an object, even if the items of a list have moved.
    pub fn identity(&self) -> (String, &str, &str) {
        (self.path.replace(|letter: char| letter.is_ascii_digit(), ""), &self.name, &self.value)
    }

    pub fn to_error(&self) -> FieldError {
        let name = &self.name;
        let problem = match self.likely_name() {
            Some(meant) => format!("there is no field {name:?}; did you mean {meant}?"),
            None => {
                format!("this cluster's Kubernetes has no field {name:?} there; check its spelling and indentation")
            }
        };
        FieldError::new(&self.path, problem)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn tree() -> Value {
        json!({"labels": null, "containers": {"name": null, "readinessProbe": {"exec": null}, "volumeMounts": null}})
    }

    fn described(found: &[UnknownField<'_>]) -> Vec<(String, Option<String>)> {
        found.iter().map(|field| (field.path.clone(), field.likely_name().map(Into::into))).collect()
    }

    #[test]
    fn an_unknown_field_is_found_whatever_its_value() {
        let containers =
            json!([{"name": "a", "$patch": "replace"}, {"volumeMount": [], "colour": false, "gone": null}]);
        let (tree, value) = (tree(), json!({"labels": {"any": "thing"}, "containers": containers}));
        assert_eq!(
            described(&FieldNames(&tree).unknown_in("spec", &value)),
            [
                ("spec.containers[1].colour".into(), None),
                ("spec.containers[1].volumeMount".into(), Some("volumeMounts".into()))
            ]
        );
        assert!(FieldNames::ANY.unknown_in("spec", &value).is_empty());
    }

    #[test]
    fn an_operation_is_judged_by_its_path_and_its_value() {
        let tree = tree();
        let found = |pointer, value| described(&FieldNames(&tree).unknown_in_operation("p", pointer, &value));
        let probe = || Some("readinessProbe".to_owned());
        assert_eq!(found("/containers/0/readinessprobe/exec", json!({})), [("p.path".into(), probe())]);
        assert_eq!(found("/containers/-", json!({"ReadinessProbe": {}})), [("p.value.ReadinessProbe".into(), probe())]);
        assert_eq!(found("/labels/example.com~1site", json!("a")), []);
        assert_eq!(found("/containers/10/readinessProbe", json!({"exec": {"any": 1}})), []);
    }
}
