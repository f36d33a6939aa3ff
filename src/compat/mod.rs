//! Whether named readers can read a file, and copies that old readers accept.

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

/// A column as messages name it.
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
