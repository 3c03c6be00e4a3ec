//! The ConfigMap from which a pool's yurthubs learn their leaders.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use k8s_openapi::{api::core::v1, apimachinery::pkg::apis::meta::v1::ObjectMeta};
use serde_json::json;
use yurt_api::{
    Key, Object, Owner,
    json::merge_diff,
    keys::CONFIGMAP_NAME,
    kind::CONFIG_MAP,
    names,
    nodepool::{self, NodePool},
    reason::Reports,
};
use yurt_kubernetes::cached::config_map::ConfigMap;
use yurt_runtime::{
    Change, Controller, CustomKinds, Declaration, Grant, ManagerSettings, Plan, Reconciler, Selection, Verb, View,
    Watch,
};

use crate::{reasons, scope::SharedResource};

const PREFIX: &str = "leader-hub-";
/// yurthub reads in its `--namespace`. This is the default; its chart passes the release's, which may well be ours.
const HUB_NAMESPACE: &str = "kube-system";

pub(crate) struct HubLeaderConfig;

impl Controller for HubLeaderConfig {
    const NAME: &'static str = "hubleaderconfig-controller";
    const ALIASES: &'static [&'static str] = &["hubleaderconfig"];
    const ABOUT: &'static str = "Tells each pool's yurthubs who their leaders are";
    const WORKERS: Option<(&'static str, u16)> = Some(("hubleaderconfig", 3));
    const DEFINES: CustomKinds = &[&nodepool::DEFINITION];
    const REPORTS: &'static [&'static Reports] = &[reasons::REPORTS];
    type Flags = ();

    fn declare((): (), settings: &ManagerSettings) -> Result<Declaration> {
        let namespaces = BTreeSet::from([HUB_NAMESPACE.to_owned(), settings.namespace.clone()]);
        let pools = Watch::<NodePool>::all().enqueues(|delta, _, enqueue| {
            if delta.changes(|pool| data(pool)) {
                enqueue.all(delta.new.map(|pool| pool.meta.key.clone()));
            }
        });
        let planned = namespaces.clone();
        let mut reconciler = Reconciler::new(Self::NAME, move |key, view| plan(&planned, key, view)).watch(pools);
        let mut declaration = Declaration::new();
        for namespace in &namespaces {
            reconciler = reconciler.watch(config_maps_in(namespace));
            // Some clusters let only those who may delete an object change its owners.
            let verbs = [Verb::Get, Verb::Create, Verb::Patch, Verb::Delete];
            declaration = declaration.may(Grant::new(&verbs, CONFIG_MAP).in_namespace(namespace));
        }
        Ok(declaration.reconciler(reconciler))
    }
}

fn config_maps_in(namespace: &str) -> Watch<ConfigMap> {
    Watch::only(Selection::all().in_namespace(namespace).with_label(CONFIGMAP_NAME)).enqueues(|delta, _, enqueue| {
        enqueue.all(delta.both().filter_map(|map| map.meta.name().strip_prefix(PREFIX)).map(Key::cluster));
    })
}

fn plan(namespaces: &BTreeSet<String>, key: &Key, view: &View<'_>) -> Result<Plan> {
    let mut plan = Plan::new();
    let Some(pool) = view.get::<NodePool>(key).filter(|pool| !pool.meta.terminating) else { return Ok(plan) };
    let name = format!("{PREFIX}{key}");
    if names::check_label_value(&name).is_err() {
        let longest = names::MAX_LABEL - PREFIX.len();
        let message =
            format!("yurthub cannot follow leaders in a pool whose metadata.name is over {longest} characters");
        plan.warn(&pool, reasons::NAME_TOO_LONG, message);
        return Ok(plan);
    }

    let changes = namespaces.iter().map(|namespace| keep(&Key::new(namespace, &name), &pool, view));
    plan.then_all(changes.collect::<Result<Vec<_>>>()?);
    Ok(plan)
}

fn keep(key: &Key, pool: &Object<NodePool>, view: &View<'_>) -> Result<Change> {
    Ok(match view.get::<ConfigMap>(key) {
        Some(existing) => repair(&existing, pool),
        // One that lost its label is not in the cache.
        None => match view.fetch(CONFIG_MAP, key)? {
            Some(unlabelled) => repair(&Object::from_value(unlabelled)?, pool),
            None => create(key, pool),
        },
    })
}

fn create(key: &Key, pool: &Object<NodePool>) -> Change {
    let metadata = ObjectMeta {
        namespace: Some(key.namespace().into()),
        name: Some(key.name().into()),
        labels: Some([(CONFIGMAP_NAME.into(), key.name().into())].into()),
        owner_references: Some(vec![Owner::new(nodepool::KIND, &pool.meta).into()]),
        ..ObjectMeta::default()
    };
    let config_map = v1::ConfigMap { metadata, data: Some(data(pool)), ..v1::ConfigMap::default() };
    Change::create(CONFIG_MAP, json!(config_map), "the pool has none")
}

fn repair(existing: &Object<ConfigMap>, pool: &Object<NodePool>) -> Change {
    let mut owners = existing.meta.owners.to_vec();
    if !owners.iter().any(|owner| owner.is(&pool.meta)) {
        owners.retain(|owner| !owner.is_a(nodepool::KIND));
        owners.push(Owner::new(nodepool::KIND, &pool.meta));
    }
    let managed = |label: Option<&str>, owners: &[Owner], data: &BTreeMap<String, String>| {
        let metadata = json!({"labels": {CONFIGMAP_NAME: label}, "ownerReferences": owners});
        json!({"metadata": metadata, "data": data})
    };
    let before = managed(existing.meta.labels.get(CONFIGMAP_NAME), &existing.meta.owners, &existing.data);
    let after = managed(Some(existing.meta.name()), &owners, &data(pool));
    Change::merge(existing, merge_diff(&before, &after), "it differs from its pool")
}

fn data(pool: &NodePool) -> BTreeMap<String, String> {
    let leaders = pool.status.leader_endpoints.iter().map(|leader| format!("{}/{}", leader.node_name, leader.address));
    let shareable = pool.spec.pool_scope_metadata.iter().filter(|scoped| SharedResource::of(scoped).is_ok());
    let resources = shareable.map(|scoped| format!("{}/{}/{}", scoped.group, scoped.version, scoped.resource));
    let entries = [
        ("leaders", sorted_list(leaders)),
        ("pool-scoped-metadata", sorted_list(resources)),
        ("interconnectivity", pool.spec.inter_connectivity.to_string()),
        ("enable-leader-election", pool.spec.enable_leader_election.to_string()),
    ];
    entries.into_iter().map(|(key, value)| (key.to_owned(), value)).collect()
}

fn sorted_list(items: impl Iterator<Item = String>) -> String {
    let mut items: Vec<String> = items.collect();
    items.sort();
    items.join(",")
}
