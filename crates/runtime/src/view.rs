//! What a planner or hook may see.

use std::{any::TypeId, cell::RefCell, collections::BTreeMap, sync::Arc};

use jiff::Timestamp;
use serde_json::Value;
use yurt_api::{Index, Key, Kind, Meta, Object, Record};

use crate::{
    Reconciler, Selection, WriteFailure,
    cache::{Cache, Informer, Store, StoreContents, UnreadableObject},
    client::ApiError,
    fetch::{ApiQuery, FetchPending, FetchedAnswers, PlannerTask},
};

/// What came up while a view was read.
#[derive(Default)]
pub(crate) struct ViewNotes {
    pub(crate) queries: Vec<ApiQuery>,
    pub(crate) tasks: BTreeMap<String, PlannerTask>,
    /// A lookup could not be answered, so the result must not be used.
    pub(crate) doubt: Option<String>,
    /// A listing left an unreadable object out, so nothing may be deleted.
    pub(crate) gap: Option<String>,
}

/// A read-only look at the cluster and the time.
///
/// Failing to read never looks like "there is none". A decision that asks for an unreadable object or an unlisted kind
/// is discarded and retried. One whose listing may lack an unreadable object goes ahead without its deletions.
pub struct View<'a> {
    cache: &'a Cache,
    now: Timestamp,
    /// Whose plan it is for. What only others watch is hidden, so that their trouble is not its own.
    pub(crate) reconciler: Option<&'a Reconciler>,
    pub(crate) failures: &'a [WriteFailure],
    pub(crate) answers: Option<&'a FetchedAnswers>,
    pub(crate) explaining: bool,
    pub(crate) live: bool,
    pub(crate) answers_anyone: bool,
    pub(crate) notes: RefCell<ViewNotes>,
}

impl<'a> View<'a> {
    pub fn new(cache: &'a Cache, now: Timestamp) -> Self {
        Self {
            cache,
            now,
            reconciler: None,
            failures: &[],
            answers: None,
            explaining: false,
            live: false,
            answers_anyone: false,
            notes: RefCell::default(),
        }
    }

    pub fn now(&self) -> Timestamp {
        self.now
    }

    /// A command asks, and wants details that the manager has no use for.
    pub fn is_explaining(&self) -> bool {
        self.explaining
    }

    /// The manager will carry this plan out. In a command or a simulation, a planner must contact no other system.
    pub fn is_live(&self) -> bool {
        self.live
    }

    /// Whether a hook's reply may name or quote an object that the request does not. On the webhook port it may not,
    /// because anyone can forge a review. In `plan` it may, because the view holds only what the user can read.
    pub fn may_name_others(&self) -> bool {
        !self.answers_anyone
    }

