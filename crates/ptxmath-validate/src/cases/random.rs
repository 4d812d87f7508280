//! A generator that depends on nothing but the case's number, and so on no library's version.

use crate::digest::{GOLDEN, mix};

/// SplitMix64.
pub(crate) struct Random(u64);

impl Random {
    pub(crate) fn for_case(index: u64) -> Self {
        Self(mix(index ^ u64::from_be_bytes(*b"ptxmath1")))
    }

    /// From 1 to 64 random bits.
    pub(crate) fn bits(&mut self, count: u32) -> u64 {
        self.0 = self.0.wrapping_add(GOLDEN);
        mix(self.0) >> (64 - count)
    }

    pub(crate) fn below(&mut self, bound: u64) -> u64 {
        (self.bits(32) * bound) >> 32
    }

    pub(crate) fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.below(options.len() as u64) as usize]
    }

    /// A step of up to two places, and half the time none.
    pub(crate) fn nudge(&mut self) -> i64 {
        self.pick(&[0, 0, 0, 0, 1, -1, 2, -2])
    }

    /// Bits that are exact, a tie, or next to one of those when rounded at some place.
    pub(crate) fn pattern(&mut self, count: u32) -> u64 {
        let place = self.below(count.into());
        let above = match self.below(4) {
            0 => 0,
            1 => u64::MAX,
            _ => self.bits(64),
        };
        ((above << place) | self.bits(1) << place).wrapping_add_signed(self.nudge())
            & u64::MAX >> (64 - count)
    }
}
