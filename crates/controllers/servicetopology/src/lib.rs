//! Makes the API server send a Service's endpoints again when its topology changes.
//!
//! yurthub filters Endpoints and EndpointSlices as they pass, so a node learns of a new topology only from a new copy.
//! Each of them records the topology that it was last sent under. A change is therefore still delivered after a
//! restart, and never twice.
//!
//! One controller runs for each of the two kinds, whose differences are in `filtered_kind`. `baseline` notes the
//! topologies that nodes already had at the takeover.

mod baseline;
mod checks;
mod filtered_kind;
#[cfg(test)]
mod tests;

use std::marker::PhantomData;

use anyhow::Result;
use serde_json::json;
use yurt_api::{
    Key, Object,
    keys::{DELIVERED_TOPOLOGY, UPDATE_TRIGGER},
    names,
};
use yurt_kubernetes::cached::{
    endpoints::{EndpointSlice, Endpoints},
    service::{Service, topology_of},
};
use yurt_runtime::{
    Change, Controller, Declaration, Grant, ManagerSettings, Plan, Reconciler, Registration, Verb, View, Watch,
    checks::Check,
};
use yurt_takeover::ConfigMapRecord;

use crate::filtered_kind::FilteredKind;

pub const CONTROLLERS: &[Registration] =
    &[Registration::of::<TopologyController<Endpoints>>(), Registration::of::<TopologyController<EndpointSlice>>()];

struct TopologyController<T>(PhantomData<T>);

impl<T: FilteredKind> Controller for TopologyController<T> {
    const NAME: &'static str = T::CONTROLLER;
    const ALIASES: &'static [&'static str] = &[T::ALIAS, "servicetopology"];
    const ABOUT: &'static str = T::ABOUT;
    const WORKERS: Option<(&'static str, u16)> = Some((T::WORKERS, 3));
    const CHECKS: &'static [Check] = checks::CHECKS;
    type Flags = ();

    fn declare((): (), settings: &ManagerSettings) -> Result<Declaration> {
        let baseline = ConfigMapRecord::new(&settings.namespace, &format!("yurt-manager-topology-{}", T::KIND.plural));

        let services = Watch::<Service>::all().enqueues(|delta, _, enqueue| {
            if delta.changes(|service| topology_of(&service.meta)) {
                enqueue.all(delta.new.map(|service| service.meta.key.clone()));
            }
        });
        let targets = T::watch().enqueues(|delta, view, enqueue| {
            if delta.changes(|it| (T::service(it), it.meta.annotations.get(DELIVERED_TOPOLOGY), it.is_contested(view)))
            {
                enqueue.all(delta.new.and_then(T::service));
            }
        });
        let baseline_map = baseline.watch().enqueues({
            let baseline = baseline.key().clone();
            move |delta, view, enqueue| {
                if delta.both().any(|map| map.meta.key == baseline) {
                    enqueue.key(baseline::work_key());
                    enqueue.all(view.list::<Service>().iter().map(|service| service.meta.key.clone()));
                }
            }
        });
        let record = baseline.clone();
        let planner = move |key: &Key, view: &View<'_>| {
            if *key == baseline::work_key() { baseline::plan(&record, view) } else { Ok(plan::<T>(key, &record, view)) }
        };
        let reconciler = Reconciler::new(T::ALIAS, planner)
            .watch(services)
            .watch(targets)
            .watch(baseline_map)
            .starts_with(baseline::work_key());
        Ok(baseline.grant(Declaration::new().reconciler(reconciler).may(Grant::new(&[Verb::Patch], T::KIND))))
    }
}

fn plan<T: FilteredKind>(key: &Key, baseline: &ConfigMapRecord, view: &View<'_>) -> Plan {
    let mut plan = Plan::new();
    let (Some(service), Some(baseline)) = (view.get::<Service>(key), baseline.read(view)) else {
        return plan;
    };
    let topology = recorded_form(topology_of(&service.meta));
    let (mut behind, mut unknown) = (Vec::new(), Vec::new());
    for target in T::of_service(key, view).into_iter().filter(|it| !it.meta.terminating && !it.is_contested(view)) {
        match target
            .meta
            .annotations
            .get(DELIVERED_TOPOLOGY)
            .or_else(|| baseline::topology(&baseline, key, &target.meta))
        {
            Some(delivered) if delivered == topology => {}
            Some(_) => behind.push(target),
            None => unknown.push(target),
        }
    }
    // Most Services never have a topology, and their targets are never written. Only a target that is behind shows that
    // there was one. It goes last, so that a crash in between leaves the evidence.
    if !topology.is_empty() || !behind.is_empty() {
        for targets in [unknown, behind] {
            plan.then_all(targets.iter().map(|target| resend(target, &topology, view)));
        }
    }
    plan
}

/// The annotation may hold any text, of any length.
fn recorded_form(topology: &str) -> String {
    names::shorten(topology, names::MAX_LABEL)
}

fn resend<T: FilteredKind>(target: &Object<T>, topology: &str, view: &View<'_>) -> Change {
    // The Unix time, but never the same twice.
    let last = target.meta.annotations.get(UPDATE_TRIGGER).and_then(|text| text.parse::<i64>().ok());
    let trigger = last.and_then(|last| last.checked_add(1)).unwrap_or_default().max(view.now().as_second());
    let patch =
        json!({"metadata": {"annotations": {UPDATE_TRIGGER: trigger.to_string(), DELIVERED_TOPOLOGY: topology}}});
    Change::merge(target, patch, "nodes have not seen it under its Service's present topology")
}