    /// The writes that the server refused in the last plan for this key, so that status can report them.
    pub fn failures(&self) -> &'a [WriteFailure] {
        self.failures
    }

    /// `key` is a [`Key`], or the name of a cluster-scoped object.
    pub fn get<R: Record>(&self, key: impl AsRef<str>) -> Option<Arc<Object<R>>> {
        let (key, mut found) = (key.as_ref(), None);
        self.read::<R>(Some(key), |contents| {
            if let Some((_, unreadable)) = contents.unreadable.get(key) {
                self.doubt(describe(unreadable));
            }
            found = found.take().or_else(|| contents.objects.get(key).cloned());
        });
        found
    }

    /// Every cached object of a kind, in key order. Prefer [`Self::find`]: cost should follow the change.
    pub fn list<R: Record>(&self) -> Vec<Arc<Object<R>>> {
        self.collect(|_| true, |contents| contents.with_prefix(""))
    }

    pub fn list_in<R: Record>(&self, namespace: &str) -> Vec<Arc<Object<R>>> {
        self.collect(|meta| meta.namespace() == namespace, |contents| contents.with_prefix(&format!("{namespace}/")))
    }

    /// Those whose metadata `is_wanted`. An unreadable object that is not holds up no deletion.
    pub fn list_where<R: Record>(&self, is_wanted: impl Fn(&Meta) -> bool) -> Vec<Arc<Object<R>>> {
        let mut found = self.collect(&is_wanted, |contents| contents.with_prefix(""));
        found.retain(|object| is_wanted(&object.meta));
        found
    }

    /// Those that can be read, for a question on which no deletion rests.
    pub fn list_readable<R: Record>(&self) -> Vec<Arc<Object<R>>> {
        self.collect(|_| false, |contents| contents.with_prefix(""))
    }

    /// The objects that `index` files under `value`, in key order.
    pub fn find<R: Record>(&self, index: &'static Index<R>, value: impl AsRef<str>) -> Vec<Arc<Object<R>>> {
        self.find_among(index, value.as_ref(), |_| true)
    }

    /// The same, where all of them are in `namespace`. An unreadable object elsewhere then holds up no deletion.
    pub fn find_in<R: Record>(
        &self,
        namespace: &str,
        index: &'static Index<R>,
        value: impl AsRef<str>,
    ) -> Vec<Arc<Object<R>>> {
        self.find_among(index, value.as_ref(), |meta| meta.namespace() == namespace)
    }

    /// Those of them whose metadata `is_wanted`. An unreadable object that is not holds up no deletion.
    pub fn find_where<R: Record>(
        &self,
        index: &'static Index<R>,
        value: impl AsRef<str>,
        is_wanted: impl Fn(&Meta) -> bool,
    ) -> Vec<Arc<Object<R>>> {
        let mut found = self.find_among(index, value.as_ref(), &is_wanted);
        found.retain(|object| is_wanted(&object.meta));
        found
    }

    /// Whether the kind has been listed whole, and every object of it can be read.
    pub fn is_readable<R: Record>(&self) -> bool {
        let is_whole = |store: &Store<R>| store.0.read().unreadable.is_empty();
        self.is_synced::<R>() && self.informers::<R>().filter_map(Informer::typed).all(is_whole)
    }

    /// Whether the kind has been listed whole, and every object of it in `namespace` can be read.
    pub fn is_readable_in<R: Record>(&self, namespace: &str) -> bool {
        let is_whole = |store: &Store<R>| store.0.read().unreadable.keys().all(|key| key.namespace() != namespace);
        self.is_synced::<R>() && self.informers::<R>().filter_map(Informer::typed).all(is_whole)
    }

    fn find_among<R: Record>(
        &self,
        index: &'static Index<R>,
        value: &str,
        matters: impl Fn(&Meta) -> bool,
    ) -> Vec<Arc<Object<R>>> {
        let would_miss = |meta: &Meta| matters(meta) && index.may_file(meta, value);
        self.collect(would_miss, |contents| {
            contents.find(index, value).unwrap_or_else(|| {
                self.doubt(format!("no watch of {} declares the index that was read", R::KIND));
                Vec::new()
            })
        })
    }

    /// Whether the kind has been listed whole.
    pub fn is_synced<R: Record>(&self) -> bool {
        let mut informers = self.informers::<R>().peekable();
        informers.peek().is_some() && informers.all(|informer| informer.obstacle().is_none())
    }

    /// Since when the kind has been watched without an error; `None` while it is not. Silence from an object proves
    /// nothing about the time before that.
    pub fn watched_since<R: Record>(&self) -> Option<Timestamp> {
        let starts: Option<Vec<_>> =
            self.informers::<R>().map(|informer| informer.progress.borrow().connected_since).collect();
        starts?.into_iter().max()
    }

    /// When the cache last lost an object of this kind. A missing one may have been there until then.
    pub fn last_deletion<R: Record>(&self) -> Option<Timestamp> {
        let mut latest = None;
        self.read::<R>(None, |contents| latest = latest.max(contents.last_removal));
        latest
    }

    /// The `x` of Kubernetes 1.x. `None` if the server does not tell.
    pub fn server_minor_version(&self) -> Option<u32> {
        self.cache.informers().filter_map(|informer| informer.progress.borrow().server_minor).max()
    }

    /// A whole object, fresh from the API server. It needs a `Get` grant.
    pub fn fetch(&self, kind: &'static Kind, key: &Key) -> Result<Option<&'a Value>, FetchPending> {
        self.ask(ApiQuery::Get(kind, key.clone())).map(<[Value]>::first)
    }

    /// At most `limit` whole objects, fresh from the API server. It needs a `List` grant.
    pub fn fetch_some(
        &self,
        kind: &'static Kind,
        selection: Selection,
        limit: usize,
    ) -> Result<&'a [Value], FetchPending> {
        self.ask(ApiQuery::List(kind, selection, limit))
    }

    fn ask(&self, query: ApiQuery) -> Result<&'a [Value], FetchPending> {
        // A plain read that fails ends the decision, so no error is ever stored for one.
        self.answer(query)?.as_deref().map_err(|_| FetchPending)
    }

    pub(crate) fn answer(&self, query: ApiQuery) -> Result<&'a Result<Vec<Value>, ApiError>, FetchPending> {
        self.answers.and_then(|answers| answers.reads.get(&query)).ok_or_else(|| {
            self.notes.borrow_mut().queries.push(query);
            FetchPending
        })
    }

    fn informers<R: Record>(&self) -> impl Iterator<Item = &'a Informer> + use<'a, R> {
        let reconciler = self.reconciler;
        self.cache
            .informers_of(TypeId::of::<R>())
            .filter(move |informer| reconciler.is_none_or(|own| own.reads(informer)))
    }

    /// With a `key`, a watch that could not hold that object need not be complete.
    fn read<R: Record>(&self, key: Option<&str>, mut reader: impl FnMut(&StoreContents<R>)) {
        if self.informers::<R>().next().is_none() {
            self.doubt(format!("{} is read but not watched", R::KIND));
        }
        for informer in self.informers::<R>() {
            let before = informer.obstacle();
            if let Some(store) = informer.typed::<R>() {
                reader(&store.0.read());
            }
            // A store fills before its obstacle goes and empties after one comes, so look on both sides of the read.
            if let Some(obstacle) = before.or(informer.obstacle())
                && key.is_none_or(|key| informer.selection.may_select(&Key::cluster(key)))
            {
                self.doubt(obstacle.explain(R::KIND));
            }
        }
    }

    /// `would_miss` says whether the result is incomplete without an unreadable object that has this metadata.
    fn collect<R: Record>(
        &self,
        would_miss: impl Fn(&Meta) -> bool,
        select: impl Fn(&StoreContents<R>) -> Vec<Arc<Object<R>>>,
    ) -> Vec<Arc<Object<R>>> {
        let (mut found, mut informers) = (Vec::new(), 0);
        self.read::<R>(None, |contents| {
            if let Some((_, left_out)) = contents.unreadable.values().find(|(meta, _)| would_miss(meta)) {
                self.notes.borrow_mut().gap.get_or_insert_with(|| describe(left_out));
            }
            found.append(&mut select(contents));
            informers += 1;
        });
        if informers > 1 {
            found.sort_by(|a, b| a.meta.key.cmp(&b.meta.key).then(b.meta.version.cmp(&a.meta.version)));
            found.dedup_by(|a, b| a.meta.key == b.meta.key);
        }
        found
    }

    fn doubt(&self, reason: String) {
        self.notes.borrow_mut().doubt.get_or_insert(reason);
    }
}

fn describe(unreadable: &UnreadableObject) -> String {
    format!("{} cannot be read: {}", unreadable.subject, unreadable.error)
}
