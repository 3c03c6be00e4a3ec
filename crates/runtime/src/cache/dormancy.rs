//! Watches that are open only while some other watch holds an object.

use std::{collections::HashSet, sync::Arc};

use futures_util::future::select_all;
use jiff::Timestamp;

use super::{CacheEvent, Informer, InformerProgress};

pub(super) fn any_object<'s>(informers: impl IntoIterator<Item = &'s Informer>) -> bool {
    informers.into_iter().any(|informer| informer.store.count() > 0)
}

/// Runs `follow` for `informer` whenever one of `prerequisites` holds an object, and empties `informer` in between.
pub(super) async fn follow_while_needed<F: Future<Output = ()>>(
    informer: &Informer,
    prerequisites: &[Arc<Informer>],
    observe: &(dyn Fn(CacheEvent) + Send + Sync),
    follow: impl Fn() -> F,
) {
    loop {
        until_needed_is(true, prerequisites).await;
        tokio::select! {
            () = follow() => {}
            () = until_needed_is(false, prerequisites) => {}
        }
        informer.progress.send_replace(InformerProgress::UNLISTED);
        informer.store.sweep(&HashSet::new(), Timestamp::now(), observe);
        observe(CacheEvent::Progressed);
    }
}

async fn until_needed_is(wanted: bool, prerequisites: &[Arc<Informer>]) {
    let mut progress: Vec<_> = prerequisites.iter().map(|informer| informer.progress.subscribe()).collect();
    while any_object(prerequisites.iter().map(Arc::as_ref)) != wanted {
        // The senders live as long as the informers, so this cannot fail.
        drop(select_all(progress.iter_mut().map(|receiver| Box::pin(receiver.changed()))).await);
    }
}
