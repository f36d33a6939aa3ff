//! Where entries are kept: an index in shards, so that hits seldom share a lock, and one ledger
//! that holds the bounds exactly, however large an entry is or becomes.
//!
//! Locks are taken in the order load, ledger, shard. No entry is dropped under the last two,
//! because dropping a tail may run the caller's code.

use std::collections::{BTreeMap, HashMap, LinkedList};
use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, RwLock, RwLockWriteGuard};

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::entry::{Entry, Version};
use super::{CacheCounters, CacheOptions};
use crate::Result;
use crate::tail::Tail;

const SHARDS: usize = 64;

/// By the hash of the key. Two keys with one hash displace each other.
type Listing = BTreeMap<u64, Arc<Entry>>;

/// A hit writes to its shard's cache line and to its tail's reference count, and to nothing else.
#[derive(Default)]
#[repr(align(128))]
struct Shard {
    entries: RwLock<Listing>,
    hits: AtomicU64,
}

/// Entries to drop once the locks have been released. There may be any number, and a linked list
/// needs no large allocation, which could fail.
type Dropped = LinkedList<Arc<Entry>>;

/// The lock that a thread holds while it loads a key. It leaves the entry inside for the threads
/// that wait, even if the cache does not keep it.
type Load = Arc<Mutex<Option<Arc<Entry>>>>;

#[derive(Default)]
struct Ledger {
    /// Entries and the bytes charged for them, by turn: the first is the next to be considered.
    queue: BTreeMap<u64, (Arc<Entry>, u64)>,
    last_turn: u64,
    counters: CacheCounters,
    /// The part of `max_bytes` that the cache's owner uses for something else.
    lent_bytes: u64,
    /// The loads under way, by the hash of their key, each with the number of threads that hold it
    /// or wait for it.
    loads: HashMap<u64, (Load, usize)>,
}

impl Ledger {
    fn enqueue(&mut self, entry: Arc<Entry>, bytes: u64) {
        self.last_turn += 1;
        self.counters.bytes += bytes;
        entry.turn.store(self.last_turn, Relaxed);
        self.queue.insert(self.last_turn, (entry, bytes));
    }

    /// The bytes that were charged for `entry`, if it was kept.
    fn dequeue(&mut self, entry: &Entry) -> Option<u64> {
        let (_, bytes) = self.queue.remove(&entry.turn.swap(0, Relaxed))?;
        self.counters.bytes -= bytes;
        Some(bytes)
    }
}

pub(super) struct Store {
    pub(super) options: CacheOptions,
    seed: u64,
    shards: [Shard; SHARDS],
    ledger: Mutex<Ledger>,
}

impl Store {
    pub(super) fn new(options: CacheOptions) -> Self {
        let (seed, shards) =
            (RandomState::new().hash_one(()), std::array::from_fn(|_| Shard::default()));
        Self { options, seed, shards, ledger: Mutex::default() }
    }

    #[inline]
    fn place(&self, key: &[u8]) -> (&Shard, u64) {
        let hash = xxh3_64_with_seed(key, self.seed);
        (&self.shards[hash as usize % SHARDS], hash)
    }

    /// The part of the index that has `entry`, to change, and the hash that it is listed under.
    fn listing(&self, entry: &Entry) -> (RwLockWriteGuard<'_, Listing>, u64) {
        let (shard, hash) = self.place(&entry.key);
        (shard.entries.write().unwrap_or_else(PoisonError::into_inner), hash)
    }

    fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn find(&self, key: &[u8]) -> Option<Arc<Entry>> {
        let (shard, hash) = self.place(key);
        let entries = shard.entries.read().unwrap_or_else(PoisonError::into_inner);
        entries.get(&hash).filter(|entry| *entry.key == *key).cloned()
    }

    /// The tail under `key`, if `version` alone shows it to be current.
    #[inline]
    pub(super) fn get(&self, key: &[u8], version: Version<'_>) -> Option<Tail> {
        let (shard, hash) = self.place(key);
        let entries = shard.entries.read().unwrap_or_else(PoisonError::into_inner);
        let entry = entries.get(&hash).filter(|entry| *entry.key == *key)?;
        if entry.is_current(version)? {
            return Some(shard.serve(entry));
        }
        let outdated = entry.clone();
        drop(entries);
        self.discard(&outdated);
        None
    }

    /// The same if opening the file shows it. That may take a round trip, so no lock is held.
    pub(super) fn get_verified(&self, key: &[u8], version: Version<'_>) -> Option<Tail> {
        let entry = self.find(key)?;
        self.serve_or_discard(&entry, version)
    }

    fn serve_or_discard(&self, entry: &Entry, version: Version<'_>) -> Option<Tail> {
        if entry.verify(version) {
            return Some(self.place(&entry.key).0.serve(entry));
        }
        self.discard(entry);
        None
    }

    /// Waits for any other load of `key`, and runs `load` unless there is a current entry by then.
    #[cold]
    pub(super) fn load(
        self: &Arc<Self>,
        key: &[u8],
        version: Version<'_>,
        load: impl FnOnce() -> Result<Entry>,
    ) -> Result<Tail> {
        let (_, hash) = self.place(key);
        let waiter = Waiter::join(self, hash);
        let mut loaded = crate::cancel::lock(&waiter.load)?;
        let known = self.find(key).or_else(|| loaded.clone().filter(|entry| *entry.key == *key));
        if let Some(tail) = known.and_then(|entry| self.serve_or_discard(&entry, version)) {
            return Ok(tail);
        }
        Ok(loaded.insert(self.insert(load())?).tail.clone())
    }

