//! Tries every input of a range, on all cores.
//!
//! Inputs are numbered by a *key* that rises with their value, from minus infinity at 0 to plus
//! infinity. An f64 key is the upper word and one bit, which fills the whole lower word.

use std::ops::{Range, RangeInclusive};

use ptxmath::{ArchId, Evaluator, Instruction};
use rayon::prelude::*;

use super::format::Format;
use super::reference::{Judgement, Operation};
use super::{Bin, Error, Reference, Report};
use crate::cases::Values;

const BINS: u64 = 512;
const CHUNK: u64 = 1 << 14;

/// A search for an instruction's worst errors.
///
/// It sweeps the only operand or, for a division, the divisor. Of a pair it sweeps the low lane.
#[derive(Clone, Debug)]
pub struct Sweep {
    instruction: Instruction,
    evaluator: Evaluator,
    reference: Reference,
    keys: Range<u64>,
    /// The bits of a division's numerator.
    numerator: Option<u64>,
}

impl Format {
    /// The key of +0, and half the number of keys.
    fn zero_key(self) -> u64 {
        1 + if self.width == 64 { self.infinity() >> 31 } else { self.infinity() }
    }

    #[inline]
    fn bits_of_key(self, key: u64) -> u64 {
        let zero = self.zero_key();
        let (sign, rank) = if key < zero { (1, zero - 1 - key) } else { (0, key - zero) };
        let magnitude =
            if self.width == 64 { (rank >> 1 << 32) | ((rank & 1) * 0xffff_ffff) } else { rank };
        sign << (self.width - 1) | magnitude
    }

    fn value_of_key(self, key: u64) -> f64 {
        self.decode(self.bits_of_key(key))
    }

    /// The first of `keys` whose value is not `before`.
    fn first_key(self, mut keys: Range<u64>, before: impl Fn(f64) -> bool) -> u64 {
        while !keys.is_empty() {
            let middle = keys.start.midpoint(keys.end);
            if before(self.value_of_key(middle)) {
                keys.start = middle + 1
            } else {
                keys.end = middle
            }
        }
        keys.start
    }
}

impl Sweep {
    /// A sweep of every input that is not a NaN. A division's numerator is 1.
    pub fn new(instruction: Instruction, arch: ArchId) -> Result<Self, Error> {
        let reference = Reference::of(instruction).ok_or(Error::Unsupported(instruction))?;
        let format = reference.input;
        let keys = 0..2 * format.zero_key();
        let numerator = match (reference.operation, instruction.operands().len()) {
            (Operation::Div, _) => {
                Some(format.bits_of_key(format.first_key(keys.clone(), |x| x < 1.0)))
            }
            (_, 1) => None,
            _ => return Err(Error::Unsupported(instruction)),
        };
        Ok(Self { instruction, evaluator: instruction.on(arch)?, reference, keys, numerator })
    }

    /// Keeps the inputs that lie in `range`.
    pub fn within(self, range: RangeInclusive<f64>) -> Result<Self, Error> {
        let (low, high) = range.into_inner();
        let first = |before: &dyn Fn(f64) -> bool| {
            self.reference.input.first_key(self.keys.clone(), before)
        };
        let keys = first(&|x| x < low)..first(&|x| x <= high);
        if keys.is_empty() || low.is_nan() {
            return Err(Error::EmptyRange(low, high));
        }
        Ok(Self { keys, ..self })
    }

    /// Sets the bits of a division's numerator. Other instructions have none, and ignore it.
    pub fn with_numerator(self, bits: u64) -> Self {
        Self { numerator: self.numerator.map(|_| bits), ..self }
    }

    /// The bits of the numerator, for a division.
    pub fn numerator(&self) -> Option<u64> {
        self.numerator
    }

    /// How many inputs [`run`](Self::run) tries.
    pub fn input_count(&self) -> u64 {
        self.keys.end - self.keys.start
    }

    /// Runs on rayon's pool, and tells `progress` each further number of inputs that are done.
    /// The report does not depend on the number of threads.
    pub fn run(&self, progress: impl Fn(u64) + Sync) -> Result<Report, Error> {
        let (edges, linear) = self.bin_edges();
        let measure_bin = |edges: &[u64]| -> Result<Bin, Error> {
            let chunks = (0..(edges[1] - edges[0]).div_ceil(CHUNK)).into_par_iter().map(|index| {
                let start = edges[0] + index * CHUNK;
                self.measure(start..edges[1].min(start + CHUNK)).inspect(|bin| progress(bin.inputs))
            });
            chunks.try_reduce_with(|first, next| Ok(first.merge(next))).expect("no bin is empty")
        };
        let bins = edges.par_windows(2).map(measure_bin).collect::<Result<Vec<_>, _>>()?;
        let total = bins.iter().copied().reduce(Bin::merge).expect("the range is not empty");
        Ok(Report { exhaustive: self.reference.input.width < 64, total, bins, linear })
    }

    /// Rising keys from the first to one past the last, and whether their values are evenly spaced.
    fn bin_edges(&self) -> (Vec<u64>, bool) {
        let format = self.reference.input;
        let Range { start, end } = self.keys;
        let (low, high) = (format.value_of_key(start), format.value_of_key(end - 1));
        // Equal widths would squeeze most of a range of many binades into one bin.
        let (near, far) = (low.abs().min(high.abs()), low.abs().max(high.abs()));
        let linear = far <= 64.0 * near && (high - low).is_finite()
            || (near == 0.0 || low * high < 0.0) && far <= 1e4;
        let edge = |index: u64| match linear {
            true => {
                let value = low + (high - low) / BINS as f64 * index as f64;
                format.first_key(start..end, |x| x < value)
            }
            false => start + (end - start) * index / BINS,
        };
        let mut edges: Vec<u64> =
            [start].into_iter().chain((1..BINS).map(edge)).chain([end]).collect();
        edges.dedup();
        (edges, linear)
    }

    fn measure(&self, keys: Range<u64>) -> Result<Bin, Error> {
        let format = self.reference.input;
        let count = (keys.end - keys.start) as usize;
        let operand_bytes = self.instruction.operands()[0].bytes();
        let repeated = |bytes, bits| Values::collect(bytes, std::iter::repeat_n(bits, count));
        let inputs =
            Values::collect(operand_bytes, keys.clone().map(|key| format.bits_of_key(key)));
        let numerators = self.numerator.map(|bits| repeated(operand_bytes, bits));
        let mut results = repeated(self.instruction.results()[0].bytes(), 0);
        let columns: Vec<_> = numerators.iter().chain([&inputs]).map(Values::column).collect();
        self.evaluator.eval_slices(&columns, &mut [results.column_mut()])?;

        let (start, end) = (format.value_of_key(keys.start), format.value_of_key(keys.end - 1));
        let mut bin = Bin { start, end, inputs: count as u64, ..Bin::default() };
        let numerator = self.numerator.map(|bits| self.reference.operand(bits));
        for index in 0..count {
            let (input, result) = (inputs.get(index), results.get(index));
            let x = self.reference.operand(input);
            match self.reference.judge([numerator.unwrap_or(x), x, 0.0], result) {
                Judgement::Measured(deviation) => bin.record(input, result, deviation),
                Judgement::Special => {}
                Judgement::WrongKind => bin.wrong_kind += 1,
            }
        }
        Ok(bin)
    }
}
