//! Stops a manager's controllers from outside, by holding its Lease. Its webhooks go on answering.
//!
//! A pause ends by itself, so one that is not followed by an uninstall leaves a working manager.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use tokio::time::sleep;
use yurt_api::Key;

use super::lease::{LeaseClient, renewed_spec};
use crate::client::{ApiClient, ApiError};

/// A leader that loses its Lease to this holder waits, where it would otherwise exit.
pub(super) const HOLDER: &str = "yurt-manager-uninstall";
/// How long a pause outlasts work that succeeded, for the manager to be deleted.
pub const PAUSE_AFTERWARDS: Duration = Duration::from_mins(2);
/// A process that starts during a pause heeds it only while it is renewed, so that a new install need not wait.
pub(super) const FOR_A_NEW_PROCESS: Duration = Duration::from_secs(5);

const RENEWAL: Duration = Duration::from_secs(1);
/// How long a pause outlasts work that was interrupted.
const WHILE_WORKING: Duration = Duration::from_secs(15);
/// A leader hears of it through its watch, or else at its next renewal.
const NOTICE: Duration = Duration::from_secs(3);
const ATTEMPTS: usize = 10;

/// Does `work` while no replica leads. Without a Lease there is no manager to pause.
pub async fn while_paused<T>(api: &ApiClient, lease: Key, work: impl Future<Output = Result<T>>) -> Result<T> {
    let mut pause = Pause { api, lease: LeaseClient::new(lease) };
    let taken = pause.hold(WHILE_WORKING, TakeFrom::Anyone).await;
    if !taken.with_context(|| format!("cannot take the Lease {}", pause.lease.key))? {
        return work.await;
    }
    let after_notice = async {
        sleep(NOTICE).await;
        work.await
    };
    let outcome = tokio::select! {
        outcome = after_notice => outcome,
        () = pause.renew() => Err(anyhow!(RESUMED)),
    };
    let held = pause.hold(if outcome.is_ok() { PAUSE_AFTERWARDS } else { RENEWAL }, TakeFrom::Us).await;
    let result = outcome?;
    ensure!(held?, RESUMED);
    Ok(result)
}

const RESUMED: &str = "the manager took its Lease back too early; run this again";

/// Whom the Lease may be taken from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum TakeFrom {
    Anyone,
    Us,
}

struct Pause<'a> {
    api: &'a ApiClient,
    lease: LeaseClient,
}

impl Pause<'_> {
    /// Returns when the Lease is lost. A failed request is tried again at the next renewal.
    async fn renew(&mut self) {
        while self.hold(WHILE_WORKING, TakeFrom::Us).await != Ok(false) {
            sleep(RENEWAL).await;
        }
    }

    /// Whether the Lease is ours for `length` from now.
    async fn hold(&mut self, length: Duration, from: TakeFrom) -> Result<bool, ApiError> {
        for _ in 0..ATTEMPTS {
            let current = self.lease.read(self.api).await?;
            let Some(current) = current.filter(|it| from == TakeFrom::Anyone || it.spec.holder_identity == HOLDER)
            else {
                return Ok(false);
            };
            let spec = renewed_spec(HOLDER, length);
            match self.lease.update(self.api, &current, &spec).await {
                Err(error) if error.code == 409 => {}
                other => return other.map(|_| true),
            }
        }
        Err(ApiError::new(409, "it keeps changing"))
    }
}
