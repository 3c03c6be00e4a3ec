//! Finds a slip of the hand before anything is created. Whether an action fits the rollout is for the manager to say.

use jiff::Timestamp;
use yurt_api::{
    Key, Meta, Object,
    keys::ROLLOUT_POLICY,
    kind::DAEMON_SET,
    names, nodepool,
    rolloutpolicy::{self, RolloutPolicy},
    spelling,
};
use yurt_rollout::action::{ActionVerb, DayOrTime, revert_daemon_set};
use yurt_runtime::{Selection, client::ApiClient};

use super::ActionRequest;
use crate::{Deadline, ProgressOutcome, ProgressReport, workload::WorkloadSnapshot};

/// How many names a message offers.
const MAX_CHOICES: usize = 10;

/// What a request's names are compared with. A part is `None` if the verb does not need it or it cannot be read, and
/// its check is then left to the manager.
#[derive(Default)]
pub(crate) struct Surroundings {
    pub(crate) waves: Option<Vec<String>>,
    /// The pool that is named if it exists, and otherwise all.
    pub(crate) pools: Option<Vec<Meta>>,
    pub(crate) now: Timestamp,
}

impl Surroundings {
    pub(super) async fn read(
        api: &ApiClient,
        request: &ActionRequest,
        snapshot: &WorkloadSnapshot,
        deadline: Deadline,
    ) -> Self {
        let mut found = Self { now: Timestamp::now(), ..Self::default() };
        if let Some(policy) = snapshot.policy().filter(|_| !request.spec.wave.is_empty()) {
            let key = Key::new(snapshot.meta.namespace(), policy);
            let stored = deadline.limit(api.get(rolloutpolicy::KIND, &key)).await;
            let policy = stored.ok().flatten().and_then(|it| Object::<RolloutPolicy>::from_value(&it).ok());
            found.waves = policy.map(|it| it.spec.waves.iter().map(|wave| wave.name.trim().into()).collect());
        }
        if let ActionVerb::Pin { pool, .. } | ActionVerb::Retry { pool: Some(pool) } = &request.verb {
            let list =
                async |selection| deadline.limit(api.list_metadata(nodepool::KIND, &selection, |_| true)).await.ok();
            found.pools = match list(Selection::all().named(pool)).await {
                Some(named) if named.is_empty() => list(Selection::all()).await,
                named => named,
            };
        }
        found
    }

    /// `Ok(None)` if pools cannot be read.
    fn pool(&self, name: &str) -> Result<Option<&Meta>, String> {
        let Some(pools) = &self.pools else { return Ok(None) };
        pools.iter().find(|pool| pool.name() == name).map(Some).ok_or_else(|| {
            let meant = spelling::nearest(name, pools.iter().map(Meta::name));
            format!("there is no NodePool {name}{}", spelling::suggestion(meant))
        })
    }
}

/// The error says what is wrong, and what to do instead.
pub(super) fn check(request: &ActionRequest, snapshot: &WorkloadSnapshot, around: &Surroundings) -> Result<(), String> {
    match &request.verb {
        ActionVerb::Undo { .. } | ActionVerb::Pin { revision: Some(_), .. } if snapshot.workload.kind == DAEMON_SET => {
            return Err(one_template(&request.verb, &snapshot.workload.key));
        }
        ActionVerb::Unpin { pool } => check_pinned(pool, snapshot)?,
        verb if !verb.is_lasting() && snapshot.reading.id.is_empty() && snapshot.reading.is_current => {
            return Err(why_no_rollout(verb, snapshot));
        }
        ActionVerb::Promote { .. } if request.needs_current_wave() => check_under_way(snapshot)?,
        ActionVerb::Approve { wave } | ActionVerb::Promote { wave } => check_wave(wave, snapshot, around)?,
        ActionVerb::Retry { pool: Some(pool) } => drop(around.pool(pool)?),
        ActionVerb::Pin { pool, until, .. } => check_end(*until, around.pool(pool)?, around.now)?,
        _ => {}
    }
    match &request.verb {
        ActionVerb::Undo { revision: Some(revision) } | ActionVerb::Pin { revision: Some(revision), .. } => {
            check_revision(revision, snapshot)
        }
        _ => Ok(()),
    }
}

