//! Hub leaders: the nodes whose yurthub fetches a pool's shared resources once, for all its members.
//!
//! One controller elects them, one tells each pool's yurthubs through a ConfigMap, and one keeps the ClusterRole that
//! lets leaders read those resources.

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
