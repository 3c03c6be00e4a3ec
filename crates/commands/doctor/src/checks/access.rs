//! The manager's rights, worked out from the RBAC objects. Asking the API server would need a create.

use serde::Deserialize;
use serde_json::Value;
use yurt_api::{json, kind};
use yurt_install::{
    READERS,
    upgrade::{self, Rule},
};
use yurt_runtime::{Grant, SERVICE_ACCOUNT};

use super::Findings;
use crate::{
    Facts,
    facts::{Seen, name, namespace, title},
};

pub(super) fn account(facts: &Facts, found: &mut Findings) -> Seen<()> {
    let account = account_of(facts)?;
    let deployment = facts.site.deployment()?.filter(|_| account != SERVICE_ACCOUNT);
    found.error(
        "The manager runs under an account that its own webhooks and certificate approver do not know",
        deployment.map(|deployment| format!("{}: {account}", title(kind::DEPLOYMENT, deployment))),
        "Set serviceAccountName to yurt-manager.",
    );
    Ok(())
}

pub(super) fn permissions(facts: &Facts, found: &mut Findings) -> Seen<()> {
    let account = account_of(facts)?;
    let everywhere = rules_from(facts, facts.cluster_role_bindings.all()?.iter(), account)?;
    let mut missing = Vec::new();
    for grant in &facts.needs.grants {
        let is_local = |binding: &&Value| Some(namespace(binding)) == grant.namespace.as_deref();
        let local = rules_from(facts, facts.role_bindings.all()?.iter().filter(is_local), account)?;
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
    found.error(
        &format!("No role gives ServiceAccount {}/{account} these rights", facts.site.namespace),
        missing,
        cure,
    );
    Ok(())
}

pub(super) fn readers(facts: &Facts, found: &mut Findings) -> Seen<()> {
    let is_group = |subject: &Value| subject["kind"] == "Group" && subject["name"] == READERS;
    let mut leaking = Vec::new();
    for binding in facts.cluster_role_bindings.all()?.iter().chain(facts.role_bindings.all()?) {
        if json::items(&binding["subjects"]).iter().any(is_group)
            && rules_of(facts, binding)?.iter().any(|rule| rule.concerns(kind::SECRET))
        {
            let is_local = !namespace(binding).is_empty();
            leaking.push(title(if is_local { kind::ROLE_BINDING } else { kind::CLUSTER_ROLE_BINDING }, binding));
        }
    }
    found.error(
        &format!("The group {READERS} may read Secrets, and so the keys of the webhooks or of a coordinator"),
        leaking,
        "Delete the binding. If a reader is not to be trusted with those keys, replace them.",
    );
    Ok(())
}

fn account_of(facts: &Facts) -> Seen<&str> {
    let Some(deployment) = facts.site.deployment()? else { return Ok(SERVICE_ACCOUNT) };
    Ok(deployment["spec"]["template"]["spec"]["serviceAccountName"].as_str().unwrap_or("default"))
}

/// The rules that some `bindings` give to the account.
fn rules_from<'f>(facts: &Facts, bindings: impl Iterator<Item = &'f Value>, account: &str) -> Seen<Vec<Rule>> {
    let mut rules = Vec::new();
    for binding in bindings.filter(|binding| binds(binding, &facts.site.namespace, account)) {
        rules.extend(rules_of(facts, binding)?);
    }
    Ok(rules)
}

fn rules_of(facts: &Facts, binding: &Value) -> Seen<Vec<Rule>> {
    let wanted = json::text(&binding["roleRef"]["name"]);
    let role = if binding["roleRef"]["kind"] == "Role" {
        facts.roles.all()?.iter().find(|role| name(role) == wanted && namespace(role) == namespace(binding))
    } else {
        facts.cluster_roles.named(wanted)?
    };
    let listed = role.into_iter().flat_map(|role| json::items(&role["rules"]));
    Ok(listed.filter_map(|rule| Rule::deserialize(rule).ok()).collect())
}

fn binds(binding: &Value, home: &str, account: &str) -> bool {
    json::items(&binding["subjects"]).iter().any(|subject| {
        match (json::text(&subject["kind"]), json::text(&subject["name"])) {
            ("ServiceAccount", name) => {
                name == account && subject["namespace"].as_str().unwrap_or(namespace(binding)) == home
            }
            ("User", name) => name == format!("system:serviceaccount:{home}:{account}"),
            ("Group", "system:authenticated" | "system:serviceaccounts") => true,
            ("Group", name) => name.strip_prefix("system:serviceaccounts:") == Some(home),
            _ => false,
        }
    })
}

fn describe(verb: &str, grant: &Grant) -> String {
    let part = |before: &str, part: Option<&str>| part.map(|part| format!("{before}{part}")).unwrap_or_default();
    let (subresource, name) = (part("/", grant.subresource), part(" ", grant.name.as_deref()));
    format!("{verb} {}{subresource}{name}{}", grant.kind.resource(), part(" in ", grant.namespace.as_deref()))
}
