//! Failures as gRPC statuses. None of them shows a path, an endpoint or a secret of the server.

use std::io::ErrorKind;

use orcmeta::{Error, Quoted, Status as Cause, error};
use tonic::{Code, Status};

use super::folder::Barrier;
use crate::network::STATUS_TRAILER;

/// A message may triple in size on the wire, and clients accept 8 KiB of trailers.
const MAX_MESSAGE_BYTES: usize = 2000;
const LEAVES_ROOT: &str =
    "a path must be relative, and neither \"..\" nor a link may lead out of the root";
const DENIED: &str = "the server may not read this file";

/// Why a request for a file gets no answer.
pub enum Refusal {
    Library(Error),
    /// About this file or folder of a table.
    Within(Vec<u8>, Error),
    /// The query is at fault, whatever the status says.
    Query(Error),
    Own(Status),
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::Library(error)
    }
}

impl From<Status> for Refusal {
    fn from(status: Status) -> Self {
        Self::Own(status)
    }
}

impl From<Barrier> for Refusal {
    fn from(barrier: Barrier) -> Self {
        match barrier {
            Barrier::LeavesRoot => Status::permission_denied(LEAVES_ROOT).into(),
            Barrier::System(cause) if cause.kind() == ErrorKind::PermissionDenied => {
                Status::permission_denied(DENIED).into()
            }
            barrier => Self::Library(barrier.into()),
        }
    }
}

impl From<Barrier> for Error {
    fn from(barrier: Barrier) -> Self {
        match barrier {
            Barrier::LeavesRoot => Self::denied(LEAVES_ROOT),
            Barrier::Directory => error!(InvalidArgument, "a directory; name a file"),
            Barrier::ShorterThanFlushed => {
                error!(
                    Truncated,
                    "the file is shorter than its _flush_length file says; `orcmeta recover` \
                     copies it up to its last whole footer"
                )
            }
            Barrier::Unusable(why) => error!(InvalidArgument, "{why}"),
            Barrier::System(cause) => match cause.kind() {
                ErrorKind::PermissionDenied => Self::denied(DENIED),
                ErrorKind::InvalidFilename => error!(InvalidArgument, "{cause}"),
                _ => Self::io("cannot open the file", &cause),
            },
        }
    }
}

impl Refusal {
    /// Logs this as the end of a request for `path`, and gives what its client may see.
    pub fn report(self, path: &str) -> Status {
        let path = Quoted(path.as_bytes());
        let (code, place, error) = match self {
            Self::Library(error) => (code(&error), String::new(), error),
            Self::Within(place, error) => (code(&error), format!("{}: ", Quoted(&place)), error),
            Self::Query(error) => (Code::InvalidArgument, String::new(), error),
            Self::Own(status) => {
                tracing::info!(%path, code = ?status.code(), reason = status.message(), "refused");
                return status;
            }
        };
        let reason = format!("{place}{}", error.reason());
        match code {
            Code::Unavailable | Code::Internal => tracing::error!(%path, ?code, reason, "failed"),
            _ => tracing::info!(%path, ?code, reason, "refused"),
        }
        let reason = place + public(&error).reason();
        let mut status =
            Status::new(code, &reason[..reason.floor_char_boundary(MAX_MESSAGE_BYTES)]);
        status.metadata_mut().insert(STATUS_TRAILER, (error.status() as i32).into());
        status
    }
}

/// What a client may see of `error`. A failure of storage may name its endpoint or bucket.
pub fn public(error: &Error) -> Error {
    let reason = match error.status() {
        _ if error.reason() == LEAVES_ROOT => LEAVES_ROOT,
        _ if error.is_denied() => DENIED,
        Cause::Io => "the server cannot read its storage; its log says why",
        _ => error.reason(),
    };
    Error::new(error.status(), reason)
}

fn code(error: &Error) -> Code {
    use Cause::*;
    match error.status() {
        _ if error.is_denied() => Code::PermissionDenied,
        NotFound => Code::NotFound,
        InvalidArgument | Ambiguous => Code::InvalidArgument,
        OutOfRange => Code::OutOfRange,
        Changed => Code::Aborted,
        Cancelled => Code::Cancelled,
        Io | OutOfMemory => Code::Unavailable,
        Empty | NotOrc | Truncated | Corrupt | BadOffset | Unsupported | LimitExceeded
        | Unavailable | BufferTooSmall => Code::FailedPrecondition,
        Ok | Incomplete | NeedsRead | Damaged | Internal => Code::Internal,
    }
}
