//! Cuts a failing kernel down to the statements that matter.

use std::cmp::Reverse;

use crate::case::Case;
use crate::kernels::{Blocks, Kernel};
use crate::reference::{self, Choices};
use crate::search;

/// The reference's buffers, if they are the same with the opposite schedule and other addresses.
pub(crate) fn only_result(case: &Case, blocks: Blocks) -> Result<Vec<Vec<u8>>, String> {
    let result = reference::run(case, Choices::default())?;
    let last_block_first = blocks != Blocks::Communicating;
    let other =
        reference::run(case, Choices { last_thread_first: true, last_block_first, padding: 1000 })?;
    search::compare(&other, &result).map_err(|error| format!("it has two results: {error}"))?;
    Ok(result)
}

/// `fails` is given only well-formed cases, each with its right result.
pub(crate) fn reduce(kernel: &Kernel, fails: impl Fn(&Case, &[Vec<u8>]) -> bool) -> Case {
    let lines: Vec<_> = kernel.case.ptx.split_inclusive('\n').collect();
    let case_of = |lines: &[&str]| Case { ptx: lines.concat(), ..kernel.case.clone() };
    // Uses go before their definitions, and a construct before its parts.
    let mut statements = kernel.statements.clone();
    statements.sort_by_key(|statement| (Reverse(statement.end), statement.start));
    // Single instructions go last, since only the reference then tells if the rest is sound.
    let is_instruction = |line: &str| line.ends_with(";\n") && !line.starts_with(['.', '{', 'L']);
    let instructions = (0..lines.len()).rev().filter(|&at| is_instruction(lines[at]));
    let instructions: Vec<_> = instructions.map(|at| at..at + 1).collect();
    let mut kept = lines;
    for statement in [&statements, &statements, &instructions, &instructions].into_iter().flatten()
    {
        let mut fewer = kept.clone();
        fewer[statement.clone()].fill("");
        let case = case_of(&fewer);
        if fewer != kept && only_result(&case, kernel.blocks).is_ok_and(|want| fails(&case, &want))
        {
            kept = fewer;
        }
    }
    case_of(&kept)
}

/// A kernel's text, headed by its launch.
pub(crate) fn listing(case: &Case) -> String {
    format!("// {}: {:?}\n{}", case.name, case.steps[0].launch, case.ptx)
}
