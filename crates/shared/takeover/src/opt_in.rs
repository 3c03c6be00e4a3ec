//! How a user asks the manager to act on something that a takeover left alone.

use std::fmt;

use serde_json::Value;
use yurt_api::{Meta, json::object_at};

/// An annotation that a user sets to `true`. It is displayed as the argument for `kubectl annotate`.
pub struct OptIn(&'static str);

impl OptIn {
    pub const fn new(key: &'static str) -> Self {
        Self(key)
    }

    pub fn is_given(&self, object: &Meta) -> bool {
        object.annotations.is_true(self.0)
    }

    /// Whether a whole object lacks the annotation. One that is set to `false` is not missing.
    pub fn is_missing(&self, object: &Value) -> bool {
        object["metadata"]["annotations"][self.0].is_null()
    }

    /// Sets it on a whole object, for a webhook that takes a user's edit as the request.
    pub fn give(&self, object: &mut Value) {
        object_at(object, &["metadata", "annotations"]).insert(self.0.into(), "true".into());
    }
}

impl fmt::Display for OptIn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}=true", self.0)
    }
}
