//! Certificate requests in `yurt-manager status`. One is listed only if the approver declines it.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;
use yurt_api::{Kind, Object, Record, condition::Condition, json::null_as_default, kind};
use yurt_runtime::{
    Plan,
    status_rows::{Health, StatusKind, StatusRow, StatusScope, StatusSection, cells::duration},
};

pub(crate) const KINDS: &[StatusKind] = &[StatusKind {
    judge_plan: Some(judge_plan),
    ..StatusKind::of::<ListedRequest>(&["csr"], 110, |view, _| {
        view.list().iter().map(|request| row(request, view.now())).collect()
    })
}];

static SECTION: StatusSection =
    StatusSection { title: "DECLINED REQUESTS", columns: &["REQUESTER", "AGE"], max_rows: 3, mixes_kinds: false };

#[derive(Default, PartialEq, Deserialize)]
#[serde(default)]
struct ListedRequest {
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

impl Record for ListedRequest {
    const KIND: &'static Kind = kind::CERTIFICATE_SIGNING_REQUEST;
}

fn row(request: &Object<ListedRequest>, now: Timestamp) -> StatusRow {
    let (requester, created, conditions) = (&request.spec.username, request.meta.created, &request.status.conditions);
    let cells = vec![requester.clone(), duration(now.as_second() - created.as_second())];
    let fields = json!({"requester": requester, "created": created});
    let mut row = StatusRow::new(ListedRequest::KIND, &request.meta, &SECTION, cells, fields);
    match conditions.iter().find(|condition| matches!(condition.name.as_str(), "Denied" | "Failed")) {
        Some(refusal) => row.add_problem(Health::Failing, format!("{}: {}", refusal.name, refusal.message)),
        None if conditions.is_empty() => row.add_problem(Health::Waiting, "nobody has approved or denied it"),
        None => {}
    }
    StatusRow { conditions: conditions.clone(), scope: StatusScope::Object, ..row }
}

fn judge_plan(row: &mut StatusRow, plan: &Plan) {
    if let Some(refusal) = plan.notices.first() {
        row.add_problem(Health::Failing, &refusal.message);
        row.scope = StatusScope::Fleet;
    }
}
