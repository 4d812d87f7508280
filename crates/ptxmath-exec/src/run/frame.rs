//! The registers of one function, and the steps that touch nothing else.

use std::ops::Index;

use bytemuck::Pod;
use ptxmath::Column;
use ptxmath::approx::division_scale;
use ptxmath::warp_loop::Warps;

use super::lanes::{Lanes, with_width};
use super::mask::Active;
use super::{WARP, vectorised};
use crate::ir::{Constant, Op, Operation, Reg, Symbol, Width};
use crate::optimise::{BoundLoop, Code, Role};

pub(super) struct Frame<'a> {
    code: &'a Code,
    columns: Vec<Lanes>,
    /// For each of an op's two results, a column of each width to compute it in.
    spare: [[Lanes; 4]; 2],
}

impl Index<Reg> for Frame<'_> {
    type Output = Lanes;

    #[inline]
    fn index(&self, reg: Reg) -> &Lanes {
        &self.columns[reg.index()]
    }
}

impl<'a> Frame<'a> {
    pub(super) fn new(code: &'a Code, lanes: usize, address: impl Fn(Symbol) -> u64) -> Self {
        let column = |&(width, role)| {
            let bits = match role {
                Role::Constant(Constant::Bits(bits)) => bits,
                Role::Constant(Constant::Address(symbol)) => address(symbol),
                Role::Scratch | Role::Kept => 0,
            };
            Lanes::new(width, lanes, bits)
        };
        let spare = [(); 2].map(|()| Width::ALL.map(|width| Lanes::new(width, lanes, 0)));
        Self { code, columns: code.columns.iter().map(column).collect(), spare }
    }

