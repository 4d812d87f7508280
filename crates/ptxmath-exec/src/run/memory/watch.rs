//! Memory as the sanitizer names it, and the accesses that it cannot work out from an op.

use super::target::Store;
use super::{BlockMemory, View};
use crate::ir::Space;
use crate::memory::Regions;
use crate::sanitize::{Location, Touch, TouchKind};

impl BlockMemory {
    /// `None` for memory that nothing can write.
    fn location(&self, store: Store, offset: usize, regions: &Regions) -> Option<Location> {
        match store {
            Store::Shared(rank) => {
                Some(Location::shared(rank, self.shared_start as usize + offset))
            }
            Store::Stack => Some(Location::STACK.add(offset)),
            Store::Allocas => Some(Location::ALLOCAS.add(offset)),
            Store::Region(index) if regions[index].is_writable() => {
                Some(Location::global(index, offset))
            }
            Store::Region(_) | Store::Nothing => None,
        }
    }

    /// The first address, the length and the location of the memory that an address aims at.
    pub(in crate::run) fn extent(
        &self,
        space: Space,
        address: u64,
        regions: &Regions,
    ) -> (u64, usize, Option<Location>) {
        let target = self.target_among(space, address, regions);
        (target.origin, target.len, self.location(target.store, 0, regions))
    }

    /// For an address of the block's own shared memory, without its rank.
    pub(in crate::run) fn own_location(&self, address: u64, len: usize) -> Option<Location> {
        let offset = address.checked_sub(self.shared_start.into())? as usize;
        (offset + len <= self.shared_bytes).then(|| Location::shared(self.rank, address as usize))
    }

    pub(in crate::run) fn bytes_from<'s>(&'s self, at: Location, regions: &'s Regions) -> &'s [u8] {
        match (at.rank(), at.region()) {
            (Some(rank), _) => {
                &self.cluster.shared(rank)[at.offset() - self.shared_start as usize..]
            }
            (_, Some(region)) => &regions[region].bytes()[at.offset()..],
            _ => &[],
        }
    }

    /// Tells the sanitizer, if there is one, of an access that is about to be made. `bytes` are
    /// the host's end of it.
    #[inline]
    pub(super) fn show(
        &self,
        kind: TouchKind,
        thread: usize,
        (store, offset): (Store, usize),
        bytes: &[u8],
        view: &mut View,
    ) {
        if let View::InTurn(regions, Some(sanitizer)) = view {
            let location = self.location(store, offset, regions);
            let is_same = kind == TouchKind::Write
                && location.is_some_and(|at| self.bytes_from(at, regions).starts_with(bytes));
            let (len, staged_at) = (bytes.len(), bytes.as_ptr().addr());
            sanitizer.touch(Touch { kind, thread, location, len, staged_at, is_same }, regions);
        }
    }
}
