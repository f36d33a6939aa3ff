//! `orcmeta completions`: the script that lets a shell complete the command's words.

use std::io::Write;

use clap::CommandFactory;
use clap_complete::Shell;

use crate::failure::Outcome;
use crate::output::Out;

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(ignore_case = true)]
    shell: Shell,
}

pub fn run(arguments: Arguments, out: &mut Out) -> Outcome {
    // The generator panics if a write fails, so it does not get the pipe.
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut crate::Cli::command(), "orcmeta", &mut script);
    Ok(out.write_all(&script)?)
}
