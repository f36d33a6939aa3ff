//! The folders of Hive's transactional (ACID) tables, and which of them replace others.
//!
//! Each write leaves a `delta_FIRST_LAST` or `delete_delta_FIRST_LAST` folder, named for its write
//! ids. A compaction or an overwrite leaves a wider delta, or a `base_LAST` with all rows up to
//! that write. The folders that it replaces stay until Hive's cleaner removes them.

use std::cmp::Reverse;

use super::ListedFile;
use crate::Result;
use crate::sort::sort_by;

/// Hive pads write ids with zeros to this many digits.
const ID_DIGITS: usize = 7;
const BUCKET_PREFIX: &[u8] = b"bucket_";

/// The kind of an ACID folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum AcidPart {
    Base,
    Delta,
    /// Its records are not rows. Each names a row of another file that was deleted.
    DeleteDelta,
}

/// What the name of an ACID folder says.
#[derive(Clone, Copy)]
struct Name {
    part: AcidPart,
    first: u64,
    last: u64,
    /// A transaction leaves a delta for each of its statements. A compacted delta has no number.
    statement: Option<u64>,
    /// The transaction of the compaction that wrote it; 0 if the name has none.
    visibility: u64,
    /// An id longer than Hive's padding may as well be a date, as in `base_20240105`, so such a
    /// folder counts only if it holds Hive's bucket files.
    needs_buckets: bool,
}

impl Name {
    fn parse(name: &[u8]) -> Option<Self> {
        let kinds = [
            ("base_", AcidPart::Base),
            ("delta_", AcidPart::Delta),
            ("delete_delta_", AcidPart::DeleteDelta),
        ];
        let (rest, part) = kinds
            .into_iter()
            .find_map(|(prefix, part)| Some((name.strip_prefix(prefix.as_bytes())?, part)))?;
        let rest = str::from_utf8(rest).ok()?;
        let (rest, visibility) = rest.split_once("_v").unwrap_or((rest, "0"));
        let (first, last, statement) = match (part, &rest.split('_').collect::<Vec<_>>()[..]) {
            (AcidPart::Base, &[last]) => ("0", last, None),
            (AcidPart::Base, _) => return None,
            (_, &[first, last]) => (first, last, None),
            (_, &[first, last, statement]) => (first, last, Some(statement.parse().ok()?)),
            _ => return None,
        };
        (last.len() >= ID_DIGITS).then_some(Self {
            part,
            first: first.parse().ok()?,
            last: last.parse().ok()?,
            statement,
            visibility: visibility.parse().ok()?,
            needs_buckets: last.len() > ID_DIGITS,
        })
    }
}

/// The kind of the innermost ACID folder in the path of a file.
pub(super) fn part_of(path: &[u8]) -> Option<AcidPart> {
    let mut names = path.rsplit(|&byte| byte == b'/');
    let is_bucket = names.next()?.starts_with(BUCKET_PREFIX);
    let name = names.filter_map(Name::parse).find(|name| is_bucket || !name.needs_buckets)?;
    Some(name.part)
}

pub(super) struct Folder {
    /// It ends in a slash.
    path: Vec<u8>,
    parent_length: usize,
    name: Name,
}

impl Folder {
    /// `None` unless the last name of `path` is that of an ACID folder.
    pub(super) fn at(path: &[u8]) -> Option<Self> {
        let parent_length = memchr::memrchr(b'/', path).map_or(0, |slash| slash + 1);
        let name = Name::parse(&path[parent_length..])?;
        Some(Self { path: [path, b"/"].concat(), parent_length, name })
    }

    fn parent(&self) -> &[u8] {
        &self.path[..self.parent_length]
    }
}

/// Marks those of `files`, which are sorted by path, that Hive's readers pass over once every write
/// is committed.
pub(super) fn mark_superseded(mut folders: Vec<Folder>, files: &mut [ListedFile]) -> Result<()> {
    folders.retain(|folder| {
        !folder.name.needs_buckets
            || !starting_with(files, &[&folder.path, BUCKET_PREFIX].concat()).is_empty()
    });
    // In each partition, a folder comes after every folder that can replace it.
    let order = |Name { part, first, last, statement, visibility, .. }| {
        (part != AcidPart::Base, first, Reverse(last), statement, part, Reverse(visibility))
    };
    sort_by(&mut folders, |one, other| {
        (one.parent(), order(one.name)).cmp(&(other.parent(), order(other.name)))
    })?;
    for partition in folders.chunk_by(|one, other| one.parent() == other.parent()) {
        let mut kept = partition[0].name;
        if kept.part == AcidPart::Base {
            mark_originals(partition[0].parent(), files);
        }
        for Folder { path, name, .. } in &partition[1..] {
            if name.last > kept.last || is_beside(*name, kept) {
                kept = *name;
            } else {
                starting_with(files, path).iter_mut().for_each(|file| file.is_superseded = true);
            }
        }
    }
    Ok(())
}

/// Whether `delta` holds another share of the same writes as `kept`: their deletes, or the rows of
/// another statement.
fn is_beside(delta: Name, kept: Name) -> bool {
    kept.part != AcidPart::Base
        && (delta.first, delta.last) == (kept.first, kept.last)
        && delta.statement.is_some() == kept.statement.is_some()
        && (delta.statement, delta.part) != (kept.statement, kept.part)
}

/// Marks the files that a partition had before its table became transactional. Any base holds them.
fn mark_originals(partition: &[u8], files: &mut [ListedFile]) {
    for file in starting_with(files, partition) {
        let rest = &file.path[partition.len()..];
        file.is_superseded |= !rest.contains(&b'/') || rest.starts_with(b"HIVE_UNION_SUBDIR_");
    }
}

fn starting_with<'a>(files: &'a mut [ListedFile], prefix: &[u8]) -> &'a mut [ListedFile] {
    let start = files.partition_point(|file| &file.path[..] < prefix);
    let count = files[start..].partition_point(|file| file.path.starts_with(prefix));
    &mut files[start..start + count]
}
