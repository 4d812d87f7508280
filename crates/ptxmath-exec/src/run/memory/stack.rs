//! Local memory, which also carries parameters and results between functions.
//!
//! As on a GPU it is interleaved: a row holds one word of every thread. Threads nearly always use
//! the same offset together, which is then a plain copy.

use std::ops::Range;

use bytemuck::{Zeroable, cast_slice, cast_slice_mut};
use ptxmath::warp_loop::CacheLine;

use crate::ir::Width;
use crate::run::WARP;
use crate::run::lanes::Lanes;
use crate::run::mask::{Active, blend};

pub(in crate::run) struct Stack {
    lanes: usize,
    lines: Vec<CacheLine>,
}

impl Stack {
    pub(in crate::run) fn new(lanes: usize) -> Self {
        Self { lanes, lines: Vec::new() }
    }

    fn words(&self) -> &[u32] {
        cast_slice(&self.lines)
    }

    fn words_mut(&mut self) -> &mut [u32] {
        cast_slice_mut(&mut self.lines)
    }

    /// Makes room for this many bytes of each thread.
    pub(in crate::run) fn reach(&mut self, bytes: u32) {
        let lines = bytes as usize / 4 * (4 * self.lanes / size_of::<CacheLine>());
        self.lines.resize(lines.max(self.lines.len()), CacheLine::zeroed());
    }

    /// Of each thread.
    pub(super) fn len(&self) -> usize {
        self.words().len() / self.lanes * 4
    }

    pub(super) fn reset(&mut self) {
        self.lines.clear();
    }

    fn place(&self, offset: u32) -> Range<usize> {
        let start = offset as usize / 4 * self.lanes;
        start..start + self.lanes
    }

    pub(in crate::run) fn row(&self, offset: u32) -> &[u32] {
        &self.words()[self.place(offset)]
    }

    pub(in crate::run) fn row_mut(&mut self, offset: u32) -> &mut [u32] {
        let place = self.place(offset);
        &mut self.words_mut()[place]
    }

    pub(in crate::run) fn clear(&mut self, bytes: Range<u32>, active: &Active) {
        for offset in bytes.step_by(4) {
            match active.is_whole_warps {
                true => self.row_mut(offset)[active.lanes()].fill(0),
                false => self.update(offset, active, |_, _| [0; WARP]),
            }
        }
    }

    pub(in crate::run) fn copy(&mut self, to: u32, from: u32, bytes: u32, active: &Active) {
        for offset in (0..bytes).step_by(4) {
            let places = [self.place(to + offset), self.place(from + offset)];
            if let Ok([to, from]) = self.words_mut().get_disjoint_mut(places) {
                active.blend(to, from);
            }
        }
    }

    /// `new` is given a warp's number and its old words.
    #[inline]
    fn update(
        &mut self,
        offset: u32,
        active: &Active,
        new: impl Fn(usize, &[u32; WARP]) -> [u32; WARP],
    ) {
        let row = self.row_mut(offset).as_chunks_mut().0;
        for (warp, word) in active.words() {
            let values = new(warp, &row[warp]);
            blend(word, &mut row[warp], &values);
        }
    }

    pub(in crate::run) fn load(&self, offset: u32, to: &mut Lanes, active: &Active) {
        let (row, shift) = (self.row(offset), offset % 4 * 8);
        match to.width {
            Width::B32 => to.values_mut()[active.lanes()].copy_from_slice(&row[active.lanes()]),
            Width::B64 => {
                let halves = row[active.lanes()].iter().zip(&self.row(offset + 4)[active.lanes()]);
                let pairs = to.values_mut::<[u32; 2]>()[active.lanes()].iter_mut();
                pairs.zip(halves).for_each(|(pair, (&low, &high))| *pair = [low, high]);
            }
            _ => to.fill_with(active.lanes(), |lane| (row[lane] >> shift).into()),
        }
    }

    pub(in crate::run) fn store(&mut self, offset: u32, from: &Lanes, active: &Active) {
        match from.width {
            Width::B32 => active.blend(self.row_mut(offset), from.values()),
            Width::B64 => {
                let warps = from.values::<u64>().as_chunks::<WARP>().0;
                self.update(offset, active, |warp, _| warps[warp].map(|value| value as u32));
                self.update(offset + 4, active, |warp, _| {
                    warps[warp].map(|value| (value >> 32) as u32)
                });
            }
            narrow => {
                let shift = offset % 4 * 8;
                let kept = !((narrow.truncate(u64::MAX) as u32) << shift);
                self.update(offset, active, |warp, old| {
                    std::array::from_fn(|lane| {
                        old[lane] & kept | (from.get(warp * WARP + lane) as u32) << shift
                    })
                });
            }
        }
    }

    /// One thread's bytes at an offset that is aligned to their number.
    #[inline]
    pub(in crate::run) fn read(&self, lane: usize, offset: usize, bytes: &mut [u8]) {
        for (at, part) in (offset..).step_by(4).zip(bytes.chunks_mut(4)) {
            let word = &self.words()[at / 4 * self.lanes + lane];
            part.copy_from_slice(&bytemuck::bytes_of(word)[at % 4..][..part.len()]);
        }
    }

    #[inline]
    pub(in crate::run) fn write(&mut self, lane: usize, offset: usize, bytes: &[u8]) {
        for (at, part) in (offset..).step_by(4).zip(bytes.chunks(4)) {
            let place = at / 4 * self.lanes + lane;
            let word = &mut self.words_mut()[place];
            bytemuck::bytes_of_mut(word)[at % 4..][..part.len()].copy_from_slice(part);
        }
    }
}
