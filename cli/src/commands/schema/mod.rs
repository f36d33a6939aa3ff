//! `orcmeta schema`: the columns of a file, or those of a table and where its files differ.

mod drift;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::Write;

use orcmeta::table::census::{Grouping, Question};
use orcmeta::tail::{Column, Options, TypeKind};
use serde::Serialize;
use serde_json::json;

use crate::census::{Found, Subject};
use crate::failure::Outcome;
use crate::output::json::Listing;
use crate::output::list::{Format, List};
use crate::output::{Out, text};
use crate::typed;
use crate::views::schema;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    subject: Subject,
    /// Print ORC's type string, such as struct<id:bigint>; for a table, each one that its files have
    #[arg(short = 't', long, conflicts_with = "format")]
    type_string: bool,
    /// For a table, name every file that differs
    #[arg(short = 'l', long, conflicts_with_all = ["format", "type_string"])]
    files: bool,
    #[command(flatten)]
    format: Format,
}

#[derive(Serialize)]
struct Node<'a> {
    id: u32,
    name: Cow<'a, str>,
    path: String,
    #[serde(rename = "type")]
    own_type: String,
    parent: Option<u32>,
    children: &'a [u32],
    encrypted: bool,
    attributes: BTreeMap<Cow<'a, str>, Cow<'a, str>>,
}

impl<'a> From<Column<'a>> for Node<'a> {
    fn from(column: Column<'a>) -> Self {
        let lossy = String::from_utf8_lossy;
        Self {
            id: column.id(),
            name: lossy(column.name()),
            path: String::from_utf8_lossy(&column.path()).into_owned(),
            own_type: String::from_utf8_lossy(&column.own_type_string()).into_owned(),
            parent: column.parent().map(Column::id),
            children: column.child_ids(),
            encrypted: column.is_encrypted(),
            attributes: column
                .attributes()
                .map(|(key, value)| (lossy(key), lossy(value)))
                .collect(),
        }
    }
}

pub fn run(Arguments { subject, type_string, files, format }: Arguments, out: &mut Out) -> Outcome {
    let question = Question { grouping: Grouping::File, ..Question::default() };
    let tail = match subject.find(Options::default(), question)? {
        Found::File(tail) => tail,
        Found::Table(census) if type_string => {
            let mut schemas = census.schemas.iter().map(|it| text::escaped(&it.type_string));
            return Ok(schemas.try_for_each(|schema| writeln!(out, "{schema}"))?);
        }
        Found::Table(census) if format.is_for_people() => {
            return Ok(drift::print(out, &census, files)?);
        }
        Found::Table(census) => return Ok(drift::list(out, &census, format)?),
    };
    let Subject { input, columns, .. } = subject;
    let schema = input.naming_file(|| Ok(tail.schema()?))?;
    let chosen = match columns.is_empty() {
        true => schema.column(0).into_iter().collect(),
        false => typed::columns(schema, &columns)?,
    };
    if format.is_list() {
        let mut list = List::start(out, format, &["id", "path", "type", "parent", "encrypted"])?;
        // The root has no name, and only holds the columns.
        let mut all = schema::with_descendants(&chosen);
        all.retain(|column| column.id() > 0 || column.kind() != TypeKind::Struct);
        all.into_iter().try_for_each(|column| list.item(&Node::from(column)))?;
        list.finish()?;
    } else if format.json {
        let head = json!({ "schema": String::from_utf8_lossy(&schema.type_string()) });
        let mut listing = Listing::start(out, &head, "columns")?;
        for column in schema::with_descendants(&chosen) {
            listing.item(&Node::from(column))?;
        }
        listing.finish()?;
    } else if type_string {
        for column in chosen {
            writeln!(out, "{}", text::escaped(&column.type_string()))?;
        }
    } else if let ([root], true) = (&chosen[..], columns.is_empty()) {
        schema::print_tree(out, &schema::top_level(*root))?;
    } else {
        schema::print_tree(out, &chosen)?;
    }
    Ok(())
}