    /// Counts a miss, and keeps its entry if there is one and it fits.
    pub(super) fn insert(self: &Arc<Self>, loaded: Result<Entry>) -> Result<Arc<Entry>> {
        self.ledger().counters.misses += 1;
        let entry = Arc::new(loaded?);
        let (store, grown) = (Arc::downgrade(self), Arc::downgrade(&entry));
        entry.tail.on_growth(move |_| {
            if let (Some(store), Some(entry)) = (store.upgrade(), grown.upgrade()) {
                store.charge_again(&entry);
            }
        });
        let mut dropped = Dropped::new();
        let mut ledger = self.ledger();
        let (mut listing, hash) = self.listing(&entry);
        dropped.extend(listing.insert(hash, entry.clone()));
        drop(listing);
        if let Some(replaced) = dropped.front() {
            ledger.dequeue(replaced);
            ledger.counters.invalidations += 1;
        }
        self.charge(&mut ledger, &entry, &mut dropped);
        drop(ledger);
        Ok(entry)
    }

    fn charge_again(&self, entry: &Arc<Entry>) {
        let mut dropped = Dropped::new();
        let mut ledger = self.ledger();
        if ledger.dequeue(entry).is_some() {
            self.charge(&mut ledger, entry, &mut dropped);
        }
        drop(ledger);
    }

    /// Makes room for an entry that is in the index but not in the queue, and queues it. An entry
    /// that could never fit is dropped without evicting any other.
    fn charge(&self, ledger: &mut Ledger, entry: &Arc<Entry>, dropped: &mut Dropped) {
        let (CacheOptions { max_bytes, max_entries, .. }, bytes) =
            (self.options, entry.memory_bytes());
        let max_bytes = max_bytes.saturating_sub(ledger.lent_bytes);
        if bytes > max_bytes || max_entries == 0 {
            ledger.counters.evictions += 1;
            return self.unlist(entry);
        }
        self.shrink(ledger, (max_bytes - bytes, max_entries - 1), dropped);
        ledger.enqueue(entry.clone(), bytes);
    }

    pub(super) fn lend(&self, bytes: u64) {
        let mut dropped = Dropped::new();
        let mut ledger = self.ledger();
        ledger.lent_bytes = bytes;
        let room = self.options.max_bytes.saturating_sub(bytes);
        self.shrink(&mut ledger, (room, u64::MAX), &mut dropped);
        drop(ledger);
    }

    /// Evicts until no more than these bytes and entries are left.
    fn shrink(&self, ledger: &mut Ledger, (bytes, entries): (u64, u64), dropped: &mut Dropped) {
        // Other threads may keep using entries, so second chances have to run out.
        let mut chances = ledger.queue.len();
        while (ledger.counters.bytes > bytes || ledger.queue.len() as u64 > entries)
            && let Some((oldest, charged)) = ledger.queue.values().next().cloned()
        {
            ledger.dequeue(&oldest);
            if oldest.has_expired() {
                ledger.counters.expirations += 1;
            } else if chances > 0 && oldest.used.swap(false, Relaxed) {
                chances -= 1;
                ledger.enqueue(oldest, charged);
                continue;
            } else {
                ledger.counters.evictions += 1;
            }
            self.unlist(&oldest);
            dropped.push_back(oldest);
        }
    }

    fn unlist(&self, entry: &Entry) {
        let (mut listing, hash) = self.listing(entry);
        listing.remove(&hash);
    }

    /// Drops an entry that is outdated or unwanted. Says whether it was still kept.
    #[cold]
    pub(super) fn discard(&self, entry: &Entry) -> bool {
        let mut ledger = self.ledger();
        let was_kept = ledger.dequeue(entry).is_some();
        if was_kept {
            self.unlist(entry);
            match entry.has_expired() {
                true => ledger.counters.expirations += 1,
                false => ledger.counters.invalidations += 1,
            }
        }
        was_kept
    }

    pub(super) fn clear(&self) {
        let all: Dropped = self.ledger().queue.values().map(|(entry, _)| entry.clone()).collect();
        for entry in all {
            self.discard(&entry);
        }
    }

    pub(super) fn counters(&self) -> CacheCounters {
        let hits = self.shards.iter().map(|shard| shard.hits.load(Relaxed)).sum();
        let ledger = self.ledger();
        CacheCounters { hits, entries: ledger.queue.len() as u64, ..ledger.counters }
    }
}

impl Shard {
    #[inline]
    fn serve(&self, entry: &Entry) -> Tail {
        self.hits.fetch_add(1, Relaxed);
        // The flag is written only if it is clear, because a write would take the entry's cache
        // line away from every other core.
        if !entry.used.load(Relaxed) {
            entry.used.store(true, Relaxed);
        }
        entry.tail.clone()
    }
}

/// A thread's share in the load of one key. The last one to leave forgets the load.
struct Waiter<'a> {
    store: &'a Store,
    hash: u64,
    load: Load,
}

impl<'a> Waiter<'a> {
    fn join(store: &'a Store, hash: u64) -> Self {
        let mut ledger = store.ledger();
        let (load, threads) = ledger.loads.entry(hash).or_default();
        *threads += 1;
        Self { store, hash, load: load.clone() }
    }
}

impl Drop for Waiter<'_> {
    fn drop(&mut self) {
        let mut ledger = self.store.ledger();
        match ledger.loads.get_mut(&self.hash) {
            Some((_, threads @ 2..)) => *threads -= 1,
            _ => _ = ledger.loads.remove(&self.hash),
        }
    }
}
