//! Batches of an assembler's events.

use std::ffi::{CString, c_char};
use std::ptr;

use super::description::{orcmeta_chunk_run, orcmeta_transfer};
use super::receiver::orcmeta_payload;
use crate::ffi::boundary::{into_handle, release};
use crate::ffi::buffer::orcmeta_bytes;
use crate::memory::reserve;
use crate::transfer::Events;
use crate::transfer::{ChunkCursor, Event, Failure, Outcome, Reason};
use crate::{Result, Status};

/// What an event reports. Treat a kind that you do not know as a failure.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum orcmeta_event_kind {
    /// A payload is complete and verified.
    Delivered = 0,
    /// One message is no sound chunk. Its transfer, if it has one, goes on.
    Damaged = 1,
    /// A transfer had no new chunk for `expiry_millis`.
    Expired = 2,
    /// A transfer made room under `max_pending_transfers`, or because both memory and the scratch
    /// file were full.
    Evicted = 3,
    /// A transfer had stopped, and a later one with its id was delivered.
    Superseded = 4,
    /// A transfer is past a limit, fails its digest, or its sink failed.
    Rejected = 5,
    /// A transfer had chunks both in a revoked partition and elsewhere.
    Revoked = 6,
    /// A transfer is still pending. Only `orcmeta_assembler_resend_requests` gives these.
    Waiting = 7,
}

/// A payload, or something for a dead-letter queue or a resend request. Everything in it is
/// borrowed from its `orcmeta_events`.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct orcmeta_event {
    /// For `orcmeta_assembler_acknowledge`; 0 if the kind is `WAITING`.
    pub ticket: u64,
    pub kind: orcmeta_event_kind,
    /// `ORCMETA_OK` for a delivery, and otherwise the cause.
    pub status: Status,
    /// One line of UTF-8 with the kind, id, cause and missing chunks of a failure; otherwise "".
    pub message: *const c_char,
    /// For a damaged chunk of no known transfer, what it claims; that may be wrong or empty.
    pub message_id: orcmeta_bytes,
    /// NULL for a damaged chunk of no known transfer.
    pub transfer: *const orcmeta_transfer,
    /// NULL unless the kind is `DELIVERED`. Keep it with `orcmeta_payload_share`; never free it.
    pub payload: *const orcmeta_payload,
    /// The runs of chunks that had not arrived.
    pub missing: *const orcmeta_chunk_run,
    pub missing_count: usize,
    /// A cursor for what would complete the transfer: the missing chunks for `DAMAGED` and
    /// `WAITING`, and otherwise all, because those that had arrived are dropped. Empty for a
    /// delivery, and where `transfer` is NULL.
    pub resend: orcmeta_bytes,
    pub reserved: [u64; 4],
}

/// The events of one call, in order. Where there are none the handle is NULL, which counts as an
/// empty batch. Immutable.
pub struct orcmeta_events {
    events: Vec<orcmeta_event>,
    contents: Vec<Contents>,
}

/// What one event points into.
pub(super) enum Contents {
    Delivered(u64, orcmeta_payload),
    Undelivered(Report),
}

pub(super) struct Report {
    ticket: u64,
    kind: orcmeta_event_kind,
    status: Status,
    message: CString,
    message_id: Vec<u8>,
    missing: Vec<orcmeta_chunk_run>,
    resend: Option<(Vec<u8>, ChunkCursor)>,
}

