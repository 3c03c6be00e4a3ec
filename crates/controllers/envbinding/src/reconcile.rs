//! Plans for one binding.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use yurt_api::{
    Key, Object,
    condition::{self, Condition, Readiness},
    envbinding::{EngineName, EnvStatus, Phase, Status},
    time::after,
};
use yurt_runtime::{Change, Plan, View};

use crate::{
    admission,
    author::{self, Author},
    cached::CachedBinding,
    engine::{
        Engine, Outbox, Pass,
        karmada::{self, Karmada},
        local::Local,
        ocm::Ocm,
    },
    environment::Run,
    reasons, record,
    render::Renderer,
    retained::Retained,
    status::MAX_DECISIONS,
    step::Halt,
};

pub(crate) const FINALIZER: &str = "envbinding.oam.dev/resource-tracker-finalizer";

/// Nothing reports a change of rights, of a foreign object, or of what single-cluster and karmada deliver.
const LOOK_AT_REST: Duration = Duration::from_mins(1);
const LOOK_WHILE_UNREADY: Duration = Duration::from_secs(10);
const LOOK_AFTER_WRITING: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_hours(24);

pub(crate) struct Planner {
    pub(crate) authors: author::AuthorSettings,
    pub(crate) renderer: Arc<Renderer>,
    pub(crate) karmada: karmada::KarmadaSettings,
}

/// Where a binding stands, before that is put into conditions.
struct Report {
    phase: Phase,
    problems: Vec<String>,
    waits: Vec<String>,
    warnings: Vec<String>,
}

impl Planner {
    pub(crate) fn plan(&self, key: &Key, view: &View<'_>) -> Plan {
        let Some(binding) = view.get::<CachedBinding>(key) else { return Plan::new() };
        let held = binding.meta.has_finalizer(FINALIZER);
        if binding.meta.terminating && !held {
            return Plan::new();
        }
        let author = Author::of(&binding, &self.authors, view);
        if let Some(problem) = obstacle(&binding, &author) {
            let report = Report { problems: vec![problem], ..Report::at(Phase::Preparing) };
            let status = Status { author: author.status, ..binding.status.clone() };
            let mut plan = Plan::new();
            plan.requeue_at(after(view.now(), retry_pause(&binding.status, view)));
            plan.set_status(&binding, &binding.status, &report.into_status(status, &binding, view));
            return plan;
        }
        if !held {
            return set_finalizer(&binding, true);
        }
        let (spec, status) = (&binding.spec.fields, &binding.status);
        let mut plan = self.converge(&binding, Pass { view, binding: key, spec, status, author: &author });
        if let Some(expiry) = author.status.groups_expire_at.filter(|_| !author.has_lost_groups) {
            plan.requeue_at(expiry.min(after(view.now(), LONGEST_PAUSE)));
        }
        plan
    }

    fn engine<'a>(&'a self, name: EngineName, pass: Pass<'a>) -> Box<dyn Engine + 'a> {
        match name {
            EngineName::Ocm => Box::new(Ocm::new(pass)),
            EngineName::SingleCluster => Box::new(Local::new(pass)),
            EngineName::Karmada => Box::new(Karmada::new(pass, &self.karmada)),
        }
    }

