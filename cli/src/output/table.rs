//! Aligned columns of text.

use std::io::{self, Write};

use console::style;
use unicode_width::UnicodeWidthStr;

use super::text::{escaped, is_plain};

/// One long cell pushes its own row out of line, rather than widening every row.
const WIDEST_PADDING: usize = 64;

/// Cells are escaped, and padded by the width that they take in a terminal.
pub struct Table {
    /// Whether each column is aligned to the right.
    right: Vec<bool>,
    titled: bool,
    indent: usize,
    text: String,
    /// Where each cell ends in `text`, and its width.
    cells: Vec<(usize, usize)>,
    widths: Vec<usize>,
}

impl Table {
    /// A title that starts with `>` aligns its column to the right. Empty titles print no heading.
    pub fn new(titles: &[&str]) -> Self {
        let right = titles.iter().map(|title| title.starts_with('>')).collect();
        let titles: Vec<_> = titles.iter().map(|title| title.trim_start_matches('>')).collect();
        let titled = titles.iter().any(|title| !title.is_empty());
        let (text, cells, widths) = (String::new(), Vec::new(), vec![0; titles.len()]);
        let mut table = Self { right, titled, indent: 0, text, cells, widths };
        if titled {
            table.row(titles);
        }
        table
    }

    pub fn indented(self) -> Self {
        Self { indent: 2, ..self }
    }

    /// Adds a row; cells that it lacks are empty.
    pub fn row(&mut self, cells: impl IntoIterator<Item = impl AsRef<str>>) {
        let mut cells = cells.into_iter();
        for widest in &mut self.widths {
            let start = self.text.len();
            let cell = cells.next();
            let cell = cell.as_ref().map_or("", AsRef::as_ref);
            let width = if is_plain(cell.as_bytes()) {
                self.text.push_str(cell);
                cell.len()
            } else {
                self.text.push_str(&escaped(cell.as_bytes()));
                self.text[start..].width()
            };
            *widest = width.min(WIDEST_PADDING).max(*widest);
            self.cells.push((self.text.len(), width));
        }
    }

    /// Prints and forgets the rows so far. Later rows keep these widths, or grow them.
    pub fn print(&mut self, out: &mut impl Write) -> io::Result<()> {
        let (mut start, mut line) = (0, Vec::new());
        for row in self.cells.chunks(self.widths.len()) {
            line.clear();
            let mut gap = self.indent;
            for ((&(end, width), widest), &right) in row.iter().zip(&self.widths).zip(&self.right) {
                let padding = widest.saturating_sub(width);
                let (before, after) = if right { (padding, 0) } else { (0, padding) };
                line.resize(line.len() + gap + before, b' ');
                line.extend_from_slice(&self.text.as_bytes()[start..end]);
                (start, gap) = (end, after + if *widest > 0 { 2 } else { 0 });
            }
            let line = line.trim_ascii_end();
            if std::mem::take(&mut self.titled) {
                writeln!(out, "{}", style(String::from_utf8_lossy(line)).bold())?;
            } else {
                out.write_all(line)?;
                out.write_all(b"\n")?;
            }
        }
        self.text.clear();
        self.cells.clear();
        Ok(())
    }
}
