//! A node's own autonomy, and the Pod webhook.

use serde_json::{Value, json};
use yurt_testbed::{Cluster, eventually_eq, unique};

use super::{App, HELD, annotation, seconds};

const SWITCH: &str = "node.beta.openyurt.io/autonomy";
const DURATION: &str = "node.openyurt.io/autonomy-duration";
const ORIGINAL: &str = "apps.openyurt.io/original-unreachable-toleration-duration";

#[test]
fn a_running_pods_tolerations_follow_its_nodes_autonomy() {
    let cluster = Cluster::shared();
    let (node, app) = (cluster.node(&unique("edge")).start(), App::new(&cluster));
    let created = app.pods.create(App::pod("web", node.name()));
    assert_eq!(seconds(&created), [Some(300); 2]);
    app.wait_for_readiness("web", "True");

    let steps = [
        (annotation(SWITCH, "true"), HELD, json!("300")),
        (json!({"metadata": {"annotations": {SWITCH: null, DURATION: "10m"}}}), [Some(600); 2], json!("300")),
        (annotation(DURATION, Value::Null), [Some(300); 2], Value::Null),
    ];
    for (patch, wanted, saved) in steps {
        cluster.nodes().patch(node.name(), patch);
        let pod = app.wait_for_seconds("web", wanted);
        assert_eq!(pod["metadata"]["annotations"][ORIGINAL], saved);
        assert_eq!(pod["metadata"]["uid"], created["metadata"]["uid"]);
    }
}

#[test]
#[ignore = "needs YURT_UPSTREAM, YURT_UPSTREAM_SOURCE"]
fn pods_that_upstream_bound_are_taken_over_without_a_write() {
    let cluster = Cluster::private().start();
    let upstream = cluster.manager().upstream().controllers("podbinding").start();
    let app = App::new(&cluster);
    let cases =
        [("switch", SWITCH, "true", HELD), ("timed", DURATION, "10m", [Some(600); 2]), ("ended", SWITCH, "true", HELD)];
    for (name, key, value, wanted) in cases {
        cluster.node(name).annotation(key, value).without_pods().start();
        app.pods.create(App::pod(name, name));
        app.wait_for_seconds(name, wanted);
    }
    cluster.nodes().patch("ended", annotation(SWITCH, "false"));
    app.wait_for_seconds("ended", [Some(300); 2]);
    upstream.stop();

    let before = app.pods.list();
    let manager = cluster.manager().controllers("podbinding").start();
    // Once a new pod is bound, the controller is at work.
    app.pods.create(App::pod("witness", "switch"));
    app.wait_for_seconds("witness", HELD);
    manager.wait_idle();
    assert_eq!(app.pods.list()[..before.len()], before);
}

/// What pod binding rests on.
#[test]
fn the_api_server_lets_a_toleration_be_added_or_retimed_but_not_removed() {
    let cluster = Cluster::shared();
    let app = App::new(&cluster);
    let mut pod = App::pod("web", &unique("absent"));
    let own = json!({"key": "own", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 5});
    pod["spec"]["tolerations"] = json!([own]);
    app.pods.create(pod);
    for (op, path, value, refusal) in [
        ("add", "0", json!({"key": "new", "operator": "Exists"}), None),
        ("remove", "0/tolerationSeconds", Value::Null, None),
        ("replace", "0/tolerationSeconds", json!(0), None),
        ("replace", "0/key", json!("other"), Some(422)),
        ("remove", "0", Value::Null, Some(422)),
    ] {
        let patch = json!([{"op": op, "path": format!("/spec/tolerations/{path}"), "value": value}]);
        assert_eq!(app.pods.dry_run().try_patch("web", patch).err().map(|error| error.code), refusal, "{op} {path}");
    }
}

#[test]
fn a_failing_pod_on_a_healthy_autonomous_node_gets_no_traffic() {
    let cluster = Cluster::shared();
    let (node, app) = (cluster.node(&unique("edge")).annotation(SWITCH, "true").start(), App::new(&cluster));
    for pod in ["failing", "sound"] {
        app.pods.create(App::pod(pod, node.name()));
    }
    app.wait_in_service(&["failing", "sound"]);
    app.pods.patch("failing", annotation("testbed/kubelet", "unready"));
    app.wait_in_service(&["sound"]);
}

#[test]
fn a_silent_nodes_sound_pods_stay_in_service_until_its_autonomy_ends() {
    let cluster = Cluster::shared();
    let (node, app) = (cluster.node(&unique("edge")).annotation(DURATION, "1h").start(), App::new(&cluster));
    let mut crashing = App::pod("crashing", node.name());
    crashing["spec"]["containers"][0]["image"] = "web:broken".into();
    app.pods.create(crashing);
    app.pods.create(App::pod("sound", node.name()));
    app.wait_for_readiness("crashing", "False");
    app.wait_in_service(&["sound"]);

    node.silence();
    app.wait_for_readiness("sound", "False");
    app.endpoints
        .wait_for("web", |it| it["metadata"]["annotations"]["fleet.yurtmanager.io/overridden-pods"] == "sound");
    app.resync(8080);
    app.wait_in_service(&["sound"]);

    cluster.nodes().patch(node.name(), annotation(DURATION, "1s"));
    app.wait_in_service(&[""; 0]);
}

#[test]
fn a_pod_that_asks_for_it_is_kept_out_of_host_network_pools() {
    let cluster = Cluster::shared();
    let exclusion = json!({"key": "nodepool.openyurt.io/hostnetwork", "operator": "NotIn", "values": ["true"]});
    let other = json!({"key": "disk", "operator": "Exists"});
    let requiring = |terms: [Value; 2]| {
        let terms = terms.map(|expressions| json!({"matchExpressions": expressions}));
        json!({"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}})
    };
    let mut pod = App::pod("web", "");
    pod["metadata"]["annotations"] = json!({"apps.openyurt.io/exclude-host-network-pool": "true"});
    pod["spec"]["affinity"] = requiring([json!([other]), json!([exclusion])]);
    let pods = cluster.pods(&cluster.namespace()).dry_run();
    // The webhook fails open: a pod passes unchanged until the API server has the CA, or when an answer is late.
    let affinity = || pods.create(pod.clone())["spec"]["affinity"].clone();
    eventually_eq("the pod's affinity", affinity, requiring([json!([other, exclusion]), json!([exclusion])]));
}
