//! A query, with what is known of its table's columns, as a message.

use std::sync::Arc;

use crate::memory::{Gather, collected};
use crate::plan::{Aggregate, Column, Predicate, SplitOptions, TableColumn};
use crate::proto::{self, table_query};
use crate::schema_version::{SCHEMA_VERSION, check_version};
use crate::table::{Order, Query, QuerySetting, Table};
use crate::wire::{MAX_COLUMNS, decode_lists, limit_count};
use crate::{Result, ensure, error};

impl Query {
    /// It carries the `columns` and `by_position` of `table`, and none of its files.
    pub fn to_message(&self, table: &Table) -> Result<proto::TableQuery> {
        let aggregate = |(function, column): &(Aggregate, Column)| table_query::Aggregate {
            function: *function as i32 + 1,
            column: Some(column.to_message()),
        };
        let read = self.columns.as_ref().map(|all| all.iter().map(Column::to_message).try_vec());
        let aggregates = self.aggregates.as_ref().map(|all| all.iter().map(aggregate).try_vec());
        Ok(proto::TableQuery {
            predicate: Some(self.predicate.to_message()?),
            table_columns: table.columns.iter().map(TableColumn::to_message).try_vec()?,
            by_position: table.by_position,
            read: read.transpose()?.map(|columns| table_query::Columns { columns }),
            splits: self.splits.as_ref().map(SplitOptions::to_message),
            aggregates: aggregates
                .transpose()?
                .map(|aggregates| table_query::Aggregates { aggregates }),
            order: self.order.as_ref().map(|order| table_query::Order {
                column: Some(order.column.to_message()),
                descending: order.descending,
            }),
            depth: self.depth as i32,
            gap_bytes: Some(self.gap_bytes),
            max_open_files: self.max_open_files.try_into().unwrap_or(u32::MAX),
            explain: self.explain,
            schema_version: SCHEMA_VERSION,
        })
    }

    /// Gives the query, and on success replaces the `columns` and `by_position` of `table`.
    pub fn from_message(message: &proto::TableQuery, table: &mut Table) -> Result<Self> {
        check_version("query", message.schema_version.max(1))?;
        let column =
            |message: &Option<_>| Column::from_message(&message.clone().unwrap_or_default());
        let aggregate = |message: &table_query::Aggregate| {
            let number = message.function;
            let function = Aggregate::from_number((number as u32).wrapping_sub(1))
                .map_err(|_| error!(Unsupported, "there is no aggregate function {number}"))?;
            Ok((function, column(&message.column)?))
        };
        let order = |message: &table_query::Order| {
            Result::Ok(Order { column: column(&message.column)?, descending: message.descending })
        };
        let proto::TableQuery { predicate, read, splits, aggregates, .. } = message;
        let predicate = predicate.as_ref().map(Predicate::from_message).transpose()?;
        let columns =
            read.as_ref().map(|it| collected(it.columns.iter().map(Column::from_message)));
        let aggregates =
            aggregates.as_ref().map(|it| collected(it.aggregates.iter().map(aggregate)));
        let defaults = Self::default();
        let mut query = Self {
            predicate: Arc::new(predicate.unwrap_or_default()),
            columns: columns.transpose()?,
            splits: splits.as_ref().map(SplitOptions::from_message).transpose()?,
            aggregates: aggregates.transpose()?,
            order: message.order.as_ref().map(order).transpose()?,
            gap_bytes: message.gap_bytes.unwrap_or(defaults.gap_bytes),
            explain: message.explain,
            ..defaults
        };
        let depth = message.depth;
        let is_known = table_query::Depth::try_from(depth).is_ok();
        ensure!(is_known, Unsupported, "there is no depth {depth}");
        let settings = [
            (QuerySetting::Depth, depth as u32),
            (QuerySetting::MaxOpenFiles, message.max_open_files),
        ];
        for (setting, value) in settings.into_iter().filter(|pair| pair.1 != 0) {
            query.set(setting as u32, value.into())?;
        }
        table.columns = collected(message.table_columns.iter().map(TableColumn::from_message))?;
        table.by_position = message.by_position;
        Ok(query)
    }

    /// The encoded `orcmeta.v1.TableQuery`. See [`Query::to_message`].
    pub fn encode(&self, table: &Table) -> Result<Vec<u8>> {
        crate::lists::encode(&self.to_message(table)?, 0)
    }

    /// Gives the query, and on success replaces the `columns` and `by_position` of `table`.
    pub fn decode(bytes: &[u8], table: &mut Table) -> Result<Self> {
        Predicate::check_size(bytes, &[&[1]])?;
        limit_count(bytes, &[&[2]], MAX_COLUMNS, "columns of a table")?;
        limit_count(bytes, &[&[4, 6], &[1]], MAX_COLUMNS, "columns and aggregates")?;
        let message: proto::TableQuery = decode_lists("query", bytes)?;
        check_version("query", message.schema_version)?;
        Self::from_message(&message, table)
    }
}
