//! Every controller's workload, run cleanly and then under faults. See docs/design/reliability.md.
//!
//! The workloads run side by side on one control plane, each with a manager and a proxy of its own.

mod baseline;
mod kubernetes;
mod outcome;
mod run;
mod stage;
mod trial;
mod workload;

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    process::Command,
    sync::Mutex,
    thread,
    time::Instant,
};

use anyhow::{Result, anyhow, ensure};
use fastrand::Rng;
use serde_json::Value;
use yurt_testbed::{Cluster, items, manager_binary};

use self::{
    run::{ALONE, Clean, Run},
    stage::Stage,
    trial::{Subject, TRIALS, Trial},
    workload::Workload,
};

/// The sample deals out the first so many of [`TRIALS`], one to each workload. The others take minutes.
const QUICK: usize = 9;
/// How many workloads the sample runs at once. It shares the machine with other tests.
const SAMPLE_LANES: usize = 5;
/// No node controller runs here that would take the taint off a new node.
const WITHOUT_NODE_TAINTS: &[&str] = &["--disable-admission-plugins=TaintNodesByCondition"];

/// The seeded sample, unless `hack/faults` asks for more.
#[test]
fn every_workload_ends_as_it_does_without_faults() {
    let all = Workload::all();
    let seed = std::env::var("YURT_FAULT_SEED").map_or(1, |seed| seed.trim().parse().expect("a seed is a number"));
    let workloads = chosen("YURT_FAULT_WORKLOADS", &all, |it| &it.name).unwrap_or_else(|| all.iter().collect());
    let asked = chosen("YURT_FAULTS", &TRIALS, |(name, _)| name);
    let progress = Progress::default();

    let cluster = Cluster::private().api_server_flags(WITHOUT_NODE_TAINTS).start();
    let kinds = stage::install_kinds(&cluster);
    let stages = side_by_side(workloads, |workload| Some(Stage::new(&cluster, &kinds, workload, &all)));
    let subjects = side_by_side(&stages, |stage| {
        let clean = progress.attempt(stage, "clean", || Run::clean(stage), Clean::summary)?;
        let place = all.iter().position(|workload| workload.name == stage.workload.name).unwrap();
        let subject = Subject { stage, clean, seed: Rng::with_seed(seed).u64(..) ^ place as u64 };
        let dealt = &TRIALS[(Rng::with_seed(seed).usize(..QUICK) + place) % QUICK];
        let trials = asked.clone().unwrap_or_else(|| vec![dealt]);
        for (name, trial) in trials.into_iter().filter(|(_, trial)| !is_restart(*trial)) {
            progress.trial(stage, name, || subject.undergo(*trial));
        }
        Some(subject)
    });
    for (name, trial) in asked.iter().flatten().filter(|(_, trial)| is_restart(*trial)) {
        match trial {
            Trial::Restore => restore_under(&subjects, &cluster, name, &progress),
            _ => restart_under(&subjects, &cluster, *trial, name, &progress),
        }
    }
    let failures = progress.failures.into_inner().unwrap();
    assert!(failures.is_empty(), "these failed with seed {seed}: {}", failures.join(", "));
}

#[test]
fn every_controller_has_a_workload() {
    let output = Command::new(manager_binary()).arg("catalog").output().unwrap();
    let catalog: Value = serde_json::from_slice(&output.stdout).unwrap();
    let workloads = Workload::all();
    let is_run = |name: &Value| workloads.iter().any(|it| it.controllers.split(',').any(|run| name == run));
    // An independent webhook plans nothing.
    for controller in catalog["controllers"].as_array().unwrap().iter().filter(|it| it["role"] != "IndependentWebhook")
    {
        let (name, aliases) = (&controller["name"], items(&controller["aliases"]));
        assert!(is_run(name) || aliases.iter().any(is_run), "add a workload for {name} to tests/e2e/faults/workloads");
    }
}

fn is_restart(trial: Trial) -> bool {
    matches!(trial, Trial::ApiServerRestart | Trial::EtcdRestart | Trial::Restore)
}

