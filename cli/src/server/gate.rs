//! What every request passes through: the token check, admission, its deadline, and the record of
//! how it ended.

use std::convert::Infallible;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use futures_util::TryFutureExt;
use http_body::Frame;
use subtle::ConstantTimeEq;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;
use tokio::time::{Instant, timeout_at};
use tonic::body::Body;
use tonic::codegen::http::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderValue};
use tonic::codegen::http::{Request, Response, StatusCode, Version};
use tonic::codegen::{BoxFuture, Service};
use tonic::service::Routes;
use tonic::{Code, Status};

use super::State;
use super::admission::{Place, SMALL_MESSAGE_BYTES};
use super::framed::{along_with, trailers};
use super::listener::Peer;
use super::metrics::Method;
use super::service::Caller;
use super::workers::broken;

/// A connection may have more calls of one method than this only while they take less than
/// [`SLOW_CALL`]. A burst of small calls is then served, and a queue that only grows is not.
const MAX_SLOW_CALLS: usize = 128;
const SLOW_CALL: Duration = Duration::from_secs(1);
/// A connection may have this many health checks and watches at once, whatever others do.
const FREE_CHECKS: usize = 8;

#[derive(Clone)]
pub struct Gate {
    pub routes: Routes,
    pub state: Arc<State>,
}

impl Service<Request<Body>> for Gate {
    type Response = Response<Body>;
    type Error = Infallible;
    type Future = BoxFuture<Response<Body>, Infallible>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<Body>) -> Self::Future {
        // A web page can make a browser send HTTP/1 to loopback, so that gets no further than this.
        if request.uri().path() == "/metrics" || request.version() != Version::HTTP_2 {
            return Box::pin(std::future::ready(Ok(plain_http(&self.state, &request))));
        }
        let Some(peer) = request.extensions().get::<Arc<Peer>>().cloned() else {
            return Box::pin(std::future::ready(Ok(broken().into_http())));
        };
        let method = Method::of(request.uri().path());
        let caller = Caller { state: self.state.clone(), peer, method };
        let mut call = Call::new(caller.clone(), request.headers());
        let answer = call.admit(request.headers()).map(|()| -> BoxFuture<_, Status> {
            if method.is_own() {
                return Box::pin(caller.answer(request.into_body()));
            }
            Box::pin(self.routes.call(request).map_err(|never| match never {}))
        });
        let latest = call.start + self.state.call_timeout;
        let deadline = call.deadline.map_or(latest, |own| own.min(latest));
        Box::pin(async move {
            let answer = async { timeout_at(deadline, answer?).await.map_err(|_| too_late())? };
            let response = answer.await.unwrap_or_else(Status::into_http);
            Ok(match call.note_end(response.headers()) {
                true => response,
                false => response.map(|body| Body::new(Reply { body, call, sending: None })),
            })
        })
    }
}

fn plain_http(state: &State, request: &Request<Body>) -> Response<Body> {
    let (status, text) = match request.uri().path() {
        "/metrics" if has_token(state, request.headers()) => (StatusCode::OK, state.metrics_text()),
        "/metrics" => (StatusCode::UNAUTHORIZED, "a valid bearer token is needed\n".into()),
        _ => (StatusCode::NOT_FOUND, "this port serves gRPC, and /metrics\n".into()),
    };
    let mut response = Response::new(Body::new(text));
    *response.status_mut() = status;
    response
        .headers_mut()
        .insert(CONTENT_TYPE, HeaderValue::from_static("text/plain; version=0.0.4"));
    response
}

fn has_token(state: &State, headers: &HeaderMap) -> bool {
    let given = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    state.tokens.is_empty()
        || given.is_some_and(|(scheme, given)| {
            let matches = |token: &String| token.as_bytes().ct_eq(given.trim().as_bytes()).into();
            scheme.eq_ignore_ascii_case("bearer") && state.tokens.iter().any(matches)
        })
}

/// The `grpc-timeout` header: at most eight digits, then a unit.
fn client_timeout(headers: &HeaderMap) -> Option<Duration> {
    let text = headers.get("grpc-timeout")?.to_str().ok()?;
    let (count, unit) = text.split_at(text.len().checked_sub(1)?);
    let count = u64::from(count.parse::<u32>().ok()?);
    Some(match unit {
        "H" => Duration::from_hours(count),
        "M" => Duration::from_mins(count),
        "S" => Duration::from_secs(count),
        "m" => Duration::from_millis(count),
        "u" => Duration::from_micros(count),
        "n" => Duration::from_nanos(count),
        _ => return None,
    })
}

