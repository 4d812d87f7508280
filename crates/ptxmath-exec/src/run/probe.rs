//! All that the sanitizer may ask of the machine about the step at hand.

use super::frame::Frame;
use super::mask::{Active, Mask, lanes_where, ones};
use super::matrix::Descriptor;
use super::memory::BlockMemory;
use super::scheduler::Site;
use super::{WARP, vectorised};
use crate::ir::{Op, Reg, Space, Width};
use crate::memory::Regions;
use crate::sanitize::{Located, Location};

pub(crate) struct Probe<'p> {
    pub(crate) op: &'p Op,
    /// The calls in progress, the kernel's first.
    pub(crate) callers: &'p [Site],
    pub(crate) site: Site,
    /// The threads at the op.
    pub(crate) whole: &'p Active,
    /// Those of them that its guard lets by.
    pub(crate) active: &'p Active,
    /// The threads that wait at a collective.
    pub(crate) blocked: &'p Mask,
    pub(crate) regions: &'p Regions<'p>,
    pub(super) frame: &'p Frame<'p>,
    pub(super) memory: &'p BlockMemory,
}

impl Probe<'_> {
    #[inline]
    pub(crate) fn value(&self, reg: Reg, thread: usize) -> u64 {
        self.frame[reg].get(thread)
    }

    pub(crate) fn constant(&self, reg: Reg) -> Option<u64> {
        self.frame.constant(reg)
    }

    pub(crate) fn width(&self, reg: Reg) -> Width {
        self.frame[reg].width
    }

    /// Shared or global memory, from there to its end.
    pub(crate) fn bytes(&self, at: Location) -> &[u8] {
        self.memory.bytes_from(at, self.regions)
    }

    /// 0 outside every buffer.
    pub(crate) fn global_byte(&self, address: u64) -> u8 {
        let region = self.regions.nearest(address).map(|index| &self.regions[index]);
        region
            .and_then(|it| it.bytes().get(address.wrapping_sub(it.start) as usize).copied())
            .unwrap_or(0)
    }

    /// Finds where the accesses of `threads` lie. One that is going to fault is left out, as is one
    /// of memory that nothing can write.
    pub(crate) fn locate(
        &self,
        (space, base, offset): (Space, Reg, i64),
        size: usize,
        threads: &Mask,
        to: &mut Located,
    ) {
        let (base, kept) =
            (&self.frame[base], if space.is_wide() { u64::MAX } else { u32::MAX.into() });
        to.clear(self.active.warps.clone());
        // Its first address, how many accesses start within it, and where that is.
        let mut extent = (0, 0, None);
        for warp in self.active.warps.clone().filter(|&warp| threads.0[warp] != 0) {
            let mut left = threads.0[warp];
            let mut addresses = match base.width {
                Width::B64 => base.values::<[u64; WARP]>()[warp],
                _ => base.values::<[u32; WARP]>()[warp].map(u64::from),
            };
            addresses.iter_mut().for_each(|at| *at = at.wrapping_add_signed(offset) & kept);
            while let Some(first) = ones(left).next() {
                if addresses[first].wrapping_sub(extent.0) >= extent.1 {
                    let (origin, len, start) =
                        self.memory.extent(space, addresses[first], self.regions);
                    extent = (origin, (len as u64 + 1).saturating_sub(size as u64), start);
                }
                let (origin, starts, start) = extent;
                let fits = |address: u64| {
                    (address.wrapping_sub(origin) < starts) & (address & (size as u64 - 1) == 0)
                };
                let inside = vectorised(
                    #[inline(always)]
                    || {
                        let inside = left & lanes_where(|lane| fits(addresses[lane]));
                        if let Some(start) = start {
                            to.add(
                                warp,
                                inside,
                                start,
                                addresses.map(|at| at.wrapping_sub(origin)),
                            );
                        }
                        inside
                    },
                );
                left &= !(inside | 1 << first);
            }
        }
    }

    /// Visits the pieces of 16 bytes of a matrix behind a `wgmma` descriptor, each with its row and
    /// its offset in that.
    pub(crate) fn each_matrix_piece(
        &self,
        descriptor: u64,
        transposed: bool,
        [rows, row_bytes]: [usize; 2],
        mut visit: impl FnMut(usize, usize, Location),
    ) {
        let descriptor = Descriptor::new(descriptor);
        for row in 0..rows {
            for (at, address) in descriptor.row(transposed, row, row_bytes) {
                if let Some(location) = self.memory.own_location(address, 16) {
                    visit(row, at, location);
                }
            }
        }
    }
}
