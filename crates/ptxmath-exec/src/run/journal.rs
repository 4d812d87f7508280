//! What blocks that run ahead of their turn have read from global memory, and mean to write.

use std::collections::BTreeMap;
use std::ops::Range;

use super::access::apply_update;
use super::globals::Globals;
use super::{Step, Stop};
use crate::address::Window;
use crate::ir::{Update, Width};

/// A journal that grows past this is given up, so that memory does not grow with the work.
pub(super) const MAX_BYTES: usize = 4 << 20;

/// A set of addresses, as the ends of disjoint ranges by their starts.
#[derive(Default)]
pub(super) struct Ranges(BTreeMap<u64, u64>);

impl Ranges {
    fn insert(&mut self, Range { mut start, mut end }: Range<u64>) {
        while let Some((&from, to)) =
            self.0.range_mut(..=end).next_back().filter(|(_, to)| **to >= start)
        {
            (start, end) = (start.min(from), end.max(*to));
            if from == start {
                *to = end;
                return;
            }
            self.0.remove(&from);
        }
        self.0.insert(start, end);
    }

    fn overlaps(&self, range: Range<u64>) -> bool {
        self.0.range(..range.end).next_back().is_some_and(|(_, &end)| end > range.start)
    }

    fn iter(&self) -> impl Iterator<Item = Range<u64>> {
        self.0.iter().map(|(&start, &end)| start..end)
    }
}

struct Write {
    address: u64,
    bytes: u32,
    /// Counting from 1 in `updates`, the atomic that combines the bytes with memory.
    update: u32,
}

#[derive(Default)]
pub(super) struct Journal {
    read: Ranges,
    written: Ranges,
    writes: Vec<Write>,
    updates: Vec<Update>,
    bytes: Vec<u8>,
}

impl Journal {
    pub(super) fn clear(&mut self) {
        (self.read, self.written) = Default::default();
        self.writes.clear();
        self.updates.clear();
        self.bytes.clear();
    }

    pub(super) fn has_writes(&self) -> bool {
        !self.writes.is_empty()
    }

    pub(super) fn size(&self) -> usize {
        let ranges = self.read.0.len() + self.written.0.len();
        self.bytes.len() + size_of_val(&*self.writes) + size_of_val(&*self.updates) + 32 * ranges
    }

    fn check(&self, conflicts: bool) -> Step {
        if conflicts || self.size() > MAX_BYTES { Err(Box::new(Stop::OutOfTurn)) } else { Ok(()) }
    }

    /// Takes a range that covers all of a step's reads.
    pub(super) fn note_reads(&mut self, range: Range<u64>) -> Step {
        self.read.insert(range.clone());
        self.check(self.written.overlaps(range))
    }

    pub(super) fn note_writes(&mut self, range: Range<u64>) -> Step {
        self.written.insert(range);
        self.check(false)
    }

    #[inline]
    pub(super) fn store(&mut self, address: u64, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
        match self.writes.last_mut() {
            Some(last) if last.update == 0 && last.address + u64::from(last.bytes) == address => {
                last.bytes += bytes.len() as u32;
            }
            _ => self.writes.push(Write { address, bytes: bytes.len() as u32, update: 0 }),
        }
    }

    /// An atomic whose old value nothing reads.
    pub(super) fn reduce(&mut self, address: u64, update: &Update, operand: &[u8]) {
        self.bytes.extend_from_slice(operand);
        self.updates.push(update.clone());
        self.writes.push(Write {
            address,
            bytes: operand.len() as u32,
            update: self.updates.len() as u32,
        });
    }

    /// Makes the writes, unless a read has missed one of those in `missed`, which they then join.
    pub(super) fn commit(&self, globals: &mut Globals, missed: &mut Ranges) -> bool {
        if self.read.iter().any(|range| missed.overlaps(range)) {
            return false;
        }
        self.written.iter().for_each(|range| missed.insert(range));
        let mut rest = &self.bytes[..];
        for write in &self.writes {
            let bytes = rest.split_off(..write.bytes as usize).expect("each write has its bytes");
            let window @ Window::Global(allocation) = Window::nearest(write.address) else {
                continue;
            };
            let memory = globals.bytes_mut(allocation).expect("checked when it was noted");
            let place = &mut memory[(write.address - window.start()) as usize..][..bytes.len()];
            match (write.update.checked_sub(1), Width::with_bytes(bytes.len())) {
                (Some(index), Some(width)) => {
                    let mut operand = [0; 8];
                    operand[..bytes.len()].copy_from_slice(bytes);
                    let operands = [u64::from_le_bytes(operand), 0];
                    apply_update(&self.updates[index as usize], width, true, place, operands);
                }
                _ => place.copy_from_slice(bytes),
            }
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::Ranges;

    #[test]
    fn ranges_merge_and_tell_overlap_from_touch() {
        let mut ranges = Ranges::default();
        [10..20, 40..50, 20..24, 60..70, 45..62, 0..4]
            .into_iter()
            .for_each(|range| ranges.insert(range));
        assert_eq!(ranges.iter().collect::<Vec<_>>(), [0..4, 10..24, 40..70]);
        assert!(ranges.overlaps(23..30) && ranges.overlaps(5..100) && ranges.overlaps(50..51));
        assert!(!ranges.overlaps(24..40) && !ranges.overlaps(4..10) && !ranges.overlaps(70..80));
    }
}
