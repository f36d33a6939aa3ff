//! Queries and plans as messages.

use std::sync::Arc;

use crate::Status;
use crate::ffi::boundary::{borrow, give, guard, into_handle, output};
use crate::ffi::buffer::{orcmeta_buffer, orcmeta_bytes};
use crate::ffi::error::orcmeta_error;
use crate::ffi::table::description::orcmeta_table;
use crate::ffi::table::plan::orcmeta_plan;
use crate::ffi::table::query::orcmeta_query;
use crate::table::{Plan, Query, Table};

/// Encodes the query as an `orcmeta.v1.TableQuery`. The message also carries the declared columns
/// of `table`, which may be NULL, and whether they go by position. It has none of its files.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_query_encode(
    query: *const orcmeta_query,
    table: *const orcmeta_table,
    out_message: *mut *mut orcmeta_buffer,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let table = table.as_ref().map(|table| table.0.clone()).unwrap_or_default();
            let message = borrow(query, "query")?.0.encode(&table)?;
            give(out_message, "out_message", orcmeta_buffer(message.into()))
        })
    }
}

/// Reads an `orcmeta.v1.TableQuery` message. On success its columns, and whether they go by
/// position, replace those of `table`, which is the table to plan the query on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_query_decode(
    message: orcmeta_bytes,
    table: *mut orcmeta_table,
    out_query: *mut *mut orcmeta_query,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let out_query = output(out_query, "out_query")?;
            let query = Query::decode(message.get("message")?, orcmeta_table::changed(table)?)?;
            out_query.write(into_handle(orcmeta_query(query)));
            Ok(())
        })
    }
}

/// Encodes the plan as an `orcmeta.v1.TablePlan`, which names its files by their paths in `table`,
/// the table that it was made from. Data that the plan has fetched is left out.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_plan_encode(
    plan: *const orcmeta_plan,
    table: *const orcmeta_table,
    out_message: *mut *mut orcmeta_buffer,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let message = borrow(plan, "plan")?.plan.encode(borrow(table, "table")?.0.files())?;
            give(out_message, "out_message", orcmeta_buffer(message.into()))
        })
    }
}

/// Reads an `orcmeta.v1.TablePlan` message into a plan, and a new table of just the files that the
/// plan names. They keep their order but are numbered anew, and the plan's file numbers are those
/// of this table. Both handles are yours to free. The plan holds no fetched data.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_plan_decode(
    message: orcmeta_bytes,
    out_table: *mut *mut orcmeta_table,
    out_plan: *mut *mut orcmeta_plan,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let out_plan = output(out_plan, "out_plan")?;
            let (plan, files) = Plan::decode(message.get("message")?)?;
            give(out_table, "out_table", orcmeta_table(Arc::new(Table::of_files(files)?)))?;
            out_plan.write(into_handle(plan.into()));
            Ok(())
        })
    }
}
