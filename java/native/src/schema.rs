//! The native methods that read the schema of a tail or of a decoded message, and find columns in
//! it.

use bytemuck::cast_slice;
use orcmeta::Result;
use orcmeta::tail::{Schema, Tail, TypeKind};

use crate::boundary::AnyHandle;
use crate::pack::Packer;
use crate::views::Joined;

const RECORD_BYTES: usize = 16;

pub fn schema_of(owner: AnyHandle<'_>) -> Result<&Schema> {
    match owner.downcast::<Tail>() {
        Some(tail) => tail.schema(),
        None => owner.get::<Joined>()?.schema(),
    }
}

natives! {
    fn schemaSize(_, owner: AnyHandle<'_>) -> i32 {
        Ok(schema_of(owner)?.len() as i32)
    }

    // Four 32-bit numbers for each column; the names; the extras, which are children, a length,
    // or a precision and a scale; then where the names and the extras start.
    fn schemaColumns(_, owner: AnyHandle<'_>, start: u32, max: u32) -> Vec<u8> {
        let columns = schema_of(owner)?.columns(start).take(max as usize);
        let names_at = columns.len() * RECORD_BYTES;
        let (mut out, mut extras) = (Vec::with_capacity(3 * names_at), Vec::with_capacity(columns.len()));
        out.resize(names_at, 0);
        for (index, column) in columns.enumerate() {
            out.extend_from_slice(column.name());
            match column.kind() {
                TypeKind::Decimal => extras.extend(<[u32; 2]>::from(column.precision_and_scale())),
                TypeKind::Char | TypeKind::Varchar => extras.push(column.max_length()),
                _ if column.child_ids().is_empty() => {}
                _ => extras.extend_from_slice(column.child_ids()),
            }
            let record = [
                column.kind() as u32 | u32::from(column.is_encrypted()) << 8,
                column.parent().map_or(u32::MAX, |parent| parent.id()),
                (out.len() - names_at) as u32,
                extras.len() as u32,
            ];
            out[index * RECORD_BYTES..][..RECORD_BYTES].copy_from_slice(cast_slice(&record));
        }
        extras.extend([names_at as u32, out.len() as u32]);
        out.extend_from_slice(cast_slice(&extras));
        Ok(out)
    }

    // What few columns have.
    fn schemaDetails(_, owner: AnyHandle<'_>) -> Packer {
        let columns = schema_of(owner)?.columns(0);
        let columns = columns.filter(|column| column.attribute_count() > 0 || column.spatial().is_some());
        Ok(Packer::with(|out| {
            out.list(columns, |out, column| {
                out.number(column.id())
                    .pairs(column.attributes())
                    .optional(column.field_id(), |out, id| _ = out.signed(id.into()))
                    .optional(column.spatial(), |out, (crs, edges)| _ = out.bytes(crs).number(edges));
            });
        }))
    }

    fn schemaFind(_, owner: AnyHandle<'_>, path: Vec<u8>) -> i32 {
        Ok(schema_of(owner)?.find(&path)?.id() as i32)
    }

    fn schemaFindFieldId(_, owner: AnyHandle<'_>, field_id: i32) -> i32 {
        Ok(schema_of(owner)?.find_field_id(field_id)?.id() as i32)
    }

    fn schemaChild(_, owner: AnyHandle<'_>, id: u32, name: Vec<u8>) -> i32 {
        Ok(schema_of(owner)?.column(id)?.child(&name)?.id() as i32)
    }

    fn schemaTypeString(_, owner: AnyHandle<'_>, id: u32) -> Vec<u8> {
        schema_of(owner)?.column(id)?.try_type_string()
    }

    fn schemaPath(_, owner: AnyHandle<'_>, id: u32) -> Vec<u8> {
        schema_of(owner)?.column(id)?.try_path()
    }

    fn schemaIsAcid(_, owner: AnyHandle<'_>) -> bool {
        Ok(schema_of(owner)?.is_acid())
    }

    fn schemaIsPositional(_, owner: AnyHandle<'_>, id: u32) -> bool {
        Ok(schema_of(owner)?.column(id)?.is_positional())
    }
}
