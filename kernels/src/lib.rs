#![doc = include_str!("../README.md")]
#![no_std]
#![forbid(unsafe_code)]

pub mod math;

/// The kernel that runs instructions for the validator, with `@NAME@` where the parts go that
/// depend on them.
pub const SWEEP_TEMPLATE: &str = include_str!("../ptx/sweep.ptx.in");
