//! `StreamOrcFooter`: a tail's chunks, each made when the client is ready for it.

use std::sync::Arc;

use bytes::{Bytes, BytesMut};
use futures_util::stream::{self, Empty, Stream};
use orcmeta::ensure;
use orcmeta::proto::{Chunk, StreamOrcFooterRequest};
use orcmeta::tail::Tail;
use orcmeta::transfer::{ChunkCursor, Sender, SenderOptions};
use orcmeta::wire::carries_statistics;
use tonic::metadata::MetadataValue;
use tonic::{Response, Status};

use super::State;
use super::admission::Pin;
use super::framed::{Frames, PREFIX_BYTES, prefix};
use super::refusal::Refusal;
use super::views::{Terms, version};

/// A sender holds a hash for each chunk, so a cursor may not ask for crumbs.
const MIN_CHUNK_BYTES: u64 = 512;

/// A stream that is ready to begin.
pub struct Shipment {
    version: Bytes,
    content: Content,
}

enum Content {
    NotModified,
    /// Made at once, which saves a second turn at a worker.
    OneFrame(Bytes),
    Chunks(Box<Sender>, Option<Arc<Pin>>),
}

impl Shipment {
    /// Reads what is to be sent, to hash it.
    pub fn new(
        state: &State,
        tail: &Tail,
        request: &StreamOrcFooterRequest,
        terms: &Terms,
    ) -> Result<Self, Refusal> {
        let cursor =
            (!terms.cursor.is_empty()).then(|| ChunkCursor::decode(&terms.cursor)).transpose()?;
        let with_statistics = match &cursor {
            Some(cursor) => carries_statistics(cursor.transfer()) == Some(true),
            None => !request.omit_statistics,
        };
        let version = version(tail, with_statistics)?;
        if version == terms.if_none_match {
            return Ok(Self { version, content: Content::NotModified });
        }
        let in_memory = !tail.stored_bytes(with_statistics)?.is_remote();
        let pin = in_memory.then(|| state.admission.pin(tail)).transpose()?;
        let options = SenderOptions {
            max_message_bytes: Some(terms.max_message_bytes),
            message_id: request.message_id.clone(),
            ..SenderOptions::default()
        };
        let sender = match &cursor {
            Some(cursor) => resume(tail, cursor, &options)?,
            None => start(tail, &version, request, &options)?,
        };
        let content = match sender.wanted() {
            [run] if run.len() == 1 => {
                Content::OneFrame(frame(&sender, run.start, BytesMut::new())?)
            }
            _ => Content::Chunks(Box::new(sender), pin),
        };
        Ok(Self { version, content })
    }

    pub fn into_response(
        self,
        state: Arc<State>,
        path: String,
    ) -> Response<Empty<Result<Chunk, Status>>> {
        let version = MetadataValue::from_bytes(&self.version);
        let not_modified = matches!(self.content, Content::NotModified);
        let mut response = match self.content {
            Content::NotModified => Response::new(stream::empty()),
            Content::OneFrame(frame) => Frames::one(stream::empty(), frame),
            Content::Chunks(sender, _pin) => {
                let running = Arc::new(Running { state, path, sender, _pin });
                Frames::replace(stream::empty(), move || running.clone().frames())
            }
        };
        response.metadata_mut().insert_bin("orcmeta-version-bin", version);
        if not_modified {
            response
                .metadata_mut()
                .insert("orcmeta-not-modified", MetadataValue::from_static("true"));
        }
        response
    }
}

struct Running {
    state: Arc<State>,
    path: String,
    sender: Box<Sender>,
    _pin: Option<Arc<Pin>>,
}

impl Running {
    /// The gate asks for a frame only when the last one has been sent, so all share one buffer.
    fn frames(self: Arc<Self>) -> impl Stream<Item = Result<Bytes, Status>> {
        let indexes = self.sender.wanted().to_vec();
        stream::try_unfold(
            (self, indexes.into_iter().flatten(), Bytes::new()),
            |(this, mut indexes, last)| async move {
                let Some(index) = indexes.next() else { return Ok(None) };
                let (running, buffer) = (this.clone(), last.try_into_mut().unwrap_or_default());
                let make = move || {
                    let made = frame(&running.sender, index, buffer);
                    made.map_err(|error| Refusal::from(error).report(&running.path))
                };
                let frame = this.state.admission.work(make).await?;
                Ok::<_, Status>(Some((frame.clone(), (this, indexes, frame))))
            },
        )
    }
}

fn frame(sender: &Sender, index: u32, mut buffer: BytesMut) -> orcmeta::Result<Bytes> {
    buffer.resize(PREFIX_BYTES + sender.max_chunk_bytes(), 0);
    let length = sender.chunk_into(index, &mut buffer[PREFIX_BYTES..])?;
    buffer[..PREFIX_BYTES].copy_from_slice(&prefix(length));
    buffer.truncate(PREFIX_BYTES + length);
    Ok(buffer.freeze())
}

fn start(
    tail: &Tail,
    version: &[u8],
    request: &StreamOrcFooterRequest,
    options: &SenderOptions,
) -> orcmeta::Result<Sender> {
    let (first, with_statistics) = (request.start_chunk, !request.omit_statistics);
    if request.version.is_empty() {
        ensure!(first == 0, InvalidArgument, "start_chunk needs the version of the first attempt");
        return tail.sender(with_statistics, options);
    }
    let content_bytes = tail.content_version().to_bytes().len();
    let (content, statistics) = request.version.split_at(content_bytes.min(request.version.len()));
    let sender = tail.sender_from(with_statistics, first, content, options)?;
    ensure!(
        statistics.is_empty() || request.version == version,
        Changed,
        "the file's stripe statistics are not those of this version"
    );
    Ok(sender)
}

fn resume(tail: &Tail, cursor: &ChunkCursor, options: &SenderOptions) -> orcmeta::Result<Sender> {
    let transfer = cursor.transfer();
    ensure!(
        transfer.chunk_count() == 1 || transfer.chunk_size() >= MIN_CHUNK_BYTES,
        InvalidArgument,
        "the cursor's chunks are smaller than {MIN_CHUNK_BYTES} bytes"
    );
    tail.resume_sender(cursor, options)
}
