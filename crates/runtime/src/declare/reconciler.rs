use std::{any::TypeId, marker::PhantomData, panic::AssertUnwindSafe, time::Duration};

use anyhow::Result;
use jiff::Timestamp;
use yurt_api::{Key, Kind, Object, Record};

use super::status_rows::Explains;
use crate::{
    Plan, Selection, View,
    cache::{Cache, CacheChange, Informer, WatchSource},
};
use yurt_api::Index;

type Planner = Box<dyn Fn(&Key, &View<'_>) -> Result<Plan> + Send + Sync>;
type Mapper = Box<dyn Fn(&CacheChange, &View<'_>, &mut Enqueue) + Send + Sync>;

/// One queue of keys, the watches that fill it, and the function that plans for a key.
pub struct Reconciler {
    pub(crate) name: &'static str,
    pub(crate) planner: Planner,
    pub(crate) pause_after_writing: Duration,
    pub(crate) plans_offline: bool,
    watches: Vec<(WatchSource, Option<Mapper>)>,
    standing_keys: Vec<Key>,
    explained: Vec<Explains>,
}

impl Reconciler {
    /// `planner` must be a function of its arguments alone. It also runs for keys whose object is gone.
    pub fn new(name: &'static str, planner: impl Fn(&Key, &View<'_>) -> Result<Plan> + Send + Sync + 'static) -> Self {
        Self {
            name,
            planner: Box::new(planner),
            pause_after_writing: Duration::ZERO,
            plans_offline: false,
            watches: Vec::new(),
            standing_keys: Vec::new(),
            explained: Vec::new(),
        }
    }

    /// Nothing is planned until every watched kind has been listed whole.
    pub fn watch<R: Record>(mut self, watch: Watch<R>) -> Self {
        self.watches.push((watch.source, watch.mapper));
        self
    }

    /// Plans for `key` at start even if no object enqueues it: for something that must exist in an empty cluster.
    pub fn starts_with(mut self, key: Key) -> Self {
        self.standing_keys.push(key);
        self
    }

    /// Leaves a key alone for this long after writing for it. The first change of a burst is still written at once;
    /// the rest share a few writes.
    pub fn coalesce(self, pause_after_writing: Duration) -> Self {
        Self { pause_after_writing, ..self }
    }

    /// Goes on planning from what was last seen while a watch is broken, for a planner that has work outside the
    /// cluster. Its writes still wait.
    pub fn even_offline(self) -> Self {
        Self { plans_offline: true, ..self }
    }

    /// Lets `yurt-manager status` run the planner to say why an object waits. It may then need only plain reads.
    pub fn explains(mut self, objects: Explains) -> Self {
        self.explained.push(objects);
        self
    }

    /// What was declared with [`Self::explains`].
    pub fn explained(&self) -> &[Explains] {
        &self.explained
    }

    pub fn sources(&self) -> impl Iterator<Item = &WatchSource> {
        self.watches.iter().map(|(source, _)| source)
    }

    pub(super) fn sources_mut(&mut self) -> impl Iterator<Item = &mut WatchSource> {
        self.watches.iter_mut().map(|(source, _)| source)
    }

    /// Whether its plans see this watch: one of its own, or any of a record for which it has none.
    pub(crate) fn reads(&self, informer: &Informer) -> bool {
        self.sources().any(|source| informer.serves(source))
            || self.sources().all(|source| source.record != informer.record)
    }

    /// The keys that a change to a record of type `record` concerns.
    pub fn keys_for(&self, record: TypeId, transition: &CacheChange, cache: &Cache, now: Timestamp) -> Vec<Key> {
        let Enqueue { mut urgent, mut others } = self.map(record, transition, cache, now);
        others.append(&mut urgent);
        others
    }

    /// The same, with the urgent ones apart.
    pub(crate) fn map(&self, record: TypeId, transition: &CacheChange, cache: &Cache, now: Timestamp) -> Enqueue {
        let mut enqueue = Enqueue::default();
        let watches = self.watches.iter().filter(|(source, _)| source.record == record);
        for mapper in watches.filter_map(|(_, mapper)| mapper.as_ref()) {
            let map = AssertUnwindSafe(|| mapper(transition, &View::new(cache, now), &mut enqueue));
            if std::panic::catch_unwind(map).is_err() {
                tracing::error!(reconciler = self.name, "mapping a change to keys panicked");
            }
        }
        enqueue
    }

    /// The standing keys, and then those that each cached object concerns, as if it had just appeared.
    pub fn replay(&self, cache: &Cache, now: Timestamp) -> impl Iterator<Item = Vec<Key>> + Send {
        let mut records: Vec<TypeId> =
            self.watches.iter().filter(|(_, mapper)| mapper.is_some()).map(|(source, _)| source.record).collect();
        records.sort_unstable();
        records.dedup();
        let enqueued = records.into_iter().flat_map(move |record| {
            let appearances =
                cache.walk(record).map(|new| CacheChange { old: None, new: Some(new), version: None, edited: None });
            appearances.map(move |appeared| self.keys_for(record, &appeared, cache, now))
        });
        [self.standing_keys.clone()].into_iter().chain(enqueued)
    }
}

/// Some objects of one kind that a reconciler or hook reads, and the keys that their changes enqueue.
///
/// Equal selections of one record share a watch. A planner sees what its reconciler selected. A mapper, hook or gauge
/// sees what anyone did, so check what you find.
pub struct Watch<R> {
    pub(crate) source: WatchSource,
    mapper: Option<Mapper>,
    record: PhantomData<R>,
}

impl<R: Record> Watch<R> {
    pub fn all() -> Self {
        Self::only(Selection::all())
    }

    pub fn only(selection: Selection) -> Self {
        Self { source: WatchSource::of::<R>(selection), mapper: None, record: PhantomData }
    }

    /// Keeps `index` for [`View::find`].
    pub fn index(mut self, index: &'static Index<R>) -> Self {
        self.source.indexes.push(index);
        self
    }

    /// Plans go ahead while the cluster does not serve this kind. Ask [`View::is_synced`] before reading it.
    pub fn optional(mut self) -> Self {
        self.source.optional = true;
        self
    }

    /// Each change enqueues the keys that `mapper` names. It runs for every change, so it must be quick.
    pub fn enqueues(self, mapper: impl Fn(Delta<'_, R>, &View<'_>, &mut Enqueue) + Send + Sync + 'static) -> Self {
        let erased = move |transition: &CacheChange, view: &View<'_>, enqueue: &mut Enqueue| {
            let old = transition.old.as_deref().and_then(|object| object.downcast_ref());
            let new = transition.new.as_deref().and_then(|object| object.downcast_ref());
            mapper(Delta { old, new }, view, enqueue);
        };
        Self { mapper: Some(Box::new(erased)), ..self }
    }

    /// Each change enqueues the object's own key.
    pub fn enqueues_itself(self) -> Self {
        self.enqueues(|delta, _, enqueue| enqueue.all(delta.both().map(|object| object.meta.key.clone())))
    }

    /// Each change enqueues the key of the object's controller, if that is of kind `owner`.
    pub fn enqueues_controller(self, owner: &'static Kind) -> Self {
        self.enqueues(move |delta, _, enqueue| {
            delta.both().for_each(|object| enqueue.controller_of(&object.meta, owner));
        })
    }
}

