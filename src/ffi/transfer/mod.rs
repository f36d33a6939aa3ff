//! Chunked transfer: senders, receivers, assemblers and cursors.

// The header lists functions in the order of these modules.
pub mod description;

pub mod options;

pub mod sender;

pub mod sink;

pub mod receiver;

pub mod events;

pub mod assembler;

pub mod commits;

use crate::{Result, Status, ensure};

/// Turns what a caller's callback returned into a result.
fn callback_result(name: &str, code: i32) -> Result<()> {
    ensure!(code == Status::Ok as i32, Io, "the {name} callback returned {code}");
    Ok(())
}
