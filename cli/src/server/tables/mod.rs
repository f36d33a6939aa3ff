//! The replies to requests about tables. All of it may block.
//!
//! A plan or listing of several pages is kept while they are fetched, because listing the table
//! again for each would be quadratic. A replica that does not have it makes its own, and continues
//! the cursor if that is equal.

mod census;
mod listing;
mod memory;
mod storage;
mod turns;
mod walk;

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use bytes::Bytes;
use orcmeta::proto::{PlanOrcTableReply, PlanOrcTableRequest};
use orcmeta::table::index::Location;
use orcmeta::table::listing::ListedFile;
use orcmeta::table::{Depth, IndexUse, Query, Table};
use orcmeta::tail::Cache;
use orcmeta::wire::PlanPager;
use orcmeta::{Error, Result, Status, ensure};
use orcmeta_lake::{Deliver, Interrupt, Perform, PlanError, Planned, Request, plan_listed};
use prost::Message;

use super::metrics::write_value;
use super::paged::Paged;
use super::plans::admit_sql;
use super::refusal::{Refusal, public};
use super::root::{ATTEMPTS, normalized};
use super::views::Terms;
use memory::{IN_MEMORY, IndexView, Memory};
pub use storage::Storage;
use storage::for_client;
use walk::KeepFolder;

/// The most files that one call has open, whatever its query asks for.
const MAX_OPEN_FILES: usize = 512;

pub struct Tables {
    memory: Arc<Memory>,
    /// Plans and censuses by their request, without what differs from page to page, and listings by their path.
    paged: Arc<Paged>,
}

struct KeptPlan {
    pager: PlanPager,
    unknown: Vec<String>,
    is_file: bool,
    skipped_folders: bool,
}

impl Tables {
    /// What is kept of tables counts toward the bound of `tails`.
    pub fn new(storage: Storage, tails: Cache, paged: Arc<Paged>) -> Self {
        Self { memory: Arc::new(Memory::new(storage, tails)), paged }
    }

    pub fn plan(
        &self,
        request: PlanOrcTableRequest,
        terms: &Terms,
    ) -> std::result::Result<PlanOrcTableReply, Refusal> {
        let request = PlanOrcTableRequest { cursor: Bytes::new(), max_message_bytes: 0, ..request };
        let question = request.encode_to_vec();
        let kept =
            (!terms.cursor.is_empty()).then(|| self.paged.get::<KeptPlan>(&question)).flatten();
        let reply = match kept.map(|plan| plan.reply(terms)) {
            // A later call may have put a newer plan in its place.
            Some(Err(error)) if error.status() == Status::Changed => None,
            reply => reply.transpose()?,
        };
        let (reply, made) = match reply {
            Some(reply) => (reply, None),
            None => {
                let plan = self.make_plan(&request)?;
                (plan.reply(terms)?, Some(plan))
            }
        };
        if reply.page.as_ref().is_none_or(|page| page.next_cursor.is_empty()) {
            self.paged.finish::<KeptPlan>(&question);
        } else if let Some(plan) = made {
            let texts = plan.unknown.iter().map(String::len).sum::<usize>();
            let bytes = plan.pager.memory_bytes() + texts;
            self.paged.keep(&question, Arc::new(plan), bytes)?;
        }
        Ok(reply)
    }

    fn make_plan(&self, request: &PlanOrcTableRequest) -> std::result::Result<KeptPlan, Refusal> {
        let path = table_path(&request.path)?;
        let request = self.read_request(request).map_err(Refusal::Query)?;
        let Planned { table, mut plan, unknown, .. } = attempted(|| {
            let (performer, list) = self.reach(&path);
            plan_listed(&Request { performer: Some(performer), ..request.clone() }, list)
        })?;
        plan.index = public_use(plan.index, table.index.as_ref());
        let named =
            |file: &ListedFile| ListedFile { path: for_client(&file.path).into(), ..file.clone() };
        let pager = PlanPager::new(&plan, &Vec::from_iter(table.files().iter().map(named)))?;
        let (is_file, skipped_folders) = (is_one_file(table.files(), &path), table.is_partial);
        Ok(KeptPlan { pager, unknown, is_file, skipped_folders })
    }

    fn read_request(&self, request: &PlanOrcTableRequest) -> Result<Request> {
        let mut described = Table::default();
        let mut query =
            Query::from_message(&request.query.clone().unwrap_or_default(), &mut described)?;
        ensure!(query.depth != Depth::Data, InvalidArgument, "the service sends no rows");
        query.max_open_files = query.max_open_files.min(MAX_OPEN_FILES);
        let sql = Some(request.sql.clone()).filter(|sql| !sql.is_empty());
        ensure!(
            sql.is_none() || query.predicate.terms()?.is_empty(),
            InvalidArgument,
            "give either `sql` or a predicate with terms, not both"
        );
        admit_sql(&request.sql)?;
        Ok(Request {
            absent_as_null: query.predicate.absent_columns_are_null,
            query,
            sql,
            columns: described.columns,
            by_position: described.by_position,
            options: self.memory.options,
            ..Request::default()
        })
    }

