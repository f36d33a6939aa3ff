//! Whether a local file has changed. Open tails, the cache, splits and the server all ask here.
//!
//! A file's [`FileIdentity`] nearly always answers that. It cannot for a file that was written a
//! moment ago or is being appended to, so a [`Generation`] adds a digest of some of the file's
//! bytes.

use std::fs::File;
use std::ops::Range;
use std::path::Path;

use xxhash_rust::xxh3::Xxh3Default;

use super::{FileIdentity, file};
use crate::{Result, ensure};

/// How many bytes are read at once to be hashed.
const DIGEST_READ_BYTES: u64 = 1 << 20;
/// How much of a growing file's end stands in for its times.
const END_BYTES: u64 = 8 << 10;

/// One version of a local file's content, with enough to notice a change without reading the whole
/// file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Generation {
    identity: FileIdentity,
    /// The file's last write was over a clock tick old, so any later write must change the
    /// identity.
    settled: bool,
    /// Appending to the file is not a change.
    may_grow: bool,
    /// A range of the file and the digest that it must still have, for when the identity cannot
    /// tell.
    witness: Option<(Range<u64>, u128)>,
}

impl Generation {
    /// The content of the file that has `identity` now.
    pub fn new(identity: FileIdentity) -> Self {
        Self { identity, settled: identity.is_settled(), may_grow: false, witness: None }
    }

    /// The first `length` bytes of `file`, to which a streaming writer is still appending.
    pub fn growing(file: &File, identity: FileIdentity, length: u64) -> Result<Self> {
        let end = length.saturating_sub(END_BYTES)..length;
        let witness = Some((end.clone(), digest(end, |range| file::read(file, range))?));
        let identity =
            FileIdentity { size: length, modified_nanos: 0, changed_nanos: 0, ..identity };
        Ok(Self { identity, settled: false, may_grow: true, witness })
    }

    pub fn identity(&self) -> FileIdentity {
        self.identity
    }

    /// Whether an equal identity is enough to show that the file is unchanged.
    pub fn is_settled(&self) -> bool {
        self.settled
    }

    /// Sleeps, if it has to, until an equal identity is enough. Only what is read afterwards is
    /// sure to be of this generation.
    pub fn settle(&mut self) {
        if !self.settled && !self.may_grow {
            self.identity.wait_until_settled();
            self.settled = true;
        }
    }

    pub(crate) fn allow_growth(&mut self) {
        self.may_grow = true;
    }

    /// Records what `digest` gives as the digest of `range`, unless the identity is enough.
    pub(crate) fn witness(&mut self, range: Range<u64>, digest: impl FnOnce() -> u128) {
        if self.may_grow || !self.settled {
            self.witness = Some((range, digest()));
        }
    }

    /// A version token for a cache. It starts with the device number, in eight little-endian bytes.
    pub fn token(&self) -> Vec<u8> {
        let mut token = self.identity.token();
        token.extend(self.witness.iter().flat_map(|(_, digest)| digest.to_le_bytes()));
        token
    }

    /// Fails with `Changed` unless `file` is of this generation.
    pub fn verify(&self, file: &File) -> Result<()> {
        let (then, now) = (self.identity, FileIdentity::of_open(file)?);
        if now == then && self.settled {
            return Ok(());
        }
        let grew = self.may_grow
            && (now.device, now.inode) == (then.device, then.inode)
            && now.size >= then.size;
        let mut same = now == then || grew;
        if let (true, Some((range, expected))) = (same, &self.witness) {
            same = digest(range.clone(), |range| file::read(file, range))? == *expected;
        }
        ensure!(same, Changed, "the file was modified or replaced after it was opened");
        Ok(())
    }

    /// The same for the file that is at `path` now.
    pub(crate) fn verify_path(&self, path: &Path) -> Result<()> {
        self.verify(&file::open(path)?)
    }
}

/// XXH3-128 of the bytes at `range`, which `read` gives a piece at a time.
pub(super) fn digest<T: AsRef<[u8]>>(
    range: Range<u64>,
    read: impl Fn(Range<u64>) -> Result<T>,
) -> Result<u128> {
    let (mut hasher, end) = (Xxh3Default::new(), range.end);
    for start in range.step_by(DIGEST_READ_BYTES as usize) {
        hasher.update(read(start..end.min(start + DIGEST_READ_BYTES))?.as_ref());
    }
    Ok(hasher.digest128())
}
