//! Collects a plan from its files, which finish in any order.

use std::cmp::Ordering;
use std::ops::Range;

use super::binding::{Bound, Values};
use super::planner::Planner;
use super::{Aggregates, Explanation, FilePlan, Plan, Query, Ranked};
use crate::memory::{Gather, Grow};
use crate::plan::aggregate::{fold, literal, order};
use crate::plan::prune::{Cause, Zones};
use crate::plan::{Column, Literal, ValueType};
use crate::sort::{sort_by, sort_by_key};
use crate::tail::{NO_COLUMN, Nulls, TypeKind, Value};
use crate::{Result, ensure};

/// What an explanation is about: a file, and perhaps one of its stripes and a row group of that.
pub(super) type Place = (u32, Option<u64>, Option<Range<u64>>);

pub(super) struct Output {
    plan: Plan,
    /// The bytes of data that the plan holds or is fetching.
    fetched_bytes: u64,
    /// The bytes of all else that the plan holds.
    held_bytes: u64,
    /// The most that either may be.
    limit: u64,
}

impl Output {
    pub fn new(query: &Query, limit: u64) -> Result<Self> {
        let mut plan = Plan::default();
        if let Some(list) = &query.aggregates {
            let values = list.iter().map(|(function, _)| function.of_nothing()).try_vec()?;
            plan.aggregates = Some(Aggregates { rows: 0, values });
        }
        Ok(Self { plan, fetched_bytes: 0, held_bytes: 0, limit })
    }

    /// Counts more memory of `what` the plan holds against the limit.
    fn hold(&mut self, bytes: usize, what: &str) -> Result<()> {
        self.held_bytes += bytes as u64;
        let Self { held_bytes, limit, .. } = *self;
        ensure!(
            held_bytes <= limit,
            LimitExceeded,
            "{what} takes more than max_result_bytes, {limit}"
        );
        Ok(())
    }

    pub fn add_file(&mut self, file: FilePlan, ranks: Vec<Ranked>) -> Result<()> {
        let data = file.fetched().map_or(0, |fetched| fetched.pieces.memory_bytes());
        let ranked: usize = ranks.iter().map(Ranked::memory_bytes).sum();
        self.hold(size_of::<FilePlan>() + file.heap_bytes() - data + ranked, "the plan")?;
        self.plan.files.try_push(file)?;
        self.plan.ranking.try_extend(ranks)
    }

    /// Counts data that is about to be fetched against the limit.
    pub fn admit(&mut self, bytes: u64) -> Result<()> {
        let limit = self.limit;
        self.fetched_bytes += bytes;
        ensure!(
            self.fetched_bytes <= limit,
            LimitExceeded,
            "the data to fetch is more than max_result_bytes, {limit}; fetch one split at a time"
        );
        Ok(())
    }

    /// Adds a zone of `rows` rows that all match to the aggregates, if there are any and its
    /// statistics give every one exactly. Says whether it did, so that the zone need not be read.
    pub fn count(
        &mut self,
        bound: &Bound,
        zones: Zones<'_>,
        cell: usize,
        rows: u64,
    ) -> Result<bool> {
        let Some(total) = &mut self.plan.aggregates else { return Ok(false) };
        let Some(rows) = total.rows.checked_add(rows) else { return Ok(false) };
        let mut merged = Vec::new();
        for (&(function, values), before) in bound.aggregates.iter().zip(&total.values) {
            let own = match values {
                Values::Stored { id, value_type } if let Some(column) = zones.column(id) => {
                    fold(function, column, cell..cell + 1, value_type)?
                }
                Values::Null => Some(function.of_nothing()),
                _ => None,
            };
            let before = before.try_clone()?;
            let Some(value) = own.and_then(|own| function.merge(before, own)) else {
                return Ok(false);
            };
            merged.try_push(value)?;
        }
        *total = Aggregates { rows, values: merged };
        Ok(true)
    }

