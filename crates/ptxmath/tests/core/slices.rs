//! Slices give what single values give, on every back end and at any length and alignment.

use ptxmath::approx::{self, Approx, Function};
use ptxmath::{ArchId, Backend, Column, ColumnMut, DEFAULT_ARCH, Instruction};

use crate::{AWKWARD, Values, awkward_operands, eval, eval_slices, evaluator};

type Plain = fn(f32) -> f32;

pub(crate) const FUNCTIONS: [(&str, Function, bool, Plain); 15] = [
    ("rcp.approx.f32", Function::Rcp, false, approx::rcp),
    ("rcp.approx.ftz.f32", Function::Rcp, true, approx::rcp_ftz),
    ("sqrt.approx.f32", Function::Sqrt, false, approx::sqrt),
    ("sqrt.approx.ftz.f32", Function::Sqrt, true, approx::sqrt_ftz),
    ("rsqrt.approx.f32", Function::Rsqrt, false, approx::rsqrt),
    ("rsqrt.approx.ftz.f32", Function::Rsqrt, true, approx::rsqrt_ftz),
    ("sin.approx.f32", Function::Sin, false, approx::sin),
    ("sin.approx.ftz.f32", Function::Sin, true, approx::sin_ftz),
    ("cos.approx.f32", Function::Cos, false, approx::cos),
    ("cos.approx.ftz.f32", Function::Cos, true, approx::cos_ftz),
    ("lg2.approx.f32", Function::Lg2, false, approx::lg2),
    ("lg2.approx.ftz.f32", Function::Lg2, true, approx::lg2_ftz),
    ("ex2.approx.f32", Function::Ex2, false, approx::ex2),
    ("ex2.approx.ftz.f32", Function::Ex2, true, approx::ex2_ftz),
    ("tanh.approx.f32", Function::Tanh, false, approx::tanh),
];

/// Three steps of the widest back end, which takes two vectors at a time.
const LONGEST: usize = 96;

fn bits(values: &[f32]) -> Vec<u32> {
    values.iter().map(|value| value.to_bits()).collect()
}

#[test]
fn every_length_and_alignment() {
    let value =
        |index: usize| f32::from_bits(AWKWARD[index % AWKWARD.len()] as u32 + index as u32 / 13);
    for (name, function, ftz, plain) in FUNCTIONS {
        for backend in Backend::available() {
            let approx = Approx::new(function, ftz, DEFAULT_ARCH).unwrap().with_backend(backend);
            for (offset, length) in
                (0..16).flat_map(|offset| (0..=LONGEST).map(move |length| (offset, length)))
            {
                // Each slice ends where its allocation does, so that valgrind sees any overrun.
                let mut values: Box<[f32]> = (0..offset + length).map(value).collect();
                let mut want = values.clone();
                want[offset..].iter_mut().for_each(|x| *x = plain(*x));
                let mut results = values.clone();
                approx.map(&values[offset..], &mut results[offset..]);
                approx.map_in_place(&mut values[offset..]);
                assert_eq!(bits(&results), bits(&want), "{name} on {backend}, {offset} + {length}");
                assert_eq!(
                    bits(&values),
                    bits(&want),
                    "{name} in place on {backend}, {offset} + {length}"
                );
            }
        }
    }
}

#[test]
fn every_length_of_several_operands() {
    let operands = awkward_operands();
    for name in
        ["div.full.f32", "fma.rm.f32", "rsqrt.approx.f64", "ex2.approx.f16", "set.lt.or.f16.f32"]
    {
        for (backend, length) in
            Backend::available().flat_map(|backend| (0..=LONGEST).map(move |n| (backend, n)))
        {
            let columns = operands.each_ref().map(|column| Values::new(&column[50..50 + length]));
            let on = |backend| eval_slices(&evaluator(name).with_backend(backend), &columns);
            assert_eq!(on(backend), on(Backend::PORTABLE), "{name} on {backend}, {length} values");
        }
    }
}

#[test]
fn every_instruction_agrees_across_back_ends_and_with_eval() {
    let operands = awkward_operands();
    let columns = operands.each_ref().map(|column| Values::new(column));
    for instruction in Instruction::all() {
        let evaluator = instruction.on(DEFAULT_ARCH).unwrap();
        let want = eval_slices(&evaluator.with_backend(Backend::PORTABLE), &columns);
        for backend in Backend::available() {
            assert!(
                eval_slices(&evaluator.with_backend(backend), &columns) == want,
                "{instruction} on {backend}"
            );
        }
        let types = instruction.operands();
        for row in (0..operands[0].len()).step_by(17) {
            let cut = |(ty, column): (&ptxmath::Type, &Vec<u64>)| {
                column[row] & u64::MAX >> (64 - 8 * ty.bytes())
            };
            let got =
                evaluator.eval(&types.iter().zip(&operands).map(cut).collect::<Vec<_>>()).unwrap();
            assert_eq!(
                *got,
                want.iter().map(|column| column.written(row)).collect::<Vec<_>>(),
                "{instruction}"
            );
        }
    }
}

