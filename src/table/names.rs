//! The columns that a query names, and how each is found in a file.
//!
//! What the caller says of a column decides. For the rest the files are asked, the newest first:
//! the newest file that has a name gives the field id by which it is found in all others, so that a
//! renamed column stays one column.

use std::collections::{HashMap, HashSet};

use super::Query;
use crate::memory::{Gather, Grow};

use crate::plan::{Column, Predicate, TableColumn, ValueType};
use crate::sort::sort_by;
use crate::tail::{self, Schema, TypeKind, folded};
use crate::{Result, Status, error};

/// Whether two names of columns are equal but for letter case.
pub fn same_name(one: &[u8], other: &[u8]) -> bool {
    match one.is_ascii() && other.is_ascii() {
        true => one.eq_ignore_ascii_case(other),
        false => folded(one) == folded(other),
    }
}

/// One column that a query names.
#[derive(Clone)]
pub(super) struct Name {
    pub key: Column,
    /// The field names on the way to it. It has none if the query gives a number.
    pub steps: Vec<Vec<u8>>,
    /// The table's type for it, if the caller gave one.
    pub value_type: Option<ValueType>,
    /// The caller's descriptions of this column and of those that enclose it.
    declared: Vec<TableColumn>,
    /// The field id of this column or of one that encloses it, and how many of `steps` lead to the
    /// column with that id.
    field_id: Option<(i32, usize)>,
    /// The caller's position for its top-level column.
    position: Option<u32>,
    /// The position that this column has in the newest file with real names.
    merged_position: Option<u32>,
    /// The table has another column whose name differs only in letter case.
    has_namesake: bool,
    /// `field_id` is what the newest file says, and not the caller's.
    is_id_merged: bool,
    /// The table is known to have it.
    pub exists: bool,
}

/// What a name comes to in one file.
#[derive(Clone, Copy)]
pub(super) enum Found<'a> {
    Column(tail::Column<'a>),
    /// The file lacks it.
    Absent,
    /// The file's columns have no real names, so any of them may be it.
    Unmatched,
}

impl Name {
    fn new(key: &Column, table: &Declared<'_>) -> Result<Self> {
        key.check()?;
        let at = |position| table.by_position.get(&position);
        let key = match *key {
            Column::Position(position) => at(position).map_or(key, |column| &column.name).clone(),
            _ => key.clone(),
        };
        let mut steps = key.steps();
        // As in a file, a path that leads nowhere may be one name with dots in it.
        if let Column::Path(path) = &key
            && table.find(std::slice::from_ref(path))?.is_some()
            && table.find(&steps)?.is_none()
        {
            steps = vec![path.clone()];
        }
        let (mut declared, mut field_id, mut value_type) = (Vec::new(), None, None);
        let mut position =
            if let Column::NameOrPosition(_, position) = key { Some(position) } else { None };
        for length in 1..=steps.len().min(table.most_steps) {
            let Some(column) = table.find(&steps[..length])? else { continue };
            field_id = column.field_id.map(|id| (id, length)).or(field_id);
            position = position.or(column.position.filter(|_| length == 1));
            value_type = column.value_type.filter(|_| length == steps.len());
            declared.push(column.clone());
        }
        let exists = declared.last().is_some_and(|last| last.name.steps().len() == steps.len());
        Ok(Self {
            has_namesake: table.has_namesake(&steps),
            key,
            steps,
            value_type,
            declared,
            field_id,
            position,
            merged_position: None,
            is_id_merged: false,
            exists,
        })
    }

    /// Whether its values come from partitions alone.
    pub fn is_partition_only(&self) -> bool {
        self.declared.iter().any(|column| column.is_partition)
    }

    /// Whether the files have to say what its field id is.
    fn lacks_field_id(&self) -> bool {
        let is_placed = |column: &TableColumn| column.position.is_some() || column.is_partition;
        !self.declared.iter().any(is_placed) && !self.steps.is_empty() && self.field_id.is_none()
    }

