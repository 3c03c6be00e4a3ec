//! Approves the certificate requests of edge components, if the requester is entitled to the identity that it asks for.
//!
//! A [`request`] is parsed by [`pkcs10`] and classified by its [`shape`] as it enters the cache. [`policy`] then
//! decides, as the [`flags`] direct. For a serving certificate, [`serving`] checks each [`host`] against those of the
//! [`api_servers`], the [`claimed_hosts`] of Nodes and Services, the [`tunnel`] servers and the [`allowed`] list.
//! [`watches`] has a pending request judged again when any of those changes.

mod allowed;
mod api_servers;
mod claimed_hosts;
mod flags;
mod host;
mod pkcs10;
mod policy;
mod reasons;
mod request;
mod serving;
mod shape;
mod status_rows;
#[cfg(test)]
mod tests;
mod tunnel;
mod watches;

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use k8s_openapi::{api::certificates::v1::CertificateSigningRequestCondition, apimachinery::pkg::apis::meta::v1::Time};
use serde_json::{Value, json};
use yurt_api::{Key, Kind, Object, json, kind::CERTIFICATE_SIGNING_REQUEST as CSR, reason::Reports};
use yurt_runtime::{
    Change, Controller, Declaration, Event, Gauge, GaugeSample, Grant, ManagerSettings, Plan, Reconciler, Registration,
    Verb, View, status_rows::Explains, status_rows::StatusKind,
};

use crate::{
    policy::{Approval, ApprovalPolicy, ApprovalRule, PendingCause},
    request::{CertificateSigningRequest, PendingRequest},
    shape::{CLIENT_SIGNER, RequestShape, SERVING_SIGNER},
};

pub const CONTROLLERS: &[Registration] = &[Registration::of::<CsrApprover>()];

/// Exists only in RBAC, where approving needs a right on the request's signer.
const SIGNER: &Kind = &Kind::cluster("certificates.k8s.io", "v1", "Signer", "signers");

/// How soon a request is judged again while an object that has a say cannot be read.
const RECHECK: Duration = Duration::from_mins(1);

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
    const REPORTS: &'static [&'static Reports] = &[reasons::REPORTS];
    const STATUS_KINDS: &'static [StatusKind] = status_rows::KINDS;
    type Flags = flags::Flags;

    fn declare(flags: Self::Flags, settings: &ManagerSettings) -> Result<Declaration> {
        let policy = Arc::new(flags.into_policy(settings)?);
        let reconciler = |name, is_for_tunnel_servers: bool| {
            let is_its = move |request: &PendingRequest| request.is_for_tunnel_server() == is_for_tunnel_servers;
            let own = policy.clone();
            let reconciler = Reconciler::new(name, move |key, view| plan(&own, is_its, key, view))
                .explains(Explains::Object(yurt_api::kind::CERTIFICATE_SIGNING_REQUEST))
                .watch(watches::requests(is_its));
            match policy.rule {
                ApprovalRule::Shape => reconciler,
                ApprovalRule::Requester if is_for_tunnel_servers => {
                    watches::with_owners(reconciler).watch(watches::gateways())
                }
                ApprovalRule::Requester => watches::with_owners(reconciler),
            }
        };
        Ok(Declaration::new()
            .reconciler(reconciler(Self::NAME, false))
            // A reconciler of its own, so that trouble with Gateways cannot keep a node from its certificates.
            .reconciler(reconciler("csr-approver-tunnel", true))
            .gauge(PENDING)
            .may(Grant::new(&[Verb::Get], CSR))
            .may(Grant::new(&[Verb::Update], CSR).on("approval"))
            .may(Grant::new(&[Verb::Approve], SIGNER).named(CLIENT_SIGNER))
            .may(Grant::new(&[Verb::Approve], SIGNER).named(SERVING_SIGNER)))
    }
}

fn plan(policy: &ApprovalPolicy, is_its: impl Fn(&PendingRequest) -> bool, key: &Key, view: &View<'_>) -> Result<Plan> {
    let mut plan = Plan::new();
    let Some(cached) = view.get::<CertificateSigningRequest>(key) else { return Ok(plan) };
    let Some(request) = cached.pending.as_deref().filter(|request| is_its(request)) else { return Ok(plan) };
    let (who, identity) = (&request.requester.name, &request.identity);
    let asked = format!("{who:?} asked for {:?} in {:?}", identity.common_name, identity.organizations);
    match policy.judge(request, cached.meta.created, view) {
        Err(PendingCause { reason, why, needs_recheck }) => {
            // The cause goes first, because a long subject is cut off.
            plan.warn(&cached, reason, format!("Left Pending: {why}. {asked}"));
            if needs_recheck {
                plan.requeue_at(view.now().checked_add(RECHECK)?);
            }
        }
        // Kubernetes 1.18 takes no patch on `approval`, so the whole object is written back.
        Ok(Approval { shape, is_node_unverified }) => {
            let Some(whole) = view.fetch(CSR, key)? else { return Ok(plan) };
            // Another request may have taken the name since the cache looked. Its own event will bring it here.
            if Object::<CertificateSigningRequest>::from_value(whole)?.body == cached.body {
                let reason = format!("its requester may have the {}", shape.description());
                let mut approval = Change::replace(CSR, approved(whole, shape, view), reason).on("approval");
                if is_node_unverified {
                    let message = format!("Approved, though its credentials do not name the pod's node. {asked}");
                    approval = approval.announce(Event::warning(&cached, reasons::NODE_NOT_VERIFIED, message));
                }
                plan.then(approval);
            }
        }
    }
    Ok(plan)
}

fn approved(whole: &Value, shape: RequestShape, view: &View<'_>) -> Value {
    let mut conditions = json::items(&whole["status"]["conditions"]).to_vec();
    conditions.push(json!(CertificateSigningRequestCondition {
        type_: reasons::APPROVED.to_string(),
        status: "True".into(),
        reason: Some(reasons::AUTO_APPROVED.to_string()),
        message: Some(format!("Auto approving {}", shape.description())),
        last_update_time: Some(Time(view.now())),
        last_transition_time: None,
    }));
    let mut approved = whole.clone();
    json::object_at(&mut approved, &["status"]).insert("conditions".into(), conditions.into());
    approved
}

fn count_pending(view: &View<'_>) -> Vec<GaugeSample> {
    let requests = view.list::<CertificateSigningRequest>();
    let shapes: Vec<_> =
        requests.iter().filter_map(|request| request.pending.as_ref()).map(|pending| pending.shape).collect();
    let series = RequestShape::ALL.map(Some).into_iter().chain([None]).map(|shape| {
        GaugeSample::new(
            &[shape.map_or("unknown", RequestShape::label)],
            shapes.iter().filter(|found| **found == shape).count(),
        )
    });
    series.collect()
}
