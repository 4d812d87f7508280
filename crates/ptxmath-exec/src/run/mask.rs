//! Sets of a block's threads.

use std::ops::{BitAnd, BitOr, Range, Sub};

use super::{WARP, vectorised};

pub(crate) const MAX_WARPS: usize = 32;

/// A bit for each thread, and a word for each warp.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Mask(pub(crate) [u32; MAX_WARPS]);

/// The places of a word's set bits, rising.
pub(crate) fn ones(mut word: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let place = (word != 0).then_some(word.trailing_zeros() as usize);
        word &= word.wrapping_sub(1);
        place
    })
}

impl Mask {
    pub(crate) fn first_lanes(count: usize) -> Self {
        let mut mask = Self::default();
        mask.0[..count / WARP].fill(u32::MAX);
        if let Some(word) = mask.0.get_mut(count / WARP) {
            *word = (1 << (count % WARP)) - 1;
        }
        mask
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.iter().fold(0, |any, word| any | word) == 0
    }

    pub(crate) fn count(&self) -> u32 {
        vectorised(
            #[inline(always)]
            || self.0.iter().map(|word| word.count_ones()).sum(),
        )
    }

    /// The lowest lane, or 0 if there is none.
    pub(crate) fn first(&self) -> usize {
        self.lanes().next().unwrap_or(0)
    }

    pub(crate) fn lanes(&self) -> impl Iterator<Item = usize> {
        (0..)
            .step_by(WARP)
            .zip(self.0)
            .flat_map(|(base, word)| ones(word).map(move |bit| base + bit))
    }

    pub(crate) fn contains(&self, lane: usize) -> bool {
        self.0[lane / WARP] >> (lane % WARP) & 1 == 1
    }

    pub(crate) fn insert(&mut self, lane: usize) {
        self.0[lane / WARP] |= 1 << (lane % WARP);
    }

    /// The lanes that pass `test`, which is asked of no lane outside the mask.
    pub(crate) fn filter(&self, test: impl Fn(usize) -> bool) -> Self {
        let mut passed = Self::default();
        self.lanes().filter(|&lane| test(lane)).for_each(|lane| passed.insert(lane));
        passed
    }
}

macro_rules! set_operation {
    ($trait:ident, $method:ident, |$a:ident, $b:ident| $word:expr) => {
        impl $trait for Mask {
            type Output = Self;

            fn $method(mut self, other: Self) -> Self {
                for (word, $b) in self.0.iter_mut().zip(other.0) {
                    let $a = *word;
                    *word = $word;
                }
                self
            }
        }
    };
}

set_operation!(BitAnd, bitand, |a, b| a & b);
set_operation!(BitOr, bitor, |a, b| a | b);
set_operation!(Sub, sub, |a, b| a & !b);

/// The threads that take a step.
#[derive(Clone)]
pub(crate) struct Active {
    pub(crate) mask: Mask,
    /// From the first warp that has one of them to the last. Steps compute all of these lanes.
    pub(crate) warps: Range<usize>,
    /// No guard holds back any of their group.
    pub(crate) is_whole_group: bool,
    /// They are all the threads that have not exited.
    pub(crate) is_everyone: bool,
    /// They are known to be all the lanes of `warps`.
    pub(crate) is_whole_warps: bool,
}

impl Active {
    pub(crate) fn new(mask: Mask, is_everyone: bool) -> Self {
        let (present, whole) = vectorised(
            #[inline(always)]
            || {
                (
                    lanes_where(|warp| mask.0[warp] != 0),
                    lanes_where(|warp| mask.0[warp] == u32::MAX),
                )
            },
        );
        let end = MAX_WARPS - present.leading_zeros() as usize;
        let warps = end.min(present.trailing_zeros() as usize)..end;
        let is_whole_warps = whole.count_ones() as usize == warps.len();
        Self { mask, warps, is_whole_group: true, is_everyone, is_whole_warps }
    }

    fn trim(&mut self) {
        let Range { start, end } = &mut self.warps;
        while start < end && self.mask.0[*end - 1] == 0 {
            *end -= 1;
        }
        while start < end && self.mask.0[*start] == 0 {
            *start += 1;
        }
    }

