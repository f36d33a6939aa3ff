//! The census of a table through the service.

#[path = "../command/spark/jobs.rs"]
pub mod jobs;

use std::fs;

use orcmeta::proto::{self, CensusQuestion, census_question::Grouping};
use prost::Message;
use tonic::Code;

use crate::common::{Run, orcmeta};
use crate::harness::{RUNTIME, Server, refused};
use jobs::Place;

#[test]
fn jobs_give_sparks_figures_through_a_server() {
    let root = jobs::copy();
    let server = Server::start(&root, &["--max-message-bytes", "8KiB"]);
    let place =
        Place { orcmeta: &orcmeta, table: "orders", arguments: &["--server", &server.url()] };
    place.check_every_job(|| _ = orcmeta().arg("index").arg(root.path().join("orders")).text());
}

#[test]
fn a_pattern_chooses_the_same_files_as_without_a_server() {
    let root = jobs::copy();
    let server = Server::start(&root, &[]);
    let job = ["stats", "orders/dt=*-0[12]", "--by", "dt", "--csv"];
    let served = orcmeta().args(job).args(["--server", &server.url()]).text();
    assert_eq!(served, orcmeta().args(job).current_dir(&root).text());
    // A header and two days.
    assert_eq!(served.lines().count(), 3, "{served}");
}

#[test]
fn any_replica_continues_a_census_unless_the_table_has_changed() {
    let root = jobs::copy();
    let replicas = [(); 2].map(|()| Server::start(&root, &[]));
    let question =
        CensusQuestion { grouping: Grouping::File.into(), values: true, ..Default::default() };
    let page = |replica: usize, cursor: &[u8]| {
        let request = proto::GetOrcCensusRequest {
            path: "orders".into(),
            max_message_bytes: 4096,
            cursor: cursor.to_vec().into(),
            question: Some(question.clone()),
        };
        let mut stub = replicas[replica].client().stub();
        RUNTIME.block_on(stub.get_orc_census(request)).map(|reply| reply.into_inner())
    };
    let mut replies = vec![page(0, &[]).unwrap()];
    while let cursor @ [_, ..] = &replies[replies.len() - 1].next_cursor[..] {
        replies.push(page(replies.len() % 2, cursor).unwrap());
    }
    assert!(replies.len() > 2 && replies.iter().all(|reply| reply.encoded_len() <= 4096));
    let bytes = Vec::from_iter(replies.iter().flat_map(|reply| reply.part.to_vec()));
    let census = proto::Census::decode(&bytes[..]).unwrap();
    assert_eq!(census.groups.iter().map(|file| file.rows).sum::<u64>(), 6000);

    // The replica that sent the last page no longer keeps the census.
    fs::remove_dir_all(root.path().join("orders/dt=2027-01-02")).unwrap();
    refused(page((replies.len() - 1) % 2, &replies[0].next_cursor), Code::Aborted);
    refused(page(0, b"no cursor"), Code::InvalidArgument);
}
