//! Lets a bounded number of nodes start, and one of a pool at a time.

use std::collections::BTreeSet;

use anyhow::Result;
use yurt_api::Object;
use yurt_kubernetes::cached::node::Node;
use yurt_runtime::{Plan, View};

use crate::{
    ConversionSettings, job, last_pool,
    phase::{ConversionDirection, ConversionPhase},
    queue_state::{ConversionQueueState, is_possible},
    reasons,
    takeover::{self, UnconvertedNodes},
};

pub(crate) fn plan(settings: &ConversionSettings, view: &View<'_>) -> Result<Plan> {
    let Some(unconverted) = UnconvertedNodes::read(settings, view) else {
        return takeover::adopt(settings, view).map(Plan::of);
    };
    let mut plan = Plan::new();
    let (running, failed) = (ConversionQueueState::Running.nodes(view), ConversionQueueState::Failed.nodes(view));
    let places = settings.limit.saturating_sub(running.len() + failed.len());

    let mut eligible = ConversionQueueState::Waiting.nodes(view);
    eligible.retain(|node| {
        let busy = job::find(settings, node.meta.name(), view).is_some_and(|job| job.result().is_none());
        is_possible(node, view) && !unconverted.holds(node, view) && !is_offline(node) && !busy
    });
    // Nodes whose pool is unknown may all be of one, so they take turns too.
    let mut busy_pools: BTreeSet<_> = running.iter().chain(&failed).map(|node| last_pool::of(node)).collect();
    let (next, later): (Vec<_>, Vec<_>) = eligible.iter().partition(|node| busy_pools.insert(last_pool::of(node)));

    let lacks_places = next.len() > places;
    if lacks_places {
        plan.wait(
            reasons::CONVERSION_QUEUED,
            format!("{} nodes wait under --max-node-conversions={}", next.len() - places, settings.limit),
        );
    }
    if !later.is_empty() {
        plan.wait(reasons::CONVERSION_QUEUED, format!("{} nodes wait for another node of their pool", later.len()));
    }
    for node in &failed {
        if lacks_places || later.iter().any(|waiting| last_pool::of(waiting) == last_pool::of(node)) {
            plan.warn(node, reasons::CONVERSIONS_WAITING, how_to_go_on(settings, node, view));
        }
    }
    let start =
        |node: &Object<Node>| ConversionPhase::Running(ConversionDirection::wanted(node)?).enter(node, None, view);
    plan.then_all(next.iter().take(places).filter_map(|node| start(node)).chain([unconverted.prune(view)]));
    Ok(plan)
}

fn how_to_go_on(settings: &ConversionSettings, failed: &Object<Node>, view: &View<'_>) -> String {
    let cure = match job::find(settings, failed.meta.name(), view) {
        Some(job) => format!("delete Job {} to retry", job.meta.key),
        None => "have its Job and pod admitted".into(),
    };
    format!("its failure keeps other nodes waiting; {cure}, or undo the change of its pool label")
}

/// Such a node could not run its Job, and would keep the others waiting.
pub(crate) fn is_offline(node: &Node) -> bool {
    yurt_autonomy::silent_since(node).is_some()
}
