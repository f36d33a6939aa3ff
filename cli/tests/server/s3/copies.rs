//! `downgrade` and `recover` with real uploads, in one part and in several.

use std::fs;

use object_store::ObjectStoreExt;

use super::S3;
use crate::common::craft::Craft;
use crate::common::{Run, data};
use crate::harness::RUNTIME;

pub fn a_table_is_downgraded_and_a_file_recovered(s3: &S3) {
    let get = |key: &str| {
        RUNTIME.block_on(async { s3.store.get(&key.into()).await?.bytes().await }).unwrap()
    };
    let mut large = Craft::of(&data("merged"));
    large.body.resize(9 << 20, 7);
    s3.put("new/day=1/large", large.bytes());
    s3.put("new/day=2/flink", fs::read(data("faults/flink-with-timestamp")).unwrap());
    s3.put("new/_SUCCESS", Vec::new());
    let downgrade = ["downgrade", "s3://lake/new", "s3://lake/old", "--reader", "hive-2.1"];
    assert!(s3.orcmeta().args(downgrade).text().contains("2 files lowered"));
    assert!(s3.orcmeta().args(downgrade).exits(1).stderr.contains("exists already"));
    s3.orcmeta().args(["compat", "s3://lake/old", "--reader", "hive-2.1"]).exits(0);
    large.postscript.writer_version = Some(4);
    assert!(get("old/day=1/large") == large.bytes() && get("old/_SUCCESS").is_empty());

    let cut = fs::read(data("faults/killed-after-flush")).unwrap();
    s3.put("cut", cut.clone());
    s3.orcmeta().args(["recover", "s3://lake/cut", "s3://lake/saved"]).exits(0);
    assert_eq!(get("saved"), cut[..1579]);
}
