//! `orcmeta stats`: the statistics of a file or of a table, where its bytes go, and how it is
//! clustered.

mod clustering;
mod file;
mod pages;
mod sizes;
mod table;

use orcmeta::table::census::{Grouping, Question};
use orcmeta::tail::{Calendar, Options};
use orcmeta_lake::sql;

use crate::census::{Found, Subject};
use crate::failure::{Failure, Outcome};
use crate::output::Out;
use crate::output::list::Format;
use crate::planning;
use crate::typed::{self, StripeChoice};

const HEADING: &str = "Tables";
/// Terminal cells of a string that are shown without `--full`.
const STRING_WIDTH: usize = 28;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("view")
    .args(["by", "sizes", "clustering"])
    .conflicts_with_all(["stripes", "stored", "length", "tail_of"]))]
pub struct Arguments {
    #[command(flatten)]
    subject: Subject,
    /// Each of these stripes instead of the whole file: all, 7, 0-9, 100-, last, or several between commas
    #[arg(short, long, visible_alias = "stripe", value_name = "RANGES", value_parser = StripeChoice::parse)]
    stripes: Option<StripeChoice>,
    /// Show what the file says, including values that its writer is known to get wrong
    #[arg(long, conflicts_with_all = ["jsonl", "csv"])]
    stored: bool,
    /// Show long strings whole, also on a terminal
    #[arg(long)]
    full: bool,
    /// Give files, bytes, rows and the columns of -c for each `partition`, for each `file`, for the
    /// whole `table`, or by some partition keys, such as dt
    #[arg(long, value_name = "WHAT", value_parser = grouping, help_heading = HEADING)]
    by: Option<Grouping>,
    /// A file below this size counts as small
    #[arg(long, value_name = "SIZE", value_parser = typed::size, default_value = "32MiB", help_heading = HEADING)]
    small: u64,
    /// Show which columns and indexes take the bytes, and which columns have Bloom filters
    #[arg(long, help_heading = HEADING)]
    sizes: bool,
    /// Chart within the bounds of how many files and stripes the values of this column lie
    #[arg(long, value_name = "COLUMN", conflicts_with = "columns", help_heading = HEADING)]
    clustering: Option<String>,
    #[command(flatten)]
    format: Format,
}

impl Arguments {
    fn string_width(&self) -> usize {
        if self.full { usize::MAX } else { STRING_WIDTH }
    }
}

fn grouping(text: &str) -> Result<Grouping, &'static str> {
    let key = |name| planning::name(&orcmeta::plan::Column::path(name));
    Ok(match text.trim().to_ascii_lowercase().as_str() {
        "table" => Grouping::Table,
        "partition" | "partitions" => Grouping::Partition(Vec::new()),
        "file" | "files" => Grouping::File,
        _ => match Vec::from_iter(sql::column_names(text).map(key)) {
            keys if keys.is_empty() => return Err("expected partition, file, table or a key"),
            keys => Grouping::Partition(keys),
        },
    })
}

pub fn run(arguments: Arguments, out: &mut Out) -> Outcome {
    let Arguments { subject, format, .. } = &arguments;
    let question = Question { small_bytes: arguments.small, ..Question::default() };
    if let Some(column) = &arguments.clustering {
        let columns = planning::columns(std::slice::from_ref(column))?.filter(|it| it.len() == 1);
        let columns = columns.ok_or_else(|| Failure::usage("--clustering takes one column"))?;
        let question = Question { columns, grouping: Grouping::File, stripes: true, ..question };
        return clustering::print(out, &subject.census(question)?, &arguments);
    }
    if arguments.sizes {
        let census = subject.census(Question { sizes: true, ..question })?;
        return Ok(sizes::print(out, &census, !subject.columns.is_empty(), *format)?);
    }
    if let Some(grouping) = arguments.by.clone() {
        let values = !subject.columns.is_empty();
        let census = subject.census(Question { grouping, values, ..question })?;
        return Ok(table::print_groups(out, &census, &arguments)?);
    }
    // Trusted days are printed in this calendar.
    let options = Options { calendar: Calendar::Proleptic, ..Options::default() };
    if arguments.stripes.is_some() || arguments.stored {
        let tail = subject.input.open_part(arguments.stripes.is_some(), options)?;
        return file::print(out, &tail, &arguments);
    }
    match subject.find(options, Question { values: true, ..question })? {
        Found::File(tail) => file::print(out, &tail, &arguments),
        Found::Table(census) => Ok(table::print_columns(out, &census, &arguments)?),
    }
}
