#![doc = include_str!("../README.md")]
#![cfg_attr(not(any(feature = "std", test)), no_std)]

pub mod approx;
pub mod atomic;
mod batch;
mod binary16;
mod binary32;
mod column;
mod error;
mod evaluator;
mod evidence;
mod family;
pub mod matrix;
mod registry;
mod sfu;
mod simd;
mod soft;
mod types;
pub mod warp;
#[cfg(feature = "std")]
#[doc(hidden)]
pub mod warp_loop;

pub use column::{Column, ColumnMut};
pub use error::{Error, Excerpt};
pub use evaluator::{Bits, Evaluator};
pub use evidence::Evidence;
pub use ptxmath_arch::ArchId;
pub use registry::Instruction;
pub use simd::{Backend, with_default_environment};
pub use types::{Type, Types};

/// The architecture that is meant wherever none is named: sm_90, in every release.
pub const DEFAULT_ARCH: ArchId = ArchId::plain(90);
