//! Runs the model on a block's products.

use ptxmath::matrix::{Element, Matrix, TensorCore};
use ptxmath::{Column, ColumnMut};

use super::cases::{Block, C_SIDE, Operands};
use crate::{Error, digest};

/// Elements at their own width.
pub(super) enum Values {
    B8(Vec<u8>),
    B16(Vec<u16>),
    B32(Vec<u32>),
    B64(Vec<u64>),
}

impl Values {
    /// `count` elements, which `runs` supply in order. The rest are zeros.
    fn new<'a>(ty: Element, count: usize, runs: impl IntoIterator<Item = &'a [u64]>) -> Self {
        macro_rules! narrowed {
            ($word:ty) => {{
                let mut values = Vec::with_capacity(count);
                runs.into_iter()
                    .for_each(|run| values.extend(run.iter().map(|&bits| bits as $word)));
                values.resize(count, 0);
                values
            }};
        }
        match ty.bytes() {
            1 => Self::B8(narrowed!(u8)),
            2 => Self::B16(narrowed!(u16)),
            4 => Self::B32(narrowed!(u32)),
            _ => Self::B64(narrowed!(u64)),
        }
    }

    fn column(&self) -> Column<'_> {
        match self {
            Self::B8(values) => Column::B8(values),
            Self::B16(values) => Column::B16(values),
            Self::B32(values) => Column::B32(values),
            Self::B64(values) => Column::B64(values),
        }
    }

    fn column_mut(&mut self) -> ColumnMut<'_> {
        match self {
            Self::B8(values) => ColumnMut::B8(values),
            Self::B16(values) => ColumnMut::B16(values),
            Self::B32(values) => ColumnMut::B32(values),
            Self::B64(values) => ColumnMut::B64(values),
        }
    }

    pub(super) fn get(&self, index: usize) -> u64 {
        match self {
            Self::B8(values) => values[index].into(),
            Self::B16(values) => values[index].into(),
            Self::B32(values) => values[index].into(),
            Self::B64(values) => values[index],
        }
    }

    fn digest(&self, first: u64) -> u64 {
        match self {
            Self::B8(values) => digest::of(first, values, &[]),
            Self::B16(values) => digest::of(first, values, &[]),
            Self::B32(values) => digest::of(first, values, &[]),
            Self::B64(values) => digest::of(first, values, &[]),
        }
    }
}

/// One product's results, row by row.
pub(super) fn product(
    core: TensorCore,
    block: Block,
    operands: &Operands,
) -> Result<Values, Error> {
    let ([a, b, c], side, depth) = (core.operands(), block.side, operands.depth);
    let (a, b) = (
        Values::new(a, side * depth, [&*operands.a]),
        Values::new(b, side * depth, [&*operands.b]),
    );
    let c_rows = operands.c.chunks_exact(C_SIDE).cycle().take(side);
    let c =
        Values::new(c, side * side, c_rows.flat_map(|row| std::iter::repeat_n(row, side / C_SIDE)));
    let mut d = Values::new(core.result(), side * side, []);

    let mut a = Matrix::row_major(a.column(), [side, depth])?;
    if block.mma.is_sparse() {
        a = a.with_stored(&operands.stored)?;
    }
    let b = Matrix::row_major(b.column(), [side, depth])?.transposed();
    let c = Some(Matrix::row_major(c.column(), [side, side])?).filter(|_| block.reads_c());
    let [negates_a, negates_b] = block.negations();
    core.with_negation(negates_a != negates_b).matmul(a, b, c, d.column_mut())?;
    Ok(d)
}

pub(super) fn digest(core: TensorCore, block: Block, products: &[Operands]) -> Result<u64, Error> {
    products.iter().enumerate().try_fold(0u64, |sum, (kind, operands)| {
        Ok(sum.wrapping_add(product(core, block, operands)?.digest(block.first_index(kind))))
    })
}
