//! Decides which of a workload's checks are due, and stores their readings.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use jiff::Timestamp;
use k8s_openapi::{api::core::v1::ConfigMap, apimachinery::pkg::apis::meta::v1::ObjectMeta};
use serde_json::json;
use smol_str::SmolStr;
use yurt_api::{
    Key, Kind, Object, Owner, keys::ROLLOUT_OF, kind::CONFIG_MAP, names, rolloutpolicy::RolloutPolicy, time::after,
};
use yurt_rollout::{
    ParsedCheck, ParsedPolicy, RolloutRecord,
    action::{WORKLOAD_KINDS, workload_kind},
    record::{self, CheckReadings, READINGS_KEY},
};
use yurt_runtime::{Change, FetchPending, ObjectRef, Plan, Reconciler, View, Watch};

use super::reader::{DueCheck, DueReadings, TakenReadings};
use crate::reasons::READINGS_REFUSED;

/// A site that turns ready does not wait out a long interval. While many do, a check still runs at most this often.
const SHORTEST_PAUSE: Duration = Duration::from_secs(10);

type ReadingsResult = Result<Arc<TakenReadings>, FetchPending>;
type PoolsReadyAt = BTreeMap<SmolStr, Timestamp>;

/// Its keys are `namespace/Kind:name`.
pub(super) fn reconciler(
    take: impl Fn(&View<'_>, DueReadings) -> ReadingsResult + Send + Sync + 'static,
) -> Reconciler {
    let planner = move |key: &Key, view: &View<'_>| {
        let named = key.name().split_once(':').filter(|(_, name)| names::is_dns_subdomain(name));
        let Some((kind, name)) = named.and_then(|(kind, name)| Some((workload_kind(kind)?, name))) else {
            return Ok(Plan::new());
        };
        Ok(CheckedWorkload::new(view, kind, Key::new(key.namespace(), name)).plan(&take)?)
    };
    Reconciler::new("rollout-checks", planner)
        .watch(record::watch().enqueues(|delta, _, enqueue| enqueue.all(delta.both().filter_map(key_of))))
        .watch(Watch::<RolloutPolicy>::all().enqueues(|delta, view, enqueue| {
            if let Some(policy) = delta.both().next().filter(|_| delta.changes(|policy| &policy.spec)) {
                enqueue.all(view.find(&record::BY_POLICY, &policy.meta.key).iter().filter_map(|head| key_of(head)));
            }
        }))
}

fn key_of(record: &Object<RolloutRecord>) -> Option<Key> {
    WORKLOAD_KINDS.into_iter().find_map(|kind| {
        let workload = record::workload_of(record, kind)?;
        Some(Key::new(workload.namespace(), &format!("{}:{}", kind.name, workload.name())))
    })
}

struct CheckedWorkload<'a> {
    view: &'a View<'a>,
    kind: &'static Kind,
    key: Key,
    /// The ConfigMap of readings.
    stored: Option<Arc<Object<RolloutRecord>>>,
}

impl<'a> CheckedWorkload<'a> {
    fn new(view: &'a View<'a>, kind: &'static Kind, key: Key) -> Self {
        Self { stored: view.get(record::readings_key(kind, &key)), view, kind, key }
    }

