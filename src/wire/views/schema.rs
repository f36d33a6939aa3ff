//! The type tree. Columns name their parents, so no part of a page grows with a struct's width.

use std::collections::BTreeSet;

use bytes::Bytes;

use super::check::lengths;
use super::{Body, Filled, Place, VARINT_BYTES, field_bytes, too_large};
use crate::memory::reserve;
use crate::orc::messages::{Pair, Type};
use crate::proto::{Page, SchemaView};
use crate::tail::{Column, Options, Schema, Tail, TypeKind};
use crate::{Result, ensure, error};

/// The most that `column` takes in a page.
fn column_bytes(column: Column<'_>) -> usize {
    let id = prost::length_delimiter_len(column.id() as usize);
    let parameters = match column.kind() {
        TypeKind::Decimal => 2 * VARINT_BYTES,
        TypeKind::Char | TypeKind::Varchar => VARINT_BYTES,
        _ => column.spatial().map_or(0, |(system, _)| field_bytes(system) + VARINT_BYTES),
    };
    let attributes =
        column.attributes().map(|(key, value)| id + field_bytes(key) + field_bytes(value));
    // Neither its parent nor its position is above its id.
    let ids = (2 + usize::from(column.is_encrypted())) * id;
    2 + ids + field_bytes(column.name()) + parameters + attributes.sum::<usize>()
}

pub(super) fn fill(tail: &Tail, start: u64, mut room: usize) -> Result<Filled> {
    let (schema, footer) = (tail.schema()?, tail.footer_bytes());
    let (mut view, mut shuffled) = (SchemaView::default(), BTreeSet::new());
    for column in schema.columns(start as u32) {
        let (id, needed) = (column.id(), column_bytes(column));
        match room.checked_sub(needed) {
            Some(left) => room = left,
            None if view.kinds.is_empty() => {
                return Err(too_large(format_args!("column {id}"), needed));
            }
            None => break,
        }
        let position = column.parent().map_or(0, |parent| {
            let (siblings, guess) =
                (parent.child_ids(), view.positions.last().map_or(0, |last| last + 1));
            if siblings.get(guess as usize) == Some(&id) {
                return guess;
            }
            siblings.binary_search(&id).unwrap_or_else(|_| {
                shuffled.insert(parent.id());
                0
            }) as u32
        });
        view.kinds.push(column.kind() as i32);
        view.parents.push(column.parent().map_or(id, Column::id));
        view.positions.push(position);
        view.names.push(footer.slice_ref(column.name()));
        match column.kind() {
            TypeKind::Decimal => {
                let (precision, scale) = column.stored_decimal().unwrap_or_default();
                view.precisions.push(precision);
                view.scales.push(scale);
            }
            TypeKind::Char | TypeKind::Varchar => view.max_lengths.push(column.max_length()),
            _ => {}
        }
        if let Some((system, algorithm)) = column.spatial() {
            view.coordinate_systems.push(Bytes::copy_from_slice(system));
            view.edge_algorithms.push(algorithm);
        }
        if column.is_encrypted() {
            view.encrypted_columns.push(id);
        }
        for (key, value) in column.attributes() {
            view.attribute_columns.push(id);
            view.attribute_keys.push(footer.slice_ref(key));
            view.attribute_values.push(footer.slice_ref(value));
        }
    }
    // Writers number children in order, but the format does not demand it.
    for parent in shuffled {
        for (position, &child) in schema.column(parent)?.child_ids().iter().enumerate() {
            let at = u64::from(child).checked_sub(start);
            if let Some(slot) = at.and_then(|at| view.positions.get_mut(at as usize)) {
                *slot = position as u32;
            }
        }
    }
    let count = view.kinds.len() as u64;
    Ok(Filled { body: Body::Schema(view), count, after: Place::before(start + count) })
}

fn kind(number: i32) -> TypeKind {
    TypeKind::from_number(number as u32)
}

