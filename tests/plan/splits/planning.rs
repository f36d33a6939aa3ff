//! How stripes are grouped, and what each split's tail holds.

use bytes::Bytes;
use orcmeta::Status;
use orcmeta::orc::messages::{FileTail, Footer, PostScript, Type};
use orcmeta::plan::{Current, Split, SplitOptions, Splits};
use orcmeta::tail::{Options, Tail};
use prost::Message;

use super::cut;
use crate::common::{self, craft, craft::Craft};

fn parts(split: &Split) -> (FileTail, PostScript, Footer) {
    let current = Current::Content(split.content_version());
    let tail = FileTail::decode(split.file_tail(current).unwrap()).unwrap();
    let postscript = PostScript::decode(tail.postscript.clone().unwrap()).unwrap();
    let footer = Footer::decode(tail.footer.clone().unwrap()).unwrap();
    (tail, postscript, footer)
}

fn runs(tail: &Tail, stripes: Option<&[u64]>, target_bytes: u64) -> Vec<(u64, u64)> {
    let splits = Splits::plan(tail, stripes, &SplitOptions { target_bytes, ..Default::default() });
    splits.unwrap().ranges().map(|range| (range.first_stripe, range.stripe_count)).collect()
}

#[test]
fn corpus_splits_hold_the_stripes_and_rows_that_orc_java_lists() {
    for path in common::corpus() {
        let (tail, expected) =
            (Tail::open_path(&path, &Options::default()).unwrap(), common::expected(&path));
        let chunks = expected["stripes"].as_array().unwrap().chunks(3);
        let (splits, mut first_row) = (cut(&tail, 3), 0);
        assert_eq!(splits.len(), chunks.len(), "{path:?}");
        for (split, stripes) in splits.iter().zip(chunks) {
            let column = |key| stripes.iter().map(move |stripe| stripe[key].as_u64().unwrap());
            let end = ["offset", "index_length", "data_length", "footer_length"]
                .map(|key| column(key).next_back().unwrap());
            let range = split.range();
            assert_eq!(Some(range.offset), column("offset").next(), "{path:?}");
            assert_eq!(range.offset + range.length, end.iter().sum::<u64>(), "{path:?}");
            assert_eq!((range.first_row, range.rows), (first_row, column("rows").sum()));
            assert_eq!(Split::decode(&split.encode().unwrap()).unwrap(), split, "{path:?}");

            let (file_tail, postscript, footer) = parts(&split);
            assert_eq!(file_tail.file_length, expected["file_length"].as_u64());
            assert_eq!(split.has_whole_tail(), tail.schema().unwrap().is_acid());
            if !split.has_whole_tail() {
                let filler = (first_row > 0).then_some((0, first_row));
                let listed =
                    footer.stripes.iter().map(|entry| (entry.offset(), entry.number_of_rows()));
                assert!(listed.eq(filler.into_iter().chain(column("offset").zip(column("rows")))));
                assert_eq!(footer.number_of_rows, Some(first_row + range.rows));
                assert_eq!(postscript.metadata_length, Some(0));
                assert!(footer.statistics.is_empty() && footer.metadata.is_empty());
            }
            let whole = Footer::decode(tail.footer_bytes().clone()).unwrap();
            let kept = |footer: Footer| {
                let Footer { types, row_index_stride, writer, encryption, calendar, .. } = footer;
                (types, row_index_stride, writer, encryption, calendar, footer.software_version)
            };
            assert_eq!(kept(footer), kept(whole), "{path:?}");
            first_row += range.rows;
        }
    }
}

#[test]
fn a_split_ends_at_a_gap_or_before_it_passes_the_target() {
    let tail = common::open("block_padding");
    let stripes = tail.stripes(0, 4).unwrap();
    let two = stripes[1].end() - stripes[0].offset;
    assert_eq!(runs(&tail, None, u64::MAX), [(0, 4)]);
    assert_eq!(runs(&tail, None, 0), [(0, 1), (1, 1), (2, 1), (3, 1)]);
    assert_eq!(runs(&tail, Some(&[0, 1, 2]), two), [(0, 2), (2, 1)]);
    assert_eq!(runs(&tail, Some(&[0, 1]), two - 1), [(0, 1), (1, 1)]);
    assert_eq!(runs(&tail, Some(&[0, 2, 3]), u64::MAX), [(0, 1), (2, 2)]);
    assert_eq!(runs(&tail, Some(&[]), u64::MAX), []);
}

#[test]
fn splits_cover_exactly_the_chosen_stripes() {
    let (tail, mut random) = (common::open("stripes_1000"), fastrand::Rng::with_seed(3));
    for one_in in [1, 2, 10, 70, 300] {
        let chosen: Vec<u64> = (0..1000).filter(|_| random.u32(..one_in) == 0).collect();
        let splits = Splits::plan(&tail, Some(&chosen), &SplitOptions::default()).unwrap();
        let covered = splits.iter().flat_map(|split| {
            // Every stripe of this file has two rows.
            let range = Split::decode(&split.encode().unwrap()).unwrap().range();
            assert_eq!(
                (range.first_row, range.rows),
                (2 * range.first_stripe, 2 * range.stripe_count)
            );
            range.first_stripe..range.first_stripe + range.stripe_count
        });
        assert_eq!(covered.collect::<Vec<_>>(), chosen);
    }
}

#[test]
fn stripes_that_repeat_descend_or_do_not_exist_are_refused() {
    let tail = common::open("codec_none");
    let status =
        |stripes| Splits::plan(&tail, Some(stripes), &Default::default()).unwrap_err().status();
    assert_eq!(status(&[1, 1]), Status::InvalidArgument);
    assert_eq!(status(&[2, 1]), Status::InvalidArgument);
    assert_eq!(status(&[0, 4]), Status::OutOfRange);
    assert_eq!(status(&[u64::MAX]), Status::OutOfRange);
    assert_eq!(cut(&tail, 1).get(4).unwrap_err().status(), Status::OutOfRange);
}

