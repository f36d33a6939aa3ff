//! Inputs on which release 1.0 lost rows. `tests/data/faults/README.md` has their right values.

use serde_json::json;

use crate::common::{Run, data};
use crate::{command, each, line_with, pruned, table};

const SPARK: &str = "faults/dt=2027-01-01/spark";

#[test]
fn a_stripe_stays_for_a_value_that_it_holds_whatever_its_bounds_say() {
    for (name, sql, stripe) in [
        ("cpp-1.7.3-tokyo", "at = '2024-03-01 12:00:00'", 0),
        ("cpp-berlin-epoch", "c = '1970-01-01 01:00:00.5'", 0),
        // This is the time as ORC C++ reads it.
        ("java-amsterdam-1930", "c = '1930-06-01 01:19:32'", 9),
        ("trino-empty-maximum", "s = 'apple'", 0),
    ] {
        let (report, _) = pruned(data(&format!("faults/{name}")), sql, &[]);
        assert!(report["stripes"].as_array().unwrap().contains(&json!(stripe)), "{name}");
    }
}

#[test]
fn a_string_against_an_int_keeps_what_matches_as_text_unless_the_type_is_given() {
    let stripes = |options| {
        pruned(data("faults/int-later-string"), "code < '2'", options).0["stripes"].take()
    };
    // The three stripes hold 9, 10 and 100.
    assert_eq!(stripes(&[]), json!([1, 2]));
    assert_eq!(stripes(&["--schema", "code int"]), json!([]));
    assert_eq!(stripes(&["--schema", "code string"]), json!([0, 1, 2]));
}

#[test]
fn a_folder_gives_its_partition_value_however_the_path_is_spelled() {
    let folder = table(&[("dt=2027-01-01/h=5/f.orc", SPARK), ("plain.orc", SPARK)]);
    for (within, path) in [
        ("", "dt=2027-01-01/h=5/f.orc"),
        ("dt=2027-01-01", "h=5/f.orc"),
        ("dt=2027-01-01", "h=*"),
        ("dt=2027-01-01/h=5", "f.orc"),
        ("dt=2027-01-01/h=5", "./f.orc"),
        ("dt=2027-01-01/h=5", "."),
        ("dt=2027-01-01/h=5", "*.orc"),
        ("dt=2027-01-01/h=5", ".."),
        ("dt=2027-01-01/h=5", "../h=5/f.orc"),
    ] {
        let within = folder.path().join(within);
        let run = |sql| {
            let mut prune = command("prune", path, &["--absent-as-null", "--json", "--where", sql]);
            let report = prune.current_dir(&within).json();
            assert_eq!(report["absent_columns"], json!([]), "{path}");
            report["files"].clone()
        };
        let files = run("dt = '2027-01-01' and h = 5");
        assert_eq!(each(&files, "/row_ranges"), json!([[[0, 50]]]), "{path}");
        assert!(within.join(files[0]["path"].as_str().unwrap()).is_file());
        assert_eq!([run("dt > '2027-01-01'"), run("h = 6")], [json!([]), json!([])], "{path}");
    }
    let beside = folder.path().join("dt=2027-01-01/../plain.orc");
    let (report, _) = pruned(beside, "dt is null", &["--absent-as-null"]);
    assert_eq!([&report["stripes"], &report["absent_columns"]], [&json!([0]), &json!(["dt"])]);
}

#[test]
fn an_absent_column_is_named_wherever_the_plan_is_shown() {
    let (sql, options) = ("dtt = '2027-01-01' or `a b` > 1", ["--absent-as-null", "--explain"]);
    let (report, warnings) = pruned(data(SPARK), sql, &options);
    assert!(warnings.contains("no column \"dtt\"") && warnings.contains("no column \"a b\""));
    assert_eq!(
        [&report["stripes"], &report["absent_columns"]],
        [&json!([]), &json!(["dtt", "a b"])]
    );
    assert_eq!(each(&report["explanation"], "/absent"), json!([true, true]));
    let text = command("prune", data(SPARK), &["--where", sql]).args(options).text();
    assert!(line_with(&text, "dtt").contains(&"absent,"), "{text}");

    // The reasons for which a stripe stays do not name it.
    let stays = ["--where", "dtt = 1 or order_id > 0"];
    assert!(
        command("prune", data(SPARK), &stays).args(options).text().contains("\"dtt\" is absent")
    );

    let splits =
        command("splits", data(SPARK), &["--where", sql, "--absent-as-null", "--json"]).exits(0);
    assert!(splits.stderr.contains("\"dtt\"") && splits.stdout.contains("[\"dtt\",\"a b\"]"));
    assert!(command("prune", data(SPARK), &["--where", sql]).exits(2).stderr.contains("\"dtt\""));
}

#[test]
fn sparks_timestamp_ntz_is_compared_and_shown_as_a_timestamp() {
    let stats =
        |options| command("stats", data(SPARK), &["-c", "ts_ntz", "--json"]).args(options).json();
    let (stored, shown) = (stats(&["--stored"][..]), stats(&[]));
    let [min, max] = ["min", "max"].map(|end| {
        let micros = stored["statistics"][0]["int"][end].as_i64().unwrap();
        let time = chrono::DateTime::from_timestamp_micros(micros).unwrap().naive_utc().to_string();
        assert_eq!(shown["statistics"][0][end]["value"], time);
        assert!(command("stats", data(SPARK), &["-c", "ts_ntz"]).text().contains(&time));
        time
    });
    let (report, _) = pruned(data(SPARK), "ts_ntz >= '2026-12-29'", &["--explain"]);
    let line = &report["explanation"][0];
    assert_eq!(json!([report["stripes"], line["min"], line["max"]]), json!([[0], min, max]));
    for (sql, stripes) in [
        (format!("ts_ntz >= '{max}'"), json!([0])),
        (format!("ts_ntz > timestamp '{max}'"), json!([])),
        (format!("to_date(ts_ntz) < '{}'", &min[..10]), json!([])),
    ] {
        assert_eq!(pruned(data(SPARK), &sql, &[]).0["stripes"], stripes, "{sql}");
    }
}

#[test]
fn a_date_against_a_timestamp_keeps_the_whole_day_unless_the_type_is_given() {
    // Its two rows are at 10:00 on one day.
    let file = data("faults/java-1.5.13-timestamps");
    let stats = command("stats", &file, &["--json", "-c", "1"]).json()["statistics"][0].take();
    let (name, day) =
        (stats["column"].as_str().unwrap(), &stats["min"]["value"].as_str().unwrap()[..10]);
    let stripes = |sql: String, options: &[&str]| pruned(&file, &sql, options).0["stripes"].take();
    assert_eq!(stripes(format!("{name} = date '{day}'"), &[]), json!([0]));
    assert_eq!(stripes(format!("{name} <= date '{day}'"), &[]), json!([0]));
    assert_eq!(stripes(format!("{name} = date '{day}' - 1"), &[]), json!([]));
    let schema = format!("{name} timestamp");
    assert_eq!(stripes(format!("{name} = date '{day}'"), &["--schema", &schema]), json!([]));
}
