//! What people ask of a rollout, through RolloutActions.
//!
//! A pause or pin is in force for as long as its object exists and has not been lifted. Any other action happens once:
//! the planner notes it in the record together with its effect, and a later plan copies that into the action's status.
//! So a crash can neither repeat an action nor report one that did not happen.

mod requests;
mod verb;

use yurt_api::{
    Index, Key, Kind, Object, kind, rolloutaction::RolloutAction, yurtappdaemon, yurtappset, yurtstaticset,
};
use yurt_runtime::Watch;

pub(crate) use self::requests::{ActionAnswer, ActionRequest, OpenActions};
pub use self::verb::{ActionVerb, RBAC_VERBS};
pub use crate::freeze::DayOrTime;

/// The kinds that can follow a policy.
pub const WORKLOAD_KINDS: [&Kind; 4] = [yurtappset::KIND, yurtappdaemon::KIND, yurtstaticset::KIND, kind::DAEMON_SET];

/// By [`index_value`].
pub static BY_WORKLOAD: Index<RolloutAction> =
    Index::new(|action| workload_of(action).map(|(kind, key)| index_value(kind, &key).into()).into_iter().collect());

pub fn index_value(kind: &Kind, workload: &Key) -> String {
    format!("{kind}/{}", workload.as_str())
}

pub fn watch() -> Watch<RolloutAction> {
    Watch::all().index(&BY_WORKLOAD)
}

/// The kind with this name, in any letter case.
pub fn workload_kind(name: &str) -> Option<&'static Kind> {
    WORKLOAD_KINDS.into_iter().find(|kind| kind.name.eq_ignore_ascii_case(name.trim()))
}

/// What to do in place of going back, which a DaemonSet cannot.
pub fn revert_daemon_set(set: &Key) -> String {
    format!(
        "A DaemonSet has one template, so its pods go back only when that does. Revert it, in Git or with \
         `kubectl rollout undo daemonset/{} -n {}`",
        set.name(),
        set.namespace()
    )
}

pub fn workload_of(action: &Object<RolloutAction>) -> Option<(&'static Kind, Key)> {
    let named = &action.spec.workload;
    Some((workload_kind(&named.kind)?, Key::new(action.meta.namespace(), &named.name.trim().to_lowercase())))
}