impl From<Event> for Contents {
    fn from(Event { ticket, outcome }: Event) -> Self {
        let failure = match outcome {
            Outcome::Delivered(payload) => {
                return Self::Delivered(ticket.0, payload.into());
            }
            Outcome::Failed(failure) => failure,
        };
        let message = CString::new(failure.to_string()).unwrap_or_default();
        let Failure { reason, error, message_id, missing, resend } = failure;
        Self::Undelivered(Report {
            ticket: ticket.0,
            kind: match reason {
                Reason::Damaged => orcmeta_event_kind::Damaged,
                Reason::Expired => orcmeta_event_kind::Expired,
                Reason::Evicted => orcmeta_event_kind::Evicted,
                Reason::Superseded => orcmeta_event_kind::Superseded,
                Reason::Rejected => orcmeta_event_kind::Rejected,
                Reason::Revoked => orcmeta_event_kind::Revoked,
            },
            status: error.status(),
            message,
            message_id: message_id.into(),
            missing: missing.iter().map(Into::into).collect(),
            resend: resend.map(|cursor| (cursor.encode(), cursor)),
        })
    }
}

impl From<ChunkCursor> for Contents {
    fn from(cursor: ChunkCursor) -> Self {
        Self::Undelivered(Report {
            ticket: 0,
            kind: orcmeta_event_kind::Waiting,
            status: Status::Incomplete,
            message: CString::default(),
            message_id: cursor.transfer().message_id().into(),
            missing: cursor.missing().iter().map(Into::into).collect(),
            resend: Some((cursor.encode(), cursor)),
        })
    }
}

impl Contents {
    fn lend(&self) -> orcmeta_event {
        match self {
            Self::Delivered(ticket, payload) => orcmeta_event {
                ticket: *ticket,
                kind: orcmeta_event_kind::Delivered,
                status: Status::Ok,
                message: c"".as_ptr(),
                message_id: payload.0.transfer().message_id().into(),
                transfer: orcmeta_transfer::lend(Some(payload.0.transfer())),
                payload,
                missing: ptr::null(),
                missing_count: 0,
                resend: orcmeta_bytes::absent(),
                reserved: [0; 4],
            },
            Self::Undelivered(report) => orcmeta_event {
                ticket: report.ticket,
                kind: report.kind,
                status: report.status,
                message: report.message.as_ptr(),
                message_id: report.message_id[..].into(),
                transfer: orcmeta_transfer::lend(report.resend.as_ref().map(|it| it.1.transfer())),
                payload: ptr::null(),
                missing: report.missing.as_ptr(),
                missing_count: report.missing.len(),
                resend: report.resend.as_ref().map(|it| &it.0[..]).into(),
                reserved: [0; 4],
            },
        }
    }
}

impl orcmeta_events {
    /// The events that `work` adds, or NULL if it adds none.
    pub(super) fn of(work: impl FnOnce(&mut Self) -> Result<()>) -> Result<*mut Self> {
        let mut this = Self { events: Vec::new(), contents: Vec::new() };
        work(&mut this)?;
        this.events.extend(this.contents.iter().map(Contents::lend));
        Ok(if this.events.is_empty() { ptr::null_mut() } else { into_handle(this) })
    }

    pub(super) fn add_request(&mut self, cursor: ChunkCursor) -> Result<()> {
        self.make_room(1).map(|()| self.contents.push(cursor.into()))
    }
}

impl Events for orcmeta_events {
    fn make_room(&mut self, count: usize) -> Result<()> {
        reserve(&mut self.events, self.contents.len() + count)?;
        reserve(&mut self.contents, count)
    }

    fn add(&mut self, event: Event) {
        self.contents.push(event.into());
    }
}

/// Returns the number of events; 0 for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_events_count(events: *const orcmeta_events) -> usize {
    // SAFETY: the header's conventions.
    unsafe { events.as_ref() }.map_or(0, |events| events.events.len())
}

/// Returns an array of `orcmeta_events_count` events; NULL for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_events_array(
    events: *const orcmeta_events,
) -> *const orcmeta_event {
    // SAFETY: the header's conventions.
    unsafe { events.as_ref() }.map_or(ptr::null(), |events| events.events.as_ptr())
}

/// Frees `events`; NULL is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_events_free(events: *mut orcmeta_events) {
    // SAFETY: the header's conventions.
    unsafe { release(events) }
}
