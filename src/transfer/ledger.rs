//! Which position of each partition is safe to commit, and what a replay from there may pass over.
//!
//! Whatever is unfinished or unacknowledged *holds* its first record in each partition. A commit
//! stops at the lowest hold. A checkpoint lists the holds and how far reading had got, so it grows
//! with what is open, not with what was delivered.

use std::collections::{BTreeMap, VecDeque};

use super::{SCHEMA_VERSION, check_version, sealed};
use crate::protobuf::encoded_len_varint;
use crate::{Result, ensure, proto};

/// In Base64 this fits the 4,096 bytes that Kafka stores with an offset.
pub const MAX_CHECKPOINT_BYTES: usize = 3000;
/// More than a checkpoint takes besides its list of holds.
const CHECKPOINT_OVERHEAD: usize = 40;
const MAX_OFFSET: u64 = i64::MAX as u64;

/// Where a record lies in a log. Within a partition, records must come in order of `offset`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Position {
    /// Any number that the caller gives to the partition.
    pub partition: u64,
    pub offset: u64,
}

/// What to store for a partition, in one step.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Commit {
    /// The first record to read after a restart, as Kafka counts.
    pub offset: u64,
    /// For [`Assembler::restore`](super::Assembler::restore).
    pub checkpoint: Vec<u8>,
}

#[derive(Default)]
pub(super) struct Ledger(BTreeMap<u64, Partition>);

#[derive(Default)]
struct Partition {
    next: u64,
    /// How many times each offset is held. The type is that of the scratch file's gaps, so that
    /// both share one copy of the map's code.
    holds: BTreeMap<u64, u64>,
    replay: Replay,
}

/// What is left of a restored checkpoint.
#[derive(Default)]
struct Replay {
    settled_until: u64,
    open: VecDeque<u64>,
}

impl Ledger {
    /// Notes that a record was read, and says whether a checkpoint counts it as dealt with.
    pub(super) fn read(&mut self, Position { partition, offset }: Position) -> Result<bool> {
        ensure!(offset < MAX_OFFSET, InvalidArgument, "the offset {offset} is past 2^63 - 2");
        let Partition { next, replay, .. } = self.0.entry(partition).or_default();
        // The restored checkpoint is dropped after a rewind, or when one of its open records is
        // gone from the log. It could otherwise skip chunks that were never delivered or reported.
        if offset < *next || replay.open.front().is_some_and(|open| *open < offset) {
            *replay = Replay::default();
        }
        *next = offset + 1;
        let open = replay.open.pop_front_if(|open| *open == offset).is_some();
        Ok(!open && offset < replay.settled_until)
    }

    pub(super) fn hold(&mut self, position: Position) {
        let partition = self.0.entry(position.partition).or_default();
        *partition.holds.entry(position.offset).or_default() += 1;
    }

    pub(super) fn release(&mut self, holds: &[Position]) {
        for position in holds {
            let Some(partition) = self.0.get_mut(&position.partition) else { continue };
            match partition.holds.get_mut(&position.offset) {
                Some(count) if *count > 1 => *count -= 1,
                _ => drop(partition.holds.remove(&position.offset)),
            }
        }
    }

    pub(super) fn commit(&self, partition: u64) -> Option<Commit> {
        let Partition { next, holds, replay } = self.0.get(&partition)?;
        let offset = holds.keys().next().map_or(*next, |held| *next.min(held));
        let mut checkpoint = proto::Checkpoint {
            schema_version: SCHEMA_VERSION,
            position: offset,
            settled_until: replay.settled_until.max(*next),
            open: Vec::new(),
        };
        let (mut previous, mut size) = (offset, CHECKPOINT_OVERHEAD);
        for &open in holds.range(..next).map(|hold| hold.0).chain(&replay.open) {
            size += encoded_len_varint(open - previous);
            if size > MAX_CHECKPOINT_BYTES {
                // The checkpoint is full, so it counts nothing from here on as dealt with. A replay
                // may then repeat a payload or an event, but loses none.
                checkpoint.settled_until = open;
                break;
            }
            checkpoint.open.push(open - previous);
            previous = open;
        }
        Some(Commit { offset, checkpoint: sealed::seal(&checkpoint) })
    }

    pub(super) fn restore(&mut self, partition: u64, checkpoint: &[u8]) -> Result<u64> {
        ensure!(
            !self.0.contains_key(&partition),
            InvalidArgument,
            "partition {partition} is in use; revoke it before restoring it"
        );
        let proto::Checkpoint { schema_version, position, settled_until, mut open } =
            sealed::open("checkpoint", checkpoint)?;
        check_version("checkpoint", schema_version)?;
        let mut previous = position;
        let mut is_in_order = position <= settled_until && settled_until <= MAX_OFFSET;
        for distance in &mut open {
            previous = previous.saturating_add(*distance);
            is_in_order &= previous < settled_until;
            *distance = previous;
        }
        ensure!(is_in_order, BadOffset, "the checkpoint's positions are out of order");
        let replay = Replay { settled_until, open: open.into() };
        self.0.insert(partition, Partition { next: position, holds: BTreeMap::new(), replay });
        Ok(position)
    }

    pub(super) fn forget(&mut self, partition: u64) {
        self.0.remove(&partition);
    }

    pub(super) fn partitions(&self) -> impl ExactSizeIterator<Item = u64> {
        self.0.keys().copied()
    }

    pub(super) fn memory_bytes(&self) -> usize {
        let usage = |it: &Partition| {
            2 * (size_of::<Partition>() + 16 * it.holds.len()) + 8 * it.replay.open.capacity()
        };
        self.0.values().map(usage).sum()
    }
}
