//! The features of `benches/features/features.hpp` that the service offers, with the same CHECKs.
//! Pages are fetched and joined, as a caller needs them.

use bytes::Bytes;
use orcmeta::plan::{Column, Comparison, Literal, Predicate, Term};
use orcmeta::proto::plan_orc_scan_request::Filter;
use orcmeta::proto::{self, ViewReply};
use orcmeta::tail::{Options, ValueKind, Values};
use orcmeta::wire::{Joiner, SplitPages};
use prost::Message;
use tonic::Status;
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_client::HealthClient;

use crate::harness::{Client, request};

const VIEWS: [&str; 6] = [
    "schema",
    "stripes",
    "user-metadata",
    "file-statistics",
    "stripe-statistics",
    "stored-statistics",
];

pub async fn health(client: Client) -> Result<(), Status> {
    HealthClient::new(client.0).check(HealthCheckRequest::default()).await.map(drop)
}

#[derive(Default)]
pub struct Traffic {
    pub calls: usize,
    pub bytes: usize,
}

impl Traffic {
    fn add<T: Message>(&mut self, reply: Result<tonic::Response<T>, Status>) -> T {
        let reply = reply.unwrap().into_inner();
        (self.calls, self.bytes) = (self.calls + 1, self.bytes + reply.encoded_len());
        reply
    }
}

pub enum Feature {
    View(&'static str),
    Plan(Option<Filter>),
    Send,
}

impl Feature {
    pub fn named(name: &str, [column, low, high]: [i64; 3]) -> Option<Self> {
        let id = Column::Id(column as u32);
        let spread = |count: i64| {
            (1..=count).map(move |at| Literal::Integer(low + at * ((high - low) / (count + 1))))
        };
        let terms = match name {
            "send" => return Some(Self::Send),
            "plan-splits" => return Some(Self::Plan(None)),
            "prune-sorted" | "prune-integer" => {
                vec![Term::Compare(id, Comparison::Equal, spread(1).next()?)]
            }
            "prune-string" => {
                vec![Term::Compare(id, Comparison::GreaterOrEqual, Literal::String("h".into()))]
            }
            "prune-in-10000" => vec![Term::In(id, spread(10_000).collect())],
            "prune-tenth-of-columns" => {
                let ids = (1..=column as u32).step_by(10);
                let all = Term::And(ids.clone().count() as u32);
                ids.flat_map(|id| [Term::IsNull(Column::Id(id)), Term::Not]).chain([all]).collect()
            }
            _ => return VIEWS.into_iter().find(|view| *view == name).map(Self::View),
        };
        let message = Predicate::new(terms).unwrap().to_message().unwrap();
        Some(Self::Plan(Some(Filter::Predicate(message))))
    }

    pub async fn run(&self, client: &Client, path: &str, traffic: &mut Traffic) -> u64 {
        match self {
            Self::View(name) => view(client, path, name, traffic).await,
            Self::Plan(filter) => plan(client, path, filter, traffic).await,
            Self::Send => {
                let request = request!(StreamOrcFooterRequest { path: path });
                let mut chunks =
                    client.stub().stream_orc_footer(request).await.unwrap().into_inner();
                while let Some(chunk) = chunks.message().await.unwrap() {
                    *traffic = Traffic { calls: 1, bytes: traffic.bytes + chunk.encoded_len() };
                }
                traffic.bytes as u64
            }
        }
    }
}

/// The number of stripes that a filter keeps, or else of splits.
async fn plan(client: &Client, path: &str, filter: &Option<Filter>, traffic: &mut Traffic) -> u64 {
    let (mut pages, mut cursor) = (SplitPages::default(), Bytes::new());
    loop {
        let request =
            request!(PlanOrcScanRequest { path: path, cursor: cursor, filter: filter.clone() });
        let reply = traffic.add(client.stub().plan_orc_scan(request).await);
        let page = reply.page.unwrap();
        pages.add(&page).unwrap();
        cursor = page.next_cursor;
        if cursor.is_empty() {
            let splits = pages.finish().unwrap().len() as u64;
            return if filter.is_some() { reply.kept_stripes } else { splits };
        }
    }
}

async fn view(client: &Client, path: &str, name: &str, traffic: &mut Traffic) -> u64 {
    let (mut joiner, mut cursor, mut rows) = (Joiner::new(&Options::default()), Bytes::new(), 0);
    loop {
        let mut stub = client.stub();
        let reply: ViewReply = traffic.add(match name {
            "schema" => {
                stub.get_orc_schema(request!(GetOrcSchemaRequest { path: path, cursor: cursor }))
                    .await
            }
            "stripes" => {
                let request = request!(GetOrcStripeIndexRequest { path: path, cursor: cursor });
                stub.get_orc_stripe_index(request).await
            }
            "user-metadata" => {
                let request = request!(GetOrcUserMetadataRequest { path: path, cursor: cursor });
                stub.get_orc_user_metadata(request).await
            }
            _ => {
                let (whole_file, stored) = (name.starts_with("file"), name.starts_with("stored"));
                let request = request!(GetOrcStatisticsRequest { path: path, cursor: cursor });
                let request = proto::GetOrcStatisticsRequest { whole_file, stored, ..request };
                stub.get_orc_statistics(request).await
            }
        });
        if !reply.summary.is_empty() {
            let summary = Joiner::of_page(&reply.summary, &Options::default()).unwrap();
            rows = summary.summary().unwrap().rows;
        }
        joiner.push(&reply.page).unwrap();
        if joiner.is_complete() {
            return rows + check(&joiner, name).unwrap();
        }
        cursor = Bytes::copy_from_slice(joiner.next_cursor());
    }
}

fn check(joiner: &Joiner, view: &str) -> orcmeta::Result<u64> {
    Ok(match view {
        "schema" => joiner.schema()?.columns(0).map(|column| column.name().len() as u64).sum(),
        "stripes" => joiner.stripes()?.iter().map(|at| at.offset + at.length() + at.rows).sum(),
        "user-metadata" => joiner.user_metadata()?.items(0).map(|item| item.1.len() as u64).sum(),
        "file-statistics" => joiner.statistics()?.columns(0).map(|column| column.counts[0]).sum(),
        "stored-statistics" => {
            let stored = joiner.stored_statistics()?;
            (stored.len() * stored.column_ids().len()) as u64
        }
        _ => {
            let mut check = 0u64;
            for column in joiner.statistics()?.columns(0) {
                check = column.counts.iter().fold(check, |check, count| check.wrapping_add(*count));
                if let (ValueKind::Integer, Values::Integers(min), Values::Integers(max)) =
                    (column.shape.kind, column.min, column.max)
                {
                    check = min
                        .iter()
                        .chain(max)
                        .fold(check, |check, end| check.wrapping_add_signed(*end));
                }
            }
            check
        }
    })
}
