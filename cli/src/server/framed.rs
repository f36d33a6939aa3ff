//! Replies that are gRPC frames already. tonic would encode each again, into a buffer of its own that
//! grows to twice the message.

use std::sync::{Arc, Mutex, PoisonError};

use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use http_body::Frame;
use http_body_util::StreamBody;
use orcmeta::proto::{Page, ViewReply};
use orcmeta::tail::ContentVersion;
use prost::Message;
use tonic::body::Body;
use tonic::codegen::http::HeaderMap;
use tonic::{Response, Status};

/// A flag for compression, then the message's length.
pub const PREFIX_BYTES: usize = 5;
const KEPT_REPLIES: usize = 1024;
const MAX_KEPT_BYTES: usize = 8 << 10;

pub fn prefix(length: usize) -> [u8; PREFIX_BYTES] {
    let [a, b, c, d] = (length as u32).to_be_bytes();
    [0, a, b, c, d]
}

/// An extension of a response. The gate sends its frames in place of the response's own messages.
#[derive(Clone)]
pub struct Frames(Arc<dyn Fn() -> Body + Send + Sync>);

impl Frames {
    pub fn replace<T, S>(unused: T, frames: impl Fn() -> S + Send + Sync + 'static) -> Response<T>
    where
        S: Stream<Item = Result<Bytes, Status>> + Send + 'static,
    {
        // The gate reads no further than the first trailers.
        let body = move || {
            let frames = frames().chain(stream::iter([Err(Status::ok(""))]));
            Body::new(StreamBody::new(frames.map(|frame| frame.map(Frame::data).or_else(trailers))))
        };
        let mut response = Response::new(unused);
        response.extensions_mut().insert(Self(Arc::new(body)));
        response
    }

    pub fn one<T>(unused: T, frame: Bytes) -> Response<T> {
        Self::replace(unused, move || stream::iter([Ok(frame.clone())]))
    }

    pub fn into_body(self) -> Body {
        self.0()
    }
}

/// The end of a call.
pub fn trailers(status: Status) -> Result<Frame<Bytes>, Status> {
    let mut trailers = HeaderMap::new();
    status.add_header(&mut trailers).map(|()| Frame::trailers(trailers))
}

/// Recent replies that hold a whole small schema. Each content version has one slot that it may take.
pub struct SchemaReplies(Vec<Mutex<Option<Kept>>>);

struct Kept {
    path: String,
    version: ContentVersion,
    frame: Bytes,
}

impl SchemaReplies {
    pub fn new() -> Self {
        Self((0..KEPT_REPLIES).map(|_| Mutex::default()).collect())
    }

    fn slot(&self, version: ContentVersion) -> std::sync::MutexGuard<'_, Option<Kept>> {
        self.0[version.hash as usize % KEPT_REPLIES].lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn get(
        &self,
        path: &str,
        version: ContentVersion,
        max_bytes: usize,
    ) -> Option<Response<ViewReply>> {
        let frame = match &*self.slot(version) {
            Some(kept) if kept.version == version && kept.path == path => kept.frame.clone(),
            _ => return None,
        };
        (frame.len() - PREFIX_BYTES <= max_bytes).then(|| Frames::one(ViewReply::default(), frame))
    }

    pub fn offer(&self, path: &str, version: ContentVersion, reply: &ViewReply) {
        let is_last =
            || Page::decode(reply.page.clone()).is_ok_and(|page| page.next_cursor.is_empty());
        let length = reply.encoded_len();
        if !reply.summary.is_empty() && path.len() + length <= MAX_KEPT_BYTES && is_last() {
            let frame = [&prefix(length)[..], &reply.encode_to_vec()].concat().into();
            *self.slot(version) = Some(Kept { path: path.into(), version, frame });
        }
    }
}
