//! The CUDA C++ and PTX sources that ptxmath compiles, as a crate so that packages carry them.

#![no_std]
#![forbid(unsafe_code)]

/// The kernel that runs instructions for the validator, with `@NAME@` where the parts go that
/// depend on them.
pub const SWEEP_TEMPLATE: &str = include_str!("../ptx/sweep.ptx.in");
pub mod math;
