//! The special function unit: range reduction, one interpolator, and packing.
//!
//! Each function here is one `MUFU` machine instruction, on f32 bits. All but tanh read a subnormal
//! as zero and never write one. An `_ordinary` function is the straight line through the same
//! instruction, for the lanes that need no special case.

pub(crate) mod ex2;
mod interpolator;
pub(crate) mod lg2;
pub(crate) mod rcp;
pub(crate) mod roots;
pub(crate) mod squarer;
mod tables;
pub(crate) mod tanh;
pub(crate) mod trig;
