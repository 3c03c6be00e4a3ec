use yurt_api::kind::SERVICE;
use yurt_runtime::client::ApiError;

use super::*;

fn counts(cluster: &Simulator) -> [usize; 4] {
    [KIND, CONFIG_MAP, SERVICE, SETS].map(|kind| cluster.list(kind).len())
}

fn two() -> Simulator {
    let mut cluster = installed(&json!({"nodepools": ["east"], "components": components(&["edgex-ui-go"])}));
    cluster.put(KIND, platform("b", &json!({"nodepools": ["west"], "components": components(&["edgex-kuiper"])})));
    cluster.settle().unwrap();
    cluster
}

#[test]
fn deleting_one_that_was_never_ready_removes_everything() {
    let mut cluster = installed(&json!({"nodepools": ["east"], "components": components(&["yurt-iot-dock"])}));
    cluster.delete(KIND, "iot/a");
    let written = writes(&cluster.settle().unwrap());
    assert!(written.iter().all(|write| !write.starts_with("create")), "{written:?}");
    assert_eq!(counts(&cluster), [0; 4]);
}

#[test]
fn two_in_a_namespace_share_the_framework_and_one_goes_without_the_others_objects() {
    let mut cluster = two();
    assert_eq!(json::items(&framework(&cluster)["components"]).len(), 7);
    assert_eq!(owners(&cluster, SERVICE, "iot/edgex-redis"), ["a", "b"]);
    assert_eq!(owners(&cluster, SERVICE, "iot/edgex-kuiper"), ["b"]);
    assert_at_rest(&mut cluster);

    cluster.delete(KIND, "iot/a");
    assert!(writes(&cluster.settle().unwrap()).iter().all(|write| !write.contains("iot/b-")));
    assert_eq!(counts(&cluster), [1, 2, 5, 6]);
    assert_eq!(owners(&cluster, SERVICE, "iot/edgex-redis"), ["b"]);
    assert!(cluster.get(CONFIG_MAP, FRAMEWORK).unwrap()["metadata"]["finalizers"].is_array());

    cluster.delete(KIND, "iot/b");
    cluster.settle().unwrap();
    assert_eq!(counts(&cluster), [0; 4]);
}

#[test]
fn neither_a_broken_framework_nor_anothers_refused_write_holds_up_a_deletion() {
    let mut cluster = two();
    cluster.refuse(|change| change.subject.key.name().starts_with("b-").then(|| ApiError::new(403, "no")));
    cluster.delete(SETS, "iot/b-edgex-redis");
    cluster.delete(KIND, "iot/a");
    cluster.settle_despite_failures().unwrap();
    assert_eq!(names(&cluster, KIND), ["b"]);

    cluster.refuse(|_| None);
    write_framework(&mut cluster, "[");
    cluster.delete(KIND, "iot/b");
    cluster.settle().unwrap();
    assert_eq!(counts(&cluster), [0; 4]);
}

#[test]
fn a_stranded_framework_is_freed_and_a_newcomer_gets_its_own() {
    let mut cluster = cluster();
    let metadata = json!({
        "name": "platformadmin-framework",
        "namespace": "iot",
        "finalizers": ["kubernetes.io/platformadmin-framework"],
    });
    cluster.put(CONFIG_MAP, json!({"metadata": metadata, "data": {"framework": "components: [{name: old}]"}}));
    cluster.delete(CONFIG_MAP, FRAMEWORK);
    cluster.put(KIND, platform("a", &json!({"nodepools": ["east"]})));
    cluster.settle().unwrap();
    assert_eq!(counts(&cluster), [1, 2, 4, 5]);
    assert_eq!(framework(&cluster)["components"][0]["name"], "edgex-redis");
}

#[test]
fn a_framework_in_use_outlasts_its_deletion() {
    let mut cluster = installed(&json!({"nodepools": ["east"]}));
    cluster.delete(CONFIG_MAP, FRAMEWORK);
    assert_eq!(writes(&cluster.settle().unwrap()), [""; 0]);
    assert_eq!(set_image(&mut cluster, "edgex-redis", "mine:1").len(), 1);
}

#[test]
fn deleting_with_orphans_removes_nothing() {
    let mut cluster = installed(&json!({"nodepools": ["east"]}));
    cluster.patch(KIND, "iot/a", &json!({"metadata": {"finalizers": ["iot.openyurt.io", "orphan"]}})).unwrap();
    cluster.delete(KIND, "iot/a");
    assert_eq!(writes(&cluster.settle().unwrap()), [""; 0]);

    // As the garbage collector does it.
    for kind in [CONFIG_MAP, SERVICE, SETS] {
        for name in names(&cluster, kind) {
            cluster.patch(kind, &format!("iot/{name}"), &json!({"metadata": {"ownerReferences": null}})).unwrap();
        }
    }
    cluster.patch(KIND, "iot/a", &json!({"metadata": {"finalizers": ["iot.openyurt.io"]}})).unwrap();
    cluster.settle().unwrap();
    assert_eq!(counts(&cluster), [0, 2, 4, 5]);
    assert!(cluster.get(CONFIG_MAP, FRAMEWORK).unwrap()["metadata"]["finalizers"].is_null());
}
