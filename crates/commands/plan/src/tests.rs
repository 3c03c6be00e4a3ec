use futures_util::FutureExt;
use serde_json::{Value, json};
use yurt_api::{
    Kind,
    kind::{CONFIG_MAP, DAEMON_SET, DEPLOYMENT, JOB, NODE, POD, STATEFUL_SET},
    yurtstaticset,
};
use yurt_kubernetes::defaults;
use yurt_runtime::ObjectRef;
use yurt_simulator::{ObjectChange, Simulator};

use crate::{
    PlanReport, TextStyle, ValueVisibility, changed_fields, input,
    pods::PendingDisruptions,
    report::{ObjectMessage, PlannedChange},
};

fn merged(mut object: Value, patch: &Value) -> Value {
    json_patch::merge(&mut object, patch);
    object
}

fn difference(kind: &'static Kind, before: Option<&Value>, mut after: Option<Value>) -> ObjectChange {
    let key = ObjectRef::of_json(kind, before.or(after.as_ref()).unwrap()).key;
    if let Some(after) = &mut after {
        defaults::restore(kind, before.unwrap_or(&Value::Null), after);
    }
    ObjectChange { kind, key, before: before.cloned(), after }
}

fn paths(before: &Value, after: &Value) -> Vec<String> {
    changed_fields(before.clone(), after.clone(), ValueVisibility::Hidden).into_iter().map(|field| field.path).collect()
}

fn workload(name: &str, spec: &Value) -> Value {
    let template = json!({"spec": {"containers": [{"name": "main", "image": "app:1"}]}});
    json!({"metadata": {"namespace": "ns", "name": name, "uid": "1"}, "spec": merged(json!({"template": template}), spec)})
}

fn with_new_image(workload: &Value) -> Value {
    merged(
        workload.clone(),
        &json!({"spec": {"template": {"spec": {"containers": [{"name": "main", "image": "app:2"}]}}}}),
    )
}

fn pod(name: &str, node: &str, extra: &Value) -> Value {
    let metadata = json!({"namespace": "ns", "name": name, "uid": name});
    merged(json!({"metadata": metadata, "spec": {"nodeName": node}, "status": {"phase": "Running"}}), extra)
}

fn owned_by(kind: &str, name: &str, labels: &Value) -> Value {
    let group = if kind == "YurtStaticSet" { "apps.openyurt.io/v1alpha1" } else { "apps/v1" };
    let owner = json!({"apiVersion": group, "kind": kind, "name": name, "controller": true});
    json!({"metadata": {"ownerReferences": [owner], "labels": labels}})
}

fn mirror(hash: &str) -> Value {
    json!({"metadata": {"annotations": {"kubernetes.io/config.mirror": "x", "openyurt.io/static-pod-hash": hash}}})
}

fn node(name: &str) -> Value {
    json!({"metadata": {"name": name, "labels": {"apps.openyurt.io/nodepool": name}}})
}

/// Restarts and evictions among `pods`, which run on the nodes `a` and `b`, once `differences` have happened.
fn disrupted(pods: &[Value], differences: &[ObjectChange]) -> (usize, usize) {
    let (mut simulator, mut disruptions) = (Simulator::with_flags(&[], &[]).unwrap(), PendingDisruptions::default());
    for (kind, object) in
        [(NODE, node("a")), (NODE, node("b"))].into_iter().chain(pods.iter().map(|pod| (POD, pod.clone())))
    {
        simulator.put(kind, object);
    }
    for difference in differences {
        disruptions.note(difference);
        match &difference.after {
            Some(after) => simulator.put(difference.kind, after.clone()),
            None => simulator.delete(difference.kind, difference.key.as_str()),
        }
    }
    let pods = disruptions.count(&mut simulator).now_or_never().unwrap();
    (pods.restarted, pods.evicted)
}

#[test]
fn a_deployment_disturbs_its_own_running_pods() {
    let of = |name| owned_by("ReplicaSet", name, &json!({"pod-template-hash": "x1"}));
    let pods = [
        pod("1", "a", &of("web-x1")),
        pod("2", "a", &of("web-x1")),
        pod("3", "b", &of("web-x1")),
        pod("unbound", "", &of("web-x1")),
        pod("ended", "a", &merged(of("web-x1"), &json!({"status": {"phase": "Failed"}}))),
        pod("other", "a", &of("web-shop-x1")),
    ];
    let web = workload("web", &json!({"replicas": 3}));
    let with = |object: &Value, spec: Value| Some(merged(object.clone(), &json!({"spec": spec})));
    for (after, expected) in [
        (Some(with_new_image(&web)), (3, 0)),
        (with(&with_new_image(&web), json!({"replicas": 2})), (2, 1)),
        (with(&with_new_image(&web), json!({"paused": true})), (0, 0)),
        (with(&web, json!({"replicas": 5})), (0, 0)),
        (None, (0, 3)),
    ] {
        assert_eq!(disrupted(&pods, &[difference(DEPLOYMENT, Some(&web), after.clone())]), expected, "{after:?}");
    }
}

