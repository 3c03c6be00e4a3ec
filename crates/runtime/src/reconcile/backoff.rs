//! The writes of one key that failed. Whatever enqueues the key, the same write is not sent again before its time.

use std::{
    collections::BTreeMap,
    hash::{DefaultHasher, Hash, Hasher},
    time::Duration,
};

use tokio::time::Instant;
use yurt_api::{Key, Kind};

use crate::{Change, ObjectRef, RequestRoute, Verb, WriteFailure, client::ApiError};

const FIRST_RETRY: Duration = Duration::from_millis(200);
/// Short enough that work resumes soon after a missing permission or quota is restored.
const SLOWEST_RETRY: Duration = Duration::from_mins(1);
/// A round retries this many writes, or a tenth of them if that is more. If one gets through, all the others follow.
const SMALLEST_SAMPLE: usize = 8;
/// How long a failure keeps its first wording while only the numbers and ids in it change.
const WORDING_LASTS: Duration = Duration::from_mins(10);
/// After this long, a cache that is behind no longer explains a 404; and for a 409, not even a watch that hangs does.
const NOT_FOUND_PATIENCE: Duration = Duration::from_secs(5);
const CONFLICT_PATIENCE: Duration = Duration::from_mins(2);

type WriteTarget = (&'static Kind, Key, Verb, Option<&'static str>, RequestRoute);

struct FailedWrite {
    /// A digest of the request.
    content: u64,
    error: ApiError,
    /// What to report if it only seemed to lose a race, and keeps doing so.
    race: Option<WriteFailure>,
    since: Instant,
    tried_at: Instant,
    worded_at: Instant,
    is_due: bool,
    is_planned: bool,
}

#[derive(Default)]
pub(super) struct Backoff {
    writes: BTreeMap<WriteTarget, FailedWrite>,
    rounds: u32,
    next_round: Option<Instant>,
    /// In the present plan, a write that had failed got through.
    has_recovered: bool,
    /// In the present plan, a write was sent and failed.
    has_failed: bool,
}

impl Backoff {
    pub(super) fn is_empty(&self) -> bool {
        self.writes.is_empty()
    }

    pub(super) fn has_failed(&self) -> bool {
        self.has_failed
    }

    pub(super) fn next_round(&self) -> Option<Instant> {
        self.next_round
    }

    /// Something has happened that may have removed the cause.
    pub(super) fn hasten(&mut self) {
        self.next_round = self.next_round.map(|_| Instant::now());
    }

    pub(super) fn begin_plan(&mut self) {
        (self.has_recovered, self.has_failed) = (false, false);
        self.writes.values_mut().for_each(|write| write.is_planned = false);
        if self.next_round.take_if(|round| *round <= Instant::now()).is_some() {
            let sample = SMALLEST_SAMPLE.max(self.writes.len().div_ceil(10));
            let mut writes: Vec<_> = self.writes.values_mut().collect();
            writes.sort_by_key(|write| write.tried_at);
            writes.into_iter().take(sample).for_each(|write| write.is_due = true);
        }
    }

    /// The answer that `change` got last time, if it is too early to ask again.
    pub(super) fn recall(&mut self, change: &Change) -> Option<ApiError> {
        let write = self.writes.get_mut(&target(change))?;
        write.is_planned = true;
        (!write.is_due && write.content == content(change)).then(|| write.error.clone())
    }

    pub(super) fn note_success(&mut self, change: &Change) {
        self.has_recovered |= self.writes.remove(&target(change)).is_some_and(|write| write.race.is_none());
    }

