//! The `tenure` command.

#[macro_use]
mod terminal;

mod causes;
mod check;
mod compare;
mod diagnostics;
mod drivers;
mod examples;
mod explain;
mod export;
mod files;
mod findings;
mod hunt;
mod inputs;
mod interrupt;
mod judge;
mod libraries;
mod options;
mod outputs;
mod program;
mod progress;
mod releases;
mod replay;
mod reports;
mod reproducer;
mod results;
mod run;
mod schema;
mod suppressions;
mod timeline;
mod traces;
mod verdict;
mod wrap;

use clap::{Parser, Subcommand};
use std::process::ExitCode;
use verdict::Status;

/// A model-checked reference specification of lifetimes, callbacks and datagram matching in OpenCL and libfabric
#[derive(Parser)]
#[command(name = "tenure", version, after_help = examples::TENURE)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Explore every schedule of scenarios, and test their claims
    #[command(after_help = examples::CHECK)]
    Check(check::Args),
    /// Run scenarios or saved traces on real drivers, and judge what the drivers do
    #[command(after_help = examples::REPLAY)]
    Replay(replay::Args),
    /// Judge saved traces
    #[command(after_help = examples::JUDGE)]
    Judge(judge::Args),
    /// Run an unmodified program, and judge both it and its driver
    #[command(after_help = examples::RUN)]
    Run(run::Args),
    /// Run generated scenarios on a driver, and shrink each fault to a minimal scenario
    #[command(after_help = examples::HUNT)]
    Hunt(hunt::Args),
    /// Write a scenario as a stand-alone C program that checks its claims
    #[command(after_help = examples::EXPORT)]
    Export(export::Args),
    /// Merge saved results into a table of rules against drivers, in Markdown
    #[command(after_help = examples::REPORT)]
    Report(compare::Args),
    /// Describe a rule or an open question, or list them all
    #[command(after_help = examples::EXPLAIN)]
    Explain(explain::Args),
    /// List the OpenCL drivers and libfabric providers on this machine
    #[command(after_help = examples::DRIVERS)]
    Drivers,
    /// The process that a driver is loaded into
    #[command(name = drivers::CHILD, hide = true)]
    Child {
        /// The child reads it for itself.
        #[arg(long)]
        socket: Option<std::path::PathBuf>,
    },
}

fn main() -> ExitCode {
    let cli = Cli::try_parse().unwrap_or_else(|error| {
        if !error.use_stderr() {
            terminal::check_write(error.print());
            std::process::exit(check_output(Status::Success) as i32);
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
        Command::Report(args) => compare::run(&args),
        Command::Explain(args) => explain::run(&args),
        Command::Drivers => drivers::run(),
        Command::Child { .. } => tenure_drivers::child_main(),
    };
    let status = status.unwrap_or_else(|error| {
        terminal::complain(&format!("{error:#}"));
        Status::BadInput
    });
    ExitCode::from(check_output(status) as u8)
}

/// A command fails if its standard output could not be written.
fn check_output(status: Status) -> Status {
    let Some(error) = terminal::output_failure() else { return status };
    terminal::complain(&format!("cannot write to standard output: {error}"));
    Status::BadInput
}

#[cfg(test)]
mod tests {
    use super::*;
    use clap::CommandFactory;

    #[test]
    fn every_command_has_examples_that_parse() {
        let tenure = Cli::command();
        for command in
            tenure.get_subcommands().filter(|command| !command.is_hide_set()).chain([&tenure])
        {
            let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            let examples: Vec<_> =
                help.lines().filter_map(|line| line.split_once("tenure ")).collect();
            assert!(!examples.is_empty(), "`{command}` has no example");
            for (_, example) in examples {
                let arguments = example.split("  ").next().unwrap().split(" > ").next().unwrap();
                let parsed =
                    Cli::try_parse_from(["tenure"].into_iter().chain(arguments.split(' ')));
                assert!(parsed.is_ok(), "tenure {arguments}");
            }
        }
    }
}
