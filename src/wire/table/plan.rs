//! A table's plan as a message. It is written and read one element at a time, so the generated
//! structs of a large plan are never all in memory.

use prost::Message;
use xxhash_rust::xxh3::Xxh3;

use super::{file, in_range};
use crate::memory::{Grow, collected, copied, reserve};
use crate::orc::Scanner;
use crate::plan::{Column, Literal};
use crate::proto::{self, table_plan};
use crate::protobuf::{self, WireType, key};
use crate::schema_version::{SCHEMA_VERSION, check_version};
use crate::table::listing::ListedFile;
use crate::table::{Aggregates, Explanation, IndexUse, Plan, Ranked, Table};
use crate::wire::{MAX_COLUMNS, decode, decode_lists, limit_count};
use crate::{Error, Quoted, Result, Status, ensure, error};

const FILE_COUNT: u32 = 1;
const AGGREGATES: u32 = 2;
const ABSENT_COLUMNS: u32 = 3;
const FILES: u32 = 4;
const RANKING: u32 = 5;
const INDEX: u32 = 6;
const VERSION: u32 = 15;
/// More than the key and length of an element take, and than a number does.
const FRAMING_BYTES: usize = 16;
/// The most problems of an index that a plan carries.
pub(super) const MAX_PROBLEMS: usize = 100;

/// An encoded `TablePlan` in the making.
#[derive(Default)]
pub(super) struct Encoder {
    pub bytes: Vec<u8>,
    /// Where each element ends in `bytes`.
    pub ends: Vec<usize>,
    /// The hash of the elements, leaving out what differs between two copies of a table.
    pub hasher: Xxh3,
}

impl Encoder {
    /// Encodes `plan`, whose file numbers are places in `files`, with `index` as its use of one.
    pub fn of(plan: &Plan, files: &[ListedFile], index: Option<proto::IndexUse>) -> Result<Self> {
        let mut encoder = Self::default();
        if plan.file_count > 0 {
            encoder.put(0, |out| protobuf::put_fixed(out, FILE_COUNT, plan.file_count))?;
        }
        if let Some(Aggregates { rows, values }) = &plan.aggregates {
            let values = collected(values.iter().map(Literal::try_to_message))?;
            encoder.put_message(AGGREGATES, &table_plan::Aggregates { rows: *rows, values })?;
        }
        for column in &plan.absent_columns {
            encoder.put_message(ABSENT_COLUMNS, &column.to_message())?;
        }
        let numbers = encoder.put_files(plan, files)?;
        for Ranked { file, stripe, bound, may_have_nulls } in &plan.ranking {
            let place = numbers.binary_search(file);
            let place =
                place.map_err(|_| error!(InvalidArgument, "a rank is of no planned file"))?;
            let ranked = table_plan::Ranked {
                file: place as u32,
                stripe: *stripe,
                bound: bound.as_ref().map(Literal::try_to_message).transpose()?,
                may_have_nulls: *may_have_nulls,
            };
            encoder.put_message(RANKING, &ranked)?;
        }
        if let Some(index) = index {
            encoder.put_message(INDEX, &index)?;
        }
        encoder.put(0, |out| protobuf::put_number(out, VERSION, SCHEMA_VERSION))?;
        Ok(encoder)
    }

    /// Adds the files that are planned or explained, and gives their numbers, which ascend.
    fn put_files(&mut self, plan: &Plan, files: &[ListedFile]) -> Result<Vec<u32>> {
        let mut planned = plan.files.iter().peekable();
        let mut explained =
            plan.explanation.chunk_by(|one, other| one.file == other.file).peekable();
        let mut numbers = Vec::new();
        while let Some(number) = (planned.peek().map(|file| file.file).into_iter())
            .chain(explained.peek().map(|lines| lines[0].file))
            .min()
        {
            let listed = files.get(number as usize).filter(|_| numbers.last() < Some(&number));
            let listed = listed.ok_or_else(|| {
                error!(InvalidArgument, "file {number} is out of order, or not in the listing")
            })?;
            let own = planned.next_if(|file| file.file == number);
            let lines = explained.next_if(|lines| lines[0].file == number).unwrap_or_default();
            self.put_file(file::to_message(listed, own, lines)?)?;
            numbers.try_push(number)?;
        }
        Ok(numbers)
    }

