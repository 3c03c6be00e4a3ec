//! Remembers results up to a total size, dropping the least recently used.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use parking_lot::Mutex;

const CAPACITY: usize = 16 << 20;
const OVERHEAD: usize = 512;
/// How long to believe a result that a busy machine may have caused.
const DOUBTFUL_FOR: Duration = Duration::from_mins(5);

struct Entry<T> {
    value: T,
    size: usize,
    used: Instant,
    expires: Option<Instant>,
}

pub(crate) struct Memo<T>(Mutex<HashMap<String, Entry<T>>>);

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Clone> Memo<T> {
    pub(crate) fn get(&self, id: &str) -> Option<T> {
        let (mut entries, now) = (self.0.lock(), Instant::now());
        let entry = entries.get_mut(id).filter(|entry| entry.expires.is_none_or(|expires| now < expires))?;
        entry.used = now;
        Some(entry.value.clone())
    }

    pub(crate) fn put(&self, id: String, value: T, size: usize, doubtful: bool) {
        let (mut entries, now) = (self.0.lock(), Instant::now());
        entries.insert(
            id,
            Entry { value, size: size + OVERHEAD, used: now, expires: doubtful.then(|| now + DOUBTFUL_FOR) },
        );
        let mut total: usize = entries.values().map(|entry| entry.size).sum();
        while total > CAPACITY {
            let oldest = entries.iter().min_by_key(|(_, entry)| entry.used).map(|(id, _)| id.clone());
            let Some(dropped) = oldest.and_then(|id| entries.remove(&id)) else { break };
            total -= dropped.size;
        }
    }
}
