//! The pods that we make, in namespaces with Pod Security, quotas and LimitRanges.

use super::*;

fn resources() -> Value {
    json!({"requests": {"cpu": "100m", "memory": "64Mi"}, "limits": {"cpu": "200m", "memory": "64Mi"}})
}

/// Admission goes by a quota only once its controller has counted.
fn set_quota(fleet: &EdgeNodes<'_>, spec: &Value) {
    let quotas = fleet.cluster.api("v1", "resourcequotas").within(&fleet.namespace);
    quotas.create(json!({"metadata": {"name": "quota"}, "spec": spec}));
    quotas.wait_for("quota", |quota| quota["status"]["used"].is_object());
}

/// A quota that one pod of [`resources`] fills.
fn fill_quota(fleet: &EdgeNodes<'_>) {
    let hard =
        json!({"requests.cpu": "100m", "requests.memory": "64Mi", "limits.cpu": "200m", "limits.memory": "64Mi"});
    set_quota(fleet, &json!({"hard": hard}));
}

/// Asks for the next images of a daemon pod that passes the level `restricted`, and waits for the pod that pulls them.
fn preheat(guard: impl Fn(&EdgeNodes<'_>)) {
    let cluster = Cluster::shared();
    let fleet = EdgeNodes::new(&cluster, cluster.namespace(), &[""]);
    fleet.daemon_set("agent", &json!({STRATEGY: "OTA"}));
    let pod = fleet.pods_of("agent").remove(0);
    let labels = json!({"pod-security.kubernetes.io/enforce": "restricted"});
    cluster.api("v1", "namespaces").patch(&fleet.namespace, json!({"metadata": {"labels": labels}}));
    guard(&fleet);

    let context = json!({"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}});
    let container =
        |name| json!({"name": name, "image": "agent:2", "resources": resources(), "securityContext": context});
    let spec = json!({
        "securityContext": {"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}},
        "initContainers": [container("setup")],
        "containers": [container("main")],
    });
    fleet.daemon_sets().patch("agent", json!({"spec": {"template": {"spec": spec}}}));
    let outdated = fleet.pods().wait_for(name(&pod), |pod| condition(pod, "PodNeedUpgrade")["status"] == "True");
    let offered = &condition(&outdated, "PodNeedUpgrade")["message"];
    fleet.set_condition(name(&pod), &json!({"type": "PodImageReady", "status": "False", "message": offered}));
    fleet.pods().labelled("job-name").wait_for_list(|pullers| pullers.iter().any(is_ready));
}

#[test]
fn a_puller_passes_pod_security_and_a_quota_with_room_for_only_one_pod() {
    preheat(fill_quota);
}

#[test]
fn a_puller_passes_a_limit_range_with_a_minimum() {
    preheat(|fleet| {
        let limits = json!([{"type": "Container", "min": {"cpu": "50m"}, "maxLimitRequestRatio": {"cpu": "2"}}]);
        let ranges = fleet.cluster.api("v1", "limitranges").within(&fleet.namespace);
        ranges.create(json!({"metadata": {"name": "floor"}, "spec": {"limits": limits}}));
    });
}

#[test]
fn a_puller_passes_a_quota_that_forbids_best_effort_pods() {
    preheat(|fleet| set_quota(fleet, &json!({"hard": {"pods": "0"}, "scopes": ["BestEffort"]})));
}

#[test]
fn a_worker_passes_a_quota_that_its_static_pod_fills() {
    let cluster = Cluster::shared();
    let fleet = EdgeNodes::new(&cluster, cluster.namespace(), &[""]);
    let mut set = with_image("hub:2");
    set["spec"]["template"]["spec"]["containers"][0]["resources"] = resources();
    let mut file = json!({"metadata": {"name": "hub"}, "spec": set["spec"]["template"]["spec"]});
    file["spec"]["containers"][0]["image"] = json!("hub:1");
    fleet.mirror(fleet.nodes[0].name(), &file);
    fill_quota(&fleet);

    (set["kind"], set["metadata"]) = (json!("YurtStaticSet"), json!({"name": "hub"}));
    set["spec"]["staticPodManifest"] = json!("yurthub");
    fleet.static_sets().create(set);
    fleet.wait_for_workers(&[0]);
}
