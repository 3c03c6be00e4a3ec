//! Shortens upstream's timeouts, once for each takeover. After that an entry's timeout is its operator's.
//!
//! This is the one takeover record that does not go through `yurt-takeover`, because that crate lies above this one.

use serde_json::Value;
use yurt_api::{
    Labels, json,
    keys::{TAKEOVER, TIMEOUTS_SHORTENED},
};

use crate::endpoint::FAIL_OPEN_TIMEOUT;

/// A takeover that the chart did not mark.
const UNMARKED: &str = "true";
/// Upstream leaves it on hooks that must not hold up Pods and Nodes for so long.
const SERVER_DEFAULT: u8 = 10;

/// What to put in [`TIMEOUTS_SHORTENED`], if a configuration that was upstream's has yet to be shortened.
pub(super) fn due(annotations: &Labels) -> Option<&str> {
    match (annotations.get(TAKEOVER), annotations.get(TIMEOUTS_SHORTENED)) {
        (Some(takeover), done) => (done != Some(takeover)).then_some(takeover),
        (None, done) => done.is_none().then_some(UNMARKED),
    }
}

pub(super) fn shorten(entry: &mut Value) {
    let group = json::text(&entry["rules"][0]["apiGroups"][0]);
    if entry["timeoutSeconds"] == SERVER_DEFAULT && (!group.contains('.') || group.ends_with(".k8s.io")) {
        json::object_at(entry, &[]).insert("timeoutSeconds".into(), FAIL_OPEN_TIMEOUT.into());
    }
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;
    use serde_json::json;

    use super::*;

    #[test]
    fn each_takeover_is_shortened_once() {
        for (annotations, expected) in [
            (json!({}), Some("true")),
            (json!({TIMEOUTS_SHORTENED: "true"}), None),
            (json!({TAKEOVER: "2"}), Some("2")),
            (json!({TAKEOVER: "2", TIMEOUTS_SHORTENED: "2"}), None),
            (json!({TIMEOUTS_SHORTENED: "2"}), None),
            (json!({TAKEOVER: "4", TIMEOUTS_SHORTENED: "2"}), Some("4")),
        ] {
            assert_eq!(due(&Labels::deserialize(&annotations).unwrap()), expected, "{annotations}");
        }
    }

    #[test]
    fn only_the_default_on_a_built_in_kind_is_shortened() {
        for (group, before, after) in
            [("", 10, 3), ("discovery.k8s.io", 10, 3), ("", 9, 9), ("apps.openyurt.io", 10, 10)]
        {
            let mut entry = json!({"rules": [{"apiGroups": [group]}], "timeoutSeconds": before});
            shorten(&mut entry);
            assert_eq!(entry["timeoutSeconds"], after, "{group}");
        }
    }
}
