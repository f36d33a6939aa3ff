//! What indexed tables cost on SeaweedFS, by the server's own counters.
//!
//! The tables are small unless `ORCMETA_LAKE` and `ORCMETA_EVENTS` name the folders of the benchmarks'
//! `lake` and `events`. Run with `--nocapture` to see the counts.

use std::path::{Path, PathBuf};
use std::{env, fs};

use futures_util::{StreamExt, stream};
use object_store::ObjectStoreExt;
use serde_json::Value;

use super::S3;
use crate::common::{Run, data};
use crate::harness::{RUNTIME, metrics};

const TABLE: &str = "s3://lake/t";

/// What the server has counted of one command.
#[derive(Debug)]
struct Cost {
    listings: u64,
    /// GET and HEAD requests for objects.
    reads: u64,
    /// The bytes of objects that it sent.
    bytes: u64,
}

impl S3 {
    /// Uploads each local file under its key.
    pub(super) fn put_all(&self, files: &[(String, PathBuf)]) {
        let put = |(key, file): &(String, PathBuf)| {
            let (key, bytes) =
                (object_store::path::Path::parse(key).unwrap(), fs::read(file).unwrap());
            async move { self.store.put(&key, bytes.into()).await.map(drop).unwrap() }
        };
        RUNTIME.block_on(stream::iter(files).for_each_concurrent(8, put));
    }

    fn counter(&self, name: &str, label: &str) -> u64 {
        let name = format!("SeaweedFS_s3_{name}");
        let all = metrics(self.metrics).into_iter();
        all.filter(|(key, _)| key.starts_with(&name) && key.contains(label))
            .map(|it| it.1 as u64)
            .sum()
    }

    /// The JSON of `orcmeta NAME TABLE OPTIONS...`, and its cost.
    fn counted(&self, name: &str, options: &[&str]) -> (Value, Cost) {
        let bytes = || self.counter("bucket_traffic_sent_bytes_total", "");
        let listings = || self.counter("request_total", "\"LIST\"");
        // Counting nothing waits until the server has counted all that came before.
        self.requests_of(|| ());
        let (before, mut report) = ((listings(), bytes()), Value::Null);
        let requests = self.requests_of(|| {
            report = self.orcmeta().args([name, TABLE, "--json"]).args(options).json();
        });
        let listings = listings() - before.0;
        let cost = Cost { listings, reads: requests - listings, bytes: bytes() - before.1 };
        println!("{name} {options:?}: {cost:?}");
        (report, cost)
    }
}

/// The files of the folder that `variable` names, or else `copies` of a test file, each with its key.
fn files(variable: &str, example: &str, copies: usize) -> Vec<(String, PathBuf)> {
    let Some(folder) = env::var_os(variable) else {
        return (0..copies).map(|n| (format!("t/day={}/{n}.orc", n / 10), data(example))).collect();
    };
    let listed = orcmeta_lake::list(Path::new(&folder), |_| true).into_files().unwrap();
    let keyed = |file: &Path| {
        (format!("t/{}", file.strip_prefix(&folder).unwrap().display()), file.to_owned())
    };
    listed.iter().map(|file| keyed(file.as_path())).collect()
}

#[test]
#[ignore = "needs SeaweedFS: make test-service"]
fn an_indexed_table_is_planned_in_six_reads_and_a_refresh_reads_only_what_changed() {
    let (s3, files) = (S3::start(), files("ORCMETA_LAKE", "merged", 300));
    s3.put_all(&files);
    let query = ["--where", "id between 1000 and 100000"];
    let (direct, cost) = s3.counted("prune", &query);
    assert!(cost.reads >= files.len() as u64 && direct["files"][0].is_object());

    assert_eq!(s3.counted("index", &[]).0["read_files"], files.len());
    let (indexed, cost) = s3.counted("prune", &query);
    assert!(indexed["files"] == direct["files"] && indexed["indexed_files"] == files.len());
    assert!(cost.listings <= 3 + files.len() as u64 / 250);
    assert!(cost.reads <= 6 && s3.counted("splits", &query).1.reads <= 6);

    // A refresh checks all of the index, so one that finds nothing changed shows what that costs.
    let (_, idle) = s3.counted("index", &[]);
    let changed = files.iter().step_by(100).map(|(key, _)| (key.clone(), data("block_padding")));
    let changed: Vec<_> = changed.collect();
    s3.put_all(&changed);
    let (report, cost) = s3.counted("index", &[]);
    assert!(report["read_files"] == changed.len() && report["indexed_files"] == files.len());
    assert!(cost.reads <= idle.reads + changed.len() as u64);

    let (indexed, cost) = s3.counted("prune", &query);
    assert!(cost.reads <= 6);
    assert_eq!(
        indexed["files"],
        s3.counted("prune", &[query[0], query[1], "--no-index"]).0["files"]
    );
}

#[test]
#[ignore = "needs SeaweedFS: make test-service"]
fn a_lookup_reads_under_a_hundredth_of_the_bloom_filters() {
    let (s3, files) = (S3::start(), files("ORCMETA_EVENTS", "indexed/trino", 150));
    let column = if env::var_os("ORCMETA_EVENTS").is_some() { "user_id" } else { "i" };
    s3.put_all(&files);
    let size = |options: &[&str]| s3.counted("index", options).0["bytes"].as_u64().unwrap();
    let without = size(&["--no-bloom-filters"]);
    let filters = size(&["--bloom-filters", column]) - without;

    let sql = format!("{column} = 7654321");
    let (direct, without_index) = s3.counted("prune", &["--where", &sql, "--no-index"]);
    let (indexed, cost) = s3.counted("prune", &["--where", &sql]);
    println!("the filters take {filters} bytes, and {} rows stay", indexed["planned_rows"]);
    assert!(indexed["files"] == direct["files"] && without_index.bytes * 2 > filters);
    // This counts all that the plan reads, of the index and of the files.
    assert!(cost.bytes * 100 < filters);
}
