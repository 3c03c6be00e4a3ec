//! Random outages, edits and restarts, judged only by what happens on the nodes.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use fastrand::Rng;
use jiff::Timestamp;
use serde_json::json;
use yurt_api::Kind;
use yurt_simulator::{AppliedWrite, Simulator};

use super::{SimulatedNodes, pool_of};

const NODES: [&str; 9] = ["lab-0", "lab-1", "a-0", "a-1", "b-0", "b-1", "c-0", "rest-0", "loose"];
const TICK: Duration = Duration::from_secs(10);
const CANARY_SOAK: i64 = 30;
const FIRST_IMAGE: &str = "first";

/// A workload with one pod on each node, and the parts of Kubernetes that run it. An image whose name starts with
/// `broken` never gets ready.
pub trait PerNodeWorkload {
    const KIND: &'static Kind;
    const KEY: &'static str;

    /// A settled cluster in which each of `nodes` runs `image`.
    fn install(nodes: &[&str], image: &str, budget: usize) -> Simulator;
    fn edit(cluster: &mut Simulator, image: &str);
    /// Lets a node that is online take one step.
    fn step(cluster: &mut Simulator, node: &str);
    /// The image that is available on the node, unless an upgrade is under way there.
    fn serving(cluster: &Simulator, node: &str) -> Option<String>;
    /// The node that a write disturbs, and the image that it is to get.
    fn disturbed(cluster: &Simulator, write: &AppliedWrite) -> Option<(String, String)>;
    /// What the manual tells an operator to do about a node that is out of the rollout's reach.
    fn rescue(_: &mut Simulator, _: &str) {}
}

fn wave_of(node: &str) -> usize {
    match pool_of(node) {
        "lab" => 0,
        "rest" => 2,
        "" => 3,
        _ => 1,
    }
}

struct SimulationRun {
    cluster: Simulator,
    budget: usize,
    by_policy: bool,
    /// What each node has been serving without a break, and since when.
    healthy: BTreeMap<&'static str, (String, Timestamp)>,
    /// The images that have soaked on some node of a wave.
    proven: BTreeSet<(usize, String)>,
    /// The nodes that were sent the newest image and have not served it yet.
    in_flight: BTreeSet<String>,
    newest: String,
    moves: usize,
}

/// Checks every write against the budget and the waves, and then that a good image reaches every node. Returns how many
/// times a node was disturbed.
pub fn simulate<W: PerNodeWorkload>(seed: u64, by_policy: bool) -> usize {
    let mut random = Rng::with_seed(seed);
    let budget = random.usize(1..=3);
    let mut cluster = W::install(&NODES, FIRST_IMAGE, budget);
    if by_policy {
        let waves = json!([
            {"name": "canary", "pools": ["lab"], "soak": format!("{CANARY_SOAK}s")},
            {"name": "stores", "pools": ["a", "b", "c"], "maxConcurrentPools": 1},
        ]);
        let on_failure = if random.bool() { "Halt" } else { "Rollback" };
        cluster.follow_policy(
            W::KIND,
            W::KEY,
            json!({"waves": waves, "progressDeadline": "5m", "onFailure": on_failure}),
        );
    }
    let (healthy, proven, in_flight) = Default::default();
    let mut run =
        SimulationRun { cluster, budget, by_policy, healthy, proven, in_flight, newest: FIRST_IMAGE.into(), moves: 0 };

    for tick in 0..120 {
        let node = NODES[random.usize(..NODES.len())];
        match random.u8(..40) {
            0 => run.edit::<W>(&format!("broken{tick}")),
            1 => run.edit::<W>(&format!("good{tick}")),
            2..=3 => run.cluster.set_online(node, false),
            4 => {
                NODES.iter().filter(|it| pool_of(it) == pool_of(node)).for_each(|it| run.cluster.set_online(it, false));
            }
            5..=6 => run.cluster.restart(),
            7..=10 => NODES.iter().for_each(|node| run.cluster.set_online(node, true)),
            _ => {}
        }
        run.tick::<W>(seed, || random.u8(..4) > 0);
    }

    for node in NODES {
        run.cluster.set_online(node, true);
    }
    run.edit::<W>("final");
    for tick in 0..80 {
        if by_policy && tick == 5 {
            NODES.iter().filter(|node| wave_of(node) > 0).for_each(|node| W::rescue(&mut run.cluster, node));
        }
        run.tick::<W>(seed, || true);
    }
    let serving = NODES.map(|node| W::serving(&run.cluster, node).unwrap_or_default());
    assert_eq!(serving, ["final"; NODES.len()], "seed {seed}: {:?}", run.cluster.waits().collect::<Vec<_>>());
    run.cluster.assert_at_rest();
    run.moves
}

impl SimulationRun {
    fn edit<W: PerNodeWorkload>(&mut self, image: &str) {
        W::edit(&mut self.cluster, image);
        image.clone_into(&mut self.newest);
        self.in_flight.clear();
    }

    fn serving<W: PerNodeWorkload>(&self, node: &str) -> Option<String> {
        W::serving(&self.cluster, node).filter(|_| self.cluster.is_online(node))
    }

    fn tick<W: PerNodeWorkload>(&mut self, seed: u64, mut is_quick: impl FnMut() -> bool) {
        for node in NODES {
            if self.cluster.is_online(node) && is_quick() {
                W::step(&mut self.cluster, node);
            }
        }
        self.observe::<W>();
        let served: BTreeSet<&str> = self.healthy.keys().copied().collect();
        let writes = self.cluster.advance(TICK).unwrap();
        for (node, (image, since)) in &self.healthy {
            if wave_of(node) > 0 || self.cluster.now().duration_since(*since).as_secs() >= CANARY_SOAK {
                self.proven.insert((wave_of(node), image.clone()));
            }
        }

        for (node, image) in writes.iter().filter_map(|write| W::disturbed(&self.cluster, write)) {
            self.moves += 1;
            let context = format!("seed {seed}: {node} was sent {image} at {}", self.cluster.now());
            assert!(self.cluster.is_online(&node), "{context} while offline");
            if served.contains(node.as_str()) {
                let is_down = |it: &&str| self.cluster.is_online(it) && self.serving::<W>(it).is_none();
                let is_silent =
                    |it: &&str| image == self.newest && !self.cluster.is_online(it) && self.in_flight.contains(*it);
                let out: Vec<_> = NODES.into_iter().filter(|it| is_down(it) || is_silent(it)).collect();
                assert!(out.len() <= self.budget, "{context}, leaving {out:?} out with a budget of {}", self.budget);
            }
            if !self.by_policy || image == FIRST_IMAGE {
                continue;
            }
            for earlier in 0..wave_of(&node) {
                assert!(self.proven.contains(&(earlier, image.clone())), "{context} before wave {earlier} proved it");
            }
            if image == self.newest {
                self.in_flight.insert(node);
                let stores: BTreeSet<_> =
                    self.in_flight.iter().filter(|it| wave_of(it) == 1).map(|it| pool_of(it)).collect();
                assert!(stores.len() <= 1, "{context}, with {stores:?} under way at once");
            }
        }
    }

    fn observe<W: PerNodeWorkload>(&mut self) {
        for node in NODES {
            let Some(image) = self.serving::<W>(node) else {
                self.healthy.remove(node);
                continue;
            };
            if image == self.newest {
                self.in_flight.remove(node);
            }
            if self.healthy.get(node).is_none_or(|(before, _)| *before != image) {
                self.healthy.insert(node, (image, self.cluster.now()));
            }
        }
    }
}
