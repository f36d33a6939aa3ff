//! The native methods that name the known readers and report which of them can read a file.

use orcmeta::Result;
use orcmeta::compat::{Finding, Reader, report};
use orcmeta::tail::Tail;

use crate::pack::{Packer, Unpacker};

fn pack_finding(out: &mut Packer, finding: &Finding) {
    out.number(finding.verdict as u32)
        .number(finding.cause as u32)
        .number(finding.needs_pushdown)
        .optional(finding.column, |out, id| _ = out.number(id))
        .optional(finding.stripe, |out, stripe| _ = out.number(stripe))
        .bytes(&finding.reason)
        .optional_bytes(finding.exception.as_ref())
        .bytes(&finding.remedy);
}

natives! {
    fn compatReaders(_) -> Packer {
        Ok(Packer::with(|out| _ = out.list(Reader::ALL, |out, it| _ = out.bytes(it.name()))))
    }

    fn tailCompatibility(_, tail: &Tail, names: Vec<u8>) -> Packer {
        let mut input = Unpacker(&names);
        let readers = (0..input.number()?).map(|_| input.text()?.parse());
        let reports = report(tail, &readers.collect::<Result<Vec<Reader>>>()?)?;
        Ok(Packer::with(|out| {
            out.list(&reports, |out, it| {
                out.bytes(it.reader.name())
                    .bytes(it.reader.release())
                    .number(it.verdict as u32)
                    .list(&it.findings, pack_finding);
            });
        }))
    }
}
