//! The planner's jobs through a server that caches nothing. `benches/tables/planner.py` describes them.

use std::io;

use orcmeta::plan::{Aggregate, Column, Comparison, Literal, Predicate, Term};
use orcmeta::proto::PlanOrcTableRequest;
use orcmeta::table::{Query, Table};
use orcmeta::wire::PlanJoiner;
use tokio::runtime::Builder;

use crate::driver::{Connection, answer};
use crate::harness::Client;

async fn planned_rows(client: &Client, path: &str, job: &str) -> u64 {
    let [kind, name, low, high] = job.split(',').collect::<Vec<_>>()[..] else { panic!("{job}") };
    let (column, end) = (Column::path(name), |end: &str| Literal::Integer(end.parse().unwrap()));
    let term = match low == high {
        true => Term::Compare(column.clone(), Comparison::Equal, end(low)),
        false => Term::Between(column.clone(), end(low), end(high)),
    };
    let query = Query {
        columns: (kind == "reads").then(|| vec![column.clone()]),
        aggregates: (kind == "aggregate").then(|| vec![(Aggregate::Max, column)]),
        ..Query::from(Predicate::new([term]).unwrap())
    };
    let query = Some(query.to_message(&Table::default()).unwrap());
    let mut request = PlanOrcTableRequest { path: path.into(), query, ..Default::default() };
    let mut joiner = PlanJoiner::default();
    while let Some(cursor) = joiner.next_cursor() {
        request.cursor = cursor.to_vec().into();
        let reply = client.stub().plan_orc_table(request.clone()).await.unwrap().into_inner();
        joiner.add(&reply.page.unwrap()).unwrap();
    }
    joiner.finish().unwrap().0.files.iter().map(|file| file.row_count()).sum()
}

pub fn run() {
    let runtime = Builder::new_current_thread().enable_all().build().unwrap();
    let mut connection: Option<Connection> = None;
    for line in io::stdin().lines().map(Result::unwrap) {
        let [table, job, budget] = line.split(' ').collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        let (root, path) = table.rsplit_once('/').unwrap();
        connection.take_if(|connection| connection.root != root);
        let start_server = || Connection::new(&runtime, root, &["--cache-bytes", "0"]);
        let client = &connection.get_or_insert_with(start_server).client;
        answer(budget, 1, || runtime.block_on(planned_rows(client, path, job)));
    }
}
