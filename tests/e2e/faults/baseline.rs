//! Shows that a refactoring changes nothing that the manager writes, by running every workload on two builds.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use yurt_testbed::Cluster;

use super::{
    Progress, WITHOUT_NODE_TAINTS, chosen,
    run::{Clean, Run},
    side_by_side,
    stage::{self, Stage},
    workload::Workload,
};

/// Controllers race, so what is written on the way can differ between two runs of one build. A difference between the
/// builds shows in every attempt.
const ATTEMPTS: usize = 5;

#[test]
#[ignore = "needs YURT_BASELINE"]
fn another_build_writes_the_same_objects() {
    let baseline = PathBuf::from(std::env::var_os("YURT_BASELINE").unwrap());
    let all = Workload::all();
    let workloads = chosen("YURT_FAULT_WORKLOADS", &all, |it| &it.name).unwrap_or_else(|| all.iter().collect());
    let cluster = Cluster::private().api_server_flags(WITHOUT_NODE_TAINTS).start();
    let kinds = stage::install_kinds(&cluster);
    let stages = side_by_side(workloads, |workload| Some(Stage::new(&cluster, &kinds, workload, &all)));
    let progress = Progress::default();
    side_by_side(stages, |mut stage| {
        let builds = [stage.setup.clone(), stage.setup.clone().binary(&baseline)];
        for attempts_left in (0..ATTEMPTS).rev() {
            let [ours, theirs] = [(&builds[0], "this build"), (&builds[1], "baseline")].map(|(setup, name)| {
                stage.setup = setup.clone();
                progress.attempt(&stage, name, || Run::clean(&stage), Clean::summary)
            });
            let (ours, theirs) = (ours?, theirs?);
            progress.attempt(&stage, "results", || ensure_same_results(&ours, &theirs), |()| "the same".into())?;
            match ensure_same_way(&ours, &theirs) {
                Err(difference) if attempts_left > 0 => println!("{}: again, for {difference}", stage.workload.name),
                result => return progress.attempt(&stage, "on the way", || result, |()| "the same".into()),
            }
        }
        None
    });
    let failures = progress.failures.into_inner().unwrap();
    assert!(failures.is_empty(), "these failed: {}", failures.join(", "));
}

fn ensure_same_results(ours: &Clean, theirs: &Clean) -> Result<()> {
    for (step, (ours, theirs)) in (1..).zip(ours.states.iter().zip(&theirs.states)) {
        if let Some(difference) = ours.difference_from(theirs) {
            bail!("after step {step}, in this build:{difference}");
        }
    }
    Ok(())
}

/// A step may create an object and delete it again, as it does a Job.
fn ensure_same_way(ours: &Clean, theirs: &Clean) -> Result<()> {
    if let Some(difference) = ours.created.difference_from(&theirs.created) {
        bail!("as it was created by this build:{difference}");
    }
    let excess = ours.harm.beyond(&theirs.harm).or_else(|| theirs.harm.beyond(&ours.harm));
    ensure!(excess.is_none(), "the builds differ: {excess:?}");
    Ok(())
}
