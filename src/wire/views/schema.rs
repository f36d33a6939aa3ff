//! Writes, checks and joins the pages of a schema. Columns name their parents, so no part of a page
//! grows with a struct's width.

use std::collections::BTreeSet;

use bytes::Bytes;

use super::check::lengths;
use super::encoding::{Field, Strings, Usual, VARINT_BYTES, varints};
use super::page::{Head, Progress};
use super::{Place, too_large};
use crate::memory::{Gather, Grow, reserve, zeroed};
use crate::orc::Footer;
use crate::protobuf::{
    field_bytes, put_bytes, put_length, put_number, try_put_bytes, try_put_varint,
};
use crate::sort::sort_by;
use crate::tail::{Column, Options, Schema, Tail, TypeKind};
use crate::{Result, ensure, error};

/// The most that `column` takes in a page.
fn column_bytes(column: Column<'_>) -> usize {
    let id = prost::length_delimiter_len(column.id() as usize);
    let parameters = match column.kind() {
        TypeKind::Decimal => 2 * VARINT_BYTES,
        TypeKind::Char | TypeKind::Varchar => VARINT_BYTES,
        _ => column.spatial().map_or(0, |(system, _)| field_bytes(8, system.len()) + VARINT_BYTES),
    };
    let attributes = column
        .attributes()
        .map(|(key, value)| id + field_bytes(12, key.len()) + field_bytes(13, value.len()));
    // A column's parent id and its position among its siblings are never above its own id, so each
    // takes at most as many bytes.
    let ids = (2 + usize::from(column.is_encrypted())) * id;
    2 + ids + field_bytes(4, column.name().len()) + parameters + attributes.sum::<usize>()
}

/// The lists of a `SchemaView` as they are written.
#[derive(Default)]
struct Written {
    kinds: Vec<u8>,
    parents: Vec<u8>,
    positions: Vec<u32>,
    names: Vec<u8>,
    precisions: Vec<u8>,
    scales: Vec<u8>,
    max_lengths: Vec<u8>,
    coordinate_systems: Vec<u8>,
    edge_algorithms: Vec<u8>,
    encrypted_columns: Vec<u8>,
    attribute_columns: Vec<u8>,
    attribute_keys: Vec<u8>,
    attribute_values: Vec<u8>,
}

impl Written {
    fn add(&mut self, column: Column<'_>, position: u32) -> Result<()> {
        let id = column.id();
        try_put_varint(&mut self.kinds, column.kind() as u32)?;
        try_put_varint(&mut self.parents, column.parent().map_or(id, Column::id))?;
        self.positions.try_push(position)?;
        try_put_bytes(&mut self.names, 4, column.name())?;
        match column.kind() {
            TypeKind::Decimal => {
                let (precision, scale) = column.stored_decimal().unwrap_or_default();
                try_put_varint(&mut self.precisions, precision)?;
                try_put_varint(&mut self.scales, scale)?;
            }
            TypeKind::Char | TypeKind::Varchar => {
                try_put_varint(&mut self.max_lengths, column.max_length())?;
            }
            _ => {}
        }
        if let Some((system, algorithm)) = column.spatial() {
            try_put_bytes(&mut self.coordinate_systems, 8, system)?;
            try_put_varint(&mut self.edge_algorithms, algorithm)?;
        }
        if column.is_encrypted() {
            try_put_varint(&mut self.encrypted_columns, id)?;
        }
        for (key, value) in column.attributes() {
            try_put_varint(&mut self.attribute_columns, id)?;
            try_put_bytes(&mut self.attribute_keys, 12, key)?;
            try_put_bytes(&mut self.attribute_values, 13, value)?;
        }
        Ok(())
    }
}

pub(super) fn fill(tail: &Tail, progress: &mut Progress, mut room: usize) -> Result<Bytes> {
    let (schema, start) = (tail.schema()?, progress.place().item);
    let (mut lists, mut shuffled) = (Written::default(), BTreeSet::new());
    // A column takes at least five bytes.
    let most = schema.columns(start as u32).len().min(room / 5);
    reserve(&mut lists.positions, most)?;
    for (list, bytes) in [(&mut lists.kinds, 1), (&mut lists.parents, 1), (&mut lists.names, 16)] {
        reserve(list, (most * bytes).min(room) + VARINT_BYTES)?;
    }
    for column in schema.columns(start as u32) {
        let (id, needed) = (column.id(), column_bytes(column));
        match room.checked_sub(needed) {
            Some(left) => room = left,
            None if lists.positions.is_empty() => {
                return Err(too_large(format_args!("column {id}"), needed));
            }
            None => break,
        }
        let position = column.parent().map_or(0, |parent| {
            let (siblings, guess) =
                (parent.child_ids(), lists.positions.last().map_or(0, |last| last + 1));
            if siblings.get(guess as usize) == Some(&id) {
                return guess;
            }
            siblings.binary_search(&id).unwrap_or_else(|_| {
                shuffled.insert(parent.id());
                0
            }) as u32
        });
        lists.add(column, position)?;
    }
    // Writers number children in order, but the format does not demand it.
    for parent in shuffled {
        for (position, &child) in schema.column(parent)?.child_ids().iter().enumerate() {
            let at = u64::from(child).checked_sub(start);
            if let Some(slot) = at.and_then(|at| lists.positions.get_mut(at as usize)) {
                *slot = position as u32;
            }
        }
    }
    let (count, positions) = (lists.positions.len() as u64, varints(&lists.positions)?);
    let view = [
        Field::Bytes(1, &lists.kinds),
        Field::Bytes(2, &lists.parents),
        Field::Bytes(3, &positions),
        Field::Encoded(&lists.names),
        Field::Bytes(5, &lists.precisions),
        Field::Bytes(6, &lists.scales),
        Field::Bytes(7, &lists.max_lengths),
        Field::Encoded(&lists.coordinate_systems),
        Field::Bytes(9, &lists.edge_algorithms),
        Field::Bytes(10, &lists.encrypted_columns),
        Field::Bytes(11, &lists.attribute_columns),
        Field::Encoded(&lists.attribute_keys),
        Field::Encoded(&lists.attribute_values),
    ];
    progress.page(count, Place::before(start + count), &view)
}