    /// Records the `causes` of the verdict on one cell of `zones`, which are those of a `bound`
    /// file.
    pub fn explain(
        &mut self,
        planner: &Planner,
        bound: Option<&Bound>,
        (file, stripe, rows): Place,
        causes: &[Cause],
        zones: Zones<'_>,
        cell: usize,
    ) -> Result<()> {
        for &Cause { column, term, reason } in causes {
            let stored = bound
                .filter(|_| column != NO_COLUMN)
                .map(|bound| bound.schema.column(column))
                .transpose()?;
            let named =
                term.and_then(|term| planner.query.predicate.terms().ok()?[term as usize].column());
            let statistics = stored
                .zip(zones.column(column))
                .map(|(column, cells)| (cells.cell(cell), column.into()));
            let [min, max] = match statistics {
                Some((cell, of)) => [shown(cell.min, of)?, shown(cell.max, of)?],
                None => [None, None],
            };
            let line = Explanation {
                file,
                stripe,
                rows: rows.clone(),
                column: stored
                    .map(|column| column.try_path())
                    .transpose()?
                    .or(named.map(Column::text)),
                is_absent: bound
                    .zip(term)
                    .is_some_and(|(bound, term)| bound.absent_terms.binary_search(&term).is_ok()),
                min,
                max,
                reason,
            };
            self.hold(size_of::<Explanation>() + line.heap_bytes(), "the explanation")?;
            self.plan.explanation.try_push(line)?;
        }
        Ok(())
    }

    pub fn finish(self, query: &Query) -> Result<Plan> {
        let Plan { mut files, mut ranking, mut explanation, .. } = self.plan;
        sort_by_key(&mut files, |file| file.file)?;
        sort_by_key(&mut explanation, |line| {
            (line.file, line.stripe, line.rows.as_ref().map(|rows| rows.start))
        })?;
        let descending = query.order.as_ref().is_some_and(|order| order.descending);
        sort_by(&mut ranking, |one, other| {
            let class =
                |ranked: &Ranked| ranked.bound.as_ref().map(|bound| *bound == Literal::Null);
            let by_bound =
                one.bound.as_ref().zip(other.bound.as_ref()).and_then(|(a, b)| order(a, b));
            let by_bound = by_bound.unwrap_or(Ordering::Equal);
            class(one)
                .cmp(&class(other))
                .then(if descending { by_bound.reverse() } else { by_bound })
                .then((one.file, one.stripe).cmp(&(other.file, other.stripe)))
        })?;
        Ok(Plan { files, ranking, explanation, ..self.plan })
    }
}

/// A bound as an explanation gives it: for Spark's `timestamp_ntz`, as the time that it stands for.
pub(super) fn shown(bound: Value<'_>, value_type: ValueType) -> Result<Option<Literal>> {
    match value_type.time_of(bound) {
        Some(time) => literal(Value::Timestamp(time), TypeKind::Timestamp.into()),
        None => literal(bound, value_type),
    }
}

impl Ranked {
    /// The rank of a stripe whose values of the column lie within one cell of `zones`.
    pub(super) fn of(
        file: u32,
        stripe: u64,
        values: Values,
        descending: bool,
        zones: Zones<'_>,
        cell: usize,
    ) -> Result<Self> {
        let (bound, may_have_nulls) = match (values, values.id().and_then(|id| zones.column(id))) {
            (Values::Stored { value_type, .. }, Some(cells)) => {
                let cell = cells.cell(cell);
                let bound = literal(if descending { cell.max } else { cell.min }, value_type)?;
                let only_nulls = (cell.marks.nulls == Nulls::All).then_some(Literal::Null);
                (only_nulls.or(bound), cell.marks.nulls != Nulls::None)
            }
            (Values::Null, _) => (Some(Literal::Null), true),
            _ => (None, true),
        };
        Ok(Self { file, stripe, bound, may_have_nulls })
    }
}
