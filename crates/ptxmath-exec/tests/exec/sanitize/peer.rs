//! The sanitizer against NVIDIA's compute-sanitizer, on the mutants and the planted bugs.
//!
//! `mutants.tsv` has our verdict on each mutant, which `PTXMATH_BLESS=1` renews.
//! `compute_sanitizer.tsv` has how many lines of errors each of its tools printed for a kernel.
//! To record it, set `PTXMATH_EXPORT` to a folder, and give that to `corpus/compute_sanitizer.py`.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;
use std::{env, fs};

use ptxmath_exec::Address;
use rayon::prelude::*;
use serde_json::{Value, json};

use super::mutants::{Mutant, Original, originals};
use super::planted;
use crate::case::Case;
use crate::random;

const VERDICTS: &str = include_str!("mutants.tsv");
const RECORDING: &str = include_str!("../../recordings/compute_sanitizer.tsv");
const TOOLS: [&str; 4] = ["racecheck", "synccheck", "initcheck", "memcheck"];
/// What these do on a GPU is undefined, and may be to wait for ever.
const MAY_HANG: [&str; 2] =
    ["a warp that splits over two barriers", "a shuffle that named lanes go round"];

fn rows(table: &'static str) -> impl Iterator<Item = Vec<&'static str>> {
    table.lines().filter(|line| !line.starts_with('#')).map(|line| line.split('\t').collect())
}

fn verdict_of(mutant: &str) -> &'static str {
    static ALL: LazyLock<BTreeMap<&str, &str>> =
        LazyLock::new(|| rows(VERDICTS).map(|row| (row[0], row[2])).collect());
    ALL.get(mutant).unwrap_or_else(|| panic!("{mutant} has no verdict"))
}

/// The errors of each tool on each kernel.
fn recording() -> BTreeMap<(&'static str, &'static str), u32> {
    assert!(RECORDING.starts_with("# ptxmath-exec recording, version 1"));
    rows(RECORDING).map(|row| ((row[0], row[1]), row[2].parse().unwrap())).collect()
}

fn all_mutants(originals: &[Original]) -> Vec<Mutant<'_>> {
    originals.iter().flat_map(Original::mutants).collect()
}

#[test]
fn the_docs_tabulate_what_each_tool_finds() {
    let (recording, page) = (recording(), include_str!("../../../../../docs/sanitize.md"));
    let planted = planted::all();
    for alike in planted.chunk_by(|a, b| a.kind == b.kind) {
        let found = |case: &Case, tool| recording.get(&(&case.name, tool)).is_some_and(|&n| n > 0);
        let counts = TOOLS.map(|tool| alike.iter().filter(|it| found(&it.bug, tool)).count());
        let (kind, count) = (alike[0].kind, alike.len());
        let row = format!("| `{kind}` | {count} | {} |", counts.map(|n| n.to_string()).join(" | "));
        assert!(page.contains(&row), "{row}");
        assert!(!alike.iter().any(|it| TOOLS.iter().any(|tool| found(&it.twin, tool))));
    }
}

mod needs_toolkit {
    use super::*;

    /// One in `stride` is run again. The others' verdicts are taken from the table.
    fn check_mutants(stride: usize) {
        let (originals, recording) = (originals(), recording());
        env::var_os("PTXMATH_EXPORT").inspect(|folder| export(&originals, Path::new(folder)));
        let mutants = all_mutants(&originals);
        assert_eq!(mutants.len(), rows(VERDICTS).count());
        let mut failures: Vec<String> = (mutants.par_iter().step_by(stride))
            .map(|mutant| (mutant.name(), mutant.verdict()))
            .filter(|(name, verdict)| verdict_of(name) != verdict)
            .map(|(name, verdict)| format!("{name} is now {verdict}"))
            .collect();
        let mut reported = 0;
        for mutant in &mutants {
            let errors = |name: &str| recording.get(&(name, "racecheck")).copied();
            let (name, before) = (mutant.name(), errors(&mutant.original.case.name));
            if before.is_some() && errors(&name) > before {
                reported += 1;
                let verdict = verdict_of(&name);
                // Strict checking reports the harmless ones.
                let is_missed = verdict.starts_with("passes") && verdict != "passes: harmless";
                failures.extend(is_missed.then(|| format!("{name} {verdict}")));
            }
        }
        assert!(reported > 0 && failures.is_empty(), "{failures:#?}");
    }

