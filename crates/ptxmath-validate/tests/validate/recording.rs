//! The recording format.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use ptxmath::DEFAULT_ARCH;
use ptxmath_validate::{Depth, Recording, Validation, Verdict};

use crate::instructions;

/// Cut from an H200's recording. Every later release must open this text as it is.
const VERSION_1: &str = include_str!("version-1.json");

fn verdicts(text: &str) -> Vec<Verdict> {
    let names = instructions(&["ex2.approx.f16", "fma.rm.f64", "ex2.approx.f32", "add.f32"]);
    let validation = Validation::new(names).with_depth(Depth::Quick);
    let outcomes = validation.against_recordings(&[text.parse().unwrap()], DEFAULT_ARCH).unwrap();
    outcomes.iter().map(|outcome| outcome.verdict).collect()
}

fn refusal(text: &str) -> String {
    text.parse::<Recording>().unwrap_err().to_string()
}

const INTACT: [Verdict; 4] = [Verdict::Pass, Verdict::Pass, Verdict::Pass, Verdict::Unrecorded];

#[test]
fn version_1_opens_and_passes() {
    assert_eq!(verdicts(VERSION_1), INTACT);
    assert_eq!(VERSION_1.parse::<Recording>().unwrap().to_json(), VERSION_1);
}

#[test]
fn as_an_editor_might_save_it() {
    let value: serde_json::Value = serde_json::from_str(VERSION_1).unwrap();
    let saved = format!("\u{feff}{value:#}\n\n")
        .replace('\n', "\r\n")
        .replace("ex2.approx.f16", "EX2.APPROX.F16");
    assert_eq!(verdicts(&saved), INTACT);
}

#[test]
fn one_altered_digest_fails() {
    for (place, name) in
        ["ex2.approx.f16\":{\"all", "quick", "ex2.approx.f32\":{\"all"].into_iter().enumerate()
    {
        let digit = VERSION_1.find(name).unwrap() + name.len() + 3;
        let mut altered = VERSION_1.to_owned();
        altered
            .replace_range(digit..=digit, if &VERSION_1[digit..=digit] == "0" { "1" } else { "0" });
        let mut want = INTACT;
        want[place] = Verdict::Mismatch;
        assert_eq!(verdicts(&altered), want);
    }
}

#[test]
fn damage_is_named() {
    for length in (0..VERSION_1.len() - 1).step_by(7) {
        assert!(refusal(&VERSION_1[..length]).contains("truncated"), "cut at {length}");
    }
    let space = VERSION_1.rfind(' ').unwrap();
    let without = |count: usize| [&VERSION_1[..space], &VERSION_1[space + count..]].concat();
    assert!(refusal(&without(17)).contains("ex2.approx.f32 has 255 digests, not 256"));
    assert!(refusal(&without(3)).contains("is not a digest of 16 hexadecimal digits"));
    assert!(
        refusal(&VERSION_1.replace("\"version\":1", "\"version\":2"))
            .contains("version 2, which needs a newer")
    );
    assert!(
        refusal(&VERSION_1.replace("ptxmath-recording", "other")).contains("its format is `other`")
    );
    assert!(refusal(&VERSION_1.replace("[\"sm_90\"]", "[]")).contains("names no architecture"));
    assert!(refusal(&VERSION_1.replace("\"gpu\"", "\"card\"")).contains("needs either `gpu`"));
    assert!(refusal(&" ".repeat(Recording::MAX_BYTES + 1)).contains("longer than 16 MiB"));
}

#[test]
fn an_instruction_of_a_later_release_is_kept() {
    let later = VERSION_1.replace("fma.rm.f64", "fma.rs.f128");
    assert_eq!(later.parse::<Recording>().unwrap().to_json(), later);
}

proptest! {
    #![proptest_config(Config { cases: 1500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    /// Whatever still opens after an edit can be used, and written back without loss.
    #[test]
    fn edits_never_panic(
        at in prop_oneof![0..300usize, VERSION_1.len() - 120..VERSION_1.len() - 8],
        removed in 0..8usize,
        inserted in "[\\[\\]{}\",:0-9a-f ]{0,3}|\\PC{0,2}|all|upper_words|null",
    ) {
        let edited = [&VERSION_1[..at], &inserted, &VERSION_1[at + removed..]].concat();
        if let Ok(recording) = edited.parse::<Recording>() {
            prop_assert_eq!(&recording.to_json().parse::<Recording>().unwrap(), &recording);
            let validation = Validation::new(instructions(&["fma.rm.f64"])).with_depth(Depth::Quick);
            prop_assert!(validation.against_recordings(&[recording], DEFAULT_ARCH).is_ok());
        }
    }
}
