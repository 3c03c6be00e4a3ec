//! The shared cache: one watch for each record type and selection, with indexes.

mod dormancy;
pub(crate) mod event;
mod history;
pub(crate) mod informer;
mod selection;
mod shared_records;
pub(crate) mod store;
mod watcher;

use std::{
    any::{Any, TypeId},
    sync::Arc,
};

use tokio::time::Instant;
use yurt_api::{DecodeError, Kind, Record};

pub(crate) use event::{CacheChange, CacheEvent};
pub(crate) use history::ClusterHistory;
use informer::InformerProgress;
pub use informer::SyncObstacle;
pub(crate) use informer::{Informer, WriteReceipt};
pub use selection::Selection;
pub(crate) use store::{Store, StoreContents};

use crate::{Grant, ObjectRef, Reconciler, Verb, View, Watch, client::ApiClient};

/// An `Object<R>` or an `Index<R>` whose `R` only its store knows.
type Erased = dyn Any + Send + Sync;

/// A request to cache some objects as one record type.
#[derive(Clone)]
pub struct WatchSource {
    pub kind: &'static Kind,
    pub(crate) record: TypeId,
    pub(crate) selection: Selection,
    pub(crate) indexes: Vec<&'static Erased>,
    pub(crate) optional: bool,
    /// It is watched only while an object of this record is cached.
    pub(crate) prerequisite: Option<TypeId>,
    protobuf: Option<yurt_api::protobuf::Message>,
    new_store: fn(&[&'static Erased]) -> Box<dyn store::AnyStore>,
}

impl WatchSource {
    // Never inlined, so that crates can share it; see `shared_records`.
    #[inline(never)]
    pub(crate) fn of<R: Record>(selection: Selection) -> Self {
        Self {
            kind: R::KIND,
            record: TypeId::of::<R>(),
            selection,
            indexes: Vec::new(),
            optional: false,
            prerequisite: None,
            protobuf: R::PROTOBUF,
            new_store: |indexes| Box::new(Store::<R>::new(indexes)),
        }
    }

    pub fn selection(&self) -> &Selection {
        &self.selection
    }

    /// Narrows it to one namespace, if it would span them all.
    pub fn within(mut self, namespace: Option<&str>) -> Self {
        if self.kind.namespaced && self.selection.namespace.is_none() {
            self.selection.namespace = namespace.map(Into::into);
        }
        self
    }

    /// The right that its watch needs.
    pub fn grant(&self) -> Grant {
        let Selection { namespace, name, .. } = self.selection.clone();
        Grant { namespace, name, ..Grant::new(&[Verb::List, Verb::Watch], self.kind) }
    }
}

impl<R> From<Watch<R>> for WatchSource {
    fn from(watch: Watch<R>) -> Self {
        watch.source
    }
}

/// An object that the server holds and our record cannot.
#[derive(Clone, Debug)]
pub struct UnreadableObject {
    pub subject: ObjectRef,
    pub error: DecodeError,
}

/// Everything that the enabled controllers watch.
pub struct Cache {
    informers: Vec<Arc<Informer>>,
    history: Arc<ClusterHistory>,
}

impl Cache {
    pub fn new<'s>(sources: impl IntoIterator<Item = &'s WatchSource>) -> Self {
        let sources: Vec<&WatchSource> = sources.into_iter().collect();
        let mut informers: Vec<Arc<Informer>> = Vec::new();
        for source in &sources {
            // A wider selection would do, but it needs wider rights, and one controller must not wait for another's.
            if !informers.iter().any(|informer| informer.serves(source)) {
                let siblings = sources.iter().filter(|other| other.record == source.record);
                let indexes: Vec<_> = siblings.flat_map(|other| other.indexes.iter().copied()).collect();
                informers.push(Arc::new(Informer::new(source, (source.new_store)(&indexes))));
            }
        }
        Self { informers, history: Arc::new(ClusterHistory::new()) }
    }

    /// Keeps the cache current until the future is dropped. `observe` runs after each change, with no lock held.
    pub async fn follow(&self, api: &ApiClient, observe: impl Fn(CacheEvent) + Send + Sync + 'static) {
        let observe = Arc::new(observe);
        let mut watchers = tokio::task::JoinSet::new();
        for informer in &self.informers {
            let is_prerequisite = |other: &&Arc<Informer>| Some(other.record) == informer.prerequisite;
            let prerequisites: Vec<_> = self.informers.iter().filter(is_prerequisite).cloned().collect();
            let (informer, history, api, observe) =
                (informer.clone(), self.history.clone(), api.clone(), observe.clone());
            watchers.spawn(async move {
                let follow =
                    || Box::pin(watcher::follow(informer.clone(), history.clone(), api.clone(), observe.clone()));
                if prerequisites.is_empty() {
                    follow().await;
                } else {
                    dormancy::follow_while_needed(&informer, &prerequisites, &*observe, follow).await;
                }
            });
        }
        match watchers.join_next().await {
            Some(Err(error)) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
            _ => std::future::pending().await,
        }
    }

    /// What it holds now.
    pub fn view(&self) -> View<'_> {
        View::new(self, jiff::Timestamp::now())
    }

