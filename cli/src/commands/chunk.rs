//! `orcmeta chunk`: cuts a tail, or any file, into chunk messages and writes each to a file.

use std::ffi::OsStr;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use orcmeta::transfer::{Compression, Sender, SenderOptions};
use orcmeta::{Error, Result, Status};
use serde_json::json;

use crate::failure::{Failure, Outcome};
use crate::input::{Input, threads};
use crate::output::{Out, json, text};
use crate::typed;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    input: Input,
    /// Where the chunks go; it is created if need be, and chunks from an earlier run are replaced
    #[arg(short, long, value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    out: PathBuf,
    /// Send all of FILE, which need not be ORC, instead of its tail
    #[arg(long, conflicts_with_all = ["length", "tail_of", "server"])]
    whole: bool,
    /// Leave the stripe statistics out of the tail
    #[arg(long, conflicts_with = "whole")]
    no_statistics: bool,
    /// Do not compress the chunks, which is faster for a file that is compressed already
    #[arg(long)]
    no_compression: bool,
    /// The most that one encoded message may take [default: 900KiB]
    #[arg(long, value_name = "SIZE", value_parser = typed::size)]
    max_message_bytes: Option<u64>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: Arguments, out: &mut Out) -> Outcome {
    let Arguments { input, out: folder, .. } = &arguments;
    let max_message_bytes =
        arguments.max_message_bytes.map(|bytes| bytes.try_into().unwrap_or(usize::MAX));
    let compression =
        if arguments.no_compression { Compression::Stored } else { Compression::Auto };
    let options = SenderOptions {
        max_message_bytes,
        compression,
        threads: threads(),
        ..SenderOptions::default()
    };
    let sender = match (arguments.whole, arguments.no_statistics) {
        (true, _) => Sender::new(input.source()?, &options),
        (_, true) => input.open_footer()?.sender(false, &options),
        _ => input.open()?.sender(true, &options),
    };
    let sender = sender.map_err(|error| match error.status() {
        Status::InvalidArgument => Failure::usage(error),
        _ => error.at(&input.file).into(),
    })?;
    let (files, message_bytes) = write(&sender, folder)?;
    let payload_bytes = sender.transfer().payload_size();
    if arguments.json {
        let files: Vec<_> = files.iter().map(|file| file.to_string_lossy()).collect();
        let count = files.len();
        json(
            out,
            &json!({ "payload_bytes": payload_bytes, "message_bytes": message_bytes, "chunk_count": count, "files": files }),
        )?;
    } else {
        let [payload, messages] = [payload_bytes, message_bytes].map(text::size);
        let chunks = text::counted(files.len() as u64, "chunk");
        writeln!(out, "{payload} as {chunks}, {messages} in all, in {}", text::path(folder))?;
    }
    Ok(())
}

fn name(index: u32) -> String {
    format!("{index:06}.chunk")
}

fn is_chunk_name(found: &OsStr) -> bool {
    let index = found.to_str().and_then(|found| found.strip_suffix(".chunk")?.parse().ok());
    index.is_some_and(|index| *found == *name(index))
}

/// Returns the files and their total size. Earlier chunks stay until all new ones are written.
fn write(sender: &Sender, folder: &Path) -> Result<(Vec<PathBuf>, u64)> {
    let failed = |cause: io::Error| Error::io("cannot write the chunks", &cause).at(folder);
    fs::create_dir_all(folder).map_err(failed)?;
    let staging =
        tempfile::Builder::new().prefix(".orcmeta-").tempdir_in(folder).map_err(failed)?;
    let mut total = 0;
    sender.send(|index, message| {
        total += message.len() as u64;
        fs::write(staging.path().join(name(index)), message).map_err(failed)
    })?;
    let publish = || {
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            if is_chunk_name(&entry.file_name()) {
                fs::remove_file(entry.path())?;
            }
        }
        let moved = (0..sender.chunk_count()).map(name).map(|name| {
            let file = folder.join(&name);
            fs::rename(staging.path().join(name), &file).map(|()| file)
        });
        moved.collect::<io::Result<_>>()
    };
    Ok((publish().map_err(failed)?, total))
}
