//! Links that come and go at random, under a manager that restarts and loses the API server.

use std::collections::BTreeMap;

use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};

use super::cluster::{GRACE, SiteCluster};

const NODES: usize = 5;

#[derive(Clone, Copy, Debug)]
enum Incident {
    Cut(usize),
    Link(usize),
    /// Every node, so many seconds apart.
    Blackout(u64),
    Return(u64),
    Restart,
    /// For so many seconds.
    LoseApiServer(u64),
}

fn incident() -> impl Strategy<Value = Incident> {
    prop_oneof![
        3 => (0..NODES).prop_map(Incident::Cut),
        2 => (0..NODES).prop_map(Incident::Link),
        1 => (0..20_u64).prop_map(Incident::Blackout),
        1 => (0..20_u64).prop_map(Incident::Return),
        1 => Just(Incident::Restart),
        1 => (1..2 * GRACE).prop_map(Incident::LoseApiServer),
    ]
}

/// Follows the cluster second by second, and judges the manager by the rule alone.
struct InvariantChecker {
    cluster: SiteCluster,
    /// For how long each node has been silent at a live site, under a manager that could see it.
    overdue: BTreeMap<String, u64>,
    exposed: Vec<String>,
    listening: bool,
}

impl InvariantChecker {
    fn is_live(&self) -> bool {
        self.overdue.keys().filter(|node| !self.cluster.is_silent(node)).count() * 100 >= 35 * NODES
    }

    fn run(&mut self, seconds: u64) {
        for _ in 0..seconds {
            self.cluster.step();
            let (live, exposed, in_service) = (self.is_live(), self.cluster.exposed(), self.cluster.in_service());
            for (node, overdue) in &mut self.overdue {
                let silent = self.cluster.is_silent(node);
                *overdue = if silent && live && self.listening { *overdue + 1 } else { 0 };
                if exposed.contains(node) {
                    assert!(silent && live, "{node} is exposed without cause");
                    assert!(self.exposed.contains(node) || *overdue >= GRACE, "{node} was released after {overdue}s");
                    assert!(!in_service.contains(node), "{node} is released and in service");
                } else if silent && !self.exposed.contains(node) {
                    assert!(in_service.contains(node), "{node} is held and out of service");
                }
            }
            self.exposed = exposed;
        }
    }

    fn suffer(&mut self, incident: Incident) {
        let name = |index: usize| format!("n{index}");
        match incident {
            Incident::Cut(node) => self.cluster.cut(&name(node)),
            Incident::Link(node) => self.cluster.link(&name(node)),
            Incident::Blackout(apart) | Incident::Return(apart) => {
                let each = if matches!(incident, Incident::Blackout(_)) { Incident::Cut } else { Incident::Link };
                for node in 0..NODES {
                    self.suffer(each(node));
                    self.run(apart);
                }
            }
            Incident::Restart => {
                self.cluster.restart();
                self.overdue.values_mut().for_each(|overdue| *overdue = 0);
            }
            Incident::LoseApiServer(seconds) => {
                for (listening, seconds) in [(false, seconds), (true, 0)] {
                    self.listening = listening;
                    self.cluster.set_connected(listening);
                    self.run(seconds);
                }
            }
        }
    }
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(35), failure_persistence: None, ..Config::with_cases(48) })]

    #[test]
    fn a_node_is_released_when_and_only_when_it_stays_silent_at_a_live_site(
        history in prop::collection::vec((incident(), 1..2 * GRACE), 1..12),
    ) {
        let overdue = (0..NODES).map(|index| (format!("n{index}"), 0)).collect();
        let mut checker = InvariantChecker { cluster: SiteCluster::site(NODES), overdue, exposed: Vec::new(), listening: true };
        for (incident, pause) in history {
            checker.suffer(incident);
            checker.run(pause);
        }
        checker.run(3 * GRACE);

        let live = checker.is_live();
        let dead: Vec<_> = checker.overdue.keys().filter(|node| live && checker.cluster.is_silent(node)).collect();
        prop_assert_eq!(checker.exposed.iter().collect::<Vec<_>>(), dead);
        prop_assert_eq!(checker.cluster.in_service().len() + checker.exposed.len(), NODES);
        prop_assert_eq!(checker.cluster.connected()["status"] == "True", live);
        checker.cluster.assert_restart_writes_nothing();
    }
}
