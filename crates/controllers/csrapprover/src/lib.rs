//! Approves the certificate requests of edge components, for requesters that are entitled to the identity they ask for.

mod flags;
mod pkcs10;
mod policy;
mod request;
mod shape;
#[cfg(test)]
mod tests;

use anyhow::Result;
use serde_json::{Value, json};
use yurt_api::{Key, Kind, Object, condition::whole_seconds, json, kind::CERTIFICATE_SIGNING_REQUEST as CSR};
use yurt_runtime::{
    Change, Controller, Declaration, Gauge, Grant, Plan, Reconciler, Registration, Sample, Settings, Verb, View, Watch,
};

use crate::{
    policy::{Policy, Verdict},
    request::SigningRequest,
    shape::{CLIENT_SIGNER, SERVING_SIGNER, Shape},
};

pub const CONTROLLERS: &[Registration] = &[Registration::of::<CsrApprover>()];

/// Exists only in RBAC, where approving needs a right on the request's signer.
const SIGNER: &Kind = &Kind::cluster("certificates.k8s.io", "v1", "Signer", "signers");

const PENDING: Gauge = Gauge {
    name: "yurt_manager_pending_certificate_requests",
    help: "Certificate requests of edge components that are neither approved nor denied.",
    labels: &["shape"],
    measure: count_pending,
};

struct CsrApprover;

impl Controller for CsrApprover {
    const NAME: &'static str = "csr-approver-controller";
    const ALIASES: &'static [&'static str] = &["csrapprover"];
    const ABOUT: &'static str = "Approves the certificate requests of yurthub, Raven and the tunnel";
    const WORKERS: Option<(&'static str, u16)> = Some(("csr-approver", 3));
    type Flags = flags::Flags;

    fn declare(flags: Self::Flags, settings: &Settings) -> Result<Declaration> {
        let policy = flags.into_policy(settings)?;
        let reconciler = Reconciler::new(Self::NAME, move |key, view| plan(&policy, key, view))
            .watch(Watch::<SigningRequest>::all().wakes_itself());
        Ok(Declaration::new()
            .reconciler(reconciler)
            .gauge(PENDING)
            .may(Grant::new(&[Verb::Get], CSR))
            .may(Grant::new(&[Verb::Update], CSR).on("approval"))
            .may(Grant::new(&[Verb::Approve], SIGNER).named(CLIENT_SIGNER))
            .may(Grant::new(&[Verb::Approve], SIGNER).named(SERVING_SIGNER)))
    }
}

fn plan(policy: &Policy, key: &Key, view: &View<'_>) -> Result<Plan> {
    let mut plan = Plan::new();
    let Some(cached) = view.get::<SigningRequest>(key) else { return Ok(plan) };
    match cached.open.as_deref().map(|request| policy.judge(request)) {
        None => {}
        Some(Verdict::Decline { reason, why }) => plan.warn(&cached, reason, format!("Left Pending: {why}")),
        // Kubernetes 1.18 takes no patch on `approval`, so the whole object is written back.
        Some(Verdict::Approve(shape)) => {
            let Some(whole) = view.fetch(CSR, key)? else { return Ok(plan) };
            // Another request may have taken the name since the cache looked. Its own event will bring it here.
            if Object::<SigningRequest>::from_value(whole)?.body == cached.body {
                let reason = format!("its requester may have the {}", shape.description());
                plan.then(Change::replace(CSR, approved(whole, shape, view), reason).on("approval"));
            }
        }
    }
    Ok(plan)
}

fn approved(whole: &Value, shape: Shape, view: &View<'_>) -> Value {
    let mut conditions = json::items(&whole["status"]["conditions"]).to_vec();
    conditions.push(json!({
        "type": "Approved",
        "status": "True",
        "reason": "AutoApproved",
        "message": format!("Auto approving {}", shape.description()),
        "lastUpdateTime": whole_seconds(view.now()),
    }));
    let mut approved = whole.clone();
    json::object_at(&mut approved, &["status"]).insert("conditions".into(), conditions.into());
    approved
}

fn count_pending(view: &View<'_>) -> Vec<Sample> {
    let requests = view.list::<SigningRequest>();
    let shapes: Vec<_> = requests.iter().filter_map(|request| request.open.as_ref()).map(|open| open.shape).collect();
    let series = Shape::ALL.map(Some).into_iter().chain([None]).map(|shape| {
        Sample::new(&[shape.map_or("unknown", Shape::label)], shapes.iter().filter(|found| **found == shape).count())
    });
    series.collect()
}
