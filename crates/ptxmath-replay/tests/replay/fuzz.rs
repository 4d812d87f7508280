//! Random damage: to the file's bytes, and to the manifest of a file that is otherwise whole.

use fastrand::Rng;
use ptxmath_replay::{Capture, Options, Verdict};
use serde_json::{Value, json};

use crate::file::{File, TINY};
use crate::steps::of_every_kind;

/// A damaged file is refused, unless the damage is to something without meaning, such as a date.
fn damage_bytes(file: &[u8], seeds: std::ops::Range<u64>) {
    let digest = Capture::from_bytes(file.to_vec()).unwrap().listing().capture;
    for seed in seeds {
        let (mut random, mut file) = (Rng::with_seed(seed), file.to_vec());
        for _ in 0..random.usize(1..4) {
            // Half of it falls on the index, at the end.
            let start = if random.bool() { 0 } else { file.len().saturating_sub(400) };
            let at = random.usize(start..file.len());
            let end = (at + random.usize(1..9)).min(file.len());
            match random.u8(..5) {
                0 => file[at..end].fill(0xff),
                1 => file[at..end].fill(0),
                2 => drop(file.drain(at..end)),
                3 => file.insert(at, random.u8(..)),
                _ => file[at] ^= 1 << random.u8(..8),
            }
        }
        if let Ok(capture) = Capture::from_bytes(file) {
            assert_eq!(capture.listing().capture, digest, "seed {seed}");
        }
    }
}

fn pointers(value: &Value, path: String, all: &mut Vec<String>) {
    match value {
        Value::Array(items) => items
            .iter()
            .enumerate()
            .for_each(|(at, item)| pointers(item, format!("{path}/{at}"), all)),
        Value::Object(fields) => {
            fields.iter().for_each(|(name, field)| pointers(field, format!("{path}/{name}"), all))
        }
        _ => {}
    }
    all.push(path);
}

/// Mostly a value of the same kind, so that it gets past the parser.
fn mutate(value: &mut Value, other: Value, random: &mut Rng) {
    const DTYPES: [&str; 7] =
        ["uint8", "int32", "int64", "float16", "bfloat16", "float32", "complex128"];
    match value {
        _ if random.u8(..10) == 0 => *value = other,
        Value::Number(number) => {
            let (old, large) = (number.as_u64().unwrap_or(0), u64::MAX >> random.u8(..50));
            let choices = [
                0,
                1,
                random.u64(..9),
                old.wrapping_add(1),
                old / 2,
                old << 1,
                large,
                large / 2 + 1,
            ];
            *value = json!(random.choice(choices));
        }
        Value::String(_) => *value = json!(random.choice(DTYPES)),
        Value::Array(items) if !items.is_empty() => {
            match (random.usize(..items.len()), random.u8(..3)) {
                (at, 0) => drop(items.remove(at)),
                (at, 1) => items.push(items[at].clone()),
                (at, _) => items.swap(0, at),
            }
        }
        _ => *value = Value::Null,
    }
}

/// Returns how many files opened, and how many of those were found to differ.
fn damage_manifest(file: &File, seeds: std::ops::Range<u64>) -> (usize, usize) {
    let mut all = Vec::new();
    pointers(&file.manifest, String::new(), &mut all);
    let (mut opened, mut differing) = (0, 0);
    for seed in seeds {
        let (mut random, mut damaged) = (Rng::with_seed(seed), file.clone());
        for _ in 0..random.usize(1..4) {
            let other = file.manifest.pointer(random.choice(&all).unwrap()).unwrap().clone();
            if let Some(value) = damaged.manifest.pointer_mut(random.choice(&all).unwrap()) {
                mutate(value, other, &mut random);
            }
        }
        let Ok(capture) = damaged.open() else { continue };
        opened += 1;
        // A large grid is slow, and rightly so.
        let grid = |step: &Value| step.pointer("/op/launch/grid")?.as_array().cloned();
        let mut sizes =
            damaged.manifest["steps"].as_array().unwrap().iter().filter_map(grid).flatten();
        if sizes.any(|size| size.as_u64() > Some(1 << 10)) {
            continue;
        }
        let _ = (capture.listing(), capture.steps().count());
        let text = match capture.replay(&Options::new().threads(1).max_memory(16 << 20)) {
            Ok(report) => {
                differing += usize::from(report.verdict == Verdict::Differs);
                report.to_string()
            }
            Err(error) => error.to_string(),
        };
        assert!(text.chars().all(|c| c == '\n' || !c.is_control()), "seed {seed}");
    }
    (opened, differing)
}

#[test]
fn damaged_bytes_never_open_as_another_capture() {
    damage_bytes(&of_every_kind().bytes(), 0..3000);
    damage_bytes(&std::fs::read(TINY).unwrap(), 0..30);
}

#[test]
fn a_damaged_manifest_never_panics() {
    let (opened, differing) = damage_manifest(&of_every_kind(), 0..3000);
    assert!(opened > 200 && differing > 20, "{opened} opened, and {differing} differed");
}

#[test]
#[ignore = "takes a minute"]
fn slow_many_more_damaged_bytes() {
    damage_bytes(&of_every_kind().bytes(), 3000..100_000);
    damage_bytes(&std::fs::read(TINY).unwrap(), 30..2000);
}

#[test]
#[ignore = "takes a minute"]
fn slow_many_more_damaged_manifests() {
    damage_manifest(&of_every_kind(), 3000..50_000);
}

#[test]
#[ignore = "takes a minute"]
fn slow_damaged_manifests_of_real_kernels() {
    let (opened, differing) = damage_manifest(&File::tiny(), 0..500);
    assert!(opened > 50 && differing > 5, "{opened} opened, and {differing} differed");
}
