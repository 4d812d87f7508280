//! The steps of `cargo xtask test` that read the source without running it.

use xshell::{Shell, cmd};

use crate::test::Done;
use crate::{python, workspace_root};

/// Pinned, so that a new release of a linter cannot fail an old commit. mypy reads the last three.
const PYTHON_TOOLS: [&str; 5] =
    ["ruff==0.17.8", "mypy==2.5.0", "numpy==2.2.6", "ml_dtypes==0.5.3", "pytest==9.2.0"];

pub(crate) fn rustfmt(shell: &Shell) -> anyhow::Result<Done> {
    cmd!(shell, "cargo fmt --all --check").run()?;
    Ok(Done::Passed)
}

pub(crate) fn clippy(shell: &Shell) -> anyhow::Result<Done> {
    cmd!(shell, "cargo clippy --locked --workspace --all-targets --features ptxmath-py/python -- --deny warnings").run()?;
    Ok(Done::Passed)
}

pub(crate) fn rustdoc(shell: &Shell) -> anyhow::Result<Done> {
    cmd!(shell, "cargo doc --locked --workspace --no-deps")
        .env("RUSTDOCFLAGS", "--deny warnings")
        .run()?;
    Ok(Done::Passed)
}

/// ruff on all Python, and mypy on what `mypy.ini` names as source.
pub(crate) fn python(shell: &Shell) -> anyhow::Result<Done> {
    let python =
        python::environment(shell, &workspace_root().join("target/python/lint"), &PYTHON_TOOLS)?;
    cmd!(shell, "{python} -m ruff check").run()?;
    cmd!(shell, "{python} -m ruff format --check").run()?;
    cmd!(shell, "{python} -m mypy").run()?;
    Ok(Done::Passed)
}
