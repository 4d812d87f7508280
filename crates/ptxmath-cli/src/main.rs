//! The `ptxmath` command. Each subcommand is a module with `Args` and `run`.

#![forbid(unsafe_code)]

mod accuracy;
mod arch;
mod column;
mod completions;
mod devices;
mod eval;
mod execute;
mod files;
mod fit;
mod gen_ptx;
mod hyphens;
mod inspect;
mod instruction;
mod list;
mod matmul;
mod npy;
mod output;
mod progress;
mod record;
mod replay;
mod validate;
mod value;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::output::note;

/// The exact bits that an NVIDIA GPU computes, on a CPU.
#[derive(Parser)]
#[command(name = "ptxmath", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Validate(validate::Args),
    Record(record::Args),
    Fit(fit::Args),
    Eval(eval::Args),
    Matmul(matmul::Args),
    Accuracy(accuracy::Args),
    List(list::Args),
    Arch(arch::Args),
    Devices(devices::Args),
    GenPtx(gen_ptx::Args),
    Call(execute::call::Args),
    Run(execute::run::Args),
    Replay(replay::Args),
    Check(execute::check::Args),
    Inspect(inspect::Args),
    Completions(completions::Args),
}

/// How a subcommand that met no error ends: exit status 0 or 1.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Answer {
    Yes,
    No,
}

fn run(command: Command) -> anyhow::Result<Answer> {
    match command {
        Command::Validate(args) => validate::run(args),
        Command::Record(args) => record::run(args),
        Command::Fit(args) => fit::run(args),
        Command::Eval(args) => eval::run(args),
        Command::Matmul(args) => matmul::run(args),
        Command::Accuracy(args) => accuracy::run(args),
        Command::List(args) => list::run(args),
        Command::Arch(args) => arch::run(args),
        Command::Devices(args) => devices::run(args),
        Command::GenPtx(args) => gen_ptx::run(args),
        Command::Call(args) => execute::call::run(args),
        Command::Run(args) => execute::run::run(args),
        Command::Replay(args) => replay::run(args),
        Command::Check(args) => execute::check::run(args),
        Command::Inspect(args) => inspect::run(args),
        Command::Completions(args) => completions::run(args),
    }
}

fn main() -> ExitCode {
    match run(Cli::parse_from(hyphens::shield(std::env::args_os())).command) {
        Ok(Answer::Yes) => ExitCode::SUCCESS,
        Ok(Answer::No) => ExitCode::from(1),
        Err(error) => {
            note!("error: {error:#}");
            ExitCode::from(2)
        }
    }
}
