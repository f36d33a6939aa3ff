//! Makes a copy of a file that an old reader accepts.
//!
//! Most copies differ only in the writer version that their postscript declares. Where the reader
//! would misread timestamp bounds or Bloom filters, the indexes and the tail are written anew as
//! well. The C ABI reaches only [`obstacles`], so the code that writes stays out of the shared
//! library.

mod filters;
mod output;
mod rewrite;
mod times;

use std::io::Write;

use super::Reader;
use super::hazard::Hazard;
use super::survey::{Survey, UTC_BOUNDS};
use crate::orc::{Program, Scanner};
use crate::protobuf::{WireType, encode_varint, key, put_varint};
use crate::source::Source;
use crate::tail::{Options, Tail};
use crate::{Result, ensure, error};
use output::Output;

/// The writer version that a lowered copy declares: the newest that every old reader accepts. Below
/// it, readers decode decimals and hash strings differently; above it, only the meaning of
/// statistics and Bloom filters changed.
const LOWERED: u32 = 4;
/// The last version of the Java writer of which we know what it changed.
const NEWEST: u32 = 9;
const WRITER_VERSION: u32 = number(6);

/// A copy that has been found safe to make. It is small, so a whole table's can be planned at once.
pub struct Downgrade {
    file: Source,
    method: Method,
    versions: [u32; 2],
}

enum Method {
    /// The first `kept` bytes of the file are followed by this postscript.
    Postscript { kept: u64, postscript: Vec<u8> },
    /// The file is opened again with these options, and its indexes and tail are written anew.
    Rewrite { options: Options, keeps_filters: bool },
}

impl Downgrade {
    /// Plans a copy that both `reader` and the current reader read in full, with predicate pushdown
    /// on or off. A file that `reader` already reads is copied as it is.
    ///
    /// Fails with `Unsupported`, and every reason, if that cannot be confirmed.
    pub fn plan(tail: &Tail, reader: Reader) -> Result<Self> {
        let source = tail
            .source()
            .ok_or_else(|| error!(Unavailable, "a copy needs the file, not only its tail"))?;
        let survey = Survey::of(tail)?;
        let obstacles = obstacles(&survey, reader)?;
        ensure!(
            obstacles.is_empty(),
            Unsupported,
            "no safe copy for {reader}: {}",
            obstacles.join("; ")
        );

        let (file, version) = (tail.summary(), declared_version(&survey, reader));
        let is_misread =
            |reader| survey.findings(reader, version, false).map(|all| !all.is_empty());
        let method = if is_misread(reader)? || is_misread(Reader::CURRENT)? {
            let is_doubted =
                |hazard| matches!(hazard, Hazard::EarlyBloom | Hazard::BloomMissesBound);
            Method::Rewrite {
                options: Options { length: None, ..*tail.options() },
                keeps_filters: !survey.hazards.keys().any(|&(hazard, _)| is_doubted(hazard)),
            }
        } else {
            let postscript = match version == file.writer_version {
                true => tail.postscript_bytes().to_vec(),
                false => {
                    with_numbers(tail.postscript_bytes(), &[(WRITER_VERSION, version.into())])?
                }
            };
            Method::Postscript { kept: file.file_length - 1 - file.postscript_length, postscript }
        };
        let versions = [file.writer_version, version];
        Ok(Self { file: source.slice(0..file.file_length)?, method, versions })
    }

    /// The writer version of the file, and of the copy.
    pub fn versions(&self) -> [u32; 2] {
        self.versions
    }

    /// Whether the copy gets new indexes and a new tail, and not only another writer version.
    pub fn rewrites_indexes(&self) -> bool {
        matches!(self.method, Method::Rewrite { .. })
    }

    /// The length of the file that is copied. That of the copy is about the same.
    pub fn source_length(&self) -> u64 {
        self.file.len()
    }

