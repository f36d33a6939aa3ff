//! Binds a query to the files of a table: once for each schema and outcome of the partition values.

use std::collections::HashMap;
use std::sync::Arc;

use super::names::{Found, Names};
use super::partition::Outcome;
use super::{Depth, Query, Table};
use crate::memory::{Gather, Grow, collected, reserve, vec_of};
use crate::plan::layout::with_ancestors;
use crate::plan::predicate::column::describe;
use crate::plan::prune::{Operand, Program};
use crate::plan::{Aggregate, Column, Reason, Split, TableColumn, ValueType, Verdict};
use crate::tail::{self, NO_COLUMN, Schema, TypeKind};
use crate::{Error, Result, ensure};

/// Where a file has the values of a column that is aggregated or sorted by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Values {
    Stored {
        id: u32,
        value_type: ValueType,
    },
    /// The file lacks the column, so every value is NULL.
    Null,
    /// They are converted as they are read, or come from a partition. No statistic holds for them.
    Unknown,
}

impl Values {
    pub fn id(self) -> Option<u32> {
        if let Self::Stored { id, .. } = self { Some(id) } else { None }
    }
}

/// A query in the terms of the files that have one schema.
pub(super) struct Bound {
    pub schema: Schema,
    pub program: Arc<Program>,
    /// The terms whose column these files lack, ascending.
    pub absent_terms: Vec<u32>,
    /// The ids of the chosen columns.
    pub column_ids: Arc<Vec<u32>>,
    /// If the plan has byte ranges: the ids of all columns that a reader of those opens, sorted.
    pub read_ids: Option<Vec<u32>>,
    pub aggregates: Vec<(Aggregate, Values)>,
    pub order: Option<Values>,
    /// The columns whose statistics the program, the aggregates and the order use, sorted.
    pub statistics_ids: Vec<u32>,
}

impl Bound {
    /// Whether the statistics of stripes can change the plan of a file with this verdict.
    pub fn needs_stripe_statistics(&self, query: &Query, verdict: Verdict) -> bool {
        let has_uses = verdict == Verdict::Some
            || query.aggregates.is_some()
            || query.order.is_some()
            || query.explain;
        query.depth >= Depth::Stripes && has_uses && !self.statistics_ids.is_empty()
    }
}

/// Binds files, and collects what they show of the table as a whole.
pub(super) struct Binder {
    pub names: Names,
    /// The bindings so far, by the hash of the schema and the number of the partition's
    /// [`Outcome`].
    bound: HashMap<(u128, u32), Arc<Bound>>,
    /// About how much memory those keep alive. Each holds on to the footer of one file.
    bound_bytes: u64,
    /// Some file has a *twin*: a column with the name of a partition key that the predicate tests.
    pub has_twin: bool,
    /// A file has been bound that would have shown a twin: it has columns, and its partition has a
    /// key that the predicate tests.
    pub has_sample: bool,
    /// For each term that was tried on a column: the error that its literals gave, or `None` once
    /// they have fitted the column in any file.
    misfits: HashMap<usize, Option<Error>>,
    /// For each name that is aggregated or sorted by, the type that it was first seen with.
    types: HashMap<usize, ValueType>,
    /// The columns that workers need to know of, once they have been asked for.
    pub table_columns: Option<Arc<Vec<TableColumn>>>,
}

impl Binder {
    pub fn new(names: Names) -> Self {
        let (bound, misfits, types) = Default::default();
        Self {
            names,
            bound,
            bound_bytes: 0,
            has_twin: false,
            has_sample: false,
            misfits,
            types,
            table_columns: None,
        }
    }

    pub fn get(&self, key: (u128, u32)) -> Option<Arc<Bound>> {
        self.bound.get(&key).cloned()
    }

