//! Any bytes as view pages, splits, predicates and results.

use orcmeta::plan::{self, Current, Literal, Predicate, Pruning, Split};
use orcmeta::wire::{Joiner, SplitPages};

use super::tails::{walk_schema, walk_statistics};
use super::{SAMPLE, fine, options, parts, resealed};

fn read(joiner: &Joiner) {
    fine(joiner.summary()).map(|summary| summary.footer_offset());
    fine(joiner.schema()).as_ref().map(walk_schema);
    fine(joiner.user_metadata()).map(|metadata| metadata.items(0).count());
    fine(joiner.statistics()).as_deref().map(walk_statistics);
    fine(joiner.stored_statistics());
    let stripes = fine(joiner.stripes()).unwrap_or_default();
    assert!(stripes.windows(2).all(|pair| pair[0].end() <= pair[1].offset));
    assert!(stripes.iter().all(|stripe| stripe.end() <= i64::MAX as u64));
}

fn hand_over(split: Split) {
    fine(split.file_tail(Current::Content(split.content_version())));
    assert_eq!(Split::decode(&split.encode().unwrap()).unwrap().range(), split.range());
}

pub fn views(data: &[u8]) {
    let (mut joiner, mut split_pages) = (Joiner::new(&options()), SplitPages::default());
    for message in parts(data) {
        fine(Joiner::of_page(message, &options())).as_ref().map(read);
        fine(joiner.push(message));
        fine(split_pages.add_encoded(message));
        fine(Split::decode(&resealed(message))).into_iter().for_each(hand_over);
    }
    read(&joiner);
    fine(split_pages.finish()).iter().flat_map(|splits| splits.iter().take(4)).for_each(hand_over);
}

pub fn predicates(data: &[u8]) {
    fine(Pruning::decode(data));
    fine(Literal::decode_result(data));
    let text = String::from_utf8_lossy(data);
    fine(Literal::parse_date(&text));
    fine(Literal::parse_timestamp(&text));
    let Some(predicate) = fine(Predicate::decode(data)) else { return };
    let encoded = predicate.encode().unwrap();
    assert_eq!(Predicate::decode(&encoded).unwrap().encode().unwrap(), encoded);
    let (quick, explained) =
        (fine(plan::prune(&SAMPLE, &predicate)), fine(plan::explain(&SAMPLE, &predicate)));
    assert_eq!(
        quick.map(|pruning| pruning.stripes),
        explained.as_ref().map(|pruning| pruning.stripes.clone())
    );
    if let Some(pruning) = explained {
        assert_eq!(Pruning::decode(&pruning.encode().unwrap()).unwrap(), pruning);
    }
}
