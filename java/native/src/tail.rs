//! The native methods that open a tail and give its summary, stored bytes and user metadata.

use std::path::PathBuf;

use orcmeta::source::Source;
use orcmeta::tail::{Options, Request, Summary, Tail};

use crate::array::Array;
use crate::boundary::{Exclusive, Handle};
use crate::pack::{Packer, Unpacker};

from_java! {
    // Pairs of setting and value; null for the defaults.
    Options: Array = |env, raw| {
        let mut options = Options::default();
        if !raw.0.is_null() {
            let packed = env.read(raw)?;
            let mut input = Unpacker(&packed);
            while !input.is_empty() {
                options.set(input.number()? as u32, input.number()?)?;
            }
        }
        Ok(options)
    };
}

pub fn pack_summary(out: &mut Packer, summary: &Summary) {
    out.numbers([summary.file_length, summary.rows, summary.stripe_count])
        .number(summary.column_count)
        .number(summary.codec as u32)
        .optional(summary.block_size, |out, size| _ = out.number(size))
        .numbers(summary.format_version.map(u64::from))
        .number(summary.writer_id)
        .optional_bytes(summary.writer_name())
        .number(summary.writer_version)
        .optional_bytes(summary.software_version.as_ref())
        .number(summary.row_index_stride)
        .number(summary.calendar as u32)
        .number(summary.encrypted)
        .numbers([
            summary.tail_offset,
            summary.encrypted_statistics_length,
            summary.stripe_statistics_length,
            summary.footer_length,
            summary.postscript_length,
            summary.unclaimed_bytes,
        ]);
}

natives! {
    fn tailOpenPath(_, path: PathBuf, options: Options) -> Handle {
        Tail::open_path(path, &options).map(Handle::new)
    }

    fn tailOpen(_, source: &Source, options: Options) -> Handle {
        Tail::open(source, &options).map(Handle::new)
    }

    fn tailOpenSuffix(_, suffix: Vec<u8>, file_length: u64, options: Options) -> Handle {
        Tail::open_suffix(suffix.into(), file_length, &options).map(Handle::new)
    }

    fn tailShare(_, tail: &Tail) -> Handle {
        Ok(Handle::new(tail.clone()))
    }

    fn tailSummary(_, tail: &Tail) -> Packer {
        Ok(Packer::with(|out| pack_summary(out, tail.summary())))
    }

    fn tailContentVersion(env, tail: &Tail) -> Array {
        env.array(&tail.content_version().to_bytes())
    }

    fn tailUserMetadata(_, tail: &Tail) -> Packer {
        let items = tail.user_metadata()?.items(0);
        Ok(Packer::with(|out| _ = out.pairs(items)))
    }

    fn tailFileTail(env, tail: &Tail) -> Array {
        env.array(&tail.file_tail()?)
    }

    fn tailFromFileTail(_, bytes: Vec<u8>, options: Options) -> Handle {
        Tail::from_file_tail(&bytes, &options).map(Handle::new)
    }

    fn tailStoredBytes(env, tail: &Tail, with_statistics: bool) -> Array {
        env.array(&tail.read_stored_bytes(with_statistics)?)
    }

    fn tailHoldsStatistics(_, tail: &Tail) -> bool {
        Ok(tail.holds_statistics())
    }

    fn tailMemory(_, tail: &Tail) -> usize {
        Ok(tail.memory_bytes())
    }

    fn requestOpen(_, file_length: u64, options: Options) -> Handle {
        Request::open(file_length, &options).map(Exclusive::handle)
    }

    fn requestStatistics(_, tail: &Tail) -> Handle {
        Request::statistics(tail).map(Exclusive::handle)
    }

    fn requestWanted(_, request: &Exclusive<Request>) -> Option<Packer> {
        let wanted = request.get()?.wanted();
        Ok(wanted.map(|range| Packer::with(|out| _ = out.numbers([range.start, range.end]))))
    }

    fn requestSupply(_, request: &Exclusive<Request>, bytes: Vec<u8>, token: Vec<u8>) -> () {
        request.get()?.supply(&bytes, &token)
    }

    fn requestFinish(_, request: &Exclusive<Request>) -> Handle {
        request.get()?.finish().map(Handle::new)
    }
}
