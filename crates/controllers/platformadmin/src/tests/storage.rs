use yurt_api::Record;
use yurt_runtime::client::ApiError;

use super::*;
use crate::storage::{PersistentVolume, PersistentVolumeClaim};

const CLASS: &Kind = &Kind::cluster("storage.k8s.io", "v1", "StorageClass", "storageclasses");
const EAST: &str = "iot/edgex-redis-east";
const FOLDER: &str = "/var/lib/yurt-manager/volumes/iot/edgex-redis-east";

fn add_default_class(cluster: &mut Simulator) {
    let annotations = json!({"storageclass.kubernetes.io/is-default-class": "true"});
    cluster.put(CLASS, json!({"metadata": {"name": "other"}}));
    cluster.put(CLASS, json!({"metadata": {"name": "fast", "annotations": annotations}}));
}

fn class_of<'c>(cluster: &'c Simulator, claim: &str) -> &'c Value {
    &cluster.get(PersistentVolumeClaim::KIND, claim).unwrap()["spec"]["storageClassName"]
}

/// `<host name>:<path>` of the volume that is meant for this very claim.
fn folder_of(cluster: &Simulator, claim: &str) -> Option<String> {
    let uid = &cluster.get(PersistentVolumeClaim::KIND, claim)?["metadata"]["uid"];
    let spec =
        &cluster.list(PersistentVolume::KIND).into_iter().find(|it| it["spec"]["claimRef"]["uid"] == *uid)?["spec"];
    let host = spec.pointer("/nodeAffinity/required/nodeSelectorTerms/0/matchExpressions/0/values/0")?;
    Some(format!("{}:{}", json::text(host), json::text(&spec["hostPath"]["path"])))
}

fn tweaks(cluster: &Simulator) -> &Value {
    &cluster.get(SETS, REDIS).unwrap()["spec"]["workload"]["workloadTweaks"]
}

#[test]
fn each_pool_keeps_the_storage_that_it_first_got() {
    let mut cluster = installed(&json!({"nodepools": ["east"]}));
    let before = templates(&cluster);
    add_default_class(&mut cluster);
    edit(&mut cluster, "a", &json!({"nodepools": ["east", "west"]}));
    cluster.delete(CLASS, "fast");
    assert_at_rest(&mut cluster);
    assert_eq!([EAST, "iot/edgex-redis-west"].map(|claim| class_of(&cluster, claim)), ["", "fast"]);
    assert_eq!(folder_of(&cluster, EAST).unwrap(), format!("east-1:{FOLDER}"));
    assert_eq!(templates(&cluster), before);

    cluster.delete(KIND, "iot/a");
    cluster.settle().unwrap();
    assert_eq!([PersistentVolumeClaim::KIND, PersistentVolume::KIND].map(|kind| cluster.list(kind).len()), [2, 1]);
}

#[test]
fn two_namespaces_share_no_folder() {
    let mut cluster = installed(&json!({"nodepools": ["east"]}));
    let mut other = platform("a", &json!({"nodepools": ["east"]}));
    other["metadata"]["namespace"] = "lab".into();
    cluster.put(KIND, other);
    cluster.settle().unwrap();
    assert_eq!(
        folder_of(&cluster, "lab/edgex-redis-east").unwrap(),
        format!("east-1:{}", FOLDER.replace("iot", "lab"))
    );
}

#[test]
fn an_annotation_or_a_users_own_claim_overrides_the_default_class() {
    let mut cluster = cluster();
    add_default_class(&mut cluster);
    let own = json!({"metadata": {"name": "edgex-redis-west", "namespace": "iot"}, "spec": {"storageClassName": ""}});
    cluster.put(PersistentVolumeClaim::KIND, own);
    let mut platform = platform("a", &json!({"nodepools": ["east", "west"]}));
    platform["metadata"]["annotations"] = json!({"fleet.yurtmanager.io/storage-class": ""});
    cluster.put(KIND, platform);
    cluster.settle().unwrap();
    assert!(folder_of(&cluster, EAST).is_some() && cluster.list(PersistentVolume::KIND).len() == 1);
    assert_at_rest(&mut cluster);
}

