//! Merges the schemas of a table's files into one list of columns, and says how each differs from
//! it.
//!
//! Columns are the same if their Iceberg field ids are, so that a renamed column stays one column.
//! Where either has no id, their names decide, in any letter case.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::{Difference, Drift, Field, Variant};
use crate::plan::{self, ValueType};
use crate::table::names::is_positional;
use crate::tail::{Column, Schema, TypeKind, folded};
use crate::{Error, Result, Status};

/// `column` and the fields of structs beneath it, parents first. Each has one value in a row.
pub(super) fn with_fields(column: Column<'_>) -> Vec<Column<'_>> {
    let (mut all, mut pending) = (Vec::new(), vec![column]);
    while let Some(column) = pending.pop() {
        all.push(column);
        pending.extend(column.children().rev().filter(|_| column.kind() == TypeKind::Struct));
    }
    all
}

/// All columns of `schema` that have one value in a row, parents first.
pub(super) fn row_columns(schema: &Schema) -> Vec<Column<'_>> {
    let Ok(root) = schema.user_columns() else { return Vec::new() };
    with_fields(root).split_off(usize::from(root.kind() == TypeKind::Struct))
}

/// The column that `key` names in `schema`, unless the schema lacks it.
pub(super) fn find<'a>(key: &plan::Column, schema: &'a Schema) -> Result<Option<Column<'a>>> {
    match key.find(schema) {
        Err(error) if error.status() == Status::NotFound => Ok(None),
        found => found.map(Some),
    }
}

/// A struct's fields are columns of their own, so its type leaves them out.
fn type_name(column: Column<'_>) -> Vec<u8> {
    match ValueType::from(column) {
        micros if micros.counts_micros => micros.to_string().into(),
        _ if column.kind() == TypeKind::Struct => column.own_type_string(),
        _ => column.type_string(),
    }
}

/// One column of the table.
struct Merged<'a> {
    /// The column as it is in the newest schema that has it.
    newest: Column<'a>,
    /// The column as it is in the schema whose type the table takes.
    widest: Column<'a>,
    /// The numbers of the columns that enclose it, and then its own.
    line: Vec<usize>,
    field_id: Option<i32>,
    /// It comes from a schema whose columns are all called `_colN`.
    is_positional: bool,
}

pub(super) struct Columns<'a> {
    /// The newest first.
    schemas: &'a [Schema],
    /// Numbered as they are first seen.
    merged: Vec<Merged<'a>>,
    /// For each schema, its columns by their numbers in `merged`.
    own: Vec<BTreeMap<usize, Column<'a>>>,
    /// The numbers of the columns that the census reports on, in its order.
    chosen: Vec<usize>,
    /// By number, whether a column is among those.
    is_chosen: Vec<bool>,
}

/// What a schema has of one of the table's columns.
pub(super) enum Presence {
    Stored {
        id: u32,
        value_type: ValueType,
    },
    /// It reads as NULL.
    Absent,
    /// The schema lacks it, and yet it need not read as NULL: one of them has no real names, so any
    /// column may be it; or a partition value stands in for it; or the schema has another type in
    /// place of the struct around it.
    Unmatched,
}

impl<'a> Columns<'a> {
    /// Merges `schemas`, of which the newest comes first, and chooses the columns that `keys` name.
    /// `missing` gives the error for a key that no schema has.
    pub fn of(
        schemas: &'a [Schema],
        keys: &[plan::Column],
        missing: impl Fn(&plan::Column) -> Error,
    ) -> Result<Self> {
        let (merged, own, chosen, is_chosen) = Default::default();
        let mut this = Self { schemas, merged, own, chosen, is_chosen };
        let (mut by_id, mut by_name) = Default::default();
        schemas.iter().for_each(|schema| this.merge(schema, &mut by_id, &mut by_name));
        let mut all = Vec::from_iter(0..this.merged.len());
        all.sort_by_key(|&number| &this.merged[number].line);
        this.is_chosen = vec![keys.is_empty(); all.len()];
        for key in keys.iter().filter(|_| !schemas.is_empty()) {
            let top = this.number_of(key)?.ok_or_else(|| missing(key))?;
            for &number in all.iter().filter(|&&number| this.merged[number].line.contains(&top)) {
                if !std::mem::replace(&mut this.is_chosen[number], true) {
                    this.chosen.push(number);
                }
            }
        }
        Ok(if keys.is_empty() { Self { chosen: all, ..this } } else { this })
    }

