//! One fleet of pools, nodes and sets, to give to either manager.

use serde_json::{Value, json};
use yurt_testbed::{Cluster, Resource, documents, eventually};

pub(super) const CONTROLLERS: &str = "nodepool,nodebucket,yurtappset,hubleader,hubleaderconfig,hubleaderrbac";
pub(super) const FLAGS: &[&str] = &["--max-nodes-per-bucket=2", "--leader-elect=false"];

const MEMBERS: [(&str, usize); 3] = [("plain", 1), ("dressed", 5), ("hosted", 2)];

pub(super) fn sets(cluster: &Cluster) -> Resource {
    cluster.api("apps.openyurt.io/v1beta1", "yurtappsets").within("default")
}

pub(super) fn buckets(cluster: &Cluster) -> Resource {
    cluster.api("apps.openyurt.io/v1alpha1", "nodebuckets")
}

pub(super) fn create(cluster: &Cluster) {
    for object in documents(include_str!("fleet.yaml")) {
        cluster.create(object);
    }
    for (network, (pool, members)) in MEMBERS.into_iter().enumerate() {
        for index in 0..members {
            let node = cluster.node(&format!("{pool}-{index}")).label("own", "label");
            let node = if index == 1 { node.label("apps.openyurt.io/desired-nodepool", pool) } else { node.pool(pool) };
            let mut node = node.object();
            node["status"]["addresses"][0]["address"] = format!("192.0.2.{}", 100 + 10 * network + index).into();
            node["spec"] = json!({"taints": [{"key": "own", "effect": "PreferNoSchedule"}]});
            match index {
                0 => node["metadata"]["labels"]["leader"] = "yes".into(),
                4 => node["status"]["conditions"] = json!([{"type": "Ready", "status": "False"}]),
                _ => {}
            }
            // Upstream refuses the node until its cache has the pool.
            eventually("a node to be admitted", || cluster.try_create(node.clone()).map(drop), Result::is_ok).ok();
        }
    }
    cluster.create(cluster.node("loner").object());
}

/// Changes what a pool gives, which pools a set wants, and what a set runs.
pub(super) fn edit(cluster: &Cluster) {
    let taint = json!({"key": "site", "value": "closed", "effect": "NoSchedule"});
    cluster.pools().patch("dressed", json!({"spec": {"labels": {"zone": null, "floor": "2"}, "taints": [taint]}}));
    cluster.pools().patch("empty", json!({"metadata": {"labels": {"tier": "closed"}}}));
    cluster.nodes().delete("dressed-3");
    let image = "/spec/workload/workloadTemplate/deploymentTemplate/spec/template/spec/containers/0/image";
    sets(cluster).patch("web", json!([{"op": "replace", "path": image, "value": "web:2"}]));
}

/// Waits for the last thing that each controller does.
pub(super) fn wait_settled(cluster: &Cluster) {
    let count = |list: &[Value], field: &str| list.iter().filter_map(|one| one.pointer(field)?.as_u64()).sum::<u64>();
    let members = cluster.nodes().labelled("apps.openyurt.io/nodepool").list().len() as u64;
    cluster.pools().wait_for_list(|pools| count(pools, "/status/readyNodeNum") == members - 1);
    buckets(cluster).wait_for_list(|buckets| count(buckets, "/numNodes") == members);
    let dressed = cluster.nodes().labelled("apps.openyurt.io/nodepool=dressed");
    dressed.wait_for_list(|nodes| nodes.iter().all(|node| node["metadata"]["labels"]["floor"].is_string()));
    let leaders = cluster.api("v1", "configmaps").within("kube-system");
    leaders.wait_for("leader-hub-dressed", |map| map["data"]["leaders"] == "dressed-0/192.0.2.110");
    sets(cluster).wait_for("web", |set| set["status"]["totalWorkloads"] == 3);
    cluster.api("apps/v1", "statefulsets").wait_for_list(|all| all.len() == 2);
}
