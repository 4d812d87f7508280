use std::path::Path;

use ptxmath::{Column, ColumnMut, DEFAULT_ARCH, Evaluator};

use super::*;
use crate::{Depth, Recording, Validation, Verdict};

const RCP: &Unit = &UNITS[0];

fn fit_the_model(unit: &Unit) -> Table {
    let evaluator = unit.instruction().unwrap().on(DEFAULT_ARCH).unwrap();
    let oracle = |inputs: &[u32]| {
        let mut outputs = vec![0; inputs.len()];
        evaluator.eval_slices(&[Column::B32(inputs)], &mut [ColumnMut::B32(&mut outputs)])?;
        Ok(outputs)
    };
    Table::fit(unit, &oracle).unwrap()
}

/// The reciprocal of a float from 1/2 up to 2, in plain 64-bit arithmetic.
fn reciprocal(table: &Table, x: u32) -> u32 {
    let ([a, b, c], t) = (table.segments[x as usize >> 16 & 127], x as usize & 0xffff);
    let sum = (a << table.constant_shift) + table.bias + b * t as i64 + c * solve::square(t, 16);
    (252 << 23) - (x & 0x7f80_0000) + (sum >> 15) as u32
}

#[test]
fn fitting_the_model_gives_the_committed_tables() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../ptxmath/src/sfu/tables");
    for unit in &UNITS {
        let file = fit_the_model(unit).file(unit);
        assert_eq!(file.source, std::fs::read_to_string(folder.join(file.name)).unwrap());
    }
}

#[test]
fn fitting_another_gpu_gives_its_outputs_back() {
    let mut other = fit_the_model(RCP);
    other.bias = 0x123;
    for (index, [a, b, c]) in (0..).zip(&mut other.segments) {
        (*a, *b, *c) = (*a - index % 5, *b + index % 3, *c - index % 7);
    }
    // Keep the ends within the binade that `reciprocal` packs for.
    other.segments[127][0] += 64;
    let outputs = |table: &Table, inputs: &[u32]| {
        inputs.iter().map(|&x| reciprocal(table, x)).collect::<Vec<_>>()
    };
    let fitted = Table::fit(RCP, &|inputs| Ok(outputs(&other, inputs))).unwrap();
    let inputs: Vec<_> = (0x3f80_0000..0x4000_0000).collect();
    assert!(outputs(&fitted, &inputs) == outputs(&other, &inputs));
}

#[test]
fn a_unit_of_another_design_is_refused() {
    let rounded =
        |inputs: &[u32]| Ok(inputs.iter().map(|&x| f32::from_bits(x).recip().to_bits()).collect());
    let error = Table::fit(RCP, &rounded).unwrap_err().to_string();
    assert!(error.contains("cannot fit the rcp table: no quadratic"), "{error}");
}

#[test]
fn one_flipped_table_bit_fails_validation() {
    let validate = |table: Table| {
        let model =
            move |evaluator: &Evaluator, operands: &[Column<'_>], results: &mut [ColumnMut<'_>]| {
                evaluator.eval_slices(operands, results)?;
                if let ([Column::B32(inputs)], [ColumnMut::B32(outputs)]) = (operands, results) {
                    let from_table =
                        inputs.iter().zip(&mut **outputs).filter(|&(x, _)| x >> 24 == 0x3f);
                    from_table.for_each(|(&x, output)| *output = reciprocal(&table, x));
                }
                Ok(())
            };
        let mut validation = Validation::new([RCP.instruction().unwrap()]).with_depth(Depth::Quick);
        validation.model = &model;
        validation.against_recordings(&Recording::embedded(), DEFAULT_ARCH).unwrap().remove(0)
    };
    let mut table = fit_the_model(RCP);
    assert_eq!(validate(table.clone()).verdict, Verdict::Pass);
    table.segments[77][2] ^= 1;
    let outcome = validate(table);
    assert_eq!(outcome.verdict, Verdict::Mismatch);
    assert_eq!(outcome.differing_blocks.len(), 1);
    assert_eq!(outcome.differing_blocks[0], 0x3f00_0000..0x4000_0000);
}
