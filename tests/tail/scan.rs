//! The hand-written protobuf scan agrees with prost on random messages, whole and damaged.

use bytes::Bytes;
use fastrand::Rng;
use orcmeta::orc::statistics::{Entry, Integers, Stored, Strings};
use orcmeta::orc::{Footer, Message as _, Scanner, StripeInformation, messages};
use prost::Message;

use crate::common;
use crate::common::craft::{Craft, field, number};

#[derive(Message)]
struct ProstEntry {
    #[prost(uint64, optional, tag = "1")]
    values: Option<u64>,
    #[prost(message, optional, tag = "2")]
    integers: Option<ProstIntegers>,
    #[prost(message, optional, tag = "3")]
    doubles: Option<ProstDoubles>,
    #[prost(message, optional, tag = "4")]
    strings: Option<ProstStrings>,
    #[prost(message, optional, tag = "5")]
    buckets: Option<ProstBuckets>,
    #[prost(message, optional, tag = "7")]
    dates: Option<ProstDates>,
    #[prost(bool, optional, tag = "10")]
    has_null: Option<bool>,
}

#[derive(Message)]
struct ProstIntegers {
    #[prost(sint64, optional, tag = "1")]
    min: Option<i64>,
    #[prost(sint64, optional, tag = "3")]
    sum: Option<i64>,
}

#[derive(Message)]
struct ProstDoubles {
    #[prost(double, optional, tag = "2")]
    max: Option<f64>,
}

#[derive(Message)]
struct ProstStrings {
    #[prost(bytes = "bytes", optional, tag = "1")]
    min: Option<Bytes>,
    #[prost(bytes = "bytes", optional, tag = "5")]
    upper_bound: Option<Bytes>,
}

#[derive(Message)]
struct ProstBuckets {
    #[prost(uint64, repeated, tag = "1")]
    counts: Vec<u64>,
}

#[derive(Message)]
struct ProstDates {
    #[prost(sint32, optional, tag = "1")]
    min: Option<i32>,
}

fn any_size(random: &mut Rng) -> u64 {
    random.u64(..) >> random.u32(..64)
}

/// Up to eight of `known`'s fields in any order, with repeats and unknown fields of every wire type.
fn message(random: &mut Rng, known: &mut dyn FnMut(&mut Rng) -> Vec<u8>) -> Vec<u8> {
    let one = |_| match random.u8(..12) {
        0 => number(900, any_size(random)),
        1 => field(40, &vec![0x08; random.usize(..200)]),
        2 => vec![0x79, 1, 2, 3, 4, 5, 6, 7, 8],
        3 => vec![0x7d, 1, 2, 3, 4],
        4 => [&[0x7b], &number(1, 5)[..], &[0x7c]].concat(),
        _ => known(random),
    };
    (0..8).flat_map(one).collect()
}

fn entry(random: &mut Rng) -> Vec<u8> {
    let numbers = |random: &mut Rng| {
        message(random, &mut |random| number(random.u32(1..4), any_size(random)))
    };
    message(random, &mut |random| match random.u32(1..9) {
        1 => number(1, any_size(random)),
        tag @ (2 | 7) => field(tag, &numbers(random)),
        3 => field(
            3,
            &message(random, &mut |random| [&[0x11], &random.u64(..).to_le_bytes()[..]].concat()),
        ),
        4 => field(
            4,
            &message(random, &mut |random| {
                field([1, 5][random.usize(..2)], &vec![random.u8(..); random.usize(..150)])
            }),
        ),
        5 => field(
            5,
            &[field(1, &number(1, any_size(random))[1..]), numbers(random)][random.usize(..2)],
        ),
        _ => number(10, random.u64(..3)),
    })
}

/// An entry as writers lay it out, which is read in one run.
fn usual_entry(random: &mut Rng) -> Vec<u8> {
    let text = |random: &mut Rng, tag| field(tag, &vec![b'x'; random.usize(..70)]);
    let numbers = |random: &mut Rng, last| -> Vec<u8> {
        (1..=last).flat_map(|tag| number(tag, any_size(random))).collect()
    };
    let double = |tag| [&[tag], &1.5f64.to_le_bytes()[..]].concat();
    let typed = match random.u8(..6) {
        0 | 1 => field(2, &numbers(random, 3)),
        2 => field(3, &[0x09, 0x11, 0x19].map(double).concat()),
        3 => field(4, &[text(random, 1), text(random, 2), number(3, any_size(random))].concat()),
        4 => field(5, &field(1, &number(1, any_size(random))[1..])),
        _ => field(7, &numbers(random, 2)),
    };
    let count = number(1, any_size(random) >> 20);
    [count, typed, number(10, random.u64(..2))].concat()
}

#[test]
fn a_damaged_entry_reads_the_same_in_one_run_as_field_by_field() {
    let (mut random, mut in_one_run) = (Rng::with_seed(3), 0);
    for round in 0..40_000 {
        let entry = field(1, &usual_entry(&mut random));
        let mut bytes = [entry.clone(), vec![random.u8(..); 80]].concat();
        bytes[random.usize(..entry.len())] ^= 1 << random.u8(..8);
        let mut fields = Scanner::within(&bytes, 0, entry.len());
        let mut slowly = fields;
        let Some(usual) = fields.usual::<Stored<'_>>(1) else {
            assert_eq!(fields.position(), 0);
            continue;
        };
        let mut expected = Stored::default();
        expected.merge(slowly.find(1).unwrap().unwrap()).unwrap();
        assert_eq!(format!("{usual:?}"), format!("{expected:?}"), "round {round}");
        assert_eq!(fields.position(), slowly.position());
        in_one_run += 1;
    }
    assert!(in_one_run > 10_000, "{in_one_run}");
}

