//! The C ABI gives what ORC Java parses, and survives misuse.

use std::ffi::{CStr, CString};
use std::mem::MaybeUninit;
use std::path::Path;
use std::ptr::{null, null_mut};

use orcmeta::Status;
use orcmeta::ffi::buffer::*;
use orcmeta::ffi::error::*;
use orcmeta::ffi::tail::{
    open::*, options::*, schema::*, statistics::*, stored::*, stripes::*, summary::*,
    user_metadata::*,
};
use orcmeta::ffi::version::orcmeta_version_check;
use serde_json::{Map, Value, json};

use crate::common;

/// Calls an export whose last arguments are one output and `out_error`.
macro_rules! get {
    ($function:ident($($argument:expr),*)) => {{
        let mut out = MaybeUninit::uninit();
        assert_eq!($function($($argument,)* out.as_mut_ptr(), null_mut()), Status::Ok, stringify!($function));
        out.assume_init()
    }};
}

/// Every item of a paged export, fetched three at a time.
macro_rules! all {
    ($function:ident($($argument:expr),*)) => {{
        let mut items = Vec::new();
        loop {
            items.reserve(3);
            let count = get!($function($($argument,)* items.len() as _, items.spare_capacity_mut().as_mut_ptr().cast(), 3));
            items.set_len(items.len() + count);
            if count == 0 {
                break items;
            }
        }
    }};
}

fn bytes<'a>(bytes: orcmeta_bytes) -> Option<&'a [u8]> {
    // SAFETY: the handles outlive every use in these tests.
    (!bytes.data.is_null()).then(|| unsafe { bytes.get("bytes") }.unwrap())
}

fn hex(value: orcmeta_bytes) -> Option<Value> {
    Some(bytes(value)?.iter().map(|byte| format!("{byte:02x}")).collect::<String>().into())
}

fn text(value: orcmeta_bytes) -> Option<Value> {
    Some(String::from_utf8_lossy(bytes(value)?).into())
}

fn object<const N: usize>(fields: [(&str, Option<Value>); N]) -> Value {
    fields
        .into_iter()
        .filter_map(|(key, value)| Some((key.to_owned(), value?)))
        .collect::<Map<_, _>>()
        .into()
}

fn entry_json(entry: &orcmeta_stored_entry) -> Value {
    macro_rules! n {
        ($field:ident) => {
            entry.present.$field.then(|| json!(entry.$field))
        };
    }
    let (is, bits) = (entry.present, |present: bool, value: f64| {
        present.then(|| json!(format!("{:016x}", value.to_bits())))
    });
    object([
        ("values", n!(values)),
        ("has_null", n!(has_null)),
        ("bytes_on_disk", n!(bytes_on_disk)),
        (
            "int",
            is.int_statistics.then(|| {
                object([("min", n!(int_min)), ("max", n!(int_max)), ("sum", n!(int_sum))])
            }),
        ),
        (
            "double",
            is.double_statistics.then(|| {
                object([
                    ("min", bits(is.double_min, entry.double_min)),
                    ("max", bits(is.double_max, entry.double_max)),
                    ("sum", bits(is.double_sum, entry.double_sum)),
                ])
            }),
        ),
        (
            "string",
            is.string_statistics.then(|| {
                object([
                    ("min_hex", hex(entry.string_min)),
                    ("max_hex", hex(entry.string_max)),
                    ("lower_bound_hex", hex(entry.string_lower_bound)),
                    ("upper_bound_hex", hex(entry.string_upper_bound)),
                    ("sum", n!(string_sum)),
                ])
            }),
        ),
        ("bucket", is.bucket_statistics.then(|| json!({"counts": Vec::from_iter(n!(true_count))}))),
        (
            "decimal",
            is.decimal_statistics.then(|| {
                object([
                    ("min", text(entry.decimal_min)),
                    ("max", text(entry.decimal_max)),
                    ("sum", text(entry.decimal_sum)),
                ])
            }),
        ),
        (
            "date",
            is.date_statistics.then(|| object([("min", n!(date_min)), ("max", n!(date_max))])),
        ),
        ("binary", is.binary_statistics.then(|| object([("sum", n!(binary_sum))]))),
        (
            "timestamp",
            is.timestamp_statistics.then(|| {
                object([
                    ("min", n!(timestamp_min)),
                    ("max", n!(timestamp_max)),
                    ("min_utc", n!(timestamp_min_utc)),
                    ("max_utc", n!(timestamp_max_utc)),
                    ("min_nanos", n!(timestamp_min_nanos)),
                    ("max_nanos", n!(timestamp_max_nanos)),
                ])
            }),
        ),
        (
            "collection",
            is.collection_statistics.then(|| {
                object([
                    ("min_children", n!(min_children)),
                    ("max_children", n!(max_children)),
                    ("total_children", n!(total_children)),
                ])
            }),
        ),
    ])
}

