//! Finds the column that a predicate or an aggregate names.

use super::Column;
use crate::tail::{self, Schema, TypeKind};
use crate::{Quoted, Result, Status, ensure, error};

impl Column {
    /// The column in `schema`. It must have one value per row: only structs may enclose it.
    pub fn find<'a>(&self, schema: &'a Schema) -> Result<tail::Column<'a>> {
        let column = self.look_up(schema)?;
        self.check_reachable(column, false).map(|_| column)
    }

    /// Fails unless only structs enclose `column`, or with `as_element` also lists and maps. Says
    /// whether a list or map does.
    pub(crate) fn check_reachable(
        &self,
        column: tail::Column<'_>,
        as_element: bool,
    ) -> Result<bool> {
        let mut is_element = false;
        for holder in std::iter::successors(column.parent(), |above| above.parent()) {
            let kind = holder.kind();
            is_element |= kind != TypeKind::Struct;
            ensure!(
                kind == TypeKind::Struct
                    || as_element && matches!(kind, TypeKind::List | TypeKind::Map),
                InvalidArgument,
                "{self} has no single value per row: it is part of a column of type {}",
                kind.name()
            );
        }
        Ok(is_element)
    }

    /// The column in `schema`, whatever encloses it.
    pub(crate) fn look_up<'a>(&self, schema: &'a Schema) -> Result<tail::Column<'a>> {
        ensure!(!schema.is_empty(), NotFound, "there is no {self}: the file has no columns");
        self.check()?;
        let table = schema.user_columns()?;
        let at = |position: u32| match table.kind() {
            TypeKind::Struct => {
                table.child_ids().get(position as usize).and_then(|&id| schema.column(id).ok())
            }
            _ => Some(table).filter(|_| position == 0),
        };
        let found = match self {
            Self::Id(id) => schema.column(*id).ok(),
            Self::Position(position) => at(*position),
            Self::NameOrPosition(_, position) if table.is_positional() => at(*position),
            Self::Name(name) | Self::NameOrPosition(name, _) => return table.child(name),
            Self::Path(path) if table.id() == 0 => return schema.find(path),
            Self::Path(path) => {
                return match schema.find(&[table.name(), b".", path].concat()) {
                    Err(error) if error.status() == Status::NotFound => {
                        crate::cancel::without_setbacks(|| {
                            table.child(path).or_else(|_| schema.find(path)).map_err(|_| error)
                        })
                    }
                    found => found,
                };
            }
        };
        found.ok_or_else(|| error!(NotFound, "the file does not have {self}"))
    }

    /// Fails if the column may be there after all, under the name that old Hive gave it.
    pub(crate) fn check_absent(&self, schema: &Schema) -> Result<()> {
        if let Self::Name(name) | Self::Path(name) = self {
            ensure!(
                name.strip_prefix(b"_col")
                    .is_some_and(|rest| rest.first().is_some_and(u8::is_ascii_digit))
                    || !schema.user_columns().is_ok_and(tail::Column::is_positional),
                NotFound,
                "there is no column {}: this file's are called _col0, _col1 and so on, so give its position",
                Quoted(name)
            );
        }
        Ok(())
    }
}

/// Names a column and its type in a message.
pub(crate) fn describe(column: tail::Column<'_>) -> String {
    let kind = column.shown_own_type();
    format!("column {} ({})", Quoted(&column.shown_path()), kind.escape_ascii())
}
