//! What a device answered to each of its commands.

use std::{
    collections::BTreeMap,
    hash::{DefaultHasher, Hash, Hasher},
    sync::Arc,
};

use smol_str::SmolStr;

use super::{EdgexCommand, ProfileCommands, Result};

/// With [`MAX_VALUE`], this keeps a status well within what the API server stores.
pub(crate) const MAX_COMMANDS: usize = 512;
const MAX_VALUE: usize = 1024;

#[derive(Hash)]
pub(crate) struct Readings {
    pub(crate) commands: Arc<ProfileCommands>,
    /// By command.
    pub(crate) values: BTreeMap<SmolStr, Result<String>>,
}

/// Enough of [`Readings`] to tell whether later ones are the same.
pub(crate) struct ReadingsDigest {
    pub(crate) profile: SmolStr,
    pub(crate) digest: u64,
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

    pub(crate) fn has_timed_out(&self) -> bool {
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
