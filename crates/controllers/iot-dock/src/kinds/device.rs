use std::sync::Arc;

use serde_json::{Map, Value};
use yurt_api::{
    Object,
    condition::{self, Condition},
    device::{Device, Spec, Status},
    keys,
};
use yurt_runtime::Plan;

use super::{MirroredKind, NextRound, RoundResult, direction_if_managed};
use crate::{
    edgex::{EdgexApi, EntryClass},
    planner::sync_action::SyncDirection,
    reasons,
    values::{
        ADMIN_STATES, EntryDraft, OPERATING_STATES, check_state, optional_text, optional_texts, spells, table,
        table_in_place_of, text,
    },
};

impl MirroredKind for Device {
    const CLASS: EntryClass = EntryClass::Device;
    const FINALIZER: &'static str = keys::DEVICE_FINALIZER;
    common_fields!(Device);

    fn import(spec: &Spec, entry: &Value) -> Spec {
        Spec {
            node_pool: spec.node_pool.clone(),
            managed: spec.managed,
            notify: spec.notify,
            device_properties: spec.device_properties.clone(),
            service_name: text(&entry["serviceName"]),
            profile_name: text(&entry["profileName"]),
            description: optional_text(&entry["description"]),
            admin_state: text(&entry["adminState"]),
            operating_state: text(&entry["operatingState"]),
            protocols: table(&entry["protocols"], |properties| table(properties, text)),
            labels: optional_texts(&entry["labels"]),
            location: optional_text(&entry["location"]),
        }
    }

    fn export(&self, entry: &Value, _: EdgexApi) -> Value {
        let (spec, mut draft) = (&self.spec, EntryDraft::of(entry));
        draft.set("serviceName", spec.service_name.trim());
        // EdgeX 4.0 would take an empty name, and leave the device without its profile.
        draft.set_text("profileName", Some(spec.profile_name.trim()).filter(|name| !name.is_empty()));
        draft.set_text("description", spec.description.as_deref());
        draft.set_state("adminState", &spec.admin_state, ADMIN_STATES);
        draft.set_state("operatingState", &spec.operating_state, OPERATING_STATES);
        draft.set_list("labels", spec.labels.as_deref());
        if let Some(location) = spec.location.as_deref().filter(|location| !spells(location, &entry["location"])) {
            draft.set("location", serde_json::from_str(location).map_or_else(|_| location.into(), Value::Object));
        }
        // EdgeX 4.0 takes a device with no protocol, but not one without the field.
        if !spec.protocols.is_empty() || entry.get("protocols").is_none() {
            let protocols = spec.protocols.iter().map(|(name, properties)| {
                let current = &entry["protocols"][name];
                let is_same = properties.is_empty() && entry["protocols"].get(name) == Some(&Value::Null);
                (name.to_owned(), if is_same { Value::Null } else { table_in_place_of(properties, current) })
            });
            draft.set("protocols", protocols.collect::<Map<_, _>>());
        }
        draft.finish()
    }

    fn field_warnings(&self, _: EdgexApi) -> Vec<String> {
        let admin = check_state("adminState", &self.spec.admin_state, ADMIN_STATES);
        admin.into_iter().chain(check_state("operatingState", &self.spec.operating_state, OPERATING_STATES)).collect()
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
        let Status { synced, edge_id, admin_state, operating_state, .. } = &self.status;
        *synced
            && entry["id"] == **edge_id
            && entry["adminState"] == **admin_state
            && entry["operatingState"] == **operating_state
    }

    fn as_device(object: &Object<Self>) -> Option<&Object<Device>> {
        Some(object)
    }

    fn plan_status(object: &Arc<Object<Self>>, round: RoundResult<'_>, plan: &mut Plan) -> NextRound {
        let RoundResult { state: entry_state, properties, now, readings_interval } = round;
        let mut status = object.status.clone();
        status.synced = entry_state.is_synced(status.synced);
        if let Some(entry) = entry_state.entry() {
            status.edge_id = text(&entry["id"]);
            (status.admin_state, status.operating_state) = (text(&entry["adminState"]), text(&entry["operatingState"]));
        }
        let unset = (!properties.unset.is_empty()).then(|| (reasons::PROPERTY_NOT_SET, properties.unset.join("; ")));
        for condition in entry_state.conditions(
            [reasons::DEVICE_SYNCED, reasons::DEVICE_MANAGING],
            status.synced,
            object.spec.managed,
            unset,
        ) {
            condition::set(&mut status.conditions, condition, now);
        }
        let is_urgent = properties.has_set || differs_in_substance(&object.status, &status);

        if let Some(actual) = properties.actual {
            status.device_properties = actual;
            match properties.unread {
                Some(message) => {
                    condition::set(
                        &mut status.conditions,
                        Condition::new(reasons::DEVICE_READABLE, false, reasons::READ_FAILED, message),
                        now,
                    );
                }
                None => status.conditions.retain(|condition| condition.name != reasons::DEVICE_READABLE),
            }
        }
        let is_due = object.status_changed_at.0.is_none_or(|last| now >= last + readings_interval);
        let is_first_reading = object.status.device_properties.is_empty() && !status.device_properties.is_empty();
        let is_news = is_urgent || is_first_reading || is_due;
        let is_current = status == object.status;
        if is_news && !is_current {
            [status.last_connected, status.last_reported] =
                entry_state.entry().map_or([status.last_connected, status.last_reported], activity);
            plan.set_status(object, &object.status, &status);
        }
        match properties.next {
            NextRound::Probe(_) if !is_current => NextRound::Replan,
            next => next,
        }
    }
}

/// Messages are left out: an error's words may differ every time, so they are written only as often as readings are.
fn differs_in_substance(before: &Status, after: &Status) -> bool {
    fn substance(status: &Status) -> impl PartialEq {
        let conditions: Vec<_> = status.conditions.iter().map(|it| (&it.name, &it.status, &it.reason)).collect();
        (status.synced, &status.edge_id, &status.admin_state, &status.operating_state, conditions)
    }
    substance(before) != substance(after)
}

/// `lastConnected` and `lastReported`. They change all the time, so they are written only with another change.
pub(super) fn activity(entry: &Value) -> [i64; 2] {
    ["lastConnected", "lastReported"].map(|field| entry[field].as_i64().unwrap_or_default())
}
