#![doc = include_str!("../README.md")]
#![no_std]
#![forbid(unsafe_code)]

pub mod math;

/// The kernel that runs instructions for the validator, with `@NAME@` where the parts go that
/// depend on them.
pub const SWEEP_TEMPLATE: &str = include_str!("../ptx/sweep.ptx.in");

/// The kernel that runs a tensor-core instruction for the validator, with `@NAME@` likewise.
pub const MATRIX_TEMPLATE: &str = include_str!("../ptx/matrix.ptx.in");

/// The kernel that digests the results of [`MATRIX_TEMPLATE`], which have `@BITS@` bits.
pub const DIGEST_TEMPLATE: &str = include_str!("../ptx/digest.ptx.in");
