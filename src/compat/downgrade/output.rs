//! Writes the bytes of a copy, counts them, and compresses its new sections.

use std::io::Write;
use std::ops::Range;

use libdeflater::{CompressionLvl, Compressor};

use crate::orc::{Codec, Compression};
use crate::source::Source;
use crate::{Error, Result, error};

pub(super) struct Output<'a> {
    out: &'a mut dyn Write,
    position: u64,
    /// Bytes that have been appended but not yet written as a compression block.
    pending: Vec<u8>,
    deflater: Option<Compressor>,
}

impl<'a> Output<'a> {
    pub(super) fn new(out: &'a mut dyn Write) -> Self {
        Self { out, position: 0, pending: Vec::new(), deflater: None }
    }

    /// How many bytes have been written.
    pub(super) fn position(&self) -> u64 {
        self.position
    }

    pub(super) fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.position += bytes.len() as u64;
        self.out.write_all(bytes).map_err(|cause| Error::io("cannot write the copy", &cause))
    }

    pub(super) fn copy(&mut self, file: &Source, range: Range<u64>) -> Result<()> {
        let part = file.slice(range)?;
        self.position += part.len();
        part.write_to(self.out)
    }

    /// Ends the file.
    pub(super) fn postscript(&mut self, postscript: &[u8]) -> Result<()> {
        let length = u8::try_from(postscript.len());
        let length =
            length.map_err(|_| error!(Unsupported, "the postscript has no room to grow"))?;
        self.write(postscript)?;
        self.write(&[length])
    }

    /// Adds `plain` to the section that is being written.
    pub(super) fn append(&mut self, compression: Compression, mut plain: &[u8]) -> Result<()> {
        if compression.codec == Codec::None {
            return self.write(plain);
        }
        while let Some(piece) = plain.split_off(..compression.block_size - self.pending.len()) {
            self.pending.extend(piece);
            self.end_block(compression)?;
        }
        self.pending.extend(plain);
        Ok(())
    }

    /// Writes what has been appended since the last block. Every section ends with this.
    pub(super) fn end_block(&mut self, compression: Compression) -> Result<()> {
        let plain = std::mem::take(&mut self.pending);
        if plain.is_empty() {
            return Ok(());
        }
        let smaller = self.compressed(compression.codec, &plain);
        let smaller = smaller.filter(|smaller| smaller.len() < plain.len());
        let body = smaller.as_ref().unwrap_or(&plain);
        // The low bit of the header marks a block that is stored as is.
        let header = (body.len() as u32) << 1 | u32::from(smaller.is_none());
        self.write(&header.to_le_bytes()[..3])?;
        self.write(body)
    }

    /// Writes a whole section, and returns its stored length.
    pub(super) fn section(&mut self, compression: Compression, plain: &[u8]) -> Result<u64> {
        let start = self.position;
        self.append(compression, plain)?;
        self.end_block(compression)?;
        Ok(self.position - start)
    }

    /// Compresses one block, or gives `None` to have it stored as it is, which every codec allows.
    /// Only the codecs that Hive 2.1 has are implemented.
    fn compressed(&mut self, codec: Codec, plain: &[u8]) -> Option<Vec<u8>> {
        match codec {
            Codec::Zlib => {
                let new = || Compressor::new(CompressionLvl::default());
                let mut room = vec![0; plain.len()];
                let length =
                    self.deflater.get_or_insert_with(new).deflate_compress(plain, &mut room);
                room.truncate(length.ok()?);
                Some(room)
            }
            Codec::Snappy => snap::raw::Encoder::new().compress_vec(plain).ok(),
            _ => None,
        }
    }
}
