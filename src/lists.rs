//! Encodes and decodes generated messages so that lack of memory is an error.
//!
//! prost aborts the process if one of a message's lists cannot grow. So a large message is handed
//! to it a field at a time, once the list that the field goes into has room. The table at the end
//! says which fields those are. A `bytes` field needs no room, because it shares the input.

use std::fmt::Display;

use bytes::Bytes;
use prost::{DecodeError, Message};

use crate::memory::{Grow, check_name, reserve};
use crate::orc::Scanner;
use crate::proto::{self, cursor::Position, page::View, statistics_view::Form};
use crate::{Result, Status, error};

/// A message of up to this size cannot decode to anything large.
const SMALL_BYTES: usize = 1024;

/// The bytes of `message`, in a vector that has room for `spare` more.
pub(crate) fn encode(message: &impl Message, spare: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reserve(&mut bytes, message.encoded_len() + spare)?;
    message.encode(&mut bytes).map_err(|cause| error!(Internal, "{cause}"))?;
    Ok(bytes)
}

/// The message in `bytes`, which an error calls `what`.
pub(crate) fn decode<M: Lists + Default>(what: impl Display, bytes: Bytes) -> Result<M> {
    fresh(bytes).map_err(|error| match error.status() {
        Status::Corrupt => error.within(format_args!("the bytes are not a {what}")),
        _ => error,
    })
}

