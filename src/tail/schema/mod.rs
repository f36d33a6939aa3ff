//! Holds a file's type tree, as flat arrays that point into the footer.
//!
//! A [`Schema`] owns the arrays, and a [`Column`] is a cheap reference to one node. `parse` builds
//! and validates the tree, `lookup` finds columns by name, path or field id, and `text` spells
//! types and paths.

mod kind;
mod lookup;
mod parse;
mod text;

use std::fmt;
use std::sync::Arc;

use bytemuck::Zeroable;
use bytes::Bytes;

pub use kind::TypeKind;
use lookup::Indexes;
pub(crate) use lookup::{folded, split_path};
pub(super) use text::EDGE_ALGORITHMS;
pub(crate) use text::{or_panic, path_of};

use super::{Options, Span};
use crate::orc::{Footer, Message, Pair, TypeFields};
use crate::{Result, ensure};

/// In place of a column id where there is none, as for the parent of the root.
pub const NO_COLUMN: u32 = u32::MAX;

/// A file's columns. Column 0 is the root, and a child's id is above its parent's. Cheap to clone.
#[derive(Clone)]
pub struct Schema(Arc<Tree>);

struct Tree {
    bytes: Bytes,
    nodes: Vec<Node>,
    /// Slot 0 is for the columns that are no one's child.
    children: Vec<u32>,
    names: Vec<Span>,
    indexes: Indexes,
}

#[derive(Clone, Copy, Zeroable)]
struct Node {
    /// Its `Type` message.
    message: Span,
    /// The precision of a decimal, or the maximum length of a `char` or `varchar`.
    precision: u32,
    scale: u32,
    /// Zero if it has no parent.
    depth: u32,
    parent: u32,
    /// Where it is in `Tree::children` and `Tree::names`.
    slot: u32,
    /// The slot of its first child.
    first_child: u32,
    child_count: u32,
    attribute_count: u32,
    kind: TypeKind,
    encrypted: bool,
    /// See [`Column::is_positional`].
    is_positional: bool,
}

impl Schema {
    pub(super) fn parse(bytes: &Bytes, footer: &Footer, options: &Options) -> Result<Self> {
        Tree::parse(bytes, footer, options).map(|tree| Self(Arc::new(tree)))
    }

    /// The schema in a footer that was put together here, validated as a file's is. It must have
    /// no more than `max_columns` types.
    pub(crate) fn from_footer(bytes: &Bytes, options: &Options) -> Result<Self> {
        let limit = options.max_footer_bytes;
        ensure!(
            bytes.len() <= limit as usize,
            LimitExceeded,
            "the schema takes more than max_footer_bytes, {limit}"
        );
        Self::parse(bytes, &Footer::scan(bytes)?, options)
    }

    /// The number of columns, the root included.
    pub fn len(&self) -> usize {
        self.0.nodes.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.nodes.is_empty()
    }

    #[inline]
    pub fn column(&self, id: u32) -> Result<Column<'_>> {
        ensure!(
            (id as usize) < self.len(),
            OutOfRange,
            "there is no column {id}: the schema has {}",
            self.len()
        );
        Ok(self.at(id))
    }

    #[inline]
    pub(super) fn at(&self, id: u32) -> Column<'_> {
        Column { schema: self, node: &self.0.nodes[id as usize], id }
    }

    /// The columns from id `start` on.
    #[inline]
    pub fn columns(&self, start: u32) -> impl ExactSizeIterator<Item = Column<'_>> {
        (start..self.len() as u32).map(|id| self.at(id))
    }

    /// The memory of the tree without the footer. It counts the lookup indexes in advance, although
    /// they are built on first use.
    pub(super) fn own_bytes(&self) -> usize {
        size_of::<Tree>()
            + self.len() * (size_of::<(Node, u32, Span)>() + Indexes::BYTES_PER_COLUMN)
    }

    /// The heap memory that this view keeps alive, which may be shared with its tail.
    pub fn memory_bytes(&self) -> usize {
        self.own_bytes() + self.0.bytes.len()
    }
}

