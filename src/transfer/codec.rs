//! Compresses and decompresses one chunk's data with zstd, on contexts that are reused.

use std::io::Cursor;

use zstd::zstd_safe::zstd_sys::ZSTD_ErrorCode::ZSTD_error_dstSize_tooSmall;
use zstd::zstd_safe::{self, CCtx, DCtx};

use crate::pool::{with_contexts, zstd_context};
use crate::{Result, error};

/// High levels on large pieces need contexts too big to keep between calls.
const MAX_IDLE_BYTES: usize = 32 << 20;

/// The length of `piece` compressed into `out`, or `None` if it does not fit.
pub(crate) fn compress(piece: &[u8], level: i32, out: &mut [u8]) -> Result<Option<usize>> {
    with_contexts(|all| {
        let slot = &mut all.zstd_compressor;
        let result = zstd_context(slot, CCtx::try_create)?.compress(out, piece, level);
        slot.take_if(|context| context.sizeof() > MAX_IDLE_BYTES);
        match result {
            Ok(length) => Ok(Some(length)),
            Err(code) if zstd_safe::is_error_kind(code, ZSTD_error_dstSize_tooSmall) => Ok(None),
            Err(code) => Err(error!(OutOfMemory, "zstd: {}", zstd_safe::get_error_name(code))),
        }
    })
}

/// Appends exactly `length` bytes to `out`, which has room for them, or leaves it as it was.
pub(crate) fn decompress(data: &[u8], length: usize, out: &mut Vec<u8>) -> Result<()> {
    let start = out.len();
    let mut end = Cursor::new(&mut *out);
    end.set_position(start as u64);
    let result = with_contexts(|all| {
        zstd_context(&mut all.zstd_decompressor, DCtx::try_create)
            .map(|context| context.decompress(&mut end, data))
    })?;
    let error = match result {
        Ok(found) if found == length => return Ok(()),
        Ok(found) => error!(Corrupt, "the data expands to {found} bytes instead of {length}"),
        Err(code) => error!(Corrupt, "zstd: {}", zstd_safe::get_error_name(code)),
    };
    out.truncate(start);
    Err(error)
}
