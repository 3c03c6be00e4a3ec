//! What a change to one object does to pods. `plan` counts the pods that each disruption reaches, and `doctor` names
//! the objects that have one.

use serde_json::Value;
use yurt_api::{
    Kind, Object, json, keys,
    kind::{DAEMON_SET, DEPLOYMENT, JOB, NODE, POD, STATEFUL_SET},
    taint::Taint,
    yurtstaticset::{self, Strategy},
};

use crate::{cached::node::Node, content};

/// The kinds whose pods start when the object is created.
const RUN_PODS: [&Kind; 5] = [POD, JOB, DEPLOYMENT, STATEFUL_SET, DAEMON_SET];

/// One way in which a change reaches pods.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Disruption {
    /// A pod, a Job or a workload is deleted. An object that is made again under its name is also [`Self::Created`].
    Deleted,
    /// A pod, a Job or a workload is created.
    Created,
    /// A workload or a YurtStaticSet gets a pod template that means something else.
    NewTemplate {
        /// Whether the pods follow without anyone asking, unlike when it is paused or its strategy is OnDelete or OTA.
        rolls: bool,
        /// The lowest ordinal of a StatefulSet's pods that gets the template. It is 0 for other kinds.
        partition: u64,
    },
    /// A workload's number of replicas changes.
    Scaled { from: u64, to: u64 },
    /// A pod's containers get other images.
    NewImages,
    /// A pod's tolerations change.
    NewTolerations,
    /// The object that holds or names the manifest of a static pod gets another one.
    NewStaticManifest,
    /// A node gets a NoExecute taint.
    NewEvictingTaint {
        /// The NoExecute taints that it had before.
        earlier: Vec<Taint>,
    },
}

/// The disruptions of turning `before` into `after`, each of which is `None` where there is no object.
pub fn classify(kind: &Kind, before: Option<&Value>, after: Option<&Value>) -> Vec<Disruption> {
    let metadata = |object: &Value, field: &str| object["metadata"][field].clone();
    let lives_on = before.zip(after).is_some_and(|(before, after)| {
        ["uid", "deletionTimestamp"].iter().all(|field| metadata(before, field) == metadata(after, field))
    });
    if RUN_PODS.contains(&kind) && !lives_on {
        // A Job is only deleted once its pod has ended, and a terminating pod is lost already.
        let loses_pods = before.is_some_and(|before| kind != JOB && !(kind == POD && json::is_terminating(before)));
        let starts_pods = after.is_some_and(|after| !json::is_terminating(after));
        return holding([(loses_pods, Disruption::Deleted), (starts_pods, Disruption::Created)]);
    }
    if kind == NODE {
        let [earlier, present] = [before, after].map(evicting_taints);
        let has_new_taint = present.iter().any(|taint| !earlier.contains(taint));
        return holding([(has_new_taint, Disruption::NewEvictingTaint { earlier })]);
    }
    before.zip(after).map(|(before, after)| classify_edit(kind, before, after)).unwrap_or_default()
}

fn classify_edit(kind: &Kind, before: &Value, after: &Value) -> Vec<Disruption> {
    let (old, new) = (&before["spec"], &after["spec"]);
    let is_workload = RUN_PODS.contains(&kind) || kind == yurtstaticset::KIND;
    let new_template = Disruption::NewTemplate {
        rolls: rolls(kind, after),
        partition: new["updateStrategy"]["rollingUpdate"]["partition"].as_u64().unwrap_or_default(),
    };
    let [from, to] = [old, new].map(|spec| spec["replicas"].as_u64().unwrap_or(1));
    let [old_hash, new_hash] =
        [before, after].map(|object| json::text(&object["metadata"]["annotations"][keys::STATIC_POD_HASH]));
    holding([
        (is_workload && !content::equal(&old["template"], &new["template"]), new_template),
        (is_workload && from != to, Disruption::Scaled { from, to }),
        (old_hash != new_hash, Disruption::NewStaticManifest),
        (kind == POD && images(old).ne(images(new)), Disruption::NewImages),
        (kind == POD && old["tolerations"] != new["tolerations"], Disruption::NewTolerations),
    ])
}

fn holding<const N: usize>(cases: [(bool, Disruption); N]) -> Vec<Disruption> {
    cases.into_iter().filter_map(|(holds, disruption)| holds.then_some(disruption)).collect()
}

fn rolls(kind: &Kind, workload: &Value) -> bool {
    let spec = &workload["spec"];
    if kind == yurtstaticset::KIND {
        return Strategy::parse(json::text(&spec["upgradeStrategy"]["type"])) != Some(Strategy::Ota);
    }
    // A DaemonSet that we upgrade has the strategy OnDelete, and names ours in an annotation.
    let ours = json::text(&workload["metadata"]["annotations"][keys::UPDATE_STRATEGY]);
    let by_us =
        Strategy::parse(ours) == Some(Strategy::AdvancedRollingUpdate) || ours.trim().eq_ignore_ascii_case("Auto");
    spec["paused"] != true && (spec["updateStrategy"]["type"] != "OnDelete" || by_us)
}

fn images(pod_spec: &Value) -> impl Iterator<Item = &Value> {
    json::items(&pod_spec["containers"]).iter().map(|container| &container["image"])
}

fn evicting_taints(node: Option<&Value>) -> Vec<Taint> {
    let node = node.and_then(|node| Object::<Node>::from_value(node).ok());
    node.map(|node| node.evicting_taints().cloned().collect()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{Disruption::*, *};

    fn edit(kind: &Kind, old_spec: &Value, new_spec: &Value) -> Vec<Disruption> {
        let [before, after] = [old_spec, new_spec].map(|spec| json!({"metadata": {"name": "a"}, "spec": spec}));
        classify(kind, Some(&before), Some(&after))
    }

    #[test]
    fn pods_come_and_go_with_their_object() {
        let [first, second] = ["1", "2"].map(|uid| json!({"metadata": {"uid": uid}}));
        let terminating = json!({"metadata": {"uid": "1", "deletionTimestamp": "2030-01-01T00:00:00Z"}});
        for (kind, before, after, expected) in [
            (DEPLOYMENT, None, Some(&first), vec![Created]),
            (DEPLOYMENT, Some(&first), Some(&terminating), vec![Deleted]),
            (STATEFUL_SET, Some(&first), Some(&second), vec![Deleted, Created]),
            (POD, Some(&first), None, vec![Deleted]),
            (POD, Some(&terminating), None, vec![]),
            (JOB, Some(&first), None, vec![]),
            (yurtstaticset::KIND, Some(&first), None, vec![]),
        ] {
            assert_eq!(classify(kind, before, after), expected, "{kind} {before:?} {after:?}");
        }
    }

    #[test]
    fn only_an_edit_that_means_something_is_a_disruption() {
        let cpu = |amount: &str| json!({"spec": {"containers": [{"resources": {"limits": {"cpu": amount}}}]}});
        let old = json!({"template": cpu("0.5")});
        assert_eq!(edit(DEPLOYMENT, &old, &json!({"template": cpu("500m"), "replicas": 1})), []);
        assert_eq!(
            edit(DEPLOYMENT, &old, &json!({"template": cpu("1"), "replicas": 0, "paused": true})),
            [NewTemplate { rolls: false, partition: 0 }, Scaled { from: 1, to: 0 }]
        );
        let tainted = |effect: &str| json!({"taints": [{"key": "a", "effect": effect}]});
        assert_eq!(edit(NODE, &json!({}), &tainted("NoSchedule")), []);
        assert_eq!(edit(NODE, &json!({}), &tainted("NoExecute")), [NewEvictingTaint { earlier: vec![] }]);
    }
}
