//! The splits of a file, and their pages.

use super::split::orcmeta_split;
use crate::Status;
use crate::ffi::boundary::{
    array, borrow, borrow_mut, fill, give, guard, into_handle, page_start, release,
};
use crate::ffi::buffer::{orcmeta_buffer, orcmeta_bytes};
use crate::ffi::error::orcmeta_error;
use crate::ffi::tail::orcmeta_tail;
use crate::memory::copied;
use crate::plan::{SplitOptions, SplitRange, Splits};
use crate::wire::SplitPages;

/// Pass as `stripe_count`, with NULL `stripes`, to choose every stripe.
pub const ORCMETA_ALL_STRIPES: u32 = 0xffff_ffff;

/// How stripes are grouped into splits: see `orcmeta_split_setting`.
pub struct orcmeta_split_options(SplitOptions);

impl orcmeta_split_options {
    /// The options, or the defaults for NULL.
    ///
    /// # Safety
    /// `options` is NULL or a live handle.
    pub(in crate::ffi) unsafe fn or_default(options: *const Self) -> SplitOptions {
        // SAFETY: the caller's promise.
        unsafe { options.as_ref() }.map(|options| options.0.clone()).unwrap_or_default()
    }
}

/// The splits of one file, in file order. They share one copy of the schema. Immutable.
pub struct orcmeta_splits(pub(in crate::ffi) Splits);

/// Puts the pages of `orcmeta_splits_page` together again.
pub struct orcmeta_split_pages(SplitPages);

/// Makes options with the default settings.
#[unsafe(no_mangle)]
pub extern "C" fn orcmeta_split_options_new() -> *mut orcmeta_split_options {
    into_handle(orcmeta_split_options(SplitOptions::default()))
}

/// Changes one `orcmeta_split_setting`. An unknown setting or unusable value gives
/// `ORCMETA_INVALID_ARGUMENT`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_split_options_set(
    options: *mut orcmeta_split_options,
    setting: u32,
    value: u64,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe { guard(out_error, || borrow_mut(options, "options")?.0.set(setting, value)) }
}

/// Names the version of the file that the tail was read from, in a way that workers can learn
/// without reading it: its ETag, say, or its length and modification time. Planning refuses more
/// than 1,024 bytes. See `orcmeta_split_file_tail_for_token`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_split_options_set_token(
    options: *mut orcmeta_split_options,
    token: orcmeta_bytes,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            borrow_mut(options, "options")?.0.token = copied(token.get("token")?)?;
            Ok(())
        })
    }
}

/// Frees `options`; NULL is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_split_options_free(options: *mut orcmeta_split_options) {
    // SAFETY: the header's conventions.
    unsafe { release(options) }
}

/// Groups `stripes`, ascending indexes such as the `kept` of a pruning, into runs of consecutive
/// stripes. `ORCMETA_ALL_STRIPES` takes them all. It needs no stripe statistics, but records their
/// digest if the tail has read them, or if stripes are left out and it has a source to read from.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_tail_splits(
    tail: *const orcmeta_tail,
    stripes: *const u64,
    stripe_count: usize,
    options: *const orcmeta_split_options,
    out_splits: *mut *mut orcmeta_splits,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let stripes = match stripes.is_null() && stripe_count == ORCMETA_ALL_STRIPES as usize {
                true => None,
                false => Some(array(stripes, stripe_count, "stripes")?),
            };
            let options = orcmeta_split_options::or_default(options);
            let splits = Splits::plan(&borrow(tail, "tail")?.0, stripes, &options)?;
            give(out_splits, "out_splits", orcmeta_splits(splits))
        })
    }
}

/// Returns the number of splits; 0 for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_splits_count(splits: *const orcmeta_splits) -> usize {
    // SAFETY: the header's conventions.
    unsafe { splits.as_ref() }.map_or(0, |splits| splits.0.len())
}

