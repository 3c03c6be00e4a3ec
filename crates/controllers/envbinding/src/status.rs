//! Sums up an environment's destinations in its status.

use yurt_api::envbinding::{DestinationStatus, EnvironmentStatus};

use crate::engine::{DeliveryProgress, DeliveryState};

/// Lists that grow with the fleet are cut, so that the binding stays small. Counts are always whole.
const MAX_DETAILS: usize = 20;
pub(crate) const MAX_DECISIONS: usize = 500;
const MAX_MESSAGE: usize = 512;

/// One destination's part in an [`EnvironmentStatus`].
pub(crate) struct DestinationProgress {
    pub(crate) name: String,
    pub(crate) offline: bool,
    pub(crate) progress: DeliveryProgress,
}

impl DestinationProgress {
    /// What an offline cluster last said may no longer hold. A failure still needs its cure.
    fn state(&self) -> DeliveryState {
        let state = self.progress.state;
        if self.offline && !matches!(state, DeliveryState::Failed | DeliveryState::Recorded) {
            DeliveryState::Offline
        } else {
            state
        }
    }
}

pub(crate) fn of_environment(
    name: &str,
    problem: Option<&str>,
    mut destinations: Vec<DestinationProgress>,
) -> EnvironmentStatus {
    let count = |test: fn(&DestinationProgress) -> bool| {
        i32::try_from(destinations.iter().filter(|destination| test(destination)).count()).unwrap_or(i32::MAX)
    };
    let mut status = EnvironmentStatus {
        name: name.to_owned(),
        clusters: count(|_| true),
        applied: count(|destination| {
            matches!(destination.progress.state, DeliveryState::Applied | DeliveryState::Ready)
        }),
        ready: count(|destination| destination.state() == DeliveryState::Ready),
        offline: count(|destination| destination.offline),
        failed: count(|destination| destination.state() == DeliveryState::Failed),
        message: cut(problem.unwrap_or_default()),
        details: Vec::new(),
    };
    destinations.sort_by_key(DestinationProgress::state);
    let detail = |destination: &DestinationProgress| DestinationStatus {
        name: destination.name.clone(),
        state: format!("{:?}", destination.state()),
        replicas: destination.progress.replicas.wanted,
        ready_replicas: destination.progress.replicas.ready,
        message: cut(&destination.progress.message),
    };
    status.details = destinations.iter().take(MAX_DETAILS).map(detail).collect();
    if let Some(first) = status.details.first().filter(|_| status.failed > 0 && problem.is_none()) {
        status.message = format!("{}: {}", first.name, first.message);
    }
    status
}

fn cut(message: &str) -> String {
    message[..message.floor_char_boundary(MAX_MESSAGE)].to_owned()
}
