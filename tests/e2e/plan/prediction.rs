//! For random fleets and edits, `plan` says what the manager then does.
//!
//! Kubernetes' own controllers do not run here, so every change is the manager's.

use std::collections::{BTreeMap, BTreeSet};

use yurt_plan::changed_fields;
use yurt_redact::ValueVisibility;
use yurt_testbed::{name, now};

use super::{
    fleet::{Dice, NODES},
    *,
};

const CONTROLLERS: &str = "-nodelifecycle,*";
const EDITS: usize = 12;
const KINDS: &[(&str, &[&str])] = &[
    ("v1", &["configmaps", "endpoints", "nodes", "pods", "services"]),
    ("apps/v1", &["controllerrevisions", "deployments", "statefulsets"]),
    ("batch/v1", &["jobs"]),
    ("rbac.authorization.k8s.io/v1", &["clusterroles"]),
    ("apps.openyurt.io/v1alpha1", &["nodebuckets", "yurtstaticsets"]),
    ("apps.openyurt.io/v1beta1", &["yurtappsets"]),
    ("apps.openyurt.io/v1beta2", &["nodepools"]),
    ("network.openyurt.io/v1alpha1", &["poolservices"]),
    ("raven.openyurt.io/v1beta1", &["gateways"]),
];
const POLICIES: (&str, &[&str]) =
    ("admissionregistration.k8s.io/v1", &["validatingadmissionpolicies", "validatingadmissionpolicybindings"]);

/// By `resource namespace/name`.
type Objects = BTreeMap<String, Value>;

fn id(resource: &str, names: &Value) -> String {
    format!("{resource} {}/{}", text(&names["namespace"]), text(&names["name"]))
}

fn snapshot(cluster: &Cluster) -> Objects {
    let mut all = Objects::new();
    let kinds = KINDS.iter().chain((cluster.minor() >= 30).then_some(&POLICIES));
    for (api_version, plural) in kinds.flat_map(|(version, plurals)| plurals.iter().map(move |it| (version, it))) {
        let objects = cluster.api(api_version, plural).list().into_iter();
        // The API server makes some objects of its own, at any time after its start.
        let ours =
            objects.filter(|object| !["extension-", "kube", "system:"].iter().any(|own| name(object).starts_with(own)));
        all.extend(ours.map(|object| (id(plural, &object["metadata"]), object)));
    }
    all
}

fn is_time(path: &str) -> bool {
    path.ends_with("Time")
}

/// Whether `real` has all of `foreseen`, to which the server may have added defaults.
fn comes_true(foreseen: &Value, real: &Value) -> bool {
    match foreseen {
        Value::Object(fields) => fields.iter().all(|(field, value)| is_time(field) || comes_true(value, &real[field])),
        Value::Array(all) => {
            all.len() == items(real).len() && all.iter().zip(items(real)).all(|(a, b)| comes_true(a, b))
        }
        Value::Null => true,
        // The server respells the one, and generates the other.
        Value::String(text) if text == "1024Mi" || text == "(generated)" => real.is_string(),
        other => other == real || (real.is_null() && *other == ""),
    }
}

/// How the foreseen fields differ from what became of an object. A new one may have more fields, which are defaults.
fn compare_fields(foreseen: &Value, before: &Value, after: &Value) -> Vec<String> {
    let real: BTreeMap<_, _> = changed_fields(before.clone(), after.clone(), ValueVisibility::Shown)
        .into_iter()
        .map(|it| (it.path, it.after))
        .collect();
    let foreseen: BTreeMap<_, _> =
        items(foreseen).iter().map(|it| (text(&it["path"]).to_owned(), &it["after"])).collect();
    let paths: BTreeSet<_> = foreseen.keys().chain(real.keys().filter(|_| !before.is_null())).collect();
    let is_wrong = |path: &&String| match (foreseen.get(*path), real.get(*path)) {
        (Some(foreseen), Some(real)) => !comes_true(foreseen, real) || foreseen.is_null() != real.is_null(),
        _ => true,
    };
    let wrong = paths.into_iter().filter(|path| !is_time(path)).filter(is_wrong);
    wrong.map(|path| format!("{path}: foresaw {:?}, found {:?}", foreseen.get(path), real.get(path))).collect()
}

/// Every way in which `changes` differ from what happened, in verb, kind, owner or changed fields.
fn mistakes(changes: &Value, before: &Objects, after: &Objects) -> Vec<String> {
    let foreseen: BTreeMap<_, _> = items(changes).iter().map(|it| (id(text(&it["resource"]), it), it)).collect();
    let mut found = Vec::new();
    for id in before.keys().chain(after.keys()).chain(foreseen.keys()).collect::<BTreeSet<_>>() {
        let [old, new] = [before, after].map(|objects| objects.get(id).unwrap_or(&Value::Null));
        let change = foreseen.get(id).copied().unwrap_or(&Value::Null);
        let verb = match (old, new) {
            (Value::Null, _) => "create",
            (_, new)
                if new.is_null() || new["metadata"]["deletionTimestamp"] != old["metadata"]["deletionTimestamp"] =>
            {
                "delete"
            }
            _ if old["metadata"]["uid"] != new["metadata"]["uid"] => "replace",
            _ => "update",
        };
        let owner = (if new.is_null() { old } else { new }).pointer("/metadata/ownerReferences/0");
        let real = json!([verb, owner.map(|owner| format!("{}/{}", text(&owner["kind"]), text(&owner["name"])))]);
        // An update that was not foreseen shows in its fields.
        if (verb != "update" || !change.is_null()) && json!([change["verb"], change["owner"]]) != real {
            found.push(format!("{id}: foresaw {} of {}, found {real}", change["verb"], change["owner"]));
        } else if verb != "delete" {
            found.extend(compare_fields(&change["fields"], old, new).into_iter().map(|wrong| format!("{id}: {wrong}")));
        }
    }
    found
}

