//! Adds up what was read of each file, in any order, and makes the census of it.
//!
//! The table's columns are known only once every schema has been seen. Until then the figures are
//! kept apart for each group and schema, by that schema's own column ids.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use super::columns::{Columns, Presence, find, row_columns, with_fields};
use super::{Census, Certainty, Difference, Figures, Group, Grouping, Question, Totals, Values};
use crate::plan::{Column, PartitionValue, ValueType};
use crate::table::listing::AcidPart;
use crate::table::names::same_name;
use crate::table::{IndexUse, Table};
use crate::tail::{Schema, folded};
use crate::{Error, Quoted, Result, ensure, error};

/// One schema, and which of its columns the question needs.
pub(super) struct Choice {
    /// Schemas are numbered as they are first seen.
    number: usize,
    pub schema: Schema,
    /// Ascending.
    pub ids: Vec<u32>,
    pub types: Vec<ValueType>,
}

/// What was read of some files of one schema.
#[derive(Default)]
pub(super) struct Counted {
    pub totals: Totals,
    /// One for each column of the schema's [`Choice`].
    pub figures: Vec<Figures>,
}

pub(super) struct Tally<'a> {
    table: &'a Table,
    question: &'a Question,
    groups: Vec<Group>,
    /// The place in `groups` of each file that counts.
    group_of: HashMap<u32, usize>,
    by_hash: HashMap<u128, Arc<Choice>>,
    /// By the number of each schema: the schema, and the newest file that has it.
    newest: BTreeMap<usize, (Arc<Choice>, u32)>,
    /// By the place of the group and the number of the schema.
    sums: BTreeMap<(usize, usize), Counted>,
    /// The memory that the figures in `sums` take.
    held_bytes: u64,
}

impl<'a> Tally<'a> {
    /// A tally of the `files` of `table`.
    pub fn new(table: &'a Table, question: &'a Question, files: &[u32]) -> Result<Self> {
        let (groups, places) = match &question.grouping {
            Grouping::Table => (vec![Group::default()], vec![0; files.len()]),
            Grouping::Partition(keys) => by_partition(table, files, keys)?,
            Grouping::File => {
                let group = |&file: &u32| Group {
                    path: table.files()[file as usize].path.clone(),
                    partition: table.partition(file).into(),
                    ..Group::default()
                };
                (files.iter().map(group).collect(), (0..files.len()).collect())
            }
        };
        let (group_of, (by_hash, newest, sums)) =
            (files.iter().copied().zip(places).collect(), Default::default());
        Ok(Self { table, question, groups, group_of, by_hash, newest, sums, held_bytes: 0 })
    }

    /// Which columns to read of the files whose schema has this `hash`. `schema` is called only if
    /// the hash is new.
    pub fn choice(
        &mut self,
        hash: u128,
        schema: impl FnOnce() -> Result<Schema>,
    ) -> Result<Arc<Choice>> {
        if let Some(choice) = self.by_hash.get(&hash) {
            return Ok(choice.clone());
        }
        let (schema, keys) = (schema()?, &self.question.columns);
        let mut columns = Vec::new();
        if self.question.wants_figures() {
            // With field ids, any column may turn out to be a chosen one under an older name.
            if keys.is_empty() || schema.has_field_ids() {
                columns = row_columns(&schema);
            }
            for key in keys {
                columns.extend(find(key, &schema)?.into_iter().flat_map(with_fields));
            }
        }
        let columns = BTreeMap::from_iter(columns.iter().map(|&it| (it.id(), ValueType::from(it))));
        let (ids, types) = columns.into_iter().unzip();
        let choice = Arc::new(Choice { number: self.by_hash.len(), schema, ids, types });
        Ok(self.by_hash.entry(hash).or_insert(choice).clone())
    }

