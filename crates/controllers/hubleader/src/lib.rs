//! Keeps hub leaders: the nodes whose yurthub fetches a pool's shared resources once, for all its nodes.
//!
//! There are three controllers. [`election`] elects the leaders, [`config`] tells each pool's yurthubs through a
//! ConfigMap, and [`rbac`] keeps the ClusterRole that lets leaders read those resources. [`scope`] says which resources
//! can be shared at all.

mod checks;
mod config;
mod election;
mod rbac;
mod reasons;
mod scope;
#[cfg(test)]
mod tests;

use yurt_runtime::Registration;

pub const CONTROLLERS: &[Registration] = &[
    Registration::of::<election::HubLeader>(),
    Registration::of::<config::HubLeaderConfig>(),
    Registration::of::<rbac::HubLeaderRbac>(),
];
