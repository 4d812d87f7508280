//! The mathematical function behind an instruction, and one result's distance from it.
//!
//! For results of up to 32 bits the host's f64 functions stand in for the exact value: their own
//! error is near 2^-29 of our unit. An f64 result is judged by a residual instead.

use ptxmath::Instruction;
use rustc_apfloat::ieee::{Double, Quad};
use rustc_apfloat::{Float, FloatConvert};

use super::format::Format;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operation {
    Convert,
    Rcp,
    Sqrt,
    Rsqrt,
    Sin,
    Cos,
    Lg2,
    Ex2,
    Tanh,
    Add,
    Sub,
    Mul,
    Div,
    Fma,
}

/// The function that a float instruction rounds or approximates.
#[derive(Clone, Copy, Debug)]
pub struct Reference {
    pub(super) operation: Operation,
    pub(super) input: Format,
    output: Format,
    lanes: u32,
    flushes_input: bool,
    flushes_output: bool,
    /// What `.sat` and `.relu` clamp to.
    bounds: (f64, f64),
}

/// How far a result lies from the exact value. Each error is the result minus that value.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Deviation {
    /// The exact value, rounded to f64.
    pub exact: f64,
    /// In units of the result type's spacing at the exact value. Rounding to nearest is within 0.5.
    pub ulps: f64,
    /// As a share of the exact value's magnitude. Absent where that is zero or subnormal.
    pub relative: Option<f64>,
    /// The plain difference.
    pub absolute: f64,
}

pub(super) enum Judgement {
    Measured(Deviation),
    /// There is no error to speak of: a NaN, an infinity, or a zero that `.ftz` asked for.
    Special,
    /// A number where there should be none, or the other way round.
    WrongKind,
}

impl Reference {
    /// `None` for an instruction that does not round floats, such as `min` or any integer one.
    pub fn of(instruction: Instruction) -> Option<Self> {
        let name = instruction.to_string();
        let has = |modifier| name.split('.').any(|part| part == modifier);
        let operation = match instruction.opcode() {
            "cvt" if !["rni", "rzi", "rmi", "rpi"].into_iter().any(has) => Operation::Convert,
            "rcp" => Operation::Rcp,
            "sqrt" => Operation::Sqrt,
            "rsqrt" => Operation::Rsqrt,
            "sin" => Operation::Sin,
            "cos" => Operation::Cos,
            "lg2" => Operation::Lg2,
            "ex2" => Operation::Ex2,
            "tanh" => Operation::Tanh,
            "add" => Operation::Add,
            "sub" => Operation::Sub,
            "mul" => Operation::Mul,
            "div" => Operation::Div,
            "fma" | "mad" => Operation::Fma,
            _ => return None,
        };
        let (input, lanes) = Format::of(*instruction.operands().first()?)?;
        let (output, result_lanes) = Format::of(*instruction.results().first()?)?;
        // In a conversion, `.ftz` is about the f32 side alone.
        let flushes =
            |format: Format| has("ftz") && (operation != Operation::Convert || format.width == 32);
        (lanes == result_lanes).then(|| Self {
            operation,
            input,
            output,
            lanes,
            flushes_input: flushes(input),
            flushes_output: flushes(output),
            bounds: (
                if has("sat") || has("relu") { 0.0 } else { f64::NEG_INFINITY },
                if has("sat") { 1.0 } else { f64::INFINITY },
            ),
        })
    }

    /// The deviation of each lane of `result`, lowest first, given the operands' bits.
    /// `None` where the exact value is not a finite number, overflows, or is flushed to zero.
    pub fn deviations(&self, operands: &[u64], result: u64) -> Vec<Option<Deviation>> {
        let deviation = |lane: u32| {
            let operand =
                |index| operands.get(index).map_or(0, |bits| bits >> (lane * self.input.width));
            let operands = [0, 1, 2].map(|index| self.operand(operand(index)));
            match self.judge(operands, result >> (lane * self.output.width)) {
                Judgement::Measured(deviation) => Some(deviation),
                _ => None,
            }
        };
        (0..self.lanes).map(deviation).collect()
    }

    /// The value that the instruction sees.
    #[inline]
    pub(super) fn operand(&self, bits: u64) -> f64 {
        let value = self.input.decode(bits);
        if self.flushes_input && value.abs() < self.input.min_normal() {
            0.0 * value
        } else {
            value
        }
    }

