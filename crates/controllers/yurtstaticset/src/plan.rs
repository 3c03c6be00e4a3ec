//! The plan for one set: its progress, its ConfigMaps, its workers or conditions, and its status.

use std::collections::BTreeMap;

use anyhow::Result;
use yurt_api::{
    Key, Object,
    field::FieldError,
    kind::POD,
    yurtstaticset::{KIND, YurtStaticSet},
};
use yurt_nodewise::{Choice, ConditionEdit, OTA_CONFLICT};
use yurt_rollout::{Progress, Rollout};
use yurt_runtime::{Change, Plan, View};

use crate::{
    config_map::{self, Published},
    fleet::{Fleet, hash_of},
    likeness::Memo,
    revision::Revisions,
    rolling::{self, Halt, Rolling},
    spec::{self, Mode},
    status::{self, Hindrance},
    worker,
};

pub(crate) struct Planner {
    pub(crate) worker_image: String,
    pub(crate) memo: Memo,
}

impl Planner {
    pub(crate) fn plan(&self, key: &Key, view: &View<'_>) -> Result<Plan> {
        let mut plan = Plan::new();
        let Some(set) = view.get::<YurtStaticSet>(key).filter(|set| !set.meta.terminating) else {
            self.memo.forget(key);
            plan.then_all(Published::withdraw(key, view)?);
            return Ok(plan);
        };
        let fleet = Fleet::of(&set.meta, view);
        let mode =
            spec::manifest_faults(&set).into_iter().next().map_or_else(|| spec::mode(&set.spec.upgrade_strategy), Err);
        let mode = match mode {
            Ok(mode) => mode,
            Err(fault) => return Ok(refuse(&set, &fleet, &fault, view)),
        };
        let published = Published::read(&set, view)?;
        let Some(revisions) = Revisions::resolve(&set, &published, &fleet, &self.memo, view)? else {
            plan.wait("reading the static pods that carry no hash");
            plan.look_again_at(view.now());
            return Ok(plan);
        };
        let rollout = Rollout::of(view, KIND, &set.meta, &mut plan);
        let step = Step { set: &set, fleet: &fleet, published: &published, revisions: &revisions };

        let hindrances = match mode {
            Mode::Ota => {
                if let Some(rollout) = &rollout {
                    rollout.report_conflict(OTA_CONFLICT, &mut plan);
                }
                (None, Some(step.offer(view, &mut plan)))
            }
            Mode::Rolling(budget) => {
                let halt = Halt::find(&fleet, &revisions.wanted.hash, view)?;
                let rolling =
                    Rolling { fleet: &fleet, revisions: &revisions, halt: halt.as_ref(), rollout: rollout.as_ref() };
                let choice = rolling.choose(budget, view, &mut plan);
                step.send_workers(&choice, &self.worker_image, &mut plan);
                plan.then_all(fleet.pods().map(|pod| ConditionEdit::clear(pod).because("its set no longer uses OTA")));
                (status::worker_trouble(&set, &fleet, halt.as_ref(), &mut plan), choice.hindrance)
            }
        };
        status::report(&set, &fleet, Some(&revisions), hindrances, view, &mut plan);
        Ok(plan)
    }
}

/// A set that was stored past admission. What is on the nodes and in its ConfigMap stays as it is.
fn refuse(set: &Object<YurtStaticSet>, fleet: &Fleet, fault: &FieldError, view: &View<'_>) -> Plan {
    let mut plan = Plan::new();
    plan.warn(set, "InvalidSpec", fault.to_string());
    status::report(set, fleet, None, (Some(("InvalidSpec", fault.to_string())), None), view, &mut plan);
    plan
}

struct Step<'a> {
    set: &'a Object<YurtStaticSet>,
    fleet: &'a Fleet,
    published: &'a Published<'a>,
    revisions: &'a Revisions,
}

impl Step<'_> {
    /// OTA: tells yurthub which pods are outdated.
    fn offer(&self, view: &View<'_>, plan: &mut Plan) -> Hindrance {
        self.publish(None, plan);
        plan.then_all(self.fleet.pods().map(|pod| {
            let edit = ConditionEdit::need_upgrade(pod, self.revisions.is_outdated(pod), "", view.now());
            edit.because("yurthub must know whether it is outdated")
        }));
        plan.then_all(rolling::retire(self.fleet, &[&self.revisions.wanted.hash], &BTreeMap::new(), false));
        ("AwaitingRequests", "each outdated pod is upgraded when its site asks yurthub".into())
    }

    fn send_workers(&self, choice: &Choice, image: &str, plan: &mut Plan) {
        let (key, progress) = (&self.set.meta.key, choice.progress.as_ref());
        let needed = self.publish(progress, plan);
        let mut moves = choice.moves.clone();
        moves.retain(|_, hash| needed.contains(&hash.as_str()));
        if let Some(lost) = choice.moves.values().find(|hash| !needed.contains(&hash.as_str())) {
            let message = format!("no ConfigMap holds the manifest of revision {lost}; put its template back by hand");
            plan.warn(self.set, "RevisionMissing", message);
        }
        plan.then_all(rolling::retire(self.fleet, &needed, &moves, progress.is_some()));
        plan.then_all(moves.iter().map(|(node, hash)| {
            let source = progress.map_or_else(|| config_map::current_key(key), |_| config_map::revision_key(key, hash));
            let worker = worker::render(self.set, node, hash, source.name(), image);
            Change::create(POD, worker, format!("the static pod on {node} does not run revision {hash}"))
        }));
    }

    /// Keeps the ConfigMaps, and returns the hashes that a worker can install.
    ///
    /// Under a policy the set's own ConfigMap, which joining nodes read, holds the last good revision.
    fn publish<'p>(&'p self, progress: Option<&'p Progress>, plan: &mut Plan) -> Vec<&'p str> {
        let Revisions { wanted, inherited, .. } = self.revisions;
        let manifest = |hash: &str| if hash == wanted.hash { Some(wanted.clone()) } else { self.published.find(hash) };
        let mut needed = vec![wanted.hash.as_str()];
        let mut current = None;
        if let Some(progress) = progress {
            needed = progress.needed_revisions().collect();
            needed.sort_unstable();
            needed.dedup();
            let mut copies = Vec::new();
            needed
                .retain(|hash| manifest(hash).map(|found| copies.push(self.published.keep_revision(&found))).is_some());
            plan.then_all(copies);
            current = manifest(progress.last_good()).or_else(|| self.published.current());
        }
        plan.then(self.published.keep_current(current.as_ref().unwrap_or(wanted), inherited));
        let is_mounted = |hash: &str| self.fleet.workers().any(|it| !it.is_finished() && hash_of(it) == Some(hash));
        plan.then_all(
            self.published.prune_revisions(|hash| is_mounted(hash) || (progress.is_some() && needed.contains(&hash))),
        );
        needed
    }
}
