//! Moves any bytes as bounded, checked, resumable messages. It knows nothing of ORC, and owns no
//! socket or clock.
//!
//! A [`Sender`] cuts a payload into chunks. A [`Receiver`] puts one payload together again, and an
//! [`Assembler`] many interleaved ones. A [`ChunkCursor`] says which chunks are still wanted.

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

/// Asks the kernel every time: a generator's state would be shared with a forked child.
fn random() -> Result<u128> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|cause| error!(Io, "cannot get random bytes: {cause}"))?;
    Ok(u128::from_le_bytes(bytes))
}
