//! A lock for each key, so that a table is read once however many calls want it.

use std::collections::HashSet;
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use orcmeta::Result;
use orcmeta_lake::Interrupt;

/// How often a job that waits looks whether it has been told to stop.
const POLL: Duration = Duration::from_millis(10);

#[derive(Default)]
pub struct Turns {
    taken: Mutex<HashSet<Vec<u8>>>,
    given_back: Condvar,
}

pub struct Turn<'a>(&'a Turns, &'a [u8]);

impl Turns {
    /// Waits until no other job has the turn for `key`. Unlike a plain lock, it fails if this job is
    /// told to stop meanwhile.
    pub fn take<'a>(&'a self, key: &'a [u8]) -> Result<Turn<'a>> {
        let mut taken = self.taken.lock().unwrap_or_else(PoisonError::into_inner);
        while !taken.insert(key.into()) {
            Interrupt::check()?;
            let waited = self.given_back.wait_timeout(taken, POLL);
            taken = waited.unwrap_or_else(PoisonError::into_inner).0;
        }
        Ok(Turn(self, key))
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.0.taken.lock().unwrap_or_else(PoisonError::into_inner).remove(self.1);
        self.0.given_back.notify_all();
    }
}
