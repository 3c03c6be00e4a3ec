//! The Pod webhook: keeps a pod that asks for it out of pools that have no pod network.

use anyhow::Result;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use yurt_api::{
    json::object_at,
    keys::{self, EXCLUDE_HOST_NETWORK_POOL},
    kind,
};
use yurt_runtime::{
    Controller, ControllerRole, Declaration, Hook, ManagerSettings,
    admission::{AdmissionRequest, AdmissionResponse, Operation},
};

pub(crate) struct PodWebhook;

impl Controller for PodWebhook {
    const NAME: &'static str = "pod";
    const ABOUT: &'static str = "Keeps annotated pods out of host-network pools";
    const ROLE: ControllerRole = ControllerRole::IndependentWebhook;

    type Flags = ();

    fn declare((): (), _: &ManagerSettings) -> Result<Declaration> {
        Ok(Declaration::new().hook(Hook::new(
            "mutate.core.v1.pod.openyurt.io",
            "/mutate-core-openyurt-io-v1-pod",
            kind::POD,
            &[Operation::Create],
            |request, _| admit(request),
        )))
    }
}

fn admit(request: &AdmissionRequest) -> Result<AdmissionResponse> {
    let pod = request.object::<IgnoredAny>()?;
    if !pod.meta.annotations.is_true(EXCLUDE_HOST_NETWORK_POOL) {
        return Ok(AdmissionResponse::admit());
    }
    let exclusion = json!({"key": keys::HOST_NETWORK, "operator": "NotIn", "values": ["true"]});
    request.admit_edited(|pod| {
        let path = ["spec", "affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution"];
        edit_list(pod, &path, "nodeSelectorTerms", |terms| {
            if terms.is_empty() {
                terms.push(json!({}));
            }
            // Terms are alternatives, so each one needs it.
            for term in terms {
                edit_list(term, &[], "matchExpressions", |expressions| {
                    if !expressions.contains(&exclusion) {
                        expressions.push(exclusion.clone());
                    }
                });
            }
        });
    })
}

fn edit_list(value: &mut Value, path: &[&str], field: &str, edit: impl FnOnce(&mut Vec<Value>)) {
    let parent = object_at(value, path);
    let mut list = if let Some(Value::Array(list)) = parent.remove(field) { list } else { Vec::new() };
    edit(&mut list);
    parent.insert(field.into(), list.into());
}
