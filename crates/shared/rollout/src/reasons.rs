//! Why a rollout or one of its sites is as it is, and the Events that tell of a rollout's progress.

use yurt_api::Reason;

yurt_api::reports! {
    reasons {
        /// The workload names a RolloutPolicy that is not in its namespace, so no running site is updated. Create the
        /// policy, or correct the annotation fleet.yurtmanager.io/rollout-policy.
        pub(crate) POLICY_MISSING = "PolicyMissing", Failing;
        /// The workload's RolloutPolicy has an invalid spec, so no running site is updated. Correct the field that the
        /// message names.
        pub(crate) POLICY_INVALID = "PolicyInvalid", Failing;
        /// No NodePool matches one of the policy's waves, so the rollout does not go on. Correct the wave's pools or
        /// selector, or give it optional: true.
        pub(crate) EMPTY_WAVE = "EmptyWave", Failing;
        /// A pool's annotation fleet.yurtmanager.io/time-zone does not name a time zone, so no window opens for that
        /// pool. Use a name such as Europe/Berlin.
        pub(crate) INVALID_TIME_ZONE = "InvalidTimeZone", Invalid;
        /// More pools are due to lose their workload than the policy allows, so none does. Correct the choice of pools,
        /// or run `yurt-manager rollout approve --removals`.
        pub TOO_MANY_REMOVALS = "TooManyRemovals", Failing;
        /// The workload names a RolloutPolicy, but the manager does not replace its pods and so cannot follow one. Use
        /// the strategy AdvancedRollingUpdate, or remove the policy's annotation.
        pub CONFLICT = "Conflict", Failing;
        /// The API server refuses the ConfigMap that records the rollout's progress, and no site is updated until it
        /// can be written. Lift the quota or admission rule that the message names.
        pub RECORD_REFUSED = "RecordRefused", Failing;
        /// A site did not become ready on the new version, failed a check, or cannot have that version installed. Fix
        /// the spec, or run `yurt-manager rollout retry` to try again.
        pub(crate) FAILED = "Failed", Failing;
        /// The change has failed, and the sites that got it are returning to their last good version. Fix the spec, or
        /// run `yurt-manager rollout retry`.
        pub(crate) ROLLING_BACK = "RollingBack", Failing;
        /// Someone edited the pod template of the site's Deployment or StatefulSet by hand, so its pods say nothing
        /// about the spec. Undo the edit, or delete that workload to have it made again.
        pub(crate) DRIFTED = "Drifted", Failing;
        /// Someone aborted the rollout, so the updated sites return to their last good version. The change goes nowhere
        /// until you fix the spec or run `yurt-manager rollout retry`.
        pub ABORTED = "Aborted", Failing;
        /// Someone undid a rollout that had completed, so the sites return to an earlier good revision. They stay there
        /// until you change the spec or run `yurt-manager rollout retry`.
        pub UNDONE = "Undone", Failing;
        /// A site's new images cannot be pulled, or did not arrive within prePull.deadline. The site keeps running what
        /// it has, and is updated if they arrive. Correct the image, or pin the site to go on without it.
        pub PULL_FAILED = "PullFailed", Failing;
        /// A site has failed and the rollout goes on without it, because its wave's maxFailedPools allows that or the
        /// site was unready before. Repair it, and run `yurt-manager rollout retry --pool`.
        pub(crate) SITE_FAILED = "SiteFailed", Failing;
        /// The workload or its policy is paused, so no update starts. To go on, run `yurt-manager rollout resume`, or
        /// set the policy's spec.paused to false.
        pub PAUSED = "Paused", Waiting;
        /// The wave starts only when a person approves it, and no deadline runs meanwhile. Run
        /// `yurt-manager rollout approve --wave`.
        pub AWAITING_APPROVAL = "AwaitingApproval", Waiting;
        /// A RolloutAction keeps the site out of every rollout. Run `yurt-manager rollout unpin --pool` to let it follow
        /// the spec again.
        pub(crate) PINNED = "Pinned", Waiting;
        /// The new images are being pulled, or the site waits for its turn to pull them. Its update starts when they
        /// are there.
        pub PULLING = "Pulling", Waiting;
        /// An updated site needs a passing reading of each of the policy's checks, taken after it turned ready.
        pub(crate) CHECKING = "Checking", Waiting;
        /// A check gave no value for a site, which neither passes nor fails it. Correct the query or its source, or run
        /// `yurt-manager rollout promote` to go on without it.
        pub NO_DATA = "NoData", Waiting;
        /// One of the policy's freezes is in force for the site. The message says when it ends. For an urgent fix, run
        /// `yurt-manager rollout promote --full`.
        pub FROZEN = "Frozen", Waiting;
        /// The site is updated once the waves before its own have passed.
        pub(crate) EARLIER_WAVE = "EarlierWave", Waiting;
        /// The site is offline. It can be updated once it returns.
        pub OFFLINE = "Offline", Waiting;
        /// Every site that the current wave has to update is offline, so none has tried the new version. The rollout
        /// goes on when one returns, or when you run `yurt-manager rollout promote`.
        pub WAVE_OFFLINE = "WaveOffline", Waiting;
        /// No earlier wave has run this change, so one pool of this wave tries it first. The others follow when that
        /// pool has stayed healthy.
        pub(crate) CANARY = "Canary", Waiting;
        /// As many sites are updating as the wave's maxConcurrentPools or the workload's maxUnavailable allows. The
        /// next one starts when one of them is ready.
        pub NO_BUDGET = "NoBudget", Waiting;
        /// The policy's maintenance windows are closed for the site. The message says when the next one opens.
        pub OUTSIDE_WINDOW = "OutsideWindow", Waiting;
        /// Some sites have been given the new version, and their pods are not all available yet.
        pub(crate) UPDATING = "Updating", Waiting;
        /// The updated sites must stay healthy for the wave's soak time before the rollout goes on.
        pub(crate) SOAKING = "Soaking", Waiting;
        /// No pod has shown whether the new version works, for example because the workload has no replicas, is paused
        /// or uses OnDelete. The message says which, and what to change.
        pub NO_EVIDENCE = "NoEvidence", Waiting;
        /// A site is online, and not all of its pods are available. If that lasts, look at the pods there.
        pub UNAVAILABLE = "Unavailable", Waiting;
        /// Workloads are being removed from pools that are no longer chosen.
        pub(crate) REMOVING = "Removing", Waiting;
        /// Every pool that is online runs the current revision.
        pub COMPLETE = "Complete", Normal;
        /// A RolloutAction has taken effect. The message says who asked for what, and why.
        pub(crate) ACTION_APPLIED = "ActionApplied", Normal;
        /// The rollout has reached the wave that the message names.
        pub(crate) WAVE_STARTED = "WaveStarted", Normal;
        /// The rollout has passed every wave. Sites that are offline catch up when they return.
        pub(crate) ROLLOUT_COMPLETE = "RolloutComplete", Normal;
        /// The rollout has begun to wait, for example for a window or an offline wave. The message says for what.
        pub(crate) ROLLOUT_WAITING = "RolloutWaiting", Waiting;
        /// The rollout cannot go on until you correct the policy or the workload. The message says what to change.
        pub(crate) ROLLOUT_BLOCKED = "RolloutBlocked", Failing;
        /// A site has failed, and the rollout has stopped. The message names the site and the cause.
        pub(crate) ROLLOUT_HALTED = "RolloutHalted", Failing;
        /// The change has failed, and every site that got it is back on its last good version. Fix the spec, or run
        /// `yurt-manager rollout retry`.
        pub ROLLED_BACK = "RolledBack", Failing;
        /// The workload no longer names a policy, but a change that failed under one is still held back. Fix the spec,
        /// or run `yurt-manager rollout retry`.
        pub(crate) FAILED_REVISION_HELD = "FailedRevisionHeld", Failing;
    }
}

/// Whether a wait with this reason comes from a rollout, and not from the controller that runs it.
pub fn is_from_rollout(reason: Reason) -> bool {
    REPORTS.reasons.contains(&reason)
}
