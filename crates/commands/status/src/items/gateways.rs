//! Gateways.

use yurt_api::{
    Object, condition,
    gateway::{self, Gateway, Traffic},
};
use yurt_runtime::{Plan, View};

use crate::report::{Facts, Health, Item};

pub(crate) fn items(view: &View<'_>) -> Vec<Item> {
    view.list::<Gateway>().iter().map(|gateway| item(gateway)).collect()
}

pub(crate) fn item(gateway: &Object<Gateway>) -> Item {
    let status = &gateway.status;
    let active = |traffic| status.active(traffic).map(|endpoint| endpoint.node_name.clone()).collect();
    let facts =
        Facts::Gateway { nodes: status.nodes.len(), tunnel: active(Traffic::Tunnel), proxy: active(Traffic::Proxy) };
    let mut item = Item::new(gateway::KIND, &gateway.meta, facts);
    if status.active_endpoints.is_empty() {
        let cause = condition::find(&status.conditions, gateway::IDLE);
        item.find(Health::Waiting, cause.map_or("no endpoint is active", |cause| &cause.message));
    }
    item
}

/// The planner waits only for a seat that should be filled and cannot be.
pub(crate) fn verdict(item: &mut Item, plan: &Plan) {
    if !plan.waits.is_empty() {
        item.find(Health::Failing, plan.waits.iter().map(|wait| wait.message.as_str()).collect::<Vec<_>>().join("; "));
    }
    if let Some(notice) = plan.notices.first() {
        item.find(Health::Waiting, &notice.message);
    }
}
