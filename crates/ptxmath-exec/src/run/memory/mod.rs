//! The memory that a block reaches. Every byte goes through a bounds-checked slice.

mod alloca;
mod atomic;
mod bytes;
mod cluster;
mod copy;
mod load_store;
mod mbarrier;
mod runs;
mod stack;
mod target;
mod tensor;
mod view;
mod watch;

use alloca::Allocas;
pub(super) use bytes::Pointer;
use cluster::ClusterMemory;
pub(crate) use runs::store_order;
pub(super) use stack::Stack;
pub(super) use view::View;

use super::lanes::Lanes;
use super::mask::Active;
use super::{Job, vectorised};
use crate::address::SHARED_START;
use crate::ir::{Access, Width};

/// The memory that a block has to itself or shares with its cluster, and room for the step at hand.
pub(super) struct BlockMemory {
    /// Empty unless this block was the latest of its cluster to run.
    pub(super) cluster: ClusterMemory,
    rank: usize,
    /// The address of the first byte of shared memory, less the rank.
    shared_start: u32,
    shared_bytes: usize,
    pub(super) stack: Stack,
    /// What the running threads may reach of the stack.
    pub(super) local_bytes: u32,
    pub(super) allocas: Allocas,
    addresses: Vec<u64>,
    /// The vectors of a step, thread after thread.
    vectors: Lanes,
    /// The bytes of a bulk copy.
    bulk: Vec<u8>,
}

/// Where a swizzle of so many bytes, or of 0, puts the byte at an address of shared memory. It
/// permutes the pieces of 16 bytes in each row of 128, by that row's number from `first_row`.
#[inline]
pub(super) fn swizzled(address: u64, swizzle_bytes: usize, first_row: u64) -> u64 {
    let pieces = (swizzle_bytes as u64 / 16).saturating_sub(1);
    address ^ ((address >> 7).wrapping_sub(first_row) & pieces) << 4
}

impl BlockMemory {
    pub(super) fn new(job: &Job, lanes: usize, rank: usize) -> Self {
        let layout = &job.program.shared;
        let shared_bytes = u64::from(SHARED_START - layout.start)
            + layout.static_bytes
            + u64::from(job.launch.shared_bytes);
        let mut stack = Stack::new(lanes);
        stack.reach(job.program.entry().signature.frame_bytes);
        Self {
            cluster: ClusterMemory::new(
                if rank == 0 { job.cluster_blocks() } else { 0 },
                shared_bytes as usize,
            ),
            rank,
            shared_bytes: shared_bytes as usize,
            shared_start: layout.start,
            stack,
            local_bytes: 0,
            allocas: Allocas::new(lanes),
            bulk: Vec::new(),
            addresses: vec![0; lanes],
            vectors: Lanes::new(Width::B64, 4 * lanes, 0),
        }
    }

    pub(super) fn bytes(&self) -> u64 {
        let of_thread = self.stack.len() + self.allocas.stack.len();
        (self.shared_bytes + of_thread * self.addresses.len()) as u64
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
