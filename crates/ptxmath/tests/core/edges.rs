//! Inputs at the thresholds in the code, where seeded cases and a few blocks of a sweep seldom land.

use ptxmath::warp::{self, Shuffle};
use ptxmath::{Backend, DEFAULT_ARCH, Instruction, Type};
use rustc_apfloat::ieee::{Half, Single};
use rustc_apfloat::{Float, FloatConvert};
use sha2::{Digest, Sha256};

use crate::{Values, awkward_operands, eval_slices, evaluator};

/// The results for the rows of `operands`, which must be the same singly and on every back end.
fn results(name: &str, operands: &[&[u64]]) -> Vec<u64> {
    let (evaluator, rows) = (evaluator(name), 0..operands[0].len());
    let single = |row: usize| {
        evaluator.eval(&operands.iter().map(|column| column[row]).collect::<Vec<_>>()).unwrap()[0]
    };
    let results: Vec<u64> = rows.clone().map(single).collect();
    let columns: Vec<_> = operands.iter().map(|column| Values::new(column)).collect();
    for backend in Backend::available() {
        let got = eval_slices(&evaluator.with_backend(backend), &columns);
        let differing = rows.clone().find(|&row| got[0].written(row) != results[row]);
        assert_eq!(differing, None, "{name} on {backend}");
    }
    results
}

/// For each exponent and sign, the fractions with at most one bit set, and with at most one clear.
fn binade_edges(ty: Type) -> Vec<u64> {
    let (exponents, fraction_bits): (Vec<u64>, _) = match ty {
        Type::F32 => ((0..256).collect(), 23),
        _ => ((0..4).chain(1021..1026).chain(2043..2048).collect(), 52),
    };
    let (sign, ones) = (1 << (8 * ty.bytes() - 1), (1 << fraction_bits) - 1);
    let mut inputs = Vec::new();
    for exponent in exponents {
        for fraction in (0..fraction_bits).map(|bit| 1 << bit).chain([0]) {
            let x = exponent << fraction_bits | fraction;
            inputs.extend([x, x ^ ones, x | sign, (x ^ ones) | sign]);
        }
    }
    inputs
}

/// Measured on an H200: how the SHA-256 of its results starts, each as 8 little-endian bytes.
/// If one differs, `ptxmath validate` with that instruction says where.
const BINADE_EDGES: [(&str, &str); 18] = [
    ("rcp.approx.f32", "15f66867b4ea67b9"),
    ("rcp.approx.ftz.f32", "ee2d6b0bcaae2bdc"),
    ("sqrt.approx.f32", "85d5399fd996f4d8"),
    ("sqrt.approx.ftz.f32", "456b458dd98ecac0"),
    ("rsqrt.approx.f32", "d5f24bf59a7ecbcf"),
    ("rsqrt.approx.ftz.f32", "21d0f0bb6a3cf6b8"),
    ("sin.approx.f32", "f12628cc973cf06c"),
    ("sin.approx.ftz.f32", "f12628cc973cf06c"),
    ("cos.approx.f32", "b0657bfe0a558143"),
    ("cos.approx.ftz.f32", "b0657bfe0a558143"),
    ("lg2.approx.f32", "82d0c8bbe9b04103"),
    ("lg2.approx.ftz.f32", "8e1f15e19958d921"),
    ("ex2.approx.f32", "53c4bc7bc517332c"),
    ("ex2.approx.ftz.f32", "d4a18f27321c699b"),
    ("tanh.approx.f32", "873197e0458b2a6d"),
    ("rcp.approx.ftz.f64", "1713f8f8f43bd323"),
    ("rsqrt.approx.f64", "b05b3f40fc1f12ba"),
    ("rsqrt.approx.ftz.f64", "2d6306c48b1780d7"),
];

#[test]
fn approximate_instructions_at_both_ends_of_the_binades() {
    for (name, want) in BINADE_EDGES {
        let inputs = binade_edges(evaluator(name).instruction().operands()[0]);
        let words: Vec<_> = results(name, &[&inputs]).into_iter().map(u64::to_le_bytes).collect();
        assert_eq!(&format!("{:x}", Sha256::digest(words.as_flattened()))[..16], want, "{name}");
    }
}

#[test]
fn narrowing_to_f16_at_and_beside_every_tie() {
    let widen = |half: u128| -> Single { Half::from_bits(half).convert(&mut false).value };
    let narrow = |x: u64| -> Half { Single::from_bits(x.into()).convert(&mut false).value };
    let inputs: Vec<u64> = (0..Half::largest().to_bits())
        .map(|half| (widen(half) + widen(half + 1)).value.scalbn(-1).to_bits() as u64)
        .flat_map(|tie| [tie - 1, tie, tie + 1])
        .collect();
    for (&x, got) in inputs.iter().zip(results("cvt.rn.f16.f32", &[&inputs])) {
        assert_eq!(u128::from(got), narrow(x).to_bits(), "{x:#x}");
    }
}

/// Measured on an H200. The first two round up as subnormals, but not at full precision.
#[test]
fn quotients_beside_the_smallest_normal() {
    let a = [0x00ff_ffff, 0x817f_ffff, 0x0100_0000];
    let b = [0x4000_0000, 0x4080_0000, 0x4000_0000];
    assert_eq!(results("div.rn.f32", &[&a, &b]), [0x0080_0000, 0x8080_0000, 0x0080_0000]);
    assert_eq!(results("div.rn.ftz.f32", &[&a, &b]), [0, 0x8000_0000, 0x0080_0000]);
}

#[test]
fn any_byte_but_zero_is_a_true_predicate() {
    let operands = awkward_operands();
    let as_given = operands.each_ref().map(|column| Values::new(column));
    let zero_or_one = operands.map(|column| {
        Values::new(&column.iter().map(|&x| u64::from(x as u8 != 0)).collect::<Vec<_>>())
    });
    for instruction in Instruction::all().filter(|each| each.operands().contains(&Type::Pred)) {
        let mut plain = as_given.clone();
        for (index, &ty) in instruction.operands().iter().enumerate() {
            if ty == Type::Pred {
                plain[index] = zero_or_one[index].clone();
            }
        }
        let evaluator = instruction.on(DEFAULT_ARCH).unwrap();
        assert!(
            eval_slices(&evaluator, &as_given) == eval_slices(&evaluator, &plain),
            "{instruction}"
        );
    }
}

/// The counts are the manual's. A recording cannot show an operand that is never read.
#[test]
fn no_spare_operands() {
    for (name, count) in [
        ("rcp.rn.f32", 1),
        ("sqrt.rn.f64", 1),
        ("testp.finite.f32", 1),
        ("cvt.u32.u64", 1),
        ("cvt.pack.sat.u16.s32", 2),
        ("cvt.pack.sat.u8.s32.b32", 3),
    ] {
        assert_eq!(evaluator(name).instruction().operands().len(), count, "{name}");
    }
}

#[test]
fn lane_numbers_wrap_at_32() {
    for lane in 32..100 {
        assert_eq!(warp::lanemask_eq(lane), 1 << (lane % 32));
        assert_eq!(Shuffle::Butterfly.source(lane, 1, 31), Some((lane % 32) ^ 1));
    }
}
