//! The `orcmeta` command. It exits with 0, with 1 on a bad file or transfer, or with 2 on bad
//! usage.

mod allocator;
mod census;
mod client;
mod commands;
mod copying;
mod failure;
mod input;
mod network;
mod output;
mod planning;
mod server;
mod typed;
mod views;
mod walk;

use std::io::Write;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use failure::Outcome;
use output::Out;

/// Look into the metadata of Apache ORC files, plan scans on it and ship it.
#[derive(Parser)]
#[command(name = "orcmeta", version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Sum up files or whole directory trees: rows, writers, codecs, schemas, tail sizes
    Info(commands::info::Arguments),
    /// Show the columns and their types, and where a table's files differ in them
    Schema(commands::schema::Arguments),
    /// List the stripes, or find those that hold some rows
    Stripes(commands::stripes::Arguments),
    /// Show rows, bytes, minimums, maximums and nulls, of a file, a table or its partitions
    Stats(commands::stats::Arguments),
    /// Print everything that the tail stores, as it is stored
    Dump(commands::dump::Arguments),
    /// List the files, stripes and rows that may match a SQL condition
    Prune(commands::prune::Arguments),
    /// Plan a scan: group the stripes that may match into splits for workers
    Splits(commands::splits::Arguments),
    /// Build or refresh a table's index, with which plans take only a few reads
    Index(commands::index::Arguments),
    /// Cut a tail, or any file, into small checked messages
    Chunk(commands::chunk::Arguments),
    /// Put chunks together again
    Assemble(commands::assemble::Arguments),
    /// Report whether old and new readers can read files, and if not, why
    Compat(commands::compat::Arguments),
    /// Copy a file or a tree, with the writer version and indexes that an old reader needs
    Downgrade(commands::downgrade::Arguments),
    /// Copy a file that was cut short, up to its last whole footer
    Recover(commands::recover::Arguments),
    /// Check the structure of files and, with --rows, that their statistics are true
    Verify(commands::verify::Arguments),
    /// Serve the metadata of the files under a folder over gRPC
    Serve(Box<server::Arguments>),
    /// Print a completion script for a shell
    Completions(commands::completions::Arguments),
}

fn run(command: Command, out: &mut Out) -> Outcome {
    match command {
        Command::Info(arguments) => commands::info::run(arguments, out),
        Command::Schema(arguments) => commands::schema::run(arguments, out),
        Command::Stripes(arguments) => commands::stripes::run(arguments, out),
        Command::Stats(arguments) => commands::stats::run(arguments, out),
        Command::Dump(arguments) => commands::dump::run(arguments, out),
        Command::Prune(arguments) => commands::prune::run(arguments, out),
        Command::Splits(arguments) => commands::splits::run(arguments, out),
        Command::Index(arguments) => commands::index::run(arguments, out),
        Command::Chunk(arguments) => commands::chunk::run(arguments, out),
        Command::Assemble(arguments) => commands::assemble::run(arguments, out),
        Command::Compat(arguments) => commands::compat::run(arguments, out),
        Command::Downgrade(arguments) => commands::downgrade::run(arguments, out),
        Command::Recover(arguments) => commands::recover::run(arguments, out),
        Command::Verify(arguments) => commands::verify::run(arguments, out),
        Command::Serve(arguments) => server::run(*arguments),
        Command::Completions(arguments) => commands::completions::run(arguments, out),
    }
}

fn main() -> ExitCode {
    allocator::keep_freed_pages();
    let mut out = output::standard_output();
    let outcome = run(Cli::parse().command, &mut out);
    let flushed = out.flush();
    match outcome.and_then(|()| Ok(flushed?)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => failure.report(),
    }
}
