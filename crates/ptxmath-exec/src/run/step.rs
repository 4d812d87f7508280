//! The steps after which threads go on to the next op.

use super::block::Machine;
use super::frame::Frame;
use super::globals::View;
use super::lanes::Lanes;
use super::mask::Active;
use super::{Step, WARP, fault};
use crate::FaultKind;
use crate::ir::{Kind, Op, Special};

impl Machine<'_> {
    /// `base` is where the frame starts in local memory.
    #[inline]
    pub(super) fn step(
        &mut self,
        op: &Op,
        base: u32,
        frame: &mut Frame,
        active: &Active,
        view: &mut View,
    ) -> Step {
        match &op.kind {
            Kind::Eval(operation) => frame.eval(operation, op, active),
            Kind::Move => frame.copy(op.results[0], op.operands[0], active),
            Kind::Pack => frame.pack(op, active),
            Kind::Unpack => frame.unpack(op, active),
            &Kind::Special(special) => {
                frame.write(op.results[0], active, |_, to| self.special(special, to, active))
            }
            Kind::FrameAddress(offset) => {
                frame.write(op.results[0], active, |_, to| {
                    to.fill_with(active.lanes(), |_| (base + offset).into())
                });
            }
            Kind::LoadFrame(offset, _) => {
                frame.write(op.results[0], active, |_, to| {
                    self.spaces.stack.load(base + offset, to, active)
                });
            }
            Kind::StoreFrame(offset, _) => {
                self.spaces.stack.store(base + offset, &frame[op.operands[0]], active)
            }
            Kind::Load(access) => {
                if access.polls {
                    self.poll(active);
                }
                self.spaces.load(access, op, frame, active, view)?;
            }
            Kind::Store(access) => self.spaces.store(access, op, frame, active, view)?,
            Kind::Atomic(access, update) => {
                self.poll(active);
                self.spaces.atomic(access, update, op, frame, active, view)?;
            }
            Kind::Resume => self.meetings.resume(op, frame, active),
            Kind::Trap(text) => return fault(active.mask.first(), FaultKind::Trap(text)),
            _ => {}
        }
        Ok(())
    }

    /// Counts as a step for each thread, so that a wait that cannot end fails in seconds.
    fn poll(&mut self, active: &Active) {
        self.has_polled = true;
        self.steps += active.lanes().len() as u64;
    }

    fn special(&self, special: Special, to: &mut Lanes, active: &Active) {
        let (launch, lanes) = (self.job.launch, active.lanes());
        let uniform = match special {
            Special::BlockSize(axis) => launch.block[axis],
            Special::Block(axis) => self.block_id[axis],
            Special::GridSize(axis) => launch.grid[axis],
            Special::DynamicSharedStart => self.job.program.data.shared_bytes as u32,
            Special::DynamicSharedBytes => launch.shared_bytes,
            Special::Thread(axis) => {
                return to.values_mut()[lanes.clone()]
                    .copy_from_slice(&self.thread_ids[axis][lanes]);
            }
            Special::Lane => return to.fill_with(lanes, |lane| (lane % WARP) as u64),
            Special::ActiveMask => {
                return to.fill_with(lanes, |lane| active.mask.0[lane / WARP].into());
            }
            Special::LaneMask(mask) => return to.fill_with(lanes, |lane| mask(lane as u32).into()),
        };
        to.fill_with(lanes, |_| uniform.into());
    }
}
