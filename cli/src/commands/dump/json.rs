//! The stored tail as JSON. Statistics make up nearly all of it, so they are written by hand.

use std::borrow::Cow;

use orcmeta::Result;
use orcmeta::orc::statistics::Stored;
use orcmeta::tail::{StoredColumns, Stripe, Tail};
use serde::Serialize;

use crate::failure::Outcome;
use crate::output::json::Text;
use crate::output::{Out, text};
use crate::views::{stripes, summary};

#[derive(Serialize)]
struct Head<'a> {
    file_length: u64,
    rows: u64,
    compression: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    compression_block_size: Option<u32>,
    format_version: String,
    writer_id: u32,
    writer_version: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    software_version: Option<Cow<'a, str>>,
    row_index_stride: u32,
    schema: Cow<'a, str>,
    user_metadata: Vec<Item<'a>>,
}

#[derive(Serialize)]
struct Item<'a> {
    name: Cow<'a, str>,
    value_hex: String,
}

pub fn print(out: &mut Out, tail: &Tail) -> Outcome {
    let (summary, schema) = (tail.summary(), tail.schema()?.type_string());
    let item =
        |(name, value)| Item { name: String::from_utf8_lossy(name), value_hex: text::hex(value) };
    let head = Head {
        file_length: summary.file_length,
        rows: tail.footer().rows.unwrap_or(0),
        compression: summary.codec.name(),
        compression_block_size: summary.block_size,
        format_version: summary::format_version(summary),
        writer_id: summary.writer_id,
        writer_version: summary.writer_version,
        software_version: summary.software_version.as_deref().map(String::from_utf8_lossy),
        row_index_stride: summary.row_index_stride,
        schema: String::from_utf8_lossy(&schema),
        user_metadata: tail.user_metadata()?.items(0).map(item).collect(),
    };
    let mut text = Text::opened(&head)?;
    text.put("\n\"stripes\":[");
    stripes::for_each_page(tail, std::slice::from_ref(&(0..summary.stripe_count)), |_, page| {
        page.iter().try_for_each(|stripe| {
            text.put("\n{");
            text.number("\"offset\":", Some(stripe.offset));
            stripe_sizes(&mut text, stripe);
            text.close("},");
            Ok(text.hand_on(out)?)
        })
    })?;
    text.close("],\n\"file_statistics\":");
    list(&mut text, tail.stored_file_columns()).map_err(|error| error.within("file statistics"))?;
    text.put("\n\"stripe_statistics\":[");
    super::for_each_stored_stripe(tail, |_, entries| {
        text.put("\n");
        list(&mut text, entries).map_err(|error| error.within("stripe statistics"))?;
        Ok(text.hand_on(out)?)
    })?;
    text.close("]}\n");
    Ok(text.finish(out)?)
}

pub fn stripe_sizes(text: &mut Text, stripe: &Stripe) {
    text.number("\"index_length\":", Some(stripe.index_length));
    text.number("\"data_length\":", Some(stripe.data_length));
    text.number("\"footer_length\":", Some(stripe.footer_length));
    text.number("\"rows\":", Some(stripe.rows));
}

fn list(text: &mut Text, entries: StoredColumns<'_>) -> Result<()> {
    text.put("[");
    for entry in entries {
        text.put("{");
        members(text, &entry?);
        text.close("},");
    }
    text.close("],");
    Ok(())
}

/// Those of one entry.
#[inline(always)]
pub fn members(text: &mut Text, Stored { values, has_null, bytes_on_disk, typed }: &Stored<'_>) {
    text.number("\"values\":", *values);
    match has_null {
        Some(true) => text.put("\"has_null\":true,"),
        Some(false) => text.put("\"has_null\":false,"),
        None => {}
    }
    text.number("\"bytes_on_disk\":", *bytes_on_disk);
    text.object("\"int\":{", &typed.integers, |text, integers| {
        text.number("\"min\":", integers.min);
        text.number("\"max\":", integers.max);
        text.number("\"sum\":", integers.sum);
    });
    text.object("\"double\":{", &typed.doubles, |text, doubles| {
        text.hex("\"min\":", doubles.min.map(f64::to_be_bytes));
        text.hex("\"max\":", doubles.max.map(f64::to_be_bytes));
        text.hex("\"sum\":", doubles.sum.map(f64::to_be_bytes));
    });
    text.object("\"string\":{", &typed.strings, |text, strings| {
        text.hex("\"min_hex\":", strings.min);
        text.hex("\"max_hex\":", strings.max);
        text.hex("\"lower_bound_hex\":", strings.lower_bound);
        text.hex("\"upper_bound_hex\":", strings.upper_bound);
        text.number("\"sum\":", strings.sum);
    });
    text.object("\"bucket\":{\"counts\":[", &typed.buckets, |text, buckets| {
        text.number("", buckets.true_count);
        text.close("]");
    });
    text.object("\"decimal\":{", &typed.decimals, |text, decimals| {
        text.string("\"min\":", decimals.min);
        text.string("\"max\":", decimals.max);
        text.string("\"sum\":", decimals.sum);
    });
    text.object("\"date\":{", &typed.dates, |text, dates| {
        text.number("\"min\":", dates.min);
        text.number("\"max\":", dates.max);
    });
    text.object("\"binary\":{", &typed.binaries, |text, binaries| {
        text.number("\"sum\":", binaries.sum)
    });
    text.object("\"timestamp\":{", &typed.timestamps, |text, times| {
        text.number("\"min\":", times.min);
        text.number("\"max\":", times.max);
        text.number("\"min_utc\":", times.min_utc);
        text.number("\"max_utc\":", times.max_utc);
        text.number("\"min_nanos\":", times.min_nanos);
        text.number("\"max_nanos\":", times.max_nanos);
    });
    text.object("\"collection\":{", &typed.collections, |text, lists| {
        text.number("\"min_children\":", lists.min_children);
        text.number("\"max_children\":", lists.max_children);
        text.number("\"total_children\":", lists.total_children);
    });
}