/// The entries of each stripe that has any. Frees `stored`.
unsafe fn stored_json(stored: *mut orcmeta_stored_statistics) -> Vec<Vec<Value>> {
    // SAFETY: `stored` is live, and each output is written before it is read.
    unsafe {
        let extent = orcmeta_stored_statistics_extent(stored);
        let mut stripes = vec![Vec::new(); extent.length as usize];
        for position in 0..extent.column_count {
            let entries: Vec<orcmeta_stored_entry> =
                all!(orcmeta_stored_statistics_entries(stored, position));
            for (stripe, entry) in
                stripes.iter_mut().zip(entries).filter(|(_, entry)| entry.present.entry)
            {
                stripe.push(entry_json(&entry));
            }
        }
        orcmeta_stored_statistics_free(stored);
        stripes.retain(|stripe| !stripe.is_empty());
        stripes
    }
}

fn open(path: &Path) -> *mut orcmeta_tail {
    let path = CString::new(path.to_str().unwrap()).unwrap();
    // SAFETY: the path is NUL-terminated.
    unsafe { get!(orcmeta_tail_open_path(path.as_ptr(), null())) }
}

/// The tail in the shape of the expected JSON. Frees `tail`.
unsafe fn tail_json(tail: *mut orcmeta_tail) -> Value {
    // SAFETY: every handle is live until it is freed below.
    unsafe {
        let (summary, schema, metadata) = (
            get!(orcmeta_tail_summary(tail)),
            get!(orcmeta_tail_schema(tail)),
            get!(orcmeta_tail_user_metadata(tail)),
        );
        let type_string = get!(orcmeta_schema_type_string(schema, 0));
        let items: Vec<orcmeta_pair> = all!(orcmeta_user_metadata_items(metadata));
        let stripes: Vec<orcmeta::tail::Stripe> = all!(orcmeta_tail_stripes(tail));
        let every = ORCMETA_ALL_COLUMNS as usize;
        let json = json!({
            "file_length": summary.file_length,
            "rows": summary.rows,
            "compression": summary.codec.name(),
            "compression_block_size": (summary.block_size != 0).then_some(summary.block_size),
            "format_version": format!("{}.{}", summary.format_major, summary.format_minor),
            "writer_id": summary.writer_id,
            "writer_version": summary.writer_version,
            "software_version": text(orcmeta_tail_software_version(tail)),
            "row_index_stride": summary.row_index_stride,
            "schema": text(orcmeta_buffer_bytes(type_string)),
            "user_metadata": Vec::from_iter(items.iter().map(|item| json!({"name": text(item.key), "value_hex": hex(item.value)}))),
            "stripes": Vec::from_iter(stripes.iter().map(|s| json!({"offset": s.offset, "index_length": s.index_length, "data_length": s.data_length, "footer_length": s.footer_length, "rows": s.rows}))),
            "file_statistics": stored_json(get!(orcmeta_tail_stored_file_statistics(tail, null(), every))).concat(),
            "stripe_statistics": stored_json(get!(orcmeta_tail_stored_stripe_statistics(tail, null(), every, 0, u64::MAX))),
        });
        orcmeta_tail_free(tail);
        orcmeta_buffer_free(type_string);
        orcmeta_schema_free(schema);
        orcmeta_user_metadata_free(metadata);
        json
    }
}