    /// Writes the copy. Fails with `Changed` if the file is no longer the one that was planned on;
    /// after any failure, discard what was written.
    pub fn write_to(&self, out: &mut dyn Write) -> Result<()> {
        let mut out = Output::new(out);
        match &self.method {
            Method::Postscript { kept, postscript } => {
                out.copy(&self.file, 0..*kept)?;
                out.postscript(postscript)
            }
            Method::Rewrite { options, keeps_filters } => {
                let tail = Tail::open(&self.file, options)?;
                rewrite::file(&tail, &self.file, self.versions[1], *keeps_filters, &mut out)
            }
        }
    }
}

fn declared_version(survey: &Survey<'_>, reader: Reader) -> u32 {
    let version = survey.file.writer_version;
    if reader.rejects(survey.file.writer_id, version).is_some() { LOWERED } else { version }
}

/// The reasons why no copy for `reader` is safe. The list is empty if a copy can be made.
pub(super) fn obstacles(survey: &Survey<'_>, reader: Reader) -> Result<Vec<String>> {
    let (file, version) = (survey.file, declared_version(survey, reader));
    let is_java = survey.writer.program() == Program::Java;
    if version != file.writer_version && !is_java {
        let writer = file.writer_name().unwrap_or("an unknown writer");
        return Ok(vec![format!(
            "the file is from {writer} (writer id {}), and only ORC Java has a version \
             {LOWERED} that newer readers accept",
            file.writer_id
        )]);
    }
    // In a merged file, only the writer version shows which programs may have written the stripes,
    // so it must not be lowered.
    if version != file.writer_version
        && survey.writer.is_merged()
        && survey.writer.may_be(Program::Cpp)
    {
        return Ok(vec![
            "the file was merged, perhaps from another writer's stripes, whose faults a lower \
             version would hide"
                .into(),
        ]);
    }
    if version != file.writer_version && file.writer_version > NEWEST {
        return Ok(vec![format!(
            "writer version {} is newer than any known, so what it changed is unknown",
            file.writer_version
        )]);
    }
    // Rewritten timestamp bounds suit only old readers. So they are allowed only if the copy
    // declares a version whose timestamp bounds newer readers ignore.
    let may_rewrite = is_java && version < UTC_BOUNDS;
    let mut findings = survey.findings(reader, version, may_rewrite)?;
    let mut obstacles: Vec<_> = findings.iter().map(|finding| finding.reason.clone()).collect();
    findings = survey.findings(Reader::CURRENT, version, may_rewrite)?;
    findings.retain(|finding| !obstacles.contains(&finding.reason));
    obstacles.extend(
        findings.iter().map(|finding| format!("for {}, {}", Reader::CURRENT, finding.reason)),
    );
    Ok(obstacles)
}

/// Copies a protobuf message field by field, so that fields which we do not know survive.
///
/// `replace` is given each field's tag and its value. It returns false to have the field copied, or
/// true after appending what is to take the field's place, which may be nothing.
fn edited(
    message: &[u8],
    mut replace: impl FnMut(u32, Scanner<'_>, &mut Vec<u8>) -> Result<bool>,
) -> Result<Vec<u8>> {
    let (mut copy, mut fields, mut start) = (Vec::new(), Scanner::new(message), 0);
    while let Some(tag) = fields.tag()? {
        let value = fields;
        fields.skip(tag)?;
        if !replace(tag, value, &mut copy)? {
            copy.extend(&message[start..fields.position()]);
        }
        start = fields.position();
    }
    Ok(copy)
}

/// `message` with new values for those of these tags that it has.
fn with_numbers(message: &[u8], numbers: &[(u32, u64)]) -> Result<Vec<u8>> {
    edited(message, |tag, _, copy| {
        let found = numbers.iter().find(|number| number.0 == tag);
        Ok(found.map(|&(tag, value)| put_tagged(copy, tag, value)).is_some())
    })
}

fn put_tagged(out: &mut Vec<u8>, tag: u32, value: u64) {
    put_varint(out, tag);
    encode_varint(value, out);
}

const fn delimited(field: u32) -> u32 {
    key(field, WireType::LengthDelimited)
}

const fn number(field: u32) -> u32 {
    key(field, WireType::Varint)
}
