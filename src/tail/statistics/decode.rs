//! Fills a table from stored entries, decoding only the chosen columns and their ancestors.

use std::convert::identity;

use super::counts::{Judge, Level};
use super::slots::{Slot, Slots};
use super::trust::{Rule, Trust};
use super::{ColumnShape, Marks, Nulls, Statistics, ValueKind};
use crate::memory::{Gather, Grow, filled, reserve, vec_of};
use crate::orc::statistics::{Entry, Typed};
use crate::orc::{BATCH, Footer, Message, Scanner};
use crate::tail::stripes::Cursor;
use crate::tail::{Column, Schema, Tail, TypeKind, clamp_range};
use crate::{Result, ensure};

/// A column to decode. Steps are in the order of their ids, so a parent comes before its children.
#[derive(Clone, Copy)]
struct Step {
    /// Columns between the step before and this one.
    skip: u32,
    /// Its own place in `Decoder::nulls`, and its parent's.
    own: u32,
    parent: u32,
    /// Its position in the table; `None` for an ancestor that was not asked for.
    position: Option<u32>,
    rule: Rule,
    level: Level,
}

/// The places in `Decoder::nulls` of what is above the root, and of every column without children.
const ABOVE_ROOT: u32 = 0;
const LEAF: u32 = 1;

pub(super) struct Decoder {
    writer: Trust,
    steps: Vec<Step>,
    /// The nulls of each column that has children, in each stripe of the current batch. The
    /// children's counts are judged against these.
    nulls: Vec<[Nulls; BATCH]>,
    pub(super) table: Statistics,
}

/// The ids in `columns`, or all of them.
pub(super) fn chosen(schema: &Schema, columns: Option<&[u32]>) -> Result<Vec<u32>> {
    let Some(columns) = columns else { return (0..schema.len() as u32).try_vec() };
    let mut sorted = vec_of(columns)?;
    sorted.sort_unstable();
    sorted.last().map(|&last| schema.column(last)).transpose()?;
    for pair in sorted.windows(2) {
        ensure!(pair[0] != pair[1], InvalidArgument, "column {} is asked for twice", pair[0]);
    }
    sorted.copy_from_slice(columns);
    Ok(sorted)
}

impl Decoder {
    /// A decoder whose table, of `stripes` or (`None`) the file, may take `limit` bytes.
    pub(super) fn new(
        tail: &Tail,
        columns: Option<&[u32]>,
        stripes: Option<std::ops::Range<u64>>,
        limit: u64,
    ) -> Result<Self> {
        const UNUSED: u32 = u32::MAX;
        const ANCESTOR: u32 = u32::MAX - 1;
        let rules = if stripes.is_some() { Trust::of } else { Trust::of_whole_file };
        let (schema, writer) = (tail.schema()?, rules(tail.summary(), tail.options().calendar));
        let ids = chosen(schema, columns)?;
        let shapes = ids.iter().map(|&id| ColumnShape::from(schema.at(id)));
        let table = Statistics::unknown(shapes, stripes, limit)?;
        // By column id: first its position in the table, then, once it has one, its step.
        let mut slots = filled(UNUSED, ids.iter().max().map_or(0, |&last| last as usize + 1))?;
        for (position, &id) in
            ids.iter().enumerate().filter(|(_, id)| writer.vouches_for(schema.at(**id)))
        {
            let mut above = schema.at(id).parent().filter(|_| slots[id as usize] == UNUSED);
            slots[id as usize] = position as u32;
            while let Some(ancestor) =
                above.filter(|ancestor| slots[ancestor.id() as usize] == UNUSED)
            {
                slots[ancestor.id() as usize] = ANCESTOR;
                above = ancestor.parent();
            }
        }
        let (mut steps, mut next_id) = (Vec::<Step>::new(), 0);
        reserve(&mut steps, ids.len() + 1)?;
        let mut parents = LEAF;
        for id in 0..slots.len() as u32 {
            let slot = slots[id as usize];
            if slot == UNUSED {
                continue;
            }
            let column = schema.at(id);
            let parent = column.parent().and_then(|parent| {
                Some((*steps.get(slots[parent.id() as usize] as usize)?, parent.kind()))
            });
            // A type that is not connected to the root has no counts to check against, so its
            // statistics stay unknown.
            if parent.is_none() && id != 0 {
                slots[id as usize] = UNUSED;
                continue;
            }
            let level = match parent {
                None => Level::Root,
                Some((step, TypeKind::Struct)) if step.level != Level::Nested => Level::Row,
                _ => Level::Nested,
            };
            let has_children = !column.child_ids().is_empty();
            parents += u32::from(has_children);
            slots[id as usize] = steps.len() as u32;
            steps.try_push(Step {
                skip: id - std::mem::replace(&mut next_id, id + 1),
                own: if has_children { parents } else { LEAF },
                parent: parent.map_or(ABOVE_ROOT, |(step, _)| step.own),
                position: (slot != ANCESTOR).then_some(slot),
                rule: writer.rule(column),
                level,
            })?;
        }
        Ok(Self {
            writer,
            steps,
            nulls: filled([Nulls::None; BATCH], parents as usize + 1)?,
            table,
        })
    }

