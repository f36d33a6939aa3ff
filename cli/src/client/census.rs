//! The census of a table, taken by the service.

use std::path::Path;

use orcmeta::Result;
use orcmeta::proto::GetOrcCensusRequest;
use orcmeta::table::IndexUse;
use orcmeta::table::census::{Census, Question};
use orcmeta_lake::PlanError;

use super::tables::{blame, from_the_start};
use super::{Client, name};

impl Client {
    /// What [`orcmeta_lake::census`] gives. Each page may come from another replica.
    pub fn census(
        &self,
        path: &Path,
        question: &Question,
    ) -> std::result::Result<Census, PlanError> {
        from_the_start(|| self.census_once(path, question)).map_err(|error| blame(error, path))
    }

    fn census_once(&self, path: &Path, question: &Question) -> Result<Census> {
        let (path, question) = (name(path)?, Some(question.to_message()));
        let mut request = GetOrcCensusRequest { path, question, ..Default::default() };
        let (mut bytes, mut index) = (Vec::new(), None);
        loop {
            let reply = self.call(&request, async |mut stub, it| stub.get_orc_census(it).await)?;
            bytes.extend_from_slice(&reply.part);
            index = index.or(reply.index);
            if reply.next_cursor.is_empty() {
                let index = IndexUse::from_message(index.unwrap_or_default())?;
                return Ok(Census { index, ..Census::decode(bytes.into())? });
            }
            request.cursor = reply.next_cursor;
        }
    }
}
