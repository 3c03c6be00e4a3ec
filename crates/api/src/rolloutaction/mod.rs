//! RolloutAction: one thing that a person asks of one workload's rollout.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Kind, Record,
    crd::{CustomKind, ServedVersion},
};

pub const KIND: &Kind = &Kind::namespaced("fleet.yurtmanager.io", "v1alpha1", "RolloutAction", "rolloutactions");

pub const DEFINITION: CustomKind =
    CustomKind { kind: KIND, short_names: &["roa"], reporter: None, versions, conversions: &[] };

fn versions() -> Vec<ServedVersion> {
    vec![
        ServedVersion::of::<RolloutAction>("v1alpha1")
            .column("Action", "string", ".spec.action")
            .column("Kind", "string", ".spec.workload.kind")
            .column("Workload", "string", ".spec.workload.name")
            .column("Pool", "string", ".spec.pool")
            .column("Author", "string", ".spec.author")
            .column("Phase", "string", ".status.phase"),
    ]
}

/// A RolloutAction approves, promotes, pauses, aborts, undoes or retries the rollout of one workload in its namespace,
/// or pins one of its sites. It changes neither the workload nor its policy. The command `yurt-manager rollout` creates
/// one for each verb, and you can also create one with kubectl or from Git.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct RolloutAction {
    /// What is asked. It cannot be changed once the action exists.
    pub spec: Spec,
    /// What came of it.
    pub status: Status,
}

impl Record for RolloutAction {
    const KIND: &'static Kind = KIND;
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    /// The workload whose rollout is meant. It is required.
    pub workload: WorkloadReference,
    /// What to do: Approve, Promote, Pause, Resume, Abort, Undo, Retry, Pin or Unpin. It is required. Pause and Pin
    /// last until they are lifted or the action is deleted. The others happen once.
    pub action: String,
    /// The ID of the rollout that is meant, from the workload's status.rollout.id. Every action but Pause and Pin
    /// requires it, and does nothing once the rollout has another ID.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub rollout: String,
    /// For Approve, the wave that may start. For Promote, the wave whose wait ends, which must be the current one.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub wave: String,
    /// For Approve, in place of a wave: allows the removals that the policy's maxRemovedPools holds back.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub removals: bool,
    /// For Promote, in place of a wave: the rest of this rollout waits for no soak, window, freeze or approval. A
    /// failure still stops it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub full: bool,
    /// For Pin and Unpin, the NodePool of the site. For Retry, the one site to try again, where the default is all.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub pool: String,
    /// For Undo and Pin, the revision to go to, which must have been seen to be good. By default Undo takes the previous
    /// good revision, and Pin keeps what the site has.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub revision: String,
    /// For Pin, when it ends. Give a time such as 2027-01-05T06:00:00Z, or a date, which lasts through that day in the
    /// pool's time zone. By default it does not end.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub until: String,
    /// Why you ask, in at most 200 characters. It is shown in the rollout's status and history.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reason: String,
    /// The user who created the action. Admission fills this in, and replaces any value that you write.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub author: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct WorkloadReference {
    /// YurtAppSet, YurtAppDaemon, YurtStaticSet or DaemonSet.
    pub kind: String,
    /// The name of the workload.
    pub name: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct Status {
    /// Applied if it has happened. InForce while a pause or pin lasts, and Ended after that. Stale if it names another
    /// rollout, and Refused if it cannot be done; neither changes anything. It is absent until the manager has answered.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub phase: Option<ActionPhase>,
    /// What happened, or why nothing did and what to do instead.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
pub enum ActionPhase {
    Applied,
    InForce,
    Ended,
    Stale,
    Refused,
}

impl Status {
    /// Nothing more will come of the action, so deleting it changes nothing.
    pub fn is_final(&self) -> bool {
        self.phase.is_some_and(|phase| phase != ActionPhase::InForce)
    }
}
