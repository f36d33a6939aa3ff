//! Parses ORC's `ColumnStatistics` messages as they are stored, without judging them.

use super::in_place::{Message, Run, message};
use super::scan::{DELIMITED, Scan, Scanner, VARINT, tag};

message! {
    Integers {
        1 min: i64 = sint64 usually,
        2 max: i64 = sint64 usually,
        3 sum: i64 = sint64 usually,
    }
}

message! {
    Doubles {
        1 min: f64 = double usually,
        2 max: f64 = double usually,
        3 sum: f64 = double usually,
    }
}

message! {
    /// `sum` is the total length.
    Strings<'a> {
        1 min: &'a [u8] = bytes usually,
        2 max: &'a [u8] = bytes usually,
        3 sum: i64 = sint64 usually,
        4 lower_bound: &'a [u8] = bytes rarely,
        5 upper_bound: &'a [u8] = bytes rarely,
    }
}

message! {
    /// Decimal numbers as text.
    Decimals<'a> {
        1 min: &'a [u8] = bytes usually,
        2 max: &'a [u8] = bytes usually,
        3 sum: &'a [u8] = bytes usually,
    }
}

message! {
    /// Days since 1970.
    Dates {
        1 min: i32 = sint32 usually,
        2 max: i32 = sint32 usually,
    }
}

message! {
    /// `sum` is the total length.
    Binaries {
        1 sum: i64 = sint64 usually,
    }
}

message! {
    /// Milliseconds since 1970; the nanos are within the millisecond, plus one.
    Timestamps {
        1 min: i64 = sint64 rarely,
        2 max: i64 = sint64 rarely,
        3 min_utc: i64 = sint64 usually,
        4 max_utc: i64 = sint64 usually,
        5 min_nanos: i32 = int32 sometimes,
        6 max_nanos: i32 = int32 sometimes,
    }
}

message! {
    Collections {
        1 min_children: u64 = uint64 usually,
        2 max_children: u64 = uint64 usually,
        3 total_children: u64 = uint64 usually,
    }
}

/// A boolean column's counts. Only the first, the number of true values, has a meaning.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Buckets {
    pub true_count: Option<u64>,
}

impl<'a> Message<'a> for Buckets {
    #[inline(always)]
    fn read_run(run: &mut Run<'a>) -> Option<Self> {
        Some(Self { true_count: Some(run.single(tag(1, DELIMITED))?) })
    }

    fn merge(&mut self, mut fields: Scanner<'a>) -> Scan<()> {
        while let Some(found) = fields.tag()? {
            match found >> 3 {
                1 => fields.numbers(found, |count| {
                    self.true_count.get_or_insert(count);
                    Scan::Ok(())
                })?,
                _ => fields.skip(found)?,
            }
        }
        Ok(())
    }
}

/// The typed messages that an [`Entry`] keeps; it passes over the others.
pub trait Typed<'a>: Default {
    /// As [`Message::read_run`], from right after the count.
    fn read_run(run: &mut Run<'a>) -> Option<Self>;

    fn merge_field(&mut self, field: u32, fields: Scanner<'a>) -> Scan<()>;
}

impl<'a> Typed<'a> for () {
    #[inline(always)]
    fn read_run(_: &mut Run<'a>) -> Option<Self> {
        Some(())
    }

    fn merge_field(&mut self, _: u32, _: Scanner<'a>) -> Scan<()> {
        Ok(())
    }
}

macro_rules! typed {
    ($($number:literal $field:ident: $type:ty,)+) => {
        /// Every typed message of an entry, whatever the column's type.
        #[derive(Clone, Copy, Debug, Default, PartialEq)]
        pub struct All<'a> {
            $(pub $field: Option<$type>,)+
        }

        impl<'a> Typed<'a> for All<'a> {
            #[inline(always)]
            fn read_run(run: &mut Run<'a>) -> Option<Self> {
                Some(Self { $($field: match tag($number, DELIMITED) {
                    tag if run.has(tag) => Some(run.nested(tag)?),
                    _ => None,
                },)+ })
            }

            fn merge_field(&mut self, field: u32, fields: Scanner<'a>) -> Scan<()> {
                match field {
                    $($number => self.$field.get_or_insert_default().merge(fields),)+
                    _ => Ok(()),
                }
            }
        }

        $(impl<'a> Typed<'a> for $type {
            #[inline(always)]
            fn read_run(run: &mut Run<'a>) -> Option<Self> {
                run.nested(tag($number, DELIMITED))
            }

            fn merge_field(&mut self, field: u32, fields: Scanner<'a>) -> Scan<()> {
                if field == $number { self.merge(fields) } else { Ok(()) }
            }
        })+
    };
}

typed! {
    2 integers: Integers,
    3 doubles: Doubles,
    4 strings: Strings<'a>,
    5 buckets: Buckets,
    6 decimals: Decimals<'a>,
    7 dates: Dates,
    8 binaries: Binaries,
    9 timestamps: Timestamps,
    12 collections: Collections,
}

/// The statistics of one column, in one stripe or in the file.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Entry<T> {
    pub values: Option<u64>,
    pub has_null: Option<bool>,
    pub bytes_on_disk: Option<u64>,
    pub typed: T,
}

/// Everything that an entry stores.
pub type Stored<'a> = Entry<All<'a>>;

const VALUES: u32 = tag(1, VARINT);
const HAS_NULL: u32 = tag(10, VARINT);
const BYTES_ON_DISK: u32 = tag(11, VARINT);

impl<'a, T: Typed<'a>> Message<'a> for Entry<T> {
    #[inline(always)]
    fn read_run(run: &mut Run<'a>) -> Option<Self> {
        Some(Self {
            values: Some(run.steady(VALUES)?),
            typed: T::read_run(run)?,
            has_null: Some(run.small(HAS_NULL)? != 0),
            bytes_on_disk: if run.has(BYTES_ON_DISK) {
                Some(run.varying(BYTES_ON_DISK)?)
            } else {
                None
            },
        })
    }

    fn merge(&mut self, mut fields: Scanner<'a>) -> Scan<()> {
        while let Some(found) = fields.tag()? {
            match found {
                VALUES => self.values = Some(fields.uint64()?),
                HAS_NULL => self.has_null = Some(fields.uint64()? != 0),
                BYTES_ON_DISK => self.bytes_on_disk = Some(fields.uint64()?),
                8.. if found & 7 == DELIMITED => {
                    self.typed.merge_field(found >> 3, fields.message()?)?
                }
                _ => fields.skip(found)?,
            }
        }
        Ok(())
    }
}
