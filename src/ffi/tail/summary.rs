//! The file summary and the content version.

use super::orcmeta_tail;
use crate::Status;
use crate::ffi::boundary::{borrow, guard, store};
use crate::ffi::buffer::orcmeta_bytes;
use crate::ffi::error::orcmeta_error;
use crate::orc::Codec;
use crate::tail::{Calendar, ContentVersion, Summary};

/// A file's size, format and writer. The lengths of the tail's sections are as stored.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct orcmeta_summary {
    /// The logical length.
    pub file_length: u64,
    /// The footer's count, or the sum of the stripes if it has none.
    pub rows: u64,
    pub stripe_count: u64,
    /// Where the tail starts; every stripe ends by then.
    pub tail_offset: u64,
    pub encrypted_statistics_length: u64,
    pub stripe_statistics_length: u64,
    pub footer_length: u64,
    /// Without the final length byte.
    pub postscript_length: u64,
    /// Bytes between the last stripe and the tail. Flushed footers leave some; so does joining
    /// files byte by byte, after which the tail describes only the last file, at the wrong offsets.
    pub unclaimed_bytes: u64,
    /// Every node of the type tree, the root included.
    pub column_count: u32,
    pub user_metadata_count: u32,
    pub codec: Codec,
    /// 0 unless the file is compressed and stores one; readers then assume 256 KiB.
    pub block_size: u32,
    pub format_major: u32,
    pub format_minor: u32,
    /// 0 ORC Java, 1 ORC C++, 2 Presto, 3 Scritchley Go, 4 Trino, 5 cuDF.
    pub writer_id: u32,
    pub writer_version: u32,
    /// 0 if there are no row indexes.
    pub row_index_stride: u32,
    /// As recorded.
    pub calendar: Calendar,
    /// Whether any column is encrypted.
    pub encrypted: bool,
    pub reserved: [u8; 55],
}

impl From<&Summary> for orcmeta_summary {
    fn from(summary: &Summary) -> Self {
        Self {
            file_length: summary.file_length,
            rows: summary.rows,
            stripe_count: summary.stripe_count,
            tail_offset: summary.tail_offset,
            encrypted_statistics_length: summary.encrypted_statistics_length,
            stripe_statistics_length: summary.stripe_statistics_length,
            footer_length: summary.footer_length,
            postscript_length: summary.postscript_length,
            unclaimed_bytes: summary.unclaimed_bytes,
            column_count: summary.column_count,
            user_metadata_count: summary.user_metadata_count,
            codec: summary.codec,
            writer_id: summary.writer_id,
            writer_version: summary.writer_version,
            row_index_stride: summary.row_index_stride,
            calendar: summary.calendar,
            encrypted: summary.encrypted,
            block_size: summary.block_size.unwrap_or(0),
            format_major: summary.format_version[0],
            format_minor: summary.format_version[1],
            reserved: [0; 55],
        }
    }
}

/// Names a file's content on any machine: its length and a hash of its footer and postscript.
/// Compare versions byte by byte, and store or send the bytes as they are.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct orcmeta_content_version {
    pub bytes: [u8; 24],
}

impl From<ContentVersion> for orcmeta_content_version {
    fn from(version: ContentVersion) -> Self {
        Self { bytes: version.to_bytes() }
    }
}

/// Stores the file's size, row count, format and writer. It reads nothing, and fails only for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_tail_summary(
    tail: *const orcmeta_tail,
    out_summary: *mut orcmeta_summary,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            store(out_summary, "out_summary", borrow(tail, "tail")?.0.summary().into())
        })
    }
}

/// Returns the release of the writer, such as "2.1.3". `data` is NULL if the file stores none, and
/// for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_tail_software_version(tail: *const orcmeta_tail) -> orcmeta_bytes {
    // SAFETY: the header's conventions.
    unsafe { tail.as_ref() }.and_then(|tail| tail.0.summary().software_version.as_deref()).into()
}

/// Stores the version that names the file's content on any machine. It reads nothing, and fails
/// only for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_tail_content_version(
    tail: *const orcmeta_tail,
    out_version: *mut orcmeta_content_version,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            store(out_version, "out_version", borrow(tail, "tail")?.0.content_version().into())
        })
    }
}

/// Reads a content version from `bytes` that came in a message, such as the `content_version` of a
/// tail's transfer. Bytes of another length give `ORCMETA_INVALID_ARGUMENT`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_content_version_decode(
    bytes: orcmeta_bytes,
    out_version: *mut orcmeta_content_version,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let version = ContentVersion::from_bytes(bytes.get("bytes")?)?;
            store(out_version, "out_version", version.into())
        })
    }
}
