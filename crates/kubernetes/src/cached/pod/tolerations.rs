//! What decides how long a pod stays on a tainted node.

use std::{ops::Deref, sync::Arc};

use smol_str::SmolStr;
use yurt_api::{
    Labels, keys,
    taint::{NO_EXECUTE, Taint},
};

use super::intern::Interner;
use crate::toleration::{self, Toleration};

/// The two ways in which a node stops being Ready, each with its own taint.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outage {
    NotReady,
    Unreachable,
}

impl Outage {
    pub const BOTH: [Self; 2] = [Self::NotReady, Self::Unreachable];

    /// The taint that evicts.
    pub fn taint(self) -> Taint {
        let key = match self {
            Self::NotReady => "node.kubernetes.io/not-ready",
            Self::Unreachable => "node.kubernetes.io/unreachable",
        };
        Taint { key: SmolStr::new_static(key), effect: SmolStr::new_static(NO_EXECUTE), ..Taint::default() }
    }

    /// The pod annotation that holds the toleration's original seconds. Upstream reads it too.
    pub fn annotation(self) -> &'static str {
        match self {
            Self::NotReady => keys::ORIGINAL_NOT_READY_TOLERATION,
            Self::Unreachable => keys::ORIGINAL_UNREACHABLE_TOLERATION,
        }
    }
}

/// A pod's tolerations in the server's order, and the originals saved in its annotations. Equal ones are shared.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tolerations(Arc<SharedTolerations>);

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct SharedTolerations {
    /// Not a boxed slice: shrinking one for each pod leaves holes in the heap that nothing fills.
    list: Vec<Toleration>,
    saved: [Option<SmolStr>; 2],
}

impl Tolerations {
    pub(super) fn new(list: Vec<Toleration>) -> Self {
        Self(Arc::new(SharedTolerations { list, saved: Default::default() }))
    }

    pub(super) fn share(&mut self, annotations: &Labels) {
        static KNOWN: Interner<SharedTolerations> = Interner::new();
        Arc::make_mut(&mut self.0).saved = Outage::BOTH.map(|it| annotations.get(it.annotation()).map(Into::into));
        self.0 = KNOWN.share(self.0.clone());
    }

    /// See [`toleration::governing`].
    pub fn governing(&self, taint: &Taint) -> Option<&Toleration> {
        toleration::governing(self, taint)
    }

    /// The text of [`Outage::annotation`].
    pub fn saved(&self, outage: Outage) -> Option<&str> {
        self.0.saved[outage as usize].as_deref()
    }
}

impl Deref for Tolerations {
    type Target = [Toleration];

    fn deref(&self) -> &[Toleration] {
        &self.0.list
    }
}
