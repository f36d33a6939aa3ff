//! The compatibility report: what each named reader would do with a file, and why.

use std::cmp::Reverse;

use super::survey::{Reach, Survey, UTC_BOUNDS};
use super::{Reader, downgrade, is_in_pre_order, named};
use crate::Result;
use crate::orc::{Codec, Program};
use crate::sort::sort_by_key;
use crate::tail::Tail;

/// What a reader would do with a file. Only `READS` means that it is safe to rely on.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Verdict {
    /// It depends on the rows or on the reader's settings, or could not be confirmed.
    Unknown = 0,
    /// No known fault applies, with or without predicate pushdown.
    Reads = 1,
    /// It opens the file, then silently loses rows or changes values.
    WrongResults = 2,
    /// It throws an exception.
    Fails = 3,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        ["unknown", "reads", "wrong-results", "fails"][self as usize]
    }

    fn gravity(self) -> u8 {
        [1, 0, 2, 3][self as usize]
    }
}

/// What in a file a finding is about.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cause {
    WriterVersion = 1,
    Codec = 2,
    Type = 3,
    FormatVersion = 4,
    Encryption = 5,
    Encoding = 6,
    Calendar = 7,
    Timestamps = 8,
    Strings = 9,
    Statistics = 10,
    RowIndex = 11,
    BloomFilter = 12,
    /// The tail came without its file, so its stripes could not be looked at.
    NotInspected = 13,
}

impl Cause {
    pub fn name(self) -> &'static str {
        match self {
            Self::WriterVersion => "writer-version",
            Self::Codec => "codec",
            Self::Type => "type",
            Self::FormatVersion => "format-version",
            Self::Encryption => "encryption",
            Self::Encoding => "encoding",
            Self::Calendar => "calendar",
            Self::Timestamps => "timestamps",
            Self::Strings => "strings",
            Self::Statistics => "statistics",
            Self::RowIndex => "row-index",
            Self::BloomFilter => "bloom-filter",
            Self::NotInspected => "not-inspected",
        }
    }
}

/// One reason why a reader cannot, or may not, read a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// Never `Reads`.
    pub verdict: Verdict,
    pub cause: Cause,
    /// Whether it happens only under predicate pushdown.
    pub needs_pushdown: bool,
    /// The first column and stripe in which it was seen; there may be more.
    pub column: Option<u32>,
    pub stripe: Option<u64>,
    pub reason: String,
    /// What the reader's user would see.
    pub exception: Option<String>,
    pub remedy: String,
}

impl Finding {
    pub(super) fn new(verdict: Verdict, cause: Cause, reason: String, remedy: &str) -> Self {
        let remedy = remedy.into();
        Self {
            verdict,
            cause,
            needs_pushdown: false,
            column: None,
            stripe: None,
            reason,
            exception: None,
            remedy,
        }
    }

    fn throwing(self, exception: impl Into<String>) -> Self {
        Self { exception: Some(exception.into()), ..self }
    }

    fn about(self, column: u32) -> Self {
        Self { column: Some(column), ..self }
    }
}

/// What one reader would do with one file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Report {
    pub reader: Reader,
    /// That of the gravest finding.
    pub verdict: Verdict,
    /// Gravest first.
    pub findings: Vec<Finding>,
}

impl Report {
    pub fn memory_bytes(&self) -> usize {
        let text = |finding: &Finding| {
            finding.reason.capacity()
                + finding.remedy.capacity()
                + finding.exception.as_ref().map_or(0, String::capacity)
        };
        size_of::<Self>()
            + self.findings.capacity() * size_of::<Finding>()
            + self.findings.iter().map(text).sum::<usize>()
    }
}

