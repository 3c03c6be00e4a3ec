//! Keeps a converted object's annotations within the API server's limit, past which it fails the whole list.
//!
//! What a conversion put there is compressed. If that is not enough the largest values are replaced by the text
//! [`keys::TOO_LARGE`]. Their keys stay, so that server-side apply sees this too. Such an object can be read, but it cannot
//! be converted back.

use std::borrow::Cow;

use base64::{Engine, prelude::BASE64_STANDARD};
use miniz_oxide::{deflate::compress_to_vec, inflate::decompress_to_vec_with_limit};
use serde_json::{Map, Value};

use super::marks;
use crate::{
    extent::{JsonExtent, MAX_VALUES},
    json, keys,
    names::MAX_ANNOTATION_BYTES,
};

/// Leaves room for the status, which grows without passing admission.
const ROOMY_BYTES: usize = MAX_ANNOTATION_BYTES - 4 * 1024;
/// Above the largest request that the API server takes.
const MAX_INFLATED_BYTES: usize = 4 << 20;
const COMPRESSION_LEVEL: u8 = 6;
/// Begins a compressed value.
const DEFLATED: &str = "deflate:";

/// How an object's annotations fit within the limit, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum AnnotationFit {
    Roomy,
    Tight,
    Cut,
}

impl AnnotationFit {
    pub(super) fn of(object: &Value) -> Self {
        match object["metadata"]["annotations"].as_object() {
            Some(annotations) if annotations.values().any(|value| value == keys::TOO_LARGE) => Self::Cut,
            Some(annotations) if bytes(annotations) > ROOMY_BYTES => Self::Tight,
            _ => Self::Roomy,
        }
    }
}

fn bytes(annotations: &Map<String, Value>) -> usize {
    annotations.iter().map(|(key, value)| key.len() + json::text(value).len()).sum()
}

fn annotations(object: &mut Value) -> Option<&mut Map<String, Value>> {
    object.pointer_mut("/metadata/annotations")?.as_object_mut()
}

/// The values of the annotations that conversions write.
fn converted_values(annotations: &mut Map<String, Value>) -> impl Iterator<Item = &mut Value> {
    let is_parked_or_carried = |name: &str| name.starts_with("parked-") || name.starts_with("carried-");
    let ours = annotations.iter_mut().filter(move |(key, _)| {
        *key == keys::ENDPOINT_FIELDS || key.strip_prefix(keys::FLEET_PREFIX).is_some_and(is_parked_or_carried)
    });
    ours.map(|(_, value)| value)
}

pub(super) fn pack(object: &mut Value) {
    let Some(annotations) = annotations(object).filter(|annotations| bytes(annotations) > ROOMY_BYTES) else { return };
    for value in converted_values(annotations) {
        let text = json::text(value);
        let deflated = BASE64_STANDARD.encode(compress_to_vec(text.as_bytes(), COMPRESSION_LEVEL));
        if DEFLATED.len() + deflated.len() < text.len() && can_be_inflated(text) {
            *value = format!("{DEFLATED}{deflated}").into();
        }
    }

    let mut excess = bytes(annotations).saturating_sub(MAX_ANNOTATION_BYTES);
    let mut values: Vec<&mut Value> = annotations.values_mut().collect();
    values.sort_by_key(|value| json::text(value).len());
    while excess > 0
        && let Some(value) = values.pop()
        && let Some(saved) = json::text(value).len().checked_sub(keys::TOO_LARGE.len())
    {
        excess = excess.saturating_sub(saved);
        *value = keys::TOO_LARGE.into();
    }
    // Even the keys are too large, so they go too. The lists of marks stay, because they are in every fragment that
    // server-side apply sends, and so it sees that the object was cut.
    if excess > 0 {
        annotations.retain(|key, _| marks::is_list(key));
        annotations.values_mut().for_each(|value| *value = keys::TOO_LARGE.into());
        annotations.insert(format!("{}parked-rest", keys::FLEET_PREFIX), keys::TOO_LARGE.into());
    }
}

pub(super) fn unpack(object: &mut Value) {
    for value in annotations(object).into_iter().flat_map(converted_values) {
        if let Cow::Owned(text) = inflated(json::text(value)) {
            *value = text.into();
        }
    }
}

fn can_be_inflated(text: &str) -> bool {
    text.len() <= MAX_INFLATED_BYTES && JsonExtent::of(text).values <= 2 * MAX_VALUES
}

/// The text of an annotation that a conversion wrote. Users can edit it, so a broken one is left as it is.
pub(crate) fn inflated(text: &str) -> Cow<'_, str> {
    let inflate = |encoded: &str| {
        let bytes = decompress_to_vec_with_limit(&BASE64_STANDARD.decode(encoded).ok()?, MAX_INFLATED_BYTES).ok()?;
        String::from_utf8(bytes).ok().filter(|text| can_be_inflated(text))
    };
    text.strip_prefix(DEFLATED).and_then(inflate).map_or(Cow::Borrowed(text), Cow::Owned)
}