    /// What keeps the first incomplete watch from being complete, if any is.
    pub fn obstacle(&self) -> Option<(&'static Kind, SyncObstacle)> {
        self.informers()
            .filter(|informer| !self.is_dormant(informer))
            .find_map(|informer| Some((informer.kind, informer.obstacle()?)))
    }

    /// The same, for the watch that `source` is read from.
    pub fn obstacle_for(&self, source: &WatchSource) -> Option<SyncObstacle> {
        self.informer_for(source)?.obstacle()
    }

    /// The watch of `source`, unless it is dormant, or for an optional kind that is not served.
    fn informer_for(&self, source: &WatchSource) -> Option<&Informer> {
        let is_absent = |informer: &Informer| source.optional && informer.obstacle() == Some(SyncObstacle::NotServed);
        self.informers()
            .find(|informer| informer.serves(source))
            .filter(|informer| !is_absent(informer) && !self.is_dormant(informer))
    }

    /// See [`crate::Declaration::only_where`].
    pub fn is_dormant(&self, informer: &Informer) -> bool {
        informer.prerequisite.is_some_and(|record| !dormancy::any_object(self.informers_of(record)))
    }

    /// The first of the reconciler's kinds that has not been followed without a break since `moment`. A restore of etcd
    /// may lie behind any break, and a plan made from both sides of one would undo it.
    pub(crate) fn interrupted_since(&self, reconciler: &Reconciler, moment: Instant) -> Option<&'static Kind> {
        let trusted_since = self.history.trusted_since();
        let is_unbroken = |informer: &&Informer| {
            let progress = informer.progress.borrow();
            progress.unbroken_since.is_some_and(|since| since <= moment)
                && trusted_since.is_some_and(|since| progress.listed_at >= Some(since))
        };
        let mut informers = reconciler.sources().filter_map(|source| self.informer_for(source));
        informers.find(|informer| !is_unbroken(informer)).map(|informer| informer.kind)
    }

    /// Whether the reconciler's next plan will see a later version of the object than this one.
    pub(crate) fn has_later(&self, subject: &ObjectRef, reader: &Reconciler) -> bool {
        let mut informers = reader
            .sources()
            .filter(|source| source.kind == subject.kind)
            .filter_map(|source| self.informer_for(source));
        subject.version.is_some() && informers.any(|informer| informer.store.version_of(&subject.key) > subject.version)
    }

    pub(crate) fn history(&self) -> &ClusterHistory {
        &self.history
    }

    pub fn informers(&self) -> impl Iterator<Item = &Informer> {
        self.informers.iter().map(Arc::as_ref)
    }

    pub(crate) fn informers_of(&self, record: TypeId) -> impl Iterator<Item = &Informer> {
        self.informers().filter(move |informer| informer.record == record)
    }

    /// Every object that stays cached meanwhile, with no lock held and no copy of the whole list.
    pub(crate) fn walk(&self, record: TypeId) -> impl Iterator<Item = Arc<Erased>> + Send {
        self.informers_of(record).flat_map(|informer| store::walk(&*informer.store))
    }

    /// Notes that the server, or this process, stood still. Watches may have hung with no error, so
    /// [`crate::View::watched_since`] starts afresh.
    pub(crate) fn note_stall(&self) {
        for informer in self.informers() {
            informer.progress.send_modify(|progress| {
                progress.connected_since = progress.connected_since.map(|_| jiff::Timestamp::now());
            });
        }
    }

    /// Resolves once every watch that would report a write has. A reconciler does not wait for those that it never reads,
    /// and one that plans offline does not wait for a broken one.
    pub(crate) async fn catch_up(&self, receipt: &WriteReceipt, reader: Option<&Reconciler>) {
        let is_read = |informer: &Informer| reader.is_none_or(|reader| reader.reads(informer));
        for informer in self.informers().filter(|informer| informer.kind == receipt.kind && is_read(informer)) {
            informer.catch_up(receipt, reader.is_some_and(|reader| reader.plans_offline)).await;
        }
    }
}