    /// What does the reads of one job on the table at `path`, and what lists the table for that job.
    fn reach(&self, path: &[u8]) -> (Arc<Perform>, impl Fn(&KeepFolder<'_>) -> Result<Table>) {
        // The listing chooses the index that the reads after it are served from.
        let chosen = Arc::new(Mutex::new(IndexView::default()));
        let (memory, index) = (self.memory.clone(), chosen.clone());
        let performer = Arc::new(move |batch, deliver: &mut Deliver<'_>| {
            memory.perform(&index.lock().unwrap_or_else(PoisonError::into_inner), batch, deliver)
        });
        (performer, move |keep_folder: &KeepFolder<'_>| {
            let is_partial = AtomicBool::new(false);
            let keep = |folder: &[u8]| {
                let is_kept = keep_folder(folder);
                is_partial.fetch_or(!is_kept, Relaxed);
                is_kept
            };
            let listing = self.memory.storage.list(path, &keep)?;
            let is_file = is_one_file(&listing.files, path);
            let mut table = Table::of_files(listing.into_files()?)?;
            ensure!(!is_file || !table.files().is_empty(), Empty, "the file is empty");
            storage::wait_until_settled(table.files());
            table.is_confined = true;
            if !is_file {
                let (location, view) =
                    self.memory.index(path, table.files(), is_partial.into_inner())?;
                table.index = Some(location);
                *chosen.lock().unwrap_or_else(PoisonError::into_inner) = view;
            }
            Ok(table)
        })
    }

    pub fn write_metrics(&self, out: &mut String) -> fmt::Result {
        let (reads, bytes) = (self.memory.data_reads.load(Relaxed), self.memory.bytes());
        write_value(out, "table_reads_total", "Reads of data files for plans of tables.", reads)?;
        write_value(out, "table_bytes", "The memory of what is kept of tables.", bytes)
    }
}

impl KeptPlan {
    fn reply(&self, terms: &Terms) -> Result<PlanOrcTableReply> {
        let mut reply = PlanOrcTableReply::default();
        if terms.cursor.is_empty() {
            (reply.is_file, reply.skipped_folders) = (self.is_file, self.skipped_folders);
            reply.unknown_count = self.unknown.len() as u32;
            let mut bytes = 0;
            let fitting = self.unknown.iter().take_while(|text| {
                bytes += text.len() + size_of::<u32>();
                bytes <= terms.room() / 2
            });
            reply.unknown = fitting.cloned().collect();
        }
        reply.page = Some(self.pager.page_at(&terms.cursor, terms.room() - reply.encoded_len())?);
        Ok(reply)
    }
}

/// Runs `job`, and again if the table changes under it.
fn attempted<T>(
    job: impl Fn() -> std::result::Result<T, PlanError>,
) -> std::result::Result<T, Refusal> {
    let mut attempts = 1..ATTEMPTS;
    loop {
        match job() {
            Err(PlanError::Table(error))
                if error.status() == Status::Changed && attempts.next().is_some() => {}
            Err(PlanError::Table(error)) => return Err(Refusal::in_table(error)),
            Err(PlanError::Query(error)) => return Err(Refusal::Query(error)),
            Ok(done) => return Ok(Interrupt::check().map(|()| done)?),
        }
    }
}

/// What a client is told of how the index at `location` was `used`.
fn public_use(mut used: IndexUse, location: Option<&Location>) -> IndexUse {
    // Clients are told only of the table's own index, which they can refresh.
    if location.is_some_and(|index| index.folder == IN_MEMORY) {
        return IndexUse::default();
    }
    for problem in &mut used.problems {
        tracing::warn!(%problem, "a table's index cannot be used in full");
        *problem = public(problem);
    }
    used
}

/// A request's path, as [`storage`] spells it.
fn table_path(path: &str) -> std::result::Result<Vec<u8>, Refusal> {
    let path = normalized(path)?;
    Ok(if path.is_empty() { ".".into() } else { format!("./{path}").into() })
}

fn is_one_file(files: &[ListedFile], path: &[u8]) -> bool {
    matches!(files, [only] if only.path == path)
}

impl Refusal {
    /// Names the file or folder of a table that `error` is about.
    fn in_table(error: Error) -> Self {
        let place =
            error.path().and_then(|path| path.as_os_str().as_encoded_bytes().strip_prefix(b"./"));
        match place.map(Vec::from) {
            Some(place) => Self::Within(place, error),
            None => Self::Library(error),
        }
    }
}
