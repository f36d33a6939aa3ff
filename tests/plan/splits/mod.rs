//! Splits, and the tails that they carry.

mod fuse;
mod messages;
mod own_tail;
mod planning;
mod versions;

use orcmeta::plan::{SplitOptions, Splits};
use orcmeta::tail::Tail;

/// All stripes, at most `max_stripes` to a split, under the token "v1".
fn cut(tail: &Tail, max_stripes: u64) -> Splits {
    let options = SplitOptions { max_stripes, token: "v1".into(), ..Default::default() };
    Splits::plan(tail, None, &options).unwrap()
}
