//! The rows here are made up. Each controller tests its own.

mod fail_on;
mod leader;
mod query;
mod rollout;
mod sites;
mod text;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use yurt_api::{Kind, Object, gateway::Gateway, kind, nodepool, yurtappset};
use yurt_runtime::status_rows::{Health, KnownReasons, SiteKind, StatusKind, StatusRow, StatusSection};

use crate::{StatusCatalog, StatusQuery};

static POOLS: StatusSection = StatusSection { title: "POOLS", columns: &["READY"], max_rows: 8, mixes_kinds: false };
static WORKLOADS: StatusSection =
    StatusSection { title: "WORKLOADS", columns: &["READY", "ROLLOUT"], max_rows: 6, mixes_kinds: true };

const fn listed(kind: &'static Kind, aliases: &'static [&'static str], sites: Option<SiteKind>) -> StatusKind {
    StatusKind { kind, sites, ..StatusKind::of::<Gateway>(aliases, 0, |_, _| Vec::new()) }
}

static KINDS: [StatusKind; 5] = [
    listed(nodepool::KIND, &["np", "pools"], None),
    listed(yurtappset::KIND, &["yas"], Some(SiteKind::PoolWorkload)),
    listed(kind::DAEMON_SET, &["ds"], Some(SiteKind::DaemonPod)),
    listed(yurt_api::gateway::KIND, &["gw"], None),
    listed(kind::CERTIFICATE_SIGNING_REQUEST, &["csr"], None),
];

fn catalog() -> StatusCatalog {
    StatusCatalog { kinds: KINDS.iter().collect(), reasons: KnownReasons::default() }
}

fn query(typed: &str) -> StatusQuery {
    StatusQuery::parse(&catalog(), &[typed.into()], None).unwrap()
}

fn object<R: DeserializeOwned>(value: &Value) -> Object<R> {
    Object::from_value(value).unwrap()
}

/// Unless it is healthy, its message is `trouble`.
pub(crate) fn pool(name: &str, health: Health) -> StatusRow {
    let meta = object::<Value>(&json!({"metadata": {"name": name}})).meta;
    let mut row = StatusRow::new(nodepool::KIND, &meta, &POOLS, vec!["1/1".into()], json!({"nodes": 1}));
    row.add_problem(health, "trouble");
    row
}

/// The healthy YurtAppSet `shop/web`.
fn workload() -> StatusRow {
    let meta = object::<Value>(&json!({"metadata": {"namespace": "shop", "name": "web"}})).meta;
    StatusRow::new(yurtappset::KIND, &meta, &WORKLOADS, vec!["8/10 pools".into(), String::new()], json!({"total": 10}))
}
