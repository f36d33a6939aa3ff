//! The frames of gRPC. The service reads and writes them itself, because tonic would decode and
//! encode on the network threads, and outside the memory budget.

use bytes::{Buf, BufMut, Bytes};
use futures_util::{Stream, StreamExt, stream};
use http_body::Frame;
use http_body_util::{BodyExt, StreamBody};
use prost::Message;
use tonic::Status;
use tonic::body::Body;
use tonic::codegen::http::header::CONTENT_TYPE;
use tonic::codegen::http::{HeaderMap, Response};
use tonic::metadata::{GRPC_CONTENT_TYPE, MetadataMap};

use super::admission::MessageRoom;

/// A flag for compression, then the message's length.
pub const PREFIX_BYTES: usize = 5;
const MAX_REQUEST_BYTES: usize = 1 << 20;

pub fn prefix(length: usize) -> [u8; PREFIX_BYTES] {
    let [a, b, c, d] = (length as u32).to_be_bytes();
    [0, a, b, c, d]
}

pub fn frame(message: &impl Message) -> Bytes {
    let length = message.encoded_len();
    let mut frame = Vec::with_capacity(PREFIX_BYTES + length);
    frame.extend(prefix(length));
    message.encode_raw(&mut frame);
    frame.into()
}

/// `bytes` that keep `companion` alive until the last reference to them is gone.
pub fn along_with(bytes: Bytes, companion: impl Send + 'static) -> Bytes {
    struct Both<T>(Bytes, T);
    impl<T> AsRef<[u8]> for Both<T> {
        fn as_ref(&self) -> &[u8] {
            &self.0
        }
    }
    Bytes::from_owner(Both(bytes, companion))
}

/// The one message of a request, still encoded. `admit` is told its length before it is received.
pub async fn read_request(
    mut body: Body,
    admit: impl Fn(usize) -> Result<MessageRoom, Status>,
) -> Result<(Bytes, MessageRoom), Status> {
    let malformed = || Status::internal("a request is exactly one whole message");
    let (mut head, mut message) = (Vec::new(), None);
    while let Some(frame) = body.frame().await {
        let Ok(mut data) = frame?.into_data() else { continue };
        head.put((&mut data).take(PREFIX_BYTES - head.len()));
        let Ok(head) = head[..].try_into() else { continue };
        let length = declared_length(head)?;
        let (bytes, _) = match &mut message {
            Some(begun) => begun,
            None => message.insert(admit(length).map(|room| (Vec::with_capacity(length), room))?),
        };
        if bytes.len() + data.len() > length {
            return Err(malformed());
        }
        bytes.extend_from_slice(&data);
    }
    let (bytes, room) = message.ok_or_else(malformed)?;
    (head == prefix(bytes.len())).then(|| (bytes.into(), room)).ok_or_else(malformed)
}

fn declared_length([flag, length @ ..]: [u8; PREFIX_BYTES]) -> Result<usize, Status> {
    match u32::from_be_bytes(length) as usize {
        _ if flag != 0 => Err(Status::unimplemented("the server takes no compressed requests")),
        length @ ..=MAX_REQUEST_BYTES => Ok(length),
        length => Err(Status::out_of_range(format!(
            "the request has {length} bytes, and the limit is {MAX_REQUEST_BYTES}"
        ))),
    }
}

/// A response that sends `frames`, and ends at the first failure among them.
pub fn response(
    headers: MetadataMap,
    frames: impl Stream<Item = Result<Bytes, Status>> + Send + 'static,
) -> Response<Body> {
    // The gate reads no further than the first trailers.
    let frames = frames.chain(stream::iter([Err(Status::ok(""))]));
    let frames = frames.map(|frame| frame.map(Frame::data).or_else(trailers));
    let mut response = Response::new(Body::new(StreamBody::new(frames)));
    *response.headers_mut() = headers.into_headers();
    response.headers_mut().insert(CONTENT_TYPE, GRPC_CONTENT_TYPE);
    response
}

/// The end of a call.
pub fn trailers(status: Status) -> Result<Frame<Bytes>, Status> {
    let mut trailers = HeaderMap::new();
    status.add_header(&mut trailers).map(|()| Frame::trailers(trailers))
}
