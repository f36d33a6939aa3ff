//! The piece that holds what a plan needs of a page's files once they have survived their
//! statistics: enough of each tail to make splits, and where its Bloom filters are.

use bytes::Bytes;

use super::encoding::{Input, Numbers, Output, Texts, at_most, running_totals};
use super::filters::{MAX_SLAB_FILTERS, Placed, Slab};
use super::root::Page;
use crate::memory::collected;
use crate::orc::Footer;
use crate::plan::split::without;
use crate::tail::{ContentVersion, Options, Tail};
use crate::{Result, ensure};

/// The most runs of Bloom filters in a page.
pub(super) const MAX_PAGE_RUNS: usize = 1 << 20;

/// One file's tail, less its types, statistics and user metadata.
#[derive(Clone)]
pub(super) struct StoredTail {
    /// The content version of the real file. The tail that [`StoredTail::open`] rebuilds has a
    /// different one.
    pub(super) content: ContentVersion,
    pub(super) statistics_digest: u128,
    postscript: Bytes,
    footer: Bytes,
}

impl StoredTail {
    pub(super) fn of(tail: &Tail) -> Result<Self> {
        let dropped = [Footer::TYPES, Footer::USER_METADATA, Footer::STATISTICS];
        Ok(Self {
            content: tail.content_version(),
            statistics_digest: tail.statistics_digest()?,
            postscript: crate::memory::copied(tail.postscript_bytes())?,
            footer: without(tail.footer_bytes(), &dropped)?.into(),
        })
    }

    pub(super) fn len(&self) -> usize {
        self.postscript.len() + self.footer.len()
    }

    /// A tail with the file's summary, schema and stripes.
    pub(super) fn open(&self, types: &[u8], options: &Options) -> Result<Tail> {
        let mut footer = Output::default();
        [types, &self.footer].into_iter().try_for_each(|fields| footer.raw(fields))?;
        let (postscript, length) = (self.postscript.clone(), self.content.file_length);
        Tail::from_parts(postscript, self.postscript.len() as u64, footer.0.into(), length, options)
    }
}

pub(super) struct Footers {
    hashes: [Numbers; 4],
    postscripts: Texts,
    footers: Texts,
    /// Where each file's runs of filters start in `runs`, and then their number.
    first_runs: Vec<u32>,
    runs: [Numbers; 4],
}

impl Footers {
    pub(super) fn encode(files: &[(&StoredTail, &[Placed])]) -> Result<Output> {
        let (mut out, tails) = (Output::default(), files.iter().map(|file| file.0));
        for shift in [0, 64] {
            out.numbers(tails.clone().map(|tail| (tail.content.hash >> shift) as u64))?;
        }
        for shift in [0, 64] {
            out.numbers(tails.clone().map(|tail| (tail.statistics_digest >> shift) as u64))?;
        }
        out.texts(tails.clone().map(|tail| &tail.postscript[..]))?;
        out.texts(tails.map(|tail| &tail.footer[..]))?;
        out.numbers(files.iter().map(|file| file.1.len() as u64))?;
        for field in 0..4 {
            out.numbers(files.iter().flat_map(|file| file.1).map(|run| {
                [run.stripe, run.slab, run.filters.start, run.filters.len()][field] as u64
            }))?;
        }
        Ok(out)
    }

    pub(super) fn decode(piece: Bytes, page: &Page) -> Result<Self> {
        let mut input = Input(piece);
        let hashes = input.lists(page.files)?;
        let (postscripts, footers) = (input.texts(page.files)?, input.texts(page.files)?);
        let counts = input.numbers(page.files)?;
        let first_runs = running_totals(&counts, MAX_PAGE_RUNS as u64, "runs of filters")?;
        let runs = input.lists(first_runs[page.files] as usize)?;
        Ok(Self { hashes, postscripts, footers, first_runs, runs })
    }

    pub(super) fn tail(&self, slot: usize, file_length: u64) -> StoredTail {
        let [hash, statistics_digest] = [0, 2].map(|low| {
            u128::from(self.hashes[low + 1].get(slot)) << 64
                | u128::from(self.hashes[low].get(slot))
        });
        StoredTail {
            content: ContentVersion { file_length, hash },
            statistics_digest,
            postscript: self.postscripts.get(slot),
            footer: self.footers.get(slot),
        }
    }

    /// Where the filters of the file in `slot` lie among the segment's `slabs`.
    pub(super) fn runs(&self, slot: usize, slabs: &[Slab]) -> Result<Vec<Placed>> {
        let runs = self.first_runs[slot] as usize..self.first_runs[slot + 1] as usize;
        let runs = runs.map(|run| self.runs.each_ref().map(|list| list.get(run)));
        let place = |[stripe, slab, first, count]: [u64; 4]| {
            let end = at_most(first.saturating_add(count), MAX_SLAB_FILTERS, "filters")?;
            let holds =
                count > 0 && slabs.get(slab as usize).is_some_and(|slab| end <= slab.filters);
            ensure!(holds, BadOffset, "slab {slab} has no filter {end}");
            Ok(Placed {
                stripe: stripe as usize,
                slab: slab as usize,
                filters: first as usize..end,
            })
        };
        collected(runs.map(place))
    }
}
