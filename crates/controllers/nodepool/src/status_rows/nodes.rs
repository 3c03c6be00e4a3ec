//! The row of a node. The report on the whole fleet lists only those that are in trouble and in no pool.

use jiff::Timestamp;
use serde::Serialize;
use serde_json::json;
use yurt_api::{Meta, Object, Record, condition::Condition, keys, kind};
use yurt_autonomy::AutonomyDuration;
use yurt_kubernetes::cached::node::{Node, pool_of};
use yurt_runtime::{
    View,
    status_rows::{
        Health, StatusRow, StatusScope, StatusSection,
        cells::{duration, time_and_age},
    },
};

use super::pools::ListedPool;

static SECTION: StatusSection =
    StatusSection { title: "NODES", columns: &["POOL", "AUTONOMY", "SILENT SINCE"], max_rows: 3, mixes_kinds: false };

/// What keeps a node's pods on it while it is silent.
#[derive(Clone, Copy, Serialize)]
#[serde(tag = "type", content = "seconds")]
enum AutonomyField {
    None,
    Site,
    Unlimited,
    Limited(i64),
}

impl AutonomyField {
    fn cell(self) -> String {
        match self {
            Self::None => "none".into(),
            Self::Site => "site".into(),
            Self::Unlimited => "unlimited".into(),
            Self::Limited(seconds) => duration(seconds),
        }
    }
}

pub(super) fn rows(view: &View<'_>) -> Vec<StatusRow> {
    let describe = |node: &Object<Node>| {
        let named = pool_of(&node.meta);
        let pool = named.and_then(|pool| view.get::<ListedPool>(pool));
        let mut row = row(node, pool.as_ref().map(|pool| &pool.meta), view.now());
        if let Some(name) = named.filter(|_| pool.is_none() && view.is_synced::<ListedPool>()) {
            row.add_problem(Health::Waiting, format!("its pool {name} does not exist"));
        }
        if pool.is_some() || row.health == Health::Healthy {
            row.scope = StatusScope::Kind;
        }
        row
    };
    view.list::<Node>().iter().map(|node| describe(node)).collect()
}

pub(super) fn row(node: &Object<Node>, pool: Option<&Meta>, now: Timestamp) -> StatusRow {
    let (is_released, silent_since) = (yurt_autonomy::is_released(node), yurt_autonomy::silent_since(node));
    let (own, pool_name) = (yurt_autonomy::own_duration(&node.meta), pool_of(&node.meta));
    let autonomy = match own {
        _ if pool.is_some_and(yurt_autonomy::is_site) && !is_released => AutonomyField::Site,
        Ok(Some(AutonomyDuration::Unlimited)) => AutonomyField::Unlimited,
        Ok(Some(AutonomyDuration::Seconds(seconds))) => AutonomyField::Limited(seconds),
        Ok(None) | Err(_) => AutonomyField::None,
    };
    let cells = vec![pool_name.unwrap_or_default().into(), autonomy.cell(), time_and_age(silent_since, now)];
    let fields =
        json!({"pool": pool_name, "ready": node.is_ready(), "silentSince": silent_since, "autonomy": autonomy});

    let mut row = StatusRow::new(kind::NODE, &node.meta, &SECTION, cells, fields);
    match node.condition("Ready") {
        None => row.add_problem(Health::Waiting, "its kubelet has not reported yet"),
        Some(_) if is_released && silent_since.is_some() => {
            row.add_problem(Health::Failing, "it stayed silent while its site was live");
        }
        Some(_) if silent_since.is_some() => row.add_problem(Health::Offline, "it is silent"),
        Some(ready) if !node.is_ready() => {
            row.add_problem(Health::Failing, format!("its kubelet reports {}", ready.reason));
        }
        Some(_) => {}
    }
    if let Err(problem) = own {
        row.add_problem(Health::Failing, format!("annotation {}: {problem}", keys::AUTONOMY_DURATION));
    }
    let conditions = node.status.conditions.iter().map(|found| Condition {
        name: found.name.to_string(),
        status: format!("{:?}", found.status),
        reason: found.reason.to_string(),
        message: String::new(),
        last_transition_time: found.last_transition_time,
    });
    let parent = pool_name.map(|name| (ListedPool::KIND, name.into()));
    StatusRow { conditions: conditions.collect(), parent, ..row }
}
