//! A small cache that threads share.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, OnceLock};

use crate::engine::locked;

/// Keeps the values last asked for. Each is made once, however many threads want it.
pub struct Cache<K, V> {
    entries: Mutex<VecDeque<(K, Arc<OnceLock<V>>)>>,
}

/// Few enough to search in order, and to keep memory flat over any sweep.
const CAPACITY: usize = 64;

impl<K, V> Default for Cache<K, V> {
    fn default() -> Self {
        Self { entries: Mutex::default() }
    }
}

impl<K: PartialEq, V: Clone> Cache<K, V> {
    pub fn get(&self, key: K, make: impl FnOnce() -> V) -> V {
        let cell = {
            let mut entries = locked(&self.entries);
            let found = entries.iter().position(|(other, _)| *other == key);
            let entry = found.and_then(|at| entries.remove(at)).unwrap_or((key, Arc::default()));
            let cell = Arc::clone(&entry.1);
            entries.push_front(entry);
            entries.truncate(CAPACITY);
            cell
        };
        cell.get_or_init(make).clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_in_use_is_made_once_and_an_unused_one_is_dropped() {
        let cache = Cache::default();
        cache.get(0, || "first");
        cache.get(1, || "first");
        for key in 2..200 {
            cache.get(key, || "other");
            assert_eq!(cache.get(0, || "second"), "first");
        }
        assert_eq!(cache.get(1, || "second"), "second");
    }
}
