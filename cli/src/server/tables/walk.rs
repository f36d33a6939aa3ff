//! Lists a folder under a local root without ever leaving the root.
//!
//! The library's own walk lets the kernel follow links. This one reaches every folder through
//! [`Folder`], and gives the same listing: real folders first, then links in order of path to
//! whatever has not been seen. A link that leaves the root is reported as unreadable, since rows
//! may lie there.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::mem::take;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use orcmeta::table::listing::{
    Collector, FLUSH_LENGTH_SUFFIX, ListedFile, Listing, is_data, is_listed,
};
use orcmeta::{Result, ensure};
use orcmeta_lake::Interrupt;
use rustix::fs::{AtFlags, Dir, FileType, Stat, statat};
use rustix::io::Errno;

use crate::server::folder::{Barrier, Folder, identity_of};
use crate::server::generation::flushed_length;

pub type KeepFolder<'a> = dyn Fn(&[u8]) -> bool + Sync + 'a;

/// A device and an inode.
type Node = (u64, u64);

/// Lists the data files under the folder `path`, or else the file that it names.
pub fn list(root: &Folder, path: &[u8], keep_folder: &KeepFolder<'_>) -> Result<Listing> {
    let stat = root.stat(as_path(path))?;
    if !kind(&stat).is_dir() {
        ensure!(kind(&stat).is_file(), InvalidArgument, "not a regular file");
        let mut file = listed(path.into(), &stat);
        if let Some(length) = flushed_length(root, as_path(path))? {
            (file.length, file.is_growing) = (length, true);
        }
        return Ok(Listing { files: vec![file], unreadable: Vec::new() });
    }
    let mut walk = Walk::default();
    walk.seen_folders.insert(node(&stat));
    walk.folders.push(path.into());
    while !walk.folders.is_empty() {
        while let Some(folder) = walk.folders.pop() {
            let entries = entries(root, &folder);
            Interrupt::check()?;
            match entries {
                Ok(entries) => walk.add_entries(entries, keep_folder)?,
                Err(barrier) => walk.collector.unreadable(folder, barrier.into()),
            }
        }
        walk.follow_links(root, keep_folder)?;
    }
    for file in walk.linked_files.into_iter().filter(|file| walk.seen_files.insert(file.node)) {
        walk.collector.file(file)?;
    }
    walk.collector.finish(|side| {
        let file = &side.path[..side.path.len() - FLUSH_LENGTH_SUFFIX.len()];
        Ok(flushed_length(root, as_path(file))?)
    })
}

/// The paths in `folder` that a listing needs, and what each is, without following a link.
fn entries(root: &Folder, folder: &[u8]) -> std::result::Result<Vec<(Vec<u8>, Stat)>, Barrier> {
    let (opened, mut found) = (root.open(as_path(folder))?, Vec::new());
    // The caller learns from its own next check that the job was told to stop.
    for entry in Dir::read_from(&opened)?.take_while(|_| Interrupt::check().is_ok()) {
        let entry = entry?;
        let name = entry.file_name();
        if is_listed(name.to_bytes()) {
            match statat(&opened, name, AtFlags::SYMLINK_NOFOLLOW) {
                // It was removed after its folder was read.
                Err(Errno::NOENT) => {}
                stat => found.push(([folder, b"/", name.to_bytes()].concat(), stat?)),
            }
        }
    }
    Ok(found)
}

#[derive(Default)]
struct Walk {
    collector: Collector,
    /// The folders and links that are still to be followed.
    folders: Vec<Vec<u8>>,
    links: Vec<Vec<u8>>,
    linked_files: Vec<ListedFile>,
    seen_folders: HashSet<Node>,
    seen_files: HashSet<Option<Node>>,
}

impl Walk {
    fn add_entries(&mut self, entries: Vec<(Vec<u8>, Stat)>, keep: &KeepFolder<'_>) -> Result<()> {
        for (path, stat) in entries {
            match kind(&stat) {
                FileType::RegularFile => {
                    self.seen_files.insert(Some(node(&stat)));
                    self.collector.file(listed(path, &stat))?;
                }
                FileType::Directory => self.add_folder(path, &stat, keep),
                FileType::Symlink => self.links.push(path),
                _ => {}
            }
        }
        Ok(())
    }

    fn add_folder(&mut self, path: Vec<u8>, stat: &Stat, keep: &KeepFolder<'_>) {
        let name = path.rsplit(|&byte| byte == b'/').next().unwrap_or_default();
        if is_data(name) && keep(&path) && self.seen_folders.insert(node(stat)) {
            self.collector.folder(&path);
            self.folders.push(path);
        }
    }

    fn follow_links(&mut self, root: &Folder, keep: &KeepFolder<'_>) -> Result<()> {
        self.links.sort_unstable();
        for path in take(&mut self.links) {
            match root.stat(as_path(&path)) {
                // Reading the side file will say what is wrong with it.
                _ if path.ends_with(FLUSH_LENGTH_SUFFIX.as_bytes()) => {
                    self.collector.file(ListedFile { path, ..ListedFile::default() })?
                }
                Ok(stat) if kind(&stat).is_file() => self.linked_files.push(listed(path, &stat)),
                Ok(stat) if kind(&stat).is_dir() => self.add_folder(path, &stat, keep),
                Ok(_) => {}
                Err(barrier) => self.collector.unreadable(path, barrier.into()),
            }
        }
        Ok(())
    }
}

fn kind(stat: &Stat) -> FileType {
    FileType::from_raw_mode(stat.st_mode)
}

fn node(stat: &Stat) -> Node {
    let identity = identity_of(stat);
    (identity.device, identity.inode)
}

fn listed(path: Vec<u8>, stat: &Stat) -> ListedFile {
    ListedFile::local(path, identity_of(stat))
}

pub fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}
