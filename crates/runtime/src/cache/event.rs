//! What the cache tells those who follow it.

use std::{any::TypeId, sync::Arc};

use yurt_api::Key;

use super::{Erased, UnreadableObject};

/// One object before and after a change.
pub struct CacheChange {
    pub(crate) old: Option<Arc<Erased>>,
    pub(crate) new: Option<Arc<Erased>>,
    /// The `resourceVersion` of `new`, if a write brought it about.
    pub(crate) version: Option<u64>,
    /// The object's key, if it is new or its generation, labels or annotations have changed.
    pub(crate) edited: Option<Key>,
}

/// Something that happened in the cache.
pub enum CacheEvent {
    Changed(TypeId, CacheChange),
    Unreadable(UnreadableObject),
    /// A watch was listed, or met or left an obstacle.
    Progressed,
}
