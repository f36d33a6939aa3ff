//! A census and its call against the golden vectors of `golden/census.py`.

use orcmeta::plan::{Column, Literal, PartitionValue};
use orcmeta::proto::{GetOrcCensusReply, GetOrcCensusRequest};
use orcmeta::table::IndexUse;
use orcmeta::table::census::*;
use prost::Message;

use crate::support::vector;

const LARGE: u64 = (1 << 53) + 1;

fn sample() -> Census {
    let values = Values {
        count: LARGE,
        nulls: 0x0304,
        certainty: Certainty::Partial,
        min: Extreme { value: Literal::Integer(-(LARGE as i64)), certainty: Certainty::Bound },
        max: Extreme { value: Literal::Null, certainty: Certainty::Unknown },
    };
    let sizes =
        Sizes { data: LARGE, row_index: 0x0506, bloom_filter: 0x0708, bloom_filter_files: 9 };
    let [files, small_files, bytes, rows, stripes, tail_bytes, stripe_footer_bytes] =
        std::array::from_fn(|place| LARGE + place as u64);
    let group = Group {
        path: "t/dt=1/a".into(),
        schema: 1,
        partition: vec![PartitionValue { name: "dt".into(), value: Some("1".into()) }],
        totals: Totals {
            files,
            small_files,
            bytes,
            rows,
            stripes,
            tail_bytes,
            stripe_footer_bytes,
            streams: sizes,
        },
        figures: vec![Figures { values: values.clone(), stripes: vec![values], sizes }],
    };
    let differences = vec![Difference { column: 0, drift: Drift::Type, found: "int".into() }];
    Census {
        columns: vec![Field { path: "a.b".into(), type_name: "bigint".into(), is_nested: true }],
        schemas: vec![
            Variant { type_string: "new".into(), differences: Vec::new() },
            Variant { type_string: "old".into(), differences },
        ],
        groups: vec![group],
        superseded_files: 0x0a0b,
        is_acid: true,
        index: IndexUse::default(),
    }
}

#[test]
fn a_census_and_its_call_match() {
    assert_eq!(sample().encode(), vector("census"));
    assert_eq!(Census::decode(vector("census")).unwrap(), sample());

    let question = Question {
        columns: vec![Column::path("a.b")],
        grouping: Grouping::Partition(vec!["dt".into()]),
        small_bytes: (1 << 32) + 0x0102,
        values: true,
        stripes: false,
        sizes: true,
    };
    assert_eq!(Question::from_message(&question.to_message()).unwrap(), question);
    let request = GetOrcCensusRequest {
        path: "t".into(),
        max_message_bytes: 4096,
        cursor: "opaque".into(),
        question: Some(question.to_message()),
    };
    assert_eq!(request.encode_to_vec(), vector("service-census-request"));
    let index = IndexUse { covered: 7, problems: Vec::new() }.to_message();
    let reply = GetOrcCensusReply { part: vector("census"), index, next_cursor: "opaque".into() };
    assert_eq!(reply.encode_to_vec(), vector("service-census-reply"));
}

#[test]
fn a_census_that_is_cut_short_or_names_what_it_lacks_is_refused() {
    let whole = vector("census");
    assert!((0..whole.len()).all(|length| Census::decode(whole.slice(..length)).is_err()));
    let faults: [fn(&mut Census); 3] = [
        |census| census.groups[0].schema = 2,
        |census| census.groups[0].figures.push(Figures::default()),
        |census| census.schemas[1].differences[0].column = 1,
    ];
    for fault in faults {
        let mut census = sample();
        fault(&mut census);
        assert!(Census::decode(census.encode().into()).is_err());
    }
}
