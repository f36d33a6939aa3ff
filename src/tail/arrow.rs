//! The schema in the terms of the Arrow C Data Interface, with the types that Arrow's own ORC
//! reader gives. It is a flat list, so that no depth of nesting can exhaust a stack.

use std::borrow::Cow;
use std::fmt::Write as _;
use std::ops::Range;

use super::schema::EDGE_ALGORITHMS;
use super::{Column, Schema, TypeKind};
use crate::memory::reserve;
use crate::{Quoted, Result, ensure, error};

/// Arrow's type ids of a union are signed bytes.
const MAX_UNION_CHILDREN: usize = 128;
pub(super) const MAX_PRECISION: u32 = 38;
/// The scale at which ORC C++ reads the decimals of Hive 0.11, which stored none.
const HIVE_11_SCALE: u32 = 6;

/// One node of an Arrow schema.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ArrowField<'a> {
    /// Arrow's format string, such as "l" for a 64-bit integer.
    pub format: Cow<'static, str>,
    /// With U+FFFD for NUL and for what is not UTF-8, since Arrow allows neither.
    pub name: Cow<'a, str>,
    pub nullable: bool,
    /// The ORC column; `None` for the struct that Arrow puts between a map and its key and value.
    pub column: Option<u32>,
    /// Positions in the list of fields. For an integer type, that of its dictionary if it has one.
    pub children: Range<usize>,
}

impl ArrowField<'_> {
    /// The position of its dictionary. Only nested types, whose formats start with `+`, have
    /// children.
    pub fn dictionary(&self) -> Option<usize> {
        self.children.clone().next().filter(|_| !self.format.starts_with('+'))
    }
}

impl Schema {
    /// The subtree at `root`, level by level, starting with `root` itself.
    pub fn arrow_fields(&self, root: u32) -> Result<Vec<ArrowField<'_>>> {
        let root = self.column(root)?;
        let mut fields = vec![field(root, text(root.name())?, root.parent().is_some())?];
        // With each field, the column whose children it has.
        let mut columns = vec![root];
        let mut position = 0;
        while let Some(&parent) = columns.get(position) {
            let start = fields.len();
            reserve(&mut fields, parent.child_ids().len())?;
            reserve(&mut columns, parent.child_ids().len())?;
            if parent.kind() == TypeKind::Map && fields[position].column.is_some() {
                let (format, name) = ("+s".into(), "entries".into());
                fields.push(ArrowField {
                    format,
                    name,
                    nullable: false,
                    column: None,
                    children: 0..0,
                });
                columns.push(parent);
            } else {
                for (index, child) in parent.children().enumerate() {
                    let (name, nullable) = match (parent.kind(), index) {
                        (TypeKind::List, _) => ("item".into(), true),
                        (TypeKind::Map, 0) => ("key".into(), false),
                        (TypeKind::Map, _) => ("value".into(), true),
                        (TypeKind::Union, _) => (format!("_union_{index}").into(), true),
                        _ => (text(child.name())?, true),
                    };
                    fields.push(field(child, name, nullable)?);
                    columns.push(child);
                }
            }
            fields[position].children = start..fields.len();
            position += 1;
        }
        Ok(fields)
    }
}

pub(super) fn text(name: &[u8]) -> Result<Cow<'_, str>> {
    if let Some(plain) = str::from_utf8(name).ok().filter(|name| !name.contains('\0')) {
        return Ok(plain.into());
    }
    let mut text = String::new();
    text.try_reserve(name.len() * char::REPLACEMENT_CHARACTER.len_utf8())?;
    for chunk in name.utf8_chunks() {
        let characters = chunk.valid().chars().chain(chunk.invalid().first().map(|_| '\0'));
        text.extend(characters.map(|it| if it == '\0' { char::REPLACEMENT_CHARACTER } else { it }));
    }
    Ok(text.into())
}

fn field<'a>(column: Column<'_>, name: Cow<'a, str>, nullable: bool) -> Result<ArrowField<'a>> {
    let format = format_of(column).map_err(|error| {
        error.within(format_args!("column {} {}", column.id(), Quoted(&column.path())))
    })?;
    let nullable = nullable || column.parent().is_none() && column.kind() != TypeKind::Struct;
    Ok(ArrowField { format, name, nullable, column: Some(column.id()), children: 0..0 })
}

fn format_of(column: Column<'_>) -> Result<Cow<'static, str>> {
    use TypeKind::*;
    Ok(Cow::Borrowed(match column.kind() {
        Boolean => "b",
        Byte => "c",
        Short => "s",
        Int => "i",
        Long => "l",
        Float => "f",
        Double => "g",
        String | Char | Varchar => "u",
        Binary | Geometry | Geography => "z",
        Date => "tdD",
        Timestamp => "tsn:",
        TimestampInstant => "tsn:UTC",
        List => "+l",
        Map => "+m",
        Struct => "+s",
        Decimal => {
            let (precision, scale) =
                column.stored_decimal().unwrap_or((MAX_PRECISION, HIVE_11_SCALE));
            ensure!(
                precision <= MAX_PRECISION && scale <= MAX_PRECISION,
                Unsupported,
                "decimal({precision},{scale}) does not fit Arrow's 128-bit decimal"
            );
            return Ok(format!("d:{precision},{scale}").into());
        }
        Union => {
            let count = column.child_ids().len();
            ensure!(
                count <= MAX_UNION_CHILDREN,
                Unsupported,
                "a union of {count} types is more than Arrow's {MAX_UNION_CHILDREN}"
            );
            let ids: Vec<_> = (0..count).map(|id| id.to_string()).collect();
            return Ok(format!("+us:{}", ids.join(",")).into());
        }
        Unknown => return Err(error!(Unsupported, "its type is newer than this release")),
    }))
}

impl Column<'_> {
    /// Visits the keys and values of its Arrow field's metadata: its ids, then its ORC attributes.
    pub fn arrow_metadata(self, mut visit: impl FnMut(&[u8], &[u8]) -> Result<()>) -> Result<()> {
        let mut own = vec![("ORC:column_id", self.id().to_string())];
        // Arrow's libraries and Iceberg's look for a field id under this key, whatever the format.
        own.extend(self.field_id().map(|id| ("PARQUET:field_id", id.to_string())));
        if let Some((crs, algorithm)) = self.spatial() {
            crate::memory::check_name(crs, "a coordinate system")?;
            own.push(("ARROW:extension:name", "geoarrow.wkb".into()));
            own.push(("ARROW:extension:metadata", geoarrow(self.kind(), crs, algorithm)?));
        }
        own.iter().try_for_each(|(key, value)| visit(key.as_bytes(), value.as_bytes()))?;
        self.attributes()
            .filter(|(key, _)| own.iter().all(|(taken, _)| taken.as_bytes() != *key))
            .try_for_each(|(key, value)| visit(key, value))
    }
}

/// GeoArrow's JSON for a coordinate system and, of a geography, its edges.
fn geoarrow(kind: TypeKind, crs: &[u8], algorithm: u32) -> Result<String> {
    let mut json = String::from(r#"{"crs":""#);
    for character in String::from_utf8_lossy(crs).chars() {
        match character {
            '"' | '\\' | ..' ' => _ = write!(json, "\\u{:04x}", u32::from(character)),
            _ => json.push(character),
        }
    }
    if kind == TypeKind::Geography {
        let edges = EDGE_ALGORITHMS.get(algorithm as usize);
        json += r#"","edges":""#;
        json += &edges
            .ok_or_else(|| error!(Unsupported, "edge algorithm {algorithm} is unknown"))?
            .to_ascii_lowercase();
    }
    Ok(json + r#""}"#)
}
