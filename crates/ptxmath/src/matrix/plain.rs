//! One dot product, in integer arithmetic. This is the definition, and the portable back end.

use core::ops::Range;

use super::block::{Rule, Term};
use super::generations::Method;
use super::instruction::Modifier;
use super::view::sparse_group;
use super::{Element, Matrix, TensorCore};
use crate::soft::{self, Class, Format, Mode};

/// The most terms in a block: the products, and C.
const MAX_TERMS: usize = 40;

/// Sees each block: its rule, the k of each product, the products followed by C, and the result.
pub(super) trait Observer: FnMut(Rule, &[usize], &[Term], u64) {}
impl<F: FnMut(Rule, &[usize], &[Term], u64)> Observer for F {}

/// Rounds to nearest, as `cvt` does.
pub(super) fn convert(bits: u64, from: Element, to: Element) -> u64 {
    let (Some(from), Some(to)) = (from.format(), to.format()) else { return bits };
    match from.classify(bits) {
        _ if from == to => bits,
        Class::Finite(value) => Mode::nearest(to).round(value),
        Class::Infinite => to.sign(from.is_negative(bits)) | to.infinity(),
        Class::Nan => to.default_nan(),
    }
}

/// The IEEE sum of two values of an accumulator's type. Integers wrap.
pub(super) fn add(ty: Element, x: u64, y: u64) -> u64 {
    match ty.format() {
        Some(format) => soft::add(Mode::nearest(format), x, y),
        None => (x + y) & ty.int().mask(),
    }
}

/// A row of A and a column of B, each as a matrix of one row.
#[derive(Clone, Copy)]
pub(super) struct Dot<'a> {
    pub(super) core: &'a TensorCore,
    pub(super) a: Matrix<'a>,
    pub(super) b: Matrix<'a>,
}

impl Dot<'_> {
    /// Chains the instruction along K. `c` has C's type, and the result the accumulator's.
    pub(super) fn chain(&self, c: u64, observer: &mut impl Observer) -> u64 {
        let mma = self.core.mma;
        let mut sum = (c, mma.c);
        for first in (0..self.a.shape[1]).step_by(mma.k()) {
            sum = (self.instruction(first..first + mma.k(), sum, observer), mma.accumulator());
        }
        convert(sum.0, sum.1, mma.accumulator())
    }

    fn instruction(
        &self,
        ks: Range<usize>,
        c: (u64, Element),
        observer: &mut impl Observer,
    ) -> u64 {
        let (mma, accumulator) = (self.core.mma, self.core.mma.accumulator());
        let widened = convert(c.0, c.1, accumulator);
        match self.core.method {
            Method::Blocks(rule) => {
                let mut sum = if self.core.reads_narrow_c() { c } else { (widened, accumulator) };
                for first in ks.clone().step_by(rule.length) {
                    let block = first..ks.end.min(first + rule.length);
                    sum = (self.block(rule, block, None, sum, observer), accumulator);
                }
                sum.0
            }
            Method::ThroughF16(rule) => {
                let run = self.core.run_through_f16();
                let sum = [0, 1].into_iter().fold(0, |sum, half| {
                    let block = ks.clone().filter(|k| k / run % 2 == half);
                    self.block(rule, block, Some(Element::F16), (sum, accumulator), observer)
                });
                add(accumulator, widened, sum)
            }
            Method::Singles => self.singles(ks.start, widened),
            Method::Doubles => {
                let mode = Mode { rounding: mma.rounding(), ..Mode::nearest(Format::F64) };
                ks.filter_map(|k| self.factors(k)).fold(widened, |sum, [a, b]| {
                    let result = soft::fma(mode, a, b, sum);
                    // Among NaNs, B's is passed on first and A's last.
                    if mode.format.is_nan(result) {
                        mode.format.nan_from([b, sum, a])
                    } else {
                        result
                    }
                })
            }
            Method::Integers => self.integers(ks, widened),
        }
    }

    /// `None` where a sparse A stores nothing.
    #[inline(always)]
    fn factors(&self, k: usize) -> Option<[u64; 2]> {
        let mma = self.core.mma;
        if mma.is_sparse() {
            let place = k % sparse_group(mma.a);
            self.a.stored_in_group(0, k - place, mma.a).filter(|mask| mask >> place & 1 == 1)?;
        }
        let negation = u64::from(self.core.negated) << (mma.a.bits() - 1);
        let (a, b) = (self.a.get(0, k) ^ negation, self.b.get(0, k));
        Some([a >> mma.a.ignored_bits(), b >> mma.b.ignored_bits()])
    }

    /// The factors are first converted to `through`, if that is given.
    fn block(
        &self,
        rule: Rule,
        ks: impl Iterator<Item = usize>,
        through: Option<Element>,
        (c, c_type): (u64, Element),
        observer: &mut impl Observer,
    ) -> u64 {
        let mma = self.core.mma;
        let format = |ty: Element| ty.format().unwrap_or(Format::F32);
        let factor = |bits, ty| match through {
            Some(wider) => Term::new(format(wider), convert(bits, ty, wider)),
            None => Term::new(format(ty), bits),
        };
        let (mut terms, mut places, mut count) = ([Term::Nan; MAX_TERMS], [0; MAX_TERMS], 0);
        for k in ks {
            if let Some([a, b]) = self.factors(k) {
                (terms[count], places[count]) = (factor(a, mma.a).times(factor(b, mma.b)), k);
                count += 1;
            }
        }
        terms[count] = Term::new(format(c_type), c);
        let result = rule.sum(&terms[..=count], format(mma.accumulator()));
        observer(rule, &places[..count], &terms[..=count], result);
        result
    }

    /// What ptxas makes of `m8n8k4` from sm_80 on.
    fn singles(&self, first: usize, c: u64) -> u64 {
        use Element::{F16, F32};
        let mode = Mode::nearest(Format::F32);
        let chain = |ks: Range<usize>, start| {
            ks.filter_map(|k| self.factors(first + k)).fold(start, |sum, [a, b]| {
                soft::fma(mode, convert(a, F16, F32), convert(b, F16, F32), sum)
            })
        };
        if self.core.mma.d == F32 {
            return add(F32, c, chain(0..4, 0));
        }
        // Starting from -0 is a plain multiplication.
        let pairs = [0..2, 2..4].map(|pair| chain(pair, Format::F32.sign_bit()));
        convert(
            pairs.into_iter().fold(convert(c, F16, F32), |sum, pair| add(F32, sum, pair)),
            F32,
            F16,
        )
    }

    fn integers(&self, ks: Range<usize>, c: u64) -> u64 {
        let mma = self.core.mma;
        let product = |[a, b]: [u64; 2]| {
            let (a, b) = (mma.a.int().extend(a) as i64, mma.b.int().extend(b) as i64);
            if mma.modifier == Modifier::Xor { a ^ b } else { a * b }
        };
        let sum =
            i64::from(c as i32) + ks.filter_map(|k| self.factors(k)).map(product).sum::<i64>();
        let s32 = Element::S32.int();
        if mma.modifier == Modifier::Satfinite {
            s32.saturate(sum.into())
        } else {
            sum as u64 & s32.mask()
        }
    }
}