    /// Adds what was `counted` in `file`.
    pub fn add(&mut self, file: u32, choice: &Arc<Choice>, mut counted: Counted) -> Result<()> {
        let listed = &self.table.files()[file as usize];
        let totals = &mut counted.totals;
        (totals.files, totals.bytes) = (1, listed.length);
        totals.small_files = (listed.length < self.question.small_bytes).into();
        // The records of a delete delta only name rows of other files.
        if listed.acid_part() == Some(AcidPart::DeleteDelta) {
            totals.rows = 0;
            for figures in &mut counted.figures {
                *figures = Figures { sizes: figures.sizes, ..Figures::default() };
            }
        }
        let (_, newest) = self.newest.entry(choice.number).or_insert((choice.clone(), file));
        if age_key(self.table, file) > age_key(self.table, *newest) {
            *newest = file;
        }
        let sum = self.sums.entry((self.group_of[&file], choice.number)).or_default();
        sum.totals.add(&counted.totals);
        if !sum.figures.is_empty() {
            sum.figures.iter_mut().zip(counted.figures).for_each(|(sum, more)| sum.add(more));
            return Ok(());
        }
        let of_stripes = counted.figures.iter().map(|figures| size_of_val(&*figures.stripes));
        self.held_bytes += (size_of_val(&*counted.figures) + of_stripes.sum::<usize>()) as u64;
        sum.figures = counted.figures;
        check_room(self.table, self.held_bytes)
    }

    pub fn finish(self, index: IndexUse) -> Result<Census> {
        let Self { table, question, mut groups, .. } = self;
        let mut choices = Vec::from_iter(self.newest.into_values());
        choices.sort_by_key(|(_, file)| Reverse(age_key(table, *file)));
        let schemas = Vec::from_iter(choices.iter().map(|(choice, _)| choice.schema.clone()));
        let columns = Columns::of(&schemas, &question.columns, |key| missing(table, key))?;
        let (fields, files) = (columns.fields(), table.files());
        let is_acid = schemas.iter().any(Schema::is_acid)
            || files.iter().any(|file| file.acid_part().is_some());

        let width = if question.wants_figures() { fields.len() } else { 0 };
        check_room(table, (groups.len() * width * size_of::<Figures>()) as u64)?;
        // Each schema is compared with all columns, and every file may have columns of its own.
        let of_pair = size_of::<Difference>() + size_of::<(ValueType, Presence)>();
        check_room(table, (schemas.len() * of_pair).saturating_mul(fields.len()) as u64)?;
        let keys = partition_keys(table);
        let mut by_number = HashMap::new();
        for (place, (choice, _)) in choices.iter().enumerate() {
            by_number.insert(choice.number, (place, choice, columns.presence(place, &keys)));
        }
        groups.iter_mut().for_each(|group| group.figures = vec![Figures::default(); width]);
        for ((group, number), mut counted) in self.sums {
            let (group, (place, choice, presence)) = (&mut groups[group], &by_number[&number]);
            group.totals.add(&counted.totals);
            if question.grouping == Grouping::File {
                group.schema = *place as u32;
            }
            for (sum, (table_type, presence)) in group.figures.iter_mut().zip(presence) {
                let mut figures = counted.take(choice, *table_type, presence);
                if question.stripes && figures.values.certainty == Certainty::Unknown {
                    figures.stripes.resize(counted.totals.stripes as usize, Values::UNKNOWN);
                }
                match question.wants_values() {
                    true if is_acid => figures.values.loosen(),
                    true => {}
                    false => figures.values = Values::default(),
                }
                sum.add(figures);
            }
        }
        Ok(Census {
            columns: fields,
            schemas: (0..schemas.len()).map(|place| columns.variant(place)).collect(),
            groups,
            superseded_files: files.iter().filter(|file| file.is_superseded).count() as u64,
            is_acid,
            index,
        })
    }
}

impl Counted {
    /// Takes from the `sums` over a file's stripes whatever says more than the file's own
    /// statistics.
    pub fn improve(&mut self, sums: Vec<Figures>) {
        for (own, sum) in self.figures.iter_mut().zip(sums) {
            own.values.improve(sum.values);
            own.stripes = sum.stripes;
        }
    }

    /// The figures of one of the table's columns, whose type is `table_type`.
    fn take(&mut self, choice: &Choice, table_type: ValueType, presence: &Presence) -> Figures {
        let rows = self.totals.rows;
        let values = match *presence {
            Presence::Stored { id, value_type } if let Ok(at) = choice.ids.binary_search(&id) => {
                let mut figures = std::mem::take(&mut self.figures[at]);
                for values in figures.stripes.iter_mut().chain([&mut figures.values]) {
                    values.convert(value_type, table_type);
                }
                return figures;
            }
            Presence::Stored { .. } | Presence::Unmatched if rows > 0 => Values::UNKNOWN,
            _ => Values { nulls: rows, ..Values::default() },
        };
        Figures { values, ..Figures::default() }
    }
}

