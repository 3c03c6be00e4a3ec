//! How long a gateway takes to fail over while other gateways are stuck or empty.

use std::{
    thread::sleep,
    time::{Duration, Instant},
};

use serde_json::{Value, json};
use yurt_testbed::{Cluster, Node, items, terminal::step};

use crate::{Figures, contender::Contender, usage::spread};

const MEASURED: &str = "measured";
/// Of each kind: with only a node that is not Ready, and with no endpoint at all.
const BYSTANDERS: u16 = 5;
const GIVE_UP: Duration = Duration::from_secs(30);

pub(crate) fn measure(cluster: &Cluster, contenders: &[Contender], failovers: u32) -> Vec<Figures> {
    let member = |node: &str, gateway: &str| {
        cluster.node(node).label("raven.openyurt.io/gateway", gateway).without_pods().start()
    };
    let pair = ["first", "second"].map(|node| member(node, MEASURED));
    let mut gateways = vec![gateway(MEASURED, 10250, &["first", "second"])];
    for index in 0..BYSTANDERS {
        let stuck = format!("stuck-{index}");
        member(&stuck, &stuck).set_ready(false);
        gateways.extend([
            gateway(&stuck, 11000 + index, &[&stuck]),
            gateway(&format!("empty-{index}"), 12000 + index, &[]),
        ]);
    }
    let switches = json!({"enable-l7-proxy": "true", "enable-l3-tunnel": "true"});
    cluster
        .api("v1", "configmaps")
        .within("kube-system")
        .create(json!({"metadata": {"name": "raven-cfg"}, "data": switches}));

    let take_turn = |contender: &Contender| {
        contender.install(cluster);
        let _manager = contender.spawn();
        for gateway in &gateways {
            cluster.apply(gateway);
        }
        let (mut in_status, mut in_endpoints) = (Vec::new(), Vec::new());
        for _ in 0..failovers {
            let [status, endpoints] = fail_over(cluster, &pair);
            in_status.extend(status);
            in_endpoints.extend(endpoints);
            if status.and(endpoints).is_none() {
                break;
            }
        }
        let finished = in_endpoints.len().min(in_status.len());
        let outcome = if finished == failovers as usize { String::new() } else { format!(", then over {GIVE_UP:?}") };
        let ([status_median, status_longest], [median, longest]) = (spread(in_status), spread(in_endpoints));
        vec![
            ("Failovers finished", format!("{finished}{outcome}")),
            ("Standby in the status, median", status_median),
            ("Standby in the status, longest", status_longest),
            ("Standby in the Endpoints, median", median),
            ("Standby in the Endpoints, longest", longest),
        ]
    };
    contenders
        .iter()
        .map(|contender| step(&format!("{}: fail over", contender.name), || take_turn(contender)))
        .collect()
}

fn gateway(name: &str, port: u16, nodes: &[&str]) -> Value {
    let endpoint = |node| json!({"nodeName": node, "type": "proxy", "publicIP": "203.0.113.1"});
    json!({
        "apiVersion": "raven.openyurt.io/v1beta1",
        "kind": "Gateway",
        "metadata": {"name": name},
        "spec": {
            "exposeType": "PublicIP",
            "proxyConfig": {"Replicas": 1, "proxyHTTPSPort": port.to_string()},
            "tunnelConfig": {"Replicas": 0},
            "endpoints": nodes.iter().map(endpoint).collect::<Value>(),
        },
    })
}

/// The time until the standby alone is in the status, and in the Endpoints.
fn fail_over(cluster: &Cluster, pair: &[Node; 2]) -> [Option<Duration>; 2] {
    let gateways = cluster.api("raven.openyurt.io/v1beta1", "gateways");
    let endpoints = cluster.api("v1", "endpoints").within("kube-system");
    let gateway = gateways.wait_for(MEASURED, |gateway| !items(&gateway["status"]["activeEndpoints"]).is_empty());
    let is_first = gateway["status"]["activeEndpoints"][0]["nodeName"] == pair[0].name();
    let (active, standby) = if is_first { (&pair[0], &pair[1]) } else { (&pair[1], &pair[0]) };
    let is_standby = |list: &Value| matches!(items(list), [only] if only["nodeName"] == standby.name());
    sleep(Duration::from_millis(500));

    let (start, mut times) = (Instant::now(), [None, None]);
    active.set_ready(false);
    while times.contains(&None) && start.elapsed() < GIVE_UP {
        if times[0].is_none() && is_standby(&gateways.get(MEASURED)["status"]["activeEndpoints"]) {
            times[0] = Some(start.elapsed());
        }
        if times[1].is_none() && is_standby(&endpoints.get("x-raven-proxy-internal-svc")["subsets"][0]["addresses"]) {
            times[1] = Some(start.elapsed());
        }
        sleep(Duration::from_millis(5));
    }
    active.set_ready(true);
    times
}
