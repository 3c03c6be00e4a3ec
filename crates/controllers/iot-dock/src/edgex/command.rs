//! core-command, which reads and sets the values of devices.

use http::Method;
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use serde_json::{Map, Value};
use smol_str::SmolStr;
use yurt_api::json::null_as_default;

use super::{
    EdgexApi, Error, Result, ServiceAddress,
    event::EventAnswer,
    service::{ServiceClient, segment},
};

const MAX_ANSWER: usize = 4 << 20;

/// The commands of the devices that have one profile.
#[derive(Debug, Default, Hash, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ProfileCommands {
    pub(crate) profile_name: String,
    /// By name.
    #[serde(rename = "coreCommands", default, deserialize_with = "null_as_default")]
    pub(crate) all: Vec<EdgexCommand>,
}

impl ProfileCommands {
    pub(crate) fn named(&self, name: &str) -> Option<&EdgexCommand> {
        self.all.iter().find(|command| command.name == name)
    }
}

/// Its `url` and `path` are not read: only the configured address is called.
#[derive(Debug, Default, Hash, Deserialize)]
#[serde(default)]
pub(crate) struct EdgexCommand {
    pub(crate) name: SmolStr,
    pub(crate) get: bool,
    pub(crate) set: bool,
    #[serde(deserialize_with = "null_as_default")]
    parameters: Vec<CommandParameter>,
}

impl EdgexCommand {
    /// The resource whose value stands for the command's: its only one, or the one that it is named after.
    pub(crate) fn resource(&self) -> Option<&str> {
        match self.parameters.as_slice() {
            [] => Some(&self.name),
            [sole] => Some(&sole.resource_name),
            _ => self.resources().find(|resource| *resource == self.name),
        }
    }

    /// Whether its value is a JSON object, with a field for each of its resources.
    pub(crate) fn is_compound(&self) -> bool {
        self.resource().is_none()
    }

    pub(crate) fn resources(&self) -> impl Iterator<Item = &str> {
        self.parameters.iter().map(|parameter| parameter.resource_name.as_str())
    }

    /// Such as `Float32`; empty for a resource that it lacks.
    pub(crate) fn value_type(&self, resource: &str) -> &str {
        self.parameters.iter().find(|it| it.resource_name == resource).map_or("", |it| &it.value_type)
    }
}

#[derive(Debug, Default, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct CommandParameter {
    resource_name: String,
    value_type: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct CommandsAnswer {
    device_core_command: ProfileCommands,
}

pub(crate) struct CoreCommand(ServiceClient);

impl CoreCommand {
    pub(crate) fn new(address: &ServiceAddress, api: EdgexApi) -> Self {
        Self(ServiceClient::new("core-command", address, api, MAX_ANSWER))
    }

    pub(crate) async fn commands(&self, device: &str) -> Result<ProfileCommands> {
        let body = self.0.send(Method::GET, &format!("/device/name/{}", segment(device)?), None).await?;
        let mut commands = self.0.parse::<CommandsAnswer>(&body)?.device_core_command;
        commands.all.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(commands)
    }

    pub(crate) async fn read(&self, device: &str, command: &EdgexCommand) -> Result<String> {
        let body = self.0.send(Method::GET, &path(device, &command.name)?, None).await?;
        Ok(self.0.parse::<EventAnswer>(&body)?.into_text(command))
    }

    /// `values` is by resource.
    pub(crate) async fn set(&self, device: &str, command: &str, values: Map<String, Value>) -> Result<()> {
        let body = self.0.send(Method::PUT, &path(device, command)?, Some(&values.into())).await?;
        // Old device services report a failed write inside a 200.
        if String::from_utf8_lossy(&body).contains("execWriteCmd") {
            return Err(Error::unanswered("the device service could not write it"));
        }
        self.0.check(self.0.parse(&body)?)
    }

    pub(crate) fn urls(&self) -> CommandUrls<'_> {
        CommandUrls { base: &self.0.base }
    }
}

/// How core-command's URLs are spelled. A planner gets this in place of the client, so that it cannot send anything.
#[derive(Clone, Copy)]
pub(crate) struct CommandUrls<'a> {
    base: &'a str,
}

impl CommandUrls<'_> {
    pub(crate) fn url(self, device: &str, command: &str) -> String {
        path(device, command).map(|path| format!("{}{path}", self.base)).unwrap_or_default()
    }

    /// The command that `url` names, if that is one of this device on this core-command.
    pub(crate) fn command_at(self, device: &str, url: &str) -> Option<String> {
        let decoded = percent_decode_str(url.trim()).decode_utf8().ok()?;
        let command = decoded.strip_prefix(&format!("{}/device/name/{device}/", self.base))?;
        segment(command).is_ok().then(|| command.to_owned())
    }
}

fn path(device: &str, command: &str) -> Result<String> {
    Ok(["/device/name/", &segment(device)?, "/", &segment(command)?].concat())
}
