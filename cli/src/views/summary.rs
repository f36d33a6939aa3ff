//! Shows a file's summary and its user metadata.

use std::io;
use std::path::Path;

use orcmeta::Quoted;
use orcmeta::tail::{Calendar, Summary, UserMetadata};

use crate::output::table::Table;
use crate::output::text::{self, count, escaped, size};
use crate::output::{Out, heading};

/// Such as `ORC Java 1.9.2`.
pub fn writer(summary: &Summary) -> String {
    let name = summary
        .writer_name()
        .map_or_else(|| format!("writer {}", summary.writer_id), str::to_owned);
    match summary.software_version.as_deref().map(String::from_utf8_lossy) {
        Some(version) if version.starts_with(&name) => version.into_owned(),
        Some(version) if !version.is_empty() => format!("{name} {version}"),
        _ => name,
    }
}

pub fn format_version(summary: &Summary) -> String {
    format!("{}.{}", summary.format_version[0], summary.format_version[1])
}

pub fn calendar(summary: &Summary) -> Option<&'static str> {
    match summary.calendar {
        Calendar::Unknown => None,
        Calendar::Hybrid => Some("hybrid"),
        Calendar::Proleptic => Some("proleptic"),
    }
}

/// The warning for a file whose last stripe ends short of its tail.
pub fn gap_warning(file: &Path, summary: &Summary) -> Option<String> {
    (summary.unclaimed_bytes > 0).then(|| {
        format!(
            "{}: {} between the last stripe and the tail belong to no stripe; if files were joined byte by byte, \
             the tail describes only the last one, at the wrong offsets",
            Quoted(file.as_os_str().as_encoded_bytes()),
            size(summary.unclaimed_bytes),
        )
    })
}

pub fn print(out: &mut Out, file: &Path, summary: &Summary) -> io::Result<()> {
    let mut table = Table::new(&["", ""]);
    let mut fact = |name: &str, value: &str| table.row([name, value]);
    fact("file", &text::path(file));
    match summary.file_length {
        bytes @ ..1024 => fact("size", &size(bytes)),
        bytes => fact("size", &format!("{} ({} bytes)", size(bytes), count(bytes))),
    }
    fact("rows", &count(summary.rows));
    let stripe_bytes = summary.tail_offset - summary.unclaimed_bytes;
    let each = match summary.stripe_count {
        0 | 1 => String::new(),
        stripes => format!(
            ", averaging {} and {}",
            text::counted(summary.rows / stripes, "row"),
            size(stripe_bytes / stripes)
        ),
    };
    fact("stripes", &(count(summary.stripe_count) + &each));
    fact("columns", &count(summary.column_count.saturating_sub(1)));
    let blocks = summary
        .block_size
        .map(|bytes| format!(", in blocks of {}", size(bytes.into()).replace(".0 ", " ")));
    fact("compression", &(summary.codec.name().to_owned() + &blocks.unwrap_or_default()));
    fact("writer", &format!("{} (writer version {})", writer(summary), summary.writer_version));
    fact("format", &format_version(summary));
    match summary.row_index_stride {
        0 => fact("row index", "none"),
        stride => fact("row index", &format!("every {}", text::counted(stride.into(), "row"))),
    }
    if let Some(calendar) = calendar(summary) {
        fact("calendar", calendar);
    }
    if summary.encrypted {
        fact("encryption", "some columns are encrypted");
    }
    table.print(out)
}

/// Values are cut to `width`. One that is not text is shown in hexadecimal.
pub fn print_user_metadata(out: &mut Out, metadata: &UserMetadata, width: usize) -> io::Result<()> {
    if metadata.is_empty() {
        return Ok(());
    }
    heading(out, "User metadata")?;
    let mut table = Table::new(&["", ">", ""]).indented();
    for (key, value) in metadata.items(0) {
        let shown = match str::from_utf8(value) {
            Ok(_) => escaped(value),
            Err(_) => format!("0x{}", text::hex(value)).into(),
        };
        table.row([
            &escaped(key),
            size(value.len() as u64).as_str(),
            &text::shortened(&shown, width),
        ]);
    }
    table.print(out)
}
