//! Aligned columns of text.
//!
//! A table fits the [width](super::width) of the output, and cuts nothing. Where it would be too
//! wide, its widest columns are narrowed, and a cell that no longer fits pushes the rest of its row
//! aside or on to the next line.

use std::io::{self, Write};

use console::style;
use unicode_width::UnicodeWidthStr;

use super::text::{escaped, is_plain, wrapped};

const GAP: usize = 2;
/// Names up to this width are narrowed last, and values beyond it are the first to start a new line.
const WIDE: usize = 14;
/// A column of prose is narrowed to no less than this.
const NARROWEST_PROSE: usize = 28;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Left,
    Right,
    /// Aligned to the left, and broken into lines where it is too long.
    Prose,
}

struct Column {
    kind: Kind,
    /// Bit N is set if some cell is N wide. The last bit stands for all greater widths too.
    seen: u128,
    /// It is narrowed to no less than this.
    least: usize,
}

impl Column {
    /// The greatest width of a cell that is at most `most`.
    fn widest_within(&self, most: usize) -> Option<usize> {
        (self.seen & u128::MAX >> (127 - most.min(127))).checked_ilog2().map(|it| it as usize)
    }
}

/// Cells are escaped, and padded by the width that they take in a terminal.
pub struct Table {
    columns: Vec<Column>,
    titled: bool,
    indent: usize,
    limit: usize,
    text: String,
    /// Where each cell ends in `text`, and its width.
    cells: Vec<(usize, usize)>,
}

impl Table {
    /// A title that starts with `>` aligns its column to the right, and a last one that starts with
    /// `~` makes it prose. Put `<` before a title that comes from outside. Empty titles print no
    /// heading.
    pub fn new(titles: &[&str]) -> Self {
        let column = |title: &&str| {
            let (kind, title) = match title.split_at_checked(1) {
                Some((">", title)) => (Kind::Right, title),
                Some(("~", title)) => (Kind::Prose, title),
                Some(("<", title)) => (Kind::Left, title),
                _ => (Kind::Left, *title),
            };
            let least = if kind == Kind::Prose { NARROWEST_PROSE } else { title.width().max(1) };
            (Column { kind, seen: 1, least }, title.to_owned())
        };
        let (columns, titles): (_, Vec<_>) = titles.iter().map(column).unzip();
        let titled = titles.iter().any(|title| !title.is_empty());
        let (text, cells) = Default::default();
        let mut table = Self { columns, titled, indent: 0, limit: super::width(), text, cells };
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
        for column in &mut self.columns {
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
            column.seen |= 1 << width.min(127);
            self.cells.push((self.text.len(), width));
        }
    }

    /// The width of each column: that of its widest cell, as far as the limit allows.
    fn widths(&self) -> Vec<usize> {
        let widest = |column: &Column| column.widest_within(usize::MAX).unwrap_or(0);
        let mut widths = Vec::from_iter(self.columns.iter().map(widest));
        loop {
            let excess = (self.indent + span(widths.iter().copied())).saturating_sub(self.limit);
            let wide =
                widths.iter_mut().zip(&self.columns).filter(|(it, column)| **it > column.least);
            let next = wide.max_by_key(|(width, column)| {
                (column.kind == Kind::Prose, column.kind == Kind::Right || **width > WIDE, **width)
            });
            let Some((width, column)) = next.filter(|_| excess > 0) else { return widths };
            *width = column.least.max(match column.kind {
                Kind::Prose => width.saturating_sub(excess),
                _ => column.widest_within(*width - 1).unwrap_or(0),
            });
        }
    }

    /// Whether it holds so much text that it should be printed before it takes more rows.
    pub fn is_full(&self) -> bool {
        self.text.len() >= 8 << 20
    }

    /// Prints and forgets the rows so far. Later rows keep these widths, or grow them.
    pub fn print(&mut self, out: &mut impl Write) -> io::Result<()> {
        let (widths, mut start, mut lines) = (self.widths(), 0, Vec::new());
        for row in self.cells.chunks(widths.len()) {
            lines.clear();
            self.lay_out(row, start, &widths, &mut lines);
            start = row[row.len() - 1].0;
            if std::mem::take(&mut self.titled) {
                writeln!(out, "{}", style(String::from_utf8_lossy(&lines)).bold())?;
            } else {
                lines.push(b'\n');
                out.write_all(&lines)?;
            }
        }
        self.text.clear();
        self.cells.clear();
        Ok(())
    }

