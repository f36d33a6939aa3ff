//! The client behind `--server`. It gets a tail as a stream of chunks, and when that breaks it asks
//! the next replica for just the chunks that are missing. Tables are listed and planned by the
//! server.

mod census;
mod remote;
mod tables;

use std::error::Error as _;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use orcmeta::proto::StreamOrcFooterRequest;
use orcmeta::tail::{Options, Tail};
use orcmeta::transfer::{Payload, Receiver};
use orcmeta::{Error, Result, Status as Cause, error};
use orcmeta_lake::{is_pattern, only_match};
use prost::Message;
use tokio::runtime::Runtime;
use tokio::time::{sleep, timeout};
use tonic::metadata::AsciiMetadataValue;
use tonic::transport::Channel;
use tonic::{Code, Request, Status};

use crate::network::stubs::orc_metadata_service_client::OrcMetadataServiceClient;
use crate::network::{STATUS_TRAILER, describe};
pub use remote::Remote;

/// The pauses between rounds over all replicas that bring no new chunk. After the last, it gives up.
const PAUSE_MILLIS: [u64; 6] = [50, 100, 200, 400, 800, 1600];
/// Longer than a server lets a call wait for its first message by default.
const SILENCE: Duration = Duration::from_secs(90);

type Stub = OrcMetadataServiceClient<Channel>;

pub struct Client {
    runtime: &'static Runtime,
    replicas: Vec<Channel>,
    token: Option<AsciiMetadataValue>,
    /// The replica that last finished a transfer.
    preferred: AtomicUsize,
}

/// Why an attempt ended before its answer was whole.
enum Break {
    Passing(Error),
    Final(Error),
}

impl Client {
    fn new(
        runtime: &'static Runtime,
        replicas: Vec<Channel>,
        mut token: Option<AsciiMetadataValue>,
    ) -> Self {
        token.iter_mut().for_each(|token| token.set_sensitive(true));
        Self { runtime, replicas, token, preferred: AtomicUsize::new(0) }
    }

    /// The tail of the file at `path` under the server's root. It blocks; threads may share it.
    pub fn tail(&self, path: &Path, with_statistics: bool, options: &Options) -> Result<Tail> {
        let get = |path: &Path| {
            let request = StreamOrcFooterRequest {
                path: name(path)?,
                omit_statistics: !with_statistics,
                ..Default::default()
            };
            Tail::from_payload(&self.runtime.block_on(self.receive(request))?, options)
        };
        let tail = match get(path) {
            Err(absent) if absent.status() == Cause::NotFound && is_pattern(path) => {
                only_match(path, self.list(path))?.map_or(Err(absent), |file| get(file.as_path()))
            }
            tail => tail,
        };
        tail.map_err(|error| error.at(path))
    }

    async fn receive(&self, mut request: StreamOrcFooterRequest) -> Result<Payload> {
        let (mut receiver, count) = (Receiver::new(), self.replicas.len());
        let (mut replica, mut most, mut failures) = (self.preferred.load(Relaxed), 0, 0);
        loop {
            request.cursor =
                receiver.cursor().map(|cursor| cursor.encode()).unwrap_or_default().into();
            let attempt = self.attempt(replica, request.clone(), &mut receiver).await;
            let error = match attempt {
                Err(Break::Final(error)) => return Err(error),
                Err(Break::Passing(error)) if !receiver.is_complete() => error,
                _ => match receiver.finish() {
                    Ok(payload) => {
                        self.preferred.store(replica, Relaxed);
                        return Ok(payload);
                    }
                    Err(error) => error,
                },
            };
            failures = if receiver.received_chunks() > most { 0 } else { failures + 1 };
            most = most.max(receiver.received_chunks());
            replica = (replica + 1) % count;
            self.pause(failures, error).await?;
        }
    }

    /// Pauses after each round of `failures` over all replicas, or gives up with the latest `error`.
    async fn pause(&self, failures: usize, error: Error) -> Result<()> {
        let count = self.replicas.len();
        if failures > 0 && failures.is_multiple_of(count) {
            let pause = *PAUSE_MILLIS.get(failures / count - 1).ok_or(error)?;
            // Clients that were shed together should not all come back together.
            sleep(Duration::from_millis(fastrand::u64(pause / 2..=pause * 3 / 2))).await;
        }
        Ok(())
    }

    fn stub(&self, replica: usize) -> Stub {
        // The server's own bound may have been raised.
        Stub::new(self.replicas[replica].clone()).max_decoding_message_size(1 << 30)
    }

    fn authorized<T>(&self, request: T) -> Request<T> {
        let mut request = Request::new(request);
        if let Some(token) = &self.token {
            request.metadata_mut().insert("authorization", token.clone());
        }
        request
    }

    async fn attempt(
        &self,
        replica: usize,
        request: StreamOrcFooterRequest,
        receiver: &mut Receiver,
    ) -> std::result::Result<(), Break> {
        let (mut stub, request) = (self.stub(replica), self.authorized(request));
        let mut chunks = patiently(stub.stream_orc_footer(request)).await?.into_inner();
        while let Some(chunk) = patiently(chunks.message()).await? {
            match receiver.push(&chunk.encode_to_vec()) {
                // A damaged chunk stays missing, so the next attempt asks for it.
                Err(error) if error.status() != Cause::Damaged => return Err(Break::Final(error)),
                _ => {}
            }
        }
        Ok(())
    }
}

fn name(path: &Path) -> Result<String> {
    let name = path.to_str().map(String::from);
    name.ok_or_else(|| error!(InvalidArgument, "a server takes only UTF-8 paths"))
}

async fn patiently<T>(
    step: impl Future<Output = std::result::Result<T, Status>>,
) -> std::result::Result<T, Break> {
    let silent = |_| Status::deadline_exceeded("the server has gone silent");
    timeout(SILENCE, step).await.map_err(silent).flatten().map_err(|status| classify(&status))
}

fn classify(status: &Status) -> Break {
    let reason = match status.source() {
        Some(cause) => format!("cannot reach the server: {}", describe(cause)),
        None => status.message().to_owned(),
    };
    let number =
        status.metadata().get(STATUS_TRAILER).and_then(|value| value.to_str().ok()?.parse().ok());
    let is_empty = number == Some(Cause::Empty as i32);
    let cause = match status.code() {
        Code::Unavailable
        | Code::DeadlineExceeded
        | Code::Cancelled
        | Code::Unknown
        | Code::Internal => {
            return Break::Passing(Error::new(Cause::Io, reason));
        }
        Code::Unimplemented => {
            let reason = "the server is of an older release, which does not have this call";
            return Break::Final(Error::new(Cause::Unsupported, reason));
        }
        Code::NotFound => Cause::NotFound,
        Code::Aborted => Cause::Changed,
        Code::InvalidArgument => Cause::InvalidArgument,
        // A scan counts these apart from bad files.
        Code::FailedPrecondition if is_empty => Cause::Empty,
        Code::FailedPrecondition => Cause::Corrupt,
        _ => Cause::Io,
    };
    Break::Final(Error::new(cause, reason))
}
