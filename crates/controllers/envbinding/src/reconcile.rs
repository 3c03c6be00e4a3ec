//! Plans for one binding.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use yurt_api::{
    Key, Object,
    condition::{self, Condition, Readiness},
    envbinding::{BindingPhase, EngineName, EnvironmentStatus, Status},
    keys,
    time::after,
};
use yurt_runtime::{Change, Plan, View};

use crate::{
    admission,
    author::{self, Author},
    cached::CachedBinding,
    earlier_release::{readings::EarlierReadings, rendering::EarlierRendering},
    engine::{
        BindingContext, DeliveryEngine, PlannedWrites,
        karmada::{self, KarmadaEngine},
        ocm::OcmEngine,
        single_cluster::SingleClusterEngine,
    },
    environment::EnvironmentPlanner,
    error::PlanError,
    reasons, record,
    render::Renderer,
    status::MAX_DECISIONS,
};

/// A binding is planned again at these intervals, because no watch reports a change of its author's rights, of an
/// object that is in its way, or of what single-cluster and karmada have delivered.
const LOOK_AT_REST: Duration = Duration::from_mins(1);
const LOOK_WHILE_UNREADY: Duration = Duration::from_secs(10);
const LOOK_AFTER_WRITING: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_hours(24);

pub(crate) struct BindingPlanner {
    pub(crate) authors: author::AuthorSettings,
    pub(crate) renderer: Arc<Renderer>,
    pub(crate) karmada: karmada::KarmadaSettings,
}

/// Where a binding stands, before that is put into conditions.
struct BindingSummary {
    phase: BindingPhase,
    problems: Vec<String>,
    waits: Vec<String>,
    warnings: Vec<String>,
}

impl BindingPlanner {
    pub(crate) fn plan(&self, key: &Key, view: &View<'_>) -> Plan {
        let Some(binding) = view.get::<CachedBinding>(key) else { return Plan::new() };
        let held = binding.meta.has_finalizer(keys::ENV_BINDING_FINALIZER);
        if binding.meta.terminating && !held {
            return Plan::new();
        }
        let author = Author::of(&binding, &self.authors, view);
        if let Some(problem) = obstacle(&binding, &author) {
            let summary = BindingSummary { problems: vec![problem], ..BindingSummary::at(BindingPhase::Preparing) };
            let status = Status { author: author.status, ..binding.status.clone() };
            let mut plan = Plan::new();
            plan.requeue_at(after(view.now(), retry_pause(&binding.status, view)));
            plan.set_status(&binding, &binding.status, &summary.into_status(status, &binding, view));
            return plan;
        }
        if !held {
            return set_finalizer(&binding, true);
        }
        let (spec, status) = (&binding.spec.fields, &binding.status);
        let mut plan = self.converge(&binding, BindingContext { view, binding: key, spec, status, author: &author });
        if let Some(expiry) = author.status.groups_expire_at.filter(|_| !author.has_lost_groups) {
            plan.requeue_at(expiry.min(after(view.now(), LONGEST_PAUSE)));
        }
        plan
    }

    fn engine<'a>(&'a self, name: EngineName, context: BindingContext<'a>) -> Box<dyn DeliveryEngine + 'a> {
        match name {
            EngineName::Ocm => Box::new(OcmEngine::new(context)),
            EngineName::SingleCluster => Box::new(SingleClusterEngine::new(context)),
            EngineName::Karmada => Box::new(KarmadaEngine::new(context, &self.karmada)),
        }
    }