fn too_late() -> Status {
    Status::deadline_exceeded("the deadline passed before the reply was ready")
}

/// A call in progress. Dropping it records it.
struct Call {
    caller: Caller,
    start: Instant,
    deadline: Option<Instant>,
    place: Option<Arc<Place>>,
    code: Option<Code>,
    sent_bytes: u64,
}

impl Call {
    fn new(caller: Caller, headers: &HeaderMap) -> Self {
        let start = Instant::now();
        caller.peer.backlog(caller.method).calls.fetch_add(1, Relaxed);
        Self {
            caller,
            start,
            deadline: client_timeout(headers).and_then(|wait| start.checked_add(wait)),
            place: None,
            code: None,
            sent_bytes: 0,
        }
    }

    /// Health checks need no token, and are answered under any load.
    fn admit(&mut self, headers: &HeaderMap) -> Result<(), Status> {
        let Caller { state, peer, method } = &self.caller;
        let backlog = peer.backlog(*method);
        let place = match *method {
            Method::HEALTH if backlog.calls.load(Relaxed) <= FREE_CHECKS => return Ok(()),
            Method::HEALTH => state.admission.admit_check()?,
            _ if !has_token(state, headers) => {
                return Err(Status::unauthenticated("a valid bearer token is needed"));
            }
            Method::STREAM => state.admission.admit_stream()?,
            _ if backlog.calls.load(Relaxed) > MAX_SLOW_CALLS && backlog.is_slow.load(Relaxed) => {
                return Err(state.admission.shed("slow calls on one connection"));
            }
            _ => state.admission.admit_call()?,
        };
        self.place = Some(Arc::new(place));
        Ok(())
    }

    /// Whether these headers or trailers end the call.
    fn note_end(&mut self, headers: &HeaderMap) -> bool {
        self.code = headers.get("grpc-status").map(|code| Code::from_bytes(code.as_bytes()));
        self.code.is_some()
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        let (code, took) = (self.code.unwrap_or(Code::Cancelled), self.start.elapsed());
        let Caller { state, peer, method } = &self.caller;
        let backlog = peer.backlog(*method);
        backlog.calls.fetch_sub(1, Relaxed);
        if self.place.is_some() {
            backlog.is_slow.store(took > SLOW_CALL, Relaxed);
        }
        state.metrics.record(*method, code, took, self.sent_bytes);
        tracing::debug!(
            method = method.name(),
            ?code,
            peer = %peer.address,
            microseconds = took.as_micros() as u64,
            sent_bytes = self.sent_bytes,
            "call"
        );
    }
}

/// A reply that makes its next message only when the last one has left memory, and keeps its place
/// until then. So a place stands for one message, however slowly the client reads.
struct Reply {
    body: Body,
    call: Call,
    sending: Option<JoinHandle<()>>,
}

impl Reply {
    fn watch(&mut self, bytes: Bytes) -> Bytes {
        self.call.sent_bytes += bytes.len() as u64;
        let Some(place) = self.call.place.clone() else { return bytes };
        let (Caller { state, peer, method }, (on_drop, sent)) =
            (self.call.caller.clone(), oneshot::channel::<()>());
        let sending = tokio::spawn(async move {
            tokio::select! {
                biased;
                _ = sent => {}
                // HTTP/2 cannot take back what it has queued for one call.
                () = state.admission.patience(state.call_timeout) => {
                    tracing::warn!(peer = %peer.address, "closing a connection that has stopped reading");
                    peer.cut();
                }
            }
        });
        // The end of a call with one small reply goes out in the same write.
        let is_only = method.is_own() && method != Method::STREAM;
        self.sending = (!is_only || bytes.len() > SMALL_MESSAGE_BYTES).then_some(sending);
        along_with(bytes, (place, on_drop))
    }
}

impl http_body::Body for Reply {
    type Data = Bytes;
    type Error = Status;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Status>>> {
        if let Some(sending) = &mut self.sending {
            let _ = ready!(Pin::new(sending).poll(cx));
            self.sending = None;
        }
        let frame = if self.call.code.is_some() {
            None
        } else if self.call.deadline.is_some_and(|deadline| deadline <= Instant::now()) {
            Some(trailers(too_late()))
        } else {
            ready!(Pin::new(&mut self.body).poll_frame(cx))
        };
        if let Some(trailers) = frame.as_ref().and_then(|frame| frame.as_ref().ok()?.trailers_ref())
        {
            self.call.note_end(trailers);
        }
        Poll::Ready(frame.map(|frame| Ok(frame?.map_data(|bytes| self.watch(bytes)))))
    }
}
