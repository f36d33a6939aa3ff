//! What a caller asks of a table.

use crate::Status;
use crate::ffi::boundary::{borrow, borrow_mut, guard, into_handle, release};
use crate::ffi::error::orcmeta_error;
use crate::ffi::plan::predicate::{orcmeta_column_key, orcmeta_predicate};
use crate::ffi::plan::splits::orcmeta_split_options;
use crate::memory::Grow;
use crate::plan::Aggregate;
use crate::table::{Order, Query};

/// A filter, and what to work out for the rows that pass it. It belongs to no table.
pub struct orcmeta_query(pub(in crate::ffi) Query);

/// Makes a query that keeps every row and goes down to row groups.
#[unsafe(no_mangle)]
pub extern "C" fn orcmeta_query_new() -> *mut orcmeta_query {
    into_handle(orcmeta_query(Query::default()))
}

/// Changes one `orcmeta_query_setting`. An unknown setting or unusable value gives
/// `ORCMETA_INVALID_ARGUMENT`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_query_set(
    query: *mut orcmeta_query,
    setting: u32,
    value: u64,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe { guard(out_error, || borrow_mut(query, "query")?.0.set(setting, value)) }
}

/// Sets the filter to `predicate` as it is now; you may then change or free it. Its terms are
/// shared, so a long IN list is prepared once for all queries and plans. On a split, any filter
/// prunes the split's rows further.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_query_set_predicate(
    query: *mut orcmeta_query,
    predicate: *const orcmeta_predicate,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let predicate = &borrow(predicate, "predicate")?.0;
            predicate.terms()?;
            borrow_mut(query, "query").map(|query| query.0.predicate = predicate.clone())
        })
    }
}

/// Chooses the columns to read, each with all that it holds; id 0 stands for every column. A plan
/// then has their ids in each file and the byte ranges that a reader needs.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_query_set_columns(
    query: *mut orcmeta_query,
    columns: *const orcmeta_column_key,
    column_count: usize,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let columns = orcmeta_column_key::get_all(columns, column_count)?;
            borrow_mut(query, "query").map(|query| query.0.columns = Some(columns))
        })
    }
}

/// Makes plans cut each file's rows into splits. The token of `options` is not used: a split
/// carries its file's token, or else its length and modification time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_query_set_splits(
    query: *mut orcmeta_query,
    options: *const orcmeta_split_options,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let options = orcmeta_split_options::or_default(options);
            borrow_mut(query, "query").map(|query| query.0.splits = Some(options))
        })
    }
}

/// Asks for `function`, an `orcmeta_aggregate`, of `column` over the matching rows. Files, stripes
/// and row groups that match whole are added up from their statistics where those are exact, and
/// the plan's rows are only those that are still to scan. On an ACID table the job fails with
/// `ORCMETA_UNAVAILABLE`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_query_add_aggregate(
    query: *mut orcmeta_query,
    function: u32,
    column: *const orcmeta_column_key,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let aggregate = (Aggregate::from_number(function)?, borrow(column, "column")?.get()?);
            borrow_mut(query, "query")?.0.aggregates.get_or_insert_default().try_push(aggregate)
        })
    }
}

/// Makes plans rank their stripes by the bounds of `column`, for a top-N query.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_query_set_order(
    query: *mut orcmeta_query,
    column: *const orcmeta_column_key,
    descending: bool,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let order = Order { column: borrow(column, "column")?.get()?, descending };
            borrow_mut(query, "query").map(|query| query.0.order = Some(order))
        })
    }
}

/// Frees `query`; NULL is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_query_free(query: *mut orcmeta_query) {
    // SAFETY: the header's conventions.
    unsafe { release(query) }
}
