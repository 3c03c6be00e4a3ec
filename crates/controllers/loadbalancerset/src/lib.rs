//! One load balancer per pool for a Service: a PoolService asks each pool's provider for one, and what the providers
//! report is gathered on the Service.
//!
//! `children` creates, repairs and deletes the PoolServices. `provider_reports` checks what each provider has written, and
//! `aggregate` writes the result to the Service.

mod aggregate;
mod checks;
mod children;
mod provider_reports;
mod reasons;
#[cfg(test)]
mod tests;

use anyhow::Result;
use smol_str::SmolStr;
use yurt_api::{
    Index, Key, Object,
    keys::{NODEPOOL_LABELSELECTOR, POOL_SERVICE_FINALIZER},
    kind::SERVICE,
    nodepool::{self, NodePool},
    poolservice::{self, PoolService},
    reason::Reports,
};
use yurt_kubernetes::{
    cached::service::Service,
    selector::{Selector, TextSelector},
};
use yurt_runtime::{
    Change, Controller, CustomKinds, Declaration, Delta, Enqueue, Grant, ManagerSettings, Plan, Reconciler,
    Registration, Verb, View, Watch, checks::Check,
};

use crate::aggregate::AggregatedReports;

pub const CONTROLLERS: &[Registration] = &[Registration::of::<LoadBalancerSetController>()];

/// The Services that ask for pool load balancers. All have the same index key, which is the empty string.
static QUALIFYING: Index<Service> =
    Index::new(|service| selector_text(service).map(|_| SmolStr::default()).into_iter().collect());

struct LoadBalancerSetController;

impl Controller for LoadBalancerSetController {
    const NAME: &'static str = "load-balancer-set-controller";
    const ALIASES: &'static [&'static str] = &["loadbalancerset"];
    const ABOUT: &'static str = "Gives a LoadBalancer Service one PoolService for each pool that it selects";
    const WORKERS: Option<(&'static str, u16)> = Some(("load-balancer-set", 3));
    const DEFINES: CustomKinds = &[&poolservice::DEFINITION, &nodepool::DEFINITION];
    const REPORTS: &'static [&'static Reports] = &[reasons::REPORTS];
    const CHECKS: &'static [Check] = checks::CHECKS;
    type Flags = ();

    fn declare((): (), _: &ManagerSettings) -> Result<Declaration> {
        let services = Watch::<Service>::all().index(&QUALIFYING).enqueues(|delta, _, enqueue| {
            let concerned = delta.both().filter(|service| {
                selector_text(service).is_some() || service.meta.has_finalizer(POOL_SERVICE_FINALIZER)
            });
            enqueue.all(concerned.map(|service| service.meta.key.clone()));
        });
        let pool_services = Watch::<PoolService>::all().index(&children::BY_SERVICE).enqueues(|delta, _, enqueue| {
            enqueue.all(delta.both().flat_map(|child| children::possible_parents(&child.meta)));
        });
        let reconciler = Reconciler::new("load-balancer-set", |key, view| Ok(plan(key, view)))
            .watch(services)
            .watch(pool_services)
            .watch(
                Watch::<NodePool>::all()
                    .enqueues(|delta, view, enqueue| enqueue_selecting_services(&delta, view, enqueue)),
            );
        Ok(Declaration::new()
            .reconciler(reconciler)
            .may(Grant::new(&[Verb::Create, Verb::Patch, Verb::Delete], poolservice::KIND))
            .may(Grant::new(&[Verb::Patch], SERVICE))
            .may(Grant::status(SERVICE))
            .may(Grant::owner(SERVICE))
            .may(Grant::owner(nodepool::KIND)))
    }
}

/// The pool selector of a Service that asks for pool load balancers.
fn selector_text(service: &Object<Service>) -> Option<&str> {
    let qualifies =
        service.is_load_balancer() && service.spec.load_balancer_class.is_some() && !service.meta.terminating;
    service.meta.annotations.non_empty(NODEPOOL_LABELSELECTOR).filter(|_| qualifies)
}

fn enqueue_selecting_services(delta: &Delta<'_, NodePool>, view: &View<'_>, enqueue: &mut Enqueue) {
    if !delta.changes(|pool| (&pool.meta.labels, pool.meta.terminating)) {
        return;
    }
    for service in view.find(&QUALIFYING, "") {
        let selector = selector_text(&service).and_then(|text| TextSelector::parse(text).ok());
        if selector.is_some_and(|selector| delta.both().any(|pool| selector.matches(&pool.meta.labels))) {
            enqueue.key(service.meta.key.clone());
        }
    }
}

fn plan(key: &Key, view: &View<'_>) -> Plan {
    let Some(service) = view.get::<Service>(key) else { return Plan::new() };
    match selector_text(&service) {
        Some(selector) => serve(&service, selector, view),
        None => release(&service, view),
    }
}

fn serve(service: &Object<Service>, selector: &str, view: &View<'_>) -> Plan {
    let mut plan = Plan::new();
    plan.then_all(Change::finalizer(service, POOL_SERVICE_FINALIZER, true, "its PoolServices must go before it does"));

    let mut own = children::own(service, view);
    let mut changes = match TextSelector::parse(selector) {
        Ok(selector) => {
            let pools = view.list_where::<NodePool>(|pool| !pool.terminating && selector.matches(&pool.labels));
            if pools.is_empty() {
                plan.warn(
                    service,
                    reasons::NO_MATCH_NODE_POOL,
                    format!("No NodePool's labels match annotation {NODEPOOL_LABELSELECTOR}"),
                );
            }
            children::align(service, &pools, &mut own, view, &mut plan)
        }
        Err(problem) => {
            let message = format!(
                "No PoolService is made or deleted until annotation {NODEPOOL_LABELSELECTOR} is fixed: {problem}"
            );
            plan.warn(service, reasons::INVALID_NODE_POOL_SELECTOR, message);
            Vec::new()
        }
    };

    let aggregate = AggregatedReports::of(service, &own, &mut plan);
    changes.push(aggregate.write_metadata(service));
    plan.then_all(changes);
    aggregate.write_ingress(service, &mut plan);
    plan
}

/// Winds down a Service that is being deleted or no longer asks for pool load balancers.
fn release(service: &Object<Service>, view: &View<'_>) -> Plan {
    let mut plan = Plan::new();
    let own = children::own(service, view);
    if !own.is_empty() {
        let live = own.iter().filter(|child| !child.meta.terminating);
        plan.then_all(live.map(|child| Change::delete(child, "its Service no longer asks for it")));
        plan.wait(
            reasons::POOL_SERVICES_TERMINATING,
            "its PoolServices are being deleted, which their providers may hold up",
        );
    } else if service.meta.has_finalizer(POOL_SERVICE_FINALIZER) {
        // The finalizer goes last: it is what brings the Service back here after a crash.
        if !service.meta.terminating {
            plan.then_all(aggregate::clear_ingress(service));
            plan.then(AggregatedReports::default().write_metadata(service));
        }
        plan.then_all(Change::finalizer(service, POOL_SERVICE_FINALIZER, false, "its PoolServices are gone"));
    }
    plan
}
