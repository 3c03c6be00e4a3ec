//! The manager's rights. They are worked out from the RBAC objects, because asking the API server would need a create.

use serde::Deserialize;
use serde_json::Value;
use yurt_api::{Object, json, kind};
use yurt_install::{
    READERS,
    upgrade::{self, RbacRule},
};
use yurt_runtime::{
    Grant, SERVICE_ACCOUNT,
    checks::{CheckFindings, CheckResult},
};

use crate::{
    facts::InstallFacts,
    objects::{RbacReference, RoleBinding, title},
};

pub(super) fn account(facts: &InstallFacts, found: &mut CheckFindings) -> CheckResult {
    let account = account_of(facts)?;
    let deployment = facts.manager.deployment()?.filter(|_| account != SERVICE_ACCOUNT);
    found.error(
        "The manager runs under an account that its own webhooks and certificate approver do not know",
        deployment.map(|deployment| format!("{}: {account}", title(kind::DEPLOYMENT, &deployment.meta))),
        "Set serviceAccountName to yurt-manager.",
    );
    Ok(())
}

pub(super) fn permissions(facts: &InstallFacts, found: &mut CheckFindings) -> CheckResult {
    let account = account_of(facts)?;
    let everywhere = rules_from(facts, facts.cluster_role_bindings.decode()?.iter(), &account)?;
    let local_bindings = facts.role_bindings.decode::<RoleBinding>()?;
    let mut missing = Vec::new();
    for grant in &facts.needs.grants {
        let is_local = |binding: &&Object<RoleBinding>| Some(binding.meta.namespace()) == grant.namespace.as_deref();
        let local = rules_from(facts, local_bindings.iter().filter(is_local), &account)?;
        let is_allowed = |verb| everywhere.iter().chain(&local).any(|rule| rule.allows(grant, verb));
        missing
            .extend(grant.verbs.iter().filter(|verb| !is_allowed(**verb)).map(|verb| describe(verb.as_str(), grant)));
    }
    let cure = if upgrade::are_upstreams(&everywhere) {
        "These are OpenYurt's roles, and swapping only the image is not supported. Run `helm upgrade` with this \
         project's chart."
    } else {
        "Run `helm upgrade`, or apply `yurt-manager manifests --only=rbac` under the manager's flags. For a \
         coordinator's Secrets, also name yurtcoordinatorcert in --controllers. The controllers that wait start by \
         themselves."
    };
    let problem = format!("No role gives ServiceAccount {}/{account} these rights", facts.manager.namespace);
    found.error(&problem, missing, cure);
    Ok(())
}

pub(super) fn readers(facts: &InstallFacts, found: &mut CheckFindings) -> CheckResult {
    let is_readers = |subject: &RbacReference| subject.kind == "Group" && subject.name == READERS;
    let mut leaking = Vec::new();
    for binding in facts.cluster_role_bindings.decode::<RoleBinding>()?.iter().chain(&facts.role_bindings.decode()?) {
        if binding.subjects.iter().any(is_readers)
            && rules_of(facts, binding)?.iter().any(|rule| rule.concerns(kind::SECRET))
        {
            let is_local = !binding.meta.namespace().is_empty();
            leaking.push(title(if is_local { kind::ROLE_BINDING } else { kind::CLUSTER_ROLE_BINDING }, &binding.meta));
        }
    }
    found.error(
        &format!("The group {READERS} may read Secrets, and so the keys of the webhooks or of a coordinator"),
        leaking,
        "Delete the binding. If a reader is not to be trusted with those keys, replace them.",
    );
    Ok(())
}

fn account_of(facts: &InstallFacts) -> CheckResult<String> {
    let Some(deployment) = facts.manager.deployment()? else { return Ok(SERVICE_ACCOUNT.into()) };
    Ok(deployment.spec.template.spec.service_account_name.clone().unwrap_or("default".into()))
}

/// The rules that some `bindings` give to the account.
fn rules_from<'b>(
    facts: &InstallFacts,
    bindings: impl Iterator<Item = &'b Object<RoleBinding>>,
    account: &str,
) -> CheckResult<Vec<RbacRule>> {
    let mut rules = Vec::new();
    for binding in bindings.filter(|binding| binds(binding, &facts.manager.namespace, account)) {
        rules.extend(rules_of(facts, binding)?);
    }
    Ok(rules)
}

fn rules_of(facts: &InstallFacts, binding: &Object<RoleBinding>) -> CheckResult<Vec<RbacRule>> {
    let RbacReference { kind, name, .. } = &binding.role_ref;
    let is_its_role =
        |role: &&Value| role["metadata"]["name"] == *name && role["metadata"]["namespace"] == binding.meta.namespace();
    let role =
        if kind == "Role" { facts.roles.all()?.iter().find(is_its_role) } else { facts.cluster_roles.named(name)? };
    let listed = role.into_iter().flat_map(|role| json::items(&role["rules"]));
    Ok(listed.filter_map(|rule| RbacRule::deserialize(rule).ok()).collect())
}

/// Whether a subject of the binding is, or includes, the ServiceAccount `account` in the namespace `home`.
fn binds(binding: &Object<RoleBinding>, home: &str, account: &str) -> bool {
    binding.subjects.iter().any(|subject| match (subject.kind.as_str(), subject.name.as_str()) {
        ("ServiceAccount", name) => {
            name == account && subject.namespace.as_deref().unwrap_or(binding.meta.namespace()) == home
        }
        ("User", name) => name == format!("system:serviceaccount:{home}:{account}"),
        ("Group", "system:authenticated" | "system:serviceaccounts") => true,
        ("Group", name) => name.strip_prefix("system:serviceaccounts:") == Some(home),
        _ => false,
    })
}

fn describe(verb: &str, grant: &Grant) -> String {
    let part = |before: &str, part: Option<&str>| part.map(|part| format!("{before}{part}")).unwrap_or_default();
    let (subresource, name) = (part("/", grant.subresource), part(" ", grant.name.as_deref()));
    format!("{verb} {}{subresource}{name}{}", grant.kind.resource(), part(" in ", grant.namespace.as_deref()))
}
