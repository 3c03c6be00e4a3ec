//! Whether memory levels off while uniquely named objects of every kind come and go.

use std::{
    collections::VecDeque,
    process::Command,
    thread::sleep,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use clap::value_parser;
use serde_json::{Value, json};
use yurt_testbed::{Cluster, Manager, Process, Resource, documents, eventually, name, terminal};

use crate::{
    Options,
    usage::{cpu, memory},
};

const SITE: &str = include_str!("../../fixtures/site.yaml");
/// The oldest site goes when one more than this has come.
const LIVE_SITES: usize = 5;
/// The series is printed as the medians of this many periods.
const PERIODS: u32 = 15;
/// What the allocator may add between the middle and the last third, in KiB.
const SLACK: f64 = 512.0;

#[derive(clap::Args)]
#[group(id = "soak")]
pub(crate) struct Flags {
    /// How long the soak lasts. Caches fill for 5 minutes, so a verdict needs 15 or more
    #[arg(long, default_value_t = 30, value_parser = value_parser!(u64).range(2..=100_000))]
    soak_minutes: u64,
    /// The time between two new sites in the soak, in milliseconds
    #[arg(long, default_value_t = 3000, value_parser = value_parser!(u64).range(0..=5000))]
    soak_pause: u64,
}

/// The manager after one more site has come.
struct Sample {
    at: Duration,
    /// Resident memory that no file backs, in KiB. The kernel drops and rereads the binary's pages as it likes.
    heap: f64,
    resident: f64,
    cached: f64,
    series: f64,
}

pub(crate) fn run(cluster: &Cluster, options: &Options) -> Result<()> {
    let length = Duration::from_mins(options.soak.soak_minutes);
    let (manager, _collector) = terminal::step("Start the manager", || start(cluster, options));
    let kinds: Vec<Resource> = documents(SITE).iter().map(|object| cluster.api_of(object)).collect();
    let server_time = || cluster.with_server("kube-apiserver", cpu);

    let (began, server_before) = (Instant::now(), server_time());
    let (mut live, mut samples) = (VecDeque::new(), Vec::new());
    terminal::step("Create and delete sites", || {
        while began.elapsed() < length {
            let next = Instant::now() + Duration::from_millis(options.soak.soak_pause);
            // Longer than what the cache stores inline, so that every name is an allocation.
            let site = documents(&SITE.replace("SITE", &format!("soak-site-number-{:08}", samples.len())));
            kinds.iter().zip(&site).for_each(|(kind, object)| drop(kind.create(object.clone())));
            live.push_back(site);
            if live.len() > LIVE_SITES
                && let Some(oldest) = live.pop_front()
            {
                delete(&kinds, &oldest);
            }
            sleep(next.saturating_duration_since(Instant::now()));
            samples.push(Sample::of(&manager, began.elapsed())?);
        }
        anyhow::Ok(())
    })?;

    print_series(&samples, length);
    println!(
        "\n{} sites of {} objects; the manager made {} writes; the API server used {:.2} cores.",
        samples.len(),
        kinds.len(),
        manager.metric("yurt_manager_writes_total", &[("result", "success")]),
        server_time().saturating_sub(server_before).div_duration_f64(began.elapsed()),
    );
    ensure!(manager.metric("controller_runtime_reconcile_panics_total", &[]) < 1.0, "a planner panicked");
    ensure!(manager.metric("yurt_manager_controller_waiting", &[]) < 1.0, "a controller was waiting, not working");
    judge(&samples, length)
}

/// The manager with every controller, and Kubernetes' garbage collector, which removes what the manager made.
fn start(cluster: &Cluster, options: &Options) -> (Manager, Process) {
    let switches = json!({"enable-l7-proxy": "true", "enable-l3-tunnel": "true"});
    cluster
        .api("v1", "configmaps")
        .within("kube-system")
        .create(json!({"metadata": {"name": "raven-cfg"}, "data": switches}));
    let manager = cluster.manager().binary(&options.manager).controllers("*,envbinding,edgeruntime").start();
    cluster.api("v1", "secrets").within("kube-system").wait_for("yurt-manager-envbinding", Value::is_object);

    let mut collector = Command::new(cluster.programs().join("kube-controller-manager"));
    collector.arg("--kubeconfig").arg(cluster.kubeconfig());
    collector.args(["--controllers=garbagecollector", "--leader-elect=false", "--secure-port=0", "--kube-api-qps=200"]);
    (manager, Process::spawn(&mut collector, &cluster.folder().join("collector.log")))
}

/// Admission keeps a pool until its nodes have gone, and an overrider until its subject has.
fn delete(kinds: &[Resource], site: &[Value]) {
    let mut left: Vec<_> = kinds.iter().zip(site).rev().map(|(kind, object)| (kind, name(object))).collect();
    let at_once = json!({"gracePeriodSeconds": 0, "propagationPolicy": "Background"});
    let attempt = || {
        left.retain(|(kind, name)| kind.try_delete_with(name, at_once.clone()).is_err_and(|error| error.code != 404));
        left.len()
    };
    eventually("a site to be deleted", attempt, |left| *left == 0);
}

impl Sample {
    fn of(manager: &Manager, at: Duration) -> Result<Self> {
        manager.assert_running();
        Ok(Self {
            at,
            heap: memory(manager, "RssAnon:")?,
            resident: memory(manager, "VmRSS:")?,
            cached: manager.metric("yurt_manager_cache_objects", &[]),
            series: u32::try_from(manager.metrics().lines().filter(|line| !line.starts_with('#')).count())?.into(),
        })
    }
}

/// Over the `index`th of `count` equal periods. Not a number if no site came in it.
fn median(samples: &[Sample], length: Duration, (index, count): (u32, u32), figure: fn(&Sample) -> f64) -> f64 {
    let period = length * index / count..length * (index + 1) / count;
    let mut figures: Vec<f64> = samples.iter().filter(|sample| period.contains(&sample.at)).map(figure).collect();
    figures.sort_by(f64::total_cmp);
    figures.get(figures.len() / 2).copied().unwrap_or(f64::NAN)
}

fn print_series(samples: &[Sample], length: Duration) {
    let rows = (0..PERIODS).map(|index| {
        let (end, of) = (length * (index + 1) / PERIODS, |figure| median(samples, length, (index, PERIODS), figure));
        vec![
            format!("{:.1}", end.as_secs_f64() / 60.0),
            samples.iter().filter(|sample| sample.at < end).count().to_string(),
            format!("{:.2}", of(|sample| sample.resident) / 1024.0),
            format!("{:.2}", of(|sample| sample.heap) / 1024.0),
            of(|sample| sample.cached).to_string(),
            of(|sample| sample.series).to_string(),
        ]
    });
    let header = ["Minute", "Sites so far", "Resident MiB", "Heap MiB", "Cached objects", "Metric series"];
    print!("\n{}", terminal::table(&header, rows));
}

/// The first third is for warming up. The last may be no higher than the middle one.
fn judge(samples: &[Sample], length: Duration) -> Result<()> {
    let growth = |figure| median(samples, length, (2, 3), figure) - median(samples, length, (1, 3), figure);
    let (heap, cached, series) = (growth(|at| at.heap), growth(|at| at.cached), growth(|at| at.series));
    println!("From the middle third to the last: {heap:+} KiB of heap, {cached:+} cached objects, {series:+} series.");
    // One site's worth of either can come and go. A leak of one for each site is far more.
    ensure!(cached <= 50.0, "the cache keeps growing: something is left behind in the cluster");
    ensure!(series <= 50.0, "the number of metric series keeps growing");
    ensure!(heap <= SLACK, "memory does not level off: the heap may grow by {SLACK} KiB");
    println!("Memory levels off.");
    Ok(())
}