    /// A quick test that suffices to show that `guarded` would give them all.
    #[inline]
    pub(crate) fn all_pass(&self, predicates: &[u8], negated: bool) -> bool {
        let passing = [u8::from(!negated); WARP];
        predicates.as_chunks().0[self.warps.clone()].iter().all(|warp| *warp == passing)
    }

    /// Those whose predicate, a byte of 0 or 1, differs from `negated`.
    pub(crate) fn guarded(&self, predicates: &[u8], negated: bool) -> Self {
        let (mut guarded, predicates) = (self.clone(), predicates.as_chunks::<WARP>().0);
        for warp in self.warps.clone() {
            let (word, own) = (nonzero(&predicates[warp]), self.mask.0[warp]);
            guarded.mask.0[warp] = own & if negated { !word } else { word };
            guarded.is_whole_group &= guarded.mask.0[warp] == own;
        }
        guarded.is_everyone &= guarded.is_whole_group;
        guarded.is_whole_warps &= guarded.is_whole_group;
        guarded.trim();
        guarded
    }

    pub(crate) fn lanes(&self) -> Range<usize> {
        self.warps.start * WARP..self.warps.end * WARP
    }

    /// Each warp that has an active thread, with its word.
    pub(crate) fn words(&self) -> impl Iterator<Item = (usize, u32)> {
        self.warps.clone().map(|warp| (warp, self.mask.0[warp])).filter(|&(_, word)| word != 0)
    }

    /// Sets the active lanes.
    pub(crate) fn blend_value<T: Copy>(&self, to: &mut [T], value: T) {
        for (warp, word) in self.words() {
            match word {
                u32::MAX => to[warp * WARP..][..WARP].fill(value),
                _ => ones(word).for_each(|lane| to[warp * WARP + lane] = value),
            }
        }
    }

    /// Copies the active lanes.
    pub(crate) fn blend<T: Copy>(&self, to: &mut [T], from: &[T]) {
        if self.is_whole_warps {
            return to[self.lanes()].copy_from_slice(&from[self.lanes()]);
        }
        let (to, from) = (to.as_chunks_mut().0, from.as_chunks().0);
        vectorised(
            #[inline(always)]
            || {
                for warp in self.warps.clone() {
                    blend(self.mask.0[warp], &mut to[warp], &from[warp]);
                }
            },
        );
    }
}

/// As `lanes_where`, for bytes that are not zero. The compiler finds no quick way to do that.
#[inline(always)]
fn nonzero(bytes: &[u8; WARP]) -> u32 {
    const LOW_BITS: u64 = 0x7f7f_7f7f_7f7f_7f7f;
    let of_eight = |eight| {
        let bytes = u64::from_le_bytes(eight);
        let top_bits = (((bytes & LOW_BITS) + LOW_BITS) | bytes) & !LOW_BITS;
        // The product has those eight bits side by side in its top byte.
        (top_bits.wrapping_mul(0x0002_0408_1020_4081) >> 56) as u32
    };
    bytes.as_chunks().0.iter().rev().fold(0, |word, &eight| word << 8 | of_eight(eight))
}

/// The lanes for which `test` holds.
#[inline(always)]
pub(crate) fn lanes_where(test: impl Fn(usize) -> bool) -> u32 {
    let mut word = 0;
    for lane in 0..WARP {
        word |= u32::from(test(lane)) << lane;
    }
    word
}

#[inline(always)]
pub(crate) fn blend<T: Copy>(word: u32, to: &mut [T; WARP], from: &[T; WARP]) {
    if word == u32::MAX {
        *to = *from;
    } else if word != 0 {
        let mut blended = *to;
        for lane in 0..WARP {
            blended[lane] =
                std::hint::select_unpredictable(word & 1 << lane != 0, from[lane], to[lane]);
        }
        *to = blended;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nonzero_bytes_are_found_as_by_testing_each() {
        let mut state = 1u64;
        for _ in 0..10_000 {
            let bytes = std::array::from_fn(|_| {
                state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
                [0, 0, 1, (state >> 40) as u8][(state >> 62) as usize]
            });
            assert_eq!(nonzero(&bytes), lanes_where(|lane| bytes[lane] != 0));
        }
    }
}
