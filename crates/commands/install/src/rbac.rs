//! Grants as RBAC objects.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use yurt_api::kind::{RBAC, SECRET};
use yurt_runtime::{Grant, SERVICE_ACCOUNT, Verb};

/// Leader hubs read through this role. Its rules belong to a controller, so none is stated here.
const MULTIPLEXER: &str = "yurt-hub-multiplexer";
const READER: &str = "yurt-manager-reader";
/// The group that the read-only role is bound to.
pub const READERS: &str = "yurt-manager:readers";

/// The rules that `grants` need in each namespace; `None` is the whole cluster.
pub fn rules(grants: &[Grant]) -> BTreeMap<Option<&str>, Vec<Value>> {
    let mut verbs = BTreeMap::<_, BTreeSet<Verb>>::new();
    for grant in grants {
        let target = (grant.namespace.as_deref(), grant.kind.group, grant.resource(), grant.name.as_deref());
        verbs.entry(target).or_default().extend(&grant.verbs);
    }
    let mut names = BTreeMap::<_, Vec<&str>>::new();
    for ((namespace, group, resource, name), verbs) in verbs {
        names.entry((namespace, group, resource, name.is_some(), verbs)).or_default().extend(name);
    }
    let mut rules = BTreeMap::<_, Vec<Value>>::new();
    for ((namespace, group, resource, by_name, verbs), names) in names {
        let verbs: Vec<&str> = verbs.into_iter().map(Verb::as_str).collect();
        let mut rule = json!({"apiGroups": [group], "resources": [resource], "verbs": verbs});
        if by_name {
            rule["resourceNames"] = names.into();
        }
        rules.entry(namespace).or_default().push(rule);
    }
    rules
}

pub(crate) fn objects(home: &str, grants: &[Grant]) -> Vec<Value> {
    let account = json!({"kind": "ServiceAccount", "name": SERVICE_ACCOUNT, "namespace": home});
    let mut objects =
        vec![json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata(Some(home), SERVICE_ACCOUNT)})];
    objects.extend(roles(SERVICE_ACCOUNT, grants, &account));
    let hubs = json!({"kind": "Group", "apiGroup": RBAC, "name": "openyurt:multiplexer"});
    objects.extend(bound_role(None, MULTIPLEXER, &format!("{MULTIPLEXER}-binding"), &hubs));
    objects
}

/// A role that reads every kind that `grants` concern, in every namespace, except Secrets.
pub(crate) fn reader(grants: &[Grant]) -> Vec<Value> {
    const READ: [Verb; 3] = [Verb::Get, Verb::List, Verb::Watch];
    // The other verbs also apply to reviews, signers and users, of which there is nothing to read.
    let is_stored = |verb: &Verb| READ.contains(verb) || matches!(verb, Verb::Patch | Verb::Update | Verb::Delete);
    let is_read = |grant: &&Grant| grant.kind != SECRET && grant.verbs.iter().any(is_stored);
    let reads = grants.iter().filter(is_read).map(|grant| Grant::new(&READ, grant.kind));
    roles(READER, &reads.collect::<Vec<_>>(), &json!({"kind": "Group", "apiGroup": RBAC, "name": READERS}))
}

fn roles(name: &str, grants: &[Grant], subject: &Value) -> Vec<Value> {
    let bound = rules(grants).into_iter().flat_map(|(namespace, rules)| {
        let [mut role, binding] = bound_role(namespace, name, name, subject);
        role["rules"] = rules.into();
        [role, binding]
    });
    bound.collect()
}

fn bound_role(namespace: Option<&str>, role: &str, binding: &str, subject: &Value) -> [Value; 2] {
    let (api_version, kind) = (format!("{RBAC}/v1"), if namespace.is_some() { "Role" } else { "ClusterRole" });
    [
        json!({"apiVersion": api_version, "kind": kind, "metadata": metadata(namespace, role)}),
        json!({
            "apiVersion": api_version,
            "kind": format!("{kind}Binding"),
            "metadata": metadata(namespace, binding),
            "roleRef": {"apiGroup": RBAC, "kind": kind, "name": role},
            "subjects": [subject],
        }),
    ]
}

fn metadata(namespace: Option<&str>, name: &str) -> Value {
    namespace.map_or_else(|| json!({"name": name}), |namespace| json!({"name": name, "namespace": namespace}))
}
