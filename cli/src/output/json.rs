//! JSON: whole values through serde, and long documents piece by piece.

use std::io::{self, Write};
use std::ops::{ControlFlow, Range};

use orcmeta::threads;
use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};

use super::Out;
use super::text::{is_plain, push_hex, steers_terminal};
use crate::failure::Outcome;

/// Text is handed on in pieces of about this size, which stay in the processor's cache.
const PIECE_BYTES: usize = 128 << 10;
/// The most objects of a long list that one thread formats at a time.
const PIECE_OBJECTS: usize = 1024;
/// More threads would only wait for the output.
const MAX_THREADS: usize = 4;

/// Escapes the controls that JSON would let through, since JSON is read in terminals too.
struct Harmless;

impl Formatter for Harmless {
    fn write_string_fragment<W: ?Sized + Write>(
        &mut self,
        out: &mut W,
        text: &str,
    ) -> io::Result<()> {
        if is_plain(text.as_bytes()) {
            return out.write_all(text.as_bytes());
        }
        let mut start = 0;
        for (at, control) in text.char_indices().filter(|(_, c)| steers_terminal(*c)) {
            write!(out, "{}\\u{:04x}", &text[start..at], u32::from(control))?;
            start = at + control.len_utf8();
        }
        out.write_all(&text.as_bytes()[start..])
    }
}

/// Writes `value` with no line break after it.
fn value(out: &mut impl Write, value: &(impl Serialize + ?Sized)) -> io::Result<()> {
    Ok(value.serialize(&mut Serializer::with_formatter(out, Harmless))?)
}

/// Prints `value` as one line of JSON.
pub fn json(out: &mut Out, document: &impl Serialize) -> io::Result<()> {
    value(out, document)?;
    writeln!(out)
}

/// A document of the form `{..., "NAME": [...]}` whose list is printed as it is made, an item a line.
pub struct Listing<'a> {
    out: &'a mut Out,
    text: Text,
}

impl<'a> Listing<'a> {
    pub fn start(out: &'a mut Out, head: &impl Serialize, name: &str) -> io::Result<Self> {
        let mut text = Text::opened(head)?;
        text.put(&format!("\"{name}\":["));
        Ok(Self { out, text })
    }

    pub fn item(&mut self, item: &impl Serialize) -> io::Result<()> {
        self.text.value("\n", item);
        self.text.hand_on(self.out)
    }

    /// Prints `count` items that are written by hand, for lists so long that serde would take most of
    /// the time. `members` is given the number of each, on several threads if there are many. The
    /// values take `bytes` in memory, which shows how many items make a piece.
    pub fn objects(
        &mut self,
        count: usize,
        bytes: usize,
        members: impl Fn(&mut Text, usize) + Sync,
    ) -> Outcome {
        let length = (count / (bytes / PIECE_BYTES).max(1)).clamp(1, PIECE_OBJECTS);
        let threads = match count / (4 * length) {
            0 | 1 => 1,
            useful => useful.min(orcmeta_lake::cores()).min(MAX_THREADS),
        };
        let mut starts = (0..count).step_by(length);
        let next = || Ok(starts.next().map(|start| start..count.min(start + length)));
        let format = |numbers: Range<usize>, piece: &mut Text| {
            piece.0.clear();
            for number in numbers {
                piece.object("\n{", &Some(()), |text, ()| members(text, number));
            }
            Ok(())
        };
        let mut printed = Ok(());
        threads::in_order(threads, 2 * threads, next, format, |piece| {
            // The newest piece waits here, because its last comma may have to be taken back.
            std::mem::swap(&mut self.text, piece);
            printed = self.out.write_all(&piece.0);
            Ok(if printed.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) })
        })?;
        Ok(printed?)
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.text.close("]}\n");
        self.text.finish(self.out)
    }
}

/// JSON in which every value is followed by a comma, until its list or object is closed. A `key` has
/// its quotes and colon, and a member whose value is `None` is left out.
#[derive(Default)]
pub struct Text(Vec<u8>);

impl Text {
    /// An object that starts with the members of `head`, which has at least one.
    pub fn opened(head: &impl Serialize) -> io::Result<Self> {
        let mut text = Self::default();
        value(&mut text.0, head)?;
        text.0.pop();
        text.put(",");
        Ok(text)
    }

    pub fn finish(self, out: &mut Out) -> io::Result<()> {
        out.write_all(&self.0)
    }

    pub fn byte_count(&self) -> usize {
        self.0.len()
    }

    pub fn append(&mut self, other: &Self) {
        self.0.extend_from_slice(&other.0);
    }

    pub fn value(&mut self, key: &str, member: &(impl Serialize + ?Sized)) {
        self.put(key);
        // Writing to a vector cannot fail.
        let _ = value(&mut self.0, member);
        self.put(",");
    }

    #[inline(always)]
    pub fn put(&mut self, text: &str) {
        self.0.extend_from_slice(text.as_bytes());
    }

    #[inline(always)]
    pub fn close(&mut self, bracket: &str) {
        self.0.pop_if(|last| *last == b',');
        self.put(bracket);
    }

    /// Keeps the last byte, which may be a comma to take back.
    pub fn hand_on(&mut self, out: &mut Out) -> io::Result<()> {
        if self.0.len() >= PIECE_BYTES {
            let done = self.0.len() - 1;
            out.write_all(&self.0[..done])?;
            self.0.drain(..done);
        }
        Ok(())
    }

    #[inline(always)]
    pub fn number(&mut self, key: &str, value: Option<impl itoa::Integer>) {
        if let Some(value) = value {
            self.put(key);
            self.put(itoa::Buffer::new().format(value));
            self.put(",");
        }
    }

    #[inline(always)]
    pub fn hex(&mut self, key: &str, value: Option<impl AsRef<[u8]>>) {
        if let Some(value) = value {
            self.put(key);
            self.put("\"");
            push_hex(&mut self.0, value.as_ref());
            self.put("\",");
        }
    }

    /// Bytes that are not UTF-8 are replaced.
    #[inline(always)]
    pub fn string(&mut self, key: &str, value: Option<&[u8]>) {
        let Some(value) = value else { return };
        let is_bare = |byte: &u8| matches!(byte, b' '..=b'~') && !matches!(byte, b'"' | b'\\');
        match value.iter().all(is_bare) {
            true => self.bare(key, value),
            false => self.value(key, &String::from_utf8_lossy(value)),
        }
    }

    /// A string that needs no escapes, such as a number or a date that was formatted here.
    #[inline(always)]
    pub fn bare(&mut self, key: &str, value: &[u8]) {
        self.put(key);
        self.put("\"");
        self.0.extend_from_slice(value);
        self.put("\",");
    }

    #[inline(always)]
    pub fn object<T>(
        &mut self,
        opening: &str,
        value: &Option<T>,
        members: impl FnOnce(&mut Self, &T),
    ) {
        if let Some(value) = value {
            self.put(opening);
            members(self, value);
            self.close("},");
        }
    }
}