/// Fills `out` with where each split lies in the file, from number `start`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_splits_ranges(
    splits: *const orcmeta_splits,
    start: u64,
    out: *mut SplitRange,
    capacity: usize,
    out_count: *mut usize,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let splits = &borrow(splits, "splits")?.0;
            let start = page_start(start, splits.len(), "splits")?;
            fill(out, capacity, out_count, splits.ranges().skip(start))
        })
    }
}

/// Gives split number `index`, or returns `ORCMETA_OUT_OF_RANGE`. It copies nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_splits_get(
    splits: *const orcmeta_splits,
    index: usize,
    out_split: *mut *mut orcmeta_split,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            give(out_split, "out_split", orcmeta_split(borrow(splits, "splits")?.0.get(index)?))
        })
    }
}

/// Encodes the `orcmeta.v1.SplitPage` message that starts at `cursor`, which is empty for the
/// first. It has at most `max_message_bytes` bytes and `max_splits` splits; the schema is sent
/// once, in pieces if need be. Any planner that arrives at the same splits continues from a page's
/// cursor, and any other returns `ORCMETA_CHANGED`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_splits_page(
    splits: *const orcmeta_splits,
    cursor: orcmeta_bytes,
    max_message_bytes: usize,
    max_splits: u64,
    out_page: *mut *mut orcmeta_buffer,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let (splits, cursor) = (&borrow(splits, "splits")?.0, cursor.get("cursor")?);
            let page = splits.page_at(cursor, max_splits, max_message_bytes)?;
            give(out_page, "out_page", orcmeta_buffer(crate::lists::encode(&page, 0)?.into()))
        })
    }
}

/// Returns the heap memory that `splits` holds; 0 for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_splits_memory_bytes(splits: *const orcmeta_splits) -> usize {
    // SAFETY: the header's conventions.
    unsafe { splits.as_ref() }.map_or(0, |splits| splits.0.memory_bytes())
}

/// Frees `splits`; NULL is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_splits_free(splits: *mut orcmeta_splits) {
    // SAFETY: the header's conventions.
    unsafe { release(splits) }
}

/// Makes an empty collector for the messages of `orcmeta_splits_page`.
#[unsafe(no_mangle)]
pub extern "C" fn orcmeta_split_pages_new() -> *mut orcmeta_split_pages {
    into_handle(orcmeta_split_pages(SplitPages::default()))
}

/// Takes the next encoded page. One of another file or plan gives `ORCMETA_CHANGED`. After a
/// failure the pages are as they were.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_split_pages_push(
    pages: *mut orcmeta_split_pages,
    page: orcmeta_bytes,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe { guard(out_error, || borrow_mut(pages, "pages")?.0.add_encoded(page.get("page")?)) }
}

/// Says whether the last page has been pushed; false for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_split_pages_is_complete(
    pages: *const orcmeta_split_pages,
) -> bool {
    // SAFETY: the header's conventions.
    unsafe { pages.as_ref() }.is_some_and(|pages| pages.0.next_cursor().is_none())
}

/// Returns the cursor with which to ask for the next page, valid until the next push. It is empty
/// before the first page and after the last, and for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_split_pages_next_cursor(
    pages: *const orcmeta_split_pages,
) -> orcmeta_bytes {
    // SAFETY: the header's conventions.
    unsafe { pages.as_ref() }.and_then(|pages| pages.0.next_cursor()).into()
}

/// Gives the splits of all the pages, each checked as by `orcmeta_split_decode`. Missing pages give
/// `ORCMETA_INCOMPLETE`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_split_pages_finish(
    pages: *const orcmeta_split_pages,
    out_splits: *mut *mut orcmeta_splits,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            give(out_splits, "out_splits", orcmeta_splits(borrow(pages, "pages")?.0.finish()?))
        })
    }
}

/// Returns the heap memory that `pages` holds; 0 for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_split_pages_memory_bytes(
    pages: *const orcmeta_split_pages,
) -> usize {
    // SAFETY: the header's conventions.
    unsafe { pages.as_ref() }.map_or(0, |pages| pages.0.memory_bytes())
}

/// Frees `pages`; NULL is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_split_pages_free(pages: *mut orcmeta_split_pages) {
    // SAFETY: the header's conventions.
    unsafe { release(pages) }
}
