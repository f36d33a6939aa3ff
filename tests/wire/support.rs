//! Paging through a view, and comparing what comes back with what the tail gives.

use std::fmt::Debug;
use std::path::{Path, PathBuf};
use std::{env, fs};

use bytes::Bytes;
use orcmeta::proto::Page;
use orcmeta::tail::{Options, Schema, Statistics, StoredStatistics, Tail};
use orcmeta::wire::{Form, Joiner, Pager, View};
use orcmeta::{Result, Status};
use prost::Message;

pub const LARGEST: u64 = i64::MAX as u64;

fn committed_vectors() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/wire/vectors")
}

/// A committed golden vector or, if `ORCMETA_VECTORS` names a folder, a peer's encoding of it.
pub fn vector(name: &str) -> Bytes {
    let folder = env::var_os("ORCMETA_VECTORS").map_or_else(committed_vectors, PathBuf::from);
    fs::read(folder.join(format!("{name}.bin"))).expect(name).into()
}

pub fn sample_bytes() -> Bytes {
    fs::read(committed_vectors().join("sample.tail")).unwrap().into()
}

/// The tail that the vectors describe.
pub fn sample() -> Tail {
    Tail::open_suffix(sample_bytes(), LARGEST, &Options::default()).unwrap()
}

#[track_caller]
pub fn refused<T>(result: Result<T>, status: Status, words: &str) {
    let Err(error) = result else { panic!("expected {status:?}: {words}") };
    assert!(error.status() == status && error.reason().contains(words), "{error:?}");
}

pub fn stripes() -> View {
    View::Stripes { start: 0, max: u64::MAX }
}

pub fn user_metadata() -> View {
    View::UserMetadata { start: 0, max: u64::MAX }
}

pub fn file_statistics(form: Form) -> View {
    View::FileStatistics { columns: None, form }
}

pub fn stripe_statistics(form: Form) -> View {
    View::StripeStatistics { columns: None, form, start: 0, max: u64::MAX }
}

pub fn every_view() -> Vec<View> {
    let statistics =
        [Form::Trusted, Form::Stored].map(|it| [file_statistics(it), stripe_statistics(it)]);
    [vec![View::Summary, View::Schema, stripes(), user_metadata()], statistics.concat()].concat()
}

/// The page as generated code reads it, which must write the same bytes again.
pub fn decoded(page: &Bytes) -> Page {
    let message = Page::decode(page.clone()).unwrap();
    assert!(message.encode_to_vec() == *page);
    message
}

/// All pages from one pager, which are checked against the bound and against generated code.
pub fn pages(tail: &Tail, view: &View, max_bytes: usize) -> Vec<Bytes> {
    let mut pager = Pager::new(tail, view.clone(), &[]).unwrap();
    let pages: Vec<_> = std::iter::from_fn(|| pager.next_page(max_bytes).unwrap()).collect();
    assert!(pages.iter().all(|page| decoded(page).encoded_len() <= max_bytes), "{view:?}");
    pages
}

pub fn join(pages: &[Bytes]) -> Joiner {
    let mut joiner = Joiner::new(&Options::default());
    pages.iter().for_each(|page| joiner.push(page).unwrap());
    joiner
}

/// Asks for each page with nothing but the cursor of the one before, from each of `tails` in turn.
pub fn join_by_cursors(tails: &[Tail], view: &View, max_bytes: usize) -> Joiner {
    let mut joiner = Joiner::new(&Options::default());
    for tail in tails.iter().cycle() {
        let page = tail.encode_page(view.clone(), joiner.next_cursor(), max_bytes).unwrap();
        assert!(page.len() <= max_bytes, "{view:?}");
        joiner.push(&page).unwrap();
        if joiner.is_complete() {
            break;
        }
    }
    assert_eq!(joiner.next_cursor(), b"");
    joiner
}

#[track_caller]
fn same<T: PartialEq + Debug>(joined: impl Iterator<Item = T>, direct: impl Iterator<Item = T>) {
    let mut joined = joined.enumerate();
    direct.enumerate().for_each(|item| assert_eq!(joined.next(), Some(item)));
    assert_eq!(joined.next(), None);
}

fn columns(schema: &Schema) -> impl Iterator<Item = impl PartialEq + Debug> {
    schema.columns(0).map(|it| {
        let tree =
            (it.kind(), it.name(), it.parent().map(|it| it.id()), it.child_ids(), it.depth());
        let parameters = (it.max_length(), it.stored_decimal(), it.spatial(), it.is_encrypted());
        (tree, parameters, it.attributes().collect::<Vec<_>>())
    })
}

pub fn same_trusted(joined: &Statistics, direct: &Statistics) {
    assert_eq!(
        (joined.stripes(), joined.column_count()),
        (direct.stripes(), direct.column_count())
    );
    for (joined, direct) in joined.columns(0).zip(direct.columns(0)) {
        assert_eq!(joined.shape, direct.shape);
        (0..direct.counts.len()).for_each(|row| assert_eq!(joined.cell(row), direct.cell(row)));
    }
}

fn same_stored(joined: &StoredStatistics, direct: &StoredStatistics) {
    assert_eq!((joined.stripes(), joined.column_ids()), (direct.stripes(), direct.column_ids()));
    for column in 0..direct.column_ids().len() {
        for row in 0..direct.len() {
            assert_eq!(joined.message(column, row), direct.message(column, row));
        }
    }
}

/// Asserts that `joiner` gives what `tail` does.
pub fn same_view(joiner: &Joiner, tail: &Tail, view: &View) {
    assert_eq!(joiner.content_version(), Some(tail.content_version()));
    match *view {
        View::Summary => assert_eq!(joiner.summary().unwrap(), *tail.summary()),
        View::Schema => same(columns(&joiner.schema().unwrap()), columns(tail.schema().unwrap())),
        View::Stripes { start, max } => {
            assert_eq!(joiner.stripes().unwrap(), tail.stripes(start, max).unwrap())
        }
        View::UserMetadata { start, max } => same(
            joiner.user_metadata().unwrap().items(0).take(usize::MAX),
            tail.user_metadata().unwrap().items(start as usize).take(max as usize),
        ),
        View::FileStatistics { ref columns, form: Form::Trusted } => same_trusted(
            &joiner.statistics().unwrap(),
            &tail.file_statistics(columns.as_deref()).unwrap(),
        ),
        View::FileStatistics { ref columns, form: Form::Stored } => same_stored(
            &joiner.stored_statistics().unwrap(),
            &tail.stored_file_statistics(columns.as_deref()).unwrap(),
        ),
        View::StripeStatistics { ref columns, form: Form::Trusted, start, max } => same_trusted(
            &joiner.statistics().unwrap(),
            &tail.stripe_statistics(columns.as_deref(), start, max).unwrap(),
        ),
        View::StripeStatistics { ref columns, form: Form::Stored, start, max } => same_stored(
            &joiner.stored_statistics().unwrap(),
            &tail.stored_stripe_statistics(columns.as_deref(), start, max).unwrap(),
        ),
    }
}

/// Sends `view` through one pager and through cursors, and returns how many pages the first took.
pub fn round_trip(tail: &Tail, view: &View, max_bytes: usize) -> usize {
    let pages = pages(tail, view, max_bytes);
    same_view(&join(&pages), tail, view);
    same_view(&join_by_cursors(std::slice::from_ref(tail), view, max_bytes), tail, view);
    pages.len()
}
