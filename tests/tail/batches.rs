//! Stripes are decoded in batches, which must not show in the result.

use orcmeta::orc::messages::StripeInformation;
use orcmeta::source::Source;
use orcmeta::tail::{Options, Tail};

use crate::common::{self, craft::Craft};

/// The file with its stripes' statistics repeated, in blocks of `block_size`.
fn repeated(craft: &Craft, stripes: usize, block_size: u64) -> Craft {
    let mut craft = craft.clone();
    let emptied = |stripe: &StripeInformation| StripeInformation {
        number_of_rows: stripe.number_of_rows,
        ..Default::default()
    };
    craft.footer.stripes = craft.footer.stripes.iter().cycle().take(stripes).map(emptied).collect();
    craft.statistics = craft.statistics.iter().cycle().take(stripes).cloned().collect();
    (craft.postscript.compression, craft.postscript.compression_block_size) =
        (Some(1), Some(block_size));
    craft
}

#[test]
fn a_stripe_has_the_same_statistics_alone_as_among_thousands() {
    let mut compared = 0;
    for path in common::made() {
        let craft = Craft::of(&path);
        let (own, columns) = (craft.statistics.len(), craft.footer.types.len());
        if own == 0 || own != craft.footer.stripes.len() {
            continue;
        }
        // With one byte to a block, a stripe stands alone in its buffer.
        let original = repeated(&craft, own, 1).open().unwrap();
        let alone: Vec<_> =
            (0..own as u64).map(|at| original.stripe_statistics(None, at, 1).unwrap()).collect();
        let stripes = 33_000 / columns + 3;
        for (block_size, threads) in [(1 << 18, 1), (200, 1), (1 << 12, 2)] {
            let file = Source::from_bytes(repeated(&craft, stripes, block_size).bytes());
            let tail = Tail::open(&file, &Options { threads, ..Options::default() }).unwrap();
            let all = tail.stripe_statistics(None, 1, u64::MAX).unwrap();
            for (position, column) in all.columns(0).enumerate() {
                for row in 0..stripes - 1 {
                    let expected = alone[(row + 1) % own].column(position).cell(0);
                    assert_eq!(column.cell(row), expected, "{path:?} in blocks of {block_size}");
                }
            }
        }
        compared += 1;
    }
    assert!(compared > 30, "{compared}");
}
