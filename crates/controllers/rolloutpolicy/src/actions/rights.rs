//! Who may ask what of a rollout.
//!
//! Each action has an RBAC verb of its own on `rolloutactions`, so no right to a workload or a policy implies one, not
//! even `*`. The resource name is the workload's, such as `yurtappset/till`, which no real object can have.

use anyhow::Result;
use yurt_api::{
    Kind,
    kind::{CONFIG_MAP, CONTROLLER_REVISION},
    nodepool,
    rolloutaction::KIND,
    rolloutpolicy,
};
use yurt_rollout::action::{RBAC_VERBS, WORKLOAD_KINDS};
use yurt_runtime::{Grant, UserRole, Verb, View, admission::UserInfo};

const APPROVER: &str = "yurt-manager-rollout-approver";
const OPERATOR: &str = "yurt-manager-rollout-operator";
const ADMIN: &str = "yurt-manager-rollout-admin";

/// The first of our roles that has the verb. Each role has the verbs of those before it.
fn least_role(verb: &str) -> &'static str {
    match verb {
        "approve" | "pause" | "abort" => APPROVER,
        "promote-full" => ADMIN,
        _ => OPERATOR,
    }
}

pub(super) fn roles() -> Vec<UserRole> {
    let read = WORKLOAD_KINDS.into_iter().chain([KIND, rolloutpolicy::KIND, nodepool::KIND, CONTROLLER_REVISION]);
    let mut grants: Vec<Grant> = read.map(|kind| Grant::new(&[Verb::Get, Verb::List, Verb::Watch], kind)).collect();
    // The history is in one.
    grants.push(Grant::new(&[Verb::Get], CONFIG_MAP));
    let mut roles = vec![UserRole { name: "yurt-manager-rollout-viewer", grants: grants.clone() }];
    // Deleting a pause or pin lifts it, so `delete` comes with `resume` and `unpin`.
    let writes: [&[Verb]; 3] = [&[Verb::Create], &[Verb::Update, Verb::Patch, Verb::Delete], &[]];
    for (name, writes) in [APPROVER, OPERATOR, ADMIN].into_iter().zip(writes) {
        let own = RBAC_VERBS.into_iter().filter(|verb| least_role(verb) == name).map(Verb::Custom);
        grants.push(Grant::new(&writes.iter().copied().chain(own).collect::<Vec<_>>(), KIND));
        roles.push(UserRole { name, grants: grants.clone() });
    }
    roles
}

/// Names the right, if the user lacks it. It is an error if the API server does not say.
pub(super) fn missing(
    user: &UserInfo,
    verb: &'static str,
    kind: &Kind,
    namespace: &str,
    workload: &str,
    view: &View<'_>,
) -> Result<Option<String>> {
    let name = format!("{}/{workload}", kind.name.to_lowercase());
    let is_allowed = view.allows_named(user, Verb::Custom(verb), KIND, namespace, &name)??;
    Ok((!is_allowed).then(|| {
        format!(
            "{} lacks the verb {verb:?} on {} for {name} in namespace {namespace}; the ClusterRole {} has it",
            user.username,
            KIND.resource(),
            least_role(verb)
        )
    }))
}
