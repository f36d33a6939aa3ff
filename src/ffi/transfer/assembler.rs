//! Assemblers of many interleaved transfers.

use std::ffi::{c_char, c_void};

use super::callback_result;
use super::description::orcmeta_transfer;
use super::events::orcmeta_events;
use super::options::orcmeta_assembler_options;
use super::sink::orcmeta_sink;
use crate::ffi::boundary::{borrow, borrow_mut, c_path, give, guard, output, release, store};
use crate::ffi::buffer::orcmeta_bytes;
use crate::ffi::error::orcmeta_error;
use crate::ffi::source::{Context, orcmeta_release};
use crate::transfer::{Assembler, Position, Transfer};
use crate::{Status, error};

/// Turns the chunks of many interleaved transfers into events, within fixed bounds. Whatever it
/// gives up is an event too. It has no clock: `now_millis` is the time on any one clock of yours.
pub struct orcmeta_assembler(pub(super) Assembler);

/// Where a record lies in a log. Within a partition, records must come in order of `offset`.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct orcmeta_position {
    /// Any number that you give to the partition.
    pub partition: u64,
    pub offset: u64,
}

impl From<orcmeta_position> for Position {
    fn from(orcmeta_position { partition, offset }: orcmeta_position) -> Self {
        Self { partition, offset }
    }
}

/// Totals since an assembler was made, and what it holds now.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct orcmeta_assembler_counters {
    /// Messages pushed.
    pub chunks: u64,
    /// Chunks that had arrived before, or whose transfer was delivered or rejected already.
    pub duplicate: u64,
    /// Records passed over because a checkpoint says that they were dealt with.
    pub replayed: u64,
    /// Payloads delivered.
    pub completed: u64,
    /// Failures, by kind.
    pub damaged: u64,
    pub expired: u64,
    pub evicted: u64,
    pub superseded: u64,
    pub rejected: u64,
    pub revoked: u64,
    /// From the first chunk of each delivered payload to its last, by your clock.
    pub assembly_millis_total: u64,
    pub assembly_millis_max: u64,
    pub pending_transfers: u64,
    /// Payload bytes of pending transfers that are in memory.
    pub pending_bytes: u64,
    pub remembered: u64,
    /// Tickets that hold back a commit.
    pub unacknowledged: u64,
    pub reserved: [u64; 8],
}

/// Called at the first chunk of each transfer, with `*out_sink` zeroed. Fill it in, or leave it to
/// keep the payload in memory. Returning anything but `ORCMETA_OK` rejects the transfer. `transfer`
/// is valid only during the call, which must not use the assembler.
pub type orcmeta_choose_sink = Option<
    unsafe extern "C" fn(
        context: *mut c_void,
        transfer: *const orcmeta_transfer,
        out_sink: *mut orcmeta_sink,
    ) -> i32,
>;

/// Makes an assembler with nothing pending.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_assembler_create(
    options: *const orcmeta_assembler_options,
    out_assembler: *mut *mut orcmeta_assembler,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let options = options.as_ref().map(|options| options.0).unwrap_or_default();
            give(out_assembler, "out_assembler", orcmeta_assembler(Assembler::new(options)))
        })
    }
}

/// Sends later payloads of more than `threshold` bytes to files in the existing `folder`, in place
/// of any sink chooser. `orcmeta_payload_path` names each file, which is then yours to move or
/// delete. The call also removes the unfinished and temporary files that killed processes left in
/// `folder`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_assembler_spill_to(
    assembler: *mut orcmeta_assembler,
    folder: *const c_char,
    threshold: u64,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            borrow_mut(assembler, "assembler")?.0.spill_to(c_path(folder, "folder")?, threshold);
            Ok(())
        })
    }
}

/// Lets `choose` send later payloads to sinks, in place of any earlier chooser or
/// `orcmeta_assembler_spill_to`. `release` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_assembler_set_sink_chooser(
    assembler: *mut orcmeta_assembler,
    choose: orcmeta_choose_sink,
    release: orcmeta_release,
    context: *mut c_void,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    let context = Context { pointer: context, release };
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let choose = choose.ok_or_else(|| error!(InvalidArgument, "`choose` is NULL"))?;
            let chooser = move |transfer: &Transfer| {
                // Naming all of `context` moves all of it in, so that it is released with the
                // chooser.
                let (context, mut sink) = (&context, orcmeta_sink::none());
                let code =
                    choose(context.pointer, orcmeta_transfer::lend(Some(transfer)), &mut sink);
                let sink = sink.adopt();
                callback_result("choose", code).and(sink)
            };
            borrow_mut(assembler, "assembler")?.0.set_sink_chooser(Box::new(chooser));
            Ok(())
        })
    }
}

