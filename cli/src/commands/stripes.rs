//! `orcmeta stripes`: where a file's stripes lie, and how many rows each has.

use std::ops::Range;

use orcmeta::tail::{Stripe, Tail};
use serde_json::{Value, json};

use super::dump;
use crate::failure::{Failure, Outcome, warn};
use crate::input::Input;
use crate::output::json::Listing;
use crate::output::list::{Format, List};
use crate::output::{Out, text};
use crate::typed::{self, StripeChoice};
use crate::views::{stripes, summary};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    input: Input,
    /// Only these stripes, counted from 0: 7, 0-9, 100-, last, or several between commas
    #[arg(short, long, visible_alias = "stripe", value_name = "RANGES", value_parser = StripeChoice::parse)]
    stripes: Option<StripeChoice>,
    /// Only the stripes that hold these rows, counted from 0: 1500000 or 0-999,999
    #[arg(short, long, visible_alias = "row", value_name = "RANGE", value_parser = typed::range, conflicts_with = "stripes")]
    rows: Option<Range<u64>>,
    /// Show sizes in bytes
    #[arg(short, long)]
    bytes: bool,
    #[command(flatten)]
    format: Format,
}

pub fn run(arguments: Arguments, out: &mut Out) -> Outcome {
    let (input, tail) = (&arguments.input, arguments.input.open_footer()?);
    summary::gap_warning(&input.file, tail.summary()).into_iter().for_each(warn);
    input.naming_file(|| {
        let (stripe_count, rows) = (tail.summary().stripe_count, tail.rows_in_stripes()?);
        let runs = match (&arguments.stripes, &arguments.rows) {
            (Some(choice), _) => choice.runs(stripe_count)?,
            (_, Some(wanted)) if wanted.start >= rows => {
                let (first, have) = (text::count(wanted.start), text::counted(rows, "row"));
                return Err(Failure::usage(format_args!(
                    "there is no row {first}: the file has {have}, counted from 0"
                )));
            }
            (_, Some(wanted)) => vec![tail.stripes_for_rows(wanted.start..wanted.end.min(rows))?],
            (None, None) => Vec::from([0..stripe_count; 1]),
        };
        if arguments.format.is_for_people() {
            return stripes::print(out, &tail, &runs, arguments.bytes);
        }
        if arguments.format.is_list() {
            return list(out, &tail, &runs, arguments.format);
        }
        let mut listing =
            Listing::start(out, &json!({ "stripe_count": stripe_count, "rows": rows }), "stripes")?;
        stripes::for_each_page(&tail, &runs, |first, page| {
            listing.objects(page.len(), size_of_val(page), |text, number| {
                let stripe = &page[number];
                text.number("\"stripe\":", Some(first + number as u64));
                text.number("\"offset\":", Some(stripe.offset));
                text.number("\"length\":", Some(stripe.length()));
                dump::json::stripe_sizes(text, stripe);
                text.number("\"first_row\":", Some(stripe.first_row));
            })
        })?;
        Ok(listing.finish()?)
    })
}

fn list(out: &mut Out, tail: &Tail, runs: &[Range<u64>], format: Format) -> Outcome {
    let names = [
        "stripe",
        "offset",
        "length",
        "index_length",
        "data_length",
        "footer_length",
        "rows",
        "first_row",
    ];
    let mut list = List::start(out, format, &names)?;
    stripes::for_each_page(tail, runs, |first, page| {
        for (index, &stripe) in (first..).zip(page) {
            let Stripe { offset, index_length, data_length, footer_length, rows, first_row } =
                stripe;
            let row = [
                index,
                offset,
                stripe.length(),
                index_length,
                data_length,
                footer_length,
                rows,
                first_row,
            ];
            list.row(&row.map(Value::from))?;
        }
        Ok(())
    })?;
    Ok(list.finish()?)
}
