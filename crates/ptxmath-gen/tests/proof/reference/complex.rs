//! Functions of complex numbers. Quadruple precision holds every product of two parts exactly.

use std::cmp::Ordering;

use ptxmath_gen::{Function, Type};
use rustc_apfloat::ieee::{Double, Quad};
use rustc_apfloat::{Float, FloatConvert};

use super::{Expected, exactly, join, library, logic, real, split};
use crate::float::{decode, encode, part, sign_bit};

pub(super) fn expect(function: Function, x: &[u128]) -> Expected {
    let ty = part(function.parameters()[0]).unwrap();
    let [p_bits, q_bits] = [x[0], x[x.len() - 1]].map(|bits| split(ty, bits));
    let [p, q] = [p_bits, q_bits].map(|parts| parts.map(|bits| decode(ty, bits)));
    let truth = [p, q].map(|z| z != [0.0; 2]);
    match function.name() {
        name @ ("add" | "sub") => {
            exactly(join(ty, [0, 1].map(|k| real::arithmetic(name, ty, &[p_bits[k], q_bits[k]]))))
        }
        "mul" => within(ty, &[p, q], multiply(p, q).map(narrow), 2.0),
        "div" => {
            let [norm, _] = multiply(q, [q[0], -q[1]]);
            within(ty, &[p, q], multiply(p, [q[0], -q[1]]).map(|n| narrow((n / norm).value)), 4.0)
        }
        "pow" => {
            let power = decode(Type::F32, x[1]);
            let length = pxfm::f_pow(pxfm::f_hypot(p[0], p[1]), power);
            let (sin, cos) = pxfm::f_sincos(pxfm::f_atan2(p[1], p[0]) * power);
            match power.abs() < 1000.0 {
                true => within(ty, &[p], [length * cos, length * sin], 8.0 + 12.0 * power.abs()),
                false => Expected::Unspecified,
            }
        }
        "abs" => library::find("hypot").unwrap().expect(ty, &p_bits),
        "min" => exactly(x[usize::from(magnitudes(p, q) != Some(Ordering::Less))]),
        "max" => exactly(x[usize::from(magnitudes(p, q) != Some(Ordering::Greater))]),
        "real" => exactly(p_bits[0]),
        "imag" => exactly(p_bits[1]),
        "conj" => exactly(join(ty, [p_bits[0], p_bits[1] ^ sign_bit(ty)])),
        "mkC" | "mkZ" => {
            let to = part(function.result()).unwrap();
            exactly(join(to, p.map(|value| encode(to, value))))
        }
        name @ ("eq" | "neq") => logic(name, (p == q).then_some(Ordering::Equal), truth),
        name => logic(name, magnitudes(p, q), truth),
    }
}

fn widen(value: f64) -> Quad {
    Double::from_bits(value.to_bits().into()).convert(&mut false).value
}

fn narrow(value: Quad) -> f64 {
    f64::from_bits(FloatConvert::<Double>::convert(value, &mut false).value.to_bits() as u64)
}

fn multiply(p: [f64; 2], q: [f64; 2]) -> [Quad; 2] {
    let product = |i: usize, j: usize| (widen(p[i]) * widen(q[j])).value;
    [(product(0, 0) - product(1, 1)).value, (product(0, 1) + product(1, 0)).value]
}

/// A bound on the error's length, where no operand or result is near an end of the range.
fn within(ty: Type, operands: &[[f64; 2]], centre: [f64; 2], epsilons: f64) -> Expected {
    let (least, greatest, epsilon) = match ty {
        Type::F32 => (f32::MIN_POSITIVE.into(), f32::MAX.into(), f32::EPSILON.into()),
        _ => (f64::MIN_POSITIVE, f64::MAX, f64::EPSILON),
    };
    let length = |z: &[f64; 2]| z[0].hypot(z[1]);
    if operands.iter().chain([&centre]).all(|z| (4.0 * least..greatest / 4.0).contains(&length(z)))
    {
        Expected::Disc { centre, radius: epsilons * epsilon * length(&centre) }
    } else {
        Expected::Unspecified
    }
}

/// Exact: a sum of two squares is its rounded value and the remainder, compared in that order.
fn magnitudes(p: [f64; 2], q: [f64; 2]) -> Option<Ordering> {
    if p.iter().chain(&q).any(|part| part.is_nan()) {
        return None;
    }
    let square = |z: [f64; 2]| {
        let [x, y] = z.map(|part| (widen(part) * widen(part)).value);
        let (large, small, sum) = (x.max(y), x.min(y), (x + y).value);
        (sum, if sum.is_finite() { (small - (sum - large).value).value } else { Quad::ZERO })
    };
    square(p).partial_cmp(&square(q))
}
