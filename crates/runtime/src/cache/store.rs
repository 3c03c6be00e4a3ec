//! The objects of one watch. This is the only place that knows how a record is decoded.

use std::{
    any::{Any, TypeId},
    collections::{BTreeMap, BTreeSet, HashMap, HashSet, btree_map::Range},
    iter::successors,
    ops::Bound,
    sync::Arc,
};

use jiff::Timestamp;
use parking_lot::RwLock;
use serde::de::IgnoredAny;
use smol_str::SmolStr;
use yurt_api::{DecodeError, Key, Meta, Object, Record, Uid};

use super::{CacheChange, CacheEvent, Erased, UnreadableObject};
use crate::ObjectRef;
use yurt_api::Index;

const BATCH: usize = 256;

/// An object that was put into a store.
pub struct StoredVersion {
    pub(crate) key: Key,
    pub(crate) version: u64,
    /// The store did not have it at this version.
    pub(crate) is_news: bool,
}

/// A [`Store`] of any record type.
pub trait AnyStore: Any + Send + Sync {
    /// Adds or replaces the object in `json`. It fails only if even the metadata cannot be read.
    fn put(&self, json: &str, now: Timestamp, observe: &dyn Fn(CacheEvent)) -> Result<StoredVersion, DecodeError>;
    fn remove(&self, key: &Key, now: Timestamp, observe: &dyn Fn(CacheEvent));
    /// Removes every object that is not in `survivors`.
    fn sweep(&self, survivors: &HashSet<Key>, now: Timestamp, observe: &dyn Fn(CacheEvent));
    fn uid_of(&self, key: &Key) -> Option<Uid>;
    fn version_of(&self, key: &Key) -> Option<u64>;
    /// The next few objects in key order.
    fn batch_after(&self, key: &str) -> Vec<(Key, Arc<Erased>)>;
    fn unreadable(&self) -> Vec<UnreadableObject>;
    fn count(&self) -> usize;
}

pub(super) fn walk(store: &dyn AnyStore) -> impl Iterator<Item = Arc<Erased>> + Send {
    let batches = successors(Some(store.batch_after("")), |batch| Some(store.batch_after(batch.last()?.0.as_str())));
    batches.flatten().map(|(_, object)| object)
}

pub(crate) struct Store<R: 'static>(pub(crate) RwLock<StoreContents<R>>);

pub(crate) struct StoreContents<R: 'static> {
    pub(crate) objects: BTreeMap<Key, Arc<Object<R>>>,
    pub(crate) unreadable: BTreeMap<Key, (Meta, UnreadableObject)>,
    pub(crate) last_removal: Option<Timestamp>,
    indexes: Vec<IndexTable<R>>,
}

struct IndexTable<R: 'static> {
    index: &'static Index<R>,
    keys: HashMap<SmolStr, BTreeSet<Key>>,
}

impl<R: Record> Store<R> {
    pub(super) fn new(wanted: &[&'static Erased]) -> Self {
        let mut indexes: Vec<IndexTable<R>> = Vec::new();
        for index in wanted.iter().filter_map(|index| index.downcast_ref::<Index<R>>()) {
            if !indexes.iter().any(|table| std::ptr::eq(table.index, index)) {
                indexes.push(IndexTable { index, keys: HashMap::new() });
            }
        }
        Self(RwLock::new(StoreContents {
            objects: BTreeMap::new(),
            unreadable: BTreeMap::new(),
            last_removal: None,
            indexes,
        }))
    }

    fn put_readable(&self, mut object: Object<R>, now: Timestamp, observe: &dyn Fn(CacheEvent)) -> StoredVersion {
        let mut contents = self.0.write();
        let old = contents.objects.get(&object.meta.key).cloned();
        if let Some(old) = &old {
            // The map and the indexes already hold this allocation.
            object.meta.key = old.meta.key.clone();
        }
        let previous = old.as_deref().filter(|old| old.meta.uid == object.meta.uid);
        R::compact(&mut object, previous, now);
        let changed = old.as_ref().is_none_or(|old| old.body != object.body || !old.meta.same_content(&object.meta));
        let version = object.meta.version;
        let is_news = previous.is_none_or(|previous| previous.meta.version != version);
        if !changed && !is_news {
            // A relist. Replacing every record would leave the heap twice as large.
            return StoredVersion { key: object.meta.key, version, is_news };
        }
        let (key, new) = (object.meta.key.clone(), Arc::new(object));
        contents.objects.insert(key.clone(), new.clone());
        contents.unreadable.remove(&key);
        if changed {
            contents.reindex(&key, old.as_deref(), Some(&new));
            drop(contents);
            observe(changed_from(old, Some(new)));
        }
        StoredVersion { key, version, is_news }
    }

    /// Drops the object and, in the same step, notes whether it still exists in a form that we cannot read.
    fn withdraw(&self, key: &Key, unreadable: Option<(Meta, UnreadableObject)>, observe: &dyn Fn(CacheEvent)) {
        let mut contents = self.0.write();
        match unreadable {
            Some(unreadable) => contents.unreadable.insert(key.clone(), unreadable),
            None => contents.unreadable.remove(key),
        };
        if let Some(old) = contents.objects.remove(key) {
            contents.reindex(key, Some(&old), None);
            drop(contents);
            observe(changed_from(Some(old), None));
        }
    }
}

fn changed_from<R: Record>(old: Option<Arc<Object<R>>>, new: Option<Arc<Object<R>>>) -> CacheEvent {
    let erase = |object: Arc<Object<R>>| -> Arc<Erased> { object };
    let version = new.as_ref().map(|new| new.meta.version);
    let is_edit = |new: &&Meta| {
        old.as_ref().is_none_or(|old| {
            let Meta { uid, generation, labels, annotations, .. } = &old.meta;
            (uid, generation, labels, annotations) != (&new.uid, &new.generation, &new.labels, &new.annotations)
        })
    };
    let edited = new.as_ref().map(|new| &new.meta).filter(is_edit).map(|new| new.key.clone());
    CacheEvent::Changed(TypeId::of::<R>(), CacheChange { old: old.map(erase), new: new.map(erase), version, edited })
}

impl<R: Record> StoreContents<R> {
    fn reindex(&mut self, key: &Key, old: Option<&Object<R>>, new: Option<&Object<R>>) {
        for IndexTable { index, keys } in &mut self.indexes {
            let [before, after] =
                [old, new].map(|object| object.map(|object| index.values(object)).unwrap_or_default());
            if before == after {
                continue;
            }
            for value in before {
                if keys.get_mut(&value).is_some_and(|holders| holders.remove(key) && holders.is_empty()) {
                    keys.remove(&value);
                }
            }
            for value in after {
                keys.entry(value).or_default().insert(key.clone());
            }
        }
    }

