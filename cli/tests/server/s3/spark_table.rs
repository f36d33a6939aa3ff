//! The manual's jobs on a table that Spark wrote, on SeaweedFS.

use super::S3;
use crate::census::jobs::{self, Place};
use crate::common::{Run, orcmeta};
use crate::harness::Server;

#[test]
#[ignore = "needs SeaweedFS: make test-service"]
fn jobs_give_sparks_figures_on_s3_and_through_a_server_on_s3() {
    let (s3, root) = (S3::start(), jobs::copy());
    for folder in ["direct", "served"] {
        let mut files = Vec::new();
        jobs::upload(|path, _| files.push((format!("{folder}/{path}"), root.path().join(path))));
        // One at a time, so that the newest file is the last one.
        files.chunks(1).for_each(|file| s3.put_all(file));
    }
    let index = |table: &str| _ = s3.orcmeta().args(["index", table]).text();
    let direct =
        Place { orcmeta: &|| s3.orcmeta(), table: "s3://lake/direct/orders", arguments: &[] };
    direct.check_every_job(|| index(direct.table));

    let server = Server::of(s3.orcmeta().args(["serve", "--root", "s3://lake/served"]));
    let served =
        Place { orcmeta: &orcmeta, table: "orders", arguments: &["--server", &server.url()] };
    served.check_every_job(|| index("s3://lake/served/orders"));
}
