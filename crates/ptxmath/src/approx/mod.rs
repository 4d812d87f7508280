//! The approximate f32 instructions as plain functions.
//!
//! The functions compute what sm_90 does, and always will. [`Approx`] chooses an architecture and
//! maps slices. The 16-bit and f64 forms are reached by name, through
//! [`Instruction`].
//!
//! ```
//! use ptxmath::approx::{self, Approx, Function};
//!
//! assert_eq!(approx::div_full(4.6875, 0.9375).to_bits(), 0x40a0_0001); // not quite 5
//!
//! let mut values = [0.5, -3.25, 100.0];
//! Approx::new(Function::Ex2, false, ptxmath::DEFAULT_ARCH)?.map_in_place(&mut values);
//! assert_eq!(values[1], approx::ex2(-3.25));
//! # Ok::<(), ptxmath::Error>(())
//! ```

mod division;
pub(crate) mod double;
mod kernels;
mod single;

pub(crate) use division::Division;
pub(crate) use kernels::Unary;

use crate::simd::{Kernel, Scalar, as_bits, as_bits_mut};
use crate::{ArchId, Backend, Error, Instruction};

macro_rules! functions {
    ($($name:ident = $kernel:ident: $instruction:literal, $meaning:literal;)*) => {$(
        #[doc = concat!("`", $instruction, "`: ", $meaning, ".")]
        #[inline]
        #[must_use]
        pub fn $name(x: f32) -> f32 {
            f32::from_bits(Unary::$kernel.eval(x.to_bits()))
        }
    )*};
}

functions! {
    rcp = Rcp: "rcp.approx.f32", "the reciprocal";
    rcp_ftz = RcpFtz: "rcp.approx.ftz.f32", "the reciprocal, with subnormals as zero";
    sqrt = Sqrt: "sqrt.approx.f32", "the square root";
    sqrt_ftz = SqrtFtz: "sqrt.approx.ftz.f32", "the square root, with subnormals as zero";
    rsqrt = Rsqrt: "rsqrt.approx.f32", "the reciprocal square root";
    rsqrt_ftz = RsqrtFtz: "rsqrt.approx.ftz.f32", "the reciprocal square root, with subnormals as zero";
    sin = Sin: "sin.approx.f32", "the sine of radians";
    sin_ftz = Sin: "sin.approx.ftz.f32", "the same as [`sin`], which has no subnormal result";
    cos = Cos: "cos.approx.f32", "the cosine of radians";
    cos_ftz = Cos: "cos.approx.ftz.f32", "the same as [`cos`], which has no subnormal result";
    lg2 = Lg2: "lg2.approx.f32", "the logarithm to base 2";
    lg2_ftz = Lg2Ftz: "lg2.approx.ftz.f32", "the logarithm to base 2, with subnormals as zero";
    ex2 = Ex2: "ex2.approx.f32", "2 to the power of `x`";
    ex2_ftz = Ex2Ftz: "ex2.approx.ftz.f32", "2 to the power of `x`, with subnormals as zero";
    tanh = Tanh: "tanh.approx.f32", "the hyperbolic tangent";
}

macro_rules! divisions {
    ($($name:ident = <$full:literal, $ftz:literal>: $instruction:literal, $meaning:literal;)*) => {$(
        #[doc = concat!("`", $instruction, "`: `a / b`, ", $meaning, ".")]
        #[must_use]
        pub fn $name(a: f32, b: f32) -> f32 {
            f32::from_bits(Division::<$full, $ftz>.apply([a, b].map(|x| Scalar(x.to_bits()))).0)
        }
    )*};
}

divisions! {
    div = <false, false>: "div.approx.f32", "or zero when `|b|` is above 2^126";
    div_ftz = <false, true>: "div.approx.ftz.f32", "as [`div`] with subnormals as zero";
    div_full = <true, false>: "div.full.f32", "over the whole range";
    div_full_ftz = <true, true>: "div.full.ftz.f32", "as [`div_full`] with subnormals as zero";
}

