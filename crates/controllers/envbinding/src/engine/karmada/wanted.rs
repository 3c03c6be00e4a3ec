//! What the environments of one plan want in each cluster. Several may want one object, so the writes come afterwards.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    rc::Rc,
};

use yurt_api::Key;

use super::manifest::WorkManifest;

#[derive(Default)]
pub(in crate::engine) struct WantedObjects {
    /// By identity.
    pub(super) objects: BTreeMap<String, WantedObject>,
    /// For an object that a failed environment wants, that environment. No other may delete the object.
    pub(super) reserved: HashMap<String, String>,
    /// The environments that have writes to come. What they no longer want stays until those are done.
    pub(super) unfinished: HashSet<String>,
}

pub(super) struct WantedObject {
    pub(super) manifest: Rc<WorkManifest>,
    pub(super) key: Key,
    pub(super) envs: Vec<String>,
    /// An earlier stage has not been applied yet.
    pub(super) must_wait: bool,
}

impl WantedObjects {
    pub(in crate::engine) fn is_empty(&self) -> bool {
        self.objects.is_empty()
    }

    pub(super) fn add(&mut self, want: WantedObject) {
        match self.objects.get_mut(&want.manifest.identity) {
            Some(earlier) => earlier.envs.extend(want.envs),
            None => drop(self.objects.insert(want.manifest.identity.clone(), want)),
        }
    }
}