/// A `SchemaView`.
pub(super) struct Lists<'a> {
    encoded_bytes: usize,
    kinds: Vec<TypeKind>,
    parents: Vec<u32>,
    positions: Vec<u32>,
    names: Strings<'a>,
    precisions: Vec<u32>,
    scales: Vec<u32>,
    max_lengths: Vec<u32>,
    coordinate_systems: Strings<'a>,
    edge_algorithms: Vec<u32>,
    encrypted_columns: Vec<u32>,
    attribute_columns: Vec<u32>,
    attribute_keys: Strings<'a>,
    attribute_values: Strings<'a>,
}

impl<'a> Lists<'a> {
    pub(super) fn read(view: &'a [u8]) -> Option<Self> {
        Usual::read(view, |fields| {
            let kinds = fields.numbers(1)?.into_iter().map(TypeKind::from_number).try_vec().ok()?;
            Some(Self {
                encoded_bytes: view.len(),
                parents: fields.numbers(2)?,
                positions: fields.numbers(3)?,
                names: fields.strings(4, kinds.len())?,
                precisions: fields.numbers(5)?,
                scales: fields.numbers(6)?,
                max_lengths: fields.numbers(7)?,
                coordinate_systems: fields.strings(8, 0)?,
                edge_algorithms: fields.numbers(9)?,
                encrypted_columns: fields.numbers(10)?,
                attribute_columns: fields.numbers(11)?,
                attribute_keys: fields.strings(12, 0)?,
                attribute_values: fields.strings(13, 0)?,
                kinds,
            })
        })
    }

    pub(super) fn check(&self, head: &Head<'_>) -> Result<()> {
        let of = |one: TypeKind, other: TypeKind| {
            self.kinds.iter().filter(|&&kind| kind == one || kind == other).count() as u64
        };
        lengths(
            head.count,
            &[
                ("kinds", self.kinds.len()),
                ("parents", self.parents.len()),
                ("positions", self.positions.len()),
                ("names", self.names.len()),
            ],
        )?;
        lengths(
            of(TypeKind::Decimal, TypeKind::Decimal),
            &[("precisions", self.precisions.len()), ("scales", self.scales.len())],
        )?;
        lengths(of(TypeKind::Char, TypeKind::Varchar), &[("max_lengths", self.max_lengths.len())])?;
        lengths(
            of(TypeKind::Geometry, TypeKind::Geography),
            &[
                ("coordinate_systems", self.coordinate_systems.len()),
                ("edge_algorithms", self.edge_algorithms.len()),
            ],
        )?;
        lengths(
            self.attribute_columns.len() as u64,
            &[
                ("attribute_keys", self.attribute_keys.len()),
                ("attribute_values", self.attribute_values.len()),
            ],
        )?;
        let ids = head.start as u32..(head.start + head.count) as u32;
        for (at, (id, &parent)) in ids.clone().zip(&self.parents).enumerate() {
            ensure!(
                parent <= id,
                Corrupt,
                "parents[{at}] is {parent}, which is above its column, {id}"
            );
        }
        for (field, list) in [
            ("encrypted_columns", &self.encrypted_columns),
            ("attribute_columns", &self.attribute_columns),
        ] {
            if let Some(id) = list.iter().find(|id| !ids.contains(id)) {
                return Err(error!(Corrupt, "{field} has column {id}, which is not on this page"));
            }
        }
        Ok(())
    }
}

/// The columns of the pages so far, from which a footer with just a schema is put together.
#[derive(Default)]
pub(super) struct Joined {
    nodes: Vec<Node>,
    /// For each column its name, as a field of its parent's `Type`, then the fields of its own.
    fields: Vec<u8>,
    encrypted: Vec<u32>,
}

struct Node {
    parent: u32,
    position: u32,
    child_count: u32,
    is_struct: bool,
    /// In `Joined::fields`: where its name starts, where its own fields do, and where they end.
    marks: [usize; 3],
}

