//! Small files and requests that take as much memory or time as the limits allow.

use std::io::Write;

use flate2::write::DeflateEncoder;
use orcmeta::proto::plan_orc_scan_request::Filter;
use orcmeta::proto::{self, PlanOrcScanRequest};
use prost::encoding::{WireType, encode_key, encode_varint};

use crate::common::craft::{block, field, number};
use crate::harness::request;

pub const MIB: usize = 1 << 20;
const BLOCK: usize = 256 << 10;
const BIGINT: u64 = 4;
const STRING: u64 = 7;

/// Part of a section of a zlib file: its blocks, and the length of what they hold.
#[derive(Clone, Default)]
struct Part(Vec<u8>, usize);

impl Part {
    fn plain(bytes: &[u8]) -> Self {
        Self(bytes.chunks(BLOCK).flat_map(|piece| block(piece, true)).collect(), bytes.len())
    }

    /// About `length` bytes of `unit` after `unit`, of which only one block is ever compressed.
    fn filled(unit: &[u8], length: usize) -> Self {
        let (piece, fast) = (unit.repeat(BLOCK / unit.len()), flate2::Compression::fast());
        let mut encoder = DeflateEncoder::new(Vec::new(), fast);
        encoder.write_all(&piece).unwrap();
        Self(block(&encoder.finish().unwrap(), false), piece.len()).times(length / BLOCK)
    }

    fn times(&self, count: usize) -> Self {
        Self(self.0.repeat(count), self.1 * count)
    }

    fn then(self, next: Self) -> Self {
        Self([self.0, next.0].concat(), self.1 + next.1)
    }

    /// This, as the field `number` of a message.
    fn inside(self, number: u32) -> Self {
        let mut head = Vec::new();
        encode_key(number, WireType::LengthDelimited, &mut head);
        encode_varint(self.1 as u64, &mut head);
        Self::plain(&head).then(self)
    }
}

/// A file with `stripes` of one byte and one row each, and `rest` at the end of its footer.
fn file(stripes: usize, rest: Part, statistics: Part) -> Vec<u8> {
    let mut head =
        [number(1, 3), number(2, 3 + stripes as u64), number(6, stripes as u64)].concat();
    let same = [number(2, 0), number(3, 0), number(4, 1), number(5, 1)].concat();
    for offset in 3..3 + stripes as u64 {
        head.extend(field(3, &[&number(1, offset)[..], &same].concat()));
    }
    head.extend([number(8, 10_000), number(9, 0), field(12, b"2.3.0")].concat());
    let footer = Part::plain(&head).then(rest).0;
    let postscript = [
        number(1, footer.len() as u64),
        number(2, 1),
        number(3, BLOCK as u64),
        field(4, &[0, 12]),
        number(5, statistics.0.len() as u64),
        number(6, 9),
        field(8000, b"ORC"),
    ]
    .concat();
    let length = vec![postscript.len() as u8];
    [b"ORC".into(), vec![0; stripes], statistics.0, footer, postscript, length].concat()
}

/// A struct of `count` columns of one `kind`, named `c1` and so on.
fn schema(count: usize, kind: u64) -> Part {
    let (mut ids, mut names) = (Vec::new(), Vec::new());
    for id in 1..=count {
        encode_varint(id as u64, &mut ids);
        names.extend(field(3, format!("c{id}").as_bytes()));
    }
    let root = field(4, &[number(1, 12), field(2, &ids), names].concat());
    Part::plain(&[root, field(4, &number(1, kind)).repeat(count)].concat())
}

/// Its footer holds one value of user metadata, of `length` bytes.
pub fn long_footer(length: usize) -> Vec<u8> {
    let item = Part::plain(&field(1, b"key")).then(Part::filled(b"v", length).inside(2));
    file(1, schema(1, BIGINT).then(item.inside(5)), Part::default())
}

/// In each of its `stripes`, the minimum and the maximum of `c1` are `length` times the letter a.
pub fn long_bounds(stripes: usize, length: usize) -> Vec<u8> {
    let bound = Part::filled(b"a", length);
    let bounds = bound.clone().inside(1).then(bound.inside(2)).inside(4);
    let column = Part::plain(&number(1, 1)).then(bounds).then(Part::plain(&number(10, 0)));
    let stripe = Part::plain(&field(1, &number(1, 1))).then(column.inside(1)).inside(1);
    file(stripes, schema(1, STRING), stripe.times(stripes))
}

pub fn many_columns(count: usize) -> Vec<u8> {
    file(1, schema(count, BIGINT), Part::default())
}

pub fn many_stripes(count: usize) -> Vec<u8> {
    file(count, schema(1, BIGINT), Part::default())
}

/// Its one column has `length` bytes of empty attributes.
pub fn many_attributes(length: usize) -> Vec<u8> {
    let root = field(4, &[number(1, 12), field(2, &[1]), field(3, b"c1")].concat());
    let column = Part::plain(&number(1, BIGINT)).then(Part::filled(&field(7, b""), length));
    file(1, Part::plain(&root).then(column.inside(4)), Part::default())
}

/// A plan that has to look at the bounds of `c1` in every stripe, and keeps none of [`long_bounds`].
pub fn pruning(path: &str) -> PlanOrcScanRequest {
    request!(PlanOrcScanRequest { path: path, filter: Filter::Sql("c1 = 'b'".into()) })
}

/// A request of nearly a megabyte, every two bytes of which decode to a whole term.
pub fn empty_terms(path: &str) -> PlanOrcScanRequest {
    let terms = vec![Default::default(); 500_000];
    let predicate = proto::Predicate { terms, ..Default::default() };
    request!(PlanOrcScanRequest { path: path, filter: Filter::Predicate(predicate) })
}
