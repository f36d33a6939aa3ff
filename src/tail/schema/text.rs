//! Types and paths as text, spelled as ORC Java spells them.

use super::{Column, Schema, TypeKind};
use crate::Result;
use crate::memory::{Gather, Grow};

/// By ORC's number.
pub(in crate::tail) const EDGE_ALGORITHMS: [&str; 5] =
    ["SPHERICAL", "VINCENTY", "THOMAS", "ANDOYER", "KARNEY"];

/// A message shows no more of a path or a type than this.
const SHOWN_BYTES: usize = 1025;

/// Text that is being written. Whatever would take it past `most` bytes is left out.
struct Text {
    bytes: Vec<u8>,
    most: usize,
}

impl Text {
    /// The first `most` bytes of what `write` writes.
    fn of(most: usize, write: impl FnOnce(&mut Self) -> Result<()>) -> Result<Vec<u8>> {
        let mut text = Self { bytes: Vec::new(), most };
        write(&mut text).map(|()| text.bytes)
    }

    #[inline]
    fn push(&mut self, bytes: &[u8]) -> Result<()> {
        self.bytes.try_append(&bytes[..bytes.len().min(self.most - self.bytes.len())])
    }

    /// Appends a field name, in backticks unless it is only letters, digits and underscores.
    fn push_name(&mut self, name: &[u8]) -> Result<()> {
        if !name.is_empty() && name.iter().all(|byte| byte.is_ascii_alphanumeric() || *byte == b'_')
        {
            return self.push(name);
        }
        self.push(b"`")?;
        for piece in name.split_inclusive(|&byte| byte == b'`') {
            self.push(piece)?;
            self.push(if piece.ends_with(b"`") { b"`" } else { b"" })?;
        }
        self.push(b"`")
    }

    /// Appends one more field name to a dotted path.
    fn push_step(&mut self, name: &[u8]) -> Result<()> {
        self.push(if self.bytes.is_empty() { b"" } else { b"." })?;
        self.push_name(name)
    }
}

/// The dotted path through the fields with these names.
pub(crate) fn path_of(names: &mut dyn Iterator<Item = &[u8]>) -> Result<Vec<u8>> {
    Text::of(usize::MAX, |text| {
        for name in names {
            text.push_step(name)?;
        }
        Ok(())
    })
}

/// Unwraps `text`, for callers that cannot report lack of memory.
pub(crate) fn or_panic(text: Result<Vec<u8>>) -> Vec<u8> {
    text.unwrap_or_else(|error| panic!("{error}"))
}

impl Schema {
    /// The root's [`Column::type_string`]; empty if the file stores no types.
    pub fn type_string(&self) -> Vec<u8> {
        self.column(0).map(Column::type_string).unwrap_or_default()
    }
}

impl Column<'_> {
    /// Such as `struct<id:bigint,tags:array<string>>`. It is UTF-8 if the stored names are.
    pub fn try_type_string(self) -> Result<Vec<u8>> {
        Text::of(usize::MAX, |text| self.write_type(text))
    }

    /// As [`Column::try_type_string`], but it panics if memory is short.
    pub fn type_string(self) -> Vec<u8> {
        or_panic(self.try_type_string())
    }

    /// The type without its children, such as `decimal(10,2)` or `struct`. It panics if memory is
    /// short.
    pub fn own_type_string(self) -> Vec<u8> {
        or_panic(Text::of(usize::MAX, |text| self.write_own_type(text)))
    }

    /// The path that [`Schema::find`] resolves to this column; empty for the root.
    pub fn try_path(self) -> Result<Vec<u8>> {
        Text::of(usize::MAX, |text| self.write_path(text))
    }

    /// As [`Column::try_path`], but it panics if memory is short.
    pub fn path(self) -> Vec<u8> {
        or_panic(self.try_path())
    }

    /// The start of its path, for a message.
    pub(crate) fn shown_path(self) -> Vec<u8> {
        Text::of(SHOWN_BYTES, |text| self.write_path(text)).unwrap_or_default()
    }

    /// The start of its type string, for a message.
    pub(super) fn shown_type(self) -> Vec<u8> {
        Text::of(SHOWN_BYTES, |text| self.write_type(text)).unwrap_or_default()
    }

    /// The start of its type without its children, for a message.
    pub(crate) fn shown_own_type(self) -> Vec<u8> {
        Text::of(SHOWN_BYTES, |text| self.write_own_type(text)).unwrap_or_default()
    }

    fn write_type(self, text: &mut Text) -> Result<()> {
        let (mut open, mut next) = (Vec::new(), Some(self));
        loop {
            if let Some(column) = next.take() {
                column.write_own_type(text)?;
                if column.kind().is_compound() {
                    text.push(b"<")?;
                    open.try_push((column.kind(), column.children().enumerate()))?;
                }
            }
            let Some((kind, children)) = open.last_mut() else { return Ok(()) };
            let Some((position, child)) = children.next() else {
                text.push(b">")?;
                open.pop();
                continue;
            };
            if position > 0 {
                text.push(b",")?;
            }
            if *kind == TypeKind::Struct {
                text.push_name(child.name())?;
                text.push(b":")?;
            }
            next = Some(child);
        }
    }

    fn write_own_type(self, text: &mut Text) -> Result<()> {
        text.push(self.kind().name().as_bytes())?;
        let (precision, scale) = self.precision_and_scale();
        match self.kind() {
            TypeKind::Decimal => text.push(format!("({precision},{scale})").as_bytes())?,
            TypeKind::Char | TypeKind::Varchar => {
                text.push(format!("({})", self.max_length()).as_bytes())?
            }
            _ => {}
        }
        let Some((crs, algorithm)) = self.spatial() else { return Ok(()) };
        text.push(b"(")?;
        text.push(crs)?;
        if self.kind() == TypeKind::Geography {
            text.push(b",")?;
            text.push(EDGE_ALGORITHMS.get(algorithm as usize).unwrap_or(&"UNKNOWN").as_bytes())?;
        }
        text.push(b")")
    }

    fn write_path(self, text: &mut Text) -> Result<()> {
        let line = std::iter::successors(Some(self), |column| column.parent()).try_vec()?;
        for [child, parent] in line.array_windows().rev() {
            let position = (child.node.slot - parent.node.first_child) as usize;
            match parent.kind() {
                TypeKind::Struct => text.push_step(child.name())?,
                TypeKind::List => text.push_step(b"_elem")?,
                TypeKind::Map => text.push_step(["_key", "_value"][position].as_bytes())?,
                _ => text.push_step(position.to_string().as_bytes())?,
            }
        }
        Ok(())
    }
}
