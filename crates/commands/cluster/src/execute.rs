//! Carries out a plan: check, ask, run, and remember how far it got.

use std::fmt::Write;

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};

use crate::{
    AnsibleEvent, ClusterOperation, ClusterPlan, Playbook, PlaybookRunner, RunOptions, StateFolder, ansible, drift,
    observed::ObservedCluster, safety, state_folder::UnfinishedRun,
};

/// Whoever watches a run.
pub trait Frontend {
    fn note(&mut self, text: &str);
    fn event(&mut self, event: &AnsibleEvent);
    /// Asked before a destructive operation, once the checks have passed.
    fn confirm(&mut self, plan: &ClusterPlan) -> impl Future<Output = bool>;
}

pub async fn execute(
    plan: &ClusterPlan,
    options: &RunOptions,
    store: &StateFolder,
    frontend: &mut impl Frontend,
) -> Result<()> {
    for step in plan.steps.iter().filter(|step| step.playbook.source().is_none()) {
        let file = options.checkout.join(step.playbook.file(&plan.release));
        ensure!(file.is_file(), "the playbook {} is missing", file.display());
    }
    ansible::check_keys(&plan.inventory)?;
    let mut runner = PlaybookRunner::new(options.clone(), &plan.release, store)?;
    ansible::check_version(&plan.release)?;
    runner.hide(ansible::open_vaults(plan)?);
    frontend.note(&format!("Log: {}", runner.log().display()));

    let (operation, digest) = (plan.operation.to_string(), digest(plan)?);
    // Resuming relaxes the checks. A create needs that only for the half cluster which it left itself.
    let earlier = store
        .unfinished()?
        .filter(|it| it.operation == operation && (it.began_empty || plan.operation != ClusterOperation::Create));
    // After a change to the file or the flags, the finished steps no longer did what is asked now.
    let resumed = earlier.as_ref().map(|earlier| if earlier.digest == digest { earlier.done } else { 0 });
    let observed = inspect(plan, &mut runner, store, frontend, resumed).await?;
    drift::check(plan, &observed, store.may_have_lost_vars(), &options.allowed_changes)?;
    let began_empty = earlier.map_or(observed.is_empty(), |earlier| earlier.began_empty);
    let mut progress = UnfinishedRun { operation, digest, done: resumed.unwrap_or(0), began_empty };
    if plan.operation.is_destructive() {
        let answer = options.cancel.run_until_cancelled(frontend.confirm(plan)).await;
        ensure!(answer == Some(true), "not confirmed, so nothing was changed; --yes skips the question");
    }
    if progress.done > 0 {
        frontend.note(&format!("Resuming at step {}.", progress.done + 1));
    }
    store.remember(&progress)?;
    if drift::configures(plan) {
        store.note_vars_are_whole()?;
    }

    let mut has_removed = false;
    for (index, step) in plan.remaining(progress.done) {
        if step.playbook == Playbook::RemoveNode && std::mem::replace(&mut has_removed, true) {
            // The last removal may have cost etcd more than one member.
            inspect(plan, &mut runner, store, frontend, Some(index)).await?;
        }
        let label = format!("Step {} of {}: {}", index + 1, plan.steps.len(), step.title);
        frontend.note(&label);
        let result = runner.run(step, |event| frontend.event(event)).await.and_then(|outcome| {
            ensure!(outcome.succeeded, "\n{}", outcome.reason());
            Ok(())
        });
        result.with_context(|| {
            format!("{label} did not finish (log: {}; the same command resumes here)", runner.log().display())
        })?;
        // An operation's last step is never recorded as done: the record is removed instead.
        if index + 1 < plan.steps.len() {
            progress.done = progress.done.max(index + 1);
            store.remember(&progress)?;
        }
    }
    store.finish()
}

async fn inspect(
    plan: &ClusterPlan,
    runner: &mut PlaybookRunner,
    store: &StateFolder,
    frontend: &mut impl Frontend,
    resumed: Option<usize>,
) -> Result<ObservedCluster> {
    let step = plan.step("Inspect the hosts", Playbook::Inspect);
    let outcome = runner.run(&step, |event| frontend.event(event)).await?;
    ensure!(outcome.succeeded || !outcome.failures.is_empty(), "cannot inspect the hosts:\n{}", outcome.reason());
    // The address of a host that is gone for good may be another machine's by now.
    let is_gone =
        |host| matches!(&plan.operation, ClusterOperation::Remove { hosts, offline: true } if hosts.contains(host));
    ansible::check_known(outcome.failures.values().filter(|failure| !is_gone(&failure.host)), store)?;
    let observed = ObservedCluster::new(outcome);
    safety::check(plan, &observed, resumed)?;
    Ok(observed)
}

fn digest(plan: &ClusterPlan) -> Result<String> {
    let mut hash = Sha256::new();
    for step in &plan.steps {
        let inputs =
            (step.playbook.file(&plan.release), &step.limit, &step.tags, &step.vars, step.inventory.to_json()?);
        hash.update(serde_json::to_vec(&inputs)?);
    }
    for host in plan.inventory.hosts().iter().filter(|_| plan.inventory.source().is_some()) {
        hash.update(serde_json::to_vec(&host.inherited.vars)?);
    }
    let mut hex = String::new();
    for byte in hash.finalize() {
        write!(hex, "{byte:02x}")?;
    }
    Ok(hex)
}
