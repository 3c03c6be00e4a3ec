//! Two controllers for the pods that run on every node.
//!
//! `updater` replaces the outdated pods of a DaemonSet without waiting for offline nodes, or marks them for a site to
//! upgrade. `preheat` pulls a pod's next images onto its node when yurthub asks.

mod checks;
mod preheat;
mod status_rows;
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
