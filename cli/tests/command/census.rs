//! `stats` and `schema` on tables.

#[path = "spark/jobs.rs"]
pub mod jobs;

use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::common::craft::Craft;
use crate::common::{FakeS3, Run, corpus, data, orcmeta};
use crate::{command, each, table};
use jobs::Place;

#[test]
fn jobs_give_sparks_figures_on_a_local_table() {
    let root = jobs::copy();
    let path = root.path().join("orders");
    let place = Place { orcmeta: &orcmeta, table: path.to_str().unwrap(), arguments: &[] };
    place.check_every_job(|| _ = command("index", &path, &[]).text());
}

#[test]
fn jobs_give_sparks_figures_on_s3_and_the_index_spares_the_files() {
    let s3 = FakeS3::start();
    jobs::upload(|key, bytes| s3.put(key, &bytes));
    let client = || {
        let mut command = orcmeta();
        command.env_clear().envs(s3.variables());
        command
    };
    let place = Place { orcmeta: &client, table: "s3://lake/orders", arguments: &[] };
    place.check_every_job(|| _ = client().args(["index", place.table]).text());
    for job in [&["stats"][..], &["stats", "--clustering=id"], &["stats", "--by=dt"], &["schema"]] {
        s3.state().requests.clear();
        client().args(job).arg(place.table).text();
        assert!(s3.state().requests.iter().all(|it| !it.contains("part-")), "{job:?}");
    }
}

#[test]
fn an_index_that_is_stale_partial_or_damaged_changes_no_figure() {
    let root = jobs::copy();
    let path = root.path().join("orders");
    let compare = |covered: Option<u64>| {
        for view in [&["--by=partition", "-c=*"][..], &["--sizes"], &["--clustering=score"]] {
            let [indexed, direct] = [None, Some("--no-index")]
                .map(|option| command("stats", &path, view).arg("--json").args(option).json());
            for list in ["groups", "columns", "overlaps", "rows", "bytes"] {
                assert_eq!(indexed[list], direct[list], "{view:?}");
            }
            assert!(covered.is_none_or(|files| indexed["indexed_files"] == files), "{view:?}");
        }
    };
    command("index", &path, &["-c", "id"]).text();
    compare(None);
    assert_eq!(command("stats", &path, &["-c", "id", "--json"]).json()["indexed_files"], 17);

    command("index", &path, &[]).text();
    let first = |day: &str| {
        let mut files = fs::read_dir(path.join(day).join("region=%3Dus")).unwrap();
        files.next().unwrap().unwrap().path()
    };
    fs::copy(first("dt=2027-01-04"), first("dt=2027-01-01")).unwrap();
    fs::remove_file(first("dt=2027-01-02")).unwrap();
    compare(Some(15));

    let objects = fs::read_dir(path.join("_orcmeta")).unwrap().map(|it| it.unwrap().path());
    for segment in objects.filter(|it| it.extension().is_some_and(|it| it == "segment")) {
        let whole = fs::read(&segment).unwrap();
        for at in (0..8000).step_by(1100).filter(|&at| at < whole.len()) {
            let mut bytes = whole.clone();
            bytes[at] ^= 1;
            fs::write(&segment, bytes).unwrap();
            compare(None);
        }
    }
}

#[test]
fn a_table_of_one_file_has_the_counts_that_java_reads_in_the_corpus() {
    for file in corpus() {
        let (ours, java) = (
            command("stats", &file, &["--sizes", "--json"]).json(),
            crate::common::expected(&file),
        );
        let sum = |member: &str| -> u64 {
            each(&java["stripes"], member)
                .as_array()
                .unwrap()
                .iter()
                .filter_map(Value::as_u64)
                .sum()
        };
        assert_eq!(
            [&ours["rows"], &ours["stripe_footer_bytes"]],
            [sum("/rows"), sum("/footer_length")],
            "{file:?}"
        );
        let streams = ["data_bytes", "row_index_bytes", "bloom_filter_bytes"]
            .map(|it| ours[it].as_u64().unwrap());
        assert_eq!(
            streams.iter().sum::<u64>(),
            sum("/index_length") + sum("/data_length"),
            "{file:?}"
        );
    }
}

/// These members of each record in `list`.
fn members(list: &Value, names: &[&str]) -> Value {
    let of_record =
        |record: &Value| Value::from_iter(names.iter().map(|name| record[name].clone()));
    list.as_array().unwrap().iter().map(of_record).collect()
}