/// Returns how many elements its lists of bytes have.
pub(super) fn check(view: &SchemaView, page: &Page) -> Result<usize> {
    let of = |kinds: &[TypeKind]| {
        view.kinds.iter().filter(|&&it| kinds.contains(&kind(it))).count() as u64
    };
    lengths(
        page.count,
        &[
            ("kinds", view.kinds.len()),
            ("parents", view.parents.len()),
            ("positions", view.positions.len()),
            ("names", view.names.len()),
        ],
    )?;
    lengths(
        of(&[TypeKind::Decimal]),
        &[("precisions", view.precisions.len()), ("scales", view.scales.len())],
    )?;
    lengths(of(&[TypeKind::Char, TypeKind::Varchar]), &[("max_lengths", view.max_lengths.len())])?;
    lengths(
        of(&[TypeKind::Geometry, TypeKind::Geography]),
        &[
            ("coordinate_systems", view.coordinate_systems.len()),
            ("edge_algorithms", view.edge_algorithms.len()),
        ],
    )?;
    lengths(
        view.attribute_columns.len() as u64,
        &[
            ("attribute_keys", view.attribute_keys.len()),
            ("attribute_values", view.attribute_values.len()),
        ],
    )?;
    let ids = page.start as u32..(page.start + page.count) as u32;
    for (at, (id, &parent)) in ids.clone().zip(&view.parents).enumerate() {
        ensure!(
            parent <= id,
            Corrupt,
            "parents[{at}] is {parent}, which is above its column, {id}"
        );
    }
    for (field, list) in [
        ("encrypted_columns", &view.encrypted_columns),
        ("attribute_columns", &view.attribute_columns),
    ] {
        if let Some(id) = list.iter().find(|id| !ids.contains(id)) {
            return Err(error!(Corrupt, "{field} has column {id}, which is not on this page"));
        }
    }
    Ok(view.names.len() + view.coordinate_systems.len() + 2 * view.attribute_keys.len())
}

pub(super) fn join<'a>(
    views: impl Iterator<Item = &'a SchemaView> + Clone,
    count: u64,
    options: &Options,
) -> Result<Schema> {
    // No child is column 0, so 0 marks a position that is still free.
    const FREE: u32 = 0;
    let (mut types, mut encrypted) = (Vec::<Type>::new(), Vec::new());
    reserve(&mut types, count as usize)?;
    for view in views.clone() {
        let mut decimals = view.precisions.iter().zip(&view.scales);
        let mut max_lengths = view.max_lengths.iter();
        let mut spatial = view.coordinate_systems.iter().zip(&view.edge_algorithms);
        for (&number, &parent) in view.kinds.iter().zip(&view.parents) {
            let mut column = Type { kind: Some(kind(number) as u32), ..Default::default() };
            match kind(number) {
                TypeKind::Decimal => {
                    (column.precision, column.scale) =
                        decimals.next().map(|(p, s)| (*p, *s)).unzip()
                }
                TypeKind::Char | TypeKind::Varchar => {
                    column.maximum_length = max_lengths.next().copied()
                }
                TypeKind::Geometry | TypeKind::Geography => {
                    (column.crs, column.algorithm) =
                        spatial.next().map(|(system, edges)| (system.clone(), *edges)).unzip()
                }
                _ => {}
            }
            if let Some(parent) = types.get_mut(parent as usize) {
                parent.subtypes.push(FREE);
            }
            types.push(column);
        }
        for (at, &id) in view.attribute_columns.iter().enumerate() {
            let (key, value) = (view.attribute_keys[at].clone(), view.attribute_values[at].clone());
            types[id as usize].attributes.push(Pair { key: Some(key), value: Some(value) });
        }
        encrypted.extend_from_slice(&view.encrypted_columns);
    }
    let columns = views.flat_map(|view| view.parents.iter().zip(&view.positions).zip(&view.names));
    for (id, ((&parent_id, &position), name)) in
        (0..).zip(columns).filter(|(id, ((parent, _), _))| id != *parent)
    {
        let parent = &mut types[parent_id as usize];
        let slot = parent.subtypes.get_mut(position as usize).filter(|slot| **slot == FREE);
        *slot.ok_or_else(|| {
            error!(
                Corrupt,
                "positions: column {id} cannot be child {position} of column {parent_id}"
            )
        })? = id;
        if parent.kind == Some(TypeKind::Struct as u32) {
            parent.field_names.resize(parent.subtypes.len(), Bytes::new());
            parent.field_names[position as usize] = name.clone();
        }
    }
    Schema::from_types(types, &encrypted, options)
}
