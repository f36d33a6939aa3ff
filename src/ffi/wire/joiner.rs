//! Decoding pages into the handles and structs that a tail gives.

use crate::ffi::boundary::{borrow, borrow_mut, give, guard, output, output_array, release, store};
use crate::ffi::buffer::orcmeta_bytes;
use crate::ffi::error::orcmeta_error;
use crate::ffi::tail::orcmeta_options;
use crate::ffi::tail::request::orcmeta_range;
use crate::ffi::tail::schema::orcmeta_schema;
use crate::ffi::tail::statistics::orcmeta_statistics;
use crate::ffi::tail::stored::orcmeta_stored_statistics;
use crate::ffi::tail::summary::{orcmeta_content_version, orcmeta_summary};
use crate::ffi::tail::user_metadata::orcmeta_user_metadata;
use crate::tail::Stripe;
use crate::wire::Joiner;
use crate::{Status, error};

/// Takes the pages of one view in order, checks each as opening checks a file, and gives the view
/// as a tail would. The limits of its options apply.
///
/// Asking it for a view gives `ORCMETA_INCOMPLETE` while pages are missing, and
/// `ORCMETA_INVALID_ARGUMENT` if they are of another view.
pub struct orcmeta_joiner(Joiner);

/// Makes a joiner, which puts the pages of one view back together.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_joiner_create(
    options: *const orcmeta_options,
    out_joiner: *mut *mut orcmeta_joiner,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let joiner = Joiner::new(&orcmeta_options::or_default(options));
            give(out_joiner, "out_joiner", orcmeta_joiner(joiner))
        })
    }
}

/// Decodes one page alone. Any page of stripes or statistics counts as a whole view of just what it
/// holds; a page of another view must be its first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_joiner_of_page(
    page: orcmeta_bytes,
    options: *const orcmeta_options,
    out_joiner: *mut *mut orcmeta_joiner,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let options = orcmeta_options::or_default(options);
            let joiner = Joiner::of_page(page.get("page")?, &options)?;
            give(out_joiner, "out_joiner", orcmeta_joiner(joiner))
        })
    }
}

/// Takes the next page. A failure changes nothing, and its message names the field at fault.
///
/// `ORCMETA_BAD_OFFSET`: an offset, length or row count is negative, overflows, overlaps or lies
/// past the end; the message says so if swapping its bytes would mend it. `ORCMETA_CHANGED`: the
/// page is of other content than those before. `ORCMETA_INVALID_ARGUMENT`: it is out of turn or of
/// another view. `ORCMETA_UNSUPPORTED`: its `schema_version` is newer than this release.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_joiner_push(
    joiner: *mut orcmeta_joiner,
    page: orcmeta_bytes,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe { guard(out_error, || borrow_mut(joiner, "joiner")?.0.push(page.get("page")?)) }
}

/// Says whether the last page has been pushed; false for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_joiner_is_complete(joiner: *const orcmeta_joiner) -> bool {
    // SAFETY: the header's conventions.
    unsafe { joiner.as_ref() }.is_some_and(|joiner| joiner.0.is_complete())
}

/// Returns the cursor with which to ask for the next page, valid until the next push. It is empty
/// before the first page and after the last, and for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_joiner_next_cursor(
    joiner: *const orcmeta_joiner,
) -> orcmeta_bytes {
    // SAFETY: the header's conventions.
    unsafe { joiner.as_ref() }.map(|joiner| joiner.0.next_cursor()).into()
}

/// Returns the range of items that the whole view covers, such as its stripes' numbers. It is empty
/// before the first page.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_joiner_items(joiner: *const orcmeta_joiner) -> orcmeta_range {
    // SAFETY: the header's conventions.
    unsafe { joiner.as_ref() }.map_or(0..0, |joiner| joiner.0.items()).into()
}

/// Stores the content version of the file that the pages came from, or returns `ORCMETA_INCOMPLETE`
/// before the first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_joiner_content_version(
    joiner: *const orcmeta_joiner,
    out_version: *mut orcmeta_content_version,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let version = borrow(joiner, "joiner")?.0.content_version();
            let version = version.ok_or_else(|| error!(Incomplete, "no page has arrived"))?;
            store(out_version, "out_version", version.into())
        })
    }
}

/// Stores the summary that was paged, as `orcmeta_tail_summary` does for a tail.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_joiner_summary(
    joiner: *const orcmeta_joiner,
    out_summary: *mut orcmeta_summary,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            store(out_summary, "out_summary", (&borrow(joiner, "joiner")?.0.summary()?).into())
        })
    }
}

/// Stores the writer's release from the page of the summary, as `orcmeta_tail_software_version`
/// gives it for a tail.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_joiner_software_version(
    joiner: *const orcmeta_joiner,
    out_version: *mut orcmeta_bytes,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions. The summary shares these bytes with the joiner's page.
    unsafe {
        guard(out_error, || {
            let summary = borrow(joiner, "joiner")?.0.summary()?;
            store(out_version, "out_version", summary.software_version.as_deref().into())
        })
    }
}

/// Gives the schema that was paged. Returns `ORCMETA_CORRUPT` if the columns do not form a tree.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_joiner_schema(
    joiner: *const orcmeta_joiner,
    out_schema: *mut *mut orcmeta_schema,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let view = borrow(joiner, "joiner")?.0.schema()?;
            give(out_schema, "out_schema", orcmeta_schema(view))
        })
    }
}

/// Fills `out` with the stripes that were paged. `start` is a stripe number within
/// `orcmeta_joiner_items`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_joiner_stripes(
    joiner: *const orcmeta_joiner,
    start: u64,
    out: *mut Stripe,
    capacity: usize,
    out_count: *mut usize,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let (joiner, out_count) =
                (&borrow(joiner, "joiner")?.0, output(out_count, "out_count")?);
            let slots = output_array(out, capacity, "out")?;
            let stripes = joiner.stripes_from(start, capacity)?;
            slots[..stripes.len()].write_copy_of_slice(stripes);
            out_count.write(stripes.len());
            Ok(())
        })
    }
}

/// Gives the trusted statistics that were paged, of the file or of stripes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_joiner_statistics(
    joiner: *const orcmeta_joiner,
    out_statistics: *mut *mut orcmeta_statistics,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let view = borrow(joiner, "joiner")?.0.statistics()?;
            give(out_statistics, "out_statistics", orcmeta_statistics(view))
        })
    }
}

/// Gives the stored statistics that were paged, of the file or of stripes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_joiner_stored_statistics(
    joiner: *const orcmeta_joiner,
    out_stored: *mut *mut orcmeta_stored_statistics,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let view = borrow(joiner, "joiner")?.0.stored_statistics()?;
            give(out_stored, "out_stored", orcmeta_stored_statistics(view))
        })
    }
}

/// Gives the items of user metadata that were paged.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_joiner_user_metadata(
    joiner: *const orcmeta_joiner,
    out_metadata: *mut *mut orcmeta_user_metadata,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let view = borrow(joiner, "joiner")?.0.user_metadata()?;
            give(out_metadata, "out_metadata", orcmeta_user_metadata(view))
        })
    }
}

/// Returns the heap memory that `joiner` holds, or shares with the views that it gave; 0 for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_joiner_memory_bytes(joiner: *const orcmeta_joiner) -> usize {
    // SAFETY: the header's conventions.
    unsafe { joiner.as_ref() }.map_or(0, |joiner| joiner.0.memory_bytes())
}

/// Frees `joiner`; NULL is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_joiner_free(joiner: *mut orcmeta_joiner) {
    // SAFETY: the header's conventions.
    unsafe { release(joiner) }
}
