//! A server that answers 429.

use std::time::Duration;

use serde_json::json;
use yurt_testbed::{Cluster, eventually, scratch_dir};

use super::{admin, kubeconfig, program, put, relays::Throttle};

const WATCH: &str = "WATCH /api/v1/nodes";
const LIST: &str = "GET /api/v1/nodes";
const WRITE: &str = "PATCH /api/v1/nodes/n";
const RENEWAL: &str = "PUT /apis/coordination.k8s.io/v1/namespaces/kube-system/leases/yurt-manager";

#[test]
fn the_manager_waits_as_asked_and_no_command_fails() {
    let cluster = Cluster::private().start();
    let throttle = Throttle::start(&cluster, |call| match call {
        WATCH | LIST | WRITE => 2,
        RENEWAL => 3600,
        _ => 0,
    });
    let timing = ["--leader-elect-lease-duration=2h", "--leader-elect-renew-deadline=1h"];
    let manager = cluster.manager().controllers("nodepool").flags(&timing).server(&throttle.url, cluster.ca()).start();
    let pool = cluster.pool("site");
    cluster.create(cluster.node("n").pool(&pool).object());
    cluster.pools().patch(&pool, json!({"spec": {"labels": {"tier": "store"}}}));
    cluster.nodes().wait_for("n", |node| node["metadata"]["labels"]["tier"] == "store");
    let gap = |call| {
        let arrivals = eventually(call, || throttle.arrivals(call), |arrivals| arrivals.len() > 1);
        arrivals[1] - arrivals[0]
    };
    for call in [LIST, WATCH, WRITE] {
        assert!(gap(call) >= Duration::from_secs(2), "{call}");
    }
    // Any other request would wait 40 s.
    assert!(gap(RENEWAL) < Duration::from_secs(40));
    assert!(manager.metric("yurt_manager_writes_total", &[("result", "error")]) < 1.0);
    manager.wait_idle();

    let folder = scratch_dir();
    for command in ["plan --controllers=nodepool", "status pools", "doctor --controllers=nodepool"] {
        let throttle = Throttle::start(&cluster, |_| 0);
        let throttled = put(folder.path(), "config", &kubeconfig(&json!({"server": throttle.url}), &admin(&cluster)));
        let [direct, throttled] = [cluster.kubeconfig(), throttled].map(|file| {
            let output = program(&[]).args(command.split(' ')).arg("--kubeconfig").arg(file).output().unwrap();
            (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
        });
        assert_eq!(throttled, direct, "{command}");
        assert!(throttle.arrivals(LIST).len() > 1, "{command}: {direct:?}");
    }
}
