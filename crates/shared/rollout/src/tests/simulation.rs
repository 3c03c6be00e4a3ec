//! Random outages, failures, edits and crashes, judged by a referee who sees only the fleet and the moves.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use jiff::SignedDuration;
use serde_json::json;
use yurt_api::rolloutpolicy::RolloutState;

use super::{SiteHealth, TestFleet};
use crate::WorkloadLayout;

const WAVES: usize = 3;
const DEADLINE: u32 = 10;

/// Pools are named `<wave><letter>`. Time passes in minutes.
struct RandomRollout {
    fleet: TestFleet,
    rng: Rng,
    budgets: [usize; WAVES],
    soaks: [u32; WAVES],
    edits: usize,
    /// For each member that was sent to the target and has not soaked: minutes healthy in a row, and unhealthy in all.
    touched: BTreeMap<String, (u32, u32)>,
    /// The members that have soaked on the target.
    soaked: BTreeSet<String>,
    /// The furthest wave in which a member was sent to the target.
    furthest: usize,
    /// A member ran out of time before the last wave had soaked.
    doomed: bool,
}

fn wave_of(name: &str) -> usize {
    name[..1].parse().unwrap()
}

impl RandomRollout {
    fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let (budgets, soaks) = ([(); WAVES].map(|()| rng.usize(1..=3)), [(); WAVES].map(|()| rng.u32(0..=3)));
        let by_node = rng.bool();
        let (mut waves, mut members) = (Vec::new(), Vec::new());
        for wave in 0..WAVES {
            let pools: Vec<String> =
                ('a'..='e').take(rng.usize(1..=5)).map(|letter| format!("{wave}{letter}")).collect();
            for pool in &pools {
                let nodes = (0..rng.usize(1..=3)).map(|node| format!("{pool}/{node}"));
                members.extend(if by_node { nodes.collect() } else { vec![pool.clone()] });
            }
            let (soak, budget) = (format!("{}m", soaks[wave]), budgets[wave]);
            waves.push(json!({"name": format!("w{wave}"), "pools": pools, "soak": soak, "maxConcurrentPools": budget}));
        }
        let spec = json!({"waves": waves, "onFailure": if rng.bool() { "Halt" } else { "Rollback" }});
        let mut fleet = TestFleet::new(spec, &members.iter().map(String::as_str).collect::<Vec<_>>());
        let node_layout = if rng.bool() { WorkloadLayout::DaemonPods } else { WorkloadLayout::StaticPods };
        (fleet.layout, fleet.at_once) = (if by_node { node_layout } else { WorkloadLayout::Pools }, rng.usize(1..=4));
        let (touched, soaked) = Default::default();
        Self { fleet, rng, budgets, soaks, edits: 0, touched, soaked, furthest: 0, doomed: false }
    }

    /// A `bad` revision never turns ready, and a `lethal` one silences whatever runs it.
    fn edit(&mut self, nature: &str) {
        self.edits += 1;
        self.fleet.target = format!("{nature}{}", self.edits);
        (self.touched, self.soaked, self.furthest, self.doomed) = Default::default();
    }

    fn minute(&mut self, stormy: bool) {
        self.fleet.now += SignedDuration::from_mins(1);
        for member in self.fleet.members.values_mut() {
            let runs = member.runs.as_deref().unwrap();
            member.online = match member.online {
                _ if !stormy => true,
                true => !runs.starts_with("lethal") && self.rng.u8(..60) > 0,
                false => !runs.starts_with("lethal") && self.rng.u8(..6) == 0,
            };
            if member.online && !runs.starts_with("bad") && (!stormy || self.rng.bool()) {
                member.health = SiteHealth::Ready;
            }
        }
        self.observe();
        let moves = self.fleet.decide();
        let target = self.fleet.target.clone();
        let starts: Vec<&String> = moves.iter().filter(|(_, to)| **to == target).map(|(name, _)| name).collect();
        self.judge(&starts);
        // A leader may die after it has stored the progress, with any part of its moves made.
        let dies = stormy && self.rng.u8(..8) == 0;
        for (name, revision) in &moves {
            assert!(*revision == target || revision.starts_with(['a', 'g']), "{name} falls back to {revision}");
            if !dies || self.rng.bool() {
                self.fleet.carry_out(name, revision);
            }
        }
    }

    fn observe(&mut self) {
        let Self { fleet, touched, soaked, soaks, doomed, .. } = self;
        touched.retain(|name, (healthy, unhealthy)| {
            let member = &fleet.members[name];
            if member.online && member.health == SiteHealth::Ready && member.runs.as_ref() == Some(&fleet.target) {
                *healthy += 1;
            } else {
                (*healthy, *unhealthy) = (0, *unhealthy + 1);
            }
            *doomed |= *unhealthy > DEADLINE && !fleet.status.wave.is_empty();
            let done = *healthy > soaks[wave_of(name)];
            soaked.extend(done.then(|| name.clone()));
            !done
        });
    }

    fn judge(&mut self, starts: &[&String]) {
        for name in starts {
            let (wave, member) = (wave_of(name), &self.fleet.members[*name]);
            assert!(member.online, "{name} is offline");
            assert!(!self.doomed, "{name} starts after a failure");
            assert!(wave == 0 || self.fleet.target.starts_with("good"), "a broken revision reaches {name}");
            for earlier in 0..wave {
                assert!(self.soaked.iter().any(|other| wave_of(other) == earlier), "{name} overtakes wave {earlier}");
            }
            if wave > self.furthest {
                let unfinished = self.touched.keys().find(|other| wave_of(other) + 1 == wave);
                assert_eq!(unfinished, None, "{name} starts before the wave ahead of it has soaked");
            }
            let busy = self.touched.iter().filter(|(other, (healthy, _))| *healthy == 0 && wave_of(other) == wave);
            let busy: BTreeSet<&String> = busy.map(|(other, _)| &self.fleet.members[other].pool).collect();
            let in_pool = |other: &&String| self.fleet.members[*other].pool == member.pool;
            let pool_has_begun = self.touched.keys().chain(&self.soaked).any(|other| in_pool(&other));
            assert!(pool_has_begun || busy.len() < self.budgets[wave], "{name} starts beside {busy:?}");
            self.furthest = self.furthest.max(wave);
            self.touched.entry((*name).clone()).or_default();
        }
    }
}

#[test]
fn no_budget_or_wave_order_is_ever_broken_and_every_healthy_rollout_finishes() {
    let mut seen = BTreeSet::new();
    for seed in 0..200 {
        println!("seed {seed}");
        let mut simulation = RandomRollout::new(seed);
        for _ in 0..150 {
            if simulation.rng.u8(..25) == 0 {
                let nature = ["good", "good", "good", "good", "bad", "lethal"][simulation.rng.usize(..6)];
                simulation.edit(nature);
            }
            simulation.minute(true);
            seen.insert(simulation.fleet.status.state);
        }
        simulation.edit("good");
        (0..80).for_each(|_| simulation.minute(false));
        let TestFleet { members, target, status, .. } = &simulation.fleet;
        assert_eq!(status.state, RolloutState::Complete, "{status:?}");
        assert!(members.values().all(|member| member.runs.as_ref() == Some(target)), "{members:?}");
    }
    assert_eq!(
        seen,
        [
            RolloutState::Halted,
            RolloutState::RolledBack,
            RolloutState::Waiting,
            RolloutState::Progressing,
            RolloutState::Complete
        ]
        .into()
    );
}
