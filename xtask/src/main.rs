//! The project's tasks: `cargo xtask --help`.

#![forbid(unsafe_code)]

mod bindgen;
mod cli;
mod corpus;
mod fit;
mod gen_ptx;
mod install;
mod install_check;
mod lint;
mod portability;
mod python;
mod semver;
mod test;
mod toolkit;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use clap::{Args, Parser};
use xshell::Shell;

#[derive(Parser)]
#[command(bin_name = "cargo xtask", about = "Builds, checks and regenerates ptxmath")]
enum Task {
    /// Compare the model with a GPU, or with recordings of one (`ptxmath validate`, optimised).
    Validate(Forwarded),
    /// Run the linters and the tests, installing what they need under target/.
    Test(test::Args),
    /// Fit the core's tables to this machine's GPU, and rewrite them (`ptxmath fit`, optimised).
    Fit(Forwarded),
    /// Write the PTX math modules (`ptxmath gen-ptx`, optimised), installing a toolkit if need be.
    GenPtx(Forwarded),
    /// Install NVIDIA's pinned wheels (NVRTC, headers, ptxas) under target/cuda.
    Toolkit(toolkit::Args),
    /// Compile the executor's test kernels with pinned nvcc and Triton, under target/corpus.
    Corpus,
    /// Renew the bindings to NVRTC (needs libclang).
    Bindgen,
    /// Install the C library, its headers, and its pkg-config and CMake files.
    Install(install::Args),
    /// Install each part outside the checkout, as its users do, and run it there.
    InstallCheck(install_check::Args),
    /// Build the Python wheel, and test it in a fresh virtual environment.
    Python(python::Args),
}

/// Arguments that go to a subcommand of `ptxmath` untouched, `--help` included.
#[derive(Args)]
#[command(disable_help_flag = true)]
struct Forwarded {
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

fn workspace_root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is a folder of the workspace")
}

fn run(task: Task) -> anyhow::Result<ExitCode> {
    let shell = Shell::new()?;
    shell.change_dir(workspace_root());
    match task {
        Task::Validate(forwarded) => cli::run(&shell, "validate", &forwarded.arguments),
        Task::Test(args) => test::run(&shell, &args),
        Task::Fit(forwarded) => fit::run(&shell, forwarded.arguments),
        Task::GenPtx(forwarded) => gen_ptx::run(&shell, forwarded.arguments),
        Task::Toolkit(args) => toolkit::run(&args).map(|()| ExitCode::SUCCESS),
        Task::Corpus => corpus::compile(&shell).map(|()| ExitCode::SUCCESS),
        Task::Install(args) => install::run(&shell, &args).map(|()| ExitCode::SUCCESS),
        Task::InstallCheck(args) => install_check::run(&shell, &args).map(|()| ExitCode::SUCCESS),
        Task::Python(args) => python::run(&shell, &args).map(|()| ExitCode::SUCCESS),
        Task::Bindgen => bindgen::run(&shell).map(|()| ExitCode::SUCCESS),
    }
}

fn main() -> ExitCode {
    run(Task::parse()).unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::from(2)
    })
}
