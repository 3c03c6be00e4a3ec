//! A cluster that another manager settled, with hashes that we cannot compute.

use yurt_runtime::Verb;

use super::*;

const FOREIGN: &str = "694bbcc68";

/// The template of [`written`] as Go prints it.
const GO_MANIFEST: &str = r#"apiVersion: v1
kind: Pod
metadata:
  annotations:
    openyurt.io/static-pod-hash: 694bbcc68
  creationTimestamp: null
  name: hub
  namespace: edge
spec:
  containers:
  - args:
    - --server-addr=https://192.0.2.1:6443
    - "0755"
    image: v1
    imagePullPolicy: Always
    name: main
    ports:
    - containerPort: 80
      hostPort: 80
      protocol: TCP
    resources:
      limits:
        cpu: 500m
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
  dnsPolicy: ClusterFirst
  hostNetwork: true
  restartPolicy: Always
  schedulerName: default-scheduler
  securityContext: {}
  terminationGracePeriodSeconds: 30
status: {}
"#;

fn written(image: &str) -> Value {
    let container = json!({
        "name": "main",
        "image": image,
        "args": ["--server-addr=https://192.0.2.1:6443", "0755"],
        "ports": [{"containerPort": 80}],
        "resources": {"limits": {"cpu": 0.5}},
    });
    json!({"template": {"spec": {"hostNetwork": true, "hostPID": false, "containers": [container]}}})
}

fn running() -> Value {
    let mut pod: Value = serde_saphyr::from_str(GO_MANIFEST).unwrap();
    pod["spec"]["containers"][0]["resources"]["requests"] = json!({"cpu": "500m"});
    pod
}

fn left_by_upstream(data: &Value) -> Simulator {
    let mut cluster = empty(&["n0", "n1"]);
    admit(&mut cluster, set("hub", "v1", &json!({})));
    change(&mut cluster, SET, &written("v1"));
    if !data.is_null() {
        let metadata =
            json!({"namespace": NAMESPACE, "name": "yurt-static-set-hub", "annotations": {STATIC_POD_HASH: FOREIGN}});
        cluster.put(CONFIG_MAP, json!({"metadata": metadata, "data": data}));
    }
    for node in ["n0", "n1"] {
        run_manifest(&mut cluster, node, &running(), true);
    }
    cluster
}

#[test]
fn an_equal_manifest_keeps_its_hash_and_its_bytes() {
    let older = GO_MANIFEST.replace(FOREIGN, "older").replace("image: v1", "image: v0");
    for data in [
        json!({"yurthub": GO_MANIFEST}),
        json!({"before-a-rename": GO_MANIFEST}),
        json!({"yurthub": GO_MANIFEST, "z-before-a-rename": older}),
    ] {
        let mut cluster = left_by_upstream(&data);
        let writes = described(&cluster.settle().unwrap());
        assert_eq!(writes, [format!("patch ConfigMap {CURRENT}"), format!("patch YurtStaticSet {SET} (status)")]);
        let config_map = cluster.get(CONFIG_MAP, CURRENT).unwrap();
        assert_eq!((&config_map["data"], hash_in(config_map)), (&json!({"yurthub": GO_MANIFEST}), FOREIGN));
        assert_eq!(status(&cluster), "2 2 2 AllUpgraded");
        cluster.assert_at_rest();
    }
}

#[test]
fn a_revert_finds_the_foreign_hash_again() {
    let mut cluster = left_by_upstream(&json!({"yurthub": GO_MANIFEST}));
    // The edit arrives before we have looked at the set even once.
    change(&mut cluster, SET, &written("v2"));
    assert_eq!(started(&mut cluster), ["n0"]);
    assert_ne!(hash_in(&manifest(&cluster, CURRENT)), FOREIGN);
    change(&mut cluster, SET, &written("v1"));
    cluster.restart();
    assert_eq!(started(&mut cluster), NONE);
    assert_eq!((hash_in(&manifest(&cluster, CURRENT)), workers(&cluster).len()), (FOREIGN, 0));
}

