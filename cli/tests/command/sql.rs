//! Conditions as Spark and Hive write them. Each must plan as its plain form does.

use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::Value;

use crate::command;
use crate::common::{Run, data};

/// The splits of one stripe each, and the warnings.
fn plan(sql: &str, options: &[&str]) -> (Value, String) {
    let mut splits = command("splits", data("codec_none"), &["--json", "-t", "0", "--where", sql]);
    let printed = splits.args(options).exits(0);
    (serde_json::from_str::<Value>(&printed.stdout).unwrap()["splits"].clone(), printed.stderr)
}

#[test]
fn each_form_prunes_as_its_plain_form_does() {
    let day = "at >= '2024-01-02 00:00' and at < '2024-01-03 00:00'";
    for (plain, forms) in [
        (
            "i32 > 2010",
            &[
                "o.i32 > 2010S",
                "db.orders.i32 > 2010L limit 10;",
                "!(i32 <= 2010bd)",
                "\u{feff}i32 > cast('2010' as int)",
                "i32 > cast(2010 as smallint) and i32 > -1Y",
                "`o`.`i32` > int('2010') and i32 > cast('5' as long) and i32 > BIGINT '5'",
                "1 = 1 and (1=0 or isnotnull(i32) and i32 > 2010) and not isnull(i32)",
                "i32 > 2010 order by day desc, 2 limit 10 offset 5",
                "WHERE i32 > 2010 group by day having count(*) > 1 limit all",
                "i32 > 2010 offset 5 rows fetch first 10 rows only",
            ][..],
        ),
        ("point.x < 1000", &["o.point.x < 1000"]),
        (
            "price < 10.5",
            &[
                "price < 10.5BD",
                "price < 10.5D and price > -1.5D",
                "price < 10.5F",
                "price < DECIMAL '10.5'",
                "price < cast(10.5 as decimal(10, 2))",
                "price < cast(10.5 as double)",
                "price < double(10.5)",
            ],
        ),
        (
            "text = 'b050'",
            &[
                "text = \"b050\"",
                "\"b050\" = \"text\"",
                "text in (\"b050\")",
                "text like \"b05%\"",
                "text = ‘b050’",
                "text in (“b050”, 'b050’s')",
                "text = cast('b050' as string)",
                "text = cast('b050' as varchar(4))",
                "text = string('b050')",
            ],
        ),
        (
            "day < '2021-01-01'",
            &[
                "day < date('2021-01-01')",
                "day < to_date(\"2021-01-01\")",
                "day < date_add('2020-12-30', 2)",
                "day < DATE '2021-01-08' - interval 7 days",
                "to_date(day) <= '2020-12-31'",
                "day < to_date('2021-01-01', 'yyyy-MM-dd')",
                "day < from_iso8601_date('2021-01-01')",
                "day < date_add('day', -7, date '2021-01-08')",
                "day < dateadd(date '2021-01-08', -7)",
                "day < date '2021-01-08' - interval '7 days'",
                "day < date '2021-01-08' - interval 1 week",
                "year(day) < 2021",
                "extract(year from day) in (2019, 2020)",
            ],
        ),
        (day, &["to_date(at) = '2024-01-02'", "cast(at as date) in (date '2024-01-02')"]),
        (
            "at >= '2024-01-03 00:00'",
            &["date(o.at) > date '2024-01-02'", "not '2024-01-03' > date(at)"],
        ),
    ] {
        let (expected, all) = (plan(plain, &[]), plan("true", &[]));
        assert!(expected != all && expected.0 != Value::Array(Vec::new()), "{plain}");
        forms.iter().for_each(|sql| assert_eq!(plan(sql, &[]), expected, "{sql}"));
    }
}

#[test]
fn todays_date_is_that_of_any_time_zone() {
    // Stripe 1 starts on 2021-01-01, which is day 18,628.
    let since = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs() / 86_400 - 18_628;
    let stripes = |sql: String| plan(&sql, &[]).0.as_array().unwrap().len();
    assert_eq!(stripes(format!("day <= current_date - {}", since + 3)), 1);
    // Wherever it is today, the stripe stays, also when the condition is negated.
    assert_eq!(stripes(format!("day <= current_date() - {since}")), 2);
    assert_eq!(stripes(format!("not day > date_sub(current_date, {since})")), 2);
}

#[test]
fn the_present_moment_is_that_of_any_time_zone() {
    // Stripe 1 starts at 2024-01-02 00:00, which is day 19,724.
    let hours =
        SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs() / 3600 - 19_724 * 24;
    let stripes = |sql: String| {
        let (splits, warnings) = plan(&sql, &[]);
        assert_eq!(warnings, "", "{sql}");
        splits.as_array().unwrap().len()
    };
    assert_eq!(stripes("at > now() - interval '7' day".into()), 0);
    assert_eq!(stripes("not current_timestamp < instant".into()), 4);
    assert_eq!(stripes(format!("at < current_timestamp - interval {} hours", hours + 20)), 1);
    // In a zone 14 hours ahead of UTC, this moment lies within stripe 1.
    for sql in ["at <= #", "not at > #", "# >= at"] {
        let moment = format!("current_timestamp() - interval {} hours", hours + 13);
        assert_eq!(stripes(sql.replace('#', &moment)), 2);
    }
}

#[test]
fn what_engines_evaluate_differently_keeps_every_stripe_and_is_reported() {
    let all = plan("true", &[]).0;
    for (sql, options) in [
        ("i32 = cast(1.5 as int)", &[][..]),
        ("i32 = cast(300 as tinyint)", &[]),
        ("price = cast(1.5 as decimal)", &[]),
        ("price = cast(1.555 as decimal(10, 2))", &[]),
        ("price = cast(0.1 as float)", &[]),
        ("text = cast(1e3 as string)", &[]),
        ("to_date(instant) = '2021-01-01'", &[]),
        ("to_date(text) = '2021-01-01'", &[]),
        ("day = date '2021-01-01' + interval 1 month", &[]),
        ("day = date '2021-01-01' + interval 24 hours", &[]),
        ("day = to_date('2021-02-01', 'yyyy-dd-MM')", &[]),
        ("text = cast('b050' as varchar(2))", &[]),
        ("year(instant) = 2021", &[]),
        ("text > now()", &[]),
        ("o.i32 = 5", &["--absent-as-null"]),
    ] {
        let (splits, warnings) = plan(sql, options);
        assert!(splits == all && warnings.contains("cannot decide"), "{sql}: {warnings}");
    }
    for (sql, cause) in [
        ("o.nope = 1", "no column \"o"),
        ("point.i32 = 1", "i32"),
        ("\"nope\" = 1", "no column \"nope\""),
        ("text = 20261229", "put the number in quotes"),
        ("select * from t where i32 = 5", "only what follows its WHERE"),
        ("i32 = 5 limit 1 union select 1", "cannot read the SQL"),
    ] {
        let stderr = command("splits", data("codec_none"), &["--where", sql]).exits(2).stderr;
        assert!(stderr.contains(cause), "{sql}: {stderr}");
    }
}