#[test]
fn statistics_decode_as_prost_decodes_them() {
    let (mut random, mut compared) = (Rng::with_seed(1), 0);
    for round in 0..40_000 {
        let mut bytes = if round < 20_000 { entry(&mut random) } else { usual_entry(&mut random) };
        let cut = round % 2 == 1;
        if cut {
            bytes.truncate(random.usize(..=bytes.len()));
        }
        // Bytes after the message must not leak into it. Only with enough of them is it read in one run.
        let padded = [bytes.clone(), vec![0x01; if round % 8 < 6 { 80 } else { 3 }]].concat();
        let fields = Scanner::within(&padded, 0, bytes.len());
        let (ours, theirs) = (Stored::parse(fields), ProstEntry::decode(&bytes[..]));
        assert_eq!(ours.is_ok(), theirs.is_ok(), "round {round}");
        let (Ok(ours), Ok(theirs)) = (ours, theirs) else { continue };
        let typed = ours.typed;
        assert_eq!((ours.values, ours.has_null), (theirs.values, theirs.has_null));
        assert_eq!(typed.integers.map(|i| (i.min, i.sum)), theirs.integers.map(|i| (i.min, i.sum)));
        assert_eq!(
            typed.doubles.map(|d| d.max.map(f64::to_bits)),
            theirs.doubles.map(|d| d.max.map(f64::to_bits))
        );
        assert_eq!(
            typed.strings.map(|s| (s.min, s.upper_bound)),
            theirs.strings.as_ref().map(|s| (s.min.as_deref(), s.upper_bound.as_deref()))
        );
        assert_eq!(
            typed.buckets.map(|b| b.true_count),
            theirs.buckets.map(|b| b.counts.first().copied())
        );
        assert_eq!(typed.dates.map(|d| d.min), theirs.dates.map(|d| d.min));
        assert_eq!(
            Entry::<Integers>::parse(fields).unwrap().typed,
            typed.integers.unwrap_or_default()
        );
        assert_eq!(
            Entry::<Strings>::parse(fields).unwrap().typed,
            typed.strings.unwrap_or_default()
        );
        compared += 1;
    }
    assert!(compared > 10_000);
}

#[test]
fn footers_with_interleaved_lists_decode_as_prost_decodes_them() {
    let mut random = Rng::with_seed(2);
    for _ in 0..5_000 {
        let bytes = message(&mut random, &mut |random| match random.u32(..5) {
            0 | 1 => {
                field(3, &message(random, &mut |random| number(random.u32(1..6), any_size(random))))
            }
            2 => field(4, &number(1, 4)),
            3 => number([6, 8, 9][random.usize(..3)], any_size(random)),
            _ => field(12, &vec![b'v'; random.usize(..9)]),
        });
        let (ours, theirs) =
            (Footer::scan(&bytes).unwrap(), messages::Footer::decode(&bytes[..]).unwrap());
        assert_eq!(
            (ours.rows, ours.writer, ours.types.count),
            (theirs.number_of_rows, theirs.writer.unwrap_or(0), theirs.types.len())
        );
        assert_eq!(
            ours.software_version.map(|range| &bytes[range]),
            theirs.software_version.as_deref()
        );
        let mut fields = ours.stripes.fields(&bytes);
        for theirs in &theirs.stripes {
            let ours =
                StripeInformation::parse(fields.find(Footer::STRIPES).unwrap().unwrap()).unwrap();
            assert_eq!(
                (ours.offset, ours.data_length, ours.rows),
                (theirs.offset, theirs.data_length, theirs.number_of_rows)
            );
        }
        assert!(
            fields.find(Footer::STRIPES).unwrap().is_none()
                && ours.stripes.count == theirs.stripes.len()
        );
    }
}

#[test]
fn stripe_statistics_are_the_same_wherever_blocks_cut_them() {
    let mut craft = Craft::of(&common::data("codec_zlib"));
    let mut random = Rng::with_seed(4);
    let unknown = |random: &mut Rng| {
        [number(77, any_size(random)), field(2, &vec![0x0a; random.usize(..40)])].concat()
    };
    let plain: Vec<u8> = craft
        .statistics
        .iter()
        .flat_map(|stripe| [unknown(&mut random), field(1, &stripe.encode_to_vec())].concat())
        .collect();
    let footer = common::craft::block(&craft.footer.encode_to_vec(), true);
    craft.postscript.compression_block_size = Some(1 << 16);
    for size in 1..200 {
        let metadata: Vec<u8> =
            plain.chunks(size).flat_map(|piece| common::craft::block(piece, true)).collect();
        let file = orcmeta::source::Source::from_bytes(craft.with_sections(&metadata, &footer));
        let tail = orcmeta::tail::Tail::open(&file, &Default::default()).unwrap();
        for start in [2, 0, 3, 1] {
            let stored = tail.stored_stripe_statistics(None, start, 2).unwrap();
            for (row, stripe) in craft.statistics.iter().skip(start as usize).take(2).enumerate() {
                for (column, message) in stripe.columns.iter().enumerate() {
                    assert_eq!(stored.message(column, row), Some(&message[..]), "blocks of {size}");
                }
            }
        }
    }
}
