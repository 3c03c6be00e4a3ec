//! The one list of kinds that `status` knows.

use yurt_api::{
    Kind, Record,
    gateway::{self, Gateway},
    kind, nodepool,
    rolloutpolicy::{self, RolloutPolicy},
    yurtappdaemon::{self, YurtAppDaemon},
    yurtappset,
    yurtstaticset::{self, YurtStaticSet},
};
use yurt_kubernetes::cached::node::{BY_POOL, Node};
use yurt_rollout::record;
use yurt_runtime::{Plan, View, Watch, cache::WatchSource};

use crate::{
    items::{
        bindings::{self, Binding},
        gateways, nodes,
        pools::{self, Pool},
        requests::{self, Request},
        workloads::{self, AppSet, DaemonSet, PlatformAdmin, Workload},
    },
    report::{Item, Reach},
    sites::SiteKind,
};

pub(crate) struct Topic {
    pub(crate) kind: &'static Kind,
    /// What users type, besides the kind and its plural.
    pub(crate) aliases: &'static [&'static str],
    pub(crate) sources: fn() -> Vec<WatchSource>,
    pub(crate) items: fn(&View<'_>) -> Vec<Item>,
    /// The controllers or reconcilers whose key is an object of this kind.
    pub(crate) planners: &'static [&'static str],
    /// Those whose key is a node's pool, or another object's namespace.
    pub(crate) shared_planners: &'static [&'static str],
    /// For a kind whose trouble is not in its status: what a plan says about an item.
    pub(crate) verdict: Option<fn(&mut Item, &Plan)>,
    /// The kinds that are shown beside one of its objects.
    pub(crate) related: &'static [&'static str],
    pub(crate) reach: Reach,
    /// For a workload whose planner tells where each site stands.
    pub(crate) sites: Option<SiteKind>,
}

fn all<R: Record>() -> WatchSource {
    Watch::<R>::all().into()
}

fn pools_and_nodes() -> Vec<WatchSource> {
    vec![all::<Pool>(), Watch::<Node>::all().index(&BY_POOL).into()]
}

impl Topic {
    const fn new(
        kind: &'static Kind,
        aliases: &'static [&'static str],
        sources: fn() -> Vec<WatchSource>,
        items: fn(&View<'_>) -> Vec<Item>,
    ) -> Self {
        Self {
            kind,
            aliases,
            sources,
            items,
            planners: &[],
            shared_planners: &[],
            verdict: None,
            related: &[],
            reach: Reach::Fleet,
            sites: None,
        }
    }

    const fn workload<W: Workload>(aliases: &'static [&'static str], planners: &'static [&'static str]) -> Self {
        Self {
            planners,
            sites: W::SITES,
            ..Self::new(W::KIND, aliases, || vec![all::<W>(), record::watch().into()], workloads::items::<W>)
        }
    }

    /// Reads a kind as kubectl does: singular, plural or short, in any letter case, with or without its group.
    pub(crate) fn named(typed: &str) -> Option<&'static Self> {
        let typed = typed.to_ascii_lowercase();
        let (name, group) = typed.split_once('.').unwrap_or((&typed, ""));
        TOPICS.iter().find(|Self { kind, aliases, .. }| {
            (group.is_empty() || group == kind.group)
                && [kind.name, kind.plural].iter().chain(*aliases).any(|known| known.eq_ignore_ascii_case(name))
        })
    }
}

pub(crate) static TOPICS: [Topic; 11] = [
    Topic {
        planners: &["siteautonomy", "hubleader-controller"],
        related: &[kind::NODE.name],
        ..Topic::new(Pool::KIND, &["np", "pool", "pools"], pools_and_nodes, pools::items)
    },
    Topic {
        planners: &["nodepool-attributes", "yurt-node-conversion-controller"],
        shared_planners: &["siteautonomy"],
        related: &[nodepool::KIND.name],
        ..Topic::new(kind::NODE, &["no"], pools_and_nodes, nodes::items)
    },
    Topic::workload::<AppSet>(yurtappset::DEFINITION.short_names, &["sets"]),
    Topic::workload::<YurtAppDaemon>(yurtappdaemon::DEFINITION.short_names, &["daemons"]),
    Topic::workload::<YurtStaticSet>(yurtstaticset::DEFINITION.short_names, &["yurtstaticsets"]),
    Topic::workload::<DaemonSet>(&["ds"], &["daemonsets"]),
    Topic { shared_planners: &["platforms"], ..Topic::workload::<PlatformAdmin>(&["pa"], &[]) },
    Topic {
        related: &["YurtAppSet", "YurtAppDaemon", "YurtStaticSet", "DaemonSet"],
        reach: Reach::Kind,
        ..Topic::new(
            rolloutpolicy::KIND,
            rolloutpolicy::DEFINITION.short_names,
            || vec![all::<RolloutPolicy>()],
            workloads::policies,
        )
    },
    Topic {
        planners: &["gateway-pickup"],
        verdict: Some(gateways::verdict),
        ..Topic::new(gateway::KIND, gateway::DEFINITION.short_names, || vec![all::<Gateway>()], gateways::items)
    },
    // Its planner needs dry runs and programs, and copies every reason into a condition.
    Topic::new(Binding::KIND, &["envbind", "binding", "bindings"], || vec![all::<Binding>()], bindings::items),
    Topic {
        planners: &["csr-approver-controller"],
        verdict: Some(requests::verdict),
        ..Topic::new(Request::KIND, &["csr"], || vec![all::<Request>()], requests::items)
    },
];

/// Every controller or reconciler that `status` consults.
pub fn planner_names() -> impl Iterator<Item = &'static str> {
    TOPICS.iter().flat_map(|topic| topic.planners.iter().chain(topic.shared_planners)).copied()
}
