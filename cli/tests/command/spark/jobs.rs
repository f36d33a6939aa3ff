//! The jobs on tables that the manual lists, held against Spark's own figures wherever the table is.
//!
//! `ORCMETA_SPARK_TABLE` names another folder with `orders` and `figures.json` than this one.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use serde_json::{Value, json};

use crate::common::Run;

const MANUAL: &str = include_str!("../../../../docs/command.md");

fn folder() -> PathBuf {
    let own = || Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/command/spark");
    env::var_os("ORCMETA_SPARK_TABLE").map_or_else(own, PathBuf::from)
}

/// Hands over each file under `orders`, markers too, with its path from `orders` on. They come in the
/// order in which Spark wrote them.
pub fn upload(mut put: impl FnMut(&str, Vec<u8>)) {
    for entry in walkdir::WalkDir::new(folder().join("orders")).sort_by_file_name() {
        let path = entry.unwrap().into_path();
        if path.is_file() {
            put(path.strip_prefix(folder()).unwrap().to_str().unwrap(), fs::read(&path).unwrap());
        }
    }
}

/// A folder that holds a copy of `orders`.
pub fn copy() -> tempfile::TempDir {
    let root = tempfile::tempdir().unwrap();
    upload(|path, bytes| {
        let path = root.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    });
    root
}

/// One way to reach the table.
pub struct Place<'a> {
    pub orcmeta: &'a dyn Fn() -> Command,
    /// What stands for `orders`.
    pub table: &'a str,
    /// They follow those of each job.
    pub arguments: &'a [&'a str],
}

impl Place<'_> {
    /// Runs every job, then has `index` build the table's index, and runs them again.
    pub fn check_every_job(&self, index: impl FnOnce()) {
        let spark = fs::read(folder().join("figures.json")).unwrap();
        let spark: Value = serde_json::from_slice(&spark).unwrap();
        let check = |indexed_files: usize| {
            let jobs = Jobs { place: self, spark: &spark, indexed_files };
            jobs.totals_and_columns();
            jobs.partitions();
            jobs.drift();
            jobs.sizes();
            jobs.clustering();
            jobs.look_up();
            jobs.lists();
            jobs.causes();
        };
        check(0);
        index();
        check(list(&spark["files"]).len());
    }
}

struct Jobs<'a> {
    place: &'a Place<'a>,
    spark: &'a Value,
    indexed_files: usize,
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

fn number(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0)
}

/// A bound as Spark prints it, which is without the zeros that end a fraction of a second.
fn as_spark_prints(bound: &Value) -> Value {
    match bound {
        Value::String(time) if time.contains(':') && time.contains('.') => {
            time.trim_end_matches('0').into()
        }
        Value::Null | Value::String(_) => bound.clone(),
        other => other.to_string().into(),
    }
}

/// Holds the figures of `column` against Spark's. Only a long string and a NaN may keep one inexact.
#[track_caller]
fn assert_figures(ours: impl Fn(&str) -> Value, column: &str, spark: &Value) {
    let of_spark = |figure: &str| spark[format!("{column}_{figure}")].clone();
    assert_eq!(ours("values_mark"), "exact");
    for figure in ["values", "nulls"] {
        assert_eq!(ours(figure), number(&of_spark(figure)), "{column} {figure}");
    }
    for end in ["min", "max"] {
        let (bound, mark) = (as_spark_prints(&ours(end)), ours(&format!("{end}_mark")));
        match of_spark(end).as_str() {
            _ if of_spark("max") == "NaN" => assert_eq!(mark, "partial"),
            Some(long) if long.len() > 1024 => {
                assert!(mark == "bound" && bound.as_str() > Some(long))
            }
            _ => assert_eq!([bound, mark], [of_spark(end), json!("exact")], "{column} {end}"),
        }
    }
}

