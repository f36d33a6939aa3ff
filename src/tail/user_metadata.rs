//! The keys and values that the writing application stored.

use std::sync::Arc;

use bytes::Bytes;

use super::Span;
use crate::orc::{Footer, Message, Pair};
use crate::{Quoted, Result, error};

/// Items in file order. Cheap to clone.
#[derive(Clone, Debug)]
pub struct UserMetadata {
    bytes: Bytes,
    items: Arc<Vec<Span>>,
}

impl UserMetadata {
    pub(super) fn parse(bytes: &Bytes, footer: &Footer) -> Result<Self> {
        let (mut items, mut fields) = (Vec::new(), footer.user_metadata.fields(bytes));
        items.try_reserve_exact(footer.user_metadata.count)?;
        while let Some(item) = fields.find(Footer::USER_METADATA)? {
            Pair::parse(item)?;
            items.push(Span::of(item));
        }
        Ok(Self { bytes: bytes.clone(), items: items.into() })
    }

    /// The items in a footer that was put together here.
    pub(crate) fn from_footer(bytes: &Bytes) -> Result<Self> {
        Self::parse(bytes, &Footer::scan(bytes)?)
    }

    pub fn len(&self) -> usize {
        self.items.len()
    }

    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    /// Keys and values from item `start` on.
    pub fn items(&self, start: usize) -> impl ExactSizeIterator<Item = (&[u8], &[u8])> {
        self.items[start.min(self.len())..].iter().map(|item| {
            let pair = Pair::parse(item.scan(&self.bytes)).unwrap_or_default();
            (pair.key.unwrap_or_default(), pair.value.unwrap_or_default())
        })
    }

    /// The value of the first item with exactly this key, as ORC's own readers choose.
    pub fn get(&self, key: &[u8]) -> Result<&[u8]> {
        let found = self.items(0).find(|item| item.0 == key);
        found
            .map(|item| item.1)
            .ok_or_else(|| error!(NotFound, "no user metadata has the key {}", Quoted(key)))
    }

    pub(super) fn own_bytes(&self) -> usize {
        size_of_val(&self.items[..])
    }

    /// The heap memory that this view keeps alive, which may be shared with its tail.
    pub fn memory_bytes(&self) -> usize {
        self.own_bytes() + self.bytes.len()
    }
}
