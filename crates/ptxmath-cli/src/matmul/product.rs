//! Operands of NumPy's shapes, as the matrices of one product.

use std::io::Write;

use anyhow::{Context, bail, ensure};
use ptxmath::matrix::{Matrix, TensorCore};

use super::operand::Operand;
use crate::column::Values;
use crate::output::Stdout;

pub(super) struct Product {
    core: TensorCore,
    a: Values,
    b: Strided,
    c: Option<Strided>,
    /// M, N and K.
    pub(super) size: [usize; 3],
    /// The result's, which lacks the axis that a vector stands for.
    pub(super) shape: Vec<usize>,
}

struct Strided {
    values: Values,
    strides: [usize; 2],
}

impl Strided {
    fn get(&self, row: usize, column: usize) -> u64 {
        self.values.get(row * self.strides[0] + column * self.strides[1])
    }

    fn matrix(&self, shape: [usize; 2]) -> anyhow::Result<Matrix<'_>> {
        Ok(Matrix::strided(self.values.column(), shape, self.strides)?)
    }
}

impl Product {
    pub(super) fn new(
        core: TensorCore,
        a: Operand,
        b: Operand,
        c: Option<Operand>,
        transpose_b: bool,
    ) -> anyhow::Result<Self> {
        let shapes = format!("A has shape {:?} and B {:?}", a.shape, b.shape);
        let Some((&depth, leading)) = a.shape.split_last() else {
            bail!("{shapes}: A needs an axis")
        };
        let (b_depth, columns, strides) = match b.shape[..] {
            [depth] => (depth, None, [1, 0]),
            [columns, depth] if transpose_b => (depth, Some(columns), [1, depth]),
            [depth, columns] => (depth, Some(columns), [columns, 1]),
            _ => bail!("{shapes}: B needs one axis or two; Python's matmul takes batches"),
        };
        let side = if transpose_b { "columns" } else { "rows" };
        ensure!(depth == b_depth, "{shapes}: A needs as many columns as B has {side}");
        let rows = leading.iter().try_fold(1usize, |rows, &length| rows.checked_mul(length));
        let size = [rows.context("A has too many rows")?, columns.unwrap_or(1), depth];
        let shape: Vec<usize> = leading.iter().copied().chain(columns).collect();
        let c = c.map(|c| broadcast(c, &shape, columns.is_some())).transpose()?;
        Ok(Self { core, a: a.values, b: Strided { values: b.values, strides }, c, size, shape })
    }

    pub(super) fn compute(&self) -> anyhow::Result<Values> {
        let [rows, columns, depth] = self.size;
        let d = rows
            .checked_mul(columns)
            .and_then(|count| Values::try_zeroed(self.core.result().bytes(), count));
        let mut d =
            d.with_context(|| format!("a result of {rows} x {columns} does not fit in memory"))?;
        let a = Matrix::row_major(self.a.column(), [rows, depth])?;
        let c = self.c.as_ref().map(|c| c.matrix([rows, columns])).transpose()?;
        self.core.matmul(a, self.b.matrix([depth, columns])?, c, d.column_mut())?;
        Ok(d)
    }

    pub(super) fn explain(&self, row: usize, column: usize) -> anyhow::Result<()> {
        let ([of_a, of_b, _], depth) = (self.core.operands(), self.size[2]);
        let a = Values::collect(of_a.bytes(), (0..depth).map(|k| self.a.get(row * depth + k)));
        let b = Values::collect(of_b.bytes(), (0..depth).map(|k| self.b.get(k, column)));
        let c = self.c.as_ref().map_or(0, |c| c.get(row, column));
        if self.size[..2] != [1, 1] {
            writeln!(Stdout, "\nrow {row}, column {column}")?;
        }
        Ok(write!(Stdout, "{}", self.core.explain(a.column(), b.column(), c)?)?)
    }
}

/// C is one value, one row, one column, or the whole of a result of `shape`.
fn broadcast(c: Operand, shape: &[usize], has_columns: bool) -> anyhow::Result<Strided> {
    let mut own = c.shape.clone();
    own.splice(..0, std::iter::repeat_n(1, shape.len().saturating_sub(own.len())));
    let split = shape.len() - usize::from(has_columns);
    // Whether these axes are the result's, and not all 1.
    let is_whole = |own: &[usize], all: &[usize]| {
        let repeats = own.iter().all(|&length| length == 1);
        (repeats || own == all).then_some(!repeats)
    };
    let axes =
        is_whole(&own[..split], &shape[..split]).zip(is_whole(&own[split..], &shape[split..]));
    let Some((has_rows, has_columns)) = axes else {
        bail!(
            "C has shape {:?}, and the product {shape:?}: C needs to be one value, one row, one \
             column or the whole",
            c.shape
        )
    };
    let width = if has_columns { shape[split] } else { 1 };
    Ok(Strided { values: c.values, strides: [usize::from(has_rows) * width, has_columns.into()] })
}
