//! Answers requests for the listing of a folder, in pages.

use std::sync::Arc;

use bytes::Bytes;
use orcmeta::proto::list_orc_files_reply::Unreadable;
use orcmeta::proto::{self, ListOrcFilesReply, ListOrcFilesRequest};
use orcmeta::table::listing::Listing;
use orcmeta::{Quoted, Result, ensure, error};
use prost::Message;
use xxhash_rust::xxh3::Xxh3Default;

use super::storage::for_client;
use super::{Tables, table_path};
use crate::server::refusal::{Refusal, public};

/// More than the key and length of one entry of a reply take.
const ENTRY_FRAMING_BYTES: usize = 6;

/// A position in it counts the files, and after them the unreadable places.
struct KeptListing {
    files: Vec<proto::ListedFile>,
    unreadable: Vec<Unreadable>,
    /// Without the times, which differ between replicas that have their own copies.
    hash: u64,
}

impl Tables {
    /// The page that `request` asks for, in at most `room` bytes.
    pub fn list(
        &self,
        request: &ListOrcFilesRequest,
        room: usize,
    ) -> std::result::Result<ListOrcFilesReply, Refusal> {
        let (path, cursor) = (table_path(&request.path)?, read_cursor(&request.cursor)?);
        let is_continued = |listing: &KeptListing| cursor.is_some_and(|it| it.0 == listing.hash);
        let kept =
            cursor.and_then(|_| self.paged.get(&path)).filter(|listing| is_continued(listing));
        let listing = match kept.clone() {
            Some(listing) => listing,
            None => Arc::new(KeptListing::of(self.memory.storage.list(&path, &|_| true)?)),
        };
        ensure!(
            cursor.is_none() || is_continued(&listing),
            Changed,
            "the folder has changed since the first page"
        );
        let reply = listing.page(cursor.map_or(0, |it| it.1), room)?;
        if reply.next_cursor.is_empty() {
            self.paged.finish::<KeptListing>(&path);
        } else if kept.is_none() {
            let bytes = listing.memory_bytes();
            self.paged.keep(&path, listing, bytes)?;
        }
        Ok(reply)
    }
}

pub(super) fn cursor_at(hash: u64, position: u64) -> Bytes {
    [hash, position].map(u64::to_le_bytes).concat().into()
}

/// The hash of the listing or census and the position in it, unless this is the first page.
pub(super) fn read_cursor(cursor: &[u8]) -> Result<Option<(u64, u64)>> {
    match cursor.as_chunks() {
        ([], []) => Ok(None),
        (&[hash, position], []) => {
            Ok(Some((u64::from_le_bytes(hash), u64::from_le_bytes(position))))
        }
        _ => Err(error!(InvalidArgument, "the cursor is not one of a listing or a census")),
    }
}

impl KeptListing {
    fn of(listing: Listing) -> Self {
        let (mut hasher, mut files, mut unreadable) = (Xxh3Default::new(), Vec::new(), Vec::new());
        for mut file in listing.files {
            file.path = for_client(&file.path).into();
            let file = file.to_message();
            let timeless = proto::ListedFile { modified_nanos: None, ..file.clone() };
            hasher.update(&timeless.encode_length_delimited_to_vec());
            files.push(file);
        }
        for (place, error) in listing.unreadable {
            tracing::info!(place = %Quoted(&place), reason = error.reason(), "cannot be listed");
            let (path, reason) =
                (for_client(&place).to_vec().into(), public(&error).reason().into());
            let place = Unreadable { path, status: error.status() as u32, reason };
            hasher.update(&place.encode_length_delimited_to_vec());
            unreadable.push(place);
        }
        Self { files, unreadable, hash: hasher.digest() }
    }

    fn page(&self, start: u64, mut room: usize) -> Result<ListOrcFilesReply> {
        let count = self.files.len() + self.unreadable.len();
        ensure!(start <= count as u64, OutOfRange, "the listing ends before position {start}");
        let mut fits = |entry: &dyn Message| {
            room = room.saturating_sub(entry.encoded_len() + ENTRY_FRAMING_BYTES);
            room > 0
        };
        let files = self.files.iter().skip(start as usize).take_while(|file| fits(*file));
        let files: Vec<_> = files.cloned().collect();
        let places = self.unreadable.iter().skip((start as usize).saturating_sub(self.files.len()));
        let unreadable: Vec<_> = places.take_while(|place| fits(*place)).cloned().collect();
        let end = start + (files.len() + unreadable.len()) as u64;
        let is_last = end == count as u64;
        ensure!(end > start || is_last, LimitExceeded, "a path does not fit in max_message_bytes");
        let next_cursor = if is_last { Bytes::new() } else { cursor_at(self.hash, end) };
        Ok(ListOrcFilesReply { files, unreadable, next_cursor })
    }

    fn memory_bytes(&self) -> usize {
        let entries = self.files.iter().map(Message::encoded_len);
        let entries = entries.chain(self.unreadable.iter().map(Message::encoded_len));
        entries.map(|bytes| bytes + size_of::<proto::ListedFile>()).sum()
    }
}
