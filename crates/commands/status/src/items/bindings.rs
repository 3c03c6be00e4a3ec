//! EnvBindings.

use serde::Deserialize;
use yurt_api::{Kind, Object, Record, condition::Condition};
use yurt_runtime::View;

use crate::report::{Facts, Health, Item};

#[derive(Default, PartialEq, Deserialize)]
#[serde(default)]
pub(crate) struct Binding {
    status: Status,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    observed_generation: Option<i64>,
    phase: String,
    conditions: Vec<Condition>,
    environments: Vec<Environment>,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default)]
struct Environment {
    clusters: u32,
    ready: u32,
    offline: u32,
    failed: u32,
}

impl Record for Binding {
    const KIND: &'static Kind = &Kind::namespaced("core.oam.dev", "v1alpha1", "EnvBinding", "envbindings");
}

pub(crate) fn items(view: &View<'_>) -> Vec<Item> {
    view.list::<Binding>().iter().map(|binding| item(binding)).collect()
}

pub(crate) fn item(binding: &Object<Binding>) -> Item {
    let status = &binding.status;
    let sum = |field: fn(&Environment) -> u32| status.environments.iter().map(|env| field(env) as usize).sum();
    let offline = sum(|env| env.offline);
    let facts = Facts::Binding {
        phase: status.phase.clone(),
        destinations: sum(|env| env.clusters),
        ready: sum(|env| env.ready),
        offline,
        failed: sum(|env| env.failed),
    };
    let mut item = Item::new(Binding::KIND, &binding.meta, facts);
    item.check_freshness(&binding.meta, status.observed_generation);
    item.heed(&status.conditions);
    if offline > 0 {
        item.find(Health::Offline, format!("destinations offline: {offline}"));
    }
    Item { conditions: status.conditions.clone(), ..item }
}
