//! The model's side of a comparison: its results and digests, on all cores.

use std::ops::Range;

use ptxmath::{Column, ColumnMut, Evaluator, Types};
use rayon::prelude::*;

use crate::cases::{self, Values, for_any_width};
use crate::{Progress, Suite, digest};

/// Inputs in one call of the model. Operands and results stay in the level 1 cache.
const CHUNK: u64 = 2048;
/// Inputs that one thread takes at a time.
const TASK: u64 = 1 << 15;

/// What stands for a NaN that could be either of two operands. The harness does the same.
pub(crate) const ANY_NAN: u64 = u64::MAX;

/// What is being validated. Tests put a damaged model here.
pub(crate) type Model<'a> = dyn Fn(&Evaluator, &[Column<'_>], &mut [ColumnMut<'_>]) -> Result<(), ptxmath::Error>
    + Sync
    + 'a;

/// An evaluator, with the facts that every chunk needs looked up once.
pub(crate) struct Subject {
    evaluator: Evaluator,
    results: Types,
    nan_order_matters: bool,
}

impl Subject {
    pub(crate) fn new(evaluator: Evaluator) -> Self {
        let instruction = evaluator.instruction();
        let nan_order_matters = instruction.nan_depends_on_operand_order();
        Self { evaluator, results: instruction.results(), nan_order_matters }
    }
}

/// The operands of a run of inputs, and room for any instruction's results.
pub(crate) struct Chunk {
    suite: Suite,
    types: Types,
    length: usize,
    operands: Vec<Values>,
    by_width: [Values; 4],
    flags: Vec<u8>,
}

impl Chunk {
    pub(crate) fn new(suite: Suite, types: Types, length: usize) -> Self {
        let operands = types.iter().map(|ty| Values::zeroed(ty.bytes(), length)).collect();
        let by_width = [1, 2, 4, 8].map(|bytes| Values::zeroed(bytes, length));
        Self { suite, types, length, operands, by_width, flags: vec![0; length] }
    }

    pub(crate) fn load(&mut self, first: u64) {
        cases::fill(self.suite, &self.types, first..first + self.length as u64, &mut self.operands);
    }

    /// The first result, and the second if there is one.
    pub(crate) fn evaluate(
        &mut self,
        model: &Model<'_>,
        subject: &Subject,
    ) -> Result<(&Values, &[u8]), ptxmath::Error> {
        let mut operands = [Column::B8(&[]); 4];
        operands
            .iter_mut()
            .zip(&self.operands)
            .for_each(|(column, values)| *column = values.column());
        let values = &mut self.by_width[subject.results[0].bytes().ilog2() as usize];
        let results = &mut [values.column_mut(), ColumnMut::B8(&mut self.flags)];
        model(
            &subject.evaluator,
            &operands[..self.types.len()],
            &mut results[..subject.results.len()],
        )?;

        if let (true, Values::B64(results)) = (subject.nan_order_matters, &mut *values) {
            let is_nan = |bits| f64::from_bits(bits).is_nan();
            for (row, result) in
                results.iter_mut().enumerate().filter(|(_, result)| is_nan(**result))
            {
                if self.operands.iter().filter(|column| is_nan(column.get(row))).count() > 1 {
                    *result = ANY_NAN;
                }
            }
        }
        Ok((values, if subject.results.len() == 2 { &self.flags } else { &[] }))
    }
}

/// The model's side of one check.
#[derive(Clone, Default)]
pub(crate) struct Computed {
    pub(crate) inputs: u64,
    /// Block numbers, and their digests.
    pub(crate) digests: Vec<(u64, u64)>,
}

/// The digests of one block, and how many inputs went into each.
#[derive(Default)]
pub(crate) struct Totals {
    pub(crate) digests: Vec<u64>,
    pub(crate) inputs: u64,
}

impl Totals {
    fn plus(mut self, other: Self) -> Self {
        self.digests.resize(self.digests.len().max(other.digests.len()), 0);
        for (own, other) in self.digests.iter_mut().zip(other.digests) {
            *own = own.wrapping_add(other);
        }
        Self { inputs: self.inputs + other.inputs, ..self }
    }
}

/// Digests `block` for each of `subjects`. They have the same operand types, and share the inputs.
pub(crate) fn digest_block(
    model: &Model<'_>,
    subjects: &[Subject],
    suite: Suite,
    block: Range<u64>,
    progress: &dyn Progress,
) -> Result<Totals, ptxmath::Error> {
    let types = subjects[0].evaluator.instruction().operands();
    // Every block's size is a power of two.
    let size = block.end - block.start;
    let (task, length) = (TASK.min(size), CHUNK.min(size));
    let run_task = |chunk: &mut Chunk, number: u64| {
        let mut totals = Totals { digests: vec![0; subjects.len()], inputs: 0 };
        let start = block.start + number * task;
        for first in (start..start + task).step_by(length as usize) {
            chunk.load(first);
            for (subject, total) in subjects.iter().zip(&mut totals.digests) {
                let (results, flags) = chunk.evaluate(model, subject)?;
                *total = total.wrapping_add(
                    for_any_width!(results, values => digest::of(first, values, flags)),
                );
            }
            totals.inputs += chunk.length as u64;
        }
        Ok(totals)
    };
    let totals = (0..size / task)
        .into_par_iter()
        .map_init(|| Chunk::new(suite, types, length as usize), run_task)
        .try_reduce(Totals::default, |a, b| Ok(a.plus(b)))?;
    progress.advance(totals.inputs * subjects.len() as u64);
    Ok(totals)
}
