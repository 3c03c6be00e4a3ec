//! Which pools get a workload, what it looks like, and what status says.

use serde_json::json;
use yurt_api::{keys::REF_YURTAPPSET, kind::CONTROLLER_REVISION};
use yurt_runtime::{GaugeSample, client::ApiError};

use super::*;

#[test]
fn each_named_or_selected_pool_gets_one_deployment() {
    let cluster = running(set("web:1"));
    assert_eq!(images(&cluster), "a=web:1 b=web:1");
    let (revision, b) = (&status(&cluster)["currentRevision"], &workloads(&cluster)["b"]);
    let mut metadata = b["metadata"].clone();
    yurt_api::json::take(&mut metadata, &["labels", "fleet.yurtmanager.io/rendered"]).unwrap();
    let hash = "apps.openyurt.io/controller-revision-hash";
    assert_eq!(metadata["labels"], json!({WORKLOAD_POOL: "b", hash: revision, REF_YURTAPPSET: "web"}));
    assert_eq!(metadata["annotations"], json!({"apps.openyurt.io/ref-nodepool": "b"}));
    let owner = json!({
        "apiVersion": "apps.openyurt.io/v1beta1", "kind": "YurtAppSet", "name": "web", "controller": true,
        "blockOwnerDeletion": true, "uid": cluster.get(SET, WEB).unwrap()["metadata"]["uid"],
    });
    assert_eq!(metadata["ownerReferences"], json!([owner]));
    assert_eq!(b["spec"]["selector"], json!({"matchLabels": {"app": "web", WORKLOAD_POOL: "b"}}));
    assert_eq!(b["spec"]["template"]["metadata"]["labels"], json!({"app": "web", WORKLOAD_POOL: "b", hash: revision}));
    assert_eq!(b["spec"]["template"]["spec"]["nodeSelector"], json!({"apps.openyurt.io/nodepool": "b"}));
    assert!(condition(&cluster, "AppDispatched").holds());
    assert_eq!(cluster.events().iter().filter(|event| event.reason == "Successful CreateWorkload").count(), 2);
}

#[test]
fn a_condition_is_stored_before_the_writes_that_it_reports_unless_the_status_is_rejected() {
    for (code, made) in [(500, 0), (403, 2)] {
        let mut cluster = cluster();
        cluster.refuse(move |change| change.subresource.map(|_| ApiError::new(code, "no")));
        cluster.put(SET, set("web:1"));
        cluster.settle().unwrap_err();
        assert_eq!(workloads(&cluster).len(), made, "{code}");
        cluster.refuse(|_| None);
        cluster.restart();
        cluster.settle().unwrap();
        assert_eq!((workloads(&cluster).len(), condition(&cluster, "AppDispatched").holds()), (2, made == 0), "{code}");
    }
}

#[test]
fn a_pool_that_stops_matching_loses_its_deployment() {
    let mut cluster = running(set("web:1"));
    edit(&mut cluster, POOL, "b", &pool("b", "depot"));
    assert_eq!(images(&cluster), "a=web:1");
    assert!(condition(&cluster, "AppDeleted").holds());
    edit(&mut cluster, SET, WEB, &json!({"spec": {"pools": []}}));
    assert_eq!((images(&cluster), condition(&cluster, "PoolFound").reason), (String::new(), "NoFindPools".into()));
    assert_eq!(cluster.events().iter().filter(|event| event.reason == "NoFindPools").count(), 1);
}

#[test]
fn the_later_tweak_wins_and_patches_come_last_with_the_name_filled_in() {
    let mut cluster = running(set("web:1"));
    let image = |image: &str| json!([{"name": "web", "targetImage": image}, {"name": "absent", "targetImage": "x"}]);
    let container = "/spec/template/spec/containers/0";
    let patches = json!([
        {"operation": "replace", "path": "/spec/replicas", "value": 9},
        {"operation": "add", "path": format!("{container}/args"), "value": ["--site={{nodepool-name}}"]},
        {"operation": "add", "path": format!("{container}/resources/limits"), "value": {"cpu": "1"}},
        {"operation": "remove", "path": "/spec/template/spec/nodeSelector"},
    ]);
    let first = json!({"pools": ["b"], "tweaks": {"containerImages": image("web:2"), "patches": patches}});
    let second = json!({"nodepoolSelector": {}, "tweaks": {"replicas": 3, "containerImages": image("web:3")}});
    tweak(&mut cluster, &json!([first, second]));

    let workloads = workloads(&cluster);
    assert_eq!([&workloads["a"]["spec"]["replicas"], &workloads["b"]["spec"]["replicas"]], [3, 9]);
    let expected =
        json!({"name": "web", "image": "web:3", "args": ["--site=b"], "resources": {"limits": {"cpu": "1"}}});
    assert_eq!(workloads["b"]["spec"]["template"]["spec"], json!({"containers": [expected]}));
}