    /// Replicas may each have their own copy of a table, with other times and stamps. Those are
    /// hashed as zeros, which take as many bytes, so that such replicas continue each other's
    /// pages.
    fn put_file(&mut self, mut message: proto::PlannedFile) -> Result<()> {
        self.append(message.encoded_len(), |out| protobuf::message::encode(FILES, &message, out))?;
        let time = message.file.as_mut().and_then(|file| file.modified_nanos.as_mut());
        time.into_iter().for_each(|time| *time = 0);
        if let Some(file) = message.splits.as_mut().and_then(|splits| splits.file.as_mut()) {
            file.stamp = vec![0; file.stamp.len()].into();
        }
        let mut alike = Vec::new();
        reserve(&mut alike, message.encoded_len() + FRAMING_BYTES)?;
        protobuf::message::encode(FILES, &message, &mut alike);
        self.hasher.update(&alike);
        Ok(())
    }

    fn put_message(&mut self, field: u32, message: &impl Message) -> Result<()> {
        self.put(message.encoded_len(), |out| protobuf::message::encode(field, message, out))
    }

    /// Adds and hashes an element, whose contents take `length` bytes.
    fn put(&mut self, length: usize, write: impl FnOnce(&mut Vec<u8>)) -> Result<()> {
        let start = self.bytes.len();
        self.append(length, write)?;
        self.hasher.update(&self.bytes[start..]);
        Ok(())
    }

    fn append(&mut self, length: usize, write: impl FnOnce(&mut Vec<u8>)) -> Result<()> {
        reserve(&mut self.bytes, length + FRAMING_BYTES)?;
        reserve(&mut self.ends, 1)?;
        write(&mut self.bytes);
        self.ends.push(self.bytes.len());
        Ok(())
    }
}

impl Plan {
    /// The encoded `orcmeta.v1.TablePlan`. It names the plan's files by their paths in `files`,
    /// which is the listing that was planned on. What a plan of `Depth::Data` has fetched is left
    /// out.
    pub fn encode(&self, files: &[ListedFile]) -> Result<Vec<u8>> {
        Ok(Encoder::of(self, files, self.index.to_message())?.bytes)
    }

    /// The plan, and the files that it names. They keep the order of the planner's listing but are
    /// numbered anew, so the plan's file numbers are places in this list.
    pub fn decode(bytes: &[u8]) -> Result<(Self, Vec<ListedFile>)> {
        let (mut plan, mut files) = (Self::default(), Vec::new());
        plan.file_count = in_range("file_count", read_header(bytes)?)?;
        limit_count(bytes, &[&[ABSENT_COLUMNS]], MAX_COLUMNS, "absent columns")?;
        limit_count(bytes, &[&[AGGREGATES], &[2]], MAX_COLUMNS, "aggregates")?;
        for_each(bytes, AGGREGATES, |element| plan.add_aggregates(element))?;
        for_each(bytes, ABSENT_COLUMNS, |element| {
            plan.absent_columns
                .try_push(Column::from_message(&decode("column", copied(element)?)?)?)
        })?;
        for_each(bytes, FILES, |element| plan.add_file(element, &mut files))?;
        for_each(bytes, RANKING, |element| plan.add_rank(element))?;
        for_each(bytes, INDEX, |element| plan.set_index(element))?;
        Ok((plan, files))
    }

    fn add_aggregates(&mut self, element: &[u8]) -> Result<()> {
        ensure!(self.aggregates.is_none(), Corrupt, "the plan has its aggregates twice");
        let table_plan::Aggregates { rows, values } = decode_lists("list of aggregates", element)?;
        let values = collected(values.iter().map(Literal::checked))?;
        self.aggregates = Some(Aggregates { rows: in_range("rows", rows)?, values });
        Ok(())
    }

