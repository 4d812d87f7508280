//! Notes the lines that the rules leave alone but ptxas might not, because it also unrolls loops,
//! keeps local variables in registers, and merges changes of sign into other instructions.

use std::collections::{HashMap, HashSet};

use ptxmath::Type;

use super::Pass;
use super::products::{is_product, is_sum};
use crate::ir::{Kind, Op, Reg, Space};

/// Where a value can be.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Holder {
    Register(Reg),
    Frame(u32),
    /// All local memory that is reached through addresses.
    Local,
}

/// What an op reads and writes.
fn holders(op: &Op) -> (Vec<Holder>, Vec<Holder>) {
    let registers = |regs: &[Reg]| regs.iter().copied().map(Holder::Register).collect();
    let (operands, results) = (registers(&op.operands), registers(&op.results));
    match op.kind {
        Kind::LoadFrame(offset, _) => (vec![Holder::Frame(offset)], results),
        Kind::StoreFrame(offset, _) => (operands, vec![Holder::Frame(offset)]),
        Kind::Load(access) if access.space == Space::Local => (vec![Holder::Local], results),
        Kind::Store(access) if access.space == Space::Local => (operands, vec![Holder::Local]),
        _ => (operands, results),
    }
}

/// What the `sources` write, and everything that the `carriers` pass it on to.
fn spread(
    blocks: &[Vec<Op>],
    sources: impl Fn(&Op) -> bool,
    carriers: impl Fn(&Op) -> bool,
) -> HashSet<Holder> {
    let (mut pending, mut onward) = (Vec::new(), HashMap::<Holder, Vec<Holder>>::new());
    for op in blocks.iter().flatten() {
        let (from, to) = holders(op);
        if sources(op) {
            pending.extend(to);
        } else if carriers(op) {
            from.into_iter().for_each(|holder| onward.entry(holder).or_default().extend(&to));
        }
    }
    let mut reached = HashSet::new();
    while let Some(holder) = pending.pop() {
        reached.insert(holder);
        pending.extend(onward.remove(&holder).unwrap_or_default());
    }
    reached
}

fn only_moves(op: &Op) -> bool {
    match &op.kind {
        Kind::Eval(operation) => ["neg", "abs", "selp"].contains(&operation.mnemonic()),
        Kind::Load(access) | Kind::Store(access) => access.space == Space::Local,
        kind => matches!(
            kind,
            Kind::Move | Kind::Pack | Kind::Unpack | Kind::LoadFrame(..) | Kind::StoreFrame(..)
        ),
    }
}

pub(super) fn note(pass: &mut Pass, blocks: &[Vec<Op>]) {
    let products = spread(
        blocks,
        |op| op.operation().is_some_and(|operation| is_product(operation)),
        only_moves,
    );
    let is_input = |op: &Op| {
        matches!(
            op.kind,
            Kind::Load(_)
                | Kind::LoadFrame(..)
                | Kind::Atomic(..)
                | Kind::Special(_)
                | Kind::Resume
        )
    };
    let unknown = spread(blocks, is_input, |_| true);
    let is_selection = |op: &&Op| {
        matches!(op.kind, Kind::Move)
            || op.operation().is_some_and(|operation| operation.mnemonic() == "selp")
    };
    let selected: HashSet<Reg> =
        blocks.iter().flatten().filter(is_selection).flat_map(Op::reads).collect();
    for op in blocks.iter().flatten() {
        let (Some(operation), Some(&last)) = (op.operation(), op.operands.last()) else { continue };
        pass.line = op.line;
        let takes_product =
            op.operands.iter().any(|&reg| products.contains(&Holder::Register(reg)));
        if pass.fmad && is_sum(operation) && takes_product {
            pass.note("ptxas is free to fuse a multiply into this, and by our rules does not");
        }
        let changes_sign = matches!(&*operation.spelling, "neg.f32" | "abs.f32");
        if changes_sign && (selected.contains(&op.results[0]) || !pass.is_value(op.results[0])) {
            pass.note("ptxas may merge this into a selection, which changes the bits of a NaN");
        }
        let can_fold = operation.instruction.is_approximate()
            && operation.result() == Type::F32
            && operation.mnemonic() != "tanh";
        if can_fold && !unknown.contains(&Holder::Register(last)) {
            pass.note("this operand depends on no input: ptxas may find it constant, and by our rules does not");
        }
    }
}