    /// Binds `query` to the files with this schema and outcome, which `key` stands for.
    pub fn bind(
        &mut self,
        key: (u128, u32),
        table: &Table,
        query: &Query,
        schema: &Schema,
        outcome: &Outcome,
    ) -> Result<Arc<Bound>> {
        let mut found = Vec::new();
        reserve(&mut found, self.names.len())?;
        for name in self.names.iter_mut() {
            found.push(name.find(schema, table.by_position)?);
            name.exists |= matches!(found.last(), Some(Found::Column(_)));
        }
        let (program, absent_terms) = self.program(table, query, schema, outcome, &found)?;
        let chosen = self.chosen(table, query, schema, outcome, &found)?;
        let has_reads = chosen.is_some() && query.depth >= Depth::RowGroups;
        let column_ids = Arc::new(chosen.unwrap_or_default());
        let read_ids = has_reads.then(|| opened_columns(schema, &column_ids)).transpose()?;

        let mut aggregates = Vec::new();
        for (function, key) in query.aggregates.iter().flatten() {
            let values = self.values(key, schema, outcome, &found)?;
            if let Values::Stored { id, value_type } = values {
                let column = schema.column(id)?;
                function
                    .check_applies(value_type)
                    .map_err(|error| error.within(describe(column)))?;
            }
            aggregates.try_push((*function, values))?;
        }
        let order =
            query.order.as_ref().map(|order| self.values(&order.column, schema, outcome, &found));
        let order = order.transpose()?;
        let others =
            aggregates.iter().map(|(_, values)| *values).chain(order).filter_map(Values::id);
        let mut statistics_ids = program.columns.iter().copied().chain(others).try_vec()?;
        statistics_ids.sort_unstable();
        statistics_ids.dedup();

        // Forgetting the bindings so far costs only the time to make them again.
        if self.bound_bytes > table.tail_options().max_result_bytes / 4 {
            (self.bound, self.bound_bytes) = Default::default();
        }
        self.bound_bytes += (schema.memory_bytes() + program.own_bytes()) as u64;
        self.bound.try_reserve(1)?;
        let (schema, program) = (schema.clone(), Arc::new(program));
        let bound = Bound {
            schema,
            program,
            absent_terms,
            column_ids,
            read_ids,
            aggregates,
            order,
            statistics_ids,
        };
        Ok(self.bound.entry(key).or_insert(Arc::new(bound)).clone())
    }

