//! Keeps the ValidatingAdmissionPolicy and its binding, where the cluster serves them.
//!
//! No manifest holds them, because manifests must apply to every Kubernetes version and the policy follows the pools.

use std::{collections::BTreeSet, time::Duration};

use anyhow::Result;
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

/// No object appears to tell that an upgraded cluster serves the kinds.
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

/// Ours exists for as long as the manager is installed.
#[derive(PartialEq, Deserialize)]
struct WebhookConfiguration {}

impl Record for WebhookConfiguration {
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
        .watch(watch::<WebhookConfiguration>(configuration(AdmissionPhase::Validating).1))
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
    if view.get::<WebhookConfiguration>(configuration(AdmissionPhase::Validating).1).is_none() {
        return Ok(plan);
    }
    if !view.is_synced::<ValidatingAdmissionPolicy>() || !view.is_synced::<ValidatingAdmissionPolicyBinding>() {
        plan.requeue_at(time::after(view.now(), WHILE_NOT_SERVED));
        return Ok(plan);
    }
    plan.then_all(keep::<false>(&expressions::policy_spec(&pool_label_keys(view)), view)?);
    plan.then_all(keep::<true>(&json!({"policyName": NAME, "validationActions": ["Deny"]}), view)?);
    Ok(plan)
}

/// Fields that `spec` does not name stay, whether they are the server's defaults or an operator's selectors.
fn keep<const IS_BINDING: bool>(spec: &Value, view: &View<'_>) -> Result<Option<Change>> {
    const REASON: &str = "no node may change its own pool, even while the manager is down";
    let Some(stored) = view.get::<PolicyOrBinding<IS_BINDING>>(NAME) else {
        let object = json!({"metadata": {"name": NAME, "ownerReferences": installation::owners(view)?}, "spec": spec});
        return Ok(Some(Change::create_by_name(PolicyOrBinding::<IS_BINDING>::KIND, object, REASON)));
    };
    let mut wanted = stored.spec.clone();
    json_patch::merge(&mut wanted, spec);
    Ok((wanted != stored.spec).then(|| Change::merge(&stored, json!({"spec": spec}), REASON)))
}
