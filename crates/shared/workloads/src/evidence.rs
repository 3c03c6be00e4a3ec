//! Whether a Deployment or StatefulSet runs its own template, by Kubernetes' rules for its kind and strategy.

use serde::Deserialize;
use smol_str::SmolStr;
use yurt_api::json::null_as_default;
use yurt_rollout::{Evidence, NoEvidence};

/// An admission webhook's refusal can be of any length.
const MAX_TROUBLE: usize = 300;

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct CachedSpec {
    replicas: Option<i32>,
    min_ready_seconds: i32,
    paused: bool,
    update_strategy: UpdateStrategy,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct UpdateStrategy {
    r#type: SmolStr,
    #[serde(deserialize_with = "null_as_default")]
    rolling_update: RollingUpdate,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
struct RollingUpdate {
    partition: i32,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct CachedStatus {
    pub(crate) observed_generation: i64,
    pub(crate) replicas: i32,
    pub(crate) ready_replicas: i32,
    pub(crate) updated_replicas: i32,
    available_replicas: i32,
    pub(crate) current_revision: SmolStr,
    pub(crate) update_revision: SmolStr,
    #[serde(rename = "conditions")]
    trouble: ConditionProblem,
}

/// What a Deployment's conditions complain of. A StatefulSet has none.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(from = "Option<Vec<Condition>>")]
struct ConditionProblem {
    message: Option<Box<str>>,
    is_overdue: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Condition {
    r#type: SmolStr,
    status: SmolStr,
    reason: SmolStr,
    message: String,
}

impl From<Option<Vec<Condition>>> for ConditionProblem {
    fn from(conditions: Option<Vec<Condition>>) -> Self {
        let conditions = conditions.unwrap_or_default();
        let refusal = conditions.iter().find(|it| it.r#type == "ReplicaFailure" && it.status == "True");
        let overdue = conditions.iter().find(|it| it.reason == "ProgressDeadlineExceeded");
        let message = refusal.or(overdue).map(|it| format!("{}: {}", it.reason, it.message).into());
        Self { message, is_overdue: overdue.is_some() }
    }
}

impl CachedStatus {
    /// The refusal of a pod may quote the values in `template`, which is JSON.
    pub(crate) fn redact(&mut self, template: &str) {
        if let Some(message) = &mut self.trouble.message {
            let redacted = yurt_redact::refusal(message, serde_json::from_str(template).ok().as_ref());
            *message = redacted[..redacted.floor_char_boundary(MAX_TROUBLE)].into();
        }
    }
}

impl CachedSpec {
    pub(crate) fn replicas(&self) -> i32 {
        self.replicas.unwrap_or(1)
    }

    /// The ordinal from which Kubernetes replaces a StatefulSet's pods. `None` if it replaces none.
    pub(crate) fn first_replaced(&self) -> Option<i32> {
        (self.update_strategy.r#type != "OnDelete").then_some(self.update_strategy.rolling_update.partition)
    }
}

/// `status` is `None` while it describes an earlier spec.
pub(crate) fn of_deployment<'s>(spec: &CachedSpec, status: Option<&'s CachedStatus>) -> Evidence<'s> {
    from_counts(spec, status, |status| {
        let is_paused = spec.paused && status.updated_replicas < spec.replicas().max(status.replicas);
        (status.available_replicas, is_paused.then_some(NoEvidence::Paused))
    })
}

pub(crate) fn of_stateful_set<'s>(spec: &CachedSpec, status: Option<&'s CachedStatus>) -> Evidence<'s> {
    from_counts(spec, status, |status| {
        // Servers that do not count available pods do not take minReadySeconds either.
        let available = if spec.min_ready_seconds > 0 { status.available_replicas } else { status.ready_replicas };
        let has_old_pods = status.updated_replicas < status.replicas;
        // A pod that has the template and is not ready is evidence enough, whatever the others run.
        let may_be_failing = status.updated_replicas > 0 && status.ready_replicas < status.replicas;
        let kept_by = match spec.first_replaced() {
            None => Some(NoEvidence::OnDelete),
            Some(partition) => (partition > 0 && status.updated_replicas >= spec.replicas().saturating_sub(partition))
                .then_some(NoEvidence::Partition),
        };
        (available, kept_by.filter(|_| has_old_pods && !may_be_failing))
    })
}

/// `by_kind` counts the available pods, and says why Kubernetes will not replace the old ones, if it will not.
fn from_counts<'s>(
    spec: &CachedSpec,
    status: Option<&'s CachedStatus>,
    by_kind: impl FnOnce(&CachedStatus) -> (i32, Option<NoEvidence>),
) -> Evidence<'s> {
    let wanted = spec.replicas();
    let Some(status) = status else { return Evidence::UNAVAILABLE };
    match by_kind(status) {
        _ if wanted == 0 => Evidence::None(NoEvidence::NoReplicas),
        (_, Some(cause)) => Evidence::None(cause),
        (available, None) if available >= wanted && [status.replicas, status.updated_replicas] == [wanted; 2] => {
            Evidence::Available
        }
        _ => {
            Evidence::Unavailable { trouble: status.trouble.message.as_deref(), is_overdue: status.trouble.is_overdue }
        }
    }
}
