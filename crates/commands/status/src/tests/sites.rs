use std::sync::Arc;

use serde_json::{Value, json};
use yurt_api::{
    Reason, Severity,
    rolloutpolicy::{SiteState, SiteStatus},
};
use yurt_runtime::status_rows::{Health, SiteKind, StatusRow};

use super::{object, pool, workload};
use crate::{
    StatusPrinter, StatusReport,
    explanation::Explanation,
    sites::{
        self, SiteRow,
        health::{PoolProblems, judge_workload},
    },
};

fn at(minute: u8) -> String {
    format!("2030-01-01T08:{minute:02}:00Z")
}

/// Healthy by its counts, and not Ready since 08:05.
fn web() -> StatusRow {
    let behind = json!({"type": "Ready", "status": "False", "lastTransitionTime": at(5)});
    StatusRow { conditions: vec![serde_json::from_value(behind).unwrap()], ..workload() }
}

fn in_pool(pool: &str, state: SiteState) -> SiteStatus {
    let (workload, images) = (Some(format!("web-{pool}")), vec!["web:2".into()]);
    SiteStatus { pool: pool.into(), state, workload, images, ..SiteStatus::default() }
}

fn on_node(node: &str, state: SiteState) -> SiteStatus {
    SiteStatus { pool: "lab".into(), node: Some(node.into()), state, ..SiteStatus::default() }
}

/// Created at 08:10. `owner` is an API version, a kind and a name.
fn pod(name: &str, owner: [&str; 3], spec: &Value, status: &Value) -> Value {
    let owner = json!({"apiVersion": owner[0], "kind": owner[1], "name": owner[2], "controller": true});
    let metadata = json!({"name": name, "creationTimestamp": at(10), "ownerReferences": [owner]});
    json!({"metadata": metadata, "spec": spec, "status": status})
}

fn in_lab(status: &Value) -> Value {
    pod("web-lab-5d-x", ["apps/v1", "ReplicaSet", "web-lab-5d"], &json!({}), status)
}

fn waiting(reason: &str, message: &str) -> Value {
    json!({"containerStatuses": [{"name": "main", "state": {"waiting": {"reason": reason, "message": message}}}]})
}

fn ready(holds: &str, minute: u8) -> Value {
    json!({"phase": "Running", "conditions": [{"type": "Ready", "status": holds, "lastTransitionTime": at(minute)}]})
}

fn refusal(kind: &str, name: &str, minute: u8) -> Value {
    let (creator, message) = (json!({"kind": kind, "name": name}), "(combined from similar events): exceeded quota");
    json!({"reason": "FailedCreate", "involvedObject": creator, "message": message, "lastTimestamp": at(minute)})
}

fn list(kind: SiteKind, statuses: Vec<SiteStatus>, pods: &[Value], events: &[Value]) -> Vec<SiteRow> {
    let pods: Vec<_> = pods.iter().map(|pod| Arc::new(object(pod))).collect();
    let events: Vec<_> = events.iter().map(|event| Arc::new(object(event))).collect();
    sites::combine(kind, &web(), statuses, &pods, &events)
}

fn problem(site: &SiteRow) -> String {
    site.pod_problem.as_ref().map(|problem| format!("{}: {}", problem.reason, problem.message)).unwrap_or_default()
}

fn problem_in_lab(state: SiteState, pods: &[Value], events: &[Value]) -> String {
    problem(&list(SiteKind::PoolWorkload, vec![in_pool("lab", state)], pods, events)[0])
}

#[test]
fn a_pod_gives_its_own_reason() {
    let mut looping = waiting("CrashLoopBackOff", "back-off 5m0s");
    looping["containerStatuses"][0]["lastState"] = json!({"terminated": {"reason": "OOMKilled", "exitCode": 137}});
    let mut initializing = waiting("PodInitializing", "");
    initializing["initContainerStatuses"] = json!([
        {"name": "done", "state": {"terminated": {"reason": "Completed", "exitCode": 0}}},
        {"name": "migrate", "state": {"terminated": {"reason": "Error", "exitCode": 1}}},
    ]);
    let unscheduled = json!({"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": "0/3"});
    let probed = json!([{"name": "main", "ready": false, "state": {"running": {}}}]);
    for (status, expected) in [
        (looping, "CrashLoopBackOff: container main last exited with code 137 (OOMKilled)"),
        (waiting("ImagePullBackOff", "no such tag"), "ImagePullBackOff: container main: no such tag"),
        (initializing, "Error: container migrate exited with code 1"),
        (json!({"phase": "Pending", "conditions": [unscheduled]}), "Unschedulable: 0/3"),
        (json!({"phase": "Pending"}), "Pending: no kubelet has started it yet"),
        (json!({"containerStatuses": probed}), "ContainersNotReady: container main runs and is not ready"),
        (json!({"phase": "Failed", "reason": "Evicted", "message": "low on disk"}), "Evicted: low on disk"),
        (ready("True", 11), ""),
    ] {
        assert_eq!(problem_in_lab(SiteState::Updating, &[in_lab(&status)], &[]), expected);
    }
}

