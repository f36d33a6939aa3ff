//! The library writes and reads the golden vectors, which `golden/write.py` made without it.
//!
//! These are the formats that users store, so none of this may change. It needs no peer, and holds
//! on a big-endian machine too.

use orcmeta::plan::{
    self, Aggregate, Column, Comparison, Current, Finding, Literal, Predicate, Pruning, Reason,
    Split, SplitOptions, SplitRange, Splits, Term,
};
use orcmeta::tail::{Basis, FileVersion, Mark, NO_COLUMN, Options, Stripe, Tail, Timestamp, Value};
use orcmeta::transfer::{
    Assembler, Chunk, ChunkCursor, Compression, Position, Receiver, SenderOptions, Sink,
};
use orcmeta::wire::{Form, Joiner, MIN_PAGE_BYTES, SplitPages, View};
use orcmeta::{Result, proto};
use prost::Message;

use crate::support::*;

const ROOMY: usize = 1 << 20;

fn joined(names: &[&str]) -> Joiner {
    let mut joiner = Joiner::new(&Options::default());
    names.iter().for_each(|name| joiner.push(&vector(name)).unwrap());
    joiner
}

#[test]
fn views_of_one_page_match() {
    let (tail, columns, form) = (sample(), Some(vec![7, 2]), Form::Stored);
    for (name, view) in [
        ("summary", View::Summary),
        ("schema", View::Schema),
        ("stripes", stripes()),
        ("stored-file-statistics", View::FileStatistics { columns: columns.clone(), form }),
        ("stored-stripe-statistics", View::StripeStatistics { columns, form, start: 1, max: 9 }),
    ] {
        assert_eq!(tail.encode_page(view.clone(), &[], ROOMY).unwrap(), vector(name), "{name}");
        same_view(&joined(&[name]), &tail, &view);
    }
}

#[test]
fn views_of_two_pages_and_their_cursors_match() {
    let tail = sample();
    for (first, second, view) in [
        ("file-statistics-1", "file-statistics-2", file_statistics(Form::Trusted)),
        ("stripe-statistics-1", "stripe-statistics-2", stripe_statistics(Form::Trusted)),
        ("user-metadata-1", "user-metadata-2", View::UserMetadata { start: 1, max: 2 }),
    ] {
        // Where to cut is the sender's choice; some page size makes ours the vector's.
        let (page, expected) =
            (|cursor, size| tail.encode_page(view.clone(), cursor, size).unwrap(), vector(first));
        assert!((MIN_PAGE_BYTES..2048).any(|size| page(&[], size) == expected), "{first}");
        let begun = joined(&[first]);
        assert_eq!(page(begun.next_cursor(), ROOMY), vector(second), "{second}");
        same_view(&joined(&[first, second]), &tail, &view);
    }
    assert_eq!(joined(&["stripe-statistics-1"]).next_cursor(), vector("page-cursor"));
}

#[test]
fn large_values_decode_to_themselves() {
    let summary = joined(&["summary"]).summary().unwrap();
    assert_eq!(
        (summary.file_length, summary.rows, summary.row_index_stride),
        (LARGEST, LARGEST, 0x0102_0304)
    );
    let first_row = (1 << 32) + 0x08090a + (1 << 53) + 0x141517;
    let last = Stripe {
        offset: 0x0102_0304_0506_0708,
        index_length: (1 << 31) + 0x18191a,
        data_length: 0x7060_5040_3020_1000,
        footer_length: 0x1b1c,
        rows: LARGEST - first_row,
        first_row,
    };
    assert_eq!(joined(&["stripes"]).stripes().unwrap()[2], last);

    let table = joined(&["stripe-statistics-1", "stripe-statistics-2"]).statistics().unwrap();
    let cell = |column, stripe| table.column(column).cell(stripe);
    assert_eq!(cell(2, 1).max, Value::Integer((1 << 53) + 1));
    assert_eq!(
        (cell(2, 2).min, cell(2, 2).max),
        (Value::Integer(i64::MIN), Value::Integer(i64::MAX))
    );
    assert_eq!(cell(3, 0).min, Value::Double(-0.1));
    assert_eq!(cell(4, 0).min, Value::Decimal(-(1 << 64) - 0x0102));
    let time = Timestamp { seconds: (1 << 32) + 0x0709, nanos: 987_654_321 };
    assert_eq!(cell(6, 0).max, Value::Timestamp(time));
    assert_eq!(
        (cell(7, 0).max, cell(7, 0).marks.max),
        (Value::Bytes("żółw".as_bytes()), Mark::Bound)
    );
}

