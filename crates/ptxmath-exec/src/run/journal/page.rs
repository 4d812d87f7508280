//! What a journal knows of one stretch of a region, byte by byte.

use std::ops::Range;

use ptxmath::atomic::{Atomic, Space};

use crate::run::lanes::update;

pub(super) const PAGE_BYTES: usize = 1024;
const REGION_SHIFT: u32 = 40;

/// A page's region and its place there. Keys rise with addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Key(u64);

impl Key {
    pub(super) fn new(region: usize, offset: usize) -> Self {
        Self((region as u64) << REGION_SHIFT | (offset / PAGE_BYTES) as u64)
    }

    pub(super) fn region(self) -> usize {
        (self.0 >> REGION_SHIFT) as usize
    }

    pub(super) fn offset(self) -> usize {
        (self.0 & ((1 << REGION_SHIFT) - 1)) as usize * PAGE_BYTES
    }
}

/// A bit for each byte of a page.
#[derive(Clone, Copy, Default)]
pub(super) struct ByteSet([u64; PAGE_BYTES / 64]);

/// The words of a set that a range touches, each with its bits of the range.
#[inline]
fn words(Range { start, end }: Range<usize>) -> impl Iterator<Item = (usize, u64)> {
    (start / 64..end.div_ceil(64)).map(move |word| {
        let (below, above) =
            (start.saturating_sub(word * 64), (word * 64 + 64).saturating_sub(end));
        (word, u64::MAX << below & u64::MAX >> above)
    })
}

/// The same for aligned elements of `N` bytes that lie `stride` apart.
#[inline(always)]
pub(super) fn strided_words<const N: usize>(
    first: usize,
    stride: usize,
    count: usize,
    mut visit: impl FnMut(usize, u64),
) {
    let element = u64::MAX >> (64 - N);
    if stride.is_power_of_two() && stride < 64 {
        let doubled = |bits: u64, step: u32| bits | bits << (1 << step);
        let every = (stride.ilog2()..6).fold(element << (first & (stride - 1)), doubled);
        words(first..first + (count - 1) * stride + N)
            .for_each(|(word, bits)| visit(word, bits & every));
    } else {
        (0..count).map(|k| first + k * stride).for_each(|at| visit(at / 64, element << (at % 64)));
    }
}

impl ByteSet {
    #[inline]
    pub(super) fn insert_bits(&mut self, word: usize, bits: u64) {
        self.0[word] |= bits;
    }

    #[inline]
    pub(super) fn insert(&mut self, range: Range<usize>) {
        match range.len() {
            PAGE_BYTES => self.0.fill(u64::MAX),
            _ => words(range).for_each(|(word, bits)| self.0[word] |= bits),
        }
    }

    pub(super) fn extend(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.0).for_each(|(word, bits)| *word |= bits);
    }

    #[inline]
    pub(super) fn touches(&self, range: Range<usize>) -> bool {
        words(range).any(|(word, bits)| self.0[word] & bits != 0)
    }

    pub(super) fn intersects(&self, other: &Self) -> bool {
        self.0.iter().zip(other.0).fold(0, |any, (word, bits)| any | word & bits) != 0
    }

    /// Visits the stretches of its members within a range.
    #[inline]
    pub(super) fn each_run(&self, range: Range<usize>, mut visit: impl FnMut(Range<usize>)) {
        let mut open = 0..0;
        for (word, bits) in words(range) {
            let mut rest = self.0[word] & bits;
            while rest != 0 {
                let first = rest.trailing_zeros();
                let (start, len) = (word * 64 + first as usize, (rest >> first).trailing_ones());
                if open.end != start {
                    Some(open).filter(|run| !run.is_empty()).map(&mut visit);
                    open = start..start;
                }
                open.end += len as usize;
                rest &= u64::MAX.unbounded_shl(first + len);
            }
        }
        Some(open).filter(|run| !run.is_empty()).map(visit);
    }
}

/// An atomic whose old value nothing reads.
#[derive(Clone, Copy)]
pub(super) struct Reduction {
    /// Within its page.
    pub(super) at: u16,
    pub(super) atomic: Atomic,
    /// The space whose treatment of floats it has.
    pub(super) rules: Space,
    pub(super) operand: u64,
}

impl Reduction {
    pub(super) fn place(&self) -> Range<usize> {
        self.at.into()..usize::from(self.at) + self.atomic.ty().bytes()
    }

    pub(super) fn apply(&self, page: &mut [u8]) {
        let change = |old| self.atomic.apply(self.rules, old, [self.operand, 0]);
        update(&mut page[self.place()], change);
    }
}

pub(super) struct Page {
    pub(super) key: Key,
    /// Read before the journal's own blocks wrote them.
    pub(super) read: ByteSet,
    pub(super) written: ByteSet,
    /// Changed by `reductions`, which come after the writes.
    pub(super) reduced: ByteSet,
    pub(super) reductions: Vec<Reduction>,
    /// Where the journal keeps the written bytes, once there are any.
    pub(super) slot: Option<usize>,
}

impl Page {
    pub(super) fn new(key: Key) -> Self {
        let (read, written, reduced, reductions) = Default::default();
        Self { key, read, written, reduced, reductions, slot: None }
    }

    #[inline]
    pub(super) fn note_read(&mut self, range: Range<usize>) {
        words(range).for_each(|(word, bits)| self.note_read_bits(word, bits));
    }

    #[inline]
    pub(super) fn note_read_bits(&mut self, word: usize, bits: u64) {
        self.read.0[word] |= bits & !self.written.0[word];
    }

    pub(super) fn is_changed(&self) -> bool {
        self.slot.is_some() || !self.reductions.is_empty()
    }
}
