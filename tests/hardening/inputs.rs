//! Files that are large in one dimension or another.

use std::path::Path;

use orcmeta::orc::bloom::{bit_numbers, hash_long};

use crate::common::craft::{block, field, number};

/// A file of ORC Java whose columns `c0`, `c1` and so on each hold the number of the row. Every row is a
/// row group. The stripes have indexes and footers if they have several rows, and never any data.
#[derive(Clone)]
pub struct Shape {
    pub columns: u64,
    pub stripes: u64,
    /// Of each stripe.
    pub groups: u64,
    /// Unless it is 0, the columns are strings of this length, and the footer has no statistics.
    pub text_bytes: usize,
    pub block_size: usize,
    /// Fields to add to the footer.
    pub more: Vec<u8>,
    /// Gives the name of each column.
    pub name: fn(u64) -> Vec<u8>,
    /// Fields to add to the type of each column.
    pub more_type: Vec<u8>,
}

impl Default for Shape {
    fn default() -> Self {
        Self {
            columns: 1,
            stripes: 1,
            groups: 1,
            text_bytes: 0,
            block_size: 256 << 10,
            more: Vec::new(),
            name: |column| format!("c{column}").into(),
            more_type: Vec::new(),
        }
    }
}

impl Shape {
    /// The value of a string column in `row`.
    pub fn text(&self, row: u64) -> Vec<u8> {
        let mut text = format!("{row:09}").into_bytes();
        text.resize(self.text_bytes, b'x');
        text
    }

    /// The statistics of the root, or of any other column, over `count` rows from `first`.
    fn statistics(&self, is_root: bool, first: u64, count: u64) -> Vec<u8> {
        let last = first + count - 1;
        let bounds = match self.text_bytes {
            _ if is_root => Vec::new(),
            0 => field(2, &[number(1, 2 * first), number(2, 2 * last)].concat()),
            _ => field(4, &[field(1, &self.text(first)), field(2, &self.text(last))].concat()),
        };
        [number(1, count), bounds, number(10, 0)].concat()
    }

    /// Those of all columns, each as the field with this `number`.
    fn all_statistics(&self, number: u32, first: u64, count: u64) -> Vec<u8> {
        let [root, other] =
            [true, false].map(|it| field(number, &self.statistics(it, first, count)));
        [root, other.repeat(self.columns as usize)].concat()
    }

    fn section(&self, plain: &[u8]) -> Vec<u8> {
        let compress = |piece| block(&zstd::bulk::compress(piece, 1).unwrap(), false);
        plain.chunks(self.block_size).flat_map(compress).collect()
    }

    /// The indexes and the footer of the stripe that starts at row `first`.
    fn stripe(&self, first: u64) -> [Vec<u8>; 2] {
        let rows = first..first + self.groups;
        let index = |is_root: bool| {
            let positions = if is_root { Vec::new() } else { field(1, &[0; 3]) };
            let entry =
                |row| [&positions[..], &field(2, &self.statistics(is_root, row, 1))].concat();
            self.section(&Vec::from_iter(rows.clone().flat_map(|row| field(1, &entry(row)))))
        };
        let filter = |row: u64| {
            let bits =
                bit_numbers(hash_long(row as i64), 2, 64).fold(0u64, |all, bit| all | 1 << bit);
            field(1, &[number(1, 2), field(3, &bits.to_le_bytes())].concat())
        };
        let filters = self.section(&Vec::from_iter(rows.clone().flat_map(filter)));
        let (root, other, mut bytes, mut footer) = (index(true), index(false), vec![], vec![]);
        let others = (1..=self.columns).flat_map(|id| [(6, id, &other), (8, id, &filters)]);
        for (kind, id, stream) in [(6, 0, &root)].into_iter().chain(others) {
            let length = stream.len() as u64;
            footer.extend(field(1, &[number(1, kind), number(2, id), number(3, length)].concat()));
            bytes.extend(stream);
        }
        footer.extend(
            field(2, &[number(1, 2), number(3, 1)].concat()).repeat(self.columns as usize + 1),
        );
        [bytes, self.section(&footer)]
    }

    pub fn file(&self) -> Vec<u8> {
        let (mut file, mut footer, mut metadata) = (b"ORC".to_vec(), Vec::new(), Vec::new());
        for first in (0..self.stripes).map(|stripe| stripe * self.groups) {
            let parts = if self.groups > 1 { self.stripe(first) } else { [vec![], vec![0]] };
            let [offset, index, own] = [&file, &parts[0], &parts[1]].map(|it| it.len() as u64);
            let stripe =
                [number(1, offset), number(2, index), number(4, own), number(5, self.groups)];
            footer.extend(field(3, &stripe.concat()));
            metadata.extend(field(1, &self.all_statistics(1, first, self.groups)));
            file.extend(parts.concat());
        }
        let child = |id| [number(2, id + 1), field(3, &(self.name)(id))].concat();
        footer.extend(field(
            4,
            &[number(1, 12), (0..self.columns).flat_map(child).collect()].concat(),
        ));
        let kind = number(1, if self.text_bytes > 0 { 7 } else { 4 });
        footer
            .extend(field(4, &[&kind[..], &self.more_type].concat()).repeat(self.columns as usize));
        let rows = self.stripes * self.groups;
        footer.extend([number(6, rows), number(8, 1), number(9, 0), field(12, b"2.0.0")].concat());
        if self.text_bytes == 0 {
            footer.extend(self.all_statistics(7, 0, rows));
        }
        footer.extend(&self.more);
        let (metadata, footer) = (self.section(&metadata), self.section(&footer));
        let postscript = [
            number(1, footer.len() as u64),
            number(2, 5),
            number(3, self.block_size as u64),
            field(4, &[0, 12]),
            number(5, metadata.len() as u64),
            number(6, 9),
            field(8000, b"ORC"),
        ]
        .concat();
        [file, metadata, footer, postscript.clone(), vec![postscript.len() as u8]].concat()
    }
}

/// Writes a file, and the folders that it needs.
pub fn write(path: &Path, bytes: &[u8]) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, bytes).unwrap();
}
