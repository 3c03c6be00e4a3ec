use serde_json::{Value, json};
use yurt_testbed::{Cluster, condition, eventually, items, unique};

use super::{Shop, daemon, image_of, overrider};

#[test]
fn a_daemon_follows_its_pools_taints_and_its_overrider() {
    let cluster = Cluster::shared();
    let (shop, pool, chosen) = (Shop::new(&cluster), cluster.pool("a"), unique("chosen"));
    let (daemons, overriders) = (shop.old_api("yurtappdaemons"), shop.old_api("yurtappoverriders"));
    let deployment = || shop.deployments().remove(&pool).unwrap_or_default();
    cluster.pools().patch(&pool, json!({"metadata": {"labels": {&chosen: "yes"}}}));
    daemons.create(daemon(&chosen, "agent:1"));
    let settled = daemons.wait_for("agent", |daemon| condition(daemon, "WorkLoadProvisioned")["status"] == "True");
    assert_eq!(
        (&settled["status"]["nodepools"], items(&settled["status"]["workloadSummary"]).len()),
        (&json!([pool]), 1)
    );

    cluster.pools().patch(&pool, json!({"spec": {"taints": [{"key": "noisy", "effect": "NoSchedule"}]}}));
    let tolerations = json!([{"key": "noisy", "operator": "Exists", "effect": "NoSchedule"}]);
    eventually("the toleration", deployment, |made| made["spec"]["template"]["spec"]["tolerations"] == tolerations);

    let entries = |item: Value| json!([{"pools": ["*"], "items": [item]}]);
    let negative = overrider(&entries(json!({"replicas": -1})));
    let refusal =
        eventually("a refusal", || overriders.dry_run().try_create(negative.clone()), Result::is_err).unwrap_err();
    assert!(refusal.message.contains("entries[0].items[0].replicas"), "{}", refusal.message);
    overriders.create(overrider(&entries(json!({"image": {"containerName": "web", "imageClaim": "agent:local"}}))));
    eventually("the override", deployment, |made| image_of(made) == "agent:local");
    daemons.wait_for("agent", |daemon| daemon["status"]["overriderRef"] == "local");

    assert_eq!(overriders.try_delete("local").unwrap_err().code, 403);
    daemons.delete("agent");
    overriders.delete("local");
}
