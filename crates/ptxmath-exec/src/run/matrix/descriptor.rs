//! Matrices in shared memory, as a `wgmma` descriptor lays them out.

use crate::run::Step;
use crate::run::memory::{BlockMemory, swizzled};

/// Layouts are made of pieces of this many bytes.
const CHUNK: usize = 16;

pub(in crate::run) struct Descriptor {
    start: usize,
    leading_bytes: usize,
    stride_bytes: usize,
    /// The row of its pattern at which the swizzle starts.
    base_offset: u64,
    /// 0 for none.
    swizzle_bytes: usize,
}

impl Descriptor {
    pub(in crate::run) fn new(bits: u64) -> Self {
        let bytes = |shift: u32| (bits >> shift & 0x3fff) as usize * CHUNK;
        Self {
            start: bytes(0),
            leading_bytes: bytes(16),
            stride_bytes: bytes(32),
            base_offset: bits >> 49 & 7,
            swizzle_bytes: [0, 128, 64, 32][(bits >> 62) as usize],
        }
    }

    /// The offset and the address of each piece of a row, which runs along K, or if transposed
    /// along M or N.
    #[inline(always)]
    pub(in crate::run) fn row(
        &self,
        transposed: bool,
        row: usize,
        row_bytes: usize,
    ) -> impl Iterator<Item = (usize, u64)> {
        let (width, leading, stride) =
            (self.swizzle_bytes.max(CHUNK), self.leading_bytes, self.stride_bytes);
        // From eight rows to the next eight, and from one width of a row to the next.
        let (down, across) = if transposed && self.swizzle_bytes == 0 {
            (leading, stride)
        } else {
            (stride, leading)
        };
        let start = self.start + row / 8 * down + row % 8 * width;
        (0..row_bytes / CHUNK).map(move |piece| {
            let at = piece * CHUNK;
            let plain = start + (at >> width.ilog2()) * across + (at & (width - 1));
            (at, swizzled(plain as u64, self.swizzle_bytes, self.base_offset))
        })
    }

    /// Fills `to` with rows of `row_bytes`.
    pub(super) fn read(
        &self,
        transposed: bool,
        row_bytes: usize,
        to: &mut [u8],
        lane: usize,
        memory: &BlockMemory,
    ) -> Step {
        let (start, shared) = memory.own_shared();
        let shared = shared.as_chunks::<CHUNK>().0;
        for (row, to) in to.chunks_exact_mut(row_bytes).enumerate() {
            let pieces = self.row(transposed, row, row_bytes);
            for ((_, address), to) in pieces.zip(to.as_chunks_mut::<CHUNK>().0) {
                let offset = address.wrapping_sub(start);
                match shared.get(offset as usize / CHUNK) {
                    Some(piece) => *to = *piece,
                    None => return Err(memory.past_own_shared(offset as i64, lane)),
                }
            }
        }
        Ok(())
    }
}
