//! Limits and bad objects that only a planner meets.

use serde_json::{Value, json};
use yurt_api::{
    json,
    kind::{CONTROLLER_REVISION, DEPLOYMENT, SECRET},
};
use yurt_simulator::{AppliedWrite, Simulator};
use yurt_testbed::name;

use super::{
    nested, sample,
    world::{USER, World, key_of, kind_of},
};

#[test]
fn an_overrider_that_cannot_be_read_keeps_its_effect_and_holds_up_no_other_namespace() {
    let World { mut cluster, .. } = World::new();
    let mut overrider = sample("YurtAppOverrider", "good");
    let kind = kind_of(&overrider);
    overrider["entries"][0]["patches"][0]["value"] = nested(200);
    let readable = cluster.get(kind, "default/good").unwrap().clone();
    cluster.put(kind, overrider.clone());
    for AppliedWrite { change, .. } in cluster.settle_despite_failures().unwrap() {
        assert_eq!(change.subresource, Some("status"), "{change}");
    }

    cluster.put(kind, readable);
    overrider["metadata"]["namespace"] = "elsewhere".into();
    cluster.put(kind, overrider);
    let daemon = sample("YurtAppDaemon", "good-daemon");
    let no_pool = json!({"spec": {"nodepoolSelector": {"matchLabels": {"site": "none"}}}});
    cluster.patch(kind_of(&daemon), &key_of(&daemon), &no_pool).unwrap();
    cluster.settle_despite_failures().unwrap();
    assert!(cluster.list(yurt_api::kind::STATEFUL_SET).iter().all(|set| name(set).starts_with("bad")));
}

/// Whether the set `good` loses its workload when it gives up its pools, once `damage` has been done.
fn is_emptied_despite(damage: impl FnOnce(&mut Simulator, &Value)) -> bool {
    let World { mut cluster, .. } = World::new();
    let kind = kind_of(&sample("YurtAppSet", "good"));
    let no_pool =
        json!({"pools": null, "nodepoolSelector": {"matchLabels": {"site": "none"}, "matchExpressions": null}});
    let no_policy = json!({"fleet.yurtmanager.io/rollout-policy": null});
    cluster.patch(kind, "default/good", &json!({"metadata": {"annotations": no_policy}})).unwrap();
    cluster.settle().unwrap();
    let set = cluster.get(kind, "default/good").unwrap().clone();
    let is_owned = |child: &&Value| child["metadata"]["ownerReferences"][0]["uid"] == set["metadata"]["uid"];
    assert!(cluster.list(DEPLOYMENT).iter().any(is_owned));
    damage(&mut cluster, &set);
    cluster.patch(kind, "default/good", &json!({"spec": no_pool})).unwrap();
    cluster.settle_despite_failures().unwrap();
    !cluster.list(DEPLOYMENT).iter().any(is_owned)
}

#[test]
fn an_unreadable_revision_holds_up_only_its_owner() {
    let is_emptied = |namespace: &str, owner: fn(&Value) -> Option<Value>| {
        is_emptied_despite(|cluster, set| {
            let reference =
                |uid| json!([{"apiVersion": "apps/v1", "kind": "Any", "name": "a", "uid": uid, "controller": true}]);
            let metadata =
                json!({"namespace": namespace, "name": "deep", "ownerReferences": owner(set).map(reference)});
            cluster.put(CONTROLLER_REVISION, json!({"metadata": metadata, "revision": 1, "data": {"a": nested(130)}}));
        })
    };
    assert!(is_emptied("elsewhere", |_| None));
    assert!(is_emptied("default", |_| None));
    assert!(is_emptied("default", |_| Some("another".into())));
    assert!(!is_emptied("default", |set| Some(set["metadata"]["uid"].clone())));
}

#[test]
fn an_unreadable_pool_holds_up_only_the_sets_that_select_it() {
    let is_emptied = |site: &str| {
        is_emptied_despite(|cluster, _| {
            let mut pool = sample("NodePool", "broken");
            pool["metadata"]["labels"] = json!({"site": site});
            pool["spec"]["leaderReplicas"] = "many".into();
            cluster.put(kind_of(&pool), pool);
        })
    };
    assert_eq!([is_emptied("another"), is_emptied("none")], [true, false]);
}

