//! Pods that pod binding has left held.

use super::Findings;
use crate::{Facts, facts::Seen, rehearsal::Effect};

pub(super) fn held_pods(facts: &Facts, found: &mut Findings) -> Seen<()> {
    if facts.runs("pod-binding-controller") {
        return Ok(());
    }
    found.warn(
        "These pods are still held although podbinding is off, so they would never leave a dead node",
        facts.rehearsal.causing(Effect::Tolerations),
        "Add -podbinding to --controllers, and run `helm upgrade`, or apply `yurt-manager manifests` and restart. The \
         manager then has the right to give them their tolerations back.",
    );
    found.warn(
        "These nodes keep their pods held although podbinding is off, because a limit could evict pods that still run",
        facts.rehearsal.explained(|reason| reason == "PodsStayHeld"),
        "Wait until the node reports again. If it is dead, delete the Node, and Kubernetes replaces its pods.",
    );
    facts.rehearsal.is_whole()
}
