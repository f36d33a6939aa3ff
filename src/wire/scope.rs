//! A table's columns, partition values and row ranges as messages.

use crate::memory::{Gather, collected, vec_of};
use crate::plan::{Column, PartitionValue, RowRange, Scope, TableColumn, ValueType, Verdict};
use crate::{Result, proto};

impl RowRange {
    pub fn to_message(&self) -> proto::RowRange {
        let Self { stripe, first_row, end_row, verdict } = *self;
        proto::RowRange { stripe, first_row, end_row, all_match: verdict == Verdict::All }
    }

    /// Converts without validating. The caller, which knows the stripe, must check the row numbers.
    pub fn from_message(message: &proto::RowRange) -> Self {
        let proto::RowRange { stripe, first_row, end_row, all_match } = *message;
        Self { stripe, first_row, end_row, verdict: Verdict::of(true, all_match) }
    }
}

impl TableColumn {
    pub fn to_message(&self) -> proto::TableColumn {
        let Self { ref name, value_type, field_id, position, is_partition, is_cautious } = *self;
        let r#type = value_type.map(|known| known.to_string()).unwrap_or_default();
        proto::TableColumn {
            name: Some(name.to_message()),
            r#type,
            field_id,
            position,
            is_partition,
            is_cautious,
        }
    }

    pub fn from_message(message: &proto::TableColumn) -> Result<Self> {
        let proto::TableColumn {
            ref name,
            ref r#type,
            field_id,
            position,
            is_partition,
            is_cautious,
        } = *message;
        let name = Column::from_message(&name.clone().unwrap_or_default())?;
        let value_type = (!r#type.is_empty()).then(|| ValueType::parse(r#type.as_bytes()));
        let value_type = value_type.transpose()?;
        Ok(Self { name, value_type, field_id, position, is_partition, is_cautious })
    }
}

impl PartitionValue {
    pub fn to_message(&self) -> proto::PartitionValue {
        let Self { name, value } = self.clone();
        proto::PartitionValue { name: name.into(), value: value.map(Into::into) }
    }

    pub fn from_message(message: &proto::PartitionValue) -> Self {
        Self { name: message.name.to_vec(), value: message.value.as_deref().map(Vec::from) }
    }
}

impl Scope {
    pub(super) fn to_message(&self) -> Result<proto::SplitScope> {
        Ok(proto::SplitScope {
            columns: self.columns.iter().map(TableColumn::to_message).try_vec()?,
            by_position: self.by_position,
            partition: self.partition.iter().map(PartitionValue::to_message).try_vec()?,
            has_column_ids: self.column_ids.is_some(),
            column_ids: vec_of(self.column_ids.as_deref().unwrap_or_default())?,
            filter_hash: self.filter_hash,
            is_remainder: self.is_remainder,
        })
    }

    pub(super) fn from_message(message: &proto::SplitScope) -> Result<Self> {
        let value = |proto::PartitionValue { name, value }: &proto::PartitionValue| {
            Ok(PartitionValue {
                name: vec_of(name)?,
                value: value.as_deref().map(vec_of).transpose()?,
            })
        };
        let partition = collected(message.partition.iter().map(value))?;
        crate::table::check_partition(&partition)?;
        Ok(Self {
            columns: collected(message.columns.iter().map(TableColumn::from_message))?.into(),
            by_position: message.by_position,
            partition,
            column_ids: message.has_column_ids.then(|| vec_of(&message.column_ids)).transpose()?,
            filter_hash: message.filter_hash,
            is_remainder: message.is_remainder,
        })
    }
}
