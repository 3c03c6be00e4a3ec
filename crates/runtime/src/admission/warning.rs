//! Admission warnings. They are worked out apart from the verdict, so that nothing they meet can refuse a request.

use std::panic::{AssertUnwindSafe, catch_unwind};

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use yurt_api::Object;

use crate::{View, admission::AdmissionRequest, cache::Cache};

/// An object as a request would leave it, and as it is stored.
pub struct ObjectEdit<B> {
    pub new: Object<B>,
    /// `None` on creation, and if the stored object cannot be read.
    pub old: Option<Object<B>>,
}

type Check = dyn Fn(&AdmissionRequest, &View<'_>) -> Vec<String> + Send + Sync;

pub(crate) struct WarningCheck(Box<Check>);

impl WarningCheck {
    pub(crate) fn new<B: DeserializeOwned>(
        check: impl Fn(&ObjectEdit<B>, &View<'_>) -> Vec<String> + Send + Sync + 'static,
    ) -> Self {
        Self(Box::new(move |request, view| {
            // A deletion has no object.
            request
                .object()
                .map_or_else(|_| Vec::new(), |new| check(&ObjectEdit { new, old: request.old_object() }, view))
        }))
    }

    /// Nothing unless the view was complete: "there is no such pool" must be true.
    pub(crate) fn run(
        &self,
        request: &AdmissionRequest,
        cache: &Cache,
        now: Timestamp,
        answers_anyone: bool,
    ) -> Vec<String> {
        let mut view = View::new(cache, now);
        view.answers_anyone = answers_anyone;
        let warnings = catch_unwind(AssertUnwindSafe(|| (self.0)(request, &view))).unwrap_or_else(|_| {
            tracing::error!("working out a request's warnings panicked");
            Vec::new()
        });
        let notes = view.notes.into_inner();
        if notes.doubt.is_none() && notes.gap.is_none() { warnings } else { Vec::new() }
    }
}
