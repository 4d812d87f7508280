//! Atomics, which threads make one by one, in order.

use ptxmath::atomic::{Atomic, Space};

use super::target::{Store, Target};
use super::{BlockMemory, View};
use crate::ir::{Access, Op};
use crate::run::Step;
use crate::run::frame::Frame;
use crate::run::lanes::update;
use crate::run::mask::Active;

impl BlockMemory {
    pub(in crate::run) fn atomic(
        &mut self,
        access: &Access,
        atomic: Atomic,
        op: &Op,
        frame: &mut Frame,
        active: &Active,
        view: &mut View,
    ) -> Step {
        self.compute_addresses(access, &frame[op.operands[0]], active);
        let size = access.ty.bytes();
        let span = size * usize::from(access.aligned_elements);
        let values = [1, op.operands.len() - 1].map(|index| &frame[op.operands[index]]);
        // Nothing reads its old value, so it can be put off. It always counts as a write.
        let is_reduction = op.results.is_empty() && op.operands.len() == 2;
        let mut target = Target { store: Store::Nothing, origin: 0, len: 0 };
        for lane in active.mask.lanes() {
            let address = self.addresses[lane];
            if target.offset(address, size).is_none() {
                target = self.target(access.space, address, view);
            }
            let operands = values.map(|column| column.get(lane));
            let apply =
                |space, bytes: &mut [u8]| update(bytes, |old| atomic.apply(space, old, operands));
            let change =
                target.offset(address, span).and_then(|at| match (target.store, &mut *view) {
                    (Store::Shared(rank), _) => Some(apply(
                        Space::Shared,
                        &mut self.cluster.shared_mut(rank)[at..at + size],
                    )),
                    (Store::Region(index), View::InTurn(regions, _)) => {
                        let bytes = regions.all_mut()[index].bytes_mut().get_mut(at..at + size)?;
                        Some(apply(Space::Global, bytes))
                    }
                    (Store::Region(index), View::Ahead { regions, journal, .. }) => {
                        let memory =
                            Some(&regions[index]).filter(|region| region.is_writable())?.bytes();
                        if is_reduction && at.is_multiple_of(size) {
                            journal.reduce(index, at, (atomic, Space::Global), operands[0]);
                            return Some([0; 2]);
                        }
                        let bytes = &mut [0; 8][..size];
                        journal.read(index, memory, at, bytes);
                        let [old, new] = apply(Space::Global, bytes);
                        if old != new {
                            journal.write(index, memory, at, bytes);
                        }
                        Some([old, new])
                    }
                    (Store::Stack | Store::Allocas | Store::Nothing, _) => None,
                });
            let Some([old, new]) = change else {
                return Err(self.refusal(
                    "an atomic",
                    self.pointer(access, lane, span),
                    span,
                    view,
                ));
            };
            self.vectors.values_mut()[lane] = old;
            if is_reduction || old != new {
                self.cluster.note_write(matches!(target.store, Store::Region(_)));
            }
        }
        if let [reg] = op.results[..] {
            let old = |lane| self.vectors.get(lane);
            frame.write(reg, active, |_, to| to.fill_with(active.lanes(), old));
        }
        view.check_journal()
    }
}

impl Target {
    /// Where an access lies, if it is aligned and within bounds.
    #[inline]
    fn offset(&self, address: u64, size: usize) -> Option<usize> {
        let at = usize::try_from(address.wrapping_sub(self.origin)).ok()?;
        (at <= self.len.checked_sub(size)? && address & (size as u64 - 1) == 0).then_some(at)
    }
}
