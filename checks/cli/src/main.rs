//! The `tenure` command.

#[macro_use]
mod terminal;

mod check;
mod diagnostics;
mod drivers;
mod explain;
mod export;
mod findings;
mod hunt;
mod inputs;
mod judge;
mod options;
mod replay;
mod results;
mod run;
mod traces;
mod verdict;

use clap::{Parser, Subcommand};
use std::process::ExitCode;
use verdict::Status;

const EXIT_STATUSES: &str = "Exit status: 0 nothing is wrong, 1 a rule or claim is broken, \
                             2 bad arguments or input, 3 inconclusive or nothing was supported.";

/// A model-checked reference specification of lifetimes, callbacks and datagram matching in OpenCL and libfabric
#[derive(Parser)]
#[command(name = "tenure", version, after_help = EXIT_STATUSES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Explore every schedule of scenarios, and test their claims
    Check(check::Args),
    /// Run scenarios or saved traces on real drivers, and judge what the drivers do
    Replay(replay::Args),
    /// Judge saved traces
    Judge(judge::Args),
    /// Run an unmodified program, and judge both it and its driver
    Run(run::Args),
    /// Run generated scenarios on a driver, and shrink each fault to a minimal scenario
    Hunt(hunt::Args),
    /// Write a scenario as a stand-alone C program that checks its claims
    Export(export::Args),
    /// Describe a rule or an open question, or list them all
    Explain(explain::Args),
    /// List the OpenCL drivers and libfabric providers on this machine
    Drivers,
    /// The process that a driver is loaded into
    #[command(name = drivers::CHILD, hide = true)]
    Child,
}

fn main() -> ExitCode {
    let cli = Cli::try_parse().unwrap_or_else(|error| {
        if !error.use_stderr() {
            error.exit();
        }
        // clap would echo a bad argument as it is, escape sequences and all.
        terminal::print_error(error.to_string().trim_end());
        std::process::exit(Status::BadInput as i32)
    });
    let status = match cli.command {
        Command::Check(args) => check::run(&args),
        Command::Replay(args) => replay::run(&args),
        Command::Judge(args) => judge::run(&args),
        Command::Run(args) => run::run(&args),
        Command::Hunt(args) => hunt::run(&args),
        Command::Export(args) => export::run(&args),
        Command::Explain(args) => explain::run(&args),
        Command::Drivers => drivers::run(),
        Command::Child => tenure_drivers::child_main(),
    };
    let status = status.unwrap_or_else(|error| {
        terminal::complain(&format!("{error:#}"));
        Status::BadInput
    });
    ExitCode::from(status as u8)
}
