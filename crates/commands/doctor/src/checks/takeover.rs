//! What the simulated run shows of all the controllers together.

use yurt_api::{Kind, Severity, kind, yurtstaticset};
use yurt_kubernetes::disruption::{self, Disruption};
use yurt_runtime::checks::{AppliesWhen, Check, CheckFindings, CheckResult, ClusterSnapshot};

pub(super) const CHECKS: &[Check] = &[
    Check::new("restarts", 300, AppliesWhen::BeforeTakeover, restarts),
    Check::new("node-changes", 320, AppliesWhen::BeforeTakeover, node_changes),
    Check::new("invalid-objects", 490, AppliesWhen::Always, invalid_objects),
];

const SEE_PLAN: &str = "Let OpenYurt finish what it is doing. If this stays, `yurt-manager plan` shows each write.";

fn restarts(cluster: &ClusterSnapshot, found: &mut CheckFindings) -> CheckResult {
    let mut lines = Vec::new();
    for change in &cluster.simulated.changes {
        let disruptions = disruption::classify(change.kind, change.before.as_ref(), change.after.as_ref());
        lines.extend(
            disruptions.iter().filter_map(|it| how_pods_restart(change.kind, it)).map(|how| change.describe(how)),
        );
    }
    found.error("A takeover would start, replace or delete pods", lines, SEE_PLAN);
    cluster.simulated.require_complete()
}

fn how_pods_restart(kind: &Kind, disruption: &Disruption) -> Option<&'static str> {
    match disruption {
        Disruption::Created => Some("created"),
        Disruption::Deleted => Some("deleted"),
        // A static set's template is reported once it has become a manifest.
        Disruption::NewTemplate { .. } => (kind != yurtstaticset::KIND).then_some("its pod template changes"),
        Disruption::Scaled { .. } => Some("its replicas change"),
        Disruption::NewImages => Some("its images change"),
        Disruption::NewStaticManifest => Some("its static pods get a new manifest"),
        // The checks `node-changes` and `tolerations` report these.
        Disruption::NewEvictingTaint { .. } | Disruption::NewTolerations => None,
    }
}

fn node_changes(cluster: &ClusterSnapshot, found: &mut CheckFindings) -> CheckResult {
    let fields = [
        ("/metadata/labels", "its labels change"),
        ("/spec/taints", "its taints change"),
        ("/spec/unschedulable", "its cordon changes"),
    ];
    let changed = fields.map(|(field, how)| {
        cluster
            .simulated
            .edited(how, |of, before, after| of == kind::NODE && before.pointer(field) != after.pointer(field))
    });
    found.warn("A takeover would change the labels, taints or cordon of nodes", changed.concat(), SEE_PLAN);
    cluster.simulated.require_complete()
}

fn invalid_objects(cluster: &ClusterSnapshot, found: &mut CheckFindings) -> CheckResult {
    found.warn(
        "The controllers cannot act on all of what these objects say",
        cluster.simulated.warned_with_message(|reason| reason.severity == Severity::Invalid),
        "Correct what each line names. Other objects are not held up.",
    );
    cluster.simulated.require_complete()
}
