//! A policy's checks, judged by a real Prometheus.

mod prometheus;

use std::{
    process::Command,
    time::{Duration, Instant},
};

use serde_json::{Value, json};
use yurt_testbed::{Cluster, Manager, Resource, eventually, eventually_eq, manager_binary, outlast, text, wait_until};

use self::prometheus::Prometheus;
use super::canary::{POLICY, is_observed, own_cluster};
use crate::workloads::{Shop, image_of, workload};

/// The first is the canary, and the last is offline. A dot must not match another character.
const POOLS: [&str; 5] = ["a-lab", "b.eu", "c.eu", "d.eu", "e.eu"];
const READINGS: &str = "rolloutchecks-yurtappset-web";

struct Stores<'c> {
    shop: Shop<'c>,
    policies: Resource,
    prometheus: &'c Prometheus,
}

impl<'c> Stores<'c> {
    fn new(cluster: &'c Cluster, prometheus: &'c Prometheus) -> Self {
        let nodes = POOLS.map(|pool| {
            cluster.pools().create(json!({"kind": "NodePool", "metadata": {"name": pool}, "spec": {"type": "Edge"}}));
            cluster.site(pool, 1)
        });
        let shop = Shop::new(cluster);
        let policies = shop.api("fleet.yurtmanager.io/v1alpha1", "rolloutpolicies");
        let waves = json!([
            {"name": "canary", "pools": POOLS[..1]},
            {"name": "eu", "pools": POOLS[1..], "maxConcurrentPools": 4, "maxFailedPools": 1, "soak": "3s"},
        ]);
        let spec = json!({"onFailure": "Rollback", "waves": waves, "checks": checks("max by (store)")});
        policies.create(json!({"kind": "RolloutPolicy", "metadata": {"name": "careful"}, "spec": spec}));
        let mut set = Shop::set(&json!({"pools": POOLS, "workload": workload("web:1")}));
        set["metadata"]["annotations"] = json!({POLICY: "careful"});
        shop.sets.create(set);
        let stores = Self { shop, policies, prometheus };
        stores.wait_until(|rollout| rollout["state"] == "Complete" && rollout["updated"] == 5);
        nodes[4][0].set_ready(false);
        cluster.pools().wait_for(POOLS[4], |pool| pool["status"]["readyNodeNum"] == 0);
        stores.shop.wait_idle();
        stores
    }

