//! Grants as RBAC objects.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::{
    api::{
        core::v1::ServiceAccount,
        rbac::v1::{ClusterRole, ClusterRoleBinding, PolicyRule, Role, RoleBinding, RoleRef, Subject},
    },
    apimachinery::pkg::apis::meta::v1::ObjectMeta,
};
use serde_json::{Value, json};
use yurt_api::kind::{RBAC, SECRET};
use yurt_runtime::{Grant, SERVICE_ACCOUNT, UserRole, Verb};

/// Leader hubs read through this role. Its rules belong to a controller, so none is stated here.
const MULTIPLEXER: &str = "yurt-hub-multiplexer";
const READER: &str = "yurt-manager-reader";
/// The group that the read-only role is bound to.
pub const READERS: &str = "yurt-manager:readers";

/// The rules that `grants` need in each namespace; `None` is the whole cluster.
pub fn rules(grants: &[Grant]) -> BTreeMap<Option<&str>, Vec<PolicyRule>> {
    let mut verbs = BTreeMap::<_, BTreeSet<Verb>>::new();
    for grant in grants {
        let target = (grant.namespace.as_deref(), grant.kind.group, grant.resource(), grant.name.as_deref());
        verbs.entry(target).or_default().extend(&grant.verbs);
    }
    let mut names = BTreeMap::<_, Vec<&str>>::new();
    for ((namespace, group, resource, name), verbs) in verbs {
        names.entry((namespace, group, resource, name.is_some(), verbs)).or_default().extend(name);
    }
    let mut rules = BTreeMap::<_, Vec<PolicyRule>>::new();
    for ((namespace, group, resource, by_name, verbs), names) in names {
        let rule = PolicyRule {
            api_groups: Some(vec![group.into()]),
            resources: Some(vec![resource]),
            resource_names: by_name.then(|| names.into_iter().map(Into::into).collect()),
            verbs: verbs.into_iter().map(|verb| verb.as_str().into()).collect(),
            ..Default::default()
        };
        rules.entry(namespace).or_default().push(rule);
    }
    rules
}

/// The manager's ServiceAccount in the namespace `home`, with its roles, and the role of the leader hubs.
pub(crate) fn objects(home: &str, grants: &[Grant]) -> Vec<Value> {
    let account = Subject {
        kind: "ServiceAccount".into(),
        name: SERVICE_ACCOUNT.into(),
        namespace: Some(home.into()),
        api_group: None,
    };
    let mut objects =
        vec![json!(ServiceAccount { metadata: metadata(Some(home), SERVICE_ACCOUNT), ..Default::default() })];
    objects.extend(bound_roles(SERVICE_ACCOUNT, grants, &account));
    objects.push(role(None, MULTIPLEXER, None));
    objects.push(binding(None, &format!("{MULTIPLEXER}-binding"), MULTIPLEXER, group("openyurt:multiplexer")));
    objects
}

/// It is bound to nobody.
pub(crate) fn user_role(UserRole { name, grants }: &UserRole) -> Value {
    role(None, name, rules(grants).remove(&None))
}

/// A role that reads every kind that `grants` concern, in every namespace, except Secrets.
pub(crate) fn reader(grants: &[Grant]) -> Vec<Value> {
    const READ: [Verb; 3] = [Verb::Get, Verb::List, Verb::Watch];
    // The other verbs also apply to reviews, signers and users, of which there is nothing to read.
    let is_stored = |verb: &Verb| READ.contains(verb) || matches!(verb, Verb::Patch | Verb::Update | Verb::Delete);
    let is_read = |grant: &&Grant| grant.kind != SECRET && grant.verbs.iter().any(is_stored);
    let reads = grants.iter().filter(is_read).map(|grant| Grant::new(&READ, grant.kind));
    bound_roles(READER, &reads.collect::<Vec<_>>(), &group(READERS))
}

/// A role and a binding, both called `name`, for each namespace that `grants` concern.
fn bound_roles(name: &str, grants: &[Grant], subject: &Subject) -> Vec<Value> {
    let bound = rules(grants).into_iter().flat_map(|(namespace, rules)| {
        [role(namespace, name, Some(rules)), binding(namespace, name, name, subject.clone())]
    });
    bound.collect()
}

fn role(namespace: Option<&str>, name: &str, rules: Option<Vec<PolicyRule>>) -> Value {
    let metadata = metadata(namespace, name);
    match namespace {
        Some(_) => json!(Role { metadata, rules }),
        None => json!(ClusterRole { metadata, rules, aggregation_rule: None }),
    }
}

fn binding(namespace: Option<&str>, name: &str, role: &str, subject: Subject) -> Value {
    let (metadata, subjects) = (metadata(namespace, name), Some(vec![subject]));
    let role_ref = |kind: &str| RoleRef { api_group: RBAC.into(), kind: kind.into(), name: role.into() };
    match namespace {
        Some(_) => json!(RoleBinding { metadata, subjects, role_ref: role_ref("Role") }),
        None => json!(ClusterRoleBinding { metadata, subjects, role_ref: role_ref("ClusterRole") }),
    }
}

fn group(name: &str) -> Subject {
    Subject { kind: "Group".into(), api_group: Some(RBAC.into()), name: name.into(), namespace: None }
}

fn metadata(namespace: Option<&str>, name: &str) -> ObjectMeta {
    ObjectMeta { name: Some(name.into()), namespace: namespace.map(Into::into), ..Default::default() }
}
