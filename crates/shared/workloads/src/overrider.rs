//! Finds the YurtAppOverrider of an app.

use std::sync::Arc;

use smol_str::SmolStr;
use yurt_api::{Index, Object, yurtappoverrider::YurtAppOverrider};
use yurt_runtime::{View, Watch};

use crate::App;

static BY_SUBJECT: Index<YurtAppOverrider> =
    Index::new(|overrider| vec![subject(overrider.meta.namespace(), &overrider.subject.kind, &overrider.subject.name)]);

fn subject(namespace: &str, kind: &str, name: &str) -> SmolStr {
    format!("{namespace}/{kind}/{name}").into()
}

/// Apps work without the CRD, which upstream has dropped.
pub fn watch() -> Watch<YurtAppOverrider> {
    Watch::all().index(&BY_SUBJECT).optional()
}

/// Whether finding none for the app means that it has none. One that cannot be read may be its own.
pub(crate) fn are_readable(app: &App<'_>, view: &View<'_>) -> bool {
    view.is_readable_in::<YurtAppOverrider>(app.meta.namespace())
}

/// The one that applies to this subject. If admission was bypassed and there are several, the oldest does.
pub fn in_force(view: &View<'_>, namespace: &str, kind: &str, name: &str) -> Option<Arc<Object<YurtAppOverrider>>> {
    let found = view
        .is_synced::<YurtAppOverrider>()
        .then(|| view.find_in(namespace, &BY_SUBJECT, subject(namespace, kind, name)))?;
    found.into_iter().min_by_key(|overrider| overrider.meta.created)
}

pub(crate) fn of(app: &App<'_>, view: &View<'_>) -> Option<Arc<Object<YurtAppOverrider>>> {
    in_force(view, app.meta.namespace(), app.kind.name, app.meta.name())
}