    pub fn find<'a>(&self, schema: &'a Schema, by_position: bool) -> Result<Found<'a>> {
        if self.is_partition_only() || schema.is_empty() {
            return Ok(Found::Absent);
        }
        let found = match (self.field_id, self.position) {
            (Some((id, length)), _) if schema.has_field_ids() => {
                self.below(schema.find_field_id(id), length)
            }
            (_, Some(position)) if by_position || is_positional(schema) => {
                self.below(Column::Position(position).look_up(schema), 1)
            }
            _ => match self.key.look_up(schema) {
                Err(_) if self.key.check_absent(schema).is_err() => return Ok(Found::Unmatched),
                Ok(column)
                    if self.has_namesake
                        && self.steps.last().is_some_and(|own| own != column.name()) =>
                {
                    return Ok(Found::Absent);
                }
                found => found,
            },
        };
        match found {
            Err(error) if error.status() == Status::NotFound => Ok(Found::Absent),
            found => found.map(Found::Column),
        }
    }

    /// Whether the caller has described it or a column that encloses it.
    pub fn is_declared(&self) -> bool {
        !self.declared.is_empty()
    }

    /// Whether a file with field ids may mean another column by this name than the table does.
    ///
    /// That is so if it has the name under another id than the newest file, since which file is the
    /// newest can change when a table is copied. It is also so for a name that a split's planner
    /// never saw, since a worker `of_split` has no other file to ask.
    pub fn is_in_doubt(&self, schema: &Schema, of_split: bool) -> bool {
        let differs =
            |(id, _)| self.key.look_up(schema).is_ok_and(|own| own.field_id() != Some(id));
        let is_unknown = of_split && !self.is_declared() && !self.steps.is_empty();
        (is_unknown || self.is_id_merged && self.field_id.is_some_and(differs))
            && schema.has_field_ids()
    }

    /// Whether it is [cautious](TableColumn::is_cautious), and a reader may take other values from
    /// a file of this schema than those that were `found`.
    pub fn is_contested(&self, schema: &Schema, found: Found<'_>) -> bool {
        let has_twins = |parent: tail::Column<'_>| {
            self.steps.iter().any(|step| {
                parent.children().filter(|field| same_name(field.name(), step)).count() > 1
            })
        };
        let is_ntz_as_time = matches!(found, Found::Column(own) if ValueType::from(own).counts_micros)
            && self.value_type.is_some_and(|table| table.kind == TypeKind::Timestamp);
        self.declared.iter().any(|column| column.is_cautious)
            && (schema.is_acid() || is_ntz_as_time || schema.columns(0).any(has_twins))
    }

    /// The column to read where it is [`Found::Unmatched`]: the one in the place that it has in
    /// newer files, as Hive would take it.
    pub fn find_by_merged_position<'a>(&self, schema: &'a Schema) -> Result<Found<'a>> {
        let position = self.merged_position.ok_or_else(|| self.missing_from(schema))?;
        Self { position: Some(position), ..self.clone() }.find(schema, true)
    }

    /// The error that says why a file of this schema does not have it.
    pub fn missing_from(&self, schema: &Schema) -> crate::Error {
        let cause = self.key.check_absent(schema).and_then(|()| self.key.look_up(schema));
        cause.err().unwrap_or_else(|| error!(NotFound, "there is no {}", self.key))
    }

    /// Goes on by name from the column that the first `length` steps lead to.
    fn below<'a>(&self, from: Result<tail::Column<'a>>, length: usize) -> Result<tail::Column<'a>> {
        self.steps.iter().skip(length).try_fold(from?, |parent, name| parent.child(name))
    }

    /// Learns from `schema` whether the column exists, and its field id and position. Files must be
    /// given newest first, since the first answer stands.
    fn learn(&mut self, schema: &Schema) {
        let Ok(column) = self.key.look_up(schema) else { return };
        self.exists = true;
        if self.lacks_field_id() {
            self.field_id = column.field_id().map(|id| (id, self.steps.len()));
            self.is_id_merged = self.field_id.is_some();
        }
        let fields = schema.user_columns().map_or(&[][..], tail::Column::child_ids);
        let line = std::iter::successors(Some(column), |column| column.parent());
        let position = line.filter_map(|column| fields.binary_search(&column.id()).ok()).next();
        self.merged_position = self.merged_position.or(position.map(|position| position as u32));
    }
}

/// The caller's columns, to look up by name or position.
struct Declared<'a> {
    /// By their steps in lower case.
    by_name: HashMap<Vec<String>, Vec<&'a TableColumn>>,
    by_position: HashMap<u32, &'a TableColumn>,
    /// No name has more steps than this.
    most_steps: usize,
}

impl<'a> Declared<'a> {
    fn new(columns: &'a [TableColumn]) -> Result<Self> {
        let mut this = Self { by_name: HashMap::new(), by_position: HashMap::new(), most_steps: 0 };
        this.by_name.try_reserve(columns.len())?;
        this.by_position.try_reserve(columns.len())?;
        for column in columns {
            column.name.check()?;
            let key = Self::key(&column.name.steps());
            this.most_steps = this.most_steps.max(key.len());
            this.by_name.entry(key).or_default().try_push(column)?;
            column.position.map(|position| this.by_position.entry(position).or_insert(column));
        }
        Ok(this)
    }

    fn key(steps: &[Vec<u8>]) -> Vec<String> {
        steps.iter().map(|step| folded(step)).collect()
    }

    fn has_namesake(&self, steps: &[Vec<u8>]) -> bool {
        let alike = self.by_name.get(&Self::key(steps)).map_or(&[][..], Vec::as_slice);
        alike.iter().any(|column| column.name.steps() != alike[0].name.steps())
    }

    /// The column at the end of `steps`: an exact match, or else the only one in another case.
    fn find(&self, steps: &[Vec<u8>]) -> Result<Option<&'a TableColumn>> {
        let alike = self.by_name.get(&Self::key(steps)).map_or(&[][..], Vec::as_slice);
        let exact = alike.iter().find(|column| column.name.steps() == steps);
        let rival = alike.iter().find(|column| column.name.steps() != alike[0].name.steps());
        if let (None, Some(rival)) = (exact, rival) {
            return Err(error!(
                Ambiguous,
                "the table has both {} and {}", alike[0].name, rival.name
            ));
        }
        Ok(exact.or(alike.first()).copied())
    }
}

