//! Reads a device's values, and sets those that its spec asks for.

use std::{collections::BTreeMap, sync::Arc};

use serde_json::Value;
use yurt_api::{Object, json};
use yurt_devices::{
    Device, Table,
    device::{ActualProperty, DesiredProperty},
};
use yurt_runtime::{Pending, View};

use crate::{
    edgex::{Command, Commands, CoreCommand, Error, Result},
    names::edgex_name,
    site::Site,
};

/// With [`MAX_VALUE`], this keeps a status well within what the API server stores.
const MAX_COMMANDS: usize = 512;
const MAX_VALUE: usize = 1024;

/// What became of a device's properties in one round.
#[derive(Default)]
pub(crate) struct Outcome {
    /// `None` if the device was not asked.
    pub(crate) actual: Option<Table<ActualProperty>>,
    /// Why a reading is missing or old.
    pub(crate) unread: Option<String>,
    /// Why desired values are not in force.
    pub(crate) unset: Vec<String>,
    pub(crate) has_set: bool,
    pub(crate) has_stalled: bool,
}

struct Readings {
    commands: Arc<Commands>,
    values: BTreeMap<String, Result<String>>,
}

/// One PUT.
#[derive(Clone, Debug)]
struct Setting {
    property: String,
    command: String,
    resource: String,
    value: String,
}

pub(crate) fn sync(
    device: &Object<Device>,
    entry: &Value,
    site: &Arc<Site>,
    view: &View<'_>,
) -> Result<Outcome, Pending> {
    let mut outcome = Outcome::default();
    if entry["adminState"] == "LOCKED" || entry["operatingState"] == "DOWN" {
        return Ok(outcome);
    }
    let name = edgex_name(&device.meta);
    let (owned, profile) = (name.to_owned(), json::text(&entry["profileName"]).to_owned());
    let readings =
        site.ask(view, &format!("read {name}"), move |site| async move { read(&site, &owned, &profile).await })?;
    let wishes = device.spec.device_properties.iter().filter(|(_, wish)| !wish.desired_value.is_empty());
    let mut wishes = wishes.filter(|_| device.spec.managed).peekable();
    let readings = match &*readings {
        Ok(readings) => readings,
        Err(error) => {
            outcome.unset.extend(wishes.peek().map(|_| error.to_string()));
            return Ok(outcome);
        }
    };

    let mut settings = Vec::new();
    for (key, wish) in wishes {
        let property = if wish.name.is_empty() { key } else { &wish.name };
        match setting(device, property, wish, readings, &site.command) {
            Ok(Some(_)) if entry["operatingState"] != "UP" => {
                outcome.unset.push(format!("{key}: the device is not UP"));
            }
            // Only the status can tell that such a value was sent, and it cannot be written now.
            Ok(Some(_)) if !readings.values.contains_key(property) && view.watched_since::<Device>().is_none() => {}
            Ok(setting) => settings.extend(setting),
            Err(problem) => outcome.unset.push(format!("{key}: {problem}")),
        }
    }
    let mut actual = actual_properties(device, readings, &site.command);
    if !settings.is_empty() {
        let (id, owned, requests) = (format!("set {name} {settings:?}"), name.to_owned(), settings.clone());
        let results = site.ask(view, &id, move |site| async move { Ok(set(&site, &owned, &requests).await) })?;
        for (Setting { property, value, .. }, result) in settings.iter().zip((*results).iter().flatten()) {
            if let Err(error) = result {
                outcome.unset.push(format!("{property}: {error}"));
                continue;
            }
            let shown = actual.entry(property.clone()).or_default();
            // Only news is urgent: a value that never sticks is set in every round.
            outcome.has_set |=
                device.status.device_properties.get(property).is_none_or(|it| *it.actual_value != **value);
            (shown.name, shown.actual_value) = (property.as_str().into(), value.as_str().into());
        }
    }
    let failure = readings.values.iter().find_map(|(command, value)| Some((command, value.as_ref().err()?)));
    outcome.unread = failure.map(|(command, error)| format!("{command}: {error}")).or_else(|| {
        let count = readings.commands.all.iter().filter(|command| command.get).count();
        (count > MAX_COMMANDS).then(|| format!("only {MAX_COMMANDS} of its {count} commands are read"))
    });
    outcome.has_stalled = readings.values.values().any(|value| value.as_ref().is_err_and(|error| error.is_timeout));
    outcome.actual = Some(actual.into_iter().collect());
    Ok(outcome)
}

