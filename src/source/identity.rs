//! What the file system says of a local file, and how far that shows the file to be unchanged.

use std::fs::{self, File, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::thread;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use xxhash_rust::xxh3::xxh3_128;

use super::file::{cannot_open, open};
use super::system;
use crate::{Result, ensure};

const SECOND: i128 = 1_000_000_000;

/// What tells one generation of a local file from the next. It means nothing on another machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FileIdentity {
    pub device: u64,
    pub inode: u64,
    pub size: u64,
    pub modified_nanos: i128,
    pub changed_nanos: i128,
}

impl FileIdentity {
    /// The identity of the file now at `path`. On a disk that takes one `stat` call. Elsewhere the
    /// file is opened, because only that makes NFS look the name up again.
    pub fn of(path: &Path) -> Result<Self> {
        match Self::glance(path) {
            Some(identity) if system::is_disk(identity.device) => Ok(identity),
            _ => open(path).and_then(|file| Self::of_open(&file)).map_err(|error| error.at(path)),
        }
    }

    /// What one `stat` call says, which on a network or FUSE file system may be out of date.
    pub(crate) fn glance(path: &Path) -> Option<Self> {
        fs::metadata(path).ok().as_ref().map(Self::from)
    }

    /// The identity that a regular file has now, on any file system.
    #[allow(clippy::unnecessary_cast, reason = "the type of a mode differs between platforms")]
    pub fn of_open(file: &File) -> Result<Self> {
        let (identity, mode) = system::attributes(file).map_err(|cause| cannot_open(&cause))?;
        let kind = mode as libc::mode_t & libc::S_IFMT;
        ensure!(kind != libc::S_IFDIR, Io, "a directory, not a file");
        ensure!(kind == libc::S_IFREG, Io, "not a regular file, so its end cannot be read first");
        Ok(identity)
    }

    /// A file time, from the two numbers in which `stat` gives it.
    pub fn nanos(seconds: i64, nanos: i64) -> i128 {
        i128::from(seconds) * SECOND + i128::from(nanos)
    }

    /// Whether any further write must change this identity. File times advance in ticks, so a
    /// write in the same tick as the last one leaves them as they are.
    pub fn is_settled(&self) -> bool {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        now.as_nanos() as i128 - self.changed_nanos > self.tick().as_nanos() as i128
    }

    /// Sleeps for one tick of the file's clock, unless the identity is settled already.
    pub fn wait_until_settled(&self) {
        if !self.is_settled() {
            thread::sleep(self.tick());
        }
    }

    /// The longest tick of a file system that gives times like this file's.
    fn tick(&self) -> Duration {
        let whole_seconds = self.changed_nanos % SECOND == 0;
        Duration::from_millis(if whole_seconds { 2000 } else { 20 })
    }

    /// Every field as little-endian bytes, the device number first.
    pub fn token(&self) -> Vec<u8> {
        let numbers = [self.device, self.inode, self.size].map(u64::to_le_bytes);
        let times = [self.modified_nanos, self.changed_nanos].map(i128::to_le_bytes);
        [numbers.as_flattened(), times.as_flattened()].concat()
    }

    /// A digest to store or send. It leaves out the device number, which differs between the
    /// clients of a network file system.
    pub fn stamp(&self) -> [u8; 16] {
        let fields = [self.inode.into(), self.size.into(), self.modified_nanos, self.changed_nanos];
        xxh3_128(fields.map(i128::to_le_bytes).as_flattened()).to_le_bytes()
    }
}

impl From<&Metadata> for FileIdentity {
    fn from(metadata: &Metadata) -> Self {
        Self {
            device: metadata.dev(),
            inode: metadata.ino(),
            size: metadata.size(),
            modified_nanos: Self::nanos(metadata.mtime(), metadata.mtime_nsec()),
            changed_nanos: Self::nanos(metadata.ctime(), metadata.ctime_nsec()),
        }
    }
}
