//! Builds the Python wheel, and tests it where nothing of the checkout is importable.

use std::path::{Path, PathBuf};

use anyhow::Context;
use xshell::{Shell, cmd};

use crate::{toolkit, workspace_root};

pub(crate) const PACKAGE: &str = "crates/ptxmath-py";

#[derive(clap::Args, Default)]
pub(crate) struct Args {
    /// Build the wheel optimised, as it is released. It is left in target/python/wheels.
    #[arg(long)]
    release: bool,
    /// Also install PyTorch, several gigabytes, for the tests of tensors.
    #[arg(long)]
    torch: bool,
}

/// Makes a virtual environment with these packages, or adds them to it. Returns its interpreter.
pub(crate) fn environment(
    shell: &Shell,
    folder: &Path,
    packages: &[&str],
) -> anyhow::Result<PathBuf> {
    let (host, own) =
        if cfg!(windows) { ("python", "Scripts/python.exe") } else { ("python3", "bin/python") };
    let python = folder.join(own);
    if !python.exists() {
        cmd!(shell, "{host} -m venv {folder}").run().context("Python 3.11 or later is needed")?;
    }
    cmd!(
        shell,
        "{python} -m pip install --quiet --disable-pip-version-check --no-compile {packages...}"
    )
    .run()?;
    Ok(python)
}

pub(crate) fn run(shell: &Shell, args: &Args) -> anyhow::Result<()> {
    let (package, work) = (workspace_root().join(PACKAGE), workspace_root().join("target/python"));
    let (wheels, fresh) = (work.join("wheels"), work.join("fresh"));
    shell.remove_path(&wheels)?;
    shell.remove_path(&fresh)?;

    let tools = environment(shell, &work.join("tools"), &["maturin>=1.9.4,<2"])?;
    let maturin = tools.with_file_name("maturin");
    let profile = if args.release { "release" } else { "dev" };
    cmd!(
        shell,
        "{maturin} build --manifest-path {package}/Cargo.toml --profile {profile} --out {wheels}"
    )
    .run()?;
    let wheel = shell.read_dir(&wheels)?.pop().context("maturin built no wheel")?;
    let wheel = wheel.to_str().context("the wheel's path is not UTF-8")?;

    let mut packages = vec![wheel, "pytest", "mypy"];
    packages.extend(args.torch.then_some("torch"));
    let python = environment(shell, &fresh, &packages)?;
    let cuda = toolkit::install(toolkit::DEFAULT)?;
    let empty = shell.create_temp_dir()?;
    let _inside = shell.push_dir(empty.path());
    cmd!(shell, "{python} -m pytest --quiet -rs -p no:cacheprovider {package}/tests")
        .env("CUDA_HOME", cuda)
        .run()?;
    cmd!(shell, "{python} -m mypy.stubtest ptxmath._native --allowlist {package}/tests/stubtest-allowlist.txt").run()?;
    Ok(())
}
