//! The one error type: a stable status and a message that names the cause.

use std::collections::TryReserveError;
use std::ffi::CStr;
use std::fmt::{self, Write as _};
use std::io;
use std::path::{Path, PathBuf};

/// The outcome of a call. Numbers never change; treat one you do not know as a failure.
#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Status {
    /// Success.
    Ok = 0,
    /// A NULL pointer, an unusable option or a call made in the wrong state.
    InvalidArgument = 1,
    /// An index or range that does not exist.
    OutOfRange = 2,
    /// No such file, column or key.
    NotFound = 3,
    /// Reading or writing failed.
    Io = 4,
    /// The file has no bytes. Java's reader takes that for an empty table.
    Empty = 5,
    /// The bytes are not an ORC file.
    NotOrc = 6,
    /// The input ends early.
    Truncated = 7,
    /// A compression block or a message cannot be decoded.
    Corrupt = 8,
    /// An offset or length overflows, overlaps its neighbour or lies outside the file.
    BadOffset = 9,
    /// A format version, codec or message version that this release does not know.
    Unsupported = 10,
    /// The input is past a limit, which the message names.
    LimitExceeded = 11,
    /// The content is no longer the one that was opened, planned on or partly sent.
    Changed = 12,
    /// A chunk or payload fails its checksum.
    Damaged = 13,
    /// Chunks or reads are still missing.
    Incomplete = 14,
    /// The stripe statistics are not loaded; read them with a request, then call again.
    NeedsRead = 15,
    /// The answer is not in the metadata, or not provably exact.
    Unavailable = 16,
    /// An output buffer is too small.
    BufferTooSmall = 17,
    /// A name or literal can be read in more than one way.
    Ambiguous = 18,
    /// Memory could not be allocated.
    OutOfMemory = 19,
    /// A fault in orcmeta itself.
    Internal = 20,
    /// The caller's cancel check asked for the call to stop.
    Cancelled = 21,
}

impl Status {
    /// The failure with this number, as another process reported it.
    pub fn of_failure(number: u32) -> Option<Self> {
        use Status::*;
        let all = [
            InvalidArgument,
            OutOfRange,
            NotFound,
            Io,
            Empty,
            NotOrc,
            Truncated,
            Corrupt,
            BadOffset,
            Unsupported,
            LimitExceeded,
            Changed,
            Damaged,
            Incomplete,
            NeedsRead,
            Unavailable,
            BufferTooSmall,
            Ambiguous,
            OutOfMemory,
            Internal,
            Cancelled,
        ];
        all.into_iter().find(|&status| status as u32 == number)
    }

    /// Its name in the C header, without the prefix `ORCMETA_`.
    pub fn name(self) -> &'static CStr {
        match self {
            Self::Ok => c"OK",
            Self::InvalidArgument => c"INVALID_ARGUMENT",
            Self::OutOfRange => c"OUT_OF_RANGE",
            Self::NotFound => c"NOT_FOUND",
            Self::Io => c"IO",
            Self::Empty => c"EMPTY",
            Self::NotOrc => c"NOT_ORC",
            Self::Truncated => c"TRUNCATED",
            Self::Corrupt => c"CORRUPT",
            Self::BadOffset => c"BAD_OFFSET",
            Self::Unsupported => c"UNSUPPORTED",
            Self::LimitExceeded => c"LIMIT_EXCEEDED",
            Self::Changed => c"CHANGED",
            Self::Damaged => c"DAMAGED",
            Self::Incomplete => c"INCOMPLETE",
            Self::NeedsRead => c"NEEDS_READ",
            Self::Unavailable => c"UNAVAILABLE",
            Self::BufferTooSmall => c"BUFFER_TOO_SMALL",
            Self::Ambiguous => c"AMBIGUOUS",
            Self::OutOfMemory => c"OUT_OF_MEMORY",
            Self::Internal => c"INTERNAL",
            Self::Cancelled => c"CANCELLED",
        }
    }
}

/// A result whose error is an [`Error`].
pub type Result<T> = std::result::Result<T, Error>;

/// A failure. It displays as its path, if it has one, followed by its reason.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Detail>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Detail {
    status: Status,
    reason: String,
    path: Option<PathBuf>,
    of_result_size: bool,
    is_denied: bool,
    needed_bytes: usize,
}

/// Builds an [`Error`]: `error!(Corrupt, "block {index} is damaged")`.
#[macro_export]
macro_rules! error {
    ($status:ident, $($message:tt)+) => {
        $crate::Error::new($crate::Status::$status, format_args!($($message)+))
    };
}

