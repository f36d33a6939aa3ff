//! What a table says of its columns, beyond what its files do.

use super::{Column, ValueType};

/// One column of a table, or one field nested in a column.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TableColumn {
    /// What predicates call it: a [`Column::Name`], or for a nested field a [`Column::Path`].
    pub name: Column,
    /// The type that engines read it as. Without one, each file's own type is used, and literals
    /// are also read as if that type had changed since.
    pub value_type: Option<ValueType>,
    /// Its Iceberg field id, by which it is found in every file that has such ids.
    pub field_id: Option<i32>,
    /// Its place among the top-level columns, by which it is found in files without real names.
    pub position: Option<u32>,
    /// Its values come from partitions alone, even if a file has a column of this name.
    pub is_partition: bool,
    /// Filters on it and its fields are unknown in files where readers differ on what it holds: in
    /// ACID files, where two fields have its name in different letter case, and where Spark's
    /// `timestamp_ntz` is to be read as a timestamp.
    pub is_cautious: bool,
}

impl TableColumn {
    /// A top-level column of which only the name is known.
    pub fn named(name: impl Into<Vec<u8>>) -> Self {
        Column::Name(name.into()).into()
    }

    /// Fails unless queries can call it by its `name`.
    pub(crate) fn check(&self) -> crate::Result<()> {
        let name = &self.name;
        let is_named =
            matches!(name, Column::Name(_) | Column::Path(_) | Column::NameOrPosition(..));
        crate::ensure!(
            is_named,
            InvalidArgument,
            "a table's column needs a name or a path, not {name}"
        );
        Ok(())
    }
}

impl From<Column> for TableColumn {
    fn from(name: Column) -> Self {
        Self {
            name,
            value_type: None,
            field_id: None,
            position: None,
            is_partition: false,
            is_cautious: false,
        }
    }
}

/// The value that a partition column has in all rows of a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PartitionValue {
    pub name: Vec<u8>,
    /// As text, such as `2024-01-05`; `None` for NULL.
    pub value: Option<Vec<u8>>,
}
