//! Notes the lines that the rules leave alone but ptxas might not, because it also unrolls loops,
//! keeps local variables in registers, and merges changes of sign into other instructions.

use std::collections::{HashMap, HashSet};

use ptxmath::Type;
use ptxmath::approx::Function;

use super::products::{is_product, is_sum};
use super::{Pass, View};
use crate::ir::{Kind, Op, Opcode, Reg, Space};

/// Where a value can be.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Holder {
    Register(Reg),
    Frame(u32),
    /// All local memory that is reached through addresses.
    Local,
}

/// How an op treats values.
struct Transfer {
    from: Vec<Holder>,
    to: Vec<Holder>,
    /// It passes them on, at most with another sign.
    only_moves: bool,
    /// It brings in a value that ptxas cannot know.
    is_input: bool,
}

fn transfer(op: &Op) -> Transfer {
    use Kind::*;
    let registers = |regs: &[Reg]| regs.iter().copied().map(Holder::Register).collect();
    let (from, to) = (registers(&op.operands), registers(&op.results));
    let (from, to, only_moves, is_input) = match op.kind {
        Eval(ref operation) => {
            let only_moves = matches!(operation.opcode, Opcode::Neg | Opcode::Abs | Opcode::Select);
            (from, to, only_moves, false)
        }
        Move | Pack | Unpack => (from, to, true, false),
        LoadFrame(offset, _) => (vec![Holder::Frame(offset)], to, true, true),
        StoreFrame(offset, _) => (from, vec![Holder::Frame(offset)], true, false),
        Load(access) if access.space == Space::Local => (vec![Holder::Local], to, true, true),
        Store(access) if access.space == Space::Local => (from, vec![Holder::Local], true, false),
        Load(_) | Atomic(..) | Special(_) | Stack(_) | Receive => (from, to, false, true),
        Clock | Matrix(_) | Copy(_) | Mbarrier(..) | ClusterBarrier(_) | Service(_) => {
            (from, to, false, true)
        }
        DivisionScale { .. }
        | Hint
        | Mark(_)
        | FrameAddress(_)
        | Store(_)
        | Fence(_)
        | Arrive(_)
        | Jump(_)
        | Wait(_)
        | Switch(_)
        | Call(_)
        | Return
        | Exit
        | Trap(_) => (from, to, false, false),
    };
    Transfer { from, to, only_moves, is_input }
}

/// What the `sources` write, and everything that the `carriers` pass it on to.
fn spread(
    view: &View,
    sources: impl Fn(&Op, &Transfer) -> bool,
    carriers: impl Fn(&Transfer) -> bool,
) -> HashSet<Holder> {
    let (mut pending, mut onward) = (Vec::new(), HashMap::<Holder, Vec<Holder>>::new());
    for (_, op) in view {
        let transfer = transfer(op);
        if sources(op, &transfer) {
            pending.extend(transfer.to);
        } else if carriers(&transfer) {
            for holder in transfer.from {
                onward.entry(holder).or_default().extend(&transfer.to);
            }
        }
    }
    let mut reached = HashSet::new();
    while let Some(holder) = pending.pop() {
        reached.insert(holder);
        pending.extend(onward.remove(&holder).unwrap_or_default());
    }
    reached
}

pub(super) fn note(pass: &mut Pass, view: &View) {
    let makes_product =
        |op: &Op, _: &Transfer| op.operation().is_some_and(|operation| is_product(operation));
    let products = spread(view, makes_product, |transfer| transfer.only_moves);
    let unknown = spread(view, |_, transfer| transfer.is_input, |_| true);
    let ops = || view.iter().map(|(_, op)| op);
    let is_selection = |op: &&Op| matches!(op.kind, Kind::Move) || op.has_opcode(Opcode::Select);
    let selected: HashSet<Reg> = ops().filter(is_selection).flat_map(Op::reads).collect();
    for op in ops() {
        let (Some(operation), Some(&last)) = (op.operation(), op.operands.last()) else { continue };
        pass.line = op.line;
        let takes_product =
            op.operands.iter().any(|&reg| products.contains(&Holder::Register(reg)));
        if pass.fmad && is_sum(operation) && takes_product {
            pass.note("ptxas is free to fuse a multiply into this, and by our rules does not");
        }
        let changes_sign = matches!(operation.opcode, Opcode::Neg | Opcode::Abs)
            && operation.result == Type::F32
            && !operation.ftz;
        let result = op.results[0];
        if changes_sign && (selected.contains(&result) || !pass.values.is_single(result)) {
            pass.note("ptxas may merge this into a selection, which changes the bits of a NaN");
        }
        let can_fold = operation.is_approximate()
            && operation.result == Type::F32
            && operation.opcode != Opcode::Function(Function::Tanh);
        if can_fold && !unknown.contains(&Holder::Register(last)) {
            pass.note("this operand depends on no input: ptxas may find it constant, and by our rules does not");
        }
    }
}
