//! What commands print: tables and readable values for people, JSON for programs.

pub mod chart;
pub mod json;
pub mod list;
pub mod progress;
pub mod table;
pub mod text;

use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, Stdout, Write};
use std::sync::LazyLock;

use console::{Term, style};

pub use json::json;

/// Buffered standard output. Write to it with `writeln!(out, ..)?`: `println!` panics on a closed pipe.
pub type Out = BufWriter<Stdout>;

pub fn standard_output() -> Out {
    BufWriter::with_capacity(64 << 10, io::stdout())
}

/// Whether standard output is a terminal. Only there is a long value cut short.
pub fn is_terminal() -> bool {
    static IS_TERMINAL: LazyLock<bool> = LazyLock::new(|| io::stdout().is_terminal());
    *IS_TERMINAL
}

/// The cells that a line should take at most: what `COLUMNS` says, those of the terminal, or else 80.
pub fn width() -> usize {
    let chosen = std::env::var("COLUMNS").ok().and_then(|it| it.parse().ok()).filter(|&it| it > 0);
    chosen.or_else(|| Some(Term::stdout().size_checked()?.1.into())).unwrap_or(80)
}

/// Prints a sentence, in as many lines as it needs.
pub fn paragraph(out: &mut Out, sentence: &str) -> io::Result<()> {
    writeln!(out, "{}", text::wrapped(sentence, width()).join("\n"))
}

/// Starts a section, after an empty line.
pub fn heading(out: &mut Out, title: impl Display) -> io::Result<()> {
    writeln!(out, "\n{}", style(title).cyan().bold())
}

/// Ends a table with a remark, after an empty line.
pub fn footnote(out: &mut Out, text: impl Display) -> io::Result<()> {
    writeln!(out, "\n{}", style(text).dim())
}
