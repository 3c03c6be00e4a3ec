//! What an edit touches, and what it leaves alone.

use serde_json::json;
use yurt_api::{
    keys::{CONTROLLER_REVISION_HASH, REF_YURTAPPSET},
    kind::CONTROLLER_REVISION,
};

use super::*;

#[test]
fn changing_one_pools_replicas_touches_no_pod_template() {
    let mut cluster = running(set("web:1"));
    let scaled_by_hand = key_of(&workloads(&cluster)["b"]);
    edit(&mut cluster, DEPLOYMENT, &scaled_by_hand, &json!({"spec": {"replicas": 6}}));
    let before = workloads(&cluster);
    tweak(&mut cluster, &json!([{"pools": ["a"], "tweaks": {"replicas": 4}}]));

    let (after, mut expected) = (workloads(&cluster), before["a"]["spec"].clone());
    expected["replicas"] = json!(4);
    assert_eq!((&after["a"]["spec"], &after["b"]["spec"]), (&expected, &before["b"]["spec"]));
    assert_eq!(after["b"]["metadata"]["labels"][CONTROLLER_REVISION_HASH], status(&cluster)["currentRevision"]);
    assert_ne!(before["b"]["metadata"]["labels"][CONTROLLER_REVISION_HASH], status(&cluster)["currentRevision"]);
}

#[test]
fn a_change_outside_the_pod_template_leaves_it_and_takes_dropped_keys_back() {
    let mut cluster = running(set("web:1"));
    let a = key_of(&workloads(&cluster)["a"]);
    let restarted = json!({"metadata": {"annotations": {"restartedAt": "noon"}}});
    edit(
        &mut cluster,
        DEPLOYMENT,
        &a,
        &json!({"metadata": {"labels": {"theirs": "1"}}, "spec": {"template": restarted}}),
    );
    let pods = workloads(&cluster)["a"]["spec"]["template"].clone();
    let ours = json!({"labels": {"x/y": "1"}, "annotations": {"note": "1"}});
    change_template(&mut cluster, &json!({"metadata": ours, "spec": {"minReadySeconds": 5}}));
    let changed = &workloads(&cluster)["a"];
    assert_eq!((&changed["spec"]["minReadySeconds"], &changed["metadata"]["labels"]["x/y"]), (&json!(5), &json!("1")));

    change_template(&mut cluster, &json!({"metadata": null, "spec": {"minReadySeconds": null}}));
    let Value::Object(after) = &workloads(&cluster)["a"] else { panic!() };
    let (metadata, spec) = (&after["metadata"], &after["spec"]);
    assert_eq!(
        [&metadata["labels"]["x/y"], &metadata["annotations"]["note"], &spec["minReadySeconds"]],
        [&Value::Null; 3]
    );
    assert_eq!((&metadata["labels"]["theirs"], &spec["template"]), (&json!("1"), &pods));
}

#[test]
fn a_template_without_replicas_leaves_them_to_an_autoscaler() {
    let mut cluster = running(set("web:1"));
    change_template(&mut cluster, &json!({"spec": {"replicas": null}}));
    let a = key_of(&workloads(&cluster)["a"]);
    edit(&mut cluster, DEPLOYMENT, &a, &json!({"spec": {"replicas": 6}}));
    change_template(&mut cluster, &json!({"spec": {"template": template("web:2")["spec"]["template"]}}));
    assert_eq!(
        (images(&cluster).as_str(), &workloads(&cluster)["a"]["spec"]["replicas"]),
        ("a=web:2 b=web:2", &json!(6))
    );
}

#[test]
fn the_live_count_stays_when_the_spec_stops_giving_one() {
    let with_new_pods = json!({"replicas": null, "template": template("web:2")["spec"]["template"]});
    for spec in [json!({"replicas": null}), json!({"replicas": null, "minReadySeconds": 5}), with_new_pods] {
        let mut cluster = running(set("web:1"));
        let counts =
            |cluster: &Simulator| json!(["a", "b"].map(|pool| workloads(cluster)[pool]["spec"]["replicas"].clone()));
        change_template(&mut cluster, &json!({"spec": {"replicas": 8}}));
        tweak(&mut cluster, &json!([{"pools": ["a"], "tweaks": {"replicas": 4}}]));
        change_template(&mut cluster, &json!({"spec": spec}));
        tweak(&mut cluster, &Value::Null);
        turn_ready(&mut cluster);
        assert_eq!((counts(&cluster), condition(&cluster, "AppReady").holds()), (json!([4, 8]), true), "{spec}");
        change_template(&mut cluster, &json!({"spec": {"replicas": 8}}));
        assert_eq!(counts(&cluster), json!([8, 8]));
    }
}

