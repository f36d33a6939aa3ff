//! The calls of `OrcMetadataService`. The network threads only move their bytes; a worker decodes
//! each request, answers it and encodes the reply.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::stream;
use orcmeta::proto;
use orcmeta::wire::View;
use prost::Message;
use tonic::Status;
use tonic::body::Body;
use tonic::codegen::http::Response;
use tonic::metadata::MetadataMap;

use super::listener::Peer;
use super::metrics::Method;
use super::refusal::Refusal;
use super::stream::Shipment;
use super::views::{self, Terms, at_most};
use super::workers::{Job, make_room};
use super::{State, ahead, framed, plans};

pub const NAME: &str = "orcmeta.v1.OrcMetadataService";
/// Two bytes of a request can stand for an empty message in a list, which takes this many times more.
const DECODED_GROWTH: usize = 128;

/// One call, as its work sees it.
#[derive(Clone)]
pub struct Caller {
    pub state: Arc<State>,
    pub peer: Arc<Peer>,
    pub method: Method,
}

/// A call whose request has arrived.
struct Received {
    caller: Caller,
    request: Bytes,
}

impl Job<Response<Body>> for Received {
    fn run(&self) -> Result<Response<Body>, Refusal> {
        self.caller.dispatch(&self.request)
    }

    fn path(&self) -> String {
        /// What every request begins with.
        #[derive(Message)]
        struct Named {
            #[prost(string, tag = "1")]
            path: String,
        }
        Named::decode(&self.request[..]).unwrap_or_default().path
    }
}

/// The terms in the fields that requests about one file have in common.
macro_rules! terms {
    ($state:ident, $request:ident) => {
        terms!($state, $request, &$request.cursor)
    };
    ($state:ident, $request:ident, $cursor:expr) => {{
        let (asked, most) = ($request.max_message_bytes, $state.max_message_bytes);
        Terms::new(&$request.if_none_match, asked, most, $cursor)?
    }};
}

impl Caller {
    pub async fn answer(self, body: Body) -> Result<Response<Body>, Status> {
        let admission = &self.state.admission;
        let receiving =
            framed::read_request(body, |bytes| admission.admit_message(&self.peer, bytes));
        let (request, _room) = tokio::select! {
            biased;
            received = receiving => received?,
            () = admission.patience(self.state.call_timeout) => {
                return Err(Status::deadline_exceeded("the request took too long to arrive"));
            }
        };
        self.work(Arc::new(Received { caller: self.clone(), request })).await
    }

    /// Runs `job` on a worker. Streams have a limit of their own, so theirs always gets its turn.
    pub async fn work<T: Send + 'static>(&self, job: Arc<dyn Job<T>>) -> Result<T, Status> {
        let admission = &self.state.admission;
        let admit = || (self.method != Method::STREAM).then(|| admission.admit_job()).transpose();
        self.state.workers.run(&self.peer.backlog(self.method).line, admit, job).await
    }

    fn dispatch(&self, request: &Bytes) -> Result<Response<Body>, Refusal> {
        let (state, none) = (&*self.state, &Bytes::new());
        make_room(DECODED_GROWTH * request.len())?;
        let frame = match self.method.name() {
            "GetOrcSchema" => {
                let request: proto::GetOrcSchemaRequest = decode(request)?;
                let terms = terms!(state, request);
                views::of_file(state, &request.path, View::Schema, &terms)?
            }
            "GetOrcStripeIndex" => {
                let request: proto::GetOrcStripeIndexRequest = decode(request)?;
                let view = View::Stripes { start: request.start, max: at_most(request.max) };
                views::of_file(state, &request.path, view, &terms!(state, request))?
            }
            "GetOrcStatistics" => {
                let request: proto::GetOrcStatisticsRequest = decode(request)?;
                let terms = terms!(state, request);
                ahead::statistics(state, request, terms)?.frame
            }
            "GetOrcUserMetadata" => {
                let request: proto::GetOrcUserMetadataRequest = decode(request)?;
                let view = View::UserMetadata { start: 0, max: u64::MAX };
                views::of_file(state, &request.path, view, &terms!(state, request))?
            }
            "PlanOrcScan" => {
                let request: proto::PlanOrcScanRequest = decode(request)?;
                let terms = terms!(state, request);
                framed::frame(&plans::reply(state, request, &terms)?)
            }
            "GetOrcFullMetadata" => {
                let request: proto::GetOrcFullMetadataRequest = decode(request)?;
                let terms = terms!(state, request, none);
                let file = state.root.open(&request.path)?;
                framed::frame(&views::full(&file.tail, request.include_statistics, &terms)?)
            }
            "StreamOrcFooter" => {
                let request: proto::StreamOrcFooterRequest = decode(request)?;
                let terms = terms!(state, request);
                let file = state.root.open(&request.path)?;
                let shipment = Shipment::new(self, &file.tail, &request, &terms)?;
                return Ok(shipment.into_response(self.clone(), request.path));
            }
            "PlanOrcTable" => {
                let request: proto::PlanOrcTableRequest = decode(request)?;
                let (asked, most) = (request.max_message_bytes, state.max_message_bytes);
                let terms = Terms::new(none, asked, most, &request.cursor)?;
                framed::frame(&state.tables.plan(request, &terms)?)
            }
            "ListOrcFiles" => {
                let request: proto::ListOrcFilesRequest = decode(request)?;
                // A listing's cursor is the server's own, and not sealed as the library's are.
                let terms =
                    Terms::new(none, request.max_message_bytes, state.max_message_bytes, none)?;
                framed::frame(&state.tables.list(&request, terms.room())?)
            }
            "GetOrcCensus" => {
                let request: proto::GetOrcCensusRequest = decode(request)?;
                let terms =
                    Terms::new(none, request.max_message_bytes, state.max_message_bytes, none)?;
                framed::frame(&state.tables.census(request, terms.room())?)
            }
            _ => return Err(Status::unimplemented("no such method").into()),
        };
        let room = state.admission.admit_message(&self.peer, frame.len())?;
        let frames = stream::iter([Ok(framed::along_with(frame, room))]);
        Ok(framed::response(MetadataMap::new(), frames))
    }
}

fn decode<T: Message + Default>(request: &Bytes) -> Result<T, Status> {
    T::decode(request.clone()).map_err(|cause| Status::internal(cause.to_string()))
}