#[test]
fn every_corpus_file_gives_what_orc_java_parses() {
    let files = common::corpus();
    for file in &files {
        let mut expected = common::expected(file);
        if expected["rows"] == 0 {
            // Java reports an absent count as 0; the summary adds up the stripes.
            expected["rows"] = expected["stripes"]
                .as_array()
                .unwrap()
                .iter()
                .map(|stripe| stripe["rows"].as_u64().unwrap())
                .sum::<u64>()
                .into();
        }
        // SAFETY: the handle is live.
        let found = unsafe { tail_json(open(file)) };
        for (key, value) in found.as_object().unwrap() {
            assert_eq!(*value, expected[key], "{key} of {}", file.display());
        }
    }
    println!("{} files match", files.len());
}

#[test]
fn misuse_gets_a_status_and_a_message_and_writes_nothing() {
    let (tail, mut error) = (open(&common::data("codec_zstd")), null_mut());
    let (mut count, mut statistics, mut column) = (77, null_mut(), 77);
    // SAFETY: every pointer is NULL or valid.
    unsafe {
        let (schema, options) = (get!(orcmeta_tail_schema(tail)), orcmeta_options_new());
        macro_rules! fails {
            ($function:ident($($argument:expr),*), $status:ident, $words:literal) => {
                assert_eq!($function($($argument,)* &mut error), Status::$status);
                let message = CStr::from_ptr(orcmeta_error_message(error)).to_str().unwrap();
                assert!(message.contains($words), "{message}");
                assert_eq!(orcmeta_error_status(error), Status::$status);
                orcmeta_error_free(error);
                assert_eq!($function($($argument,)* null_mut()), Status::$status);
            };
        }
        fails!(
            orcmeta_tail_open_path(null(), null(), &mut null_mut()),
            InvalidArgument,
            "`path` is NULL"
        );
        fails!(
            orcmeta_tail_open_path(c"no\x1b[2Jsuch".as_ptr(), null(), &mut null_mut()),
            NotFound,
            r"no\u{1b}[2Jsuch"
        );
        fails!(orcmeta_tail_schema(null(), &mut null_mut()), InvalidArgument, "`tail` is NULL");
        fails!(orcmeta_tail_schema(tail, null_mut()), InvalidArgument, "`out_schema` is NULL");
        fails!(
            orcmeta_tail_stripes(tail, 0, null_mut(), 2, &mut count),
            InvalidArgument,
            "`out` is NULL"
        );
        fails!(orcmeta_tail_stripes(tail, 5, null_mut(), 0, &mut count), OutOfRange, "4 stripes");
        fails!(
            orcmeta_tail_stripe_statistics(tail, [999].as_ptr(), 1, 0, 1, &mut statistics),
            OutOfRange,
            "column 999"
        );
        fails!(
            orcmeta_tail_file_statistics(tail, [2, 2].as_ptr(), 2, &mut statistics),
            InvalidArgument,
            "twice"
        );
        fails!(
            orcmeta_tail_file_statistics(tail, [2].as_ptr(), usize::MAX, &mut statistics),
            InvalidArgument,
            "impossible"
        );
        fails!(
            orcmeta_schema_find_path(schema, b"nope"[..].into(), &mut column),
            NotFound,
            "\"nope\""
        );
        fails!(orcmeta_options_set(options, 999, 1), InvalidArgument, "999");
        fails!(orcmeta_options_set(options, 3, 0), InvalidArgument, "Threads must be 1 to 64");
        fails!(orcmeta_version_check(2, 0), Unsupported, "needs orcmeta 2.0");
        fails!(orcmeta_version_check(1, 9999), Unsupported, "needs orcmeta 1.9999");
        assert_eq!((count, statistics, column), (77, null_mut(), 77));
        orcmeta_options_free(options);
        orcmeta_schema_free(schema);
        orcmeta_tail_free(tail);
        orcmeta_tail_free(null_mut());
    }
}
