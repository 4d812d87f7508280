#![doc = include_str!("../README.md")]

mod catalogue;
mod edit;
mod error;
mod generate;
mod half_rules;
mod inline;
mod library;
mod nvrtc;
mod options;
mod toolkit;

pub use catalogue::{Function, Group, Type};
pub use error::Error;
pub use half_rules::Implementation;
pub use library::Library;
pub use options::Options;
pub use ptxmath_arch::{ArchId, CudaVersion, PtxVersion};
pub use toolkit::Toolkit;
