#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

pub mod accuracy;
mod cases;
mod digest;
mod error;
mod fit;
mod gpu;
mod harness;
mod matrix;
mod model;
mod outcome;
mod recording;
mod suite;
mod validation;

pub use error::Error;
pub use fit::{TableFile, fit_tables};
pub use gpu::Gpu;
pub use harness::harness_ptx;
pub use matrix::{MatrixDifference, MatrixOutcome, MatrixValidation, matrix_harness_ptx};
pub use outcome::{Difference, Outcome, Verdict};
pub use recording::Recording;
pub use suite::{Depth, Suite};
pub use validation::{Progress, Validation};
