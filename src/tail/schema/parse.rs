//! Builds the type tree from a footer's list of types, and checks that it is a tree.

use bytes::Bytes;

use super::lookup::Indexes;
use super::{Node, Tree, TypeKind};
use crate::memory::zeroed;
use crate::orc::{Footer, Scanner, TypeFields, TypeNumbers};
use crate::tail::{Options, Span};
use crate::{Result, ensure, error};

/// A schema may have this many attributes for each of `max_columns`. Iceberg writes up to four.
const ATTRIBUTES_PER_COLUMN: u64 = 4;

impl Tree {
    pub(super) fn parse(bytes: &Bytes, footer: &Footer, options: &Options) -> Result<Self> {
        let count = footer.types.count as u64;
        let (mut nodes, mut children, mut names) =
            (zeroed::<Node>(count)?, zeroed(count)?, zeroed(count)?);
        let (mut variants, limit) = (0, options.max_columns);
        footer.for_each_encrypted_root(bytes, |root| {
            variants += 1;
            ensure!(
                variants <= limit,
                LimitExceeded,
                "more encrypted columns than max_columns, {limit}"
            );
            let node = nodes.get_mut(root as usize);
            node.map(|node| node.encrypted = true)
                .ok_or_else(|| error!(Corrupt, "the encrypted column {root} does not exist"))
        })?;
        let mut builder = Builder {
            nodes: &mut nodes,
            children: &mut children,
            names: &mut names,
            next_slot: 1,
            bytes,
            attributes: 0,
            options,
        };
        let mut fields = footer.types.fields(bytes);
        for id in 0..builder.nodes.len() {
            // A usual field has a tag and a length of one byte each.
            let start = fields.position() + 2;
            match fields.usual(Footer::TYPES) {
                Some(numbers) => {
                    let message = Scanner::within(bytes, start, fields.position());
                    builder.nodes[id].describe(id, message, numbers, 0)?;
                }
                None => builder.add(id, fields.find(Footer::TYPES)?.unwrap_or_default())?,
            }
        }
        Ok(Self { bytes: bytes.clone(), nodes, children, names, indexes: Indexes::default() })
    }
}

/// Fills the arrays of a [`Tree`]. A column has at most one parent and the root has none, so
/// `children` and `names` need no more slots than there are nodes.
struct Builder<'a> {
    nodes: &'a mut [Node],
    children: &'a mut [u32],
    names: &'a mut [Span],
    next_slot: usize,
    bytes: &'a [u8],
    /// The number of attributes in all types so far.
    attributes: u64,
    options: &'a Options,
}

impl Builder<'_> {
    /// Adds a type that may have children or attributes.
    #[inline(never)]
    fn add(&mut self, id: usize, message: Scanner<'_>) -> Result<()> {
        let (nodes, children, names) = (&mut *self.nodes, &mut *self.children, &mut *self.names);
        let (first, Node { depth, encrypted, .. }) = (self.next_slot, nodes[id]);
        let (mut next, mut next_name) = (first, first);
        let adopt = |child: u64| {
            let node =
                nodes.get_mut(child as usize).filter(|node| child > id as u64 && node.depth == 0);
            let node = node.ok_or_else(|| {
                error!(Corrupt, "column {id} cannot have column {child} as a child")
            })?;
            (node.parent, node.slot, node.depth) = (id as u32, next as u32, depth + 1);
            node.encrypted |= encrypted;
            children[next] = child as u32;
            next += 1;
            Result::Ok(())
        };
        let limit = self.options.max_columns;
        let max_attributes = limit.saturating_mul(ATTRIBUTES_PER_COLUMN);
        let stored = TypeFields::scan(message, max_attributes, adopt, |name| {
            if let Some(slot) = names.get_mut(next_name) {
                *slot = Span::of(name);
                next_name += 1;
            }
        })?;
        self.attributes += u64::from(stored.attribute_count);
        ensure!(
            self.attributes <= max_attributes,
            LimitExceeded,
            "the types have more attributes than {ATTRIBUTES_PER_COLUMN} times max_columns, {limit}"
        );
        let (node, count, limit) = (&mut nodes[id], next - first, self.options.max_depth);
        ensure!(
            count == 0 || u64::from(depth) < limit,
            LimitExceeded,
            "types nest deeper than max_depth, {limit}"
        );
        node.describe(id, message, stored.numbers, count)?;
        (node.first_child, node.child_count) = (first as u32, count as u32);
        node.attribute_count = stored.attribute_count;
        // Only a struct's children have names, and names beyond them belong to no one.
        let named = if node.kind == TypeKind::Struct { next } else { first };
        let given = next_name - first;
        ensure!(named <= next_name, Corrupt, "column {id} has {count} fields but {given} names");
        names[named..next_name].fill(Span::default());
        node.is_positional = named > first
            && names[first..named].iter().all(|name| is_numbered(name.get(self.bytes)));
        self.next_slot = next;
        Ok(())
    }
}

/// Whether `name` is `_col` and a number.
fn is_numbered(name: &[u8]) -> bool {
    let digits = name.strip_prefix(b"_col").unwrap_or_default();
    !digits.is_empty() && digits.iter().all(u8::is_ascii_digit)
}

impl Node {
    #[inline(always)]
    fn describe(
        &mut self,
        id: usize,
        message: Scanner<'_>,
        stored: TypeNumbers,
        children: usize,
    ) -> Result<()> {
        let kind = TypeKind::from_number(stored.kind.unwrap_or(0));
        ensure!(
            kind.allows_children(children),
            Corrupt,
            "column {id} is a {} with {children} children",
            kind.name()
        );
        (self.message, self.kind) = (Span::of(message), kind);
        match kind {
            TypeKind::Decimal => {
                (self.precision, self.scale) =
                    (stored.precision.unwrap_or(0), stored.scale.unwrap_or(0))
            }
            TypeKind::Char | TypeKind::Varchar => self.precision = stored.max_length.unwrap_or(0),
            _ => {}
        }
        Ok(())
    }
}
