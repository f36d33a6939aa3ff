//! What is checked of every page, whatever its view, and how a bad number is reported.

use std::fmt::Display;
use std::ops::RangeInclusive;

use super::page::{Body, Head, Page};
use super::{Kind, Place, summary};
use crate::tail::{ContentVersion, Options};
use crate::{Result, ensure, error};

/// The largest offset, length or row count.
pub(super) const LARGEST: u64 = i64::MAX as u64;

pub(super) fn swap_hint(swapped_is_valid: bool) -> &'static str {
    match swapped_is_valid {
        true => "; with its bytes swapped it would be valid, so check the sender's byte order",
        false => "",
    }
}

/// Refuses an offset, length or count outside `range`, naming its field.
#[inline]
pub(super) fn bounded(field: impl Display, value: u64, range: RangeInclusive<u64>) -> Result<u64> {
    if range.contains(&value) {
        return Ok(value);
    }
    let hint = swap_hint(range.contains(&value.swap_bytes()));
    let (least, most) = range.into_inner();
    let signed = if value > LARGEST { format!(" ({} if signed)", value as i64) } else { "".into() };
    let allowed = if least == most { least.to_string() } else { format!("{least} to {most}") };
    Err(error!(BadOffset, "{field} is {value}{signed} and must be {allowed}{hint}"))
}

/// Refuses a declared size past the option called `limit_name`.
pub(super) fn limited(field: impl Display, value: u64, limit: u64, limit_name: &str) -> Result<()> {
    bounded(&field, value, 0..=LARGEST)?;
    let hint = swap_hint(value.swap_bytes() <= limit);
    ensure!(
        value <= limit,
        LimitExceeded,
        "{field} is {value}, more than {limit_name}, {limit}{hint}"
    );
    Ok(())
}

/// Refuses lists, given by name and length, that do not all have `expected` elements.
pub(super) fn lengths(expected: u64, lists: &[(&str, usize)]) -> Result<()> {
    for &(field, length) in lists {
        ensure!(
            length as u64 == expected,
            Corrupt,
            "{field} has {length} elements, not {expected}"
        );
    }
    Ok(())
}

/// What checking a page finds out.
pub(super) struct Checked {
    pub version: ContentVersion,
    pub begins: Place,
    pub after: Place,
}

/// Checks all that can be known from one page alone.
pub(super) fn page(Page { head, body }: &Page<'_>, options: &Options) -> Result<Checked> {
    let Head { kind, view_start, view_end, start, count, .. } = *head;
    let version = ContentVersion::from_bytes(head.content_version)
        .map_err(|cause| error!(Corrupt, "content_version: {cause}"))?;
    let file_length = bounded("the length in content_version", version.file_length, 1..=LARGEST)?;
    let digest_bytes = if kind == Kind::StripeStatistics { 16 } else { 0 };
    lengths(digest_bytes, &[("statistics_digest", head.statistics_digest.len())])?;

    match kind {
        Kind::Summary | Kind::FileStatistics => _ = bounded("view_end", view_end, 1..=1)?,
        Kind::Schema | Kind::UserMetadata => {
            limited("view_end", view_end, options.max_columns.min(u32::MAX.into()), "max_columns")?
        }
        Kind::Stripes | Kind::StripeStatistics => {
            limited("view_end", view_end, options.max_stripes, "max_stripes")?
        }
    }
    let ranged = matches!(kind, Kind::Stripes | Kind::StripeStatistics | Kind::UserMetadata);
    bounded("view_start", view_start, 0..=if ranged { view_end } else { 0 })?;
    let least = u64::from(view_start < view_end);
    bounded("start", start, view_start..=view_end - least)?;
    bounded("count", count, least..=view_end - start)?;

    let whole_items = (Place::before(start), Place::before(start + count));
    let (begins, after) = match body {
        Body::Summary(view) => summary::check(view, file_length, options).map(|()| whole_items),
        Body::Schema(view) => view.check(head).map(|()| whole_items),
        Body::Stripes(view) => view.check(head, file_length).map(|()| whole_items),
        Body::Statistics(view) => view.check(head, options),
        Body::UserMetadata(view) => view.check(head, options),
    }?;
    Ok(Checked { version, begins, after })
}
