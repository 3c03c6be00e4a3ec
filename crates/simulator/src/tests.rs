//! The runtime's rules, shown with a small controller that keeps a copy of each ConfigMap as a Secret.

use std::time::Duration;

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};
use yurt_api::{
    Index, Key, Kind, Record,
    kind::{CONFIG_MAP, SECRET, SERVICE},
};

use yurt_runtime::{client::ApiError, *};

use crate::{AppliedWrite, Simulator};

#[derive(PartialEq, Deserialize)]
struct Original {
    data: Data,
}

#[derive(PartialEq, Deserialize)]
struct Data {
    order: String,
}

impl Record for Original {
    const KIND: &'static Kind = CONFIG_MAP;
}

#[derive(PartialEq, Deserialize)]
struct Mirror {}

impl Record for Mirror {
    const KIND: &'static Kind = SECRET;
}

static BY_ORDER: Index<Original> = Index::new(|original| vec![original.data.order.as_str().into()]);

struct Copier;

impl Controller for Copier {
    const NAME: &'static str = "copier";
    const ABOUT: &'static str = "";
    type Flags = ();

    fn declare((): (), _: &ManagerSettings) -> Result<Declaration> {
        let reconciler = Reconciler::new("copies", plan)
            .watch(Watch::<Original>::all().index(&BY_ORDER).enqueues_itself())
            .watch(Watch::<Mirror>::all().enqueues_itself());
        Ok(Declaration::new()
            .reconciler(reconciler)
            .may(Grant::new(&[Verb::Create, Verb::Delete], SECRET))
            .may(Grant::new(&[Verb::Get, Verb::Patch], CONFIG_MAP))
            .may(Grant::status(CONFIG_MAP)))
    }
}

fn plan(key: &Key, view: &View<'_>) -> Result<Plan> {
    let mut plan = Plan::new();
    let named = json!({"metadata": {"namespace": key.namespace(), "name": key.name()}});
    let original = view.get::<Original>(key);
    match (original.as_ref().map(|original| (original, original.data.order.as_str())), view.get::<Mirror>(key)) {
        (Some((_, "panic")), _) => panic!("as ordered"),
        (Some((_, "overreach")), _) => plan.then(Change::create(SERVICE, named, "")),
        (Some((_, "later")), _) if view.now() < "2030-01-01T00:01:00Z".parse()? => {
            plan.requeue_at("2030-01-01T00:01:00Z".parse()?);
        }
        (Some((original, _)), None) => {
            let extra = view.fetch(CONFIG_MAP, key)?.map(|whole| whole["data"]["extra"].clone());
            plan.then(Change::create(SECRET, named, ""));
            plan.then(Change::merge(original, json!({"data": {"copied": extra}}), ""));
            let failure = view.failures().first().map(|failure| &failure.message);
            let status = view.fetch(CONFIG_MAP, key)?.map(|whole| whole["status"].clone()).unwrap_or_default();
            plan.set_status(original, &status, &json!({"note": failure.map_or("fine", String::as_str)}));
        }
        (None, Some(mirror)) if view.find(&BY_ORDER, "keep").is_empty() => plan.then(Change::delete(&mirror, "")),
        _ => {}
    }
    Ok(plan)
}

fn cluster(orders: &[(&str, Value)]) -> Simulator {
    let mut cluster = Simulator::with_flags(&[Registration::of::<Copier>()], &[]).unwrap();
    for (name, order) in orders {
        let data = json!({"order": order, "extra": "uncached"});
        cluster.put(CONFIG_MAP, json!({"metadata": {"namespace": "ns", "name": name}, "data": data}));
    }
    cluster
}

fn writes(applied: &[AppliedWrite]) -> Vec<String> {
    applied.iter().map(|write| write.change.to_string()).collect()
}

#[test]
fn stages_run_in_order_and_later_writes_expect_the_versions_of_earlier_ones() {
    let mut cluster = cluster(&[("a", json!("copy"))]);
    let applied = cluster.settle().unwrap();
    assert_eq!(writes(&applied), ["create Secret ns/a", "patch ConfigMap ns/a", "patch ConfigMap ns/a (status)"]);
    assert_eq!(cluster.get(CONFIG_MAP, "ns/a").unwrap()["data"]["copied"], "uncached");
    cluster.restart();
    assert!(cluster.settle().unwrap().is_empty());
}

#[test]
fn a_failed_stage_stops_the_next_and_reaches_the_status() {
    let mut cluster = cluster(&[("a", json!("copy"))]);
    cluster.refuse(|change| (change.verb() == Verb::Create).then(|| ApiError::new(403, "over quota")));
    cluster.settle_despite_failures().unwrap();
    let original = cluster.get(CONFIG_MAP, "ns/a").unwrap();
    assert_eq!((original["data"].get("copied"), &original["status"]["note"]), (None, &json!("over quota")));
}

#[test]
fn a_panic_or_an_undeclared_write_fails_its_key_alone() {
    for (order, complaint) in [("panic", "panicked"), ("overreach", "does not declare that it may create Service")] {
        let mut cluster = cluster(&[("a", json!(order)), ("b", json!("copy"))]);
        let error = cluster.settle().unwrap_err().to_string();
        assert!(error.starts_with("ns/a fails") && error.contains(complaint), "{error}");
        assert!(cluster.get(SECRET, "ns/b").is_some());
    }
}

#[test]
fn an_unreadable_object_is_not_taken_for_a_missing_one() {
    let mut cluster = cluster(&[("a", json!("copy")), ("b", json!("copy"))]);
    cluster.settle().unwrap();
    cluster.patch(CONFIG_MAP, "ns/a", &json!({"data": {"order": 7}})).unwrap();
    cluster.delete(CONFIG_MAP, "ns/b");
    assert!(cluster.settle_despite_failures().unwrap().is_empty());
    assert_eq!(cluster.list(SECRET).len(), 2);

    cluster.patch(CONFIG_MAP, "ns/a", &json!({"data": {"order": "copy"}})).unwrap();
    assert_eq!(writes(&cluster.settle().unwrap()), ["delete Secret ns/b"]);
}

#[test]
fn an_index_follows_edits_and_deletions() {
    for release in [
        |cluster: &mut Simulator| cluster.delete(CONFIG_MAP, "ns/a"),
        |cluster: &mut Simulator| {
            cluster.patch(CONFIG_MAP, "ns/a", &json!({"data": {"order": "copy"}})).unwrap();
        },
    ] {
        let mut cluster = cluster(&[("a", json!("keep"))]);
        let stray = |name: &str| json!({"metadata": {"namespace": "ns", "name": name}});
        cluster.put(SECRET, stray("held"));
        cluster.settle().unwrap();
        release(&mut cluster);
        cluster.put(SECRET, stray("free"));
        cluster.settle().unwrap();
        assert!(cluster.get(SECRET, "ns/held").is_some() && cluster.get(SECRET, "ns/free").is_none());
    }
}

#[test]
fn a_key_is_planned_again_when_it_asked_to_be() {
    let mut cluster = cluster(&[("a", json!("later"))]);
    assert!(cluster.advance(Duration::from_secs(59)).unwrap().is_empty());
    assert_eq!(cluster.advance(Duration::from_secs(1)).unwrap().len(), 3);
}
