//! Binds the commonest ops to their loops once, so that running one takes no decision.

use std::sync::Arc;

use ptxmath::warp::Shuffle;

use super::{Code, Role};
use crate::ir::{Collective, Constant, Fence, Kind, MatrixOp, Op, Operation, Reg};

/// What an unguarded op comes to.
#[derive(Clone)]
pub(crate) enum Shortcut {
    /// It takes the plain step.
    None,
    Nothing,
    Loop(BoundLoop),
    /// Where whole warps take it, this op and so many after it do nothing.
    NothingInWholeWarps(usize),
    /// Where whole warps take it, each lane gets the value of the one at this power of two, by
    /// exclusive or. It stands for the `Receive` too.
    Butterfly {
        to: Reg,
        from: Reg,
        distance: u32,
    },
}

#[derive(Clone)]
pub(crate) struct BoundLoop {
    /// It has a warp loop.
    pub(crate) operation: Arc<Operation>,
    /// The last is repeated where the instruction has fewer.
    pub(crate) operands: [Reg; 4],
    /// 0 for a constant, of which one warp is read, and otherwise all ones.
    pub(crate) masks: [usize; 4],
    pub(crate) result: Reg,
}

pub(super) fn bind(code: &Code) -> Vec<Shortcut> {
    (0..code.ops.len())
        .map(|at| shortcut(&code.ops[at..], code).unwrap_or(Shortcut::None))
        .collect()
}

fn shortcut(ops: &[Op], code: &Code) -> Option<Shortcut> {
    let (op, role) = (&ops[0], |reg: Reg| code.columns[reg.index()].1);
    let constant = |at: usize| {
        let Role::Constant(Constant::Bits(bits)) = role(op.operands[at]) else { return None };
        Some(bits as u32)
    };
    let receives = || {
        let next = ops.get(1).filter(|next| matches!(next.kind, Kind::Receive))?;
        (next.guard.is_none() && constant(0)? == u32::MAX).then_some(&next.results[..])
    };
    if op.guard.is_some() {
        return None;
    }
    #[allow(clippy::wildcard_enum_match_arm, reason = "the plain step is right for any op")]
    match &op.kind {
        Kind::Eval(operation) => {
            let last = op.operands.len().checked_sub(1)?;
            let mut operands = [0, 1, 2, 3].map(|at| op.operands[last.min(at)]);
            if operation.warp_loop.as_ref()?.swaps_operands {
                operands.swap(0, 1);
            }
            let mask = |reg| if matches!(role(reg), Role::Constant(_)) { 0 } else { usize::MAX };
            let (operation, masks, result) = (operation.clone(), operands.map(mask), op.results[0]);
            Some(Shortcut::Loop(BoundLoop { operation, operands, masks, result }))
        }
        Kind::Fence(Fence::Memory(..)) => None,
        Kind::Fence(_) | Kind::Hint => Some(Shortcut::Nothing),
        Kind::Receive => op.results.is_empty().then_some(Shortcut::Nothing),
        Kind::Matrix(MatrixOp::RequireWarp) => Some(Shortcut::NothingInWholeWarps(0)),
        Kind::Arrive(Collective::WarpSync) => {
            receives()?.is_empty().then_some(Shortcut::NothingInWholeWarps(1))
        }
        Kind::Arrive(Collective::Shuffle(Shuffle::Butterfly)) => {
            let (&[to], distance) = (receives()?, constant(2)?) else { return None };
            (constant(3)? == 31 && distance < 32 && distance.is_power_of_two())
                .then_some(Shortcut::Butterfly { to, from: op.operands[1], distance })
        }
        _ => None,
    }
}
