//! `schema`, `stripes`, `stats` and `splits`. Expected values are those that the files were written with.

use serde_json::{Value, json};

use crate::common::craft::Craft;
use crate::common::{Run, corpus, data, expected};
use crate::{command, each, line_with, wide};

#[test]
fn the_views_of_every_corpus_file_agree_with_java() {
    for file in corpus() {
        let (expected, view) =
            (expected(&file), |name, options| command(name, &file, options).json());
        assert_eq!(view("schema", &["--json"])["schema"], expected["schema"], "{file:?}");
        let stripes = view("stripes", &["--json"]);
        for member in ["/offset", "/index_length", "/data_length", "/footer_length", "/rows"] {
            assert_eq!(
                each(&stripes["stripes"], member),
                each(&expected["stripes"], member),
                "{file:?}"
            );
        }
        let sum = |list: &Value| {
            list.as_array().unwrap().iter().map(|item| item["rows"].as_u64().unwrap()).sum::<u64>()
        };
        assert_eq!(
            sum(&view("splits", &["--json", "-t", "2k"])["splits"]),
            sum(&expected["stripes"]),
            "{file:?}"
        );

        let Value::Array(stored) =
            view("stats", &["--json", "--stored", "-s", "all"])["statistics"].take()
        else {
            panic!()
        };
        for mut item in stored {
            let members = item.as_object_mut().unwrap();
            let [stripe, id, ..] =
                ["stripe", "id", "column", "type"].map(|name| members.remove(name).unwrap());
            let java = expected.pointer(&format!("/stripe_statistics/{stripe}/{id}"));
            assert_eq!(&item, java.unwrap_or(&json!({})), "{file:?}");
        }
        for name in ["schema", "stripes", "stats", "splits", "info"] {
            assert_ne!(command(name, &file, &[]).text(), "");
        }
    }
}

/// The list is formatted in pieces, and a page that is too large is decoded in halves.
#[test]
fn a_long_list_of_statistics_has_every_entry_once_and_in_order() {
    let options = ["--json", "-s", "all"];
    let wide = command("stats", data("wide_2000_columns"), &options).json()["statistics"].take();
    let places = (0..2).flat_map(|stripe| (0..2000).map(move |column| (stripe, column)));
    let least = places.map(|(stripe, column)| json!(1_000_000 * stripe + 10 * column));
    assert_eq!(each(&wide, "/min/value"), Value::from_iter(least));

    let options = ["--json", "-s", "all", "-c", "id", "--limit", "max_result_bytes=5000"];
    let long = command("stats", data("stripes_1000"), &options).json()["statistics"].take();
    assert_eq!(
        each(&long, "/max/value"),
        Value::from_iter((0..1000).map(|stripe| 10 * stripe + 1))
    );
}

#[test]
fn a_list_that_is_formatted_on_several_threads_keeps_its_order() {
    // Twenty copies of the one column make 20,000 entries.
    let mut craft = Craft::of(&data("stripes_1000"));
    let column = craft.footer.types[1].clone();
    craft.footer.types.resize(21, column);
    craft.footer.types[0].subtypes = (1..=20).collect();
    craft.footer.types[0].field_names = (1..=20).map(|id| format!("c{id}").into()).collect();
    for stripe in &mut craft.statistics {
        stripe.columns.resize(21, stripe.columns[1].clone());
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, craft.bytes()).unwrap();
    let list = command("stats", file.path(), &["--json", "-s", "all"]).json()["statistics"].take();
    assert_eq!(each(&list, "/min/value"), Value::from_iter((0..20_000).map(|at| at / 20 * 10)));
    assert_eq!(each(&list, "/id"), Value::from_iter((0..20_000).map(|at| at % 20 + 1)));
}

