//! Walks a local folder.
//!
//! The real folders are walked first, and symbolic links are followed afterwards, in order of path,
//! to whatever has not been seen. So each file is listed once, under the same path whatever the
//! number of threads. Hard links are files of their own, as they are to every engine.

use std::cell::RefCell;
use std::collections::HashSet;
use std::fs::{self, DirEntry, Metadata};
use std::io::{self, ErrorKind};
use std::mem::take;
use std::ops::ControlFlow::Continue;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::names::{flushed_length, is_data, is_listed, read_side_file};
use super::{Collector, FLUSH_LENGTH_SUFFIX, ListedFile, Listing, as_path};
use crate::memory::{Grow, reserve};
use crate::sort::sort_by;
use crate::source::FileIdentity;
use crate::{Error, Result, error, threads};

/// A folder with more entries than this is shared between threads.
const ENTRIES_PER_JOB: usize = 256;

/// Lists the data files under the folder `root`, or `root` itself if it is a file.
///
/// `keep_folder` is given the path of each folder beneath `root`, and a folder that it refuses is
/// not opened. `threads` counts the calling thread. A place that cannot be read does not end the
/// walk, and is reported in the listing.
pub fn list(
    root: &Path,
    threads: usize,
    keep_folder: impl Fn(&[u8]) -> bool + Sync,
) -> Result<Listing> {
    let threads = threads::checked(threads as u64)?;
    let path = root.as_os_str().as_bytes();
    let metadata = match fs::metadata(root) {
        Ok(metadata) if metadata.is_dir() => metadata,
        found => return Ok(one_file(root, found).unwrap_or_else(|e| Listing::failed(path, e))),
    };
    let mut walk = Walk::default();
    walk.folders.insert(node(&metadata));
    walk.jobs.push(Job::Read(path.to_vec()));
    while !walk.jobs.is_empty() {
        walk = walk.run(threads, &keep_folder)?;
        walk.follow_links(&keep_folder)?;
    }
    walk.add_linked_files()?;
    walk.collector.make_room()?;
    walk.collector.finish(|side| read_side_file(side.as_path()))
}

fn one_file(path: &Path, found: io::Result<Metadata>) -> Result<Listing> {
    let metadata = found.map_err(|cause| Error::io("cannot open the file", &cause))?;
    if !metadata.is_file() {
        return Err(error!(Io, "not a regular file, so its end cannot be read first"));
    }
    let mut file = listed(path.as_os_str().as_bytes().to_vec(), &metadata);
    if let Some(length) = flushed_length(path)? {
        (file.length, file.is_growing) = (length, true);
    }
    Ok(Listing { files: vec![file], unreadable: Vec::new() })
}

/// A device and an inode.
type Node = (u64, u64);

fn node(metadata: &Metadata) -> Node {
    (metadata.dev(), metadata.ino())
}

fn listed(path: Vec<u8>, metadata: &Metadata) -> ListedFile {
    ListedFile::local(path, FileIdentity::from(metadata))
}

fn cannot_read(cause: &io::Error) -> Error {
    Error::io("cannot read it", cause)
}

enum Job {
    /// Reads the names in the folder at this path.
    Read(Vec<u8>),
    /// Looks at some entries of the folder at this path. They hold that folder open.
    Inspect(Vec<u8>, Vec<DirEntry>),
}

enum Found {
    File(ListedFile),
    Folder(Vec<u8>, Node),
    Link(Vec<u8>),
    Unreadable(Vec<u8>, Error),
    More(Job),
}

impl Job {
    fn run(self, keep_folder: &KeepFolder<'_>, found: &mut Vec<Found>) -> Result<()> {
        let (folder, entries) = match self {
            Self::Inspect(folder, entries) => (folder, entries),
            Self::Read(folder) => match entries_of(&folder) {
                Err(cause) if cause.kind() == ErrorKind::OutOfMemory => {
                    return Err(cannot_read(&cause));
                }
                Ok(entries) => (folder, entries),
                Err(cause) => {
                    return found.try_push(Found::Unreadable(folder, cannot_read(&cause)));
                }
            },
        };
        let mut entries = entries.into_iter();
        let own = entries.by_ref().take(ENTRIES_PER_JOB);
        found.try_extend(own.filter_map(|entry| inspect(&folder, &entry, keep_folder)))?;
        while entries.len() > 0 {
            let share = entries.by_ref().take(ENTRIES_PER_JOB).collect();
            found.try_push(Found::More(Self::Inspect(folder.clone(), share)))?;
        }
        Ok(())
    }
}

fn entries_of(folder: &[u8]) -> io::Result<Vec<DirEntry>> {
    let mut entries = Vec::new();
    for entry in fs::read_dir(as_path(folder))? {
        entries.try_reserve(1)?;
        entries.push(entry?);
    }
    Ok(entries)
}