    /// A decoder of `len` row groups of one column, whose entries come without its ancestors'. So
    /// the caller says where the column sits, and what its `parent` lets it assume.
    pub(super) fn of_one(
        tail: &Tail,
        column: Column<'_>,
        level: Level,
        parent: Nulls,
        len: usize,
    ) -> Result<Self> {
        let writer = Trust::of(tail.summary(), tail.options().calendar);
        let (shapes, limit) = ([column.into()].into_iter(), tail.options().max_result_bytes);
        let table = Statistics::unknown(shapes, Some(0..len as u64), limit)?;
        let rule = writer.rule(column);
        let step = Step { skip: 0, own: LEAF, parent: ABOVE_ROOT, position: Some(0), rule, level };
        let steps = Vec::from_iter(writer.vouches_for(column).then_some(step));
        Ok(Self { writer, steps, nulls: vec![[parent; BATCH]; 2], table })
    }

    /// Decodes at most [`BATCH`] stripes into the cells from `first`. Their entries are the
    /// occurrences of `field`, and `rows` has their row counts.
    ///
    /// It goes a column at a time, so that each type has a short loop. Within one stripe each
    /// varint must be decoded before the next can be found, but stripes are independent, so the
    /// processor overlaps the work of several.
    #[inline(never)]
    pub(super) fn decode(
        &mut self,
        stripes: &mut [Scanner<'_>],
        field: u32,
        rows: &[u64; BATCH],
        first: usize,
    ) -> Result<()> {
        let Self { writer, steps, nulls, table } = self;
        // The depth of the column at each place in `nulls`, kept only where the rules ask for it.
        let mut depths =
            if writer.counts_hidden_values { filled(0, nulls.len())? } else { Vec::new() };
        for (index, &step) in steps.iter().enumerate() {
            // Stops once no stripe has entries left, so that stripes without statistics do not cost
            // a step for every column.
            if index % 64 == 1 && stripes.iter().all(Scanner::is_finished) {
                break;
            }
            if step.skip > 0 {
                Scanner::pass_each(stripes, field, step.skip)?;
            }
            let judge = Judge::of(step.level, writer.counts);
            let parent_depth = depths.get(step.parent as usize).copied();
            if let Some(depth) = parent_depth.filter(|_| step.level != Level::Root) {
                depths[step.own as usize] = depth + 1;
            }
            let may_hide = parent_depth >= Some(2u32);
            let pass = Pass { judge, step, may_hide, stripes, field, rows, first, nulls, table };
            // Each kind gets straight code, with its rule inlined.
            macro_rules! fill {
                ($kind:ident, |$stored:pat_param, $origin:pat_param, $cell:pat_param| $apply:expr) => {
                    pass.fill(
                        || ValueKind::$kind,
                        #[inline(always)]
                        move |$stored, $origin, $cell| {
                            let () = $apply;
                            Ok(())
                        },
                    )?
                };
            }
            let by = &*writer;
            match step.rule {
                Rule::Counts => fill!(None, |(), _, _| ()),
                Rule::Boolean => fill!(Boolean, |stored, _, cell| by.boolean(stored, cell)),
                Rule::Integer { bits } => {
                    let most = i64::MAX >> (64 - bits);
                    fill!(Integer, |stored, _, cell| by.integer(stored, most, cell))
                }
                Rule::Double { narrow } => {
                    fill!(Double, |stored, _, cell| by.double(stored, narrow, cell))
                }
                Rule::Decimal { scale, short } => {
                    fill!(Decimal, |stored, _, cell| by.decimal(stored, (scale, short), cell))
                }
                Rule::String { bounds } => {
                    fill!(String, |stored, origin, cell| by.string(stored, origin, bounds, cell)?)
                }
                Rule::Binary => fill!(Binary, |stored, _, cell| by.binary(stored, cell)),
                Rule::Date => fill!(Date, |stored, _, cell| by.date(stored, cell)),
                Rule::DateOrInteger => {
                    fill!(Date, |stored, _, cell| by.date_or_integer(stored, cell))
                }
                Rule::Timestamp { wall_clock } => {
                    fill!(Timestamp, |stored, _, cell| by.timestamp(stored, wall_clock, cell))
                }
                Rule::Collection => {
                    fill!(Collection, |stored, _, cell| by.collection(stored, cell))
                }
            }
        }
        Ok(())
    }

    /// Forgets the string bounds that do not compare truly. All are checked in one search.
    pub(super) fn drop_untrue_strings(&mut self) {
        self.table.retain_strings(|text| self.writer.compares_truly(text));
    }

    /// The table, once every cell has been decoded.
    pub(super) fn finish(mut self) -> Statistics {
        self.drop_untrue_strings();
        self.table.expect_more(self.table.len());
        self.table
    }
}

/// One column of a batch of stripes.
struct Pass<'a, 'bytes> {
    judge: &'static Judge,
    step: Step,
    /// Whether the parent's nulls may hide values that the writer counted.
    may_hide: bool,
    stripes: &'a mut [Scanner<'bytes>],
    field: u32,
    rows: &'a [u64; BATCH],
    first: usize,
    nulls: &'a mut [[Nulls; BATCH]],
    table: &'a mut Statistics,
}