#[test]
fn the_most_telling_reason_of_the_sites_own_live_pods_counts() {
    let mut leaving = in_lab(&waiting("ErrImagePull", ""));
    leaving["metadata"]["deletionTimestamp"] = at(12).into();
    let elsewhere = pod("a", ["apps/v1", "ReplicaSet", "web-lab-2-5d"], &json!({}), &waiting("ErrImagePull", ""));
    let evicted = in_lab(&json!({"phase": "Failed", "reason": "Evicted"}));
    let mut pods = vec![leaving, elsewhere, evicted];
    assert_eq!(problem_in_lab(SiteState::Waiting, &pods, &[]), "", "an evicted pod may be long replaced");
    pods.push(in_lab(&waiting("ContainerCreating", "")));
    assert_eq!(problem_in_lab(SiteState::Updating, &pods, &[]), "ContainerCreating: container main is waiting");
    pods.push(pod("web-lab-0", ["apps/v1", "StatefulSet", "web-lab"], &json!({}), &waiting("InvalidImageName", "")));
    assert_eq!(problem_in_lab(SiteState::Failed, &pods, &[]), "InvalidImageName: container main is waiting");
    assert_eq!(problem_in_lab(SiteState::Offline, &pods, &[]), "");
}

#[test]
fn a_refusal_counts_until_a_pod_is_created_after_it() {
    let (old_pod, refused) = ([in_lab(&ready("True", 11))], "FailedCreate: exceeded quota");
    let of_lab = |minute| refusal("ReplicaSet", "web-lab-77", minute);
    assert_eq!(problem_in_lab(SiteState::Updating, &old_pod, &[of_lab(20), of_lab(9)]), refused);
    assert_eq!(problem_in_lab(SiteState::Failed, &[], &[refusal("StatefulSet", "web-lab", 9)]), refused);
    assert_eq!(problem_in_lab(SiteState::Updating, &old_pod, &[of_lab(9)]), "");
    assert_eq!(problem_in_lab(SiteState::Waiting, &old_pod, &[of_lab(20)]), "");
    let mut success = of_lab(20);
    success["reason"] = "SuccessfulCreate".into();
    assert_eq!(problem_in_lab(SiteState::Updating, &[], &[success, refusal("Job", "web-lab", 20)]), "");
}

