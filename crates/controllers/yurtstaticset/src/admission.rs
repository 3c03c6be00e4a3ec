//! Defaults and validation.

use anyhow::Result;
use serde_json::{Value, json};
use yurt_api::{
    Key, Kind,
    field::FieldError,
    json,
    kind::POD,
    yurtstaticset::{Budget, KIND, MaxUnavailable, Strategy, YurtStaticSet},
};
use yurt_kubernetes::defaults::default_pod_spec;
use yurt_runtime::{
    FieldCheck, Hook, View,
    admission::{AdmissionRequest, AdmissionResponse, DryRun, Operation},
    client::ApiError,
};

use crate::spec;

/// The API server checks one of these as it would the template of any workload, and asks no quota or pod security.
pub(crate) const POD_TEMPLATE: &Kind = &Kind::namespaced("", "v1", "PodTemplate", "podtemplates");

const OPERATIONS: &[Operation] = &[Operation::Create, Operation::Update];

pub(crate) fn mutating() -> Hook {
    let path = "/mutate-apps-openyurt-io-v1alpha1-yurtstaticset";
    Hook::new("mutate.apps.v1alpha1.yurtstaticset.openyurt.io", path, KIND, OPERATIONS, mutate)
}

pub(crate) fn validating() -> Hook {
    let path = "/validate-apps-openyurt-io-v1alpha1-yurtstaticset";
    Hook::new("validate.apps.v1alpha1.yurtstaticset.openyurt.io", path, KIND, OPERATIONS, validate)
}

/// Brings `template` to the form in which the set `key` stores it.
pub(crate) fn default_template(template: &mut Value, key: &Key) {
    let metadata = json::object_at(template, &["metadata"]);
    metadata.insert("name".into(), key.name().into());
    metadata.insert("namespace".into(), key.namespace().into());
    if let Some(spec) = template.get_mut("spec") {
        default_pod_spec(spec);
    }
}

fn mutate(request: &AdmissionRequest, _: &View<'_>) -> Result<AdmissionResponse> {
    let set = request.object::<YurtStaticSet>()?;
    let written = &set.spec.upgrade_strategy;
    let name = Some(written.name.trim()).filter(|name| !name.is_empty());
    let name = name.unwrap_or(Strategy::AdvancedRollingUpdate.name());
    // Stored in the one spelling that upstream can read too.
    let budget = match &written.max_unavailable {
        Some(written) => written.budget().ok(),
        None => (Strategy::parse(name) == Some(Strategy::AdvancedRollingUpdate)).then_some(Budget::DEFAULT),
    };
    request.admit_edited(|object| {
        crate::pull_policy::record(object, &set, request.old_object().as_ref());
        let strategy = json::object_at(object, &["spec", "upgradeStrategy"]);
        strategy.insert("type".into(), name.into());
        strategy.extend(budget.map(|budget| ("maxUnavailable".into(), json!(MaxUnavailable::from(budget)))));
        let spec = json::object_at(object, &["spec"]);
        spec.insert("revisionHistoryLimit".into(), set.spec.revision_history_limit.unwrap_or(10).into());
        if let Some(template) = spec.get_mut("template").filter(|template| template.is_object()) {
            default_template(template, &Key::new(&request.namespace, set.meta.name()));
        }
    })
}

fn validate(request: &AdmissionRequest, view: &View<'_>) -> Result<AdmissionResponse> {
    let set = request.object::<YurtStaticSet>()?;
    let old = request.old_object::<YurtStaticSet>();
    // A set that was stored with a fault must stay repairable one field at a time, and deletable.
    let inherited = |fault: &FieldError| {
        old.as_ref().is_some_and(|old| spec::faults(old).contains(fault) && !spec::differs_at(&fault.path, old, &set))
    };
    let faults: Vec<_> = spec::faults(&set).into_iter().filter(|fault| !inherited(fault)).collect();
    if !faults.is_empty() {
        return Ok(AdmissionResponse::invalid(faults));
    }
    let fields =
        validate_fields(&set.spec.template, old.as_ref().map_or(&Value::Null, |old| &old.spec.template), view)?;
    let edited = old.is_none_or(|old| spec::differs_at(spec::TEMPLATE, &old, &set));
    let dry_run = edited.then(|| DryRun {
        kind: POD_TEMPLATE,
        object: json!({
            "metadata": {"generateName": "yurt-static-set-", "namespace": request.namespace},
            "template": set.spec.template,
        }),
        blame: Box::new(blame_template),
    });
    Ok(fields.if_creatable(dry_run))
}

/// By the fields of a Pod, because the template may be the whole file that a node runs.
fn validate_fields(template: &Value, stored: &Value, view: &View<'_>) -> Result<AdmissionResponse> {
    if template == stored {
        return Ok(AdmissionResponse::admit());
    }
    let mut check = FieldCheck::new(view);
    let names = check.names(POD)?;
    Ok(check.verdict(&names.unknown_in(spec::TEMPLATE, template), &names.unknown_in(spec::TEMPLATE, stored)))
}

fn blame_template(error: &ApiError) -> Vec<FieldError> {
    if error.causes.is_empty() {
        return vec![FieldError::new(spec::TEMPLATE, &error.message)];
    }
    error.causes.iter().map(|cause| FieldError::new(format!("spec.{}", cause.path), &cause.message)).collect()
}
