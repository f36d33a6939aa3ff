//! Lists of flat records for programs: as JSON Lines, as CSV, or within one JSON document.

use std::borrow::Cow;
use std::io::{self, Write};

use serde::{Serialize, Serializer};
use serde_json::Value;

use super::json::Listing;
use super::{Out, text};

/// The options that choose the form of the output; `#[command(flatten)]` it.
#[derive(Clone, Copy, clap::Args)]
#[group(id = "format", multiple = false)]
pub struct Format {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    /// Print the list as JSON Lines, one flat record to a line
    #[arg(long, aliases = ["json-lines", "ndjson"])]
    jsonl: bool,
    /// Print the list as CSV, under a header
    #[arg(long)]
    csv: bool,
}

impl Format {
    pub fn is_list(self) -> bool {
        self.jsonl || self.csv
    }

    pub fn is_for_people(self) -> bool {
        !self.json && !self.is_list()
    }
}

/// Records that all have the same members, printed as they are made.
pub struct List<'a> {
    names: Vec<String>,
    form: Form<'a>,
}

enum Form<'a> {
    Document(Listing<'a>),
    Lines(&'a mut Out),
    Csv(Box<csv::Writer<&'a mut Out>>),
}

impl<'a> List<'a> {
    /// CSV if `format` asks for that, and else JSON Lines.
    pub fn start(out: &'a mut Out, format: Format, names: &[impl ToString]) -> io::Result<Self> {
        let names = Vec::from_iter(names.iter().map(ToString::to_string));
        if !format.csv {
            return Ok(Self { names, form: Form::Lines(out) });
        }
        // Quotes keep a value in one cell also where a spreadsheet splits lines at semicolons.
        let mut writer =
            csv::WriterBuilder::new().quote_style(csv::QuoteStyle::NonNumeric).from_writer(out);
        writer.write_record(names.iter().map(|name| inert(name).into_owned())).map_err(cause)?;
        Ok(Self { names, form: Form::Csv(writer.into()) })
    }

    /// The same, but with `--json` the records are the `member` of a document that begins with `head`.
    pub fn within(
        out: &'a mut Out,
        format: Format,
        (head, member): (&impl Serialize, &str),
        names: &[impl ToString],
    ) -> io::Result<Self> {
        if !format.json {
            return Self::start(out, format, names);
        }
        let names = names.iter().map(ToString::to_string).collect();
        Ok(Self { names, form: Form::Document(Listing::start(out, head, member)?) })
    }

    /// Adds the record of these `values`, which are in the order of the names.
    pub fn row(&mut self, values: &[Value]) -> io::Result<()> {
        let record = Record(&self.names, values);
        match &mut self.form {
            Form::Document(listing) => listing.item(&record),
            Form::Lines(out) => super::json(out, &record),
            Form::Csv(writer) => writer.write_record(values.iter().map(cell)).map_err(cause),
        }
    }

    /// Adds the record that has the named members of `item`.
    pub fn item(&mut self, item: &impl Serialize) -> io::Result<()> {
        let mut item = serde_json::to_value(item)?;
        self.row(&Vec::from_iter(self.names.iter().map(|name| item[name].take())))
    }

    pub fn finish(self) -> io::Result<()> {
        match self.form {
            Form::Document(listing) => listing.finish(),
            Form::Lines(out) => out.flush(),
            Form::Csv(mut writer) => writer.flush(),
        }
    }
}

struct Record<'a>(&'a [String], &'a [Value]);

impl Serialize for Record<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().zip(self.1))
    }
}

/// A value as CSV has it. A list is its JSON.
fn cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => inert(text).into(),
        other => other.to_string(),
    }
}

/// `text` with its controls escaped, and behind an apostrophe if a spreadsheet would take it for a
/// formula. Text that starts with an apostrophe gets one too, so that the first can always be dropped.
fn inert(text: &str) -> Cow<'_, str> {
    let text = text::escaped(text.as_bytes());
    let is_negative_number = text.starts_with('-') && text.parse().is_ok_and(f64::is_finite);
    match text.trim_start().starts_with(['=', '+', '-', '@', '\'']) && !is_negative_number {
        true => format!("'{text}").into(),
        false => text,
    }
}

/// The error of the write itself, by which a closed pipe is recognized.
fn cause(error: csv::Error) -> io::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(cause) => cause,
        other => io::Error::other(format!("{other:?}")),
    }
}
