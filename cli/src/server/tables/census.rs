//! The census of a table, in pages. Each page is a stretch of its encoded bytes.

use std::sync::Arc;

use bytes::Bytes;
use orcmeta::proto::{GetOrcCensusReply, GetOrcCensusRequest, IndexUse};
use orcmeta::table::census::{Census, Question};
use orcmeta::{Result, ensure};
use orcmeta_lake::census_of;
use prost::Message;
use xxhash_rust::xxh3::xxh3_64;

use super::listing::{cursor_at, read_cursor};
use super::storage::for_client;
use super::{Tables, attempted, public_use, table_path};
use crate::server::refusal::Refusal;

struct KeptCensus {
    bytes: Bytes,
    hash: u64,
    index: Option<IndexUse>,
}

impl Tables {
    /// The page that `request` asks for, in at most `room` bytes.
    pub fn census(
        &self,
        request: GetOrcCensusRequest,
        room: usize,
    ) -> std::result::Result<GetOrcCensusReply, Refusal> {
        let cursor = read_cursor(&request.cursor)?;
        let request = GetOrcCensusRequest { cursor: Bytes::new(), max_message_bytes: 0, ..request };
        let key = request.encode_to_vec();
        let is_continued = |census: &KeptCensus| cursor.is_some_and(|it| it.0 == census.hash);
        let kept = cursor.and_then(|_| self.paged.get(&key)).filter(|census| is_continued(census));
        let census = match kept {
            Some(census) => census,
            None => Arc::new(self.take_census(&request)?),
        };
        ensure!(
            cursor.is_none() || is_continued(&census),
            Changed,
            "the table has changed since the first page"
        );
        let reply = census.page(cursor.map_or(0, |it| it.1), room)?;
        if reply.next_cursor.is_empty() {
            self.paged.finish::<KeptCensus>(&key);
        } else {
            let bytes = census.bytes.len();
            self.paged.keep(&key, census, bytes)?;
        }
        Ok(reply)
    }

    fn take_census(
        &self,
        request: &GetOrcCensusRequest,
    ) -> std::result::Result<KeptCensus, Refusal> {
        let path = table_path(&request.path)?;
        let question = Question::from_message(&request.question.clone().unwrap_or_default());
        let question = question.map_err(Refusal::Query)?;
        let mut census = attempted(|| {
            let (performer, list) = self.reach(&path);
            let mut table = list(&|_| true)?;
            table.options = self.memory.options;
            let location = table.index.clone();
            let census = census_of(table, question.clone(), Some(performer))?;
            Ok(Census { index: public_use(census.index, location.as_ref()), ..census })
        })?;
        census.groups.iter_mut().for_each(|group| group.path = for_client(&group.path).into());
        let bytes = Bytes::from(census.encode());
        Ok(KeptCensus { hash: xxh3_64(&bytes), bytes, index: census.index.to_message() })
    }
}

impl KeptCensus {
    fn page(&self, start: u64, room: usize) -> Result<GetOrcCensusReply> {
        let length = self.bytes.len();
        ensure!(start < length as u64, OutOfRange, "the census ends before position {start}");
        let mut index = self.index.clone().filter(|_| start == 0);
        if let Some(index) = &mut index {
            while index.encoded_len() > room / 2 && index.problems.pop().is_some() {}
        }
        let mut reply = GetOrcCensusReply { index, ..Default::default() };
        let end = length.min(start as usize + room - reply.encoded_len());
        reply.part = self.bytes.slice(start as usize..end);
        if end < length {
            reply.next_cursor = cursor_at(self.hash, end as u64);
        }
        Ok(reply)
    }
}
