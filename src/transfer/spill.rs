//! Files for an assembler's large payloads, and the removal of those that a killed process left.
//!
//! Files that are still the library's lie in a *workspace*: a hidden folder with a lock file. The
//! kernel releases the lock when its process dies, so a workspace that can be locked is abandoned.

use std::fs::{self, DirBuilder, File};
use std::os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt};
use std::path::{self, Path, PathBuf};
use std::sync::{Arc, Weak};
use std::{io, mem};

use super::sink::publish;
use super::{Sink, SinkChooser, Transfer, random};
use crate::{Error, Result};

const PREFIX: &str = ".orcmeta-";
const SUFFIX: &str = ".spill";
const LOCK: &str = "lock";

/// Sends payloads of more than `threshold` bytes to files in `folder`. The names are random, so a
/// sender cannot choose them and two deliveries never share a file.
pub(super) fn chooser(folder: PathBuf, threshold: u64, temporary: bool) -> SinkChooser {
    let mut current = Weak::new();
    Box::new(move |transfer: &Transfer| {
        if transfer.payload_size() <= threshold {
            return Ok(None);
        }
        let failed = |cause| Error::io("cannot create a spill file", &cause).at(&folder);
        let name = format!("{:032x}", random()?);
        // After a failure, the next payload gets a new workspace: someone may have deleted this
        // one.
        let workspace = match mem::take(&mut current).upgrade() {
            Some(workspace) => workspace,
            None => Arc::new(Workspace::create(&folder, &name).map_err(failed)?),
        };
        let partial = workspace.path.join(&name);
        create_private(&partial).map_err(failed)?;
        current = Arc::downgrade(&workspace);
        let published = (!temporary).then(|| workspace.path.with_file_name(name));
        Ok(Some(Box::new(SpillFile { partial, published, _workspace: workspace })))
    })
}

/// Removes the workspaces in `folder` whose processes have died. Those of other users cannot be
/// opened, and stay.
pub(super) fn remove_abandoned(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = entry.file_name();
        let named = name.to_str().is_some_and(|it| it.starts_with(PREFIX) && it.ends_with(SUFFIX));
        if named
            && entry.file_type().is_ok_and(|kind| kind.is_dir())
            && reopen(&entry.path().join(LOCK)).is_ok_and(|lock| lock.try_lock().is_ok())
        {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}

/// A new file that only its owner may read.
pub(super) fn create_private(path: &Path) -> io::Result<File> {
    File::options().read(true).write(true).create_new(true).mode(0o600).open(path)
}

/// Opens a file for writing, without following a link or waiting on a pipe in its place.
fn reopen(path: &Path) -> io::Result<File> {
    File::options().write(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(path)
}

/// A locked hidden folder, which is removed when the last [`SpillFile`] in it is dropped.
struct Workspace {
    path: PathBuf,
    lock: Option<File>,
}

impl Workspace {
    fn create(folder: &Path, unique: &str) -> io::Result<Self> {
        let path = path::absolute(folder)?.join(format!("{PREFIX}{unique}{SUFFIX}"));
        DirBuilder::new().mode(0o700).create(&path)?;
        let mut workspace = Self { path, lock: None };
        // The lock file gets its name only once it is locked, so it never looks abandoned. On a
        // file system without locks it never gets that name, and nobody removes the workspace.
        let unlocked = workspace.path.join("unlocked");
        if workspace.lock.insert(create_private(&unlocked)?).try_lock().is_ok() {
            fs::rename(unlocked, workspace.path.join(LOCK))?;
        }
        Ok(workspace)
    }
}

impl Drop for Workspace {
    fn drop(&mut self) {
        // NFS cannot remove a folder in which a file is open.
        self.lock = None;
        let _ = fs::remove_dir_all(&self.path);
    }
}

/// The file of one payload. It is open only during a write, so any number may be unfinished.
struct SpillFile {
    partial: PathBuf,
    /// Where the commit moves it. `None` for a temporary file, which stays in the workspace.
    published: Option<PathBuf>,
    _workspace: Arc<Workspace>,
}

impl SpillFile {
    fn with_file(&self, work: impl FnOnce(&File) -> io::Result<()>) -> Result<()> {
        let done = reopen(&self.partial).and_then(|file| work(&file));
        done.map_err(|cause| Error::io("cannot write a spill file", &cause).at(&self.partial))
    }
}

impl Sink for SpillFile {
    fn write_at(&mut self, offset: u64, bytes: &[u8]) -> Result<()> {
        self.with_file(|file| file.write_all_at(bytes, offset))
    }

    fn commit(&mut self) -> Result<()> {
        self.with_file(|file| match &self.published {
            Some(path) => publish(file, &self.partial, path),
            None => file.sync_data(),
        })
    }

    fn path(&self) -> Option<&Path> {
        Some(self.published.as_ref().unwrap_or(&self.partial))
    }

    fn is_temporary(&self) -> bool {
        self.published.is_none()
    }
}

impl Drop for SpillFile {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.partial);
    }
}
