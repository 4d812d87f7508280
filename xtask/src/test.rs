//! `cargo xtask test`: everything that CI checks, and with `--full` what is too slow for it.

use std::process::ExitCode;
use std::time::Instant;

use xshell::{Shell, cmd};

use crate::{corpus, install_check, lint, portability, python, semver, toolkit};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Add the slow checks, which take about an hour on two cores, and those that need a GPU.
    #[arg(long)]
    full: bool,
    /// Run only the steps whose names contain one of these.
    #[arg(value_name = "STEP")]
    only: Vec<String>,
}

/// How a step that did not fail ends.
pub(crate) enum Done {
    Passed,
    /// The machine lacks this.
    Skipped(&'static str),
}

type Step = (&'static str, fn(&Shell) -> anyhow::Result<Done>);

const EVERY_COMMIT: &[Step] = &[
    ("rustfmt", lint::rustfmt),
    ("ruff and mypy", lint::python),
    ("clippy", lint::clippy),
    ("rustdoc", lint::rustdoc),
    ("semver", semver::check),
    ("rust tests", rust_tests),
    ("toolkit tests", toolkit_tests),
    ("c install", c_install),
    ("python tests", python_tests),
    ("no std", portability::no_std),
    ("arm", portability::arm),
];

const FULL: &[Step] = &[
    ("minimum rust", portability::minimum_rust),
    ("arm without std", portability::arm_without_std),
    ("arm sweeps", portability::arm_sweeps),
    ("valgrind", portability::valgrind),
    ("installs", installs),
    ("slow tests", slow_tests),
    ("gpu tests", gpu_tests),
];

pub(crate) fn run(shell: &Shell, args: &Args) -> anyhow::Result<ExitCode> {
    let steps: Vec<_> = (EVERY_COMMIT.iter().chain(if args.full { FULL } else { &[] }))
        .filter(|(name, _)| {
            args.only.is_empty() || args.only.iter().any(|part| name.contains(part))
        })
        .collect();
    anyhow::ensure!(!steps.is_empty(), "no step has such a name; the slow ones need --full");

    let (mut summary, mut failed) = (String::new(), false);
    for (name, step) in steps {
        eprintln!("\n== {name}");
        let start = Instant::now();
        let outcome = match step(shell) {
            Ok(Done::Passed) => "passed".to_owned(),
            Ok(Done::Skipped(need)) => format!("SKIPPED: it needs {need}"),
            Err(error) => {
                failed = true;
                format!("FAILED: {error:#}")
            }
        };
        summary += &format!("{name:16}{:5} s  {outcome}\n", start.elapsed().as_secs());
    }
    eprint!("\n{summary}");
    Ok(if failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

pub(crate) fn is_installed(shell: &Shell, program: &str) -> bool {
    cmd!(shell, "{program} --version").quiet().ignore_stdout().ignore_stderr().run().is_ok()
}

fn rust_tests(shell: &Shell) -> anyhow::Result<Done> {
    cmd!(shell, "cargo test --locked --workspace --no-fail-fast {NOT_XTASK...}").run()?;
    Ok(Done::Passed)
}

/// It has no tests, and Windows cannot replace a program while it runs.
const NOT_XTASK: [&str; 2] = ["--exclude", "xtask"];

const HAS_WHEELS: bool = cfg!(all(target_os = "linux", target_arch = "x86_64"));
const NO_WHEELS: Done = Done::Skipped("x86-64 Linux, for the pinned wheels of NVIDIA and Triton");

fn python_tests(shell: &Shell) -> anyhow::Result<Done> {
    if !HAS_WHEELS {
        return Ok(NO_WHEELS);
    }
    python::run(shell, &python::Args { release: false, torch: true }).map(|()| Done::Passed)
}

fn c_install(shell: &Shell) -> anyhow::Result<Done> {
    if !cfg!(unix) || !is_installed(shell, "cmake") || !is_installed(shell, "pkg-config") {
        return Ok(Done::Skipped("a Unix with cmake and pkg-config"));
    }
    install_check::check(shell, install_check::Part::C).map(|()| Done::Passed)
}

fn installs(shell: &Shell) -> anyhow::Result<Done> {
    install_check::run(shell, &install_check::Args::default()).map(|()| Done::Passed)
}

/// Ignored tests have what they need in their names: `needs_toolkit`, `needs_gpu` or `slow`.
fn ignored_tests(shell: &Shell, profile: &str, filter: &[&str]) -> anyhow::Result<Done> {
    if !HAS_WHEELS {
        return Ok(NO_WHEELS);
    }
    toolkit::install_for_tests()?;
    corpus::compile(shell)?;
    cmd!(
        shell,
        "cargo test --locked --workspace {NOT_XTASK...} --profile {profile} --tests --no-fail-fast"
    )
    .args(["--", "--ignored"])
    .args(filter)
    .run()?;
    Ok(Done::Passed)
}

fn toolkit_tests(shell: &Shell) -> anyhow::Result<Done> {
    ignored_tests(shell, "test", &["needs_toolkit", "--skip", "slow", "--skip", "needs_gpu"])
}

fn slow_tests(shell: &Shell) -> anyhow::Result<Done> {
    ignored_tests(shell, "release", &["slow", "--skip", "needs_gpu"])
}

fn gpu_tests(shell: &Shell) -> anyhow::Result<Done> {
    if !is_installed(shell, "nvidia-smi") {
        return Ok(Done::Skipped("an NVIDIA GPU"));
    }
    ignored_tests(shell, "release", &["needs_gpu"])
}
