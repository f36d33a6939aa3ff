//! The columns of a table whose files have different schemas, for a caller that has no catalog.
//!
//! The newest file gives the first columns, and each older one adds the fields to which none of the
//! columns so far is bound. Binding is the planner's own, so a plan that is given these columns
//! finds each in the same place.

use super::Query;
use super::listing::ListedFile;
use super::names::{Found, Names, is_positional};
use crate::Result;
use crate::plan::TableColumn;
use crate::tail::{NO_COLUMN, Schema};

/// What [`merge`] has found.
#[derive(Clone, Debug, Default)]
pub struct Merged {
    /// The top-level columns. Each has a position, and a field id if the files give it one.
    pub columns: Vec<TableColumn>,
    /// For each of the given schemas, the id that each column has in it, or `NO_COLUMN`.
    pub ids: Vec<Vec<u32>>,
}

/// Some of a table's columns, ready to be found in any of its files.
#[derive(Default)]
pub struct Chosen {
    names: Names,
    numbers: Vec<usize>,
}

impl Chosen {
    /// The id that each has in `schema`, or `NO_COLUMN`.
    pub fn ids_in(&self, schema: &Schema) -> Result<Vec<u32>> {
        let id = |found| if let Found::Column(column) = found { column.id() } else { NO_COLUMN };
        self.numbers.iter().map(|&number| self.names[number].find(schema, false).map(id)).collect()
    }
}

impl Merged {
    /// Adds a column. Without a `position`, files whose columns have no real names lack it.
    pub fn push(&mut self, name: &[u8], field_id: Option<i32>, position: Option<u32>) {
        let position = Some(position.unwrap_or(u32::MAX - self.columns.len() as u32));
        self.columns.push(TableColumn { field_id, position, ..TableColumn::named(name) });
    }

    /// The columns at these places among [`Self::columns`].
    ///
    /// # Panics
    /// If there is no such place.
    pub fn choose(&self, places: impl IntoIterator<Item = usize>) -> Result<Chosen> {
        let keys: Vec<_> = places.into_iter().map(|at| self.columns[at].name.clone()).collect();
        let query = Query { columns: Some(keys.clone()), ..Query::default() };
        let names = Names::of_query(&query, &self.columns)?;
        Ok(Chosen { numbers: keys.iter().map(|key| names.number(key)).collect(), names })
    }

    fn ids_in(&self, schema: &Schema) -> Result<Vec<u32>> {
        self.choose(0..self.columns.len())?.ids_in(schema)
    }

    /// Adds the fields of `schema` that are no column yet, and learns field ids from the others.
    fn absorb(&mut self, schema: &Schema) -> Result<()> {
        let ids = self.ids_in(schema)?;
        let gives_positions = self.columns.is_empty() || is_positional(schema);
        for (position, field) in (0..).zip(schema.user_columns()?.children()) {
            let is_taken = |id: &i32| self.columns.iter().any(|it| it.field_id == Some(*id));
            let field_id = field.field_id().filter(|id| !is_taken(id));
            match ids.iter().position(|&id| id == field.id()) {
                Some(place) => {
                    let column = &mut self.columns[place];
                    column.field_id = column.field_id.or(field_id);
                }
                // Its name now belongs to another field id, so the table has dropped this field.
                None if self.columns.iter().any(|it| it.name.text() == field.name()) => {}
                None => self.push(field.name(), field_id, gives_positions.then_some(position)),
            }
        }
        Ok(())
    }
}

/// Merges the distinct schemas of a table, each given with the newest file that has it.
pub fn merge(schemas: &[(&ListedFile, &Schema)]) -> Result<Merged> {
    let mut in_order: Vec<_> = schemas.iter().filter(|(_, schema)| !schema.is_empty()).collect();
    // Real names count before `_col0`, `_col1` and so on, however old they are.
    in_order
        .sort_by_key(|(file, schema)| std::cmp::Reverse((!is_positional(schema), file.age_key())));
    let mut merged = Merged::default();
    // A column that differs from another only in letter case changes what that one is bound to, so
    // the files that came before it are looked at again.
    for (file, schema) in in_order.iter().chain(&in_order) {
        merged.absorb(schema).map_err(|error| error.at(file.as_path()))?;
    }
    for (file, schema) in schemas {
        let ids = merged.ids_in(schema).map_err(|error| error.at(file.as_path()))?;
        merged.ids.push(ids);
    }
    Ok(merged)
}
