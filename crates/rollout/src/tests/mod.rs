//! A fleet in miniature, driven by the decision alone.

mod policies;
mod simulation;
mod waves;

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;
use yurt_api::{Meta, rolloutpolicy::WorkloadStatus};

use crate::{
    Decision, Health, Policy, Progress, Target, Unit,
    decide::{Block, Situation, decide},
};

fn policy(spec: Value) -> Policy {
    Policy::parse(&serde_json::from_value(spec).unwrap()).unwrap()
}

#[derive(Clone, Debug)]
struct Member {
    pool: String,
    online: bool,
    runs: Option<String>,
    health: Health,
}

struct Fleet {
    policy: Result<Policy, Block>,
    members: BTreeMap<String, Member>,
    pools: BTreeMap<String, Meta>,
    /// A revision such as `b+1` differs from `b` only in replicas.
    target: String,
    attempt: &'static str,
    one_template: bool,
    /// The workload's own budget for one decision.
    at_once: usize,
    /// As JSON, because nothing else survives a change of leader.
    ledger: Option<String>,
    status: WorkloadStatus,
    now: Timestamp,
    again_at: Option<Timestamp>,
}

impl Fleet {
    /// Settled on revision `a`. A member is a pool, or a node written as `pool/node`.
    fn new(spec: Value, members: &[&str]) -> Self {
        let member = |name: &str| Member {
            pool: name.split('/').next().unwrap().into(),
            online: true,
            runs: Some("a".into()),
            health: Health::Ready,
        };
        let mut fleet = Self {
            policy: Ok(policy(spec)),
            members: members.iter().map(|name| ((*name).to_owned(), member(name))).collect(),
            pools: BTreeMap::new(),
            target: "a".into(),
            attempt: "",
            one_template: false,
            at_once: usize::MAX,
            ledger: None,
            status: WorkloadStatus::default(),
            now: "2030-01-01T00:00:00Z".parse().unwrap(),
            again_at: None,
        };
        assert_eq!(fleet.step(), "");
        fleet
    }

    fn member(&mut self, name: &str) -> &mut Member {
        self.members.get_mut(name).unwrap()
    }

    /// Decides and stores the progress, as a leader does just before it acts.
    fn decide(&mut self) -> Decision {
        let units = self.members.iter().map(|(name, Member { pool, online, runs, health })| Unit {
            name,
            pool,
            online: *online,
            revision: runs.as_deref(),
            health: health.clone(),
            unaffected: false,
        });
        let units: Vec<Unit<'_>> = units.collect();
        let content = self.target.split('+').next().unwrap();
        let target = Target { revision: &self.target, content, one_template: self.one_template };
        let stored: Option<Progress> = self.ledger.as_ref().map(|text| serde_json::from_str(text).unwrap());
        let progress = Progress::resume(stored.as_ref(), &target, self.attempt, &units);
        let pools = self.pools.iter().map(|(name, meta)| (name.as_str(), meta)).collect();
        let policy = self.policy.as_ref().map_err(Block::clone);
        let mut room = 0..self.at_once;
        let situation = Situation { policy, target: &target, units: &units, pools: &pools, now: self.now };
        let decision = decide(situation, progress, |_| room.next().is_some());
        self.ledger = Some(serde_json::to_string(&decision.progress).unwrap());
        (self.status, self.again_at) = (decision.status.clone(), decision.again_at);
        decision
    }

    fn carry_out(&mut self, name: &str, revision: &str) {
        let member = self.member(name);
        (member.runs, member.health) = (Some(revision.into()), Health::NotReady);
    }

    /// Decides and acts. Returns the moves as `name=revision`.
    fn step(&mut self) -> String {
        let moves = self.decide().moves;
        for (name, revision) in &moves {
            self.carry_out(name, revision);
        }
        moves.iter().map(|(name, revision)| format!("{name}={revision}")).collect::<Vec<_>>().join(" ")
    }

    fn edit(&mut self, revision: &str) -> String {
        self.target = revision.into();
        self.step()
    }

    /// Every member turns ready.
    fn heal(&mut self) -> String {
        self.members.values_mut().for_each(|member| member.health = Health::Ready);
        self.step()
    }

    fn set_online(&mut self, name: &str, online: bool) -> String {
        self.member(name).online = online;
        self.step()
    }

    fn after_minutes(&mut self, minutes: i64) -> String {
        self.now += SignedDuration::from_mins(minutes);
        self.step()
    }
}