impl fmt::Debug for Schema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Schema({})",
            crate::Quoted(&self.column(0).map(Column::shown_type).unwrap_or_default())
        )
    }
}

/// One node of the type tree.
#[derive(Clone, Copy)]
pub struct Column<'a> {
    schema: &'a Schema,
    node: &'a Node,
    id: u32,
}

impl<'a> Column<'a> {
    #[inline]
    pub fn id(self) -> u32 {
        self.id
    }

    #[inline]
    pub fn kind(self) -> TypeKind {
        self.node.kind
    }

    /// The stored field name, which need not be UTF-8; empty unless the parent is a struct.
    #[inline(always)]
    pub fn name(self) -> &'a [u8] {
        self.schema.0.names[self.node.slot as usize].get(&self.schema.0.bytes)
    }

    /// `None` for the root, and for a type that nothing refers to.
    #[inline]
    pub fn parent(self) -> Option<Self> {
        (self.node.depth > 0).then(|| self.schema.at(self.node.parent))
    }

    #[inline(always)]
    pub fn child_ids(self) -> &'a [u32] {
        &self.schema.0.children[self.node.first_child as usize..][..self.node.child_count as usize]
    }

    pub fn children(self) -> impl ExactSizeIterator<Item = Self> + DoubleEndedIterator {
        self.child_ids().iter().map(move |&id| self.schema.at(id))
    }

    /// The number of ancestors.
    #[inline]
    pub fn depth(self) -> u32 {
        self.node.depth
    }

    /// Of a `char` or `varchar`, in characters; otherwise 0.
    #[inline]
    pub fn max_length(self) -> u32 {
        if self.kind() == TypeKind::Decimal { 0 } else { self.node.precision }
    }

    /// The precision and scale that a decimal stores. Hive 0.11 stored none.
    #[inline]
    pub fn stored_decimal(self) -> Option<(u32, u32)> {
        (self.kind() == TypeKind::Decimal && self.node.precision > 0)
            .then_some((self.node.precision, self.node.scale))
    }

    /// A decimal's precision and scale as Java reads them, (38, 10) if none are stored; otherwise
    /// zeros.
    #[inline]
    pub fn precision_and_scale(self) -> (u32, u32) {
        self.stored_decimal().unwrap_or(if self.kind() == TypeKind::Decimal {
            (38, 10)
        } else {
            (0, 0)
        })
    }

    /// Whether it or an ancestor is encrypted, so that its plain statistics describe masked values.
    #[inline]
    pub fn is_encrypted(self) -> bool {
        self.node.encrypted
    }

    /// The coordinate system of a geometry or geography, and a geography's edge algorithm by ORC's
    /// number.
    #[inline(always)]
    pub fn spatial(self) -> Option<(&'a [u8], u32)> {
        let spatial = matches!(self.kind(), TypeKind::Geometry | TypeKind::Geography);
        if spatial { self.stored_spatial() } else { None }
    }

    #[cold]
    fn stored_spatial(self) -> Option<(&'a [u8], u32)> {
        let stored =
            TypeFields::scan(self.fields(), u64::MAX, |_| crate::orc::Scan::Ok(()), |_| ()).ok()?;
        Some((stored.crs.unwrap_or(b"OGC:CRS84"), stored.algorithm.unwrap_or(0)))
    }

    #[inline]
    pub fn attribute_count(self) -> u32 {
        self.node.attribute_count
    }

    /// Keys and values in file order.
    pub fn attributes(self) -> impl Iterator<Item = (&'a [u8], &'a [u8])> {
        let mut fields = self.fields();
        (0..self.attribute_count()).map_while(move |_| {
            let pair = Pair::parse(fields.find(TypeFields::ATTRIBUTES).ok()??).ok()?;
            Some((pair.key.unwrap_or_default(), pair.value.unwrap_or_default()))
        })
    }

    /// The stored `Type` message.
    pub fn message(self) -> &'a [u8] {
        self.fields().rest()
    }

    fn fields(self) -> crate::orc::Scanner<'a> {
        self.node.message.scan(&self.schema.0.bytes)
    }
}