    fn plan(&self, take: &dyn Fn(&View<'_>, DueReadings) -> ReadingsResult) -> Result<Plan, FetchPending> {
        let (view, now) = (self.view, self.view.now());
        let Some((owner, policy)) = self.owner_and_policy() else { return Ok(self.forget()) };
        let policy = view.get::<RolloutPolicy>(policy);
        if policy.as_ref().is_some_and(|policy| policy.spec.checks.is_empty()) {
            return Ok(self.forget());
        }
        let pools = record::sites_under_check(view, self.kind, &self.key);
        if pools.is_empty() {
            return Ok(self.forget());
        }
        // The rollout is blocked. A failure that it has not counted yet stays until it goes on.
        let Some(policy) = policy.and_then(|policy| ParsedPolicy::parse(&policy.spec).ok()) else {
            return Ok(Plan::new());
        };

        let none = CheckReadings::default();
        let stored = self.stored.as_ref().and_then(|stored| stored.readings()).unwrap_or(&none);
        let checks: Vec<_> = policy.checks.iter().filter(|check| judged(check, &pools).next().is_some()).collect();
        let due = checks.iter().filter(|check| due_at(check, &pools, stored, now) <= now).map(|&check| {
            let last = stored.checks.get(&check.digest);
            DueCheck {
                check: check.clone(),
                pools: judged(check, &pools).map(|(pool, _)| pool.clone()).collect(),
                stored_at: last.map(|last| last.at),
                stored_problem: last.map(|last| last.problem.clone()).unwrap_or_default(),
            }
        });
        let due = DueReadings { kind: self.kind, workload: self.key.clone(), now, checks: due.collect() };
        let taken = if due.checks.is_empty() { Arc::default() } else { take(view, due)? };

        let mut plan = Plan::new();
        let readings = (!taken.is_empty()).then(|| self.merged(&checks, stored, &taken));
        if let Some(readings) = &readings {
            plan.then(self.write(&owner, readings));
        }
        for check in checks {
            // A check that is still due was not taken, as in a simulation, or a site turned ready during its query.
            let next = due_at(check, &pools, readings.as_ref().unwrap_or(stored), now);
            plan.requeue_at(if next > now { next } else { after(now, SHORTEST_PAUSE.min(check.interval)) });
        }
        if let Some(failure) = view.failures().iter().find(|failure| failure.is_refusal()) {
            let uid = owner.uid.parse().unwrap_or_default();
            let workload = ObjectRef { kind: self.kind, key: self.key.clone(), uid, version: None };
            plan.warn(
                workload,
                READINGS_REFUSED,
                format!("its checks' readings cannot be stored: {}", failure.message),
            );
        }
        Ok(plan)
    }

    /// From its record, so that no workload has to be cached for this.
    fn owner_and_policy(&self) -> Option<(Owner, Key)> {
        let head = self.view.get::<RolloutRecord>(record::head_key(self.kind, &self.key))?;
        let owner = head.meta.owners.iter().find(|owner| owner.is_a(self.kind) && owner.name == self.key.name())?;
        Some((owner.clone(), record::policy_of(&head).filter(|policy| !policy.name().is_empty())?))
    }

    fn forget(&self) -> Plan {
        self.stored.as_ref().map_or_else(Plan::new, |stored| Plan::of(Change::delete(stored, "no site is under check")))
    }

    /// It leaves out the readings of checks that the policy no longer has.
    fn merged(&self, checks: &[&ParsedCheck], stored: &CheckReadings, taken: &TakenReadings) -> CheckReadings {
        let mut readings = CheckReadings::default();
        for check in checks {
            let digest = &check.digest;
            let Some(reading) = taken.get(digest).or(stored.checks.get(digest)) else { continue };
            let standing = if taken.contains_key(digest) {
                record::standing_failures(self.view, self.kind, &self.key, check, stored)
            } else {
                stored.standing.get(digest).cloned().unwrap_or_default()
            };
            readings.checks.insert(digest.clone(), reading.clone());
            readings.standing.insert(digest.clone(), standing);
        }
        readings
    }

    fn write(&self, owner: &Owner, readings: &CheckReadings) -> Change {
        let key = record::readings_key(self.kind, &self.key);
        let data = Some([(READINGS_KEY.to_owned(), json!(readings).to_string())].into());
        let metadata = ObjectMeta {
            name: Some(key.name().into()),
            namespace: Some(key.namespace().into()),
            labels: Some([(ROLLOUT_OF.into(), self.kind.name.into())].into()),
            owner_references: Some(vec![owner.clone().into()]),
            ..ObjectMeta::default()
        };
        let reason = "a check was read";
        match &self.stored {
            Some(stored) => Change::merge(stored, json!({"metadata": metadata, "data": data}), reason),
            None => Change::create(CONFIG_MAP, json!(ConfigMap { metadata, data, ..ConfigMap::default() }), reason),
        }
    }
}

/// The nodes in no pool have no series of their own.
fn judged<'p>(check: &'p ParsedCheck, pools: &'p PoolsReadyAt) -> impl Iterator<Item = (&'p SmolStr, &'p Timestamp)> {
    pools.iter().filter(|(pool, _)| !pool.is_empty() || check.pool_label.is_none())
}

fn due_at(check: &ParsedCheck, pools: &PoolsReadyAt, readings: &CheckReadings, now: Timestamp) -> Timestamp {
    // A reading from the future was taken by another clock.
    let Some(last) = readings.checks.get(&check.digest).filter(|last| last.at <= now) else { return now };
    let has_new_site =
        judged(check, pools).any(|(pool, ready_at)| *ready_at >= last.at || last.verdict(pool).is_none());
    after(last.at, if has_new_site { SHORTEST_PAUSE.min(check.interval) } else { check.interval })
}
