//! The order in which an install is made, kept and removed.

use anyhow::Result;
use serde_json::{Value, json};
use yurt_api::{
    json,
    kind::{CONFIG_MAP, RBAC, SERVICE},
};
use yurt_runtime::{Change, Grant, View};

use super::{
    CLOUDCORE, NAMESPACE, address, adopted, certificates, config, crds, helm,
    memory::{self, MEMORY},
    objects::{Family, Objects},
    older_release::{self, OlderRelease},
    rbac, restart,
    settle::Install,
    spec::{Container, Mode, PORTS},
    version::Version,
    workloads,
};
use crate::{
    converge::overlaid,
    endpoint,
    live::{MANAGED, Slot, removal},
    reasons::{DISABLED, INSTALLING, INVALID_SPEC, UNAVAILABLE, UPDATING},
    reconcile::Steps,
    status::{Phase, Report},
};

const ENDPOINT: &str = "http://edgeservice.kubeedge.svc/api/";
const WORKSPACE: &str = "kubesphere.io/workspace";

pub(super) fn keep(view: &View<'_>, install: &Install, live: &Objects<'_>) -> Result<(Steps, Report)> {
    let (mut steps, mut warnings, core) = (Steps::default(), Vec::new(), &live.cloudcore);
    let phase = if core.is_available() { Phase::Enabled } else { Phase::Pending };
    let (definitions, records, older) =
        (crds::keep(view, install.version), helm::records(view), OlderRelease::find(view));
    let ((definitions, unserved), records, older) = (definitions?, records?, older?);
    let workspace = live.namespace.object["metadata"]["labels"][WORKSPACE].as_str();
    let (record, choices) = MEMORY.annotation(&install.memory);
    steps.then([live.namespace.keep(&json!({"metadata": {
        "labels": {WORKSPACE: workspace.unwrap_or("system-workspace")},
        "annotations": {record: choices},
    }}))]);
    // The server has the last word on node ports, so nothing that runs changes before it has accepted them.
    let service = match install.memory.own.get(memory::SERVICE) {
        Some(own) => adopted::service(install, live, own),
        None => put(core, &live.service, workloads::cloudcore_service(install, live)),
    };
    let refused = service.as_ref().and_then(|_| refused_port(view, install));
    let is_exposed = service.is_none();
    steps.then([service]);
    steps.then(definitions);

    let obstacle = if let Some(name) = unserved {
        Some((INSTALLING, format!("waiting for CRD {name} to be established")))
    } else {
        keep_cloudcore(view, install, live, &mut steps, &mut warnings)?;
        keep_helpers(install, live, &mut steps);
        let hold = older.as_ref().and_then(|_| older_release::holds(install, live));
        // The pods' status proves nothing about a write that is yet to be made.
        let retiring = older.as_ref().filter(|_| hold.is_none() && steps.stages.is_empty());
        warnings.extend(hold);
        if older.is_none() || retiring.is_some() {
            let published =
                endpoint::publish(&live.kubesphere_config, install.spec.edgeservice_enabled.then_some(ENDPOINT));
            steps.then([published.map_err(|warning| warnings.push(warning)).unwrap_or_default()]);
        }
        match retiring {
            Some(older) => older.retire(view, records, &mut steps)?,
            None => warnings = [helm::protect(view, records, live, &mut steps), warnings].concat(),
        }
        if !core.is_available() {
            Some((UNAVAILABLE, format!("Deployment {NAMESPACE}/{CLOUDCORE} has no available pod")))
        } else if !steps.stages.is_empty() || !core.is_rolled_out() {
            Some((UPDATING, "a change is being rolled out".to_owned()))
        } else {
            None
        }
    };
    let exposed = address::dialled_ports(install.ports, install.host_network, live.service.object);
    let ports: Value = PORTS.iter().map(|(name, _)| *name).zip(exposed).collect();
    let facts = json!({"version": install.version.to_string(), "addresses": install.hosts, "ports": ports});
    let facts = if is_exposed { facts } else { json!({}) };
    if let Some(complaint) = refused {
        return Ok((steps, Report { warnings, ..Report::blocked(phase, INVALID_SPEC, complaint) }));
    }
    Ok((steps, Report { phase, obstacle, facts, warnings }))
}

/// Names the field of a node port that is taken, or outside the range, which only the server knows.
fn refused_port(view: &View<'_>, install: &Install) -> Option<String> {
    let failure = view.failures().iter().find(|failure| failure.subject.kind == SERVICE && failure.code == 422)?;
    install.spec.node_ports.iter().zip(install.node_ports).find_map(|((path, _), port)| {
        let (_, cause) = failure.message.split_once(&format!("nodePort: Invalid value: {port}: "))?;
        Some(format!("{path}: {port} is refused: {cause}"))
    })
}

/// A label that the object has already keeps its value.
fn put(family: &Family<'_>, slot: &Slot<'_>, mut object: Value) -> Option<Change> {
    let mut labels = workloads::labels(family);
    if let present @ Value::Object(_) = &slot.object["metadata"]["labels"] {
        labels = overlaid(&labels, present);
    }
    json::object_at(&mut object, &["metadata"]).insert("labels".into(), labels);
    slot.keep(&object)
}

fn keep_identity(install: &Install, family: &Family<'_>, grants: &[Grant], steps: &mut Steps) {
    let Some(identity) = &family.identity else { return };
    let role = json!({"rules": rbac::rules(grants)});
    steps.then([put(family, &identity.account, json!({})), put(family, &identity.role, role)]);
    let account = adopted::account(install, family).unwrap_or(identity.account.key.name());
    let binding = json!({
        "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": identity.role.key.name()},
        "subjects": [{"kind": "ServiceAccount", "name": account, "namespace": NAMESPACE}],
    });
    steps.then([put(family, &identity.binding, binding)]);
}