type KeepFolder<'a> = dyn Fn(&[u8]) -> bool + Sync + 'a;

fn inspect(folder: &[u8], entry: &DirEntry, keep_folder: &KeepFolder<'_>) -> Option<Found> {
    let name = entry.file_name();
    let name = Some(name.as_bytes()).filter(|name| is_listed(name))?;
    let path = [folder.strip_suffix(b"/").unwrap_or(folder), b"/", name].concat();
    let found = entry.file_type().and_then(|kind| {
        let wanted = kind.is_file() || kind.is_dir() && is_data(name) && keep_folder(&path);
        // An entry's `metadata` asks relative to its open folder, which spares the kernel the path.
        Ok((kind, wanted.then(|| entry.metadata()).transpose()?))
    });
    match found {
        Ok((_, Some(metadata))) if metadata.is_dir() => Some(Found::Folder(path, node(&metadata))),
        Ok((_, Some(metadata))) => Some(Found::File(listed(path, &metadata))),
        Ok((kind, None)) => kind.is_symlink().then_some(Found::Link(path)),
        // It was removed after its folder was read.
        Err(cause) if cause.kind() == ErrorKind::NotFound => None,
        Err(cause) => Some(Found::Unreadable(path, cannot_read(&cause))),
    }
}

#[derive(Default)]
struct Walk {
    collector: Collector,
    /// A stack, so that the shares of a large folder run before more folders are opened.
    jobs: Vec<Job>,
    /// Every folder that has been or will be read.
    folders: HashSet<Node>,
    /// The links that are still to be followed.
    links: Vec<Vec<u8>>,
    linked_files: Vec<ListedFile>,
}

impl Walk {
    /// Runs the jobs, and those that they lead to, without following a link.
    fn run(self, threads: usize, keep_folder: &KeepFolder<'_>) -> Result<Self> {
        let walk = RefCell::new(self);
        // A round ends when no job waits, but the jobs still running then may bring more.
        while let waiting @ 1.. = { walk.borrow().jobs.len() } {
            let team = threads.min(waiting);
            // A walk starts with one job, so a round also ends when there is work for more threads.
            let next = || {
                crate::cancel::check()?;
                let jobs = &mut walk.borrow_mut().jobs;
                Ok(if threads.min(jobs.len()) > team { None } else { jobs.pop() })
            };
            threads::in_order(
                team,
                4 * threads,
                next,
                |job, found: &mut Vec<Found>| job.run(keep_folder, found),
                |found| {
                    let mut walk = walk.borrow_mut();
                    found.drain(..).try_for_each(|found| walk.add(found)).map(Continue)
                },
            )?;
        }
        Ok(walk.into_inner())
    }

    fn add(&mut self, found: Found) -> Result<()> {
        self.collector.make_room()?;
        self.folders.try_reserve(1)?;
        reserve(&mut self.jobs, 1)?;
        match found {
            Found::File(file) => self.collector.file(file)?,
            Found::Folder(path, node) if self.folders.insert(node) => {
                self.collector.folder(&path);
                self.jobs.push(Job::Read(path));
            }
            Found::Folder(..) => {}
            Found::Link(path) => self.links.try_push(path)?,
            Found::Unreadable(path, error) => self.collector.unreadable(path, error),
            Found::More(job) => self.jobs.push(job),
        }
        Ok(())
    }

    fn follow_links(&mut self, keep_folder: &KeepFolder<'_>) -> Result<()> {
        sort_by(&mut self.links, Ord::cmp)?;
        for path in take(&mut self.links) {
            let is_side_file = path.ends_with(FLUSH_LENGTH_SUFFIX.as_bytes());
            match fs::metadata(as_path(&path)) {
                Ok(target) if target.is_file() && is_side_file => {
                    self.collector.file(listed(path, &target))?
                }
                _ if is_side_file => {}
                Ok(target) if target.is_file() => {
                    self.linked_files.try_push(listed(path, &target))?
                }
                Ok(target) if target.is_dir() && keep_folder(&path) => {
                    self.add(Found::Folder(path, node(&target)))?
                }
                Ok(_) => {}
                Err(cause) => self.add(Found::Unreadable(path, cannot_read(&cause)))?,
            }
        }
        Ok(())
    }

    fn add_linked_files(&mut self) -> Result<()> {
        if self.linked_files.is_empty() {
            return Ok(());
        }
        let (mut seen, files) = (HashSet::new(), &self.collector.listing.files);
        seen.try_reserve(files.len() + self.linked_files.len())?;
        seen.extend(files.iter().map(|file| file.node));
        let mut unseen = self.linked_files.drain(..).filter(|file| seen.insert(file.node));
        unseen.try_for_each(|file| self.collector.file(file))
    }
}
