//! Applies the overrides to a stored Endpoints or EndpointSlice that no longer agrees with them. The key is that
//! object.

use std::time::Duration;

use anyhow::Result;
use yurt_api::{Key, Object, json::merge_diff, nodepool::NodePool, time::after};
use yurt_kubernetes::cached::{
    endpoints,
    node::{self, Node},
    pod::{self, Pod},
};
use yurt_runtime::{Change, Enqueue, ObjectRef, Plan, Reconciler, View, Watch};

use super::{
    listing::EndpointListing,
    overrides::{OverrideTrigger, ReadinessOverrides},
};

/// A replica whose cache is behind may undo our write in its webhook, and then no change enqueues us.
const RECHECK: Duration = Duration::from_secs(5);

pub(super) fn reconciler<F: EndpointListing>() -> Reconciler {
    let listings = Watch::<F>::all().index(F::by_pod()).optional().enqueues(|delta, _, enqueue| {
        enqueue.all(delta.new.filter(|new| !new.entries().is_empty()).map(|new| new.meta.key.clone()));
    });
    // At start the listings enqueue themselves, but a pod or node may also reach the cache after its listing.
    let pods = Watch::<Pod>::all().index(&pod::BY_NODE).enqueues(|delta, view, enqueue| {
        if delta.changes(|pod| (pod.is_ready(), pod.reported_ready, pod.is_finished(), &pod.tolerations)) {
            delta.new.into_iter().for_each(|pod| enqueue_listings::<F>(pod, view, enqueue));
        }
    });
    let nodes = Watch::<Node>::all().index(&node::BY_POOL).enqueues(|delta, view, enqueue| {
        if delta.changes(|node| (yurt_autonomy::inputs(node), node.condition("Ready"))) {
            delta.both().take(1).for_each(|node| enqueue_node::<F>(node, view, enqueue));
        }
    });
    let pools = Watch::<NodePool>::all().optional().enqueues(|delta, view, enqueue| {
        for node in yurt_autonomy::members_affected(&delta, view) {
            enqueue_node::<F>(&node, view, enqueue);
        }
    });
    Reconciler::new(F::KIND.plural, plan::<F>).watch(listings).watch(pods).watch(nodes).watch(pools)
}

fn enqueue_node<F: EndpointListing>(node: &Object<Node>, view: &View<'_>, enqueue: &mut Enqueue) {
    view.find(&pod::BY_NODE, &node.meta.key).iter().for_each(|pod| enqueue_listings::<F>(pod, view, enqueue));
}

fn enqueue_listings<F: EndpointListing>(pod: &Object<Pod>, view: &View<'_>, enqueue: &mut Enqueue) {
    enqueue.all(view.find(F::by_pod(), &pod.meta.key).iter().map(|listing| listing.meta.key.clone()));
}

fn plan<F: EndpointListing>(key: &Key, view: &View<'_>) -> Result<Plan> {
    let review = |listing: &Object<F>| {
        let overridden = endpoints::overridden(&listing.meta);
        let overrides =
            ReadinessOverrides::on(key.namespace(), listing.entries(), &overridden, OverrideTrigger::Review, view);
        (overrides.is_met_by(listing.entries()), overrides)
    };
    let mut plan = Plan::new();
    let Some(cached) = view.get::<F>(key).filter(|listing| !listing.meta.terminating) else { return Ok(plan) };
    let (is_met, overrides) = review(&cached);
    if let Some(time) = overrides.expires {
        plan.requeue_at(time);
    }
    if is_met {
        return Ok(plan);
    }
    let Some(stored) = view.fetch(F::KIND, key)? else { return Ok(plan) };
    if let (false, overrides) = review(&Object::from_value(stored)?) {
        let mut wanted = stored.clone();
        overrides.apply::<F>(&mut wanted);
        let reason = "autonomy has begun or ended for some of its pods";
        plan.then(Change::merge(ObjectRef::of_json(F::KIND, stored), merge_diff(stored, &wanted), reason));
        plan.requeue_at(after(view.now(), RECHECK));
    }
    Ok(plan)
}