    fn program(
        &mut self,
        table: &Table,
        query: &Query,
        schema: &Schema,
        outcome: &Outcome,
        found: &[Found<'_>],
    ) -> Result<(Program, Vec<u32>)> {
        let may_lack_columns =
            query.predicate.absent_columns_are_null || table.files().len() > 1 || table.is_partial;
        let mut absent_terms = Vec::new();
        let program = Program::bind(&query.predicate, Some(schema), |leaf| {
            let (number, partition) = (self.names.of_term(leaf.index), outcome.constant(leaf));
            let (name, is_split) =
                (&self.names[number], table.split().and_then(Split::scope).is_some());
            let (declared, may_lack_it) = (name.value_type, may_lack_columns || name.is_declared());
            self.has_sample |= partition.is_some() && schema.len() > 1;
            let operand = match (found[number], partition) {
                _ if name.is_in_doubt(schema, is_split) => leaf.unknown(Reason::OtherType),
                (found, _) if name.is_contested(schema, found) => leaf.unknown(Reason::OtherType),
                // Hive keeps partition values out of its files, so a file without names has none.
                (Found::Absent | Found::Unmatched, Some(constant)) => {
                    return Ok((Operand::Constant(constant), None));
                }
                (Found::Absent, None) => {
                    absent_terms.try_push(leaf.index as u32)?;
                    leaf.on_null()
                }
                (Found::Unmatched, None) => leaf.unknown(Reason::OtherType),
                (Found::Column(column), _)
                    if may_lack_it && leaf.may_mean_absent(column, schema) =>
                {
                    leaf.unknown(Reason::UnknownTerm)
                }
                (Found::Column(column), _) if !is_faithful(column, declared) => {
                    leaf.unknown(Reason::OtherType)
                }
                (Found::Column(column), _) => {
                    // The literals may be meant for the type that the column has in other files.
                    let operand = leaf.on_column(column, declared.is_some());
                    let misfit = operand.as_ref().err().filter(|_| partition.is_none());
                    self.misfits.try_reserve(1)?;
                    let noted = self.misfits.entry(leaf.index).or_insert_with(|| misfit.cloned());
                    noted.take_if(|_| misfit.is_none());
                    match operand {
                        Err(error) if error.is_setback() => return Err(error),
                        other => other.unwrap_or_else(|_| leaf.unknown(Reason::OtherType)),
                    }
                }
            };
            self.has_twin |= partition.is_some();
            Ok((operand, partition))
        })?;
        Ok((program, absent_terms))
    }

    /// The ids of the columns to read, if any were chosen.
    fn chosen(
        &self,
        table: &Table,
        query: &Query,
        schema: &Schema,
        outcome: &Outcome,
        found: &[Found<'_>],
    ) -> Result<Option<Vec<u32>>> {
        let Some(keys) = &query.columns else {
            let of_split = table.split().and_then(|split| split.scope()?.column_ids.as_deref());
            let of_split = of_split.map(vec_of).transpose()?;
            return Ok(of_split.or_else(|| (query.depth == Depth::Data).then(|| vec![0])));
        };
        let id = |key: &Column| {
            let number = self.names.number(key);
            let found = match found[number] {
                Found::Unmatched if !outcome.is_key[number] => {
                    self.names[number].find_by_merged_position(schema)?
                }
                found => found,
            };
            Ok(if let Found::Column(column) = found { column.id() } else { NO_COLUMN })
        };
        collected(keys.iter().map(id)).map(Some)
    }

    fn values(
        &mut self,
        key: &Column,
        schema: &Schema,
        outcome: &Outcome,
        found: &[Found<'_>],
    ) -> Result<Values> {
        let number = self.names.number(key);
        let declared = self.names[number].value_type;
        let column = match found[number] {
            _ if outcome.is_key[number] || self.names[number].is_in_doubt(schema, false) => {
                return Ok(Values::Unknown);
            }
            Found::Absent => return Ok(Values::Null),
            Found::Column(column) if is_faithful(column, declared) => column,
            _ => return Ok(Values::Unknown),
        };
        key.check_reachable(column, false)?;
        let value_type = ValueType::from(column);
        self.types.try_reserve(1)?;
        let first = *self.types.entry(number).or_insert(value_type);
        ensure!(
            family(first) == family(value_type),
            Unavailable,
            "{key} is a {first} in some files and a {value_type} in others; give the table's type for it"
        );
        Ok(Values::Stored { id: column.id(), value_type })
    }

    /// Fails if the literals of a term fitted its column in none of the files.
    pub fn check_literals(&self) -> Result<()> {
        let misfits =
            self.misfits.iter().filter_map(|(term, misfit)| Some((term, misfit.as_ref()?)));
        misfits.min_by_key(|(term, _)| **term).map_or(Ok(()), |(_, error)| Err(error.clone()))
    }
}

fn is_faithful(column: tail::Column<'_>, declared: Option<ValueType>) -> bool {
    declared.is_none_or(|table| ValueType::from(column).converts_faithfully_to(table))
}

/// A key that is equal for types whose bounds can be compared with each other.
pub(super) fn family(value_type: ValueType) -> (TypeKind, bool) {
    use TypeKind::*;
    let kind = match value_type.kind {
        Byte | Short | Int | Long => Decimal,
        Varchar => String,
        other => other,
    };
    (kind, value_type.counts_micros)
}

/// The columns that a reader opens to read those with `ids`: all above them and all within them.
/// ORC C++ also opens the whole of any union of which a part is chosen.
pub(super) fn opened_columns(schema: &Schema, ids: &[u32]) -> Result<Vec<u32>> {
    let mut is_read = crate::memory::zeroed::<bool>(schema.len() as u64)?;
    for &id in ids.iter().filter(|&&id| id != NO_COLUMN) {
        let column = schema.column(id)?;
        let above = std::iter::successors(column.parent(), |column| column.parent());
        let union = above.filter(|column| column.kind() == TypeKind::Union).last();
        is_read[union.unwrap_or(column).id() as usize] = true;
    }
    // A reader of an ACID file needs each event's own fields to apply updates and deletes.
    if schema.is_acid() {
        let row = schema.user_columns()?.id();
        let events = schema.column(0)?.child_ids().iter().filter(|&&id| id != row);
        events.for_each(|&id| is_read[id as usize] = true);
    }
    // A parent comes before its children, and the root is opened even for no columns.
    let is_opened = |column: &tail::Column<'_>| {
        let id = column.id() as usize;
        is_read[id] |= column.parent().is_some_and(|parent| is_read[parent.id() as usize]);
        is_read[id] || id == 0
    };
    with_ancestors(schema.columns(0).filter(is_opened))
}
