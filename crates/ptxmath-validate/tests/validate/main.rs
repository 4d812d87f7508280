//! The model against the embedded recordings, the recording format, and the harness.

mod harness;
mod matrix;
mod model;
mod recording;
mod warp;

use ptxmath::{ArchId, Instruction};
use ptxmath_validate::{Outcome, Verdict};

fn instructions(names: &[&str]) -> Vec<Instruction> {
    names.iter().map(|name| name.parse().unwrap()).collect()
}

fn available_on(arch: ArchId) -> Vec<Instruction> {
    Instruction::all().filter(|instruction| instruction.on(arch).is_ok()).collect()
}

#[track_caller]
fn assert_all(outcomes: &[Outcome], verdict: Verdict) {
    let others: Vec<_> = outcomes.iter().filter(|outcome| outcome.verdict != verdict).collect();
    assert!(
        !outcomes.is_empty() && others.is_empty(),
        "{} others, first {:#?}",
        others.len(),
        others.first()
    );
}
