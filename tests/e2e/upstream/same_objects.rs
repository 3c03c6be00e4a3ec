//! Given the same pools, nodes and sets, both managers make the same objects.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use yurt_testbed::{Cluster, condition, eventually, items, name, text};

use super::fleet;

/// Every leaf value, by its object and its path.
type Facts = BTreeMap<String, Value>;

#[test]
#[ignore = "needs YURT_UPSTREAM, YURT_UPSTREAM_SOURCE"]
fn pools_nodes_and_workloads_agree_before_and_after_edits() {
    let (theirs, ours) = (Cluster::private().start(), Cluster::private().start());
    let _managers = [theirs.manager().upstream(), ours.manager()]
        .map(|setup| setup.controllers(fleet::CONTROLLERS).flags(fleet::FLAGS).start());
    let wait_for_agreement =
        || eventually("no difference", || differences(&facts(&theirs), &facts(&ours)), |found| found.0.is_empty());

    for cluster in [&theirs, &ours] {
        fleet::create(cluster);
        fleet::wait_settled(cluster);
    }
    wait_for_agreement();

    for cluster in [&theirs, &ours] {
        fleet::edit(cluster);
    }
    wait_for_edits(&ours);
    wait_for_agreement();
}

/// Agreement must not be that of two managers that have done nothing yet.
fn wait_for_edits(cluster: &Cluster) {
    let edited = [
        ("Deployment web@plain/spec/template/spec/containers/0/image", json!("web:2")),
        ("Node dressed-0/labels/floor", json!("2")),
        ("NodePool dressed/status/readyNodeNum", json!(3)),
        ("YurtAppSet web/status/totalWorkloads", json!(2)),
    ];
    for (fact, value) in edited {
        yurt_testbed::eventually_eq(fact, || facts(cluster).remove(fact), Some(value));
    }
}

struct Lines(Vec<String>);

impl std::fmt::Debug for Lines {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.iter().try_for_each(|line| write!(formatter, "\n{line}"))
    }
}

fn differences(theirs: &Facts, ours: &Facts) -> Lines {
    let paths: BTreeSet<_> = theirs.keys().chain(ours.keys()).filter(|path| !is_chosen_difference(path)).collect();
    let compare = |path: &String| {
        let [theirs, ours] = [theirs, ours].map(|facts| facts.get(path).unwrap_or(&Value::Null));
        (theirs != ours).then(|| format!("{path}: upstream {theirs}, here {ours}"))
    };
    Lines(paths.into_iter().filter_map(compare).collect())
}

fn is_chosen_difference(path: &str) -> bool {
    let is_of_pool = |ending| path.starts_with("NodePool ") && path.ends_with(ending);
    // What upstream lacks is recorded under this prefix.
    path.contains("/fleet.yurtmanager.io/")
        || (path.starts_with("YurtAppSet ") && path.contains("/status/rollout/"))
        // yurthub v1.7 looks for its pool by this label.
        || is_of_pool("/labels/openyurt.io/pool-name")
        || is_of_pool("/status/observedGeneration")
        // This pool is created as v1beta1, and upstream's conversion loses the default that its webhook sets.
        || path.starts_with("NodePool empty/spec/poolScopeMetadata/")
        || path == "ConfigMap leader-hub-empty/data/pool-scoped-metadata"
        // Upstream's webhook rewrites the user's template through its Go types. The workloads are compared instead.
        || path.contains("/spec/workload/workloadTemplate/")
        // Upstream counts a Deployment as updated before Kubernetes has seen it.
        || path == "YurtAppSet web/status/updatedWorkloads"
        // Upstream panics on the status of a set of StatefulSets.
        || path.starts_with("YurtAppSet ledger/status/")
}

