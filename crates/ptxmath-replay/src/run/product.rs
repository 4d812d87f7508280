//! `matmul` steps: the products that cuBLAS computed, by a recipe that gave its bits.

use std::mem;

use ptxmath::matrix::{Element, Matrix, Mma, TensorCore};
use ptxmath::{ArchId, Evaluator};

use super::arithmetic::{apply, column, column_mut, convert, evaluator, invalid};
use super::buffers::Buffers;
use crate::error::ensure;
use crate::manifest::Matmul;
use crate::tensor::{View, zeros};
use crate::{DType, Error, Options};

const FMA: &str = "fma.rn.f32";
/// About how many products are made between two looks at the flag that cancels.
const PRODUCTS_AT_ONCE: usize = 1 << 33;

pub(crate) struct Recipe {
    chain: Chain,
    arch: ArchId,
}

/// What is chained along K.
enum Chain {
    TensorCore(TensorCore),
    Fma(Evaluator),
}

impl Recipe {
    pub(crate) fn of(product: &Matmul, arch: ArchId) -> Result<Self, Error> {
        let Matmul { a, b, bias, to, instruction, split_k_depth } = product;
        let is_float =
            |tensor: &View| matches!(tensor.dtype, DType::F16 | DType::Bf16 | DType::F32);
        let are_floats = [a, b, to].into_iter().chain(bias).all(is_float);
        ensure!(are_floats, Invalid, "a matmul takes float16, bfloat16 and float32");
        if instruction == FMA {
            ensure!(split_k_depth.is_none(), Invalid, "a chain of {FMA} cannot be split");
            return Ok(Self { chain: Chain::Fma(evaluator(FMA, arch)?), arch });
        }
        let mma: Mma = instruction.parse().map_err(invalid)?;
        let element = |tensor: &View| match tensor.dtype {
            DType::F16 => Element::F16,
            DType::Bf16 => Element::Bf16,
            _ => Element::Tf32,
        };
        let suits = mma.operands() == [element(a), element(b), Element::F32]
            && mma.result() == Element::F32
            && !mma.is_sparse();
        ensure!(suits, Invalid, "`{instruction}` does not multiply {a} and {b} into f32");
        let core = mma.on(arch).map_err(invalid)?;
        let core = split_k_depth.map_or(Ok(core), |depth| core.with_split_k(depth));
        Ok(Self { chain: Chain::TensorCore(core.map_err(invalid)?), arch })
    }

    /// The elements of the result, in row-major order.
    pub(super) fn compute(
        &self,
        product: &Matmul,
        buffers: &Buffers<'_>,
        threads: usize,
        options: &Options<'_>,
    ) -> Result<Vec<u8>, Error> {
        let Matmul { a, b, bias, to, .. } = product;
        let (rows, depth, columns) = (a.shape[1], a.shape[2], b.shape[2]);
        let widened = |tensor: &View| {
            convert(buffers.read(tensor)?.into_owned(), tensor.dtype, DType::F32, self.arch)
        };
        let mut sums = zeros(to.bytes() / to.dtype.bytes() * 4)?;
        let batch = sums.chunks_mut(4 * rows * columns).enumerate();
        match &self.chain {
            Chain::TensorCore(core) => {
                let band = (PRODUCTS_AT_ONCE / (depth * columns)).next_multiple_of(64).max(64);
                for (index, sums) in batch {
                    let b = matrix(buffers, b, [index, 0], depth)?;
                    for (at, sums) in sums.chunks_mut(4 * band * columns).enumerate() {
                        options.check_cancelled()?;
                        let a = matrix(buffers, a, [index, at * band], sums.len() / (4 * columns))?;
                        let sums = column_mut(sums, DType::F32)?;
                        core.with_threads(threads).matmul(a, b, None, sums).map_err(invalid)?;
                    }
                }
            }
            Chain::Fma(fma) => {
                let (a, b, mut next) = (widened(a)?, widened(b)?, zeros(4 * columns)?);
                let operands = a.chunks(4 * rows * depth).zip(b.chunks(4 * depth * columns));
                for ((_, sums), (a, b)) in batch.zip(operands) {
                    for (sums, a) in sums.chunks_mut(4 * columns).zip(a.chunks(4 * depth)) {
                        options.check_cancelled()?;
                        for (a, b) in a.chunks(4).zip(b.chunks(4 * columns)) {
                            apply(fma, &[&a.repeat(columns), b, sums], &mut next)?;
                            sums.copy_from_slice(&next);
                        }
                    }
                }
            }
        }
        if let Some(bias) = bias {
            let unbiased = mem::take(&mut sums);
            sums = zeros(unbiased.len())?;
            apply(&evaluator("add.rn.f32", self.arch)?, &[&unbiased, &widened(bias)?], &mut sums)?;
        }
        convert(sums, DType::F32, to.dtype, self.arch)
    }
}

/// So many rows of one matrix of a batch, where they lie.
fn matrix<'a>(
    buffers: &'a Buffers<'_>,
    batch: &View,
    [index, first_row]: [usize; 2],
    rows: usize,
) -> Result<Matrix<'a>, Error> {
    let (width, strides) = (batch.dtype.bytes(), &batch.strides);
    let start = batch.offset + (index * strides[0] + first_row * strides[1]) * width;
    let rest = &buffers.bytes(batch.buffer)[start..];
    let elements = column(&rest[..rest.len() / width * width], batch.dtype)?;
    Matrix::strided(elements, [rows, batch.shape[2]], [strides[1], strides[2]]).map_err(invalid)
}
