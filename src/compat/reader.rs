//! Names the readers that a report can be about, and says which writer versions each rejects. Each
//! reader was run; `docs/compatibility.md` says how.

use std::fmt;
use std::str::FromStr;

use crate::orc::Codec;
use crate::tail::TypeKind;
use crate::{Error, Quoted, Result, error};

/// A Java reader. They are ordered by the age of their ORC code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Reader {
    Hive21,
    Orc12,
    Hive23,
    Hive31,
    Orc16,
    Orc23,
}

use Reader::*;

/// The writer id of ORC Java, the only one whose versions start below 6.
const JAVA_ID: u32 = 0;

impl Reader {
    pub const ALL: [Self; 6] = [Hive21, Orc12, Hive23, Hive31, Orc16, Orc23];
    /// The newest reader, which a downgraded copy must still suit.
    pub const CURRENT: Self = Orc23;

    /// What users call it, such as "hive-2.1".
    pub fn name(self) -> &'static str {
        ["hive-2.1", "orc-1.2", "hive-2.3", "hive-3.1", "orc-1.6", "orc-2.3"][self as usize]
    }

    /// The release whose behaviour is described, such as "Hive 2.1.1".
    pub fn release(self) -> &'static str {
        match self {
            Hive21 => "Hive 2.1.1",
            Orc12 => "orc-core 1.2.3",
            Hive23 => "Hive 2.3.9",
            Hive31 => "Hive 3.1.3",
            Orc16 => "orc-core 1.6.14",
            Orc23 => "orc-core 2.3.0",
        }
    }

    /// Whether the reader also drops whole stripes by their statistics, as Hive does when it plans
    /// splits.
    pub(super) fn prunes_stripes(self) -> bool {
        matches!(self, Hive21 | Hive23 | Hive31)
    }

    pub(super) fn has_codec(self, codec: Codec) -> bool {
        self >= match codec {
            Codec::None | Codec::Zlib | Codec::Snappy => Hive21,
            Codec::Lzo | Codec::Lz4 => Orc12,
            Codec::Zstd => Orc16,
            Codec::Brotli => Orc23,
        }
    }

    pub(super) fn has_type(self, kind: TypeKind) -> bool {
        match kind {
            TypeKind::TimestampInstant => self >= Orc16,
            TypeKind::Geometry | TypeKind::Geography => self >= Orc23,
            kind => kind != TypeKind::Unknown,
        }
    }

    /// The exception with which `OrcFile.WriterVersion.from` rejects this writer, if it does.
    pub(super) fn rejects(self, writer: u32, version: u32) -> Option<String> {
        let last_writer = match self {
            Hive21 | Orc12 | Hive23 => None,
            Hive31 => Some(3),
            Orc16 => Some(4),
            Orc23 => Some(5),
        };
        if last_writer.is_some_and(|last| writer > last) {
            return None;
        }
        // Java reads the version as a signed number and uses it as an index.
        let index = version as i32;
        if last_writer.is_some() && writer != JAVA_ID && index < 6 {
            return Some("java.lang.IllegalArgumentException in OrcFile$WriterVersion.from".into());
        }
        let outside = match self {
            _ if index == i32::MAX => false,
            Hive21 => !(0..5).contains(&index),
            Orc12 => !(0..6).contains(&index),
            Hive23 => index < 0,
            Hive31 => index == 12,
            Orc16 => index == 15,
            Orc23 => false,
        };
        outside.then(|| {
            format!(
                "java.lang.ArrayIndexOutOfBoundsException: {index} in OrcFile$WriterVersion.from"
            )
        })
    }
}

impl FromStr for Reader {
    type Err = Error;

    /// Takes a name or a release, whatever its letter case, spaces, dashes and underscores.
    fn from_str(text: &str) -> Result<Self> {
        let plain = |name: &str| {
            name.to_ascii_lowercase().replace([' ', '-', '_'], "").replace("orccore", "orc")
        };
        let wanted = plain(text);
        let is_wanted =
            |reader: &Self| [reader.name(), reader.release()].map(plain).contains(&wanted);
        Self::ALL.into_iter().find(is_wanted).ok_or_else(|| {
            let names = Self::ALL.map(Self::name).join(", ");
            error!(NotFound, "no reader is called {}; there are {names}", Quoted(text.as_bytes()))
        })
    }
}

impl fmt::Display for Reader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
