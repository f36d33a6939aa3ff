//! What `compat` and `verify` share: they check every file of a tree, and sum up what they find by
//! its cause.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::failure::{Failure, Outcome, complain};
use crate::input::Access;
use crate::output::list::Format;
use crate::output::table::Table;
use crate::output::text::{self, counted};
use crate::output::{Out, heading, progress};
use crate::walk;

/// `#[command(flatten)]` it.
#[derive(clap::Args)]
#[command(mut_arg("json", |json| json.help("Print one line of JSON for each file")))]
pub struct Gate {
    /// ORC files, or directories to search for them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Report on every file, instead of summing up by cause
    #[arg(short = 'l', long, conflicts_with = "format")]
    files: bool,
    #[command(flatten)]
    pub format: Format,
    #[command(flatten)]
    pub access: Access,
}

/// The files to check.
pub struct Checklist {
    files: Vec<PathBuf>,
    /// People are to be given [`Causes`], and not a report on each file.
    pub sums_up: bool,
    /// Nothing has failed so far.
    passed: bool,
}

impl Gate {
    /// Finds the data files, and complains of every place where that fails.
    pub fn list(&self) -> Outcome<Checklist> {
        if walk::named(&self.paths).next().is_none() {
            return Err(Failure::failed("no data files to check"));
        }
        let (mut files, mut passed) = (Vec::new(), true);
        for path in walk::named(&self.paths) {
            let entries = self.access.list(path)?;
            if entries.is_empty() {
                complain(format_args!("{}: no data files to check", text::path(path)));
                passed = false;
            }
            for entry in entries {
                match entry {
                    Ok(file) => files.push(file),
                    Err((place, error)) => {
                        complain(error.at(&place));
                        passed = false;
                    }
                }
            }
        }
        let sums_up = files.len() > 1 && !self.files && self.format.is_for_people();
        Ok(Checklist { files, sums_up, passed })
    }
}

impl Checklist {
    /// Runs `check` on each file. It says whether the file passes.
    pub fn check(&mut self, mut check: impl FnMut(&Path) -> Outcome<bool>) -> Outcome {
        let bar = self.sums_up.then(progress::finding_files);
        bar.iter().for_each(|bar| progress::count_files(bar, self.files.len() as u64));
        for file in &self.files {
            self.passed &= check(file)?;
            bar.iter().for_each(|bar| bar.inc(1));
        }
        Ok(())
    }

    /// Fails unless every file has passed. A closed pipe comes first, as in every command.
    pub fn finish(self, out: &mut Out) -> Outcome {
        out.flush()?;
        if self.passed { Ok(()) } else { Err(Failure::Reported) }
    }
}

/// What was found in many files, by cause.
#[derive(Default)]
pub struct Causes {
    causes: Vec<Cause>,
    places: HashMap<String, usize>,
}

struct Cause {
    title: String,
    /// Labelled lines, as they are in the first file.
    lines: Vec<(&'static str, String)>,
    first: PathBuf,
    latest: PathBuf,
    files: u64,
}

impl Causes {
    /// Notes that `file` has the cause which `title` and `lines` describe.
    pub fn add(&mut self, file: &Path, title: &str, lines: Vec<(&'static str, String)>) {
        self.add_as(format!("{title}{lines:?}"), file, title, lines);
    }

    /// The same for a `text` that has offsets or stripe numbers in it, which make no other cause.
    pub fn add_numbered(&mut self, file: &Path, title: &str, text: &str) {
        let key = format!("{title}: {}", text.replace(|c: char| c.is_ascii_digit(), ""));
        self.add_as(key, file, title, vec![("cause", text.into())]);
    }

    /// The same for a cause that `key` stands for.
    pub fn add_as(
        &mut self,
        key: String,
        file: &Path,
        title: &str,
        lines: Vec<(&'static str, String)>,
    ) {
        let place = *self.places.entry(key).or_insert(self.causes.len());
        match self.causes.get_mut(place) {
            Some(cause) if cause.latest == file => {}
            Some(cause) => (cause.files, cause.latest) = (cause.files + 1, file.into()),
            None => {
                let (title, first, latest) = (title.into(), file.into(), file.into());
                self.causes.push(Cause { title, lines, first, latest, files: 1 });
            }
        }
    }

    /// Prints each cause once, the most common first.
    pub fn print(mut self, out: &mut Out) -> io::Result<()> {
        self.causes.sort_by_key(|cause| Reverse(cause.files));
        for Cause { title, lines, first, files, .. } in &self.causes {
            heading(out, format_args!("{}: {title}", counted(*files, "file")))?;
            let mut table = Table::new(&["", "~"]).indented();
            lines.iter().for_each(|(label, text)| table.row([label, text.as_str()]));
            table.print(out)?;
            writeln!(out, "  as in {}", text::path(first))?;
        }
        if !self.causes.is_empty() {
            crate::output::footnote(out, "--files reports on every file, and --csv lists them.")?;
        }
        Ok(())
    }
}
