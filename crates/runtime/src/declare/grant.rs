use yurt_api::{Key, Kind, kind};

use crate::fetch::ACCESS_REVIEW;

const IDENTITIES: [&Kind; 3] =
    [&Kind::cluster("", "v1", "User", "users"), &Kind::cluster("", "v1", "Group", "groups"), kind::SERVICE_ACCOUNT];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verb {
    Get,
    List,
    Watch,
    Create,
    Update,
    Patch,
    Delete,
    Approve,
    Escalate,
    Impersonate,
    /// One that only a webhook of ours asks about.
    Custom(&'static str),
}

impl Verb {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Get => "get",
            Self::List => "list",
            Self::Watch => "watch",
            Self::Create => "create",
            Self::Update => "update",
            Self::Patch => "patch",
            Self::Delete => "delete",
            Self::Approve => "approve",
            Self::Escalate => "escalate",
            Self::Impersonate => "impersonate",
            Self::Custom(verb) => verb,
        }
    }
}

/// A ClusterRole that an install brings for administrators to bind. The manager does not get its rights.
#[derive(Clone, Debug)]
pub struct UserRole {
    pub name: &'static str,
    pub grants: Vec<Grant>,
}

/// A right that a controller needs. It becomes a rule of the generated RBAC.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Grant {
    pub kind: &'static Kind,
    pub subresource: Option<&'static str>,
    pub verbs: Vec<Verb>,
    /// `None` for the whole cluster.
    pub namespace: Option<String>,
    /// `None` for any object. A plain `create` names none; see [`Self::create_by_name`].
    pub name: Option<String>,
}

impl Grant {
    pub fn new(verbs: &[Verb], kind: &'static Kind) -> Self {
        Self { kind, subresource: None, verbs: verbs.to_vec(), namespace: None, name: None }
    }

    /// The right to patch one object, and to make it with [`crate::Change::create_by_name`].
    pub fn create_by_name(kind: &'static Kind, name: &str) -> Self {
        Self::new(&[Verb::Create, Verb::Patch], kind).named(name)
    }

    /// The right to patch a kind's status.
    pub fn status(kind: &'static Kind) -> Self {
        Self::new(&[Verb::Patch], kind).on("status")
    }

    /// The right to give children a reference that blocks this kind's deletion, which some clusters check.
    pub fn owner(kind: &'static Kind) -> Self {
        Self::new(&[Verb::Update], kind).on("finalizers")
    }

    /// The rights behind [`crate::RequestRoute::as_user`]. They amount to those of the cluster's administrator.
    pub fn impersonation() -> [Self; 3] {
        IDENTITIES.map(|kind| Self::new(&[Verb::Impersonate], kind))
    }

    /// The right behind [`crate::View::allows`].
    pub fn access_reviews() -> Self {
        Self::new(&[Verb::Create], ACCESS_REVIEW)
    }

    pub fn on(self, subresource: &'static str) -> Self {
        Self { subresource: Some(subresource), ..self }
    }

    pub fn in_namespace(self, namespace: &str) -> Self {
        Self { namespace: Some(namespace.to_owned()), ..self }
    }

    pub fn named(self, name: &str) -> Self {
        Self { name: Some(name.to_owned()), ..self }
    }

    /// The resource as RBAC spells it.
    pub fn resource(&self) -> String {
        self.subresource.map_or_else(|| self.kind.plural.to_owned(), |part| format!("{}/{part}", self.kind.plural))
    }

    pub fn allows(&self, verb: Verb, kind: &Kind, subresource: Option<&str>, key: &Key) -> bool {
        self.kind == kind
            && self.subresource == subresource
            && self.verbs.contains(&verb)
            && self.namespace.as_ref().is_none_or(|namespace| namespace == key.namespace())
            && self.name.as_ref().is_none_or(|name| name == key.name())
    }
}