fn one_template(verb: &ActionVerb, set: &Key) -> String {
    let instead = if verb.is_lasting() {
        "To keep the pool's pods as they are, pin it without --to"
    } else {
        "To stop further pods from being replaced meanwhile, run `rollout abort`"
    };
    format!("{}. {instead}", revert_daemon_set(set))
}

fn why_no_rollout(verb: &ActionVerb, snapshot: &WorkloadSnapshot) -> String {
    let progress = ProgressReport::of(snapshot);
    if *verb == ActionVerb::Resume {
        "the workload is not paused".into()
    } else if snapshot.policy().is_some() && progress.outcome != ProgressOutcome::Complete {
        format!("the workload has no rollout: {}", progress.message)
    } else {
        format!(
            "the workload names no RolloutPolicy, so every site gets its spec at once. To go back, revert the spec. To \
             release in waves, name a policy in the annotation {ROLLOUT_POLICY}"
        )
    }
}

fn check_under_way(snapshot: &WorkloadSnapshot) -> Result<(), String> {
    match &snapshot.reading.status {
        Some(status) if !status.wave.is_empty() => Ok(()),
        _ => Err(format!("no wave is under way: {}", ProgressReport::of(snapshot).message)),
    }
}

fn check_wave(wave: &str, snapshot: &WorkloadSnapshot, around: &Surroundings) -> Result<(), String> {
    let Some(listed) = &around.waves else { return Ok(()) };
    // The waves that follow the listed ones have names too, which only the status shows.
    let is_current = snapshot.reading.status.as_ref().is_some_and(|status| status.wave == wave);
    if is_current || listed.iter().any(|name| name.eq_ignore_ascii_case(wave)) {
        return Ok(());
    }
    Err(format!("the policy has no wave {wave}{}", hint(wave, &listed.iter().map(AsRef::as_ref).collect::<Vec<_>>())))
}

fn check_pinned(pool: &str, snapshot: &WorkloadSnapshot) -> Result<(), String> {
    let verbs: Vec<ActionVerb> = snapshot.lasting_actions().map(|(_, verb)| verb).collect();
    let pinned: Vec<&str> = verbs.iter().filter_map(ActionVerb::pinned_pool).collect();
    if !snapshot.reading.id.is_empty() && (snapshot.actions.is_none() || pinned.contains(&pool)) {
        return Ok(());
    }
    Err(format!("pool {pool} is not pinned{}", hint(pool, &pinned)))
}

fn check_revision(revision: &str, snapshot: &WorkloadSnapshot) -> Result<(), String> {
    match snapshot.good_revisions() {
        good if good.contains(&revision) => Ok(()),
        good if good.is_empty() => Err(format!("revision {revision} was not seen to be good, and no other has been")),
        good => {
            // People copy only the hash, or only its start.
            let meant = good.iter().find(|good| good.contains(revision));
            let hint = meant.map_or_else(|| hint(revision, &good), |meant| spelling::suggestion(Some(meant)));
            Err(format!("revision {revision} was not seen to be good{hint}"))
        }
    }
}

/// For a user who may not read pools: the manager can, and says in its admission warnings what is wrong with a pin.
pub(super) fn of_pin_in(warnings: &[String]) -> Option<String> {
    let flags = ["pool", "until"];
    let mut of_fields = warnings.iter().filter_map(|warning| warning.strip_prefix("spec."));
    of_fields.find(|warning| flags.iter().any(|flag| warning.starts_with(flag))).map(|warning| format!("--{warning}"))
}

/// A day ends in the pool's own time zone, so nothing can be said without the pool.
fn check_end(until: Option<DayOrTime>, pool: Option<&Meta>, now: Timestamp) -> Result<(), String> {
    match until.filter(|_| pool.is_some()).map(|until| until.end_in(pool)) {
        Some(end) if end <= now => Err(format!("--until is in the past: the pin would have ended at {end}")),
        _ => Ok(()),
    }
}

/// The name that was probably meant, or else the choices.
fn hint(typed: &str, choices: &[&str]) -> String {
    match spelling::nearest(typed, choices.iter().copied()) {
        None if !choices.is_empty() => {
            format!("; choose from {}", names::some_of(choices.iter().copied(), MAX_CHOICES))
        }
        meant => spelling::suggestion(meant),
    }
}
