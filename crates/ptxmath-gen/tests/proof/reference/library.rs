//! The functions of CUDA's math library, within the bounds that its programming guide gives.

use ptxmath_gen::{CudaVersion, Type};
use pxfm::*;

use super::{Expected, integer};
use crate::float::{decode, encode, is_float, sign_bit};

#[derive(Clone, Copy)]
pub(super) struct Known {
    name: &'static str,
    /// Correctly rounded, in double. A function of one argument gets it twice.
    value: fn(f64, f64) -> f64,
    float_ulps: u32,
    double_ulps: u32,
}

const fn known(
    name: &'static str,
    value: fn(f64, f64) -> f64,
    float_ulps: u32,
    double_ulps: u32,
) -> Known {
    Known { name, value, float_ulps, double_ulps }
}

const KNOWN: &[Known] = &[
    known("exp", |x, _| f_exp(x), 2, 1),
    known("exp2", |x, _| f_exp2(x), 2, 1),
    known("expm1", |x, _| f_expm1(x), 1, 1),
    known("log", |x, _| f_log(x), 1, 1),
    known("log2", |x, _| f_log2(x), 1, 1),
    known("log10", |x, _| f_log10(x), 2, 1),
    known("log1p", |x, _| f_log1p(x), 1, 1),
    known("erf", |x, _| f_erf(x), 2, 2),
    known("erfc", |x, _| f_erfc(x), 4, 5),
    known("sqrt", |x, _| x.sqrt(), 0, 0),
    known("rsqrt", |x, _| f_rsqrt(x), 2, 1),
    known("cbrt", |x, _| f_cbrt(x), 1, 1),
    known("pow", f_pow, 4, 2),
    known("hypot", f_hypot, 3, 2),
    known("tgamma", |x, _| f_tgamma(x), 5, 10),
    known("lgamma", |x, _| lgamma(x), 6, 4),
    known("sin", |x, _| f_sin(x), 2, 2),
    known("cos", |x, _| f_cos(x), 2, 2),
    known("tan", |x, _| f_tan(x), 4, 2),
    known("asin", |x, _| f_asin(x), 2, 2),
    known("acos", |x, _| f_acos(x), 2, 2),
    known("atan", |x, _| f_atan(x), 2, 2),
    known("atan2", f_atan2, 3, 2),
    known("sinh", |x, _| f_sinh(x), 3, 2),
    known("cosh", |x, _| f_cosh(x), 2, 1),
    known("tanh", |x, _| f_tanh(x), 2, 1),
    known("asinh", |x, _| f_asinh(x), 3, 3),
    known("acosh", |x, _| f_acosh(x), 4, 3),
    known("atanh", |x, _| f_atanh(x), 3, 2),
];

/// pxfm overflows early. That far out, the first term of Stirling's series is all that shows.
fn lgamma(x: f64) -> f64 {
    if x > 1e299 { x * (f_log(x) - 1.0) } else { f_lgamma(x) }
}

pub(super) fn find(name: &str) -> Option<&'static Known> {
    KNOWN.iter().find(|known| known.name == name)
}

impl Known {
    /// The guide's bound for `tgammaf` was once wider, and CUDA 11.8 needs that one.
    pub(super) fn in_release(self, cuda: CudaVersion) -> Known {
        if self.name == "tgamma" && cuda.major() < 12 {
            Known { float_ulps: 11, ..self }
        } else {
            self
        }
    }

    pub(super) fn expect(&self, ty: Type, x: &[u128]) -> Expected {
        let [a, b] = [x[0], x[x.len() - 1]].map(|bits| match is_float(ty) {
            true => decode(ty, bits),
            false => f64::from(integer::value(ty, bits) as f32),
        });
        let value = (self.value)(a, b);
        if !is_float(ty) {
            return Expected::AnyOf(self.through_float(value, ty));
        }
        let (ulps, epsilon, zeros_from) = match ty {
            Type::F64 => (self.double_ulps, f64::EPSILON, -23.0001),
            Type::F32 => (self.float_ulps, f32::EPSILON.into(), -10.001),
            // A float result within its bound can fall on either side of a midpoint of halves.
            _ => return Expected::Ulps(encode(ty, value), self.float_ulps.min(1)),
        };
        // Among lgamma's zeros the guide gives no relative bound, so an absolute one stands in.
        if self.name == "lgamma" && (zeros_from..-2.2637).contains(&a) && value.is_finite() {
            return Expected::Disc {
                centre: [value, 0.0],
                radius: 32.0 * epsilon * value.abs().max(1.0),
            };
        }
        Expected::Ulps(encode(ty, value), ulps)
    }

    /// The integers that the floats within the bound truncate to.
    fn through_float(&self, value: f64, ty: Type) -> Vec<u128> {
        let (bits, ulps) = (encode(Type::F32, value), u128::from(self.float_ulps));
        let (sign, magnitude) = (bits & sign_bit(Type::F32), bits & !sign_bit(Type::F32));
        let steps = if value.is_finite() { ulps } else { 0 };
        (magnitude.saturating_sub(steps)..=magnitude + steps)
            .map(|near| decode(Type::F32, sign | near))
            .filter(|near| near.is_nan() == value.is_nan())
            .map(|near| integer::from_float(Type::F32, near, ty))
            .collect()
    }
}
