//! The devices themselves: the values that a device service would read and set.

use std::collections::HashMap;

use parking_lot::Mutex;
use serde_json::{Value, json};
use yurt_testbed::text;

use crate::loopback::{Call, HttpReply};

const EVENT_ID: &str = "00000000-0000-4000-8000-000000000001";

#[derive(Default)]
pub(crate) struct DeviceValues(Mutex<HashMap<(String, String), String>>);

impl DeviceValues {
    pub(crate) fn value(&self, device: &str, resource: &str) -> String {
        self.0.lock().get(&(device.into(), resource.into())).cloned().unwrap_or_else(|| "0".into())
    }

    pub(crate) fn set(&self, device: &str, resource: &str, value: &str) {
        self.0.lock().insert((device.into(), resource.into()), value.into());
    }

    /// A device service's answer to a command that concerns `resources`.
    pub(crate) fn answer(&self, call: &Call, resources: &[&str]) -> HttpReply {
        let steps = call.steps();
        let [_, version, _, _, device, command] = steps.as_slice() else { return HttpReply::json(404, &json!({})) };
        if call.method == "PUT" {
            let settings = call.body.as_object().into_iter().flatten();
            settings.for_each(|(resource, value)| self.set(device, resource, text(value)));
            return HttpReply::of_edgex(version, 200, json!({}));
        }
        let stamped = |mut fields: Value| {
            (fields["apiVersion"], fields["origin"]) = (json!(version), json!(1));
            (fields["deviceName"], fields["profileName"]) = (json!(device), json!("any"));
            fields
        };
        let reading = |resource: &&str| {
            stamped(json!({"resourceName": resource, "valueType": "String", "value": self.value(device, resource)}))
        };
        let readings: Vec<_> = resources.iter().map(reading).collect();
        let event = stamped(json!({"id": EVENT_ID, "sourceName": command, "readings": readings}));
        HttpReply::of_edgex(version, 200, json!({"event": event}))
    }
}
