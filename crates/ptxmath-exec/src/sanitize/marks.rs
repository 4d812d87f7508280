//! Marks each use of a register that a `wgmma` works on, while registers are still the PTX's own.

use rustc_hash::FxHashSet;

use crate::ir::{Body, Factor, Kind, Mark, MatrixOp, Op, Opcode, Reg, RegisterUse};

/// The registers that a `wgmma` keeps reading, besides its accumulators.
fn fragments(op: &Op) -> Option<&[Reg]> {
    let Kind::Matrix(MatrixOp::Multiply(multiply)) = &op.kind else { return None };
    let count = if let Factor::Registers(a) = &multiply.a { a.registers } else { 0 };
    (multiply.warps > 1).then(|| &op.operands[multiply.c.registers..][..count])
}

pub(crate) fn mark_registers(body: &mut Body) {
    let of_multiplies = body.ops().filter_map(|op| Some(fragments(op)?.iter().chain(&op.results)));
    let mut watched: FxHashSet<Reg> = of_multiplies.flatten().copied().collect();
    watched.retain(|&reg| body.registers.constant(reg).is_none());
    if watched.is_empty() {
        return;
    }
    // Compilers copy accumulators that are in flight, and ptxas gives both the same register.
    let is_move = |op: &Op| matches!(op.kind, Kind::Move | Kind::Pack | Kind::Unpack);
    let mut count = 0;
    while std::mem::replace(&mut count, watched.len()) < count {
        for op in body.ops().filter(|op| is_move(op)) {
            if op.operands.iter().any(|reg| watched.contains(reg)) {
                watched.extend(&op.results);
            }
        }
    }
    let among = |regs: &[Reg]| -> Vec<Reg> {
        regs.iter().copied().filter(|reg| watched.contains(reg)).collect()
    };
    for block in &mut body.blocks {
        for op in std::mem::take(block) {
            let (reads, writes) = (among(&op.operands), among(&op.results));
            let used = match fragments(&op) {
                Some(fragments) => Some(RegisterUse::Multiply {
                    accumulators: writes,
                    fragments: among(fragments),
                }),
                _ if is_move(&op) && !reads.is_empty() => {
                    Some(RegisterUse::Move { to: writes, from: reads })
                }
                _ if reads.is_empty() && writes.is_empty() => None,
                _ => Some(RegisterUse::Other { reads, writes, is_sum: op.has_opcode(Opcode::Add) }),
            };
            // A guard on the mark would keep its predicate alive, where ptxas may not.
            let mark = |used| {
                Op::new(Kind::Mark(Mark::Registers(Box::new(used))), vec![], vec![], op.line)
            };
            block.extend(used.map(mark));
            block.push(op);
        }
    }
}
