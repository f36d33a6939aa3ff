//! Finds the data files that paths stand for, wherever they are stored.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use orcmeta::table::listing::{self, Collector, ListedFile, Listing, is_data, is_marker};
use orcmeta::{Quoted, Result, Status, ensure, error};

use crate::path::{bytes, resolve};
use crate::pattern::Wildcards;
use crate::{Interrupt, cores, s3};

/// More threads would only wait for the kernel's locks.
const MAX_THREADS: usize = 16;

pub(crate) type KeepFolder<'a> = dyn Fn(&[u8]) -> bool + Sync + 'a;
type ListFolder<'a> = dyn Fn(&Path, &KeepFolder<'_>) -> Result<Listing> + 'a;

/// Lists the data files at or under `path`: a file, a folder, an S3 object or prefix, or a pattern
/// with wildcards. A path is a pattern only if nothing has that very name.
///
/// `keep_folder` is given the path of each folder beneath, and what it refuses is left out. Every
/// failure is reported in the listing, with its place.
pub fn list(path: &Path, keep_folder: impl Fn(&[u8]) -> bool + Sync) -> Listing {
    let listed = resolve(path).and_then(|path| {
        let listing = list_exactly(&path, &keep_folder)?;
        let is_absent = matches!(&listing.unreadable[..], [(place, error)]
            if place == bytes(&path) && error.status() == Status::NotFound);
        let matches = is_absent.then(|| list_pattern(&path, &keep_folder, &list_exactly));
        matches.flatten().unwrap_or(Ok(listing))
    });
    listed.unwrap_or_else(|error| Listing::failed(bytes(path), error))
}

/// The folder `path` as the paths in its listing begin, which is how an index must be told it.
pub fn folder_as_listed(path: &Path) -> Result<Vec<u8>> {
    let path = resolve(path)?;
    Ok(if s3::is_url(&path) { s3::folder_url(&path)?.into() } else { bytes(&path).into() })
}

fn list_exactly(path: &Path, keep_folder: &KeepFolder<'_>) -> Result<Listing> {
    if s3::is_url(path) {
        return Ok(s3::list(path, keep_folder));
    }
    listing::list(path, cores().min(MAX_THREADS), keep_folder)
}

/// If `path` has wildcards and is no local folder: the folder before them, as its listing spells it.
pub(crate) fn pattern_folder(path: &Path) -> Result<Option<Vec<u8>>> {
    let pattern = Wildcards::parse(path.to_str().unwrap_or_default()).ok().flatten();
    pattern.filter(|_| !path.is_dir()).map(|pattern| Ok(root_of(&pattern)?.into())).transpose()
}

fn root_of(pattern: &Wildcards) -> Result<String> {
    Ok(match pattern.folder.as_ref() {
        url if s3::is_url(Path::new(url)) => s3::folder_url(Path::new(url))?,
        "" => "./".to_owned(),
        folder => folder.to_owned(),
    })
}

/// The files that `path` matches, or `None` if it has no wildcards. `list_folder` lists the folder
/// before the first of them, whose path ends in a slash, and leaves out what its second argument refuses.
pub fn list_pattern(
    path: &Path,
    keep_folder: &KeepFolder<'_>,
    list_folder: &ListFolder<'_>,
) -> Option<Result<Listing>> {
    let pattern = Wildcards::parse(path.to_str()?).transpose()?;
    Some(pattern.and_then(|pattern| list_matches(&pattern, keep_folder, list_folder)))
}

fn list_matches(
    pattern: &Wildcards,
    keep_folder: &KeepFolder<'_>,
    list_folder: &ListFolder<'_>,
) -> Result<Listing> {
    let root = root_of(pattern)?;
    let has_refused = AtomicBool::new(false);
    let keep = |folder: &[u8]| {
        let may_match = pattern.may_match_under(beneath(folder, &root));
        let is_refused = may_match && !keep_folder(folder);
        has_refused.fetch_or(is_refused, Relaxed);
        may_match && !is_refused
    };
    let mut listing = list_folder(root.as_ref(), &keep)?;
    // Many files and many braces take long, which is wasted once the caller has gone.
    let is_match = |file: &ListedFile| pattern.matches(beneath(&file.path, &root));
    listing.files.retain(|file| Interrupt::check().is_ok() && is_match(file));
    Interrupt::check()?;
    listing.unreadable.retain(|(place, _)| pattern.may_match_under(beneath(place, &root)));
    // Files that match may lie in a folder that the caller refused.
    let may_have_matches = listing != Listing::default() || has_refused.into_inner();
    ensure!(may_have_matches, NotFound, "no data file matches this pattern");
    Ok(listing)
}

