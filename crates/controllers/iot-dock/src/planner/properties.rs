//! Decides which of a device's values to set, and what its status shows afterwards.

use std::collections::BTreeMap;

use serde_json::Value;
use yurt_api::{
    Object,
    device::{ActualProperty, DesiredProperty, Device, SortedMap},
    json,
};

use super::desired::{self, PropertyWrite};
use crate::{
    edgex::{CommandUrls, Error, Readings, ReadingsDigest, Result},
    kinds::NextRound,
    names::edgex_name,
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
    /// A value was set that the status does not show yet.
    pub(crate) has_set: bool,
    pub(crate) next: NextRound,
}

/// The values to send to a device.
#[derive(Default)]
pub(crate) struct PropertyPlan {
    pub(crate) writes: Vec<PropertyWrite>,
    /// Why each of the other desired values that the device lacks cannot be sent.
    unset: Vec<String>,
}

/// Plans for a device that EdgeX has. Its methods come in the order in which they are asked.
pub(crate) struct PropertyPlanner<'a> {
    pub(crate) device: &'a Object<Device>,
    pub(crate) entry: &'a Value,
    pub(crate) urls: CommandUrls<'a>,
    /// False while the API server is away.
    pub(crate) can_write_status: bool,
}

impl PropertyPlanner<'_> {
    pub(crate) fn profile(&self) -> &str {
        json::text(&self.entry["profileName"])
    }

    /// The results for a device that is not to be read, because it is locked or down.
    pub(crate) fn given_entry(&self) -> Option<PropertyResults> {
        let is_out_of_use = self.entry["adminState"] == "LOCKED" || self.entry["operatingState"] == "DOWN";
        is_out_of_use.then(|| PropertyResults { next: NextRound::Probe(None), ..PropertyResults::default() })
    }

    /// Not even the list of the device's commands could be read.
    pub(crate) fn given_failed_read(&self, error: &Error) -> PropertyResults {
        let unset = self.desired_values().next().map(|_| error.to_string());
        PropertyResults { unset: unset.into_iter().collect(), ..PropertyResults::default() }
    }

    pub(crate) fn given_readings(&self, readings: &Readings) -> PropertyPlan {
        let mut plan = PropertyPlan::default();
        for (key, desired) in self.desired_values() {
            let property = if desired.name.is_empty() { key } else { &desired.name };
            match desired::write_for(self.device, property, desired, readings, self.urls) {
                Ok(Some(_)) if self.entry["operatingState"] != "UP" => {
                    plan.unset.push(format!("{key}: the device is not UP"));
                }
                // Only the status records that a write-only value was sent. Without it, each round would send it again.
                Ok(Some(_)) if !readings.values.contains_key(property) && !self.can_write_status => {}
                Ok(write) => plan.writes.extend(write),
                Err(problem) => plan.unset.push(format!("{key}: {problem}")),
            }
        }
        plan
    }

    /// `sent` has the result of each of the plan's writes, in their order.
    pub(crate) fn given_writes(&self, readings: &Readings, plan: PropertyPlan, sent: &[Result<()>]) -> PropertyResults {
        let (mut actual, mut unset, mut has_set) = (self.actual_properties(readings), plan.unset, false);
        for (PropertyWrite { property, shown: value, .. }, result) in plan.writes.iter().zip(sent) {
            if let Err(error) = result {
                unset.push(format!("{property}: {error}"));
                continue;
            }
            // A value that never sticks is set in every round, and must not cause a status write each time.
            has_set |= self.device.status.device_properties.get(property).is_none_or(|it| *it.actual_value != **value);
            let shown = actual.entry(property.clone()).or_default();
            (shown.name, shown.actual_value) = (property.as_str().into(), value.as_str().into());
        }
        let next = if readings.has_timed_out() {
            NextRound::AfterTimeout
        } else if plan.writes.is_empty() {
            NextRound::Probe(Some(ReadingsDigest { profile: self.profile().into(), digest: readings.digest() }))
        } else {
            NextRound::Replan
        };
        PropertyResults { actual: Some(actual.into_iter().collect()), unread: readings.problem(), unset, has_set, next }
    }

    fn desired_values(&self) -> impl Iterator<Item = (&str, &DesiredProperty)> {
        let spec = &self.device.spec;
        spec.device_properties.iter().filter(|(_, desired)| spec.managed && !desired.desired_value.is_empty())
    }

    /// The new readings. A failed one keeps its last value, and so does a desired value that cannot be read back.
    fn actual_properties(&self, readings: &Readings) -> BTreeMap<String, ActualProperty> {
        let (desired, last) = (&self.device.spec.device_properties, &self.device.status.device_properties);
        let is_desired = |name: &str| desired.iter().any(|(key, it)| key == name || *it.name == *name);
        let kept = last.iter().filter(|(name, _)| readings.values.contains_key(*name) || is_desired(name));
        let mut actual: BTreeMap<_, _> = kept.map(|(name, property)| (name.to_owned(), property.clone())).collect();
        for (name, value) in readings.shown() {
            let get_url = self.urls.url(edgex_name(&self.device.meta), name).into();
            actual.insert(name.to_owned(), ActualProperty { name: name.into(), actual_value: value.into(), get_url });
        }
        actual
    }
}
