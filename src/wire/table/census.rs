//! A census and its question as messages. Only the command and the server use them.

use bytes::Bytes;
use prost::Message;

use crate::plan::{Column, Literal, PartitionValue};
use crate::proto::{self, census, census_question};
use crate::schema_version::{SCHEMA_VERSION, check_version};
use crate::table::IndexUse;
use crate::table::census::{
    Census, Certainty, Difference, Drift, Extreme, Field, Figures, Group, Grouping, Question,
    Sizes, Totals, Values, Variant,
};
use crate::wire::decode;
use crate::{Result, ensure, error};

impl Question {
    pub fn to_message(&self) -> proto::CensusQuestion {
        let (grouping, keys) = match &self.grouping {
            Grouping::Table => (census_question::Grouping::Unspecified, &[][..]),
            Grouping::Partition(keys) => (census_question::Grouping::Partition, &keys[..]),
            Grouping::File => (census_question::Grouping::File, &[][..]),
        };
        proto::CensusQuestion {
            columns: self.columns.iter().map(Column::to_message).collect(),
            grouping: grouping.into(),
            keys: keys.iter().cloned().map(Bytes::from).collect(),
            small_bytes: self.small_bytes,
            values: self.values,
            stripes: self.stripes,
            sizes: self.sizes,
        }
    }

    pub fn from_message(message: &proto::CensusQuestion) -> Result<Self> {
        let proto::CensusQuestion { grouping, small_bytes, values, stripes, sizes, .. } = *message;
        let grouping = match census_question::Grouping::try_from(grouping) {
            Ok(census_question::Grouping::Unspecified) => Grouping::Table,
            Ok(census_question::Grouping::Partition) => {
                Grouping::Partition(message.keys.iter().map(|key| key.to_vec()).collect())
            }
            Ok(census_question::Grouping::File) => Grouping::File,
            Err(_) => return Err(error!(Unsupported, "there is no grouping {grouping}")),
        };
        let columns = message.columns.iter().map(Column::from_message).collect::<Result<_>>()?;
        Ok(Self { columns, grouping, small_bytes, values, stripes, sizes })
    }
}

impl Census {
    /// The encoded `orcmeta.v1.Census`. It leaves out `index`, so that equal tables give equal
    /// bytes.
    pub fn encode(&self) -> Vec<u8> {
        let field = |Field { path, type_name, is_nested }| census::Field {
            path: Bytes::from(path),
            type_name: Bytes::from(type_name),
            is_nested,
        };
        let difference = |Difference { column, drift, found }| census::Difference {
            column,
            drift: drift as i32,
            found: Bytes::from(found),
        };
        let variant = |Variant { type_string, differences }| census::Variant {
            type_string: Bytes::from(type_string),
            differences: differences.into_iter().map(difference).collect(),
        };
        let message = proto::Census {
            columns: self.columns.iter().cloned().map(field).collect(),
            schemas: self.schemas.iter().cloned().map(variant).collect(),
            groups: self.groups.iter().map(Group::to_message).collect(),
            superseded_files: self.superseded_files,
            is_acid: self.is_acid,
            schema_version: SCHEMA_VERSION,
        };
        message.encode_to_vec()
    }

    /// Every place that the result names, in its columns or its schemas, exists.
    pub fn decode(bytes: Bytes) -> Result<Self> {
        let message: proto::Census = decode("census", bytes)?;
        check_version("census", message.schema_version)?;
        let (width, schema_count) = (message.columns.len(), message.schemas.len());
        let field = |census::Field { path, type_name, is_nested }| Field {
            path: path.into(),
            type_name: type_name.into(),
            is_nested,
        };
        let difference = |census::Difference { column, drift, found }| {
            ensure!((column as usize) < width, Corrupt, "the census has no column {column}");
            let known = [Drift::Absent, Drift::Type, Drift::Name, Drift::Order];
            let known = known.into_iter().find(|&known| known as i32 == drift);
            let drift = known.ok_or_else(|| error!(Unsupported, "there is no drift {drift}"))?;
            Ok(Difference { column, drift, found: found.into() })
        };
        let variant = |census::Variant { type_string, differences }| {
            let differences = differences.into_iter().map(difference).collect::<Result<_>>()?;
            Ok(Variant { type_string: type_string.into(), differences })
        };
        let group = |group: census::Group| {
            let fits = [0, width].contains(&group.figures.len())
                && (group.path.is_empty() || (group.schema as usize) < schema_count);
            ensure!(fits, Corrupt, "a group does not fit the census's columns and schemas");
            Group::from_message(group)
        };
        Ok(Self {
            columns: message.columns.into_iter().map(field).collect(),
            schemas: message.schemas.into_iter().map(variant).collect::<Result<_>>()?,
            groups: message.groups.into_iter().map(group).collect::<Result<_>>()?,
            superseded_files: message.superseded_files,
            is_acid: message.is_acid,
            index: IndexUse::default(),
        })
    }
}

