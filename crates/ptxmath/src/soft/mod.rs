//! IEEE 754 arithmetic in integers, for every float format, with the rounding mode as an argument.
//!
//! This is the definition of the float instructions. The vector paths are shortcuts to its results.

mod arithmetic;
mod format;
mod round;

pub(crate) use arithmetic::{add, div, fma, mul, sqrt};
pub(crate) use format::{Class, Finite, Format};
pub(crate) use round::{Mode, Rounding};
