//! The partition values of a table's files, and what they alone say of a predicate.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use super::Table;
use super::names::{Names, same_name};
use crate::Result;
use crate::memory::{Gather, Grow, reserve};
use crate::plan::prune::{Constant, Leaf, Operand, PartitionJudge, Program, Zones};
use crate::plan::{PartitionValue, Predicate, Reason, TableColumn, Verdict};

/// The folder name that Hive gives the partition of NULL.
const NULL_VALUE: &[u8] = b"__HIVE_DEFAULT_PARTITION__";

/// The values of the `key=value` folders on the way to the file at `path`, without Hive's escapes.
pub fn partition_values(path: &[u8]) -> Vec<PartitionValue> {
    values_in(folder_of(path))
}

fn folder_of(path: &[u8]) -> &[u8] {
    &path[..memchr::memrchr(b'/', path).unwrap_or(0)]
}

fn values_in(folder: &[u8]) -> Vec<PartitionValue> {
    let value = |name: &[u8]| {
        let (key, value) = name.split_at(memchr::memchr(b'=', name).filter(|&at| at > 0)?);
        let value = Some(&value[1..]).filter(|&value| value != NULL_VALUE).map(unescaped);
        Some(PartitionValue { name: unescaped(key), value })
    };
    folder.split(|&byte| byte == b'/').filter_map(value).collect()
}

/// Hive writes the bytes that a path cannot hold as `%` and two hexadecimal digits.
fn unescaped(text: &[u8]) -> Vec<u8> {
    percent_encoding::percent_decode(text).collect()
}

impl Table {
    /// The partition values of file `number`.
    pub fn partition(&self, number: u32) -> Cow<'_, [PartitionValue]> {
        match self.extra(number).and_then(|extra| extra.partition.as_deref()) {
            Some(given) => given.into(),
            None => partition_values(&self.files()[number as usize].path).into(),
        }
    }
}

/// What the values of one partition say of a query. Most partitions share theirs with many others.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) struct Outcome {
    /// For each of the query's names, whether it is a key of the partition.
    pub is_key: Vec<bool>,
    /// The verdict of each term on a key, by the term's place in the predicate.
    verdicts: Vec<(usize, Verdict)>,
}

impl Outcome {
    fn of(
        values: &[PartitionValue],
        names: &Names,
        leaves: &[Leaf<'_>],
        judge: &mut PartitionJudge,
    ) -> Result<Self> {
        // Of two folders with one key, the inner one counts.
        let value_of = |steps: &[Vec<u8>]| match steps {
            [name] => values.iter().rfind(|value| same_name(&value.name, name)),
            _ => None,
        };
        crate::cancel::check()?;
        let found = names.iter().map(|name| value_of(&name.steps)).try_vec()?;
        let mut verdicts = Vec::new();
        for leaf in leaves {
            let number = names.of_term(leaf.index);
            if let Some(PartitionValue { value, .. }) = found[number] {
                let verdict = judge.verdict(leaf, value.as_deref(), names[number].value_type);
                verdicts
                    .try_push((leaf.index, verdict.map_err(|error| error.within(leaf.name))?))?;
            }
        }
        Ok(Self { is_key: found.iter().map(Option::is_some).try_vec()?, verdicts })
    }

    /// What `leaf` comes to, if it tests a key of the partition.
    pub fn constant(&self, leaf: &Leaf<'_>) -> Option<Constant> {
        let found = self.verdicts.binary_search_by_key(&leaf.index, |(term, _)| *term);
        Some(match self.verdicts[found.ok()?].1 {
            Verdict::None => leaf.constant(Verdict::None, Reason::OutsidePartition),
            verdict => leaf.constant(verdict, Reason::WithinPartition),
        })
    }

    /// The predicate, with every term on a column of the files unknown.
    pub fn program(&self, predicate: &Predicate) -> Result<Program> {
        Program::bind(predicate, None, |leaf| {
            let unknown = || leaf.unknown(Reason::NoStatistics);
            Ok((self.constant(leaf).map_or_else(unknown, Operand::Constant), None))
        })
    }

    fn may_match(&self, predicate: &Predicate) -> Result<bool> {
        Ok(self.program(predicate)?.verdict(Zones::new(&[]), 0)? != Verdict::None)
    }
}

/// The [`Outcome`] of each file of a table.
pub(super) struct Partitions {
    /// The distinct outcomes, each with whether it lets any row match.
    outcomes: Vec<(Arc<Outcome>, bool)>,
    by_file: Vec<u32>,
    /// Some path has two folders of one key.
    pub repeats_key: bool,
}

impl Partitions {
    pub fn of(table: &Table, names: &Names, predicate: &Predicate) -> Result<Self> {
        let (leaves, mut judge) = (predicate.leaves()?.try_vec()?, PartitionJudge::default());
        let (mut this, mut known) = (
            Self { outcomes: Vec::new(), by_file: Vec::new(), repeats_key: false },
            HashMap::new(),
        );
        reserve(&mut this.by_file, table.files().len())?;
        let (mut bytes, limit) = (0, table.tail_options().max_result_bytes);
        let mut last: Option<(&[u8], u32)> = None;
        for (number, file) in (0..).zip(table.files()) {
            let is_given = table.extra(number).is_some_and(|extra| extra.partition.is_some());
            let folder = Some(folder_of(&file.path)).filter(|_| !is_given);
            let id = match last.filter(|(before, _)| Some(*before) == folder) {
                Some((_, id)) => id,
                None => {
                    let values = table.partition(number);
                    let is_repeated = |at: usize| {
                        values[..at].iter().any(|outer| same_name(&outer.name, &values[at].name))
                    };
                    this.repeats_key |= table.is_partial && (1..values.len()).any(is_repeated);
                    let outcome = Outcome::of(&values, names, &leaves, &mut judge)?;
                    match known.get(&outcome) {
                        Some(&id) => id,
                        None => {
                            bytes +=
                                (outcome.is_key.len() + size_of_val(&*outcome.verdicts)) as u64;
                            crate::ensure!(
                                bytes <= limit,
                                LimitExceeded,
                                "the verdicts on the partitions take more than max_result_bytes, {limit}"
                            );
                            let outcome = Arc::new(outcome);
                            this.outcomes
                                .try_push((outcome.clone(), outcome.may_match(predicate)?))?;
                            known.try_reserve(1)?;
                            *known.entry(outcome).or_insert(this.outcomes.len() as u32 - 1)
                        }
                    }
                }
            };
            last = folder.map(|folder| (folder, id));
            this.by_file.push(id);
        }
        Ok(this)
    }

