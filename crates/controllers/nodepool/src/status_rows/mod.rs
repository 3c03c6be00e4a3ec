//! Pools and nodes in `yurt-manager status`.

mod nodes;
mod pools;
#[cfg(test)]
mod tests;

use yurt_api::{Record, kind};
use yurt_kubernetes::cached::node::{BY_POOL, Node};
use yurt_runtime::{Watch, cache::WatchSource, status_rows::StatusKind};

use self::pools::ListedPool;

pub(crate) const KINDS: &[StatusKind] = &[
    StatusKind {
        sources,
        listed_beside: &[kind::NODE],
        ..StatusKind::of::<ListedPool>(&["np", "pool", "pools"], 10, pools::rows)
    },
    StatusKind {
        sources,
        listed_beside: &[ListedPool::KIND],
        ..StatusKind::of::<Node>(&["node", "no"], 20, |view, _| nodes::rows(view))
    },
];

fn sources() -> Vec<WatchSource> {
    vec![Watch::<ListedPool>::all().into(), Watch::<Node>::all().index(&BY_POOL).into()]
}
