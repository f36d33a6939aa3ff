//! Lists the *hazards*, the things inside a file that trip readers up, and what each does to each
//! reader.

use super::Cause::{self, *};
use super::Reader::{self, *};
use super::Verdict::{self, *};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Hazard {
    ForeignStream,
    Decimal64,
    Utf8Bloom,
    Utf8BloomWithNulls,
    NoListedFloats,
    ListedFloats,
    ProlepticDays,
    UnboundedProlepticDays,
    NegativeNanos,
    NoRowIndex,
    NoPositions,
    IncompleteIndex,
    UtcTimestamps,
    FineUtcTimestamps,
    MaybeFineUtcTimestamps,
    LocalTimestamps,
    GoTimestamps,
    AncientTimestamps,
    TimestampsBefore1970,
    TruncatedMinimum,
    DroppedMinimum,
    Utf16Order,
    NoBounds,
    HiddenNulls,
    ZeroCounts,
    GoStatistics,
    Nan,
    MaybeNan,
    NegativeZero,
    CppBloom,
    BloomMissesBound,
    EarlyBloom,
    MalformedBloom,
}

use Hazard::*;

/// What a hazard does to one reader.
pub(super) struct Effect {
    pub(super) verdict: Verdict,
    pub(super) cause: Cause,
    /// The end of a sentence whose subject is the column, such as "has a stream that ...".
    pub(super) reason: &'static str,
    pub(super) exception: Option<&'static str>,
    /// `None` if the trouble needs predicate pushdown, so that turning it off is the remedy.
    pub(super) remedy: Option<&'static str>,
}

impl Effect {
    fn throwing(self, exception: &'static str) -> Self {
        Self { exception: Some(exception), ..self }
    }

    fn always(self, remedy: &'static str) -> Self {
        Self { remedy: Some(remedy), ..self }
    }
}

fn effect(verdict: Verdict, cause: Cause, reason: &'static str) -> Effect {
    Effect { verdict, cause, reason, exception: None, remedy: None }
}

const NO_BLOOM: &str = "rewrite the file without Bloom filters, or use a newer reader";
const ORC_1_5: &str = "use a reader built on orc-core 1.5 or later";
const CALENDAR: &str = "rewrite the file with orc.proleptic.gregorian=false, or use orc-core 1.6";

impl Hazard {
    /// Whether a copy with rewritten indexes no longer has this hazard.
    pub(super) fn is_mended_by_rewrite(self) -> bool {
        matches!(
            self,
            UtcTimestamps
                | FineUtcTimestamps
                | MaybeFineUtcTimestamps
                | LocalTimestamps
                | Utf8Bloom
                | Utf8BloomWithNulls
                | BloomMissesBound
                | EarlyBloom
                | MalformedBloom
        )
    }

