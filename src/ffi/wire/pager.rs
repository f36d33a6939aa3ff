//! Encoding views as pages.

use crate::ffi::boundary::{
    borrow, borrow_mut, give, guard, into_handle, output, release, variant,
};
use crate::ffi::buffer::{orcmeta_buffer, orcmeta_bytes};
use crate::ffi::error::orcmeta_error;
use crate::ffi::tail::orcmeta_tail;
use crate::ffi::tail::statistics::chosen;
use crate::memory::vec_of;
use crate::wire::{Form, Pager, View};
use crate::{Result, Status, error};

/// A page size that passes gRPC and Kafka as they come.
pub const ORCMETA_DEFAULT_PAGE_BYTES: u32 = 921_600;
/// The least that a page may be limited to.
pub const ORCMETA_MIN_PAGE_BYTES: u32 = 1024;
const _: () = assert!(ORCMETA_MIN_PAGE_BYTES as usize == crate::wire::MIN_PAGE_BYTES);
const _: () =
    assert!(ORCMETA_DEFAULT_PAGE_BYTES as usize == crate::transfer::DEFAULT_MAX_MESSAGE_BYTES);

/// Which statistics a pager sends.
#[repr(u32)]
#[derive(Clone, Copy)]
pub enum orcmeta_form {
    /// With the writers' faults taken out.
    Trusted = 0,
    /// As the file has them.
    Stored = 1,
}

/// Encodes one view of a tail as `orcmeta.v1.Page` messages of bounded size. It keeps its tail.
///
/// A pager starts at the beginning of its view if `cursor` is empty, and otherwise where that says.
/// Any process that sees the same content can continue from a cursor; other content gives
/// `ORCMETA_CHANGED`. A cursor brings its own range, in place of `start` and `max_count`. One from
/// another view, form or choice of columns gives `ORCMETA_INVALID_ARGUMENT`.
pub struct orcmeta_pager(Pager);

/// # Safety
/// The header's conventions.
unsafe fn start_paging(
    tail: *const orcmeta_tail,
    view: impl FnOnce() -> Result<View>,
    cursor: orcmeta_bytes,
    out_pager: *mut *mut orcmeta_pager,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the caller's promise.
    unsafe {
        guard(out_error, || {
            let pager = Pager::new(&borrow(tail, "tail")?.0, view()?, cursor.get("cursor")?)?;
            give(out_pager, "out_pager", orcmeta_pager(pager))
        })
    }
}

fn form_of(number: u32) -> Result<Form> {
    Ok(match variant!(number, orcmeta_form: Trusted, Stored)? {
        orcmeta_form::Trusted => Form::Trusted,
        orcmeta_form::Stored => Form::Stored,
    })
}

/// Makes a pager of the summary, which is always one page.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_tail_page_summary(
    tail: *const orcmeta_tail,
    out_pager: *mut *mut orcmeta_pager,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        start_paging(tail, || Ok(View::Summary), orcmeta_bytes::absent(), out_pager, out_error)
    }
}

/// Makes a pager of the schema. Each page has whole columns.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_tail_page_schema(
    tail: *const orcmeta_tail,
    cursor: orcmeta_bytes,
    out_pager: *mut *mut orcmeta_pager,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe { start_paging(tail, || Ok(View::Schema), cursor, out_pager, out_error) }
}

/// Makes a pager of at most `max_count` stripes from number `start`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_tail_page_stripes(
    tail: *const orcmeta_tail,
    start: u64,
    max_count: u64,
    cursor: orcmeta_bytes,
    out_pager: *mut *mut orcmeta_pager,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        start_paging(
            tail,
            || Ok(View::Stripes { start, max: max_count }),
            cursor,
            out_pager,
            out_error,
        )
    }
}

/// Makes a pager of the file's statistics, in an `orcmeta_form`. Columns are chosen as for
/// `orcmeta_tail_file_statistics`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_tail_page_file_statistics(
    tail: *const orcmeta_tail,
    columns: *const u32,
    column_count: usize,
    form: u32,
    cursor: orcmeta_bytes,
    out_pager: *mut *mut orcmeta_pager,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        let view = || {
            let columns = chosen(columns, column_count)?.map(vec_of).transpose()?;
            Ok(View::FileStatistics { columns, form: form_of(form)? })
        };
        start_paging(tail, view, cursor, out_pager, out_error)
    }
}

/// Makes a pager of the statistics of at most `max_count` stripes from number `start`, with
/// `columns` and `form` as for `orcmeta_tail_page_file_statistics`. A page has whole stripes, or a
/// run of the columns of one that is too wide. It may fail as `orcmeta_tail_stripe_statistics`
/// does.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_tail_page_stripe_statistics(
    tail: *const orcmeta_tail,
    columns: *const u32,
    column_count: usize,
    form: u32,
    start: u64,
    max_count: u64,
    cursor: orcmeta_bytes,
    out_pager: *mut *mut orcmeta_pager,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        let view = || {
            let columns = chosen(columns, column_count)?.map(vec_of).transpose()?;
            Ok(View::StripeStatistics { columns, form: form_of(form)?, start, max: max_count })
        };
        start_paging(tail, view, cursor, out_pager, out_error)
    }
}

/// Makes a pager of at most `max_count` items of user metadata from number `start`. A long value
/// runs over several pages.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_tail_page_user_metadata(
    tail: *const orcmeta_tail,
    start: u64,
    max_count: u64,
    cursor: orcmeta_bytes,
    out_pager: *mut *mut orcmeta_pager,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        start_paging(
            tail,
            || Ok(View::UserMetadata { start, max: max_count }),
            cursor,
            out_pager,
            out_error,
        )
    }
}

/// Encodes the next page, of at most `max_message_bytes`. An empty view has one page; asking for
/// one after the last gives `ORCMETA_OUT_OF_RANGE`.
///
/// A column's type, one cell of statistics or a key that is too large for any such page gives
/// `ORCMETA_LIMIT_EXCEEDED`. You may then call again with the size in `orcmeta_error_needed_bytes`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_pager_next(
    pager: *mut orcmeta_pager,
    max_message_bytes: usize,
    out_page: *mut *mut orcmeta_buffer,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let (pager, out_page) = (borrow_mut(pager, "pager")?, output(out_page, "out_page")?);
            let page = pager.0.next_page(max_message_bytes)?;
            let page = page.ok_or_else(|| error!(OutOfRange, "the view has no more pages"))?;
            out_page.write(into_handle(orcmeta_buffer(page)));
            Ok(())
        })
    }
}

/// Says whether the last page has been made; true for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_pager_is_finished(pager: *const orcmeta_pager) -> bool {
    // SAFETY: the header's conventions.
    unsafe { pager.as_ref() }.is_none_or(|pager| pager.0.is_finished())
}

/// Returns the cursor in the page made last, valid until the next call of `orcmeta_pager_next`. It
/// is empty before the first page and after the last, and for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_pager_next_cursor(pager: *const orcmeta_pager) -> orcmeta_bytes {
    // SAFETY: the header's conventions.
    unsafe { pager.as_ref() }.map(|pager| pager.0.next_cursor()).into()
}

/// Returns the heap memory that `pager` holds, without its tail; 0 for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_pager_memory_bytes(pager: *const orcmeta_pager) -> usize {
    // SAFETY: the header's conventions.
    unsafe { pager.as_ref() }.map_or(0, |pager| pager.0.memory_bytes())
}

/// Frees `pager`; NULL is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_pager_free(pager: *mut orcmeta_pager) {
    // SAFETY: the header's conventions.
    unsafe { release(pager) }
}