fn facts(cluster: &Cluster) -> Facts {
    let mut facts = Facts::new();
    let mut note = |kind: &str, id: &str, object: &Value, parts: Value| {
        let metadata = &object["metadata"];
        let owner = |owner: &Value| {
            ["apiVersion", "kind", "name", "controller", "blockOwnerDeletion"].map(|field| owner[field].clone())
        };
        let owners: Vec<_> = items(&metadata["ownerReferences"]).iter().map(owner).collect();
        let common = json!({"labels": metadata["labels"], "annotations": metadata["annotations"], "owners": owners});
        for value in [common, parts] {
            flatten(format!("{kind} {id}"), &value, &mut facts);
        }
    };
    for mut pool in cluster.pools().list() {
        // Upstream never sets a condition, and the time is the time.
        pool["status"]["conditions"].take();
        pool["status"]["leaderLastElectedTime"].take();
        note("NodePool", name(&pool), &pool, json!({"spec": pool["spec"], "status": pool["status"]}));
    }
    for mut node in cluster.nodes().list() {
        // Both managers read this as JSON, and only Go escapes `<` in it.
        if let Some(record) = node.pointer_mut("/metadata/annotations/nodepool.openyurt.io~1previous-attributes") {
            *record = serde_json::from_str(text(record)).unwrap();
        }
        note("Node", name(&node), &node, json!({"spec": node["spec"]}));
    }
    // Names are generated and the packing depends on timing, so a bucket is compared once for each node in it.
    for bucket in fleet::buckets(cluster).list() {
        let members = items(&bucket["nodes"]);
        for member in members {
            let is_sound = bucket["numNodes"] == members.len() && members.len() <= 2;
            note("NodeBucket of", text(&member["name"]), &bucket, json!({"isSound": is_sound}));
        }
    }
    for map in cluster.api("v1", "configmaps").labelled("openyurt.io/configmap-name").list() {
        note("ConfigMap", name(&map), &map, json!({"namespace": map["metadata"]["namespace"], "data": map["data"]}));
    }
    let role = cluster.api("rbac.authorization.k8s.io/v1", "clusterroles").get("yurt-hub-multiplexer");
    note("ClusterRole", name(&role), &Value::Null, json!({"rules": role["rules"]}));

    for mut set in with_numbered_revisions(cluster, &fleet::sets(cluster).list()) {
        let verdicts = ["PoolFound", "AppReady"]
            .map(|kind| ["status", "reason"].map(|field| condition(&set, kind)[field].clone()));
        set["status"]["conditions"] = json!(verdicts);
        note("YurtAppSet", name(&set), &set, json!({"spec": set["spec"], "status": set["status"]}));
    }
    let list = |plural| with_numbered_revisions(cluster, &cluster.api("apps/v1", plural).list());
    for revision in list("controllerrevisions") {
        note("ControllerRevision", name(&revision), &revision, json!({"revision": revision["revision"]}));
    }
    for (kind, plural) in [("Deployment", "deployments"), ("StatefulSet", "statefulsets")] {
        for workload in list(plural) {
            let labels = &workload["metadata"]["labels"];
            let [set, pool] =
                ["ref-yurtappset", "pool-name"].map(|key| text(&labels[format!("apps.openyurt.io/{key}")]));
            note(kind, &format!("{set}@{pool}"), &workload, json!({"spec": workload["spec"]}));
        }
    }
    facts
}

/// Replaces the hash of each revision with its number.
fn with_numbered_revisions(cluster: &Cluster, objects: &[Value]) -> Vec<Value> {
    let mut objects = json!(objects).to_string();
    for revision in cluster.api("apps/v1", "controllerrevisions").list() {
        let hash = name(&revision).rsplit('-').next().unwrap();
        objects = objects.replace(hash, &format!("r{}", revision["revision"]));
    }
    serde_json::from_str(&objects).unwrap()
}

fn flatten(path: String, value: &Value, facts: &mut Facts) {
    match value {
        Value::Object(fields) if !fields.is_empty() => {
            for (field, value) in fields {
                flatten(format!("{path}/{field}"), value, facts);
            }
        }
        Value::Array(entries) => {
            for (index, value) in entries.iter().enumerate() {
                flatten(format!("{path}/{index}"), value, facts);
            }
        }
        Value::Null => {}
        leaf => drop(facts.insert(path, leaf.clone())),
    }
}