#[test]
fn a_renamed_column_stays_one_column() {
    let folder =
        table(&[("1", "drift/hive"), ("2", "drift/before_rename"), ("3", "drift/after_rename")]);
    let stats =
        command("stats", folder.path(), &["--json", "-c", "amount,place.town,extra"]).json();
    assert_eq!(
        members(&stats["columns"], &["column", "type", "nulls", "min", "max", "max_mark"]),
        json!([
            ["amount", "bigint", 0, "100", "390", "exact"],
            ["place.town", "string", 10, "Bern", "Oslo", "exact"],
            ["extra", "int", 20, "30", "39", "exact"],
        ])
    );
    let schema = command("schema", folder.path(), &["--json", "-c", "amount,place"]).json();
    assert_eq!(
        members(&schema["drift"], &["column", "drift", "found"]),
        json!([
            ["amount", "type", "int"],
            ["amount", "name", "Amount"],
            ["place", "absent", null],
            ["amount", "type", "int"],
            ["amount", "name", "price"],
            ["place", "name", "loc"],
            ["place.town", "name", "city"],
        ])
    );
    let text = command("schema", folder.path(), &["--files"]).text();
    assert!(
        text.contains("is called price")
            && text.contains(folder.path().join("2").to_str().unwrap())
    );
}

#[test]
fn files_without_names_or_of_another_type_leave_figures_partial() {
    for (other, nulls_mark) in [("drift/unnamed", "partial"), ("drift/text", "exact")] {
        let folder = table(&[("1", other), ("2", "drift/hive")]);
        let stats = command("stats", folder.path(), &["--json", "-c", "amount"]).json();
        assert_eq!(
            members(&stats["columns"], &["values_mark", "min", "min_mark", "max", "max_mark"]),
            json!([[nulls_mark, "100", "partial", "190", "partial"]])
        );
        let chart = command("stats", folder.path(), &["--json", "--clustering", "amount"]).json();
        for level in ["by_file", "by_stripe"] {
            assert_eq!([&chart[level]["without_bounds"], &chart[level]["most"]], [1, 2], "{other}");
        }
    }
}

/// A table of `codec_zstd` and a newer copy in which a `pair` of columns have swapped names.
fn with_swapped_names(pair: [&str; 2]) -> TempDir {
    let folder = table(&[("1", "codec_zstd")]);
    let mut copy = Craft::of(&data("codec_zstd"));
    let names = &mut copy.footer.types[0].field_names;
    let [one, other] = pair.map(|name| names.iter().position(|it| it == name).unwrap());
    names.swap(one, other);
    fs::write(folder.path().join("2"), copy.bytes()).unwrap();
    folder
}

#[test]
fn the_bounds_of_a_widened_column_are_of_the_tables_type() {
    for (pair, column, kind, expected) in [
        (["i32", "price"], "i32", "decimal(10,2)", json!([["0.00", "3099.00"], ["0.00", "30.99"]])),
        (["f32", "f64"], "f32", "double", json!([[0.0, 1549.5], [0.0, 774.75]])),
        (["f32", "f64"], "f64", "double", json!([[0.0, 774.75], [0.0, 1549.5]])),
        (["i32", "f64"], "i32", "double", json!([[0.0, 3099.0], [0.0, 774.75]])),
    ] {
        let folder = with_swapped_names(pair);
        let stats = |by: &[&str]| {
            command("stats", folder.path(), &["--json", "-c", column]).args(by).json()
        };
        assert_eq!(
            members(&stats(&[])["columns"], &["type", "min_mark", "max_mark"]),
            json!([[kind, "exact", "exact"]])
        );
        let ends = [&format!("{column}_min")[..], &format!("{column}_max")];
        assert_eq!(members(&stats(&["--by=file"])["groups"], &ends), expected);
    }
}

#[test]
fn a_float_that_readers_widen_differently_gives_a_bound() {
    // A cast makes the first a little larger than its text, and the second a little smaller.
    for (maximum, bound) in [(1549.3f32, "1549.300048828125"), (1549.7, "1549.7")] {
        let (folder, mut copy) =
            (with_swapped_names(["f32", "f64"]), Craft::of(&data("codec_zstd")));
        let mut stored = copy.footer.statistics[6].to_vec();
        let at = stored.windows(8).position(|it| it == 1549.5f64.to_le_bytes()).unwrap();
        stored[at..at + 8].copy_from_slice(&f64::from(maximum).to_le_bytes());
        copy.footer.statistics[6] = stored.into();
        fs::write(folder.path().join("1"), copy.bytes()).unwrap();
        let stats = command("stats", folder.path(), &["--json", "-c", "f32"]).json();
        assert_eq!(
            members(&stats["columns"], &["min", "min_mark", "max", "max_mark"]),
            json!([["0.0", "exact", bound, "bound"]])
        );
    }
}

