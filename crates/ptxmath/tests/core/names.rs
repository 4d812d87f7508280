//! Parsing and printing instructions.

use std::collections::HashSet;

use proptest::prelude::*;
use ptxmath::{ArchId, Evidence, Instruction, Type};

use crate::seeded;

fn parse(name: &str) -> Instruction {
    name.parse().unwrap()
}

#[test]
fn every_name_is_unique_and_parses_back() {
    let mut names = HashSet::new();
    for instruction in Instruction::all() {
        assert_eq!(parse(&instruction.to_string()), instruction);
        assert!(names.insert(instruction.to_string().to_lowercase()), "{instruction}");
    }
}

#[test]
fn names_as_people_type_them() {
    for (typed, name) in [
        ("EX2.Approx.F32", "ex2.approx.f32"),
        ("\u{feff} fma.ftz.rz.f32;\r\n", "fma.rz.ftz.f32"),
        ("max.nan.f32", "max.NaN.f32"),
        ("cvt.rn.relu.satfinite.e4m3x2.f32", "cvt.rn.satfinite.relu.e4m3x2.f32"),
        ("prmt.f4e.b32", "prmt.b32.f4e"),
        ("mad.cc.hi.u32", "mad.hi.cc.u32"),
    ] {
        assert_eq!(parse(typed).to_string(), name);
    }
    assert_eq!(format!("{:>9}|", parse("add.f32")), "  add.f32|");
}

#[test]
fn what_ptx_or_hopper_lacks_is_refused_by_name() {
    for name in [
        "",
        "ex2",
        "add.rn.rz.f32",
        "add..f32",
        "cvt.f16.f32",
        "cvt.sat.u32.u8",
        "add.f32x2",
        "fma.f32",
    ] {
        let message = name.parse::<Instruction>().unwrap_err().to_string();
        assert!(message.starts_with(&format!("`{name}` is not an instruction")), "{message}");
    }
    let message = "é".repeat(100_000).parse::<Instruction>().unwrap_err().to_string();
    assert!(message.contains("é...`") && message.len() < 200, "{message}");
}

#[test]
fn signatures_are_in_ptx_order() {
    use Type::*;
    for (name, operands, results) in [
        ("cvt.rn.f16.f32", &[F32][..], &[F16][..]),
        ("cvt.rn.bf16x2.f32", &[F32, F32], &[Bf16x2]),
        ("mad.wide.s32", &[S32, S32, S64], &[S64]),
        ("madc.hi.cc.u64", &[U64, U64, U64, Pred], &[U64, Pred]),
        ("setp.lt.and.f16x2", &[F16x2, F16x2, Pred], &[Pred, Pred]),
        ("shl.b64", &[B64, U32], &[B64]),
    ] {
        assert_eq!(
            (&*parse(name).operands(), &*parse(name).results()),
            (operands, results),
            "{name}"
        );
    }
}

#[test]
fn evidence_depends_on_the_architecture() {
    let tanh = parse("tanh.approx.f32");
    for (arch, want) in [
        ("70", Evidence::Unavailable),
        ("75", Evidence::Assumed),
        ("89", Evidence::Published),
        ("90a", Evidence::Measured),
    ] {
        let arch: ArchId = arch.parse().unwrap();
        assert_eq!(tanh.evidence(arch), want);
        assert_eq!(tanh.on(arch).is_err(), want == Evidence::Unavailable);
    }
}

fn words() -> Vec<String> {
    let names: Vec<_> = Instruction::all().map(|instruction| instruction.to_string()).collect();
    let words: std::collections::BTreeSet<_> =
        names.iter().flat_map(|name| name.split('.')).collect();
    words.into_iter().map(str::to_owned).collect()
}

proptest! {
    #![proptest_config(seeded(3000))]

    /// Whatever parses has exactly the words that were typed.
    #[test]
    fn word_salad(words in prop::collection::vec(prop::sample::select(words()), 1..10), junk in "\\PC{0,70}") {
        for length in 1..=words.len() {
            if let Ok(instruction) = words[..length].join(".").parse::<Instruction>() {
                let sorted = |name: String| {
                    let mut words: Vec<_> = name.to_lowercase().split('.').map(str::to_owned).collect();
                    words.sort();
                    words
                };
                prop_assert_eq!(sorted(instruction.to_string()), sorted(words[..length].join(".")));
            }
        }
        let name = format!("{junk}?");
        prop_assert!(name.parse::<Instruction>().is_err());
    }
}
