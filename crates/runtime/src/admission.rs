//! Admission webhooks as pure functions. The `yurt-webhook` crate serves them.

use std::collections::BTreeMap;

use anyhow::Result;
use json_patch::{PatchOperation, ReplaceOperation, jsonptr::Pointer};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, value::RawValue};
use yurt_api::{
    DecodeError, Kind, Object, Record,
    extent::{Extent, MAX_DEPTH, MAX_VALUES},
    field::FieldError,
    json, kind,
};

use crate::{
    ReviewClient, View, Watch,
    cache::{Cache, WatchSource},
    client::ApiError,
    drive::{self, QueryReader},
    warning::{ObjectEdit, WarningCheck},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Operation {
    Create,
    Update,
    Delete,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AdmissionPhase {
    Mutating,
    Validating,
}

/// The webhook configuration that holds the hooks of one phase.
pub fn configuration(phase: AdmissionPhase) -> (&'static Kind, &'static str) {
    match phase {
        AdmissionPhase::Mutating => (kind::MUTATING_WEBHOOKS, "yurt-manager-mutating-webhook-configuration"),
        AdmissionPhase::Validating => (kind::VALIDATING_WEBHOOKS, "yurt-manager-validating-webhook-configuration"),
    }
}

type Handler = Box<dyn Fn(&AdmissionRequest, &View<'_>) -> Result<AdmissionResponse> + Send + Sync>;

/// One entry of a webhook configuration, and the function behind it.
pub struct Hook {
    pub phase: AdmissionPhase,
    pub name: &'static str,
    pub path: &'static str,
    pub kind: &'static Kind,
    pub operations: &'static [Operation],
    /// The part of the kind that it judges instead of the object itself, such as `status`.
    pub subresource: Option<&'static str>,
    /// CEL that is true for the requests that are worth a call. Only newer API servers are given it.
    pub match_condition: Option<String>,
    pub(crate) sources: Vec<WatchSource>,
    handler: Handler,
    warning_checks: Vec<WarningCheck>,
    guarded_annotation: Option<&'static str>,
}

impl Hook {
    /// The phase is that of the path, which starts with `/mutate-` or `/validate-`.
    pub fn new(
        name: &'static str,
        path: &'static str,
        kind: &'static Kind,
        operations: &'static [Operation],
        handler: impl Fn(&AdmissionRequest, &View<'_>) -> Result<AdmissionResponse> + Send + Sync + 'static,
    ) -> Self {
        let phase = if path.starts_with("/mutate-") { AdmissionPhase::Mutating } else { AdmissionPhase::Validating };
        let handler = Box::new(handler);
        let (sources, warning_checks) = (Vec::new(), Vec::new());
        Self {
            phase,
            name,
            path,
            kind,
            operations,
            subresource: None,
            match_condition: None,
            guarded_annotation: None,
            sources,
            handler,
            warning_checks,
        }
    }

    pub fn on(self, subresource: &'static str) -> Self {
        Self { subresource: Some(subresource), ..self }
    }

    /// The handler must admit whatever `condition` would have kept from it.
    pub fn only_if(self, condition: String) -> Self {
        Self { match_condition: Some(condition), ..self }
    }

    /// The resource as a webhook's rule spells it.
    pub fn resource(&self) -> String {
        self.subresource.map_or_else(|| self.kind.plural.to_owned(), |part| format!("{}/{part}", self.kind.plural))
    }

    /// Adds warnings to the requests that the handler admits. `check` can neither refuse nor fetch, and is ignored if
    /// it reads a kind that is not cached whole.
    pub fn warns<B: DeserializeOwned>(
        mut self,
        check: impl Fn(&ObjectEdit<B>, &View<'_>) -> Vec<String> + Send + Sync + 'static,
    ) -> Self {
        self.warning_checks.push(WarningCheck::new(check));
        self
    }

    /// Caches a kind for the handler. Hooks answer before caches have synced; see [`View::is_synced`].
    pub fn reads<R: Record>(mut self, watch: Watch<R>) -> Self {
        self.sources.push(watch.into());
        self
    }

    /// Names an annotation that only the handler may change, so not an update that is too broken to reach it.
    pub fn guards(self, annotation: &'static str) -> Self {
        Self { guarded_annotation: Some(annotation), ..self }
    }

    /// A hook on a built-in kind admits the request unchanged when it cannot decide or cannot be reached.
    pub fn fails_open(&self) -> bool {
        self.kind.is_built_in()
    }

    /// Runs the handler for a caller of the webhook port, fetching what it asks for. Dry runs are left to the server.
    pub async fn judge(
        &self,
        request: &AdmissionRequest,
        cache: &Cache,
        client: &ReviewClient,
    ) -> Result<AdmissionResponse> {
        let reader = client.reader();
        let verdict = self.judge_with(request, cache, &reader, jiff::Timestamp::now()).await;
        reader.finish()?;
        verdict
    }

    pub async fn judge_with<R: QueryReader>(
        &self,
        request: &AdmissionRequest,
        cache: &Cache,
        reader: &R,
        now: jiff::Timestamp,
    ) -> Result<AdmissionResponse> {
        let decision = match request.check_extent() {
            Ok(()) => drive::decide(cache, reader, now, &[], |view| (self.handler)(request, view)).await,
            Err(excess) => Err(excess.into()),
        };
        let verdict = decision.and_then(|decision| {
            // The server has decoded a built-in kind before it asks.
            if !self.kind.is_built_in() {
                request.check_shapes(&decision.result.patch)?;
            }
            Ok(decision.result)
        });
        match verdict {
            Ok(verdict) if verdict.refusal.is_some() => Ok(verdict),
            Ok(verdict) => {
                let checks = self.warning_checks.iter();
                Ok(verdict.with_warnings(checks.flat_map(|check| check.run(request, cache, now, R::ANSWERS_ANYONE))))
            }
            Err(error) if self.fails_open() => Err(error),
            Err(error) => error.downcast::<DecodeError>().map(|unreadable| {
                // An object that was stored unreadable must be able to lose its finalizers.
                if request.keeps_body() && self.guarded_annotation.is_none_or(|key| request.keeps_annotation(key)) {
                    AdmissionResponse::admit().with_warnings([unreadable.to_string()])
                } else {
                    AdmissionResponse::invalid([unreadable.into()])
                }
            }),
        }
    }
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

    fn check_extent(&self) -> Result<(), DecodeError> {
        let object = self.raw_object();
        if has_too_many_values(object) {
            let problem = format!("the object holds more than {MAX_VALUES} values; split it");
            return Err(DecodeError { path: ".".into(), problem });
        }
        // Counting brackets is far quicker than following them, and settles it for most objects.
        if object.bytes().filter(|byte| matches!(byte, b'[' | b'{')).count() <= MAX_DEPTH
            || Extent::of(object).depth <= MAX_DEPTH
        {
            return Ok(());
        }
        body(object).into_iter().find(|(_, text)| Extent::of(text).depth > MAX_DEPTH).map_or(Ok(()), |(path, _)| {
            Err(DecodeError { path, problem: format!("nests more than {MAX_DEPTH} levels deep") })
        })
    }

    /// The schema is checked after defaulting, so a default that replaced a value of the wrong shape would hide it.
    fn check_shapes(&self, patch: &[PatchOperation]) -> Result<()> {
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
    fn keeps_body(&self) -> bool {
        self.operation == Operation::Update
            && self.old_object.as_deref().is_some_and(|old| body(old.get()) == body(self.raw_object()))
    }

    fn keeps_annotation(&self, key: &str) -> bool {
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
    object.len() > MAX_VALUES && Extent::of(object).values > MAX_VALUES
}

/// The text of each top-level field but `metadata`.
fn body(object: &str) -> BTreeMap<String, &str> {
    let fields: BTreeMap<String, &RawValue> = serde_json::from_str(object).unwrap_or_default();
    fields.into_iter().filter(|(name, _)| name != "metadata").map(|(name, value)| (name, value.get())).collect()
}

/// Why a request is refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", .errors.iter().map(ToString::to_string).collect::<Vec<_>>().join("; "))]
pub struct AdmissionDenial {
    /// 422 or 403.
    pub code: u16,
    pub errors: Vec<FieldError>,
}

/// An object that the API server must be willing to create for the request to be admitted.
///
/// Only a 400 or 422 refuses. Any other failure, or running out of time, admits with a warning. The server's own
/// warnings are passed on. What it says loses the words that are in `object` and not in the request.
pub struct DryRun {
    pub kind: &'static Kind,
    pub object: Value,
    /// Restates the server's complaint in terms of the admitted object.
    pub blame: DryRunErrorMapper,
}

pub type DryRunErrorMapper = Box<dyn Fn(&ApiError) -> Vec<FieldError> + Send + Sync>;

/// An answer names this many faults, and as many warnings. They quote the object, which may be huge.
const MAX_REMARKS: usize = 100;
const MAX_REMARK_BYTES: usize = 1024;

/// Drops the middle, because the cure comes last.
fn cut(remark: String) -> String {
    if remark.len() <= MAX_REMARK_BYTES {
        return remark;
    }
    let half = (MAX_REMARK_BYTES - '…'.len_utf8()) / 2;
    let (head, tail) = (remark.floor_char_boundary(half), remark.ceil_char_boundary(remark.len() - half));
    format!("{}…{}", &remark[..head], &remark[tail..])
}

/// A hook's answer. See [`View::may_name_others`] for what it may tell.
#[derive(Default)]
pub struct AdmissionResponse {
    pub refusal: Option<AdmissionDenial>,
    pub patch: json_patch::Patch,
    pub warnings: Vec<String>,
    pub dry_runs: Vec<DryRun>,
}

impl AdmissionResponse {
    pub fn admit() -> Self {
        Self::default()
    }

    /// Refuses with 422, unless there are no errors.
    pub fn invalid(errors: impl IntoIterator<Item = FieldError>) -> Self {
        Self::refuse(422, errors)
    }

    /// Refuses with 403, unless there are no errors.
    pub fn forbidden(errors: impl IntoIterator<Item = FieldError>) -> Self {
        Self::refuse(403, errors)
    }

    fn refuse(code: u16, errors: impl IntoIterator<Item = FieldError>) -> Self {
        let errors: Vec<_> = errors
            .into_iter()
            .take(MAX_REMARKS)
            .map(|FieldError { path, message }| FieldError { path: cut(path), message: cut(message) })
            .collect();
        Self { refusal: (!errors.is_empty()).then_some(AdmissionDenial { code, errors }), ..Self::default() }
    }

    /// Adds lines that kubectl shows to the user.
    pub fn with_warnings(mut self, warnings: impl IntoIterator<Item = String>) -> Self {
        self.warnings.extend(warnings.into_iter().map(cut).take(MAX_REMARKS.saturating_sub(self.warnings.len())));
        self
    }

    /// Goes on to another check, unless this one refuses. Neither may have a patch.
    pub fn and_then(self, next: impl FnOnce() -> Self) -> Self {
        if self.refusal.is_some() { self } else { next().with_warnings(self.warnings).if_creatable(self.dry_runs) }
    }

    pub fn if_creatable(mut self, dry_runs: impl IntoIterator<Item = DryRun>) -> Self {
        self.dry_runs.extend(dry_runs);
        self
    }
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
