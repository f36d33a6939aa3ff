//! A bar chart of sizes.

use std::io::{self, Write};

use super::table::Table;
use super::text;

const WIDTH: f64 = 32.0;

/// One bar for each part that has any bytes, as its share of them all.
pub fn print(out: &mut impl Write, parts: &[(&str, u64)]) -> io::Result<()> {
    let total: f64 = parts.iter().map(|part| part.1 as f64).sum();
    let mut table = Table::new(&["", ">", ">", ""]).indented();
    for &(name, bytes) in parts.iter().filter(|part| part.1 > 0) {
        let share = bytes as f64 / total;
        table.row([name, &text::size(bytes), &text::percent(share), &bar(share)]);
    }
    table.print(out)
}

/// A bar for a share of 0 to 1. Even the least share can be seen.
pub fn bar(share: f64) -> String {
    let eighths = ((share * WIDTH * 8.0).round() as usize).max(1);
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}
