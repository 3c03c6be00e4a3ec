//! Keeps node pools: which nodes belong to each, and what those nodes get from it.
//!
//! - [`membership`] writes a pool's status.
//! - [`attributes`] gives each node its pool's labels, annotations and taints.
//! - [`buckets`] lists a pool's nodes in NodeBuckets, which yurthub reads.
//! - [`pool_admission`] and [`node_admission`] are the webhooks. Both check autonomy annotations with
//!   [`autonomy_values`].
//! - [`self_edits`] stops a node from moving itself to another pool with its own credentials.

mod attributes;
mod autonomy_values;
mod buckets;
mod checks;
mod membership;
mod node_admission;
mod pool_admission;
mod reasons;
mod self_edits;
mod status_rows;
#[cfg(test)]
mod tests;

use anyhow::Result;
use yurt_api::{kind::NODE, nodebucket, nodepool, reason::Reports};
use yurt_runtime::{
    Controller, ControllerRole, CustomKinds, Declaration, Grant, ManagerSettings, Registration, Verb, checks::Check,
    status_rows::StatusKind,
};

pub const CONTROLLERS: &[Registration] =
    &[Registration::of::<Pools>(), Registration::of::<Buckets>(), Registration::of::<NodeWebhooks>()];

struct Pools;

#[derive(clap::Args)]
struct PoolFlags {
    /// Give each pool's labels, annotations and taints to its nodes
    #[arg(long, default_value_t = true)]
    enable_sync_nodepool_configurations: bool,
}

impl Controller for Pools {
    const NAME: &'static str = "nodepool-controller";
    const ALIASES: &'static [&'static str] = &["nodepool"];
    const ABOUT: &'static str = "Counts each pool's nodes and gives them its labels, annotations and taints";
    const WORKERS: Option<(&'static str, u16)> = Some(("nodepool", 3));
    const DEFINES: CustomKinds = &[&nodepool::DEFINITION];
    const REPORTS: &'static [&'static Reports] = &[reasons::REPORTS, yurt_api::condition::REPORTS];
    const CHECKS: &'static [Check] = checks::POOL_CHECKS;
    const STATUS_KINDS: &'static [StatusKind] = status_rows::KINDS;
    type Flags = PoolFlags;

    fn declare(flags: PoolFlags, settings: &ManagerSettings) -> Result<Declaration> {
        let declaration = Declaration::new()
            .reconciler(membership::reconciler())
            .may(Grant::status(nodepool::KIND))
            .gauge(membership::NODES)
            .hook(pool_admission::defaulting())
            .hook(yurt_warnings::for_pool(pool_admission::validation()))
            .may(Grant::new(&[Verb::List], NODE));
        let sync = flags.enable_sync_nodepool_configurations;
        Ok(if sync { attributes::declare(declaration, &settings.namespace) } else { declaration })
    }
}

struct Buckets;

#[derive(clap::Args)]
struct BucketFlags {
    /// The most nodes to put in one NodeBucket
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..))]
    max_nodes_per_bucket: u32,
}

impl Controller for Buckets {
    const NAME: &'static str = "node-bucket-controller";
    const ALIASES: &'static [&'static str] = &["nodebucket"];
    const ABOUT: &'static str = "Lists each pool's nodes in NodeBuckets, which yurthub reads";
    const WORKERS: Option<(&'static str, u16)> = Some(("node-bucket", 3));
    const DEFINES: CustomKinds = &[&nodebucket::DEFINITION];
    type Flags = BucketFlags;

    fn declare(flags: BucketFlags, _: &ManagerSettings) -> Result<Declaration> {
        Ok(Declaration::new()
            .reconciler(buckets::reconciler(flags.max_nodes_per_bucket.try_into()?))
            .may(Grant::new(&[Verb::Create, Verb::Patch, Verb::Delete], nodebucket::KIND))
            .may(Grant::owner(nodepool::KIND)))
    }
}

struct NodeWebhooks;

impl Controller for NodeWebhooks {
    const NAME: &'static str = "node";
    const ABOUT: &'static str = "Admits nodes to pools, and guards the labels that record it";
    const ROLE: ControllerRole = ControllerRole::IndependentWebhook;
    const CHECKS: &'static [Check] = checks::NODE_CHECKS;
    type Flags = PoolFlags;

    fn declare(flags: PoolFlags, settings: &ManagerSettings) -> Result<Declaration> {
        let gives_attributes = flags.enable_sync_nodepool_configurations && settings.controllers.contains(&Pools::NAME);
        Ok(self_edits::policy::declare(Declaration::new())
            .hook(node_admission::defaulting(settings, gives_attributes))
            .hook(node_admission::validation(settings))
            .hook(node_admission::status_validation(settings))
            .may(Grant::new(&[Verb::Get], nodepool::KIND)))
    }
}
