//! A fleet in miniature, driven by the decision alone.

mod actions;
mod gates;
mod policies;
mod simulation;
mod waves;

use std::{borrow::Cow, collections::BTreeMap};

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;
use yurt_api::{Meta, rolloutpolicy::WorkloadStatus};

use crate::{
    AppliedContent, Evidence, ParsedPolicy, RolloutTarget, RolloutWorkload, SiteContent, WorkloadLayout,
    hold::Hold,
    planner::{NamedPolicy, PlannerInput, decide},
    progress::{RolloutProgress, SiteProgress},
};

fn without_replicas(revision: &str) -> &str {
    revision.split('+').next().unwrap()
}

fn content(revision: &str) -> SiteContent {
    SiteContent { digest: without_replicas(revision).into(), revision: revision.into(), ..SiteContent::default() }
}

fn policy(spec: Value) -> ParsedPolicy {
    ParsedPolicy::parse(&serde_json::from_value(spec).unwrap()).unwrap()
}

#[derive(Clone, Debug, PartialEq)]
enum SiteHealth {
    Ready,
    NotReady,
    Failed(&'static str),
}

#[derive(Clone, Debug)]
struct TestSite {
    pool: String,
    online: bool,
    runs: Option<String>,
    health: SiteHealth,
}

struct TestFleet {
    /// `None` while it is missing.
    policy: Option<ParsedPolicy>,
    members: BTreeMap<String, TestSite>,
    pools: BTreeMap<String, Meta>,
    /// A revision such as `b+1` differs from `b` only in replicas.
    target: String,
    attempt: &'static str,
    layout: WorkloadLayout,
    /// The workload's own budget for one decision.
    at_once: usize,
    /// Nothing else survives a change of leader.
    record: Option<(RolloutProgress, BTreeMap<String, SiteProgress>)>,
    status: WorkloadStatus,
    now: Timestamp,
    next_window: Option<Timestamp>,
}

impl TestFleet {
    /// Settled on revision `a`. A member is a pool, or a node written as `pool/node`.
    fn new(spec: Value, members: &[&str]) -> Self {
        let member = |name: &str| TestSite {
            pool: name.split('/').next().unwrap().into(),
            online: true,
            runs: Some("a".into()),
            health: SiteHealth::Ready,
        };
        let mut fleet = Self {
            policy: Some(policy(spec)),
            members: members.iter().map(|name| ((*name).to_owned(), member(name))).collect(),
            pools: BTreeMap::new(),
            target: "a".into(),
            attempt: "",
            layout: WorkloadLayout::Pools,
            at_once: usize::MAX,
            record: None,
            status: WorkloadStatus::default(),
            now: "2030-01-01T00:00:00Z".parse().unwrap(),
            next_window: None,
        };
        assert_eq!(fleet.step(), "");
        fleet
    }

    fn member(&mut self, name: &str) -> &mut TestSite {
        self.members.get_mut(name).unwrap()
    }

    /// Decides and stores the progress, as a leader does just before it acts. Returns the moves.
    fn decide(&mut self) -> BTreeMap<String, String> {
        let desired = content(&self.target);
        let targets = self.members.iter().map(|(name, TestSite { pool, online, runs, health })| RolloutTarget {
            name,
            pool,
            pool_meta: self.pools.get(pool),
            online: *online,
            desired: &desired,
            images: &desired.digest,
            images_change: true,
            applied: runs.as_deref().map(|revision| AppliedContent { digest: without_replicas(revision), revision }),
            evidence: if *health == SiteHealth::Ready { Evidence::Available } else { Evidence::UNAVAILABLE },
            is_untouched: true,
            ready_pods: if *health == SiteHealth::Ready { crate::ReadyPods::All } else { crate::ReadyPods::None },
            fault: if let SiteHealth::Failed(cause) = health { Some(cause) } else { None },
        });
        let targets: Vec<_> = targets.collect();
        let workload = RolloutWorkload {
            layout: self.layout,
            revision: &self.target,
            spec_digest: &desired.digest,
            targets: &targets,
            leaving: &[],
            content_at: &|revision, _| Some(content(revision)),
            is_stored: &|_| true,
            images: &Vec::new,
            pulled: &|_| crate::PullEvidence::Pulled,
            watched_since: Some(Timestamp::UNIX_EPOCH),
            was_ready: &|| false,
        };
        let (progress, sites) = self.record.take().unwrap_or_default();
        let inputs = PlannerInput {
            named_policy: self
                .policy
                .as_ref()
                .map_or(NamedPolicy::Blocked(Hold::PolicyMissing("p")), NamedPolicy::Policy),
            workload: &workload,
            progress,
            sites: targets.iter().map(|target| sites.get(target.name)).collect(),
            leaving: Vec::new(),
            meta: &Meta {
                annotations: [(yurt_api::keys::ROLLOUT_RETRY, self.attempt)].into_iter().collect(),
                ..Meta::default()
            },
            was_interrupted: false,
            actions: None,
            readings: None,
            reported: None,
            matches_a_pool: &|_| true,
            now: self.now,
            explains: false,
        };
        let mut room = 0..self.at_once;
        let outcome = decide(inputs, &mut |_, _| room.next().is_some());
        let sites = self.members.keys().cloned().zip(outcome.sites.into_iter().map(Cow::into_owned));
        self.record = Some((outcome.progress, sites.collect()));
        (self.status, self.next_window) = (outcome.status, outcome.next_opening);
        outcome.moves.iter().map(|it| (targets[it.target].name.into(), it.content.revision.to_string())).collect()
    }

    fn carry_out(&mut self, name: &str, revision: &str) {
        let member = self.member(name);
        (member.runs, member.health) = (Some(revision.into()), SiteHealth::NotReady);
    }

    /// Decides and acts. Returns the moves as `name=revision`.
    fn step(&mut self) -> String {
        let moves = self.decide();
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
        self.members.values_mut().for_each(|member| member.health = SiteHealth::Ready);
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
