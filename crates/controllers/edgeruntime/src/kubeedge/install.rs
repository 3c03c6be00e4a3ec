//! The order in which an install is made, kept and removed.

use anyhow::Result;
use serde_json::{Value, json};
use yurt_api::{
    json,
    keys::EDGERUNTIME,
    kind::{CONFIG_MAP, SERVICE},
};
use yurt_runtime::{Change, Grant, View};

use super::{
    CLOUDCORE, NAMESPACE, address, adopted, certificates, config, crds, helm,
    objects::{LiveComponent, LiveObjects},
    older_release::{self, OlderRelease},
    rbac,
    record::{self, INSTALL_RECORD},
    resolve::ResolvedInstall,
    restart,
    spec::{ContainerOverrides, IptablesMode, PORTS},
    version::KubeEdgeVersion,
    workloads,
};
use crate::{
    endpoint,
    live::{LiveObject, removal},
    overlay::overlaid,
    reasons::{DISABLED, INSTALLING, INVALID_SPEC, UNAVAILABLE, UPDATING},
    reconcile::StagedWrites,
    status::{RuntimePhase, RuntimeStatus},
};

const ENDPOINT: &str = "http://edgeservice.kubeedge.svc/api/";
const WORKSPACE: &str = "kubesphere.io/workspace";

pub(super) fn keep(
    view: &View<'_>,
    install: &ResolvedInstall,
    live: &LiveObjects<'_>,
) -> Result<(StagedWrites, RuntimeStatus)> {
    let (mut writes, mut warnings, core) = (StagedWrites::default(), Vec::new(), &live.cloudcore);
    let phase = if core.is_available() { RuntimePhase::Enabled } else { RuntimePhase::Pending };
    let (definitions, records, older) =
        (crds::keep(view, install.version), helm::records(view), OlderRelease::find(view));
    let ((definitions, unserved), records, older) = (definitions?, records?, older?);
    let workspace = live.namespace.object["metadata"]["labels"][WORKSPACE].as_str();
    let (record, choices) = INSTALL_RECORD.annotation(&install.record);
    writes.then([live.namespace.keep(&json!({"metadata": {
        "labels": {WORKSPACE: workspace.unwrap_or("system-workspace")},
        "annotations": {record: choices},
    }}))]);
    // The server has the last word on node ports, so nothing that runs changes before it has accepted them.
    let service = match install.record.own.get(record::SERVICE) {
        Some(own) => adopted::service(install, live, own),
        None => put(core, &live.service, workloads::cloudcore_service(install, live)),
    };
    let refused = service.as_ref().and_then(|_| refused_port(view, install));
    let is_exposed = service.is_none();
    writes.then([service]);
    writes.then(definitions);

    let not_ready = if let Some(name) = unserved {
        Some((INSTALLING, format!("waiting for CRD {name} to be established")))
    } else {
        keep_cloudcore(view, install, live, &mut writes, &mut warnings)?;
        keep_helpers(install, live, &mut writes);
        let hold = older.as_ref().and_then(|_| older_release::holds(install, live));
        // While a write is outstanding, the pods' status describes the old objects, so the old release stays.
        let retiring = older.as_ref().filter(|_| hold.is_none() && writes.stages.is_empty());
        warnings.extend(hold);
        if older.is_none() || retiring.is_some() {
            let published =
                endpoint::publish(&live.kubesphere_config, install.spec.edgeservice_enabled.then_some(ENDPOINT));
            writes.then([published.map_err(|warning| warnings.push(warning)).unwrap_or_default()]);
        }
        match retiring {
            Some(older) => older.retire(view, records, &mut writes)?,
            None => warnings = [helm::protect(view, records, live, &mut writes), warnings].concat(),
        }
        if !core.is_available() {
            Some((UNAVAILABLE, format!("Deployment {NAMESPACE}/{CLOUDCORE} has no available pod")))
        } else if !writes.stages.is_empty() || !core.is_rolled_out() {
            Some((UPDATING, "a change is being rolled out".to_owned()))
        } else {
            None
        }
    };
    let exposed = address::dialled_ports(install.ports, install.host_network, live.service.object);
    let ports: Value = PORTS.iter().map(|(name, _)| *name).zip(exposed).collect();
    let details = json!({"version": install.version.to_string(), "addresses": install.hosts, "ports": ports});
    let details = if is_exposed { details } else { json!({}) };
    if let Some(complaint) = refused {
        return Ok((writes, RuntimeStatus { warnings, ..RuntimeStatus::blocked(phase, INVALID_SPEC, complaint) }));
    }
    Ok((writes, RuntimeStatus { phase, not_ready, details, warnings }))
}

