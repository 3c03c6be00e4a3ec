use std::sync::Arc;

use serde_json::{Number, Value, json};
use yurt_api::{
    Object,
    device::BoxedStr,
    deviceprofile::{
        DeviceCommand, DeviceProfile, DeviceResource, ResourceOperation, ResourceProperties, Spec, Status,
    },
    json::items,
    keys::{self, EDGEX_DIGESTS},
    names::digest,
};
use yurt_runtime::Plan;

use super::{EntryState, MirroredKind, NextRound, RoundResult};
use crate::{
    edgex::{EdgexApi, EntryClass},
    names,
    planner::sync_action::SyncDirection,
    values::{EntryDraft, table, table_in_place_of, text, texts},
};

impl MirroredKind for DeviceProfile {
    const CLASS: EntryClass = EntryClass::Profile;
    const FINALIZER: &'static str = keys::DEVICE_PROFILE_FINALIZER;
    common_fields!(DeviceProfile);

    fn import(spec: &Spec, entry: &Value) -> Spec {
        Spec {
            node_pool: spec.node_pool.clone(),
            description: text(&entry["description"]),
            manufacturer: text(&entry["manufacturer"]),
            model: text(&entry["model"]),
            labels: texts(&entry["labels"]),
            device_resources: items(&entry["deviceResources"]).iter().map(|it| import_resource(spec, it)).collect(),
            device_commands: items(&entry["deviceCommands"]).iter().map(import_command).collect(),
        }
    }

    fn export(&self, entry: &Value, api: EdgexApi) -> Value {
        let (spec, mut draft) = (&self.spec, EntryDraft::of(entry));
        draft.set_text("description", Some(&spec.description));
        draft.set_text("manufacturer", Some(&spec.manufacturer));
        draft.set_text("model", Some(&spec.model));
        draft.set_list("labels", Some(&spec.labels));
        let resource = |it: &DeviceResource| export_resource(it, named(&entry["deviceResources"], &it.name), api);
        draft.set("deviceResources", spec.device_resources.iter().map(resource).collect::<Value>());
        let command = |it: &DeviceCommand| export_command(it, named(&entry["deviceCommands"], &it.name));
        draft.set("deviceCommands", spec.device_commands.iter().map(command).collect::<Value>());
        draft.finish()
    }

    fn field_warnings(&self, api: EdgexApi) -> Vec<String> {
        let mut field_warnings = Vec::new();
        for resource in self.spec.device_resources.iter().filter(|_| api == EdgexApi::V3) {
            for (field, text) in numeric_fields(&resource.properties) {
                if !text.trim().is_empty() && number(field, text).is_none() {
                    field_warnings
                        .push(format!("the {field} of {} is left out: {text:?} is no such number", resource.name));
                }
            }
        }
        field_warnings
    }

    /// The side that changed since the two last agreed wins; the cloud, if both did.
    fn direction(object: &Object<Self>, entry: &Value) -> SyncDirection {
        match object.meta.annotations.get(EDGEX_DIGESTS).and_then(|agreement| agreement.split_once('.')) {
            Some((spec, _)) if spec != digest_of(&object.spec) => SyncDirection::ToEdgex,
            Some((_, edge)) if edge != digest_of(&Self::import(&Spec::default(), entry)) => SyncDirection::FromEdgex,
            // At first sight nothing tells who changed. What a user wrote is neither pushed nor overwritten then.
            None if names::is_import(object.pool(), &object.meta) => SyncDirection::FromEdgex,
            _ => SyncDirection::Neither,
        }
    }

    fn agreement(spec: &Spec, entry: &Value) -> Option<String> {
        Some(format!("{}.{}", digest_of(spec), digest_of(&Self::import(&Spec::default(), entry))))
    }

    /// A profile cannot be marked managed, so any that a user wrote counts as that.
    fn is_managed(object: &Object<Self>) -> bool {
        !names::is_import(object.pool(), &object.meta)
    }

    fn edgex_id(&self) -> &str {
        &self.status.id
    }

    fn reflects(&self, entry: &Value) -> bool {
        self.status.synced && entry["id"].as_str().is_none_or(|id| *id == *self.status.id)
    }

    fn plan_status(object: &Arc<Object<Self>>, round: RoundResult<'_>, plan: &mut Plan) -> NextRound {
        let entry_state = round.state;
        // In EdgeX 4.0 a profile loses its id when it is updated from a file.
        let id = entry_state.entry().and_then(|entry| entry["id"].as_str()).unwrap_or(&object.status.id).into();
        let status = Status { synced: entry_state.is_synced(object.status.synced), id };
        // Upstream's CRD has no conditions for a profile.
        if let Some((reason, message)) = entry_state.problem()
            && !(status.synced && matches!(entry_state, EntryState::Unknown(_)))
        {
            plan.warn(object, reason, message);
        }
        plan.set_status(object, &object.status, &status);
        NextRound::Probe(None)
    }
}

