//! Writes, checks and joins the pages of statistics, trusted or stored.
//!
//! A page holds a rectangle of cells: some whole stripes, or some columns of one very wide stripe.
//! `cutter` chooses the rectangle, `trusted` and `stored` encode and check its cells, and `joined`
//! copies them into the receiver's table.

mod cutter;
mod joined;
mod stored;
mod trusted;

use std::ops::Range;

pub(super) use cutter::Cutter;
pub(super) use joined::Joined;

use super::check::{bounded, limited};
use super::encoding::Usual;
use super::page::Head;
use super::{Form, Place};
use crate::tail::{ColumnShape, Options, ValueKind};
use crate::{Result, ensure, error};

/// A rectangle of cells: columns by position, and rows counted from the first item of a table.
#[derive(Clone)]
struct Block {
    columns: Range<usize>,
    rows: Range<usize>,
}

/// Where a page of `count` items from `start` ends, if it stops before column `last` of `total`.
fn after(last: usize, total: usize, start: u64, count: u64) -> Place {
    match last == total {
        true => Place::before(start + count),
        false => Place { item: start, within: last as u64 },
    }
}

/// A `StatisticsView`.
pub(super) struct Lists<'a> {
    encoded: &'a [u8],
    pub view_columns: u32,
    first_position: u32,
    column_ids: Vec<u32>,
    cells: Cells<'a>,
}

#[allow(clippy::large_enum_variant)] // There is one at a time, on the stack.
enum Cells<'a> {
    Trusted(trusted::Cells<'a>),
    Stored(stored::Cells<'a>),
    Unknown,
}

impl<'a> Lists<'a> {
    pub(super) fn read(encoded: &'a [u8]) -> Option<Self> {
        Usual::read(encoded, |fields| {
            let (view_columns, first_position) = (fields.number(1)?, fields.number(2)?);
            let column_ids = fields.numbers(3)?;
            let cells = if fields.has(trusted::FIELD) {
                Cells::Trusted(trusted::Cells::read(fields.bytes(trusted::FIELD)?)?)
            } else if fields.has(stored::FIELD) {
                Cells::Stored(stored::Cells::read(fields.bytes(stored::FIELD)?)?)
            } else {
                Cells::Unknown
            };
            Some(Self { encoded, view_columns, first_position, column_ids, cells })
        })
    }

    /// Returns where the page begins and where the next one must.
    pub(super) fn check(&self, head: &Head<'_>, options: &Options) -> Result<(Place, Place)> {
        let (total, width) = (u64::from(self.view_columns), self.column_ids.len() as u64);
        limited("view_columns", total, options.max_columns, "max_columns")?;
        ensure!(
            (total.min(1)..=total).contains(&width),
            Corrupt,
            "column_ids has {width} elements, and view_columns is {total}"
        );
        let first = bounded("first_position", self.first_position.into(), 0..=total - width)?;
        if width < total {
            bounded("count, on a page with only some of the columns,", head.count, 0..=1)?;
        }
        match &self.cells {
            Cells::Trusted(cells) => cells.check(width, head.count),
            Cells::Stored(cells) => cells.check(width.saturating_mul(head.count)),
            Cells::Unknown => {
                Err(error!(Unsupported, "the statistics have no form that this release knows"))
            }
        }?;
        let after = after((first + width) as usize, total as usize, head.start, head.count);
        Ok((Place { item: head.start, within: first }, after))
    }

    /// Makes its own columns those of the whole view.
    pub(super) fn stand_alone(&mut self) {
        (self.view_columns, self.first_position) = (self.column_ids.len() as u32, 0);
    }

    pub(super) fn form(&self) -> Form {
        if matches!(self.cells, Cells::Stored(_)) { Form::Stored } else { Form::Trusted }
    }

    /// The columns of a checked page. The stored form says only their ids.
    fn shapes(&self) -> impl Iterator<Item = ColumnShape> {
        self.column_ids.iter().enumerate().map(|(at, &id)| match &self.cells {
            Cells::Trusted(cells) => cells.shape(at, id),
            _ => ColumnShape { id, kind: ValueKind::None, scale: 0 },
        })
    }
}