/// A report for each of `readers`, in their order.
///
/// It reads every stripe's footer and index area, once for all readers, and no rows. A tail
/// without a source cannot do better than `Unknown`, unless the file has no stripes.
pub fn report(tail: &Tail, readers: &[Reader]) -> Result<Vec<Report>> {
    let survey = Survey::of(tail)?;
    let report = |&reader: &Reader| {
        let mut findings = survey.findings(reader, survey.file.writer_version, false)?;
        if !findings.is_empty() && downgrade::obstacles(&survey, reader)?.is_empty() {
            for finding in &mut findings {
                finding.remedy =
                    format!("make a copy with `orcmeta downgrade SRC DST --reader {reader}`");
            }
        }
        let verdict = findings.first().map_or(Verdict::Reads, |finding| finding.verdict);
        Ok(Report { reader, verdict, findings })
    };
    readers.iter().map(report).collect()
}

const NEWER_READER: &str = "use a newer reader, or rewrite the file with the reader's own writer";
const NO_PUSHDOWN: &str =
    "turn predicate pushdown off (hive.optimize.index.filter or spark.sql.orc.filterPushdown)";

impl Survey<'_> {
    /// What `reader` would run into if the file declared `version`, gravest first. With
    /// `is_rewritten`, it is what would be left in a copy with rewritten indexes.
    pub(super) fn findings(
        &self,
        reader: Reader,
        version: u32,
        is_rewritten: bool,
    ) -> Result<Vec<Finding>> {
        let in_tail = [
            self.codec(reader),
            self.writer_version(reader, version),
            self.format(reader),
            self.types(reader),
            self.encryption(reader),
            (!self.saw_stripes).then(|| {
                let reason =
                    "the tail came without its file, so its row indexes were not seen".into();
                Finding::new(Verdict::Unknown, Cause::NotInspected, reason, "open the file itself")
            }),
        ];
        let mut findings: Vec<_> = in_tail.into_iter().flatten().collect();
        let mut reasons = Vec::new();
        for (&(hazard, reach), place) in &self.hazards {
            let arrives = match reach {
                Reach::Direct => true,
                Reach::NestedField => reader >= Reader::Hive31,
                Reach::StripeStatistics => reader.prunes_stripes(),
            };
            let prunes_timestamps = self.writer.program() != Program::Java || version >= UTC_BOUNDS;
            let (Some(effect), Ok(column)) =
                (hazard.effect(reader, prunes_timestamps), self.schema.column(place.column))
            else {
                continue;
            };
            let is_mended = is_rewritten && hazard.is_mended_by_rewrite();
            if !arrives || is_mended || reasons.contains(&(effect.reason, reach)) {
                continue;
            }
            reasons.push((effect.reason, reach));
            findings.push(Finding {
                // A hazard in a nested field or in stripe statistics matters only if the engine
                // around the reader prunes by those, so its verdict is unknown.
                verdict: if reach == Reach::Direct { effect.verdict } else { Verdict::Unknown },
                cause: effect.cause,
                needs_pushdown: effect.remedy.is_none(),
                column: Some(place.column),
                stripe: place.stripe,
                reason: format!("{} {}", named(column), effect.reason),
                exception: effect.exception.map(Into::into),
                remedy: effect.remedy.unwrap_or(NO_PUSHDOWN).into(),
            });
        }
        sort_by_key(&mut findings, |finding| Reverse(finding.verdict.gravity()))?;
        Ok(findings)
    }

    fn codec(&self, reader: Reader) -> Option<Finding> {
        let codec = self.file.codec;
        if reader.has_codec(codec) {
            let lacks_size = codec != Codec::None && self.file.block_size.is_none();
            return (lacks_size && reader <= Reader::Orc16).then(|| {
                let reason = "the file is compressed but stores no block size".into();
                Finding::new(Verdict::Fails, Cause::Codec, reason, NEWER_READER)
                    .throwing("java.lang.IllegalArgumentException: Buffer size too small")
            });
        }
        let exception = match codec {
            Codec::Lzo => "java.lang.IllegalArgumentException: LZO is not available",
            Codec::Zstd if reader >= Reader::Orc12 => {
                "java.lang.IllegalArgumentException: Unknown compression"
            }
            // The reader takes a codec that it has never heard of for no compression.
            _ => "com.google.protobuf.InvalidProtocolBufferException",
        };
        let reason = format!("the reader has no {} codec", codec.name());
        let remedy = "rewrite the file with orc.compress=ZLIB or SNAPPY, or use a newer reader";
        Some(Finding::new(Verdict::Fails, Cause::Codec, reason, remedy).throwing(exception))
    }

    fn writer_version(&self, reader: Reader, version: u32) -> Option<Finding> {
        let exception = reader.rejects(self.file.writer_id, version)?;
        let writer = self.file.writer_name().unwrap_or("an unknown writer");
        let reason = format!("the reader rejects writer version {version} of {writer}");
        Some(
            Finding::new(Verdict::Fails, Cause::WriterVersion, reason, NEWER_READER)
                .throwing(exception),
        )
    }

    fn format(&self, reader: Reader) -> Option<Finding> {
        let [major, minor] = self.file.format_version;
        let known = matches!((major, minor), (0, 11 | 12))
            || (major, minor) == (1, 9999) && reader >= Reader::Hive31;
        let reason = format!("the reader does not know format version {major}.{minor}");
        let finding = |verdict| {
            Finding::new(verdict, Cause::FormatVersion, reason, "rewrite the file in format 0.12")
        };
        (!known).then(|| match reader {
            // These only log a warning, and go on as if it were 0.12.
            Reader::Hive21 | Reader::Orc12 => finding(Verdict::Unknown),
            Reader::Hive23 | Reader::Hive31 | Reader::Orc16 => {
                finding(Verdict::Fails).throwing("org.apache.orc.UnknownFormatException")
            }
            _ => finding(Verdict::Fails)
                .throwing("java.io.IOException: written by a future ORC version"),
        })
    }

    fn types(&self, reader: Reader) -> Option<Finding> {
        let Some(column) = self.schema.columns(0).find(|column| !reader.has_type(column.kind()))
        else {
            return (!is_in_pre_order(self.schema)).then(|| {
                let reason =
                    "the columns are not numbered in the order that Java readers assume".into();
                Finding::new(
                    Verdict::Unknown,
                    Cause::Type,
                    reason,
                    "rewrite the file with an Apache ORC writer",
                )
            });
        };
        let reason = format!(
            "{} is of type {}, which the reader lacks",
            named(column),
            column.kind().name()
        );
        let remedy = "rewrite the column as another type, or use a newer reader";
        let finding =
            |verdict| Finding::new(verdict, Cause::Type, reason, remedy).about(column.id());
        // Before orc-core 1.5 an unknown type passes for a boolean, unless its encoding differs.
        match (reader >= Reader::Hive31, self.file.format_version) {
            (true, _) => Some(finding(Verdict::Fails).throwing(format!(
                "java.io.IOException: Type {} has an unknown kind",
                column.id()
            ))),
            _ if self.file.stripe_count == 0 => None,
            (_, [0, 11]) => Some(finding(Verdict::WrongResults)),
            _ => Some(finding(Verdict::Fails).throwing("java.io.IOException: Unknown encoding")),
        }
    }

    fn encryption(&self, reader: Reader) -> Option<Finding> {
        let column = self.schema.columns(0).find(|column| column.is_encrypted())?;
        let (verdict, fate, remedy) = match reader >= Reader::Orc16 {
            true => (
                Verdict::Unknown,
                "without its key the reader returns masked values",
                "give the reader access to the key",
            ),
            false => (
                Verdict::WrongResults,
                "the reader returns masked values or throws",
                "use orc-core 1.6 or later, with access to the key",
            ),
        };
        let reason = format!("{} is encrypted; {fate}", named(column));
        Some(Finding::new(verdict, Cause::Encryption, reason, remedy).about(column.id()))
    }
}
