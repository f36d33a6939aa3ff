//! An assembler's tables: the transfers under way, and those that it remembers as finished.

use std::collections::{BTreeMap, HashMap, VecDeque};

use xxhash_rust::xxh3::xxh3_128;

use super::{Position, Receiver, Transfer};
use crate::Result;
use crate::memory::reserve;

/// Identifies a transfer. The digest covers the chunk size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Key {
    id: u128,
    digest: u128,
}

impl Key {
    pub(super) fn of(transfer: &Transfer) -> Self {
        Self { id: xxh3_128(transfer.message_id()), digest: transfer.digest() }
    }
}

/// When a chunk came, by the caller's clock and in the order of pushes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Moment {
    pub(super) millis: u64,
    pub(super) serial: u64,
}

pub(super) struct Pending {
    pub(super) receiver: Receiver,
    pub(super) began: Moment,
    /// The last chunk that did not merely repeat the one before it, and its index.
    pub(super) progressed: Moment,
    pub(super) last_index: Option<u32>,
    /// Its first record in each partition.
    pub(super) holds: Vec<Position>,
    /// Whether some chunk came without a position, and so cannot be read again.
    pub(super) untagged: bool,
}

/// What describes one transfer and its parked pieces is counted only beyond this size.
const FREE_DESCRIPTION: usize = 4096;
/// This many transfers need no room under `max_pending_bytes` for their own bookkeeping.
const FREE_TRANSFERS: usize = 4096;
/// What each further one counts: a free description, and its entries in the tables.
const TRANSFER_BYTES: u64 = FREE_DESCRIPTION as u64 + 1024;

impl Pending {
    /// What it counts towards `max_pending_bytes`.
    fn bytes(&self) -> u64 {
        let described = self.receiver.transfer().map_or(0, Transfer::memory_bytes)
            + self.receiver.parked_index_bytes();
        self.receiver.held_bytes() + described.saturating_sub(FREE_DESCRIPTION) as u64
    }

    pub(super) fn is_in(&self, partition: u64) -> bool {
        self.holds.iter().any(|hold| hold.partition == partition)
    }
}

/// The transfers under way. One is taken out to be changed and then put back, so the indexes and
/// the byte count always match it.
#[derive(Default)]
pub(super) struct PendingTable {
    transfers: BTreeMap<Key, Box<Pending>>,
    by_time: BTreeMap<Moment, Key>,
    by_serial: BTreeMap<u64, Key>,
    /// The part of `by_serial` that has pieces in memory.
    in_memory: BTreeMap<u64, Key>,
    bytes: u64,
}

impl PendingTable {
    pub(super) fn len(&self) -> usize {
        self.transfers.len()
    }

    /// What counts towards `max_pending_bytes`.
    pub(super) fn bytes(&self) -> u64 {
        self.bytes + self.len().saturating_sub(FREE_TRANSFERS) as u64 * TRANSFER_BYTES
    }

    pub(super) fn get(&self, key: &Key) -> Option<&Pending> {
        self.transfers.get(key).map(Box::as_ref)
    }

    /// Makes room for one more hold of this transfer, if it is here.
    pub(super) fn make_room(&mut self, key: &Key) -> Result<()> {
        self.transfers.get_mut(key).map_or(Ok(()), |pending| reserve(&mut pending.holds, 1))
    }

    pub(super) fn insert(&mut self, key: Key, pending: Box<Pending>) {
        self.by_time.insert(pending.progressed, key);
        self.by_serial.insert(pending.progressed.serial, key);
        if pending.receiver.held_bytes() > 0 {
            self.in_memory.insert(pending.progressed.serial, key);
        }
        self.bytes += pending.bytes();
        self.transfers.insert(key, pending);
    }

    pub(super) fn take(&mut self, key: &Key) -> Option<Box<Pending>> {
        let pending = self.transfers.remove(key)?;
        self.by_time.remove(&pending.progressed);
        self.by_serial.remove(&pending.progressed.serial);
        self.in_memory.remove(&pending.progressed.serial);
        self.bytes -= pending.bytes();
        Some(pending)
    }

    /// All transfers, starting with the one that has gone the most pushes without progress.
    pub(super) fn stalest_first(&self) -> impl Iterator<Item = (Key, &Pending)> {
        self.by_serial.values().map(|key| (*key, &*self.transfers[key]))
    }

    /// Takes out the stalest of those that have pieces in memory.
    pub(super) fn take_to_park(&mut self) -> Option<(Key, Box<Pending>)> {
        let key = *self.in_memory.values().next()?;
        Some((key, self.take(&key)?))
    }

    /// The stalest one that cannot be read again from a log, and whose end would make room. One
    /// that goes to a sink makes room only where the transfers themselves are counted.
    pub(super) fn to_evict(&self) -> Option<Key> {
        let crowded = self.len() > FREE_TRANSFERS;
        let helps = |it: &Pending| crowded || it.bytes() > 0 || it.receiver.has_parked();
        self.stalest_first().find(|(_, it)| it.untagged && helps(it)).map(|(key, _)| key)
    }

    /// Those that have had no new chunk for `idle_millis`.
    pub(super) fn idle(&self, now: u64, idle_millis: u64) -> impl Iterator<Item = (Key, &Pending)> {
        let last = now.checked_sub(idle_millis);
        let idle = self.by_time.iter().take_while(move |(moment, _)| Some(moment.millis) <= last);
        idle.map(|(_, key)| (*key, &*self.transfers[key]))
    }

    pub(super) fn with_id_of(&self, key: Key) -> impl Iterator<Item = (Key, &Pending)> {
        let all = Key { digest: 0, ..key }..=Key { digest: u128::MAX, ..key };
        self.transfers.range(all).map(|(key, pending)| (*key, &**pending))
    }

    pub(super) fn memory_bytes(&self) -> usize {
        let fixed = size_of::<Pending>() + 8 * size_of::<(Key, Moment)>();
        self.transfers.values().map(|pending| fixed + pending.receiver.memory_bytes()).sum()
    }
}

/// The latest transfers that were delivered or refused for good.
#[derive(Default)]
pub(super) struct Remembered {
    serials: HashMap<Key, u64>,
    order: VecDeque<(Key, u64)>,
}

impl Remembered {
    pub(super) fn len(&self) -> usize {
        self.serials.len()
    }

    pub(super) fn contains(&self, key: &Key) -> bool {
        self.serials.contains_key(key)
    }

    /// Afterwards, one [`Remembered::insert`] allocates nothing.
    pub(super) fn make_room(&mut self) -> Result<()> {
        self.serials.try_reserve(1)?;
        Ok(self.order.try_reserve(1)?)
    }

    pub(super) fn insert(&mut self, key: Key, serial: u64, most: usize) {
        if let Some((oldest, then)) =
            self.order.front().copied().filter(|_| self.order.len() >= most)
        {
            self.order.pop_front();
            // It may have been forgotten and remembered again since.
            if self.serials.get(&oldest) == Some(&then) {
                self.serials.remove(&oldest);
            }
        }
        if most > 0 {
            self.serials.insert(key, serial);
            self.order.push_back((key, serial));
        }
    }

    pub(super) fn forget(&mut self, key: &Key) {
        self.serials.remove(key);
    }

    pub(super) fn memory_bytes(&self) -> usize {
        (self.serials.capacity() + self.order.capacity()) * size_of::<(Key, u64)>()
    }
}