/// Returns an [`Error`] unless the condition holds: `ensure!(a < b, OutOfRange, "...")`.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $status:ident, $($message:tt)+) => {
        if !$condition {
            return Err($crate::error!($status, $($message)+).into());
        }
    };
}

impl Error {
    /// An error whose reason names the cause. Text from users or files goes through [`Quoted`].
    #[cold]
    #[inline(never)]
    pub fn new(status: Status, reason: impl fmt::Display) -> Self {
        let reason = reason.to_string();
        let error = Self(Box::new(Detail {
            status,
            reason,
            path: None,
            of_result_size: false,
            is_denied: false,
            needed_bytes: 0,
        }));
        crate::cancel::note(&error);
        error
    }

    /// `LimitExceeded` for a result that the caller can ask for in smaller parts.
    pub(crate) fn of_result_size(reason: impl fmt::Display) -> Self {
        let mut error = Self::new(Status::LimitExceeded, reason);
        error.0.of_result_size = true;
        error
    }

    /// Whether asking for less at a time may succeed.
    pub fn is_of_result_size(&self) -> bool {
        self.0.of_result_size
    }

    /// Whether it is `OutOfMemory` or `Cancelled`. Those say nothing about the input, so they must be
    /// neither remembered nor taken for damage.
    pub fn is_setback(&self) -> bool {
        matches!(self.status(), Status::OutOfMemory | Status::Cancelled)
    }

    /// Whether bytes could not be read as they were meant to be. That says nothing about whether
    /// they are sound, so it must not be taken for damage either.
    pub(crate) fn is_failed_read(&self) -> bool {
        matches!(self.status(), Status::Io | Status::NotFound | Status::Changed)
    }

    /// `Io` for a store that refuses the caller's credentials, which no retry will mend.
    pub fn denied(reason: impl fmt::Display) -> Self {
        let mut error = Self::new(Status::Io, reason);
        error.0.is_denied = true;
        error
    }

    pub fn is_denied(&self) -> bool {
        self.0.is_denied
    }

    /// Notes the size of page or buffer with which the same call would get further.
    #[must_use]
    pub(crate) fn needing(mut self, bytes: usize) -> Self {
        self.0.needed_bytes = bytes;
        self
    }

    /// The size that a page or buffer needs, if it failed for being too small; otherwise 0.
    pub fn needed_bytes(&self) -> usize {
        self.0.needed_bytes
    }

    /// The failure of a system call; `action` reads like "cannot open the file".
    pub fn io(action: &str, cause: &io::Error) -> Self {
        let status = match cause.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => Status::NotFound,
            io::ErrorKind::OutOfMemory => Status::OutOfMemory,
            _ => Status::Io,
        };
        Self::new(status, format_args!("{action}: {cause}"))
    }

    pub fn status(&self) -> Status {
        self.0.status
    }

    /// The message without the local path, fit to show to a remote client.
    pub fn reason(&self) -> &str {
        &self.0.reason
    }

    /// The file that the error is about, if it says.
    pub fn path(&self) -> Option<&Path> {
        self.0.path.as_deref()
    }

    /// Says which part of the input the error is about, such as "footer".
    #[must_use]
    #[cold]
    #[inline(never)]
    pub fn within(mut self, part: impl fmt::Display) -> Self {
        self.0.reason = format!("{part}: {}", self.0.reason);
        self
    }

    /// Says which file the error is about.
    #[must_use]
    pub fn at(mut self, path: &Path) -> Self {
        self.0.path = Some(path.to_owned());
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(path) = &self.0.path {
            write!(f, "{}: ", Quoted(path.as_os_str().as_encoded_bytes()))?;
        }
        f.write_str(&self.0.reason)
    }
}

impl std::error::Error for Error {}

impl From<TryReserveError> for Error {
    #[cold]
    fn from(_: TryReserveError) -> Self {
        Self::new(Status::OutOfMemory, "cannot allocate memory")
    }
}

/// Shows outside text in a message: in quotes, escaped, and cut short if it is very long.
pub struct Quoted<'a>(pub &'a [u8]);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = &self.0[..self.0.len().min(1024)];
        write!(f, "{:?}", String::from_utf8_lossy(shown))?;
        if shown.len() < self.0.len() {
            f.write_char('…')?;
        }
        Ok(())
    }
}
