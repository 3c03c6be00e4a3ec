//! A YurtAppSet under a RolloutPolicy, over five sites.

use serde_json::{Value, json};
use yurt_testbed::{Cluster, Resource, condition, eventually, eventually_eq, text};

use crate::workloads::{Shop, image_of, workload};

/// The sites `a` to `e`, each with one node, settled on `web:1`.
struct FiveSites<'a> {
    cluster: &'a Cluster,
    shop: Shop<'a>,
    policies: Resource,
    pools: [String; 5],
    nodes: Vec<yurt_testbed::Node>,
}

impl<'a> FiveSites<'a> {
    fn new(cluster: &'a Cluster, waves: impl FnOnce(&[String]) -> Value) -> Self {
        let (shop, pools) = (Shop::new(cluster), ["a", "b", "c", "d", "e"].map(|prefix| cluster.pool(prefix)));
        let nodes = pools.iter().flat_map(|pool| cluster.site(pool, 1)).collect();
        let policies = shop.api("fleet.yurtmanager.io/v1alpha1", "rolloutpolicies");
        policies.create(
            json!({"kind": "RolloutPolicy", "metadata": {"name": "careful"}, "spec": {"waves": waves(&pools)}}),
        );
        let mut set = Shop::set(&json!({"pools": pools, "workload": workload("web:1")}));
        set["metadata"]["annotations"] = json!({"fleet.yurtmanager.io/rollout-policy": "careful"});
        shop.sets.create(set);
        shop.wait_ready();
        let fleet = Self { cluster, shop, policies, pools, nodes };
        (0..5).for_each(|site| fleet.wait_ready_nodes(site, 1));
        fleet
    }

    fn wait_ready_nodes(&self, site: usize, count: u8) {
        self.cluster.pools().wait_for(&self.pools[site], |pool| pool["status"]["readyNodeNum"] == count);
    }

    fn set_online(&self, site: usize, online: bool) {
        self.nodes[site].set_ready(online);
        self.wait_ready_nodes(site, online.into());
    }

    /// The tags of the five sites' images.
    fn tags(&self) -> String {
        let deployments = self.shop.deployments();
        deployments.values().map(|made| image_of(made).trim_start_matches("web:")).collect::<Vec<_>>().join(" ")
    }

    fn edit_policy(&self, spec: &Value) {
        self.policies.patch("careful", json!({"spec": spec}));
    }

    /// Waits until the policy shows this state, and these pools as updated, updating, waiting, offline and failed.
    #[track_caller]
    fn wait_for(&self, state: &str, counts: [u8; 5]) -> Value {
        let policy = self.policies.wait_for("careful", |policy| {
            let status = &policy["status"]["workloads"][0];
            status["state"] == state
                && ["updated", "updating", "waiting", "offline", "failed"].map(|count| &status[count]) == counts
        });
        policy["status"]["workloads"][0].clone()
    }
}

#[test]
fn a_bad_image_stops_at_the_canary_and_a_good_one_passes_an_offline_site() {
    let cluster = Cluster::shared();
    let fleet = FiveSites::new(&cluster, |pools| {
        let stores = json!({"name": "stores", "pools": pools[1..], "maxConcurrentPools": "50%"});
        json!([{"name": "canary", "pools": pools[..1], "soak": "1s"}, stores])
    });
    fleet.edit_policy(&json!({"progressDeadline": "1s"}));
    fleet.shop.edit_workload(&workload("web:broken"));
    assert_eq!(fleet.wait_for("Halted", [0, 0, 4, 0, 1])["wave"], "canary");
    assert_eq!(fleet.tags(), "broken 1 1 1 1");
    assert_eq!(condition(&fleet.policies.get("careful"), "Healthy")["status"], "False");
    let labels = [("namespace", fleet.shop.namespace.as_str()), ("state", "Halted")];
    eventually_eq("the gauge", || Cluster::shared_manager().metric("yurt_manager_rollout_state", &labels), 1.0);
    eventually("the Event", || fleet.shop.event_reasons(), |reasons| reasons.contains(&"RolloutHalted".into()));

    fleet.edit_policy(&json!({"progressDeadline": "10m", "onFailure": "Rollback"}));
    eventually_eq("the rollback", || fleet.tags(), "1 1 1 1 1");

    fleet.set_online(2, false);
    fleet.shop.edit_workload(&workload("web:2"));
    fleet.wait_for("Complete", [4, 0, 0, 1, 0]);
    assert_eq!(fleet.tags(), "2 2 1 2 2");
    fleet.set_online(2, true);
    fleet.wait_for("Complete", [5, 0, 0, 0, 0]);
    assert_eq!(fleet.tags(), "2 2 2 2 2");

    fleet.shop.sets.patch("web", json!({"metadata": {"annotations": null}}));
    fleet.policies.wait_for("careful", |policy| policy["status"]["totalWorkloads"] == 0);
}

#[test]
fn a_revision_that_takes_its_nodes_down_stops_after_one_budget() {
    let cluster = Cluster::shared();
    let fleet = FiveSites::new(&cluster, |pools| json!([{"name": "all", "pools": pools, "maxConcurrentPools": 2}]));
    // Its pods never report, as if they took the node down while starting.
    let mut lethal = workload("web:lethal");
    let pods = &mut lethal["workloadTemplate"]["deploymentTemplate"]["spec"]["template"];
    pods["metadata"]["annotations"] = json!({"testbed/kubelet": "ignore"});
    fleet.shop.edit_workload(&lethal);
    eventually_eq("the first budget", || fleet.tags(), "lethal lethal 1 1 1");
    (0..2).for_each(|site| fleet.set_online(site, false));
    fleet.wait_for("Progressing", [0, 2, 3, 0, 0]);

    fleet.edit_policy(&json!({"progressDeadline": "1s"}));
    let halted = fleet.wait_for("Halted", [0, 0, 3, 0, 2]);
    assert!(text(&halted["message"]).contains("went silent"), "{halted}");
    assert_eq!(fleet.tags(), "lethal lethal 1 1 1");
}

#[test]
fn a_policy_with_an_unknown_time_zone_is_refused() {
    let cluster = Cluster::shared();
    let policies = Shop::new(&cluster).api("fleet.yurtmanager.io/v1alpha1", "rolloutpolicies");
    let policy = |zone: &str| {
        let window = json!({"days": ["Sat", "Sun"], "start": "02:00", "duration": "3h", "timeZone": zone});
        json!({"kind": "RolloutPolicy", "metadata": {"name": "nightly"}, "spec": {"windows": [window]}})
    };
    let refusal = policies.try_create(policy("Berlin")).unwrap_err();
    assert!(refusal.code == 422 && refusal.message.contains("spec.windows[0].timeZone"), "{}", refusal.message);
    policies.create(policy("Europe/Berlin"));
}
