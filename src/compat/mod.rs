//! Tells whether a given release of Hive or ORC Java can read a file, and makes copies that old
//! readers accept.
//!
//! `survey` makes one pass over the file and notes its *hazards*: the things in it that trip some
//! reader up. `hazard` says what each of those does to each [`Reader`], and [`report()`] turns that
//! into a verdict with reasons and remedies. [`Downgrade`] uses the same survey to decide whether a
//! safe copy exists, and then writes it.
//!
//! `stripe` fetches the footers and indexes of stripes, and `nanos` inspects the nanoseconds of
//! timestamps. [`verify`](crate::verify) uses both as well.

mod downgrade;
mod hazard;
pub(crate) mod nanos;
mod reader;
mod report;
pub(crate) mod stripe;
mod survey;

pub use downgrade::Downgrade;
pub use reader::Reader;
pub use report::{Cause, Finding, Report, Verdict, report};

use crate::Quoted;
use crate::tail::{Column, Schema};

/// How error messages and reports refer to `column`.
pub(crate) fn named(column: Column<'_>) -> String {
    match column.id() {
        0 => "the root column".into(),
        _ => format!("column {}", Quoted(&column.shown_path())),
    }
}

/// Whether column ids follow a depth-first walk of the types, as Java's readers demand.
pub(crate) fn is_in_pre_order(schema: &Schema) -> bool {
    // For each level above, the children that are still to come.
    let mut open = vec![[0].iter()];
    schema.columns(0).all(|column| {
        while open.pop_if(|children| children.len() == 0).is_some() {}
        let expected = open.last_mut().and_then(Iterator::next);
        open.push(column.child_ids().iter());
        expected == Some(&column.id())
    })
}