impl Question {
    pub(super) fn wants_values(&self) -> bool {
        self.values || self.stripes
    }

    fn wants_figures(&self) -> bool {
        self.wants_values() || self.sizes
    }
}

fn age_key(table: &Table, file: u32) -> (Option<i64>, &[u8]) {
    table.files()[file as usize].age_key()
}

/// The partition keys of all folders, with their letter case folded.
fn partition_keys(table: &Table) -> HashSet<String> {
    let (mut keys, mut last_folder) = (HashSet::new(), None);
    for (number, file) in (0..).zip(table.files()) {
        let folder = file.as_path().parent();
        if last_folder.replace(folder) != Some(folder) {
            keys.extend(table.partition(number).iter().map(|value| folded(&value.name)));
        }
    }
    keys
}

/// The error for a column that no file has.
fn missing(table: &Table, key: &Column) -> Error {
    let is_key = |value: &PartitionValue| same_name(&value.name, &key.text());
    match table.files().is_empty() || !table.partition(0).iter().any(is_key) {
        true => error!(NotFound, "no file has {key}"),
        false => {
            error!(NotFound, "{key} is a partition key, and no file has it; group by it instead")
        }
    }
}

fn check_room(table: &Table, bytes: u64) -> Result<()> {
    let limit = table.tail_options().max_result_bytes;
    ensure!(
        bytes <= limit,
        LimitExceeded,
        "the figures take more than max_result_bytes, {limit}; choose fewer columns"
    );
    Ok(())
}

/// The partitions of `files` by their values of `keys`, and the place of each file's among them.
fn by_partition(
    table: &Table,
    files: &[u32],
    keys: &[Vec<u8>],
) -> Result<(Vec<Group>, Vec<usize>)> {
    let folder = |file: &u32| table.files()[*file as usize].as_path().parent();
    let (mut is_key, mut runs) = (vec![files.is_empty(); keys.len()], Vec::new());
    // A key that folders spell in several letter cases is one key, as the first of them spells it.
    let mut spellings = HashMap::new();
    for run in files.chunk_by(|one, other| folder(one) == folder(other)) {
        let all = table.partition(run[0]);
        let value_of = |(key, is_key): (&Vec<u8>, &mut bool)| {
            let found = all.iter().rfind(|value| same_name(&value.name, key));
            *is_key |= found.is_some();
            PartitionValue { name: key.clone(), value: found.and_then(|it| it.value.clone()) }
        };
        let chosen = Vec::from_iter(keys.iter().zip(&mut is_key).map(value_of));
        let mut values = if keys.is_empty() { all.into() } else { chosen };
        for PartitionValue { name, .. } in &mut values {
            name.clone_from(spellings.entry(folded(name)).or_insert_with(|| name.clone()));
        }
        runs.push((values, run.len()));
    }
    for (key, is_key) in keys.iter().zip(is_key) {
        ensure!(is_key, NotFound, "no folder of the table has the partition key {}", Quoted(key));
    }
    // Whole numbers go by their size, so that `hour=9` comes before `hour=10`. NULL comes last.
    let rank = |PartitionValue { name, value }: &PartitionValue| {
        let number = value.as_ref().and_then(|it| str::from_utf8(it).ok()?.parse::<i64>().ok());
        (name.clone(), value.is_none(), number, value.clone())
    };
    let mut sorted = Vec::from_iter(0..runs.len());
    sorted.sort_by_cached_key(|&run| Vec::from_iter(runs[run].0.iter().map(rank)));
    let (mut groups, mut places) = (Vec::new(), vec![0; runs.len()]);
    for alike in sorted.chunk_by(|&one, &other| runs[one].0 == runs[other].0) {
        alike.iter().for_each(|&run| places[run] = groups.len());
        groups.push(Group { partition: runs[alike[0]].0.clone(), ..Group::default() });
    }
    let of_files = places.iter().zip(&runs).flat_map(|(&place, run)| vec![place; run.1]);
    Ok((groups, of_files.collect()))
}