#[test]
fn a_template_reaches_only_the_pods_that_its_strategy_replaces() {
    let pods = [
        pod("db-0", "a", &owned_by("StatefulSet", "db", &json!({}))),
        pod("db-1", "a", &owned_by("StatefulSet", "db", &json!({}))),
        pod("agent-x", "a", &owned_by("DaemonSet", "agent", &json!({}))),
        pod("hub-a", "a", &mirror("1")),
    ];
    let on_delete = workload("agent", &json!({"updateStrategy": {"type": "OnDelete"}}));
    let by = |strategy| {
        merged(on_delete.clone(), &json!({"metadata": {"annotations": {"apps.openyurt.io/update-strategy": strategy}}}))
    };
    for (kind, before, restarts) in [
        (STATEFUL_SET, workload("db", &json!({})), 2),
        (STATEFUL_SET, workload("db", &json!({"updateStrategy": {"rollingUpdate": {"partition": 1}}})), 1),
        (DAEMON_SET, on_delete.clone(), 0),
        (DAEMON_SET, by("OTA"), 0),
        (DAEMON_SET, by("advancedrollingupdate"), 1),
        (yurtstaticset::KIND, workload("hub", &json!({})), 1),
        (yurtstaticset::KIND, workload("hub", &json!({"upgradeStrategy": {"type": "OTA"}})), 0),
    ] {
        let edit = difference(kind, Some(&before), Some(with_new_image(&before)));
        assert_eq!(disrupted(&pods, &[edit]), (restarts, 0), "{before}");
    }
}

#[test]
fn the_first_step_of_an_upgrade_counts_for_all_outdated_pods() {
    let daemon = |name, revision| {
        pod(name, "a", &owned_by("DaemonSet", "agent", &json!({"controller-revision-hash": revision})))
    };
    let pods = [daemon("1", "old"), daemon("2", "old"), daemon("3", "new")];
    assert_eq!(disrupted(&pods, &[difference(POD, Some(&pods[0]), None)]), (2, 0));

    let pods =
        [pod("hub-a", "a", &mirror("old")), pod("hub-b", "b", &mirror("old")), pod("hub-c", "c", &mirror("new"))];
    let hash = json!({"metadata": {"annotations": {"openyurt.io/static-pod-hash": "new"}}});
    let worker = pod("worker", "a", &merged(owned_by("YurtStaticSet", "hub", &json!({})), &hash));
    assert_eq!(disrupted(&pods, &[difference(POD, None, Some(worker.clone()))]), (2, 0));
    assert_eq!(disrupted(&pods, &[difference(POD, Some(&worker), None)]), (0, 0));
}

#[test]
fn a_taint_evicts_what_does_not_tolerate_it_for_good() {
    let tolerating =
        |seconds: Option<u32>| json!({"spec": {"tolerations": [{"operator": "Exists", "tolerationSeconds": seconds}]}});
    let pods = [
        pod("plain", "a", &json!({})),
        pod("briefly", "a", &tolerating(Some(60))),
        pod("for-good", "a", &tolerating(None)),
        pod("hub-a", "a", &mirror("1")),
        pod("elsewhere", "b", &json!({})),
    ];
    let taint = |effect| {
        let after = merged(node("a"), &json!({"spec": {"taints": [{"key": "closed", "effect": effect}]}}));
        difference(NODE, Some(&node("a")), Some(after))
    };
    assert_eq!(disrupted(&pods, &[taint("NoSchedule")]), (0, 0));
    assert_eq!(disrupted(&pods, &[taint("NoExecute")]), (0, 2));

    let tainted = taint("NoExecute").after;
    let already = difference(NODE, tainted.as_ref(), tainted.clone());
    let released = difference(POD, Some(&pods[2]), Some(pod("for-good", "a", &tolerating(Some(300)))));
    assert_eq!(disrupted(&pods, &[already, released]), (0, 1));
}

#[test]
fn a_conversion_restarts_its_node_and_no_pod_counts_twice() {
    let pods = [pod("1", "a", &json!({})), pod("2", "a", &json!({})), pod("3", "b", &json!({}))];
    let job = workload("job", &json!({"template": {"spec": {"nodeName": "a"}}}));
    let job = merged(job, &json!({"metadata": {"labels": {"openyurt.io/conversion-node": "a"}}}));
    assert_eq!(disrupted(&pods, &[difference(JOB, None, Some(job)), difference(POD, Some(&pods[0]), None)]), (1, 1));
}