    fn converge(&self, binding: &Object<CachedBinding>, context: BindingContext<'_>) -> Plan {
        let name = EngineName::parse(&context.spec.engine).unwrap_or(EngineName::Ocm);
        let engine = self.engine(name, context);
        let readings = if binding.meta.terminating {
            EarlierReadings::default()
        } else {
            EarlierReadings::of(&binding.meta, context.spec)
        };
        let local = SingleClusterEngine::new(context);
        let mut environments = EnvironmentPlanner::new(context, readings, (name, &*engine), &local, &self.renderer);
        let (mut summary, mut status, mut record_entries) =
            (BindingSummary::at(BindingPhase::Finished), Status::default(), Vec::new());
        for env in context.spec.envs.iter().filter(|_| !binding.meta.terminating) {
            let env_plan = environments.environment(env);
            summary.add(&env_plan.status, env_plan.phase, env_plan.idle);
            status.environments.push(env_plan.status);
            record_entries.push((env.name.as_str(), env_plan.record_entry));
        }
        let EnvironmentPlanner { mut planned, mut decisions, mut warnings, writers, .. } = environments;
        warnings.extend_from_slice(&binding.spec.ignored);
        decisions.truncate(MAX_DECISIONS);
        status.engines = self.withdraw(context, &writers, &mut planned, &mut summary);
        let PlannedWrites { mut deliveries, withdrawals, inventory, .. } = planned;
        (status.cluster_decisions, status.inventory, summary.warnings) =
            (decisions, inventory.into_iter().collect(), warnings);

        let settled = (summary.problems.is_empty() && !binding.meta.terminating).then_some(context.spec);
        status.earlier_rendering = EarlierRendering::of(context).remaining(settled);
        let records = record::plan(context, &binding.meta, record_entries, status.earlier_rendering.as_ref());
        let writes = !(deliveries.is_empty() && withdrawals.is_empty() && records.changes.is_empty());
        summary.problems.extend(records.problems);
        // A refused delivery is already told by its environment.
        let refused = context.view.failures().iter().filter(|failure| {
            withdrawals.iter().chain(&records.changes).any(|change| change.subject.key == failure.subject.key)
        });
        summary.problems.extend(refused.map(|failure| failure.message.clone()).take(1));
        if binding.meta.terminating && !writes && summary.problems.is_empty() {
            return set_finalizer(binding, false);
        }
        if !summary.problems.is_empty() {
            summary.problems.extend(context.author.advice());
            summary.problems.extend(binding.meta.terminating.then(how_to_finish));
        }
        if writes || !summary.problems.is_empty() {
            summary.phase = summary.phase.min(BindingPhase::Scheduling);
        }
        summary.waits.extend(writes.then(|| "changes are being written".to_owned()));

        // After a crash, only the status says where to look for deliveries. So it is written first.
        let known = context.status;
        if !status.engines.iter().all(|engine| known.engines.contains(engine))
            || !status.inventory.iter().all(|entry| known.inventory.binary_search(entry).is_ok())
        {
            deliveries.clear();
        }
        let mut plan = Plan::new();
        plan.then_all(records.changes.into_iter().chain(deliveries).chain(withdrawals));
        let unwatched = name != EngineName::Ocm || status.engines.iter().any(|engine| engine != name.as_str());
        if let Some(pause) = summary.pause(unwatched, writes && context.view.failures().is_empty()) {
            plan.requeue_at(after(context.view.now(), pause));
        }
        if !summary.problems.is_empty() {
            plan.requeue_at(after(context.view.now(), retry_pause(known, context.view)));
        }
        for problem in &summary.problems {
            plan.wait(reasons::FAILED, problem);
        }
        for wait in &summary.waits {
            plan.wait(reasons::PROGRESSING, wait);
        }
        status.conditions.clone_from(&known.conditions);
        status.author.clone_from(&context.author.status);
        plan.set_status(binding, known, &summary.into_status(status, binding, context.view));
        plan
    }

    /// Returns the engines that still hold, or are about to hold, a delivery.
    fn withdraw(
        &self,
        context: BindingContext<'_>,
        writers: &BTreeSet<EngineName>,
        planned: &mut PlannedWrites,
        summary: &mut BindingSummary,
    ) -> Vec<String> {
        let mut holders = Vec::new();
        for name in EngineName::ALL {
            // Only Karmada must be asked; what the others hold is in the cache or the status.
            let listed = context.status.engines.iter().any(|engine| engine == name.as_str());
            let holds = (listed || name != EngineName::Karmada || planned.wants_karmada())
                && self.engine(name, context).withdraw(planned).unwrap_or_else(|error| {
                    summary.problems.push(format!("cannot withdraw: {}", error.message()));
                    true
                });
            holders.extend((holds || writers.contains(&name)).then(|| name.as_str().to_owned()));
        }
        holders
    }
}

