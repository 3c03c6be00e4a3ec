//! Defaults and checks for Gateways. raven-agent's updates of `spec.endpoints` pass through here.

use serde_json::Value;
use yurt_api::{
    field::FieldError,
    gateway::{self, Endpoint, Gateway, Spec, Traffic},
    json,
    keys::GATEWAY,
    names,
};
use yurt_runtime::{
    Hook,
    admission::{AdmissionResponse, Operation},
};

use crate::{members::is_ip, pickup::explain_count, replicas, settings};

const OPERATIONS: &[Operation] = &[Operation::Create, Operation::Update];

pub(crate) fn defaulting() -> Hook {
    Hook::new(
        "mutate.gateway.v1beta1.raven.openyurt.io",
        "/mutate-raven-openyurt-io-v1beta1-gateway",
        gateway::KIND,
        OPERATIONS,
        |request, _| {
            let stored: Option<Value> = request.raw_old_object().and_then(|text| serde_json::from_str(text).ok());
            let mut warning = None;
            let verdict = request.admit_defaulted::<Gateway>(|gateway| {
                warning = replicas::fill(gateway, stored.as_ref());
                fill_label_and_ports(gateway);
            })?;
            Ok(verdict.with_warnings(warning))
        },
    )
}

pub(crate) fn validation() -> Hook {
    Hook::new(
        "validate.gateway.v1beta1.raven.openyurt.io",
        "/validate-raven-openyurt-io-v1beta1-gateway",
        gateway::KIND,
        OPERATIONS,
        |request, _| {
            let gateway = request.object::<Gateway>()?;
            let old = request.old_object::<Gateway>();
            // A fault that is already stored blocks neither a repair nor raven-agent. Its position may have moved.
            let mut stored = old.map(|old| faults(&old.spec)).unwrap_or_default();
            let fresh = faults(&gateway.spec).into_iter().filter(|fault| {
                let known = stored.iter().position(|known| known.message == fault.message);
                known.map(|position| stored.swap_remove(position)).is_none()
            });
            Ok(AdmissionResponse::invalid(fresh).with_warnings(spec_warnings(gateway.meta.name(), &gateway.spec)))
        },
    )
}

fn fill_label_and_ports(gateway: &mut Value) {
    let name = json::text(&gateway["metadata"]["name"]).to_owned();
    json::object_at(gateway, &["spec", "nodeSelector", "matchLabels"]).insert(GATEWAY.into(), name.into());
    for endpoint in gateway.pointer_mut("/spec/endpoints").and_then(Value::as_array_mut).into_iter().flatten() {
        if let Some(traffic) = Traffic::named(json::text(&endpoint["type"]))
            && (endpoint["port"].is_null() || endpoint["port"] == 0)
        {
            json::object_at(endpoint, &[]).insert("port".into(), traffic.default_port().into());
        }
    }
}

pub(crate) fn faults(spec: &Spec) -> Vec<FieldError> {
    let mut faults = Vec::new();
    if !spec.expose_type.is_empty() && !spec.is_exposed() {
        let message = format!("{:?} is unknown; use PublicIP or LoadBalancer, in this letter case", spec.expose_type);
        faults.push(FieldError::new("spec.exposeType", message));
    }
    let tunnels = spec.tunnel_config.replicas;
    if tunnels > 1 {
        let message = format!("{tunnels} is too many; only 1 tunnel endpoint can be active");
        faults.push(FieldError::new("spec.tunnelConfig.Replicas", message));
    }
    let (proxies, listed) = (spec.proxy_config.replicas, spec.candidates(Traffic::Proxy).count());
    if proxies > 1 && spec.max_active(Traffic::Proxy) > listed {
        let message = format!("proxyConfig.Replicas is {proxies}; list that many proxy endpoints, or lower it");
        faults.push(FieldError::new("spec.endpoints", message));
    }
    for (index, endpoint) in spec.endpoints.iter().enumerate() {
        let at = |(field, message)| FieldError::new(format!("spec.endpoints[{index}].{field}"), message);
        faults.extend(endpoint_faults(endpoint, spec).into_iter().map(at));
    }
    faults
}

fn endpoint_faults(endpoint: &Endpoint, spec: &Spec) -> Vec<(&'static str, String)> {
    let Endpoint { node_name, traffic_name, public_ip, under_nat, .. } = endpoint;
    let mut faults = Vec::new();
    if *under_nat && spec.is_exposed() {
        faults.push(("underNAT", format!("node {node_name} cannot be exposed from behind NAT; drop spec.exposeType")));
    }
    if spec.endpoints.first().is_some_and(|first| first.under_nat != *under_nat) {
        faults.push(("underNAT", format!("node {node_name} differs from the first endpoint; all must agree")));
    }
    if !public_ip.is_empty() && !is_ip(public_ip) {
        faults.push(("publicIP", format!("{public_ip:?} is not an IPv4 or IPv6 address")));
    }
    if endpoint.traffic().is_none() {
        faults.push(("type", format!("{traffic_name:?} is unknown; use proxy or tunnel, in lower case")));
    }
    if node_name.is_empty() {
        faults.push(("nodeName", "name the node that hosts the endpoint".into()));
    }
    faults
}

/// What is legal, but will not do what its author expects.
fn spec_warnings(name: &str, spec: &Spec) -> Vec<String> {
    let mut warnings = Vec::new();
    if name.len() > names::MAX_LABEL {
        warnings.push(format!("metadata.name: no node can join, as label {GATEWAY} holds only 63 characters"));
    }
    let listed = Traffic::ALL.into_iter().filter(|traffic| spec.candidates(*traffic).next().is_some());
    warnings.extend(listed.filter_map(|traffic| explain_count(spec, traffic)));
    let proxy = &spec.proxy_config;
    for (field, list) in [("proxyHTTPPort", &proxy.http_ports), ("proxyHTTPSPort", &proxy.https_ports)] {
        if let Some(entry) = settings::entries(list).find(|entry| settings::parse_port(entry).is_none()) {
            warnings.push(format!("spec.proxyConfig.{field}: {entry:?} is not a port from 1 to 65535, and is ignored"));
        }
    }
    let mut seen = std::collections::BTreeSet::new();
    for (index, endpoint) in spec.endpoints.iter().enumerate() {
        if !seen.insert((&endpoint.node_name, &endpoint.traffic_name)) {
            warnings.push(format!("spec.endpoints[{index}] repeats an earlier node and type, and is ignored"));
        } else if u16::try_from(endpoint.port).is_err() {
            warnings.push(format!("spec.endpoints[{index}].port: {} is not from 1 to 65535", endpoint.port));
        }
    }
    warnings
}
