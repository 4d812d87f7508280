//! The core through its public API. `ptxmath-validate` compares it with the GPU's recordings.

mod corners;
mod docs;
mod edges;
mod environment;
mod matrix;
mod names;
mod published;
mod rounding;
mod slices;
#[cfg(feature = "std")]
mod warp_loops;

use proptest::test_runner::{Config, RngSeed};
use ptxmath::{Column, ColumnMut, DEFAULT_ARCH, Evaluator, Instruction};

fn evaluator(name: &str) -> Evaluator {
    name.parse::<Instruction>().unwrap().on(DEFAULT_ARCH).unwrap()
}

fn eval(name: &str, operands: &[u64]) -> u64 {
    evaluator(name).eval(operands).unwrap()[0]
}

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// A column at every width.
#[derive(Clone, Debug, PartialEq)]
struct Values(Vec<u8>, Vec<u16>, Vec<u32>, Vec<u64>);

impl Values {
    fn new(values: &[u64]) -> Self {
        let each = || values.iter().copied();
        Self(
            each().map(|x| x as u8).collect(),
            each().map(|x| x as u16).collect(),
            each().map(|x| x as u32).collect(),
            values.to_vec(),
        )
    }

    fn column(&self, bytes: usize) -> Column<'_> {
        match bytes {
            1 => Column::B8(&self.0),
            2 => Column::B16(&self.1),
            4 => Column::B32(&self.2),
            _ => Column::B64(&self.3),
        }
    }

    fn column_mut(&mut self, bytes: usize) -> ColumnMut<'_> {
        match bytes {
            1 => ColumnMut::B8(&mut self.0),
            2 => ColumnMut::B16(&mut self.1),
            4 => ColumnMut::B32(&mut self.2),
            _ => ColumnMut::B64(&mut self.3),
        }
    }

    /// What was written to a column of zeros.
    fn written(&self, row: usize) -> u64 {
        u64::from(self.0[row]) | u64::from(self.1[row]) | u64::from(self.2[row]) | self.3[row]
    }
}

/// Values that are subnormal, inexact, huge or NaN when cut to 16, 32 or 64 bits.
const AWKWARD: [u64; 13] = [
    0,
    0x0000_0000_0000_0001,
    0x800f_ffff_807f_83ff,
    0x0010_0000_0080_0400,
    0x3fd5_5555_3eaa_3555,
    0xbff1_2345_bf91_bc91,
    0x3ff0_0000_3f80_3c00,
    0x4330_0000_4b80_0003,
    0x3800_0001_c308_cc41,
    0x7fef_ffff_7f7f_7bff,
    0xfff0_0000_ff80_fc00,
    0x7ff4_0001_7fa0_7f81,
    0x1f00_0000_1f93_0007,
];

/// Four operand columns in which the first two go through every pair of [`AWKWARD`] values.
fn awkward_operands() -> [Vec<u64>; 4] {
    let count = AWKWARD.len();
    let column = |pick: fn(usize, usize) -> usize| {
        (0..count * count).map(|row| AWKWARD[pick(row / count, row % count) % count]).collect()
    };
    [column(|i, _| i), column(|_, j| j), column(|i, j| i + j), column(|i, j| i * j)]
}

/// The results of `evaluator` over slices, cutting each operand to its type's width.
fn eval_slices(evaluator: &Evaluator, operands: &[Values]) -> Vec<Values> {
    let instruction = evaluator.instruction();
    let (operand_types, result_types) = (instruction.operands(), instruction.results());
    let columns: Vec<_> =
        operand_types.iter().zip(operands).map(|(ty, values)| values.column(ty.bytes())).collect();
    let length = operands[0].0.len();
    let zeros = Values(vec![0; length], vec![0; length], vec![0; length], vec![0; length]);
    let mut results = vec![zeros; result_types.len()];
    let mut outputs: Vec<_> = result_types
        .iter()
        .zip(&mut results)
        .map(|(ty, values)| values.column_mut(ty.bytes()))
        .collect();
    evaluator.eval_slices(&columns, &mut outputs).unwrap();
    results
}
