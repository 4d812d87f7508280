//! The places where a toolkit is usually installed.

use std::env::{self, consts::EXE_SUFFIX};
use std::path::PathBuf;

use ptxmath_arch::CudaVersion;

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// The folder that the user chose, which is never passed over in silence.
pub(super) fn chosen() -> Option<PathBuf> {
    variable("CUDA_HOME").or_else(|| variable("CUDA_PATH"))
}

pub(super) fn usual() -> impl Iterator<Item = PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let nvcc = env::split_paths(&path)
        .find_map(|bin| bin.join(format!("nvcc{EXE_SUFFIX}")).canonicalize().ok());
    let around_nvcc = nvcc.and_then(|nvcc| nvcc.ancestors().nth(2).map(PathBuf::from));
    let system = ["/usr/local/cuda", "/opt/cuda"].map(PathBuf::from);
    let python = ["CONDA_PREFIX", "VIRTUAL_ENV"].into_iter().filter_map(variable);
    around_nvcc.into_iter().chain(system).chain(python)
}

/// Folders named after a release.
pub(super) fn of_release(version: CudaVersion) -> impl Iterator<Item = PathBuf> {
    let pinned = variable("PTXMATH_TOOLKITS").map(|folder| folder.join(version.to_string()));
    let windows = variable(&format!("CUDA_PATH_V{}_{}", version.major(), version.minor()));
    pinned.into_iter().chain(windows).chain([format!("/usr/local/cuda-{version}").into()])
}
