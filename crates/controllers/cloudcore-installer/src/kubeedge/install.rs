//! The order in which an install is made, kept and removed.

use anyhow::Result;
use serde_json::{Value, json};
use yurt_api::{
    json,
    kind::{CONFIG_MAP, RBAC, SECRET, SERVICE},
    names,
};
use yurt_runtime::{Change, Grant, View};

use super::{
    CLOUDCORE, INVALID, NAMESPACE, SERVER_SECRET, address, certificates, config, crds,
    objects::{Family, Objects},
    older_release, rbac,
    settle::{Install, MEMORY},
    spec::{Mode, PORTS},
    workloads,
};
use crate::{
    endpoint,
    live::{MANAGED, Slot, removal},
    reconcile::Steps,
    status::{DISABLED, Phase, Report},
};

const ENDPOINT: &str = "http://edgeservice.kubeedge.svc/api/";
const INPUTS: &str = "fleet.yurtmanager.io/inputs";
const RENEWALS: &str = "fleet.yurtmanager.io/certificate-renewals";
/// A CloudCore that keeps making the wrong certificate is not restarted for ever.
const MAX_RENEWALS: u64 = 3;

pub(super) fn keep(view: &View<'_>, install: &Install, live: &Objects<'_>) -> Result<(Steps, Report)> {
    let (mut steps, core) = (Steps::default(), &live.cloudcore);
    let phase = if live.is_available() { Phase::Enabled } else { Phase::Pending };
    let definitions = crds::keep(view, install.version);
    steps.then([live.namespace.keep(json!({"metadata": {
        "labels": {"kubesphere.io/workspace": "system-workspace"},
        "annotations": {MEMORY: serde_json::to_string(&install.memory)?},
    }}))]);
    // The server has the last word on node ports, so nothing that runs changes before it has accepted them.
    let service = put(core, &live.service, workloads::cloudcore_service(install, live));
    let refused = service.as_ref().and_then(|_| refused_port(view, install));
    let is_exposed = service.is_none();
    steps.then([service]);
    let mut warnings = older_release::retire(view, &mut steps)?;
    let (definitions, unserved) = definitions?;
    steps.then(definitions);

    let obstacle = if let Some(name) = unserved {
        Some(("Installing", format!("waiting for CRD {name} to be established")))
    } else {
        keep_cloudcore(view, install, live, &mut steps, &mut warnings)?;
        keep_helpers(install, live, &mut steps);
        let published =
            endpoint::publish(&live.kubesphere_config, install.spec.edgeservice_enabled.then_some(ENDPOINT));
        steps.then([published.map_err(|warning| warnings.push(warning)).unwrap_or_default()]);
        if !live.is_available() {
            Some(("Unavailable", format!("Deployment {NAMESPACE}/{CLOUDCORE} has no available pod")))
        } else if !steps.stages.is_empty() || !live.is_rolled_out() {
            Some(("Updating", "a change is being rolled out".to_owned()))
        } else {
            None
        }
    };
    let exposed = if install.host_network { install.ports } else { install.node_ports };
    let ports: Value = PORTS.iter().map(|(name, _)| *name).zip(exposed).collect();
    let facts = json!({"version": install.version.to_string(), "addresses": install.hosts, "ports": ports});
    let facts = if is_exposed { facts } else { json!({}) };
    if let Some(complaint) = refused {
        return Ok((steps, Report { warnings, ..Report::blocked(phase, INVALID, complaint) }));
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

fn put(family: &Family<'_>, slot: &Slot<'_>, mut object: Value) -> Option<Change> {
    json::object_at(&mut object, &["metadata"]).insert("labels".into(), workloads::labels(family));
    slot.keep(object)
}

fn keep_identity(family: &Family<'_>, grants: &[Grant], steps: &mut Steps) {
    let role = json!({"rules": rbac::rules(grants)});
    steps.then([put(family, &family.account, json!({})), put(family, &family.role, role)]);
    let binding = json!({
        "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": family.role.key.name()},
        "subjects": [{"kind": "ServiceAccount", "name": family.account.key.name(), "namespace": NAMESPACE}],
    });
    steps.then([put(family, &family.binding, binding)]);
}

fn remove_family(family: &Family<'_>, steps: &mut Steps) {
    steps.then([family.workload.remove_if_ours()]);
    steps.then(family.identity().map(Slot::remove_if_ours));
}

fn keep_cloudcore(
    view: &View<'_>,
    install: &Install,
    live: &Objects<'_>,
    steps: &mut Steps,
    warnings: &mut Vec<String>,
) -> Result<()> {
    let core = &live.cloudcore;
    keep_identity(core, &rbac::cloudcore(install.version), steps);
    let (stream, renewal) = certificates::stream(view, live.stream_secret.object, warnings)?;
    steps.again_at = steps.again_at.or(renewal);
    let data = config::data(install, live.config.object)?;
    steps.then([
        put(core, &live.config, json!({"data": data})),
        put(core, &live.stream_secret, json!({"data": stream})),
    ]);

    let inputs = names::digest(format!("{}{}", config::settings(install), stream[certificates::CERTIFICATE]), 16);
    let running = &core.workload.object["spec"]["template"]["metadata"]["annotations"];
    let mut renewals = json::text(&running[RENEWALS]).parse().ok().filter(|_| running[INPUTS] == inputs).unwrap_or(0);
    if certificates::server_is_stale(live, &install.hosts) {
        if renewals < MAX_RENEWALS {
            renewals += 1;
            steps.then([removal(SECRET, live.server_secret.object, "it does not name every advertised address")]);
        } else {
            warnings.push(format!("CloudCore keeps making a certificate in {SERVER_SECRET} that lacks an address"));
        }
    }
    let annotations = json!({INPUTS: inputs, RENEWALS: renewals.to_string()});
    steps.then([put(core, &core.workload, workloads::cloudcore(install, live, &annotations))]);
    Ok(())
}

fn keep_helpers(install: &Install, live: &Objects<'_>, steps: &mut Steps) {
    let (iptables, edgeservice) = (&live.iptables, &live.edgeservice);
    if install.runs_iptables(Mode::External) {
        keep_identity(iptables, &rbac::iptables(install.version), steps);
        steps.then([put(iptables, &iptables.workload, workloads::iptables(install, iptables))]);
    } else {
        discard(iptables, None, steps);
    }
    if install.spec.edgeservice_enabled {
        keep_identity(edgeservice, &rbac::edgeservice(), steps);
        steps.then([
            put(edgeservice, &edgeservice.workload, workloads::edgeservice(install, edgeservice)),
            put(edgeservice, &live.edgeservice_service, workloads::edgeservice_service(edgeservice)),
        ]);
    } else {
        discard(edgeservice, Some(&live.edgeservice_service), steps);
    }
}

/// Removes a helper that is switched off, also if the adopted Helm release made it.
fn discard(family: &Family<'_>, service: Option<&Slot<'_>>, steps: &mut Steps) {
    let slots = [&family.workload].into_iter().chain(family.identity()).chain(service);
    steps.then(slots.map(|slot| {
        let is_released = slot.object["metadata"]["annotations"]["meta.helm.sh/release-name"] == CLOUDCORE;
        slot.remove_if_ours().or_else(|| is_released.then(|| Change::delete(slot.subject(), "it is switched off")))
    }));
}

/// The namespace, the CRDs and every Secret stay, so edge nodes come back when it is switched on again.
pub(super) fn remove(view: &View<'_>, live: &Objects<'_>) -> (Steps, Report) {
    let (mut steps, mut warnings) = (Steps::default(), Vec::new());
    // The namespace's mark goes last, and says until then that there is something to remove.
    if live.namespace.is_ours() || live.cloudcore.role.is_ours() {
        let withdrawn = endpoint::publish(&live.kubesphere_config, None).unwrap_or_default();
        steps.then([withdrawn, removal(CONFIG_MAP, live.tunnel_ports.object, "CloudCore is switched off")]);
    }
    for family in [&live.edgeservice, &live.iptables, &live.cloudcore] {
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
