//! Stripes are decoded in batches, which must not show in the result.

use orcmeta::orc::messages::StripeInformation;
use orcmeta::source::Source;
use orcmeta::tail::{Cell, Mark, Options, Tail, Value};

use crate::common;
use crate::common::craft::{Craft, field, number};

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

#[test]
fn long_bounds_in_the_first_stripes_leave_no_spare_memory() {
    let mut craft = repeated(&Craft::of(&common::data("codec_none")), 3000, 1 << 18);
    let column = craft.footer.types.iter().position(|kind| kind.kind == Some(7)).unwrap();
    let text = [field(1, &[b'a'; 900]), field(2, &[b'z'; 900])].concat();
    for (index, stripe) in craft.statistics.iter_mut().enumerate() {
        let entry = match index {
            ..40 => [number(1, 1), field(4, &text), number(10, 1)].concat(),
            _ => [number(1, 0), number(10, 1)].concat(),
        };
        stripe.columns[column] = entry.into();
    }
    let table =
        craft.open().unwrap().stripe_statistics(Some(&[column as u32]), 0, u64::MAX).unwrap();
    assert_eq!(table.column(0).cell(39).max, Value::Bytes(&[b'z'; 900]));
    let needed = 40 * 1800 + 3000 * (4 * 8 + 5);
    assert!(table.memory_bytes() < needed * 5 / 4, "{}", table.memory_bytes());
}

#[test]
fn nothing_is_read_or_believed_of_columns_that_hang_from_no_root() {
    let mut craft = Craft::of(&common::data("codec_none"));
    let [root, first, ..] = &mut craft.footer.types[..] else { panic!() };
    root.subtypes.drain(..2);
    root.field_names.drain(..2);
    (first.kind, first.subtypes, first.field_names) = (Some(12), vec![2], vec!["lost".into()]);
    craft.statistics[0].columns[2] = vec![0x12, 0x7f].into();
    let table = craft.open().unwrap().stripe_statistics(Some(&[2, 3]), 0, 1).unwrap();
    assert_eq!(table.column(0).cell(0), Cell::default());
    assert_eq!(table.column(1).cell(0).marks.count, Mark::Exact);
}