#[test]
fn patches_cannot_stack_their_values_ever_deeper() {
    let World { mut cluster, .. } = World::new();
    let mut set = sample("YurtAppSet", "tower");
    json::take(&mut set, &["metadata", "annotations"]);
    let floor = |index: usize| json!({"operation": "add", "path": format!("/spec/x{}", "/0".repeat(90 * index)), "value": nested(90)});
    set["spec"]["workload"]["workloadTweaks"][0]["tweaks"]["patches"] = (0..100).map(floor).collect();
    cluster.put(kind_of(&set), set);
    cluster.settle().unwrap();
    assert!(cluster.events().iter().any(|event| event.message.contains("patches[1].path: use at most 32 steps")));
}

#[test]
fn cloudcore_takes_64_addresses() {
    let World { mut cluster, .. } = World::new();
    let (kind, key) = (kind_of(&sample("ClusterConfiguration", "any")), "kubesphere-system/ks-installer");
    for count in [64, 65] {
        let addresses: Vec<_> = (1..=count).map(|host| format!("192.0.2.{host}")).collect();
        let kubeedge = json!({"cloudCore": {"cloudHub": {"advertiseAddress": addresses}}});
        cluster.patch(kind, key, &json!({"spec": {"edgeruntime": {"kubeedge": kubeedge}}})).unwrap();
        cluster.settle().unwrap();
        let status = &cluster.get(kind, key).unwrap()["status"]["edgeruntime"];
        assert_eq!(status["conditions"].to_string().contains("at most 64 addresses"), count > 64, "{status}");
    }
}

/// What a binding of one component says of its environment, once `other` objects are there.
fn deliver(engine: &str, component: Value, others: &[Value]) -> String {
    let mut hub = Simulator::with_flags(yurt_envbinding::CONTROLLERS, &["--cue-path=/nonexistent/cue"]).unwrap();
    hub.set_rights(|_, _, _, _| true);
    hub.serve(&[SECRET]);
    let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "default"}});
    let metadata = json!({"name": "edge", "labels": {"site": "good"}});
    let managed =
        json!({"apiVersion": "cluster.open-cluster-management.io/v1", "kind": "ManagedCluster", "metadata": metadata});
    [namespace, managed].iter().chain(others).for_each(|object| hub.put(kind_of(object), object.clone()));
    hub.settle().unwrap();

    let mut binding = sample("EnvBinding", "shop");
    let (kind, spec) = (kind_of(&binding), &mut binding["spec"]);
    spec["engine"] = engine.into();
    spec["appTemplate"]["spec"]["components"] = Value::Array(vec![component]);
    json::object_at(&mut spec["envs"][0], &[]).retain(|field, _| field == "name" || field == "placement");
    if engine == "ocm" {
        spec["envs"][0]["placement"]["clusterSelector"] = json!({"labels": {"site": "good"}});
    }
    assert_eq!(hub.submit(USER, kind, binding).unwrap().refusal, None);
    hub.settle().unwrap();
    let environment = &hub.get(kind, "default/shop").unwrap()["status"]["environments"][0];
    assert_eq!(environment["clusters"], 1, "{environment}");
    json::text(&environment["message"]).into()
}

fn secrets(count: usize, bytes: usize) -> Value {
    let secret = |index| json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": format!("s{index}")}, "data": {"a": "a".repeat(bytes)}});
    json!({"name": "all", "type": "k8s-objects", "properties": {"objects": (0..count).map(secret).collect::<Value>()}})
}

#[test]
fn a_binding_makes_2000_objects_in_its_own_cluster() {
    assert_eq!(deliver("single-cluster", secrets(2000, 0), &[]), "");
    assert!(deliver("single-cluster", secrets(2001, 0), &[]).contains("at most 2000 objects"));
}

#[test]
fn a_work_holds_512_000_bytes() {
    let complaint = deliver("ocm", secrets(1, 512_000), &[]);
    let taken: usize = complaint.split(' ').find_map(|word| word.parse().ok()).unwrap();
    let room = 512_000 - (taken - 512_000);
    assert_eq!(deliver("ocm", secrets(1, room), &[]), "");
    assert!(deliver("ocm", secrets(1, room + 1), &[]).contains("take 512001 bytes"));
}

#[test]
fn a_cue_template_may_take_256_kib() {
    for (bytes, complaint) in [(256 << 10, "needs the cue program"), ((256 << 10) + 1, "longer than 262144 bytes")] {
        let definition = json!({
            "apiVersion": "core.oam.dev/v1beta1", "kind": "ComponentDefinition",
            "metadata": {"name": "own", "namespace": "default"},
            "spec": {"schematic": {"cue": {"template": "a".repeat(bytes)}}},
        });
        let said = deliver("ocm", json!({"name": "web", "type": "own"}), &[definition]);
        assert!(said.contains(complaint), "{said}");
    }
}
