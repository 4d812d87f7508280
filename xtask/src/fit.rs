//! `cargo xtask fit`: rewrites the core's tables from this machine's GPU.

use std::ffi::OsString;
use std::process::ExitCode;

use xshell::Shell;

pub(crate) fn run(shell: &Shell, mut arguments: Vec<OsString>) -> anyhow::Result<ExitCode> {
    // An `--out` of the caller's comes later, and overrides this one.
    let tables = crate::workspace_root().join("crates/ptxmath/src/sfu/tables");
    arguments.splice(..0, ["--out".into(), tables.into()]);
    crate::cli::run(shell, "fit", &arguments)
}
