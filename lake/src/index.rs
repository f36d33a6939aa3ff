//! Finds and refreshes the index of a table at a path.

use std::ffi::OsStr;
use std::mem::take;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use orcmeta::table::index::{self, Location, Options, Report};
use orcmeta::{Result, Status, error};

use crate::listing::pattern_folder;
use crate::{PlanError, folder_as_listed, list, resolve, run};

/// Where a table's index is kept.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum IndexPlace {
    /// `TABLE/_orcmeta`, if there is one. For a pattern, `TABLE` is the folder before its first wildcard.
    #[default]
    Usual,
    /// This folder or S3 prefix.
    At(PathBuf),
    /// No index is used.
    Nowhere,
}

/// Where the index of the table at `path` is, unless none is to be used.
pub fn location(path: &Path, place: &IndexPlace) -> Result<Option<Location>> {
    let table = pattern_folder(path)?.map_or_else(|| folder_as_listed(path), Ok)?;
    let usual = Location::within(&table);
    Ok(match place {
        IndexPlace::Usual => Some(usual),
        IndexPlace::At(at) => Some(Location { folder: folder_as_listed(at)?.into(), ..usual }),
        IndexPlace::Nowhere => None,
    })
}

/// Builds the index of the table in the folder or S3 prefix `path`, or brings it up to date.
///
/// `progress` is called whenever the options' progress may have changed. A file, a pattern, or a
/// column that no file has is a [`PlanError::Query`].
pub fn refresh_index(
    path: &Path,
    place: &IndexPlace,
    options: &Options,
    mut progress: impl FnMut(),
) -> std::result::Result<(Location, Report), PlanError> {
    let path = resolve(path)?;
    let mut listing = list(&path, |_| true);
    let is_file = matches!(&listing.files[..], [only] if only.as_path() == path);
    // What cannot be looked at stays out of the index, and fails the plans that need it.
    let unreadable =
        if listing.files.is_empty() { Vec::new() } else { take(&mut listing.unreadable) };
    let (files, is_table) = (listing.into_files()?, !is_file && pattern_folder(&path)?.is_none());
    let location = location(&path, place)?.filter(|_| is_table).ok_or_else(|| {
        let error = error!(InvalidArgument, "an index describes a whole table; name its folder");
        PlanError::Query(error.at(&path))
    })?;
    let report = run(index::refresh(&location, files, options), |_| progress());
    // A missing bucket or folder is `NotFound` too, and is told from a missing column by its path.
    let mut report = report.map_err(|error| match error.status() {
        Status::NotFound if error.to_string() == error.reason() => PlanError::Query(error),
        _ => PlanError::Table(error),
    })?;
    report.unreadable += unreadable.len() as u64;
    let blamed =
        unreadable.into_iter().map(|(path, error)| error.at(Path::new(OsStr::from_bytes(&path))));
    report.problems.extend(blamed.take(16));
    Ok((location, report))
}