fn remove_family(family: &Family<'_>, steps: &mut Steps) {
    steps.then([family.workload.remove_if_ours()]);
    let Some(identity) = &family.identity else { return };
    // An aggregated role is filled from others, which are not ours to remove.
    let inherited = identity.inherited.as_ref().filter(|[_, role]| role.object["aggregationRule"].is_null());
    for slot in inherited.filter(|_| identity.role.is_ours()).into_iter().flatten() {
        steps.then([slot.remove()]);
    }
    steps.then(identity.slots().map(Slot::remove_if_ours));
}

fn keep_cloudcore(
    view: &View<'_>,
    install: &Install,
    live: &Objects<'_>,
    steps: &mut Steps,
    warnings: &mut Vec<String>,
) -> Result<()> {
    let core = &live.cloudcore;
    let mut grants = rbac::cloudcore(install.version);
    if config::requires_authorization(&config::parse(live.config.object)) {
        grants.extend(rbac::authorization());
    }
    keep_identity(install, core, &grants, steps);
    let (stream, renewal) = certificates::stream(view, live.stream_secret.object, warnings)?;
    if let Some(renewal) = renewal {
        steps.again_by(renewal);
    }
    let data = config::data(install, live.config.object)?;
    steps.then([
        put(core, &live.config, json!({"data": data})),
        put(core, &live.stream_secret, json!({"data": stream})),
    ]);
    let annotations = restart::annotations(install, live, &stream[certificates::CERTIFICATE], steps, warnings);
    steps.then([match install.own(core) {
        Some(own) => adopted::cloudcore(install, live, own, &annotations),
        None => put(core, &core.workload, workloads::cloudcore(install, live, &annotations)),
    }]);
    Ok(())
}

fn keep_helpers(install: &Install, live: &Objects<'_>, steps: &mut Steps) {
    let (spec, iptables, edgeservice, broker) = (&install.spec, &live.iptables, &live.edgeservice, &live.broker);
    let keep = |family: &Family<'_>, usual: Value, given: &Container, image: fn(Version) -> String| match install
        .own(family)
    {
        Some(own) => adopted::helper(install, family, own, &usual, (given, image)),
        None => put(family, &family.workload, usual),
    };
    if install.runs_iptables(Mode::External) {
        keep_identity(install, iptables, &rbac::iptables(install.version), steps);
        steps.then([keep(iptables, workloads::iptables(install, iptables), &spec.iptables, Version::iptables_image)]);
    } else if spec.iptables_enabled.is_some() || spec.iptables_mode.is_some() {
        discard(iptables, None, steps);
    } else if install.own(iptables).is_none() {
        remove_family(iptables, steps);
    }
    if spec.edgeservice_enabled {
        keep_identity(install, edgeservice, &rbac::edgeservice(), steps);
        let (usual, service) = (workloads::edgeservice(install, edgeservice), &live.edgeservice_service);
        // No field says anything about this Service, so an adopted one stays as it is.
        let is_adopted = service.exists() && install.own(edgeservice).is_some();
        steps.then([
            keep(edgeservice, usual, &spec.edgeservice, Version::edgeservice_image),
            put(edgeservice, service, if is_adopted { json!({}) } else { workloads::edgeservice_service(edgeservice) }),
        ]);
    } else {
        discard(edgeservice, Some(&live.edgeservice_service), steps);
    }
    if install.runs_broker {
        steps.then([keep(broker, workloads::broker(install, broker), &spec.broker, workloads::broker_image)]);
    } else {
        discard(broker, None, steps);
    }
}

/// Removes a helper that is switched off, also if the adopted Helm release made it.
fn discard(family: &Family<'_>, service: Option<&Slot<'_>>, steps: &mut Steps) {
    let slots = family.slots().chain(service);
    steps.then(slots.filter(|slot| slot.is_ours() || helm::release_of(slot.object).is_some()).map(Slot::remove));
}

/// The namespace, the CRDs and every Secret stay, so edge nodes come back when it is switched on again.
pub(super) fn remove(view: &View<'_>, live: &Objects<'_>) -> (Steps, Report) {
    let (mut steps, mut warnings) = (Steps::default(), Vec::new());
    // The namespace's mark goes last, and says until then that there is something to remove.
    if live.namespace.is_ours() || live.cloudcore.slots().any(Slot::is_ours) {
        let withdrawn = endpoint::publish(&live.kubesphere_config, None).unwrap_or_default();
        steps.then([withdrawn, removal(CONFIG_MAP, live.tunnel_ports.object, "CloudCore is switched off")]);
    }
    for family in live.families() {
        remove_family(family, &mut steps);
    }
    steps.then([&live.service, &live.edgeservice_service, &live.config].map(Slot::remove_if_ours));
    if live.namespace.is_ours() {
        steps.then([live.namespace.amend(&json!({"metadata": {"labels": {MANAGED: null}}}), "the install is removed")]);
    }
    match address::count_edge_nodes(view) {
        0 => {}
        count => warnings.push(format!("edge nodes that are still registered, and cannot reach the cluster: {count}")),
    }
    let report = Report::blocked(Phase::Disabled, DISABLED, "the edge runtime is switched off".to_owned());
    (steps, Report { facts: json!({"version": null, "addresses": null, "ports": null}), warnings, ..report })
}
