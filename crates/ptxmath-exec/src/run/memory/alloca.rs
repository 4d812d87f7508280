//! The local memory that threads allocate as they run.

use super::stack::Stack;
use crate::FaultKind;
use crate::address::ALLOCA_START;
use crate::ir::{self, Op};
use crate::limits::MAX_LOCAL_BYTES;
use crate::run::frame::Frame;
use crate::run::mask::Active;
use crate::run::{Step, Stop};

pub(in crate::run) struct Allocas {
    pub(super) stack: Stack,
    /// The bytes that each thread has in use.
    tops: Vec<u32>,
}

impl Allocas {
    pub(super) fn new(lanes: usize) -> Self {
        Self { stack: Stack::new(lanes), tops: vec![0; lanes] }
    }

    pub(in crate::run) fn reset(&mut self) {
        if self.stack.len() > 0 {
            self.stack.reset();
            self.tops.fill(0);
        }
    }

    pub(in crate::run) fn apply(
        &mut self,
        action: ir::Stack,
        op: &Op,
        frame: &mut Frame,
        active: &Active,
    ) -> Step {
        let mut starts = self.tops.clone();
        for lane in active.mask.lanes() {
            let (top, operand) = (&mut self.tops[lane], || frame[op.operands[0]].get(lane) as u32);
            match action {
                ir::Stack::Save => {}
                ir::Stack::Alloca { align } => {
                    starts[lane] = top.next_multiple_of(align);
                    *top = starts[lane].saturating_add(operand());
                    if *top > MAX_LOCAL_BYTES {
                        return Err(Stop::fault(lane, FaultKind::StackOverflow));
                    }
                    self.stack.reach(top.next_multiple_of(4));
                }
                ir::Stack::Restore if operand().wrapping_sub(ALLOCA_START) <= *top => {
                    *top = operand() - ALLOCA_START;
                }
                ir::Stack::Restore => {
                    let text = format!("{:#x} is not from a stacksave still in force", operand());
                    return Err(Stop::fault(lane, FaultKind::BadOperand(text)));
                }
            }
        }
        if let [reg] = op.results[..] {
            let address = |lane: usize| (ALLOCA_START + starts[lane]).into();
            frame.write(reg, active, |_, to| to.fill_with(active.lanes(), address));
        }
        Ok(())
    }
}
