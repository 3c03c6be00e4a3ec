//! Brings a list of webhook entries in line with the hooks that we serve.
//!
//! Helm 4 refuses to roll back a field that somebody else has written. So where an entry of upstream's chart falls
//! short, its rules and path stay, and a stand-in under another name does the rest until our chart renders its own.

use serde_json::{Value, json};
use yurt_api::json;

const STAND_IN: &str = "takeover.";

/// Parks the entries that we do not serve, and brings back or adds those that we do.
pub(super) fn match_list(entries: &mut Vec<Value>, parked: &mut Vec<Value>, served: &[&Value], upstreams: &[Value]) {
    let stand_ins: Vec<_> = entries.extract_if(.., |entry| json::text(&entry["name"]).starts_with(STAND_IN)).collect();
    for mut unserved in entries.extract_if(.., |entry| !served.iter().any(|ours| has_same_path(ours, entry))) {
        json::take(&mut unserved, &["clientConfig", "caBundle"]);
        parked.retain(|earlier| !has_same_path(earlier, &unserved));
        parked.push(unserved);
    }
    let mut still_needed = Vec::new();
    for ours in served {
        let namesake = upstreams.iter().find(|entry| entry["name"] == ours["name"]);
        let waiting = parked.extract_if(.., |entry| has_same_path(entry, ours)).last();
        if !entries.iter().any(|entry| has_same_path(entry, ours)) {
            let is_name_free = namesake.is_none_or(|namesake| has_same_path(namesake, ours));
            entries.extend(waiting.or_else(|| is_name_free.then(|| (*ours).clone())));
        }
        if let Some(namesake) = namesake {
            let [entry, earlier] =
                [&*entries, &stand_ins].map(|list| list.iter().find(|entry| has_same_path(entry, ours)));
            still_needed.extend(stand_in(ours, namesake, entry, earlier));
        }
    }
    entries.extend(still_needed);
}

/// An entry for the operations of `ours` that `entry` does not send us. It has the selectors of `entry`.
fn stand_in(ours: &Value, upstreams: &Value, entry: Option<&Value>, earlier: Option<&Value>) -> Option<Value> {
    // What upstream's chart sent us and `entry` does not, its operator has taken out.
    let listed = || entry.into_iter().chain(has_same_path(upstreams, ours).then_some(upstreams)).flat_map(operations);
    let missing: Vec<_> = operations(ours).filter(|wanted| !listed().any(|it| it == *wanted || it == "*")).collect();
    let mut rule = json::items(&ours["rules"]).first().filter(|_| !missing.is_empty())?.clone();
    json::object_at(&mut rule, &[]).insert("operations".into(), json!(missing));
    // The earlier one has the server's defaults, without which it would be written again and again.
    let mut stand_in = entry.or(earlier).unwrap_or(ours).clone();
    let name = format!("{STAND_IN}{}", json::text(&ours["name"]));
    json::object_at(&mut stand_in, &[]).extend([("name".into(), name.into()), ("rules".into(), json!([rule]))]);
    Some(stand_in)
}

fn operations(entry: &Value) -> impl Iterator<Item = &Value> {
    json::items(&entry["rules"]).iter().flat_map(|rule| json::items(&rule["operations"]))
}

fn has_same_path(a: &Value, b: &Value) -> bool {
    path_of(a) == path_of(b)
}

/// The last segment of an entry's path. A proxy's URL may put others before it.
pub(super) fn path_of(entry: &Value) -> String {
    let config = &entry["clientConfig"];
    let address = config["url"].as_str().unwrap_or_else(|| json::text(&config["service"]["path"]));
    address.rfind('/').map_or("", |slash| &address[slash..]).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entry(name: &str, path: &str, operations: &[&str]) -> Value {
        json!({
            "name": name,
            "clientConfig": {"service": {"path": path}},
            "rules": [{"operations": operations}],
            "timeoutSeconds": 10,
        })
    }

    /// The list once it has come to rest.
    fn matched(mut entries: Vec<Value>, ours: &Value, upstreams: &[Value]) -> Vec<Value> {
        let mut parked = Vec::new();
        match_list(&mut entries, &mut parked, &[ours], upstreams);
        let mut again = entries.clone();
        match_list(&mut again, &mut parked, &[ours], upstreams);
        assert_eq!(again, entries);
        entries
    }

    #[test]
    fn a_stand_in_takes_the_operations_that_upstreams_entry_lacks_until_our_chart_adds_them() {
        let (upstreams, ours) = ([entry("a", "/a", &["UPDATE"])], entry("a", "/a", &["CREATE", "UPDATE"]));
        let mut entries = matched(upstreams.to_vec(), &ours, &upstreams);
        assert_eq!(entries, [upstreams[0].clone(), entry("takeover.a", "/a", &["CREATE"])]);

        entries[0] = ours.clone();
        assert_eq!(matched(entries, &ours, &upstreams), [ours]);
    }

    #[test]
    fn a_name_that_upstreams_chart_gives_to_another_path_is_left_to_it() {
        let (upstreams, ours) = ([entry("a", "/old", &["CREATE"])], entry("a", "/new", &["CREATE"]));
        let mut entries = matched(upstreams.to_vec(), &ours, &upstreams);
        assert_eq!(entries, [entry("takeover.a", "/new", &["CREATE"])]);

        entries[0]["matchPolicy"] = "Equivalent".into();
        assert_eq!(matched(entries.clone(), &ours, &upstreams), entries);
        entries.push(ours.clone());
        assert_eq!(matched(entries, &ours, &upstreams), [ours]);
    }

    #[test]
    fn an_entry_stays_as_its_operator_edited_it_with_or_without_a_takeover() {
        let (edited, upstreams) = (vec![entry("a", "/a", &["UPDATE"])], [entry("a", "/a", &["CREATE", "UPDATE"])]);
        let mut ours = upstreams[0].clone();
        ours["timeoutSeconds"] = 3.into();
        assert_eq!(matched(edited.clone(), &ours, &[]), edited);
        assert_eq!(matched(edited.clone(), &ours, &upstreams), edited);
    }
}
