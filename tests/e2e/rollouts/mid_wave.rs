//! Actions that arrive while a wave is still being written at the rate limit.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use yurt_testbed::{Audit, Cluster, Request, eventually, name};

use super::canary::POLICY;
use crate::workloads::{Shop, image_of, workload};

const FLEET_API: &str = "fleet.yurtmanager.io/v1alpha1";
const POOLS: usize = 60;
/// The most writes that a plan has in flight.
const BATCH: usize = 8;

#[test]
fn a_pause_and_an_abort_stop_a_wave_that_is_being_written() {
    let (cluster, manager) = Cluster::private().start_with_manager(|it| it.controllers("yurtappset,rolloutpolicy"));
    let shop = Shop::new(&cluster);
    let first_id = install(&cluster, &shop);
    manager.stop();
    let manager = manager.setup().flags(&["--rest-config-qps=5", "--rest-config-burst=1"]).start();
    let actions = shop.api(FLEET_API, "rolloutactions");
    // Returns the requests that follow its creation.
    let act = |action: &str, rollout: &Value| {
        let spec = json!({"workload": {"kind": "YurtAppSet", "name": "web"}, "action": action, "rollout": rollout});
        actions.create(json!({"kind": "RolloutAction", "metadata": {"name": action}, "spec": spec}));
        cluster.audit()
    };
    let audit = cluster.audit();
    let wait_for_more = || {
        let before = site_writes(&audit).len();
        eventually("the wave to go on", || site_writes(&audit), |writes| writes.len() >= before + 2);
    };

    shop.edit_workload(&workload("web:2"));
    wait_for_more();
    let id = shop.sets.get("web")["status"]["rollout"]["id"].clone();
    assert_ne!(id, first_id, "the status must name the rollout while its wave is being written");
    let since_pause = act("pause", &json!(""));
    actions.wait_for("pause", |pause| pause["status"]["phase"] == "InForce");
    manager.wait_idle();
    assert!(site_writes(&since_pause).len() <= BATCH, "{:#?}", since_pause.writes());

    act("resume", &id);
    wait_for_more();
    let since_abort = act("abort", &id);
    let abort = actions.wait_for("abort", |abort| abort["status"]["phase"] == "Applied");
    assert!(shop.deployments().values().all(|deployment| image_of(deployment) == "web:1"));
    manager.wait_idle();

    // A site's first write took it forward, and its second took it back.
    let mut updated = BTreeSet::new();
    let (forward, back): (Vec<_>, Vec<_>) =
        site_writes(&audit).into_iter().partition(|it| updated.insert(it.name.clone()));
    assert!(forward.len() == back.len() && forward.len() < POOLS, "{forward:#?} {back:#?}");
    assert!(forward[forward.len() - 1].received < back[0].received, "{forward:#?} {back:#?}");
    assert!(abort["status"]["message"].as_str().unwrap().ends_with(&format!(": {} pools", back.len())), "{abort}");
    let mut requests = since_abort.requests();
    assert!(forward.iter().filter(|write| requests.contains(write)).count() <= BATCH, "{requests:#?}");

    // Of the controller's own requests, only the record's stands between the last write forward and the first back.
    let own = ["configmaps", "controllerrevisions", "rolloutactions", "yurtappsets"];
    requests.retain(|it| (forward[forward.len() - 1].received..back[0].received).contains(&it.received));
    requests.retain(|it| {
        if it.is_write() {
            own.contains(&it.resource.as_str())
        } else {
            it.resource == "deployments" && it.verb == "get"
        }
    });
    assert_eq!(requests.iter().map(|it| it.resource.as_str()).collect::<Vec<_>>(), ["configmaps"], "{requests:#?}");
}

fn site_writes(audit: &Audit) -> Vec<Request> {
    let mut writes = audit.writes();
    writes.retain(|write| write.resource == "deployments");
    writes.sort_by_key(|write| write.received);
    writes
}

/// A set that is available in every pool, under a policy that updates them all at once. Returns its rollout's ID.
fn install(cluster: &Cluster, shop: &Shop<'_>) -> Value {
    let stores = json!({"matchLabels": {"tier": "store"}});
    for index in 0..POOLS {
        let metadata = json!({"name": format!("store-{index}"), "labels": stores["matchLabels"]});
        let pool = cluster.pools().create(json!({"kind": "NodePool", "metadata": metadata, "spec": {"type": "Edge"}}));
        cluster.pools().patch_status(name(&pool), json!({"readyNodeNum": 1}));
    }
    let spec = json!({"waves": [{"name": "stores", "nodepoolSelector": stores, "maxConcurrentPools": "100%"}]});
    let policy = json!({"kind": "RolloutPolicy", "metadata": {"name": "careful"}, "spec": spec});
    shop.api(FLEET_API, "rolloutpolicies").create(policy);
    let mut set = Shop::set(&json!({"nodepoolSelector": stores, "workload": workload("web:1")}));
    set["metadata"]["annotations"] = json!({POLICY: "careful"});
    shop.sets.create(set);

    let deployments = shop.api("apps/v1", "deployments");
    let available = json!({"observedGeneration": 1, "replicas": 1, "updatedReplicas": 1, "readyReplicas": 1, "availableReplicas": 1});
    for deployment in deployments.wait_for_list(|made| made.len() == POOLS) {
        deployments.patch_status(name(&deployment), available.clone());
    }
    shop.wait_ready()["status"]["rollout"]["id"].clone()
}
