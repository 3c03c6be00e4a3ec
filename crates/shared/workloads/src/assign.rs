//! Which of an app's workloads serves which pool, and which are to go.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use foldhash::HashMap;
use yurt_api::{Object, nodepool::NodePool, yurtappset::v1alpha1};
use yurt_runtime::View;

use crate::{App, workload::ChildWorkload};

#[derive(Default)]
pub(crate) struct PoolAssignment<'a> {
    /// The one workload of each chosen pool, in their order.
    pub(crate) kept: Vec<Option<&'a ChildWorkload>>,
    /// The pools that still exist and are not chosen, with their workloads. A policy may hold these.
    pub(crate) leaving: Vec<(Arc<Object<NodePool>>, Vec<&'a ChildWorkload>)>,
    /// These go at once, for the reason given.
    pub(crate) unwanted: Vec<(&'a ChildWorkload, String)>,
    /// Made for a v1alpha1 topology entry that does not stand for exactly one existing pool.
    pub(crate) strays: Vec<&'a ChildWorkload>,
    /// The pools in which strays run.
    pub(crate) covered: BTreeSet<String>,
}

pub(crate) fn assign<'a>(
    app: &App<'_>,
    children: &'a [ChildWorkload],
    chosen: &[Arc<Object<NodePool>>],
    view: &View<'_>,
) -> PoolAssignment<'a> {
    let positions: HashMap<&str, usize> = chosen.iter().map(|pool| pool.meta.name()).zip(0..).collect();
    let topology = v1alpha1::topology_of(app.meta);
    let mut assignment = PoolAssignment { kept: vec![None; chosen.len()], ..PoolAssignment::default() };
    let mut unchosen = BTreeMap::<&str, Vec<&ChildWorkload>>::new();
    for child in children {
        let (pool, position) = (child.pool(), positions.get(child.pool()));
        let entry = topology.iter().find(|entry| entry.name == pool && entry.pools() != [pool]);
        if (position.is_none() || entry.is_some()) && app.is_legacy(child.meta()) {
            assignment.strays.push(child);
            assignment.covered.extend(entry.into_iter().flat_map(v1alpha1::TopologyPool::pools).cloned());
        } else if let Some(position) = position {
            assignment.keep_the_better(*position, child);
        } else if !child.meta().terminating {
            unchosen.entry(pool).or_default().push(child);
        }
    }
    for (name, children) in unchosen {
        match view.get::<NodePool>(name) {
            Some(pool) => assignment.leaving.push((pool, children)),
            None => assignment.unwanted.extend(children.into_iter().map(|child| (child, not_chosen(name)))),
        }
    }
    assignment
}

pub(crate) fn not_chosen(pool: &str) -> String {
    format!("pool {pool} is not chosen")
}

impl<'a> PoolAssignment<'a> {
    fn keep_the_better(&mut self, position: usize, child: &'a ChildWorkload) {
        let Some(other) = self.kept[position].replace(child) else { return };
        let mut both = [child, other];
        both.sort_by_key(|it| (it.meta().terminating, !it.is_ready(), it.meta().created, &it.meta().key));
        let [better, worse] = both;
        self.kept[position] = Some(better);
        if !worse.meta().terminating {
            self.unwanted.push((worse, format!("pool {} already has a workload", worse.pool())));
        }
    }
}