/// Names the field of a node port that is taken, or outside the range, which only the server knows.
fn refused_port(view: &View<'_>, install: &ResolvedInstall) -> Option<String> {
    let failure = view.failures().iter().find(|failure| failure.subject.kind == SERVICE && failure.code == 422)?;
    install.spec.node_ports.iter().zip(install.node_ports).find_map(|((path, _), port)| {
        let (_, cause) = failure.message.split_once(&format!("nodePort: Invalid value: {port}: "))?;
        Some(format!("{path}: {port} is refused: {cause}"))
    })
}

/// A label that the object has already keeps its value.
fn put(component: &LiveComponent<'_>, live_object: &LiveObject<'_>, mut object: Value) -> Option<Change> {
    let mut labels = json!(workloads::labels(component));
    if let present @ Value::Object(_) = &live_object.object["metadata"]["labels"] {
        labels = overlaid(&labels, present);
    }
    json::object_at(&mut object, &["metadata"]).insert("labels".into(), labels);
    live_object.keep(&object)
}

fn keep_rbac(install: &ResolvedInstall, component: &LiveComponent<'_>, grants: &[Grant], writes: &mut StagedWrites) {
    let Some(rbac) = &component.rbac else { return };
    let role = json!({"rules": rbac::rules(grants)});
    writes.then([put(component, &rbac.account, json!({})), put(component, &rbac.role, role)]);
    let account = adopted::account(install, component).unwrap_or(rbac.account.key.name());
    let binding = rbac::binding(rbac.role.key.name(), account);
    writes.then([put(component, &rbac.binding, binding)]);
}

fn remove_component(component: &LiveComponent<'_>, writes: &mut StagedWrites) {
    writes.then([component.workload.remove_if_ours()]);
    let Some(rbac) = &component.rbac else { return };
    // An aggregated role is filled from others, which are not ours to remove.
    let inherited = rbac.inherited.as_ref().filter(|[_, role]| role.object["aggregationRule"].is_null());
    for live_object in inherited.filter(|_| rbac.role.is_ours()).into_iter().flatten() {
        writes.then([live_object.remove()]);
    }
    writes.then(rbac.live_objects().map(LiveObject::remove_if_ours));
}

fn keep_cloudcore(
    view: &View<'_>,
    install: &ResolvedInstall,
    live: &LiveObjects<'_>,
    writes: &mut StagedWrites,
    warnings: &mut Vec<String>,
) -> Result<()> {
    let core = &live.cloudcore;
    let mut grants = rbac::cloudcore(install.version);
    if config::requires_authorization(&config::parse(live.config.object)) {
        grants.extend(rbac::authorization());
    }
    keep_rbac(install, core, &grants, writes);
    let (stream, renewal) = certificates::stream(view, live.stream_secret.object, warnings)?;
    if let Some(renewal) = renewal {
        writes.requeue_at(renewal);
    }
    let data = config::data(install, live.config.object)?;
    writes.then([
        put(core, &live.config, json!({"data": data})),
        put(core, &live.stream_secret, json!({"data": stream})),
    ]);
    let annotations = restart::annotations(install, live, &stream[certificates::CERTIFICATE], writes, warnings);
    writes.then([match install.own(core) {
        Some(own) => adopted::cloudcore(install, live, own, &annotations),
        None => put(core, &core.workload, workloads::cloudcore(install, live, &annotations)),
    }]);
    Ok(())
}

