//! The objects in an index's folder: reading checked pieces of them, and writing them.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use xxhash_rust::xxh3::Xxh3Default;

use super::encoding::unseal;
use super::root::{MAX_ROOT_BYTES, ROOT_NAME, Root, Segment};
use crate::memory::Gather;
use crate::sort::sort_by_key;
use crate::table::job::Io;
use crate::table::listing::as_path;
use crate::table::local::Audience;
use crate::table::{Action, Object};
use crate::{Error, Result, Status, ensure};

/// Near pieces are no longer joined once their request is this large.
const LARGEST_JOINED_BYTES: u64 = 8 << 20;

pub(super) struct Store {
    pub(super) io: Io,
    pub(super) folder: Bytes,
    pub(super) audience: Option<Arc<Audience>>,
}

impl Store {
    pub(super) fn object(&self, name: &str) -> Object {
        Object { audience: self.audience.clone(), ..Object::in_folder(&self.folder, name) }
    }

    /// Says that `error` is about the object with this name.
    pub(super) fn blame(&self, name: &str, error: Error) -> Error {
        error.at(as_path(&self.object(name).path))
    }

    pub(super) async fn ask(&self, name: &str, action: Action) -> Result<Bytes> {
        self.io.ask(&self.object(name), action).await.map_err(|error| self.blame(name, error))
    }

    /// The root and its bytes, or `None` if there is no index.
    pub(super) async fn root(&self) -> Result<Option<(Root, Bytes)>> {
        let bytes =
            match self.ask(ROOT_NAME, Action::ReadAll { limit: MAX_ROOT_BYTES as u64 }).await {
                Err(error) if error.status() == Status::NotFound => return Ok(None),
                found => found?,
            };
        let root = Root::decode(bytes.clone()).map_err(|error| self.blame(ROOT_NAME, error))?;
        Ok(Some((root, bytes)))
    }

    /// The pieces of `segment` at `ranges`, each checked and without its checksum. Those that lie
    /// at most `gap` bytes apart share a request, and all requests are made at once.
    pub(super) async fn pieces(
        &self,
        segment: &Segment,
        ranges: &[Range<u64>],
        gap: u64,
    ) -> Result<Vec<Result<Bytes>>> {
        let (name, mut sorted) = (segment.name(), ranges.iter().cloned().try_vec()?);
        sort_by_key(&mut sorted, |range| range.start)?;
        sorted.dedup_by(|next, joined| {
            let is_near = next.start <= joined.end.saturating_add(gap)
                && next.end - joined.start <= LARGEST_JOINED_BYTES;
            if is_near || next.start < joined.end {
                joined.end = joined.end.max(next.end);
            }
            next.end <= joined.end
        });
        let answers = self.io.read(&self.object(&name), &sorted).await;
        let piece = |range: &Range<u64>| {
            let number = sorted.partition_point(|joined| joined.start <= range.start) - 1;
            let answer = &answers.as_ref().map_err(Error::clone)?[number];
            cut(segment, answer, sorted[number].start, range)
        };
        ranges.iter().map(|range| piece(range).map_err(|error| self.blame(&name, error))).try_vec()
    }

    /// Fails unless every byte of `segment` is as it was written.
    pub(super) async fn verify(&self, segment: &Segment) -> Result<()> {
        let (name, mut hasher) = (segment.name(), Box::new(Xxh3Default::new()));
        let read = |start: u64| {
            self.ask(&name, Action::Read(start..segment.length.min(start + LARGEST_JOINED_BYTES)))
        };
        let starts = (0..segment.length).step_by(LARGEST_JOINED_BYTES as usize);
        let mut answers = stream::iter(starts).map(read).buffered(4);
        while let Some(answer) = answers.next().await {
            hasher.update(&answer?);
        }
        let check = || {
            ensure!(hasher.digest() == segment.checksum, Damaged, "the segment fails its checksum");
            Ok(())
        };
        check().map_err(|error| self.blame(&name, error))
    }
}

/// The piece at `range`, checked and without its checksum, from the `bytes` of `segment` at
/// `offset`.
pub(super) fn cut(
    segment: &Segment,
    bytes: &Bytes,
    offset: u64,
    range: &Range<u64>,
) -> Result<Bytes> {
    let piece = bytes.slice((range.start - offset) as usize..(range.end - offset) as usize);
    let unsealed = unseal(piece, segment.seed(range.start));
    unsealed.map_err(|error| error.within(format_args!("at offset {}", range.start)))
}
