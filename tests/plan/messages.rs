//! Predicates and results on the wire.

use orcmeta::Status;
use orcmeta::plan::{Column, Comparison, Literal, Predicate, Pruning, Term, explain, prune};
use orcmeta::proto::{self, predicate_term::Kind};

use crate::common::open;
use crate::pruning::compare;

fn literals() -> Vec<Literal> {
    vec![
        Literal::Null,
        Literal::Boolean(false),
        Literal::Integer(i64::MIN),
        Literal::Float(0.1),
        Literal::Double(0.1),
        Literal::Decimal { unscaled: -(1 << 100) + 7, scale: -2 },
        Literal::Number("1e-3".into()),
        Literal::String(b"\0\xff".into()),
        Literal::Date(-1),
        Literal::Timestamp { seconds: -1, nanos: 5 },
        Literal::Instant { seconds: 0, nanos: 0 },
    ]
}

#[test]
fn a_predicate_has_the_bytes_that_its_proto_file_declares() {
    let predicate = Predicate::new([
        Term::Compare(Column::Id(4), Comparison::Less, Literal::Integer(258)),
        Term::Not,
    ]);
    let less = b"\x12\x11\x08\x03\x12\x02\x08\x04\x1a\x09\x19\x02\x01\0\0\0\0\0\0";
    assert_eq!(
        predicate.unwrap().encode().unwrap(),
        [&less[..], b"\x12\x02\x08\x0e\x78\x01"].concat()
    );
}

#[test]
fn every_kind_of_term_column_and_literal_survives_the_trip() {
    let mut predicate = Predicate::new([
        Term::In(Column::Id(0), literals()),
        Term::Between(Column::Name(b"a.b".into()), Literal::Integer(1), Literal::Integer(2)),
        Term::IsNull(Column::Position(0)),
        Term::StartsWith(Column::NameOrPosition(Vec::new(), 0), b"\xff".into()),
        Term::Unknown,
        Term::Or(5),
        Term::And(0),
        Term::And(2),
    ])
    .unwrap();
    predicate.absent_columns_are_null = true;
    assert_eq!(Predicate::decode(&predicate.encode().unwrap()), Ok(predicate));
    for literal in literals() {
        assert_eq!(Literal::decode_result(&literal.encode_result().unwrap()), Ok(literal));
    }
}

#[test]
fn a_malformed_predicate_is_refused_by_name() {
    let good = Predicate::new([compare("id", Comparison::Equal, Literal::Integer(1))]).unwrap();
    let refuse = |status, cause: &str, edit: fn(&mut proto::Predicate)| {
        let mut message = good.to_message().unwrap();
        edit(&mut message);
        let error = Predicate::from_message(&message).unwrap_err();
        assert!(error.status() == status && error.reason().contains(cause), "{error:?}");
    };
    refuse(Status::Unsupported, "schema_version 2", |message| message.schema_version = 2);
    refuse(Status::Unsupported, "kind of term 99", |message| message.terms[0].kind = 99);
    refuse(Status::Unsupported, "literal", |message| message.terms[0].values[0].value = None);
    refuse(Status::InvalidArgument, "needs a column", |message| message.terms[0].column = None);
    refuse(Status::InvalidArgument, "BETWEEN cannot take 1", |message| {
        message.terms[0].kind = Kind::Between.into()
    });
    refuse(Status::InvalidArgument, "2 separate", |message| {
        message.terms.extend(message.terms.clone())
    });
    refuse(Status::InvalidArgument, "takes 4294967295", |message| {
        message.terms.push(proto::PredicateTerm {
            kind: Kind::Or.into(),
            operands: u32::MAX,
            ..Default::default()
        });
    });
}

#[test]
fn a_predicate_with_any_bit_flipped_gives_a_result_or_an_error() {
    let (tail, all) = (open("codec_none"), literals());
    let lists = [("price", &all[2..7]), ("f32", &all[2..7]), ("instant", &all[8..])];
    let terms = lists.map(|(path, values)| Term::In(Column::path(path), values.to_vec()));
    let bytes = Predicate::new(terms.into_iter().chain([Term::Not, Term::Or(3)]))
        .unwrap()
        .encode()
        .unwrap();
    let usable = (0..bytes.len() * 8).filter(|bit| {
        let mut flipped = bytes.clone();
        flipped[bit / 8] ^= 1 << (bit % 8);
        Predicate::decode(&flipped).and_then(|predicate| prune(&tail, &predicate)).is_ok()
    });
    assert!((100..bytes.len() * 8).contains(&usable.count()));
}

#[test]
fn a_result_is_validated_when_it_arrives() {
    let predicate =
        Predicate::new([compare("id", Comparison::Greater, Literal::Integer(1500))]).unwrap();
    let pruning = explain(&open("block_padding"), &predicate).unwrap();
    assert_eq!(Pruning::decode(&pruning.encode().unwrap()).as_ref(), Ok(&pruning));
    let refuse = |cause: &str, edit: fn(&mut proto::PruneResult)| {
        let mut message = pruning.to_message().unwrap();
        edit(&mut message);
        assert!(Pruning::from_message(message).unwrap_err().reason().contains(cause), "{cause}");
    };
    refuse("swapped", |message| message.stripes[0] = message.stripes[0].swap_bytes());
    refuse("out of order", |message| message.stripes.reverse());
    refuse("differ in length", |message| message.finding_columns.clear());
    refuse("schema_version", |message| message.schema_version = 2);
}

#[test]
fn a_predicate_or_result_cut_anywhere_is_refused() {
    let either = [1, 2500].map(|id| compare("id", Comparison::Equal, Literal::Integer(id)));
    let predicate = Predicate::new(either.into_iter().chain([orcmeta::plan::Term::Or(2)])).unwrap();
    let (encoded, result) = (
        predicate.encode().unwrap(),
        explain(&open("block_padding"), &predicate).unwrap().encode().unwrap(),
    );
    assert!((0..encoded.len()).all(|cut| Predicate::decode(&encoded[..cut]).is_err()));
    assert!((0..result.len()).all(|cut| Pruning::decode(&result[..cut]).is_err()));
    let crowded = Predicate::decode(&[0x12, 0].repeat(100_001));
    assert_eq!(crowded.unwrap_err().status(), Status::LimitExceeded);
}
