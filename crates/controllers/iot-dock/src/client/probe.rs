//! Spares an unchanged object its plan. A plan depends only on the object, its entry and its readings. If the last plan
//! had nothing to do, the next one has nothing either while those stay the same, so a probe only compares them. The
//! device is still read in every round.

use std::{
    pin::Pin,
    sync::{Arc, Weak},
};

use jiff::Timestamp;
use smol_str::SmolStr;
use tokio::runtime::Handle;
use yurt_api::Object;
use yurt_runtime::ChangeProbe;

use super::{EdgexClient, readings};
use crate::{edgex::ReadingsDigest, kinds::MirroredKind, names::edgex_name};

/// The inputs of a plan that had nothing to do.
pub(crate) struct UnchangedProbe<R> {
    client: Arc<EdgexClient>,
    /// The cache lets go of an object when it changes.
    object: Weak<Object<R>>,
    name: SmolStr,
    entry: Arc<str>,
    /// `None` if nothing was read.
    readings_digest: Option<ReadingsDigest>,
}

impl<R: MirroredKind> UnchangedProbe<R> {
    pub(crate) fn new(
        client: &Arc<EdgexClient>,
        object: &Arc<Object<R>>,
        entry: Arc<str>,
        readings_digest: Option<ReadingsDigest>,
    ) -> Self {
        Self {
            client: client.clone(),
            object: Arc::downgrade(object),
            name: edgex_name(&object.meta).into(),
            entry,
            readings_digest,
        }
    }
}

impl<R: MirroredKind> ChangeProbe for UnchangedProbe<R> {
    fn is_unchanged(&self) -> Pin<Box<dyn Future<Output = bool> + Send + '_>> {
        Box::pin(async {
            let Self { client, object, name, entry, readings_digest } = self;
            if object.strong_count() == 0 || client.listing(R::CLASS).text(name) != Some(entry) {
                return false;
            }
            let Some(ReadingsDigest { profile, digest }) = readings_digest else { return true };
            readings::are_unchanged(client, name, profile, *digest).await
        })
    }

    fn next_after(&self, now: Timestamp) -> Timestamp {
        self.client.due_after(now, 1)
    }

    fn runtime(&self) -> &Handle {
        &self.client.runtime
    }
}