impl Joined {
    /// Adds a checked page that is in turn. The field numbers are those of ORC's `Type`.
    pub(super) fn push(&mut self, view: &Lists<'_>) -> Result<()> {
        reserve(&mut self.nodes, view.kinds.len())?;
        // A `Type` has a few more keys and lengths for each column and attribute than a page has.
        let framing = 8 * (view.kinds.len() + view.attribute_columns.len());
        reserve(&mut self.fields, view.encoded_bytes + framing)?;
        reserve(&mut self.encrypted, view.encrypted_columns.len())?;
        let out = &mut self.fields;
        let (mut decimals, mut lengths, mut systems) = (0, 0, 0);
        let mut attributes = view.attribute_columns.iter().copied().zip(0..).try_vec()?;
        sort_by(&mut attributes, Ord::cmp)?;
        let mut attributes = attributes.into_iter().peekable();
        for (at, &kind) in view.kinds.iter().enumerate() {
            let (id, name) = (self.nodes.len() as u32, out.len());
            put_bytes(out, 3, view.names.get(at));
            let own = out.len();
            put_number(out, 1, kind as u32);
            match kind {
                TypeKind::Char | TypeKind::Varchar => {
                    put_number(out, 4, view.max_lengths[lengths]);
                    lengths += 1;
                }
                TypeKind::Decimal => {
                    put_number(out, 5, view.precisions[decimals]);
                    put_number(out, 6, view.scales[decimals]);
                    decimals += 1;
                }
                TypeKind::Geometry | TypeKind::Geography => {
                    put_bytes(out, 8, view.coordinate_systems.get(systems));
                    put_number(out, 9, view.edge_algorithms[systems]);
                    systems += 1;
                }
                _ => {}
            }
            while let Some((_, at)) = attributes.next_if(|&(column, _)| column == id) {
                let (key, value) = (view.attribute_keys.get(at), view.attribute_values.get(at));
                let pair = field_bytes(1, key.len()) + field_bytes(2, value.len());
                put_length(out, 7, pair);
                put_bytes(out, 1, key);
                put_bytes(out, 2, value);
            }
            let (parent, position) = (view.parents[at], view.positions[at]);
            if let Some(parent) = self.nodes.get_mut(parent as usize) {
                parent.child_count += 1;
            }
            let (is_struct, marks) = (kind == TypeKind::Struct, [name, own, out.len()]);
            self.nodes.push(Node { parent, position, child_count: 0, is_struct, marks });
        }
        self.encrypted.extend_from_slice(&view.encrypted_columns);
        Ok(())
    }

    /// The children of all columns, those of column 0 first.
    fn children(&self) -> Result<Vec<u32>> {
        // No child is column 0, so 0 marks a position that is still free.
        const FREE: u32 = 0;
        let count = self.nodes.len() as u64;
        let (mut firsts, mut children, mut next) = (zeroed::<usize>(count)?, zeroed(count)?, 0);
        for (id, node) in self.nodes.iter().enumerate() {
            (firsts[id], next) = (next, next + node.child_count as usize);
            let (parent, position) = (node.parent as usize, node.position as usize);
            if parent == id {
                continue;
            }
            let siblings =
                &mut children[firsts[parent]..][..self.nodes[parent].child_count as usize];
            *siblings.get_mut(position).filter(|slot| **slot == FREE).ok_or_else(|| {
                error!(
                    Corrupt,
                    "positions: column {id} cannot be child {position} of column {parent}"
                )
            })? = id as u32;
        }
        Ok(children)
    }

    pub(super) fn schema(&self, options: &Options) -> Result<Schema> {
        let (all_children, mut footer, mut message) = (self.children()?, Vec::new(), Vec::new());
        reserve(&mut footer, self.fields.len() + self.nodes.len() * (2 + VARINT_BYTES))?;
        let mut rest = &all_children[..];
        for node in &self.nodes {
            let mut fields = &self.fields[node.marks[1]..node.marks[2]];
            if let Some(children @ [_, ..]) = rest.split_off(..node.child_count as usize) {
                message.clear();
                message.try_append(fields)?;
                try_put_bytes(&mut message, 2, &varints(children)?)?;
                for &child in children.iter().filter(|_| node.is_struct) {
                    let [name, own, _] = self.nodes[child as usize].marks;
                    message.try_append(&self.fields[name..own])?;
                }
                fields = &message;
            }
            try_put_bytes(&mut footer, Footer::TYPES, fields)?;
        }
        let mut variants = Vec::new();
        for &root in &self.encrypted {
            message.clear();
            put_number(&mut message, 1, root);
            try_put_bytes(&mut variants, 3, &message)?;
        }
        try_put_bytes(&mut footer, Footer::ENCRYPTION, &variants)?;
        Schema::from_footer(&footer.into(), options)
    }

    pub(super) fn memory_bytes(&self) -> usize {
        self.nodes.capacity() * size_of::<Node>()
            + self.fields.capacity()
            + size_of_val(&*self.encrypted)
    }
}
