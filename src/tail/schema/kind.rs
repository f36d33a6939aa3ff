//! The kinds of ORC type.

/// The kind of a column. The numbers are ORC's own.
#[repr(u8)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, bytemuck::Zeroable)]
pub enum TypeKind {
    Boolean = 0,
    Byte = 1,
    Short = 2,
    Int = 3,
    Long = 4,
    Float = 5,
    Double = 6,
    String = 7,
    Binary = 8,
    /// A wall-clock time, with no zone.
    Timestamp = 9,
    List = 10,
    Map = 11,
    Struct = 12,
    Union = 13,
    Decimal = 14,
    Date = 15,
    Varchar = 16,
    Char = 17,
    /// A point in time.
    TimestampInstant = 18,
    Geometry = 19,
    Geography = 20,
    /// A kind newer than this release.
    Unknown = 255,
}

const KINDS: [(TypeKind, &str); 21] = [
    (TypeKind::Boolean, "boolean"),
    (TypeKind::Byte, "tinyint"),
    (TypeKind::Short, "smallint"),
    (TypeKind::Int, "int"),
    (TypeKind::Long, "bigint"),
    (TypeKind::Float, "float"),
    (TypeKind::Double, "double"),
    (TypeKind::String, "string"),
    (TypeKind::Binary, "binary"),
    (TypeKind::Timestamp, "timestamp"),
    (TypeKind::List, "array"),
    (TypeKind::Map, "map"),
    (TypeKind::Struct, "struct"),
    (TypeKind::Union, "uniontype"),
    (TypeKind::Decimal, "decimal"),
    (TypeKind::Date, "date"),
    (TypeKind::Varchar, "varchar"),
    (TypeKind::Char, "char"),
    (TypeKind::TimestampInstant, "timestamp with local time zone"),
    (TypeKind::Geometry, "geometry"),
    (TypeKind::Geography, "geography"),
];

impl TypeKind {
    #[inline]
    pub fn from_number(number: u32) -> Self {
        KINDS.get(number as usize).map_or(Self::Unknown, |kind| kind.0)
    }

    /// Its word in an ORC type string, such as "bigint".
    pub fn name(self) -> &'static str {
        KINDS.get(self as usize).map_or("unknown", |kind| kind.1)
    }

    /// Whether it is a list, map, struct or union.
    #[inline]
    pub fn is_compound(self) -> bool {
        matches!(self, Self::List | Self::Map | Self::Struct | Self::Union)
    }

    #[inline]
    pub(super) fn allows_children(self, count: usize) -> bool {
        match self {
            Self::List => count == 1,
            Self::Map => count == 2,
            Self::Struct | Self::Union | Self::Unknown => true,
            _ => count == 0,
        }
    }
}
