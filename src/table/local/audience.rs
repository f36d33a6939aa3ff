//! Decides who may read a local index. The index holds real values from the data, so it is open
//! only to those who may read every file that it describes. This goes by modes and groups, and
//! knows nothing of access control lists.

use std::collections::HashSet;
use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::Path;
use std::sync::{Arc, OnceLock};

use crate::table::index::is_index_name;
use crate::table::listing::ListedFile;

/// The permissions that reading a file and entering a folder need.
const READ: u32 = 4;
const ENTER: u32 = 1;

/// The readers of some files, found when the first object is written for them.
pub(in crate::table) struct Audience {
    files: Arc<Vec<ListedFile>>,
    readers: OnceLock<Readers>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Readers {
    Everyone,
    Group(u32),
    Owner,
}

impl Readers {
    /// Those among these readers who have the permission `needed` on a file or folder.
    fn with(self, needed: u32, metadata: &Metadata) -> Self {
        let [group, others] = [3, 0].map(|shift| metadata.mode() >> shift & needed != 0);
        let its_group = Self::Group(metadata.gid());
        match (group, others) {
            (true, true) => self,
            (true, false) if self == Self::Everyone || self == its_group => its_group,
            _ => Self::Owner,
        }
    }

    /// The most open mode for a file of the group `gid`.
    fn mode(self, gid: u32) -> u32 {
        match self {
            Self::Everyone => 0o644,
            Self::Group(group) if group == gid => 0o640,
            _ => 0o600,
        }
    }
}

impl Audience {
    pub(in crate::table) fn of(files: Arc<Vec<ListedFile>>) -> Arc<Self> {
        Arc::new(Self { files, readers: OnceLock::new() })
    }

    /// Opens a new `file` in the index's `folder` to the audience. Older objects there may describe
    /// files that have since been closed to others, so they are made no more open than the new one.
    pub(super) fn admit(&self, file: &File, folder: &Path) -> io::Result<()> {
        let real_folder = folder.canonicalize()?;
        let readers = *self.readers.get_or_init(|| self.find(&real_folder));
        if let Readers::Group(group) = readers {
            // This fails if the writer is not in that group, and the file then stays readable only
            // by its owner.
            let _ = fchown(file, None, Some(group));
        }
        file.set_permissions(Permissions::from_mode(readers.mode(file.metadata()?.gid())))?;
        if readers == Readers::Everyone {
            return Ok(());
        }
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            if let Ok(older) = entry.metadata()
                && older.is_file()
                && is_index_name(entry.file_name().as_bytes())
                && older.mode() & 0o044 & !readers.mode(older.gid()) != 0
            {
                let mode = Permissions::from_mode(older.mode() & readers.mode(older.gid()));
                match fs::set_permissions(entry.path(), mode) {
                    Err(cause) if cause.kind() != ErrorKind::NotFound => return Err(cause),
                    _ => {}
                }
            }
        }
        Ok(())
    }

    fn find(&self, index_folder: &Path) -> Readers {
        let (mut readers, mut folders, mut saw_any) = (Readers::Everyone, HashSet::new(), false);
        for path in self.files.iter().map(ListedFile::as_path) {
            // A file that is gone, or on another store, says nothing.
            let Ok(metadata) = fs::symlink_metadata(path) else { continue };
            saw_any = true;
            // Without room to remember a folder, it is looked at again.
            if metadata.is_symlink()
                || folders.try_reserve(1).is_err()
                || folders.insert(path.parent())
            {
                readers = along(path, index_folder, readers).unwrap_or(Readers::Owner);
            } else {
                readers = readers.with(READ, &metadata);
            }
        }
        if saw_any { readers } else { Readers::Owner }
    }
}

/// Those among `readers` who can reach and read the file at `path`. The folders above the index
/// itself are left out, since they guard it as they guard the file.
fn along(path: &Path, index_folder: &Path, mut readers: Readers) -> io::Result<Readers> {
    let path = path.canonicalize()?;
    for folder in path.ancestors().skip(1).take_while(|above| !index_folder.starts_with(above)) {
        readers = readers.with(ENTER, &fs::metadata(folder)?);
    }
    Ok(readers.with(READ, &fs::metadata(path)?))
}
