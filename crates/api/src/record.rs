use jiff::Timestamp;
use serde::de::DeserializeOwned;

use crate::{Kind, Object};

/// What the cache keeps of one kind: the body of an [`Object`], holding only the fields that someone reads.
///
/// An update that leaves the record and its metadata equal wakes nobody.
pub trait Record: DeserializeOwned + PartialEq + Send + Sync + 'static {
    const KIND: &'static Kind;

    /// Runs once on each decoded object. It may drop metadata that nobody reads, or carry over what only a run of
    /// observations can tell, such as when a heartbeat was last seen.
    fn compact(_object: &mut Object<Self>, _previous: Option<&Object<Self>>, _now: Timestamp) {}
}
