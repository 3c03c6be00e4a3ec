//! Saves a cluster's objects as lines of text, and puts them into another cluster as they were.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use crate::{Cluster, name, text};

/// The object as one line of a recording.
pub fn recorded_line(mut object: Value) -> String {
    let metadata = object["metadata"].as_object_mut().expect("an object has no metadata");
    metadata.retain(|field, _| field != "managedFields" && field != "resourceVersion");
    format!("{object}\n")
}

impl Cluster {
    /// Writes straight into etcd, so that the object keeps its UID, generation and status, and meets no admission.
    #[track_caller]
    pub fn store(&self, object: &Value) {
        let resource = self.api_of(object);
        let (group, _) = text(&object["apiVersion"]).split_once('/').unwrap_or_default();
        let folder = match resource.plural() {
            "services" => "services/specs".into(),
            "endpoints" => "services/endpoints".into(),
            plural if group.contains('.') => format!("{group}/{plural}"),
            plural => plural.into(),
        };
        let key = format!("/registry/{folder}/{}/{}", text(&object["metadata"]["namespace"]), name(object));
        let [key, value] = [key.replace("//", "/"), object.to_string()].map(|text| BASE64_STANDARD.encode(text));
        let put = json!({"key": key, "value": value}).to_string();
        self.etcd().send("POST", "/v3/kv/put", "application/json", put.into()).expect("cannot write to etcd");
        resource.wait_for(name(object), |_| true);
    }
}
