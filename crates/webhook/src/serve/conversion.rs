//! ConversionReviews, answered in the version that they came in. They need no cache.

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::{
    Value, json,
    value::{RawValue, to_raw_value},
};
use yurt_api::{crd::CustomKind, json};

use super::{Rejection, bad_request};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Review<'a> {
    api_version: String,
    #[serde(borrow)]
    request: Request<'a>,
}

#[derive(Deserialize)]
struct Request<'a> {
    uid: String,
    #[serde(rename = "desiredAPIVersion")]
    desired_api_version: String,
    #[serde(borrow)]
    objects: Vec<&'a RawValue>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Answer {
    api_version: String,
    kind: &'static str,
    response: Response,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Response {
    uid: String,
    result: Value,
    /// As text, so that only one object at a time is a tree in memory.
    converted_objects: Vec<Box<RawValue>>,
}

pub(super) fn answer(body: &[u8], kinds: &[&CustomKind]) -> Result<String, Rejection> {
    let Review { api_version, request } = serde_json::from_slice(body).map_err(bad_request)?;
    let converted = request.objects.iter().map(|object| convert(object, &request.desired_api_version, kinds)).collect();
    let (result, converted_objects) = match converted {
        Ok(objects) => (json!({"status": "Success"}), objects),
        Err(error) => (json!({"status": "Failure", "message": format!("{error:#}")}), Vec::new()),
    };
    let response = Response { uid: request.uid, result, converted_objects };
    serde_json::to_string(&Answer { api_version, kind: "ConversionReview", response }).map_err(bad_request)
}

fn convert(object: &RawValue, api_version: &str, kinds: &[&CustomKind]) -> Result<Box<RawValue>> {
    let object: Value = serde_json::from_str(object.get())?;
    let (from, name) = (json::text(&object["apiVersion"]), json::text(&object["kind"]));
    let custom = kinds.iter().find(|custom| custom.kind.describes(from, name));
    let custom = custom.with_context(|| format!("{name:?} in {from:?} is not a kind that we convert"))?;
    Ok(to_raw_value(&custom.convert(object, api_version)?)?)
}