#[test]
fn stateful_sets_are_counted_and_zero_replicas_are_ready() {
    let mut stateful = set("unused");
    let mut template = template("db:1");
    template["metadata"] = json!({"labels": {"team": "data"}});
    stateful["spec"]["workload"] = json!({
        "workloadTemplate": {"statefulSetTemplate": template},
        "workloadTweaks": [{"pools": ["a"], "tweaks": {"replicas": 0}}],
    });
    let mut cluster = cluster();
    cluster.put(SET, stateful);
    cluster.settle().unwrap();
    assert_eq!(condition(&cluster, "AppReady").reason, "NotAllWorkloadsReady");
    turn_ready(&mut cluster);

    assert_eq!(
        ["totalWorkloads", "readyWorkloads", "updatedWorkloads"].map(|count| &status(&cluster)[count]),
        [2, 2, 2]
    );
    assert!(condition(&cluster, "AppReady").holds());
    assert!(cluster.measure("yurt_manager_appset_workloads").contains(&GaugeSample::new(&["shop", "web", "ready"], 2)));
    assert_eq!(cluster.list(STATEFUL_SET)[0]["spec"]["template"]["metadata"]["labels"]["team"], "data");
    assert!(edit(&mut cluster, POOL, "a", &json!({"status": {"readyNodeNum": 7}})).is_empty());
}

#[test]
fn names_are_short_and_never_collide() {
    let mut cluster = cluster();
    let long = "p".repeat(60);
    for (name, pools) in [("x-y", ["z", &format!("{long}.1")]), ("x", ["y-z", &format!("{long}.2")])] {
        for name in pools {
            cluster.put(POOL, pool(name, "lab"));
        }
        let spec = json!({"pools": pools, "workload": {"workloadTemplate": {"statefulSetTemplate": template("db:1")}}});
        cluster.put(SET, json!({"metadata": {"name": name, "namespace": "shop"}, "spec": spec}));
    }
    cluster.settle().unwrap();
    let names: Vec<&str> = cluster.list(STATEFUL_SET).iter().map(|made| text(&made["metadata"]["name"])).collect();
    assert_eq!(names.len(), 4);
    assert!(names.iter().all(|name| name.len() <= 52 && yurt_api::names::is_dns_label(name)), "{names:?}");
}

#[test]
fn a_broken_or_terminating_set_deletes_nothing() {
    let malformed =
        json!({"matchLabels": null, "matchExpressions": [{"key": "tier", "operator": "in", "values": ["store"]}]});
    let mut cluster = running(set("web:1"));
    edit(&mut cluster, SET, WEB, &json!({"spec": {"nodepoolSelector": malformed}}));
    assert!(condition(&cluster, "AppReady").message.starts_with("spec.nodepoolSelector.matchExpressions[0].operator"));
    assert_eq!(images(&cluster), "a=web:1 b=web:1");

    let leaving = json!({"finalizers": ["orphan"], "deletionTimestamp": "2030-01-01T00:00:00Z"});
    let revision = text(&status(&cluster)["currentRevision"]).to_owned();
    let written = edit(&mut cluster, SET, WEB, &json!({"metadata": leaving, "spec": {"nodepoolSelector": null}}));
    assert_eq!(describe(&written), [format!("patch ControllerRevision shop/{revision}")], "it only lets go of that");
}

#[test]
fn one_pool_fails_alone_and_status_says_why() {
    let mut cluster = cluster();
    cluster.refuse(|change| change.subject.key.name().starts_with("web-a-").then(|| ApiError::new(403, "over quota")));
    cluster.put(SET, set("web:1"));
    cluster.settle_despite_failures().unwrap();
    let dispatched = condition(&cluster, "AppDispatched");
    assert_eq!((images(&cluster).as_str(), dispatched.reason.as_str()), ("b=web:1", "CreateWorkloadError"));
    assert!(dispatched.message.ends_with("over quota"));

    cluster.refuse(|_| None);
    cluster.settle().unwrap();
    assert!(condition(&cluster, "AppDispatched").holds());
    let patches = json!([{"operation": "remove", "path": "/spec/absent"}]);
    let image = json!([{"name": "web", "targetImage": "web:2"}]);
    tweak(
        &mut cluster,
        &json!([{"pools": ["a"], "tweaks": {"patches": patches}}, {"pools": ["a", "b"], "tweaks": {"containerImages": image}}]),
    );
    assert_eq!(images(&cluster), "a=web:1 b=web:2");
    assert!(
        condition(&cluster, "AppUpdated").message.starts_with("spec.workload.workloadTweaks[0].tweaks.patches[0].path")
    );
}

#[test]
fn orphans_are_adopted_and_relabelled_workloads_are_released() {
    let mut cluster = running(set("web:1"));
    let (a, revision) = (key_of(&workloads(&cluster)["a"]), key_of(cluster.list(CONTROLLER_REVISION)[0]));
    for (kind, key) in [(DEPLOYMENT, &a), (CONTROLLER_REVISION, &revision)] {
        let applied = edit(&mut cluster, kind, key, &json!({"metadata": {"ownerReferences": null}}));
        assert_eq!(describe(&applied), [format!("patch {kind} {key}")]);
    }
    edit(&mut cluster, DEPLOYMENT, &a, &json!({"metadata": {"labels": {REF_YURTAPPSET: null}}}));
    assert_eq!(cluster.list(DEPLOYMENT).len(), 3);
    assert_ne!(key_of(&workloads(&cluster)["a"]), a);
}
