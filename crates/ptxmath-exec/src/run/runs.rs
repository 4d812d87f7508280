//! Sorts the accesses of a step by the memory that they reach, and finds the warps whose threads
//! access consecutive elements.

use std::ops::Range;

use super::mask::{Active, Mask, ones};
use super::{WARP, vectorised};

/// The threads of a step whose accesses, of `N` bytes each, have yet to be made.
pub(super) struct Runs<'a, const N: usize> {
    addresses: &'a [[u64; WARP]],
    left: Mask,
    warps: Range<usize>,
}

impl<'a, const N: usize> Runs<'a, N> {
    pub(super) fn new(addresses: &'a [u64], active: &Active) -> Self {
        Self { addresses: addresses.as_chunks().0, left: active.mask, warps: active.warps.clone() }
    }

    pub(super) fn first_left(&self) -> Option<usize> {
        self.warps.clone().find_map(|warp| Some(warp * WARP + ones(self.left.0[warp]).next()?))
    }

    /// Takes the threads whose accesses are aligned and within `len` bytes of `origin`. `visit` is
    /// given a run's first lane, its offset and its length in lanes. Gives a range that covers them.
    #[inline]
    pub(super) fn each(
        &mut self,
        origin: u64,
        len: usize,
        mut visit: impl FnMut(usize, usize, usize),
    ) -> Range<u64> {
        let fits = |offset: u64, count: usize| {
            offset.is_multiple_of(N as u64)
                && (len as u64).checked_sub((count * N) as u64).is_some_and(|last| offset <= last)
        };
        let (mut low, mut high) = (len, 0);
        let mut take = |lane, offset: u64, count: usize| {
            (low, high) = (low.min(offset as usize), high.max(offset as usize + count * N));
            visit(lane, offset as usize, count);
        };
        for warp in self.warps.clone().filter(|_| len > 0) {
            let (word, addresses) = (self.left.0[warp], &self.addresses[warp]);
            if word == 0 {
                continue;
            }
            let (first, count) = (word.trailing_zeros() as usize, word.count_ones() as usize);
            let start = addresses[first].wrapping_sub(origin);
            let is_solid = word.leading_zeros() as usize + first + count == WARP;
            if is_solid
                && fits(start, count)
                && is_consecutive::<N>(&addresses[first..first + count])
            {
                take(warp * WARP + first, start, count);
                self.left.0[warp] = 0;
                continue;
            }
            let mut left = 0;
            for lane in ones(word) {
                let offset = addresses[lane].wrapping_sub(origin);
                if fits(offset, 1) {
                    take(warp * WARP + lane, offset, 1)
                } else {
                    left |= 1 << lane
                }
            }
            self.left.0[warp] = left;
        }
        origin.wrapping_add(low.min(high) as u64)..origin.wrapping_add(high as u64)
    }

    /// As `each`, one thread at a time.
    #[inline]
    pub(super) fn each_lane(
        &mut self,
        origin: u64,
        len: usize,
        mut visit: impl FnMut(usize, usize),
    ) -> Range<u64> {
        self.each(origin, len, |lane, at, count| {
            (0..count).for_each(|k| visit(lane + k, at + k * N))
        })
    }
}

#[inline]
fn is_consecutive<const N: usize>(addresses: &[u64]) -> bool {
    let strays =
        |(lane, address): (usize, &u64)| address.wrapping_sub((lane * N) as u64) ^ addresses[0];
    // The last lane settles most cases that fail, and the rest is a loop without branches.
    addresses.iter().enumerate().next_back().is_some_and(|last| strays(last) == 0)
        && vectorised(
            #[inline(always)]
            || addresses.iter().enumerate().map(strays).fold(0, |any, bits| any | bits) == 0,
        )
}