    #[test]
    #[ignore = "needs `cargo xtask corpus`"]
    fn every_mutant_that_compute_sanitizer_reports_is_reported() {
        check_mutants(31);
    }

    #[test]
    #[ignore = "slow, and needs `cargo xtask corpus`"]
    fn slow_every_mutant_has_its_verdict() {
        if env::var_os("PTXMATH_BLESS").is_none() {
            return check_mutants(1);
        }
        let originals = originals();
        let row = |it: &Mutant| format!("{}\t{}\t{}\n", it.name(), it.opcode(), it.verdict());
        let rows: String = all_mutants(&originals).par_iter().map(row).collect();
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/exec/sanitize/mutants.tsv");
        let heading = "# Written by `PTXMATH_BLESS=1`; see peer.rs. A kernel, a PTX line and what became of it.\n";
        fs::write(path, heading.to_owned() + &rows).unwrap();
    }
}

/// A launch for `compute_sanitizer.py`, whose buffers are files in `folder`, with its variants.
fn describe(case: &Case, variants: &[Case], tools: &[&str], folder: &Path) -> Value {
    let file = |bytes: &Vec<u8>| {
        let name = format!("{:016x}.bin", random::digest([&bytes[..]].into_iter()));
        fs::write(folder.join(&name), bytes).unwrap();
        name
    };
    let variant = |variant: &Case| {
        let lines = variant.ptx.lines().zip(case.ptx.lines()).enumerate();
        let changed = lines.filter(|(_, (new, old))| new != old).map(|(at, (new, _))| (at, new));
        let passes = verdict_of(&variant.name).starts_with("passes");
        json!({"name": variant.name, "lines": Vec::from_iter(changed), "is_urgent": passes})
    };
    let (step, module) = (&case.steps[0], case.ptx.parse().unwrap());
    let (kernel, arguments) = step.prepare(&module, |at| Address::of_buffer(at).bits()).unwrap();
    json!({
        "name": case.name, "ptx": case.ptx, "kernel": kernel.name(), "arguments": arguments,
        "grid": step.launch.grid, "block": step.launch.block, "cluster": step.launch.cluster,
        "shared": step.launch.shared_bytes, "buffers": Vec::from_iter(case.buffers.iter().map(file)),
        "tools": tools, "variants": Vec::from_iter(variants.iter().map(variant)),
    })
}

/// Writes the planted bugs, and those mutants that end here and cannot hang on a GPU.
fn export(originals: &[Original], folder: &Path) {
    let safe = planted::all().into_iter().filter(|it| !MAY_HANG.contains(&it.bug.name.as_str()));
    let planted = safe.flat_map(|planted| [planted.bug, planted.twin]);
    let mut launches: Vec<_> = planted.map(|case| describe(&case, &[], &TOOLS, folder)).collect();
    for original in originals.iter().filter(|original| original.is_safe_on_gpu) {
        let ends = |mutant: &Mutant| {
            let (verdict, hazards) =
                (verdict_of(&mutant.name()), ["race", "async", "uninitialised"]);
            verdict.starts_with("passes") || verdict.split(' ').all(|word| hazards.contains(&word))
        };
        let mutants: Vec<_> =
            original.mutants().into_iter().filter(ends).map(|it| it.case()).collect();
        launches.push(describe(&original.case, &mutants, &TOOLS[..1], folder));
    }
    fs::write(folder.join("launches.json"), Value::from(launches).to_string()).unwrap();
}
