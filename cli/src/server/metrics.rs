//! Counters of calls, and Prometheus's text format. No label holds text from a client.

use std::fmt::{self, Display, Write};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use tonic::Code;

const METHODS: [&str; 13] = [
    "GetOrcSchema",
    "GetOrcStripeIndex",
    "GetOrcStatistics",
    "GetOrcUserMetadata",
    "PlanOrcScan",
    "GetOrcFullMetadata",
    "StreamOrcFooter",
    "PlanOrcTable",
    "ListOrcFiles",
    "GetOrcCensus",
    "Health",
    "Reflection",
    "Other",
];
const CODES: usize = Code::Unauthenticated as usize + 1;
const BUCKET_SECONDS: [f64; 11] =
    [0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0];

/// A method of the service, or one of the three other kinds of call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Method(usize);

impl Method {
    pub const COUNT: usize = METHODS.len();
    pub const STREAM: Self = Self(6);
    pub const HEALTH: Self = Self(10);
    pub const REFLECTION: Self = Self(11);
    const OTHER: Self = Self(12);

    /// The method that a request's URI path calls.
    pub fn of(path: &str) -> Self {
        match path.strip_prefix("/orcmeta.v1.OrcMetadataService/") {
            Some(name) => {
                let own = &METHODS[..Self::HEALTH.0];
                own.iter().position(|known| *known == name).map_or(Self::OTHER, Self)
            }
            None if path.starts_with("/grpc.health.v1.Health/") => Self::HEALTH,
            None if path.starts_with("/grpc.reflection.") => Self::REFLECTION,
            None => Self::OTHER,
        }
    }

    pub fn index(self) -> usize {
        self.0
    }

    /// Whether it is a method of the service.
    pub fn is_own(self) -> bool {
        self.0 < Self::HEALTH.0
    }

    pub fn name(self) -> &'static str {
        METHODS[self.0]
    }
}

#[derive(Default)]
pub struct Metrics([Calls; METHODS.len()]);

#[derive(Default)]
struct Calls {
    by_code: [AtomicU64; CODES],
    by_duration: [AtomicU64; BUCKET_SECONDS.len() + 1],
    microseconds: AtomicU64,
    sent_bytes: AtomicU64,
}

impl Metrics {
    pub fn record(&self, method: Method, code: Code, took: Duration, sent_bytes: u64) {
        let calls = &self.0[method.0];
        let bucket = BUCKET_SECONDS.partition_point(|&bound| bound < took.as_secs_f64());
        calls.by_code[code as usize].fetch_add(1, Relaxed);
        calls.by_duration[bucket].fetch_add(1, Relaxed);
        calls.microseconds.fetch_add(took.as_micros() as u64, Relaxed);
        calls.sent_bytes.fetch_add(sent_bytes, Relaxed);
    }

    pub fn write(&self, out: &mut String) -> fmt::Result {
        let methods = || METHODS.iter().zip(&self.0);
        heading(out, "calls_total", "counter", "Finished calls.")?;
        for (method, calls) in methods() {
            for (code, count) in calls.by_code.iter().enumerate() {
                let (code, count) = (Code::from_i32(code as i32), count.load(Relaxed));
                if count > 0 || code == Code::Ok {
                    writeln!(
                        out,
                        "orcmeta_calls_total{{method=\"{method}\",code=\"{code:?}\"}} {count}"
                    )?;
                }
            }
        }
        heading(out, "sent_bytes_total", "counter", "Bytes in the replies of finished calls.")?;
        for (method, calls) in methods() {
            let bytes = calls.sent_bytes.load(Relaxed);
            writeln!(out, "orcmeta_sent_bytes_total{{method=\"{method}\"}} {bytes}")?;
        }
        heading(out, "call_seconds", "histogram", "From a call's headers to its end.")?;
        for (method, calls) in methods() {
            let bounds = BUCKET_SECONDS.iter().map(f64::to_string).chain(["+Inf".into()]);
            let mut count = 0;
            for (bound, within) in bounds.zip(&calls.by_duration) {
                count += within.load(Relaxed);
                writeln!(
                    out,
                    "orcmeta_call_seconds_bucket{{method=\"{method}\",le=\"{bound}\"}} {count}"
                )?;
            }
            let sum = calls.microseconds.load(Relaxed) as f64 / 1e6;
            writeln!(out, "orcmeta_call_seconds_sum{{method=\"{method}\"}} {sum}")?;
            writeln!(out, "orcmeta_call_seconds_count{{method=\"{method}\"}} {count}")?;
        }
        Ok(())
    }
}

/// Writes a metric without labels: a counter if its name ends in `_total`, otherwise a gauge.
pub fn write_value(out: &mut String, name: &str, help: &str, value: impl Display) -> fmt::Result {
    heading(out, name, if name.ends_with("_total") { "counter" } else { "gauge" }, help)?;
    writeln!(out, "orcmeta_{name} {value}")
}

fn heading(out: &mut String, name: &str, kind: &str, help: &str) -> fmt::Result {
    writeln!(out, "# HELP orcmeta_{name} {help}\n# TYPE orcmeta_{name} {kind}")
}
