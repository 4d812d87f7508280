//! Reciprocals that ptxas does by algebra: `1 / (1 / x)` is `x`, and `1 / 2^x` is `2^-x`.
//! It sees both only between bare uses of the unit, which are the `.ftz` forms.

use std::collections::HashMap;

use super::Pass;
use crate::ir::{Kind, Op, Reg};

fn is_bare(op: &Op, mnemonic: &str) -> bool {
    op.operation().is_some_and(|operation| {
        operation.mnemonic() == mnemonic
            && ["approx", "ftz", "f32"].iter().all(|word| operation.has(word))
    })
}

/// Says whether anything changed.
pub(super) fn run(pass: &mut Pass, blocks: &mut [Vec<Op>]) -> bool {
    let mut uses = vec![0usize; pass.registers.len()];
    blocks.iter().flatten().flat_map(Op::reads).for_each(|reg| uses[reg.index()] += 1);
    // The operands that gave these results.
    let (mut reciprocals, mut powers): (HashMap<Reg, Reg>, HashMap<Reg, Reg>) = Default::default();
    let mut changed = false;
    pass.rebuild(blocks, |pass, _, mut op| {
        if is_bare(&op, "rcp") {
            if let Some(&x) = reciprocals.get(&op.operands[0]) {
                pass.note("ptxas takes the reciprocal of a reciprocal to be the number itself");
                (op.kind, op.operands, changed) = (Kind::Move, vec![x], true);
            } else if let Some(&x) = powers.get(&op.operands[0]) {
                pass.note("ptxas turns the reciprocal of `ex2` into `ex2` of the negated argument");
                let negated = pass.compute("neg.f32", &[x]);
                (op.kind, op.operands, changed) =
                    (pass.eval("ex2.approx.ftz.f32"), vec![negated], true);
            }
        }
        if let [result] = op.results[..]
            && pass.is_value(result)
        {
            if is_bare(&op, "rcp") {
                reciprocals.insert(result, pass.snapshot(op.operands[0]));
            } else if is_bare(&op, "ex2") && uses[result.index()] == 1 {
                powers.insert(result, pass.snapshot(op.operands[0]));
            }
        }
        pass.ops.push(op);
    });
    changed
}
