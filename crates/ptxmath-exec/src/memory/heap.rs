//! The memory that device code gets from `malloc`.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::OnceLock;

use crate::limits::HEAP_BYTES;

const ALIGN: usize = 16;

#[derive(Default)]
pub(crate) struct Heap {
    /// Made when first touched.
    bytes: OnceLock<Vec<u8>>,
    pub(crate) allocator: Allocator,
}

#[derive(Clone, Default)]
pub(crate) struct Allocator {
    /// The start and end of each allocation.
    allocations: BTreeMap<usize, usize>,
    /// The search for a gap starts after the latest allocation, so that it is usually short.
    rover: usize,
}

impl Heap {
    pub(super) fn bytes(&self) -> &[u8] {
        self.bytes.get_or_init(|| vec![0; HEAP_BYTES])
    }

    pub(super) fn bytes_mut(&mut self) -> &mut [u8] {
        self.bytes();
        self.bytes.get_mut().expect("just made")
    }
}

impl Allocator {
    pub(crate) fn has_allocated(&self) -> bool {
        self.rover > 0
    }

    /// The allocation that holds a byte.
    pub(crate) fn holding(&self, offset: usize) -> Option<Range<usize>> {
        let (&start, &end) = self.allocations.range(..=offset).next_back()?;
        (offset < end).then_some(start..end)
    }

    /// The offset of a new allocation, and how many others were passed in the search.
    pub(crate) fn allocate(&mut self, bytes: u64, align: u64) -> (Option<usize>, u64) {
        if align > HEAP_BYTES as u64 {
            return (None, 0);
        }
        let aligned = |offset: usize| offset.next_multiple_of(align as usize);
        let (size, mut passed) =
            ((bytes.clamp(1, HEAP_BYTES as u64 + 1) as usize).next_multiple_of(ALIGN), 0);
        let first_gap = |mut start: usize| {
            for (&next, &end) in self.allocations.range(start..) {
                if aligned(start) + size <= next {
                    break;
                }
                (start, passed) = (end, passed + 1);
            }
            Some(aligned(start)).filter(|start| start + size <= HEAP_BYTES)
        };
        let start = [self.rover, 0].into_iter().find_map(first_gap);
        if let Some(start) = start {
            self.rover = start + size;
            self.allocations.insert(start, self.rover);
        }
        (start, passed)
    }

    /// Says whether an allocation started there.
    pub(crate) fn free(&mut self, offset: u64) -> bool {
        usize::try_from(offset).is_ok_and(|offset| self.allocations.remove(&offset).is_some())
    }
}
