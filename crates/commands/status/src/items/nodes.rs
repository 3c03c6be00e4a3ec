//! Nodes. The fleet's report has only those in trouble that no pool speaks for.

use yurt_api::{Meta, Object, condition::Condition, kind};
use yurt_autonomy::AutonomyDuration;
use yurt_kubernetes::cached::node::{Node, pool_of};
use yurt_runtime::View;

use super::pools::Pool;
use crate::report::{Autonomy, Facts, Health, Item, Reach};

pub(crate) fn items(view: &View<'_>) -> Vec<Item> {
    let describe = |node: &Object<Node>| {
        let named = pool_of(&node.meta);
        let pool = named.and_then(|pool| view.get::<Pool>(pool));
        let mut item = item(node, pool.as_ref().map(|pool| &pool.meta));
        if let Some(name) = named.filter(|_| pool.is_none() && view.is_synced::<Pool>()) {
            item.find(Health::Waiting, format!("its pool {name} does not exist"));
        }
        if pool.is_some() || item.health == Health::Healthy {
            item.reach = Reach::Kind;
        }
        item
    };
    view.list::<Node>().iter().map(|node| describe(node)).collect()
}

pub(crate) fn item(node: &Object<Node>, pool: Option<&Meta>) -> Item {
    let (is_released, silent_since) = (yurt_autonomy::is_released(node), yurt_autonomy::silent_since(node));
    let own = yurt_autonomy::own_duration(&node.meta);
    let autonomy = match own {
        _ if pool.is_some_and(yurt_autonomy::is_site) && !is_released => Autonomy::Site,
        Ok(Some(AutonomyDuration::Unlimited)) => Autonomy::Unlimited,
        Ok(Some(AutonomyDuration::Seconds(seconds))) => Autonomy::Limited(seconds),
        Ok(None) | Err(_) => Autonomy::None,
    };
    let facts =
        Facts::Node { pool: pool_of(&node.meta).map(Into::into), ready: node.is_ready(), silent_since, autonomy };
    let mut item = Item::new(kind::NODE, &node.meta, facts);
    match node.condition("Ready") {
        None => item.find(Health::Waiting, "its kubelet has not reported yet"),
        Some(_) if is_released && silent_since.is_some() => {
            item.find(Health::Failing, "it stayed silent while its site was live");
        }
        Some(_) if silent_since.is_some() => item.find(Health::Offline, "it is silent"),
        Some(ready) if !node.is_ready() => item.find(Health::Failing, format!("its kubelet reports {}", ready.reason)),
        Some(_) => {}
    }
    if let Err(problem) = own {
        item.find(Health::Failing, format!("annotation {}: {problem}", yurt_api::keys::AUTONOMY_DURATION));
    }
    let conditions = node.status.conditions.iter().map(|found| Condition {
        name: found.name.to_string(),
        status: format!("{:?}", found.status),
        reason: found.reason.to_string(),
        message: String::new(),
        last_transition_time: found.last_transition_time,
    });
    Item { conditions: conditions.collect(), ..item }
}
