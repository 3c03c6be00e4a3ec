//! Stores objects faster than the API server would: it stores one, and copies of those bytes go straight into etcd.

use anyhow::{Context, Result, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use yurt_testbed::Client;

/// etcd takes 128 operations in a transaction.
pub(super) const BATCH: u32 = 100;

/// A stored object with markers in it.
pub(super) struct Model {
    key: Vec<u8>,
    stored: Vec<u8>,
    /// Where each marker stands in the key, and in the value.
    places: Vec<[Vec<usize>; 2]>,
}

impl Model {
    pub(super) fn read(etcd: &Client, key: &str, markers: &[&[u8]]) -> Result<Self> {
        let found = call(etcd, "range", &json!({"key": BASE64_STANDARD.encode(key)}))?;
        let stored = BASE64_STANDARD.decode(found["kvs"][0]["value"].as_str().context("the model is not in etcd")?)?;
        let find = |marker| [key.as_bytes(), &stored].map(|it| memchr::memmem::find_iter(it, marker).collect());
        let places: Vec<[Vec<_>; 2]> = markers.iter().map(find).collect();
        ensure!(places.iter().all(|[_, in_value]| !in_value.is_empty()), "{key} lacks a marker");
        Ok(Self { key: key.into(), stored, places })
    }

    /// One replacement for each marker, and as long, which keeps the protobuf's framing valid.
    pub(super) fn copy(&self, replacements: &[impl AsRef<[u8]>]) -> Value {
        let mut parts = [self.key.clone(), self.stored.clone()];
        for (places, text) in self.places.iter().zip(replacements.iter().map(AsRef::as_ref)) {
            for (part, starts) in parts.iter_mut().zip(places) {
                for start in starts {
                    part[*start..*start + text.len()].copy_from_slice(text);
                }
            }
        }
        let [key, value] = parts.map(|part| BASE64_STANDARD.encode(part));
        json!({"requestPut": {"key": key, "value": value}})
    }
}

/// At most [`BATCH`] copies.
pub(super) fn put(etcd: &Client, copies: impl Iterator<Item = Value>) -> Result<()> {
    call(etcd, "txn", &json!({"success": copies.collect::<Value>()})).map(drop)
}

fn call(etcd: &Client, operation: &str, request: &Value) -> Result<Value> {
    Ok(etcd.send("POST", &format!("/v3/kv/{operation}"), "application/json", request.to_string().into())?.body)
}
