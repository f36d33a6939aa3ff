//! Formats numbers, paths and other values as text for people, escaping what could steer a
//! terminal.

use std::borrow::Cow;
use std::fmt::{Display, Write};
use std::path::Path;

use chrono::{DateTime, NaiveDate};
use orcmeta::tail::{Calendar, Timestamp};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// Control characters, line separators, and the marks that reorder text.
pub fn steers_terminal(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Whether it is all printable ASCII, which needs no escapes and takes a terminal cell a byte.
#[inline]
pub fn is_plain(bytes: &[u8]) -> bool {
    bytes.iter().fold(true, |all, byte| all & matches!(byte, b' '..=b'~'))
}

/// Outside text, with everything that could steer a terminal or reorder a line, and every byte that
/// is not UTF-8, written as an escape.
pub fn escaped(bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = str::from_utf8(bytes)
        && (is_plain(bytes) || !text.contains(steers_terminal))
    {
        return text.into();
    }
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        for c in chunk.valid().chars() {
            match c {
                _ if !steers_terminal(c) => text.push(c),
                '\0'..='\x7f' => text.extend((c as u8).escape_ascii().map(char::from)),
                _ => text.extend(c.escape_unicode()),
            }
        }
        text.extend(chunk.invalid().escape_ascii().map(char::from));
    }
    text.into()
}

pub fn path(path: &Path) -> Cow<'_, str> {
    escaped(path.as_os_str().as_encoded_bytes())
}

/// For a terminal, at most `width` cells of `text`, the last being `…` if any is left out. A pipe
/// or a file gets all of it.
pub fn shortened(text: &str, width: usize) -> Cow<'_, str> {
    if text.len() <= width || !super::is_terminal() {
        return text.into();
    }
    let (mut used, mut fits) = (0, 0);
    for (at, c) in text.char_indices() {
        if used < width {
            fits = at;
        }
        used += c.width().unwrap_or(0);
        if used > width {
            return format!("{}…", &text[..fits]).into();
        }
    }
    text.into()
}

/// `text` in lines of at most `width` cells, broken at spaces and between the fields of a type. A
/// longer word has a line to itself.
pub fn wrapped(text: &str, width: usize) -> Vec<&str> {
    // The commas in `1,000` and `decimal(10,2)` are no places to break.
    let is_break = |&at: &usize| {
        let stays = |next: char| next == ' ' || next.is_ascii_digit() && text[..at].ends_with(',');
        !text[at..].starts_with(stays)
    };
    let ends = text.match_indices([' ', ',']).map(|(at, _)| at + 1).filter(is_break);
    let (mut lines, mut start, mut fitting) = (Vec::new(), 0, 0);
    for end in ends.chain([text.len()]) {
        if fitting > start && end > fitting && text[start..end].trim_end().width() > width {
            lines.push(text[start..fitting].trim_end());
            start = fitting;
        }
        fitting = end;
    }
    lines.push(&text[start..]);
    lines
}

/// A string value in quotes, which show where it starts and ends, in about `width` cells.
pub fn quoted(bytes: &[u8], width: usize) -> String {
    let mut plain = Cow::from(bytes);
    if bytes.iter().any(|byte| matches!(byte, b'"' | b'\\')) {
        let slashed = |&byte| [matches!(byte, b'"' | b'\\').then_some(b'\\'), Some(byte)];
        plain = bytes.iter().flat_map(slashed).flatten().collect();
    }
    ["\"", &shortened(&escaped(&plain), width), "\""].concat()
}

/// A share of 0 to 1, as `12.5%`.
pub fn percent(share: f64) -> String {
    if share > 0.0 && share < 0.001 { "<0.1%".into() } else { format!("{:.1}%", share * 100.0) }
}

/// `1,234,567`.
pub fn count(number: impl itoa::Integer) -> String {
    let mut text = String::with_capacity(24);
    text.push_str(itoa::Buffer::new().format(number));
    let first = usize::from(text.starts_with('-'));
    for at in (first + 1..text.len().saturating_sub(2)).rev().step_by(3) {
        text.insert(at, ',');
    }
    text
}

