//! Each kind of bad file gets its own status, and a message that names the cause.

use std::fs;

use orcmeta::orc::messages::Type;
use orcmeta::source::Source;
use orcmeta::tail::{Options, Setting, Tail};
use orcmeta::{Result, Status};
use prost::Message;

use crate::common;
use crate::common::craft::{Craft, block, field, number};

fn read_all(file: &[u8], options: &Options) -> Result<()> {
    let tail = Tail::open(&Source::from_bytes(file.to_vec()), options)?;
    tail.schema()?.type_string();
    tail.user_metadata()?;
    tail.stripes(0, u64::MAX)?;
    tail.file_statistics(None)?;
    tail.stripe_statistics(None, 0, u64::MAX)?;
    tail.stored_stripe_statistics(None, 0, u64::MAX).map(drop)
}

#[track_caller]
fn refused_under(options: &Options, file: &[u8], status: Status, words: &str) {
    let error = read_all(file, options).unwrap_err();
    assert!(
        error.status() == status && error.to_string().contains(words),
        "{:?}: {error}",
        error.status()
    );
}

#[track_caller]
fn refused(file: &[u8], status: Status, words: &str) {
    refused_under(&Options::default(), file, status, words);
}

fn edited(edit: impl FnOnce(&mut Craft)) -> Vec<u8> {
    let mut craft = Craft::of(&common::data("merged"));
    edit(&mut craft);
    craft.bytes()
}

#[test]
fn what_is_not_a_whole_orc_file_is_named() {
    let file = fs::read(common::data("codec_zlib")).unwrap();
    refused(b"", Status::Empty, "empty");
    refused(b"x", Status::NotOrc, "not an ORC file");
    refused(&b"id,name\n1,a\n".repeat(5000), Status::NotOrc, "not an ORC file");
    refused(b"PAR1 and so on PAR1", Status::NotOrc, "Parquet");
    refused(b"ORC", Status::Truncated, "truncated");
    refused(&file[..file.len() - 5], Status::Truncated, "truncated");
    refused(&file[file.len() - 100..], Status::BadOffset, "footer_length");
    let folder = tempfile::tempdir().unwrap();
    let error = Tail::open_path(folder.path(), &Options::default()).unwrap_err();
    assert!(error.status() == Status::Io && error.reason() == "a directory, not a file", "{error}");
}

#[test]
fn format_0_11_needs_no_magic_at_its_end_but_then_needs_it_at_its_start() {
    let mut file =
        edited(|craft| (craft.postscript.magic, craft.postscript.version) = (None, vec![]));
    let small_reads = Options { first_read_bytes: Some(1), ..Options::default() };
    let tail = Tail::open(&Source::from_bytes(file.clone()), &small_reads).unwrap();
    assert_eq!((tail.summary().format_version, tail.summary().rows), ([0, 11], 400));
    file[0] = b'X';
    refused_under(&small_reads, &file, Status::NotOrc, "magic");
}

#[test]
fn a_postscript_that_cannot_be_followed_is_named() {
    refused(
        &edited(|craft| craft.postscript.version = vec![2, 0]),
        Status::Unsupported,
        "version 2.0",
    );
    refused(
        &edited(|craft| craft.postscript.compression = Some(9)),
        Status::Unsupported,
        "codec 9",
    );
    refused(
        &edited(|craft| craft.postscript.stripe_statistics_length = Some(u64::MAX)),
        Status::BadOffset,
        "stripe_statistics_length",
    );
    for size in [0, 1 << 23, 1 << 40] {
        let edit = |craft: &mut Craft| {
            (craft.postscript.compression, craft.postscript.compression_block_size) =
                (Some(1), Some(size))
        };
        refused(&edited(edit), Status::Corrupt, "block size");
    }
}

#[test]
fn a_stripe_that_cannot_be_where_it_says_is_refused() {
    refused(
        &edited(|craft| craft.footer.stripes[1].data_length = Some(u64::MAX)),
        Status::BadOffset,
        "stripe 1: data_length",
    );
    refused(
        &edited(|craft| craft.footer.stripes[3].footer_length = Some(5000)),
        Status::BadOffset,
        "stripe 3: footer_length",
    );
    refused(
        &edited(|craft| craft.footer.stripes[2].offset = Some(1 << 63)),
        Status::BadOffset,
        "stripe 2: offset",
    );
    refused(
        &edited(|craft| craft.footer.stripes[1].number_of_rows = Some(i64::MAX as u64)),
        Status::BadOffset,
        "row count",
    );
    let overlapping = edited(|craft| craft.footer.stripes[2].offset = Some(4));
    let tail = Tail::open(&Source::from_bytes(overlapping), &Options::default()).unwrap();
    assert!(tail.stripes(0, 1).is_ok());
    // The page ends before stripe 2, but its last stripe is the one overlapped.
    assert!(tail.stripes(0, 2).unwrap_err().reason().contains("stripe 2: offset 4 overlaps"));
}

