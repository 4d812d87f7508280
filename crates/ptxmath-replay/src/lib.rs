#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

mod archive;
mod capture;
mod digest;
mod dtype;
mod error;
mod given;
pub mod limits;
mod listing;
mod manifest;
mod options;
mod report;
mod run;
mod tensor;
mod validate;
mod weights;

pub use capture::Capture;
pub use digest::Digest;
pub use dtype::DType;
pub use error::Error;
pub use listing::{Listing, NamedTensor, StepSummary, StepTensor};
pub use options::{Options, Selection};
pub use ptxmath_exec::Control;
pub use report::{Hazard, Mismatch, Report, Verdict};
pub use tensor::Tensor;