/// The power of two by which an approximate division scales both operands, so that the divisor's
/// reciprocal is in the unit's range: 2^24, 1/4 or 1. `rcp.approx` scales as `div.full` does.
///
/// The quotient is then `(a * scale) * rcp_ftz(b * scale)`. ptxas can fuse that last multiply.
#[inline]
#[must_use]
pub fn division_scale(divisor: f32, full: bool, ftz: bool) -> f32 {
    f32::from_bits(division::scale(Scalar(divisor.to_bits()), full, ftz).0)
}

/// What an approximate f32 instruction of one operand computes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Function {
    /// The reciprocal.
    Rcp,
    /// The square root.
    Sqrt,
    /// The reciprocal square root.
    Rsqrt,
    /// The sine of radians.
    Sin,
    /// The cosine of radians.
    Cos,
    /// The logarithm to base 2.
    Lg2,
    /// The power of 2.
    Ex2,
    /// The hyperbolic tangent. It needs sm_75, and has no `.ftz` form.
    Tanh,
}

impl Function {
    pub(crate) const OPCODES: [(&str, Self); 8] = [
        ("rcp", Self::Rcp),
        ("sqrt", Self::Sqrt),
        ("rsqrt", Self::Rsqrt),
        ("sin", Self::Sin),
        ("cos", Self::Cos),
        ("lg2", Self::Lg2),
        ("ex2", Self::Ex2),
        ("tanh", Self::Tanh),
    ];

    /// The architectures differ only here.
    pub(crate) fn kernel(self, ftz: bool, arch: ArchId) -> Unary {
        let (plain, flushing) = match self {
            Self::Rcp => (Unary::Rcp, Unary::RcpFtz),
            Self::Sqrt if arch.number() < 52 => (Unary::SqrtSm50, Unary::SqrtSm50Ftz),
            Self::Sqrt => (Unary::Sqrt, Unary::SqrtFtz),
            Self::Rsqrt => (Unary::Rsqrt, Unary::RsqrtFtz),
            Self::Sin if arch.number() < 70 => (Unary::SinSm62, Unary::SinSm62),
            Self::Sin => (Unary::Sin, Unary::Sin),
            Self::Cos if arch.number() < 70 => (Unary::CosSm62, Unary::CosSm62),
            Self::Cos => (Unary::Cos, Unary::Cos),
            Self::Lg2 => (Unary::Lg2, Unary::Lg2Ftz),
            Self::Ex2 => (Unary::Ex2, Unary::Ex2Ftz),
            Self::Tanh => (Unary::Tanh, Unary::Tanh),
        };
        if ftz { flushing } else { plain }
    }
}

/// An approximate f32 instruction as one architecture computes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Approx {
    kernel: Unary,
    backend: Backend,
}

impl Approx {
    /// `function.approx.f32`, or `function.approx.ftz.f32` if `ftz`.
    ///
    /// # Errors
    /// If `arch` is older than sm_50 or lacks the instruction, and for tanh with `ftz`.
    pub fn new(function: Function, ftz: bool, arch: ArchId) -> Result<Self, Error> {
        let (opcode, _) = Function::OPCODES[function as usize];
        let words = [opcode, "approx"].into_iter().chain(ftz.then_some("ftz")).chain(["f32"]);
        let unknown = || Error::UnknownInstruction { name: "tanh.approx.ftz.f32".into() };
        Instruction::from_words(words).ok_or_else(unknown)?.require(arch)?;
        Ok(Self { kernel: function.kernel(ftz, arch), backend: Backend::best() })
    }

    /// Maps slices with `backend` in place of the fastest one.
    #[must_use]
    pub fn with_backend(self, backend: Backend) -> Self {
        Self { backend, ..self }
    }

    /// The instruction's result for one value.
    #[must_use]
    pub fn eval(self, x: f32) -> f32 {
        f32::from_bits(self.kernel.eval(x.to_bits()))
    }

    /// Writes the result for each of `operands` to the same place in `results`.
    ///
    /// # Panics
    /// If the lengths differ, as `copy_from_slice` does.
    pub fn map(self, operands: &[f32], results: &mut [f32]) {
        self.kernel.map(self.backend, as_bits(operands), as_bits_mut(results));
    }

    /// Replaces each value with its result.
    pub fn map_in_place(self, values: &mut [f32]) {
        self.kernel.map_in_place(self.backend, as_bits_mut(values));
    }
}
