//! The schemas of a table's files, for a caller that must know the columns before it can state a
//! query.

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::stream::{self, StreamExt};

use super::indexed::Indexed;
use super::open::OpenFile;
use super::planner::schema_hash;
use super::{Job, Table};
use crate::Result;
use crate::memory::{Gather, Grow, filled};
use crate::sort::sort_by_key;
use crate::tail::Schema;

/// How many tails are being read at a time.
pub(super) const FILES_AT_ONCE: usize = 256;

/// What [`schemas`] has found.
#[derive(Clone, Default)]
pub struct Schemas {
    /// In no particular order. Files of one schema mostly share an entry.
    pub found: Vec<Schema>,
    /// For each listed file, the place of its schema in `found`, unless it was not looked at.
    pub of_files: Vec<Option<u32>>,
    /// Every listed file has one of these.
    pub is_complete: bool,
}

impl Schemas {
    /// Notes the schema of file `number`, which is asked for only if `key` is not among `places`
    /// yet.
    fn note<'a>(
        &mut self,
        number: u32,
        (places, key): (&mut HashMap<u128, u32>, u128),
        schema: impl FnOnce() -> Result<&'a Schema>,
    ) -> Result<()> {
        places.try_reserve(1)?;
        let place = *places.entry(key).or_insert(self.found.len() as u32);
        if place as usize == self.found.len() {
            self.found.try_push(schema()?.clone())?;
        }
        self.of_files[number as usize] = Some(place);
        Ok(())
    }
}

/// Finds the schemas of the files that the table's index covers, and of the newest `most_files`
/// of the others, whose tails it reads.
pub fn schemas(table: Arc<Table>, most_files: usize) -> Job<Schemas> {
    Job::new(move |io| find(io, table.clone(), most_files))
}

async fn find(io: super::job::Io, table: Arc<Table>, most_files: usize) -> Result<Schemas> {
    let index = Indexed::open(&io, &table, false).await?;
    let mut all = Schemas { of_files: filled(None, table.files().len())?, ..Schemas::default() };
    let (mut unread, mut places) = (Vec::new(), HashMap::new());
    for (number, file) in (0..).zip(table.files()) {
        let has_tail = table.extra(number).is_some_and(|extra| extra.tail.is_some());
        match index.schema(number) {
            // The files of one page of the index share one schema, which its address stands for.
            Some(schema) => {
                let address = std::ptr::from_ref(schema).addr() as u128;
                all.note(number, (&mut places, address), || Ok(schema))?
            }
            None if file.length > 0 || has_tail => unread.try_push(number)?,
            None => {}
        }
    }
    sort_by_key(&mut unread, |&number| table.files()[number as usize].age_key())?;
    let newest = unread.drain(unread.len().saturating_sub(most_files)..).try_vec()?;
    let (io, table, mut places) = (&io, &table, HashMap::new());
    let read = |number| async move { (number, OpenFile::open(io, table, number).await) };
    let mut reads = stream::iter(newest).map(read).buffer_unordered(FILES_AT_ONCE);
    while let Some((number, file)) = reads.next().await {
        let noted = file.and_then(|OpenFile { tail, .. }| {
            all.note(number, (&mut places, schema_hash(&tail)), || tail.schema())
        });
        noted.map_err(|error| error.at(table.files()[number as usize].as_path()))?;
    }
    Ok(Schemas { is_complete: unread.is_empty(), ..all })
}
