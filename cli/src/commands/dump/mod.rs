//! `orcmeta dump`: everything that a tail stores.

pub mod json;

use orcmeta::tail::{StoredColumns, Tail};
use orcmeta::{Error, Status};

use crate::failure::{Outcome, warn};
use crate::input::Input;
use crate::output::{Out, heading};
use crate::views::statistics::{StatisticsTable, stripes_at_once};
use crate::views::{ROWS_AT_ONCE, schema, stripes, summary};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    input: Input,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(Arguments { input, json }: Arguments, out: &mut Out) -> Outcome {
    let tail = input.open()?;
    input.naming_file(|| {
        // A footer that is bad anywhere prints nothing.
        tail.schema()?;
        tail.user_metadata()?;
        tail.rows_in_stripes()?;
        if json { json::print(out, &tail) } else { print(out, &input, &tail) }
    })
}

fn print(out: &mut Out, input: &Input, tail: &Tail) -> Outcome {
    let (schema, calendar) = (tail.schema()?, tail.summary().calendar);
    summary::gap_warning(&input.file, tail.summary()).into_iter().for_each(warn);
    summary::print(out, &input.file, tail.summary())?;
    summary::print_user_metadata(out, tail.user_metadata()?, usize::MAX)?;
    heading(out, "Schema")?;
    schema::print_tree(out, &schema.column(0).map(schema::top_level).unwrap_or_default())?;
    heading(out, "Stripes")?;
    stripes::print(out, tail, std::slice::from_ref(&(0..tail.summary().stripe_count)), true)?;

    let add = |table: &mut StatisticsTable, stripe, entries: StoredColumns<'_>| -> Outcome {
        for (id, entry) in (0..).zip(entries) {
            table.stored(stripe, schema.column(id).ok(), &entry?);
        }
        Ok(())
    };
    heading(out, "File statistics, as stored")?;
    let mut table = StatisticsTable::new(false, true, usize::MAX, calendar);
    add(&mut table, None, tail.stored_file_columns())?;
    table.finish(out)?;

    heading(out, "Stripe statistics, as stored")?;
    let mut table = StatisticsTable::new(true, true, usize::MAX, calendar);
    let at_once = stripes_at_once(ROWS_AT_ONCE, schema.len());
    for_each_stored_stripe(tail, |stripe, entries| {
        add(&mut table, Some(stripe), entries)?;
        if (stripe + 1) % at_once == 0 {
            table.print(out)?;
        }
        Ok(())
    })?;
    Ok(table.finish(out)?)
}

/// Streams all stripe statistics past a visitor that may fail to print.
fn for_each_stored_stripe(
    tail: &Tail,
    mut visit: impl FnMut(u64, StoredColumns<'_>) -> Outcome,
) -> Outcome {
    let mut visited = Ok(());
    let scanned = tail.for_each_stored_stripe(0..u64::MAX, |stripe, entries| {
        visited = visit(stripe, entries);
        visited.as_ref().copied().map_err(|_| Error::new(Status::Io, "stopped"))
    });
    visited?;
    Ok(scanned.map(drop)?)
}