    /// `None` if nobody declared the index.
    pub(crate) fn find(&self, index: &Index<R>, value: &str) -> Option<Vec<Arc<Object<R>>>> {
        let table = self.indexes.iter().find(|table| std::ptr::eq(table.index, index))?;
        let keys = table.keys.get(value).into_iter().flatten();
        // The objects of one owner are mostly neighbours, and a step is far cheaper than a search.
        let mut onwards = Range::default();
        let found = keys.filter_map(|key| {
            onwards.next().filter(|(next, _)| *next == key).or_else(|| {
                onwards = self.objects.range::<Key, _>(key..);
                onwards.next().filter(|(next, _)| *next == key)
            })
        });
        Some(found.map(|(_, object)| object.clone()).collect())
    }

    pub(crate) fn with_prefix(&self, prefix: &str) -> Vec<Arc<Object<R>>> {
        let onwards = self.objects.range::<str, _>((Bound::Included(prefix), Bound::Unbounded));
        onwards.take_while(|(key, _)| key.as_str().starts_with(prefix)).map(|(_, object)| object.clone()).collect()
    }
}

impl<R: Record> AnyStore for Store<R> {
    fn put(&self, json: &str, now: Timestamp, observe: &dyn Fn(CacheEvent)) -> Result<StoredVersion, DecodeError> {
        match Object::<R>::from_json(json) {
            Ok(object) => Ok(self.put_readable(object, now, observe)),
            Err(error) => {
                let meta = Object::<IgnoredAny>::from_json(json)?.meta;
                let unreadable = UnreadableObject { subject: ObjectRef::new(R::KIND, &meta), error };
                let (key, version) = (meta.key.clone(), meta.version);
                let is_news = self.0.read().unreadable.get(&key).is_none_or(|(known, _)| known.version != version);
                self.withdraw(&key, Some((meta, unreadable.clone())), observe);
                observe(CacheEvent::Unreadable(unreadable));
                Ok(StoredVersion { key, version, is_news })
            }
        }
    }

    fn remove(&self, key: &Key, now: Timestamp, observe: &dyn Fn(CacheEvent)) {
        if self.uid_of(key).is_some() {
            self.0.write().last_removal = Some(now);
            self.withdraw(key, None, observe);
        }
    }

    fn sweep(&self, survivors: &HashSet<Key>, now: Timestamp, observe: &dyn Fn(CacheEvent)) {
        let contents = self.0.read();
        let held = contents.objects.keys().chain(contents.unreadable.keys());
        let gone: Vec<Key> = held.filter(|key| !survivors.contains(*key)).cloned().collect();
        drop(contents);
        for key in gone {
            self.remove(&key, now, observe);
        }
    }

    fn uid_of(&self, key: &Key) -> Option<Uid> {
        let contents = self.0.read();
        let readable = contents.objects.get(key).map(|object| object.meta.uid);
        readable.or_else(|| contents.unreadable.get(key).map(|(meta, _)| meta.uid))
    }

    fn version_of(&self, key: &Key) -> Option<u64> {
        self.0.read().objects.get(key).map(|object| object.meta.version)
    }

    fn batch_after(&self, key: &str) -> Vec<(Key, Arc<Erased>)> {
        let contents = self.0.read();
        let onwards = contents.objects.range::<str, _>((Bound::Excluded(key), Bound::Unbounded));
        onwards.take(BATCH).map(|(key, object)| (key.clone(), Arc::clone(object) as Arc<Erased>)).collect()
    }

    fn unreadable(&self) -> Vec<UnreadableObject> {
        self.0.read().unreadable.values().map(|(_, unreadable)| unreadable.clone()).collect()
    }

    fn count(&self) -> usize {
        self.0.read().objects.len()
    }
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;
    use yurt_api::{Kind, kind};

    use super::*;

    #[derive(PartialEq, Deserialize)]
    struct Bare {}

    impl Record for Bare {
        const KIND: &'static Kind = kind::NODE;
    }

    #[test]
    fn a_walk_meets_each_object_once_while_those_behind_it_go() {
        for count in [0, 1, BATCH, 3 * BATCH + 1] {
            let (store, now) = (Store::<Bare>::new(&[]), Timestamp::UNIX_EPOCH);
            let names: Vec<String> = (0..count).map(|index| format!("n{index:04}")).collect();
            for name in &names {
                store.put(&format!(r#"{{"metadata": {{"name": "{name}"}}}}"#), now, &drop).unwrap();
            }
            let remove = |object: Arc<Erased>| {
                let key = &object.downcast_ref::<Object<Bare>>().unwrap().meta.key;
                store.remove(key, now, &drop);
                key.to_string()
            };
            assert_eq!(walk(&store).map(remove).collect::<Vec<_>>(), names);
        }
    }
}
