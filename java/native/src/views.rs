//! The native methods that cut a tail's views into pages, and join such pages again.

use std::sync::OnceLock;

use orcmeta::Result;
use orcmeta::tail::{Options, Schema, Tail};
use orcmeta::wire::{Form, Joiner, Pager, View};

use crate::array::Array;
use crate::boundary::{Exclusive, Handle};
use crate::pack::{Packer, Unpacker};
use crate::tail::pack_summary;

fn view(mut input: Unpacker<'_>, columns: Option<Vec<u32>>) -> Result<View> {
    let (kind, start, max) = (input.number()?, input.number()?, input.number()?);
    let form = if input.number()? == 0 { Form::Trusted } else { Form::Stored };
    Ok(match kind {
        0 => View::Summary,
        1 => View::Schema,
        2 => View::Stripes { start, max },
        3 => View::FileStatistics { columns, form },
        4 => View::StripeStatistics { columns, form, start, max },
        _ => View::UserMetadata { start, max },
    })
}

/// A joiner, and its schema once that has been built.
pub struct Joined {
    pub pages: Exclusive<Joiner>,
    schema: OnceLock<Schema>,
}

impl Joined {
    fn handle(joiner: Joiner) -> Handle {
        Handle::new(Self { pages: Exclusive::new(joiner), schema: OnceLock::new() })
    }

    pub fn schema(&self) -> Result<&Schema> {
        if let Some(schema) = self.schema.get() {
            return Ok(schema);
        }
        let schema = self.pages.get()?.schema()?;
        Ok(self.schema.get_or_init(|| schema))
    }
}

natives! {
    fn pagerNew(_, tail: &Tail, packed: Vec<u8>, columns: Option<Vec<u32>>, cursor: Vec<u8>) -> Handle {
        Pager::new(tail, view(Unpacker(&packed), columns)?, &cursor).map(Exclusive::handle)
    }

    fn pagerNext(env, pager: &Exclusive<Pager>, max_bytes: u32) -> Option<Array> {
        pager.get()?.next_page(max_bytes as usize)?.map(|page| env.array(&page)).transpose()
    }

    fn pagerCursor(_, pager: &Exclusive<Pager>) -> Option<Vec<u8>> {
        let pager = pager.get()?;
        Ok((!pager.is_finished()).then(|| pager.next_cursor().to_vec()))
    }

    fn pagerMemory(_, pager: &Exclusive<Pager>) -> usize {
        Ok(pager.get()?.memory_bytes())
    }

    fn joinerNew(_, options: Options) -> Handle {
        Ok(Joined::handle(Joiner::new(&options)))
    }

    fn joinerOfPage(_, page: Vec<u8>, options: Options) -> Handle {
        Joiner::of_page(&page, &options).map(Joined::handle)
    }

    fn joinerPush(_, joiner: &Joined, page: Vec<u8>) -> () {
        joiner.pages.get()?.push(&page)
    }

    fn joinerCursor(_, joiner: &Joined) -> Option<Vec<u8>> {
        let joiner = joiner.pages.get()?;
        Ok((!joiner.is_complete()).then(|| joiner.next_cursor().to_vec()))
    }

    fn joinerContentVersion(_, joiner: &Joined) -> Option<Vec<u8>> {
        Ok(joiner.pages.get()?.content_version().map(|version| version.to_bytes().to_vec()))
    }

    fn joinerItems(_, joiner: &Joined) -> Packer {
        let items = joiner.pages.get()?.items();
        Ok(Packer::with(|out| _ = out.numbers([items.start, items.end])))
    }

    fn joinerSummary(_, joiner: &Joined) -> Packer {
        let summary = joiner.pages.get()?.summary()?;
        Ok(Packer::with(|out| pack_summary(out, &summary)))
    }

    fn joinerUserMetadata(_, joiner: &Joined) -> Packer {
        let metadata = joiner.pages.get()?.user_metadata()?;
        Ok(Packer::with(|out| _ = out.pairs(metadata.items(0))))
    }

    fn joinerStatistics(_, joiner: &Joined) -> Handle {
        joiner.pages.get()?.statistics().map(Handle::new)
    }

    fn joinerStoredStatistics(_, joiner: &Joined) -> Handle {
        joiner.pages.get()?.stored_statistics().map(Handle::new)
    }

    fn joinerMemory(_, joiner: &Joined) -> usize {
        Ok(joiner.pages.get()?.memory_bytes())
    }
}
