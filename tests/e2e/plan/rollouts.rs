//! The waves that `plan -f` shows.

use super::*;
use crate::{
    edge_upgrades::EdgeNodes,
    workloads::{Shop, workload},
};

const FLEET: &str = "fleet.yurtmanager.io/v1alpha1";
const POLICY: &str = "fleet.yurtmanager.io/rollout-policy";

fn plan(cluster: &Cluster, namespace: &str, objects: &[&Value], arguments: &[&str]) -> Run {
    let input: Vec<_> = objects.iter().map(ToString::to_string).collect();
    let mut command = Command::new(manager_binary());
    command.args(["plan", "--controllers=yurtappset,daemonpodupdater,rolloutpolicy", "-f", "-", "-n", namespace]);
    let output = feed(command.arg("--kubeconfig").arg(cluster.kubeconfig()).args(arguments), &input.join("\n"));
    let [out, complaint] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Run { code: output.status.code().unwrap(), out, complaint }
}

/// Such as `canary due Soaking`, for the one rollout that the objects change.
#[track_caller]
fn waves(cluster: &Cluster, namespace: &str, objects: &[&Value]) -> Vec<String> {
    let run = plan(cluster, namespace, objects, &["-o", "json"]);
    let report = run.json();
    let [rollout] = items(&report["rollouts"]) else { panic!("{run:?}") };
    let describe = |wave: &Value| {
        let gates = items(&wave["gates"]).iter().map(|gate| text(&gate["reason"]));
        [text(&wave["name"]), text(&wave["stage"])].into_iter().chain(gates).collect::<Vec<_>>().join(" ")
    };
    items(&rollout["waves"]).iter().map(describe).collect()
}

fn policy(lab: &str, store: &str) -> Value {
    let waves = json!([
        {"name": "canary", "pools": [lab], "soak": "1h"},
        {"name": "stores", "pools": [store], "approval": "Manual"},
    ]);
    json!({"apiVersion": FLEET, "kind": "RolloutPolicy", "metadata": {"name": "careful"}, "spec": {"waves": waves}})
}

#[test]
fn a_release_a_policy_and_an_action_each_show_the_waves_as_they_would_be() {
    let cluster = Cluster::shared();
    let (shop, [lab, store]) = (Shop::new(&cluster), ["lab", "store"].map(|prefix| cluster.pool(prefix)));
    for pool in [&lab, &store] {
        cluster.site(pool, 1);
    }
    let mut policy = policy(&lab, &store);
    shop.api(FLEET, "rolloutpolicies").create(policy.clone());
    let set = |image| {
        let metadata = json!({"name": "web", "annotations": {POLICY: "careful"}});
        let spec = json!({"pools": [lab, store], "workload": workload(image)});
        json!({"apiVersion": "apps.openyurt.io/v1beta1", "kind": "YurtAppSet", "metadata": metadata, "spec": spec})
    };
    shop.sets.create(set("web:1"));
    shop.sets.wait_for("web", |set| set["status"]["rollout"]["updated"] == 2);
    let (waves, text_of) = (
        |objects: &[&Value]| waves(&cluster, &shop.namespace, objects),
        |objects: &[&Value]| plan(&cluster, &shop.namespace, objects, &[]),
    );
    assert!(!text_of(&[&set("web:1")]).out.contains("Rollouts"));
    assert_eq!(waves(&[&set("web:2")]), ["canary due Soaking", "stores later AwaitingApproval"]);

    shop.edit_workload(&workload("web:2"));
    let id =
        shop.sets.wait_for("web", |set| set["status"]["rollout"]["reason"] == "Soaking")["status"]["rollout"]["id"]
            .take();
    assert_eq!(waves(&[&set("web:3")])[0], "canary due Soaking", "a further release starts afresh");
    policy["spec"]["freezes"] = json!([{"from": "2020-01-01", "to": "2099-01-01", "reason": "peak season"}]);
    let frozen = "gates: approval; a freeze until 2099-01-02T00:00:00Z (peak season)";
    let parts = ["wave canary is under way", "wave stores can start at 2099-01-02T00:00:00Z", &store, frozen];
    text_of(&[&policy]).assert(1, &parts);

    let action = |mut spec: Value| {
        spec["workload"] = json!({"kind": "YurtAppSet", "name": "web"});
        json!({"apiVersion": FLEET, "kind": "RolloutAction", "metadata": {"name": "asked"}, "spec": spec})
    };
    let approval = action(json!({"action": "Approve", "wave": "stores", "rollout": id}));
    assert_eq!(waves(&[&approval]), ["canary underWay Soaking", "stores later"]);
    let abort = action(json!({"action": "Abort", "rollout": id}));
    text_of(&[&abort]).assert(1, &["it was aborted", &format!("in pool {lab}: 1 would restart")]);
    let pin = action(json!({"action": "Pin", "pool": store}));
    text_of(&[&pin]).assert(1, &[&format!("pinned, and so in no wave: {store}")]);
    assert_eq!(shop.api(FLEET, "rolloutactions").names(), [""; 0]);
}

#[test]
fn a_daemon_sets_waves_show_before_kubernetes_has_recorded_its_template() {
    let cluster = Cluster::shared();
    let [lab, store] = ["lab", "store"].map(|prefix| cluster.pool(prefix));
    let fleet = EdgeNodes::new(&cluster, cluster.namespace(), &[&lab, &store]);
    let policies = cluster.api(FLEET, "rolloutpolicies").within(&fleet.namespace);
    policies.create(policy(&lab, &store));
    fleet.daemon_set("agent", &json!({"apps.openyurt.io/update-strategy": "AdvancedRollingUpdate", POLICY: "careful"}));
    policies.wait_for("careful", |policy| policy["status"]["workloads"][0]["updated"] == 2);

    let sets = cluster.api("apps/v1", "daemonsets").within(&fleet.namespace);
    let mut spec = sets.get("agent")["spec"].take();
    spec["template"]["spec"]["containers"][0]["image"] = "agent:2".into();
    let edited = json!({"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"name": "agent"}, "spec": spec});
    assert_eq!(waves(&cluster, &fleet.namespace, &[&edited]), ["canary due Soaking", "stores later AwaitingApproval"]);
}