#[test]
fn what_the_server_would_fill_in_again_is_no_change() {
    let container = json!({"name": "main", "image": "app:1", "resources": {"limits": {"memory": "1024Mi"}}});
    let defaults = json!({"imagePullPolicy": "IfNotPresent", "resources": {"limits": {"memory": "1Gi"}}});
    let strategy = json!({"type": "RollingUpdate", "rollingUpdate": {"maxSurge": "25%", "maxUnavailable": "25%"}});
    let pods = json!({"spec": {"dnsPolicy": "ClusterFirst", "securityContext": {}, "containers": [merged(container.clone(), &defaults)]}});
    let stored = workload("web", &json!({"strategy": strategy, "template": pods}));
    let changes = |container: Value, spec: Value| {
        let sent = workload("web", &merged(json!({"template": {"spec": {"containers": [container]}}}), &spec));
        paths(&stored, &difference(DEPLOYMENT, Some(&stored), Some(sent)).after.unwrap())
    };
    assert_eq!(changes(container.clone(), json!({})), [""; 0]);
    assert_eq!(
        changes(merged(container.clone(), &json!({"image": "app"})), json!({})),
        ["spec.template.spec.containers[main].image", "spec.template.spec.containers[main].imagePullPolicy"]
    );
    assert_eq!(changes(container, json!({"strategy": {"type": "Recreate"}})).len(), 3);
}

#[test]
fn a_diff_names_list_items_and_misses_no_new_order() {
    let before = json!({"env": [{"name": "A"}, {"name": "B"}], "metadata": {"resourceVersion": "1"}});
    let edit = |patch: Value| paths(&before, &merged(before.clone(), &patch));
    assert_eq!(edit(json!({"env": [{"name": "B", "value": "1"}]})), ["env[A]", "env[B].value"]);
    assert_eq!(edit(json!({"env": [{"name": "B"}, {"name": "A"}]})), ["env[0].name", "env[1].name"]);
    assert_eq!(
        edit(json!({"metadata": {"resourceVersion": "2", "labels": {"a.b/c": ""}}})),
        [r#"metadata.labels["a.b/c"]"#]
    );
    assert_eq!(edit(json!({"selector": {}})), ["selector"]);
}

#[test]
fn a_changed_secret_shows_that_it_changed_and_no_more() {
    let carriers = |word: &str| {
        let secret = json!({"kind": "Secret", "data": {"a": word}});
        [
            secret.clone(),
            json!({"kind": "ManifestWork", "spec": {"workload": {"manifests": [secret]}}}),
            json!({"kind": "EnvBinding", "spec": {"patch": [{"properties": {"data": {"a": word}}}]}}),
            json!({"metadata": {"annotations": {"copy": secret.to_string()}}}),
            json!({"data": {"a": format!("kind: Secret\ndata:\n  a: {word}\n")}}),
            json!({"data": {"a": format!("-----BEGIN EC PRIVATE KEY-----\n{word}\n")}}),
            json!({"env": [{"name": "DB_PASSWORD", "value": word}]}),
            json!({"args": [format!("--api-key={word}")]}),
            json!({"spec": {"joinToken": word}}),
            json!({"spec": {"url": format!("redis://app:{word}@db.example.com/0")}}),
        ]
    };
    for (old, new) in carriers("hunter1").into_iter().zip(carriers("hunter2")) {
        for before in [old, Value::Null] {
            let shown = json!(changed_fields(before, new.clone(), ValueVisibility::Hidden)).to_string();
            assert!(shown.contains("(hidden)") && !shown.contains("hunter"), "{shown}");
        }
        assert_eq!(paths(&new, &new), [""; 0]);
    }
    let pointers = json!({"secretName": "db", "image": "external-secrets:1"});
    assert!(!json!(changed_fields(Value::Null, pointers, ValueVisibility::Hidden)).to_string().contains("(hidden)"));
}

#[test]
fn the_text_tells_of_a_hidden_change_beside_a_visible_one() {
    let text = |values| {
        let map = |image: &str, word: &str, patches: Value| {
            let manifest = format!("spec:\n  containers:\n  - name: hub\n    image: {image}\n    args: [a, {word}]\n");
            json!({"metadata": {"name": "yurt-static-set-hub"}, "data": {"hub": manifest}, "patches": patches})
        };
        let patch = |path: &str, value: &str| json!({"path": path, "value": value});
        let before = map("hub:1", "hunter1", json!([patch("/args/0", "hunter1")]));
        let after = map("hub:2", "hunter2", json!([patch("/args/0", "hunter2"), patch("/image", "hub:3")]));
        let change = PlannedChange::new(difference(CONFIG_MAP, Some(&before), Some(after)), Vec::new(), false, values);
        PlanReport { changes: vec![change], values, ..PlanReport::default() }
            .to_text(TextStyle { colour: false, full: true })
    };
    let (hidden, shown) = (text(ValueVisibility::Hidden), text(ValueVisibility::Shown));
    for line in [
        r#"~ data.hub.spec.containers[hub].image: "hub:1" → "hub:2""#,
        r#"+ data.hub.spec.containers[hub].args: "(hidden)""#,
        r#"- patches: {"path":"/args/0","value":"(hidden)"}"#,
        r#"+ patches: {"path":"/image","value":"hub:3"}"#,
        "--show-values",
    ] {
        assert!(hidden.contains(line) && !hidden.contains("hunter"), "{line} in {hidden}");
    }
    assert!(shown.contains(r#"+ data.hub: "    args: [a, hunter2]""#) && !shown.contains("hidden"), "{shown}");
}

#[test]
fn files_are_read_as_kubectl_reads_them() {
    let names = |text: &str| -> Vec<Value> {
        input::parse("f", text).unwrap().into_iter().map(|found| found.object()["metadata"]["name"].clone()).collect()
    };
    let [a, b] = ["a", "b"].map(|name| json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}}));
    for text in [
        format!("\u{feff}---\r\n# none\r\n---\r\n{a}\r\n---\r\n{b}\r\n---\r\n"),
        format!("{a}{b}"),
        format!("kind: List\nitems:\n- {a}\n- kind: PodList\n  items: [{b}]\n- {{kind: List, items: null}}"),
    ] {
        assert_eq!(names(&text), ["a", "b"], "{text}");
    }
    let volume =
        input::parse("f", "{apiVersion: v1, kind: Pod, metadata: {name: a}, mode: 0644, 80: [1.5, ~, 'a,']}").unwrap();
    assert_eq!((&volume[0].object()["mode"], &volume[0].object()["80"]), (&json!(0o644), &json!([1.5, null, "a,"])));
    for (text, cause) in [
        ("- 1", "document 1: it is not a Kubernetes object"),
        ("{apiVersion: v1, kind: Pod, metadata: {name: 7}}", "metadata.name must be text"),
        ("{apiVersion: v1, kind: Pod, metadata: 7}", "it has no metadata.name"),
        ("password: hunter2\n\tkind: [", "at line "),
        ("password: *hunter2", "at line "),
        ("password: !!int hunter2", "at line "),
        ("password: !hunter2!a b", "at line "),
    ] {
        let error = format!("{:#}", input::parse("f", text).unwrap_err());
        assert!(error.contains(cause) && !error.contains("hunter2"), "{error}");
    }
}

