//! Installs yurthub on a node that joins an Edge pool, and removes it from one that leaves, by a Job on that node.
//!
//! The [`queue`] decides which nodes may start, going by their [`queue_state`], and says so by setting their [`phase`].
//! It skips the nodes that [`takeover`] holds back, and [`last_pool`] says which pool a departed node counts for. From
//! there, [`node_planner`] takes each node through the same steps: [`render`] the Job, try it in a [`dry_run`],
//! [`cordon`] the node, follow the [`job`] and record its result.

mod checks;
mod cordon;
mod dry_run;
mod job;
mod last_pool;
mod node_planner;
mod phase;
mod queue;
mod queue_state;
mod reasons;
mod render;
mod takeover;
#[cfg(test)]
mod tests;

use std::time::Duration;

use anyhow::{Result, ensure};
use yurt_api::{
    Key,
    keys::CONVERSION_NODE,
    kind::{JOB, NODE},
    nodepool::{self, NodePool},
    reason::Reports,
};
use yurt_kubernetes::cached::node::{BY_POOL, Node};
use yurt_runtime::{
    Controller, CustomKinds, Declaration, Grant, ManagerSettings, Reconciler, Registration, Selection, Verb, Watch,
    checks::Check, flags, status_rows::Explains,
};
use yurt_takeover::ConfigMapRecord;

use crate::{
    job::Job,
    phase::{ConversionDirection, ConversionPhase},
    queue_state::{BY_QUEUE_STATE, ConversionQueueState},
};

pub const CONTROLLERS: &[Registration] = &[Registration::of::<NodeConversion>()];

#[derive(clap::Args)]
struct Flags {
    /// The image of the Jobs and pods that change a node
    #[arg(long, value_name = "IMAGE", default_value = flags::NODE_SERVANT_IMAGE)]
    node_servant_image: String,

    /// How many nodes may be converting, reverting or stopped by a failure at once, each in another pool; 0 starts none
    #[arg(long, value_name = "N", default_value_t = 3)]
    max_node_conversions: usize,

    /// How long a node's conversion or revert may take, pulling the image included
    #[arg(long, value_name = "DURATION", default_value = "30m", value_parser = flags::duration)]
    node_conversion_deadline: Duration,
}

#[derive(Clone)]
struct ConversionSettings {
    namespace: String,
    image: String,
    limit: usize,
    deadline: Duration,
    takeover: ConfigMapRecord,
}

struct NodeConversion;

impl Controller for NodeConversion {
    const NAME: &'static str = "yurt-node-conversion-controller";
    const ALIASES: &'static [&'static str] = &["yurtnodeconversion"];
    const ABOUT: &'static str = "Installs yurthub on nodes that join an Edge pool, and removes it when they leave";
    const WORKERS: Option<(&'static str, u16)> = Some(("yurtnodeconversion", 3));
    const DEFINES: CustomKinds = &[&nodepool::DEFINITION];
    const REPORTS: &'static [&'static Reports] = &[reasons::REPORTS, yurt_api::node_conversion::REPORTS];
    const CHECKS: &'static [Check] = checks::CHECKS;
    type Flags = Flags;

    fn declare(flags: Flags, settings: &ManagerSettings) -> Result<Declaration> {
        let (namespace, image) = (&settings.namespace, flags.node_servant_image.trim());
        ensure!(
            !image.is_empty(),
            "--node-servant-image is empty; name an image, or add -yurtnodeconversion to --controllers"
        );
        let (limit, deadline) = (flags.max_node_conversions, flags.node_conversion_deadline);
        ensure!(deadline.as_secs() > 0, "--node-conversion-deadline must be at least 1s");
        let takeover = takeover::record(namespace);
        let conversion = ConversionSettings {
            namespace: namespace.clone(),
            image: image.into(),
            limit,
            deadline,
            takeover: takeover.clone(),
        };
        Ok(takeover.grant(
            Declaration::new()
                .reconciler(queue_reconciler(conversion.clone()))
                .reconciler(node_reconciler(conversion))
                .gauge(queue_state::GAUGE)
                .may(Grant::new(&[Verb::Get, Verb::Patch], NODE))
                .may(Grant::status(NODE))
                .may(Grant::new(&[Verb::Create, Verb::Patch, Verb::Delete], JOB).in_namespace(namespace))
                .may(dry_run::grant(namespace)),
        ))
    }
}

fn jobs(settings: &ConversionSettings) -> Watch<Job> {
    Watch::only(Selection::all().in_namespace(&settings.namespace).with_label(CONVERSION_NODE))
}

/// It has one key for the whole cluster, so that two plans cannot together start more nodes than the limit.
fn queue_reconciler(settings: ConversionSettings) -> Reconciler {
    let key = || Key::cluster("queue");
    let nodes = Watch::<Node>::all().index(&BY_QUEUE_STATE).enqueues(move |delta, _, enqueue| {
        if delta.both().any(|node| ConversionQueueState::of(node).is_some()) {
            enqueue.key(key());
        }
    });
    let pools = Watch::<NodePool>::all().enqueues(move |delta, _, enqueue| {
        if delta.changes(queue_state::pool_inputs) {
            enqueue.key(key());
        }
    });
    let jobs = jobs(&settings).enqueues(move |_, _, enqueue| enqueue.key(key()));
    let record = settings.takeover.watch().enqueues(move |_, _, enqueue| enqueue.key(key()));
    Reconciler::new("node-conversion-queue", move |_, view| queue::plan(&settings, view))
        .explains(Explains::AlsoObject(yurt_api::kind::NODE))
        .starts_with(key())
        .watch(nodes)
        .watch(pools)
        .watch(jobs)
        .watch(record)
}

fn node_reconciler(settings: ConversionSettings) -> Reconciler {
    let nodes = Watch::<Node>::all().index(&BY_POOL).enqueues(|delta, _, enqueue| {
        let involved = delta
            .both()
            .filter(|node| ConversionDirection::wanted(node).is_some() || ConversionPhase::of(node).is_some());
        enqueue.all(involved.map(|node| node.meta.key.clone()));
    });
    let pools = Watch::<NodePool>::all().enqueues(|delta, view, enqueue| {
        if delta.changes(queue_state::pool_inputs) {
            let members = delta.both().flat_map(|pool| view.find(&BY_POOL, pool.meta.name()));
            enqueue.all(
                members.filter(|node| ConversionDirection::wanted(node).is_some()).map(|node| node.meta.key.clone()),
            );
        }
    });
    let jobs =
        jobs(&settings).enqueues(|delta, _, enqueue| enqueue.all(delta.both().map(|job| Key::cluster(job.node()))));
    let record = settings.takeover.watch().enqueues(|delta, _, enqueue| {
        let appeared = delta.new.filter(|_| delta.old.is_none());
        enqueue.all(appeared.into_iter().flat_map(|record| record.data.keys()).map(|node| Key::cluster(node)));
    });
    Reconciler::new(NodeConversion::NAME, move |key, view| node_planner::plan(&settings, key, view))
        .explains(Explains::AlsoObject(yurt_api::kind::NODE))
        .watch(nodes)
        .watch(pools)
        .watch(jobs)
        .watch(record)
}
