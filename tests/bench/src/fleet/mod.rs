//! A large fleet under load: memory, CPU, start, admission, handover and joins.

mod admission;
mod etcd;
mod join;
mod link;
mod load;
mod objects;
mod pods;
mod report;
mod round;
mod settle;

use std::{
    sync::atomic::{AtomicU32, Ordering},
    thread::{self, sleep},
    time::Duration,
};

use anyhow::Result;
use clap::value_parser;
use yurt_testbed::{Cluster, Service, eventually_within, terminal::step};

use self::{link::Link, load::Load, objects::GIVEN_LABEL, round::Bench};
use crate::{
    Options,
    contender::{Contender, UPSTREAM},
};

const BUILD_PATIENCE: Duration = Duration::from_mins(30);

#[derive(clap::Args)]
#[group(id = "fleet")]
#[command(next_help_heading = "The fleet scenario")]
pub(crate) struct Flags {
    #[arg(long, default_value_t = 5000, value_parser = value_parser!(u32).range(10..=50_000))]
    nodes: u32,
    /// The first holds a tenth of the nodes
    #[arg(long, default_value_t = 250, value_parser = value_parser!(u32).range(2..=1000))]
    pools: u32,
    /// YurtAppSets
    #[arg(long, default_value_t = 100, value_parser = value_parser!(u32).range(1..=1000))]
    sets: u32,
    #[arg(long, default_value_t = 25, value_parser = value_parser!(u32).range(1..=1000))]
    pools_per_set: u32,
    #[arg(long, default_value_t = 150_000, value_parser = value_parser!(u32).range(1..=500_000))]
    pods: u32,
    /// How many nodes join the first pool at once
    #[arg(long, default_value_t = 500, value_parser = value_parser!(u32).range(1..=10_000))]
    joiners: u32,
    /// How long to watch the settled fleet, in seconds
    #[arg(long, default_value_t = 20, value_parser = value_parser!(u64).range(1..=86_400))]
    rest: u64,
    /// How often each manager is measured
    #[arg(long, default_value_t = 3, value_parser = value_parser!(u32).range(1..=100))]
    rounds: u32,
}

pub(crate) fn run(cluster: &Cluster, options: &Options) -> Result<()> {
    let flags = &options.fleet;
    // Rights are taken away for a moment to force a relist.
    cluster.expect_forbidden();
    let (link, service) = (Link::to(cluster)?, Service::start());
    // A stall of this busy machine must not make either manager mark nodes as lost.
    let patient = ["--node-monitor-grace-period=1h", "--node-startup-grace-period=1h", "--leader-elect=true"];
    let contenders: Vec<_> = Contender::all(cluster, options)
        .into_iter()
        .map(|it| it.with(|setup| setup.behind(&service).server(link.url(), cluster.ca()).flags(&patient)))
        .collect();

    step(&format!("Create {} nodes", flags.nodes), || {
        in_parallel(flags.nodes, |index| {
            cluster.nodes().create(objects::node(cluster, &objects::node_name(index), flags.pool_of_node(index)));
            Ok(())
        })
    })?;
    step(&format!("{}: settle {} pools and {} sets", contenders[0].name, flags.pools, flags.sets), || {
        contenders[0].install(cluster);
        let _manager = contenders[0].unlimited().spawn();
        populate(cluster, flags);
    });
    Contender::remove_webhooks(cluster);
    let size = step(&format!("Load {} pods", flags.pods), || pods::load(cluster, flags.pods, flags.nodes))?;
    eprintln!("  Each pod is {size} bytes of JSON.");

    let load = Load::start(cluster, flags)?;
    let bench = Bench::calibrate(cluster, flags, &link, &load);
    let mut results = Vec::new();
    for contender in &contenders {
        contender.install(cluster);
        if contender.name != UPSTREAM {
            step(&format!("{}: take over", contender.name), || bench.take_over(contender))?;
        }
        let rounds = (1..=flags.rounds).map(|round| bench.round(contender, round));
        results.push((contender.name.as_str(), rounds.collect::<Result<Vec<_>>>()?));
    }
    load.finish()?;
    print!("\n{}", report::table(&results));
    Ok(())
}

fn populate(cluster: &Cluster, flags: &Flags) {
    let wait = |what: &str, is_done: &dyn Fn() -> bool| {
        let look = || {
            sleep(Duration::from_secs(2));
            is_done()
        };
        eventually_within(BUILD_PATIENCE, what, look, |done| *done);
    };
    for index in 0..flags.pools {
        cluster.pools().create(objects::pool(index, flags));
    }
    let bare = cluster.nodes().labelled(&format!("!{GIVEN_LABEL}")).param("limit", "1");
    wait("every node's label", &|| bare.list().is_empty());
    let sets = cluster.api("apps.openyurt.io/v1beta1", "yurtappsets").within("default");
    for index in 0..flags.sets {
        sets.create(objects::set(index, flags));
    }
    let is_complete =
        |set: &serde_json::Value| set["status"]["totalWorkloads"].as_u64() >= Some(flags.region_size().into());
    wait("every Deployment", &|| sets.list().iter().all(is_complete));
}

/// Calls `work` with each number below `count`, from 16 threads.
fn in_parallel(count: u32, work: impl Fn(u32) -> Result<()> + Sync) -> Result<()> {
    let next = AtomicU32::new(0);
    let drain = || {
        let numbers = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        numbers.take_while(|number| *number < count).try_for_each(&work)
    };
    thread::scope(|scope| {
        let workers: Vec<_> = (0..16).map(|_| scope.spawn(drain)).collect();
        workers.into_iter().try_for_each(|worker| worker.join().unwrap_or_else(|it| std::panic::resume_unwind(it)))
    })
}

/// The value that this many hundredths of `times` do not exceed, in milliseconds.
fn percentile(mut times: Vec<Duration>, hundredths: usize) -> f64 {
    times.sort();
    let rank = (times.len() * hundredths).div_ceil(100);
    times.get(rank.saturating_sub(1)).map_or(f64::NAN, |time| time.as_secs_f64() * 1000.0)
}
