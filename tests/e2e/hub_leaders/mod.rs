//! Hub leaders, their ConfigMap and their ClusterRole.

use serde_json::{Value, json};
use yurt_testbed::{Cluster, Node, Resource, condition, eventually_eq, items, text, unique, wait_until};

const ROLE: &str = "yurt-hub-multiplexer";
const CONTROLLERS: &str = "nodepool,hubleader,hubleaderconfig,hubleaderrbac";

fn config_maps(cluster: &Cluster) -> Resource {
    cluster.api("v1", "configmaps").within("kube-system")
}

fn roles(cluster: &Cluster) -> Resource {
    cluster.api("rbac.authorization.k8s.io/v1", "clusterroles")
}

fn elect(cluster: &Cluster, pool: &str, replicas: usize) -> Value {
    cluster.pools().patch(pool, json!({"spec": {"enableLeaderElection": true, "leaderReplicas": replicas}}));
    cluster.pools().wait_for(pool, |pool| pool["status"]["leaderNum"] == replicas)
}

fn listed<'a>(nodes: impl Iterator<Item = &'a Node>) -> String {
    nodes.map(|node| format!("{}/{}", node.name(), node.address())).collect::<Vec<_>>().join(",")
}

fn scoped(resource: &str) -> Value {
    json!({"spec": {"poolScopeMetadata": [{"group": "", "version": "v1", "resource": resource}]}})
}

#[test]
fn the_config_map_follows_the_leaders_and_goes_with_the_pool() {
    let cluster = Cluster::shared();
    let (pool, maps) = (cluster.pool("hubs"), config_maps(&cluster));
    let (nodes, map) = (cluster.site(&pool, 3), format!("leader-hub-{pool}"));
    let elected = elect(&cluster, &pool, 2);
    assert_eq!(condition(&elected, "LeaderReady")["status"], "True");

    let failing = text(&elected["status"]["leaderEndpoints"][0]["nodeName"]);
    nodes.iter().find(|node| node.name() == failing).unwrap().set_ready(false);
    let others = listed(nodes.iter().filter(|node| node.name() != failing));
    let settled = maps.wait_for(&map, |map| map["data"]["leaders"] == others);

    let is_restored =
        |map: &Value| map["data"] == settled["data"] && map["metadata"]["labels"] == settled["metadata"]["labels"];
    maps.delete(&map);
    maps.wait_for(&map, is_restored);
    maps.patch(&map, json!({"metadata": {"labels": null}}));
    maps.wait_for(&map, is_restored);

    cluster.pools().patch(&pool, json!({"spec": {"enableLeaderElection": false}}));
    maps.wait_for(&map, |map| map["data"]["leaders"] == "" && map["data"]["enable-leader-election"] == "false");
    assert_eq!(cluster.pools().get(&pool)["status"].get("leaderEndpoints"), None);

    nodes.iter().for_each(Node::remove);
    wait_until("the pool to be deleted", || cluster.pools().try_delete(&pool).is_ok());
    maps.wait_gone(&map);
}

#[test]
fn under_another_working_namespace_yurthub_finds_the_config_map_in_either() {
    let cluster = Cluster::private().start();
    let _manager = cluster.manager().controllers("hubleader,hubleaderconfig").namespace("edge").start();
    let pool = cluster.pool("hubs");
    let nodes = cluster.site(&pool, 1);
    elect(&cluster, &pool, 1);
    for namespace in ["kube-system", "edge"] {
        let selector = format!("openyurt.io/configmap-name in (yurt-hub-cfg, leader-hub-{pool})");
        let maps = cluster.api("v1", "configmaps").within(namespace).labelled(&selector);
        maps.wait_for_list(|maps| maps.len() == 1 && maps[0]["data"]["leaders"] == listed(nodes.iter()));
    }
}

#[test]
fn the_role_follows_the_pools_and_never_opens_secrets() {
    let cluster = Cluster::private().start();
    // Without the nodepool controller no webhook checks a pool, so anything can be stored.
    let _manager = cluster.manager().controllers("hubleaderrbac").start();
    let resources =
        || items(&roles(&cluster).get(ROLE)["rules"]).iter().map(|rule| rule["resources"].clone()).collect::<Value>();
    for resource in ["secrets", "*", "services", "endpoints"] {
        let mut pool = scoped(resource);
        pool["kind"] = "NodePool".into();
        pool["metadata"] = json!({"name": if resource == "endpoints" { resource.into() } else { unique("pool") }});
        cluster.pools().create(pool);
    }
    eventually_eq("the role's resources", resources, json!([["endpoints", "services"]]));
    cluster.pools().delete("endpoints");
    eventually_eq("the role's resources", resources, json!([["services"]]));
    roles(&cluster).delete(ROLE);
    eventually_eq("the restored role's resources", resources, json!([["services"]]));
    let events = cluster.api("v1", "events").param("fieldSelector", "reason=ResourceNotAllowed");
    events.wait_for_list(|events| events.len() == 2);
}

#[test]
#[ignore = "needs YURT_UPSTREAM, YURT_UPSTREAM_SOURCE"]
fn taking_over_from_upstream_keeps_the_leaders_their_config_map_and_their_role() {
    let cluster = Cluster::private().start();
    let upstream = cluster.manager().upstream().controllers(CONTROLLERS).flags(&["--leader-elect=false"]).start();
    let pool = cluster.pool("hubs");
    let _nodes = cluster.site(&pool, 5);
    cluster.pools().wait_for(&pool, |pool| pool["status"]["readyNodeNum"] == 5);
    let before = elect(&cluster, &pool, 2);
    let map = format!("leader-hub-{pool}");
    config_maps(&cluster).wait_for(&map, |map| text(&map["data"]["leaders"]).contains(','));
    roles(&cluster).wait_for(ROLE, |role| items(&role["rules"]).len() == 2);
    upstream.stop();

    let audit = cluster.audit();
    let ours = cluster.manager().controllers(CONTROLLERS).start();
    cluster.pools().wait_for(&pool, |pool| condition(pool, "LeaderReady")["status"] == "True");
    ours.wait_idle();
    let after = cluster.pools().get(&pool);
    for field in ["leaderEndpoints", "leaderLastElectedTime"] {
        assert_eq!(after["status"][field], before["status"][field]);
    }
    let mut writes = audit.writes();
    writes.retain(|write| [&map, ROLE].contains(&write.name.as_str()));
    assert_eq!(writes, []);
}
