//! A map with a bound on its memory, which drops what has gone unused the longest.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Mutex, MutexGuard, PoisonError};

use bytes::Bytes;

/// About what the two maps take for one entry.
const ENTRY_BYTES: usize = 256;

pub struct Recent<T> {
    max_bytes: usize,
    contents: Mutex<Contents<T>>,
}

struct Contents<T> {
    entries: HashMap<Bytes, Entry<T>>,
    /// The keys by their last use.
    by_turn: BTreeMap<u64, Bytes>,
    last_turn: u64,
    bytes: usize,
}

struct Entry<T> {
    value: T,
    bytes: usize,
    turn: u64,
}

impl<T: Clone> Recent<T> {
    pub fn new(max_bytes: usize) -> Self {
        let (entries, by_turn, last_turn, bytes) = Default::default();
        Self { max_bytes, contents: Mutex::new(Contents { entries, by_turn, last_turn, bytes }) }
    }

    pub fn get(&self, key: &[u8]) -> Option<T> {
        let mut contents = self.lock();
        let (key, entry) = contents.take(key)?;
        contents.put(key, entry.value.clone(), entry.bytes);
        Some(entry.value)
    }

    /// Replaces the value under `key` by one that takes `bytes`. Gives false if that could never fit.
    pub fn insert(&self, key: Vec<u8>, value: T, bytes: usize) -> bool {
        let bytes = bytes + key.capacity() + ENTRY_BYTES;
        if bytes > self.max_bytes {
            return false;
        }
        let mut contents = self.lock();
        contents.take(&key);
        while contents.bytes + bytes > self.max_bytes
            && let Some((_, oldest)) = contents.by_turn.pop_first()
        {
            contents.take(&oldest);
        }
        contents.put(key.into(), value, bytes);
        true
    }

    pub fn remove(&self, key: &[u8]) {
        self.lock().take(key);
    }

    pub fn max_bytes(&self) -> usize {
        self.max_bytes
    }

    pub fn bytes(&self) -> usize {
        self.lock().bytes
    }

    fn lock(&self) -> MutexGuard<'_, Contents<T>> {
        self.contents.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<T> Contents<T> {
    fn take(&mut self, key: &[u8]) -> Option<(Bytes, Entry<T>)> {
        let (key, entry) = self.entries.remove_entry(key)?;
        self.by_turn.remove(&entry.turn);
        self.bytes -= entry.bytes;
        Some((key, entry))
    }

    fn put(&mut self, key: Bytes, value: T, bytes: usize) {
        (self.last_turn, self.bytes) = (self.last_turn + 1, self.bytes + bytes);
        self.by_turn.insert(self.last_turn, key.clone());
        self.entries.insert(key, Entry { value, bytes, turn: self.last_turn });
    }
}
