//! `--sizes`: which columns and which indexes take the bytes.

use std::cmp::Reverse;
use std::io;

use orcmeta::table::census::{Census, Sizes};
use serde::Serialize;
use serde_json::Value;

use crate::census::{Head, string};
use crate::output::list::{Format, List};
use crate::output::table::Table;
use crate::output::text::{count, counted, escaped, percent, size};
use crate::output::{Out, chart, heading};

/// Its last six members add up to the `bytes` of its head.
#[derive(Serialize)]
struct Document {
    #[serde(flatten)]
    head: Head,
    data_bytes: u64,
    row_index_bytes: u64,
    bloom_filter_bytes: u64,
    stripe_footer_bytes: u64,
    tail_bytes: u64,
    /// Headers and padding.
    other_bytes: u64,
}

/// Lists the columns, the largest first. The fields of structs are among them only `with_fields`.
pub fn print(out: &mut Out, census: &Census, with_fields: bool, format: Format) -> io::Result<()> {
    let sizes = census.groups.iter().flat_map(|group| &group.figures).map(|figures| figures.sizes);
    let columns = census.columns.iter().zip(sizes).filter(|it| with_fields || !it.0.is_nested);
    let mut columns = Vec::from_iter(columns);
    columns.sort_by_key(|(_, sizes)| Reverse(sizes.total()));
    let totals = census.totals();
    let known = [totals.streams.total(), totals.stripe_footer_bytes, totals.tail_bytes];
    let whole = Document {
        head: Head::of(census),
        data_bytes: totals.streams.data,
        row_index_bytes: totals.streams.row_index,
        bloom_filter_bytes: totals.streams.bloom_filter,
        stripe_footer_bytes: totals.stripe_footer_bytes,
        tail_bytes: totals.tail_bytes,
        other_bytes: known.into_iter().fold(totals.bytes, u64::saturating_sub),
    };
    if !format.is_for_people() {
        let names = [
            "column",
            "type",
            "bytes",
            "data_bytes",
            "row_index_bytes",
            "bloom_filter_bytes",
            "bloom_filter_files",
        ];
        let mut list = List::within(out, format, (&whole, "columns"), &names)?;
        for (field, sizes @ Sizes { data, row_index, bloom_filter, bloom_filter_files }) in columns
        {
            let figures = [sizes.total(), data, row_index, bloom_filter, bloom_filter_files];
            let names = [string(&field.path), string(&field.type_name)];
            list.row(&[&names[..], &figures.map(Value::from)].concat())?;
        }
        return list.finish();
    }
    let mut table =
        Table::new(&["column", ">size", ">share", ">data", ">row index", ">Bloom filters", ""]);
    for (field, sizes) in columns {
        let filters = match sizes.bloom_filter_files {
            0 => Default::default(),
            files if totals.files == files => [size(sizes.bloom_filter), String::new()],
            files => {
                let share = format!("in {} of {}", count(files), counted(totals.files, "file"));
                [size(sizes.bloom_filter), share]
            }
        };
        let share = percent(sizes.total() as f64 / totals.bytes as f64);
        let (name, all) = (escaped(&field.path).into_owned(), size(sizes.total()));
        table.row(
            [name, all, share, size(sizes.data), size(sizes.row_index)].into_iter().chain(filters),
        );
    }
    table.print(out)?;
    heading(out, format_args!("{} in {}", size(totals.bytes), counted(totals.files, "file")))?;
    let parts = [
        ("data", whole.data_bytes),
        ("row indexes", whole.row_index_bytes),
        ("Bloom filters", whole.bloom_filter_bytes),
        ("stripe footers", whole.stripe_footer_bytes),
        ("tails", whole.tail_bytes),
        ("headers, padding", whole.other_bytes),
    ];
    chart::print(out, &parts)
}
