//! Upgrades of daemon pods, and image preheating.

mod preheat;
#[cfg(test)]
mod tests;
mod updater;

use yurt_runtime::Registration;

pub const CONTROLLERS: &[Registration] =
    &[Registration::of::<updater::DaemonPodUpdater>(), Registration::of::<preheat::ImagePreheat>()];

/// Starts the messages of `PodNeedUpgrade` and `PodImageReady`. yurthub compares what follows.
const VERSION_PREFIX: &str = "controllerrevision: ";

fn version_in(message: &str) -> &str {
    message.strip_prefix(VERSION_PREFIX).unwrap_or(message)
}
