//! The dock's ServiceAccount, and its rights in its own namespace.

use k8s_openapi::api::rbac::v1::{PolicyRule, RoleRef, Subject};
use serde::Deserialize;
use serde_json::{Value, json};
use yurt_api::{Kind, Record, json::merge_diff, kind};
use yurt_runtime::{Declaration, Grant, Verb};

use super::{Child, ChildPlanner, ChildState};
use crate::{dock, framework::Framework};

pub(super) const KINDS: [&Kind; 3] = [ServiceAccount::KIND, Role::KIND, RoleBinding::KIND];

#[derive(Debug, PartialEq, Deserialize)]
pub(crate) struct ServiceAccount {}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub(crate) struct Role {
    rules: Value,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub(crate) struct RoleBinding {
    subjects: Value,
}

impl Record for ServiceAccount {
    const KIND: &'static Kind = kind::SERVICE_ACCOUNT;
}

impl Record for Role {
    const KIND: &'static Kind = kind::ROLE;
}

impl Record for RoleBinding {
    const KIND: &'static Kind = kind::ROLE_BINDING;
}

impl Child for ServiceAccount {
    const LABEL_VALUE: &'static str = "ServiceAccount";
}

impl Child for Role {
    const LABEL_VALUE: &'static str = "Role";
}

impl Child for RoleBinding {
    const LABEL_VALUE: &'static str = "RoleBinding";
}

/// Kubernetes lets an account hand out only the rights that it holds. So the manager holds the dock's, and needs neither
/// `escalate` nor `bind`, with which it could hand out any.
pub(crate) fn declare(declaration: Declaration) -> Declaration {
    let own = KINDS.into_iter().flat_map(|kind| {
        [Grant::create_by_name(kind, dock::NAME), Grant::new(&[Verb::Delete], kind).named(dock::NAME)]
    });
    let docks = yurt_devices::dock_grants("").into_iter().map(|grant| Grant { namespace: None, ..grant });
    own.chain(docks).fold(declaration, Declaration::may)
}

/// Returns the worst of the three objects' states.
pub(crate) fn sync(planner: &mut ChildPlanner<'_>, framework: &Framework) -> ChildState {
    let users = planner.platforms.users_of(dock::NAME);
    let deployment = framework.entry(dock::NAME).and_then(|entry| entry.deployment.as_ref());
    if !users.is_empty() && deployment.is_some_and(dock::uses_account) {
        let rules = json!({"rules": yurt_devices::dock_grants(planner.namespace).iter().map(rule).collect::<Vec<_>>()});
        let account = Subject {
            kind: ServiceAccount::KIND.name.into(),
            name: dock::NAME.into(),
            namespace: Some(planner.namespace.into()),
            api_group: None,
        };
        let subjects = [account];
        planner.keep::<ServiceAccount>(dock::NAME, &users, || json!({}), |_| json!({}));
        planner.keep::<Role>(
            dock::NAME,
            &users,
            || rules.clone(),
            |role| merge_diff(&json!({"rules": role.rules}), &rules),
        );
        // The server checks a binding against its Role, so that must exist, and be ours, first.
        if planner.state(Role::KIND, dock::NAME) == ChildState::Settled {
            let role = RoleRef { api_group: kind::RBAC.into(), kind: Role::KIND.name.into(), name: dock::NAME.into() };
            planner.keep::<RoleBinding>(
                dock::NAME,
                &users,
                || json!({"roleRef": role, "subjects": subjects}),
                |binding| merge_diff(&json!({"subjects": binding.subjects}), &json!({"subjects": subjects})),
            );
        }
    } else {
        planner.release_others::<ServiceAccount>(|_| !users.is_empty());
        planner.release_others::<Role>(|_| !users.is_empty());
        planner.release_others::<RoleBinding>(|_| !users.is_empty());
    }
    KINDS.into_iter().map(|kind| planner.state(kind, dock::NAME)).max().unwrap_or_default()
}

fn rule(grant: &Grant) -> PolicyRule {
    PolicyRule {
        api_groups: Some(vec![grant.kind.group.into()]),
        resources: Some(vec![grant.resource()]),
        verbs: grant.verbs.iter().map(|verb| verb.as_str().into()).collect(),
        ..PolicyRule::default()
    }
}
