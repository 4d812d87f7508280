//! Compiles the executor's test kernels to PTX with pinned releases of nvcc, Triton and CUTLASS.

use std::env;
use std::path::PathBuf;

use xshell::{Shell, cmd};

use crate::toolkit;

/// NumPy is for Triton's interpreter, which the benchmarks compare with.
const PACKAGES: [&str; 3] = ["triton==3.6.0", "numpy==2.2.6", "nvidia-cutlass==4.2.0.0"];

/// Gives the folder that holds them. Triton has wheels for Linux alone.
pub(crate) fn install_packages(shell: &Shell) -> anyhow::Result<PathBuf> {
    let packages = crate::workspace_root().join("target/triton");
    let stamp = packages.join("ptxmath-wheels.txt");
    if shell.read_file(&stamp).ok() != Some(PACKAGES.join("\n")) {
        shell.remove_path(&packages)?;
        let install = cmd!(
            shell,
            "python3 -m pip install --quiet --no-deps --no-compile --only-binary=:all:"
        );
        install
            .env("PIP_ROOT_USER_ACTION", "ignore")
            .arg("--target")
            .arg(&packages)
            .args(PACKAGES)
            .run()?;
        shell.write_file(&stamp, PACKAGES.join("\n"))?;
    }
    Ok(packages)
}

pub(crate) fn compile(shell: &Shell) -> anyhow::Result<()> {
    let nvcc = toolkit::install(toolkit::DEFAULT)?.join("nvidia/cu13/bin/nvcc");
    let (target, packages) = (crate::workspace_root().join("target"), install_packages(shell)?);
    let folder = env::var_os("PTXMATH_CORPUS").map_or(target.join("corpus"), PathBuf::from);
    let script = crate::workspace_root().join("crates/ptxmath-exec/tests/corpus/compile.py");
    let compile = cmd!(shell, "python3 {script} {nvcc} {folder}").env("PYTHONPATH", &packages);
    Ok(compile.env("TRITON_CACHE_DIR", packages.join("cache")).run()?)
}