#[test]
fn each_split_spells_out_the_keys_and_stripe_id_that_it_inherits() {
    // As after a merge: stripes 2 and 3 come from another file, with other keys and ids.
    let mut craft = Craft::of(&common::data("encrypted_columns"));
    let (old, new) =
        (craft.footer.stripes[0].encrypted_local_keys.clone(), vec![Bytes::from("k"); 2]);
    assert!(!old.is_empty() && craft.footer.stripes[1].encrypted_local_keys.is_empty());
    craft.footer.stripes[2].encrypted_local_keys = new.clone();
    craft.footer.stripes[2].encrypt_stripe_id = Some(7);
    let expected = [(1, &old), (2, &old), (7, &new), (8, &new)];
    for (split, (id, keys)) in cut(&craft.open().unwrap(), 1).iter().zip(expected) {
        let entries = parts(&split).2.stripes;
        let own = entries.last().unwrap();
        assert_eq!(own.encrypt_stripe_id, Some(id));
        assert_eq!(&entries[0].encrypted_local_keys, keys);
        assert!(own.encrypted_local_keys.is_empty() || &own.encrypted_local_keys == keys);
    }
}

#[test]
fn an_acid_file_gets_its_whole_tail() {
    let mut craft = Craft::of(&common::data("user_metadata"));
    let names =
        ["operation", "originalTransaction", "bucket", "rowId", "currentTransaction", "row"];
    let field_names = names.map(Bytes::from).into();
    craft.footer.types = vec![Type { kind: Some(4), ..Default::default() }; 7];
    craft.footer.types[0] =
        Type { kind: Some(12), subtypes: (1..7).collect(), field_names, ..Default::default() };
    let split = cut(&craft.open().unwrap(), 1).get(0).unwrap();
    let (_, postscript, footer) = parts(&Split::decode(&split.encode().unwrap()).unwrap());
    assert_eq!(footer, craft.footer);
    assert!(split.has_whole_tail() && postscript.metadata_length > Some(0));
}

#[test]
fn fields_from_a_later_writer_stay_in_the_tail() {
    let craft = Craft::of(&common::data("codec_none"));
    let unknown = craft::field(99, b"from a later writer");
    let file = craft.with_sections(&[], &[craft.footer.encode_to_vec(), unknown.clone()].concat());
    let tail = Tail::open(&orcmeta::source::Source::from_bytes(file), &Options::default()).unwrap();
    let footer = parts(&cut(&tail, 1).get(2).unwrap()).0.footer.unwrap();
    assert!(footer.windows(unknown.len()).any(|window| window == unknown));
}

#[test]
fn a_field_between_two_stripes_is_in_the_tail_once() {
    let craft = Craft::of(&common::data("codec_none"));
    let (unknown, mut footer) = (craft::field(99, b"between"), craft.footer.clone());
    let rest = Footer { stripes: footer.stripes.split_off(2), ..Default::default() };
    let footer = [footer.encode_to_vec(), unknown.clone(), rest.encode_to_vec()].concat();
    let file = orcmeta::source::Source::from_bytes(craft.with_sections(&[], &footer));
    let split = cut(&Tail::open(&file, &Options::default()).unwrap(), u64::MAX).get(0).unwrap();
    let (tail, _, footer) = parts(&split);
    assert_eq!(footer.stripes, craft.footer.stripes);
    assert_eq!(tail.footer.unwrap().windows(unknown.len()).filter(|it| *it == unknown).count(), 1);
}

#[test]
fn splits_share_one_copy_of_a_wide_schema() {
    let mut craft = Craft::of(&common::data("wide_2000_columns"));
    let template = craft.footer.stripes[0].clone();
    craft.body = vec![0; 400_000];
    craft.footer.stripes = (1..=100_000)
        .map(|stripe| {
            let [offset, index_length, data_length, footer_length] =
                [3 * stripe, 1, 1, 1].map(Some);
            orcmeta::orc::messages::StripeInformation {
                offset,
                index_length,
                data_length,
                footer_length,
                ..template.clone()
            }
        })
        .collect();
    let splits = cut(&craft.open().unwrap(), 1);
    assert_eq!(splits.len(), 100_000);
    assert!(splits.get(0).unwrap().encode().unwrap().len() > 20_000);
    assert!(splits.memory_bytes() < 128 * splits.len(), "{}", splits.memory_bytes());
}

#[test]
fn corpus_tails_survive_export_and_import() {
    for path in common::corpus() {
        let tail = Tail::open_path(&path, &Options::default()).unwrap();
        let imported =
            Tail::from_file_tail(&tail.file_tail().unwrap(), &Options::default()).unwrap();
        assert_eq!(imported.summary(), tail.summary(), "{path:?}");
        assert_eq!(imported.content_version(), tail.content_version(), "{path:?}");
    }
}

#[test]
fn a_file_tail_that_is_cut_or_too_large_is_refused() {
    let whole = common::open("codec_zstd").file_tail().unwrap();
    for length in 0..whole.len() {
        let error = Tail::from_file_tail(&whole[..length], &Options::default()).unwrap_err();
        assert_eq!(error.status(), Status::Corrupt, "cut at {length}");
    }
    let small = Options { max_footer_bytes: 100, ..Options::default() };
    assert_eq!(Tail::from_file_tail(&whole, &small).unwrap_err().status(), Status::LimitExceeded);
}
