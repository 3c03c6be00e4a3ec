//! Tells of a check whose source the manager does not have, before a rollout waits for it.

use yurt_api::{
    Object,
    rolloutpolicy::{self, RolloutPolicy},
};
use yurt_runtime::checks::{AppliesWhen, CannotCheck, Check, CheckFindings, CheckResult, ClusterSnapshot, ListRequest};

use super::flags::{self, SOURCE_FLAG};

const POLICIES: ListRequest = ListRequest::all(rolloutpolicy::KIND);

pub(crate) const DOCTOR_CHECK: Check =
    Check::new("metric-sources", 190, AppliesWhen::ControllerRuns("rollout-policy-controller"), metric_sources)
        .reading(&[POLICIES]);

/// They do not list the manager's sources, because anyone who reaches the webhook gets an answer.
pub(super) fn warnings(policy: &Object<RolloutPolicy>, is_known: &dyn Fn(&str) -> bool) -> Vec<String> {
    let warning = |(index, source)| {
        format!(
            "spec.checks[{index}].source: the manager has no --{SOURCE_FLAG} called {source}, so this check will have no \
             data and hold every rollout; correct the name, or ask an administrator to add the source"
        )
    };
    unknown(policy, is_known).map(warning).collect()
}

fn metric_sources(cluster: &ClusterSnapshot, found: &mut CheckFindings) -> CheckResult {
    let mut policies = cluster.list::<RolloutPolicy>(&POLICIES)?;
    policies.retain(|policy| !policy.spec.checks.is_empty());
    if policies.is_empty() {
        return Ok(());
    }
    let deployed = cluster.deployed_flags.clone()?;
    let deployed = deployed.ok_or_else(|| CannotCheck("no Deployment tells the manager's flags".into()))?;
    let is_known = |name: &str| deployed.values(SOURCE_FLAG).filter_map(flags::split).any(|(known, _)| known == name);
    let lacking = policies.iter().flat_map(|policy| {
        unknown(policy, &is_known).map(|(_, source)| format!("{} (source {source})", POLICIES.title(&policy.meta)))
    });
    found.warn(
        "These policies have a check whose source the manager does not have, so their rollouts wait for data",
        lacking,
        "Correct the check's source, or add it to the chart's value metricSources.",
    );
    Ok(())
}

/// The position and the source of each such check.
fn unknown(policy: &Object<RolloutPolicy>, is_known: &dyn Fn(&str) -> bool) -> impl Iterator<Item = (usize, String)> {
    let sources = policy.spec.checks.iter().map(|check| check.source.trim().to_lowercase());
    sources.enumerate().filter(|(_, source)| yurt_api::names::is_dns_label(source) && !is_known(source))
}