    #[inline(always)]
    fn exact(&self, [a, b, c]: [f64; 3]) -> f64 {
        match self.operation {
            Operation::Convert => a,
            Operation::Rcp => 1.0 / a,
            Operation::Sqrt => a.sqrt(),
            Operation::Rsqrt => 1.0 / a.sqrt(),
            Operation::Sin => a.sin(),
            Operation::Cos => a.cos(),
            // The two guards skip the host's slow paths for errors, which half of all inputs take.
            Operation::Lg2 if a < 0.0 => f64::NAN,
            Operation::Ex2 if a.abs() > 1e3 => {
                if a < 0.0 {
                    0.0
                } else {
                    f64::INFINITY
                }
            }
            Operation::Lg2 => a.log2(),
            Operation::Ex2 => a.exp2(),
            Operation::Tanh => a.tanh(),
            Operation::Add => a + b,
            Operation::Sub => a - b,
            Operation::Mul => a * b,
            Operation::Div => a / b,
            Operation::Fma => a.mul_add(b, c),
        }
    }

    #[inline(always)]
    pub(super) fn judge(&self, operands: [f64; 3], result: u64) -> Judgement {
        let unclamped = self.exact(operands);
        let exact = unclamped.clamp(self.bounds.0, self.bounds.1);
        let result = self.output.decode(result);
        let (overflow, min_normal) = (self.output.overflow(), self.output.min_normal());
        if exact.is_nan() || result.is_nan() || exact.abs() >= overflow {
            // Rounding toward zero and `.satfinite` overflow to the largest value; `.sat` makes a NaN 0.
            let agrees = match (exact.is_nan(), result.is_nan()) {
                (true, is_nan) => is_nan || self.bounds.1 == 1.0,
                (false, _) => result * exact.signum() >= f64::MAX.min(overflow) / 2.0,
            };
            return if agrees { Judgement::Special } else { Judgement::WrongKind };
        }
        if self.flushes_output && result == 0.0 && exact != 0.0 && exact.abs() < min_normal {
            return Judgement::Special;
        }
        let ulp = self.output.ulp(exact);
        // An infinity that came too early counts as the first value past the largest.
        let result = result.clamp(-overflow, overflow);
        let ulps = if self.output.width == 64 && exact == unclamped && exact != 0.0 {
            self.wide_ulps(operands, result, exact, ulp)
        } else {
            (result - exact) / ulp
        };
        if !ulps.is_finite() {
            return Judgement::WrongKind;
        }
        let relative = (exact.abs() >= min_normal).then(|| ulps * (ulp / exact.abs()));
        Judgement::Measured(Deviation { exact, ulps, relative, absolute: ulps * ulp })
    }

    /// The error of an f64 result, from more precision than f64 has.
    #[inline(never)]
    fn wide_ulps(&self, [a, b, c]: [f64; 3], result: f64, exact: f64, ulp: f64) -> f64 {
        let quad =
            |x: f64| -> Quad { Double::from_bits(x.to_bits().into()).convert(&mut false).value };
        let precise = match self.operation {
            // result / exact - 1 = a * result - 1
            Operation::Rcp => return a.mul_add(result, -1.0) * (exact / ulp),
            // (result / exact)^2 - 1 = a * result^2 - 1
            Operation::Rsqrt => {
                let root = a * result;
                let excess = root.mul_add(result, -1.0) + a.mul_add(result, -root) * result;
                return excess / (1.0 + (1.0 + excess).sqrt()) * (exact / ulp);
            }
            // One Newton step doubles the 53 good bits.
            Operation::Sqrt => (quad(a) / quad(exact)).value.mul_add(quad(0.5), quad(exact / 2.0)),
            Operation::Add => quad(a) + quad(b),
            Operation::Sub => quad(a) - quad(b),
            Operation::Mul => quad(a) * quad(b),
            Operation::Div => quad(a) / quad(b),
            Operation::Fma => quad(a).mul_add(quad(b), quad(c)),
            _ => return (result - exact) / ulp,
        };
        let ulps = ((quad(result) - precise.value).value / quad(ulp)).value;
        let ulps: Double = ulps.convert(&mut false).value;
        f64::from_bits(ulps.to_bits() as u64)
    }
}
