//! Copies of a box of a tensor, to and from a tile in shared memory.

use std::ops::Range;
use std::sync::LazyLock;

use ptxmath::atomic::{Atomic, Operation};
use ptxmath::{Evaluator, Type};

use super::bytes::Reduction;
use super::copy::BULK_ALIGN;
use super::{BlockMemory, Pointer, View, swizzled};
use crate::TensorElement;
use crate::ir::{Space, builtin};
use crate::run::{Step, Stop};
use crate::tensor_map::{Encoded, Field, MAP_BYTES, corner_bits};

pub(super) const TILE_ALIGN: usize = 128;
const MAP_ALIGN: usize = 64;
/// No GPU has this much shared memory.
const MAX_BOX_BYTES: usize = 1 << 20;
/// Every 16 bits of an element outside the tensor, if the map asks for NaN.
const NAN_FILL: [u8; 2] = 0x7ff7u16.to_le_bytes();

/// One thread's copy.
pub(super) struct Tensor {
    lane: usize,
    element: TensorElement,
    address: u64,
    /// The innermost first. A row of the box is a stretch of that one.
    axes: Vec<Axis>,
    row_bytes: usize,
    rows: usize,
    is_im2col: bool,
    /// 0 for none.
    swizzle_bytes: usize,
    fills_with_nan: bool,
}

struct Axis {
    start: i64,
    step: i64,
    /// A copy that leaves these indices starts them again, and takes a step along the next axis.
    span: Range<i64>,
    size: i64,
    stride: u64,
}

impl Axis {
    fn of(map: &Encoded, axis: usize, coordinate: u64) -> Self {
        let start = i64::from(coordinate as i32);
        Self {
            start,
            step: map.get(Field::ElementStride(axis)) as i64,
            span: start..start + map.get(Field::BoxSize(axis)) as i64,
            size: map.get(Field::Size(axis)) as i64,
            stride: axis.checked_sub(1).map_or(0, |outer| map.get(Field::Stride(outer))),
        }
    }
}

/// Makes the axes walk the pixels of the bounding box, moved by `offsets`, image after image.
fn walk_pixels(axes: &mut [Axis], map: &Encoded, offsets: &[u64]) -> Result<(), String> {
    let rank = axes.len();
    for (spatial, (axis, &offset)) in axes[1..].iter_mut().zip(offsets).enumerate() {
        let [lower, upper] =
            [Field::LowerCorner, Field::UpperCorner].map(|at| map.corner(at, rank, spatial));
        let (bounds, start) = (lower..axis.size + upper, axis.start);
        if !bounds.contains(&start) {
            return Err(format!("the coordinate {start} is outside its bounding box, {bounds:?}"));
        }
        if offset >> corner_bits(rank) != 0 {
            return Err(format!("the offset {offset} has more than {} bits", corner_bits(rank)));
        }
        axis.start += offset as i64;
        axis.span = bounds.start + offset as i64..bounds.end + offset as i64;
    }
    axes[rank - 1].span.end = i64::MAX;
    Ok(())
}

impl Tensor {
    /// Visits the part of each row of the box that lies in the tensor, with its place in the box.
    /// The tensor's rows count as a multiple of `unit` bytes long. The last argument is the length
    /// of the part without that padding.
    fn each_run(
        &self,
        unit: usize,
        mut visit: impl FnMut(Pointer, Range<usize>, usize) -> Step,
    ) -> Step {
        let (inner, size) = (&self.axes[0], self.element.bytes() as i64);
        let (start, end) =
            (inner.start * size, ((inner.size * size) as u64).next_multiple_of(unit as u64));
        let (low, high) = (start.max(0), (end as i64).min(start + self.row_bytes as i64));
        let outer = &self.axes[1..];
        let mut indices: Vec<i64> = outer.iter().map(|axis| axis.start).collect();
        for row in 0..self.rows {
            let (mut address, mut is_inside, mut carries) = (self.address, low < high, true);
            for (axis, index) in outer.iter().zip(&mut indices) {
                is_inside &= (0..axis.size).contains(index);
                address = address.wrapping_add(axis.stride.wrapping_mul(*index as u64));
                if carries {
                    carries = *index + axis.step >= axis.span.end;
                    *index = if carries { axis.span.start } else { *index + axis.step };
                }
            }
            if is_inside {
                let at = row * self.row_bytes + (low - start) as usize;
                let address = address.wrapping_add_signed(low);
                let pointer = Pointer::new(self.lane, Space::Global, address, size as usize);
                let inside = high.min(inner.size * size) - low;
                visit(pointer, at..at + (high - low) as usize, inside as usize)?;
            }
        }
        Ok(())
    }

