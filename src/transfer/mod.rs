//! Moves any bytes as bounded, checked, resumable messages. It knows nothing of ORC, and owns no
//! socket or clock.
//!
//! A [`Sender`] cuts a payload into *pieces*, and wraps each in a [`Chunk`]: a message with a
//! checksum and a description of the whole [`Transfer`]. A [`Receiver`] puts one payload together
//! again from chunks in any order, in memory or in a [`Sink`]. A [`ChunkCursor`] says which chunks
//! are still wanted, so that a transfer can be resumed.
//!
//! An [`Assembler`] receives many interleaved transfers, as from a Kafka topic, and reports each
//! payload or failure as an [`Event`]. It keeps a receiver for each transfer in `pending`, moves
//! pieces that do not fit its memory to `scratch`, and can write large payloads to files through
//! `spill`. Its `ledger` works out which offset of each partition is safe to commit.

mod assembler;
mod chunk;
pub(crate) mod codec;
mod cursor;
mod description;
mod event;
pub(crate) mod growth;
mod ledger;
mod options;
mod pending;
mod ranges;
mod receiver;
mod scratch;
pub(crate) mod sealed;
mod sender;
mod sink;
mod spill;

pub use assembler::{Assembler, SinkChooser};
pub use chunk::Chunk;
pub use cursor::ChunkCursor;
pub use description::{Attributes, MAX_ATTRIBUTE_BYTES, MAX_ID_BYTES, Transfer};
pub(crate) use event::Events;
pub use event::{Counters, Event, Failure, Outcome, Reason, Ticket};
pub use ledger::{Commit, MAX_CHECKPOINT_BYTES, Position};
pub use options::{
    AssemblerOptions, AssemblerSetting, Compression, DEFAULT_MAX_MESSAGE_BYTES, SenderOptions,
    SenderSetting,
};
pub use receiver::{DEFAULT_MAX_MEMORY_BYTES, Payload, Progress, Receiver};
pub use sender::Sender;
pub use sink::{FileSink, Sink};

pub use crate::schema_version::SCHEMA_VERSION;
use crate::schema_version::check_version;
use crate::{Result, error};

/// 128 random bits. They come from the kernel every time, because a forked child would inherit a
/// generator's state and repeat its parent's numbers.
fn random() -> Result<u128> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|cause| error!(Io, "cannot get random bytes: {cause}"))?;
    Ok(u128::from_le_bytes(bytes))
}