impl Group {
    fn to_message(&self) -> census::Group {
        let figures = |figures: &Figures| census::Figures {
            values: Some(figures.values.to_message()),
            stripes: figures.stripes.iter().map(Values::to_message).collect(),
            sizes: figures.sizes.to_message(),
        };
        census::Group {
            path: self.path.clone().into(),
            schema: self.schema,
            partition: self.partition.iter().map(PartitionValue::to_message).collect(),
            files: self.totals.files,
            small_files: self.totals.small_files,
            bytes: self.totals.bytes,
            rows: self.totals.rows,
            stripes: self.totals.stripes,
            tail_bytes: self.totals.tail_bytes,
            stripe_footer_bytes: self.totals.stripe_footer_bytes,
            streams: self.totals.streams.to_message(),
            figures: self.figures.iter().map(figures).collect(),
        }
    }

    fn from_message(message: census::Group) -> Result<Self> {
        let figures = |census::Figures { values, stripes, sizes }| {
            Ok(Figures {
                values: Values::from_message(values.unwrap_or_default())?,
                stripes: stripes.into_iter().map(Values::from_message).collect::<Result<_>>()?,
                sizes: Sizes::from_message(sizes),
            })
        };
        Ok(Self {
            path: message.path.into(),
            schema: message.schema,
            partition: message.partition.iter().map(PartitionValue::from_message).collect(),
            totals: Totals {
                files: message.files,
                small_files: message.small_files,
                bytes: message.bytes,
                rows: message.rows,
                stripes: message.stripes,
                tail_bytes: message.tail_bytes,
                stripe_footer_bytes: message.stripe_footer_bytes,
                streams: Sizes::from_message(message.streams),
            },
            figures: message.figures.into_iter().map(figures).collect::<Result<_>>()?,
        })
    }
}

impl Values {
    fn to_message(&self) -> census::Values {
        let number = |it: Certainty| if it == Certainty::Unknown { 0 } else { it as i32 };
        census::Values {
            count: self.count,
            nulls: self.nulls,
            certainty: number(self.certainty),
            min: Some(self.min.value.to_message()),
            min_certainty: number(self.min.certainty),
            max: Some(self.max.value.to_message()),
            max_certainty: number(self.max.certainty),
        }
    }

    fn from_message(message: census::Values) -> Result<Self> {
        // A certainty that this release does not know is read as `Unknown`, which promises nothing.
        let certainty = |number: i32| {
            let known = [Certainty::Exact, Certainty::Bound, Certainty::Partial];
            known.into_iter().find(|&known| known as i32 == number).unwrap_or(Certainty::Unknown)
        };
        let extreme = |value: Option<proto::Literal>, number| {
            let value = Literal::checked(&value.unwrap_or_default())?;
            Result::Ok(Extreme { value, certainty: certainty(number) })
        };
        Ok(Self {
            count: message.count,
            nulls: message.nulls,
            certainty: certainty(message.certainty),
            min: extreme(message.min, message.min_certainty)?,
            max: extreme(message.max, message.max_certainty)?,
        })
    }
}

impl Sizes {
    fn to_message(self) -> Option<census::Sizes> {
        let Self { data, row_index, bloom_filter, bloom_filter_files } = self;
        let message = census::Sizes { data, row_index, bloom_filter, bloom_filter_files };
        (self != Self::default()).then_some(message)
    }

    fn from_message(message: Option<census::Sizes>) -> Self {
        let census::Sizes { data, row_index, bloom_filter, bloom_filter_files } =
            message.unwrap_or_default();
        Self { data, row_index, bloom_filter, bloom_filter_files }
    }
}
