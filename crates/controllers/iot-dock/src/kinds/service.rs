use std::sync::Arc;

use serde_json::Value;
use yurt_api::{
    Object, condition,
    deviceservice::{DeviceService, Spec},
    keys,
};
use yurt_runtime::Plan;

use super::{MirroredKind, NextRound, RoundResult, direction_if_managed};
use crate::{
    edgex::{EdgexApi, EntryClass},
    planner::sync_action::SyncDirection,
    reasons,
    values::{ADMIN_STATES, EntryDraft, check_state, optional_text, optional_texts, text},
};

impl MirroredKind for DeviceService {
    const CLASS: EntryClass = EntryClass::Service;
    const FINALIZER: &'static str = keys::DEVICE_SERVICE_FINALIZER;
    common_fields!(DeviceService);

    fn import(spec: &Spec, entry: &Value) -> Spec {
        Spec {
            node_pool: spec.node_pool.clone(),
            managed: spec.managed,
            base_address: text(&entry["baseAddress"]),
            description: optional_text(&entry["description"]),
            admin_state: text(&entry["adminState"]),
            labels: optional_texts(&entry["labels"]),
        }
    }

    fn export(&self, entry: &Value, _: EdgexApi) -> Value {
        let (spec, mut draft) = (&self.spec, EntryDraft::of(entry));
        draft.set("baseAddress", spec.base_address.trim());
        draft.set_text("description", spec.description.as_deref());
        draft.set_state("adminState", &spec.admin_state, ADMIN_STATES);
        draft.set_list("labels", spec.labels.as_deref());
        draft.finish()
    }

    fn field_warnings(&self, _: EdgexApi) -> Vec<String> {
        check_state("adminState", &self.spec.admin_state, ADMIN_STATES).into_iter().collect()
    }

    fn direction(object: &Object<Self>, _: &Value) -> SyncDirection {
        direction_if_managed(object.spec.managed)
    }

    fn is_managed(object: &Object<Self>) -> bool {
        object.spec.managed
    }

    fn edgex_id(&self) -> &str {
        &self.status.edge_id
    }

    fn reflects(&self, entry: &Value) -> bool {
        self.status.synced && entry["id"] == *self.status.edge_id && entry["adminState"] == *self.status.admin_state
    }

    fn plan_status(object: &Arc<Object<Self>>, round: RoundResult<'_>, plan: &mut Plan) -> NextRound {
        let entry_state = round.state;
        let mut status = object.status.clone();
        status.synced = entry_state.is_synced(status.synced);
        for condition in entry_state.conditions(
            [reasons::DEVICE_SERVICE_SYNCED, reasons::DEVICE_SERVICE_MANAGING],
            status.synced,
            object.spec.managed,
            None,
        ) {
            condition::set(&mut status.conditions, condition, round.now);
        }
        if let Some(entry) = entry_state.entry() {
            (status.edge_id, status.admin_state) = (text(&entry["id"]), text(&entry["adminState"]));
            if status != object.status {
                [status.last_connected, status.last_reported] = super::device::activity(entry);
            }
        }
        plan.set_status(object, &object.status, &status);
        NextRound::Probe(None)
    }
}
