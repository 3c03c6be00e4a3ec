//! How soon an abort reaches the sites, by the API server's audit log.

use std::collections::HashSet;

use anyhow::{Context, Result, ensure};
use clap::value_parser;
use jiff::Timestamp;
use serde_json::json;
use yurt_testbed::{Request, eventually_within, terminal::step};

use super::{
    USUAL_TEMPLATE,
    app_set::AppSet,
    fleet::{PATIENCE, RolloutFleet},
};
use crate::{Figures, Options, print_columns};

#[derive(clap::Args)]
#[group(id = "abort")]
#[command(next_help_heading = "The abort scenario")]
pub(crate) struct Flags {
    /// The number of pools, which are all in one wave
    #[arg(long, default_value_t = 1000, value_parser = value_parser!(u32).range(8..=5000))]
    abort_pools: u32,
    /// How often to abort at each moment
    #[arg(long, default_value_t = 3, value_parser = value_parser!(u8).range(1..=50))]
    aborts: u8,
}

#[derive(Clone, Copy, PartialEq)]
enum Moment {
    Halfway,
    JustWritten,
    Soaking,
}

const MOMENTS: [(Moment, &str); 3] = [
    (Moment::Halfway, "Halfway through the wave"),
    (Moment::JustWritten, "Just after its last write"),
    (Moment::Soaking, "While it soaks"),
];

pub(crate) fn run(options: &Options) -> Result<()> {
    let Flags { abort_pools: pools, aborts } = options.abort;
    ensure!(
        pools >= 8 * options.qps,
        "half the wave must use up the burst; give --abort-pools at least 8 times --qps, which is {}",
        options.qps
    );
    let fleet = RolloutFleet::start(options, pools);
    let set = step("Install", || AppSet::install(&fleet, USUAL_TEMPLATE));
    fleet.update_all_at_once();
    let (mut columns, mut version) = (Vec::new(), 1);
    for (moment, title) in MOMENTS {
        let mut rounds = Vec::new();
        for _ in 0..aborts {
            version += 1;
            rounds.push(step(title, || abort_release(&fleet, &set, version, moment, options.qps))?);
        }
        let row = |row: usize| rounds.iter().map(|round| round[row].1.as_str()).collect::<Vec<_>>().join(", ");
        columns.push(rounds[0].iter().enumerate().map(|(index, (measure, _))| (*measure, row(index))).collect());
    }
    print_columns(&MOMENTS.map(|(_, title)| title), &columns);
    Ok(())
}

fn abort_release(fleet: &RolloutFleet, set: &AppSet<'_>, version: u8, moment: Moment, qps: u32) -> Result<Figures> {
    let audit = fleet.cluster.audit();
    set.release_until(version, if moment == Moment::Halfway { fleet.pools / 2 } else { fleet.pools });
    if moment == Moment::Soaking {
        fleet.wait_soaking();
    }
    let (actions, name) = (fleet.api("fleet.yurtmanager.io/v1alpha1", "rolloutactions"), format!("abort-{version}"));
    let spec =
        json!({"workload": {"kind": "YurtAppSet", "name": "web"}, "action": "Abort", "rollout": set.rollout_id()});
    let created = Timestamp::now();
    actions.create(json!({"kind": "RolloutAction", "metadata": {"name": name}, "spec": spec}));
    let status = eventually_within(
        PATIENCE,
        "an answer",
        || actions.get(&name)["status"].take(),
        |status| status["phase"].is_string(),
    );
    ensure!(status["phase"] == "Applied", "the abort was not applied: {status}");
    fleet.wait_for(|rollout| rollout["state"] == "RolledBack");
    fleet.wait_quiet();

    let mut writes = audit.writes();
    writes.sort_by_key(|write| write.received);
    let of = |resource: &'static str| writes.iter().filter(move |write| write.resource == resource);
    // A Deployment's first write took it forward, and its second took it back.
    let mut updated = HashSet::new();
    let (forward, back): (Vec<_>, Vec<_>) =
        of("deployments").filter(|write| write.code == 200).partition(|write| updated.insert(&write.name));
    ensure!(back.len() == forward.len(), "{} pools were updated, and {} went back", forward.len(), back.len());

    let seconds_to = |write: Option<&Request>| {
        let time = write.context("a write is missing from the audit log")?.received.duration_since(created);
        anyhow::Ok(format!("{:.2}", time.as_secs_f64()))
    };
    // The burst is there again only if the manager has been at rest.
    let limited = u32::try_from(back.len())?.saturating_sub(if moment == Moment::Soaking { 2 * qps } else { 0 });
    let is_late = |write: &&Request| write.received > created;
    Ok(vec![
        ("Seconds to the first write back", seconds_to(back.first().copied())?),
        ("Seconds to the last write back", seconds_to(back.last().copied())?),
        ("Seconds that the rate limit needs for them", format!("{:.2}", f64::from(limited) / f64::from(qps))),
        ("Seconds until the action says Applied", seconds_to(of("rolloutactions").next_back())?),
        ("Writes back", back.len().to_string()),
        ("Writes forward after the abort", forward.into_iter().filter(is_late).count().to_string()),
        (
            "Writes that lost a race",
            of("deployments").filter(is_late).filter(|write| write.code == 409).count().to_string(),
        ),
    ])
}
