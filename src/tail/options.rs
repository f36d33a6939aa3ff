//! How a tail is opened, and the limits on what it may hold.

use super::Calendar;
use crate::{Result, ensure, error};

/// What `orcmeta_options_set` can change. Input past a `MAX_` value gives `ORCMETA_LIMIT_EXCEEDED`.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Setting {
    /// Where the file ends, for one that is still being appended to: the last complete value of its
    /// `_flush_length` side file. The file may then grow without being `ORCMETA_CHANGED`.
    Length = 1,
    /// The size of the first read. Default: 8 KiB from a local file, otherwise 16 KiB. Where tails
    /// are known to be larger, a larger one saves a round trip.
    FirstReadBytes = 2,
    /// Threads that a call may use on a large section, the caller's included: 1 (default) to 64.
    Threads = 3,
    /// The `orcmeta_calendar` in which the caller counts days. Bounds that reach before 1582-10-15
    /// are trusted only if the file is known to use the same one. Default: unknown.
    Calendar = 4,
    /// 1 keeps what planning decodes and reads for the next plan: columns of statistics, stripe
    /// footers, row indexes and Bloom filters. Default: 0; 1 in a cache.
    KeepColumns = 5,
    /// Of the decompressed footer. Default: 256 MiB; at most 4 GiB - 1.
    MaxFooterBytes = 6,
    /// Of one stripe's decompressed statistics. Default: 256 MiB.
    MaxStripeStatisticsBytes = 7,
    /// Of columns, and of each other list in a footer but the stripes. The attributes of all columns
    /// may be four times as many. Default: 1,000,000.
    MaxColumns = 8,
    /// Default: 16,000,000.
    MaxStripes = 9,
    /// Levels of nested types. Default: 1,000.
    MaxDepth = 10,
    /// Of statistics, or stripe footers and indexes, decompressed in one call. Default: 16 GiB.
    MaxStreamedBytes = 11,
    /// Of one result in memory: a table of statistics, what a request loads, a joiner's pages, a plan's
    /// splits, or a received tail that is read from a file. Default: 1 GiB.
    MaxResultBytes = 12,
    /// Stripe statistics up to this stored size are fetched from a callback in one read and kept.
    /// Larger ones are fetched in reads of this size, each time. Default: 128 MiB.
    RemoteReadBytes = 13,
}

/// See [`Setting`] for each field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Options {
    pub length: Option<u64>,
    pub first_read_bytes: Option<u64>,
    pub threads: usize,
    pub calendar: Calendar,
    pub keep_columns: bool,
    pub max_footer_bytes: u32,
    pub max_stripe_statistics_bytes: u64,
    pub max_columns: u64,
    pub max_stripes: u64,
    pub max_depth: u64,
    pub max_streamed_bytes: u64,
    pub max_result_bytes: u64,
    pub remote_read_bytes: u64,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            length: None,
            first_read_bytes: None,
            threads: 1,
            calendar: Calendar::Unknown,
            keep_columns: false,
            max_footer_bytes: 256 << 20,
            max_stripe_statistics_bytes: 256 << 20,
            max_columns: 1_000_000,
            max_stripes: 16_000_000,
            max_depth: 1_000,
            max_streamed_bytes: 16 << 30,
            max_result_bytes: 1 << 30,
            remote_read_bytes: 128 << 20,
        }
    }
}

impl Options {
    /// Changes the [`Setting`] with this number, for bindings that have only numbers.
    pub fn set(&mut self, setting: u32, value: u64) -> Result<()> {
        use Setting::*;
        let known = [
            Length,
            FirstReadBytes,
            Threads,
            Calendar,
            KeepColumns,
            MaxFooterBytes,
            MaxStripeStatisticsBytes,
            MaxColumns,
            MaxStripes,
            MaxDepth,
            MaxStreamedBytes,
            MaxResultBytes,
            RemoteReadBytes,
        ];
        let setting = known
            .into_iter()
            .find(|&known| known as u32 == setting)
            .ok_or_else(|| error!(InvalidArgument, "setting {setting} is unknown"))?;
        let between = |least: u64, most: u64| {
            ensure!(
                (least..=most).contains(&value),
                InvalidArgument,
                "{setting:?} must be {least} to {most}, not {value}"
            );
            Result::Ok(value)
        };
        match setting {
            Length => self.length = Some(between(0, i64::MAX as u64)?),
            FirstReadBytes => self.first_read_bytes = Some(value),
            Threads => self.threads = crate::threads::checked(value)?,
            Calendar => self.calendar = super::Calendar::from_number(between(0, 2)? as u32),
            KeepColumns => self.keep_columns = between(0, 1)? == 1,
            MaxFooterBytes => self.max_footer_bytes = between(0, u32::MAX.into())? as u32,
            MaxStripeStatisticsBytes => self.max_stripe_statistics_bytes = value,
            MaxColumns => self.max_columns = value,
            MaxStripes => self.max_stripes = value,
            MaxDepth => self.max_depth = value,
            MaxStreamedBytes => self.max_streamed_bytes = value,
            MaxResultBytes => self.max_result_bytes = value,
            RemoteReadBytes => self.remote_read_bytes = value,
        }
        Ok(())
    }
}
