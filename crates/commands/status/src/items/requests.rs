//! Certificate requests. One is listed only if the approver declines it.

use serde::Deserialize;
use yurt_api::{Kind, Object, Record, condition::Condition, json::null_as_default, kind};
use yurt_runtime::{Plan, View};

use crate::report::{Facts, Health, Item, Reach};

#[derive(Default, PartialEq, Deserialize)]
#[serde(default)]
pub(crate) struct Request {
    spec: Spec,
    status: Status,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default)]
struct Spec {
    username: String,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default)]
struct Status {
    #[serde(deserialize_with = "null_as_default")]
    conditions: Vec<Condition>,
}

impl Record for Request {
    const KIND: &'static Kind = kind::CERTIFICATE_SIGNING_REQUEST;
}

pub(crate) fn items(view: &View<'_>) -> Vec<Item> {
    view.list::<Request>().iter().map(|request| item(request)).collect()
}

fn item(request: &Object<Request>) -> Item {
    let conditions = request.status.conditions.clone();
    let facts = Facts::Request { requester: request.spec.username.clone(), created: request.meta.created };
    let mut item = Item::new(Request::KIND, &request.meta, facts);
    match conditions.iter().find(|condition| matches!(condition.name.as_str(), "Denied" | "Failed")) {
        Some(refusal) => item.find(Health::Failing, format!("{}: {}", refusal.name, refusal.message)),
        None if conditions.is_empty() => item.find(Health::Waiting, "nobody has approved or denied it"),
        None => {}
    }
    Item { conditions, reach: Reach::Object, ..item }
}

pub(crate) fn verdict(item: &mut Item, plan: &Plan) {
    if let Some(refusal) = plan.notices.first() {
        item.find(Health::Failing, &refusal.message);
        item.reach = Reach::Fleet;
    }
}