#[test]
fn a_schema_is_a_tree_with_attributes() {
    let text = command("schema", data("codec_none"), &["-c", "pairs"]).text();
    assert_eq!(
        text,
        "id  column     type\n18  pairs      map\n19  ├─ _key    string\n20  └─ _value  int\n"
    );
    assert_eq!(
        command("schema", data("codec_none"), &["-t", "-c", "point"]).text(),
        "struct<x:int,y:string>\n"
    );
    assert!(
        line_with(&command("schema", data("encrypted_columns"), &[]).text(), "name")
            .contains(&"encrypted,")
    );
    let columns = &command("schema", data("type_attributes"), &["--json"]).json()["columns"];
    assert_eq!(
        json!([columns[4]["path"], columns[4]["parent"], columns[4]["attributes"]["iceberg.id"]]),
        json!(["tags._elem", 3, "104"])
    );
}

#[test]
fn columns_are_found_as_people_name_them() {
    for (file, typed, ids) in [
        ("merged", &["-c", "ID, Score"][..], &[1, 3][..]),
        ("merged", &["--column", "score", "-c", "id,score,"], &[3, 1]),
        ("merged", &["-c", "2,#3"], &[2, 3]),
        ("codec_none", &["-c", "Point.X,items"], &[25, 16, 17]),
        ("field_names", &["-c", "x:y,z<w>"], &[4]),
        ("field_names", &["-c", "`x:y,z<w>`,\"a.b\",a.b,with space,姓名"], &[4, 1, 9, 2, 3]),
        ("field_names", &["-c", "123,Name,name"], &[5, 6, 7]),
    ] {
        let found = command("stats", data(file), typed).arg("--json").json();
        assert_eq!(each(&found["statistics"], "/id"), json!(ids), "{typed:?}");
    }
    for (file, typed, advice) in [
        ("merged", "scroe", "did you mean score?"),
        ("merged", "zzz", "no column \"zzz\""),
        ("merged", "4", "column 4"),
        ("merged", ",", "names no column"),
        ("field_names", "NAME", "matches both"),
    ] {
        let stderr = command("stats", data(file), &["-c", typed]).exits(2).stderr;
        assert!(stderr.contains(advice), "{stderr}");
    }
}

#[test]
fn stripes_are_chosen_by_number_or_by_row() {
    let chosen = |option, typed| {
        let listing = command("stripes", data("stripes_1000"), &["--json", option, typed]).json();
        each(&listing["stripes"], "/stripe")
    };
    for typed in ["2-4", "2..5", "2..=4", "2:5", "4,2,3", " 2 - 3, 3-4 "] {
        assert_eq!(chosen("--stripes", typed), json!([2, 3, 4]), "{typed}");
    }
    for typed in ["998-", "998..", "998-5000", "LAST,998"] {
        assert_eq!(chosen("--stripes", typed), json!([998, 999]), "{typed}");
    }
    assert_eq!(chosen("--stripes", "..2"), json!([0, 1]));
    assert_eq!(chosen("--rows", "1,001"), json!([500]));
    assert_eq!(chosen("--rows", "1,001-1,004"), json!([500, 501, 502]));
    assert_eq!(chosen("--rows", "1997-"), json!([998, 999]));
    for typed in [
        "--stripes=1000",
        "--stripes=4-2",
        "--stripes=-1",
        "--stripes=1,000",
        "--stripes=",
        "--stripes=x",
        "--rows=2000",
    ] {
        command("stripes", data("stripes_1000"), &[typed]).exits(2);
    }
    assert_eq!(
        command("stripes", data("zero_rows"), &["-s", "all", "--json"]).json()["stripes"],
        json!([])
    );
}

#[test]
fn statistics_read_as_dates_decimals_and_times() {
    let text = command("stats", data("dates_proleptic"), &["-s", "last", "-c", "1"]).text();
    assert_eq!(line_with(&text, "date")[5..], ["1582-10-15", "2024-02-29"]);
    let text = wide("stats", data("codec_none"), &[]).text();
    assert_eq!(line_with(&text, "i32"), ["i32", "int", "390", "some", "0", "3099", "599300"]);
    assert_eq!(line_with(&text, "flag")[4..6], ["false", "true"]);
    assert_eq!(line_with(&text, "at")[4..6], ["2024-01-01", "00:00:00"]);
    assert_eq!(line_with(&text, "price")[4..6], ["0.00", "30.99"]);

    // Java wrote these extremes with all their digits, so its text is ours.
    let (file, options) = (data("decimals"), ["--json", "-s", "0"]);
    let minimums = each(&command("stats", &file, &options).json()["statistics"], "/min/value");
    let java = each(&expected(&file)["stripe_statistics"][0], "/decimal/min");
    assert_eq!(minimums.as_array().unwrap()[..], java.as_array().unwrap()[1..]);
}

