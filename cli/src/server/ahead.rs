//! Makes the next page of statistics while the client receives and joins this one.
//!
//! A page takes about as long to decode as to send and join. A client learns the next cursor only
//! from the whole page, so without this the two sides would take turns at being idle.

use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use orcmeta::proto::GetOrcStatisticsRequest;
use prost::Message;

use super::State;
use super::refusal::Refusal;
use super::root::Opened;
use super::views::{self, Made, Terms};
use super::workers::{Job, share};

/// The reply to a request that is expected.
struct Expected {
    /// The version of the file that it is made of.
    token: Vec<u8>,
    /// None if making it failed, or if the request came before that began.
    made: OnceLock<Option<Made>>,
}

struct Ahead {
    file: Opened,
    request: GetOrcStatisticsRequest,
    terms: Terms,
    expected: Arc<Expected>,
}

pub fn statistics(
    state: &State,
    request: GetOrcStatisticsRequest,
    terms: Terms,
) -> Result<Made, Refusal> {
    let file = state.root.open(&request.path)?;
    let mut request = GetOrcStatisticsRequest { if_none_match: Bytes::new(), ..request };
    let question = request.encode_to_vec();
    let expected = state.paged.get::<Expected>(&question).filter(|it| it.token == file.token);
    state.paged.finish::<Expected>(&question);
    let made = match expected.and_then(|it| it.made.get_or_init(|| None).clone()) {
        Some(made) => made,
        None => make(&file, &request, &terms)?,
    };
    state.root.keep_for_next_page(&file, made.next_cursor.is_empty())?;
    // A client that has asked for only the first page may well want no more.
    if !terms.cursor.is_empty() && !made.next_cursor.is_empty() {
        request.cursor = made.next_cursor.clone();
        let expected = Arc::new(Expected { token: file.token.clone(), made: OnceLock::new() });
        let (question, bytes) = (request.encode_to_vec(), terms.max_message_bytes);
        let terms = Terms { cursor: request.cursor.clone(), ..terms };
        if state.paged.keep(&question, expected.clone(), bytes).is_ok() {
            state.workers.run_if_idle(Arc::new(Ahead { file, request, terms, expected }));
        }
    }
    Ok(made)
}

fn make(file: &Opened, request: &GetOrcStatisticsRequest, terms: &Terms) -> orcmeta::Result<Made> {
    views::page(&file.tail, views::statistics(&file.tail, request)?, terms)
}

impl Job<()> for Ahead {
    fn run(&self) -> Result<(), Refusal> {
        share(self.file.tail.memory_bytes())?;
        self.expected.made.get_or_init(|| make(&self.file, &self.request, &self.terms).ok());
        Ok(())
    }

    fn path(&self) -> String {
        self.request.path.clone()
    }
}
