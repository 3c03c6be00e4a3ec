//! What the environments of one plan want in each cluster. Several may want one object, so the writes come afterwards.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    rc::Rc,
};

use yurt_api::Key;

use super::manifest::Manifest;

#[derive(Default)]
pub(in crate::engine) struct Wanted {
    /// By identity.
    pub(super) objects: BTreeMap<String, Want>,
    /// For an object that a failed environment wants, that environment. No other may delete the object.
    pub(super) reserved: HashMap<String, String>,
    /// The environments that have writes to come. What they no longer want stays until those are done.
    pub(super) unfinished: HashSet<String>,
}

pub(super) struct Want {
    pub(super) manifest: Rc<Manifest>,
    pub(super) key: Key,
    pub(super) envs: Vec<String>,
    /// An earlier stage has not been applied yet.
    pub(super) must_wait: bool,
}

impl Wanted {
    pub(in crate::engine) fn is_empty(&self) -> bool {
        self.objects.is_empty()
    }

    pub(super) fn add(&mut self, want: Want) {
        match self.objects.get_mut(&want.manifest.identity) {
            Some(earlier) => earlier.envs.extend(want.envs),
            None => drop(self.objects.insert(want.manifest.identity.clone(), want)),
        }
    }
}
