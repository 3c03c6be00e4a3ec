//! One round of a device's values: what was read, and what its spec had to set.

use std::{collections::BTreeMap, sync::Arc};

use serde_json::Value;
use yurt_api::{
    Object,
    device::{ActualProperty, Device, SortedMap},
    json,
};
use yurt_runtime::{FetchPending, View};

use crate::{
    client::EdgexClient,
    desired::{self, PropertyWrite},
    edgex::{CoreCommand, Result},
    kinds::NextRound,
    names::edgex_name,
    readings::{self, Readings},
    rest::ReadingsDigest,
};

/// What became of a device's properties in one round.
#[derive(Default)]
pub(crate) struct PropertyResults {
    /// `None` if the device was not asked.
    pub(crate) actual: Option<SortedMap<ActualProperty>>,
    /// Why a reading is missing or old.
    pub(crate) unread: Option<String>,
    /// Why desired values are not in force.
    pub(crate) unset: Vec<String>,
    pub(crate) has_set: bool,
    pub(crate) next: NextRound,
}

pub(crate) fn sync(
    device: &Object<Device>,
    entry: &Value,
    client: &Arc<EdgexClient>,
    view: &View<'_>,
) -> Result<PropertyResults, FetchPending> {
    let (name, profile) = (edgex_name(&device.meta), json::text(&entry["profileName"]));
    let mut outcome = PropertyResults::default();
    if entry["adminState"] == "LOCKED" || entry["operatingState"] == "DOWN" {
        return Ok(PropertyResults { next: NextRound::Rest(None), ..outcome });
    }
    let readings = readings::take(name, profile, client, view)?;
    let desired_values = device.spec.device_properties.iter().filter(|(_, desired)| !desired.desired_value.is_empty());
    let mut desired_values = desired_values.filter(|_| device.spec.managed).peekable();
    let readings = match &*readings {
        Ok(readings) => readings,
        Err(error) => {
            outcome.unset.extend(desired_values.peek().map(|_| error.to_string()));
            return Ok(outcome);
        }
    };

    let mut settings = Vec::new();
    for (key, desired) in desired_values {
        let property = if desired.name.is_empty() { key } else { &desired.name };
        match desired::setting(device, property, desired, readings, &client.command) {
            Ok(Some(_)) if entry["operatingState"] != "UP" => {
                outcome.unset.push(format!("{key}: the device is not UP"));
            }
            // Only the status can tell that such a value was sent, and it cannot be written now.
            Ok(Some(_)) if !readings.values.contains_key(property) && view.watched_since::<Device>().is_none() => {}
            Ok(setting) => settings.extend(setting),
            Err(problem) => outcome.unset.push(format!("{key}: {problem}")),
        }
    }
    let mut actual = actual_properties(device, readings, &client.command);
    if !settings.is_empty() {
        let (id, owned, requests) = (format!("set {name} {settings:?}"), name.to_owned(), settings.clone());
        let results = client.ask(view, &id, move |client| async move { Ok(set(&client, &owned, requests).await) })?;
        for (PropertyWrite { property, shown: value, .. }, result) in settings.iter().zip((*results).iter().flatten()) {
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
    outcome.unread = readings.problem();
    if readings.has_stalled() {
        outcome.next = NextRound::AfterStall;
    } else if settings.is_empty() {
        outcome.next = NextRound::Rest(Some(ReadingsDigest { profile: profile.into(), digest: readings.digest() }));
    }
    outcome.actual = Some(actual.into_iter().collect());
    Ok(outcome)
}

async fn set(client: &EdgexClient, device: &str, settings: Vec<PropertyWrite>) -> Vec<Result<()>> {
    let (_turn, mut results) = (client.device_permits.acquire().await, Vec::new());
    for PropertyWrite { command, values, .. } in settings {
        let result = client.command.set(device, &command, values).await;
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
    for (name, value) in readings.shown() {
        let get_url = core.url(edgex_name(&device.meta), name).into();
        actual.insert(name.to_owned(), ActualProperty { name: name.into(), actual_value: value.into(), get_url });
    }
    actual
}