/// Kills a server while every manager is in the middle of its work, and starts it again.
fn restart_under(subjects: &[Subject<'_>], cluster: &Cluster, trial: Trial, name: &str, progress: &Progress) {
    let runs = side_by_side(subjects, |subject| {
        let run = progress.attempt(subject.stage, name, || subject.held_midway(ALONE), |_| "waits".into())?;
        Some((subject, run))
    });
    let release = || runs.iter().for_each(|(_, run)| run.proxy.release());
    if trial == Trial::ApiServerRestart {
        cluster.stop_api_server();
        release();
        cluster.start_api_server();
    } else {
        cluster.with_server("etcd", yurt_testbed::Process::kill);
        release();
        cluster.restart_etcd();
    }
    side_by_side(runs, |(subject, run)| progress.trial(subject.stage, name, || subject.finish(run)));
}

/// Backs etcd up after the first step and restores it after the last. The same managers then take the steps again.
fn restore_under(subjects: &[Subject<'_>], cluster: &Cluster, name: &str, progress: &Progress) {
    let runs = side_by_side(subjects, |subject| {
        let mut run = Run::start(subject.stage, subject.seed, |_| {});
        progress.attempt(subject.stage, name, || run.take_first_step(&subject.clean), |()| "waits".into())?;
        Some((subject, run))
    });
    let backup = cluster.back_up_etcd();
    let runs = side_by_side(runs, |(subject, mut run)| {
        progress.attempt(subject.stage, name, || run.finish_and_rewind(&subject.clean), |()| "waits".into())?;
        Some((subject, run))
    });
    cluster.stop_api_server();
    cluster.restore_etcd(&backup);
    side_by_side(runs, |(subject, run)| progress.trial(subject.stage, name, || subject.finish(run)));
}

/// Those that a variable names, with commas between them, or all for `all`.
fn chosen<'a, T>(variable: &str, all: &'a [T], name: impl Fn(&T) -> &str) -> Option<Vec<&'a T>> {
    let list = std::env::var(variable).ok()?.to_lowercase();
    let wanted: Vec<&str> = list.split(',').map(str::trim).filter(|wanted| !wanted.is_empty()).collect();
    let known: Vec<&str> = all.iter().map(&name).chain(["all"]).collect();
    if let Some(unknown) = wanted.iter().find(|wanted| !known.contains(wanted)) {
        panic!("{variable} has {unknown:?}; choose from {}", known.join(", "));
    }
    let is_wanted = |one: &&T| wanted.contains(&"all") || wanted.contains(&name(one));
    (!wanted.is_empty()).then(|| all.iter().filter(is_wanted).collect())
}

fn side_by_side<T: Send, R: Send>(all: impl IntoIterator<Item = T>, work: impl Fn(T) -> Option<R> + Sync) -> Vec<R> {
    let all: Vec<T> = all.into_iter().collect();
    let lanes = if std::env::var("YURT_FAULTS").is_ok_and(|list| !list.is_empty()) { all.len() } else { SAMPLE_LANES };
    let waiting = Mutex::new(all.into_iter());
    let lane = || std::iter::from_fn(|| waiting.lock().unwrap().next()).filter_map(&work).collect::<Vec<R>>();
    thread::scope(|scope| {
        let threads: Vec<_> = (0..lanes).map(|_| scope.spawn(lane)).collect();
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    })
}

/// Prints a line for each run, and lets the others go on after one has failed.
#[derive(Default)]
struct Progress {
    failures: Mutex<Vec<String>>,
}

impl Progress {
    fn trial(&self, stage: &Stage<'_>, name: &str, work: impl FnOnce() -> Result<usize>) -> Option<usize> {
        let work = || {
            let strikes = work()?;
            ensure!(strikes > 0, "the fault never struck");
            Ok(strikes)
        };
        self.attempt(stage, name, work, |strikes| format!("struck {strikes} times"))
    }

    fn attempt<T>(
        &self,
        stage: &Stage<'_>,
        name: &str,
        work: impl FnOnce() -> Result<T>,
        describe: impl FnOnce(&T) -> String,
    ) -> Option<T> {
        let (began, workload) = (Instant::now(), &stage.workload.name);
        let result = catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(anyhow!("it panicked; see above")));
        let verdict =
            result.as_ref().map_or_else(|error| format!("FAILED: {error:#}"), |it| format!("ok, {}", describe(it)));
        println!("{workload:<14} {name:<12} {:>4} s  {verdict}", began.elapsed().as_secs());
        if result.is_err() {
            self.failures.lock().unwrap().push(format!("{workload} under {name}"));
        }
        result.ok()
    }
}