pub(super) fn is_positional(schema: &Schema) -> bool {
    schema.user_columns().is_ok_and(tail::Column::is_positional)
}

/// What only other files of the table can tell about a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Question {
    FieldId,
    Position,
    /// Whether the table has it at all.
    Existence,
}

/// The distinct columns that a query names, by number.
#[derive(Clone, Default)]
pub(super) struct Names {
    names: Vec<Name>,
    numbers: HashMap<Column, usize>,
    /// By the place of each term in the predicate; 0 for one that names no column.
    of_terms: Vec<usize>,
}

impl std::ops::Deref for Names {
    type Target = [Name];

    fn deref(&self) -> &[Name] {
        &self.names
    }
}

impl std::ops::DerefMut for Names {
    fn deref_mut(&mut self) -> &mut [Name] {
        &mut self.names
    }
}

impl Names {
    pub fn of_predicate(predicate: &Predicate, table: &[TableColumn]) -> Result<Self> {
        let (mut this, table) = (Self::default(), Declared::new(table)?);
        for term in predicate.terms()? {
            let number = term.column().map(|key| this.add(key, &table)).transpose()?;
            this.of_terms.try_push(number.unwrap_or(0))?;
        }
        Ok(this)
    }

    pub fn of_query(query: &Query, table: &[TableColumn]) -> Result<Self> {
        let (mut this, table) =
            (Self::of_predicate(&query.predicate, table)?, Declared::new(table)?);
        let aggregated = query.aggregates.iter().flatten().map(|(_, key)| key);
        let ordered = query.order.iter().map(|order| &order.column);
        for key in query.columns.iter().flatten().chain(aggregated).chain(ordered) {
            this.add(key, &table)?;
        }
        Ok(this)
    }

    fn add(&mut self, key: &Column, table: &Declared<'_>) -> Result<usize> {
        if !self.numbers.contains_key(key) {
            self.numbers.try_reserve(1)?;
            self.names.try_push(Name::new(key, table)?)?;
            self.numbers.insert(key.clone(), self.names.len() - 1);
        }
        Ok(self.number(key))
    }

    /// The number of a column that the query names.
    pub fn number(&self, key: &Column) -> usize {
        self.numbers[key]
    }

    pub fn of_term(&self, term: usize) -> usize {
        self.of_terms[term]
    }

    /// Has every name learn from `schema`. Files must be given newest first.
    pub fn learn(&mut self, schema: &Schema) {
        self.names.iter_mut().for_each(|name| name.learn(schema));
    }

    /// Whether older files may still change the answer to `question`. Exempt names do not count.
    pub fn is_open(&self, question: Question, is_exempt: impl Fn(usize) -> bool) -> bool {
        let is_open = |name: &Name| match question {
            Question::FieldId => name.lacks_field_id(),
            Question::Position => {
                name.position.or(name.merged_position).is_none() && !name.steps.is_empty()
            }
            Question::Existence => !name.exists,
        };
        self.names.iter().enumerate().any(|(number, name)| is_open(name) && !is_exempt(number))
    }

    /// What the table's other files have to answer before a file of this schema can be bound.
    pub fn question_for(schema: &Schema) -> Option<Question> {
        match schema.has_field_ids() {
            true => Some(Question::FieldId),
            false => is_positional(schema).then_some(Question::Position),
        }
    }

    /// The columns from which a worker finds the same names in the same places: the `table`'s own,
    /// and those that were merged from the files.
    pub fn table_columns(&self, table: &[TableColumn]) -> Result<Vec<TableColumn>> {
        let (mut merged, mut listed) = (HashMap::new(), HashSet::new());
        merged.try_reserve(self.names.len())?;
        listed.try_reserve(self.names.len())?;
        for name in self.names.iter().filter(|name| !name.steps.is_empty()) {
            let own =
                name.declared.last().filter(|last| last.name.steps().len() == name.steps.len());
            let own = own.cloned().unwrap_or_else(|| name.key.clone().into());
            let field_id = name.field_id.filter(|(_, length)| *length == name.steps.len());
            let column = TableColumn { field_id: field_id.map(|(id, _)| id), ..own };
            // Two spellings of one merged name must not become two columns.
            let key = if name.has_namesake {
                name.steps.clone()
            } else {
                Declared::key(&name.steps).into_iter().map(String::into_bytes).collect()
            };
            merged.entry(key).or_insert((name.steps.clone(), column));
        }
        let mut merged = merged.into_values().try_vec()?;
        sort_by(&mut merged, |one, other| one.0.cmp(&other.0))?;
        listed.extend(merged.iter().map(|(_, column)| column.name.clone()));
        let others = table.iter().filter(|column| !listed.contains(&column.name)).cloned();
        merged.into_iter().map(|(_, column)| column).chain(others).try_vec()
    }
}