#[test]
fn chunks_of_a_tail_and_their_cursor_match() {
    let (tail, names) = (sample(), ["chunk-0", "chunk-1", "chunk-2"]);
    let options = SenderOptions {
        compression: Compression::Stored,
        message_id: "golden".into(),
        ..Default::default()
    };
    let sized = |size| {
        tail.sender(true, &SenderOptions { max_message_bytes: Some(size), ..options.clone() })
            .unwrap()
    };
    let sender = (1088..2048).map(sized).find(|it| it.transfer().chunk_size() == 0x0440).unwrap();
    for (index, name) in (0..).zip(names) {
        assert_eq!(sender.chunk(index).unwrap(), vector(name), "{name}");
    }

    let mut receiver = Receiver::new();
    receiver.push(&vector("chunk-1")).unwrap();
    assert_eq!(receiver.cursor().unwrap().encode(), vector("chunk-cursor"));
    let cursor = ChunkCursor::decode(&vector("chunk-cursor")).unwrap();
    assert_eq!(tail.resume_sender(&cursor, &options).unwrap().wanted(), [0..1, 2..3]);
    names.iter().for_each(|name| _ = receiver.push(&vector(name)).unwrap());
    let payload = receiver.finish().unwrap();
    assert_eq!(payload.bytes(), Some(&sample_bytes()));
    assert_eq!(
        Tail::from_payload(&payload, &Options::default()).unwrap().summary(),
        tail.summary()
    );
}

#[test]
fn a_zstd_chunk_expands() {
    let mut receiver = Receiver::new();
    receiver.push(&vector("chunk-zstd")).unwrap();
    assert_eq!(receiver.finish().unwrap().bytes().unwrap()[..], [b'z'; 200]);
}

#[test]
fn a_chunk_far_into_a_payload_and_its_cursor_match() {
    struct Discard;
    impl Sink for Discard {
        fn write_at(&mut self, _: u64, _: &[u8]) -> Result<()> {
            Ok(())
        }
        fn commit(&mut self) -> Result<()> {
            Ok(())
        }
    }
    let (message, index) = (vector("chunk-far"), 0x7102_0304);
    let chunk = Chunk::decode(&message).unwrap();
    assert_eq!((chunk.index(), chunk.offset(), chunk.length()), (index, u64::from(index) << 30, 5));
    let mut receiver = Receiver::to_sink(Box::new(Discard));
    receiver.push(&message).unwrap();
    assert_eq!(receiver.cursor().unwrap().encode(), vector("chunk-far-cursor"));
    assert_eq!(ChunkCursor::decode(&vector("chunk-far-cursor")).ok(), receiver.cursor());
}

#[test]
fn a_checkpoint_matches() {
    let first = (1 << 53) + 1;
    let offsets = [first, first + (1 << 32) + 0x0102, LARGEST - 1];
    let track = |assembler: &mut Assembler| {
        offsets.map(|offset| assembler.track(Position { partition: 0, offset }).unwrap())
    };
    let mut assembler = Assembler::default();
    let [_, _, last] = track(&mut assembler);
    assembler.acknowledge(last.unwrap()).unwrap();
    assert_eq!(assembler.commit(0).unwrap().checkpoint, vector("checkpoint"));

    let mut restarted = Assembler::default();
    assert_eq!(restarted.restore(0, &vector("checkpoint")), Ok(first));
    assert_eq!(track(&mut restarted).map(|ticket| ticket.is_some()), [true, true, false]);
}

