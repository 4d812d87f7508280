//! Reciprocals that ptxas does by algebra: `1 / (1 / x)` is `x`, and `1 / 2^x` is `2^-x`.
//! It sees both only between bare uses of the unit, which are the `.ftz` forms.

use std::collections::HashMap;

use ptxmath::Type;
use ptxmath::approx::Function;

use super::{Pass, View, seen_at};
use crate::ir::{Kind, Op, Opcode, Reg};

fn is_bare(op: &Op, function: Function) -> bool {
    op.operation().is_some_and(|operation| {
        operation.opcode == Opcode::Function(function)
            && operation.is_approximate()
            && operation.ftz
            && operation.result == Type::F32
    })
}

/// Says whether the body may have changed.
pub(super) fn run(pass: &mut Pass, view: &View) -> bool {
    if !view.iter().any(|(_, op)| is_bare(op, Function::Rcp)) {
        return false;
    }
    let mut uses = vec![0usize; pass.body.registers.len()];
    view.iter().flat_map(|(_, op)| op.reads()).for_each(|reg| uses[reg.index()] += 1);
    // The operands that gave these results.
    let (mut reciprocals, mut powers): (HashMap<Reg, Reg>, HashMap<Reg, Reg>) = Default::default();
    pass.rebuild(|pass, position, original| {
        let is_candidate = |op: &&Op| is_bare(op, Function::Rcp) || is_bare(op, Function::Ex2);
        let Some(mut op) = seen_at(view, position).filter(is_candidate).cloned() else {
            return pass.ops.push(original);
        };
        if is_bare(&op, Function::Rcp) {
            if let Some(&x) = reciprocals.get(&op.operands[0]) {
                pass.note("ptxas takes the reciprocal of a reciprocal to be the number itself");
                (op.kind, op.operands) = (Kind::Move, vec![x]);
            } else if let Some(&x) = powers.get(&op.operands[0]) {
                pass.note("ptxas turns the reciprocal of `ex2` into `ex2` of the negated argument");
                let negated = pass.compute("neg.f32", &[x]);
                (op.kind, op.operands) = (pass.eval("ex2.approx.ftz.f32"), vec![negated]);
            }
        }
        let result = op.results[0];
        if pass.values.is_single(result) {
            if is_bare(&op, Function::Rcp) {
                reciprocals.insert(result, pass.snapshot(op.operands[0]));
            } else if is_bare(&op, Function::Ex2) && uses[result.index()] == 1 {
                powers.insert(result, pass.snapshot(op.operands[0]));
            }
        }
        pass.ops.push(op);
    });
    true
}
