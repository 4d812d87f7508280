//! The core's instructions, over arrays of bytes.

use ptxmath::{ArchId, Column, ColumnMut, Evaluator, Instruction};

use crate::tensor::zeros;
use crate::{DType, Error};

pub(super) fn invalid(error: impl ToString) -> Error {
    Error::Invalid(error.to_string())
}

pub(super) fn evaluator(name: &str, arch: ArchId) -> Result<Evaluator, Error> {
    name.parse().and_then(|instruction: Instruction| instruction.on(arch)).map_err(invalid)
}

/// Every allocator in use aligns a `Vec` for eight bytes, and a tensor's offset is aligned.
fn misaligned() -> Error {
    Error::Refused("the host's allocator does not align memory for a tensor".to_owned())
}

pub(super) fn column(bytes: &[u8], dtype: DType) -> Result<Column<'_>, Error> {
    Column::from_bytes(bytes, dtype.bytes()).ok_or_else(misaligned)
}

pub(super) fn column_mut(bytes: &mut [u8], dtype: DType) -> Result<ColumnMut<'_>, Error> {
    ColumnMut::from_bytes(bytes, dtype.bytes()).ok_or_else(misaligned)
}

/// For types that are the same, or have a [`DType::conversion`].
pub(super) fn convert(
    bytes: Vec<u8>,
    from: DType,
    to: DType,
    arch: ArchId,
) -> Result<Vec<u8>, Error> {
    let Some(name) = DType::conversion(from, to).filter(|_| !bytes.is_empty()) else {
        return Ok(bytes);
    };
    let mut result = zeros(bytes.len() / from.bytes() * to.bytes())?;
    if from == DType::Bf16 {
        // A GPU before Hopper has no instruction for this, and shifts.
        let pairs = result.chunks_exact_mut(4).zip(bytes.chunks_exact(2));
        pairs.for_each(|(wide, narrow)| wide[2..].copy_from_slice(narrow));
        return Ok(result);
    }
    let (operand, converted) = (column(&bytes, from)?, column_mut(&mut result, to)?);
    evaluator(name, arch)?.eval_slices(&[operand], &mut [converted]).map_err(invalid)?;
    Ok(result)
}

/// An instruction of f32 operands.
pub(super) fn apply(
    evaluator: &Evaluator,
    operands: &[&[u8]],
    result: &mut [u8],
) -> Result<(), Error> {
    let operands = operands.iter().map(|bytes| column(bytes, DType::F32));
    let operands = operands.collect::<Result<Vec<_>, _>>()?;
    evaluator.eval_slices(&operands, &mut [column_mut(result, DType::F32)?]).map_err(invalid)
}
