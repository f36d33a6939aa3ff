//! Measures how well a table is clustered on a column: how many files and stripes have bounds that
//! include a given value, and so must be read to look that value up.
//!
//! Statistics do not say which values there are. So values are sampled: each stripe gets a share of
//! the samples by its rows, spread evenly between its bounds.

use std::cmp::Ordering;

use super::{Census, Certainty, Values};
use crate::plan::Literal;
use crate::plan::aggregate::order;

const SAMPLES: usize = 1000;
/// How many of the samples are given one by one.
const SHOWN: usize = 10;
/// The fractional parts of this ratio's multiples spread evenly over 0 to 1, however few of them
/// are taken.
const GOLDEN_RATIO: f64 = 0.618_033_988_749_895;

/// How much the bounds of one column overlap. Each pair has the figure for files and then that for
/// stripes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Clustering {
    /// Those that may hold a value of the column.
    pub zones: [u64; 2],
    /// Those among them without trusted bounds. Every value counts as lying within these.
    pub unbounded: [u64; 2],
    /// How many a sampled value lies within, on average.
    pub average: [f64; 2],
    /// The most that any value lies within.
    pub most: [u64; 2],
    /// Up to ten ascending values that cut the samples into equal shares.
    pub overlaps: Vec<Overlap>,
}

/// One value, and within the bounds of how many files and stripes it lies.
#[derive(Clone, Debug, PartialEq)]
pub struct Overlap {
    pub value: Literal,
    pub zones: [u64; 2],
}

impl Clustering {
    /// Measures the column at `position` of a census that has the figures of stripes.
    pub fn of(census: &Census, position: usize) -> Self {
        let files = census.groups.iter().filter_map(|group| group.figures.get(position));
        // A stripe without bounds of its own lies within those of its file.
        let stripes = files.clone().flat_map(|file| {
            file.stripes.iter().map(|own| match bounds(own) {
                None if may_hold_values(own) => (&file.values, own.count),
                _ => (own, own.count),
            })
        });
        let levels =
            [Level::of(files.map(|file| &file.values)), Level::of(stripes.clone().map(|it| it.0))];
        let mut samples = sample(stripes.collect());
        samples.sort_by(compare);
        let sum = |level: &Level<'_>| samples.iter().map(|value| level.around(value)).sum::<u64>();
        let middles = (0..SHOWN).map(|share| (2 * share + 1) * samples.len() / (2 * SHOWN));
        let overlap = |value: &Literal| Overlap {
            value: value.clone(),
            zones: levels.each_ref().map(|level| level.around(value)),
        };
        let mut overlaps = Vec::from_iter(middles.filter_map(|at| samples.get(at)).map(overlap));
        overlaps.dedup();
        Self {
            zones: levels.each_ref().map(|level| level.mins.len() as u64 + level.unbounded),
            unbounded: levels.each_ref().map(|level| level.unbounded),
            average: levels.each_ref().map(|level| match samples.len() {
                0 => level.unbounded as f64,
                count => sum(level) as f64 / count as f64,
            }),
            most: levels.each_ref().map(|level| {
                level.mins.iter().map(|min| level.around(min)).max().unwrap_or(level.unbounded)
            }),
            overlaps,
        }
    }
}

fn compare(one: &Literal, other: &Literal) -> Ordering {
    order(one, other).unwrap_or(Ordering::Equal)
}

fn may_hold_values(zone: &Values) -> bool {
    zone.min.value != Literal::Null || zone.min.certainty >= Certainty::Partial
}

fn bounds(zone: &Values) -> Option<[&Literal; 2]> {
    let is_trusted = zone.min.certainty.max(zone.max.certainty) <= Certainty::Bound;
    (is_trusted && may_hold_values(zone)).then_some([&zone.min.value, &zone.max.value])
}

/// The bounds of all files, or of all stripes.
#[derive(Default)]
struct Level<'a> {
    /// Both lists are sorted.
    mins: Vec<&'a Literal>,
    maxes: Vec<&'a Literal>,
    unbounded: u64,
}

impl<'a> Level<'a> {
    fn of(zones: impl Iterator<Item = &'a Values>) -> Self {
        let mut this = Self::default();
        for zone in zones.filter(|zone| may_hold_values(zone)) {
            match bounds(zone) {
                Some([min, max]) => {
                    this.mins.push(min);
                    this.maxes.push(max);
                }
                None => this.unbounded += 1,
            }
        }
        this.mins.sort_by(|one, other| compare(one, other));
        this.maxes.sort_by(|one, other| compare(one, other));
        this
    }

    /// How many zones may hold `value`: those that begin by it, less those that end before it.
    fn around(&self, value: &Literal) -> u64 {
        let begun = self.mins.partition_point(|min| compare(min, value).is_le());
        let ended = self.maxes.partition_point(|max| compare(max, value).is_lt());
        begun.saturating_sub(ended) as u64 + self.unbounded
    }
}

/// Values within the bounds of `stripes`, each of which comes with its number of values.
fn sample(stripes: Vec<(&Values, u64)>) -> Vec<Literal> {
    let bounded = stripes.iter().filter_map(|&(zone, count)| Some((bounds(zone)?, count.max(1))));
    let total: f64 = bounded.clone().map(|(_, count)| count as f64).sum();
    let (mut samples, mut passed) = (Vec::new(), 0.0);
    for ([min, max], count) in bounded {
        passed += count as f64;
        for number in samples.len()..(passed / total * SAMPLES as f64).round() as usize {
            let value = between(min, max, (number as f64 * GOLDEN_RATIO).fract());
            let is_within = |it: &Literal| {
                order(min, it).is_some_and(Ordering::is_le) && compare(it, max).is_le()
            };
            samples.push(value.filter(is_within).unwrap_or_else(|| min.clone()));
        }
    }
    samples
}

/// A round value about `share` of the way from `low` to `high`.
fn between(low: &Literal, high: &Literal, share: f64) -> Option<Literal> {
    use Literal::*;
    let whole = |low: i128, high: i128| {
        low.saturating_add(((high.saturating_sub(low) as f64 + 1.0) * share) as i128)
    };
    let short = |low: i64, high: i64| whole(low.into(), high.into()) as i64;
    Some(match (low, high) {
        (&Boolean(low), &Boolean(high)) => Boolean(if share < 0.5 { low } else { high }),
        (&Integer(low), &Integer(high)) => Integer(short(low, high)),
        (&Date(low), &Date(high)) => Date(short(low, high)),
        (&Float(low), &Float(high)) => Float(low + (high - low) * share as f32),
        (&Double(low), &Double(high)) => Double(low + (high - low) * share),
        (&Decimal { unscaled: low, scale }, &Decimal { unscaled: high, .. }) => {
            Decimal { unscaled: whole(low, high), scale }
        }
        (&Timestamp { seconds: low, .. }, &Timestamp { seconds: high, .. }) => {
            Timestamp { seconds: short(low, high), nanos: 0 }
        }
        (&Instant { seconds: low, .. }, &Instant { seconds: high, .. }) => {
            Instant { seconds: short(low, high), nanos: 0 }
        }
        // What both begin with, and then a character between the first two that differ.
        (String(low), String(high)) => {
            let (low, high) = (str::from_utf8(low).ok()?, str::from_utf8(high).ok()?);
            let ((at, one), other) =
                low.char_indices().zip(high.chars()).find(|((_, one), other)| one != other)?;
            let middle = char::from_u32(short(one as i64, other as i64) as u32)?;
            String(format!("{}{middle}", &low[..at]).into())
        }
        _ => return None,
    })
}
