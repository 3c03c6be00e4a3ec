//! Every object of the fleet at one moment, and what may not differ between two moments.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::{Duration, Instant},
};

use serde_json::{Map, Value, json};
use yurt_testbed::{Cluster, eventually, items, name, text};

use super::{HOME, SHOP, UpstreamRelease, in_shop, is_ready};
use crate::chart::crds;

/// A new object of these kinds is a restart, an upgrade worker, a conversion Job or a second Service.
const DISTURBING: [(&str, &str); 7] = [
    ("v1", "pods"),
    ("v1", "services"),
    ("apps/v1", "replicasets"),
    ("apps/v1", "deployments"),
    ("apps/v1", "statefulsets"),
    ("apps/v1", "daemonsets"),
    ("batch/v1", "jobs"),
];
const OTHERS: [(&str, &str); 4] =
    [("v1", "nodes"), ("v1", "configmaps"), ("v1", "endpoints"), ("apps/v1", "controllerrevisions")];
/// The parts of a status that name running containers, seats and addresses.
const LASTING: [&str; 4] = ["containerStatuses", "activeEndpoints", "leaderEndpoints", "loadBalancer"];
/// The beginnings of the names of the control plane's and the managers' own objects.
const FURNITURE: [&str; 3] = ["kube", "extension-apiserver", "yurt-manager"];

pub(super) struct FleetSnapshot {
    /// API version and plural. Upstream's kinds are read in the version that it stores.
    kinds: Vec<(String, String)>,
    /// By plural and name.
    pub(super) objects: BTreeMap<(String, String), Value>,
}

impl FleetSnapshot {
    /// Call it while the cluster has upstream's CRDs.
    pub(super) fn of(cluster: &Cluster) -> Self {
        let stored = |crd: &Value| {
            let spec = &crd["spec"];
            let version = items(&spec["versions"]).iter().find(|version| version["storage"] == true).unwrap();
            (format!("{}/{}", text(&spec["group"]), text(&version["name"])), text(&spec["names"]["plural"]).into())
        };
        let built_in = DISTURBING.iter().chain(&OTHERS).map(|(version, plural)| ((*version).into(), (*plural).into()));
        let kinds = built_in.chain(crds(cluster).list().iter().map(stored)).collect();
        Self { kinds, objects: BTreeMap::new() }.again(cluster)
    }

    /// The same kinds, now.
    pub(super) fn again(&self, cluster: &Cluster) -> Self {
        let mut objects = BTreeMap::new();
        for (version, plural) in &self.kinds {
            let list = eventually(plural, || cluster.api(version, plural).try_get(""), Result::is_ok).unwrap().body;
            for mut object in items(&list["items"]).iter().filter(|object| is_of_the_fleet(object)).cloned() {
                object["apiVersion"] = version.as_str().into();
                object["kind"] = text(&list["kind"]).trim_end_matches("List").into();
                objects.insert((plural.clone(), name(&object).into()), object);
            }
        }
        Self { kinds: self.kinds.clone(), objects }
    }

    /// For upstream, which never stops writing and does not say when it is done.
    pub(super) fn at_rest(&self, cluster: &Cluster) -> Self {
        let (mut last, mut since) = (self.again(cluster), Instant::now());
        let look = || {
            std::thread::sleep(Duration::from_secs(1));
            let now = self.again(cluster);
            let changes = last.disturbances(&now);
            if !changes.is_empty() {
                (last, since) = (now, Instant::now());
            }
            (since.elapsed(), changes)
        };
        eventually("the fleet to come to rest", look, |(still, _)| *still >= Duration::from_secs(10));
        last
    }

    /// Everything that was lost, changed, restarted or moved, one line each. An object may gain labels, annotations and
    /// owners, and the rest of its status may change.
    pub(super) fn disturbances(&self, later: &Self) -> Vec<String> {
        let mut found = Vec::new();
        for (key, was) in &self.objects {
            let place = format!("{} {}", key.0, key.1);
            let Some(is) = later.objects.get(key) else {
                found.push(format!("{place} is gone"));
                continue;
            };
            compare(&place, &essence(was, was), &essence(is, was), &mut found);
        }
        let is_disturbing = |plural: &str| DISTURBING.iter().any(|(_, disturbing)| *disturbing == plural);
        let new = later.objects.keys().filter(|key| is_disturbing(&key.0) && !self.objects.contains_key(key));
        found.extend(new.map(|(plural, name)| format!("{plural} {name} is new")));
        found
    }