async fn read(site: &Site, device: &str, profile: &str) -> Result<Readings> {
    let commands = site.commands_of(device, profile).await?;
    let (mut values, mut stall) = (BTreeMap::new(), None::<Error>);
    for command in commands.all.iter().filter(|command| command.get).take(MAX_COMMANDS) {
        let value = match stall.clone() {
            Some(error) => Err(error),
            None => site.command.read(device, command).await,
        };
        // After a timeout, the device's other commands would only wait as long.
        stall = value.as_ref().err().filter(|error| error.is_timeout).cloned();
        values.insert(command.name.clone(), value);
    }
    Ok(Readings { commands, values })
}

async fn set(site: &Site, device: &str, settings: &[Setting]) -> Vec<Result<()>> {
    let mut results = Vec::new();
    for Setting { command, resource, value, .. } in settings {
        let result = site.command.set(device, command, resource, value).await;
        tracing::debug!(device, command, ?result, "set a value");
        results.push(result);
    }
    results
}

/// The new readings. A failed one keeps its last value, and so does a desired value that cannot be read back.
fn actual_properties(
    device: &Object<Device>,
    readings: &Readings,
    core: &CoreCommand,
) -> BTreeMap<String, ActualProperty> {
    let is_desired =
        |name: &str| device.spec.device_properties.iter().any(|(key, it)| key == name || *it.name == *name);
    let last = device
        .status
        .device_properties
        .iter()
        .filter(|(name, _)| readings.values.contains_key(*name) || is_desired(name));
    let mut actual: BTreeMap<_, _> = last.map(|(name, property)| (name.to_owned(), property.clone())).collect();
    for (name, value) in readings.values.iter().filter_map(|(name, value)| Some((name, value.as_ref().ok()?))) {
        let property = ActualProperty {
            name: name.as_str().into(),
            actual_value: value[..value.floor_char_boundary(MAX_VALUE)].into(),
            get_url: core.url(edgex_name(&device.meta), name).into(),
        };
        actual.insert(name.clone(), property);
    }
    actual
}

/// `None` if the device has the value already.
fn setting(
    device: &Object<Device>,
    property: &str,
    wish: &DesiredProperty,
    readings: &Readings,
    core: &CoreCommand,
) -> Result<Option<Setting>, String> {
    let name = edgex_name(&device.meta);
    let settable = |command: &str| {
        let found = readings.commands.named(command).filter(|command| command.set);
        found.map(Command::resource).ok_or_else(|| format!("the device's profile has no command {command} that sets"))
    };
    let (command, resource) = if wish.put_url.is_empty() {
        (property.to_owned(), settable(property)?)
    } else {
        let command = core.command_at(name, &wish.put_url);
        let command = command.ok_or_else(|| format!("putURL must be like {}", core.url(name, property)))?;
        settable(&command)?;
        (command, property)
    };
    let present = match readings.values.get(property) {
        Some(Ok(value)) => Some(value.as_str()),
        Some(Err(error)) => return Err(format!("it is not set while it cannot be read: {error}")),
        None => device.status.device_properties.get(property).map(|last| &*last.actual_value),
    };
    let is_set = present.is_some_and(|present| is_same_value(&wish.desired_value, present));
    Ok((!is_set).then(|| Setting {
        property: property.to_owned(),
        command,
        resource: resource.to_owned(),
        value: wish.desired_value.to_string(),
    }))
}

/// EdgeX writes a float as `2.150000e+01`, to seven digits, and a boolean in lower case.
pub(crate) fn is_same_value(desired: &str, actual: &str) -> bool {
    let as_floats = || {
        let (desired, read) = (desired.trim().parse::<f64>().ok()?, actual.parse::<f64>().ok()?);
        Some((desired - read).abs() <= read.abs() * 1e-6)
    };
    desired == actual
        || (matches!(actual, "true" | "false") && desired.trim().eq_ignore_ascii_case(actual))
        || ((actual.contains("e+") || actual.contains("e-")) && as_floats() == Some(true))
}
