//! One value that a higher layer leaves with a tail, to spare a later call its work.

use std::any::Any;
use std::sync::{Arc, Mutex};

use super::Tail;

type Value = Arc<dyn Any + Send + Sync>;

/// The value, and the most memory that one has taken, which is what the tail counts.
#[derive(Default)]
pub(super) struct Memo(Mutex<(Option<Value>, usize)>);

impl Tail {
    /// What was left last, if it is a `T`. It never waits, so it may miss one.
    pub(crate) fn memo<T: Any + Send + Sync>(&self) -> Option<Arc<T>> {
        self.0.memo.0.try_lock().ok()?.0.clone()?.downcast().ok()
    }

    /// Leaves `value`, which holds `bytes` of memory, in place of the one before.
    pub(crate) fn set_memo(&self, value: Option<Value>, bytes: usize) {
        let Ok(mut memo) = self.0.memo.0.try_lock() else { return };
        let more = if value.is_some() { bytes.saturating_sub(memo.1) } else { 0 };
        *memo = (value, memo.1 + more);
        drop(memo);
        if more > 0 {
            self.grow(more);
        }
    }
}