/// What keeps us from acting on a binding at all. One that is being deleted needs an author only for what it withdraws.
fn obstacle(binding: &Object<CachedBinding>, author: &Author) -> Option<String> {
    let invalid = || admission::check(&binding.spec.fields).first().map(ToString::to_string);
    if binding.meta.terminating { None } else { invalid().or_else(|| author.user().err().map(PlanError::message)) }
}

fn how_to_finish() -> String {
    format!(
        "to withdraw with your own rights, {}; to leave the deliveries running, remove its finalizer",
        author::how_to_claim()
    )
}

/// A problem may be only a failed read, and no watch says when that would succeed. So the binding is tried again, after
/// a pause that grows with the problem's age.
fn retry_pause(status: &Status, view: &View<'_>) -> Duration {
    let failing = condition::find(&status.conditions, reasons::SYNCED).filter(|synced| !synced.holds());
    let age = failing.and_then(|synced| view.now().duration_since(synced.last_transition_time?).try_into().ok());
    age.unwrap_or(Duration::ZERO).clamp(LOOK_AFTER_WRITING, LOOK_AT_REST)
}

fn set_finalizer(binding: &Object<CachedBinding>, hold: bool) -> Plan {
    let reason = if hold { "its deliveries must go when it does" } else { "its deliveries are withdrawn" };
    Change::finalizer(binding, keys::ENV_BINDING_FINALIZER, hold, reason).map(Plan::of).unwrap_or_default()
}

impl BindingSummary {
    fn at(phase: BindingPhase) -> Self {
        Self { phase, problems: Vec::new(), waits: Vec::new(), warnings: Vec::new() }
    }

    fn add(&mut self, env: &EnvironmentStatus, phase: BindingPhase, idle: bool) {
        let EnvironmentStatus { name, message, ready, clusters, offline, .. } = env;
        self.phase = self.phase.min(phase);
        if !message.is_empty() {
            self.problems.push(format!("environment {name}: {message}"));
        } else if !idle && !env.is_ready() {
            self.waits.push(format!("environment {name}: {ready} of {clusters} ready, {offline} offline"));
        }
    }

    fn pause(&self, unwatched: bool, wrote: bool) -> Option<Duration> {
        let idle = if self.waits.is_empty() { LOOK_AT_REST } else { LOOK_WHILE_UNREADY };
        unwatched.then_some(if wrote { LOOK_AFTER_WRITING } else { idle })
    }

    fn into_status(mut self, mut status: Status, binding: &Object<CachedBinding>, view: &View<'_>) -> Status {
        self.warnings.sort();
        self.warnings.dedup();
        let (synced, problems) = (self.problems.is_empty(), self.problems.join("; "));
        let readiness = match (synced, self.waits.is_empty()) {
            (false, _) => Readiness::stalled(reasons::FAILED, &problems),
            (true, false) => Readiness::reconciling(reasons::PROGRESSING, self.waits.join("; ")),
            (true, true) => Readiness::Ready,
        };
        let reason = if synced { reasons::RECONCILE_SUCCESS } else { reasons::RECONCILE_ERROR };
        let warning = (!self.warnings.is_empty())
            .then(|| Condition::new(reasons::WARNING, true, reasons::HAS_WARNINGS, self.warnings.join("; ")));
        status.conditions.retain(|existing| existing.name != reasons::WARNING || warning.is_some());
        condition::set_readiness(&mut status.conditions, &readiness, view.now());
        for fact in [Condition::new(reasons::SYNCED, synced, reason, problems)].into_iter().chain(warning) {
            condition::set(&mut status.conditions, fact, view.now());
        }
        Status { observed_generation: binding.meta.generation, phase: self.phase.as_str().into(), ..status }
    }
}
