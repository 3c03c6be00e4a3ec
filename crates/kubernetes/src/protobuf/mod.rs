//! Reads chosen fields of Kubernetes' protobuf, which costs the API server a fraction of what JSON does.
//!
//! A [`Message`] lists the fields that someone reads. [`to_json`] writes those alone as the JSON that the server would
//! have sent, so a record has one decoder for both forms. Everything else, such as a pod's containers and managed
//! fields, is stepped over unread.

mod json;
mod stream;
#[cfg(test)]
mod tests;
mod wire;

pub use json::to_json;
pub use stream::{EventReader, ListPart, ListReader, status_to_json};

pub const MEDIA_TYPE: &str = "application/vnd.kubernetes.protobuf";

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("it ends too early")]
    Truncated,
    #[error("it is not Kubernetes' protobuf")]
    Malformed,
    #[error("one object is larger than {} MiB", stream::MAX_OBJECT >> 20)]
    TooLarge,
}
