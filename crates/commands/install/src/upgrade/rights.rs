//! Recognises an install in which only the image was swapped.

use anyhow::{Result, bail};
use serde::Deserialize;
use serde_json::json;
use yurt_api::{Kind, json::null_as_default, kind::CUSTOM_RESOURCE_DEFINITION};
use yurt_runtime::{Grant, Verb, client::ApiClient};

const RULES_REVIEW: &Kind =
    &Kind::cluster("authorization.k8s.io", "v1", "SelfSubjectRulesReview", "selfsubjectrulesreviews");

/// One rule of a role, or of a review of rules. Every list may be missing.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RbacRule {
    #[serde(deserialize_with = "null_as_default")]
    verbs: Vec<String>,
    api_groups: Vec<String>,
    resources: Vec<String>,
    resource_names: Vec<String>,
}

/// Fails if this process has upstream's roles in place of the `needed` rights. The pod then never becomes ready, and
/// upstream's pod goes on serving. It costs one dry run, which every account may make.
pub async fn refuse_image_swap(api: &ApiClient, namespace: &str, needed: &[Grant]) -> Result<()> {
    // Without an answer, each controller still reports the rights that it lacks.
    let Ok(review) = api.dry_run(RULES_REVIEW, json!({"spec": {"namespace": namespace}})).await else { return Ok(()) };
    let rules = Vec::<RbacRule>::deserialize(&review["status"]["resourceRules"]).unwrap_or_default();
    match missing_under_upstreams_roles(&rules, namespace, needed) {
        Some(right) => bail!(
            "this pod has the roles of OpenYurt's chart, which do not let it {right}. Swapping only the image is not \
             supported: run `helm upgrade` with this project's chart, or apply `yurt-manager manifests --only=rbac`"
        ),
        None => Ok(()),
    }
}

pub(super) fn missing_under_upstreams_roles(rules: &[RbacRule], namespace: &str, needed: &[Grant]) -> Option<String> {
    if !are_upstreams(rules) {
        return None;
    }
    // The review covers one namespace.
    let reviewed = needed.iter().filter(|grant| grant.namespace.as_deref().is_none_or(|other| other == namespace));
    let mut rights = reviewed.flat_map(|grant| grant.verbs.iter().map(move |verb| (grant, *verb)));
    let (grant, verb) = rights.find(|(grant, verb)| !rules.iter().any(|rule| rule.allows(grant, *verb)))?;
    Some(format!("{} {}", verb.as_str(), grant.resource()))
}

/// Every release of upstream may update any CRD. Our roles never may.
pub fn are_upstreams(rules: &[RbacRule]) -> bool {
    rules.iter().any(|rule| rule.allows(&Grant::new(&[], CUSTOM_RESOURCE_DEFINITION), Verb::Update))
}

fn has(list: &[String], item: &str) -> bool {
    list.iter().any(|listed| listed == "*" || listed == item)
}

impl RbacRule {
    /// Whether it gives any right over any object of `kind`.
    pub fn concerns(&self, kind: &Kind) -> bool {
        has(&self.api_groups, kind.group) && has(&self.resources, kind.plural)
    }

    pub fn allows(&self, grant: &Grant, verb: Verb) -> bool {
        let names = &self.resource_names;
        has(&self.verbs, verb.as_str())
            && has(&self.api_groups, grant.kind.group)
            && (has(&self.resources, &grant.resource())
                || grant.subresource.is_some_and(|part| self.resources.contains(&format!("*/{part}"))))
            && (names.is_empty() || grant.name.as_ref().is_some_and(|name| names.contains(name)))
    }
}