    pub(super) fn code(&self) -> &'a Code {
        self.code
    }

    #[inline]
    pub(super) fn warp_mut(&mut self, reg: Reg, warp: usize) -> &mut [u32; WARP] {
        &mut self.columns[reg.index()].values_mut()[warp]
    }

    #[inline]
    pub(super) fn constant(&self, reg: Reg) -> Option<u64> {
        matches!(self.code.columns[reg.index()].1, Role::Constant(_)).then(|| self[reg].get(0))
    }

    #[inline]
    pub(super) fn fill(&mut self, reg: Reg, active: &Active, bits: u64) {
        self.write(reg, active, |_, to| to.fill_with(active.lanes(), |_| bits));
    }

    /// Sets `reg` for the active threads. `fill` is given all the registers and a blank column.
    #[inline(always)]
    pub(super) fn write<R>(
        &mut self,
        reg: Reg,
        active: &Active,
        fill: impl FnOnce(&[Lanes], &mut Lanes) -> R,
    ) -> R {
        let width = self[reg].width;
        let outcome = fill(&self.columns, &mut self.spare[0][width as usize]);
        self.commit(0, reg, active);
        outcome
    }

    /// Where no other thread needs the register's old value, the columns just change places.
    #[inline(always)]
    fn commit(&mut self, result: usize, reg: Reg, active: &Active) {
        #[inline(never)]
        fn blend(column: &mut Lanes, spare: &Lanes, active: &Active) {
            with_width!(column.width, T => active.blend::<T>(column.values_mut(), spare.values()));
        }
        let column = &mut self.columns[reg.index()];
        let spare = &mut self.spare[result][column.width as usize];
        if active.is_everyone
            || (active.is_whole_group && self.code.columns[reg.index()].1 == Role::Scratch)
        {
            std::mem::swap(&mut column.lines, &mut spare.lines);
        } else {
            blend(column, spare, active);
        }
    }

    #[inline]
    pub(super) fn eval(&mut self, operation: &Operation, op: &Op, active: &Active) {
        let mut operands = [Column::B8(&[]); 4];
        for (operand, reg) in operands.iter_mut().zip(&op.operands) {
            *operand = self.columns[reg.index()].column(active.lanes());
        }
        let operands = &operands[..op.operands.len()];
        let [first, second] = &mut self.spare;
        let first =
            first[self.columns[op.results[0].index()].width as usize].column_mut(active.lanes());
        let outcome = match op.results[..] {
            [_] => operation.evaluator.eval_slices(operands, &mut [first]),
            _ => {
                let carry = second[Width::B8 as usize].column_mut(active.lanes());
                operation.evaluator.eval_slices(operands, &mut [first, carry])
            }
        };
        outcome.expect("the decoder gave each operand its width");
        op.results.iter().enumerate().for_each(|(result, &reg)| self.commit(result, reg, active));
    }

    /// As `eval`, within the default floating-point environment.
    #[inline(always)]
    pub(super) fn run_loop(&mut self, bound: &BoundLoop, active: &Active) {
        let BoundLoop { ref operation, operands: [a, b, c, d], masks, result } = *bound;
        let warp_loop = operation.warp_loop.as_ref().expect("it was bound");
        self.write(
            result,
            active,
            #[inline(always)]
            |columns, to| {
                let lines = |reg: Reg| &*columns[reg.index()].lines;
                let (columns, range) =
                    ([lines(a), lines(b), lines(c), lines(d)], active.warps.clone());
                warp_loop.run(&Warps { columns, masks, range }, &mut to.lines);
            },
        );
    }

    pub(super) fn butterfly(&mut self, to: Reg, from: Reg, distance: u32, active: &Active) {
        #[inline(always)]
        fn cross<const DISTANCE: usize>(to: &mut [[u32; WARP]], from: &[[u32; WARP]]) {
            for (to, &from) in to.iter_mut().zip(from) {
                // Through a copy, since the compiler will not shuffle vectors that might overlap.
                let mut crossed = [0; WARP];
                for lane in 0..WARP {
                    crossed[lane] = from[lane ^ DISTANCE];
                }
                *to = crossed;
            }
        }
        self.write(to, active, |columns, to| {
            let to = &mut to.values_mut()[active.warps.clone()];
            let from = &columns[from.index()].values()[active.warps.clone()];
            vectorised(
                #[inline(always)]
                || match distance {
                    1 => cross::<1>(to, from),
                    2 => cross::<2>(to, from),
                    4 => cross::<4>(to, from),
                    8 => cross::<8>(to, from),
                    _ => cross::<16>(to, from),
                },
            );
        });
    }

    pub(super) fn division_scale(&mut self, full: bool, ftz: bool, op: &Op, active: &Active) {
        self.write(op.results[0], active, |columns, to| {
            let divisors = &columns[op.operands[0].index()].values::<f32>()[active.lanes()];
            let scales = to.values_mut::<f32>()[active.lanes()].iter_mut().zip(divisors);
            vectorised(
                #[inline(always)]
                || scales.for_each(|(scale, &divisor)| *scale = division_scale(divisor, full, ftz)),
            );
        });
    }

    pub(super) fn copy(&mut self, to: Reg, from: Reg, active: &Active) {
        if let Ok([to, from]) = self.columns.get_disjoint_mut([to.index(), from.index()]) {
            with_width!(to.width, T => active.blend::<T>(to.values_mut(), from.values()));
        }
    }

    /// Sets `reg` to every `count`th element of `elements`, from `first`.
    pub(super) fn scatter(
        &mut self,
        reg: Reg,
        active: &Active,
        elements: &Lanes,
        first: usize,
        count: usize,
    ) {
        self.write(
            reg,
            active,
            |_, to| with_width!(to.width, T => pick::<T>(to, elements, first, count, active)),
        );
    }

    pub(super) fn pack(&mut self, op: &Op, active: &Active) {
        self.write(op.results[0], active, |columns, whole| {
            let [low, high] = [0, 1].map(|half| &columns[op.operands[half].index()]);
            with_width!(low.width, T => {
                let pairs = &mut whole.values_mut::<[T; 2]>()[active.lanes()];
                let halves = low.values::<T>()[active.lanes()].iter().zip(&high.values::<T>()[active.lanes()]);
                vectorised(
                    #[inline(always)]
                    || pairs.iter_mut().zip(halves).for_each(|(pair, (&low, &high))| *pair = [low, high]),
                );
            });
        });
    }

    pub(super) fn unpack(&mut self, op: &Op, active: &Active) {
        for (first, &reg) in op.results.iter().enumerate() {
            self.write(reg, active, |columns, half| {
                let whole = &columns[op.operands[0].index()];
                with_width!(half.width, T => pick::<T>(half, whole, first, 2, active));
            });
        }
    }
}

fn pick<T: Pod>(to: &mut Lanes, from: &Lanes, first: usize, count: usize, active: &Active) {
    let to = &mut to.values_mut::<T>()[active.lanes()];
    let from = &from.values::<T>()[active.lanes().start * count..];
    // With a constant stride and place, the loop becomes vector shuffles.
    let mut strided = |first: usize, count: usize| {
        for (to, vector) in to.iter_mut().zip(from.chunks_exact(count)) {
            *to = vector[first];
        }
    };
    vectorised(
        #[inline(always)]
        || match (first, count) {
            (0, 2) => strided(0, 2),
            (1, 2) => strided(1, 2),
            (0, 4) => strided(0, 4),
            (1, 4) => strided(1, 4),
            (2, 4) => strided(2, 4),
            (3, 4) => strided(3, 4),
            _ => strided(first, count),
        },
    );
}