#[test]
fn reading_stops_at_the_first_object_that_is_too_large() {
    let zeros = |count| "0,".repeat(count) + "0";
    // The text is malformed after the zeros, so a parser that went on would complain of that.
    let too_many = zeros(100_000);
    for text in [
        format!("[{too_many}, }}"),
        format!(r#"{{"kind": "List", "items": [{too_many}, }}"#),
        format!("kind: List\nitems:\n- data:\n{}\t}}", "  - 0\n".repeat(101_000)),
    ] {
        let error = input::parse("f", &text).unwrap_err().to_string();
        assert!(error.contains("more than 100000 values"), "{error}");
    }
    let half =
        format!(r#"{{"apiVersion": "v1", "kind": "Pod", "metadata": {{"name": "a"}}, "a": [{}]}}"#, zeros(60_000));
    let within = |kind| input::parse("f", &format!(r#"{{"items": [{half}, {half}], "kind": "{kind}"}}"#));
    assert_eq!(within("List").unwrap().len(), 2);
    assert!(format!("{:#}", within("Pod").unwrap_err()).contains("more than 100000 values"));
}

#[test]
fn a_large_fleet_stays_readable_and_text_stays_text() {
    let change = |index| {
        PlannedChange::new(
            difference(NODE, None, Some(node(&format!("n{index}")))),
            Vec::new(),
            false,
            ValueVisibility::Hidden,
        )
    };
    let warnings = vec![ObjectMessage { controller: None, object: "a".into(), message: "\x1b[2Jgone".into() }];
    let report = PlanReport { changes: (0..5000).map(change).collect(), warnings, ..PlanReport::default() };
    let [short, full] = [false, true].map(|full| report.to_text(TextStyle { colour: false, full }));
    assert!(short.lines().count() < 50 && short.contains("4990 more") && !short.contains('\x1b'), "{short}");
    assert!(full.contains("Node n4999"));
}
