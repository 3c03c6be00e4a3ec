//! Remembers results that are in use, up to a total size.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use parking_lot::Mutex;

const CAPACITY: usize = 16 << 20;
const OVERHEAD: usize = 512;
/// How long to keep a failure that may only be due to a busy machine, such as a timeout.
const DOUBTFUL_FOR: Duration = Duration::from_mins(5);

/// Nothing says when a binding is deleted or edited, so its results go once they have been unused for this long.
const KEPT_FOR: Duration = Duration::from_mins(5);

struct CachedResult<T> {
    value: T,
    size: usize,
    used: Instant,
    expires: Option<Instant>,
}

pub(crate) struct ResultCache<T>(Mutex<HashMap<String, CachedResult<T>>>);

impl<T> Default for ResultCache<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Clone> ResultCache<T> {
    pub(crate) fn get(&self, id: &str) -> Option<T> {
        let (mut entries, now) = (self.0.lock(), Instant::now());
        let entry = entries.get_mut(id).filter(|entry| entry.expires.is_none_or(|expires| now < expires))?;
        entry.used = now;
        Some(entry.value.clone())
    }

    pub(crate) fn put(&self, id: String, value: T, size: usize, doubtful: bool) {
        self.put_at(Instant::now(), id, value, size, doubtful);
    }

    fn put_at(&self, now: Instant, id: String, value: T, size: usize, doubtful: bool) {
        let mut entries = self.0.lock();
        entries.retain(|_, entry| now.duration_since(entry.used) < KEPT_FOR);
        entries.insert(
            id,
            CachedResult { value, size: size + OVERHEAD, used: now, expires: doubtful.then(|| now + DOUBTFUL_FOR) },
        );
        let mut total: usize = entries.values().map(|entry| entry.size).sum();
        while total > CAPACITY {
            let oldest = entries.iter().min_by_key(|(_, entry)| entry.used).map(|(id, _)| id.clone());
            let Some(dropped) = oldest.and_then(|id| entries.remove(&id)) else { break };
            total -= dropped.size;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_that_nobody_asks_for_do_not_pile_up() {
        let (cache, start) = (ResultCache::default(), Instant::now());
        for minute in 0..60 {
            cache.put_at(start + Duration::from_mins(minute), minute.to_string(), minute, 1, false);
        }
        assert_eq!(cache.0.lock().len(), 5);
        assert_eq!((cache.get("54"), cache.get("55")), (None, Some(55)));
    }
}