#[test]
fn a_predicate_matches() {
    let integers = [(1 << 31) + 0x0102, (1 << 32) + 0x0304, (1 << 53) + 1, i64::MAX, i64::MIN];
    let ids = integers.map(Literal::Integer).into_iter().chain([Literal::Null]).collect();
    let price = Literal::Decimal { unscaled: -(1 << 64) - 0x0102, scale: 4 };
    let early = Literal::Timestamp { seconds: -(1 << 32) - 0x0102, nanos: 123_456_789 };
    let late = Literal::Instant { seconds: (1 << 32) + 0x0304, nanos: 1 };
    let mut predicate = Predicate::new([
        Term::In(Column::Id(2), ids),
        Term::Between(Column::Name("ratio".into()), Literal::Float(-1.5), Literal::Double(0.1)),
        Term::Between(Column::path("price"), price, Literal::Number("1e3".into())),
        Term::Between(Column::NameOrPosition("at".into(), 5), early, late),
        Term::Compare(Column::Position(4), Comparison::Less, Literal::Date(-0x010203)),
        Term::Compare(Column::Position(0), Comparison::Equal, Literal::Boolean(false)),
        Term::And(6),
        Term::StartsWith(Column::Id(7), b"a\x00\xff".into()),
        Term::IsNull(Column::Id(8)),
        Term::Not,
        Term::Or(3),
    ])
    .unwrap();
    predicate.absent_columns_are_null = true;
    assert_eq!(predicate.encode().unwrap(), vector("predicate"));
    let decoded = Predicate::decode(&vector("predicate")).unwrap();
    assert_eq!((decoded.terms(), decoded.absent_columns_are_null), (predicate.terms(), true));
}

#[test]
fn results_match() {
    let pruning = Pruning {
        stripes: vec![(1 << 31) + 0x0102, (1 << 32) + 0x0304, (1 << 53) + 1],
        stripe_count: LARGEST,
        ruled_out_by_file: false,
        findings: vec![
            Finding { stripe: 0x0102, column: (1 << 31) + 0x0506, reason: Reason::OutsideBounds },
            Finding { stripe: (1 << 53) + 1, column: NO_COLUMN, reason: Reason::UnknownTerm },
        ],
    };
    assert_eq!(pruning.encode().unwrap(), vector("prune-result"));
    assert_eq!(Pruning::decode(&vector("prune-result")), Ok(pruning));

    let least = plan::aggregate(&sample(), Aggregate::Min, &Column::path("price")).unwrap();
    assert_eq!(least.encode_result().unwrap(), vector("aggregate-result"));
    let expected = Literal::Decimal { unscaled: -(4 << 64) - 0x0102, scale: 4 };
    assert_eq!(Literal::decode_result(&vector("aggregate-result")), Ok(expected));
}

#[test]
fn splits_match() {
    let options = SplitOptions {
        target_bytes: (1 << 53) + 1,
        max_stripes: (1 << 32) + 0x0102,
        ..Default::default()
    };
    assert_eq!(options.to_message().encode_to_vec(), vector("split-options"));
    let message = proto::SplitOptions::decode(vector("split-options")).unwrap();
    assert_eq!(SplitOptions::from_message(&message).as_ref(), Ok(&options));

    let options = SplitOptions { token: "etag".into(), ..options };
    let splits = Splits::plan(&sample(), Some(&[1, 2]), &options).unwrap();
    assert_eq!(splits.get(1).unwrap().encode().unwrap(), vector("split-with-basis"));
    assert_eq!(Split::decode(&vector("split-with-basis")), splits.get(1));

    // The other vectors are as release 1.0 wrote them.
    let version = FileVersion::of_footer(&sample(), &options.token).unwrap();
    let version = FileVersion { basis: Basis::Unrecorded, ..version };
    let splits = Splits::plan_on(version, &sample(), Some(&[1, 2]), &options).unwrap();
    assert_eq!(splits.get(1).unwrap().encode().unwrap(), vector("split"));
    let split = Split::decode(&vector("split")).unwrap();
    let SplitRange { offset, first_row, rows, .. } = split.range();
    assert_eq!((offset, first_row + rows), (0x0102_0304_0506_0708, LARGEST));
    assert!(split.file_tail(Current::Content(sample().content_version())).is_ok());

    let mut pages = SplitPages::default();
    for (cursor, name) in [(&[][..], "split-page-1"), (&vector("split-cursor"), "split-page-2")] {
        assert_eq!(splits.page_at(cursor, 1, ROOMY).unwrap().encode_to_vec(), vector(name));
        pages.add_encoded(&vector(name)).unwrap();
    }
    assert_eq!(pages.finish(), Ok(splits));
}
