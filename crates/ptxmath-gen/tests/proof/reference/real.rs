//! The functions of floats that have one right answer.

use ptxmath_gen::{Function, Type};
use rustc_apfloat::Float;

use super::{Expected, exactly, integer, join, logic};
use crate::float::{decode, encode, part, with_format};

pub(super) fn expect(function: Function, x: &[u128]) -> Expected {
    let (ty, result) = (function.parameters()[0], function.result());
    let (a, b) = (decode(ty, x[0]), decode(ty, x[x.len() - 1]));
    let rounded = |value| exactly(encode(part(result).unwrap_or(result), value));
    match function.name() {
        name @ ("add" | "sub" | "mul" | "div" | "fma") => exactly(arithmetic(name, ty, x)),
        "mod" => rounded(a % b),
        "rem" => rounded(remainder(a, b)),
        "floor" => rounded(a.floor()),
        "ceil" => rounded(a.ceil()),
        "round" => rounded(a.round()),
        "abs" => rounded(a.abs()),
        // C leaves open which of two zeros is the lesser.
        "min" | "max" if a == b => Expected::AnyOf(x.to_vec()),
        "min" | "max" if a.is_nan() || b.is_nan() => exactly(x[usize::from(a.is_nan())]),
        "min" => rounded(a.min(b)),
        "max" => rounded(a.max(b)),
        "mkS" | "mkD" | "mkH" | "mkB" | "mkC" | "mkZ" => rounded(a),
        "mkI" | "mkU" | "mkV" | "mkX" | "mkY" => exactly(integer::from_float(ty, a, result)),
        "cplx" => exactly(join(ty, [x[0], x[1]])),
        "isNaN" => exactly(a.is_nan()),
        "isINF" => exactly(a.is_infinite()),
        name => logic(name, a.partial_cmp(&b), [a != 0.0, b != 0.0]),
    }
}

pub(super) fn arithmetic(name: &str, ty: Type, x: &[u128]) -> u128 {
    with_format!(ty, F => {
        let (a, b) = (F::from_bits(x[0]), F::from_bits(x[1]));
        let result = match name {
            "add" => a + b,
            "sub" => a - b,
            "mul" => a * b,
            "div" => a / b,
            _ => a.mul_add(b, F::from_bits(x[2])),
        };
        result.value.to_bits()
    })
}

/// IEEE's remainder, whose quotient is rounded to even. Every step is exact.
fn remainder(a: f64, b: f64) -> f64 {
    let (reduced, step) = (a.abs() % (2.0 * b.abs()), b.abs());
    let (rest, is_odd) = (reduced % step, reduced >= step);
    let rounds_up = rest > step - rest || (rest == step - rest && is_odd);
    (if rounds_up { rest - step } else { rest }) * 1_f64.copysign(a)
}