/// One object before and after a change. At start every object arrives with no `old`.
pub struct Delta<'a, R> {
    pub old: Option<&'a Object<R>>,
    pub new: Option<&'a Object<R>>,
}

impl<'a, R> Delta<'a, R> {
    /// The old and the new object, where there is one.
    pub fn both(&self) -> impl Iterator<Item = &'a Object<R>> + use<'a, R> {
        self.old.into_iter().chain(self.new)
    }

    /// Whether the object appeared, vanished or was replaced, or `part` of it differs.
    pub fn changes<T: PartialEq>(&self, part: impl Fn(&'a Object<R>) -> T) -> bool {
        let identified = |object: &'a Object<R>| (object.meta.uid, part(object));
        self.old.map(identified) != self.new.map(identified)
    }
}

/// Collects the keys to plan for. Repeats cost nothing.
#[derive(Default)]
pub struct Enqueue {
    pub(crate) urgent: Vec<Key>,
    pub(crate) others: Vec<Key>,
}

impl Enqueue {
    pub fn key(&mut self, key: Key) {
        self.others.push(key);
    }

    /// For a change that forbids what the key's running plan may still be about to write, such as a request to stop.
    /// That plan sends nothing more, and the key is planned again ahead of all others, with no pause. Changes that
    /// come often must not be urgent, or no plan would end.
    pub fn urgently(&mut self, key: Key) {
        self.urgent.push(key);
    }

    pub fn all(&mut self, keys: impl IntoIterator<Item = Key>) {
        self.others.extend(keys);
    }

    /// Enqueues the controller of `child`, if that is of kind `owner`.
    pub fn controller_of(&mut self, child: &yurt_api::Meta, owner: &Kind) {
        if let Some(controller) = child.controller().filter(|controller| controller.is_a(owner)) {
            self.key(Key::new(if owner.namespaced { child.namespace() } else { "" }, &controller.name));
        }
    }
}