    fn add_file(&mut self, element: &[u8], files: &mut Vec<ListedFile>) -> Result<()> {
        let (number, count) = (files.len() as u32, self.file_count);
        let most = count.min(Table::MAX_FILES as u64);
        ensure!(u64::from(number) < most, Corrupt, "the plan has more files than its {count}");
        let message = file::parse(element)?;
        let listed = message.file.as_ref();
        let listed = listed.ok_or_else(|| error!(Corrupt, "file {number} has no listing"))?;
        let mut add = || {
            files.try_push(ListedFile::from_message(listed)?)?;
            for line in &message.explanation {
                self.explanation.try_push(Explanation::from_message(number, line)?)?;
            }
            let plan = file::plan_from_message(number, &message)?;
            plan.map_or(Ok(()), |plan| self.files.try_push(plan))
        };
        add().map_err(|error| error.within(format_args!("file {}", Quoted(&listed.path))))
    }

    fn add_rank(&mut self, element: &[u8]) -> Result<()> {
        let table_plan::Ranked { file, stripe, bound, may_have_nulls } =
            decode_lists("rank", element)?;
        let is_planned = self.files.binary_search_by_key(&file, |plan| plan.file).is_ok_and(|at| {
            self.files[at].rows.binary_search_by_key(&stripe, |rows| rows.stripe).is_ok()
        });
        ensure!(is_planned, Corrupt, "stripe {stripe} of file {file} is ranked, but not planned");
        let bound = bound.as_ref().map(Literal::checked).transpose()?;
        self.ranking.try_push(Ranked { file, stripe, bound, may_have_nulls })
    }

    pub(super) fn set_index(&mut self, element: &[u8]) -> Result<()> {
        limit_count(element, &[&[2]], MAX_PROBLEMS as u64, "problems of an index")?;
        self.index = IndexUse::from_message(decode_lists("use of an index", element)?)?;
        Ok(())
    }
}

impl IndexUse {
    /// `None` if there is nothing to say of an index.
    pub fn to_message(&self) -> Option<proto::IndexUse> {
        let Self { covered, ref problems } = *self;
        let problems = problems.iter().take(MAX_PROBLEMS).map(|error| proto::index_use::Problem {
            status: error.status() as u32,
            reason: error.reason().into(),
        });
        let message = proto::IndexUse { covered, problems: problems.collect() };
        (message.encoded_len() > 0).then_some(message)
    }

    pub fn from_message(proto::IndexUse { covered, problems }: proto::IndexUse) -> Result<Self> {
        let problems = problems.into_iter().map(|problem| {
            Error::new(Status::of_failure(problem.status).unwrap_or(Status::Io), problem.reason)
        });
        Ok(Self { covered: in_range("covered", covered)?, problems: problems.collect() })
    }
}

/// Checks the plan's version and the types of its fields, and gives its `file_count`.
fn read_header(bytes: &[u8]) -> Result<u64> {
    let (mut fields, mut version, mut file_count) = (Scanner::new(bytes), 0, 0);
    while let Some(tag) = fields.tag()? {
        let field = tag >> 3;
        if tag == key(VERSION, WireType::Varint) {
            version = fields.uint64()?.try_into().unwrap_or(u32::MAX);
        } else if tag == key(FILE_COUNT, WireType::SixtyFourBit) {
            file_count = fields.double()?.to_bits();
        } else {
            // A known field with the wrong wire type is an error. If it were skipped, a file with a
            // damaged key would silently drop out of the plan.
            let is_element = field != FILE_COUNT && tag == key(field, WireType::LengthDelimited);
            ensure!(is_element || field > INDEX, Corrupt, "field {field} has the wrong type");
            fields.skip(tag)?;
        }
    }
    check_version("plan", version).map(|()| file_count)
}

fn for_each(bytes: &[u8], field: u32, mut take: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
    let mut fields = Scanner::new(bytes);
    while let Some(element) = fields.find(field)? {
        take(element.rest())?;
    }
    Ok(())
}
