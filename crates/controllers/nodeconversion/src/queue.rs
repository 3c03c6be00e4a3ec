//! Lets a bounded number of nodes start.

use yurt_api::Object;
use yurt_records::node::{Node, Truth};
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
    let (running, failed) = (Standing::Running.nodes(view).len(), Standing::Failed.nodes(view).len());
    let places = config.limit.saturating_sub(running + failed);

    let mut eligible = Standing::Waiting.nodes(view);
    eligible.retain(|node| {
        let busy = job::find(config, node.meta.name(), view).is_some_and(|job| job.outcome().is_none());
        is_possible(node, view) && !takeover.holds(node, view) && !is_offline(node) && !busy
    });
    if eligible.len() > places {
        let (waiting, limit) = (eligible.len() - places, config.limit);
        plan.wait(format!(
            "{waiting} nodes wait under --max-node-conversions={limit}; {failed} failed and keep their places"
        ));
    }
    let start = |node: &Object<Node>| Phase::Running(Direction::wanted(node)?).enter(node, None, view);
    plan.then_all(eligible.iter().take(places).filter_map(|node| start(node)).chain(takeover.prune(view)));
    plan
}

/// Such a node could not run its Job, and would keep the others waiting.
pub(crate) fn is_offline(node: &Node) -> bool {
    node.condition("Ready").is_some_and(|ready| ready.status == Truth::Unknown)
}
