//! Takes a census of whatever a path stands for.

use std::path::Path;
use std::sync::Arc;

use orcmeta::table::Table;
use orcmeta::table::census::{self, Census, Question};
use orcmeta::tail::Options;

use crate::index::{self, IndexPlace};
use crate::perform::{Answers, Perform};
use crate::plan::{PlanError, blame};
use crate::whereabouts::Whereabouts;
use crate::{list, resolve};

/// Answers `question` for a file, a folder, an S3 object or prefix, or a pattern.
pub fn census(
    path: &Path,
    question: Question,
    index: &IndexPlace,
    options: Options,
) -> Result<Census, PlanError> {
    let path = resolve(path)?;
    let listing = list(&path, |_| true);
    let is_one_file = matches!(&listing.files[..], [only] if only.as_path() == path);
    let mut table = Table::of_files(listing.into_files()?)?;
    table.index = index::location(&path, index)?.filter(|_| !is_one_file);
    table.options = options;
    Whereabouts::of(&path)?.give_partitions(&mut table)?;
    census_of(table, question, None)
}

/// The same for a table that the caller has listed, and whose reads its `performer` may do.
pub fn census_of(
    table: Table,
    question: Question,
    performer: Option<Arc<Perform>>,
) -> Result<Census, PlanError> {
    let (table, mut answers) = (Arc::new(table), Answers::default());
    answers.performer = performer;
    answers.replay(census::census(table.clone(), question)).map_err(|error| blame(error, &table))
}