impl<'bytes> Pass<'_, 'bytes> {
    /// Decodes this column's entry in each stripe, and has `apply` judge its typed statistics.
    /// `kind` is a function so that it is a constant in each compiled copy of this code.
    #[inline(always)]
    fn fill<T: Typed<'bytes> + Copy>(
        self,
        kind: impl Fn() -> ValueKind + Copy,
        apply: impl Fn(T, &Scanner<'_>, &mut Slot<'_>) -> Result<()> + Copy,
    ) -> Result<()> {
        let Self { judge, step, may_hide, stripes, field, rows, first, nulls, table } = self;
        let (parents, mut own) = (nulls[step.parent as usize], [Nulls::Unknown; BATCH]);
        let count = stripes.len().min(BATCH);
        let mut unasked;
        let mut slots = match step.position {
            Some(position) => table.slots(kind(), position as usize, first, count),
            None => {
                // An ancestor that was not asked for is decoded into scratch space. It has only a
                // count or collection statistics, which take at most four words for each cell.
                unasked = ([0; 4 * BATCH], [Marks::default(); BATCH]);
                Slots::new(
                    kind(),
                    (&mut unasked.0, &mut unasked.1, &mut table.heap),
                    BATCH,
                    0,
                    count,
                )
            }
        };
        for (lane, entries) in (0..count).zip(stripes) {
            let (rows, parent) = (rows[lane], parents[lane]);
            // Fills one cell, and returns the nulls against which the column's children are judged.
            let accept = identity(
                #[inline(always)]
                move |entries: &mut Scanner<'_>, stored: Entry<T>, mut cell: Slot<'_>| {
                    let Some((count, mark, nulls)) = judge.counts(&stored, rows, parent) else {
                        if step.level == Level::Root {
                            *entries = Scanner::default();
                        }
                        return Ok(Nulls::Unknown);
                    };
                    (*cell.count, cell.marks.count, cell.marks.nulls) = (count, mark, nulls);
                    if stored.values != Some(0) {
                        apply(stored.typed, entries, &mut cell)?;
                    }
                    let childless = kind() == ValueKind::Collection && cell.has_no_total();
                    Result::Ok(if childless { Nulls::All } else { nulls })
                },
            );
            own[lane] = match entries.usual(field) {
                Some(stored) => accept(entries, stored, slots.at(kind(), lane))?,
                None => {
                    let cell = slots.at(kind(), lane);
                    apart(move || match entries.find(field)? {
                        Some(entry) => accept(entries, Entry::parse(entry)?, cell),
                        None => Ok(Nulls::Unknown),
                    })?
                }
            };
        }
        if may_hide {
            for lane in (0..count).filter(|&lane| parents[lane] != Nulls::None) {
                let mut cell = slots.at(kind(), lane);
                cell.allow_for_hidden_values();
                own[lane] = cell.marks.nulls;
            }
        }
        nulls[step.own as usize] = own;
        Ok(())
    }
}

