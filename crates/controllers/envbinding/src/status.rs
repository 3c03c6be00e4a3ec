//! Sums up an environment's destinations in its status.

use yurt_api::envbinding::{Detail, EnvStatus};

use crate::engine::{Progress, State};

/// Lists that grow with the fleet are cut, so that the binding stays small. Counts are always whole.
const MAX_DETAILS: usize = 20;
pub(crate) const MAX_DECISIONS: usize = 500;
const MAX_MESSAGE: usize = 512;

/// One destination's part in an [`EnvStatus`].
pub(crate) struct Standing {
    pub(crate) name: String,
    pub(crate) offline: bool,
    pub(crate) progress: Progress,
}

impl Standing {
    /// What an offline cluster last said may no longer hold. A failure still needs its cure.
    fn state(&self) -> State {
        let state = self.progress.state;
        if self.offline && !matches!(state, State::Failed | State::Recorded) { State::Offline } else { state }
    }
}

pub(crate) fn of_environment(name: &str, problem: Option<&str>, mut standings: Vec<Standing>) -> EnvStatus {
    let count = |test: fn(&Standing) -> bool| {
        i32::try_from(standings.iter().filter(|standing| test(standing)).count()).unwrap_or(i32::MAX)
    };
    let mut status = EnvStatus {
        name: name.to_owned(),
        clusters: count(|_| true),
        applied: count(|standing| matches!(standing.progress.state, State::Applied | State::Ready)),
        ready: count(|standing| standing.state() == State::Ready),
        offline: count(|standing| standing.offline),
        failed: count(|standing| standing.state() == State::Failed),
        message: cut(problem.unwrap_or_default()),
        details: Vec::new(),
    };
    standings.sort_by_key(Standing::state);
    let detail = |standing: &Standing| Detail {
        name: standing.name.clone(),
        state: format!("{:?}", standing.state()),
        replicas: standing.progress.replicas.wanted,
        ready_replicas: standing.progress.replicas.ready,
        message: cut(&standing.progress.message),
    };
    status.details = standings.iter().take(MAX_DETAILS).map(detail).collect();
    if let Some(first) = status.details.first().filter(|_| status.failed > 0 && problem.is_none()) {
        status.message = format!("{}: {}", first.name, first.message);
    }
    status
}

fn cut(message: &str) -> String {
    message[..message.floor_char_boundary(MAX_MESSAGE)].to_owned()
}
