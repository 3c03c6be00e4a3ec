//! Reads every command of a device.

use std::{
    collections::{BTreeMap, HashMap},
    hash::{DefaultHasher, Hash, Hasher},
    pin::pin,
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use smol_str::SmolStr;
use yurt_runtime::{FetchPending, View};

use crate::{
    client::EdgexClient,
    edgex::{EdgexCommand, Error, ProfileCommands, Result},
};

/// With [`MAX_VALUE`], this keeps a status well within what the API server stores.
const MAX_COMMANDS: usize = 512;
const MAX_VALUE: usize = 1024;

#[derive(Hash)]
pub(crate) struct Readings {
    pub(crate) commands: Arc<ProfileCommands>,
    /// By command.
    pub(crate) values: BTreeMap<SmolStr, Result<String>>,
}

/// Readings that ended a device's rest, until its plan takes them. By device.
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

/// The device is asked once in a decision, however often this is called.
pub(crate) fn take(
    device: &str,
    profile: &str,
    client: &Arc<EdgexClient>,
    view: &View<'_>,
) -> Result<Arc<Result<Readings>>, FetchPending> {
    let (id, device, profile) = (format!("read {device}"), SmolStr::new(device), SmolStr::new(profile));
    client.ask(view, &id, move |client| async move {
        match client.probed.take(&device, &profile, client.flags.edge_sync_period) {
            Some(readings) => readings,
            None => read(&client, &device, &profile).await,
        }
    })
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

impl Readings {
    pub(crate) fn digest(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.hash(&mut hasher);
        hasher.finish()
    }

    /// Why a reading is missing, if one is.
    pub(crate) fn problem(&self) -> Option<String> {
        let failure = self.values.iter().find_map(|(command, value)| Some((command, value.as_ref().err()?)));
        failure.map(|(command, error)| format!("{command}: {error}")).or_else(|| {
            let count = self.commands.all.iter().filter(|command| command.get).count();
            (count > MAX_COMMANDS).then(|| format!("only {MAX_COMMANDS} of its {count} commands are read"))
        })
    }

    pub(crate) fn has_stalled(&self) -> bool {
        self.values.values().any(|value| value.as_ref().is_err_and(|error| error.is_timeout))
    }

    /// Each command that was read, with as much of its value as a status holds.
    pub(crate) fn shown(&self) -> impl Iterator<Item = (&str, &str)> {
        // Cut JSON is of no use, so a command of several resources may fill its whole share of the status.
        let share = MAX_COMMANDS * MAX_VALUE / self.values.len().max(1);
        self.values.iter().filter_map(move |(name, value)| {
            let value = value.as_ref().ok()?;
            let limit =
                if self.commands.named(name).is_some_and(EdgexCommand::is_compound) { share } else { MAX_VALUE };
            Some((name.as_str(), &value[..value.floor_char_boundary(limit)]))
        })
    }
}