#[test]
fn a_pool_whose_workloads_keep_losing_their_labels_gets_no_more_than_three() {
    let mut cluster = running(set("web:1"));
    for _ in 0..3 {
        let key = key_of(&workloads(&cluster)["a"]);
        edit(&mut cluster, DEPLOYMENT, &key, &json!({"metadata": {"labels": {REF_YURTAPPSET: null}}}));
    }
    assert_eq!((cluster.list(DEPLOYMENT).len(), images(&cluster).as_str()), (4, "b=web:1"));
    assert!(condition(&cluster, "Stalled").message.contains("Delete or relabel them"));
}

#[test]
fn a_pool_whose_labels_choose_another_tweak_is_rendered_again() {
    let mut cluster = running(set("web:1"));
    let tweaks = json!({"containerImages": [{"name": "web", "targetImage": "web:gpu"}]});
    tweak(&mut cluster, &json!([{"nodepoolSelector": {"matchLabels": {"gpu": "yes"}}, "tweaks": tweaks}]));
    edit(&mut cluster, POOL, "b", &json!({"metadata": {"labels": {"gpu": "yes"}}}));
    assert_eq!(images(&cluster), "a=web:1 b=web:gpu");
}

#[test]
fn a_revert_reuses_its_revision_and_history_stays_within_the_limit() {
    let mut cluster = running(set("web:1"));
    edit(&mut cluster, SET, WEB, &json!({"spec": {"revisionHistoryLimit": 3}}));
    let first = status(&cluster)["currentRevision"].clone();
    let numbers = |cluster: &Simulator| {
        let mut numbers: Vec<_> =
            cluster.list(CONTROLLER_REVISION).iter().map(|made| made["revision"].as_i64().unwrap()).collect();
        numbers.sort_unstable();
        numbers
    };
    for image in ["web:2", "web:1"] {
        change_template(&mut cluster, &template(image));
    }
    assert_eq!((&status(&cluster)["currentRevision"], numbers(&cluster)), (&first, vec![2, 3]));
    for image in ["web:3", "web:4", "web:5"] {
        change_template(&mut cluster, &template(image));
    }
    assert_eq!(numbers(&cluster), [4, 5, 6]);
}

#[test]
fn a_set_is_never_ready_for_a_spec_that_its_workloads_have_yet_to_get() {
    let mut cluster = running(set("web:1"));
    let statuses =
        change_template(&mut cluster, &template("web:2")).into_iter().filter(|write| write.change.subject.kind == SET);
    let ready: Vec<_> = statuses.map(|write| write.after.unwrap()["status"]["readyWorkloads"].clone()).collect();
    assert!(!ready.is_empty() && ready.iter().all(|count| count == 0), "{ready:?}");
}

#[test]
fn any_run_of_edits_ends_where_a_fresh_install_would() {
    let comparable = |cluster: &Simulator| {
        let specs = workloads(cluster).into_iter().map(|(pool, mut workload)| {
            yurt_api::json::take(&mut workload, &["spec", "template", "metadata", "labels", CONTROLLER_REVISION_HASH]);
            (pool, workload["spec"].clone(), workload["metadata"]["annotations"].clone())
        });
        specs.collect::<Vec<_>>()
    };
    for seed in 0..20 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut edited = running(set("web:1"));
        for _ in 0..12 {
            let (name, tier, number) =
                (["a", "b", "other"][rng.usize(..3)], ["lab", "store"][rng.usize(..2)], rng.u8(..3));
            let patch =
                |path: &str| json!({"patches": [{"operation": "add", "path": path, "value": "{{nodepool-name}}"}]});
            let tweaks = [
                json!({"replicas": number}),
                patch("/metadata/annotations/site"),
                patch("/spec/template/spec/hostname"),
            ];
            let tweaks = &tweaks[rng.usize(..3)];
            match rng.u8(..4) {
                0 => edit(&mut edited, POOL, name, &pool(name, tier)),
                1 => change_template(&mut edited, &template(&format!("web:{number}"))),
                2 => tweak(&mut edited, &json!([{"pools": [name], "tweaks": tweaks}])),
                _ => tweak(
                    &mut edited,
                    &json!([{"nodepoolSelector": {"matchLabels": {"tier": tier}}, "tweaks": tweaks}]),
                ),
            };
        }
        let mut fresh = cluster();
        for kind in [POOL, SET] {
            edited.list(kind).into_iter().for_each(|object| fresh.put(kind, object.clone()));
        }
        fresh.settle().unwrap();
        assert_eq!(comparable(&edited), comparable(&fresh), "seed {seed}");
    }
}
