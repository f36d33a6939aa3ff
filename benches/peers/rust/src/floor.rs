//! The least that any reader must do: read the sections and decompress them, parsing nothing.
//! Every buffer is reused and each block overwrites the last, which no real reader can match.

use std::fs::File;
use std::os::unix::fs::FileExt;

use orcmeta::orc::{Codec, PostScript};

use crate::Result;
use zstd::zstd_safe;

const FIRST_READ: usize = 8 << 10;
const PLAIN_READ: usize = 64 << 10;
const LARGEST_BLOCK: usize = 8 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Section {
    Footer,
    Statistics,
}

pub struct Floor {
    first: Vec<u8>,
    stored: Vec<u8>,
    plain: Vec<u8>,
    zstd: zstd_safe::DCtx<'static>,
    deflate: libdeflater::Decompressor,
}

impl Floor {
    pub fn new() -> Self {
        Self {
            first: vec![0; FIRST_READ],
            stored: vec![0; LARGEST_BLOCK + 3],
            plain: vec![0; LARGEST_BLOCK],
            zstd: zstd_safe::DCtx::create(),
            deflate: libdeflater::Decompressor::new(),
        }
    }

    /// Hands `each` the decompressed pieces of the footer, then perhaps of the stripe statistics.
    pub fn run(
        &mut self,
        path: &str,
        statistics: bool,
        mut each: impl FnMut(Section, &[u8]),
    ) -> Result<()> {
        let Self { first, stored, plain, zstd, deflate } = self;
        let file = File::open(path)?;
        let length = file.metadata()?.len();
        let first = &mut first[..FIRST_READ.min(length as usize)];
        let first_offset = length - first.len() as u64;
        file.read_exact_at(first, first_offset)?;
        let postscript_length = usize::from(first[first.len() - 1]);
        let postscript = &first[first.len() - 1 - postscript_length..first.len() - 1];
        let postscript = PostScript::scan(postscript).map_err(orcmeta::Error::from)?;
        let (codec, end) = (postscript.compression()?.codec, length - 1 - postscript_length as u64);
        let [_, metadata, footer] = postscript.offsets(end)?;
        let sections = [(Section::Footer, footer, end), (Section::Statistics, metadata, footer)];
        for &(section, mut at, end) in &sections[..1 + usize::from(statistics)] {
            // One read for each block, which takes in the next block's header.
            let (mut wanted, mut body_length, mut is_original) = (3, 0, true);
            while at < end {
                if codec == Codec::None {
                    wanted = PLAIN_READ;
                }
                let count = wanted.min((end - at) as usize);
                let bytes = match at.checked_sub(first_offset) {
                    Some(start) => &first[start as usize..][..count],
                    None => {
                        file.read_exact_at(&mut stored[..count], at).map(|()| &stored[..count])?
                    }
                };
                at += count as u64;
                let (body, header) =
                    bytes.split_at(if codec == Codec::None { count } else { body_length });
                let decoded = match codec {
                    _ if is_original => None,
                    Codec::Zlib => Some(deflate.deflate_decompress(body, plain)?),
                    Codec::Snappy => Some(snap::raw::Decoder::new().decompress(body, plain)?),
                    Codec::Lzo => Some(lzokay::decompress::decompress(body, plain)?),
                    Codec::Lz4 => Some(lz4::block::decompress_to_buffer(
                        body,
                        Some(LARGEST_BLOCK as i32),
                        plain,
                    )?),
                    Codec::Zstd => Some(
                        zstd.decompress(&mut plain[..], body).map_err(zstd_safe::get_error_name)?,
                    ),
                    Codec::None | Codec::Brotli => return Err("the floor has no such codec".into()),
                };
                each(
                    section,
                    std::hint::black_box(decoded.map_or(body, |length| &plain[..length])),
                );
                if let [b0, b1, b2] = *header {
                    let header = u32::from_le_bytes([b0, b1, b2, 0]) as usize;
                    (wanted, body_length, is_original) =
                        (header / 2 + 3, header / 2, header & 1 == 1);
                }
            }
        }
        Ok(())
    }
}