#[test]
fn a_column_that_a_file_lacks_is_not_null_if_something_else_stands_in_its_place() {
    let counts = |folder: TempDir, column| {
        let stats = command("stats", folder.path(), &["--json", "-c", column]).json();
        members(&stats["columns"], &["nulls", "values_mark"])
    };
    let folder = table(&[("AMOUNT=1/a", "drift/hive"), ("AMOUNT=2/a", "merged")]);
    assert_eq!(counts(folder, "amount"), json!([[0, "partial"]]));
    let folder = with_swapped_names(["point", "i8"]);
    assert_eq!(counts(folder, "point.x")[0][1], "partial");
}

#[test]
fn a_partition_key_in_two_letter_cases_is_one_key() {
    let folder = table(&[("DT=1/a", "merged"), ("dt=1/a", "merged"), ("dt=2/a", "merged")]);
    let groups = |by| command("stats", folder.path(), &["--json", "--by", by]).json();
    let [partitions, files] = ["partition", "file"].map(groups);
    assert_eq!(members(&partitions["groups"], &["DT", "files"]), json!([["1", 2], ["2", 1]]));
    assert_eq!(members(&files["groups"], &["DT"]), json!([["1"], ["1"], ["2"]]));
}

#[test]
fn the_comparison_of_many_schemas_with_many_columns_is_limited() {
    let others = ["merged", "drift/hive", "drift/text", "codec_zstd", "stripes_1000"];
    let files = others.map(|name| (name, name));
    let folder = table(&[&files[..], &[("wide", "wide_2000_columns")]].concat());
    let schema = || command("schema", folder.path(), &["--limit", "max_result_bytes=256KiB"]);
    let printed = schema().exits(1);
    assert!(printed.stderr.contains("choose fewer columns"), "{printed:?}");
    schema().args(["-c", "id"]).text();
}

#[test]
fn columns_in_another_order_are_drift() {
    let folder = table(&[]);
    let mut swapped = Craft::of(&data("drift/hive"));
    swapped.footer.types[0].field_names.swap(0, 1);
    fs::write(folder.path().join("1"), swapped.bytes()).unwrap();
    fs::copy(data("drift/hive"), folder.path().join("2")).unwrap();
    let drift = &command("schema", folder.path(), &["--json"]).json()["drift"];
    assert_eq!(members(drift, &["column", "drift", "found"]), json!([["ID", "order", "Amount"]]));
}

#[test]
fn a_merged_file_is_answered_by_its_stripes_and_numbered_partitions_come_in_order() {
    let folder = table(&[("rows=10/a", "merged"), ("rows=9/a", "drift/text")]);
    let groups =
        &command("stats", folder.path(), &["--by", "rows", "-c", "id", "--json"]).json()["groups"];
    let java = crate::common::expected(&data("merged"));
    let of_java = |end: &str| each(&java["stripe_statistics"], &format!("/1/int/{end}"));
    let of_java =
        |end| Vec::from_iter(of_java(end).as_array().unwrap().iter().filter_map(Value::as_i64));
    let (min, max) = (of_java("min").into_iter().min(), of_java("max").into_iter().max());
    assert_eq!(
        members(groups, &["partition_rows", "rows", "id_min", "id_max", "id_max_mark"]),
        json!([["9", 10, 40, 49, "exact"], ["10", 400, min, max, "exact"]])
    );
}

