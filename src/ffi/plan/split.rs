//! One split, and the serialized tails that ORC's readers take.

use std::ffi::c_char;

use crate::ffi::boundary::{borrow, c_path, fill_page, give, guard, release, store};
use crate::ffi::buffer::{orcmeta_buffer, orcmeta_bytes};
use crate::ffi::error::orcmeta_error;
use crate::ffi::tail::summary::orcmeta_content_version;
use crate::ffi::tail::{orcmeta_options, orcmeta_tail};
use crate::plan::{Current, RowRange, Split, SplitRange, Verdict};
use crate::tail::{ContentVersion, Tail};
use crate::{Result, Status};

/// A run of consecutive stripes, with all that a worker needs to read them. Immutable.
pub struct orcmeta_split(pub(in crate::ffi) Split);

/// What a split says of itself and of the file that it was planned on.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct orcmeta_split_info {
    pub range: SplitRange,
    /// The logical length of the file.
    pub file_length: u64,
    pub content_version: orcmeta_content_version,
    /// Whether its tail is the whole file's, as for an ACID file.
    pub whole_tail: bool,
    pub reserved: [u8; 47],
}

/// Consecutive rows of one stripe that may match. They start and end with row groups.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct orcmeta_row_range {
    /// The stripe's number in the file.
    pub stripe: u64,
    /// The number in the file of the first row, and of the row after the last.
    pub first_row: u64,
    pub end_row: u64,
    /// Every one of these rows matches, so the filter need not be applied to them.
    pub all_match: bool,
    pub reserved: [u8; 7],
}

impl From<&RowRange> for orcmeta_row_range {
    fn from(&RowRange { stripe, first_row, end_row, verdict }: &RowRange) -> Self {
        Self { stripe, first_row, end_row, all_match: verdict == Verdict::All, reserved: [0; 7] }
    }
}

/// What a table's plan chose within a split. All is zero for a split of `orcmeta_tail_splits`, of
/// which every row is to be read.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct orcmeta_split_scope {
    pub row_range_count: usize,
    /// For each of the query's columns, its id in the file, or `ORCMETA_NO_COLUMN` if the file
    /// lacks it. NULL if the query chose no columns.
    pub column_ids: *const u32,
    pub column_count: usize,
    /// Aggregates have counted other rows of its stripes, so a scan must keep to its row ranges.
    pub is_remainder: bool,
    /// It has no meaning, and only aligns what follows.
    pub padding: [u8; 7],
    pub reserved: [u64; 4],
}

/// # Safety
/// The header's conventions.
unsafe fn hand_over(
    split: *const orcmeta_split,
    current: Current<'_>,
    out_file_tail: *mut *mut orcmeta_buffer,
) -> Result<()> {
    // SAFETY: the caller's promise.
    unsafe {
        let file_tail = borrow(split, "split")?.0.file_tail(current)?;
        give(out_file_tail, "out_file_tail", orcmeta_buffer(file_tail))
    }
}

/// Stores where the split lies and which content it was planned on. It fails only for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_split_get_info(
    split: *const orcmeta_split,
    out_info: *mut orcmeta_split_info,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let split = &borrow(split, "split")?.0;
            let version = split.content_version();
            let info = orcmeta_split_info {
                range: split.range(),
                file_length: version.file_length,
                content_version: version.into(),
                whole_tail: split.has_whole_tail(),
                reserved: [0; 47],
            };
            store(out_info, "out_info", info)
        })
    }
}

/// Stores which rows and columns a table's plan chose within the split. It fails only for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_split_get_scope(
    split: *const orcmeta_split,
    out_scope: *mut orcmeta_split_scope,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let split = &borrow(split, "split")?.0;
            let ids = split.scope().and_then(|scope| scope.column_ids.as_deref());
            let scope = orcmeta_split_scope {
                row_range_count: split.row_ranges().len(),
                column_ids: ids.map_or(std::ptr::null(), <[u32]>::as_ptr),
                column_count: ids.map_or(0, <[u32]>::len),
                is_remainder: split.scope().is_some_and(|scope| scope.is_remainder),
                padding: [0; 7],
                reserved: [0; 4],
            };
            store(out_scope, "out_scope", scope)
        })
    }
}

/// Fills `out` with the rows that a table's plan chose within the split, ascending.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_split_row_ranges(
    split: *const orcmeta_split,
    start: u64,
    out: *mut orcmeta_row_range,
    capacity: usize,
    out_count: *mut usize,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let ranges = borrow(split, "split")?.0.row_ranges();
            fill_page(ranges, "row ranges", start, out, capacity, out_count)
        })
    }
}

/// Stores the number that the file's stripe number `stripe` has in the split's tail, or gives
/// `ORCMETA_OUT_OF_RANGE` if that stripe is not in the split.
///
/// The tail lists only the split's stripes, after one that stands in for all earlier rows. So rows
/// keep their numbers and stripes do not: pass this number to a reader's `getStripe`,
/// `getBloomFilters` or any other call that takes a stripe's index.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_split_stripe_in_tail(
    split: *const orcmeta_split,
    stripe: u64,
    out_stripe: *mut u64,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            store(out_stripe, "out_stripe", borrow(split, "split")?.0.stripe_in_tail(stripe)?)
        })
    }
}