/// The validator ties the fastest back end to the GPU, and this ties the others to that one.
#[test]
fn approximate_instructions_agree_across_back_ends_in_every_binade() {
    let words = (0..=u32::MAX).step_by(32_749).map(u64::from);
    let operands = Values::new(&words.map(|word| word << 32 | word).collect::<Vec<_>>());
    let columns = [
        operands.clone(),
        Values::new(&operands.3.iter().map(|x| x.rotate_left(13)).collect::<Vec<_>>()),
    ];
    for instruction in Instruction::all().filter(|instruction| instruction.is_approximate()) {
        let on = |backend| {
            eval_slices(&instruction.on(DEFAULT_ARCH).unwrap().with_backend(backend), &columns)
        };
        let want = on(Backend::best());
        for backend in Backend::available().skip(1) {
            assert!(on(backend) == want, "{instruction} on {backend}");
        }
    }
}

#[test]
fn plain_functions_are_the_instructions_of_their_names() {
    let [a, b, ..] =
        awkward_operands().map(|column| column.iter().map(|&x| x as u32).collect::<Vec<_>>());
    for (name, function, ftz, plain) in FUNCTIONS {
        for &x in &b[..AWKWARD.len()] {
            let want = eval(name, &[x.into()]) as u32;
            assert_eq!(plain(f32::from_bits(x)).to_bits(), want, "{name}");
            let approx = Approx::new(function, ftz, DEFAULT_ARCH).unwrap();
            assert_eq!(approx.eval(f32::from_bits(x)).to_bits(), want, "{name}");
        }
    }
    let divisions = [approx::div, approx::div_ftz, approx::div_full, approx::div_full_ftz];
    for (name, divide) in
        ["div.approx.f32", "div.approx.ftz.f32", "div.full.f32", "div.full.ftz.f32"]
            .into_iter()
            .zip(divisions)
    {
        for (&a, &b) in a.iter().zip(&b) {
            let got = divide(f32::from_bits(a), f32::from_bits(b)).to_bits();
            assert_eq!(u64::from(got), eval(name, &[a.into(), b.into()]), "{name}");
        }
    }
}

#[test]
fn architectures_pick_their_variants() {
    let on = |function, ftz, number| Approx::new(function, ftz, ArchId::plain(number));
    for ftz in [false, true] {
        for (function, last_of_old, first_of_new) in
            [(Function::Sqrt, 50, 52), (Function::Sin, 62, 70), (Function::Cos, 62, 70)]
        {
            assert_eq!(on(function, ftz, 50), on(function, ftz, last_of_old));
            assert_ne!(on(function, ftz, last_of_old), on(function, ftz, first_of_new));
            assert_eq!(on(function, ftz, first_of_new), on(function, ftz, 130));
        }
    }
    let refusal = |result: Result<Approx, ptxmath::Error>| result.unwrap_err().to_string();
    assert_eq!(
        refusal(on(Function::Ex2, false, 37)),
        "ex2.approx.f32 is not available on sm_37: it needs sm_50 or newer"
    );
    assert!(refusal(on(Function::Tanh, false, 70)).ends_with("it needs sm_75 or newer"));
    assert!(
        refusal(on(Function::Tanh, true, 90))
            .contains("`tanh.approx.ftz.f32` is not an instruction")
    );
}

/// No recording has this form. It is the plain one, with a subnormal read as zero.
#[test]
fn sm_50_square_root_flushes() {
    let [plain, ftz] =
        [false, true].map(|ftz| Approx::new(Function::Sqrt, ftz, ArchId::plain(50)).unwrap());
    for x in (0..=u32::MAX).step_by(65_521).map(f32::from_bits) {
        let flushed = if x.is_subnormal() { 0f32.copysign(x) } else { x };
        assert_eq!(ftz.eval(x).to_bits(), plain.eval(flushed).to_bits(), "{x:e}");
    }
}

#[test]
fn columns_that_do_not_fit_are_errors() {
    let add = evaluator("add.u32");
    let (words, mut results) = (Column::B32(&[1, 2]), [7; 2]);
    let mut refusal = |operands: &[Column<'_>], count: usize| {
        add.eval_slices(operands, &mut [ColumnMut::B32(&mut results)][..count])
            .unwrap_err()
            .to_string()
    };
    assert_eq!(refusal(&[], 1), "add.u32 takes 2 operand(s), not 0");
    assert_eq!(refusal(&[words, words], 0), "add.u32 gives 1 result(s), not 0");
    assert!(
        refusal(&[words, Column::B16(&[1, 2])], 1)
            .contains("4-byte elements for a u32, not 2-byte")
    );
    assert!(refusal(&[words, Column::B32(&[1])], 1).contains("columns of 2 and of 1 elements"));
    assert!(refusal(&[Column::B32(&[1]); 2], 1).contains("columns of 1 and of 2 elements"));
    assert_eq!(results, [7; 2]);
    assert!(add.eval(&[1; 5]).is_err());
    assert_eq!(
        add.eval(&[1, 1 << 32]).unwrap_err().to_string(),
        "0x100000000 does not fit the u32 operand of add.u32"
    );
}

#[test]
#[should_panic(expected = "slices differ in length")]
fn mapping_to_a_longer_slice_panics() {
    Approx::new(Function::Ex2, false, DEFAULT_ARCH).unwrap().map(&[1.0], &mut [0.0; 32]);
}

#[test]
fn back_ends_parse_from_their_names() {
    for backend in Backend::available() {
        assert_eq!(format!(" {backend}").to_uppercase().parse(), Ok(backend));
    }
    assert!("mmx".parse::<Backend>().unwrap_err().to_string().ends_with("portable"));
}
