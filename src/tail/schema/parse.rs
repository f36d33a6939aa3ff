//! Builds the type tree from a footer's list of types, and checks that it is a tree.

use bytes::Bytes;

use super::lookup::Indexes;
use super::{Node, Tree, TypeKind};
use crate::memory::zeroed;
use crate::orc::{Footer, Scanner, TypeFields, TypeNumbers};
use crate::tail::Span;
use crate::{Result, ensure, error};

impl Tree {
    pub(super) fn parse(bytes: &Bytes, footer: &Footer, max_depth: u64) -> Result<Self> {
        let count = footer.types.count as u64;
        let (mut nodes, mut children, mut names) =
            (zeroed::<Node>(count)?, zeroed(count)?, zeroed(count)?);
        for root in footer.encrypted_roots(bytes)? {
            let node = nodes.get_mut(root as usize);
            node.ok_or_else(|| error!(Corrupt, "the encrypted column {root} does not exist"))?
                .encrypted = true;
        }
        let mut builder = Builder {
            nodes: &mut nodes,
            children: &mut children,
            names: &mut names,
            next_slot: 1,
            max_depth,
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

/// A column has at most one parent and the root has none, so there are as many slots as nodes.
struct Builder<'a> {
    nodes: &'a mut [Node],
    children: &'a mut [u32],
    names: &'a mut [Span],
    next_slot: usize,
    max_depth: u64,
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
        let stored = TypeFields::scan(message, adopt, |name| {
            if let Some(slot) = names.get_mut(next_name) {
                *slot = Span::of(name);
                next_name += 1;
            }
        })?;
        let (node, count, limit) = (&mut nodes[id], next - first, self.max_depth);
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
        self.next_slot = next;
        Ok(())
    }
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
