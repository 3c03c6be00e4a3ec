//! One allocation for a value that many pods have in common.

use std::{
    collections::HashSet,
    hash::Hash,
    sync::{Arc, LazyLock},
};

use parking_lot::Mutex;
use smol_str::SmolStr;

pub(super) struct Interner<T: ?Sized>(LazyLock<Mutex<HashSet<Arc<T>>>>);

impl<T: ?Sized + Eq + Hash> Interner<T> {
    pub(super) const fn new() -> Self {
        Self(LazyLock::new(Mutex::default))
    }

    /// The shared value that equals `value`.
    pub(super) fn share(&self, value: Arc<T>) -> Arc<T> {
        let mut known = self.0.lock();
        if let Some(shared) = known.get(&value) {
            return shared.clone();
        }
        if known.len() == known.capacity() {
            // Forget what no pod holds any more, and leave enough room that this stays rare.
            known.retain(|shared| Arc::strong_count(shared) > 1);
            let held = known.len();
            known.reserve(held);
        }
        known.insert(value.clone());
        value
    }
}

/// A short name is stored inline; a long one is shared.
pub(super) fn name(name: &SmolStr) -> SmolStr {
    static NAMES: Interner<str> = Interner::new();
    if name.is_heap_allocated() { NAMES.share(name.clone().into()).into() } else { name.clone() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_that_nobody_holds_are_forgotten() {
        let interner = Interner::new();
        let held = interner.share(Arc::new(0));
        (1..10_000).for_each(|value| drop(interner.share(Arc::new(value))));
        assert!(interner.0.lock().len() < 16);
        assert!(Arc::ptr_eq(&held, &interner.share(Arc::new(0))));
    }
}
