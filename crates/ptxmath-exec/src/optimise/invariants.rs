//! Moves what every block of a launch computes alike into a prologue, which a host thread runs once.
//!
//! Much of a kernel is arithmetic on the thread's number and the parameters.

use crate::ir::{Body, Effect, Kind, Op, Reg, Space, Special};

/// Each may keep a column for the whole kernel, and those should stay in the host's cache.
const MAX_PROLOGUE_OPS: usize = 256;

/// Makes the prologue the first basic block, and gives its length.
pub(super) fn hoist(body: &mut Body) -> usize {
    let values = super::values(body);
    let mut is_hoisted = vec![false; body.registers.len()];
    let (mut prologue, mut is_first_to_fault) = (Vec::new(), true);
    for block in &mut body.blocks {
        for op in std::mem::take(block) {
            #[allow(clippy::wildcard_enum_match_arm, reason = "any op may stay where it is")]
            let is_alike = match op.kind {
                Kind::Eval(_) | Kind::DivisionScale { .. } => true,
                Kind::Move | Kind::Pack | Kind::Unpack => true,
                Kind::Special(special) => is_alike_in_blocks(special),
                Kind::Load(access) => access.space == Space::Param && is_first_to_fault,
                _ => false,
            };
            let is_known =
                |&reg: &Reg| body.registers.constant(reg).is_some() || is_hoisted[reg.index()];
            if is_alike
                && op.guard.is_none()
                && prologue.len() < MAX_PROLOGUE_OPS
                && op.operands.iter().all(is_known)
                && op.results.iter().all(|&reg| values.is_single(reg))
            {
                op.results.iter().for_each(|reg| is_hoisted[reg.index()] = true);
                prologue.push(op);
            } else {
                is_first_to_fault &= op.effect() == Effect::None;
                block.push(op);
            }
        }
    }
    body.blocks.iter_mut().flatten().flat_map(Op::targets_mut).for_each(|block| *block += 1);
    prologue.push(Op::new(Kind::Jump(1), Vec::new(), Vec::new(), body.blocks[0][0].line));
    body.blocks.insert(0, prologue);
    body.blocks[0].len()
}

fn is_alike_in_blocks(special: Special) -> bool {
    use Special::{BlockSize, GridSize, Lane, LaneMask, Thread, Warp};
    matches!(special, Thread(_) | BlockSize(_) | GridSize(_) | Lane | LaneMask(_) | Warp)
}
