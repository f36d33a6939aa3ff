//! The schema of a tail or of a decoded message.

use orcmeta::Result;
use orcmeta::tail::{Schema, Tail};

use crate::array::Array;
use crate::boundary::AnyHandle;
use crate::pack::Packer;
use crate::views::Joined;

fn schema_of(owner: AnyHandle<'_>) -> Result<&Schema> {
    match owner.downcast::<Tail>() {
        Some(tail) => tail.schema(),
        None => owner.get::<Joined>()?.schema(),
    }
}

natives! {
    // As 32-bit numbers: the counts of columns and of children, six for each column, and the
    // children's ids. Then the names.
    fn schemaColumns(env, owner: AnyHandle<'_>) -> Array {
        let schema = schema_of(owner)?;
        let mut records = Vec::with_capacity(schema.len());
        let mut children = Vec::with_capacity(schema.len());
        let mut names = Vec::with_capacity(schema.len() * 8);
        for column in schema.columns(0) {
            names.extend_from_slice(column.name());
            if column.kind().is_compound() {
                children.extend_from_slice(column.child_ids());
            }
            let (precision, scale) = column.precision_and_scale();
            records.push([
                column.kind() as u32 | u32::from(column.is_encrypted()) << 8,
                column.parent().map_or(u32::MAX, |parent| parent.id()),
                names.len() as u32,
                children.len() as u32,
                // No kind has both.
                column.max_length() | precision,
                scale,
            ]);
        }
        let mut out = env.filler(8 + size_of_val(&*records) + children.len() * 4 + names.len())?;
        out.put(&[records.len() as u32, children.len() as u32]);
        out.put(&records);
        out.put(&children);
        out.put(&names);
        Ok(out.finish())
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
        Ok(schema_of(owner)?.column(id)?.type_string())
    }

    fn schemaPath(_, owner: AnyHandle<'_>, id: u32) -> Vec<u8> {
        Ok(schema_of(owner)?.column(id)?.path())
    }

    fn schemaIsAcid(_, owner: AnyHandle<'_>) -> bool {
        Ok(schema_of(owner)?.is_acid())
    }

    fn schemaIsPositional(_, owner: AnyHandle<'_>, id: u32) -> bool {
        Ok(schema_of(owner)?.column(id)?.is_positional())
    }
}