    /// What this hazard does to `reader`, if anything. `prunes_timestamps` is whether the file
    /// declares a version whose timestamp bounds readers from orc-core 1.3 on believe. Older ones
    /// always believe them.
    pub(super) fn effect(self, reader: Reader, prunes_timestamps: bool) -> Option<Effect> {
        let utc = matches!(self, UtcTimestamps | FineUtcTimestamps | MaybeFineUtcTimestamps);
        Some(match self {
            ForeignStream => effect(
                Unknown,
                Encoding,
                "has a stream or encoding that no known ORC release defines",
            )
            .always("rewrite the file with an Apache ORC writer"),
            Decimal64 if (Hive31..=Orc16).contains(&reader) => {
                effect(Fails, Encoding, "uses a decimal encoding of the unfinished ORC 2 format")
                    .throwing("java.io.IOException: Unknown encoding")
                    .always("rewrite the file in format 0.12")
            }
            Utf8Bloom if reader == Hive21 => effect(
                Fails,
                BloomFilter,
                "has a UTF-8 Bloom filter, which the reader takes for its null flags",
            )
            .throwing(
                "java.io.IOException or java.lang.IllegalArgumentException while reading rows",
            )
            .always(NO_BLOOM),
            Utf8BloomWithNulls if reader == Hive21 => effect(
                Unknown,
                BloomFilter,
                "has a UTF-8 Bloom filter, which the reader may take for data",
            )
            .always(NO_BLOOM),
            NoListedFloats if reader <= Hive23 => effect(
                Fails,
                Encoding,
                "has floats in lists or maps that are all empty, and the reader reads one \
                 anyway",
            )
            .throwing("java.io.EOFException: Read past EOF")
            .always(ORC_1_5),
            ListedFloats if reader <= Hive23 => effect(
                Unknown,
                Encoding,
                "has floats in lists or maps; the reader loses its place if a batch of rows \
                 has none",
            )
            .always(ORC_1_5),
            ProlepticDays if reader <= Hive31 => effect(
                WrongResults,
                Calendar,
                "has proleptic days before 1582-10-15, which the reader takes for Julian ones",
            )
            .always(CALENDAR),
            UnboundedProlepticDays if reader <= Hive31 => effect(
                Unknown,
                Calendar,
                "is in the proleptic calendar and has no bounds; the reader would shift \
                 days before 1582-10-15",
            )
            .always(CALENDAR),
            TimestampsBefore1970 if reader <= Hive23 => effect(
                Unknown,
                Timestamps,
                "may have times before 1970 with a fraction under a millisecond, which the \
                 reader puts one second early",
            )
            .always(ORC_1_5),
            NegativeNanos => effect(
                Fails,
                Timestamps,
                "has times before 1970 whose nanos are negative, as pyarrow and cuDF write them",
            )
            .throwing("java.lang.IllegalArgumentException: nanos > 999999999 or < 0")
            .always("rewrite the file with ORC Java, or with those times in whole seconds"),

            NoRowIndex if reader <= Orc16 => {
                effect(Fails, RowIndex, "has no row index although the file declares one")
                    .throwing("java.lang.AssertionError: Index is not populated")
            }
            NoPositions if reader <= Hive31 => {
                effect(Fails, RowIndex, "has no positions in its first row index entry")
                    .throwing("java.lang.IndexOutOfBoundsException: Index: 0")
            }
            IncompleteIndex => {
                effect(Unknown, RowIndex, "has incomplete statistics for some of its rows")
            }

            _ if utc && reader <= Orc12 => effect(
                WrongResults,
                Timestamps,
                "has only UTC bounds, so the reader takes every row for null and skips it",
            ),
            FineUtcTimestamps if reader == Hive31 && prunes_timestamps => effect(
                WrongResults,
                Timestamps,
                "has a maximum finer than a millisecond; the reader rounds it down and \
                 skips that row",
            ),
            MaybeFineUtcTimestamps if reader == Hive31 && prunes_timestamps => effect(
                Unknown,
                Timestamps,
                "has a maximum in whole milliseconds; the reader skips rows that lie a \
                 fraction above it",
            ),
            LocalTimestamps if reader <= Orc12 || prunes_timestamps => effect(
                Unknown,
                Timestamps,
                "has bounds in the writer's time zone; a reader in another zone skips \
                 matching rows",
            ),
            GoTimestamps => effect(
                WrongResults,
                Timestamps,
                "has bounds in seconds, which the reader takes for milliseconds",
            ),
            AncientTimestamps if reader >= Orc16 && prunes_timestamps => effect(
                Unknown,
                Calendar,
                "has times before 1582-10-15, whose bounds the reader may shift by days",
            ),

            TruncatedMinimum | DroppedMinimum if reader <= Hive31 => effect(
                WrongResults,
                Strings,
                "has a minimum too long to be stored whole, so the reader takes those rows \
                 for null and skips them",
            ),
            DroppedMinimum => {
                effect(Unknown, Strings, "has string statistics without any lower bound")
            }
            Utf16Order => effect(
                WrongResults,
                Strings,
                "has bounds that are in reverse order in UTF-16, in which the reader \
                 compares them",
            ),

            NoBounds if reader == Orc16 => effect(
                WrongResults,
                Statistics,
                "has rows without bounds, which the reader takes for null and skips",
            ),
            HiddenNulls => effect(
                WrongResults,
                Statistics,
                "has nulls that its statistics deny, so IS NULL skips them",
            ),
            ZeroCounts => effect(Unknown, Statistics, "has stripe statistics that count no rows"),
            GoStatistics => effect(
                Unknown,
                Statistics,
                "has statistics from the Go writer, which miscounts nulls",
            ),
            Nan if reader <= Hive31 => {
                effect(WrongResults, Statistics, "has NaN, which its bounds hide or are spoiled by")
            }
            MaybeNan if reader <= Hive31 => effect(
                Unknown,
                Statistics,
                "has both infinities and perhaps NaN, which its bounds would hide",
            ),
            NegativeZero => effect(
                WrongResults,
                Statistics,
                "has a maximum of -0.0, so a search for 0 skips those rows",
            ),

            CppBloom if reader <= Hive31 => effect(
                WrongResults,
                BloomFilter,
                "has a Bloom filter from an ORC C++ release that hashed numbers wrongly",
            ),
            BloomMissesBound => effect(
                WrongResults,
                BloomFilter,
                "has a Bloom filter that rules out the column's own minimum or maximum",
            ),
            EarlyBloom => effect(
                Unknown,
                BloomFilter,
                "has a Bloom filter from an early Hive writer, whose hashing varied",
            ),
            MalformedBloom => {
                effect(Unknown, BloomFilter, "has a Bloom filter in a form that no reader expects")
            }
            _ => return None,
        })
    }
}
