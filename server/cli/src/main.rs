//! The `kith` command: arguments and printing only, with one module for each command.

mod contacts;
mod input;
mod matching;
mod secret;

use std::io;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Private contact discovery and list matching.
#[derive(Parser)]
#[command(name = "kith", version, after_help = "Example:\n  kith contacts book.vcf --region DE")]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Contacts(contacts::Args),
    Match(Box<matching::Args>),
    Secret(secret::Args),
}

fn main() -> ExitCode {
    let result = match Cli::parse().command {
        Command::Contacts(args) => contacts::run(&args),
        Command::Match(args) => matching::run(&args),
        Command::Secret(_) => secret::run(),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if error.is::<OutputClosed>() => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

/// Whoever reads standard output has all they want, as `head` does.
#[derive(Debug)]
struct OutputClosed;

impl std::fmt::Display for OutputClosed {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("standard output was closed")
    }
}

/// Writes one result a line to standard output.
fn print_lines<T: std::fmt::Display>(lines: impl IntoIterator<Item = T>) -> anyhow::Result<()> {
    use io::Write;
    let mut output = io::BufWriter::new(io::stdout().lock());
    let written =
        lines.into_iter().try_for_each(|line| writeln!(output, "{line}")).and_then(|()| output.flush());
    written.map_err(|error| match error.kind() {
        io::ErrorKind::BrokenPipe => anyhow::anyhow!(OutputClosed),
        _ => anyhow::Error::new(error).context("cannot write to standard output"),
    })
}