#[test]
fn types_that_are_not_a_tree_are_refused() {
    for children in [vec![1, 2, 0], vec![1, 2, 2], vec![1, 2, 4]] {
        refused(
            &edited(|craft| craft.footer.types[0].subtypes = children),
            Status::Corrupt,
            "as a child",
        );
    }
    refused(
        &edited(|craft| craft.footer.types[0].field_names.truncate(2)),
        Status::Corrupt,
        "3 fields but 2 names",
    );
    refused(
        &edited(|craft| craft.footer.types[3].kind = Some(11)),
        Status::Corrupt,
        "map with 0 children",
    );
    let future = Craft::of(&common::data("merged"));
    let types = [&future.footer.types[..3], &[Type { kind: Some(77), ..Type::default() }]].concat();
    let tail = Craft {
        footer: orcmeta::orc::messages::Footer { types, ..future.footer.clone() },
        ..future
    }
    .open()
    .unwrap();
    assert!(tail.schema().unwrap().type_string().ends_with(b"score:unknown>"));
}

#[test]
fn damaged_blocks_name_their_section_and_codec() {
    for (number, codec) in
        ["zlib", "snappy", "lzo", "lz4", "zstd", "brotli"].into_iter().enumerate()
    {
        let mut craft = Craft::of(&common::data("merged"));
        craft.postscript.compression = Some(number as u32 + 1);
        let (footer, damaged) =
            (block(&craft.footer.encode_to_vec(), true), block(&[0xff; 40], false));
        refused(
            &craft.with_sections(b"", &damaged),
            Status::Corrupt,
            &format!("footer: a {codec} block"),
        );
        refused(
            &craft.with_sections(&damaged, &footer),
            Status::Corrupt,
            &format!("stripe statistics: a {codec} block"),
        );
        refused(
            &craft.with_sections(&damaged[..20], &footer),
            Status::Truncated,
            "declares 40 bytes",
        );
        refused(
            &craft.with_sections(b"", &[&footer[..], &[1]].concat()),
            Status::Truncated,
            "block header",
        );
    }
}

#[test]
fn a_block_may_not_expand_past_the_block_size() {
    for name in
        ["codec_zlib", "codec_snappy", "codec_lzo", "codec_lz4", "codec_zstd", "codec_brotli"]
    {
        let (file, summary) =
            (fs::read(common::data(name)).unwrap(), common::open(name).summary().clone());
        let mut craft = Craft::of(&common::data(name));
        craft.postscript.compression_block_size = Some(100);
        let footer = &file[summary.footer_offset() as usize..][..summary.footer_length as usize];
        refused(
            &craft.with_sections(b"", footer),
            Status::Corrupt,
            "expands past the block size, 100",
        );
    }
}

/// The LZ4 library cannot tell damage from a lack of room, but three bytes cannot need megabytes.
#[test]
fn a_damaged_lz4_block_is_not_tried_with_ever_more_room() {
    let mut craft = Craft::of(&common::data("codec_lz4"));
    craft.postscript.compression_block_size = Some(4 << 20);
    let file = craft.with_sections(b"", &[3 << 1, 0, 0, 0xff, 0xff, 0xff]);
    let options = Options::default();
    let error = Tail::open(&Source::from_bytes(file), &options).unwrap_err();
    assert_eq!(error.reason(), "footer: a lz4 block is damaged");
}

#[test]
fn statistics_that_end_inside_a_field_or_declare_terabytes_are_refused() {
    let mut craft = Craft::of(&common::data("merged"));
    craft.postscript.compression = Some(0);
    let footer = craft.footer.encode_to_vec();
    refused(
        &craft.with_sections(&field(1, &[0; 50])[..30], &footer),
        Status::Truncated,
        "ends inside a field",
    );
    let huge = [&[0x0a], &number(1, 1 << 42)[1..]].concat();
    refused(
        &craft.with_sections(&huge, &footer),
        Status::LimitExceeded,
        "max_stripe_statistics_bytes",
    );
}

#[test]
fn each_limit_is_named() {
    let file = fs::read(common::data("codec_zstd")).unwrap();
    let summary = common::open("codec_zstd").summary().clone();
    for (setting, value, name) in [
        (Setting::MaxFooterBytes, 10, "max_footer_bytes"),
        (Setting::MaxFooterBytes, summary.footer_length, "max_footer_bytes"),
        (Setting::MaxStripeStatisticsBytes, 10, "max_stripe_statistics_bytes"),
        (Setting::MaxColumns, 3, "max_columns"),
        (Setting::MaxStripes, 3, "max_stripes"),
        (Setting::MaxDepth, 1, "max_depth"),
        (Setting::MaxStreamedBytes, 10, "max_streamed_bytes"),
        (Setting::MaxStreamedBytes, summary.stripe_statistics_length, "max_streamed_bytes"),
        (Setting::MaxResultBytes, 100, "max_result_bytes"),
    ] {
        let mut options = Options::default();
        options.set(setting as u32, value).unwrap();
        refused_under(&options, &file, Status::LimitExceeded, name);
    }
}
