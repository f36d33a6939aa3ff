//! What an assembler reports.

use std::fmt;
use std::ops::Range;

use bytes::Bytes;

use super::ranges::describe;
use super::{ChunkCursor, Payload};
use crate::memory::reserve;
use crate::{Error, Quoted, Result};

/// Stands for something handed to the caller. No commit passes it until it is acknowledged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Ticket(pub u64);

#[derive(Clone, Debug)]
pub struct Event {
    pub ticket: Ticket,
    pub outcome: Outcome,
}

/// Where an assembler puts its events. Room is made before anything is given up, so that lack of
/// memory loses no event.
pub(crate) trait Events {
    fn make_room(&mut self, count: usize) -> Result<()>;

    fn add(&mut self, event: Event);
}

impl Events for Vec<Event> {
    fn make_room(&mut self, count: usize) -> Result<()> {
        reserve(self, count)
    }

    fn add(&mut self, event: Event) {
        self.push(event);
    }
}

#[derive(Clone, Debug)]
pub enum Outcome {
    Delivered(Payload),
    Failed(Failure),
}

/// Why a chunk or a transfer was given up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reason {
    /// One message is no sound chunk. Its transfer, if it has one, goes on.
    Damaged,
    /// No new chunk came for `expiry_millis`.
    Expired,
    /// It made room under `max_pending_bytes` or `max_pending_transfers`.
    Evicted,
    /// A later transfer with the same id was delivered.
    Superseded,
    /// It is past a limit, it fails its digest, or its sink failed.
    Rejected,
    /// It had chunks both in a revoked partition and elsewhere.
    Revoked,
}

impl Reason {
    /// In lower case, for logs and metrics.
    pub fn name(self) -> &'static str {
        match self {
            Self::Damaged => "damaged",
            Self::Expired => "expired",
            Self::Evicted => "evicted",
            Self::Superseded => "superseded",
            Self::Rejected => "rejected",
            Self::Revoked => "revoked",
        }
    }
}

/// Something for a dead-letter queue or a resend request. It displays as one line.
#[derive(Clone, Debug)]
pub struct Failure {
    pub reason: Reason,
    pub error: Error,
    /// For a damaged chunk of no known transfer, what it claims; that may be wrong or empty.
    pub message_id: Bytes,
    /// The runs of chunks that had not arrived. Past 4,096, the last run takes in all that follow.
    pub missing: Vec<Range<u32>>,
    /// Describes the transfer and asks for what would complete it: the missing chunks after
    /// `Damaged`, and otherwise all, because those that had arrived are dropped. `None` for a
    /// damaged chunk of no known transfer.
    pub resend: Option<ChunkCursor>,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.reason.name())?;
        match std::str::from_utf8(&self.message_id) {
            Ok("") => {}
            Ok(text) => write!(f, " message {}", Quoted(text.as_bytes()))?,
            Err(_) => write!(f, " message {:x}", self.message_id)?,
        }
        write!(f, ": {}", self.error)?;
        if !self.missing.is_empty() {
            write!(f, "; missing chunks: {}", describe(self.missing.iter().cloned()))?;
        }
        Ok(())
    }
}

/// Totals since an assembler was made, and what it holds now.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counters {
    /// Messages pushed.
    pub chunks: u64,
    /// Chunks that had arrived before, or whose transfer was delivered or rejected already.
    pub duplicate: u64,
    /// Records passed over because a checkpoint says that they were dealt with.
    pub replayed: u64,
    /// Payloads delivered.
    pub completed: u64,
    /// Failures, by [`Reason`].
    pub damaged: u64,
    pub expired: u64,
    pub evicted: u64,
    pub superseded: u64,
    pub rejected: u64,
    pub revoked: u64,
    /// From the first chunk of each delivered payload to its last, by the caller's clock.
    pub assembly_millis_total: u64,
    pub assembly_millis_max: u64,
    pub pending_transfers: u64,
    /// Payload bytes of pending transfers that are in memory.
    pub pending_bytes: u64,
    pub remembered: u64,
    /// Tickets that hold back a commit.
    pub unacknowledged: u64,
}

impl Counters {
    pub(super) fn count(&mut self, reason: Reason) {
        *match reason {
            Reason::Damaged => &mut self.damaged,
            Reason::Expired => &mut self.expired,
            Reason::Evicted => &mut self.evicted,
            Reason::Superseded => &mut self.superseded,
            Reason::Rejected => &mut self.rejected,
            Reason::Revoked => &mut self.revoked,
        } += 1;
    }
}
