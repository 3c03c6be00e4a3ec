//! Keeps `Gateway.status`: which endpoints are active, and what is routed to each member.

mod election;
mod idle;
mod subnets;

use anyhow::Result;
use serde_json::json;
use yurt_api::{
    Key, Object,
    condition::{Readiness, set_readiness},
    gateway::{self, Endpoint, Gateway, Status, Traffic},
    json::merge_diff,
    reason::Reports,
};
use yurt_kubernetes::cached::node::Node;
use yurt_runtime::{
    Change, Controller, CustomKinds, Declaration, Event, Gauge, GaugeSample, Grant, ManagerSettings, Plan, Reconciler,
    View, Watch,
    checks::Check,
    status_rows::{Explains, StatusKind},
};

pub(crate) use self::idle::explain_count;
#[cfg(test)]
pub(crate) use self::subnets::BLOCK_AFFINITY;
use crate::{
    FAMILY_ALIAS, admission,
    members::{BY_GATEWAY, enqueue_every_gateway, enqueue_gateways, gateway_of, internal_ip},
    public_service, reasons, settings,
};

pub(crate) struct PickupController;

impl Controller for PickupController {
    const NAME: &'static str = "gateway-pickup-controller";
    const ALIASES: &'static [&'static str] = &["gatewaypickup", FAMILY_ALIAS];
    const ABOUT: &'static str = "Elects each Gateway's active endpoints and lists its members' subnets";
    const WORKERS: Option<(&'static str, u16)> = Some(("gateway-pickup", 1));
    const DEFINES: CustomKinds = &[&gateway::DEFINITION];
    const REPORTS: &'static [&'static Reports] = &[reasons::REPORTS, yurt_api::condition::REPORTS];
    const CHECKS: &'static [Check] = crate::checks::CHECKS;
    const STATUS_KINDS: &'static [StatusKind] = crate::status_rows::KINDS;
    type Flags = ();

    fn declare((): (), _: &ManagerSettings) -> Result<Declaration> {
        let nodes = Watch::<Node>::all().index(&BY_GATEWAY).enqueues(|delta, _, enqueue| {
            if delta.changes(|node| (gateway_of(&node.meta), node.is_ready(), internal_ip(node), subnets::source(node)))
            {
                enqueue_gateways(&delta, enqueue);
            }
        });
        let reconciler = Reconciler::new("gateway-pickup", |key, view| Ok(plan(key, view)))
            .explains(Explains::Object(gateway::KIND))
            .watch(Watch::<Gateway>::all().enqueues_itself())
            .watch(nodes)
            .watch(subnets::watch_calico())
            .watch(public_service::watch_balancers())
            .watch(settings::watch(settings::SWITCHES, enqueue_every_gateway));
        Ok(Declaration::new()
            .reconciler(reconciler)
            .hook(admission::defaulting())
            .hook(yurt_warnings::for_any_kind(admission::validation()))
            .may(Grant::status(gateway::KIND))
            .gauge(Gauge {
                name: "yurt_manager_gateway_active_endpoints",
                help: "The active endpoints of a gateway, for each type that it should carry.",
                labels: &["gateway", "type"],
                measure: count_active,
            }))
    }
}

fn plan(key: &Key, view: &View<'_>) -> Plan {
    let mut plan = Plan::new();
    let Some(gateway) = view.get::<Gateway>(key) else { return plan };

    let fault = admission::faults(&gateway.spec).first().map(ToString::to_string);
    if let Some(fault) = &fault {
        plan.warn(&gateway, reasons::INVALID_SPEC, fault);
    }
    let mut wanted = Status {
        active_endpoints: election::elect(&gateway, view),
        nodes: Vec::new(),
        observed_generation: Some(gateway.meta.generation),
        conditions: gateway.status.conditions.clone(),
    };
    let missing: Vec<String> = (Traffic::ALL.into_iter())
        .filter(|traffic| is_expected(&gateway, *traffic, view) && wanted.active(*traffic).next().is_none())
        .map(|traffic| election::explain_no_endpoint(&gateway, traffic, view))
        .collect();
    set_readiness(&mut wanted.conditions, &readiness(key, fault, &missing, view), view.now());
    idle::report(&gateway, &mut wanted, view);
    for no_endpoint in missing {
        plan.wait(reasons::NO_ACTIVE_ENDPOINT, no_endpoint);
    }
    let tunnel_node = wanted.active(Traffic::Tunnel).next().map(|endpoint| endpoint.node_name.as_str());
    wanted.nodes = subnets::members(&gateway, tunnel_node, view, &mut plan);

    if wanted != gateway.status {
        let patch = json!({"status": merge_diff(&json!(gateway.status), &json!(wanted))});
        let change = Change::merge(&gateway, patch, "its members, active endpoints or conditions changed").on("status");
        plan.then(election_events(&gateway, &wanted, view).fold(change, Change::announce));
    }
    plan
}

/// A site that has no node yet, or is offline, counts as Ready, so that it does not hold up Helm or a GitOps tool.
fn readiness(gateway: &Key, fault: Option<String>, missing: &[String], view: &View<'_>) -> Readiness {
    let is_online = || view.find(&BY_GATEWAY, gateway.name()).iter().any(|member| member.is_ready());
    match fault {
        Some(fault) => Readiness::stalled(reasons::INVALID_SPEC, fault),
        None if !missing.is_empty() && is_online() => {
            Readiness::reconciling(reasons::NO_ACTIVE_ENDPOINT, missing.join("; "))
        }
        None => Readiness::Ready,
    }
}

/// One Event for each endpoint that stops or starts being active.
fn election_events(gateway: &Object<Gateway>, wanted: &Status, view: &View<'_>) -> impl Iterator<Item = Event> {
    let lost = only_in(&gateway.status, wanted).map(move |endpoint| {
        let cause = election::explain_loss(gateway, endpoint, view);
        Event::warning(
            gateway,
            reasons::ACTIVE_ENDPOINT_LOST,
            format!("{} is no longer active: {cause}", describe(endpoint)),
        )
    });
    let elected = only_in(wanted, &gateway.status).map(move |endpoint| {
        Event::normal(gateway, reasons::ACTIVE_ENDPOINT_ELECTED, format!("{} is active", describe(endpoint)))
    });
    lost.chain(elected)
}

fn only_in<'s>(one: &'s Status, other: &Status) -> impl Iterator<Item = &'s Endpoint> {
    one.active_endpoints.iter().filter(|endpoint| !other.active_endpoints.iter().any(|kept| kept.is(endpoint)))
}

fn describe(endpoint: &Endpoint) -> String {
    let address = if endpoint.public_ip.is_empty() { "unknown" } else { &endpoint.public_ip };
    format!("The {} endpoint on node {} (public IP {address})", endpoint.traffic_name, endpoint.node_name)
}

/// Whether a gateway that does not carry `traffic` is at fault. One that lists only the other type is not.
fn is_expected(gateway: &Gateway, traffic: Traffic, view: &View<'_>) -> bool {
    let spec = &gateway.spec;
    settings::is_on(traffic, view)
        && spec.max_active(traffic) > 0
        && (spec.endpoints.is_empty() || spec.candidates(traffic).next().is_some())
}

fn count_active(view: &View<'_>) -> Vec<GaugeSample> {
    let mut samples = Vec::new();
    for gateway in view.list::<Gateway>() {
        for traffic in Traffic::ALL.into_iter().filter(|traffic| is_expected(&gateway, *traffic, view)) {
            samples
                .push(GaugeSample::new(&[gateway.meta.name(), traffic.name()], gateway.status.active(traffic).count()));
        }
    }
    samples
}