/// A message that has lists or text, or holds one that does.
pub(crate) trait Lists {
    /// Prepares for field `number`. Returns true if it has decoded the field itself, and false if
    /// prost is still to do that. `body` has the contents of a length-delimited field.
    fn take(&mut self, number: u32, body: Body<'_>) -> Result<bool>;

    /// Has prost decode `fields` into this message.
    fn merge_all(&mut self, fields: Bytes) -> std::result::Result<(), DecodeError>;
}

type Body<'a> = Option<&'a Bytes>;

fn fresh<M: Lists + Default>(bytes: Bytes) -> Result<M> {
    let mut message = M::default();
    match bytes.len() {
        ..=SMALL_BYTES => merge_all(&mut message, bytes)?,
        _ => merge(&mut message, &bytes)?,
    }
    Ok(message)
}

fn merge_all(message: &mut dyn Lists, fields: Bytes) -> Result<()> {
    message.merge_all(fields).map_err(|cause| error!(Corrupt, "{cause}"))
}

fn merge(message: &mut dyn Lists, bytes: &Bytes) -> Result<()> {
    let (mut fields, mut start) = (Scanner::new(bytes), 0);
    while let Some(tag) = fields.tag()? {
        let body = match tag & 7 {
            2 => Some(bytes.slice_ref(fields.bytes()?)),
            _ => fields.skip(tag).map(|()| None)?,
        };
        if !message.take(tag >> 3, body.as_ref())? {
            merge_all(message, bytes.slice(start..fields.position()))?;
        }
        start = fields.position();
    }
    Ok(())
}

/// Decodes one more element of a list of messages that have lists or text themselves.
fn messages<M: Lists + Default>(list: &mut Vec<M>, body: Body<'_>) -> Result<bool> {
    body.map_or(Ok(false), |body| list.try_push(fresh(body.clone())?).map(|()| true))
}

/// Decodes a single nested message that has lists or text.
fn nested<M: Lists + Default>(message: &mut Option<M>, body: Body<'_>) -> Result<bool> {
    within(message.get_or_insert_default(), body)
}

fn within(message: &mut dyn Lists, body: Body<'_>) -> Result<bool> {
    body.map_or(Ok(false), |body| merge(message, body).map(|()| true))
}

/// Makes room for one more element in a list of `bytes`, or of messages without lists or text.
fn items<T>(list: &mut Vec<T>, _: Body<'_>) -> Result<bool> {
    reserve(list, 1).map(|()| false)
}

/// Makes room in a list of numbers of a fixed width, packed or not.
fn words<T>(list: &mut Vec<T>, body: Body<'_>) -> Result<bool> {
    reserve(list, body.map_or(1, |body| body.len() / size_of::<T>())).map(|()| false)
}

/// Makes room in a list of varints, packed or not. Each varint ends in a byte below 128, so those
/// bytes are counted.
fn varints<T>(list: &mut Vec<T>, body: Body<'_>) -> Result<bool> {
    let count = body.map_or(1, |body| body.iter().filter(|byte| byte.is_ascii()).count());
    reserve(list, count).map(|()| false)
}

/// Limits the length of a `string`, because prost copies it and would abort if memory were short.
fn text<T>(_: &mut T, body: Body<'_>) -> Result<bool> {
    check_name(body.map_or(&[], |body| body), "a text in a message").map(|()| false)
}

/// Implements [`Lists`]. Each field has its number, its name and one of the functions above. A
/// member of a `oneof` has its variant in place of a function.
macro_rules! lists {
    ($($message:ty { $($number:literal $field:ident $how:tt),+ })+) => {$(
        impl Lists for $message {
            fn take(&mut self, number: u32, body: Body<'_>) -> Result<bool> {
                match number {
                    $($number => lists!(@take self.$field, body, $how),)+
                    _ => Ok(false),
                }
            }

            fn merge_all(&mut self, fields: Bytes) -> std::result::Result<(), DecodeError> {
                self.merge(fields)
            }
        }
    )+};
    (@take $field:expr, $body:ident, ($variant:path)) => {
        match &mut $field {
            Some($variant(message)) => within(message, $body),
            other => {
                let mut message = Default::default();
                within(&mut message, $body).inspect(|_| *other = Some($variant(message)))
            }
        }
    };
    (@take $field:expr, $body:ident, $how:ident) => {
        $how(&mut $field, $body)
    };
}

lists! {
    proto::Literal { 7 value text }
    proto::PredicateTerm { 3 values messages }
    proto::Predicate { 2 terms messages }
    proto::AggregateResult { 2 value nested }
    proto::PruneResult {
        2 stripes words, 5 finding_stripes words, 6 finding_columns words, 7 finding_reasons varints
    }

    proto::TableColumn { 2 r#type text }
    proto::SplitScope { 1 columns messages, 3 partition items, 5 column_ids words }
    proto::SplitFile { 8 scope nested }
    proto::SplitRun { 8 row_ranges items }
    proto::Split { 2 file nested, 4 run nested }
    proto::SplitPage { 2 file nested, 7 runs messages }

    proto::table_query::Columns { 1 columns items }
    proto::table_query::Aggregates { 1 aggregates items }
    proto::TableQuery {
        1 predicate nested, 2 table_columns messages, 4 read nested, 6 aggregates nested
    }
    proto::table_plan::Aggregates { 2 values messages }
    proto::table_plan::Ranked { 3 bound nested }
    proto::planned_file::Splits { 1 file nested, 3 runs messages }
    proto::planned_file::Explanation { 6 min nested, 7 max nested }
    proto::PlannedFile {
        2 row_ranges items, 3 column_ids words, 4 read_offsets words, 5 read_lengths words,
        7 splits nested, 8 explanation messages
    }
    proto::index_use::Problem { 2 reason text }
    proto::IndexUse { 2 problems messages }
    proto::TablePlanPage { 6 index nested }

    proto::TransferAttribute { 1 name text }
    proto::Transfer { 8 attributes messages }
    proto::ChunkCursor { 1 transfer nested, 2 runs varints }
    proto::Cursor { 2 position (Position::Chunks) }
    proto::Checkpoint { 4 open varints }

    proto::SchemaView {
        1 kinds varints, 2 parents varints, 3 positions varints, 4 names items, 5 precisions varints,
        6 scales varints, 7 max_lengths varints, 8 coordinate_systems items,
        9 edge_algorithms varints, 10 encrypted_columns varints, 11 attribute_columns varints,
        12 attribute_keys items, 13 attribute_values items
    }
    proto::StripeIndexView {
        2 offsets words, 3 index_lengths words, 4 data_lengths words, 5 footer_lengths words,
        6 rows words, 7 first_rows words
    }
    proto::CellValues {
        1 integers words, 2 doubles words, 3 decimal_lows words, 4 decimal_highs words,
        5 seconds words, 6 nanos words, 7 strings items
    }
    proto::TrustedCells {
        1 kinds varints, 2 scales varints, 8 counts words, 9 min nested, 10 max nested, 11 sum nested
    }
    proto::StoredCells { 2 entries items }
    proto::StatisticsView { 3 column_ids varints, 4 form (Form::Trusted), 5 form (Form::Stored) }
    proto::UserMetadataView { 1 keys items, 2 values items, 3 value_lengths words }
    proto::Page {
        10 view (View::Schema), 11 view (View::Stripes), 12 view (View::FileStatistics),
        13 view (View::StripeStatistics), 14 view (View::UserMetadata)
    }
}
