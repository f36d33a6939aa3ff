//! Sets of values as ordered ranges, which is what every condition on one column comes down to.

use std::sync::Arc;

use crate::Result;
use crate::memory::{Grow, joined, reserve, vec_of};
use crate::tail::Timestamp;

/// A value in its column's order. Every type but strings maps to a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Key<B> {
    Number(i128),
    Bytes(B),
}

pub(super) type Edge = Key<Vec<u8>>;

impl Edge {
    #[inline]
    pub(super) fn borrowed(&self) -> Key<&[u8]> {
        match self {
            Self::Number(number) => Key::Number(*number),
            Self::Bytes(bytes) => Key::Bytes(bytes),
        }
    }
}

impl Key<&[u8]> {
    pub(super) fn owned(self) -> Result<Edge> {
        Ok(match self {
            Self::Number(number) => Key::Number(number),
            Self::Bytes(bytes) => Key::Bytes(vec_of(bytes)?),
        })
    }
}

/// Neighbouring doubles get neighbouring numbers, and both zeros get 0.
#[inline(always)]
pub(super) fn double_key(value: f64) -> i128 {
    let size = value.abs().to_bits() as i64;
    (if value < 0.0 { -size } else { size }).into()
}

/// The doubles that have this [`double_key`]: both zeros, or else one.
pub(super) fn doubles_with_key(key: i128) -> impl Iterator<Item = f64> {
    let size = f64::from_bits(key.unsigned_abs() as u64);
    [(key >= 0).then_some(size), (key <= 0).then_some(-size)].into_iter().flatten()
}

#[inline(always)]
pub(super) fn time_key(Timestamp { seconds, nanos }: Timestamp) -> i128 {
    i128::from(seconds) * 1_000_000_000 + i128::from(nanos)
}

/// Where a literal falls among a column's values: those from `.0` up to but not including `.1`
/// equal it. The two are the same if none does.
#[derive(Clone)]
pub(super) struct Place(pub Edge, pub Edge);

impl Place {
    pub fn intersection(self, other: Self) -> Self {
        Self(self.0.max(other.0), self.1.min(other.1))
    }
}

/// The outcomes of comparing a value with a literal that a condition accepts: less, equal, greater.
pub(super) type Outcomes = [bool; 3];

/// A set of values. Going up from the least value, membership starts as `starts_inside` and flips
/// at each edge. The edges rise strictly, and clones share them.
#[derive(Clone, Debug)]
pub(super) struct Ranges {
    starts_inside: bool,
    edges: Arc<Edges>,
}

/// The edges of a set, in which numbers sort before bytes. They are two lists so that a search need
/// not test the kind of each key.
#[derive(Debug, Default)]
struct Edges {
    numbers: Vec<i128>,
    bytes: Vec<Vec<u8>>,
}

impl Ranges {
    fn new(starts_inside: bool, edges: Vec<Edge>) -> Result<Self> {
        let (mut apart, numbers) =
            (Edges::default(), edges.partition_point(|edge| matches!(edge, Key::Number(_))));
        apart.numbers.try_reserve_exact(numbers)?;
        apart.bytes.try_reserve_exact(edges.len() - numbers)?;
        Ok(Self::filling(starts_inside, apart, &mut edges.into_iter()))
    }

    /// Builds a set by adding `edges` to `apart`. It cannot report lack of memory, so either
    /// `edges` must be few or `apart` must have room for them.
    fn filling(
        starts_inside: bool,
        mut apart: Edges,
        edges: &mut dyn Iterator<Item = Edge>,
    ) -> Self {
        for edge in edges {
            match edge {
                Key::Number(number) => apart.numbers.push(number),
                Key::Bytes(bytes) => apart.bytes.push(bytes),
            }
        }
        Self { starts_inside, edges: Arc::new(apart) }
    }

    pub fn all() -> Self {
        Self { starts_inside: true, edges: Arc::default() }
    }

    pub fn around(Place(from, to): Place, [less, equal, greater]: Outcomes) -> Self {
        let equal = if from == to { less } else { equal };
        let edges = [(less != equal).then_some(from), (equal != greater).then_some(to)];
        Self::filling(less, Edges::default(), &mut edges.into_iter().flatten())
    }

    /// The values at any of `places`. It sorts only once, however many they are.
    pub fn at_any(mut places: Vec<Place>) -> Result<Self> {
        places.retain(|Place(from, to)| from < to);
        places.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        let mut edges: Vec<Edge> = Vec::new();
        reserve(&mut edges, 2 * places.len())?;
        for Place(from, to) in places {
            match edges.last_mut().filter(|last| **last >= from) {
                Some(last) if *last < to => *last = to,
                Some(_) => {}
                None => edges.extend([from, to]),
            }
        }
        Self::new(false, edges)
    }

    pub fn starting_with(prefix: &[u8], negated: bool) -> Result<Self> {
        let mut edges = vec![Key::Bytes(vec_of(prefix)?)];
        if let Some(last) = prefix.iter().rposition(|&byte| byte < u8::MAX) {
            edges.push(Key::Bytes(joined(&[&prefix[..last], &[prefix[last] + 1]])?));
        }
        // No string lies below the empty one.
        if prefix.is_empty() {
            return Self::new(!negated, Vec::new());
        }
        Self::new(negated, edges)
    }

