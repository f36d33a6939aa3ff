//! Finding a column by name, path or Iceberg field id.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};

use xxhash_rust::xxh3::xxh3_64;

use super::{Column, Schema, TypeKind};
use crate::memory::{MAX_NAME_BYTES, check_name};
use crate::{Quoted, Result, Status, ensure, error};

/// How many lookups scan the columns before an index is built. A few scans cost less than building
/// it.
const SCANS_BEFORE_INDEX: u32 = 8;
/// The most field names in a dotted path.
const MAX_STEPS: usize = 4096;
const ACID_FIELDS: [&str; 6] =
    ["operation", "originalTransaction", "bucket", "rowId", "currentTransaction", "row"];

/// A sorted list of numbers, each with a key in its high 32 bits and a column id in its low 32.
type Index = OnceLock<Vec<u64>>;

#[derive(Default)]
pub(super) struct Indexes {
    scans: AtomicU32,
    by_name: Index,
    by_field_id: Index,
    has_field_ids: OnceLock<bool>,
}

impl Indexes {
    pub(super) const BYTES_PER_COLUMN: usize = 2 * size_of::<u64>();
}

/// A name as it is compared where letter case does not count.
pub(crate) fn folded(name: &[u8]) -> String {
    String::from_utf8_lossy(name).to_lowercase()
}

fn name_key(parent: u32, name: &[u8]) -> u32 {
    let is_folded = name.iter().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase());
    // A name that no caller could give is matched only exactly, which spares a copy of it.
    let hash = if is_folded || name.len() > MAX_NAME_BYTES {
        xxh3_64(name)
    } else {
        xxh3_64(folded(name).as_bytes())
    };
    hash as u32 ^ parent
}

impl Schema {
    /// The columns whose `key_of` is `key`.
    fn indexed<'a>(
        &'a self,
        index: &'a Index,
        key_of: fn(Column<'_>) -> Option<u32>,
        key: u32,
    ) -> Result<impl Iterator<Item = Column<'a>> + Clone> {
        let index = match index.get() {
            Some(index) => index,
            None => {
                let pair = |column| Some(u64::from(key_of(column)?) << 32 | u64::from(column.id()));
                let mut pairs = Vec::new();
                pairs.try_reserve_exact(self.len())?;
                pairs.extend(self.columns(0).filter_map(pair));
                pairs.sort_unstable();
                index.get_or_init(|| pairs)
            }
        };
        let from = index.partition_point(|pair| pair >> 32 < key.into());
        let pairs = index[from..].iter().take_while(move |&pair| pair >> 32 == key.into());
        Ok(pairs.map(|&pair| self.at(pair as u32)))
    }

    /// The column at a dotted path from the root, such as `address.city` or `tags._elem`.
    ///
    /// Backticks or double quotes enclose a name that holds dots, and are doubled inside it. A path
    /// that leads nowhere is tried once more as the plain name of a top-level field.
    pub fn find(&self, path: &[u8]) -> Result<Column<'_>> {
        let root = self.column(0)?;
        if path.is_empty() {
            return Ok(root);
        }
        let nested = split_path(path)
            .and_then(|names| names.iter().try_fold(root, |parent, name| parent.child(name)));
        match nested {
            Err(error) if error.status() != Status::Ambiguous && !error.is_setback() => {
                root.child(path).map_err(|other| if other.is_setback() { other } else { error })
            }
            found => found,
        }
    }

    /// The column whose `iceberg.id` attribute is `field_id`.
    pub fn find_field_id(&self, field_id: i32) -> Result<Column<'_>> {
        let key_of = |column: Column<'_>| column.field_id().map(|id| id as u32);
        let found = only(
            self.indexed(&self.0.indexes.by_field_id, key_of, field_id as u32)?,
            "that Iceberg field id",
        )?;
        found.ok_or_else(|| error!(NotFound, "no column has the Iceberg field id {field_id}"))
    }

    /// Whether any of the table's own top-level columns has an Iceberg field id.
    pub(crate) fn has_field_ids(&self) -> bool {
        let has_any = |table: Column<'_>| table.children().any(|field| field.field_id().is_some());
        *self.0.indexes.has_field_ids.get_or_init(|| self.user_columns().is_ok_and(has_any))
    }

    /// The struct that holds the table's own columns: the root, or in an ACID file its last field.
    pub(crate) fn user_columns(&self) -> Result<Column<'_>> {
        let root = self.column(0)?;
        if self.is_acid() { self.column(root.child_ids()[ACID_FIELDS.len() - 1]) } else { Ok(root) }
    }

    /// Whether the root has the six fields of Hive's transactional files; user columns are under
    /// `row`.
    pub fn is_acid(&self) -> bool {
        self.column(0).is_ok_and(|root| {
            root.child_ids().len() == ACID_FIELDS.len()
                && root
                    .children()
                    .zip(ACID_FIELDS)
                    .all(|(field, name)| field.name().eq_ignore_ascii_case(name.as_bytes()))
        })
    }
}

