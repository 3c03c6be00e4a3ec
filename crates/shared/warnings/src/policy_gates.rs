//! Freezes, tolerances and checks that will not do what they seem to.

use jiff::tz::{self, TimeZone};
use yurt_api::{
    nodepool::NodePool,
    rolloutpolicy::{Check, Freeze, RolloutPolicy},
};
use yurt_rollout::{ParsedPolicy, action::DayOrTime};
use yurt_runtime::{ObjectEdit, View};

use crate::MAX_WARNINGS;

/// Without `by` or `without`, these give one value that has no label.
const AGGREGATIONS: [&str; 6] = ["sum", "avg", "min", "max", "count", "quantile"];
/// Each can bring labels into a result that the query does not name.
const LABEL_KEEPERS: [&str; 4] = ["without", "group_left", "group_right", "or"];

pub(crate) fn past_freezes(ObjectEdit { new, old }: &ObjectEdit<RolloutPolicy>, view: &View<'_>) -> Vec<String> {
    // A pool may be in any time zone, and a day ends last in this one.
    let last_zone = TimeZone::fixed(tz::offset(-12));
    let is_over = |freeze: &Freeze| freeze.to.parse().is_ok_and(|to: DayOrTime| to.end(&last_zone) <= view.now());
    let is_stored = |freeze: &Freeze| old.as_ref().is_some_and(|old| old.spec.freezes.contains(freeze));
    let past = new.spec.freezes.iter().enumerate().filter(|(_, freeze)| !is_stored(freeze) && is_over(freeze));
    past.take(MAX_WARNINGS)
        .map(|(index, _)| format!("spec.freezes[{index}] is over, so it holds nothing; check its year, or remove it"))
        .collect()
}

pub(crate) fn idle_tolerances(edit: &ObjectEdit<RolloutPolicy>, view: &View<'_>) -> Vec<String> {
    let pools = view.list::<NodePool>();
    newly_found(edit, |_, policy| {
        let warning = |(wave, size)| {
            format!("maxFailedPools of wave {wave:?} rounds down to 0 of its {size} pools; give a number, such as 1")
        };
        policy.idle_tolerances(&pools).map(warning).collect()
    })
}

pub(crate) fn weak_checks(edit: &ObjectEdit<RolloutPolicy>) -> Vec<String> {
    newly_found(edit, |written, policy| {
        let blind = written.spec.checks.iter().filter(|check| drops_pool_label(check)).map(|check| {
            let (name, label) = (check.name.trim(), check.pool_label.trim());
            format!("check {name:?} will have no data, because its query drops the poolLabel; add `by ({label})`")
        });
        let hasty = policy.hasty_checks().map(|name| {
            format!(
                "no wave soaks for the interval of check {name:?}, so one reading passes a site just after it turns \
                 ready; give a wave a longer soak"
            )
        });
        blind.chain(hasty).collect()
    })
}

fn drops_pool_label(check: &Check) -> bool {
    let label = check.pool_label.trim();
    let mut words = check.query.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty());
    let is_among = |word: &str, all: &[&str]| all.iter().any(|one| one.eq_ignore_ascii_case(word));
    !label.is_empty()
        && words.next().is_some_and(|first| is_among(first, &AGGREGATIONS))
        && !check.query.contains(label)
        && !words.any(|word| is_among(word, &LABEL_KEEPERS))
}

/// The warnings that the policy draws now, and did not as it is stored.
fn newly_found(
    ObjectEdit { new, old }: &ObjectEdit<RolloutPolicy>,
    find: impl Fn(&RolloutPolicy, &ParsedPolicy) -> Vec<String>,
) -> Vec<String> {
    let of = |written: &RolloutPolicy| ParsedPolicy::parse(&written.spec).map(|policy| find(written, &policy)).ok();
    let before = old.as_deref().and_then(of).unwrap_or_default();
    of(new).into_iter().flatten().filter(|warning| !before.contains(warning)).take(MAX_WARNINGS).collect()
}
