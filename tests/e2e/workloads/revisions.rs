//! The API server can patch a ControllerRevision only if its `data` is spelled as Go spells it.

use serde_json::{Value, json};
use yurt_testbed::{Cluster, eventually_eq, name, text};

use super::{Shop, image_of, sites, workload};

fn scripted(image: &str) -> Value {
    let mut workload = workload(image);
    let container =
        &mut workload["workloadTemplate"]["deploymentTemplate"]["spec"]["template"]["spec"]["containers"][0];
    container["command"] = json!(["sh", "-c", "a && b <in >out \u{2028}"]);
    workload
}

#[test]
fn a_set_goes_back_to_a_revision_and_lets_go_of_it_however_it_is_spelled() {
    let cluster = Cluster::shared();
    let (shop, [pool]) = (Shop::new(&cluster), sites(&cluster, ["a"]));
    let revisions = shop.api("apps/v1", "controllerrevisions");
    let release = |image: &str| {
        shop.edit_workload(&scripted(image));
        eventually_eq("the image", || shop.deployments().values().map(image_of).collect::<String>(), image.to_owned());
        revisions.get(text(&shop.wait_ready()["status"]["currentRevision"]))
    };
    // Only for a revision that is not the current one, which the manager would make again at once.
    let respell = |revision: &Value, spell: fn(&Value) -> String| {
        let mut copy = revision.clone();
        copy["metadata"]["resourceVersion"].take();
        revisions.delete(name(revision));
        let path = format!("/apis/apps/v1/namespaces/{}/controllerrevisions", shop.namespace);
        cluster.send("POST", &path, "application/json", spell(&copy).into_bytes()).unwrap();
        assert_eq!(revisions.dry_run().try_patch(name(revision), json!({"revision": 99})).unwrap_err().code, 422);
    };
    shop.sets.create(Shop::set(&json!({"pools": [pool], "workload": scripted("web:1")})));
    let (first, second) = (release("web:1"), release("web:2"));
    assert_eq!(release("web:1")["metadata"]["uid"], first["metadata"]["uid"], "ours can be patched");

    respell(&second, Value::to_string);
    let remade = release("web:2");
    assert_eq!((name(&remade), &remade["data"], &remade["revision"]), (name(&second), &second["data"], &json!(4)));
    assert_eq!(remade["metadata"]["annotations"], second["metadata"]["annotations"]);
    shop.wait_idle();
    assert!(!shop.event_reasons().contains(&"FailedRevisionProvision".into()));

    respell(&first, |revision| format!("{revision:#}"));
    // The garbage collector orphans only the dependents that it has seen. It hears of one kind's objects in order.
    let nobody = json!({"apiVersion": "v1", "kind": "ConfigMap", "name": "none", "uid": "none"});
    revisions.create(json!({"metadata": {"name": "marker", "ownerReferences": [nobody]}, "data": {}, "revision": 1}));
    revisions.wait_gone("marker");
    shop.sets.try_delete_with("web", json!({"propagationPolicy": "Orphan"})).unwrap();
    shop.sets.wait_gone("web");
    revisions
        .wait_for_list(|left| left.len() == 2 && left.iter().all(|it| it["metadata"]["ownerReferences"].is_null()));
}
