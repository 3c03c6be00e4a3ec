//! Which nodes of a site are alive. This goes by their conditions, so a restart or a lost watch cannot change it.

use std::sync::Arc;

use yurt_api::{Meta, Object, keys::AUTONOMY_THRESHOLD};
use yurt_kubernetes::cached::node::{self, Node};
use yurt_runtime::View;

const DEFAULT_PERCENT: usize = 35;

/// `None` if the annotation cannot be used.
pub(super) fn threshold(pool: &Meta) -> Option<usize> {
    match pool.annotations.get(AUTONOMY_THRESHOLD).map(str::trim) {
        None | Some("") => Some(DEFAULT_PERCENT),
        Some(text) => text.trim_end_matches('%').trim_end().parse().ok().filter(|it| (1..=100).contains(it)),
    }
}

pub(super) struct SiteNodes {
    pub(super) percent: usize,
    /// A node that reports a fault is among them: its link works.
    pub(super) alive: Vec<Arc<Object<Node>>>,
    silent: Vec<Arc<Object<Node>>>,
}

impl SiteNodes {
    pub(super) fn of(pool: &Meta, view: &View<'_>) -> Self {
        // A node that has only just registered says nothing about the link yet.
        let members = view.find(&node::BY_POOL, pool.name()).into_iter().filter(|it| it.condition("Ready").is_some());
        let (silent, alive) = members.partition(|node| yurt_autonomy::silent_since(node).is_some());
        Self { percent: threshold(pool).unwrap_or(DEFAULT_PERCENT), alive, silent }
    }

    /// Whether this many live nodes are enough to show that the link works.
    pub(super) fn is_quorum(&self, nodes: usize) -> bool {
        nodes * 100 >= self.percent * (self.alive.len() + self.silent.len())
    }

    pub(super) fn is_dark(&self) -> bool {
        !self.is_quorum(self.alive.len())
    }

    /// Those that report that they are not Ready.
    pub(super) fn faulty(&self) -> impl Iterator<Item = &Arc<Object<Node>>> {
        self.alive.iter().filter(|node| yurt_autonomy::reports_fault(node))
    }

    /// The silent nodes that the site has not released.
    pub(super) fn held(&self) -> impl Iterator<Item = &Arc<Object<Node>>> {
        self.silent.iter().filter(|node| !yurt_autonomy::is_released(node))
    }

    pub(super) fn released(&self) -> impl Iterator<Item = &Arc<Object<Node>>> {
        self.silent.iter().filter(|node| yurt_autonomy::is_released(node))
    }
}
