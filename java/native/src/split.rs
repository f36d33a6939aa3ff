//! The native methods that cut a file into splits and describe them. A single split crosses to Java
//! as its wire message.

use std::path::PathBuf;

use orcmeta::Result;
use orcmeta::plan::{Current, Split, SplitOptions, SplitRange, Splits};
use orcmeta::tail::{ContentVersion, Tail};
use orcmeta::wire::SplitPages;
use prost::Message;

use crate::array::Array;
use crate::boundary::{Exclusive, Handle};
use crate::pack::{Packer, Unpacker};
use crate::table::pack_partition;
use crate::table_plan::{pack_ids, pack_rows};

/// Pairs of setting and value; setting 0 is the token.
pub fn split_options(packed: &[u8]) -> Result<SplitOptions> {
    let (mut input, mut options) = (Unpacker(packed), SplitOptions::default());
    while !input.is_empty() {
        match input.number()? {
            0 => options.token = input.bytes()?.to_vec().into(),
            setting => options.set(setting as u32, input.number()?)?,
        }
    }
    Ok(options)
}

from_java! {
    SplitOptions: Array = |env, raw| split_options(&env.read(raw)?);
    Split: Array = |env, raw| Self::decode(&env.read(raw)?);
}

fn pack_range(out: &mut Packer, it: SplitRange) {
    out.numbers([it.first_stripe, it.stripe_count, it.offset, it.length, it.first_row, it.rows]);
}

pub fn described(split: &Split) -> Packer {
    Packer::with(|out| {
        pack_range(out, split.range());
        out.bytes(split.content_version().to_bytes())
            .bytes(split.token())
            .number(split.has_whole_tail())
            .number(split.stripe_in_tail(split.range().first_stripe).unwrap_or_default());
        let scope = split.scope();
        pack_rows(out, split.row_ranges());
        out.optional(scope.and_then(|scope| scope.column_ids.as_deref()), pack_ids);
        pack_partition(out, scope.map_or(&[], |scope| &scope.partition));
        out.number(scope.is_some_and(|scope| scope.is_remainder));
    })
}

natives! {
    fn tailSplits(_, tail: &Tail, stripes: Option<Vec<u64>>, options: SplitOptions) -> Handle {
        Splits::plan(tail, stripes.as_deref(), &options).map(Handle::new)
    }

    fn splitsRanges(_, splits: &Splits) -> Packer {
        Ok(Packer::with(|out| _ = out.list(splits.ranges(), pack_range)))
    }

    fn splitsEncode(_, splits: &Splits, index: u32) -> Vec<u8> {
        splits.get(index as usize)?.encode()
    }

    fn splitsDescribe(_, splits: &Splits, index: u32) -> Packer {
        Ok(described(&splits.get(index as usize)?))
    }

    fn splitsPage(_, splits: &Splits, cursor: Vec<u8>, max_bytes: u32) -> Packer {
        let page = splits.page_at(&cursor, u64::MAX, max_bytes as usize)?;
        let next = Some(&page.next_cursor).filter(|cursor| !cursor.is_empty());
        Ok(Packer::with(|out| _ = out.bytes(page.encode_to_vec()).optional_bytes(next)))
    }

    fn splitsMemory(_, splits: &Splits) -> usize {
        Ok(splits.memory_bytes())
    }

    fn splitDescribe(_, split: Split) -> Packer {
        Ok(described(&split))
    }

    fn splitTailByToken(env, split: Split, token: Vec<u8>) -> Array {
        env.array(&split.file_tail(Current::Token(&token))?)
    }

    fn splitTailByContent(env, split: Split, version: Vec<u8>) -> Array {
        env.array(&split.file_tail(Current::Content(ContentVersion::from_bytes(&version)?))?)
    }

    fn splitTailByTail(env, split: Split, current: &Tail) -> Array {
        env.array(&split.file_tail(Current::Tail(current))?)
    }

    fn splitTailByPath(env, split: Split, path: PathBuf) -> Array {
        env.array(&split.file_tail(Current::Path(&path))?)
    }

    fn splitPagesNew(_) -> Handle {
        Ok(Exclusive::handle(SplitPages::default()))
    }

    fn splitPagesPush(_, pages: &Exclusive<SplitPages>, page: Vec<u8>) -> () {
        pages.get()?.add_encoded(&page)
    }

    fn splitPagesCursor(_, pages: &Exclusive<SplitPages>) -> Option<Vec<u8>> {
        Ok(pages.get()?.next_cursor().map(<[u8]>::to_vec))
    }

    fn splitPagesFinish(_, pages: &Exclusive<SplitPages>) -> Handle {
        pages.get()?.finish().map(Handle::new)
    }
}