    /// Gives the first pools these errors. Every pool is quick, and a store whose name only looks like one is slow.
    fn publish(&self, errors: &[&str]) {
        let labels = format!(r#"namespace="{}",app="web""#, self.shop.namespace);
        let errors =
            POOLS.iter().zip(errors).map(|(pool, value)| format!(r#"till_errors{{{labels},store="{pool}"}} {value}"#));
        let quick = POOLS.iter().map(|pool| format!(r#"till_seconds{{store="{pool}"}} 1"#));
        let series: Vec<_> = errors.chain(quick).chain([r#"till_seconds{store="cxeu"} 9"#.to_owned()]).collect();
        self.prometheus.publish(&series);
    }

    fn set_checks(&self, checks: &Value) {
        self.policies.patch("careful", json!({"spec": {"checks": checks}}));
    }

    #[track_caller]
    fn wait_until(&self, accept: impl Fn(&Value) -> bool) -> Value {
        self.shop.sets.wait_for("web", |set| is_observed(set) && accept(&set["status"]["rollout"]))["status"]["rollout"]
            .take()
    }

    #[track_caller]
    fn wait_without_data(&self, cause: &str) {
        self.wait_until(|rollout| rollout["reason"] == "NoData" && text(&rollout["message"]).contains(cause));
        assert_eq!(self.tags(), "2 1 1 1 1");
    }

    fn tags(&self) -> String {
        let deployments = self.shop.deployments();
        deployments.values().map(|made| image_of(made).trim_start_matches("web:")).collect::<Vec<_>>().join(" ")
    }

    /// Waits until the readings are gone, and fails if a query follows.
    #[track_caller]
    fn assert_unchecked(&self) {
        wait_until("the readings to go", || self.shop.api("v1", "configmaps").try_get(READINGS).is_err());
        self.shop.wait_idle();
        let before = self.prometheus.queries_of("till_").len();
        outlast(Duration::from_secs(1));
        self.shop.wait_idle();
        assert_eq!(self.prometheus.queries_of("till_").len(), before);
    }
}

/// One check that judges each store, and one that judges the wave.
fn checks(aggregation: &str) -> Value {
    let errors = format!(r#"{aggregation} (till_errors{{namespace="$namespace", app='$workload', store=~"$pools"}})"#);
    let seconds = "scalar(max(till_seconds{store=~`${pools}`}))";
    json!([
        {"name": "errors", "source": "main", "query": errors, "poolLabel": "store", "max": 0.5, "interval": "1s"},
        {"name": "speed", "source": "main", "query": seconds, "max": "2", "interval": "1s"},
    ])
}

#[test]
#[ignore = "needs prometheus"]
fn checks_stop_a_bad_release_and_leave_out_a_store_that_fails_alone() {
    let prometheus = Prometheus::start();
    let source = format!("--metric-source=main={}", prometheus.url());
    let (cluster, mut manager) = own_cluster().start_with_manager(|manager| manager.flags(&[&source]));
    let stores = Stores::new(&cluster, &prometheus);
    stores.publish(&[]);
    assert_eq!(prometheus.queries_of("till_"), [""; 0], "a first install is not checked");

    no_data_neither_passes_nor_rolls_back(&stores, &manager);
    commands_send_no_query(&stores, &cluster, &mut manager, &source);

    stores.publish(&["1"]);
    let rollout = stores.wait_until(|rollout| rollout["state"] == "RolledBack");
    assert!(text(&rollout["message"]).contains("check errors read a value above 0.5"), "{rollout}");
    assert_eq!(stores.tags(), "1 1 1 1 1");
    stores.assert_unchecked();

    a_store_fails_alone_and_an_offline_one_is_not_judged(&stores);
    stores.assert_unchecked();
}

fn no_data_neither_passes_nor_rolls_back(stores: &Stores<'_>, manager: &Manager) {
    stores.shop.edit_workload(&workload("web:2"));
    stores.wait_without_data("check errors has no data: the result is empty");

    stores.set_checks(&checks("maks by (store)"));
    stores.wait_without_data("the source refused the query");
    manager.wait_for_log("parse error");
    for (version, plural) in [("v1", "configmaps"), ("v1", "events"), ("apps.openyurt.io/v1beta1", "yurtappsets")] {
        let objects = json!(stores.shop.api(version, plural).list()).to_string();
        assert!(!objects.contains("parse error") && !objects.contains(&stores.prometheus.url()), "{objects}");
    }

    stores.publish(&["NaN"]);
    stores.set_checks(&checks("max by (store)"));
    stores.wait_without_data("the value is not a finite number");
}

/// With the manager stopped, a reading is due.
fn commands_send_no_query(stores: &Stores<'_>, cluster: &Cluster, manager: &mut Manager, source: &str) {
    manager.stop();
    outlast(Duration::from_secs(1));
    let before = stores.prometheus.queries_of("till_").len();
    for (command, shown) in [("plan", "rollout-policy-controller"), ("status", "web"), ("doctor", "")] {
        let mut run = Command::new(manager_binary());
        let output = run.args([command, source, "--kubeconfig"]).arg(cluster.kubeconfig()).output().unwrap();
        let printed = String::from_utf8_lossy(&output.stdout);
        assert!(!printed.is_empty() && printed.contains(shown), "{command}: {output:?}");
    }
    assert_eq!(stores.prometheus.queries_of("till_").len(), before);
    *manager = manager.setup().start();
}

fn a_store_fails_alone_and_an_offline_one_is_not_judged(stores: &Stores<'_>) {
    stores.publish(&["0", "1", "0", "0.5", "1"]);
    let (began, earlier) = (Instant::now(), stores.prometheus.queries_of("till_errors").len());
    stores.shop.edit_workload(&workload("web:3"));
    let rollout = stores.wait_until(|rollout| rollout["state"] == "Complete");
    assert_eq!([&rollout["failedPools"], &rollout["offline"]], [&json!(["b.eu"]), &json!(1)], "{rollout}");
    eventually_eq("the images", || stores.tags(), "3 1 3 3 1");
    eventually("the Event", || stores.shop.event_reasons(), |reasons| reasons.contains(&"SiteFailed".into()));

    let queries = stores.prometheus.queries_of("till_errors").split_off(earlier);
    assert!(queries.iter().any(|query| query.contains(r"c\\.eu|d\\.eu")), "one query judges the wave: {queries:#?}");
    assert!(!queries.concat().contains(r"e\\.eu"), "{queries:#?}");
    assert!(queries.len() as u64 <= began.elapsed().as_secs() + 1, "one query an interval: {queries:#?}");
}
