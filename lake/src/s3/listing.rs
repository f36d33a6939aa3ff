//! Lists a table on S3.
//!
//! S3 gives a thousand keys to a request, and the pages of one prefix only in turn. A request for
//! each folder would be parallel, but costs one for every small partition. So a folder is first
//! asked for all keys beneath it, which settles a small table in one request. If there are more,
//! its subfolders are named, those that are not wanted are dropped, and the rest are listed in
//! parallel, in groups that share the start of their names and fill about a page each.
//!
//! Nothing depends on the order of keys, in which servers that speak S3 differ.

use std::collections::{BTreeSet, HashMap};
use std::io::Cursor;
use std::path::Path;

use chrono::{DateTime, Utc};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use object_store::list::{PaginatedListOptions, PaginatedListStore};
use orcmeta::table::listing::{Collector, ListedFile, Listing, is_data, is_listed, last_flushed};
use orcmeta::{Error, Result, Status, ensure, error};
use serde::Deserialize;

use super::bucket::{failure, parse};
use super::transport::RawListing;
use super::{Bucket, locate, prefix};
use crate::listing::KeepFolder;
use crate::path::bytes;
use crate::runtime::wait;

/// The most requests that are under way at once.
const IN_FLIGHT: usize = 32;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Page {
    #[serde(default)]
    contents: Vec<Entry>,
    #[serde(default)]
    common_prefixes: Vec<Subfolder>,
    #[serde(default)]
    is_truncated: bool,
    #[serde(default)]
    next_continuation_token: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Entry {
    key: String,
    size: u64,
    last_modified: DateTime<Utc>,
    #[serde(default, rename = "ETag")]
    etag: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Subfolder {
    prefix: String,
}

/// A request for one page.
#[derive(Clone, Default)]
struct Query {
    prefix: String,
    /// Subfolders are named, and their keys are left out.
    is_shallow: bool,
    /// Where the previous page ended.
    token: Option<String>,
}

impl Query {
    fn deep(prefix: &str) -> Self {
        Self { prefix: prefix.into(), ..Self::default() }
    }

    fn shallow(prefix: &str) -> Self {
        Self { is_shallow: true, ..Self::deep(prefix) }
    }

    /// The request for the page after `page`, if there is one.
    fn after(self, page: &Page) -> Option<Self> {
        let token = Some(page.next_continuation_token.clone());
        page.is_truncated.then_some(Self { token, ..self })
    }
}

impl Bucket {
    async fn page(&self, query: &Query) -> Result<Page> {
        let mut options = PaginatedListOptions {
            delimiter: query.is_shallow.then_some("/".into()),
            page_token: query.token.clone(),
            ..PaginatedListOptions::default()
        };
        options.extensions.insert(RawListing::default());
        let reply = self.store.list_paginated(Some(&query.prefix), options).await;
        let raw: Option<RawListing> = reply.map_err(failure)?.result.extensions.remove();
        let mut page: Page = quick_xml::de::from_reader(&raw.unwrap_or_default().0[..])
            .map_err(|cause| error!(Io, "S3 sent a listing that cannot be read: {cause}"))?;
        let token = &page.next_continuation_token;
        page.is_truncated |= !token.is_empty();
        ensure!(
            !page.is_truncated || !token.is_empty() && Some(token) != query.token.as_ref(),
            Io,
            "S3 sent part of a listing, and no way to the rest"
        );
        page.contents.retain(|entry| entry.key.starts_with(&query.prefix));
        page.common_prefixes.retain(|folder| folder.prefix.starts_with(&query.prefix));
        Ok(page)
    }

    /// The key and size of every object whose key starts with `prefix`, markers and hidden ones too.
    /// No further page is asked for once there are `enough`.
    pub fn objects(&self, prefix: &str, enough: usize) -> Result<Vec<(String, u64)>> {
        let (mut objects, mut next) = (Vec::new(), Some(Query::deep(prefix)));
        while let Some(query) = next.filter(|_| objects.len() < enough) {
            let page = wait(self.page(&query)).map_err(|error| match error.status() {
                Status::NotFound => error!(NotFound, "no such bucket"),
                _ => error,
            })?;
            next = query.after(&page);
            objects.extend(page.contents.into_iter().map(|entry| (entry.key, entry.size)));
        }
        Ok(objects)
    }

    fn listed(&self, Entry { key, size, last_modified, etag }: Entry) -> ListedFile {
        listed(self.url(&key).into(), size, last_modified, etag)
    }
}

/// Whether `url` is an S3 URL that has anything under it.
pub(crate) fn is_prefix(url: &Path) -> bool {
    let page =
        locate(url).and_then(|(bucket, key)| wait(bucket.page(&Query::shallow(&prefix(&key)))));
    page.is_ok_and(|page| page.contents.len() + page.common_prefixes.len() > 0)
}

/// Lists the data files under the prefix `url`, or else the object that it names.
pub fn list(url: &Path, keep_folder: &KeepFolder<'_>) -> Listing {
    let listed = locate(url).and_then(|(bucket, key)| {
        let as_folder = || Walk::new(&bucket, &key, keep_folder).run();
        if key.is_empty() || bytes(url).ends_with(b"/") {
            return as_folder();
        }
        let as_object = || {
            let object = bucket.head(&key)?;
            let (etag, path) = (object.e_tag.unwrap_or_default(), bytes(url).to_vec());
            let files = vec![listed(path, object.size, object.last_modified, etag)];
            Ok(Listing { files, unreadable: Vec::new() })
        };
        // The likelier reading is tried first, which saves a request. A policy may allow only one.
        let is_wrong = |error: &Error| error.status() == Status::NotFound || error.is_denied();
        match key.ends_with(".orc").then(as_object) {
            Some(Ok(object)) if object.files[0].length > 0 => Ok(object),
            Some(Err(error)) if !is_wrong(&error) => Err(error),
            tried => match as_folder() {
                Err(error) if is_wrong(&error) => tried.unwrap_or_else(as_object).or(Err(error)),
                listed => listed,
            },
        }
    });
    listed.unwrap_or_else(|error| Listing::failed(bytes(url), error))
}

fn listed(path: Vec<u8>, length: u64, modified: DateTime<Utc>, etag: String) -> ListedFile {
    // A listing gives milliseconds on some servers, and a header never does.
    let modified_nanos = modified.timestamp().checked_mul(1_000_000_000);
    ListedFile { path, length, modified_nanos, token: etag.into(), ..ListedFile::default() }
}

/// What is to be done with the answer to a query.
enum Purpose {
    /// It is the first page of all keys under a folder.
    Survey,
    /// It names a folder's files and subfolders, of which `per_page` fill about a page.
    Names { subfolders: BTreeSet<String>, per_page: usize },
    /// It holds keys to take: all of them, or only those in these subfolders.
    Keys(Option<Vec<String>>),
}

struct Walk<'a> {
    bucket: &'a Bucket,
    root: String,
    keep_folder: &'a KeepFolder<'a>,
    waiting: Vec<(Query, Purpose)>,
    /// Whether each folder seen so far is wanted, by its key without the last slash.
    folders: HashMap<String, bool>,
    /// Some tools mark a folder with an empty object of its name, so these wait for the end.
    empty_objects: Vec<Entry>,
    collector: Collector,
}

impl<'a> Walk<'a> {
    fn new(bucket: &'a Bucket, key: &str, keep_folder: &'a KeepFolder<'a>) -> Self {
        let (waiting, folders, empty_objects, collector) = Default::default();
        Self { bucket, root: prefix(key), keep_folder, waiting, folders, empty_objects, collector }
    }

    fn run(mut self) -> Result<Listing> {
        let (bucket, query) = (self.bucket, Query::deep(&self.root));
        let first = wait(bucket.page(&query))?;
        ensure!(
            first.is_truncated || !first.contents.is_empty(),
            NotFound,
            "no object has this key or lies under it"
        );
        self.take(query, Purpose::Survey, first)?;
        let mut running = FuturesUnordered::new();
        loop {
            while running.len() < IN_FLIGHT
                && let Some((query, purpose)) = self.waiting.pop()
            {
                running.push(async move { (bucket.page(&query).await, query, purpose) });
            }
            match wait(async { Ok(running.next().await) })? {
                Some((Ok(page), query, purpose)) => self.take(query, purpose, page)?,
                Some((Err(error), query, _)) => {
                    self.collector.unreadable(bucket.url(&query.prefix).into(), error)
                }
                None => break,
            }
        }
        for entry in std::mem::take(&mut self.empty_objects) {
            if !self.folders.contains_key(&entry.key) {
                self.collector.file(self.bucket.listed(entry))?;
            }
        }
        self.collector.finish(|side| {
            let (_, key) = locate(side.as_path())?;
            let whole = match wait(bucket.read(&key, u64::MAX)) {
                Err(error) if error.status() == Status::NotFound => return Ok(None),
                whole => whole?,
            };
            let length = last_flushed(Cursor::new(whole)).map(Some);
            length.map_err(|cause| Error::io("cannot read the side file", &cause))
        })
    }

    fn take(&mut self, query: Query, mut purpose: Purpose, page: Page) -> Result<()> {
        let next = query.clone().after(&page);
        match &mut purpose {
            Purpose::Survey => {
                let keys = page.contents.iter().map(|entry| &entry.key[query.prefix.len()..]);
                let subfolders: BTreeSet<_> =
                    keys.filter_map(|key| Some(key.split_once('/')?.0)).collect();
                if next.is_some() && !subfolders.is_empty() {
                    let per_page = subfolders.len() - 1;
                    let purpose = Purpose::Names { subfolders: BTreeSet::new(), per_page };
                    self.waiting.push((Query::shallow(&query.prefix), purpose));
                    return Ok(());
                }
                purpose = Purpose::Keys(None);
            }
            Purpose::Names { subfolders, per_page } => {
                subfolders.extend(page.common_prefixes.into_iter().map(|folder| folder.prefix));
                if next.is_none() {
                    self.share_out(&Vec::from_iter(std::mem::take(subfolders)), *per_page);
                }
            }
            Purpose::Keys(_) => {}
        }
        for entry in page.contents {
            let is_in = |folders: &Vec<String>| {
                let after = folders.partition_point(|folder| *folder <= entry.key);
                folders[..after].last().is_some_and(|folder| entry.key.starts_with(folder))
            };
            if !matches!(&purpose, Purpose::Keys(Some(folders)) if !is_in(folders)) {
                self.add(entry)?;
            }
        }
        self.waiting.extend(next.map(|query| (query, purpose)));
        Ok(())
    }

    /// Queues the listing of those of the sorted sibling `folders` that are wanted.
    fn share_out(&mut self, folders: &[String], per_page: usize) {
        let wanted = folders.iter().filter(|folder| self.is_wanted(folder));
        let wanted: Vec<_> = wanted.cloned().collect();
        let mut groups = vec![&wanted[..]];
        while let Some(group) = groups.pop() {
            let [first, .., last] = group else {
                self.waiting.extend(group.iter().map(|it| (Query::deep(it), Purpose::Survey)));
                continue;
            };
            let same = first.bytes().zip(last.bytes()).take_while(|(a, b)| a == b).count();
            let shared = &first[..first.floor_char_boundary(same)];
            let from = &folders[folders.partition_point(|folder| folder.as_str() < shared)..];
            if from.partition_point(|folder| folder.starts_with(shared)) <= per_page {
                self.waiting.push((Query::deep(shared), Purpose::Keys(Some(group.to_vec()))));
            } else {
                let next = |folder: &String| folder[shared.len()..].chars().next();
                groups.extend(group.chunk_by(|one, other| next(one) == next(other)));
            }
        }
    }

    /// Whether all the folders that lead to `key` are wanted.
    fn is_wanted(&mut self, key: &str) -> bool {
        let mut start = self.root.len();
        while let Some(length) = key[start..].find('/') {
            let (folder, name) = (&key[..start + length], &key[start..start + length]);
            let is_wanted = self.folders.get(folder).copied().unwrap_or_else(|| {
                let url = self.bucket.url(folder);
                let is_wanted = is_data(name.as_bytes()) && (self.keep_folder)(url.as_bytes());
                if is_wanted {
                    self.collector.folder(url.as_bytes());
                }
                self.folders.insert(folder.into(), is_wanted);
                is_wanted
            });
            if !is_wanted {
                return false;
            }
            start += length + 1;
        }
        true
    }

    fn add(&mut self, entry: Entry) -> Result<()> {
        // A key that ends in a slash marks a folder.
        let name = entry.key.rsplit('/').next().unwrap_or_default();
        if !self.is_wanted(&entry.key) || name.is_empty() || !is_listed(name.as_bytes()) {
            return Ok(());
        }
        match (parse(&entry.key), entry.size) {
            (Ok(_), 0) => self.empty_objects.push(entry),
            (Ok(_), _) => self.collector.file(self.bucket.listed(entry))?,
            (Err(_), 0) => {}
            (Err(error), _) => self.collector.unreadable(self.bucket.url(&entry.key).into(), error),
        }
        Ok(())
    }
}
