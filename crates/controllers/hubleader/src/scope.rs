//! The resources that a pool may share through its leaders.

use std::fmt;

use yurt_api::{names, nodepool::ScopedResource};

/// A resource as RBAC sees it, without a version.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct SharedResource {
    pub(crate) group: String,
    pub(crate) plural: String,
}

impl SharedResource {
    /// Refuses what no pool may ever share, whatever the flags say.
    fn new(group: &str, plural: &str) -> Result<Self, &'static str> {
        if !names::is_dns_label(plural) || !(group.is_empty() || names::is_dns_subdomain(group)) {
            return Err("name one resource in lower case, with no wildcard or subresource");
        }
        if group.is_empty() && plural == "secrets" {
            return Err("Secrets are never shared");
        }
        Ok(Self { group: group.to_owned(), plural: plural.to_owned() })
    }

    pub(crate) fn of(scoped: &ScopedResource) -> Result<Self, &'static str> {
        if !names::is_dns_label(&scoped.version) {
            return Err("give a version, such as v1");
        }
        Self::new(&scoped.group, &scoped.resource)
    }

    /// As kubectl spells it: `services`, `endpointslices.discovery.k8s.io`.
    pub(crate) fn parse(text: &str) -> Result<Self, &'static str> {
        let (plural, group) = text.split_once('.').unwrap_or((text, ""));
        Self::new(group, plural)
    }
}

impl fmt::Display for SharedResource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let dot = if self.group.is_empty() { "" } else { "." };
        write!(f, "{}{dot}{}", self.plural, self.group)
    }
}
