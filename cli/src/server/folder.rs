//! A local folder that no path can leave.
//!
//! A path is walked one name at a time from a descriptor of the root, and the kernel follows no
//! link. So whatever is renamed or swapped meanwhile, each step stays in a folder that was reached
//! from the root. Every read walks the path again.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io;
use std::ops::ControlFlow;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStringExt;
use std::path::{self, Component, Path, PathBuf};
use std::sync::{Arc, PoisonError, RwLock};

use orcmeta::Error;
use orcmeta::source::FileIdentity;
use rustix::fs::{AtFlags, CWD, FileType, Mode, OFlags, Stat, openat, readlinkat, statat};
use rustix::io::Errno;

const MAX_LINKS: usize = 40;
const NO_LINK: OFlags = OFlags::NOFOLLOW.union(OFlags::CLOEXEC);
/// Without NONBLOCK, opening a named pipe would wait for a writer.
const FILE: OFlags = NO_LINK.union(OFlags::NONBLOCK).union(OFlags::NOCTTY);
#[cfg(target_os = "linux")]
const FOLDER: OFlags = NO_LINK.union(OFlags::DIRECTORY).union(OFlags::PATH);
#[cfg(not(target_os = "linux"))]
const FOLDER: OFlags = NO_LINK.union(OFlags::DIRECTORY);

pub struct Folder {
    root: RwLock<Arc<Anchor>>,
    /// How an absolute link may spell the root: resolved, or as it was given.
    spellings: [PathBuf; 2],
}

struct Anchor {
    folder: OwnedFd,
    identity: FileIdentity,
}

impl Anchor {
    /// Opens an absolute path that has no link in it.
    fn open(path: &Path) -> io::Result<Self> {
        let mut folder = openat(CWD, "/", FOLDER, Mode::empty())?;
        for name in path.iter().skip(1) {
            folder = openat(&folder, name, FOLDER, Mode::empty())?;
        }
        let folder = File::from(folder);
        Ok(Self { identity: FileIdentity::from(&folder.metadata()?), folder: folder.into() })
    }
}

/// Why a path leads to no file that may be served.
#[derive(Debug)]
pub enum Barrier {
    LeavesRoot,
    Directory,
    ShorterThanFlushed,
    Unusable(&'static str),
    System(io::Error),
}

impl From<Errno> for Barrier {
    fn from(cause: Errno) -> Self {
        Self::System(cause.into())
    }
}

impl Folder {
    pub fn new(path: &Path) -> orcmeta::Result<Self> {
        let open = || {
            let resolved = fs::canonicalize(path)?;
            let root = Anchor::open(&resolved)?;
            Ok(Self {
                root: RwLock::new(Arc::new(root)),
                spellings: [resolved, path::absolute(path)?],
            })
        };
        open().map_err(|cause: io::Error| Error::io("cannot open the root", &cause).at(path))
    }

    /// The folder that is the root now: it may have been replaced, though not by a link.
    #[allow(clippy::unnecessary_cast, reason = "the fields' types differ between platforms")]
    fn root(&self) -> Result<Arc<Anchor>, Barrier> {
        let path = &self.spellings[0];
        let now = statat(CWD, path, AtFlags::SYMLINK_NOFOLLOW)?;
        let held = self.root.read().unwrap_or_else(PoisonError::into_inner).clone();
        if (now.st_dev as u64, now.st_ino as u64) == (held.identity.device, held.identity.inode) {
            return Ok(held);
        }
        let new = Arc::new(Anchor::open(path).map_err(Barrier::System)?);
        *self.root.write().unwrap_or_else(PoisonError::into_inner) = new.clone();
        Ok(new)
    }

    /// What the relative `path` leads to, without opening it.
    pub fn stat(&self, path: &Path) -> Result<Stat, Barrier> {
        self.walk(path, |folder, name| {
            let stat = statat(folder, name, AtFlags::SYMLINK_NOFOLLOW)?;
            let is_link = FileType::from_raw_mode(stat.st_mode).is_symlink();
            if is_link { Err(Errno::LOOP) } else { Ok(stat) }
        })
    }

    /// Opens the file or folder at the relative `path`.
    pub fn open(&self, path: impl AsRef<Path>) -> Result<File, Barrier> {
        let open = |folder: &OwnedFd, name: &OsStr| openat(folder, name, FILE, Mode::empty());
        self.walk(path.as_ref(), open).map(File::from)
    }

    /// Hands the last name of `path` and its folder to `last`, which must fail on a link.
    fn walk<T>(
        &self,
        path: &Path,
        last: impl Fn(&OwnedFd, &OsStr) -> Result<T, Errno>,
    ) -> Result<T, Barrier> {
        let (mut folders, mut ahead, mut links) = (Vec::<OwnedFd>::new(), Vec::new(), 0);
        let root = self.root()?;
        push_names(&mut ahead, path)?;
        while let Some(name) = ahead.pop() {
            if name == ".." {
                folders.pop().ok_or(Barrier::LeavesRoot)?;
                continue;
            }
            let folder = folders.last().unwrap_or(&root.folder);
            let step = match ahead.is_empty() {
                true => last(folder, &name).map(ControlFlow::Break),
                false => openat(folder, &name, FOLDER, Mode::empty()).map(ControlFlow::Continue),
            };
            match step {
                Ok(ControlFlow::Break(found)) => return Ok(found),
                Ok(ControlFlow::Continue(next)) => folders.push(next),
                Err(cause) => {
                    let target = readlinkat(folder, &name, Vec::new()).map_err(|_| cause)?;
                    let target = PathBuf::from(OsString::from_vec(target.into_bytes()));
                    links += 1;
                    if links > MAX_LINKS {
                        return Err(Barrier::Unusable("the path leads through too many links"));
                    }
                    let inside =
                        self.spellings.iter().find_map(|root| target.strip_prefix(root).ok());
                    if inside.is_some() {
                        folders.clear();
                    }
                    push_names(&mut ahead, inside.unwrap_or(&target))?;
                }
            }
        }
        // The path is that of the root, or a link has ended in `.` or `..`.
        Ok(last(folders.last().unwrap_or(&root.folder), ".".as_ref())?)
    }
}

#[allow(clippy::unnecessary_cast, reason = "the fields' types differ between platforms")]
pub fn identity_of(stat: &Stat) -> FileIdentity {
    FileIdentity {
        device: stat.st_dev as u64,
        inode: stat.st_ino as u64,
        size: stat.st_size as u64,
        modified_nanos: FileIdentity::nanos(stat.st_mtime as i64, stat.st_mtime_nsec as i64),
        changed_nanos: FileIdentity::nanos(stat.st_ctime as i64, stat.st_ctime_nsec as i64),
    }
}

/// Puts the names of a relative path on a stack, the first one on top.
fn push_names(stack: &mut Vec<OsString>, path: &Path) -> Result<(), Barrier> {
    for component in path.components().rev() {
        match component {
            Component::Normal(_) | Component::ParentDir => stack.push(component.as_os_str().into()),
            Component::CurDir => {}
            Component::RootDir | Component::Prefix(_) => return Err(Barrier::LeavesRoot),
        }
    }
    Ok(())
}

/// That of a regular file, as its file system has it now.
pub fn identity(file: &File) -> Result<FileIdentity, Barrier> {
    FileIdentity::of_open(file).map_err(|error| match file.metadata() {
        Ok(metadata) if metadata.is_dir() => Barrier::Directory,
        Ok(metadata) if !metadata.is_file() => Barrier::Unusable("not a regular file"),
        _ => Barrier::System(io::Error::other(error)),
    })
}