    /// The intersection of `sets` if `all`, and otherwise their union.
    pub fn join(mut sets: Vec<Self>, all: bool) -> Result<Self> {
        // Sets that cannot change the result are dropped first. Engines put IS NOT NULL beside most
        // conditions, and that must not cost a copy of a long list.
        sets.retain(|set| set.starts_inside != all || set.edge_count() > 0);
        if sets.len() == 1 {
            return Ok(sets.remove(0));
        }
        let needed = if all { sets.len() as isize } else { 1 };
        let mut covering = sets.iter().filter(|set| set.starts_inside).count() as isize;
        let mut steps = Vec::new();
        reserve(&mut steps, sets.iter().map(Self::edge_count).sum())?;
        for set in &sets {
            let first = if set.starts_inside { -1 } else { 1 };
            let Edges { numbers, bytes } = &*set.edges;
            let bytes = bytes.iter().map(|bytes| Key::Bytes(&bytes[..]));
            let edges = numbers.iter().copied().map(Key::Number).chain(bytes);
            steps.extend(edges.zip([first, -first].into_iter().cycle()));
        }
        steps.sort_unstable();
        let (starts_inside, mut edges) = (covering >= needed, Vec::new());
        let mut steps = steps.into_iter().peekable();
        while let Some((edge, step)) = steps.next() {
            covering += step;
            let is_last_here = steps.peek().is_none_or(|next| next.0 != edge);
            if is_last_here && (covering >= needed) != is_inside_after(starts_inside, edges.len()) {
                edges.try_push(edge.owned()?)?;
            }
        }
        Self::new(starts_inside, edges)
    }

    pub fn edge_count(&self) -> usize {
        self.edges.numbers.len() + self.edges.bytes.len()
    }

    pub fn is_all(&self) -> bool {
        self.starts_inside && self.edge_count() == 0
    }

    pub fn memory_bytes(&self) -> usize {
        let Edges { numbers, bytes } = &*self.edges;
        numbers.capacity() * size_of::<i128>()
            + bytes.capacity() * size_of::<Vec<u8>>()
            + bytes.iter().map(Vec::capacity).sum::<usize>()
    }

    /// Whether both share their edges, as clones do.
    pub fn is_clone_of(&self, other: &Self) -> bool {
        self.starts_inside == other.starts_inside && Arc::ptr_eq(&self.edges, &other.edges)
    }

    /// The members in order, if there are no more than `most`.
    pub fn members(&self, most: usize) -> Option<impl Iterator<Item = Key<&[u8]>>> {
        let Edges { numbers, bytes } = &*self.edges;
        let ((numbers, []), (bytes, []), false) =
            (numbers.as_chunks::<2>(), bytes.as_chunks::<2>(), self.starts_inside)
        else {
            return None;
        };
        let lengths = numbers.iter().map(|&[from, to]| to.abs_diff(from));
        let count = lengths.fold(bytes.len() as u128, u128::saturating_add);
        // The next string after any other is that string with a zero byte added.
        let are_single = bytes.iter().all(|[from, to]| to.strip_suffix(&[0]) == Some(from));
        let numbers = numbers.iter().flat_map(|&[from, to]| from..to).map(Key::Number);
        let members = numbers.chain(bytes.iter().map(|[from, _]| Key::Bytes(&from[..])));
        (count <= most as u128 && are_single).then_some(members)
    }

    /// Whether a member lies between the bounds, both included. `None` is no bound.
    #[inline(always)]
    pub fn overlaps(&self, min: Option<Key<&[u8]>>, max: Option<Key<&[u8]>>) -> bool {
        let (is_inside, flips) = self.survey(min, max);
        is_inside || flips
    }

    /// Whether every value between the bounds, both included, is a member.
    #[inline(always)]
    pub fn covers(&self, min: Key<&[u8]>, max: Key<&[u8]>) -> bool {
        self.survey(Some(min), Some(max)) == (true, false)
    }

    /// Whether `min` is a member, and whether that changes on the way to `max`.
    #[inline(always)]
    fn survey(&self, min: Option<Key<&[u8]>>, max: Option<Key<&[u8]>>) -> (bool, bool) {
        let Edges { numbers, bytes } = &*self.edges;
        let passed = match min {
            None => 0,
            Some(Key::Number(min)) => numbers.partition_point(|&edge| edge <= min),
            Some(Key::Bytes(min)) => numbers.len() + bytes.partition_point(|edge| **edge <= *min),
        };
        let flips = match max {
            None => passed < self.edge_count(),
            Some(Key::Number(max)) => numbers.get(passed).is_some_and(|&next| next <= max),
            Some(Key::Bytes(max)) => (passed.checked_sub(numbers.len()))
                .is_none_or(|at| bytes.get(at).is_some_and(|next| **next <= *max)),
        };
        (is_inside_after(self.starts_inside, passed), flips)
    }
}

#[inline(always)]
fn is_inside_after(starts_inside: bool, edges: usize) -> bool {
    starts_inside == edges.is_multiple_of(2)
}