/// The manager may pass through the foreseen state, so it must also stay there once nothing is due.
#[track_caller]
fn assert_comes_true(cluster: &Cluster, reader: &Reader, report: &Value, before: &Objects) {
    let look = || mistakes(&report["changes"], before, &snapshot(cluster));
    eventually("the manager to do what was foreseen", look, Vec::is_empty);
    reader.wait_until_nothing_is_due();
    assert_eq!(look(), [""; 0]);
}

fn add_node(cluster: &Cluster, dice: &mut Dice, index: usize) {
    let node = format!("node-{index}");
    let setup = cluster.node(&node);
    cluster.create(if let Some(pool) = dice.home() { setup.pool(pool) } else { setup }.object());
    let tolerations = ["not-ready", "unreachable"]
        .map(|key| json!({"key": format!("node.kubernetes.io/{key}"), "operator": "Exists", "tolerationSeconds": 300, "effect": "NoExecute"}));
    let spec =
        json!({"nodeName": node, "tolerations": tolerations, "containers": [{"name": "main", "image": "app:1"}]});
    cluster.pods("default").create(json!({"metadata": {"name": format!("pod-{index}")}, "spec": spec}));
}

fn check(version: &str, seed: u8) {
    let seed = std::env::var("YURT_TEST_SEED").map_or(seed, |text| text.parse().unwrap());
    let (cluster, mut dice) = (Cluster::private().version(version).start(), Dice::new(seed));
    // At first the manager serves webhooks and does not lead.
    let leases = cluster.api("coordination.k8s.io/v1", "leases").within("kube-system");
    let held =
        json!({"holderIdentity": "another", "leaseDurationSeconds": 3600, "renewTime": now().replace('Z', ".000000Z")});
    leases.create(json!({"metadata": {"name": "yurt-manager"}, "spec": held}));
    // On a slow machine a hook that fails open would otherwise be passed over.
    let patient = |all: &mut Vec<Value>| {
        let hooks = all.iter_mut().filter_map(|manifest| manifest.get_mut("webhooks")?.as_array_mut()).flatten();
        hooks.for_each(|hook| (hook["timeoutSeconds"], hook["failurePolicy"]) = (30.into(), "Fail".into()));
    };
    let setup = cluster.manager().flags(&["--leader-elect-lease-duration=1h", "--leader-elect-renew-deadline=30m"]);
    let manager = setup.edit_manifests(patient).start();
    let (reader, audit) = (Reader::new(&cluster, CONTROLLERS, true), cluster.audit());
    for object in dice.fleet() {
        eventually("the fleet to be admitted", || kubectl_apply(&cluster, &object), Result::is_ok).ok();
    }
    (0..NODES).for_each(|index| add_node(&cluster, &mut dice, index));

    let (before, run) = (snapshot(&cluster), reader.plan(&[]));
    run.assert(1, &["nodebuckets"]);
    assert!(!manager.is_leader());
    leases.patch("yurt-manager", json!({"spec": {"holderIdentity": ""}}));
    assert_comes_true(&cluster, &reader, &run.json(), &before);

    let mut verbs = BTreeSet::new();
    for _ in 0..EDITS {
        let edit = dice.edit();
        let (mut before, run) = (snapshot(&cluster), reader.plan(&[&edit]));
        let (report, applied) = (run.json(), kubectl_apply(&cluster, &edit));
        println!("seed {seed}: {edit}\n  {} {}", report["inputs"][0]["result"], report["totals"]);
        assert_eq!(run.code == 2, applied.is_err(), "{run:?} {applied:?}");
        if let Ok(applied) = applied {
            let plural = format!("{}s", text(&applied["kind"]).to_lowercase());
            let old = before.insert(id(&plural, &applied["metadata"]), applied.clone()).unwrap_or_default();
            assert_eq!(compare_fields(&report["inputs"][0]["fields"], &old, &applied), [""; 0]);
        }
        assert_comes_true(&cluster, &reader, &report, &before);
        verbs.extend(items(&report["changes"]).iter().map(|change| text(&change["verb"]).to_owned()));
    }
    assert!(verbs.len() > 1, "the edits caused too little: {verbs:?}");

    let is_compared = |resource: &str| KINDS.iter().chain([&POLICIES]).any(|(_, plurals)| plurals.contains(&resource));
    let is_upkeep =
        |resource: &str| ["events", "definitions", "configurations"].iter().any(|end| resource.ends_with(end));
    let mut unseen = audit.writes();
    unseen.retain(|write| !is_compared(&write.resource) && !is_upkeep(&write.resource));
    assert_eq!(unseen, []);
    reader.assert_only_read();
}

#[test]
fn the_manager_does_what_was_foreseen() {
    check("1.34.3", 1);
}

#[test]
fn the_manager_does_what_was_foreseen_on_the_oldest_kubernetes() {
    check("1.18.8", 2);
}