impl Jobs<'_> {
    /// `line`, with the table's name and the arguments of this place.
    fn command(&self, line: &str) -> Command {
        let mut command = (self.place.orcmeta)();
        for (position, part) in line.split('"').enumerate() {
            let words =
                if position % 2 == 1 { vec![part] } else { part.split_whitespace().collect() };
            let words = words.into_iter().filter(|&word| word != "orcmeta");
            command.args(words.map(|word| if word == "orders" { self.place.table } else { word }));
        }
        command.args(self.place.arguments);
        command
    }

    /// What a `line` of the manual prints, which must fit 80 columns unless one word is too long for that.
    #[track_caller]
    fn text(&self, line: &str, exit_code: i32) -> String {
        assert!(MANUAL.contains(&format!("`{line}`")), "the manual lacks {line}");
        let printed = self.command(line).exits(exit_code);
        assert_eq!(printed.stderr, "", "{line}");
        for row in printed.stdout.lines() {
            let longest = row.split(' ').map(|word| word.chars().count()).max().unwrap();
            assert!((row.chars().count() <= 80 || longest > 68) && !row.contains('…'), "{row}");
        }
        printed.stdout
    }

    #[track_caller]
    fn json(&self, line: &str) -> Value {
        let document = self.command(line).arg("--json").json();
        assert_eq!(document["indexed_files"], self.indexed_files, "{line}");
        document
    }

    /// A `line` of the manual, for people and as JSON.
    #[track_caller]
    fn job(&self, line: &str) -> (String, Value) {
        (self.text(line, 0), self.json(line))
    }

    /// A path of the command's, as Spark's figures have it.
    fn relative<'a>(&self, path: &'a str) -> &'a str {
        &path.strip_prefix(self.place.table).unwrap()[1..]
    }

    fn totals_and_columns(&self) {
        let (text, ours) = self.job("orcmeta stats orders --small 8KiB");
        let [rows, files] = ["rows", "files"].map(|part| &self.spark["table"][part][0]);
        assert_eq!([&ours["rows"], &ours["rows_mark"]], [&rows["rows"], &json!("exact")]);
        for figure in ["files", "small_files", "bytes"] {
            assert_eq!(ours[figure], files[figure]);
        }
        let names = rows.as_object().unwrap().keys().filter_map(|key| key.strip_suffix("_values"));
        for name in names {
            let column = list(&ours["columns"]).iter().find(|it| it["column"] == name).unwrap();
            assert_figures(|figure| column[figure].clone(), name, rows);
        }
        assert!(
            text.contains("6,000 rows in 17 files") && text.contains("\n* leaves out"),
            "{text}"
        );
    }

    fn partitions(&self) {
        let (_, by_day) = self.job("orcmeta stats orders --by dt -c amount,placed --small 8KiB");
        self.assert_groups(&by_day, "by dt", 2);
        let (text, plain) = self.job("orcmeta stats orders --by partition --small 8KiB");
        self.assert_groups(&plain, "by dt, region", 0);
        assert!(
            text.lines().any(|line| line.starts_with("2027-01-04  NULL") && line.ends_with(" 50"))
        );
        let all = self.json("orcmeta stats orders --by partition -c * --small 8KiB");
        self.assert_groups(&all, "by dt, region", 13);
    }

    /// The groups of `ours` are Spark's `by` the same keys, also in `columns` of the columns.
    fn assert_groups(&self, ours: &Value, by: &str, columns: usize) {
        assert_eq!(list(&ours["groups"]).len(), list(&self.spark[by]["files"]).len());
        for group in list(&ours["groups"]) {
            let is_same = |it: &&Value| it["dt"] == group["dt"] && it["region"] == group["region"];
            let [rows, files] =
                ["rows", "files"].map(|part| list(&self.spark[by][part]).iter().find(is_same));
            for figure in ["files", "small_files", "bytes"] {
                assert_eq!(group[figure], files.unwrap()[figure]);
            }
            // A partition without rows is no group to Spark.
            assert_eq!(group["rows"], rows.map_or(0, |rows| number(&rows["rows"])));
            let names =
                group.as_object().unwrap().keys().filter_map(|key| key.strip_suffix("_values"));
            let names = Vec::from_iter(names.filter(|name| !["address", "tags"].contains(name)));
            assert_eq!(names.len(), columns);
            for name in names {
                let ours = |figure: &str| group[format!("{name}_{figure}")].clone();
                assert_figures(ours, name, rows.unwrap_or(&Value::Null));
            }
        }
    }

    fn drift(&self) {
        let (text, ours) = self.job("orcmeta schema orders");
        let mut expected = BTreeSet::new();
        for file in list(&self.spark["files"]) {
            let (path, schema) = (file["path"].as_str().unwrap(), file["schema"].as_str().unwrap());
            let differences = [
                (schema.contains("quantity:int"), r#"["quantity","bigint","type","int"]"#),
                (
                    schema.contains("amount:decimal(10,2)"),
                    r#"["amount","decimal(12,2)","type","decimal(10,2)"]"#,
                ),
                (!schema.contains("zip:"), r#"["address.zip","int","absent",null]"#),
                (!schema.contains("coupon:"), r#"["coupon","string","absent",null]"#),
            ];
            expected.extend(differences.iter().filter(|it| it.0).map(|it| (path, it.1.to_owned())));
        }
        let found = list(&ours["drift"]).iter().map(|record| {
            let path = self.relative(record["path"].as_str().unwrap());
            assert!(path.starts_with(&format!("dt={}/", record["dt"].as_str().unwrap())));
            (path, json!(["column", "type", "drift", "found"].map(|key| &record[key])).to_string())
        });
        assert_eq!((BTreeSet::from_iter(found), 32), (expected, list(&ours["drift"]).len()));
        assert!(
            list(&ours["columns"]).contains(&json!({"column": "placed", "type": "timestamp_ntz"}))
        );
        for words in ["In 8 of 17 files", "is int, not bigint", "to dt=2027-01-02/region=eu"] {
            assert!(text.contains(words), "{text}");
        }
    }

    /// The bytes of one kind of stream of a column, in each file.
    fn streams(&self, column: &str, kind: &str) -> Vec<u64> {
        list(&self.spark["files"])
            .iter()
            .map(|it| number(&it["stream_bytes"][column][kind]))
            .collect()
    }

    fn sizes(&self) {
        let (text, ours) = self.job("orcmeta stats orders --sizes");
        assert_eq!(list(&ours["columns"]).len(), 13);
        for kind in ["data", "row_index", "bloom_filter"] {
            let (member, mut total) =
                (format!("{kind}_bytes"), self.streams("", kind).iter().sum::<u64>());
            for column in list(&ours["columns"]) {
                let of_files = self.streams(column["column"].as_str().unwrap(), kind);
                assert_eq!(column[&member], of_files.iter().sum::<u64>(), "{column}");
                if kind == "bloom_filter" {
                    assert_eq!(
                        column["bloom_filter_files"],
                        of_files.iter().filter(|&&it| it > 0).count()
                    );
                }
                total += number(&column[&member]);
            }
            assert_eq!(ours[&member], total);
        }
        // Spark pads nothing in files this small, so only the three letters that begin each are left.
        assert_eq!(ours["other_bytes"], 3 * 17);
        assert!(
            text.lines().nth(1).unwrap().starts_with("customer")
                && text.contains("in 12 of 17 files")
        );
    }

    fn clustering(&self) {
        let (text, of_id) = self.job("orcmeta stats orders --clustering id");
        assert!(text.contains('█'), "{text}");
        let of_customer = self.json("orcmeta stats orders --clustering customer");
        for (column, ours) in [("id", &of_id), ("customer", &of_customer)] {
            let (mut files, mut stripes) = (BTreeMap::new(), Vec::new());
            for stripe in list(&self.spark["stripes"]) {
                let [min, max] =
                    ["min", "max"].map(|end| number(&stripe[format!("{column}_{end}")]));
                let file = files.entry(stripe["path"].as_str()).or_insert([min, max]);
                *file = [file[0].min(min), file[1].max(max)];
                stripes.push([min, max]);
            }
            assert_eq!(list(&ours["overlaps"]).len(), 10);
            for (level, member, zones) in [
                ("by_file", "files", files.into_values().collect()),
                ("by_stripe", "stripes", stripes),
            ] {
                let zones: Vec<[u64; 2]> = zones;
                let around =
                    |value| zones.iter().filter(|[min, max]| (min..=max).contains(&&value)).count();
                for overlap in list(&ours["overlaps"]) {
                    assert_eq!(
                        overlap[member],
                        around(number(&overlap["value"])),
                        "{column} {overlap}"
                    );
                }
                assert_eq!(ours[level]["with_values"], zones.len());
                assert_eq!(
                    ours[level]["most"],
                    zones.iter().map(|it| around(it[0])).max().unwrap()
                );
                // Both columns are spread evenly, so the true average is that over their whole range.
                let (low, high) =
                    (zones.iter().flatten().min().unwrap(), zones.iter().flatten().max().unwrap());
                let average =
                    (*low..=*high).map(around).sum::<usize>() as f64 / (high - low + 1) as f64;
                assert!((ours[level]["average"].as_f64().unwrap() - average).abs() < 0.2, "{ours}");
            }
        }
    }

    fn look_up(&self) {
        let stripes = Vec::from_iter(
            list(&self.spark["stripes"]).iter().filter(|it| it["has_12345"] == true),
        );
        let paths = self.text(r#"orcmeta prune orders --where "customer = 12345" --paths"#, 0);
        let holders = Vec::from_iter(stripes.iter().map(|stripe| stripe["path"].as_str().unwrap()));
        assert_eq!(Vec::from_iter(paths.lines().map(|path| self.relative(path))), holders);
        let terminated = self.command(r#"prune orders --where "customer = 12345" -0"#).text();
        assert_eq!(terminated, paths.replace('\n', "\0"));

        let (text, ours) =
            self.job(r#"orcmeta prune orders --where "customer = 12345" -c id,amount"#);
        assert_eq!(ours["planned_rows"], stripes.iter().map(|it| number(&it["rows"])).sum::<u64>());
        let reads = list(&ours["files"]).iter().flat_map(|file| list(&file["reads"]));
        assert_eq!(ours["read_bytes"], reads.map(|read| number(&read[1])).sum::<u64>());
        assert!(text.contains("The columns take"), "{text}");

        // A scan of one column reads its data and every stripe's footer, and at most its indexes besides.
        let read = number(&self.json("prune orders -c amount --gap 0")["read_bytes"]);
        let bytes = |column, kind| self.streams(column, kind).iter().sum::<u64>();
        let least = bytes("amount", "data")
            + number(&self.json("stats orders --sizes")["stripe_footer_bytes"]);
        assert!(
            (least..=least + bytes("amount", "row_index") + bytes("", "row_index")).contains(&read),
            "{read}"
        );
    }

    fn lists(&self) {
        let line = "orcmeta stats orders --by file -c note --csv";
        assert!(MANUAL.contains(&format!("`{line}`")));
        let printed = self.command(line).text();
        let records = csv::Reader::from_reader(printed.as_bytes()).into_deserialize();
        let records = Vec::<BTreeMap<String, String>>::from_iter(records.map(Result::unwrap));
        let lines = self.command(&line.replace("csv", "jsonl")).text();
        let lines =
            Vec::<Value>::from_iter(lines.lines().map(|it| serde_json::from_str(it).unwrap()));
        assert_eq!([records.len(), lines.len()], [17; 2]);
        for ((record, line), file) in records.iter().zip(&lines).zip(list(&self.spark["files"])) {
            let rows: u64 = list(&file["stripe_rows"]).iter().map(number).sum();
            assert_eq!(self.relative(&record["path"]), file["path"]);
            assert_eq!((&record["rows"], &line["rows"]), (&rows.to_string(), &json!(rows)));
            assert!(record.values().all(|cell| !cell.starts_with(['=', '+'])));
        }
        assert_eq!([&lines[0]["region"], &lines[0]["note_max"]], ["=us", "=SUM(A1,\"2\")"]);
        assert_eq!([&records[0]["region"], &records[0]["note_max"]], ["'=us", "'=SUM(A1,\"2\")"]);
    }

    fn causes(&self) {
        // Spark 4 compresses with zstd, which Hive 3.1 does not have.
        let text = self.text("orcmeta compat orders --reader hive-3.1", 1);
        assert!(
            text.contains("17 files: fails with hive-3.1") && text.lines().count() < 30,
            "{text}"
        );
        assert_eq!(text.matches("no zstd codec").count(), 1, "{text}");
        // A server sends only tails, so through one the stripes stay unchecked.
        let is_served = self.place.arguments.contains(&"--server");
        let text = self.text("orcmeta verify orders", is_served.into());
        assert!(
            text.starts_with(if is_served { "17 files  unchecked" } else { "17 files  ok" }),
            "{text}"
        );
    }
}
