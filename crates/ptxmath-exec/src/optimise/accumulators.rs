//! Lets tensor-core instructions put off their arithmetic until the sums are needed.
//!
//! One instruction is too small a product: moving its accumulator to and from the core takes longer
//! than multiplying. An `Accumulate` only keeps its factors, and the `Settle` that is put before any
//! other mention of the accumulator computes a whole chain along K.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::ir::{Body, Kind, MatrixOp, Multiply, Op, Reg};

/// The multiply that an op is, if it can be put off.
fn deferrable(op: &Op) -> Option<&Arc<Multiply>> {
    let Kind::Matrix(MatrixOp::Multiply(multiply)) = &op.kind else { return None };
    let is_distinct = (0..op.results.len()).all(|at| !op.results[..at].contains(&op.results[at]));
    (op.guard.is_none() && is_distinct && multiply.can_be_deferred()).then_some(multiply)
}

pub(super) fn defer_multiplies(body: &mut Body) {
    if !body.ops().any(|op| deferrable(op).is_some()) {
        return;
    }
    accumulate_in_place(body);
    let owners = number_accumulators(body);
    for ops in &mut body.blocks {
        *ops = with_settles(std::mem::take(ops), &owners);
    }
}

/// Where one multiply's result is only the next one's C, has both write the same registers.
fn accumulate_in_place(body: &mut Body) {
    let mut mentions = vec![0u32; body.registers.len()];
    for reg in body.ops().flat_map(Op::mentions).chain(body.unset.iter().copied()) {
        mentions[reg.index()] += 1;
    }
    for ops in &mut body.blocks {
        let mut next_mention = FxHashMap::<Reg, usize>::default();
        for at in (0..ops.len()).rev() {
            let results = &ops[at].results;
            let next = deferrable(&ops[at]).and_then(|_| next_mention.get(&results[0]).copied());
            if let Some(next) = next
                && deferrable(&ops[next]).is_some()
                && ops[next].operands.starts_with(results)
                && ops[next].results.len() == results.len()
                && results.iter().all(|reg| mentions[reg.index()] == 2)
                && ops[next]
                    .results
                    .iter()
                    .all(|reg| next_mention[reg] == next && !ops[next].operands.contains(reg))
            {
                let shared = ops[next].results.clone();
                ops[next].operands[..shared.len()].copy_from_slice(&shared);
                ops[at].results = shared;
            }
            next_mention.extend(ops[at].mentions().map(|reg| (reg, at)));
        }
    }
}

/// Turns multiplies into `Accumulate`s. Gives the accumulator that each register is part of.
/// No register is in two, and each is written by one form of instruction.
fn number_accumulators(body: &mut Body) -> FxHashMap<Reg, usize> {
    let (mut owners, mut all) = (FxHashMap::default(), Vec::<(Arc<Multiply>, Vec<Reg>)>::new());
    for op in body.blocks.iter_mut().flatten() {
        let Some(multiply) = deferrable(op).cloned() else { continue };
        let d = &op.results;
        let others = op.operands.strip_prefix(&d[..]).unwrap_or(&op.operands);
        if d.iter().any(|reg| others.contains(reg)) {
            continue;
        }
        let accumulator = match d.iter().find_map(|reg| owners.get(reg).copied()) {
            None => {
                owners.extend(d.iter().map(|&reg| (reg, all.len())));
                all.push((multiply.clone(), d.clone()));
                all.len() - 1
            }
            Some(known) if Arc::ptr_eq(&all[known].0, &multiply) && all[known].1 == *d => known,
            Some(_) => continue,
        };
        op.kind = Kind::Matrix(MatrixOp::Accumulate { multiply, accumulator });
    }
    owners
}

/// Sums are settled before a call or a return too, so they always belong to the frame at hand.
fn with_settles(ops: Vec<Op>, owners: &FxHashMap<Reg, usize>) -> Vec<Op> {
    let mut settled = Vec::with_capacity(ops.len());
    // Those that may be pending, which at the start of a block is any.
    let mut pending: Option<Vec<usize>> = None;
    for op in ops {
        let own = op.accumulator();
        let is_pending = |accumulator: usize| {
            Some(accumulator) != own
                && pending.as_ref().is_none_or(|pending| pending.contains(&accumulator))
        };
        let needs_sums = if matches!(op.kind, Kind::Call(_) | Kind::Return) {
            pending.as_ref().is_none_or(|some| !some.is_empty())
        } else {
            op.mentions().filter_map(|reg| owners.get(&reg).copied()).any(is_pending)
        };
        if needs_sums {
            settled.push(Op::new(Kind::Matrix(MatrixOp::Settle), vec![], vec![], op.line));
            pending = Some(Vec::new());
        }
        if let (Some(pending), Some(own)) = (&mut pending, own)
            && !pending.contains(&own)
        {
            pending.push(own);
        }
        settled.push(op);
    }
    settled
}