/// `1234567`, several times sooner than `to_string`.
pub fn digits(number: impl itoa::Integer) -> String {
    itoa::Buffer::new().format(number).into()
}

/// `1 stripe`, `1,000 stripes`.
pub fn counted(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}

/// `512 B`, `1.5 KiB`, `27.3 MiB`.
pub fn size(bytes: u64) -> String {
    let (mut value, mut unit) = (bytes as f64, 0);
    while value >= 1023.95 {
        (value, unit) = (value / 1024.0, unit + 1);
    }
    match unit {
        0 => [itoa::Buffer::new().format(bytes), " B"].concat(),
        _ => format!("{value:.1} {}iB", ["K", "M", "G", "T", "P", "E"][unit - 1]),
    }
}

pub fn hex(bytes: &[u8]) -> String {
    let mut digits = Vec::new();
    push_hex(&mut digits, bytes);
    digits.into_iter().map(char::from).collect()
}

#[inline]
pub fn push_hex(text: &mut Vec<u8>, bytes: &[u8]) {
    let digit = |value: u8| b"0123456789abcdef"[usize::from(value)];
    text.extend(bytes.iter().flat_map(|byte| [digit(byte >> 4), digit(byte & 15)]));
}

/// As `to_string`, which would grow its string several times.
fn displayed(value: impl Display) -> String {
    let mut text = String::with_capacity(32);
    // Writing to a string cannot fail.
    let _ = write!(text, "{value}");
    text
}

/// Days since 1970-01-01, in the proleptic Gregorian calendar.
pub fn date(days: i64) -> String {
    let date = i32::try_from(days).ok().and_then(NaiveDate::from_epoch_days);
    date.map_or_else(|| format!("day {days}"), displayed)
}

/// Julian 0000-03-01. Years that start in March end in their leap day.
const ORIGIN: i64 = -719_470;

/// The hybrid calendar is Julian before 1582-10-15.
fn is_julian(calendar: Calendar, days: i64) -> bool {
    calendar == Calendar::Hybrid && (ORIGIN..-141_427).contains(&days)
}

/// As [`date`], but as `calendar` names the day.
pub fn date_in(calendar: Calendar, days: i64) -> String {
    if !is_julian(calendar, days) {
        return date(days);
    }
    let quarter_days = 4 * (days - ORIGIN) + 3;
    let (year, day_of_year) = (quarter_days / 1461, quarter_days % 1461 / 4);
    let months = (5 * day_of_year + 2) / 153;
    let day = day_of_year - (153 * months + 2) / 5 + 1;
    format!("{:04}-{:02}-{day:02}", year + months / 10, (months + 2) % 12 + 1)
}

/// As [`timestamp`], with the day as `calendar` names it.
pub fn timestamp_in(calendar: Calendar, time: Timestamp) -> String {
    let days = time.seconds.div_euclid(86_400);
    match is_julian(calendar, days) {
        true => timestamp(time).replacen(&date(days), &date_in(calendar, days), 1),
        false => timestamp(time),
    }
}

/// `2024-02-29 12:00:00.250`.
pub fn timestamp(Timestamp { seconds, nanos }: Timestamp) -> String {
    let time = DateTime::from_timestamp(seconds, nanos as u32);
    time.map_or_else(|| format!("{seconds} s + {nanos} ns"), |time| displayed(time.naive_utc()))
}

/// `unscaled` / 10^`scale`, with every digit.
pub fn decimal(unscaled: i128, scale: u32) -> String {
    let (sign, scale) = (if unscaled < 0 { "-" } else { "" }, scale.min(255) as usize);
    let mut digits = itoa::Buffer::new();
    let digits = digits.format(unscaled.unsigned_abs());
    let (whole, fraction) = digits.split_at(digits.len().saturating_sub(scale));
    let (whole, point) =
        (if whole.is_empty() { "0" } else { whole }, if scale > 0 { "." } else { "" });
    [sign, whole, point, &"0".repeat(scale - fraction.len()), fraction].concat()
}