#[test]
fn a_lost_or_damaged_config_map_is_restored_under_the_hash_that_runs() {
    let edited = json!({"yurthub": GO_MANIFEST.replace("image: v1", "image: by-hand")});
    for (data, adopted_first) in
        [(json!(null), false), (json!({"yurthub": ": ["}), false), (edited.clone(), false), (edited, true)]
    {
        let intact = json!({"yurthub": GO_MANIFEST});
        let mut cluster = left_by_upstream(if adopted_first { &intact } else { &data });
        if adopted_first {
            cluster.settle().unwrap();
            cluster.patch(CONFIG_MAP, CURRENT, &json!({"data": data})).unwrap();
        }
        for _ in 0..2 {
            assert_eq!(started(&mut cluster), NONE, "{data}");
            let restored = manifest(&cluster, CURRENT);
            assert_eq!((hash_in(&restored), image_in(&restored).as_str()), (FOREIGN, "v1"));
            cluster.delete(CONFIG_MAP, CURRENT);
        }
    }
}

#[test]
fn no_hash_is_recovered_from_pods_that_run_more_than_the_template() {
    let mut cluster = left_by_upstream(&Value::Null);
    let mut pod = running();
    pod["spec"]["hostPID"] = json!(true);
    for node in ["n0", "n1"] {
        run_manifest(&mut cluster, node, &pod, true);
    }
    assert_eq!(started(&mut cluster), ["n0"]);
}

#[test]
fn pods_without_a_hash_are_judged_by_content_however_many_there_are() {
    let mut cluster = left_by_upstream(&json!({"yurthub": GO_MANIFEST}));
    let mut pod = running();
    json::take(&mut pod, &["metadata", "annotations"]);
    for number in 0..150 {
        let node = format!("m{number}");
        cluster.add_nodes(&[&node]);
        pod["spec"]["containers"][0]["image"] = json!(if number == 149 { "v0" } else { "v1" });
        run_manifest(&mut cluster, &node, &pod, true);
    }
    assert_eq!(started(&mut cluster), ["m149"]);
    assert_eq!(status(&cluster), "152 152 151 Upgrading");
}

#[test]
fn a_running_worker_of_upstream_is_left_to_finish() {
    let mut cluster = left_by_upstream(&json!({"yurthub": GO_MANIFEST}));
    let uid = &cluster.get(KIND, SET).unwrap()["metadata"]["uid"];
    let owner =
        json!({"apiVersion": KIND.api_version(), "kind": KIND.name, "name": "hub", "uid": uid, "controller": true});
    let metadata = json!({"namespace": NAMESPACE, "name": "its-own-name", "annotations": {STATIC_POD_HASH: FOREIGN}, "ownerReferences": [owner]});
    cluster.put(POD, json!({"metadata": metadata, "spec": {"nodeName": "n1"}, "status": {"phase": "Running"}}));
    for pod in ["edge/hub-n0", "edge/hub-n1"] {
        cluster.annotate(POD, pod, STATIC_POD_HASH, json!("older"));
    }
    assert!(cluster.settle().unwrap().iter().all(|write| write.change.verb() == Verb::Patch));
}

#[test]
fn our_manifest_has_one_argument_on_each_line_and_keeps_text_as_text() {
    let long = format!("--server-addr={}", "https://192.0.2.1:6443, ".repeat(8).trim().replace(' ', ""));
    let arguments =
        json!([long, "word ".repeat(40), "yes", "0755", "1e3", "~", "a: b #c", "two\nlines\r\n", "<<", "é\u{85}"]);
    let mut set = set("hub", "v1", &json!({}));
    set["spec"]["template"]["spec"]["containers"][0]["args"] = arguments.clone();
    let mut cluster = empty(&[]);
    join(&mut cluster, set, &[]);
    assert_eq!(manifest(&cluster, CURRENT)["spec"]["containers"][0]["args"], arguments);
    let yaml = json::text(&cluster.get(CONFIG_MAP, CURRENT).unwrap()["data"]["yurthub"]);
    let lines: Vec<_> = yaml.lines().map(str::trim).skip_while(|line| *line != "- args:").skip(1).collect();
    assert_eq!(lines[0], format!("- {long}"), "{yaml}");
    assert_eq!((lines[2], lines[3], lines[10]), ("- \"yes\"", "- \"0755\"", "image: v1"), "{yaml}");
    cluster.assert_at_rest();
}
