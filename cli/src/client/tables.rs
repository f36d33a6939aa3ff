//! Listings and plans of tables through the service. Each page may come from another replica.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use orcmeta::plan::Predicate;
use orcmeta::proto::{ListOrcFilesRequest, PlanOrcTableReply, PlanOrcTableRequest};
use orcmeta::table::listing::{ListedFile, Listing};
use orcmeta::table::{Depth, Query, Table};
use orcmeta::wire::PlanJoiner;
use orcmeta::{Error, Result, Status as Cause, ensure};
use orcmeta_lake::{IndexPlace, PlanError, Planned, Request, plan_file};
use tonic::{Response, Status};

use super::{Break, Client, Stub, name, patiently};

/// How often the pages of a table that keeps changing are begun.
const BEGINNINGS: usize = 3;

impl Client {
    /// The data files at or under `path`. Every failure is reported in the listing, with its place.
    pub fn list(&self, path: &Path) -> Listing {
        let listed = from_the_start(|| {
            let mut request = ListOrcFilesRequest { path: name(path)?, ..Default::default() };
            let mut listing = Listing::default();
            loop {
                let reply =
                    self.call(&request, async |mut stub, it| stub.list_orc_files(it).await)?;
                for file in &reply.files {
                    listing.files.push(ListedFile::from_message(file)?);
                }
                listing.unreadable.extend(reply.unreadable.into_iter().map(|place| {
                    let cause = Cause::of_failure(place.status).unwrap_or(Cause::Io);
                    (place.path.into(), Error::new(cause, place.reason))
                }));
                if reply.next_cursor.is_empty() {
                    return Ok(listing);
                }
                request.cursor = reply.next_cursor;
            }
        });
        listed.unwrap_or_else(|error| Listing::failed(path.as_os_str().as_encoded_bytes(), error))
    }

    /// What [`orcmeta_lake::plan`] gives, but planned by the server. The table has only the files that
    /// the plan names.
    pub fn plan(&self, path: &Path, request: &Request) -> std::result::Result<Planned, PlanError> {
        from_the_start(|| self.plan_once(path, request)).map_err(|error| blame(error, path))
    }

    fn plan_once(&self, path: &Path, request: &Request) -> Result<Planned> {
        let is_usual = request.index == IndexPlace::Usual;
        ensure!(is_usual, InvalidArgument, "a server chooses the index itself");
        let (first, joiner) = self.fetch_pages(question(path, request)?)?;
        let (plan, files) = joiner.finish()?;
        let mut unknown = first.unknown;
        if let more @ 1.. = (first.unknown_count as usize).saturating_sub(unknown.len()) {
            unknown.push(format!("{more} more conditions"));
        }
        if !first.is_file {
            let mut table = Table::of_files(files)?;
            table.is_partial = first.skipped_folders;
            let (table, query) = (Arc::new(table), request.query.clone());
            return Ok(Planned { table, query, plan, unknown, tail: None });
        }
        // What is said of one file needs its tail, and the predicate that its SQL comes to.
        let tail = self.tail(path, false, &request.options)?;
        let is_same = files.iter().all(|file| file.length == tail.summary().file_length);
        ensure!(is_same, Changed, "the file was modified or replaced while it was being planned");
        let file = ListedFile { path: name(path)?.into(), ..ListedFile::default() };
        let query =
            Query { depth: Depth::Files, ..Query::from((*request.query.predicate).clone()) };
        let local = plan_file(file, tail, &Request { query, ..request.clone() })?;
        let query = Query { predicate: local.query.predicate.clone(), ..request.query.clone() };
        Ok(Planned { query, plan, unknown, ..local })
    }

    /// The first reply without its page, and all pages.
    fn fetch_pages(
        &self,
        mut request: PlanOrcTableRequest,
    ) -> Result<(PlanOrcTableReply, PlanJoiner)> {
        let (mut first, mut joiner) = (None, PlanJoiner::default());
        while let Some(cursor) = joiner.next_cursor() {
            request.cursor = cursor.to_vec().into();
            let mut reply =
                self.call(&request, async |mut stub, it| stub.plan_orc_table(it).await)?;
            joiner.add(&reply.page.take().unwrap_or_default())?;
            first.get_or_insert(reply);
        }
        Ok((first.unwrap_or_default(), joiner))
    }

    /// Sends `request` to one replica after another, until one answers or refuses it for good.
    pub(super) fn call<Q: Clone, R>(
        &self,
        request: &Q,
        send: impl AsyncFn(Stub, tonic::Request<Q>) -> std::result::Result<Response<R>, Status>,
    ) -> Result<R> {
        self.runtime.block_on(async {
            let (first, mut failures) = (self.preferred.load(Relaxed), 0);
            loop {
                let replica = (first + failures) % self.replicas.len();
                match patiently(send(self.stub(replica), self.authorized(request.clone()))).await {
                    Ok(reply) => {
                        self.preferred.store(replica, Relaxed);
                        return Ok(reply.into_inner());
                    }
                    Err(Break::Final(error)) => return Err(error),
                    Err(Break::Passing(error)) => {
                        failures += 1;
                        self.pause(failures, error).await?;
                    }
                }
            }
        })
    }
}

fn question(path: &Path, request: &Request) -> Result<PlanOrcTableRequest> {
    let (mut table, mut query) = (Table::default(), request.query.clone());
    (table.columns, table.by_position) = (request.columns.clone(), request.by_position);
    if let Some(sql) = &request.sql {
        // The service takes empty SQL for none, which would keep every row.
        ensure!(!sql.is_empty(), InvalidArgument, "the condition is empty");
        let mut predicate = Predicate::default();
        predicate.absent_columns_are_null = request.absent_as_null;
        query.predicate = Arc::new(predicate);
    }
    Ok(PlanOrcTableRequest {
        path: name(path)?,
        query: Some(query.to_message(&table)?),
        sql: request.sql.clone().unwrap_or_default(),
        ..Default::default()
    })
}

/// Whose fault it is that the server refused a question about the table at `path`.
pub(super) fn blame(error: Error, path: &Path) -> PlanError {
    match error.status() {
        Cause::InvalidArgument => PlanError::Query(error.at(path)),
        _ => PlanError::Table(error.at(path)),
    }
}

/// Runs `fetch` again if the table changed between its pages.
pub(super) fn from_the_start<T>(mut fetch: impl FnMut() -> Result<T>) -> Result<T> {
    let mut beginnings = 1..BEGINNINGS;
    loop {
        match fetch() {
            Err(error) if error.status() == Cause::Changed && beginnings.next().is_some() => {}
            fetched => return fetched,
        }
    }
}
