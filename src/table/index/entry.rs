//! Which file an entry of the index describes, and whether a listed file is still that one.

use bytes::Bytes;
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use super::encoding::{Input, Numbers, Output, running_totals};
use super::root::{MAX_PAGE_STRIPES, Page};
use crate::memory::{Gather, zeroed};
use crate::source::FileIdentity;
use crate::table::listing::ListedFile;
use crate::{Result, ensure};

const MILLISECOND: i64 = 1_000_000;
const SECOND: i64 = 1_000_000_000;

/// What a listing said of one file.
#[derive(Clone, Copy, Debug)]
pub(super) struct Entry {
    /// See [`key`].
    key: u128,
    length: u64,
    /// What shows the file to be unchanged, as far as the listing gave it: the token's hash, the
    /// mtime, the ctime and the inode.
    signs: [Option<u64>; 4],
}

/// The hash of a file's path within its `table`, so that a table can be named in several ways. A
/// file that lies elsewhere goes by its whole path, marked by a zero byte before it.
#[inline]
fn key(table: &[u8], path: &[u8]) -> u128 {
    let table = table.strip_suffix(b"/").unwrap_or(table);
    match path.strip_prefix(table).and_then(|rest| rest.strip_prefix(b"/")) {
        Some(within) => xxh3_128(within),
        None => xxh3_128(&[b"\0", path].concat()),
    }
}

#[inline]
fn signs(file: &ListedFile) -> [Option<u64>; 4] {
    // Some S3 clients keep the quotes around an ETag, and some drop them.
    let token = match &file.token[..] {
        [b'"', token @ .., b'"'] | token => token,
    };
    [
        (!token.is_empty()).then(|| xxh3_64(token)),
        file.modified_nanos.map(|nanos| nanos as u64),
        file.changed_nanos.map(|nanos| nanos as u64),
        file.node.map(|(_, inode)| inode),
    ]
}

/// Whether two listed times are the same, allowing for Hadoop's listings, which cut times to
/// milliseconds.
#[inline]
fn is_same_time(one: u64, other: u64) -> bool {
    let cut = |nanos: u64| (nanos as i64).div_euclid(MILLISECOND).wrapping_mul(MILLISECOND) as u64;
    one == other || cut(one) == other || one == cut(other)
}

impl Entry {
    /// `None` if no later listing could show the file to be unchanged.
    pub(super) fn of(table: &[u8], file: &ListedFile) -> Option<Self> {
        let entry = Self { key: key(table, &file.path), length: file.length, signs: signs(file) };
        entry.describes(file).then_some(entry)
    }

    /// Whether `file`, which has this entry's path, is unchanged: all that both know of it agrees,
    /// and that includes a token or a time.
    #[inline]
    fn describes(&self, file: &ListedFile) -> bool {
        let now = signs(file);
        let both = |sign: usize| self.signs[sign].zip(now[sign]);
        let token = both(0).map(|(then, now)| then == now);
        let [modified, changed] = [1, 2].map(|sign| both(sign).map(|(a, b)| is_same_time(a, b)));
        self.length == file.length
            && !file.is_growing
            && token.or(modified).or(changed).is_some()
            && ![token, modified, changed].contains(&Some(false))
            && both(3).is_none_or(|(then, now)| then == now)
    }
}

/// Sleeps until any further write to one of `files` must change its times. Those advance in ticks,
/// so a file that was read within the tick of its last write could be overwritten unnoticed.
pub(super) fn wait_until_settled<'a>(files: impl Iterator<Item = &'a ListedFile> + Clone) {
    // A clock of whole seconds has the longer tick, so its newest file is waited for separately.
    for whole_seconds in [true, false] {
        let untagged = files.clone().filter(|file| file.token.is_empty());
        let times = untagged.filter_map(|file| file.changed_nanos.or(file.modified_nanos));
        if let Some(newest) = times.filter(|time| (time % SECOND == 0) == whole_seconds).max() {
            let (changed_nanos, modified_nanos) = (newest.into(), newest.into());
            FileIdentity { device: 0, inode: 0, size: 0, modified_nanos, changed_nanos }
                .wait_until_settled();
        }
    }
}

/// The piece of a page that says which files it holds.
pub(super) struct Entries {
    lists: [Numbers; 8],
    pub(super) rows: Vec<u64>,
    /// Where each file's stripes start among those of the page, and then their number.
    pub(super) first_stripes: Vec<u32>,
}