#[test]
fn no_reason_quotes_a_command() {
    let hook = in_lab(&waiting("PostStartHookError", "Exec lifecycle hook ([login hunter2]) failed"));
    assert_eq!(problem_in_lab(SiteState::Failed, &[hook], &[]), "PostStartHookError: container main is waiting");
    let mut denial = refusal("ReplicaSet", "web-lab-1", 20);
    denial["message"] = json!(r#"admission webhook "guard" denied the request: hunter2 is no argument"#);
    let problem = problem_in_lab(SiteState::Failed, &[], &[denial]);
    assert_eq!(problem, r#"FailedCreate: admission webhook "guard" denied the request: (hidden)"#);
}

#[test]
fn a_nodes_images_and_reason_come_from_its_pod() {
    let describe = |sites: Vec<SiteRow>| -> Vec<String> {
        sites.iter().map(|site| format!("{} {}", site.images.join(","), problem(site))).collect()
    };
    let spec = |node: &str, image: &str| json!({"nodeName": node, "containers": [{"image": image}]});
    let nodes = || ["a", "b", "c"].map(|node| on_node(node, SiteState::Updating)).to_vec();

    let terms = json!({"nodeSelectorTerms": [{"matchFields": [{"key": "metadata.name", "values": ["b"]}]}]});
    let affinity = json!({"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}});
    let unbound = json!({"affinity": affinity, "containers": [{"image": "web:2"}]});
    let pods = [
        pod("web-1", ["apps/v1", "DaemonSet", "web"], &spec("a", "web:1"), &ready("True", 11)),
        pod("web-2", ["apps/v1", "DaemonSet", "web"], &unbound, &json!({"phase": "Pending"})),
        pod("dns-1", ["apps/v1", "DaemonSet", "dns"], &spec("c", "dns:1"), &ready("True", 11)),
    ];
    assert_eq!(
        describe(list(SiteKind::DaemonPod, nodes(), &pods, &[refusal("DaemonSet", "web", 20)])),
        ["web:1 ", "web:2 Pending: no kubelet has started it yet", " FailedCreate: exceeded quota"]
    );

    let worker = ["apps.openyurt.io/v1alpha1", "YurtStaticSet", "web"];
    let pods = [
        pod("web-a", ["v1", "Node", "a"], &spec("a", "web:1"), &ready("True", 11)),
        pod("worker", worker, &spec("a", "servant"), &waiting("ErrImagePull", "denied")),
        pod("etcd-b", ["v1", "Node", "b"], &spec("b", "etcd"), &waiting("ErrImagePull", "")),
    ];
    assert_eq!(
        describe(list(SiteKind::StaticPod, nodes(), &pods, &[])),
        ["web:1 ErrImagePull: container main: denied", " ", " "]
    );
}

#[test]
fn the_rollouts_time_goes_before_one_from_the_pods() {
    let pods = [ready("True", 11), ready("False", 12), ready("False", 13), ready("True", 14)].map(|it| in_lab(&it));
    let since = |site| list(SiteKind::PoolWorkload, vec![site], &pods, &[])[0].since.map(|time| time.to_string());
    assert_eq!(since(SiteStatus { since: at(1).parse().ok(), ..in_pool("lab", SiteState::Soaking) }), Some(at(1)));
    assert_eq!(since(in_pool("lab", SiteState::Updated)), Some(at(14)));
    assert_eq!(since(in_pool("lab", SiteState::Unready)), Some(at(12)));
    assert_eq!(since(in_pool("lab", SiteState::Waiting)), Some(at(5)));
    assert_eq!(since(in_pool("other", SiteState::Offline)), None);
}

#[test]
fn sites_are_shown_with_trouble_first_and_keep_their_fields() {
    let in_wave = |wave: &str, site| SiteStatus { wave: wave.into(), ..site };
    let held = SiteStatus {
        reason: Some(Reason { name: "Halted", severity: Severity::Failing, about: "" }),
        ..in_wave("stores", in_pool("depot", SiteState::Waiting))
    };
    let failed = SiteStatus { message: "too late".into(), ..in_wave("canary", in_pool("lab", SiteState::Failed)) };
    let pods = [in_lab(&waiting("ErrImagePull", "no\u{1b}[2J"))];
    let report = StatusReport {
        items: vec![web()],
        explanation: Some(Explanation::default()),
        sites: Some(list(SiteKind::PoolWorkload, vec![held, failed], &pods, &[])),
        taken_at: at(30).parse().unwrap(),
        ..StatusReport::default()
    };
    let table = r"
POOL   WAVE    IMAGES  STATE    SINCE                    WHY
lab    canary  web:2   failed   2030-01-01 08:10Z (20m)  ErrImagePull: container main: no\u{1b}[2J (pod web-lab-5d-x); too late
depot  stores  web:2   waiting  2030-01-01 08:05Z (25m)  Halted
";
    let screen = StatusPrinter::default().draw(&report);
    assert!(screen.ends_with(table), "{screen}");
    let expected = json!({
        "pool": "lab", "workload": "web-lab", "wave": "canary", "images": ["web:2"], "state": "failed", "since": at(10),
        "reason": "", "message": "too late",
        "podProblem": {"pod": "web-lab-5d-x", "reason": "ErrImagePull", "message": r"container main: no\u{1b}[2J"},
    });
    assert_eq!(report.to_value()["sites"][0], expected);
}

#[test]
fn a_pool_answers_for_the_worst_of_its_sites() {
    let judge = |sites: &[SiteStatus], of_nodes| {
        let (mut findings, mut pools) = (PoolProblems::default(), [pool("lab", of_nodes)]);
        findings.add(&web(), sites);
        findings.judge_pools(&mut pools);
        format!("{}: {}", pools[0].health.word(), pools[0].message)
    };
    let (lab, late) = (|state| in_pool("lab", state), |site| SiteStatus { message: "too late".into(), ..site });
    assert_eq!(judge(&[lab(SiteState::Unready)], Health::Healthy), "waiting: yurtappset/shop/web is not ready here");
    assert_eq!(
        judge(&[lab(SiteState::Drifted)], Health::Healthy),
        "waiting: yurtappset/shop/web was edited by hand here"
    );
    assert_eq!(judge(&[lab(SiteState::Unready)], Health::Offline), "offline: trouble");
    let nodes = [on_node("a", SiteState::Unready), late(on_node("b", SiteState::Failed))];
    assert_eq!(judge(&nodes, Health::Healthy), "failing: yurtappset/shop/web has failed on node b: too late");
    let calm = [lab(SiteState::Updating), lab(SiteState::Waiting), in_pool("depot", SiteState::Failed)];
    assert_eq!(judge(&calm, Health::Healthy), "healthy: ");

    let mut workload = web();
    judge_workload(&mut workload, &calm);
    assert_eq!((workload.health, workload.message.as_str()), (Health::Failing, "it has failed in pool depot"));
}

#[test]
fn a_pre_pull_pod_is_not_the_workloads() {
    let owner = ["apps.openyurt.io/v1alpha1", "YurtStaticSet", "web"];
    let mut pod = pod("pull", owner, &json!({"nodeName": "a"}), &waiting("RunContainerError", ""));
    let problem_with = |pod: &Value| {
        problem(&list(SiteKind::StaticPod, vec![on_node("a", SiteState::Waiting)], std::slice::from_ref(pod), &[])[0])
    };
    assert!(problem_with(&pod).starts_with("RunContainerError"));
    pod["metadata"]["labels"] = json!({yurt_api::keys::PRE_PULL_OF: "1"});
    assert_eq!(problem_with(&pod), "");
}
