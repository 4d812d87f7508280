//! Sorts the accesses of a step by the memory that they reach, and finds the warps whose threads
//! access consecutive elements.

use std::ops::Range;

use crate::run::mask::{Active, Mask, ones};
use crate::run::{WARP, vectorised};

/// Past this, neighbouring lanes seldom share a page of a journal.
const MAX_STRIDE: u64 = 256;

/// The thread whose store of `size` bytes takes this turn, and equally the turn of this thread. A GPU
/// stores 128 bytes of a warp's values at a time, and where those share an address the lowest lane's stays.
#[inline(always)]
pub(crate) fn store_order(turn: usize, size: usize) -> usize {
    turn ^ ((128 / size).min(WARP) - 1)
}

/// The threads of a step whose accesses, of `N` bytes each, have yet to be made.
pub(super) struct Runs<'a, const N: usize, const IS_STORE: bool> {
    addresses: &'a [[u64; WARP]],
    left: Mask,
    warps: Range<usize>,
    /// Whether every lane of those warps is left.
    is_whole: bool,
}

impl<'a, const N: usize, const IS_STORE: bool> Runs<'a, N, IS_STORE> {
    pub(super) fn new(addresses: &'a [u64], active: &Active) -> Self {
        Self {
            addresses: addresses.as_chunks().0,
            left: active.mask,
            warps: active.warps.clone(),
            is_whole: active.is_whole_warps,
        }
    }

    pub(super) fn first_left(&self) -> Option<usize> {
        self.warps.clone().find_map(|warp| Some(warp * WARP + ones(self.left.0[warp]).next()?))
    }

    #[inline(always)]
    fn order(turn: usize) -> usize {
        if IS_STORE { store_order(turn, N) } else { turn }
    }

    /// Takes the threads whose accesses are aligned and within `len` bytes of `origin`. `visit` is
    /// given a run's first lane, its offset and its length in lanes. Gives offsets that cover them.
    #[inline]
    pub(super) fn each(
        &mut self,
        origin: u64,
        len: usize,
        mut visit: impl FnMut(usize, usize, usize),
    ) -> Range<usize> {
        let fits = |address: u64, count: usize| {
            let last = (len as u64).checked_sub((count * N) as u64);
            address.is_multiple_of(N as u64)
                && last.is_some_and(|last| address.wrapping_sub(origin) <= last)
        };
        let (mut low, mut high) = (len, 0);
        let mut cover = |start: usize, end: usize| (low, high) = (low.min(start), high.max(end));
        let offset = |address: u64| address.wrapping_sub(origin) as usize;
        if std::mem::take(&mut self.is_whole)
            && let all @ &[first, ..] = self.addresses[self.warps.clone()].as_flattened()
        {
            let start = self.warps.start * WARP;
            if fits(first, all.len()) && rises_by(all, N as u64) {
                visit(start, offset(first), all.len());
                self.warps = 0..0;
                return offset(first)..offset(first) + all.len() * N;
            }
            // Such wide accesses are the rows of tiles, which are too short to be worth finding.
            if N >= 16
                && let [least, most, bits] = bounds(all)
                && bits.is_multiple_of(N as u64)
                && least >= origin
                && fits(most, 1)
            {
                for lane in (0..all.len()).map(Self::order) {
                    visit(start + lane, offset(all[lane]), 1);
                }
                self.warps = 0..0;
                return offset(least)..offset(most) + N;
            }
        }
        // A run that the next warp may continue.
        let mut open: Option<(usize, u64, usize)> = None;
        for warp in self.warps.clone().filter(|_| len > 0) {
            let (word, addresses) = (self.left.0[warp], &self.addresses[warp]);
            if word == 0 {
                continue;
            }
            let (first, count) = (word.trailing_zeros() as usize, word.count_ones() as usize);
            let (lane, start) = (warp * WARP + first, addresses[first]);
            let is_solid = word.leading_zeros() as usize + first + count == WARP;
            let is_run = is_solid
                && fits(start, count)
                && rises_by(&addresses[first..first + count], N as u64);
            self.left.0[warp] = 0;
            if let Some((from, address, length)) = open.take() {
                if is_run && from + length == lane && address + (length * N) as u64 == start {
                    open = Some((from, address, length + count));
                    continue;
                }
                cover(offset(address), offset(address) + length * N);
                visit(from, offset(address), length);
            }
            if is_run {
                open = Some((lane, start, count));
                continue;
            }
            if word == u32::MAX
                && let [least, most, bits] = bounds(addresses)
                && bits.is_multiple_of(N as u64)
                && least >= origin
                && fits(most, 1)
            {
                cover(offset(least), offset(most) + N);
                for lane in (0..WARP).map(Self::order) {
                    visit(warp * WARP + lane, offset(addresses[lane]), 1);
                }
                continue;
            }
            let mut left = 0;
            let turns = match IS_STORE {
                true => ones(word).fold(0, |turns, lane| turns | 1 << Self::order(lane)),
                false => word,
            };
            for lane in ones(turns).map(Self::order) {
                if fits(addresses[lane], 1) {
                    cover(offset(addresses[lane]), offset(addresses[lane]) + N);
                    visit(warp * WARP + lane, offset(addresses[lane]), 1);
                } else {
                    left |= 1 << lane;
                }
            }
            self.left.0[warp] = left;
        }
        if let Some((lane, address, count)) = open {
            cover(offset(address), offset(address) + count * N);
            visit(lane, offset(address), count);
        }
        low.min(high)..high
    }

