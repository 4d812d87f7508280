//! Asynchronous copies, which are made at once.

use super::bytes::Reduction;
use super::{BlockMemory, Pointer, View};
use crate::address::RANK_SHIFT;
use crate::ir::{Access, Completion, CopyOp, MbarrierOp, Op, Space, Width};
use crate::run::frame::Frame;
use crate::run::lanes::Lanes;
use crate::run::mask::{Active, Mask, lanes_where, ones};
use crate::run::{Step, Stop, WARP, vectorised};
use crate::tensor_map::{Encoded, MAP_BYTES};

pub(super) const BULK_ALIGN: usize = 16;
/// A bulk copy has shared memory at one end, and no GPU has this much.
const MAX_BULK_BYTES: u64 = 1 << 20;

/// The operands that follow a bulk copy's own.
#[derive(Clone, Copy)]
pub(super) struct Signal {
    mbarrier: Option<u64>,
    blocks: Option<u32>,
}

impl BlockMemory {
    /// Gives the bytes that it moved besides those of `cp.async`, which count towards the budget.
    pub(in crate::run) fn copy(
        &mut self,
        copy: CopyOp,
        op: &Op,
        frame: &mut Frame,
        active: &Active,
        view: &mut View,
    ) -> Step<usize> {
        match copy {
            CopyOp::Async(4) => return self.small_copy::<4>(op, frame, active, view).map(|()| 0),
            CopyOp::Async(8) => return self.small_copy::<8>(op, frame, active, view).map(|()| 0),
            CopyOp::Async(_) => return self.small_copy::<16>(op, frame, active, view).map(|()| 0),
            _ => {}
        }
        let (mut buffer, mut moved) = (std::mem::take(&mut self.bulk), 0);
        for lane in active.mask.lanes() {
            let values: Vec<u64> = op.operands.iter().map(|&reg| frame[reg].get(lane)).collect();
            self.copy_for_thread(copy, lane, &values, &mut buffer, view)?;
            moved += buffer.len();
            if let CopyOp::Exchange(_) = copy {
                self.vectors.values_mut::<[u8; 16]>()[lane].copy_from_slice(&buffer);
            }
        }
        self.bulk = buffer;
        for (half, &reg) in op.results.iter().enumerate() {
            frame.scatter(reg, active, &self.vectors, half, 2);
        }
        Ok(moved)
    }

    /// Leaves what it read in `buffer`.
    fn copy_for_thread(
        &mut self,
        copy: CopyOp,
        lane: usize,
        values: &[u64],
        buffer: &mut Vec<u8>,
        view: &mut View,
    ) -> Step {
        let pointer = |index: usize, space, align| Pointer::new(lane, space, values[index], align);
        let signal = |completion, rest: &[u64]| Signal {
            mbarrier: rest.first().copied(),
            blocks: (completion == Completion::Multicast).then(|| rest[1] as u32),
        };
        match copy {
            CopyOp::Async(_) => unreachable!("all threads make it at once"),
            CopyOp::Bulk { to, from, reduction, completion } => {
                let size = values[2];
                if !size.is_multiple_of(BULK_ALIGN as u64) || size > MAX_BULK_BYTES {
                    let text = format!(
                        "a bulk copy is a multiple of 16 bytes that shared memory holds, not {size}"
                    );
                    return Err(Stop::bad_operand(lane, text));
                }
                buffer.resize(size as usize, 0);
                if size == 0 {
                    return Ok(());
                }
                self.read_bytes(pointer(1, from, BULK_ALIGN), buffer, view)?;
                let (to, signal) = (pointer(0, to, BULK_ALIGN), signal(completion, &values[3..]));
                self.deliver(to, signal, buffer.len(), view, |memory, to, view| {
                    memory.write_bytes(
                        to,
                        buffer,
                        reduction.map(|atomic| Reduction::new(atomic, false)),
                        view,
                    )
                })
            }
            CopyOp::Tensor { tile, rank, is_im2col, reduction, completion } => {
                let offsets = is_im2col.then(|| &values[values.len() - (rank - 2)..]);
                let tensor = self.tensor(lane, values[1], &values[2..2 + rank], offsets, view)?;
                let tile = pointer(0, tile, super::tensor::TILE_ALIGN);
                if completion == Completion::Group {
                    let reduction =
                        reduction.map(|operation| tensor.reduction(operation)).transpose()?;
                    return self.store_tile(&tensor, tile, reduction, buffer, view);
                }
                self.read_box(&tensor, buffer, view)?;
                self.deliver(
                    tile,
                    signal(completion, &values[2 + rank..]),
                    buffer.len(),
                    view,
                    |memory, tile, view| memory.write_tile(&tensor, tile, buffer, view),
                )
            }
            CopyOp::Replace(space, field) => {
                let (at, mut map) = (pointer(0, space, 64), Encoded([0; MAP_BYTES]));
                self.read_bytes(at, &mut map.0, view)?;
                map.set(field, values[1]);
                buffer.clear();
                self.write_bytes(at, &map.0, None, view)
            }
            CopyOp::Exchange(space) => {
                let [wanted, new] = [1, values.len() - 2]
                    .map(|at| bytemuck::cast_slice::<u64, u8>(&values[at..at + 2]));
                buffer.resize(16, 0);
                self.read_bytes(pointer(0, space, 16), buffer, view)?;
                let changes = buffer != new && (values.len() == 3 || buffer == wanted);
                if changes {
                    self.write_bytes(pointer(0, space, 16), new, None, view)
                } else {
                    Ok(())
                }
            }
        }
    }

