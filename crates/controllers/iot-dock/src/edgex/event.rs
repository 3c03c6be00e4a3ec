//! What core-command answers when a command is read.

use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Map, Value};
use smol_str::SmolStr;
use yurt_api::json::null_as_default;

use super::EdgexCommand;
use crate::values::text_of;

#[derive(Deserialize)]
pub(super) struct EventAnswer {
    #[serde(deserialize_with = "null_as_default")]
    event: ReadingEvent,
}

#[derive(Default, Deserialize)]
struct ReadingEvent {
    #[serde(default, deserialize_with = "null_as_default")]
    readings: Vec<Reading>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Reading {
    resource_name: SmolStr,
    /// Text, but since EdgeX 4.0 also a number, a list of numbers, or null.
    value: Value,
    object_value: Value,
    binary_value: Option<IgnoredAny>,
    media_type: Option<SmolStr>,
}

impl EventAnswer {
    /// The value of the command's resource, which is empty without one. For a compound command, a JSON object with the
    /// value of each resource.
    pub(super) fn into_text(self, command: &EdgexCommand) -> String {
        let mut readings = self.event.readings.into_iter();
        let value = if let Some(resource) = command.resource() {
            readings.find(|reading| reading.resource_name == resource).map(Reading::into_value).unwrap_or_default()
        } else {
            readings.map(|it| (it.resource_name.to_string(), it.into_value())).collect::<Map<_, _>>().into()
        };
        if let Value::String(text) = value { text } else { text_of(&value) }
    }
}

impl Reading {
    /// Text, an object's JSON, or null.
    fn into_value(self) -> Value {
        match self.value {
            Value::String(text) if !text.is_empty() => text.into(),
            _ if self.binary_value.is_some() => format!("{}:blob value", self.media_type.unwrap_or_default()).into(),
            _ if !self.object_value.is_null() => self.object_value,
            blank @ (Value::Null | Value::String(_)) => blank,
            number => number.to_string().into(),
        }
    }
}
