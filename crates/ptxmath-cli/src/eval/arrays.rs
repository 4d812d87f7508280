//! Operands as columns of equal length, for the slice form of an instruction.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use bytemuck::{cast_slice, cast_slice_mut};
use ptxmath::{Column, ColumnMut, Evaluator, Instruction, Type};

use crate::npy::{self, Array};
use crate::output::note;
use crate::value;

pub(super) struct Operands {
    columns: Vec<Values>,
    shape: Vec<u64>,
}

/// Little-endian values of one width, kept in words so that every width is aligned.
struct Values {
    words: Vec<u64>,
    width: usize,
    count: usize,
}

impl Values {
    fn zeroed(ty: Type, count: usize) -> Self {
        Self { words: vec![0; (count * ty.bytes()).div_ceil(8)], width: ty.bytes(), count }
    }

    fn collect(ty: Type, values: impl ExactSizeIterator<Item = u64>) -> Self {
        let mut all = Self::zeroed(ty, values.len());
        for (slot, bits) in all.bytes_mut().chunks_exact_mut(ty.bytes()).zip(values) {
            slot.copy_from_slice(&bits.to_le_bytes()[..ty.bytes()]);
        }
        all
    }

    fn bytes(&self) -> &[u8] {
        &cast_slice(&self.words)[..self.count * self.width]
    }

    fn bytes_mut(&mut self) -> &mut [u8] {
        &mut cast_slice_mut(&mut self.words)[..self.count * self.width]
    }

    fn get(&self, index: usize) -> u64 {
        let bytes = &self.bytes()[index * self.width..][..self.width];
        bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
    }

    fn column(&self) -> Column<'_> {
        Column::from_bytes(self.bytes(), self.width).expect("words are aligned for any width")
    }

    fn column_mut(&mut self) -> ColumnMut<'_> {
        let width = self.width;
        ColumnMut::from_bytes(self.bytes_mut(), width).expect("words are aligned for any width")
    }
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

impl Operands {
    /// From the operands of one evaluation after another.
    pub(super) fn from_rows(values: &[u64], types: &[Type]) -> Self {
        let column = |(index, &ty)| {
            Values::collect(ty, values[index..].iter().copied().step_by(types.len()))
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
                columns.push(Values::collect(ty, std::iter::once(parse_value(text, ty)?)));
                continue;
            }
            let array = Array::read(Path::new(text))?;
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
            let mut values = Values::zeroed(ty, array.data.len() / ty.bytes());
            values.bytes_mut().copy_from_slice(&array.data);
            columns.push(values);
        }
        let shape = first.map(|(_, shape)| shape).unwrap_or_default();
        let count = shape.iter().product::<u64>() as usize;
        for (values, &ty) in columns.iter_mut().zip(types) {
            if values.count != count {
                *values = Values::collect(ty, std::iter::repeat_n(values.get(0), count));
            }
        }
        Ok(Self { columns, shape })
    }

    fn count(&self) -> usize {
        self.columns[0].count
    }

    pub(super) fn rows(&self) -> impl Iterator<Item = Vec<u64>> {
        (0..self.count()).map(|index| self.columns.iter().map(|values| values.get(index)).collect())
    }

    pub(super) fn write_results(
        &self,
        instruction: Instruction,
        evaluator: Evaluator,
        paths: &[PathBuf],
    ) -> anyhow::Result<()> {
        let types = instruction.results();
        ensure!(
            paths.len() == types.len(),
            "give --output once for each result of {instruction}: {}",
            crate::output::joined(types.iter()),
        );
        let mut results: Vec<Values> =
            types.iter().map(|&ty| Values::zeroed(ty, self.count())).collect();
        evaluator.eval_slices(
            &self.columns.iter().map(Values::column).collect::<Vec<_>>(),
            &mut results.iter_mut().map(Values::column_mut).collect::<Vec<_>>(),
        )?;
        let arrays: Vec<Array> = std::iter::zip(results, types.iter())
            .map(|(values, &ty)| Array::new(ty, self.shape.clone(), values.bytes().to_vec()))
            .collect();
        Array::write_all(arrays.iter().zip(paths))
    }
}