    /// Visits each stretch of the box with its address in the tile.
    fn each_part(
        &self,
        tile: Pointer,
        mut visit: impl FnMut(Pointer, Range<usize>) -> Step,
    ) -> Step {
        let (row_bytes, pitch) = (self.row_bytes, self.row_bytes.max(self.swizzle_bytes));
        if self.swizzle_bytes == 0 {
            return visit(tile, 0..self.rows * row_bytes);
        }
        if !tile.address.is_multiple_of(TILE_ALIGN as u64) {
            return visit(tile, 0..BULK_ALIGN);
        }
        (0..self.rows * row_bytes).step_by(BULK_ALIGN).try_for_each(|at| {
            let plain = tile.address + (at / row_bytes * pitch + at % row_bytes) as u64;
            let address = swizzled(plain, self.swizzle_bytes, 0);
            visit(Pointer { address, align: BULK_ALIGN, ..tile }, at..at + BULK_ALIGN)
        })
    }

    pub(super) fn reduction(&self, operation: Operation) -> Step<Reduction> {
        use TensorElement::*;
        let is_bitwise = matches!(operation, Operation::And | Operation::Or | Operation::Xor);
        let ty = match self.element {
            U32 | S32 if is_bitwise => Some(Type::B32),
            U64 if is_bitwise => Some(Type::B64),
            U32 => Some(Type::U32),
            S32 => Some(Type::S32),
            U64 => Some(Type::U64),
            S64 => Some(Type::S64),
            F16 => Some(Type::F16),
            Bf16 => Some(Type::Bf16),
            F32 | F32Ftz => Some(Type::F32),
            F64 => Some(Type::F64),
            U8 | U16 | Tf32 | Tf32Ftz => None,
        };
        let text = || format!("a tensor of {:?} has no reduction {operation:?}", self.element);
        ty.and_then(|ty| Atomic::new(operation, ty))
            .map(|atomic| Reduction::new(atomic, self.element == F32Ftz))
            .ok_or_else(|| Stop::bad_operand(self.lane, text()))
    }
}

impl BlockMemory {
    pub(super) fn tensor(
        &self,
        lane: usize,
        map: u64,
        coordinates: &[u64],
        im2col_offsets: Option<&[u64]>,
        view: &mut View,
    ) -> Step<Tensor> {
        let (at, mut map) =
            (Pointer::new(lane, Space::Generic, map, MAP_ALIGN), Encoded([0; MAP_BYTES]));
        self.read_bytes(at, &mut map.0, view)?;
        let refuse =
            |text: String| Stop::bad_operand(lane, format!("a bad tensor map or copy: {text}"));
        let element = map.element().ok_or_else(|| refuse("its type is not Hopper's".to_owned()))?;
        let rank = map.get(Field::Rank) as usize + 1;
        if rank != coordinates.len() {
            return Err(refuse(format!(
                "it has {rank} dimensions, and the copy {}",
                coordinates.len()
            )));
        }
        let is_im2col = map.get(Field::IsIm2col) == 1;
        if is_im2col != im2col_offsets.is_some() {
            return Err(refuse("only one of them is in im2col mode".to_owned()));
        }
        let mut axes: Vec<Axis> =
            coordinates.iter().enumerate().map(|(axis, &at)| Axis::of(&map, axis, at)).collect();
        let rows = if let Some(offsets) = im2col_offsets {
            walk_pixels(&mut axes, &map, offsets).map_err(refuse)?;
            map.get(Field::Pixels) as usize
        } else {
            axes[1..]
                .iter()
                .map(|axis| {
                    (axis.span.end - axis.start + axis.step - 1) as usize / axis.step as usize
                })
                .product()
        };
        let tensor = Tensor {
            lane,
            element,
            address: map.get(Field::Address),
            axes,
            // The GPU ignores the element stride of the first dimension.
            row_bytes: map.get(Field::BoxSize(0)) as usize * element.bytes(),
            rows,
            is_im2col,
            swizzle_bytes: [0, 32, 64, 128][map.get(Field::Swizzle) as usize],
            fills_with_nan: map.get(Field::Fill) == 1,
        };
        let (row, inner) = (tensor.row_bytes, &tensor.axes[0]);
        let start = tensor.address.wrapping_add_signed(inner.start * element.bytes() as i64);
        let problem = if map.get(Field::Interleave) != 0 {
            "interleaved layouts are not supported".to_owned()
        } else if !row.is_multiple_of(BULK_ALIGN) || (1..row).contains(&tensor.swizzle_bytes) {
            format!("a row of {row} bytes is no multiple of 16, or is wider than the swizzle")
        } else if !(start | tensor.address).is_multiple_of(BULK_ALIGN as u64) {
            format!("the box starts at {start:#x}, which is no multiple of 16")
        } else if row * tensor.rows > MAX_BOX_BYTES {
            format!("its box of {} bytes does not fit in shared memory", row * tensor.rows)
        } else {
            return Ok(tensor);
        };
        Err(refuse(problem))
    }