#[test]
fn acid_figures_are_bounds_and_superseded_files_are_marked_for_people() {
    let folder = table(&[
        ("base_0000001/bucket_00000", "drift/text"),
        ("base_0000005/bucket_00000", "drift/hive"),
        ("delete_delta_0000007_0000007_0000/bucket_00000", "drift/after_rename"),
    ]);
    let printed = command("stats", folder.path(), &["-c", "id", "--json"]).exits(0);
    let stats: Value = serde_json::from_str(&printed.stdout).unwrap();
    assert_eq!(
        members(&json!([stats]), &["rows", "rows_mark", "superseded_files"]),
        json!([[10, "bound", 1]])
    );
    assert_eq!(
        members(&stats["columns"], &["min", "max", "max_mark"]),
        json!([["10", "19", "bound"]])
    );
    assert!(printed.stderr.contains("1 superseded file"), "{printed:?}");
    assert!(command("stats", folder.path(), &[]).text().contains("≤ 10 rows"));

    let marked = format!("{}/base_0000001/bucket_00000 (superseded)", folder.path().display());
    for (name, options) in
        [("prune", &["--where", "id > 0"][..]), ("splits", &[]), ("info", &["--files"])]
    {
        let text = command(name, folder.path(), options).text();
        assert!(text.contains(&marked) && text.matches("(superseded)").count() == 1, "{text}");
    }
    let paths = command("prune", folder.path(), &["--where", "id > 0", "--paths"]).exits(0);
    assert!(paths.stderr.contains("1 superseded file") && !paths.stdout.contains("superseded"));
}

#[test]
fn mistakes_and_bad_files_are_named() {
    let folder = table(&[("dt=1/a", "codec_zstd")]);
    for (options, words) in [
        (&["-c", "nothing"][..], "no file has column \"nothing\""),
        (&["-c", "dt"], "is a partition key"),
        (&["-c", "items._elem"], "no single value per row"),
        (&["--by", "day"], "partition key \"day\""),
        (&["--clustering", "point"], "has no bounds"),
        (&["--clustering", "blob"], "has no bounds"),
        (&["--clustering", "i32,text"], "one column"),
        (&["--csv", "--json"], "cannot be used with"),
    ] {
        let stderr = command("stats", folder.path(), options).exits(2).stderr;
        assert!(stderr.contains(words), "{stderr}");
    }
    fs::write(folder.path().join("dt=1/b"), "not ORC at all").unwrap();
    for name in ["stats", "schema"] {
        assert!(command(name, folder.path(), &[]).exits(1).stderr.contains("dt=1/b"));
        assert!(command(name, table(&[]).path(), &[]).text().contains("0 files"));
    }
}

#[test]
fn a_path_that_would_break_its_line_needs_null() {
    let folder = table(&[("a\nb", "merged")]);
    let printed = command("prune", folder.path(), &["--where", "id >= 0", "--paths"]).exits(1);
    assert!(printed.stdout.is_empty() && printed.stderr.contains("--null"));
    let paths = command("prune", folder.path(), &["--where", "id >= 0", "--null"]).text();
    assert_eq!(paths, format!("{}/a\nb\0", folder.path().display()));
}

#[test]
fn text_that_a_spreadsheet_would_run_stays_text_in_csv() {
    let values =
        ["%3D1+1", "+1", "-1+1", "@A1", " %3DA1", "'quoted", "%09%3DA1", "-12.5", "a;%3DA1"];
    let paths = values.map(|value| format!("k={value}/a"));
    let folder = table(&paths.each_ref().map(|path| (path.as_str(), "drift/hive")));
    let csv = command("stats", folder.path(), &["--by", "k", "--csv"]).text();
    let mut cells = Vec::from_iter(csv.lines().skip(1).map(|line| line.split(',').next().unwrap()));
    let mut expected = [
        r#""'=1+1""#,
        r#""'+1""#,
        r#""'-1+1""#,
        r#""'@A1""#,
        r#""' =A1""#,
        r#""''quoted""#,
        r#""\t=A1""#,
        "-12.5",
        r#""a;=A1""#,
    ];
    cells.sort_unstable();
    expected.sort_unstable();
    assert_eq!(cells, expected);
}

#[test]
fn verify_names_each_cause_once_and_counts_its_files() {
    let folder = table(&[("a", "no_row_index"), ("b", "no_row_index"), ("c", "merged")]);
    for (name, length) in [("d", 100), ("e", 2000)] {
        fs::write(folder.path().join(name), &fs::read(data("merged")).unwrap()[..length]).unwrap();
    }
    let text = command("verify", folder.path(), &[]).exits(1).stdout;
    assert!(text.starts_with("2 files  damaged\n3 files  ok\n"), "{text}");
    assert_eq!(text.matches("2 files: damage").count(), 1, "{text}");
    assert_eq!(text.matches("2 files: warning").count(), 1, "{text}");
    let each_file = command("verify", folder.path(), &["--files"]).exits(1).stdout;
    assert_eq!(each_file.matches("warning:").count(), 2, "{each_file}");
}
