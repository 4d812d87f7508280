//! What each function should return, worked out on the host with nothing from the CUDA sources:
//! 128-bit integers, LLVM's APFloat, and pxfm's correctly rounded double functions.

mod complex;
mod integer;
mod library;
mod real;

use ptxmath::Instruction;
use ptxmath_gen::{ArchId, CudaVersion, Function, Group, Type};

use crate::float::{decode, is_float, mask, part, rank, width};
use crate::inputs::{Inputs, promote};

/// The results that are right, as bits of the result's type. Any NaN stands for every NaN.
#[derive(Debug)]
enum Expected {
    AnyOf(Vec<u128>),
    /// At most so many floats away from the correctly rounded result.
    Ulps(u128, u32),
    /// At most this far from a point of the complex plane.
    Disc {
        centre: [f64; 2],
        radius: f64,
    },
    /// The documentation promises nothing.
    Unspecified,
}

fn exactly(bits: impl Into<u128>) -> Expected {
    Expected::AnyOf(vec![bits.into()])
}

/// Fails on a wrong result, and on a reference that had too little to say.
pub(crate) fn judge(inputs: &Inputs, results: &[u128], cuda: CudaVersion) -> Result<(), String> {
    let (function, ty) = (inputs.function, inputs.function.result());
    let expect = reference(function, cuda);
    let (mut wrong, mut unspecified) = (Vec::new(), 0);
    for (index, &slot) in results.iter().enumerate() {
        let (arguments, got) = (inputs.row(index), slot & mask(ty));
        let expected = expect(&arguments);
        unspecified += usize::from(matches!(expected, Expected::Unspecified));
        if !expected.admits(ty, got) || slot != promote(ty, got) {
            wrong.push(format!("{arguments:x?} gives {slot:x}, not {expected:x?}"));
        }
    }
    if !wrong.is_empty() {
        return Err(format!("{} wrong; {}", wrong.len(), wrong[..wrong.len().min(3)].join("; ")));
    }
    if unspecified > results.len() * 3 / 4 {
        return Err(format!("{unspecified} of {} results went unjudged", results.len()));
    }
    Ok(())
}

type Reference = Box<dyn Fn(&[u128]) -> Expected>;

fn reference(function: Function, cuda: CudaVersion) -> Reference {
    let ty = function.parameters()[0];
    if function.group() == Group::Approx {
        let opcode = format!("{}.{ty}", function.name().replace('_', "."));
        let model = opcode.parse::<Instruction>().unwrap().on(ArchId::plain(90)).unwrap();
        return Box::new(move |x| {
            exactly(model.eval(&Vec::from_iter(x.iter().map(|&bits| bits as u64))).unwrap()[0])
        });
    }
    if let Some(known) = library::find(function.name()).filter(|_| part(ty).is_none()) {
        let known = known.in_release(cuda);
        return Box::new(move |x| known.expect(ty, x));
    }
    let family = match ty {
        Type::C32 | Type::C64 => complex::expect,
        _ if is_float(ty) => real::expect,
        _ => integer::expect,
    };
    Box::new(move |x| family(function, x))
}

impl Expected {
    fn admits(&self, ty: Type, got: u128) -> bool {
        match *self {
            Expected::AnyOf(ref choices) => choices.iter().any(|&choice| same(ty, got, choice)),
            Expected::Ulps(want, bound) => {
                let (x, y) = (decode(ty, got), decode(ty, want));
                let close = rank(ty, got).abs_diff(rank(ty, want)) <= bound.into();
                same(ty, got, want) || (close && !x.is_nan() && !y.is_nan() && x != y)
            }
            Expected::Disc { centre, radius } => {
                let [x, y] = match part(ty) {
                    Some(part) => split(part, got).map(|bits| decode(part, bits)),
                    None => [decode(ty, got), 0.0],
                };
                (x - centre[0]).hypot(y - centre[1]) <= radius
            }
            Expected::Unspecified => true,
        }
    }
}

fn same(ty: Type, a: u128, b: u128) -> bool {
    match part(ty) {
        Some(part) => split(part, a).into_iter().zip(split(part, b)).all(|(a, b)| same(part, a, b)),
        None => a == b || (is_float(ty) && decode(ty, a).is_nan() && decode(ty, b).is_nan()),
    }
}

fn split(part: Type, bits: u128) -> [u128; 2] {
    [bits & mask(part), bits >> width(part)]
}

fn join(part: Type, [real, imaginary]: [u128; 2]) -> u128 {
    real | imaginary << width(part)
}

/// The comparisons and truth functions, from the operands' order and whether each is non-zero.
fn logic(name: &str, order: Option<std::cmp::Ordering>, truth: [bool; 2]) -> Expected {
    use std::cmp::Ordering::{Equal, Greater, Less};
    exactly(match name {
        "lt" => order == Some(Less),
        "gt" => order == Some(Greater),
        "le" => matches!(order, Some(Less | Equal)),
        "ge" => matches!(order, Some(Greater | Equal)),
        "eq" => order == Some(Equal),
        "neq" => order != Some(Equal),
        "and" => truth[0] && truth[1],
        "or" => truth[0] || truth[1],
        "not" | "iszero" => !truth[0],
        "mkJ" => truth[0],
        _ => panic!("{name} has no reference"),
    })
}

#[test]
fn wrong_results_are_caught() {
    for function in Function::all() {
        let inputs = Inputs::new(function, 256);
        let constant = |bits| judge(&inputs, &vec![bits; inputs.len()], CudaVersion::new(13, 0));
        assert!(constant(0).is_err() || constant(1).is_err(), "{function}");
    }
    let one = u128::from(1_f32.to_bits());
    assert!(Expected::Ulps(one, 2).admits(Type::F32, one - 2));
    assert!(!Expected::Ulps(one, 2).admits(Type::F32, one + 3));
    assert!(!Expected::Ulps(0, 2).admits(Type::F32, 1 << 31), "a zero's sign counts");
}
