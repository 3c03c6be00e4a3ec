//! The ClusterRole that lets leaders read what their pools share.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, anyhow};
use k8s_openapi::{api::rbac::v1, apimachinery::pkg::apis::meta::v1::ObjectMeta};
use serde::Deserialize;
use serde_json::{Value, json};
use yurt_api::{
    Key, Kind, Record,
    json::null_as_default,
    kind::CLUSTER_ROLE,
    nodepool::{self, NodePool},
    reason::Reports,
};
use yurt_runtime::{
    Change, Controller, CustomKinds, Declaration, Grant, ManagerSettings, Plan, Reconciler, Selection, Verb, View,
    Watch,
};

use crate::{reasons, scope::SharedResource};

const ROLE: &str = "yurt-hub-multiplexer";
const FLAG: &str = "--allowed-pool-scope-resources";

#[derive(clap::Args)]
pub(crate) struct Flags {
    /// The resources that a pool's poolScopeMetadata may open to hub leaders, as resource.group
    #[arg(
        long,
        value_name = "RESOURCES",
        value_delimiter = ',',
        default_value = "services,endpoints,endpointslices.discovery.k8s.io,nodes,\
                         nodepools.apps.openyurt.io,nodebuckets.apps.openyurt.io"
    )]
    allowed_pool_scope_resources: Vec<String>,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ClusterRole {
    #[serde(deserialize_with = "null_as_default")]
    rules: BTreeSet<PolicyRule>,
    aggregation_rule: Option<Value>,
}

impl Record for ClusterRole {
    const KIND: &'static Kind = CLUSTER_ROLE;
}

/// A rule whose lists are sets, so that a different order is never a reason to write.
#[derive(Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PolicyRule {
    api_groups: BTreeSet<String>,
    resources: BTreeSet<String>,
    verbs: BTreeSet<String>,
    resource_names: BTreeSet<String>,
}

pub(crate) struct HubLeaderRbac;

impl Controller for HubLeaderRbac {
    const NAME: &'static str = "hubleaderrbac-controller";
    const ALIASES: &'static [&'static str] = &["hubleaderrbac"];
    const ABOUT: &'static str = "Lets hub leaders read the resources that their pools share";
    const WORKERS: Option<(&'static str, u16)> = Some(("hubleaderrbac", 1));
    const DEFINES: CustomKinds = &[&nodepool::DEFINITION];
    const REPORTS: &'static [&'static Reports] = &[reasons::REPORTS];
    type Flags = Flags;

    fn declare(flags: Flags, _: &ManagerSettings) -> Result<Declaration> {
        let listed = flags.allowed_pool_scope_resources.iter().map(|entry| entry.trim().to_ascii_lowercase());
        let allowed = listed
            .filter(|entry| !entry.is_empty())
            .map(|entry| SharedResource::parse(&entry).map_err(|why| anyhow!("{FLAG} cannot have {entry:?}: {why}")))
            .collect::<Result<BTreeSet<_>>>()?;
        let pools = Watch::<NodePool>::all().enqueues(|delta, _, enqueue| {
            if delta.changes(|pool| &pool.spec.pool_scope_metadata) {
                enqueue.key(Key::cluster(ROLE));
            }
        });
        let reconciler = Reconciler::new(Self::NAME, move |_, view| Ok(plan(&allowed, view)))
            .watch(pools)
            .watch(Watch::<ClusterRole>::only(Selection::all().named(ROLE)).enqueues_itself());
        Ok(Declaration::new()
            .reconciler(reconciler)
            .may(Grant::create_by_name(CLUSTER_ROLE, ROLE))
            .may(Grant::new(&[Verb::Escalate], CLUSTER_ROLE).named(ROLE)))
    }
}

fn plan(allowed: &BTreeSet<SharedResource>, view: &View<'_>) -> Plan {
    let mut plan = Plan::new();
    let mut by_group = BTreeMap::<String, BTreeSet<String>>::new();
    for pool in view.list::<NodePool>() {
        for (index, scoped) in pool.spec.pool_scope_metadata.iter().enumerate() {
            let why = match SharedResource::of(scoped) {
                Ok(resource) if allowed.contains(&resource) => {
                    by_group.entry(resource.group).or_default().insert(resource.plural);
                    continue;
                }
                Ok(resource) => format!("add {resource} to the manager's {FLAG}"),
                Err(why) => why.to_owned(),
            };
            plan.warn(
                &pool,
                reasons::RESOURCE_NOT_ALLOWED,
                format!("leaders may not read spec.poolScopeMetadata[{index}]: {why}"),
            );
        }
    }
    let rules: BTreeSet<PolicyRule> =
        by_group.into_iter().map(|(group, resources)| read_only(group, resources)).collect();

    match view.get::<ClusterRole>(ROLE) {
        None if !rules.is_empty() => {
            let metadata = ObjectMeta { name: Some(ROLE.into()), ..ObjectMeta::default() };
            let role = json!(v1::ClusterRole { metadata, rules: Some(to_api(&rules)), aggregation_rule: None });
            plan.then(Change::create_by_name(CLUSTER_ROLE, role, "pools share resources"));
        }
        Some(role) if role.aggregation_rule.is_some() => {
            plan.warn(
                &role,
                reasons::AGGREGATED,
                "Kubernetes writes this role's rules; remove aggregationRule to let pools",
            );
        }
        Some(role) if role.rules != rules => {
            plan.then(Change::merge(&role, json!({"rules": to_api(&rules)}), "it differs from what the pools share"));
        }
        _ => {}
    }
    plan
}

fn read_only(group: String, resources: BTreeSet<String>) -> PolicyRule {
    PolicyRule {
        api_groups: [group].into(),
        resources,
        verbs: ["list", "watch"].map(String::from).into(),
        ..PolicyRule::default()
    }
}

fn to_api(rules: &BTreeSet<PolicyRule>) -> Vec<v1::PolicyRule> {
    let list = |names: &BTreeSet<String>| names.iter().cloned().collect();
    let convert = |rule: &PolicyRule| v1::PolicyRule {
        api_groups: Some(list(&rule.api_groups)),
        resources: Some(list(&rule.resources)),
        verbs: list(&rule.verbs),
        resource_names: (!rule.resource_names.is_empty()).then(|| list(&rule.resource_names)),
        non_resource_urls: None,
    };
    rules.iter().map(convert).collect()
}
