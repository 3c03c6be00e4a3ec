//! core-command, which reads and sets the values of devices.

use http::Method;
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use serde_json::{Value, json};
use yurt_api::json::{items, null_as_default, text};

use super::{
    Address, Api, Error, Result,
    service::{Service, segment},
};
use crate::values::text_of;

const MAX_ANSWER: usize = 4 << 20;

/// The commands of the devices that have one profile.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Commands {
    pub(crate) profile_name: String,
    /// By name.
    #[serde(rename = "coreCommands", default, deserialize_with = "null_as_default")]
    pub(crate) all: Vec<Command>,
}

impl Commands {
    pub(crate) fn named(&self, name: &str) -> Option<&Command> {
        self.all.iter().find(|command| command.name == name)
    }
}

/// Its `url` and `path` are not read: only the configured address is called.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Command {
    pub(crate) name: String,
    pub(crate) get: bool,
    pub(crate) set: bool,
    #[serde(deserialize_with = "null_as_default")]
    parameters: Vec<Parameter>,
}

impl Command {
    /// The resource whose value stands for the command's.
    pub(crate) fn resource(&self) -> &str {
        if let [sole] = self.parameters.as_slice() { &sole.resource_name } else { &self.name }
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Parameter {
    resource_name: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct CommandsAnswer {
    device_core_command: Commands,
}

pub(crate) struct CoreCommand(Service);

impl CoreCommand {
    pub(crate) fn new(address: &Address, api: Api) -> Self {
        Self(Service::new("core-command", address, api, MAX_ANSWER))
    }

    pub(crate) async fn commands(&self, device: &str) -> Result<Commands> {
        let body = self.0.send(Method::GET, &format!("/device/name/{}", segment(device)?), None).await?;
        let mut commands = self.0.parse::<CommandsAnswer>(&body)?.device_core_command;
        commands.all.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(commands)
    }

    /// The value as text; empty if no reading is for the command's resource.
    pub(crate) async fn read(&self, device: &str, command: &Command) -> Result<String> {
        let answer: Value = self.0.parse(&self.0.send(Method::GET, &path(device, &command.name)?, None).await?)?;
        let readings = answer.get("event").map(|event| items(&event["readings"])).ok_or_else(|| self.0.garbled())?;
        let reading = readings.iter().find(|reading| reading["resourceName"] == command.resource());
        Ok(reading.map_or_else(String::new, |reading| match text(&reading["value"]) {
            "" if !reading["binaryValue"].is_null() => format!("{}:blob value", text(&reading["mediaType"])),
            "" => text_of(&reading["objectValue"]),
            value => value.to_owned(),
        }))
    }

    pub(crate) async fn set(&self, device: &str, command: &str, resource: &str, value: &str) -> Result<()> {
        let body = self.0.send(Method::PUT, &path(device, command)?, Some(&json!({resource: value}))).await?;
        // Old device services report a failed write inside a 200.
        if String::from_utf8_lossy(&body).contains("execWriteCmd") {
            return Err(Error::unanswered("the device service could not write it"));
        }
        self.0.judge(self.0.parse(&body)?)
    }

    pub(crate) fn url(&self, device: &str, command: &str) -> String {
        path(device, command).map(|path| format!("{}{path}", self.0.base)).unwrap_or_default()
    }

    /// The command that `url` names, if that is one of this device on this core-command.
    pub(crate) fn command_at(&self, device: &str, url: &str) -> Option<String> {
        let decoded = percent_decode_str(url.trim()).decode_utf8().ok()?;
        let command = decoded.strip_prefix(&format!("{}/device/name/{device}/", self.0.base))?;
        segment(command).is_ok().then(|| command.to_owned())
    }
}

fn path(device: &str, command: &str) -> Result<String> {
    Ok(format!("/device/name/{}/{}", segment(device)?, segment(command)?))
}
