//! Answers requests for the plans of one file. All of it may block.

use std::sync::Arc;

use bytes::Bytes;
use orcmeta::plan::{self, Predicate, SplitOptions, Splits};
use orcmeta::proto::plan_orc_scan_request::Filter;
use orcmeta::proto::{PlanOrcScanReply, PlanOrcScanRequest};
use orcmeta::tail::{FileVersion, Tail};
use orcmeta::{Result, ensure};
use orcmeta_lake::Interrupt;
use orcmeta_lake::sql::{Found, parse_for};
use prost::Message;

use super::State;
use super::refusal::Refusal;
use super::root::Opened;
use super::views::{Terms, clients_fault, version};
use super::workers::make_room;

const MAX_SQL_BYTES: usize = 64 << 10;
/// A parsed clause takes up to this many times the memory of its text.
const PARSED_GROWTH: usize = 1024;
/// More than one stripe adds to a split.
const SPLIT_STRIPE_BYTES: usize = 128;

struct Plan {
    /// The version of the file that it was made of.
    token: Vec<u8>,
    /// None if the client has them already.
    splits: Option<Splits>,
    /// All but the page.
    reply: PlanOrcScanReply,
}

pub fn reply(
    state: &State,
    request: PlanOrcScanRequest,
    terms: &Terms,
) -> std::result::Result<PlanOrcScanReply, Refusal> {
    let file = state.root.open(&request.path)?;
    // Without these, the request is the same for every page.
    let request =
        PlanOrcScanRequest { cursor: Bytes::new(), if_none_match: Bytes::new(), ..request };
    let question = request.encode_to_vec();
    let kept = (!terms.cursor.is_empty()).then(|| state.paged.get::<Plan>(&question)).flatten();
    let (plan, is_new) = match kept.filter(|plan| plan.token == file.token) {
        Some(plan) => (plan, false),
        None => (Arc::new(Plan::new(&file, state.root.etag(&file), request, terms)?), true),
    };
    let Some(splits) = &plan.splits else { return Ok(plan.reply.clone()) };
    let page = splits.page_at(&terms.cursor, u64::MAX, terms.room())?;
    state.root.keep_for_next_page(&file, page.next_cursor.is_empty())?;
    if page.next_cursor.is_empty() {
        state.paged.finish::<Plan>(&question);
    } else if is_new {
        state.paged.keep(&question, plan.clone(), splits.memory_bytes())?;
    }
    Ok(PlanOrcScanReply { page: Some(page), ..plan.reply.clone() })
}

impl Plan {
    fn new(file: &Opened, etag: &[u8], request: PlanOrcScanRequest, terms: &Terms) -> Result<Self> {
        let (tail, token) = (&file.tail, file.token.clone());
        let predicate = predicate(request.filter, tail)?;
        let pruning = plan::prune(tail, &predicate)?;
        let uses_statistics = !predicate.terms()?.is_empty() && !pruning.ruled_out_by_file;
        let version = version(tail, uses_statistics)?;
        Interrupt::check()?;
        if version == terms.if_none_match {
            let reply = PlanOrcScanReply { version, not_modified: true, ..Default::default() };
            return Ok(Self { token, splits: None, reply });
        }
        let asked = request.options.unwrap_or_default();
        let mut options = SplitOptions::from_message(&asked)?;
        if asked.max_stripes.is_none() {
            // A split cannot span pages.
            options.max_stripes =
                options.max_stripes.min((terms.room() / SPLIT_STRIPE_BYTES) as u64);
        }
        // The splits depend on just what `version` names, or `not_modified` could leave a client with
        // splits that every worker refuses.
        let etag = Bytes::copy_from_slice(etag);
        let planned = match uses_statistics {
            true => FileVersion::of_statistics(tail, &etag)?,
            false => FileVersion::of_footer(tail, &etag)?,
        };
        let splits = Splits::plan_on(planned, tail, Some(&pruning.stripes), &options)?;
        let (stripe_count, kept_stripes) = (pruning.stripe_count, pruning.stripes.len() as u64);
        let reply = PlanOrcScanReply { version, stripe_count, kept_stripes, ..Default::default() };
        Ok(Self { token, splits: Some(splits), reply })
    }
}

fn predicate(filter: Option<Filter>, tail: &Tail) -> Result<Predicate> {
    match filter {
        None => Ok(Predicate::default()),
        Some(Filter::Predicate(message)) => {
            Predicate::from_message(&message).map_err(clients_fault)
        }
        Some(Filter::Sql(sql)) => {
            admit_sql(&sql)?;
            let schema = tail.schema()?;
            let columns = |column: &_| Found::in_schema(schema, column);
            Ok(parse_for(&sql, &columns, false).map_err(clients_fault)?.predicate)
        }
    }
}

/// Refuses SQL that is too long, and makes room for parsing any other.
pub fn admit_sql(sql: &str) -> Result<()> {
    ensure!(
        sql.len() <= MAX_SQL_BYTES,
        InvalidArgument,
        "`sql` is longer than {MAX_SQL_BYTES} bytes; send a `predicate` instead"
    );
    make_room(PARSED_GROWTH * sql.len())
}
