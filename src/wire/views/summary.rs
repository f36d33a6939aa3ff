//! Writes, checks and decodes the page of a file's summary, which never needs more than one.

use bytes::Bytes;

use super::check::{LARGEST, bounded, limited};
use super::encoding::Field;
use super::page::Progress;
use super::{Place, too_large};
use crate::orc::Codec;
use crate::proto::SummaryView;
use crate::tail::{Calendar, Options, Summary, Tail};
use crate::{Result, error};

pub(super) fn fill(tail: &Tail, progress: &mut Progress, room: usize) -> Result<Bytes> {
    let summary = tail.summary();
    let view = SummaryView {
        file_length: summary.file_length,
        rows: summary.rows,
        stripe_count: summary.stripe_count,
        column_count: summary.column_count,
        user_metadata_count: summary.user_metadata_count,
        codec: summary.codec as i32,
        block_size: summary.block_size.map(u64::from),
        format_major: summary.format_version[0],
        format_minor: summary.format_version[1],
        writer_id: summary.writer_id,
        writer_version: summary.writer_version,
        software_version: summary.software_version.clone(),
        row_index_stride: summary.row_index_stride.into(),
        calendar: summary.calendar as i32,
        encrypted: summary.encrypted,
        tail_offset: summary.tail_offset,
        encrypted_statistics_length: summary.encrypted_statistics_length,
        stripe_statistics_length: summary.stripe_statistics_length,
        footer_length: summary.footer_length,
        postscript_length: summary.postscript_length,
        unclaimed_bytes: summary.unclaimed_bytes,
    };
    check(&view, summary.file_length, tail.options())?;
    let view = crate::lists::encode(&view, 0)?;
    if view.len() > room {
        return Err(too_large("the summary", view.len()));
    }
    progress.page(1, Place::before(1), &[Field::Encoded(&view)])
}

pub(super) fn check(view: &SummaryView, file_length: u64, options: &Options) -> Result<()> {
    let mut rest = bounded("file_length", view.file_length, file_length..=file_length)? - 1;
    for (field, length) in [
        ("tail_offset", view.tail_offset),
        ("encrypted_statistics_length", view.encrypted_statistics_length),
        ("stripe_statistics_length", view.stripe_statistics_length),
        ("footer_length", view.footer_length),
    ] {
        rest -= bounded(field, length, 0..=rest)?;
    }
    bounded("postscript_length", view.postscript_length, 0..=u8::MAX.into())?;
    bounded("postscript_length, the rest of the file,", view.postscript_length, rest..=rest)?;
    bounded("unclaimed_bytes", view.unclaimed_bytes, 0..=view.tail_offset)?;
    bounded("rows", view.rows, 0..=LARGEST)?;
    bounded("block_size", view.block_size.unwrap_or(0), 0..=u32::MAX.into())?;
    bounded("row_index_stride", view.row_index_stride, 0..=u32::MAX.into())?;
    limited("stripe_count", view.stripe_count, options.max_stripes, "max_stripes")?;
    limited("column_count", view.column_count.into(), options.max_columns, "max_columns")?;
    let items = view.user_metadata_count.into();
    limited("user_metadata_count", items, options.max_columns, "max_columns")?;
    codec(view).map(drop)
}

fn codec(view: &SummaryView) -> Result<Codec> {
    Codec::from_number(view.codec as u32)
        .ok_or_else(|| error!(Unsupported, "codec {} is unknown to this release", view.codec))
}

pub(super) fn join(view: &SummaryView) -> Result<Summary> {
    Ok(Summary {
        file_length: view.file_length,
        rows: view.rows,
        stripe_count: view.stripe_count,
        column_count: view.column_count,
        user_metadata_count: view.user_metadata_count,
        codec: codec(view)?,
        block_size: view.block_size.map(|size| size as u32),
        format_version: [view.format_major, view.format_minor],
        writer_id: view.writer_id,
        writer_version: view.writer_version,
        software_version: view.software_version.clone(),
        row_index_stride: view.row_index_stride as u32,
        calendar: Calendar::from_number(view.calendar as u32),
        encrypted: view.encrypted,
        tail_offset: view.tail_offset,
        encrypted_statistics_length: view.encrypted_statistics_length,
        stripe_statistics_length: view.stripe_statistics_length,
        footer_length: view.footer_length,
        postscript_length: view.postscript_length,
        unclaimed_bytes: view.unclaimed_bytes,
    })
}