impl Column<'_> {
    /// The child with this name: an exact match, or else the only one in another letter case.
    /// A list's child is `_elem`, a map's are `_key` and `_value`, and a union's are numbered.
    pub fn child(self, name: &[u8]) -> Result<Self> {
        let is = |word: &str| name.eq_ignore_ascii_case(word.as_bytes());
        let nth = |position: usize| self.child_ids().get(position).map(|&id| self.schema.at(id));
        let found = match self.kind() {
            TypeKind::Struct => self.field(name)?,
            TypeKind::List if is("_elem") => nth(0),
            TypeKind::Map if is("_key") => nth(0),
            TypeKind::Map if is("_value") => nth(1),
            TypeKind::List | TypeKind::Map => None,
            _ => str::from_utf8(name).ok().and_then(|number| number.parse().ok()).and_then(nth),
        };
        found.ok_or_else(|| match self.id() {
            0 => error!(NotFound, "there is no column {}", Quoted(name)),
            _ => {
                error!(
                    NotFound,
                    "there is no column {} in {}",
                    Quoted(name),
                    Quoted(&self.shown_path())
                )
            }
        })
    }

    fn field(self, name: &[u8]) -> Result<Option<Self>> {
        let indexes = &self.schema.0.indexes;
        if indexes.by_name.get().is_none()
            && indexes.scans.fetch_add(1, Ordering::Relaxed) < SCANS_BEFORE_INDEX
        {
            return best_match(self.child_ids().iter().map(|&id| self.schema.at(id)), name);
        }
        let key_of = |column: Column<'_>| Some(name_key(column.parent()?.id(), column.name()));
        let candidates =
            self.schema.indexed(&indexes.by_name, key_of, name_key(self.id(), name))?;
        best_match(candidates.filter(|column| column.node.parent == self.id()), name)
    }

    /// Its `iceberg.id` attribute.
    pub fn field_id(self) -> Option<i32> {
        let (_, value) = self.attributes().find(|(key, _)| *key == b"iceberg.id")?;
        str::from_utf8(value).ok()?.parse().ok()
    }

    /// Whether it is a struct whose fields are all `_colN`, as Hive wrote before it stored real
    /// names. Such fields correspond to a table's columns by position.
    pub fn is_positional(self) -> bool {
        self.node.is_positional
    }
}

fn best_match<'a>(
    candidates: impl Iterator<Item = Column<'a>> + Clone,
    name: &[u8],
) -> Result<Option<Column<'a>>> {
    if let Some(exact) =
        only(candidates.clone().filter(|column| column.name() == name), Quoted(name))?
    {
        return Ok(Some(exact));
    }
    if name.len() > MAX_NAME_BYTES {
        return Ok(None);
    }
    let wanted = folded(name);
    let same = |column: &Column<'_>| match column.name() {
        ascii if ascii.is_ascii() => ascii.eq_ignore_ascii_case(wanted.as_bytes()),
        other => {
            other.len() <= MAX_NAME_BYTES
                && str::from_utf8(other).is_ok()
                && folded(other) == wanted
        }
    };
    only(candidates.filter(same), Quoted(name))
}

fn only<'a>(
    mut matches: impl Iterator<Item = Column<'a>>,
    what: impl std::fmt::Display,
) -> Result<Option<Column<'a>>> {
    match (matches.next(), matches.next()) {
        (Some(one), Some(two)) => Err(error!(
            Ambiguous,
            "{what} matches both {} (column {}) and {} (column {})",
            Quoted(one.name()),
            one.id(),
            Quoted(two.name()),
            two.id()
        )),
        (found, _) => Ok(found),
    }
}

/// The field names in a dotted path, without their quotes.
pub(crate) fn split_path(path: &[u8]) -> Result<Vec<Vec<u8>>> {
    check_name(path, "a column's path")?;
    let (mut names, mut name, mut quote) = (Vec::new(), Vec::new(), None);
    let mut bytes = path.iter().copied().peekable();
    while let Some(byte) = bytes.next() {
        match (quote, byte) {
            (None, b'.') => {
                names.push(std::mem::take(&mut name));
                ensure!(
                    names.len() < MAX_STEPS,
                    LimitExceeded,
                    "a column's path has more than {MAX_STEPS} names"
                );
            }
            (None, b'`' | b'"') if name.is_empty() => quote = Some(byte),
            (Some(open), _) if open == byte && bytes.next_if_eq(&open).is_none() => quote = None,
            _ => name.push(byte),
        }
    }
    ensure!(quote.is_none(), InvalidArgument, "the path {} has an unclosed quote", Quoted(path));
    names.push(name);
    Ok(names)
}
