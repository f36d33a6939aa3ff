//! What a consumer of a log may commit, and how it starts again from there.

use super::assembler::{orcmeta_assembler, orcmeta_position};
use super::events::orcmeta_events;
use crate::ffi::boundary::{array, borrow, borrow_mut, fill, give, guard, output, page_start};
use crate::ffi::buffer::{orcmeta_buffer, orcmeta_bytes};
use crate::ffi::error::orcmeta_error;
use crate::transfer::Ticket;
use crate::{Status, error};

/// Notes a record that is no chunk and that you deal with yourself, and stores the ticket to
/// acknowledge. The ticket is 0 if a checkpoint counts the record as dealt with already.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_assembler_track(
    assembler: *mut orcmeta_assembler,
    position: orcmeta_position,
    out_ticket: *mut u64,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let out_ticket = output(out_ticket, "out_ticket")?;
            let ticket = borrow_mut(assembler, "assembler")?.0.track(position.into())?;
            out_ticket.write(ticket.map_or(0, |ticket| ticket.0));
            Ok(())
        })
    }
}

/// Says that you have dealt with these events or records for good, so that a commit may pass them.
/// A ticket of 0, one acknowledged before, or one of a revoked partition does nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_assembler_acknowledge(
    assembler: *mut orcmeta_assembler,
    tickets: *const u64,
    ticket_count: usize,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let assembler = &mut borrow_mut(assembler, "assembler")?.0;
            let mut tickets =
                array(tickets, ticket_count, "tickets")?.iter().filter(|it| **it != 0);
            tickets.try_for_each(|ticket| assembler.acknowledge(Ticket(*ticket)))
        })
    }
}

/// Fills `out` with the partitions that have something to commit, in ascending order.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_assembler_partitions(
    assembler: *const orcmeta_assembler,
    start: u64,
    out: *mut u64,
    capacity: usize,
    out_count: *mut usize,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let partitions = borrow(assembler, "assembler")?.0.partitions();
            let start = page_start(start, partitions.len(), "partitions")?;
            fill(out, capacity, out_count, partitions.skip(start))
        })
    }
}

/// Gives what is safe to commit for `partition`: the first offset to read after a restart, which
/// passes nothing unfinished or unacknowledged, and a checkpoint of at most 3,000 bytes to store
/// with it. Returns `ORCMETA_NOT_FOUND` for a partition that was neither read nor restored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_assembler_commit(
    assembler: *const orcmeta_assembler,
    partition: u64,
    out_offset: *mut u64,
    out_checkpoint: *mut *mut orcmeta_buffer,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let out_offset = output(out_offset, "out_offset")?;
            let commit = borrow(assembler, "assembler")?.0.commit(partition);
            let commit = commit
                .ok_or_else(|| error!(NotFound, "partition {partition} has not been read"))?;
            give(out_checkpoint, "out_checkpoint", orcmeta_buffer(commit.checkpoint.into()))?;
            out_offset.write(commit.offset);
            Ok(())
        })
    }
}

/// Starts `partition` from a stored checkpoint, before its first record, and stores the offset to
/// read from. Records that were dealt with before the restart are then passed over. Reading from an
/// earlier offset sets the checkpoint aside.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_assembler_restore(
    assembler: *mut orcmeta_assembler,
    partition: u64,
    checkpoint: orcmeta_bytes,
    out_offset: *mut u64,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let out_offset = output(out_offset, "out_offset")?;
            let assembler = &mut borrow_mut(assembler, "assembler")?.0;
            out_offset.write(assembler.restore(partition, checkpoint.get("checkpoint")?)?);
            Ok(())
        })
    }
}

/// Forgets `partition`, before a seek or when another consumer takes it over. Whoever reads it next
/// finds its open transfers again from the last commit, so only those that also had chunks
/// elsewhere are reported.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_assembler_revoke(
    assembler: *mut orcmeta_assembler,
    partition: u64,
    out_events: *mut *mut orcmeta_events,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let out_events = output(out_events, "out_events")?;
            let assembler = &mut borrow_mut(assembler, "assembler")?.0;
            out_events
                .write(orcmeta_events::of(|events| assembler.revoke_into(partition, events))?);
            Ok(())
        })
    }
}
