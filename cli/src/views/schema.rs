//! Shows a file's type tree, as a table or as JSON.

use std::io;

use orcmeta::tail::{Column, TypeKind};

use crate::output::Out;
use crate::output::table::Table;
use crate::output::text::escaped;

/// Deeper levels are numbered, and drawn no further to the right.
const DEEPEST_DRAWN: usize = 16;

/// The columns to show for a whole file: the fields of a root struct, or else the root.
pub fn top_level(root: Column<'_>) -> Vec<Column<'_>> {
    if root.kind() == TypeKind::Struct { root.children().collect() } else { vec![root] }
}

/// `columns` and everything beneath them, parents first, each once.
pub fn with_descendants<'a>(columns: &[Column<'a>]) -> Vec<Column<'a>> {
    let (mut seen, mut all) = (Vec::new(), Vec::new());
    let mut stack: Vec<_> = columns.iter().rev().copied().collect();
    while let Some(column) = stack.pop() {
        let id = column.id() as usize;
        seen.resize(seen.len().max(id + 1), false);
        if !std::mem::replace(&mut seen[id], true) {
            all.push(column);
            stack.extend(column.children().rev());
        }
    }
    all
}

/// The column's path, as `--columns` takes it.
pub fn label(column: Column<'_>) -> String {
    match column.parent() {
        Some(_) => escaped(&column.path()).into_owned(),
        None if column.id() == 0 => "(root)".into(),
        None => format!("#{}", column.id()),
    }
}

pub fn type_name(column: Column<'_>) -> String {
    escaped(&column.own_type_string()).into_owned()
}

pub fn print_tree(out: &mut Out, tops: &[Column<'_>]) -> io::Result<()> {
    let mut rows = Vec::new();
    // For each level above the current column, whether more siblings follow there.
    let mut open: Vec<bool> = Vec::new();
    let mut stack: Vec<_> = tops.iter().rev().map(|&top| (top, 0, 0, false)).collect();
    while let Some((column, level, position, more)) = stack.pop() {
        open.truncate(level);
        let mut name = String::new();
        if let Some(parent) = column.parent().filter(|_| level > 0) {
            let drawn = open.iter().skip(1).take(DEEPEST_DRAWN);
            name.extend(drawn.map(|&more| if more { "│  " } else { "   " }));
            name += if more { "├─ " } else { "└─ " };
            if level > DEEPEST_DRAWN + 1 {
                name += &format!("(level {level}) ");
            }
            name += &match parent.kind() {
                TypeKind::Struct => escaped(column.name()),
                TypeKind::List => "_elem".into(),
                TypeKind::Map => ["_key", "_value"][position].into(),
                _ => position.to_string().into(),
            };
        } else {
            name = label(column);
        }
        open.push(more);
        let count = column.child_ids().len();
        let children = column.children().enumerate().rev();
        stack.extend(
            children.map(|(position, child)| (child, level + 1, position, position + 1 < count)),
        );
        let attributes =
            column.attributes().map(|(key, value)| format!("{}={}", escaped(key), escaped(value)));
        let notes: Vec<_> = column
            .is_encrypted()
            .then(|| "encrypted".into())
            .into_iter()
            .chain(attributes)
            .collect();
        rows.push([column.id().to_string(), name, type_name(column), notes.join(", ")]);
    }
    let noted = rows.iter().any(|row| !row[3].is_empty());
    let mut table = Table::new(&[">id", "column", "type", if noted { "~attributes" } else { "" }]);
    rows.into_iter().for_each(|row| table.row(row));
    table.print(out)
}