#[test]
fn a_folder_waits_for_a_node_that_can_run_the_pod() {
    let mut cluster = cluster();
    let unfit = [
        json!({"spec": {"unschedulable": true}}),
        json!({"spec": {"taints": [{"key": "gpu", "effect": "NoSchedule"}]}}),
        json!({"status": {"conditions": [{"type": "Ready", "status": "Unknown"}]}}),
    ];
    for (number, patch) in (1..).zip(unfit) {
        add_node(&mut cluster, "east", &format!("east-{number}"));
        cluster.patch(NODE, &format!("east-{number}"), &patch).unwrap();
    }
    cluster.put(KIND, platform("a", &json!({"nodepools": ["east"], "components": components(&["edgex-kuiper"])})));
    cluster.settle().unwrap();
    assert_condition(&cluster, "a", "Diverged", "True NoNodeForData");
    add_node(&mut cluster, "east", "east-4");
    cluster.settle().unwrap();
    for claim in [EAST, "iot/edgex-kuiper-data-east", "iot/edgex-kuiper-plugins-east"] {
        assert!(folder_of(&cluster, claim).unwrap().starts_with("east-4:"));
    }
    assert_eq!(condition(&cluster, "a", "Diverged"), "");
}

#[test]
fn data_stays_on_its_node_until_that_has_gone_and_the_claim_is_deleted() {
    let mut cluster = installed(&json!({"nodepools": ["east"]}));
    add_node(&mut cluster, "east", "east-0");
    add_default_class(&mut cluster);
    cluster.patch(NODE, "east-1", &json!({"status": {"conditions": []}})).unwrap();
    cluster.delete(PersistentVolumeClaim::KIND, EAST);
    cluster.settle().unwrap();
    assert_eq!(folder_of(&cluster, EAST).unwrap(), format!("east-1:{FOLDER}"));

    cluster.delete(CLASS, "fast");
    cluster.delete(NODE, "east-1");
    assert_eq!(writes(&cluster.settle().unwrap()), [""; 0]);
    assert_condition(&cluster, "a", "Diverged", "edgex-redis-east (on east-1)");
    cluster.delete(PersistentVolumeClaim::KIND, EAST);
    cluster.settle().unwrap();
    assert_eq!(folder_of(&cluster, EAST).unwrap(), format!("east-0:{FOLDER}"));
    assert_eq!(condition(&cluster, "a", "Diverged"), "");
}

#[test]
fn the_tweak_follows_the_entry_and_an_entry_without_a_claim_gets_none() {
    let mut cluster = installed(&json!({"nodepools": ["east"]}));
    let first = tweaks(&cluster).clone();
    let set_volumes = |cluster: &mut Simulator, volumes: Value| {
        edit_framework(cluster, |all| entry(all, "edgex-redis")["deployment"]["template"]["spec"]["volumes"] = volumes);
    };
    cluster.patch(SETS, REDIS, &json!({"spec": {"workload": {"workloadTweaks": [first[1]]}}})).unwrap();
    cluster.settle().unwrap();
    assert_eq!(*tweaks(&cluster), first);

    let (claim, scratch) =
        (template(&cluster, REDIS)["template"]["spec"]["volumes"][0].clone(), json!({"emptyDir": {}}));
    set_volumes(&mut cluster, json!([scratch, claim]));
    assert_eq!(tweaks(&cluster).to_string(), first.to_string().replace("volumes/0", "volumes/1"));
    set_volumes(&mut cluster, json!([scratch]));
    assert_eq!(*tweaks(&cluster), json!([first[1]]));
    edit(&mut cluster, "a", &json!({"nodepools": ["east", "west"]}));
    assert_eq!(names(&cluster, PersistentVolumeClaim::KIND), ["edgex-redis-east"]);
}

#[test]
fn a_refused_claim_is_reported() {
    let mut cluster = cluster();
    cluster.refuse(|change| {
        (change.subject.kind == PersistentVolumeClaim::KIND).then(|| ApiError::new(403, "over quota"))
    });
    cluster.put(KIND, platform("a", &json!({"nodepools": ["east"]})));
    cluster.settle_despite_failures().unwrap();
    assert_condition(&cluster, "a", "Stalled", "PersistentVolumeClaim edgex-redis-east: over quota");
}