    /// Returns the error in the words that it is to be reported in, so that a request's id changes no status.
    pub(super) fn note_failure(&mut self, change: &Change, mut error: ApiError) -> ApiError {
        let (now, content) = (Instant::now(), content(change));
        let (mut since, mut worded_at) = (now, now);
        let earlier = self.writes.remove(&target(change)).filter(|earlier| earlier.error.code == error.code);
        // A conflict over another version of the object is another race.
        if let Some(earlier) = earlier.filter(|earlier| error.code != 409 || earlier.content == content) {
            since = earlier.since;
            if now - earlier.worded_at < WORDING_LASTS
                && words_without_digits(&earlier.error.message).eq(words_without_digits(&error.message))
            {
                (error, worded_at) = (earlier.error, earlier.worded_at);
            }
        }
        let race = change.loses_race_with(&error).then(|| WriteFailure::of(change, error.clone()));
        self.has_failed = true;
        let write = FailedWrite {
            content,
            error: error.clone(),
            race,
            since,
            tried_at: now,
            worded_at,
            is_due: false,
            is_planned: true,
        };
        self.writes.insert(target(change), write);
        error
    }

    /// `is_finished` says that the plan was gone through, so that a write that did not come up is no longer wanted.
    pub(super) fn end_plan(&mut self, is_finished: bool) {
        if self.has_recovered {
            self.writes.values_mut().for_each(|write| write.is_due = true);
        }
        if !is_finished {
            return;
        }
        self.writes.retain(|_, write| write.is_planned);
        if self.writes.is_empty() {
            (self.rounds, self.next_round) = (0, None);
        } else if self.next_round.is_none() {
            let delay = FIRST_RETRY.saturating_mul(2u32.saturating_pow(self.rounds)).min(SLOWEST_RETRY);
            (self.rounds, self.next_round) = (self.rounds.saturating_add(1), Some(Instant::now() + delay));
        }
    }

    /// The writes that have been answered 404 or 409 for too long to have lost a race.
    pub(super) fn lasting_races(&self) -> impl Iterator<Item = WriteFailure> {
        let has_lasted = |write: &&FailedWrite| {
            write.tried_at - write.since >= if write.error.code == 404 { NOT_FOUND_PATIENCE } else { CONFLICT_PATIENCE }
        };
        self.writes.values().filter(has_lasted).filter_map(|write| write.race.clone())
    }
}

/// The last write that was answered 404, for work that keeps its own loop and has no [`Backoff`].
#[derive(Default)]
pub(super) struct LastNotFound(Option<(ObjectRef, Instant)>);

impl LastNotFound {
    /// Notes one more, and says whether a lost race no longer explains it.
    pub(super) fn has_lasted(&mut self, subject: &ObjectRef) -> bool {
        self.0.take_if(|(last, _)| last != subject);
        self.0.get_or_insert_with(|| (subject.clone(), Instant::now())).1.elapsed() >= NOT_FOUND_PATIENCE
    }
}

fn target(change: &Change) -> WriteTarget {
    (change.subject.kind, change.subject.key.clone(), change.verb(), change.subresource, change.route.clone())
}

fn content(change: &Change) -> u64 {
    let mut hasher = DefaultHasher::new();
    (change.subject.uid, change.subject.version, &change.action).hash(&mut hasher);
    hasher.finish()
}