    /// Appends to `lines` the `row` whose text begins at `start`.
    fn lay_out(
        &self,
        row: &[(usize, usize)],
        mut start: usize,
        widths: &[usize],
        lines: &mut Vec<u8>,
    ) {
        // Where the next column begins, and how much of the current line has been written.
        let (mut edge, mut used) = (self.indent, 0);
        for (position, (&(end, width), &room)) in row.iter().zip(widths).enumerate() {
            let (text, kind) = (&self.text[start..end], self.columns[position].kind);
            let mut at =
                if kind == Kind::Right { (edge + room).saturating_sub(width) } else { edge };
            (start, edge) = (end, if room > 0 { edge + room + GAP } else { edge });
            if text.is_empty() {
                continue;
            }
            let free = if used > 0 { used + GAP } else { self.indent };
            let is_in_place = at >= free && at + width <= self.limit;
            if !is_in_place || kind == Kind::Right && width > WIDE {
                let needed = |(&(_, width), column): (&(usize, usize), &Column)| match column.kind {
                    Kind::Prose => width.min(NARROWEST_PROSE),
                    _ => width,
                };
                let rest = span(row.iter().zip(&self.columns).skip(position).map(needed));
                let latest = self.limit.saturating_sub(rest);
                at = match used == 0 || free <= latest || is_in_place && latest < self.indent + GAP
                {
                    true if is_in_place && free > latest => at,
                    true => at.min(latest).max(free),
                    false => {
                        lines.push(b'\n');
                        used = 0;
                        at.min(latest).max(self.indent + GAP)
                    }
                };
            }
            lines.resize(lines.len() + at - used, b' ');
            used = at + width;
            if kind == Kind::Prose && used > self.limit {
                let pieces = wrapped(text, self.limit.saturating_sub(at));
                lines.extend(pieces.join(&format!("\n{:at$}", "")).bytes());
            } else {
                lines.extend_from_slice(text.as_bytes());
            }
        }
    }
}

/// What cells of these `widths` take side by side. Empty ones take no gap either.
fn span(widths: impl Iterator<Item = usize>) -> usize {
    widths.filter(|&width| width > 0).map(|width| width + GAP).sum::<usize>().saturating_sub(GAP)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn printed(limit: usize, titles: &[&str], rows: &[Vec<String>]) -> String {
        let (mut table, mut out) = (Table { limit, ..Table::new(titles) }, Vec::new());
        rows.iter().for_each(|row| table.row(row));
        table.print(&mut out).unwrap();
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn a_long_cell_moves_the_rest_of_its_row_to_the_next_line() {
        let rows = [["a", "1", "22"], ["a-path-of-18-cells", "333", "4"]];
        let rows = rows.map(|row| row.map(String::from).into());
        assert_eq!(
            printed(20, &["file", ">rows", ">size"], &rows),
            "file  rows  size\na        1    22\na-path-of-18-cells\n       333     4\n"
        );
    }

    #[test]
    fn random_tables_fit_and_lose_nothing() {
        let mut random = fastrand::Rng::with_seed(17);
        for _ in 0..500 {
            let mut titles =
                Vec::from_iter((0..random.usize(1..8)).map(|_| ["t", ">t"][random.usize(..2)]));
            titles.push("~t");
            let mut word =
                |most| String::from_iter((0..random.usize(..most)).map(|_| random.alphabetic()));
            let mut cell = |title: &&str| match *title {
                "~t" => Vec::from_iter((0..20).map(|_| word(9))).join(" ").trim().into(),
                _ => word(70),
            };
            let rows = Vec::from_iter((0..5).map(|_| Vec::from_iter(titles.iter().map(&mut cell))));
            let text = printed(80, &titles, &rows);
            assert!(text.lines().all(|line| line.len() <= 80), "{text}");
            let words = text.split_whitespace().skip(titles.len());
            assert!(words.eq(rows.iter().flatten().flat_map(|it| it.split_whitespace())), "{text}");
        }
    }
}
