//! YurtStaticSet: upgrades static pods, such as yurthub, by swapping their manifest on each node.
//!
//! `plan` is the entry point. It gathers the set's pods (`node_pods`), finds the hash of the template (`revision`), and
//! publishes the `manifest` in ConfigMaps (`config_map`). `rolling` then chooses the nodes that get a `worker`, and `status`
//! reports the result and any `failed_workers`.
//! A pod that carries no hash is compared with the template by content (`pod_digest`, `mirror`,
//! `pull_policy`). `admission` refuses the faults that `spec` finds.

mod admission;
mod checks;
mod config_map;
mod failed_workers;
mod manifest;
mod mirror;
mod node_pods;
mod plan;
mod pod_digest;
mod pull_policy;
mod reasons;
mod revision;
mod rolling;
mod spec;
mod status;
mod status_rows;
#[cfg(test)]
mod tests;
mod worker;

use anyhow::Result;
use yurt_api::{
    kind::{CONFIG_MAP, POD},
    reason::Reports,
    yurtstaticset::{DEFINITION, KIND, YurtStaticSet},
};
use yurt_kubernetes::cached::{
    config_map::ConfigMap,
    node::{Node, pool_of},
    pod::{self, Pod},
};
use yurt_node_upgrade::{PODS_BY_CONTROLLER, static_set_of};
use yurt_pre_pull::PrePuller;
use yurt_runtime::{
    Controller, CustomKinds, Declaration, Enqueue, Grant, ManagerSettings, Reconciler, Registration, Verb, View, Watch,
    checks::Check, status_rows::Explains, status_rows::StatusKind,
};

use self::{plan::StaticSetPlanner, pod_digest::PodDigestCache};

pub const CONTROLLERS: &[Registration] = &[Registration::of::<YurtStaticSetController>()];

struct YurtStaticSetController;

#[derive(clap::Args)]
struct Flags {
    /// The image of the pods that change files on a node
    #[arg(long, value_name = "IMAGE", default_value = yurt_runtime::flags::NODE_SERVANT_IMAGE)]
    node_servant_image: String,
}

impl Controller for YurtStaticSetController {
    const NAME: &'static str = "yurt-static-set-controller";
    const ALIASES: &'static [&'static str] = &["yurtstaticset"];
    const ABOUT: &'static str = "Upgrades static pods, such as yurthub, on every node that runs them";
    const WORKERS: Option<(&'static str, u16)> = Some(("yurtstaticset", 3));
    const DEFINES: CustomKinds = &[&DEFINITION];
    const REPORTS: &'static [&'static Reports] = &[
        reasons::REPORTS,
        yurt_node_upgrade::reasons::REPORTS,
        yurt_rollout::reasons::REPORTS,
        yurt_api::condition::REPORTS,
    ];
    const CHECKS: &'static [Check] = checks::CHECKS;
    const STATUS_KINDS: &'static [StatusKind] = status_rows::KINDS;
    type Flags = Flags;

    fn declare(flags: Flags, _: &ManagerSettings) -> Result<Declaration> {
        let pre_puller = PrePuller::default();
        let planner = StaticSetPlanner {
            worker_image: flags.node_servant_image.trim().to_owned(),
            digest_cache: PodDigestCache::default(),
            pre_puller: pre_puller.clone(),
        };
        let pods = Watch::<Pod>::all().index(&node_pods::BY_SET).index(&PODS_BY_CONTROLLER).index(&pod::BY_NODE);
        let config_maps = Watch::<ConfigMap>::only(config_map::selection()).index(&config_map::BY_CONTROLLER);
        let reconciler = Reconciler::new("yurtstaticsets", move |key, view| planner.plan(key, view))
            .explains(Explains::Object(yurt_api::yurtstaticset::KIND))
            .watch(Watch::<YurtStaticSet>::all().enqueues_itself())
            .watch(config_maps.enqueues_controller(KIND))
            .watch(
                pods.enqueues(|delta, view, enqueue| delta.both().for_each(|pod| enqueue_set_of(pod, view, enqueue))),
            )
            .watch(Watch::<Node>::all().enqueues(|delta, view, enqueue| {
                if let Some(node) =
                    delta.both().next().filter(|_| delta.changes(|it| (it.is_ready(), pool_of(&it.meta))))
                {
                    view.find(&pod::BY_NODE, node.meta.name())
                        .iter()
                        .for_each(|pod| enqueue_set_of(pod, view, enqueue));
                }
            }));
        Ok(yurt_rollout::declare(PrePuller::declare(Declaration::new()))
            .reconciler(yurt_rollout::watch(pre_puller.watch(reconciler, KIND), KIND))
            .hook(admission::mutating())
            .hook(yurt_warnings::for_static_set(admission::validating()))
            .may(Grant::new(&[Verb::Get], KIND))
            .may(Grant::status(KIND))
            .may(Grant::owner(KIND))
            .may(Grant::new(&[Verb::Get, Verb::Create, Verb::Patch, Verb::Delete], CONFIG_MAP))
            .may(Grant::new(&[Verb::Get, Verb::Create, Verb::Delete], POD))
            .may(Grant::status(POD))
            .may(Grant::new(&[Verb::Create], admission::POD_TEMPLATE)))
    }
}

/// Most static pods, such as those of a control plane, have no set.
fn enqueue_set_of(pod: &yurt_api::Object<Pod>, view: &View<'_>, enqueue: &mut Enqueue) {
    enqueue.controller_of(&pod.meta, KIND);
    enqueue.all(static_set_of(pod).filter(|set| view.get::<YurtStaticSet>(set).is_some()));
}
