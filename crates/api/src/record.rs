use jiff::Timestamp;
use serde::{Deserialize, de::DeserializeOwned};

use crate::{Kind, Object};

/// What the cache keeps of one kind: the body of an [`Object`], holding only the fields that someone reads.
///
/// An update that leaves the record and its metadata equal enqueues nothing.
pub trait Record: DeserializeOwned + PartialEq + Send + Sync + 'static {
    const KIND: &'static Kind;

    /// For a numerous built-in kind: where its fields stand in protobuf, which is then asked for in place of JSON.
    const PROTOBUF: Option<crate::protobuf::Message> = None;

    /// Runs once on each decoded object. It may drop metadata that nobody reads, or carry over what only a run of
    /// observations can tell, such as when a heartbeat was last seen.
    fn compact(_object: &mut Object<Self>, _previous: Option<&Object<Self>>, _now: Timestamp) {}
}

/// A field of a record that is kept current, and whose changes enqueue nothing: it is equal to any other value.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(transparent)]
pub struct NotCompared<T>(pub T);

impl<T> PartialEq for NotCompared<T> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}
