//! What is kept while its pages are fetched, because making it again for each page would be
//! quadratic: plans, listings, and tails that the cache does not hold.

use std::any::{Any, type_name};
use std::sync::Arc;

use orcmeta::Result;
use orcmeta_lake::Interrupt;

use super::budget;
use super::recent::Recent;
use crate::allocator;

/// The values are found by their type and a key, and stand beside their size in bytes.
pub struct Paged(Recent<(Arc<dyn Any + Send + Sync>, usize)>);

fn full_key<T>(key: &[u8]) -> Vec<u8> {
    [type_name::<T>().as_bytes(), b"\0", key].concat()
}

impl Paged {
    pub fn new(max_bytes: usize) -> Self {
        Self(Recent::new(max_bytes))
    }

    /// The value counts against the job that gets it, which holds it even if it is dropped here.
    pub fn get<T: Any + Send + Sync>(&self, key: &[u8]) -> Option<Arc<T>> {
        let (value, bytes) = self.0.get(&full_key::<T>(key))?;
        allocator::count_shared(bytes);
        value.downcast().ok()
    }

    /// Keeps `value`, which takes `bytes`, for its next page. If it can never fit, it cannot be paged.
    pub fn keep<T: Any + Send + Sync>(
        &self,
        key: &[u8],
        value: Arc<T>,
        bytes: usize,
    ) -> Result<()> {
        Interrupt::check()?;
        match self.0.insert(full_key::<T>(key), (value, bytes), bytes) {
            true => Ok(()),
            false => Err(budget::exceeded("sending this in pages", self.0.max_bytes())),
        }
    }

    /// Drops a value whose last page has been made.
    pub fn finish<T>(&self, key: &[u8]) {
        self.0.remove(&full_key::<T>(key));
    }

    pub fn bytes(&self) -> usize {
        self.0.bytes()
    }
}