/// Returns the token that the split was planned with, to pin reads to. It is empty if there is
/// none, and for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_split_token(split: *const orcmeta_split) -> orcmeta_bytes {
    // SAFETY: the header's conventions.
    unsafe { split.as_ref() }.map(|split| split.0.token()).into()
}

/// Gives the split's serialized `FileTail`, for `ReaderOptions::setSerializedFileTail` in ORC C++
/// or `ReaderOptions.orcTail` in ORC Java. The reader must also be limited to the split's byte
/// range.
///
/// ORC's readers accept a stale tail, so this returns `ORCMETA_CHANGED` unless all that the split
/// was planned on is unchanged in the file at `path`. For the very same file, its identity settles
/// that without a read. For a copy, or a file that has been touched, the footer is read and
/// compared, and so are the stripe statistics if the plan may have used them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_split_file_tail_for_path(
    split: *const orcmeta_split,
    path: *const c_char,
    out_file_tail: *mut *mut orcmeta_buffer,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || hand_over(split, Current::Path(c_path(path, "path")?), out_file_tail))
    }
}

/// Gives the split's serialized `FileTail` if `token`, which names the file's version now, is the
/// one that the split was planned with. A split planned without one gives
/// `ORCMETA_INVALID_ARGUMENT`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_split_file_tail_for_token(
    split: *const orcmeta_split,
    token: orcmeta_bytes,
    out_file_tail: *mut *mut orcmeta_buffer,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || hand_over(split, Current::Token(token.get("token")?), out_file_tail))
    }
}

/// Gives the split's serialized `FileTail`, checked as by `orcmeta_split_file_tail_for_path` but
/// against `current`, a tail just opened from the file on any kind of source. If the stripe
/// statistics have to be compared and `current` cannot read them, it returns `ORCMETA_NEEDS_READ`
/// or `ORCMETA_UNAVAILABLE`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_split_file_tail_for_tail(
    split: *const orcmeta_split,
    current: *const orcmeta_tail,
    out_file_tail: *mut *mut orcmeta_buffer,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            hand_over(split, Current::Tail(&borrow(current, "current")?.0), out_file_tail)
        })
    }
}

/// Gives the split's serialized `FileTail` if `version`, the file's content version now, is the one
/// that the split was planned on. A content version does not cover the stripe statistics, so this
/// is for files that are never rewritten. Otherwise use `orcmeta_split_file_tail_for_tail`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_split_file_tail_for_version(
    split: *const orcmeta_split,
    version: *const orcmeta_content_version,
    out_file_tail: *mut *mut orcmeta_buffer,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let version = ContentVersion::from_bytes(&borrow(version, "version")?.bytes)?;
            hand_over(split, Current::Content(version), out_file_tail)
        })
    }
}

/// Encodes the split as an `orcmeta.v1.Split` message, which every later release reads.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_split_encode(
    split: *const orcmeta_split,
    out_message: *mut *mut orcmeta_buffer,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let message = borrow(split, "split")?.0.encode()?;
            give(out_message, "out_message", orcmeta_buffer(message.into()))
        })
    }
}

/// Reads an `orcmeta.v1.Split` message. Damage gives `ORCMETA_CORRUPT`, a later version
/// `ORCMETA_UNSUPPORTED`, and a range that is not what the split's tail says `ORCMETA_BAD_OFFSET`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_split_decode(
    message: orcmeta_bytes,
    out_split: *mut *mut orcmeta_split,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            give(out_split, "out_split", orcmeta_split(Split::decode(message.get("message")?)?))
        })
    }
}

/// Returns the heap memory that `split` keeps alive, most of which its siblings share; 0 for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_split_memory_bytes(split: *const orcmeta_split) -> usize {
    // SAFETY: the header's conventions.
    unsafe { split.as_ref() }.map_or(0, |split| split.0.memory_bytes())
}

/// Frees `split`; NULL is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_split_free(split: *mut orcmeta_split) {
    // SAFETY: the header's conventions.
    unsafe { release(split) }
}

/// Gives the serialized `FileTail` of the whole file, as `Reader::getSerializedFileTail` gives it
/// in ORC C++. It has no stripe statistics, and nothing in it says whether it is still current.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_tail_export_file_tail(
    tail: *const orcmeta_tail,
    out_file_tail: *mut *mut orcmeta_buffer,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            give(
                out_file_tail,
                "out_file_tail",
                orcmeta_buffer(borrow(tail, "tail")?.0.file_tail()?),
            )
        })
    }
}

/// Opens a copy of a serialized `FileTail`. Its stripe statistics give `ORCMETA_UNAVAILABLE` until
/// a request loads them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_tail_open_file_tail(
    file_tail: orcmeta_bytes,
    options: *const orcmeta_options,
    out_tail: *mut *mut orcmeta_tail,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let options = orcmeta_options::or_default(options);
            let tail = Tail::from_file_tail(file_tail.get("file_tail")?, &options)?;
            give(out_tail, "out_tail", orcmeta_tail(tail))
        })
    }
}
