//! The executor against the reference, on random kernels.

use std::iter::once;
use std::ops::Range;

use ptxmath_exec::{Control, Error, Memory, Module, Options};

use crate::case::{Case, Input};
use crate::kernels::{Blocks, generate};
use crate::reduce::{listing, only_result, reduce};
use crate::reference::{self, Choices};
use crate::search::{self, catching, on_all_cores};

/// Far more than any of the kernels needs, so that a wrong jump fails soon.
const STEP_BUDGET: u64 = 1 << 22;

fn launch(module: &Module, case: &Case, threads: usize) -> Result<Vec<Vec<u8>>, Error> {
    let (step, mut buffers, mut memory) = (&case.steps[0], case.buffers.clone(), Memory::new());
    let addresses: Vec<_> = buffers.iter_mut().map(|buffer| memory.map_mut(buffer)).collect();
    let argument = |input: &Input| match input {
        &Input::Pointer(buffer, 0) => addresses[buffer].into(),
        Input::Value(argument) => argument.clone(),
        _ => unreachable!("no random kernel has such an argument"),
    };
    let arguments: Vec<_> = step.inputs.iter().map(argument).collect();
    let control = Control::new().threads(threads).step_budget(STEP_BUDGET);
    module.kernel(&step.kernel)?.launch(step.launch, &arguments, &mut memory, control)?;
    Ok(buffers)
}

/// Runs a case with optimisation on and off, and on one host thread and several.
pub(crate) fn check(case: &Case, want: &[Vec<u8>]) -> Result<(), String> {
    let blocks: u32 = case.steps[0].launch.grid.iter().product();
    let several = (blocks > 1).then_some(2 + case.ptx.len() % 3);
    for optimise in [true, false] {
        let module = catching(|| Module::new(&case.ptx, Options::new().optimise(optimise)))?;
        for threads in once(1).chain(several) {
            catching(|| launch(&module, case, threads))
                .and_then(|got| search::compare(&got, want))
                .map_err(|error| format!("optimise {optimise}, {threads} host threads: {error}"))?;
        }
    }
    Ok(())
}

fn matches_the_reference(blocks: Blocks, seeds: Range<usize>) {
    let seeds = search::seeds(seeds);
    let failure = |seed| {
        let case = generate(blocks, seed).case;
        let want = reference::run(&case, Choices::default());
        let outcome = want.map_err(|error| format!("the reference fails: {error}"));
        Some((seed, outcome.and_then(|want| check(&case, &want)).err()?))
    };
    let failures: Vec<_> = on_all_cores(seeds.clone(), failure).into_iter().flatten().collect();
    let Some(&(first, _)) = failures.first() else { return };
    for (seed, error) in failures.iter().take(20) {
        let case = generate(blocks, *seed).case;
        let path = search::save(&format!("{}.ptx", case.name), listing(&case));
        eprintln!("seed {seed}: {error} ({})", path.display());
    }
    let reduced = reduce(&generate(blocks, first), |case, want| check(case, want).is_err());
    search::save(&format!("{} reduced.ptx", reduced.name), listing(&reduced));
    panic!(
        "{} of {} kernels fail. Seed {first}, reduced:\n{}",
        failures.len(),
        seeds.len(),
        listing(&reduced)
    );
}

#[test]
fn independent_blocks() {
    matches_the_reference(Blocks::Independent, 0..400);
}

#[test]
fn communicating_blocks() {
    matches_the_reference(Blocks::Communicating, 0..200);
}

#[test]
fn clustered_blocks() {
    matches_the_reference(Blocks::Clustered, 0..150);
}

#[test]
#[ignore = "slow"]
fn slow_clustered_blocks() {
    matches_the_reference(Blocks::Clustered, 0..10_000);
}

#[test]
#[ignore = "slow"]
fn slow_independent_blocks() {
    matches_the_reference(Blocks::Independent, 0..80_000);
}

#[test]
#[ignore = "slow"]
fn slow_communicating_blocks() {
    matches_the_reference(Blocks::Communicating, 0..20_000);
}

#[test]
fn no_kernel_depends_on_the_schedule_or_on_addresses() {
    for blocks in [Blocks::Independent, Blocks::Communicating, Blocks::Clustered] {
        on_all_cores(search::seeds(0..100), |seed| {
            let case = generate(blocks, seed).case;
            if let Err(error) = only_result(&case, blocks) {
                panic!(
                    "{error} ({})",
                    search::save(&format!("{}.ptx", case.name), listing(&case)).display()
                );
            }
        });
    }
}
