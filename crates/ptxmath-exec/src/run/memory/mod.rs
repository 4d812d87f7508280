//! The memory that a block reaches. Every byte goes through a bounds-checked slice.

mod alloca;
mod atomic;
mod load_store;
mod runs;
mod stack;
mod target;
mod view;

use alloca::Allocas;
pub(super) use stack::Stack;
pub(super) use view::View;

use super::lanes::Lanes;
use super::mask::Active;
use super::{Job, vectorised};
use crate::address::SHARED_START;
use crate::ir::{Access, Width};

/// The memory that a block has to itself, and room for the step at hand.
pub(super) struct BlockMemory {
    shared: Vec<u8>,
    /// The address of its first byte.
    shared_start: u32,
    pub(super) stack: Stack,
    /// What the running threads may reach of the stack.
    pub(super) local_bytes: u32,
    pub(super) allocas: Allocas,
    /// Steps that may have changed what another thread reads.
    pub(super) writes: u64,
    /// Those that another block can see.
    pub(super) global_writes: u64,
    addresses: Vec<u64>,
    /// The vectors of a step, thread after thread.
    vectors: Lanes,
}

impl BlockMemory {
    pub(super) fn new(job: &Job, lanes: usize) -> Self {
        let layout = &job.program.shared;
        let shared_bytes = u64::from(SHARED_START - layout.start)
            + layout.static_bytes
            + u64::from(job.launch.shared_bytes);
        let mut stack = Stack::new(lanes);
        stack.reach(job.program.entry().signature.frame_bytes);
        Self {
            shared: vec![0; shared_bytes as usize],
            shared_start: layout.start,
            stack,
            local_bytes: 0,
            allocas: Allocas::new(lanes),
            writes: 0,
            global_writes: 0,
            addresses: vec![0; lanes],
            vectors: Lanes::new(Width::B64, 4 * lanes, 0),
        }
    }

    pub(super) fn reset(&mut self) {
        self.shared.fill(0);
        self.allocas.reset();
    }

    pub(super) fn bytes(&self) -> u64 {
        let of_thread = self.stack.len() + self.allocas.stack.len();
        (self.shared.len() + of_thread * self.addresses.len()) as u64
    }

    fn compute_addresses(&mut self, access: &Access, base: &Lanes, active: &Active) {
        let (addresses, offset) = (self.addresses[active.lanes()].iter_mut(), access.offset);
        let kept = if access.space.is_wide() { u64::MAX } else { u32::MAX.into() };
        vectorised(
            #[inline(always)]
            || {
                if base.width == Width::B64 {
                    for (to, base) in addresses.zip(&base.values::<u64>()[active.lanes()]) {
                        *to = base.wrapping_add_signed(offset) & kept;
                    }
                } else {
                    for (to, base) in addresses.zip(&base.values::<u32>()[active.lanes()]) {
                        *to = base.wrapping_add(offset as u32).into();
                    }
                }
            },
        );
    }
}
