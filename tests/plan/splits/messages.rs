//! Splits as messages and pages.

use orcmeta::plan::{Current, Split, SplitOptions, Splits};
use orcmeta::tail::{Options, Tail};
use orcmeta::wire::SplitPages;
use orcmeta::{Status, proto};
use prost::Message;
use xxhash_rust::xxh3::xxh3_64;

use super::cut;
use crate::common;

fn sample() -> Vec<u8> {
    cut(&common::open("block_padding"), 2).get(1).unwrap().encode().unwrap()
}

/// `body` and its checksum, as split.proto describes it.
fn sealed(mut body: Vec<u8>) -> Vec<u8> {
    let checksum = xxh3_64(&body);
    body.push(15 << 3 | 1);
    body.extend(checksum.to_le_bytes());
    body
}

fn edited(edit: impl FnOnce(&mut proto::Split)) -> orcmeta::Result<Split> {
    let mut message = proto::Split { checksum: None, ..Message::decode(&sample()[..]).unwrap() };
    edit(&mut message);
    Split::decode(&sealed(message.encode_to_vec()))
}

fn pages(splits: &Splits, max_splits: u64, max_bytes: usize) -> Vec<proto::SplitPage> {
    let mut pages = vec![splits.page_at(&[], max_splits, max_bytes).unwrap()];
    while let Some(last) = pages.last().filter(|page| !page.next_cursor.is_empty()) {
        pages.push(splits.page_at(&last.next_cursor, max_splits, max_bytes).unwrap());
    }
    pages
}

#[test]
fn a_split_that_is_cut_or_has_a_flipped_bit_is_refused() {
    let whole = sample();
    assert!(whole.len() < 400, "{}", whole.len());
    for index in 0..whole.len() {
        assert_eq!(Split::decode(&whole[..index]).unwrap_err().status(), Status::Corrupt);
        let mut damaged = whole.clone();
        damaged[index] ^= 1 << (index % 8);
        assert_eq!(Split::decode(&damaged).unwrap_err().status(), Status::Corrupt);
    }
}

#[test]
fn nonsense_under_a_right_checksum_is_refused_or_stays_inside_the_file() {
    let whole = sample();
    for bit in 0..(whole.len() - 9) * 8 {
        let mut body = whole[..whole.len() - 9].to_vec();
        body[bit / 8] ^= 1 << (bit % 8);
        if let Ok(split) = Split::decode(&sealed(body)) {
            let (range, version) = (split.range(), split.content_version());
            assert!(range.offset + range.length < version.file_length, "bit {bit}");
        }
    }
}

#[test]
fn a_range_that_is_not_what_the_tail_says_is_refused() {
    let edits: [fn(&mut proto::SplitRun); 8] = [
        |run| run.offset = 0,
        |run| run.offset = run.offset.swap_bytes(),
        |run| run.length += 1,
        |run| run.first_row = 0,
        |run| run.rows -= 1,
        |run| run.stripe_count = 1,
        |run| run.first_stripe = u64::MAX,
        |run| run.own_tail.clear(),
    ];
    for (index, edit) in edits.into_iter().enumerate() {
        let error = edited(|split| edit(split.run.as_mut().unwrap())).unwrap_err();
        assert_eq!(error.status(), Status::BadOffset, "edit {index}");
    }
}

#[test]
fn a_later_version_is_refused_and_later_fields_are_ignored() {
    let error = edited(|split| split.schema_version = 2).unwrap_err();
    assert!(error.status() == Status::Unsupported && error.reason().contains("schema_version 2"));
    let whole = sample();
    let longer = [&whole[..whole.len() - 9], &common::craft::field(14, b"later")].concat();
    assert_eq!(Split::decode(&sealed(longer)).unwrap(), Split::decode(&whole).unwrap());
}

#[test]
fn a_split_stored_by_the_first_release_still_opens() {
    let split = Split::decode(include_bytes!("version-1.split")).unwrap();
    assert_eq!(
        (split.range().first_row, split.range().rows, split.token()),
        (200, 200, &b"v1"[..])
    );
    let tail = common::open("block_padding");
    split.file_tail(Current::Token(b"v1")).unwrap();
    split.file_tail(Current::Content(tail.content_version())).unwrap();
    // It leaves stripes out and names no statistics, so an equal footer does not show it to be current.
    let error = split.file_tail(Current::Path(&common::data("block_padding"))).unwrap_err();
    assert!(error.status() == Status::Changed && error.reason().contains("plan it again"));
}

#[test]
fn the_shared_and_own_tails_merge_into_the_one_that_is_handed_over() {
    let message = proto::Split::decode(&sample()[..]).unwrap();
    let joined = [message.shared_tail, message.run.unwrap().own_tail].concat();
    let handed = Split::decode(&sample()).unwrap().file_tail(Current::Token(b"v1")).unwrap();
    let merged = Tail::from_file_tail(&joined, &Options::default()).unwrap();
    assert_eq!(merged.file_tail().unwrap(), handed);
}

#[test]
fn pages_stay_within_their_bounds_whatever_the_size_of_the_schema() {
    for name in ["wide_2000_columns", "stripes_1000", "encrypted_columns", "zero_rows"] {
        for (max_splits, max_bytes, whole_tail) in
            [(u64::MAX, 500, false), (7, 4096, true), (1, usize::MAX, false)]
        {
            let options = SplitOptions { max_stripes: 3, whole_tail, ..Default::default() };
            let splits = Splits::plan(&common::open(name), None, &options).unwrap();
            let mut received = SplitPages::default();
            for page in pages(&splits, max_splits, max_bytes) {
                assert!(page.encoded_len() <= max_bytes && page.runs.len() as u64 <= max_splits);
                assert_eq!(received.finish().unwrap_err().status(), Status::Incomplete);
                received.add_encoded(&page.encode_to_vec()).unwrap();
            }
            assert_eq!((received.next_cursor(), received.finish().unwrap()), (None, splits));
        }
    }
}

#[test]
fn a_split_too_large_for_a_page_names_the_limit() {
    let splits = cut(&common::open("stripes_1000"), 1000);
    let cursor = splits.page_at(&[], 10, 1000).unwrap().next_cursor;
    let error = splits.page_at(&cursor, 10, 1000).unwrap_err();
    assert!(error.status() == Status::LimitExceeded && error.reason().contains("1000"));
}

#[test]
fn only_the_same_plan_of_the_same_content_continues_a_cursor() {
    let splits = cut(&common::open("codec_none"), 1);
    let all = pages(&splits, 1, 4096);
    let copy =
        Tail::from_file_tail(&common::open("codec_none").file_tail().unwrap(), &Options::default());
    let replica = cut(&copy.unwrap(), 1);
    let mut received = SplitPages::default();
    received.add(&all[0]).unwrap();
    assert_eq!(received.add(&all[2]).unwrap_err().status(), Status::InvalidArgument);

    let fewer = Splits::plan(&common::open("codec_none"), Some(&[0, 2]), &Default::default());
    for other in [cut(&common::open("codec_zlib"), 1), fewer.unwrap()] {
        let error = other.page_at(&all[0].next_cursor, 1, 4096).unwrap_err();
        assert_eq!(error.status(), Status::Changed);
        assert_eq!(received.add(&pages(&other, 1, 4096)[1]).unwrap_err().status(), Status::Changed);
    }
    while let Some(cursor) = received.next_cursor() {
        received.add(&replica.page_at(cursor, 2, 4096).unwrap()).unwrap();
    }
    assert_eq!(received.finish().unwrap(), splits);
}
