//! Dates and times as people write them, in the proleptic Gregorian calendar.

use super::Literal;
use crate::{Quoted, Result, ensure, error};

const FORM: &str = "write it like 2024-01-05 or 2024-01-05 10:00:00.5+01:00";

/// A date, a time of day and an offset from UTC.
pub(in crate::plan) struct Moment {
    pub days: i64,
    /// The text had nothing after its date.
    pub is_day: bool,
    seconds: i64,
    nanos: u32,
    offset: i64,
}

impl Moment {
    pub fn parse(text: &[u8]) -> Result<Self> {
        let shown = Quoted(text);
        let malformed = || error!(InvalidArgument, "{shown} is not a date or time; {FORM}");
        let mut input = Input(text.trim_ascii());
        ensure!(
            !input.has_year_last(),
            Ambiguous,
            "the order of day, month and year in {shown} is ambiguous; {FORM}"
        );
        let (year, month, day) = input.date().ok_or_else(malformed)?;
        let days = days_since_1970(year, month, day)
            .ok_or_else(|| error!(InvalidArgument, "the calendar has no day {shown}"))?;
        let is_day = input.0.is_empty();
        let (seconds, nanos) = input.time().ok_or_else(malformed)?;
        let offset = input.offset().ok_or_else(|| {
            let rest = Quoted(input.0.trim_ascii());
            error!(InvalidArgument, "{shown} ends in {rest}, not in a zone like Z, UTC or +01:00")
        })?;
        Ok(Self { days, is_day, seconds, nanos, offset })
    }

    pub fn date(&self, text: &[u8]) -> Result<Literal> {
        ensure!(
            (self.seconds, self.nanos, self.offset) == (0, 0, 0),
            InvalidArgument,
            "the date {} has a time of day or a zone; make it a TIMESTAMP",
            Quoted(text)
        );
        Ok(Literal::Date(self.days))
    }

    /// The moment as a literal. It is a wall-clock time if its offset is zero, since in UTC the
    /// wall clock and the instant agree, and otherwise an instant.
    pub fn timestamp(&self) -> Literal {
        let (seconds, nanos) = (self.days * 86_400 + self.seconds - self.offset, self.nanos);
        match self.offset {
            0 => Literal::Timestamp { seconds, nanos },
            _ => Literal::Instant { seconds, nanos },
        }
    }
}

/// A day of the years 0 to 9999 as `2024-01-05`.
pub(in crate::plan) fn date_text(days: i64) -> Option<String> {
    let has_begun =
        |year, month| days_since_1970(year, month, 1).is_some_and(|first| first <= days);
    let latest = 1971 + days.checked_mul(400)?.div_euclid(146_097);
    let year =
        (latest - 2..=latest).rfind(|&year| (0..10_001).contains(&year) && has_begun(year, 1))?;
    let month = (1..=12).rfind(|&month| has_begun(year, month))?;
    let day = days - days_since_1970(year, month, 1)? + 1;
    (year < 10_000).then(|| format!("{year:04}-{month:02}-{day:02}"))
}

fn days_since_1970(year: i64, month: i64, day: i64) -> Option<i64> {
    let is_leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    let lengths = [31, 28 + i64::from(is_leap), 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
    let (before, rest) = lengths.split_at_checked(usize::try_from(month - 1).ok()?)?;
    let past = year - 1;
    let leap_days = past.div_euclid(4) - past.div_euclid(100) + past.div_euclid(400);
    // 719,162 days lie between 0001-01-01 and 1970-01-01.
    (1..=*rest.first()?)
        .contains(&day)
        .then(|| past * 365 + leap_days + before.iter().sum::<i64>() + day - 1 - 719_162)
}

#[derive(Clone, Copy)]
struct Input<'a>(&'a [u8]);

impl<'a> Input<'a> {
    fn one_of(&mut self, bytes: &[u8]) -> Option<u8> {
        let (&first, rest) = self.0.split_first().filter(|(first, _)| bytes.contains(first))?;
        self.0 = rest;
        Some(first)
    }

    fn word(&mut self, word: &str) -> bool {
        let split = self.0.trim_ascii_start().split_at_checked(word.len());
        let found = split.filter(|(start, _)| start.eq_ignore_ascii_case(word.as_bytes()));
        found.map(|(_, rest)| self.0 = rest).is_some()
    }

    fn digits(&mut self, most: usize) -> &'a [u8] {
        let count = self.0.iter().take(most).take_while(|byte| byte.is_ascii_digit()).count();
        let digits;
        (digits, self.0) = self.0.split_at(count);
        digits
    }

    fn number(&mut self, least: usize, most: usize) -> Option<i64> {
        let digits = self.digits(most);
        (digits.len() >= least).then(|| value(digits.iter()))
    }

    fn has_year_last(mut self) -> bool {
        (0..2).all(|_| self.number(1, 2).is_some() && self.one_of(b"-/.").is_some())
            && self.number(2, 4).is_some()
    }

    fn date(&mut self) -> Option<(i64, i64, i64)> {
        let sign = if self.one_of(b"+-") == Some(b'-') { -1 } else { 1 };
        let start = *self;
        let year = self.number(4, 9)?;
        let Some(separator) = self.one_of(b"-/.") else {
            *self = start;
            return Some((sign * self.number(4, 4)?, self.number(2, 2)?, self.number(2, 2)?));
        };
        let month = self.number(1, 2)?;
        self.one_of(&[separator])?;
        Some((sign * year, month, self.number(1, 2)?))
    }

    fn time(&mut self) -> Option<(i64, u32)> {
        let separated = self.one_of(b"Tt ").is_some();
        self.0 = self.0.trim_ascii_start();
        if !self.0.first().is_some_and(u8::is_ascii_digit) {
            return Some((0, 0));
        }
        let mut hour = self.number(1, 2).filter(|_| separated)?;
        let mut field = || self.one_of(b":").map(|_| self.number(2, 2).filter(|&n| n < 60));
        let (minute, second) = (field().unwrap_or(Some(0))?, field());
        let mut nanos = 0;
        if second.is_some() && self.one_of(b".,").is_some() {
            nanos = value(self.digits(9).iter().chain(&[b'0'; 9]).take(9)) as u32;
            self.digits(usize::MAX).iter().all(|&digit| digit == b'0').then_some(())?;
        }
        for (word, start) in [("am", 0), ("pm", 12)] {
            if self.word(word) {
                hour = (1..=12).contains(&hour).then_some(hour % 12 + start)?;
            }
        }
        (hour < 24).then_some((hour * 3600 + minute * 60 + second.unwrap_or(Some(0))?, nanos))
    }

    /// Reads all the rest as a zone.
    fn offset(mut self) -> Option<i64> {
        let _ = self.word("z") || self.word("utc") || self.word("gmt");
        self.0 = self.0.trim_ascii_start();
        if self.0.is_empty() {
            return Some(0);
        }
        let sign = if self.one_of(b"+-")? == b'-' { -1 } else { 1 };
        let hours = self.number(1, 2)?;
        self.one_of(b":");
        let minutes = if self.0.is_empty() { 0 } else { self.number(2, 2)? };
        (self.0.is_empty() && hours <= 18 && minutes < 60)
            .then_some(sign * (hours * 60 + minutes) * 60)
    }
}

fn value<'a>(digits: impl Iterator<Item = &'a u8>) -> i64 {
    digits.fold(0, |value, digit| value * 10 + i64::from(digit - b'0'))
}
