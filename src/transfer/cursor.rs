//! Chunk cursors, which are also resend requests.

use std::ops::Range;

use super::description::Transfer;
use super::sealed::{open_cursor, seal_cursor};
use crate::proto::{self, cursor::Position};
use crate::{Result, ensure, error};

/// The most runs in a cursor, which keeps it short. Any further runs are merged into the last,
/// which then also asks for chunks that have already arrived.
const MAX_RUNS: usize = 4096;

/// The runs that are not empty, with all past [`MAX_RUNS`] taken into the last.
pub(super) fn shortened(runs: impl Iterator<Item = Range<u32>>) -> Vec<Range<u32>> {
    let mut short = Vec::<Range<u32>>::new();
    for run in runs.filter(|run| !run.is_empty()) {
        match short.get_mut(MAX_RUNS - 1) {
            Some(last) => last.end = run.end,
            None => short.push(run),
        }
    }
    short
}

/// Names a transfer and the chunks of it that are still wanted. It holds no payload bytes, and any
/// process that sees the same content can answer it.
#[derive(Clone, Debug, PartialEq)]
pub struct ChunkCursor {
    transfer: Transfer,
    missing: Vec<Range<u32>>,
}

impl ChunkCursor {
    /// `missing` is in order, and within the transfer.
    pub(super) fn new(transfer: &Transfer, missing: impl Iterator<Item = Range<u32>>) -> Self {
        Self { transfer: transfer.clone(), missing: shortened(missing) }
    }

    pub fn transfer(&self) -> &Transfer {
        &self.transfer
    }

    /// Runs of chunk indexes, in order.
    pub fn missing(&self) -> &[Range<u32>] {
        &self.missing
    }

    pub fn encode(&self) -> Vec<u8> {
        let mut runs = Vec::with_capacity(2 * self.missing.len());
        let mut end = 0;
        for run in &self.missing {
            runs.extend([run.start - end, run.end - run.start]);
            end = run.end;
        }
        let transfer = Some(self.transfer.0.clone());
        seal_cursor(Position::Chunks(proto::ChunkCursor { transfer, runs }))
    }

    pub fn decode(bytes: &[u8]) -> Result<Self> {
        let Position::Chunks(cursor) = open_cursor(bytes)? else {
            return Err(error!(InvalidArgument, "the cursor belongs to a view, not to a transfer"));
        };
        let transfer = Transfer(cursor.transfer.unwrap_or_default());
        transfer.validate().map_err(|error| error.within("cursor"))?;
        let (pairs, odd) = cursor.runs.as_chunks();
        let covered: u64 = cursor.runs.iter().copied().map(u64::from).sum();
        ensure!(
            odd.is_empty() && covered <= transfer.chunk_count().into(),
            Corrupt,
            "the cursor asks for chunks that its transfer does not have"
        );
        let mut end = 0;
        let missing = pairs.iter().map(|[passed, wanted]| {
            end += passed + wanted;
            end - wanted..end
        });
        Ok(Self::new(&transfer, missing))
    }
}
