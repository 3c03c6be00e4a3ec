//! Lets a bounded number of nodes start.

use yurt_api::Object;
use yurt_records::{autonomy, node::Node};
use yurt_runtime::{Plan, View};

use crate::{
    Config, job,
    phase::{Direction, Phase},
    standing::{Standing, is_possible},
    takeover::Takeover,
};

pub(crate) fn plan(config: &Config, view: &View<'_>) -> Plan {
    let Some(takeover) = Takeover::find(config, view) else { return Plan::of(Takeover::record(config, view)) };
    let mut plan = Plan::new();
    let failed = Standing::Failed.nodes(view);
    let places = config.limit.saturating_sub(Standing::Running.nodes(view).len() + failed.len());

    let mut eligible = Standing::Waiting.nodes(view);
    eligible.retain(|node| {
        let busy = job::find(config, node.meta.name(), view).is_some_and(|job| job.outcome().is_none());
        is_possible(node, view) && !takeover.holds(node, view) && !is_offline(node) && !busy
    });
    if eligible.len() > places {
        plan.wait(format!("{} nodes wait under --max-node-conversions={}", eligible.len() - places, config.limit));
        for node in &failed {
            let cure = match job::find(config, node.meta.name(), view) {
                Some(job) => format!("delete Job {} to retry", job.meta.key),
                None => "have its Job and pod admitted".into(),
            };
            let message =
                format!("its failure keeps other nodes waiting; {cure}, or undo the change of its pool label");
            plan.warn(node, "ConversionsWaiting", message);
        }
    }
    let start = |node: &Object<Node>| Phase::Running(Direction::wanted(node)?).enter(node, None, view);
    plan.then_all(eligible.iter().take(places).filter_map(|node| start(node)).chain(takeover.prune(view)));
    plan
}

/// Such a node could not run its Job, and would keep the others waiting.
pub(crate) fn is_offline(node: &Node) -> bool {
    autonomy::silent_since(node).is_some()
}
