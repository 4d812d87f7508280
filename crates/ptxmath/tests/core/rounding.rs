//! Rounding against rustc_apfloat, an independent implementation. NaN payloads are left to the GPU.

use proptest::prelude::*;
use ptxmath::Backend;
use rustc_apfloat::ieee::{BFloat, Double, Half, Single};
use rustc_apfloat::{Float, FloatConvert, Round};

use crate::{Values, eval, eval_slices, evaluator, seeded};

const MODES: [(&str, Round); 4] = [
    ("rn", Round::NearestTiesToEven),
    ("rz", Round::TowardZero),
    ("rm", Round::TowardNegative),
    ("rp", Round::TowardPositive),
];

/// Bits of a format `width` wide, often with a short fraction and an exponent near 0 or an end.
fn float<F: Float + std::fmt::Debug>() -> impl Strategy<Value = F> {
    let (fraction_bits, top) = (F::PRECISION as u32 - 1, 2 * F::MAX_EXP as u128 + 1);
    let exponent = prop_oneof![0..=top, 0..3u128, top - 2..=top, top / 2 - 12..top / 2 + 12];
    (any::<bool>(), exponent, any::<u64>(), 0..=fraction_bits, any::<bool>()).prop_map(
        move |(negative, exponent, bits, zeros, invert)| {
            let fraction =
                (if invert { !(bits << zeros) } else { bits << zeros }) % (1 << fraction_bits);
            F::from_bits(
                u128::from(negative) << (F::BITS - 1)
                    | exponent << fraction_bits
                    | u128::from(fraction),
            )
        },
    )
}

fn bits(value: impl Float) -> u64 {
    value.to_bits() as u64
}

/// Checks the software definition, and the fastest back end's shortcut to it.
fn check<F: Float>(name: &str, operands: &[u64], want: F) {
    let columns: Vec<_> = operands.iter().map(|&operand| Values::new(&[operand])).collect();
    for backend in [Backend::PORTABLE, Backend::best()] {
        let got = eval_slices(&evaluator(name).with_backend(backend), &columns)[0].written(0);
        let both_nan = want.is_nan() && F::from_bits(got.into()).is_nan();
        assert!(
            both_nan || got == bits(want),
            "{name} {operands:x?} on {backend}: {got:x}, not {:x}",
            bits(want)
        );
    }
}

fn check_arithmetic<F: Float>(ty: &str, modes: usize, [a, b, c]: [F; 3]) {
    for (mode, round) in &MODES[..modes] {
        let operands = [bits(a), bits(b), bits(c)];
        check(&format!("add.{mode}.{ty}"), &operands[..2], a.add_r(b, *round).value);
        check(&format!("sub.{mode}.{ty}"), &operands[..2], a.sub_r(b, *round).value);
        check(&format!("mul.{mode}.{ty}"), &operands[..2], a.mul_r(b, *round).value);
        check(&format!("fma.{mode}.{ty}"), &operands, a.mul_add_r(b, c, *round).value);
        if modes > 1 {
            check(&format!("div.{mode}.{ty}"), &operands[..2], a.div_r(b, *round).value);
        }
    }
}

fn check_narrowing<F: FloatConvert<T>, T: Float>(types: &str, x: F) {
    for (mode, round) in MODES {
        check(&format!("cvt.{mode}.{types}"), &[bits(x)], x.convert_r(round, &mut false).value);
    }
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn single_and_double(singles in [float::<Single>(), float(), float()], doubles in [float::<Double>(), float(), float()]) {
        check_arithmetic("f32", 4, singles);
        check_arithmetic("f64", 4, doubles);
    }

    #[test]
    fn sixteen_bit(halves in [float::<Half>(), float(), float()], brains in [float::<BFloat>(), float(), float()]) {
        check_arithmetic("f16", 1, halves);
        check_arithmetic("bf16", 1, brains);
    }

    #[test]
    fn narrowing(single in float::<Single>(), double in float::<Double>()) {
        check_narrowing::<_, Half>("f16.f32", single);
        check_narrowing::<_, BFloat>("bf16.f32", single);
        check_narrowing::<_, Single>("f32.f64", double);
        check_narrowing::<_, Half>("f16.f64", double);
    }

    #[test]
    fn integers(single in float::<Single>(), integer: i64, shift in 0..64u32) {
        let integer: i64 = integer >> shift;
        for (mode, round) in MODES {
            check(&format!("cvt.{mode}.f32.s64"), &[integer as u64], Single::from_i128_r(integer.into(), round).value);
            check(&format!("cvt.{mode}i.f32.f32"), &[bits(single)], single.round_to_integral(round).value);
            let want = single.to_i128_r(32, round, &mut false).value as u32;
            prop_assert_eq!(eval(&format!("cvt.{mode}i.s32.f32"), &[bits(single)]), u64::from(want));
        }
    }

    /// rustc_apfloat has no square root, but a double holds the square of an f32 exactly.
    #[test]
    fn square_roots_bracket_the_exact_one(x in 1..0x7f80_0000u32) {
        let root = |mode| f32::from_bits(eval(&format!("sqrt.{mode}.f32"), &[x.into()]) as u32);
        let (x, down, up) = (f32::from_bits(x), root("rm"), root("rp"));
        let square = |root| f64::from(root) * f64::from(root);
        prop_assert!(square(down) <= x.into() && square(down.next_up()) > x.into());
        prop_assert!(square(up) >= x.into() && square(up.next_down()) < x.into());
        prop_assert_eq!((root("rz"), root("rn")), (down, x.sqrt()));
    }
}