/// The words without a digit.
fn words_without_digits(message: &str) -> impl Iterator<Item = &str> {
    message.split_whitespace().filter(|word| !word.contains(|letter: char| letter.is_ascii_digit()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use tokio::time::advance;
    use yurt_api::kind::SECRET;

    use super::*;

    fn creations(count: usize, image: &str) -> Vec<Change> {
        let object = |index| json!({"metadata": {"namespace": "ns", "name": format!("s{index}")}, "image": image});
        (0..count).map(|index| Change::create(SECRET, object(index), "")).collect()
    }

    /// Goes through a plan, and returns the names of what was sent.
    fn run(backoff: &mut Backoff, changes: &[Change], answer: Option<&ApiError>) -> Vec<String> {
        backoff.begin_plan();
        let mut sent = Vec::new();
        for change in changes {
            if backoff.recall(change).is_none() {
                sent.push(change.subject.key.name().to_owned());
                match answer {
                    Some(error) => drop(backoff.note_failure(change, error.clone())),
                    None => backoff.note_success(change),
                }
            }
        }
        backoff.end_plan(true);
        sent
    }

    async fn wait_for_round(backoff: &Backoff) -> Duration {
        let delay = backoff.next_round().unwrap() - Instant::now();
        advance(delay).await;
        delay
    }

    #[tokio::test(start_paused = true)]
    async fn only_a_404_for_the_same_object_lasts() {
        let (mut last, changes) = (LastNotFound::default(), creations(2, "a"));
        assert!(!last.has_lasted(&changes[0].subject));
        advance(NOT_FOUND_PATIENCE).await;
        assert_eq!([0, 1].map(|index| last.has_lasted(&changes[index].subject)), [true, false]);
    }

    #[tokio::test(start_paused = true)]
    async fn refused_writes_are_retried_in_turns_and_all_at_once_when_one_gets_through() {
        let (mut backoff, changes, quota) = (Backoff::default(), creations(300, "a"), ApiError::new(403, "quota"));
        assert_eq!(run(&mut backoff, &changes, Some(&quota)).len(), 300);
        let (mut retried, mut delays) = (std::collections::BTreeSet::new(), Vec::new());
        for _ in 0..10 {
            assert_eq!(run(&mut backoff, &changes, Some(&quota)).len(), 0);
            delays.push(wait_for_round(&backoff).await.as_millis());
            let sent = run(&mut backoff, &changes, Some(&quota));
            assert_eq!(sent.len(), 30);
            retried.extend(sent);
        }
        assert_eq!((retried.len(), delays[0], delays[1], delays[9]), (300, 200, 400, 60_000));

        wait_for_round(&backoff).await;
        let created = run(&mut backoff, &changes, None);
        let mut rest = changes;
        rest.retain(|change| !created.iter().any(|name| name == change.subject.key.name()));
        assert_eq!((created.len(), run(&mut backoff, &rest, None).len()), (30, 270));
        assert!(backoff.is_empty() && backoff.next_round().is_none());
    }

    #[tokio::test(start_paused = true)]
    async fn a_write_that_differs_or_is_hastened_does_not_wait() {
        let (mut backoff, refusal) = (Backoff::default(), ApiError::new(400, "no"));
        let mut sent = |image, hastens| {
            if hastens {
                backoff.hasten();
            }
            run(&mut backoff, &creations(1, image), Some(&refusal)).len()
        };
        assert_eq!([sent("a", false), sent("a", false), sent("b", false), sent("b", true)], [1, 0, 1, 1]);
    }

    #[tokio::test(start_paused = true)]
    async fn only_new_words_or_time_change_a_failures_text() {
        let (mut backoff, changes) = (Backoff::default(), creations(1, "a"));
        let mut text = |said: &str| backoff.note_failure(&changes[0], ApiError::new(400, said)).message;
        assert_eq!([text("denied (id 7f3a)"), text("denied (id 09bc)")], ["denied (id 7f3a)"; 2]);
        assert_eq!(text("unsigned (id 11aa)"), "unsigned (id 11aa)");
        advance(WORDING_LASTS).await;
        assert_eq!(text("unsigned (id 22bb)"), "unsigned (id 22bb)");
    }

    #[tokio::test(start_paused = true)]
    async fn a_lost_race_is_reported_only_when_it_lasts() {
        let subject = ObjectRef::of_json(SECRET, &json!({"metadata": {"name": "s", "resourceVersion": "7"}}));
        let patch = [Change::merge(subject, json!({"data": {}}), "")];
        for (code, patience) in [(404, NOT_FOUND_PATIENCE), (409, CONFLICT_PATIENCE)] {
            let (mut backoff, began) = (Backoff::default(), Instant::now());
            while began.elapsed() < patience * 3 {
                run(&mut backoff, &patch, Some(&ApiError::new(code, "no")));
                assert_eq!(backoff.lasting_races().count(), usize::from(began.elapsed() >= patience), "{code}");
                wait_for_round(&backoff).await;
            }
        }
    }
}
