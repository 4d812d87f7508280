//! Evaluates over C's arrays, which unlike Rust's slices may alias or be misaligned.

use std::ffi::c_void;
use std::ops::Range;
use std::{ptr, slice};

use ptxmath::{Column, ColumnMut, Evaluator, Instruction, Type};

use crate::status::{Failure, PTXMATH_BAD_ARGUMENT, PTXMATH_INTERNAL_ERROR};

/// Elements that pass through the scratch buffers at a time: few enough to stay in the L1 cache.
const CHUNK: usize = 1024;

/// An instruction, decoded for one architecture. Threads may share it.
pub struct ptxmath_evaluator {
    pub(crate) instruction: Instruction,
    pub(crate) evaluator: Evaluator,
}

/// # Safety
/// `data` is aligned for `ty`, and `count` values lie there that nothing writes during `'a`.
unsafe fn column<'a>(data: *const u8, ty: Type, count: usize) -> Column<'a> {
    // SAFETY: the caller's promise.
    let bytes = unsafe { slice::from_raw_parts(data, count * ty.bytes()) };
    Column::from_bytes(bytes, ty.bytes()).expect("the caller aligned it")
}

/// # Safety
/// `data` is aligned for `ty`, and has room for `count` values that nothing else uses during `'a`.
unsafe fn column_mut<'a>(data: *mut u8, ty: Type, count: usize) -> ColumnMut<'a> {
    // SAFETY: the caller's promise.
    let bytes = unsafe { slice::from_raw_parts_mut(data, count * ty.bytes()) };
    ColumnMut::from_bytes(bytes, ty.bytes()).expect("the caller aligned it")
}

pub(crate) fn extent(
    data: *const c_void,
    size: usize,
    count: usize,
) -> Result<Range<usize>, Failure> {
    let bytes = size.checked_mul(count).filter(|&bytes| isize::try_from(bytes).is_ok());
    match bytes.and_then(|bytes| data.addr().checked_add(bytes)) {
        Some(end) => Ok(data.addr()..end),
        None => {
            Err(Failure::new(PTXMATH_BAD_ARGUMENT, format_args!("no array holds {count} values")))
        }
    }
}

impl ptxmath_evaluator {
    /// # Safety
    /// As for `ptxmath_eval`.
    pub(crate) unsafe fn run(
        &self,
        operands: *const *const c_void,
        results: *mut c_void,
        count: usize,
    ) -> Result<(), Failure> {
        if count == 0 {
            return Ok(());
        }
        if operands.is_null() || results.is_null() {
            return Err(Failure::null(if operands.is_null() { "operands" } else { "results" }));
        }
        let (operand_types, result_types) =
            (self.instruction.operands(), self.instruction.results());
        // SAFETY: the caller gives one pointer for each operand.
        let operands = unsafe { slice::from_raw_parts(operands, operand_types.len()) };
        let record_size: usize = result_types.iter().map(|ty| ty.bytes()).sum();
        let written = extent(results, record_size, count)?;

        let mut is_direct = result_types.len() == 1 && written.start.is_multiple_of(record_size);
        for (index, (&data, ty)) in operands.iter().zip(operand_types.iter()).enumerate() {
            if data.is_null() {
                return Err(Failure::null(format_args!("operand {index}")));
            }
            let read = extent(data, ty.bytes(), count)?;
            let overlaps = read.start < written.end && written.start < read.end;
            // From the same start, results no wider than the operand never catch up with the reading.
            if overlaps && (read.start != written.start || read.end < written.end) {
                let text = format_args!("the results partly overlap operand {index}");
                return Err(Failure::new(PTXMATH_BAD_ARGUMENT, text));
            }
            is_direct &= !overlaps && read.start.is_multiple_of(ty.bytes());
        }

        if is_direct {
            // SAFETY: the arrays have `count` values, and were just found aligned and apart.
            unsafe {
                self.on_aligned(operands.iter().map(|data| data.cast()), [results.cast()], count)
            }
        } else {
            // SAFETY: the arrays have `count` values, and overlap only as checked above.
            unsafe { self.through_scratch(operands, results.cast(), record_size, count) }
        }
    }

    /// # Safety
    /// Each array is aligned and has `count` values, and no result overlaps another array.
    unsafe fn on_aligned(
        &self,
        operands: impl Iterator<Item = *const u8>,
        results: impl IntoIterator<Item = *mut u8>,
        count: usize,
    ) -> Result<(), Failure> {
        let (operand_types, result_types) =
            (self.instruction.operands(), self.instruction.results());
        let operands = operands.zip(operand_types.iter());
        let results = results.into_iter().zip(result_types.iter());
        // SAFETY: the caller's promise.
        let (operands, mut results): (Vec<_>, Vec<_>) = unsafe {
            (
                operands.map(|(data, &ty)| column(data, ty, count)).collect(),
                results.map(|(data, &ty)| column_mut(data, ty, count)).collect(),
            )
        };
        (self.evaluator.eval_slices(&operands, &mut results))
            .map_err(|error| Failure::new(PTXMATH_INTERNAL_ERROR, error))
    }

    /// # Safety
    /// Each array has `count` values, and no result lands on an operand of a later element.
    unsafe fn through_scratch(
        &self,
        operands: &[*const c_void],
        records: *mut u8,
        record_size: usize,
        count: usize,
    ) -> Result<(), Failure> {
        let (operand_types, result_types) =
            (self.instruction.operands(), self.instruction.results());
        let room = count.min(CHUNK);
        let mut scratch = vec![0u64; room * (operands.len() + result_types.len())];
        let base = scratch.as_mut_ptr();
        let buffer = |index: usize| base.wrapping_add(index * room).cast::<u8>();
        let result_buffers = || (0..result_types.len()).map(|index| buffer(operands.len() + index));

        for start in (0..count).step_by(CHUNK) {
            let length = CHUNK.min(count - start);
            // SAFETY: elements `start..start + length` exist in each array. Each scratch buffer is
            // aligned, apart from the others, and has room for `length` values of any type.
            unsafe {
                for (index, (data, ty)) in operands.iter().zip(operand_types.iter()).enumerate() {
                    let source = data.cast::<u8>().add(start * ty.bytes());
                    ptr::copy_nonoverlapping(source, buffer(index), length * ty.bytes());
                }
                let inputs = (0..operands.len()).map(|index| buffer(index).cast_const());
                self.on_aligned(inputs, result_buffers(), length)?;

                let mut field = records.add(start * record_size);
                for (source, ty) in result_buffers().zip(result_types.iter()) {
                    // A lone result is one run of bytes.
                    let (pieces, size) = if ty.bytes() == record_size {
                        (1, length * record_size)
                    } else {
                        (length, ty.bytes())
                    };
                    for piece in 0..pieces {
                        ptr::copy_nonoverlapping(
                            source.add(piece * size),
                            field.add(piece * record_size),
                            size,
                        );
                    }
                    field = field.add(ty.bytes());
                }
            }
        }
        Ok(())
    }
}
