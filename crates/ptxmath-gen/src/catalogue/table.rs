//! The one list of functions. A name `f` here is `f_` in `kernels/math`.

use super::Group::{self, *};
use super::Type::{self, *};

/// Functions that share a group and a signature, for each of some types `T`.
pub(super) struct Row {
    pub(super) group: Group,
    pub(super) names: &'static [&'static str],
    pub(super) types: &'static [&'static [Type]],
    pub(super) signature: Signature,
    /// The number of the oldest architecture that has them.
    pub(super) first_arch: u32,
}

#[derive(Clone, Copy)]
pub(super) enum Signature {
    /// So many `T` to `T`.
    Closed(usize),
    /// So many `T` to a truth value.
    Test(usize),
    /// So many `T` to another type.
    To(usize, Type),
    /// `T` and a float to `T`.
    WithFloat,
}

use Signature::{Closed, Test, To, WithFloat};

impl Signature {
    pub(super) fn parameters(self, ty: Type) -> Vec<Type> {
        match self {
            Closed(count) | Test(count) | To(count, _) => vec![ty; count],
            WithFloat => vec![ty, F32],
        }
    }

    pub(super) fn result(self, ty: Type) -> Type {
        match self {
            Closed(_) | WithFloat => ty,
            Test(_) => Bool,
            To(_, result) => result,
        }
    }
}

const FLOATS: &[Type] = &[F32, F64, F16, Bf16];
const SHORT_INTEGERS: &[Type] = &[I32, U32, I8, U8];
const LONG_INTEGERS: &[Type] = &[I64, U64];
const COMPLEX: &[Type] = &[C32, C64];

const INTEGERS: &[&[Type]] = &[SHORT_INTEGERS, LONG_INTEGERS];
const REALS: &[&[Type]] = &[FLOATS, SHORT_INTEGERS, LONG_INTEGERS];
const NUMBERS: &[&[Type]] = &[FLOATS, SHORT_INTEGERS, LONG_INTEGERS, COMPLEX];
/// What math_ptx gave to the functions of the math library, and halves.
const LIBRARY: &[&[Type]] = &[FLOATS, SHORT_INTEGERS];

const fn row(
    group: Group,
    names: &'static [&'static str],
    signature: Signature,
    types: &'static [&'static [Type]],
) -> Row {
    Row { group, names, types, signature, first_arch: 35 }
}

impl Row {
    const fn since(self, first_arch: u32) -> Row {
        Row { first_arch, ..self }
    }
}

#[rustfmt::skip]
pub(super) const ROWS: &[Row] = &[
    row(Arith, &["add", "sub", "mul", "div"], Closed(2), NUMBERS),
    row(Arith, &["fma"], Closed(3), &[FLOATS]),

    row(Logic, &["lt", "gt", "le", "ge", "eq", "neq", "and", "or"], Test(2), NUMBERS),
    row(Logic, &["not"], Test(1), REALS),
    row(Logic, &["isNaN", "isINF", "iszero"], Test(1), &[FLOATS]),
    row(Logic, &["bitand", "bitor", "bitxor", "bitshiftl", "bitshiftr"], Closed(2), INTEGERS),

    row(Numeric, &["floor", "ceil", "round", "abs", "tgamma", "lgamma"], Closed(1), LIBRARY),
    row(Numeric, &["abs"], To(1, F32), &[&[C32]]),
    row(Numeric, &["abs"], To(1, F64), &[&[C64]]),
    row(Numeric, &["min", "max"], Closed(2), NUMBERS),
    row(Numeric, &["mod", "rem"], Closed(2), REALS),
    row(Numeric, &["hypot"], Closed(2), &[FLOATS]),

    row(Exp, &["exp", "exp2", "expm1", "log", "log2", "log10", "log1p"], Closed(1), LIBRARY),
    row(Exp, &["erf", "erfc", "sqrt", "rsqrt", "cbrt"], Closed(1), LIBRARY),
    row(Exp, &["pow"], Closed(2), LIBRARY),
    row(Exp, &["pow"], WithFloat, &[COMPLEX]),

    row(Trig, &["sin", "cos", "tan", "asin", "acos", "atan"], Closed(1), LIBRARY),
    row(Trig, &["atan2"], Closed(2), LIBRARY),

    row(Hyper, &["sinh", "cosh", "tanh", "asinh", "acosh", "atanh"], Closed(1), LIBRARY),

    row(Cast, &["mkS"], To(1, F32), REALS),
    row(Cast, &["mkD"], To(1, F64), REALS),
    row(Cast, &["mkI"], To(1, I32), REALS),
    row(Cast, &["mkU"], To(1, U32), REALS),
    row(Cast, &["mkJ"], To(1, I8), REALS),
    row(Cast, &["mkV"], To(1, U8), REALS),
    row(Cast, &["mkX"], To(1, I64), REALS),
    row(Cast, &["mkY"], To(1, U64), REALS),
    row(Cast, &["mkH"], To(1, F16), REALS),
    row(Cast, &["mkB"], To(1, Bf16), REALS),
    row(Cast, &["mkC"], To(1, C32), &[FLOATS, SHORT_INTEGERS, LONG_INTEGERS, &[C64]]),
    row(Cast, &["mkZ"], To(1, C64), &[FLOATS, SHORT_INTEGERS, LONG_INTEGERS, &[C32]]),
    row(Cast, &["real", "imag"], To(1, F32), &[&[C32]]),
    row(Cast, &["real", "imag"], To(1, F64), &[&[C64]]),
    row(Cast, &["cplx"], To(2, C32), &[&[F32]]),
    row(Cast, &["cplx"], To(2, C64), &[&[F64]]),
    row(Cast, &["conj"], Closed(1), &[COMPLEX]),

    row(Approx, &["rcp_approx", "sqrt_approx", "sqrt_approx_ftz"], Closed(1), &[&[F32]]),
    row(Approx, &["rcp_approx_ftz", "rsqrt_approx", "rsqrt_approx_ftz"], Closed(1), &[&[F32, F64]]),
    row(Approx, &["sin_approx", "sin_approx_ftz", "cos_approx", "cos_approx_ftz"], Closed(1), &[&[F32]]),
    row(Approx, &["lg2_approx", "lg2_approx_ftz", "ex2_approx", "ex2_approx_ftz"], Closed(1), &[&[F32]]),
    row(Approx, &["div_approx", "div_approx_ftz", "div_full", "div_full_ftz"], Closed(2), &[&[F32]]),
    row(Approx, &["ex2_approx"], Closed(1), &[&[F16]]).since(75),
    row(Approx, &["tanh_approx"], Closed(1), &[&[F32, F16]]).since(75),
    row(Approx, &["ex2_approx_ftz", "tanh_approx"], Closed(1), &[&[Bf16]]).since(90),
];
