//! Runs a subcommand of the optimised `ptxmath` binary.

use std::ffi::OsString;
use std::process::{Command, ExitCode};

use xshell::{Shell, cmd};

/// Runs in the caller's directory, so that relative paths mean what they typed.
pub(crate) fn run(
    shell: &Shell,
    subcommand: &str,
    arguments: &[OsString],
) -> anyhow::Result<ExitCode> {
    let manifest = shell.current_dir().join("crates/ptxmath-cli/Cargo.toml");
    // Built apart, because cargo's status for a failed build must not read as a mismatch.
    cmd!(shell, "cargo build --release --manifest-path {manifest}").quiet().run()?;
    let status = Command::new("cargo")
        .args(["run", "--quiet", "--release", "--manifest-path"])
        .arg(&manifest)
        .args(["--", subcommand])
        .args(arguments)
        .status()?;
    Ok(ExitCode::from(status.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(2)))
}