    /// A number that files share if their outcomes are equal.
    pub fn id(&self, file: u32) -> u32 {
        self.by_file[file as usize]
    }

    pub fn outcome(&self, file: u32) -> &Outcome {
        &self.outcomes[self.id(file) as usize].0
    }

    /// Whether the file's partition values leave any of its rows a chance to match.
    pub fn may_match(&self, file: u32) -> bool {
        self.outcomes[self.id(file) as usize].1
    }

    /// Whether the query's name with this number is a key of every file's partition.
    pub fn is_key_everywhere(&self, name: usize) -> bool {
        self.outcomes.iter().all(|(outcome, _)| outcome.is_key[name])
    }

    /// Whether the query's name with this number is a key of any partition.
    pub fn is_key(&self, name: usize) -> bool {
        self.outcomes.iter().any(|(outcome, _)| outcome.is_key[name])
    }
}

/// Tells a listing which folders cannot hold a match, so that it need not open them.
pub struct FolderFilter {
    predicate: Arc<Predicate>,
    names: Names,
    /// The judge, and whether a folder has been refused.
    state: Mutex<(PartitionJudge, bool)>,
}

impl FolderFilter {
    pub fn new(predicate: Arc<Predicate>, columns: &[TableColumn]) -> Result<Self> {
        let predicate = predicate.with_lists()?.map_or(predicate, Arc::new);
        let names = Names::of_predicate(&predicate, columns)?;
        Ok(Self { predicate, names, state: Mutex::default() })
    }

    /// False if the `key=value` folders in `folder` rule out every row beneath it.
    pub fn keeps(&self, folder: &[u8]) -> bool {
        let (judge, has_refused) = &mut *self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let mut may_match = || {
            let leaves = self.predicate.leaves()?.try_vec()?;
            let outcome = Outcome::of(&values_in(folder), &self.names, &leaves, judge)?;
            Result::Ok(outcome.verdicts.is_empty() || outcome.may_match(&self.predicate)?)
        };
        // The planner reports whatever is wrong with the predicate.
        let keeps = may_match().unwrap_or(true);
        *has_refused |= !keeps;
        keeps
    }

    /// Whether it has refused any folder, which makes the listing [partial](Table::is_partial).
    pub fn has_refused(&self) -> bool {
        self.state.lock().unwrap_or_else(PoisonError::into_inner).1
    }
}
