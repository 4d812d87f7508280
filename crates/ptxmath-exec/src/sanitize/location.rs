//! One number for each byte that a kernel can write, and for what else a report can name.

use std::ops::Range;

use crate::ir::Reg;
use crate::limits::MAX_CLUSTER_BLOCKS;
use crate::run::{Mask, WARP, blend, lanes_where, ones, store_order, vectorised};

const OFFSET_BITS: u32 = 40;
const RANKS: u64 = MAX_CLUSTER_BLOCKS as u64;
const FIRST_REGION: u64 = RANKS + 5;
/// Of a register's number or an offset in a frame. The routine's number stands above them.
const INDEX_BITS: u32 = 22;

/// A memory and an offset. In shared memory the offset is the address, less the rank.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Location(u64);

/// What a location stands for.
pub(super) enum Home {
    Shared,
    Stack,
    Allocas,
    /// A routine, and an offset in its frame.
    Frame(usize, u32),
    /// A routine, and a register among its names.
    Register(usize, Reg),
    /// The value that a shuffle takes from a thread which is not there.
    AbsentLane,
    Region(usize),
}

impl Location {
    pub(crate) const STACK: Self = Self::new(RANKS, 0);
    pub(crate) const ALLOCAS: Self = Self::new(RANKS + 1, 0);
    pub(super) const ABSENT_LANE: Self = Self::new(RANKS + 4, 0);

    const fn new(memory: u64, offset: usize) -> Self {
        Self(memory << OFFSET_BITS | offset as u64)
    }

    pub(crate) fn shared(rank: usize, address: usize) -> Self {
        Self::new(rank as u64, address)
    }

    pub(crate) fn global(region: usize, offset: usize) -> Self {
        Self::new(FIRST_REGION + region as u64, offset)
    }

    pub(super) fn in_frame(routine: usize, offset: u32) -> Self {
        Self::new(RANKS + 2, routine << INDEX_BITS | offset as usize)
    }

    pub(super) fn register(routine: usize, reg: Reg) -> Self {
        Self::new(RANKS + 3, routine << INDEX_BITS | (reg.index() % (1 << INDEX_BITS)))
    }

    pub(super) fn home(self) -> Home {
        let (routine, index) = (self.offset() >> INDEX_BITS, self.0 as u32 % (1 << INDEX_BITS));
        match (self.0 >> OFFSET_BITS).checked_sub(RANKS) {
            None => Home::Shared,
            Some(0) => Home::Stack,
            Some(1) => Home::Allocas,
            Some(2) => Home::Frame(routine, index),
            Some(3) => Home::Register(routine, Reg(index)),
            Some(4) => Home::AbsentLane,
            Some(memory) => Home::Region((memory + RANKS - FIRST_REGION) as usize),
        }
    }

    /// Of the block whose shared memory it is.
    pub(crate) fn rank(self) -> Option<usize> {
        (self.0 >> OFFSET_BITS < RANKS).then_some((self.0 >> OFFSET_BITS) as usize)
    }

    pub(crate) fn region(self) -> Option<usize> {
        (self.0 >> OFFSET_BITS).checked_sub(FIRST_REGION).map(|region| region as usize)
    }

    pub(crate) fn offset(self) -> usize {
        (self.0 % (1 << OFFSET_BITS)) as usize
    }

    pub(crate) fn add(self, bytes: usize) -> Self {
        Self(self.0 + bytes as u64)
    }

    /// The start of the aligned stretch of so many bytes, a power of two, that holds it.
    pub(super) fn round_down(self, bytes: usize) -> Self {
        Self(self.0 & !(bytes as u64 - 1))
    }
}

/// Where each thread's access in one step lies.
#[derive(Default)]
pub(crate) struct Located {
    by_warp: Vec<[Location; WARP]>,
    pub(super) warps: Range<usize>,
    pub(super) shared: Mask,
    pub(super) local: Mask,
    pub(super) global: Mask,
}

impl Located {
    pub(crate) fn clear(&mut self, warps: Range<usize>) {
        self.by_warp.resize(self.by_warp.len().max(warps.end), [Location::default(); WARP]);
        (self.warps, self.shared, self.local, self.global) =
            (warps, Mask::default(), Mask::default(), Mask::default());
    }

    #[inline(always)]
    pub(crate) fn add(&mut self, warp: usize, lanes: u32, start: Location, offsets: [u64; WARP]) {
        let locations = offsets.map(|offset| Location(start.0.wrapping_add(offset)));
        blend(lanes, &mut self.by_warp[warp], &locations);
        let threads = match (start.rank(), start.region()) {
            (Some(_), _) => &mut self.shared,
            (_, Some(_)) => &mut self.global,
            _ => &mut self.local,
        };
        threads.0[warp] |= lanes;
    }

    #[inline]
    pub(super) fn of(&self, thread: usize) -> Location {
        self.by_warp.as_flattened()[thread]
    }

    #[inline]
    pub(super) fn of_warp(&self, warp: usize) -> &[Location; WARP] {
        &self.by_warp[warp]
    }

    /// Lanes that take no part in the step may be among them.
    #[inline]
    pub(super) fn lanes_at(&self, warp: usize, at: Location) -> u32 {
        let locations = self.of_warp(warp);
        vectorised(
            #[inline(always)]
            || lanes_where(|lane| locations[lane] == at),
        )
    }

    /// Of the threads in this one's warp that store `size` bytes to the same place in shared memory,
    /// the one whose bytes stay. For any other memory it is the thread itself.
    pub(super) fn kept_thread(&self, thread: usize, size: usize) -> usize {
        let warp = thread / WARP;
        let lanes = self.lanes_at(warp, self.of(thread)) & self.shared.0[warp];
        let rivals = ones(lanes).map(|lane| warp * WARP + lane);
        rivals.max_by_key(|&rival| store_order(rival, size)).unwrap_or(thread)
    }

    /// Each warp that has some of `threads`, with its word.
    #[inline]
    pub(super) fn words(&self, threads: &Mask) -> impl Iterator<Item = (usize, u32)> {
        self.warps.clone().map(|warp| (warp, threads.0[warp])).filter(|&(_, word)| word != 0)
    }

    #[inline]
    pub(super) fn each(&self, threads: &Mask) -> impl Iterator<Item = (usize, Location)> {
        self.words(threads).flat_map(move |(warp, word)| {
            ones(word).map(move |lane| (warp * WARP + lane, self.by_warp[warp][lane]))
        })
    }
}
