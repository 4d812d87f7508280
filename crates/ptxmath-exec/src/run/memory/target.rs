//! Which memory an address aims at, and what is wrong with an access that misses it.

use super::{BlockMemory, Pointer, View};
use crate::address::{ALLOCA_START, BLAME_BYTES, LOCAL_WINDOW, RANK_SHIFT, SHARED_WINDOW};
use crate::ir::{Access, Space};
use crate::memory::Regions;
use crate::run::Stop;
use crate::{Address, FaultKind};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Store {
    /// Of the block with this rank.
    Shared(usize),
    Stack,
    Allocas,
    Region(usize),
    Nothing,
}

#[derive(Clone, Copy)]
pub(super) struct Target {
    pub(super) store: Store,
    /// The address that the instruction would give its first byte.
    pub(super) origin: u64,
    pub(super) len: usize,
}

impl BlockMemory {
    #[inline(always)]
    pub(super) fn target(&self, space: Space, address: u64, view: &View) -> Target {
        self.target_among(space, address, view.regions())
    }

    #[inline(always)]
    pub(super) fn target_among(&self, space: Space, address: u64, regions: &Regions) -> Target {
        let target = |store, origin, len| Target { store, origin, len };
        let region =
            |index: usize, origin| target(Store::Region(index), origin, regions[index].len);
        let shared = |window: u64, rank: usize| {
            let origin = window + ((rank as u64) << RANK_SHIFT) + u64::from(self.shared_start);
            target(Store::Shared(rank), origin, self.shared_bytes)
        };
        let in_cluster = |window: u64| {
            let rank = (address.wrapping_sub(window) >> RANK_SHIFT) as usize;
            shared(window, if rank < self.cluster.blocks() { rank } else { self.rank })
        };
        let local = |window: u64| match address.wrapping_sub(window) as i32 {
            offset if offset < ALLOCA_START as i32 / 2 || self.allocas.stack.len() == 0 => {
                target(Store::Stack, window, self.local_bytes as usize)
            }
            _ => target(Store::Allocas, window + u64::from(ALLOCA_START), self.allocas.stack.len()),
        };
        match space {
            Space::Shared => shared(0, self.rank),
            Space::Cluster => in_cluster(0),
            Space::Local => local(0),
            Space::Const => region(regions.constants, 0),
            Space::Param => region(regions.parameters, 0),
            Space::Generic if address.abs_diff(SHARED_WINDOW) < BLAME_BYTES => {
                in_cluster(SHARED_WINDOW)
            }
            Space::Generic if address.abs_diff(LOCAL_WINDOW) < BLAME_BYTES => local(LOCAL_WINDOW),
            Space::Generic | Space::Global => match regions.nearest(address) {
                Some(index) => region(index, regions[index].start),
                None => target(Store::Nothing, 0, 0),
            },
        }
    }

    /// Whether a thread's latest access was to global memory.
    pub(in crate::run) fn is_global(&self, access: &Access, lane: usize, view: &View) -> bool {
        access.space.is_wide()
            && matches!(
                self.target(access.space, self.addresses[lane], view).store,
                Store::Region(_)
            )
    }

    /// A thread's access in the step at hand, which is aligned to its size.
    pub(super) fn pointer(&self, access: &Access, lane: usize, size: usize) -> Pointer {
        Pointer::new(lane, access.space, self.addresses[lane], size)
    }

    /// The block's own shared memory, and its address without the rank, which is aligned to 16.
    #[inline]
    pub(in crate::run) fn own_shared(&self) -> (u64, &[u8]) {
        (self.shared_start.into(), self.cluster.shared(self.rank))
    }

    #[cold]
    pub(in crate::run) fn past_own_shared(&self, offset: i64, lane: usize) -> Box<Stop> {
        let len = self.shared_bytes;
        let text =
            format!("a descriptor leads to offset {offset} of shared memory, which has {len}");
        Stop::fault(lane, FaultKind::OutOfBounds(text))
    }

    /// Says why a thread's access failed.
    #[cold]
    pub(super) fn refusal(
        &self,
        noun: &str,
        pointer: Pointer,
        size: usize,
        view: &View,
    ) -> Box<Stop> {
        let Pointer { lane, space, address, align } = pointer;
        let fault = |kind| {
            let address = Some(Address::from_bits(address));
            Box::new(Stop::Fault { lane, kind, address, assertion: None })
        };
        let Target { store, origin, len } = self.target(space, address, view);
        let name = match store {
            Store::Shared(rank) if rank == self.rank => "shared memory".to_owned(),
            Store::Shared(rank) => format!("the shared memory of rank {rank}"),
            Store::Stack => "local memory".to_owned(),
            Store::Allocas => "the memory from alloca".to_owned(),
            Store::Region(index) => view.regions().name(index),
            Store::Nothing => {
                let text = format!("{noun} of {size} bytes at {address:#x}, which is in no buffer");
                return fault(FaultKind::OutOfBounds(text));
            }
        };
        let offset = address.wrapping_sub(origin);
        let offset = if space.is_wide() { offset as i64 } else { (offset as i32).into() };
        let text = format!("{noun} of {size} bytes at offset {offset} of {name}, which has {len}");
        fault(if !(0..=len as i64 - size as i64).contains(&offset) {
            FaultKind::OutOfBounds(text)
        } else if !address.is_multiple_of(align as u64) {
            FaultKind::Misaligned(if align == size {
                text
            } else {
                format!("{text}; it must be aligned to {align}")
            })
        } else {
            FaultKind::NotWritable(text)
        })
    }
}
