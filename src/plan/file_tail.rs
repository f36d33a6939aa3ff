//! Writes and opens ORC's standard `FileTail` message, which its readers take in place of reading a
//! file's end.

use bytes::Bytes;
use prost::Message;

use crate::memory::{copied, reserve};
use crate::orc::{Scanner, messages};
use crate::protobuf::{put_length, uint64};
use crate::tail::{Options, Tail};
use crate::{Error, Result, ensure, error};

const POSTSCRIPT: u32 = 1;
pub(super) const FOOTER: u32 = 2;
const FILE_LENGTH: u32 = 3;
const POSTSCRIPT_LENGTH: u32 = 4;
/// More than the tags and numbers around the two messages can take.
const FRAMING_BYTES: usize = 48;

/// Appends a length-delimited field made of `pieces`.
pub(crate) fn put_field(out: &mut Vec<u8>, number: u32, pieces: &[&[u8]]) -> Result<()> {
    let length = pieces.iter().map(|piece| piece.len()).sum::<usize>();
    reserve(out, length + FRAMING_BYTES)?;
    put_length(out, number, length);
    pieces.iter().for_each(|piece| out.extend_from_slice(piece));
    Ok(())
}

/// A `FileTail` whose postscript and decompressed footer stay encoded, unknown fields and all.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct FileTail {
    pub(super) postscript: Bytes,
    pub(super) footer: Bytes,
    pub(super) file_length: u64,
    pub(super) postscript_length: u64,
}

impl FileTail {
    pub(super) fn of(tail: &Tail) -> Self {
        Self {
            postscript: tail.postscript_bytes().clone(),
            footer: tail.footer_bytes().clone(),
            file_length: tail.summary().file_length,
            postscript_length: tail.summary().postscript_length,
        }
    }

    /// The message, with the fields in `more_footer` added to its footer.
    pub(super) fn encode(&self, more_footer: &[u8]) -> Result<Bytes> {
        let mut out = Vec::new();
        let length = self.postscript.len() + self.footer.len() + more_footer.len();
        reserve(&mut out, length + 2 * FRAMING_BYTES)?;
        put_field(&mut out, POSTSCRIPT, &[&self.postscript])?;
        put_field(&mut out, FOOTER, &[&self.footer, more_footer])?;
        uint64::encode(FILE_LENGTH, &self.file_length, &mut out);
        uint64::encode(POSTSCRIPT_LENGTH, &self.postscript_length, &mut out);
        Ok(out.into())
    }

    pub(super) fn decode(bytes: &Bytes) -> Result<Self> {
        let scalars = messages::FileTail::decode(bytes.clone())
            .map_err(|cause| error!(Corrupt, "the bytes are not an ORC FileTail: {cause}"))?;
        let required = |value: Option<u64>, name: &str| {
            value.ok_or_else(|| error!(Corrupt, "the FileTail has no {name}"))
        };
        let (postscript, footer) = (merged(bytes, POSTSCRIPT)?, merged(bytes, FOOTER)?);
        ensure!(!postscript.is_empty(), Corrupt, "the FileTail has no postscript");
        ensure!(scalars.footer.is_some(), Corrupt, "the FileTail has no footer");
        Ok(Self {
            postscript,
            footer,
            file_length: required(scalars.file_length, "file_length")?,
            postscript_length: required(scalars.postscript_length, "postscript_length")?,
        })
    }

    pub(super) fn open(self, options: &Options) -> Result<Tail> {
        let Self { postscript, footer, file_length, postscript_length } = self;
        Tail::from_parts(postscript, postscript_length, footer, file_length, options)
    }
}

/// Every occurrence of the message in field `number`, as one: that is how protobuf reads them.
pub(super) fn merged(message: &Bytes, number: u32) -> Result<Bytes> {
    let mut fields = Scanner::new(message);
    let mut next = || Result::Ok(fields.find(number)?.map(|field| field.rest()));
    let (first, mut joined) = (next()?.unwrap_or_default(), Vec::new());
    while let Some(piece) = next()? {
        if joined.is_empty() {
            reserve(&mut joined, message.len())?;
            joined.extend_from_slice(first);
        }
        joined.extend_from_slice(piece);
    }
    Ok(if joined.is_empty() { message.slice_ref(first) } else { joined.into() })
}

impl Tail {
    /// The serialized `FileTail` of the whole file, as `Reader::getSerializedFileTail` gives it in
    /// ORC C++. It has no stripe statistics, and nothing in it says whether it is still current.
    pub fn file_tail(&self) -> Result<Bytes> {
        // Readers trust a tail that they are handed, so all of its stripes are validated first.
        self.rows_in_stripes()?;
        FileTail::of(self).encode(&[])
    }

    /// If this is the tail of a split, the rows of the file before that split; otherwise 0. They
    /// are carried by stripe 0, which is then only a placeholder without bytes.
    pub fn rows_before_split(&self) -> u64 {
        let (summary, mut rows) = (self.summary(), 0);
        // A split's tail has no stripe statistics and nearly every file's own tail does, so most
        // calls decode no stripe.
        if summary.stripe_statistics_length == 0 && summary.stripe_count > 1 {
            // A damaged stripe is reported by whatever goes on to use it.
            let _ = self.for_each_stripe(0, 1, |first| {
                rows = if first.end() == 0 { first.rows } else { 0 };
            });
        }
        rows
    }

    /// Opens a copy of a serialized `FileTail`. Its stripe statistics are `Unavailable` until a
    /// [`Request`](crate::tail::Request) loads them.
    pub fn from_file_tail(bytes: &[u8], options: &Options) -> Result<Self> {
        let (length, limit) = (bytes.len() as u64, options.max_footer_bytes);
        ensure!(
            length <= u64::from(limit) + 1024,
            LimitExceeded,
            "the FileTail takes {length} bytes, more than max_footer_bytes, {limit}"
        );
        let tail = FileTail::decode(&copied(bytes)?)?.open(options);
        tail.map_err(|error: Error| error.within("FileTail"))
    }
}
