//! Gateways in `yurt-manager status`.

use serde_json::json;
use yurt_api::{
    Object, condition,
    gateway::{self, Gateway, Traffic},
};
use yurt_runtime::{
    Plan,
    status_rows::{Health, StatusKind, StatusRow, StatusSection},
};

use crate::reasons::ENDPOINTS_IDLE;

pub(crate) const KINDS: &[StatusKind] = &[StatusKind {
    judge_plan: Some(judge_plan),
    ..StatusKind::of::<Gateway>(gateway::DEFINITION.short_names, 90, |view, _| {
        view.list().iter().map(|gateway| row(gateway)).collect()
    })
}];

static SECTION: StatusSection =
    StatusSection { title: "GATEWAYS", columns: &["NODES", "TUNNEL", "PROXY"], max_rows: 3, mixes_kinds: false };

fn row(gateway: &Object<Gateway>) -> StatusRow {
    let status = &gateway.status;
    let active = |traffic| status.active(traffic).map(|endpoint| endpoint.node_name.as_str()).collect::<Vec<_>>();
    let (nodes, tunnel, proxy) = (status.nodes.len(), active(Traffic::Tunnel), active(Traffic::Proxy));
    let cells = vec![nodes.to_string(), tunnel.join(","), proxy.join(",")];
    let fields = json!({"nodes": nodes, "tunnel": tunnel, "proxy": proxy});
    let mut row = StatusRow::new(gateway::KIND, &gateway.meta, &SECTION, cells, fields);
    if status.active_endpoints.is_empty() {
        let cause = condition::find(&status.conditions, ENDPOINTS_IDLE);
        row.add_problem(Health::Waiting, cause.map_or("no endpoint is active", |cause| &cause.message));
    }
    row
}

/// The planner waits only if an endpoint should be active and none can be.
fn judge_plan(row: &mut StatusRow, plan: &Plan) {
    if !plan.waits.is_empty() {
        let waits: Vec<&str> = plan.waits.iter().map(|wait| wait.message.as_str()).collect();
        row.add_problem(Health::Failing, waits.join("; "));
    }
    if let Some(notice) = plan.notices.first() {
        row.add_problem(Health::Waiting, &notice.message);
    }
}
