//! Every label, annotation, taint and finalizer of ours or of OpenYurt's that the manager reads or writes.
//!
//! The manual's page of keys and the admission warnings about misspelt keys are both made from these declarations.

use std::fmt;

use serde::Serialize;

/// Declares a constant for each key, and `KEYS`, which describes them. The doc comment is the entry in the manual.
macro_rules! keys {
    ($(
        $(#[doc = $about:literal])+
        $constant:ident = $name:literal: $($usage:ident)|+ on [$($kind:ident),*] by $setter:ident;
    )*) => {
        $($(#[doc = $about])+ pub const $constant: &str = $name;)*

        pub(super) const KEYS: &[super::WellKnownKey] = &[$(super::WellKnownKey {
            name: $constant,
            usages: &[$(super::KeyUsage::$usage),+],
            kinds: &[$(stringify!($kind)),*],
            set_by: super::SetBy::$setter,
            about: concat!($($about),+).trim_ascii(),
        }),*];
    };
}

mod fleet;
mod openyurt;

pub use self::{fleet::*, openyurt::*};

/// kubectl's copy of the whole object: large, and for a Secret as secret as the rest.
pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// What a person or `kubectl --record` gives as the cause of an edit.
pub const CHANGE_CAUSE: &str = "kubernetes.io/change-cause";

/// The API server counts the changes of a DaemonSet's pod template in it.
pub const TEMPLATE_GENERATION: &str = "deprecated.daemonset.template.generation";

/// The prefix of every key that OpenYurt does not have.
pub const FLEET_PREFIX: &str = "fleet.yurtmanager.io/";

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct WellKnownKey {
    /// A final `*` stands for any ending.
    pub name: &'static str,
    pub usages: &'static [KeyUsage],
    /// The kinds that carry it, or none if any kind may.
    pub kinds: &'static [&'static str],
    pub set_by: SetBy,
    pub about: &'static str,
}

/// Where on an object a key stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum KeyUsage {
    Label,
    Annotation,
    Taint,
    Finalizer,
}

impl fmt::Display for KeyUsage {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Label => "label",
            Self::Annotation => "annotation",
            Self::Taint => "taint",
            Self::Finalizer => "finalizer",
        })
    }
}

/// Who usually writes a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum SetBy {
    User,
    /// The manager, its chart, or a program at a site.
    System,
}

pub fn all() -> impl Iterator<Item = &'static WellKnownKey> {
    openyurt::KEYS.iter().chain(fleet::KEYS)
}
