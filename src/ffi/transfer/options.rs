//! The options of senders, receivers and assemblers.

use std::borrow::Cow;

use crate::ffi::boundary::{borrow_mut, guard, into_handle, release, variant};
use crate::ffi::buffer::orcmeta_bytes;
use crate::ffi::error::orcmeta_error;
use crate::memory::copied;
use crate::transfer::{AssemblerOptions, Compression, DEFAULT_MAX_MEMORY_BYTES, SenderOptions};
use crate::{Quoted, Result, Status, error};

/// What `orcmeta_sender_options_set` can change.
#[repr(u32)]
#[derive(Clone, Copy)]
pub enum orcmeta_sender_setting {
    /// Of each whole encoded chunk. Default: 900 KiB, which passes gRPC and Kafka as they come. A
    /// resumed transfer keeps its chunk size, which is checked against this only if it was set.
    MaxMessageBytes = 301,
    /// An `orcmeta_compression`. Default: `ORCMETA_COMPRESSION_AUTO`.
    Compression = 302,
    /// Up to 22. For more speed, pass a negative level as `(uint64_t)-5`. Default: 1.
    ZstdLevel = 303,
    /// How many threads, yours included, `orcmeta_sender_send` compresses on: 1 (default) to 64.
    Threads = 304,
}

/// What a sender does to the data of its chunks.
#[repr(u32)]
#[derive(Clone, Copy)]
pub enum orcmeta_compression {
    /// As `ZSTD`, unless the payload is a tail that is compressed already.
    Auto = 0,
    /// Sends the bytes as they are.
    Stored = 1,
    /// Compresses each chunk alone. One that does not shrink is stored.
    Zstd = 2,
}

/// What `orcmeta_receiver_options_set` can change.
#[repr(u32)]
#[derive(Clone, Copy)]
pub enum orcmeta_receiver_setting {
    /// Of a payload in memory, or of one chunk of a payload that goes elsewhere. Default: 1 GiB.
    MaxMemoryBytes = 401,
}

/// What `orcmeta_assembler_options_set` can change.
#[repr(u32)]
#[derive(Clone, Copy)]
pub enum orcmeta_assembler_setting {
    /// Payload bytes of unfinished transfers in memory. Past it the stalest are evicted. A larger
    /// payload is rejected unless it goes to a file or sink. Default: 1 GiB.
    MaxPendingBytes = 501,
    /// Unfinished transfers. Past it the stalest is evicted. Default: 4,096.
    MaxPendingTransfers = 502,
    /// A larger payload is rejected, wherever it would go. Default: no limit.
    MaxPayloadBytes = 503,
    /// Finished transfers that are remembered, so that their duplicates are dropped.
    /// Default: 100,000.
    MaxRemembered = 504,
    /// Tickets that may hold back commits before pushes are refused. Default: 1,000,000.
    MaxUnacknowledged = 505,
    /// How long a transfer may go without a new chunk. Default: 5 minutes.
    ExpiryMillis = 506,
}

/// How a sender cuts and labels a payload: see `orcmeta_sender_setting`. Sizes, lengths and the
/// level are checked when the sender is made.
#[derive(Default)]
pub struct orcmeta_sender_options(SenderOptions);

impl orcmeta_sender_options {
    /// # Safety
    /// `options` is NULL, for the defaults, or live.
    pub(in crate::ffi) unsafe fn or_default<'a>(options: *const Self) -> Cow<'a, SenderOptions> {
        // SAFETY: the caller's promise.
        unsafe { options.as_ref() }.map_or_else(Cow::default, |options| Cow::Borrowed(&options.0))
    }

    fn set(&mut self, setting: u32, value: u64) -> Result<()> {
        use orcmeta_sender_setting as S;
        let known = variant!(setting, orcmeta_sender_setting: MaxMessageBytes, Compression, ZstdLevel, Threads);
        let unusable = |what| error!(InvalidArgument, "{value} is no {what}");
        match known? {
            S::MaxMessageBytes => self.0.max_message_bytes = Some(value as usize),
            S::Compression => {
                let number = u32::try_from(value).map_err(|_| unusable("orcmeta_compression"))?;
                self.0.compression = match variant!(number, orcmeta_compression: Auto, Stored, Zstd)?
                {
                    orcmeta_compression::Auto => Compression::Auto,
                    orcmeta_compression::Stored => Compression::Stored,
                    orcmeta_compression::Zstd => Compression::Zstd,
                }
            }
            S::ZstdLevel => {
                self.0.zstd_level = (value as i64).try_into().map_err(|_| unusable("zstd level"))?
            }
            S::Threads => self.0.threads = crate::threads::checked(value)?,
        }
        Ok(())
    }
}

/// The bounds of a receiver: see `orcmeta_receiver_setting`.
#[derive(Clone, Copy)]
pub struct orcmeta_receiver_options {
    pub(super) max_memory_bytes: u64,
}