fn keep_helpers(install: &ResolvedInstall, live: &LiveObjects<'_>, writes: &mut StagedWrites) {
    let (spec, iptables, edgeservice, broker) = (&install.spec, &live.iptables, &live.edgeservice, &live.broker);
    let keep = |component: &LiveComponent<'_>,
                usual: Value,
                given: &ContainerOverrides,
                image: fn(KubeEdgeVersion) -> String| match install.own(component) {
        Some(own) => adopted::helper(install, component, own, &usual, (given, image)),
        None => put(component, &component.workload, usual),
    };
    if install.runs_iptables(IptablesMode::External) {
        keep_rbac(install, iptables, &rbac::iptables(install.version), writes);
        writes.then([keep(
            iptables,
            workloads::iptables(install, iptables),
            &spec.iptables,
            KubeEdgeVersion::iptables_image,
        )]);
    } else if spec.iptables_enabled.is_some() || spec.iptables_mode.is_some() {
        discard(iptables, None, writes);
    } else if install.own(iptables).is_none() {
        remove_component(iptables, writes);
    }
    if spec.edgeservice_enabled {
        keep_rbac(install, edgeservice, &rbac::edgeservice(), writes);
        let (usual, service) = (workloads::edgeservice(install, edgeservice), &live.edgeservice_service);
        // No field says anything about this Service, so an adopted one stays as it is.
        let is_adopted = service.exists() && install.own(edgeservice).is_some();
        writes.then([
            keep(edgeservice, usual, &spec.edgeservice, KubeEdgeVersion::edgeservice_image),
            put(edgeservice, service, if is_adopted { json!({}) } else { workloads::edgeservice_service(edgeservice) }),
        ]);
    } else {
        discard(edgeservice, Some(&live.edgeservice_service), writes);
    }
    if install.runs_broker {
        writes.then([keep(broker, workloads::broker(install, broker), &spec.broker, workloads::broker_image)]);
    } else {
        discard(broker, None, writes);
    }
}

/// Removes a helper that is switched off, also if the adopted Helm release made it.
fn discard(component: &LiveComponent<'_>, service: Option<&LiveObject<'_>>, writes: &mut StagedWrites) {
    let live_objects = component.live_objects().chain(service);
    writes.then(
        live_objects
            .filter(|live_object| live_object.is_ours() || helm::release_of(live_object.object).is_some())
            .map(LiveObject::remove),
    );
}

/// The namespace, the CRDs and every Secret stay, so edge nodes come back when it is switched on again.
pub(super) fn remove(view: &View<'_>, live: &LiveObjects<'_>) -> (StagedWrites, RuntimeStatus) {
    let (mut writes, mut warnings) = (StagedWrites::default(), Vec::new());
    // The namespace's label is taken off last, so that a removal that was cut short is taken up again.
    if live.namespace.is_ours() || live.cloudcore.live_objects().any(LiveObject::is_ours) {
        let withdrawn = endpoint::publish(&live.kubesphere_config, None).unwrap_or_default();
        writes.then([withdrawn, removal(CONFIG_MAP, live.tunnel_ports.object, "CloudCore is switched off")]);
    }
    for component in live.components() {
        remove_component(component, &mut writes);
    }
    writes.then([&live.service, &live.edgeservice_service, &live.config].map(LiveObject::remove_if_ours));
    if live.namespace.is_ours() {
        writes.then([live
            .namespace
            .amend(&json!({"metadata": {"labels": {EDGERUNTIME: null}}}), "the install is removed")]);
    }
    match address::count_edge_nodes(view) {
        0 => {}
        count => warnings.push(format!("edge nodes that are still registered, and cannot reach the cluster: {count}")),
    }
    let status =
        RuntimeStatus::blocked(RuntimePhase::Disabled, DISABLED, "the edge runtime is switched off".to_owned());
    (writes, RuntimeStatus { details: json!({"version": null, "addresses": null, "ports": null}), warnings, ..status })
}