/// Runs `work` in a function of its own, so that rare code is not inlined into the caller's hot
/// loop.
#[cold]
#[inline(never)]
fn apart<T>(work: impl FnOnce() -> T) -> T {
    work()
}

impl Tail {
    /// The trusted statistics of the whole file, for `columns` or (`None`) all. It reads nothing.
    pub fn file_statistics(&self, columns: Option<&[u32]>) -> Result<Statistics> {
        let mut decoder = Decoder::new(self, columns, None, self.options().max_result_bytes)?;
        let entries = self.footer().statistics.fields(self.footer_bytes());
        let decoded =
            decoder.decode(&mut [entries], Footer::STATISTICS, &[self.summary().rows; BATCH], 0);
        decoded.map(|()| decoder.finish()).map_err(|error| error.within("file statistics"))
    }

    /// The trusted statistics of at most `max` stripes from `start`, for `columns` or (`None`) all.
    ///
    /// Entries belong to stripes only by position, so the first call on a tail counts them all.
    /// Later calls decompress only the blocks that hold their stripes.
    pub fn stripe_statistics(
        &self,
        columns: Option<&[u32]>,
        start: u64,
        max: u64,
    ) -> Result<Statistics> {
        self.stripe_statistics_within(columns, start, max, self.options().max_result_bytes)
    }

    /// The same, unless the table takes more than `limit` bytes.
    pub(super) fn stripe_statistics_within(
        &self,
        columns: Option<&[u32]>,
        start: u64,
        max: u64,
        limit: u64,
    ) -> Result<Statistics> {
        let stripes = clamp_range(start, max, self.summary().stripe_count, "stripes")?;
        let mut decoder = Decoder::new(self, columns, Some(stripes.clone()), limit)?;
        if decoder.steps.is_empty() || stripes.is_empty() {
            return Ok(decoder.table);
        }
        let (mut cursor, threads) = (Cursor::at(self, start)?, self.options().threads);
        let count = if self.gathering_pays(decoder.steps.len(), &stripes) {
            self.decode_gathered(&mut decoder, stripes, cursor)?
        } else {
            self.scan_entries(stripes, threads, &mut |stripe, batch| {
                let (first, mut rows) = ((stripe - start) as usize, [0; BATCH]);
                for rows in &mut rows[..batch.len()] {
                    *rows = cursor.next()?.rows;
                }
                decoder.decode(batch, 1, &rows, first)?;
                decoder.table.expect_more(first + batch.len());
                Ok(())
            })?
        };
        if count != self.summary().stripe_count && count > start {
            decoder.table.forget();
        }
        Ok(decoder.finish())
    }
}
