//! Local files, pinned by identity so that a later read cannot see another generation.

use std::fs::{self, File, Metadata};
use std::io;
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::{self, Path};
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use bytes::Bytes;

use crate::memory::reserve;
use crate::{Error, Result, Status, ensure, error};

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
    /// The identity of the file now at `path`: one `stat` call.
    pub fn of(path: &Path) -> Result<Self> {
        let metadata = fs::metadata(path).map_err(|cause| cannot_open(&cause).at(path))?;
        Ok(Self::from(&metadata))
    }

    /// Whether any further write must change this identity. File times advance in ticks, so a
    /// write in the same tick as the last one leaves them as they are.
    pub fn is_settled(&self) -> bool {
        let whole_seconds = self.changed_nanos % SECOND == 0;
        let tick = if whole_seconds { 2 * SECOND } else { SECOND / 50 };
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        now.as_nanos() as i128 - self.changed_nanos > tick
    }
}

impl From<&Metadata> for FileIdentity {
    fn from(metadata: &Metadata) -> Self {
        let nanos = |seconds: i64, nanos: i64| i128::from(seconds) * SECOND + i128::from(nanos);
        Self {
            device: metadata.dev(),
            inode: metadata.ino(),
            size: metadata.size(),
            modified_nanos: nanos(metadata.mtime(), metadata.mtime_nsec()),
            changed_nanos: nanos(metadata.ctime(), metadata.ctime_nsec()),
        }
    }
}

/// A path and the identity it had. It holds no descriptor.
#[derive(Clone)]
pub(super) struct PinnedFile {
    path: Arc<Path>,
    identity: FileIdentity,
    settled: bool,
    /// Appending to the file is not a change.
    pub(super) may_grow: bool,
    /// Bytes that must still be at this offset, for when the identity alone cannot tell.
    witness: Option<(u64, Bytes)>,
}

impl PinnedFile {
    pub(super) fn open(path: &Path, may_grow: bool) -> Result<(Self, OpenFile)> {
        let file = OpenFile::open(path)?;
        let identity = file.identity()?;
        // The process may change its directory before the next read.
        let path = match path.is_absolute() {
            true => path.into(),
            false => path::absolute(path).map_err(|cause| cannot_open(&cause))?.into(),
        };
        Ok((Self { path, identity, settled: identity.is_settled(), may_grow, witness: None }, file))
    }

    pub(super) fn identity(&self) -> FileIdentity {
        self.identity
    }

    pub(super) fn is_settled(&self) -> bool {
        self.settled
    }

    pub(super) fn witness(&mut self, offset: u64, bytes: &Bytes) {
        self.witness = (self.may_grow || !self.settled).then(|| (offset, bytes.clone()));
    }

    pub(super) fn with_file<T>(&self, work: impl FnOnce(&OpenFile) -> Result<T>) -> Result<T> {
        let run = || {
            let file = OpenFile::open(&self.path).map_err(|error| match error.status() {
                Status::NotFound => error!(Changed, "the file was removed after it was opened"),
                _ => error,
            })?;
            let result = work(&file);
            self.verify(&file).and(result)
        };
        run().map_err(|error| error.at(&self.path))
    }

    /// Fails with `Changed` unless `file` is the pinned generation.
    pub(super) fn verify(&self, file: &OpenFile) -> Result<()> {
        let (then, now) = (self.identity, file.identity()?);
        if now == then && self.settled {
            return Ok(());
        }
        let grew = self.may_grow
            && (now.device, now.inode) == (then.device, then.inode)
            && now.size >= then.size;
        let mut same = now == then || grew;
        if let (true, Some((offset, bytes))) = (same, &self.witness) {
            same = file.read(*offset..offset + bytes.len() as u64)? == bytes[..];
        }
        ensure!(same, Changed, "the file was modified or replaced after it was opened");
        Ok(())
    }
}

/// A descriptor that lives for one call.
pub(super) struct OpenFile(File);

impl OpenFile {
    fn open(path: &Path) -> Result<Self> {
        // Without O_NONBLOCK, opening a named pipe would wait for a writer.
        let file = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path);
        file.map(Self).map_err(|cause| cannot_open(&cause))
    }

    fn identity(&self) -> Result<FileIdentity> {
        let metadata = self.0.metadata().map_err(|cause| cannot_open(&cause))?;
        ensure!(!metadata.is_dir(), Io, "a directory, not a file");
        ensure!(metadata.is_file(), Io, "not a regular file, so its end cannot be read first");
        Ok(FileIdentity::from(&metadata))
    }

    pub(super) fn read_into(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        self.0.read_exact_at(buffer, offset).map_err(|cause| cannot_read(&cause))
    }

    /// Reads into fresh memory without clearing it first.
    #[allow(unsafe_code)]
    pub(super) fn read(&self, range: Range<u64>) -> Result<Vec<u8>> {
        let length = usize::try_from(range.end - range.start).unwrap_or(usize::MAX);
        let mut bytes = Vec::new();
        reserve(&mut bytes, length)?;
        while bytes.len() < length {
            let done = bytes.len();
            let rest = &mut bytes.spare_capacity_mut()[..length - done];
            let offset = (range.start + done as u64) as libc::off_t;
            // SAFETY: the descriptor is open and `rest` is writable for its whole length.
            let count = unsafe {
                libc::pread(self.0.as_raw_fd(), rest.as_mut_ptr().cast(), rest.len(), offset)
            };
            match usize::try_from(count).map_err(|_| io::Error::last_os_error()) {
                Ok(0) => return Err(cannot_read(&io::ErrorKind::UnexpectedEof.into())),
                // SAFETY: the kernel has written `count` bytes after the first `done`.
                Ok(count) => unsafe { bytes.set_len(done + count) },
                Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
                Err(cause) => return Err(cannot_read(&cause)),
            }
        }
        Ok(bytes)
    }
}

fn cannot_open(cause: &io::Error) -> Error {
    Error::io("cannot open the file", cause)
}

fn cannot_read(cause: &io::Error) -> Error {
    match cause.kind() {
        io::ErrorKind::UnexpectedEof => {
            error!(Changed, "the file became shorter while it was read")
        }
        _ => Error::io("cannot read the file", cause),
    }
}