impl Entries {
    /// `files` has each file's entry, rows and number of stripes.
    pub(super) fn encode(files: &[(Entry, u64, u64)]) -> Result<Output> {
        let (mut out, entries) = (Output::default(), files.iter().map(|file| &file.0));
        out.numbers(entries.clone().map(|entry| entry.key as u64))?;
        out.numbers(entries.clone().map(|entry| (entry.key >> 64) as u64))?;
        out.numbers(entries.clone().map(|entry| entry.length))?;
        out.numbers(entries.clone().map(|entry| {
            entry.signs.iter().rev().fold(0, |known, sign| known << 1 | u64::from(sign.is_some()))
        }))?;
        for sign in 0..4 {
            out.numbers(entries.clone().map(|entry| entry.signs[sign].unwrap_or(0)))?;
        }
        out.numbers(files.iter().map(|file| file.1))?;
        out.numbers(files.iter().map(|file| file.2))?;
        Ok(out)
    }

    pub(super) fn decode(piece: Bytes, page: &Page) -> Result<Self> {
        let mut input = Input(piece);
        let (lists, [rows, stripes]) = (input.lists(page.files)?, input.lists(page.files)?);
        let rows = rows.iter().try_vec()?;
        ensure!(rows.iter().all(|&rows| rows <= i64::MAX as u64), BadOffset, "too many rows");
        let first_stripes = running_totals(&stripes, MAX_PAGE_STRIPES as u64, "stripes")?;
        let stripes = first_stripes[page.files] as usize;
        ensure!(stripes == page.stripes, Corrupt, "{stripes} stripes instead of {}", page.stripes);
        Ok(Self { lists, rows, first_stripes })
    }

    #[inline]
    pub(super) fn get(&self, slot: usize) -> Entry {
        let [low, high, length, known, signs @ ..] = &self.lists;
        let known = known.get(slot);
        Entry {
            key: u128::from(high.get(slot)) << 64 | u128::from(low.get(slot)),
            length: length.get(slot),
            signs: std::array::from_fn(|at| (known >> at & 1 == 1).then(|| signs[at].get(slot))),
        }
    }
}

/// Finds the listed file that each entry describes.
///
/// Entries nearly always come in the order of the listing, so the file after the last match is
/// tried first. A hash table of the listing is only built when that fails.
pub(super) struct Matcher<'a> {
    table: &'a [u8],
    files: &'a [ListedFile],
    next: usize,
    /// A hash table with open addressing. A used place holds bits 32 to 63 of a file's key, and the
    /// file's number plus one.
    places: Vec<(u32, u32)>,
    /// For each file, whether an entry has been matched with it.
    pub(super) is_matched: Vec<bool>,
}

impl<'a> Matcher<'a> {
    pub(super) fn new(table: &'a [u8], files: &'a [ListedFile]) -> Result<Self> {
        let is_matched = zeroed(files.len() as u64)?;
        Ok(Self { table, files, next: 0, places: Vec::new(), is_matched })
    }

    /// The number of the file that `entry` describes, unless an earlier entry has taken it.
    #[inline]
    pub(super) fn take(&mut self, entry: &Entry) -> Result<Option<u32>> {
        let found = match self.has_key(self.next, entry.key) {
            true => Some(self.next),
            false => self.look_up(entry.key)?,
        };
        let Some(number) = found else { return Ok(None) };
        self.next = number + 1;
        let is_taken = !self.is_matched[number] && entry.describes(&self.files[number]);
        self.is_matched[number] |= is_taken;
        Ok(is_taken.then_some(number as u32))
    }

    #[inline]
    fn has_key(&self, number: usize, wanted: u128) -> bool {
        self.files.get(number).is_some_and(|file| key(self.table, &file.path) == wanted)
    }

    fn look_up(&mut self, wanted: u128) -> Result<Option<usize>> {
        let size = (2 * self.files.len()).next_power_of_two().max(2);
        let probe = |key: u128| (key as usize % size..).map(move |place| place & (size - 1));
        if self.places.is_empty() {
            self.places = zeroed(size as u64)?;
            for (number, file) in (1..).zip(self.files) {
                let key = key(self.table, &file.path);
                if let Some(free) = probe(key).find(|&place| self.places[place].1 == 0) {
                    self.places[free] = ((key >> 32) as u32, number);
                }
            }
        }
        let used = probe(wanted).map(|place| self.places[place]).take_while(|place| place.1 != 0);
        let alike = used.filter(|place| place.0 == (wanted >> 32) as u32);
        Ok(alike.map(|place| place.1 as usize - 1).find(|&number| self.has_key(number, wanted)))
    }
}