    /// Reads the box into `buffer`, row after row.
    pub(super) fn read_box(&self, tensor: &Tensor, buffer: &mut Vec<u8>, view: &mut View) -> Step {
        static TO_TF32: LazyLock<Evaluator> = LazyLock::new(|| builtin("cvt.rn.tf32.f32"));
        buffer.resize(tensor.rows * tensor.row_bytes, 0);
        buffer.as_chunks_mut().0.fill(if tensor.fills_with_nan { NAN_FILL } else { [0; 2] });
        tensor.each_run(1, |from, part, _| {
            self.read_bytes(from, &mut buffer[part.clone()], view)?;
            if matches!(tensor.element, TensorElement::Tf32 | TensorElement::Tf32Ftz) {
                for bytes in buffer[part].as_chunks_mut().0 {
                    let rounded = TO_TF32
                        .eval(&[u32::from_le_bytes(*bytes).into()])
                        .expect("it takes an f32")[0];
                    *bytes = (rounded as u32).to_le_bytes();
                }
            }
            Ok(())
        })
    }

    pub(super) fn write_tile(
        &mut self,
        tensor: &Tensor,
        tile: Pointer,
        buffer: &[u8],
        view: &mut View,
    ) -> Step {
        tensor.each_part(tile, |to, part| self.write_bytes(to, &buffer[part], None, view))
    }

    pub(super) fn store_tile(
        &mut self,
        tensor: &Tensor,
        tile: Pointer,
        reduction: Option<Reduction>,
        buffer: &mut Vec<u8>,
        view: &mut View,
    ) -> Step {
        if tensor.axes.iter().any(|axis| axis.start < 0) {
            return Err(Stop::bad_operand(
                tensor.lane,
                "a copy to a tensor cannot start at a negative coordinate",
            ));
        }
        let leaves_image = |axis: &Axis| axis.span.start < 0 || axis.span.end > axis.size;
        if tensor.is_im2col && tensor.axes[1..tensor.axes.len() - 1].iter().any(leaves_image) {
            let text = "a copy to a tensor cannot have a bounding box that reaches outside it";
            return Err(Stop::bad_operand(tensor.lane, text));
        }
        buffer.resize(tensor.rows * tensor.row_bytes, 0);
        tensor.each_part(tile, |from, part| self.read_bytes(from, &mut buffer[part], view))?;
        // A GPU stores 16 bytes at a time, even where a row ends within them. What that puts past
        // the end of a buffer lands in the padding of its allocation, and is dropped here.
        tensor.each_run(BULK_ALIGN, |to, part, inside| {
            let room = self.room(to, view) / tensor.element.bytes() * tensor.element.bytes();
            let len = part.len().min(room.max(inside));
            self.write_bytes(to, &buffer[part][..len], reduction, view)
        })
    }
}
