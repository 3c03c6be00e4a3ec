//! A daemon's webhooks.

use serde::Deserialize;
use serde_json::{Value, json};
use yurt_api::{
    Labels, Object,
    field::FieldError,
    json,
    yurtappdaemon::{self, YurtAppDaemon},
};
use yurt_kubernetes::{content, defaults::default_pod_spec, selector::Selector};
use yurt_runtime::{
    Hook,
    admission::{AdmissionResponse, Operation},
};
use yurt_workloads::{AppKind, admission};

use crate::status::OPT_IN;

pub(crate) const WRITES: &[Operation] = &[Operation::Create, Operation::Update];
/// The fields of the template's spec that an update may change. The selector has a rule of its own.
const MUTABLE: [&str; 5] = ["replicas", "template", "strategy", "updateStrategy", "selector"];

pub(crate) fn defaulting() -> Hook {
    let (name, path) =
        ("mutate.apps.v1alpha1.yurtappdaemon.openyurt.io", "/mutate-apps-openyurt-io-v1alpha1-yurtappdaemon");
    Hook::new(name, path, yurtappdaemon::KIND, WRITES, |request, _| {
        // The stored spec may never have been defaulted, and filling it in is no edit by the user.
        let old = request.old_object::<Value>();
        let was_managed = old.as_ref().is_some_and(|old| OPT_IN.is_given(&old.meta));
        let old = old.map(|old| defaulted(old.body));
        request.admit_defaulted::<YurtAppDaemon>(|daemon| {
            fill_defaults(daemon);
            // Replacing it with the same file would drop the annotation.
            let has_lost_it = was_managed && OPT_IN.is_missing(daemon);
            if has_lost_it || old.is_none_or(|old| !content::equal(&old["spec"], &daemon["spec"])) {
                OPT_IN.give(daemon);
            }
        })
    })
}

/// The same as upstream's, or applying an unchanged file would look like an edit.
fn fill_defaults(daemon: &mut Value) {
    admission::default_history_limit(daemon);
    let selector = daemon["spec"].get("selector").cloned();
    let templates = daemon.pointer_mut("/spec/workloadTemplate").and_then(Value::as_object_mut);
    for spec in templates.into_iter().flatten().filter_map(|(_, template)| template.get_mut("spec")) {
        spec.pointer_mut("/template/spec").into_iter().for_each(default_pod_spec);
        let claims = spec.get_mut("volumeClaimTemplates").and_then(Value::as_array_mut).into_iter().flatten();
        for claim in claims.filter(|claim| claim.is_object()) {
            json::object_at(claim, &["status"]).entry("phase").or_insert(json!("Pending"));
        }
        if let Some((fields, selector)) = spec.as_object_mut().zip(selector.clone()) {
            fields.insert("selector".into(), selector);
        }
    }
}

pub(crate) fn validation() -> Hook {
    let (name, path) =
        ("validate.apps.v1alpha1.yurtappdaemon.openyurt.io", "/validate-apps-openyurt-io-v1alpha1-yurtappdaemon");
    admission::with_reads(Hook::new(name, path, yurtappdaemon::KIND, WRITES, |request, view| {
        let written = request.object::<YurtAppDaemon>()?;
        let daemon = with_defaults(request.object()?).unwrap_or(written);
        let old = request.old_object().and_then(with_defaults);
        let response =
            admission::validate(&YurtAppDaemon::app(&daemon), old.as_ref().map(YurtAppDaemon::app).as_ref(), view)?;
        let same_template = old.as_ref().is_some_and(|old| old.spec.workload_template == daemon.spec.workload_template);
        Ok(match check(&daemon, old.as_deref()) {
            Err(fault) if response.refusal.is_none() && !same_template => AdmissionResponse::invalid([fault]),
            _ => response,
        })
    }))
}

/// Either side of an update may have missed the defaulting hook, and that is no edit.
fn with_defaults(Object { meta, body }: Object<Value>) -> Option<Object<YurtAppDaemon>> {
    Some(Object { meta, body: YurtAppDaemon::deserialize(defaulted(body)).ok()? })
}

fn defaulted(mut daemon: Value) -> Value {
    fill_defaults(&mut daemon);
    daemon
}

/// The rules that a set does not have.
fn check(daemon: &YurtAppDaemon, old: Option<&YurtAppDaemon>) -> Result<(), FieldError> {
    let Some((_, field, template)) = daemon.spec.workload_template.chosen() else { return Ok(()) };
    let fault = |at: &str, problem: &str| Err(FieldError::new(format!("spec.workloadTemplate.{field}.{at}"), problem));
    if !daemon.spec.selector.matches(&Labels::deserialize(&template.metadata["labels"]).unwrap_or_default()) {
        return fault("metadata.labels", "give labels that spec.selector matches");
    }
    if template.spec["updateStrategy"]["rollingUpdate"]["partition"].is_number() {
        return fault("spec.updateStrategy.rollingUpdate.partition", "remove it; a RolloutPolicy updates in steps");
    }
    let fixed_part = |spec: &Value| {
        let mut spec = content::normal_form(spec);
        json::object_at(&mut spec, &[]).retain(|field, _| !MUTABLE.contains(&field.as_str()));
        spec
    };
    let before = old.and_then(|old| old.spec.workload_template.chosen());
    if before.is_some_and(|(.., before)| fixed_part(&before.spec) != fixed_part(&template.spec)) {
        return fault("spec", "only replicas, template and the strategy can change");
    }
    Ok(())
}
