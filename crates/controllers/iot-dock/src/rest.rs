//! Spares an object at rest its plan. A plan depends on the object, its entry and its readings, so one that had nothing
//! to do has nothing to do again while those three stay the same. The device is still read in every round.

use std::{
    pin::Pin,
    sync::{Arc, Weak},
};

use jiff::Timestamp;
use smol_str::SmolStr;
use tokio::runtime::Handle;
use yurt_api::Object;
use yurt_runtime::ChangeProbe;

use crate::{kinds::Mirrored, names::edgex_name, readings, site::Site};

/// What a device answered, in short.
pub(crate) struct Sample {
    pub(crate) profile: SmolStr,
    pub(crate) digest: u64,
}

/// The inputs of a plan that had nothing to do.
pub(crate) struct AtRest<R> {
    site: Arc<Site>,
    /// The cache lets go of an object when it changes.
    object: Weak<Object<R>>,
    name: SmolStr,
    entry: Arc<str>,
    /// `None` if nothing was read.
    sample: Option<Sample>,
}

impl<R: Mirrored> AtRest<R> {
    pub(crate) fn new(site: &Arc<Site>, object: &Arc<Object<R>>, entry: Arc<str>, sample: Option<Sample>) -> Self {
        Self {
            site: site.clone(),
            object: Arc::downgrade(object),
            name: edgex_name(&object.meta).into(),
            entry,
            sample,
        }
    }
}

impl<R: Mirrored> ChangeProbe for AtRest<R> {
    fn is_unchanged(&self) -> Pin<Box<dyn Future<Output = bool> + Send + '_>> {
        Box::pin(async {
            let Self { site, object, name, entry, sample } = self;
            if object.strong_count() == 0 || site.listing(R::CLASS).text(name) != Some(entry) {
                return false;
            }
            let Some(Sample { profile, digest }) = sample else { return true };
            readings::are_unchanged(site, name, profile, *digest).await
        })
    }

    fn next_after(&self, now: Timestamp) -> Timestamp {
        self.site.due_after(now, 1)
    }

    fn runtime(&self) -> &Handle {
        &self.site.runtime
    }
}
