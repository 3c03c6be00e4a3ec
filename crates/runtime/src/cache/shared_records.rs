//! The records that several crates watch.
//!
//! The compiler builds a store and a decoder for a record in each crate that watches it, unless a crate that they all
//! import has built them already. Naming the records here keeps one copy of each in the binary.

use yurt_api::{
    nodepool::NodePool, platformadmin::PlatformAdmin, poolservice::PoolService, rolloutaction::RolloutAction,
    rolloutpolicy::RolloutPolicy, yurtappdaemon::YurtAppDaemon, yurtappoverrider::YurtAppOverrider,
    yurtappset::YurtAppSet, yurtstaticset::YurtStaticSet,
};
use yurt_kubernetes::cached::{config_map::ConfigMap, lease::Lease, node::Node, pod::Pod, service::Service};

use super::{Selection, WatchSource};

#[used]
static SHARED_RECORDS: &[fn(Selection) -> WatchSource] = &[
    WatchSource::of::<ConfigMap>,
    WatchSource::of::<Lease>,
    WatchSource::of::<Node>,
    WatchSource::of::<NodePool>,
    WatchSource::of::<PlatformAdmin>,
    WatchSource::of::<Pod>,
    WatchSource::of::<PoolService>,
    WatchSource::of::<RolloutAction>,
    WatchSource::of::<RolloutPolicy>,
    WatchSource::of::<Service>,
    WatchSource::of::<YurtAppDaemon>,
    WatchSource::of::<YurtAppOverrider>,
    WatchSource::of::<YurtAppSet>,
    WatchSource::of::<YurtStaticSet>,
];
