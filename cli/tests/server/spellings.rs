//! What people type means through the service what it means locally.

use std::fs;

use tempfile::TempDir;

use crate::common::{Run, data, orcmeta};
use crate::harness::Server;

fn root() -> TempDir {
    let root = TempDir::new().unwrap();
    for name in ["t/d=1/a.orc", "t/d=1/deep/b.orc", "t/d=2/a.orc", "t/d=[3]/a", "t/_temporary/a"] {
        let file = root.path().join(name);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::copy(data("codec_none"), file).unwrap();
    }
    root
}

#[test]
fn patterns_and_the_sql_of_engines_give_what_they_give_locally() {
    let root = root();
    let server = Server::start(&root, &[]);
    let sql = "\u{feff}o.i32 > 10S and text >= “b” and to_date(at) <= date('2024-01-02') \
               and at < now() and hash(i32) = 1 order by 1 limit 5";
    let many = format!("t/{}*.orc", "**/".repeat(500));
    for (path, files) in [("t/*", 4), ("t/d={1,2}/*.orc", 2), ("t/d=[3]", 1), (&many, 3)] {
        for arguments in [&["info", path][..], &["prune", path, "--where", sql]] {
            let mut command = orcmeta();
            let local = command.current_dir(&root).args(arguments).arg("--json").json();
            assert_eq!(command.args(["--server", &server.url()]).json(), local, "{arguments:?}");
            let found = local["files"].as_array().map(|files| files.len() as u64);
            assert_eq!(found.or(local["files"].as_u64()), Some(files), "{arguments:?}");
        }
    }
    let run = |arguments: [&str; 2]| {
        let mut command = orcmeta();
        command.args(arguments).args(["--json", "--server", &server.url()]);
        command
    };
    assert_eq!(run(["stripes", "*/d=2/*"]).json()["rows"], 400);
    assert!(run(["stripes", "t/d=?"]).exits(1).stderr.contains("matches 3 files"));
    assert!(run(["stripes", "t/x*"]).exits(1).stderr.contains("no data file matches"));
    assert!(run(["stripes", "t/{..,x}/t/d=2/a.orc"]).exits(1).stderr.contains("no data file"));
    for path in ["hdfs://namenode/t", "s3n://b/t", "file:/t", "-"] {
        let refusal = run(["stripes", path]).exits(1).stderr;
        assert!(
            refusal.contains("not supported") && refusal.contains("server's root"),
            "{refusal}"
        );
    }
}