    fn merge(
        &mut self,
        schema: &'a Schema,
        by_id: &mut HashMap<i32, usize>,
        by_name: &mut HashMap<(Option<usize>, String), Vec<usize>>,
    ) {
        let (mut own, mut numbers) = (BTreeMap::new(), HashMap::new());
        let is_positional = is_positional(schema);
        for column in row_columns(schema) {
            let parent = column.parent().and_then(|parent| numbers.get(&parent.id()).copied());
            let (field_id, alike) =
                (column.field_id(), by_name.entry((parent, folded(column.name()))).or_default());
            // A file may have both `a` and `A`, and then the one that a look-up finds is meant.
            let is_namesake = |number: &&usize| {
                let other = &self.merged[**number];
                let found = column.parent().map(|parent| parent.child(other.newest.name()));
                (field_id.is_none() || other.field_id.is_none())
                    && found.is_none_or(|found| found.is_ok_and(|it| it.id() == column.id()))
            };
            let known = field_id.and_then(|id| by_id.get(&id)).or(alike.iter().find(is_namesake));
            let known = known.copied().filter(|number| !own.contains_key(number));
            let number = known.unwrap_or(self.merged.len());
            if known.is_none() {
                let mut line = parent.map_or(Vec::new(), |it: usize| self.merged[it].line.clone());
                line.push(number);
                alike.push(number);
                let (newest, widest) = (column, column);
                self.merged.push(Merged { newest, widest, line, field_id, is_positional });
            }
            let merged = &mut self.merged[number];
            let (so_far, here) = (ValueType::from(merged.widest), ValueType::from(column));
            if so_far.converts_faithfully_to(here) && !here.converts_faithfully_to(so_far)
                || (so_far.kind, here.kind) == (TypeKind::Float, TypeKind::Double)
            {
                merged.widest = column;
            }
            merged.field_id = merged.field_id.or(field_id);
            field_id.map(|id| by_id.entry(id).or_insert(number));
            own.insert(number, column);
            numbers.insert(column.id(), number);
        }
        self.own.push(own);
    }

    /// The column that `key` names in the newest schema that has it.
    fn number_of(&self, key: &plan::Column) -> Result<Option<usize>> {
        for (schema, own) in self.schemas.iter().zip(&self.own) {
            let id = find(key, schema)?.map(Column::id);
            if let Some((number, _)) = own.iter().find(|(_, column)| Some(column.id()) == id) {
                return Ok(Some(*number));
            }
        }
        Ok(None)
    }

    pub fn fields(&self) -> Vec<Field> {
        let field = |&number: &usize| {
            let Merged { widest, ref line, .. } = self.merged[number];
            let steps = line.iter().map(|&step| self.merged[step].newest.name());
            Field {
                path: plan::Column::nested(steps).text(),
                type_name: type_name(widest),
                is_nested: line.iter().nth_back(1).is_some_and(|&parent| self.is_chosen[parent]),
            }
        };
        self.chosen.iter().map(field).collect()
    }

    /// For each chosen column: the table's type for it, and what the schema at `place` has of it.
    /// `keys` are the table's partition keys, with their letter case folded.
    pub fn presence(&self, place: usize, keys: &HashSet<String>) -> Vec<(ValueType, Presence)> {
        let (is_positional, own) = (is_positional(&self.schemas[place]), &self.own[place]);
        let is_no_struct = |number| own.get(number).is_some_and(|it| it.kind() != TypeKind::Struct);
        let of_column = |number: &usize| {
            let merged = &self.merged[*number];
            let presence = match own.get(number) {
                Some(&column) => Presence::Stored { id: column.id(), value_type: column.into() },
                None if merged.is_positional != is_positional => Presence::Unmatched,
                None if merged.line.len() == 1 && keys.contains(&folded(merged.newest.name())) => {
                    Presence::Unmatched
                }
                None if merged.line.iter().any(is_no_struct) => Presence::Unmatched,
                None => Presence::Absent,
            };
            (merged.widest.into(), presence)
        };
        self.chosen.iter().map(of_column).collect()
    }

    /// How the schema at `place` differs in the chosen columns.
    pub fn variant(&self, place: usize) -> Variant {
        let (own, mut differences) = (&self.own[place], Vec::new());
        let misplaced = self.misplaced(place);
        for (column, number) in (0..).zip(&self.chosen) {
            let Merged { newest, widest, ref line, .. } = self.merged[*number];
            let mut note = |drift, found| differences.push(Difference { column, drift, found });
            let Some(&here) = own.get(number) else {
                // A field is not reported as absent if its whole struct is reported so.
                let is_implied =
                    |parent: &usize| !own.contains_key(parent) && self.is_chosen[*parent];
                if !line.iter().nth_back(1).is_some_and(is_implied) {
                    note(Drift::Absent, Vec::new());
                }
                continue;
            };
            if type_name(here) != type_name(widest) {
                note(Drift::Type, type_name(here));
            }
            if here.name() != newest.name() {
                note(Drift::Name, here.name().into());
            }
            if let Some(before) = misplaced.get(number) {
                note(Drift::Order, before.name().into());
            }
        }
        Variant { type_string: self.schemas[place].type_string(), differences }
    }

    /// The columns of the schema at `place` that directly follow a sibling which they precede in
    /// the newest schema, each with that sibling. Only the columns of both schemas count.
    fn misplaced(&self, place: usize) -> HashMap<usize, Column<'a>> {
        let shared = self.own[place].iter().filter(|(number, _)| self.own[0].contains_key(number));
        let mut shared = Vec::from_iter(shared.map(|(&number, &column)| (number, column)));
        let parent = |column: Column<'_>| column.parent().map(Column::id);
        shared.sort_by_key(|&(_, column)| (parent(column), column.id()));
        let is_swapped =
            |[a, b]: &&[(usize, Column<'_>); 2]| parent(a.1) == parent(b.1) && a.0 > b.0;
        shared.array_windows().filter(is_swapped).map(|[a, b]| (b.0, a.1)).collect()
    }
}