    #[track_caller]
    pub(super) fn assert_undisturbed(&self, cluster: &Cluster, release: UpstreamRelease) {
        // The revisions of v1.4 lack the pools' replicas, so its workloads, but not their pods, move to new ones.
        let is_new_revision = |change: &String| {
            change.contains("labels.apps.openyurt.io/controller-revision-hash")
                && (change.starts_with("deployments") || change.starts_with("statefulsets"))
                && !change.contains(".spec.")
        };
        let mut changes = self.disturbances(&self.again(cluster));
        changes.retain(|change| !(release == UpstreamRelease::V1_4 && is_new_revision(change)));
        assert!(changes.is_empty(), "the takeover made these changes: {changes:#?}");
    }

    /// The apps that lost or gained a pod, or whose containers were restarted.
    pub(super) fn restarted(&self, later: &Self) -> BTreeSet<String> {
        let pods = |state: &Self| -> BTreeSet<(String, String)> {
            let pods = state.objects.values().filter(|object| object["kind"] == "Pod");
            let run = |pod: &Value| json!([pod["metadata"]["uid"], pod["status"]["containerStatuses"]]).to_string();
            pods.map(|pod| (pod["metadata"]["labels"]["app"].as_str().unwrap_or(name(pod)).into(), run(pod))).collect()
        };
        pods(self).symmetric_difference(&pods(later)).map(|(app, _)| app.clone()).collect()
    }
}

fn is_of_the_fleet(object: &Value) -> bool {
    let metadata = &object["metadata"];
    ["", HOME, SHOP].contains(&text(&metadata["namespace"]))
        && !FURNITURE.iter().any(|start| name(object).starts_with(start))
        && metadata["labels"]["endpoints.kubernetes.io/managed-by"].is_null()
}

/// What must last. Of labels, annotations and owners, those that `earlier` had.
fn essence(object: &Value, earlier: &Value) -> Value {
    let (mut essence, metadata) = (object.clone(), &object["metadata"]);
    let kept = |field: &str| -> Map<_, _> {
        let keys = earlier["metadata"][field].as_object().into_iter().flat_map(Map::keys);
        keys.map(|key| (key.clone(), metadata[field][key].clone())).collect()
    };
    let owners = |of: &Value| -> Vec<Value> {
        items(&of["metadata"]["ownerReferences"]).iter().map(|owner| owner["uid"].clone()).collect()
    };
    essence["metadata"] = json!({
        "uid": metadata["uid"],
        "deletionTimestamp": metadata["deletionTimestamp"],
        "labels": kept("labels"),
        "annotations": kept("annotations"),
        "owners": owners(earlier).into_iter().filter(|owner| owners(object).contains(owner)).collect::<Value>(),
    });
    essence["status"] = LASTING.iter().map(|field| (*field, object["status"][field].clone())).collect();
    essence
}

fn compare(place: &str, was: &Value, is: &Value, found: &mut Vec<String>) {
    if let (Value::Object(old), Value::Object(new)) = (was, is) {
        for field in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
            compare(&format!("{place}.{field}"), &was[field], &is[field], found);
        }
    } else if was != is {
        found.push(format!("{place} was {was} and is {is}"));
    }
}

/// Until Kubernetes runs exactly the pods that the workloads ask for.
pub(super) fn wait_rolled_out(cluster: &Cluster) {
    let is_done = |workload: &Value| {
        let (status, replicas) = (&workload["status"], &workload["spec"]["replicas"]);
        status["observedGeneration"] == workload["metadata"]["generation"]
            && ["replicas", "updatedReplicas", "readyReplicas"].iter().all(|count| status[count] == *replicas)
    };
    for plural in ["deployments", "statefulsets"] {
        in_shop(cluster, "apps/v1", plural).wait_for_list(|all| all.iter().all(is_done));
    }
    in_shop(cluster, "apps/v1", "daemonsets")
        .wait_for_list(|all| all.iter().all(|set| set["status"]["numberReady"] == 1));
    cluster.pods(SHOP).wait_for_list(|pods| pods.iter().all(is_ready));
}
