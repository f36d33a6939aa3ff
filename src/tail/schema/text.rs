//! Types and paths as text, spelled as ORC Java spells them.

use std::io::Write;

use super::{Column, Schema, TypeKind};

/// By ORC's number.
pub(in crate::tail) const EDGE_ALGORITHMS: [&str; 5] =
    ["SPHERICAL", "VINCENTY", "THOMAS", "ANDOYER", "KARNEY"];

/// Appends a field name, in backticks unless it is only letters, digits and underscores.
fn push_name(text: &mut Vec<u8>, name: &[u8]) {
    if !name.is_empty() && name.iter().all(|byte| byte.is_ascii_alphanumeric() || *byte == b'_') {
        return text.extend_from_slice(name);
    }
    text.push(b'`');
    for &byte in name {
        text.extend(std::iter::repeat_n(byte, if byte == b'`' { 2 } else { 1 }));
    }
    text.push(b'`');
}

/// Appends one more field name to a dotted path.
pub(crate) fn push_step(path: &mut Vec<u8>, name: &[u8]) {
    if !path.is_empty() {
        path.push(b'.');
    }
    push_name(path, name);
}

impl Schema {
    /// The root's [`Column::type_string`]; empty if the file stores no types.
    pub fn type_string(&self) -> Vec<u8> {
        self.column(0).map(Column::type_string).unwrap_or_default()
    }
}

impl Column<'_> {
    /// Such as `struct<id:bigint,tags:array<string>>`. It is UTF-8 if the stored names are.
    pub fn type_string(self) -> Vec<u8> {
        let (mut text, mut open) = (Vec::new(), Vec::new());
        let mut next = Some(self);
        loop {
            if let Some(column) = next {
                column.push_own_type(&mut text);
                if column.kind().is_compound() {
                    text.push(b'<');
                    open.push((column.kind(), column.children().enumerate()));
                }
            }
            let Some((kind, children)) = open.last_mut() else { return text };
            let Some((position, child)) = children.next() else {
                text.push(b'>');
                open.pop();
                next = None;
                continue;
            };
            if position > 0 {
                text.push(b',');
            }
            if *kind == TypeKind::Struct {
                push_name(&mut text, child.name());
                text.push(b':');
            }
            next = Some(child);
        }
    }

    /// The type without its children, such as `decimal(10,2)` or `struct`.
    pub fn own_type_string(self) -> Vec<u8> {
        let mut text = Vec::new();
        self.push_own_type(&mut text);
        text
    }

    fn push_own_type(self, text: &mut Vec<u8>) {
        text.extend_from_slice(self.kind().name().as_bytes());
        let (precision, scale) = self.precision_and_scale();
        // Writing to a vector cannot fail.
        let _ = match self.kind() {
            TypeKind::Decimal => write!(text, "({precision},{scale})"),
            TypeKind::Char | TypeKind::Varchar => write!(text, "({})", self.max_length()),
            _ => Ok(()),
        };
        if let Some((crs, algorithm)) = self.spatial() {
            text.push(b'(');
            text.extend_from_slice(crs);
            if self.kind() == TypeKind::Geography {
                text.push(b',');
                text.extend_from_slice(
                    EDGE_ALGORITHMS.get(algorithm as usize).unwrap_or(&"UNKNOWN").as_bytes(),
                );
            }
            text.push(b')');
        }
    }

    /// The path that [`Schema::find`] resolves to this column; empty for the root.
    pub fn path(self) -> Vec<u8> {
        let mut line: Vec<_> =
            std::iter::successors(Some(self), |column| column.parent()).collect();
        let mut text = Vec::new();
        while let [.., child, parent] = line[..] {
            line.pop();
            let position =
                || parent.child_ids().iter().position(|&id| id == child.id()).unwrap_or(0);
            match parent.kind() {
                TypeKind::Struct => push_step(&mut text, child.name()),
                TypeKind::List => push_step(&mut text, b"_elem"),
                TypeKind::Map => push_step(&mut text, ["_key", "_value"][position()].as_bytes()),
                _ => push_step(&mut text, position().to_string().as_bytes()),
            }
        }
        text
    }
}