/// Takes one encoded chunk and stores what came of it, which is often nothing: then
/// `*out_events` is NULL. `position` may be NULL if you commit no positions.
///
/// A bad message is an event, not a failure. A failure means that the message was not taken:
/// `ORCMETA_LIMIT_EXCEEDED` if too many tickets are unacknowledged, or the cause for which the
/// scratch file can take no more. Push the same message again later.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_assembler_push(
    assembler: *mut orcmeta_assembler,
    chunk: orcmeta_bytes,
    position: *const orcmeta_position,
    now_millis: u64,
    out_events: *mut *mut orcmeta_events,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let out_events = output(out_events, "out_events")?;
            let position = position.as_ref().map(|position| Position::from(*position));
            let assembler = &mut borrow_mut(assembler, "assembler")?.0;
            let chunk = chunk.get("chunk")?;
            out_events.write(orcmeta_events::of(|events| {
                assembler.push_into(chunk, position, now_millis, events)
            })?);
            Ok(())
        })
    }
}

/// Gives up the transfers that have had no new chunk for `expiry_millis`. Call it regularly:
/// nothing expires otherwise, and an abandoned transfer would hold its partition's commit back.
/// When you read a log, note the time and ask where it ends. Pass that time once you have read up
/// to there, so that no transfer expires while its chunks wait in the log.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_assembler_expire(
    assembler: *mut orcmeta_assembler,
    now_millis: u64,
    out_events: *mut *mut orcmeta_events,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let out_events = output(out_events, "out_events")?;
            let assembler = &mut borrow_mut(assembler, "assembler")?.0;
            out_events.write(orcmeta_events::of(|events| {
                assembler.expire_into(None, now_millis, events)
            })?);
            Ok(())
        })
    }
}

/// Gives up idle transfers as `orcmeta_assembler_expire` does, but only in one partition. Use it
/// when you have read further in some partitions than in others.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_assembler_expire_partition(
    assembler: *mut orcmeta_assembler,
    partition: u64,
    now_millis: u64,
    out_events: *mut *mut orcmeta_events,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let out_events = output(out_events, "out_events")?;
            let (assembler, partition) =
                (&mut borrow_mut(assembler, "assembler")?.0, Some(partition));
            out_events.write(orcmeta_events::of(|events| {
                assembler.expire_into(partition, now_millis, events)
            })?);
            Ok(())
        })
    }
}

/// Gives a `WAITING` event, whose `resend` asks for just the missing chunks, for each transfer that
/// has had no new chunk for `idle_millis`. The transfers stay pending.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_assembler_resend_requests(
    assembler: *const orcmeta_assembler,
    now_millis: u64,
    idle_millis: u64,
    out_events: *mut *mut orcmeta_events,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let out_events = output(out_events, "out_events")?;
            let mut cursors =
                borrow(assembler, "assembler")?.0.idle_cursors(now_millis, idle_millis);
            out_events.write(orcmeta_events::of(|events| {
                cursors.try_for_each(|it| events.add_request(it))
            })?);
            Ok(())
        })
    }
}

/// Stores the assembler's counters as they are now.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_assembler_get_counters(
    assembler: *const orcmeta_assembler,
    out_counters: *mut orcmeta_assembler_counters,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let now = borrow(assembler, "assembler")?.0.counters();
            let counters = orcmeta_assembler_counters {
                chunks: now.chunks,
                duplicate: now.duplicate,
                replayed: now.replayed,
                completed: now.completed,
                damaged: now.damaged,
                expired: now.expired,
                evicted: now.evicted,
                superseded: now.superseded,
                rejected: now.rejected,
                revoked: now.revoked,
                assembly_millis_total: now.assembly_millis_total,
                assembly_millis_max: now.assembly_millis_max,
                pending_transfers: now.pending_transfers,
                pending_bytes: now.pending_bytes,
                remembered: now.remembered,
                unacknowledged: now.unacknowledged,
                reserved: [0; 8],
            };
            store(out_counters, "out_counters", counters)
        })
    }
}

/// Returns the heap memory that `assembler` holds; 0 for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_assembler_memory_bytes(
    assembler: *const orcmeta_assembler,
) -> usize {
    // SAFETY: the header's conventions.
    unsafe { assembler.as_ref() }
        .map_or(0, |assembler| size_of_val(assembler) + assembler.0.memory_bytes())
}

/// Frees `assembler`; NULL is ignored. Pending transfers end without an event, and their files and
/// sinks are discarded.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_assembler_free(assembler: *mut orcmeta_assembler) {
    // SAFETY: the header's conventions.
    unsafe { release(assembler) }
}
