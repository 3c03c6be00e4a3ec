//! Reads every command of a device.

use std::{
    collections::{BTreeMap, HashMap},
    pin::pin,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use smol_str::SmolStr;

use crate::{
    client::EdgexClient,
    edgex::{Error, MAX_COMMANDS, Readings, Result},
};

/// Readings in which a probe found a change, by device. They wait here for that device's plan.
#[derive(Default)]
pub(crate) struct ProbedReadings(Mutex<HashMap<SmolStr, TimedReadings>>);

struct TimedReadings {
    profile: SmolStr,
    at: Instant,
    readings: Result<Readings>,
}

impl ProbedReadings {
    fn take(&self, device: &str, profile: &str, max_age: Duration) -> Option<Result<Readings>> {
        let taken = self.0.lock().remove(device)?;
        (taken.profile == profile && taken.at.elapsed() < max_age).then_some(taken.readings)
    }

    /// Drops those that no plan came for.
    pub(crate) fn expire(&self, max_age: Duration) {
        self.0.lock().retain(|_, taken| taken.at.elapsed() < max_age);
    }
}

/// The readings that a probe has just left for this device, or else new ones.
pub(super) async fn take(client: &EdgexClient, device: &str, profile: &str) -> Result<Readings> {
    match client.probed.take(device, profile, client.flags.edge_sync_period) {
        Some(readings) => readings,
        None => read(client, device, profile).await,
    }
}

/// Reads the device, and compares. What differs is left for [`take`], so that it is not read twice.
pub(crate) async fn are_unchanged(client: &EdgexClient, device: &str, profile: &str, digest: u64) -> bool {
    let _place = client.probe_permits.acquire().await;
    let readings = client.in_term(pin!(read(client, device, profile))).await;
    let is_same = readings.as_ref().is_ok_and(|readings| readings.digest() == digest);
    if !is_same {
        client
            .probed
            .0
            .lock()
            .insert(device.into(), TimedReadings { profile: profile.into(), at: Instant::now(), readings });
    }
    is_same
}

async fn read(client: &EdgexClient, device: &str, profile: &str) -> Result<Readings> {
    let _turn = client.device_permits.acquire().await;
    let commands = client.commands_of(device, profile).await?;
    let (mut values, mut stall) = (BTreeMap::new(), None::<Error>);
    for command in commands.all.iter().filter(|command| command.get).take(MAX_COMMANDS) {
        let value = match stall.clone() {
            Some(error) => Err(error),
            None => client.command.read(device, command).await,
        };
        // After a timeout, the device's other commands would only wait as long.
        stall = value.as_ref().err().filter(|error| error.is_timeout).cloned();
        values.insert(command.name.clone(), value);
    }
    Ok(Readings { commands, values })
}