fn digest_of(spec: &Spec) -> String {
    digest(serde_json::to_vec(spec).unwrap_or_default(), 12)
}

fn named<'v>(list: &'v Value, name: &str) -> &'v Value {
    items(list).iter().find(|item| item["name"] == name).unwrap_or(&Value::Null)
}

fn import_resource(spec: &Spec, resource: &Value) -> DeviceResource {
    let (name, property) = (text(&resource["name"]), |field: &str| text(&resource["properties"][field]));
    DeviceResource {
        description: text(&resource["description"]),
        is_hidden: resource["isHidden"] == true,
        tag: spec.device_resources.iter().find(|old| old.name == name).map(|old| old.tag.clone()).unwrap_or_default(),
        attributes: table(&resource["attributes"], text),
        properties: ResourceProperties {
            value_type: property("valueType"),
            read_write: property("readWrite"),
            units: property("units"),
            default_value: property("defaultValue"),
            assertion: property("assertion"),
            media_type: property("mediaType"),
            minimum: property("minimum"),
            maximum: property("maximum"),
            scale: property("scale"),
            offset: property("offset"),
            base: property("base"),
            mask: property("mask"),
            shift: property("shift"),
        },
        name,
    }
}

fn import_command(command: &Value) -> DeviceCommand {
    let operation = |operation: &Value| ResourceOperation {
        device_resource: text(&operation["deviceResource"]),
        default_value: text(&operation["defaultValue"]),
        mappings: table(&operation["mappings"], text),
    };
    DeviceCommand {
        name: text(&command["name"]),
        is_hidden: command["isHidden"] == true,
        read_write: text(&command["readWrite"]),
        resource_operations: items(&command["resourceOperations"]).iter().map(operation).collect(),
    }
}

fn export_resource(resource: &DeviceResource, current: &Value, api: EdgexApi) -> Value {
    let (wanted, mut properties) = (&resource.properties, EntryDraft::of(&current["properties"]));
    properties.set("valueType", wanted.value_type.trim());
    properties.set("readWrite", wanted.read_write.trim().to_ascii_uppercase());
    properties.set_text("units", Some(&wanted.units));
    properties.set_text("defaultValue", Some(&wanted.default_value));
    properties.set_text("assertion", Some(&wanted.assertion));
    properties.set_text("mediaType", Some(&wanted.media_type));
    for (field, text) in numeric_fields(wanted) {
        match (api, number(field, text)) {
            (EdgexApi::V2, _) => properties.set_text(field, Some(text.trim())),
            (EdgexApi::V3, Some(number)) => properties.set(field, number),
            (EdgexApi::V3, None) => properties.remove(field),
        }
    }
    let mut draft = EntryDraft::of(current);
    draft.set("name", &*resource.name);
    draft.set_text("description", Some(&resource.description));
    draft.set("isHidden", resource.is_hidden);
    draft.set("properties", properties.finish());
    draft.set("attributes", table_in_place_of(&resource.attributes, &current["attributes"]));
    draft.finish()
}

fn export_command(command: &DeviceCommand, current: &Value) -> Value {
    let mut draft = EntryDraft::of(current);
    draft.set("name", &*command.name);
    draft.set("isHidden", command.is_hidden);
    draft.set("readWrite", command.read_write.trim().to_ascii_uppercase());
    draft.set("resourceOperations", json!(command.resource_operations));
    draft.finish()
}

fn numeric_fields(properties: &ResourceProperties) -> [(&'static str, &BoxedStr); 7] {
    let ResourceProperties { minimum, maximum, scale, offset, base, mask, shift, .. } = properties;
    [
        ("minimum", minimum),
        ("maximum", maximum),
        ("scale", scale),
        ("offset", offset),
        ("base", base),
        ("mask", mask),
        ("shift", shift),
    ]
}

fn number(field: &str, text: &str) -> Option<Number> {
    let text = text.trim();
    let whole = || text.parse::<i64>().ok().map(Number::from);
    match (field, text.to_ascii_lowercase().strip_prefix("0x")) {
        ("mask", Some(digits)) => u64::from_str_radix(digits, 16).ok().map(Number::from),
        ("mask", None) => text.parse::<u64>().ok().map(Number::from),
        ("shift", _) => whole(),
        _ => whole().or_else(|| Number::from_f64(text.parse().ok()?)),
    }
}
