//! A record that is kept in an annotation of the adopted object.

use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use yurt_api::{Meta, json::object_at};

/// An annotation that holds a `T`.
pub struct AnnotationRecord<T> {
    key: &'static str,
    decode: fn(&str) -> Option<T>,
    encode: fn(&T) -> String,
}

impl<T: Serialize + DeserializeOwned> AnnotationRecord<T> {
    /// Stored as JSON, with its keys in alphabetical order.
    pub const fn json(key: &'static str) -> Self {
        Self { key, decode: |text| serde_json::from_str(text).ok(), encode: |content| json!(content).to_string() }
    }

    /// Stored as JSON, with its keys in the order of the struct's fields.
    pub const fn json_in_field_order(key: &'static str) -> Self {
        Self { encode: |content| serde_json::to_string(content).unwrap_or_default(), ..Self::json(key) }
    }
}

impl AnnotationRecord<Vec<String>> {
    /// Stored as names that are separated by commas.
    pub const fn list(key: &'static str) -> Self {
        Self {
            key,
            decode: |text| Some(text.split(',').filter(|name| !name.is_empty()).map(Into::into).collect()),
            encode: |names| names.join(","),
        }
    }
}

impl<T> AnnotationRecord<T> {
    /// Whether the object has been adopted. A record that cannot be read still shows that.
    pub fn exists(&self, object: &Meta) -> bool {
        object.annotations.contains(self.key)
    }

    /// `None` if the record is missing or cannot be read.
    pub fn read(&self, object: &Meta) -> Option<T> {
        (self.decode)(object.annotations.get(self.key)?)
    }

    /// Like [`Self::read`], for a whole object as JSON.
    pub fn read_json(&self, object: &Value) -> Option<T> {
        (self.decode)(object["metadata"]["annotations"][self.key].as_str()?)
    }

    /// The key and value of the annotation that holds `content`.
    pub fn annotation(&self, content: &T) -> (String, String) {
        (self.key.to_owned(), (self.encode)(content))
    }

    /// Puts the record into a whole object or a merge patch, so that one write stores it with what it describes.
    pub fn write(&self, object: &mut Value, content: &T) {
        let (key, text) = self.annotation(content);
        object_at(object, &["metadata", "annotations"]).insert(key, text.into());
    }
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;

    use super::*;

    #[derive(Debug, PartialEq, Deserialize, Serialize)]
    struct Found {
        version: u8,
        dormant: bool,
    }

    fn stored<T: PartialEq + std::fmt::Debug>(record: &AnnotationRecord<T>, content: &T) -> Value {
        let mut object = json!({"metadata": {"annotations": {"other": "kept"}}});
        record.write(&mut object, content);
        assert_eq!(record.read_json(&object).as_ref(), Some(content));
        assert_eq!(record.read(&Meta::deserialize(&object["metadata"]).unwrap()).as_ref(), Some(content));
        assert_eq!(object["metadata"]["annotations"]["other"], "kept");
        object["metadata"]["annotations"]["k"].clone()
    }

    #[test]
    fn each_format_is_stored_as_released_versions_stored_it() {
        let found = Found { version: 1, dormant: true };
        assert_eq!(stored(&AnnotationRecord::json("k"), &found), r#"{"dormant":true,"version":1}"#);
        assert_eq!(stored(&AnnotationRecord::json_in_field_order("k"), &found), r#"{"version":1,"dormant":true}"#);
        assert_eq!(stored(&AnnotationRecord::list("k"), &vec!["a".into(), "b".into()]), "a,b");
        assert_eq!(stored(&AnnotationRecord::list("k"), &Vec::new()), "");
    }

    #[test]
    fn a_damaged_record_is_not_a_first_sight() {
        let record = AnnotationRecord::<Found>::json("k");
        let damaged = Meta { annotations: [("k", "{")].into_iter().collect(), ..Meta::default() };
        assert_eq!((record.exists(&damaged), record.read(&damaged)), (true, None));
        assert!(!record.exists(&Meta::default()));
    }
}
