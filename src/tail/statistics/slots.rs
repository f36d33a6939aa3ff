//! Gives write access to the cells of one column of a table, so that decoders fill them in place.

use bytemuck::{Pod, cast_slice_mut};

use super::table::Storage;
use super::{Mark, Marks, Nulls, ValueKind};
use crate::Result;
use crate::orc::Scanner;
use crate::tail::span::{Heap, Span};

/// A run of cells. Each array is cut to their number, so that one bounds check serves all.
pub(crate) struct Slots<'a> {
    pub(crate) marks: &'a mut [Marks],
    pub(crate) counts: &'a mut [u64],
    pub(crate) min: &'a mut [u64],
    pub(crate) max: &'a mut [u64],
    pub(crate) sum: &'a mut [u64],
    pub(super) heap: &'a mut Heap,
}

impl<'a> Slots<'a> {
    /// `count` cells from `row`, in a column whose arrays have room for `stride` cells each.
    #[inline(always)]
    pub(super) fn new(
        kind: ValueKind,
        (mut words, marks, heap): (&'a mut [u64], &'a mut [Marks], &'a mut Heap),
        stride: usize,
        row: usize,
        count: usize,
    ) -> Self {
        let (bounds, sum) = Storage::of(kind);
        let mut next = std::convert::identity(
            #[inline(always)]
            |width: usize| {
                let array;
                (array, words) = std::mem::take(&mut words).split_at_mut(stride * width);
                &mut array[row * width..][..count * width]
            },
        );
        Self {
            marks: &mut marks[row..][..count],
            counts: next(1),
            min: next(bounds.words()),
            max: next(bounds.words()),
            sum: next(sum.words()),
            heap,
        }
    }

    /// The cell at `row`, of a column of `kind`.
    #[inline(always)]
    pub(super) fn at(&mut self, kind: ValueKind, row: usize) -> Slot<'_> {
        let (bounds, sum) = Storage::of(kind);
        let cell = |storage: Storage| row * storage.words()..(row + 1) * storage.words();
        Slot {
            marks: &mut self.marks[row],
            count: &mut self.counts[row],
            min: &mut self.min[cell(bounds)],
            max: &mut self.max[cell(bounds)],
            sum: &mut self.sum[cell(sum)],
            heap: self.heap,
        }
    }
}

/// One cell. Values must be of the types that its column's kind is stored in.
pub(super) struct Slot<'a> {
    pub(super) marks: &'a mut Marks,
    pub(super) count: &'a mut u64,
    min: &'a mut [u64],
    max: &'a mut [u64],
    sum: &'a mut [u64],
    heap: &'a mut Heap,
}

impl Slot<'_> {
    #[inline(always)]
    pub(super) fn min<T: Pod>(&mut self, value: T, mark: Mark) {
        put(self.min, value);
        self.marks.min = mark;
    }

    #[inline(always)]
    pub(super) fn max<T: Pod>(&mut self, value: T, mark: Mark) {
        put(self.max, value);
        self.marks.max = mark;
    }

    #[inline(always)]
    pub(super) fn bounds<T: Pod>(&mut self, min: T, max: T, mark: Mark) {
        self.min(min, mark);
        self.max(max, mark);
    }

    #[inline(always)]
    pub(super) fn sum<T: Pod>(&mut self, value: T, mark: Mark) {
        put(self.sum, value);
        self.marks.sum = mark;
    }

    /// Keeps only what still holds if the statistics also took in values that no row has.
    pub(super) fn allow_for_hidden_values(&mut self) {
        if self.marks.nulls == Nulls::All {
            return;
        }
        let loosened = |mark| if mark == Mark::Exact { Mark::Bound } else { mark };
        let (min, max) = (loosened(self.marks.min), loosened(self.marks.max));
        (*self.marks, *self.count) = (Marks { min, max, ..Marks::default() }, 0);
        self.sum.fill(0);
    }

    /// Copies a string from what `origin` scans.
    #[inline(always)]
    pub(super) fn text(&mut self, bytes: &[u8], origin: &Scanner<'_>) -> Result<Span> {
        self.heap.push_from(bytes, origin)
    }

    /// Whether the sum is known to be zero.
    #[inline(always)]
    pub(super) fn has_no_total(&self) -> bool {
        self.marks.sum != Mark::Unknown && self.sum == [0]
    }
}

#[inline(always)]
fn put<T: Pod>(words: &mut [u64], value: T) {
    cast_slice_mut(words)[0] = value;
}
