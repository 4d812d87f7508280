//! Tests of `ptxmath-arch`.

mod compatibility;
#[cfg(target_os = "linux")]
mod nvcc;
mod properties;
mod spellings;
mod tables;

use ptxmath_arch::{ArchId, ComputeCapability};

fn arch(text: &str) -> ArchId {
    text.parse().unwrap()
}

fn device(text: &str) -> ComputeCapability {
    text.parse().unwrap()
}