    /// Takes the threads that read `memory`, whose first byte has the address `origin`.
    #[inline]
    pub(super) fn read(&mut self, origin: u64, memory: &[u8], to: &mut [[u8; N]]) -> Range<usize> {
        self.each(origin, memory.len(), |lane, at, count| match count {
            1 => to[lane].copy_from_slice(&memory[at..at + N]),
            _ => to[lane..][..count].as_flattened_mut().copy_from_slice(&memory[at..][..count * N]),
        })
    }

    #[inline]
    pub(super) fn write(&mut self, origin: u64, memory: &mut [u8], from: &[[u8; N]]) {
        self.each(origin, memory.len(), |lane, at, count| match count {
            1 => memory[at..at + N].copy_from_slice(&from[lane]),
            _ => memory[at..][..count * N].copy_from_slice(from[lane..][..count].as_flattened()),
        });
    }

    /// As `each`, for neighbouring lanes whose offsets rise evenly: by the last argument of `visit`.
    #[inline]
    pub(super) fn each_stride(
        &mut self,
        origin: u64,
        len: usize,
        mut visit: impl FnMut(Range<usize>, usize, usize),
    ) {
        for warp in self.warps.clone() {
            let (word, addresses) = (self.left.0[warp], &self.addresses[warp]);
            let (at, stride) =
                (addresses[0].wrapping_sub(origin), addresses[1].wrapping_sub(addresses[0]));
            let is_strided = word == u32::MAX
                && (N as u64 + 1..=MAX_STRIDE).contains(&stride)
                && (addresses[0] | stride).is_multiple_of(N as u64)
                && at.saturating_add((WARP as u64 - 1) * stride + N as u64) <= len as u64
                && rises_by(addresses, stride);
            if !is_strided {
                break;
            }
            visit(warp * WARP..(warp + 1) * WARP, at as usize, stride as usize);
            (self.left.0[warp], self.is_whole) = (0, false);
        }
        // The rows of a tile are runs of a few lanes each, which a store meets from the top.
        let (mut lanes, mut start) = (0..0, 0);
        self.each(origin, len, |lane, at, count| {
            if IS_STORE && lane + count == lanes.start && at + count * N == start {
                (lanes.start, start) = (lane, at);
                return;
            }
            if lane != lanes.end || at != start + lanes.len() * N {
                if !lanes.is_empty() {
                    visit(lanes.clone(), start, N);
                }
                (lanes, start) = (lane..lane, at);
            }
            lanes.end += count;
        });
        if !lanes.is_empty() {
            visit(lanes, start, N);
        }
    }

    /// As `each`, one thread at a time.
    #[inline]
    pub(super) fn each_lane(
        &mut self,
        origin: u64,
        len: usize,
        mut visit: impl FnMut(usize, usize),
    ) {
        self.each(origin, len, |lane, at, count| {
            (0..count).for_each(|k| visit(lane + k, at + k * N));
        });
    }
}

#[inline(always)]
pub(super) fn rises_by(addresses: &[u64], stride: u64) -> bool {
    let [first, .., last] = *addresses else { return !addresses.is_empty() };
    let strays = |(next, address): (&u64, &u64)| next.wrapping_sub(*address) ^ stride;
    // The last lane shows most cases that fail, and the rest is a loop without branches.
    last.wrapping_sub(first) == (addresses.len() as u64 - 1) * stride
        && vectorised(
            #[inline(always)]
            || {
                addresses[1..].iter().zip(addresses).map(strays).fold(0, |any, bits| any | bits)
                    == 0
            },
        )
}

/// The lowest address, the highest, and the bits that any has.
#[inline(always)]
fn bounds(addresses: &[u64]) -> [u64; 3] {
    let widen = |[least, most, bits]: [u64; 3], &address: &u64| {
        [least.min(address), most.max(address), bits | address]
    };
    vectorised(
        #[inline(always)]
        || addresses.iter().fold([u64::MAX, 0, 0], widen),
    )
}
