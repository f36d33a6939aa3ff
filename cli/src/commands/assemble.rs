//! `orcmeta assemble`: puts chunk files together into the payload that they carry.

use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use orcmeta::tail::ContentVersion;
use orcmeta::transfer::{Chunk, DEFAULT_MAX_MEMORY_BYTES, Receiver};
use orcmeta::wire::carries_statistics;
use orcmeta::{Error, Quoted, Result, Status, ensure};
use serde_json::json;

use crate::failure::{Failure, Outcome, warn};
use crate::output::{Out, json, text};
use crate::walk;

/// The largest piece that a receiver takes, and room for its header.
const MAX_MESSAGE_BYTES: u64 = DEFAULT_MAX_MEMORY_BYTES + (1 << 20);

#[derive(clap::Args)]
pub struct Arguments {
    /// Chunk files in any order, or directories of them
    #[arg(required = true, value_name = "CHUNK")]
    chunks: Vec<PathBuf>,
    /// Where the payload goes; it appears only once it is complete and verified
    #[arg(short, long, value_name = "FILE")]
    out: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: Arguments, out: &mut Out) -> Outcome {
    let files: Vec<_> =
        arguments.chunks.iter().flat_map(|path| walk::files(path)).collect::<Result<_>>()?;
    let mut receiver = Receiver::to_file(&arguments.out)?;
    let (mut message, mut first, mut skipped) = (Vec::new(), None, Vec::new());
    for file in &files {
        let error = match read(file, &mut message).and_then(|()| Chunk::decode(&message)) {
            Err(error) => error,
            Ok(chunk) => match (receiver.push_chunk(&chunk), *first.get_or_insert(file)) {
                (Ok(_), _) => continue,
                (Err(error), _) if error.status() == Status::Damaged => error,
                // Nothing says which of two payloads is wanted, so neither is written.
                (Err(error), first) if error.status() == Status::Changed => {
                    let [one, other] =
                        [first, file].map(|path| Quoted(path.as_os_str().as_encoded_bytes()));
                    return Err(Failure::failed(format_args!(
                        "{one} and {other} are chunks of different transfers: {error}"
                    )));
                }
                (Err(error), _) => return Err(error.into()),
            },
        };
        skipped.push(json!({ "path": file.to_string_lossy(), "error": error.reason() }));
        warn(format_args!("skipped {}", error.at(file)));
    }
    let payload = receiver.finish()?;
    let (bytes, chunks) = (payload.transfer().payload_size(), payload.transfer().chunk_count());
    let version =
        carries_statistics(payload.transfer()).map(|_| payload.transfer().content_version());
    let tail_of =
        version.and_then(|version| Some(ContentVersion::from_bytes(version).ok()?.file_length));
    if arguments.json {
        let file = arguments.out.to_string_lossy();
        json(
            out,
            &json!({ "file": file, "payload_bytes": bytes, "chunk_count": chunks, "tail_of": tail_of, "skipped": skipped }),
        )?;
    } else {
        let (size, chunks) = (text::size(bytes), text::counted(chunks.into(), "chunk"));
        let advice =
            tail_of.map(|length| format!("; read it with --tail-of {length}")).unwrap_or_default();
        writeln!(out, "{size} from {chunks}, verified, in {}{advice}", text::path(&arguments.out))?;
    }
    Ok(())
}

fn read(path: &Path, message: &mut Vec<u8>) -> Result<()> {
    let failed = |cause| Error::io("cannot read the file", &cause);
    let file = File::open(path).map_err(failed)?;
    let length = file.metadata().map_err(failed)?.len();
    ensure!(
        length <= MAX_MESSAGE_BYTES,
        LimitExceeded,
        "no chunk is as large as {}",
        text::size(length)
    );
    message.clear();
    file.take(MAX_MESSAGE_BYTES).read_to_end(message).map(drop).map_err(failed)
}
