//! Keeps the ValidatingAdmissionPolicy and its binding, where the cluster serves them.
//!
//! No manifest holds them, because manifests must apply to every Kubernetes version and the policy follows the pools.

use std::{collections::BTreeSet, time::Duration};

use anyhow::Result;
use k8s_openapi::{api::admissionregistration::v1, apimachinery::pkg::apis::meta::v1::ObjectMeta};
use serde::Deserialize;
use serde_json::{Value, json};
use yurt_api::{
    Key, Kind, Record,
    kind::{ADMISSION_POLICY, ADMISSION_POLICY_BINDING, VALIDATING_WEBHOOKS},
    nodepool::NodePool,
    time,
};
use yurt_kubernetes::cached::node::SELF_EDIT_POLICY as NAME;
use yurt_runtime::{
    Change, Declaration, Grant, Plan, Reconciler, Selection, View, Watch,
    admission::{AdmissionPhase, configuration},
    installation,
};

use super::{expressions, label_keys_of, pool_label_keys};

/// How often to check whether the cluster has been upgraded to serve these kinds. No watch would tell us.
const WHILE_NOT_SERVED: Duration = Duration::from_mins(1);

#[derive(PartialEq, Deserialize)]
struct PolicyOrBinding<const IS_BINDING: bool> {
    #[serde(default)]
    spec: Value,
}

impl<const IS_BINDING: bool> Record for PolicyOrBinding<IS_BINDING> {
    const KIND: &'static Kind = if IS_BINDING { ADMISSION_POLICY_BINDING } else { ADMISSION_POLICY };
}

type ValidatingAdmissionPolicy = PolicyOrBinding<false>;
type ValidatingAdmissionPolicyBinding = PolicyOrBinding<true>;

/// Our webhook configuration, whose existence shows that the manager is still installed.
#[derive(PartialEq, Deserialize)]
struct ValidatingWebhookConfiguration {}

impl Record for ValidatingWebhookConfiguration {
    const KIND: &'static Kind = VALIDATING_WEBHOOKS;
}

pub(crate) fn declare(declaration: Declaration) -> Declaration {
    let pools = Watch::<NodePool>::all().optional().enqueues(|delta, _, enqueue| {
        let [old, new] = [delta.old, delta.new]
            .map(|pool| pool.into_iter().flat_map(|pool| label_keys_of(pool)).collect::<BTreeSet<_>>());
        enqueue.all((old != new).then(|| Key::cluster(NAME)));
    });
    let reconciler = Reconciler::new("node-admission-policy", |_, view| plan(view))
        .watch(watch::<ValidatingAdmissionPolicy>(NAME).optional())
        .watch(watch::<ValidatingAdmissionPolicyBinding>(NAME).optional())
        .watch(watch::<ValidatingWebhookConfiguration>(configuration(AdmissionPhase::Validating).1))
        .watch(pools);
    declaration
        .reconciler(reconciler)
        .may(Grant::create_by_name(ADMISSION_POLICY, NAME))
        .may(Grant::create_by_name(ADMISSION_POLICY_BINDING, NAME))
        .may(installation::grant())
}

fn watch<R: Record>(name: &str) -> Watch<R> {
    Watch::only(Selection::all().named(name)).enqueues(|_, _, enqueue| enqueue.key(Key::cluster(NAME)))
}

fn plan(view: &View<'_>) -> Result<Plan> {
    let mut plan = Plan::new();
    if view.get::<ValidatingWebhookConfiguration>(configuration(AdmissionPhase::Validating).1).is_none() {
        return Ok(plan);
    }
    if !view.is_synced::<ValidatingAdmissionPolicy>() || !view.is_synced::<ValidatingAdmissionPolicyBinding>() {
        plan.requeue_at(time::after(view.now(), WHILE_NOT_SERVED));
        return Ok(plan);
    }
    let spec = expressions::policy_spec(&pool_label_keys(view));
    let policy = |metadata| json!(v1::ValidatingAdmissionPolicy { metadata, spec: Some(spec.clone()), status: None });
    plan.then_all(keep::<false>(&json!(spec), policy, view)?);

    let spec = v1::ValidatingAdmissionPolicyBindingSpec {
        policy_name: Some(NAME.into()),
        validation_actions: Some(vec!["Deny".into()]),
        ..Default::default()
    };
    let binding = |metadata| json!(v1::ValidatingAdmissionPolicyBinding { metadata, spec: Some(spec.clone()) });
    plan.then_all(keep::<true>(&json!(spec), binding, view)?);
    Ok(plan)
}

/// Creates the object with `build`, or patches it. Fields that `spec` does not name stay, whether they are the server's
/// defaults or an operator's selectors.
fn keep<const IS_BINDING: bool>(
    spec: &Value,
    build: impl FnOnce(ObjectMeta) -> Value,
    view: &View<'_>,
) -> Result<Option<Change>> {
    const REASON: &str = "no node may change its own pool, even while the manager is down";
    let Some(stored) = view.get::<PolicyOrBinding<IS_BINDING>>(NAME) else {
        let owners = installation::owners(view)?.into_iter().map(Into::into).collect();
        let object =
            build(ObjectMeta { name: Some(NAME.into()), owner_references: Some(owners), ..ObjectMeta::default() });
        return Ok(Some(Change::create_by_name(PolicyOrBinding::<IS_BINDING>::KIND, object, REASON)));
    };
    let mut wanted = stored.spec.clone();
    json_patch::merge(&mut wanted, spec);
    Ok((wanted != stored.spec).then(|| Change::merge(&stored, json!({"spec": spec}), REASON)))
}
