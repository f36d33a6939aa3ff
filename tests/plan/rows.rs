//! Every row of a file, as `oracle/Scan.java` or `oracle/scan.cpp` saved it.
//!
//! A scan is big-endian: the file's path; each column's id, scale and type; whether the file is ACID;
//! then for each stripe its row count and, for each column, the distinct values and each row's choice.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

use bytes::Buf;
use orcmeta::tail::{Calendar, Options, Tail};

#[derive(Clone, Debug, PartialEq, PartialOrd)]
pub enum Value {
    Null,
    /// A boolean, an integer, an unscaled decimal, days or nanoseconds.
    Whole(i128),
    Real(f64),
    Bytes(Vec<u8>),
    Compound,
}

#[derive(Debug)]
pub struct Field {
    pub id: u32,
    pub scale: u32,
    /// The name of ORC Java's category.
    pub kind: String,
}

pub struct Cells {
    pub distinct: Vec<Value>,
    pub rows: Vec<u32>,
}

impl Cells {
    pub fn values(&self) -> impl Iterator<Item = &Value> + Clone {
        self.distinct.iter().filter(|value| **value != Value::Null)
    }
}

/// The least or greatest value, with NaN above all others.
pub fn extreme<'a>(values: impl Iterator<Item = &'a Value>, side: Ordering) -> Option<&'a Value> {
    let is_nan = |value: &Value| matches!(value, Value::Real(real) if real.is_nan());
    let order = |a: &Value, b: &Value| a.partial_cmp(b).unwrap_or(is_nan(a).cmp(&is_nan(b)));
    values.reduce(|best, value| if order(value, best) == side { value } else { best })
}

pub struct Scan {
    pub name: String,
    /// Of the ORC file.
    pub path: PathBuf,
    pub fields: Vec<Field>,
    pub is_acid: bool,
    /// By stripe, then by field.
    pub stripes: Vec<Vec<Cells>>,
}

fn bytes(input: &mut &[u8]) -> Vec<u8> {
    let length = input.get_u32() as usize;
    input.copy_to_bytes(length).into()
}

fn list<T>(input: &mut &[u8], mut item: impl FnMut(&mut &[u8]) -> T) -> Vec<T> {
    (0..input.get_u32()).map(|_| item(input)).collect()
}

fn value(input: &mut &[u8]) -> Value {
    match input.get_u8() {
        b'N' => Value::Null,
        b'W' => Value::Whole(input.get_i128()),
        b'R' => Value::Real(input.get_f64()),
        b'B' => Value::Bytes(bytes(input)),
        _ => Value::Compound,
    }
}

impl Scan {
    pub fn load(path: &Path) -> Self {
        let content = fs::read(path).unwrap();
        let input = &mut &content[..];
        let text = |input: &mut &[u8]| String::from_utf8(bytes(input)).unwrap();
        let name = path.file_stem().unwrap().to_str().unwrap().to_owned();
        let path = text(input).into();
        let fields = list(input, |input| Field {
            id: input.get_u32(),
            scale: input.get_u32(),
            kind: text(input),
        });
        let is_acid = input.get_u8() == 1;
        let stripes = list(input, |input| {
            let count = input.get_u32();
            let cells = |_| Cells {
                distinct: list(input, value),
                rows: (0..count).map(|_| input.get_u32()).collect(),
            };
            fields.iter().map(cells).collect()
        });
        Self { name, path, fields, is_acid, stripes }
    }

    pub fn rows(&self) -> usize {
        self.stripes.iter().map(|stripe| stripe[0].rows.len()).sum()
    }

    pub fn open(&self, options: Options) -> Tail {
        Tail::open_path(&self.path, &Options { keep_columns: true, ..options }).unwrap()
    }
}

/// The scans whose names contain `part`. Each is named FOLDER-FILE.scan.
pub fn scans(part: &str) -> Vec<PathBuf> {
    let folder = env::var_os("ORCMETA_SCANS").expect("ORCMETA_SCANS is set by `make test-prune`");
    let all = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap());
    let mut found: Vec<_> = all
        .filter(|entry| entry.file_name().to_str().unwrap().contains(part))
        .map(|entry| entry.path())
        .collect();
    found.sort();
    assert!(!found.is_empty(), "no scan is named like {part:?}");
    found
}

/// Naming the calendar that the oracle counts days in lets early bounds be used.
pub fn both_calendars() -> [Options; 2] {
    [Calendar::Unknown, Calendar::Proleptic]
        .map(|calendar| Options { calendar, ..Options::default() })
}

/// The first fault of each kind, so that one run shows them all.
#[derive(Default)]
pub struct Faults(BTreeMap<String, String>);

impl Faults {
    pub fn add(&mut self, scan: &Scan, kind: &str, detail: impl FnOnce() -> String) {
        let key = format!("{} {kind}", scan.name);
        self.0.entry(key).or_insert_with(|| detail().chars().take(700).collect());
    }

    pub fn assert_none(self) {
        self.0.iter().for_each(|(key, detail)| println!("{key}: {detail}"));
        assert!(self.0.is_empty(), "{} faults", self.0.len());
    }
}
