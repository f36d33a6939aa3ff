//! The options of senders and assemblers. The C ABI and the Java binding both change them through
//! the setters here, so a setting has one number and one check.

use bytes::Bytes;

use super::{Attributes, DEFAULT_MAX_MEMORY_BYTES};
use crate::memory::{check_name, copied};
use crate::{Quoted, Result, ensure, error, threads};

/// Passes the default limits of gRPC and Kafka, with room for their own framing.
pub const DEFAULT_MAX_MESSAGE_BYTES: usize = 900 << 10;

/// What `orcmeta_sender_options_set` can change.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SenderSetting {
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
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Compression {
    /// As `ZSTD`, unless the payload is a tail that is compressed already.
    #[default]
    Auto = 0,
    /// Sends the bytes as they are.
    Stored = 1,
    /// Compresses each chunk alone. One that does not shrink is stored.
    Zstd = 2,
}

#[derive(Clone, Debug)]
pub struct SenderOptions {
    /// The bound on a whole encoded chunk. `None` means [`DEFAULT_MAX_MESSAGE_BYTES`] for a new
    /// transfer, and whatever the cursor needs for a resumed one.
    pub max_message_bytes: Option<usize>,
    pub compression: Compression,
    pub zstd_level: i32,
    /// How many threads, the caller's included, [`Sender::send`](super::Sender::send) compresses on.
    pub threads: usize,
    /// Empty means 16 random bytes. Give a retry the id of the first attempt.
    pub message_id: Bytes,
    /// Names the content, such as an ETag. Chunks and cursors carry it.
    pub content_version: Bytes,
    pub attributes: Attributes,
}

impl Default for SenderOptions {
    fn default() -> Self {
        Self {
            max_message_bytes: None,
            compression: Compression::Auto,
            zstd_level: 1,
            threads: 1,
            message_id: Bytes::new(),
            content_version: Bytes::new(),
            attributes: Attributes::default(),
        }
    }
}

impl SenderOptions {
    /// Changes the [`SenderSetting`] with this number, for bindings that have only numbers.
    pub fn set(&mut self, setting: u32, value: u64) -> Result<()> {
        use SenderSetting as S;
        let known = [S::MaxMessageBytes, S::Compression, S::ZstdLevel, S::Threads];
        let unusable = |number: u64, what| error!(InvalidArgument, "{number} is no {what}");
        let found = known.into_iter().find(|&known| known as u32 == setting);
        match found.ok_or_else(|| unusable(setting.into(), "orcmeta_sender_setting"))? {
            S::MaxMessageBytes => self.max_message_bytes = Some(value as usize),
            S::Compression => {
                let choices = [Compression::Auto, Compression::Stored, Compression::Zstd];
                let found = choices.into_iter().find(|&choice| choice as u64 == value);
                self.compression = found.ok_or_else(|| unusable(value, "orcmeta_compression"))?;
            }
            S::ZstdLevel => {
                let level = i32::try_from(value as i64);
                self.zstd_level = level.map_err(|_| unusable(value, "zstd level"))?;
            }
            S::Threads => self.threads = threads::checked(value)?,
        }
        Ok(())
    }

    pub fn set_message_id(&mut self, id: &[u8]) -> Result<()> {
        copied(id).map(|id| self.message_id = id)
    }

    pub fn set_content_version(&mut self, version: &[u8]) -> Result<()> {
        copied(version).map(|version| self.content_version = version)
    }

    /// Adds or replaces an attribute, whose name must be UTF-8.
    pub fn set_attribute(&mut self, name: &[u8], value: &[u8]) -> Result<()> {
        check_name(name, "the name of an attribute")?;
        let is_full = self.attributes.0.len() >= super::description::MAX_ATTRIBUTES;
        crate::ensure!(!is_full, LimitExceeded, "there are too many attributes");
        let name = str::from_utf8(name)
            .map_err(|_| error!(InvalidArgument, "the name {} is not UTF-8", Quoted(name)))?;
        copied(value).map(|value| self.attributes.set(name, value))
    }
}

/// What `orcmeta_assembler_options_set` can change.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AssemblerSetting {
    /// Bytes of unfinished transfers in memory. Past it the stalest wait in a scratch file. A larger
    /// payload is rejected unless it goes to a file or sink. Default: 1 GiB.
    MaxPendingBytes = 501,
    /// Unfinished transfers. Past it the stalest is evicted, even one that is in a log. Default: no
    /// limit, but each beyond 4,096 counts 5 KiB towards `MAX_PENDING_BYTES`.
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
    /// Bytes in the scratch file, which lies in the folder of `orcmeta_assembler_spill_to`, or else
    /// in `$TMPDIR` or `/tmp`. When it can take no more, transfers without a position are evicted.
    /// If that is not enough, pushes are refused. Default: 16 GiB.
    MaxScratchBytes = 507,
    /// 1 makes a spilled file last only as long as its payload and its process, unless you move it.
    /// Default: 0, which makes it yours to delete.
    TemporaryFiles = 508,
}

/// See [`AssemblerSetting`] for each field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AssemblerOptions {
    pub max_pending_bytes: u64,
    pub max_pending_transfers: usize,
    pub max_payload_bytes: u64,
    pub max_remembered: usize,
    pub max_unacknowledged: usize,
    pub expiry_millis: u64,
    pub max_scratch_bytes: u64,
    pub temporary_files: bool,
}

impl Default for AssemblerOptions {
    fn default() -> Self {
        Self {
            max_pending_bytes: DEFAULT_MAX_MEMORY_BYTES,
            max_pending_transfers: usize::MAX,
            max_payload_bytes: i64::MAX as u64,
            max_remembered: 100_000,
            max_unacknowledged: 1_000_000,
            expiry_millis: 5 * 60 * 1000,
            max_scratch_bytes: 16 << 30,
            temporary_files: false,
        }
    }
}

impl AssemblerOptions {
    /// Changes the [`AssemblerSetting`] with this number, for bindings that have only numbers.
    pub fn set(&mut self, setting: u32, value: u64) -> Result<()> {
        use AssemblerSetting::*;
        let known = [
            MaxPendingBytes,
            MaxPendingTransfers,
            MaxPayloadBytes,
            MaxRemembered,
            MaxUnacknowledged,
            ExpiryMillis,
            MaxScratchBytes,
            TemporaryFiles,
        ];
        let found = known.into_iter().find(|&known| known as u32 == setting);
        let unknown = || error!(InvalidArgument, "{setting} is no orcmeta_assembler_setting");
        match found.ok_or_else(unknown)? {
            MaxPendingBytes => self.max_pending_bytes = value,
            MaxPendingTransfers => self.max_pending_transfers = value as usize,
            MaxPayloadBytes => self.max_payload_bytes = value,
            MaxRemembered => self.max_remembered = value as usize,
            MaxUnacknowledged => self.max_unacknowledged = value as usize,
            ExpiryMillis => self.expiry_millis = value,
            MaxScratchBytes => self.max_scratch_bytes = value,
            TemporaryFiles => {
                ensure!(value <= 1, InvalidArgument, "TemporaryFiles must be 0 or 1, not {value}");
                self.temporary_files = value == 1;
            }
        }
        Ok(())
    }
}