    /// Has `write` put the bytes in each block that gets them, and tells that block's mbarrier.
    fn deliver(
        &mut self,
        to: Pointer,
        Signal { mbarrier, blocks }: Signal,
        bytes: usize,
        view: &mut View,
        mut write: impl FnMut(&mut Self, Pointer, &mut View) -> Step,
    ) -> Step {
        let Some(mbarrier) = mbarrier else { return write(self, to, view) };
        if let Some(mask) = blocks.filter(|mask| mask >> self.cluster.blocks() != 0) {
            let text = format!(
                "the mask {mask:#x} names a block outside a cluster of {}",
                self.cluster.blocks()
            );
            return Err(Stop::bad_operand(to.lane, text));
        }
        for rank in ones(blocks.unwrap_or(1)) {
            let moved = |address: u64| match blocks {
                Some(_) => (address % (1 << RANK_SHIFT)) | (rank as u64) << RANK_SHIFT,
                None => address,
            };
            write(self, Pointer { address: moved(to.address), ..to }, view)?;
            let mbarrier = Pointer::new(to.lane, to.space, moved(mbarrier), 8);
            self.signal(mbarrier, MbarrierOp::CompleteBytes, bytes as u32, view)?;
        }
        Ok(())
    }

    fn small_copy<const N: usize>(
        &mut self,
        op: &Op,
        frame: &Frame,
        active: &Active,
        view: &mut View,
    ) -> Step {
        let [to, from] =
            [Space::Shared, Space::Global].map(|space| Access::weak(space, ptxmath::Type::U8));
        let sizes = frame[op.operands[2]].values::<u32>();
        // The threads that copy all `N` bytes, with no zeros after them.
        let whole = match vectorised(
            #[inline(always)]
            || sizes[active.lanes()].iter().fold(true, |all, &size| all & (size == N as u32)),
        ) {
            true => active.clone(),
            false => {
                let mut mask = Mask::default();
                for (warp, word) in active.words() {
                    mask.0[warp] = word & lanes_where(|lane| sizes[warp * WARP + lane] == N as u32);
                }
                Active::new(mask, false)
            }
        };
        let mut vectors = std::mem::replace(&mut self.vectors, Lanes::new(Width::B8, 0, 0));
        let mut copy = |bytes: &mut [[u8; N]]| {
            self.compute_addresses(&from, &frame[op.operands[1]], active);
            let short = |(warp, word): (usize, u32)| {
                ones(word & !whole.mask.0[warp]).map(move |lane| warp * WARP + lane)
            };
            for lane in active.words().flat_map(short) {
                bytes[lane] = [0; N];
                let Some(part) = bytes[lane].get_mut(..sizes[lane] as usize) else {
                    return Err(Stop::bad_operand(
                        lane,
                        format!("a copy of {N} bytes cannot read {}", sizes[lane]),
                    ));
                };
                if !part.is_empty() {
                    self.read_bytes(
                        Pointer::new(lane, from.space, self.addresses[lane], N),
                        part,
                        view,
                    )?;
                }
            }
            self.gather(&from, bytes, &whole, view)?;
            self.compute_addresses(&to, &frame[op.operands[0]], active);
            self.scatter(&to, bytes, active, view)
        };
        let outcome = copy(vectors.values_mut());
        self.vectors = vectors;
        outcome
    }
}
