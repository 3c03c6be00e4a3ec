//! ConversionReviews, answered in the version that they came in. They need no cache.

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json, value::RawValue};
use yurt_api::{
    conversion::AnnotationFit,
    crd::CustomKind,
    extent::{self, JsonExtent},
    field::FieldError,
    json,
};
use yurt_runtime::admission;

use super::{Rejection, bad_request};

/// A failure here fails a whole list, so it leaves room for what was stored past admission.
const MAX_VALUES: usize = extent::MAX_VALUES * 3 / 2;
/// No stored object is shorter. A review of shorter ones would take many times its size to read.
const SHORTEST_OBJECT: usize = 32;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ConversionReview<'a> {
    api_version: String,
    #[serde(borrow)]
    request: ConversionRequest<'a>,
}

#[derive(Deserialize)]
struct ConversionRequest<'a> {
    uid: String,
    #[serde(rename = "desiredAPIVersion")]
    desired_api_version: String,
    #[serde(borrow)]
    objects: Vec<RawObject<'a>>,
}

#[derive(Deserialize)]
#[serde(try_from = "&'a RawValue", bound = "'de: 'a")]
struct RawObject<'a>(&'a str);

impl<'a> TryFrom<&'a RawValue> for RawObject<'a> {
    type Error = &'static str;

    fn try_from(object: &'a RawValue) -> Result<Self, Self::Error> {
        (object.get().len() >= SHORTEST_OBJECT).then(|| Self(object.get())).ok_or("an item is not an object of ours")
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct AnsweredConversionReview {
    api_version: String,
    kind: &'static str,
    response: ConversionResponse,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ConversionResponse {
    uid: String,
    result: Value,
    /// As text, so that only one object at a time is a tree in memory.
    converted_objects: Vec<Box<RawValue>>,
}

pub(super) fn answer(body: &[u8], kinds: &[&CustomKind]) -> Result<String, Rejection> {
    let ConversionReview { api_version, request } = serde_json::from_slice(body).map_err(bad_request)?;
    let converted =
        request.objects.iter().map(|object| convert(object.0, &request.desired_api_version, kinds)).collect();
    let (result, converted_objects) = match converted {
        Ok(objects) => (json!({"status": "Success"}), objects),
        Err(error) => (json!({"status": "Failure", "message": format!("{error:#}")}), Vec::new()),
    };
    let response = ConversionResponse { uid: request.uid, result, converted_objects };
    serde_json::to_string(&AnsweredConversionReview { api_version, kind: "ConversionReview", response })
        .map_err(bad_request)
}

fn convert(object: &str, api_version: &str, kinds: &[&CustomKind]) -> Result<Box<RawValue>> {
    ensure!(JsonExtent::of(object).values <= MAX_VALUES, "an object holds more than {MAX_VALUES} values");
    let object = extent::fold(object)?;
    let (from, name) = (json::text(&object["apiVersion"]), json::text(&object["kind"]));
    let custom = kinds.iter().find(|custom| custom.kind.describes(from, name));
    let custom = custom.with_context(|| format!("{name:?} in {from:?} is not a kind that we convert"))?;
    Ok(extent::unfold(&custom.convert(object, api_version)?)?)
}

/// Objects to a write after which another version has no room for the object. One that had none may stay so.
pub(super) fn check_fit(custom: &CustomKind, request: &admission::AdmissionRequest) -> Option<FieldError> {
    let fit = |object: &str| {
        let object = (JsonExtent::of(object).values <= MAX_VALUES).then(|| extent::fold(object).ok()).flatten();
        object.map_or(AnnotationFit::Roomy, |object| custom.fit(&object))
    };
    let new = fit(request.raw_object());
    let problem = "too large: in another API version the fields that it lacks travel in annotations, and these \
                   would not fit in 256 KiB even when compressed; split the object, or shorten its annotations";
    (new > AnnotationFit::Roomy && request.raw_old_object().is_none_or(|old| new > fit(old)))
        .then(|| FieldError::new("spec", problem))
}