    fn converge(&self, binding: &Object<CachedBinding>, pass: Pass<'_>) -> Plan {
        let name = EngineName::parse(&pass.spec.engine).unwrap_or(EngineName::Ocm);
        let engine = self.engine(name, pass);
        let retained =
            if binding.meta.terminating { Retained::default() } else { Retained::of(&binding.meta, pass.spec) };
        let local = Local::new(pass);
        let mut run = Run::new(pass, retained, (name, &*engine), &local, &self.renderer);
        let (mut report, mut status, mut pages) = (Report::at(Phase::Finished), Status::default(), Vec::new());
        for env in pass.spec.envs.iter().filter(|_| !binding.meta.terminating) {
            let outcome = run.environment(env);
            report.add(&outcome.status, outcome.phase, outcome.idle);
            status.environments.push(outcome.status);
            pages.push((env.name.as_str(), outcome.page));
        }
        let Run { mut outbox, mut decisions, mut warnings, writers, .. } = run;
        warnings.extend_from_slice(&binding.spec.ignored);
        decisions.truncate(MAX_DECISIONS);
        status.engines = self.withdraw(pass, &writers, &mut outbox, &mut report);
        let Outbox { mut deliveries, withdrawals, inventory, .. } = outbox;
        (status.cluster_decisions, status.inventory, report.warnings) =
            (decisions, inventory.into_iter().collect(), warnings);

        let settled = (report.problems.is_empty() && !binding.meta.terminating).then_some(pass.spec);
        status.earlier_rendering = record::earlier(pass).remaining(settled);
        let records = record::plan(pass, &binding.meta, pages, status.earlier_rendering.as_ref());
        let writes = !(deliveries.is_empty() && withdrawals.is_empty() && records.changes.is_empty());
        report.problems.extend(records.problems);
        // A refused delivery is already told by its environment.
        let refused = pass.view.failures().iter().filter(|failure| {
            withdrawals.iter().chain(&records.changes).any(|change| change.subject.key == failure.subject.key)
        });
        report.problems.extend(refused.map(|failure| failure.message.clone()).take(1));
        if binding.meta.terminating && !writes && report.problems.is_empty() {
            return set_finalizer(binding, false);
        }
        if !report.problems.is_empty() {
            report.problems.extend(pass.author.advice());
            report.problems.extend(binding.meta.terminating.then(how_to_finish));
        }
        if writes || !report.problems.is_empty() {
            report.phase = report.phase.min(Phase::Scheduling);
        }
        report.waits.extend(writes.then(|| "changes are being written".to_owned()));

        // After a crash, only the status says where to look for deliveries. So it is written first.
        let known = pass.status;
        if !status.engines.iter().all(|engine| known.engines.contains(engine))
            || !status.inventory.iter().all(|entry| known.inventory.binary_search(entry).is_ok())
        {
            deliveries.clear();
        }
        let mut plan = Plan::new();
        plan.then_all(records.changes.into_iter().chain(deliveries).chain(withdrawals));
        let unwatched = name != EngineName::Ocm || status.engines.iter().any(|engine| engine != name.as_str());
        if let Some(pause) = report.pause(unwatched, writes && pass.view.failures().is_empty()) {
            plan.requeue_at(after(pass.view.now(), pause));
        }
        if !report.problems.is_empty() {
            plan.requeue_at(after(pass.view.now(), retry_pause(known, pass.view)));
        }
        for problem in &report.problems {
            plan.wait(reasons::FAILED, problem);
        }
        for wait in &report.waits {
            plan.wait(reasons::PROGRESSING, wait);
        }
        status.conditions.clone_from(&known.conditions);
        status.author.clone_from(&pass.author.status);
        plan.set_status(binding, known, &report.into_status(status, binding, pass.view));
        plan
    }

    /// Returns the engines that still hold, or are about to hold, a delivery.
    fn withdraw(
        &self,
        pass: Pass<'_>,
        writers: &BTreeSet<EngineName>,
        outbox: &mut Outbox,
        report: &mut Report,
    ) -> Vec<String> {
        let mut holders = Vec::new();
        for name in EngineName::ALL {
            // Only Karmada must be asked; what the others hold is in the cache or the status.
            let listed = pass.status.engines.iter().any(|engine| engine == name.as_str());
            let holds = (listed || name != EngineName::Karmada || outbox.wants_karmada())
                && self.engine(name, pass).withdraw(outbox).unwrap_or_else(|halt| {
                    report.problems.push(format!("cannot withdraw: {}", halt.message()));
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
    if binding.meta.terminating { None } else { invalid().or_else(|| author.user().err().map(Halt::message)) }
}

fn how_to_finish() -> String {
    format!(
        "to withdraw with your own rights, {}; to leave the deliveries running, remove its finalizer",
        author::how_to_claim()
    )
}

/// A problem may be one failed read, which no watch will report the end of. The pause grows with the problem's age.
fn retry_pause(status: &Status, view: &View<'_>) -> Duration {
    let failing = condition::find(&status.conditions, reasons::SYNCED).filter(|synced| !synced.holds());
    let age = failing.and_then(|synced| view.now().duration_since(synced.last_transition_time?).try_into().ok());
    age.unwrap_or(Duration::ZERO).clamp(LOOK_AFTER_WRITING, LOOK_AT_REST)
}

fn set_finalizer(binding: &Object<CachedBinding>, hold: bool) -> Plan {
    let reason = if hold { "its deliveries must go when it does" } else { "its deliveries are withdrawn" };
    Change::finalizer(binding, FINALIZER, hold, reason).map(Plan::of).unwrap_or_default()
}

impl Report {
    fn at(phase: Phase) -> Self {
        Self { phase, problems: Vec::new(), waits: Vec::new(), warnings: Vec::new() }
    }

    fn add(&mut self, env: &EnvStatus, phase: Phase, idle: bool) {
        let EnvStatus { name, message, ready, clusters, offline, .. } = env;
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
