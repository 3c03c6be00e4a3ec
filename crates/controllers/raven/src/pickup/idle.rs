//! Says why endpoints that a Gateway lists carry nothing, where a setting is the cause. That may be intended, so it is
//! a condition of its own and leaves the Gateway `Ready`.

use yurt_api::{
    Reason,
    condition::{self, Condition},
    gateway::{EXPOSE_BY_LOAD_BALANCER, Gateway, Spec, Status, Traffic},
};
use yurt_runtime::View;

use crate::{reasons, settings};

/// Sets the condition in `wanted`, whose endpoints are elected, or removes it.
pub(super) fn report(gateway: &Gateway, wanted: &mut Status, view: &View<'_>) {
    let listed = Traffic::ALL.into_iter().filter(|traffic| gateway.spec.candidates(*traffic).next().is_some());
    let (causes, messages): (Vec<_>, Vec<_>) =
        listed.filter_map(|traffic| cause(gateway, wanted, traffic, view)).unzip();
    match causes.first() {
        Some(reason) => {
            condition::set(
                &mut wanted.conditions,
                Condition::new(reasons::ENDPOINTS_IDLE, true, *reason, messages.join(". ")),
                view.now(),
            );
        }
        None => wanted.conditions.retain(|condition| condition.name != reasons::ENDPOINTS_IDLE),
    }
}

fn cause(gateway: &Gateway, wanted: &Status, traffic: Traffic, view: &View<'_>) -> Option<(Reason, String)> {
    let name = traffic.name();
    if let Some(message) = explain_count(&gateway.spec, traffic) {
        return Some((reasons::NO_REPLICAS, message));
    }
    if !settings::is_on(traffic, view) {
        return Some((reasons::SWITCHED_OFF, format!("{}, so no {name} is elected", settings::explain_off(traffic))));
    }
    // Without a load balancer, raven-agent finds a tunnel's address by itself.
    let is_balanced = gateway.spec.expose_type == EXPOSE_BY_LOAD_BALANCER;
    let needs_address = is_balanced || (traffic == Traffic::Proxy && gateway.spec.is_exposed());
    let node = &wanted.active(traffic).find(|endpoint| needs_address && endpoint.public_ip.is_empty())?.node_name;
    let balancer = if is_balanced { " and its load balancer has no IP" } else { "" };
    Some((reasons::NO_PUBLIC_IP, format!("the {name} on node {node} has no publicIP{balancer}, so no site dials it")))
}

/// Explains a `Replicas` below 1, with which raven-agent runs nothing.
pub(crate) fn explain_count(spec: &Spec, traffic: Traffic) -> Option<String> {
    let (name, replicas) = (traffic.name(), spec.replicas(traffic));
    let effect = match replicas {
        1.. => return None,
        0 => format!("no {name} is elected"),
        _ => format!("raven-agent runs no {name}"),
    };
    Some(format!("spec.{}.Replicas is {replicas}, so {effect}; set it to 1 for one", traffic.config_field()))
}