/// What follows the folder `root` in `path`.
fn beneath<'a>(path: &'a [u8], root: &str) -> &'a [u8] {
    path.get(root.len()..).unwrap_or_default()
}

/// The one file among the `matches` of the pattern `path`, if it has any.
pub fn only_match(path: &Path, matches: Listing) -> Result<Option<ListedFile>> {
    let mut files = matches.into_files()?;
    if let [first, _, ..] = &files[..] {
        let (count, first) = (files.len(), Quoted(&first.path));
        let advice = format_args!("where one is wanted; name one, such as {first}");
        return Err(error!(Ambiguous, "the pattern matches {count} files {advice}").at(path));
    }
    Ok(files.pop())
}

/// The paths to look at. A shell's `table/*` also names markers and hidden folders such as
/// `_temporary`, which are passed over; a path that is named alone is meant.
pub fn named(paths: &[PathBuf]) -> impl Iterator<Item = &PathBuf> {
    let is_litter = |path: &Path| {
        let name = path.file_name().map(|name| name.as_encoded_bytes());
        name.is_some_and(|name| is_marker(name) || !is_data(name) && path.is_dir())
    };
    paths.iter().filter(move |path| paths.len() == 1 || !is_litter(path))
}

/// The listings of the [`named`] paths, one after the other. A file that several paths lead to is
/// listed once, and an ACID folder supersedes those of other paths too.
pub fn list_all(paths: &[PathBuf]) -> Result<Listing> {
    list_all_by(paths, |path| list(path, |_| true))
}

/// The same for a caller with its own way to `list` a path, such as a server.
pub fn list_all_by(paths: &[PathBuf], list: impl Fn(&Path) -> Listing) -> Result<Listing> {
    let mut all = Listing::default();
    for Listing { files, unreadable } in named(paths).map(|path| list(path)) {
        all.files.extend(files);
        all.unreadable.extend(unreadable);
    }
    if paths.len() > 1 {
        drop_repeats(&mut all.files);
        supersede_across_paths(&mut all.files)?;
    }
    Ok(all)
}

fn drop_repeats(files: &mut Vec<ListedFile>) {
    let mut sightings = HashMap::<_, usize>::new();
    files
        .iter()
        .filter_map(|file| file.node)
        .for_each(|node| *sightings.entry(node).or_default() += 1);
    let mut seen = HashSet::new();
    files.retain(|file| {
        // Hard links share an inode and are files of their own, so only the real path can tell.
        let is_suspect = file.node.is_some_and(|node| sightings[&node] > 1);
        let real = is_suspect.then(|| fs::canonicalize(file.as_path()).ok()).flatten();
        seen.insert(real.unwrap_or_else(|| file.as_path().to_owned()))
    });
}

fn supersede_across_paths(files: &mut [ListedFile]) -> Result<()> {
    let in_acid_folders = files.iter().filter(|file| file.acid_part().is_some());
    let folders: HashSet<_> =
        in_acid_folders.flat_map(|file| file.as_path().ancestors().skip(1)).collect();
    if folders.is_empty() {
        return Ok(());
    }
    let mut collector = Collector::default();
    folders.into_iter().for_each(|folder| collector.folder(bytes(folder)));
    files.iter().try_for_each(|file| collector.file(file.clone()))?;
    let together = collector.finish(|_| Ok(None))?.files;
    let superseded: HashSet<_> =
        together.iter().filter(|file| file.is_superseded).map(ListedFile::as_path).collect();
    for file in files {
        file.is_superseded |= superseded.contains(file.as_path());
    }
    Ok(())
}
