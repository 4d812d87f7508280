//! Builds the Python wheel, and tests it where nothing of the checkout is importable.

use std::path::{Path, PathBuf};

use anyhow::Context;
use xshell::{Shell, cmd};

use crate::{corpus, toolkit, workspace_root};

pub(crate) const PACKAGE: &str = "crates/ptxmath-py";

/// What `ptxmath[triton]` installs in CI: a PyTorch, which brings its Triton.
const TORCH: &str = "torch==2.16.0";

#[derive(clap::Args, Default)]
pub(crate) struct Args {
    /// Build the wheel optimised, as it is released. It is left in target/python/wheels.
    #[arg(long)]
    pub(crate) release: bool,
    /// Also install PyTorch, several gigabytes, for the tests of tensors and of Triton's kernels.
    #[arg(long)]
    pub(crate) torch: bool,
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

    let python = environment(shell, &fresh, &[wheel, "pytest", "mypy"])?;
    let cuda = toolkit::install(toolkit::DEFAULT)?;
    let empty = shell.create_temp_dir()?;
    let _inside = shell.push_dir(empty.path());
    let _toolkit = shell.push_env("CUDA_HOME", cuda);
    let tests = package.join("tests");
    cmd!(shell, "{python} {PYTEST...} {tests}").run()?;
    cmd!(
        shell,
        "{python} -m mypy.stubtest ptxmath._native --allowlist {tests}/stubtest-allowlist.txt"
    )
    .run()?;
    if args.torch { with_torch(shell, &work.join("torch"), wheel, &tests) } else { Ok(()) }
}

const PYTEST: [&str; 6] = ["-m", "pytest", "--quiet", "-rs", "-p", "no:cacheprovider"];

/// This environment is kept for its size, so only the wheel is installed afresh.
fn with_torch(shell: &Shell, folder: &Path, wheel: &str, tests: &Path) -> anyhow::Result<()> {
    environment(
        shell,
        folder,
        &[&format!("{wheel}[triton]"), TORCH, "pytest-xdist", "safetensors"],
    )?;
    let python = environment(shell, folder, &["--force-reinstall", "--no-deps", wheel])?;
    let mut needing_torch = shell.read_dir(tests)?;
    needing_torch.retain(|file| shell.read_file(file).is_ok_and(|text| text.contains("torch")));
    let driver = tests.join("triton_driver");
    cmd!(shell, "{python} {PYTEST...} --numprocesses 2 {needing_torch...} {driver}").run()?;
    // The corpus has the oldest Triton that the driver supports.
    cmd!(shell, "{python} {PYTEST...} {driver}/test_driver.py {driver}/test_errors.py")
        .env("PYTHONPATH", corpus::install_packages(shell)?)
        .run()?;
    Ok(())
}
