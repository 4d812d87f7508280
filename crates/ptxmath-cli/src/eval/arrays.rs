//! Operands and results as columns of equal length, for the slice form of an instruction.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use ptxmath::{Evaluator, Instruction, Type};

use crate::column::Values;
use crate::npy::{self, Array};
use crate::output::note;
use crate::value;

pub(super) struct Columns {
    columns: Vec<Values>,
    shape: Vec<u64>,
}

/// A typed value. The name of a file is refused for what the file holds.
pub(super) fn parse_value(text: &str, ty: Type) -> anyhow::Result<u64> {
    let (value, path) = (value::parse(text, ty), Path::new(text));
    if value.is_err() && path.is_file() {
        let is_npz = path.extension().is_some_and(|end| end.eq_ignore_ascii_case("npz"));
        let kind = if is_npz { "an .npz archive" } else { "not an .npy file by its name" };
        bail!("cannot read {text}: it is {kind}; save one array with numpy.save");
    }
    value
}

impl Columns {
    /// From the operands of one evaluation after another.
    pub(super) fn from_rows(values: &[u64], types: &[Type]) -> Self {
        let column = |(index, ty): (usize, &Type)| {
            Values::collect(ty.bytes(), values[index..].iter().copied().step_by(types.len()))
        };
        let shape = vec![(values.len() / types.len()) as u64];
        Self { columns: types.iter().enumerate().map(column).collect(), shape }
    }

    /// From files of one shape. A value, or an array with no axes, stands for every element.
    pub(super) fn read(texts: &[&str], types: &[Type]) -> anyhow::Result<Self> {
        let mut first: Option<(&str, Vec<u64>)> = None;
        let mut columns = Vec::new();
        for (&text, &ty) in texts.iter().zip(types) {
            if !npy::is_path(text) {
                columns.push(Values::collect(ty.bytes(), std::iter::once(parse_value(text, ty)?)));
                continue;
            }
            let array = Array::read_operand(text)?;
            array.check(ty).with_context(|| text.to_owned())?;
            if array.is_bits_of_a_float(ty) {
                note!("note: reading the integers in {text} as the bits of {ty}, not as values");
            }
            if !array.shape.is_empty() {
                let (other, shape) = first.get_or_insert_with(|| (text, array.shape.clone()));
                ensure!(
                    *shape == array.shape,
                    "{text} has shape {:?}, and {other} {shape:?}",
                    array.shape
                );
            }
            columns.push(Values::from_bytes(ty.bytes(), &array.data));
        }
        let shape = first.map(|(_, shape)| shape).unwrap_or_default();
        let count = shape.iter().product::<u64>() as usize;
        for (values, &ty) in columns.iter_mut().zip(types) {
            if values.count() != count {
                *values = Values::collect(ty.bytes(), std::iter::repeat_n(values.get(0), count));
            }
        }
        Ok(Self { columns, shape })
    }

    fn count(&self) -> usize {
        self.columns[0].count()
    }

    pub(super) fn rows(&self) -> impl Iterator<Item = Vec<u64>> {
        (0..self.count()).map(|index| self.columns.iter().map(|values| values.get(index)).collect())
    }

    /// The results, for these operands.
    pub(super) fn evaluate(
        &self,
        instruction: Instruction,
        evaluator: Evaluator,
    ) -> anyhow::Result<Self> {
        let zeroed = |ty: &Type| Values::zeroed(ty.bytes(), self.count());
        let mut columns: Vec<Values> = instruction.results().iter().map(zeroed).collect();
        evaluator.eval_slices(
            &self.columns.iter().map(Values::column).collect::<Vec<_>>(),
            &mut columns.iter_mut().map(Values::column_mut).collect::<Vec<_>>(),
        )?;
        Ok(Self { columns, shape: self.shape.clone() })
    }

    /// Saves these results of `instruction`.
    pub(super) fn write(self, instruction: Instruction, paths: &[PathBuf]) -> anyhow::Result<()> {
        let types = instruction.results();
        ensure!(
            paths.len() == types.len(),
            "give --output once for each result of {instruction}: {}",
            crate::output::joined(types.iter()),
        );
        let arrays: Vec<Array> = std::iter::zip(self.columns, types.iter())
            .map(|(values, &ty)| Array::new(ty, self.shape.clone(), values.bytes().to_vec()))
            .collect();
        Array::write_all(arrays.iter().zip(paths))
    }
}
