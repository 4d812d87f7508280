//! Finds the loops that do nothing but wait for memory to change.
//!
//! Such a loop polls, and carries no value from one round to the next. So if a whole round leaves
//! memory as it was, the next would be the same, and the thread can sleep until something writes.

use std::collections::HashSet;

use super::values::{Rules, Values, essential_ops};
use super::{Effort, order};
use crate::ir::{Body, Effect, Kind, Op, Reg, Special};

pub(super) fn mark(body: &mut Body, effort: &mut Effort) -> Result<(), String> {
    if !body.ops().any(|op| op.effect() == Effect::Ordered) {
        return Ok(());
    }
    // Without dead code, such as a back-off that only `nanosleep` reads.
    let mut values = Values::new(body, Rules { folds: |_| false, drops_loads: false });
    let essential = essential_ops(body, &mut values);
    let mut rest = &essential[..];
    let mut end = 0;
    let mut blocks = Vec::new();
    for block in &body.blocks {
        end += block.len();
        let count = rest.partition_point(|&(position, _)| position < end);
        blocks.extend(rest.split_off(..count));
    }
    let predecessors = order::predecessors(&body.blocks);
    for (header, entries) in predecessors.iter().enumerate() {
        // The blocks of a loop lie together.
        let Some(&last) = entries.iter().max().filter(|&&last| last >= header) else { continue };
        let span = header..=last;
        effort.spend(blocks[span.clone()].iter().map(|block| 1 + block.len() / 8).sum())?;
        let mut others = predecessors[header + 1..=last].iter().flatten();
        if others.all(|from| span.contains(from)) && only_waits(&blocks[span.clone()], &values) {
            for op in body.blocks[span].iter_mut().flatten() {
                if matches!(op.kind, Kind::Jump(target) if target == header) {
                    op.kind = Kind::Wait(header);
                }
            }
        }
    }
    Ok(())
}

fn only_waits(blocks: &[&[(usize, Op)]], values: &Values) -> bool {
    let ops = || blocks.iter().copied().flatten().map(|(_, op)| op);
    let can_repeat = |op: &Op| match op.effect() {
        Effect::None => !matches!(op.kind, Kind::Special(Special::ActiveMask)),
        Effect::Mark | Effect::Read | Effect::Ordered => true,
        Effect::Write | Effect::Synchronize => false,
        Effect::Control => !matches!(op.kind, Kind::Call(_)),
    };
    if !ops().all(can_repeat) || !ops().any(|op| op.effect() == Effect::Ordered) {
        return false;
    }
    let changing: HashSet<Reg> =
        ops().flat_map(|op| &op.results).copied().filter(|&reg| !values.is_single(reg)).collect();
    blocks.iter().all(|block| {
        let mut fresh = HashSet::new();
        block.iter().all(|(_, op)| {
            let carries = op.reads().any(|reg| changing.contains(&reg) && !fresh.contains(&reg));
            fresh.extend(op.results.iter().copied().filter(|_| op.guard.is_none()));
            !carries
        })
    })
}
