//! The schemas of a table's files, for a caller that must know the columns before it can state a query.

use std::collections::HashSet;
use std::sync::Arc;

use futures_util::stream::{self, StreamExt};

use super::indexed::Indexed;
use super::open::OpenFile;
use super::planner::schema_hash;
use super::{Job, Table};
use crate::Result;
use crate::memory::{Gather, Grow};
use crate::tail::Schema;

/// How many tails are being read at a time.
pub(super) const FILES_AT_ONCE: usize = 256;

/// What [`schemas`] has found.
#[derive(Clone, Default)]
pub struct Schemas {
    /// In no particular order. Files of one schema mostly share an entry.
    pub found: Vec<Schema>,
    /// Every listed file has one of these.
    pub is_complete: bool,
}

/// Finds the schemas of the files that the table's index covers, and of the newest `most_files`
/// of the others, whose tails it reads.
pub fn schemas(table: Arc<Table>, most_files: usize) -> Job<Schemas> {
    Job::new(move |io| find(io, table.clone(), most_files))
}

async fn find(io: super::job::Io, table: Arc<Table>, most_files: usize) -> Result<Schemas> {
    let index = Indexed::open(&io, &table, false).await?;
    let (mut found, mut unread, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
    for (number, file) in (0..).zip(table.files()) {
        let has_tail = table.extra(number).is_some_and(|extra| extra.tail.is_some());
        seen.try_reserve(1)?;
        match index.schema(number) {
            // The files of one page of the index share one schema, which its address stands for.
            Some(schema) if seen.insert(std::ptr::from_ref(schema).addr() as u128) => {
                found.try_push(schema.clone())?
            }
            None if file.length > 0 || has_tail => unread.try_push(number)?,
            _ => {}
        }
    }
    unread.sort_unstable_by_key(|&number| (table.files()[number as usize].modified_nanos, number));
    let newest = unread.drain(unread.len().saturating_sub(most_files)..).try_vec()?;
    let (io, table, mut seen) = (&io, &table, HashSet::new());
    let read = |number: u32| async move {
        let hashed = OpenFile::open(io, table, number)
            .await
            .and_then(|file| Result::Ok((schema_hash(&file.tail), file.tail.schema()?.clone())));
        hashed.map_err(|error| error.at(table.files()[number as usize].as_path()))
    };
    let mut reads = stream::iter(newest).map(read).buffer_unordered(FILES_AT_ONCE);
    while let Some((hash, schema)) = reads.next().await.transpose()? {
        seen.try_reserve(1)?;
        found.try_extend(seen.insert(hash).then_some(schema))?;
    }
    Ok(Schemas { found, is_complete: unread.is_empty() })
}
