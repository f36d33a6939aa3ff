//! `StreamOrcFooter`: a tail's chunks, each made when the client is ready for it.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::stream::{self, Stream, StreamExt};
use orcmeta::ensure;
use orcmeta::proto::StreamOrcFooterRequest;
use orcmeta::tail::Tail;
use orcmeta::transfer::{ChunkCursor, Sender, SenderOptions};
use orcmeta::wire::carries_statistics;
use tokio::task::JoinSet;
use tonic::Status;
use tonic::body::Body;
use tonic::codegen::http::Response;
use tonic::metadata::{MetadataMap, MetadataValue};

use super::admission::{MessageRoom, Pin};
use super::framed::{PREFIX_BYTES, along_with, prefix, response};
use super::refusal::Refusal;
use super::service::Caller;
use super::views::{Terms, version};
use super::workers::{Job, broken};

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
    Chunks(Box<Sender>, Option<Arc<Pin>>, MessageRoom),
}

impl Shipment {
    /// Reads what is to be sent, to hash it.
    pub fn new(
        caller: &Caller,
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
        let admission = &caller.state.admission;
        let pin = in_memory.then(|| admission.pin(tail)).transpose()?;
        let options = SenderOptions {
            max_message_bytes: Some(terms.max_message_bytes),
            message_id: request.message_id.clone(),
            ..SenderOptions::default()
        };
        let sender = match &cursor {
            Some(cursor) => resume(tail, cursor, &options)?,
            None => start(tail, &version, request, &options)?,
        };
        let bytes = sender.memory_bytes() + PREFIX_BYTES + sender.max_chunk_bytes();
        let room = admission.admit_message(&caller.peer, bytes)?;
        let content = match sender.wanted() {
            [run] if run.len() == 1 => {
                Content::OneFrame(along_with(frame(&sender, run.start)?, room))
            }
            _ => Content::Chunks(Box::new(sender), pin, room),
        };
        Ok(Self { version, content })
    }

    pub fn into_response(self, caller: Caller, path: String) -> Response<Body> {
        let mut headers = MetadataMap::new();
        headers.insert_bin("orcmeta-version-bin", MetadataValue::from_bytes(&self.version));
        match self.content {
            Content::NotModified => {
                headers.insert("orcmeta-not-modified", MetadataValue::from_static("true"));
                response(headers, stream::empty())
            }
            Content::OneFrame(frame) => response(headers, stream::iter([Ok(frame)])),
            Content::Chunks(sender, _pin, _room) => {
                response(headers, Arc::new(Running { caller, path, sender, _pin, _room }).frames())
            }
        }
    }
}

struct Running {
    caller: Caller,
    path: String,
    sender: Box<Sender>,
    _pin: Option<Arc<Pin>>,
    /// The gate asks for a frame only when the last one has been sent, so this is room for one.
    _room: MessageRoom,
}

impl Running {
    fn frames(self: Arc<Self>) -> impl Stream<Item = Result<Bytes, Status>> {
        let indexes = self.sender.wanted().to_vec().into_iter().flatten();
        stream::iter(indexes).then(move |index| self.clone().frame(index))
    }

    async fn frame(self: Arc<Self>, index: u32) -> Result<Bytes, Status> {
        let (caller, chunk) = (self.caller.clone(), Arc::new(Chunk { stream: self, index }));
        // HTTP/2 stops polling a reply whose client does not read. As a task of its own, the work still
        // gives its worker back. Dropping the set ends the task.
        let mut task = JoinSet::new();
        task.spawn(async move { caller.work(chunk).await });
        task.join_next().await.and_then(Result::ok).ok_or_else(broken)?
    }
}

struct Chunk {
    stream: Arc<Running>,
    index: u32,
}

impl Job<Bytes> for Chunk {
    fn run(&self) -> Result<Bytes, Refusal> {
        Ok(along_with(frame(&self.stream.sender, self.index)?, self.stream.clone()))
    }

    fn path(&self) -> String {
        self.stream.path.clone()
    }
}

fn frame(sender: &Sender, index: u32) -> orcmeta::Result<Bytes> {
    let mut buffer = vec![0; PREFIX_BYTES + sender.max_chunk_bytes()];
    let length = sender.chunk_into(index, &mut buffer[PREFIX_BYTES..])?;
    buffer[..PREFIX_BYTES].copy_from_slice(&prefix(length));
    buffer.truncate(PREFIX_BYTES + length);
    Ok(buffer.into())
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
