//! The default of `Replicas`. A schema default cannot give it: it would also switch on the Gateways that were stored
//! while the default was 0, the next time that their file is replaced.
//!
//! An annotation records which zeros were chosen. `managedFields` cannot tell, because Kubernetes 1.18 shows a webhook
//! none for the stored object.

use serde_json::{Value, json};
use yurt_api::{
    crd::unobserved_status,
    gateway::Traffic,
    json,
    keys::{GATEWAY, LAST_APPLIED, REPLICAS_UNSET, REPLICAS_ZEROED},
};

use crate::settings;

const DEFAULT: i64 = 1;

/// Fills in the counts that `gateway` leaves out, and returns a warning if it took zeros for that. It must see the
/// request before the selector is defaulted.
pub(crate) fn fill(gateway: &mut Value, stored: Option<&Value>) -> Option<String> {
    let was_unset = !annotation(stored.unwrap_or(gateway), REPLICAS_UNSET).is_empty();
    let is_unset = has_zero_values(gateway)
        && match stored {
            None => is_created_in_go(gateway),
            // The same program, writing its spec again. A file has no status.
            Some(_) => was_unset && gateway["status"].is_object() && gateway["status"] != unobserved_status(),
        };

    let mut chosen_zeros = Vec::new();
    for traffic in Traffic::ALL {
        let keeps_former_default = match stored {
            Some(stored) => has_former_default(stored, traffic),
            // It is restored from a backup.
            None => {
                !is_written_afresh(gateway) && *count(gateway, traffic) == 0 && has_former_default(gateway, traffic)
            }
        };
        if is_unset || count(gateway, traffic).is_null() {
            let count = if keeps_former_default { 0 } else { DEFAULT };
            json::object_at(gateway, &["spec", traffic.config_field()]).insert("Replicas".into(), count.into());
        } else if *count(gateway, traffic) == 0 && !keeps_former_default {
            chosen_zeros.push(traffic.name());
        }
    }

    let is_untouched = !is_written_afresh(gateway) && Traffic::ALL.iter().all(|it| *count(gateway, *it) == DEFAULT);
    annotate(gateway, REPLICAS_UNSET, if is_unset || (was_unset && is_untouched) { "true" } else { "" });
    annotate(gateway, REPLICAS_ZEROED, &chosen_zeros.join(","));
    is_unset.then(|| {
        format!(
            "spec: both Replicas are 0, which Go's Gateway type sends when they are unset, so both are {DEFAULT}; \
             to elect none, also put the label {GATEWAY} in spec.nodeSelector.matchLabels"
        )
    })
}

fn count(gateway: &Value, traffic: Traffic) -> &Value {
    &gateway["spec"][traffic.config_field()]["Replicas"]
}

/// Whether the count is a 0 that nobody is known to have chosen.
fn has_former_default(gateway: &Value, traffic: Traffic) -> bool {
    count(gateway, traffic).as_i64().unwrap_or(0) == 0
        && !settings::entries(annotation(gateway, REPLICAS_ZEROED)).any(|chosen| chosen == traffic.name())
}

/// Whether the spec comes from a file or a program. One that was read from a server, such as a backup's or
/// raven-agent's, already has the label that admission adds to the selector.
fn is_written_afresh(gateway: &Value) -> bool {
    gateway["spec"]["nodeSelector"]["matchLabels"][GATEWAY].is_null()
}

/// OpenYurt's Go type sends 0 for a count that was not set. If only one count is 0, the program has set the other, and
/// is taken to mean both.
fn has_zero_values(gateway: &Value) -> bool {
    is_written_afresh(gateway) && Traffic::ALL.iter().all(|traffic| *count(gateway, *traffic) == 0)
}

/// That Go type also always sends an empty status. Zeros that were applied are left alone, because the next apply would
/// put them back.
fn is_created_in_go(gateway: &Value) -> bool {
    let is_applied = !annotation(gateway, LAST_APPLIED).is_empty()
        || json::items(&gateway["metadata"]["managedFields"]).iter().any(|manager| manager["operation"] == "Apply");
    gateway["status"] == json!({}) && !is_applied
}

fn annotation<'g>(gateway: &'g Value, key: &str) -> &'g str {
    json::text(&gateway["metadata"]["annotations"][key])
}

/// An empty value removes it.
fn annotate(gateway: &mut Value, key: &str, value: &str) {
    if value.is_empty() {
        json::take(gateway, &["metadata", "annotations", key]);
    } else {
        json::object_at(gateway, &["metadata", "annotations"]).insert(key.into(), value.into());
    }
}