#[test]
fn early_dates_are_shown_as_they_were_written_in_either_calendar() {
    for (file, form) in [
        ("dates_proleptic", &[][..]),
        ("dates_proleptic", &["--stored"]),
        ("dates_hybrid", &["--stored"]),
    ] {
        for (stripe, days) in [
            ("0", ["0001-01-01", "1000-01-01"]),
            ("1", ["1500-03-01", "1582-10-04"]),
            ("2", ["1582-10-15", "2024-02-29"]),
        ] {
            let text = wide("stats", data(file), form).args(["-s", stripe]).text();
            assert_eq!(line_with(&text, "day")[5..7], days, "{file} {form:?}");
            if !form.is_empty() {
                assert_eq!(
                    line_with(&text, "at")[5..9],
                    [days[0], "00:00:00", days[1], "00:00:00"]
                );
            }
        }
    }
}

#[test]
fn values_that_cannot_be_trusted_are_shown_only_as_stored() {
    let stats = |file, options: &[&str]| wide("stats", data(file), options).text();
    assert_eq!(
        line_with(&stats("nan_first", &["-s", "1", "-c", "f64"]), "f64")[5..],
        ["?", "?", "?"]
    );
    assert_eq!(
        line_with(&stats("nan_first", &["-s", "1", "-c", "f64", "--stored"]), "f64")[5..8],
        ["10.0", "12.0", "NaN"]
    );
    assert_eq!(line_with(&stats("encrypted_columns", &[]), "score")[2..], ["?"; 5]);

    let text = stats("long_strings", &["-s", "1"]);
    assert_eq!(line_with(&text, "text")[5..7], ["\"c\"", "≤"]);
    assert!(text.contains(&"d".repeat(1000)));
    let json = command("stats", data("long_strings"), &["-s", "1", "--json"]).json();
    assert_eq!(json["statistics"][0]["min"], json!({ "value": "c", "mark": "exact" }));
    assert_eq!(json["statistics"][0]["max"]["mark"], "bound");
    let json = command("stats", data("infinities"), &["-s", "0", "--json"]).json();
    assert_eq!(json["statistics"][0]["min"]["value"], "-inf");
}

#[test]
fn splits_follow_the_condition_and_the_target_size() {
    let file = data("merged");
    let runs = |options: &[&str]| {
        let splits = &command("splits", &file, options).arg("--json").json()["splits"];
        json!([each(splits, "/first_stripe"), each(splits, "/stripe_count")])
    };
    assert_eq!(runs(&[]), json!([[0], [4]]));
    assert_eq!(runs(&["--target-size", "1.2KB"]), json!([[0, 2], [2, 2]]));
    assert_eq!(runs(&["--target-size", "0"]), json!([[0, 1, 2, 3], [1, 1, 1, 1]]));
    assert_eq!(runs(&["--max-stripes", "3"]), json!([[0, 3], [3, 1]]));
    // The stripes hold ids from 2000, 3000, 0 and 1000.
    assert_eq!(runs(&["--where", "ID < 3000"]), json!([[0, 2], [1, 2]]));
    assert_eq!(runs(&["--where", "id < 0"]), json!([[], []]));
    let split = &command("splits", &file, &["--where", "id = 5", "--json"]).json()["splits"][0];
    assert_eq!(
        json!([split["offset"], split["first_row"]]),
        json!([expected(&file)["stripes"][2]["offset"], 200])
    );
    for condition in ["id <", "absent = 1"] {
        command("splits", &file, &["--where", condition]).exits(2);
    }
}