impl Default for orcmeta_receiver_options {
    fn default() -> Self {
        Self { max_memory_bytes: DEFAULT_MAX_MEMORY_BYTES }
    }
}

impl orcmeta_receiver_options {
    fn set(&mut self, setting: u32, value: u64) -> Result<()> {
        match variant!(setting, orcmeta_receiver_setting: MaxMemoryBytes)? {
            orcmeta_receiver_setting::MaxMemoryBytes => self.max_memory_bytes = value,
        }
        Ok(())
    }
}

/// The bounds of an assembler: see `orcmeta_assembler_setting`.
#[derive(Default)]
pub struct orcmeta_assembler_options(pub(super) AssemblerOptions);

impl orcmeta_assembler_options {
    fn set(&mut self, setting: u32, value: u64) -> Result<()> {
        use orcmeta_assembler_setting::*;
        let known = variant!(setting, orcmeta_assembler_setting: MaxPendingBytes, MaxPendingTransfers,
            MaxPayloadBytes, MaxRemembered, MaxUnacknowledged, ExpiryMillis);
        match known? {
            MaxPendingBytes => self.0.max_pending_bytes = value,
            MaxPendingTransfers => self.0.max_pending_transfers = value as usize,
            MaxPayloadBytes => self.0.max_payload_bytes = value,
            MaxRemembered => self.0.max_remembered = value as usize,
            MaxUnacknowledged => self.0.max_unacknowledged = value as usize,
            ExpiryMillis => self.0.expiry_millis = value,
        }
        Ok(())
    }
}

/// The defaults.
#[unsafe(no_mangle)]
pub extern "C" fn orcmeta_sender_options_new() -> *mut orcmeta_sender_options {
    into_handle(orcmeta_sender_options::default())
}

/// Changes one `orcmeta_sender_setting`. An unknown setting or unusable value gives
/// `ORCMETA_INVALID_ARGUMENT`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_sender_options_set(
    options: *mut orcmeta_sender_options,
    setting: u32,
    value: u64,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe { guard(out_error, || borrow_mut(options, "options")?.set(setting, value)) }
}

/// At most 256 bytes. Give a retry the id of the first attempt, so that an assembler delivers it
/// once. The default, empty, gives each sender 16 random bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_sender_options_set_message_id(
    options: *mut orcmeta_sender_options,
    id: orcmeta_bytes,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            borrow_mut(options, "options")?.0.message_id = copied(id.get("id")?)?;
            Ok(())
        })
    }
}

/// Names the content in any way and at most 256 bytes, such as an ETag. Chunks and cursors carry
/// it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_sender_options_set_content_version(
    options: *mut orcmeta_sender_options,
    version: orcmeta_bytes,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            borrow_mut(options, "options")?.0.content_version = copied(version.get("version")?)?;
            Ok(())
        })
    }
}

/// Adds or replaces a value that arrives with the payload, such as its type. Every chunk carries
/// all attributes, which may take 64 KiB. `name` is UTF-8; `orcmeta.` starts the library's own.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_sender_options_set_attribute(
    options: *mut orcmeta_sender_options,
    name: orcmeta_bytes,
    value: orcmeta_bytes,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let name = name.get("name")?;
            let name = str::from_utf8(name)
                .map_err(|_| error!(InvalidArgument, "the name {} is not UTF-8", Quoted(name)))?;
            borrow_mut(options, "options")?.0.attributes.set(name, copied(value.get("value")?)?);
            Ok(())
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_sender_options_free(options: *mut orcmeta_sender_options) {
    // SAFETY: the header's conventions.
    unsafe { release(options) }
}

/// The defaults.
#[unsafe(no_mangle)]
pub extern "C" fn orcmeta_receiver_options_new() -> *mut orcmeta_receiver_options {
    into_handle(orcmeta_receiver_options::default())
}

/// Changes one `orcmeta_receiver_setting`. An unknown setting or unusable value gives
/// `ORCMETA_INVALID_ARGUMENT`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_receiver_options_set(
    options: *mut orcmeta_receiver_options,
    setting: u32,
    value: u64,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe { guard(out_error, || borrow_mut(options, "options")?.set(setting, value)) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_receiver_options_free(options: *mut orcmeta_receiver_options) {
    // SAFETY: the header's conventions.
    unsafe { release(options) }
}

/// The defaults.
#[unsafe(no_mangle)]
pub extern "C" fn orcmeta_assembler_options_new() -> *mut orcmeta_assembler_options {
    into_handle(orcmeta_assembler_options::default())
}

/// Changes one `orcmeta_assembler_setting`. An unknown setting or unusable value gives
/// `ORCMETA_INVALID_ARGUMENT`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_assembler_options_set(
    options: *mut orcmeta_assembler_options,
    setting: u32,
    value: u64,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe { guard(out_error, || borrow_mut(options, "options")?.set(setting, value)) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_assembler_options_free(options: *mut orcmeta_assembler_options) {
    // SAFETY: the header's conventions.
    unsafe { release(options) }
}
