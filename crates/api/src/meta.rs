use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use crate::{Key, Kind, Labels, keys::LAST_APPLIED};

pub type Uid = uuid::Uuid;

/// The metadata that controllers read.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(from = "WireMeta")]
pub struct Meta {
    pub key: Key,
    /// Nil until the object is stored.
    pub uid: Uid,
    /// The `resourceVersion`; 0 until the object is stored.
    pub version: u64,
    pub generation: i64,
    pub created: Timestamp,
    /// Deletion was asked for and has not finished.
    pub terminating: bool,
    pub labels: Labels,
    pub annotations: Labels,
    pub owners: Box<[Owner]>,
    pub finalizers: Box<[SmolStr]>,
}

impl Meta {
    pub fn name(&self) -> &str {
        self.key.name()
    }

    pub fn namespace(&self) -> &str {
        self.key.namespace()
    }

    /// The owner that manages this object.
    pub fn controller(&self) -> Option<&Owner> {
        self.owners.iter().find(|owner| owner.controller)
    }

    pub fn is_controlled_by(&self, owner: &Meta) -> bool {
        self.controller().is_some_and(|controller| controller.is(owner))
    }

    pub fn is_owned_by(&self, other: &Meta) -> bool {
        self.owners.iter().any(|owner| owner.is(other))
    }

    pub fn has_finalizer(&self, name: &str) -> bool {
        self.finalizers.iter().any(|finalizer| finalizer == name)
    }

    /// The finalizers with or without `name`; `None` if they are so already.
    pub fn finalizers_with<'a>(&'a self, name: &'a str, is_wanted: bool) -> Option<Vec<&'a str>> {
        let others = self.finalizers.iter().map(AsRef::as_ref).filter(|other| *other != name);
        (self.has_finalizer(name) != is_wanted).then(|| others.chain(is_wanted.then_some(name)).collect())
    }

    /// Equal in everything but the `resourceVersion`.
    pub fn same_content(&self, other: &Self) -> bool {
        let Self { key, uid, version: _, generation, created, terminating, labels, annotations, owners, finalizers } =
            self;
        (key, uid, generation, created, terminating)
            == (&other.key, &other.uid, &other.generation, &other.created, &other.terminating)
            && (labels, annotations, owners, finalizers)
                == (&other.labels, &other.annotations, &other.owners, &other.finalizers)
    }
}

/// An owner reference.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Owner {
    pub api_version: SmolStr,
    pub kind: SmolStr,
    pub name: SmolStr,
    /// Text, because the API server accepts any text here.
    pub uid: SmolStr,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub controller: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub block_owner_deletion: bool,
}

impl Owner {
    /// A reference that only ties the child's life to the owner's.
    pub fn new(kind: &Kind, owner: &Meta) -> Self {
        Self {
            api_version: kind.api_version().into(),
            kind: kind.name.into(),
            name: owner.name().into(),
            uid: owner.uid.to_string().into(),
            ..Self::default()
        }
    }

    /// A reference that names the child's controller.
    pub fn controlling(kind: &Kind, owner: &Meta) -> Self {
        Self { controller: true, block_owner_deletion: true, ..Self::new(kind, owner) }
    }

    /// Whether this refers to `owner`. Only the UID is compared, because older releases name older API versions.
    pub fn is(&self, owner: &Meta) -> bool {
        Uid::try_parse(&self.uid).is_ok_and(|uid| uid == owner.uid)
    }

    pub fn is_a(&self, kind: &Kind) -> bool {
        kind.describes(&self.api_version, &self.kind)
    }
}

/// Both serialize to the same JSON.
impl From<Owner> for OwnerReference {
    fn from(owner: Owner) -> Self {
        Self {
            api_version: owner.api_version.into(),
            kind: owner.kind.into(),
            name: owner.name.into(),
            uid: owner.uid.into(),
            controller: owner.controller.then_some(true),
            block_owner_deletion: owner.block_owner_deletion.then_some(true),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WireMeta {
    name: SmolStr,
    namespace: SmolStr,
    uid: SmolStr,
    resource_version: SmolStr,
    generation: i64,
    creation_timestamp: Option<Timestamp>,
    deletion_timestamp: Option<Timestamp>,
    labels: Labels,
    annotations: Labels,
    owner_references: Option<Vec<Owner>>,
    finalizers: Option<Vec<SmolStr>>,
}

impl From<WireMeta> for Meta {
    fn from(mut wire: WireMeta) -> Self {
        wire.annotations.retain(|key| key != LAST_APPLIED);
        Self {
            key: Key::new(&wire.namespace, &wire.name),
            uid: Uid::try_parse(&wire.uid).unwrap_or_default(),
            version: wire.resource_version.parse().unwrap_or_default(),
            generation: wire.generation,
            created: wire.creation_timestamp.unwrap_or_default(),
            terminating: wire.deletion_timestamp.is_some(),
            labels: wire.labels,
            annotations: wire.annotations,
            // Copied, because shrinking a list in place leaves a hole between records that is never reused.
            owners: wire.owner_references.as_deref().unwrap_or_default().into(),
            finalizers: wire.finalizers.as_deref().unwrap_or_default().into(),
        }
    }
}
