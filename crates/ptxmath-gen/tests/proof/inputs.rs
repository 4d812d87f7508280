//! The arguments of every test: the same on any host, and heavy in edges.
//! Changing anything here makes the recordings useless.

use std::f64::consts::{FRAC_PI_2, PI};

use ptxmath_gen::{Function, Group, Type};

use crate::float::{encode, fraction_bits, is_float, mask, part, sign_bit, width};
use crate::recording::{GOLDEN_RATIO, mix};

/// Every pair of edges, and then random values.
pub(crate) const QUICK: usize = 1 << 12;
/// Those, and then every input if there are 16 bits of them or fewer, or else more random ones.
pub(crate) const ALL: usize = QUICK + (1 << 16);

pub(crate) struct Inputs {
    pub(crate) function: Function,
    /// One column of bits for each parameter. A complex number has its real part in the low half.
    columns: Vec<Vec<u128>>,
}

impl Inputs {
    pub(crate) fn new(function: Function, count: usize) -> Self {
        let parts = |&ty: &Type| part(ty).map_or(vec![ty], |part| vec![part; 2]);
        let scalars: Vec<Type> = function.parameters().iter().flat_map(parts).collect();
        let edges: Vec<_> = scalars.iter().map(|&ty| edges(ty)).collect();
        let mut random =
            Random(function.symbol().bytes().fold(0, |s, b| mix(s + u64::from(b)) >> 1));
        let mut columns = vec![Vec::with_capacity(count); function.parameters().len()];
        for index in 0..count {
            let mut row = row(index, &scalars, &edges, &mut random).into_iter();
            for (column, &ty) in columns.iter_mut().zip(function.parameters()) {
                let low = row.next().unwrap();
                column.push(part(ty).map_or(low, |part| low | row.next().unwrap() << width(part)));
            }
        }
        Inputs { function, columns }
    }

    pub(crate) fn len(&self) -> usize {
        self.columns[0].len()
    }

    pub(crate) fn row(&self, index: usize) -> Vec<u128> {
        self.columns.iter().map(|column| column[index]).collect()
    }

    /// Each column as the function's `.param` takes it.
    pub(crate) fn arrays(&self) -> Vec<Vec<u8>> {
        let array = |(column, &ty): (&Vec<u128>, &Type)| {
            let bytes = column.iter().map(|&bits| promote(ty, bits).to_le_bytes());
            bytes.flat_map(|bytes| bytes.into_iter().take(slot_bytes(ty))).collect()
        };
        self.columns.iter().zip(self.function.parameters()).map(array).collect()
    }

    /// The bytes that its results take.
    pub(crate) fn result_bytes(&self) -> usize {
        self.len() * slot_bytes(self.function.result())
    }

    /// Whole slots, so that the extension of a narrow result is checked too.
    pub(crate) fn results(&self, bytes: &[u8]) -> Vec<u128> {
        let slots = bytes.chunks(slot_bytes(self.function.result()));
        let slots =
            slots.map(|slot| slot.iter().rfold(0, |bits, &byte| bits << 8 | u128::from(byte)));
        slots.enumerate().map(|(index, bits)| self.settle_nans(index, bits)).collect()
    }

    /// When two NaNs meet in double arithmetic, the one that comes out depends on how ptxas ordered
    /// the operands: a GPU gives different ones pasted and linked. Only such NaNs are made alike.
    fn settle_nans(&self, index: usize, bits: u128) -> u128 {
        let is_nan = |bits: u128| f64::from_bits(bits as u64).is_nan();
        let can_meet = match self.function.result() {
            Type::F64 => self.columns.iter().filter(|column| is_nan(column[index])).count() > 1,
            Type::C64 => matches!(self.function.group(), Group::Arith | Group::Exp),
            _ => false,
        };
        let halves = [0, 64].into_iter().filter(|shift| can_meet && is_nan(bits >> shift));
        halves.fold(bits, |bits, shift| bits | u128::from(u64::MAX) << shift)
    }
}

pub(crate) fn slot_bytes(ty: Type) -> usize {
    ty.bytes().max(4)
}

pub(crate) fn promote(ty: Type, bits: u128) -> u128 {
    if ty == Type::I8 { (bits as i8 as u32).into() } else { bits }
}

struct Random(u64);

impl Random {
    fn bits(&mut self) -> u128 {
        self.0 = self.0.wrapping_add(GOLDEN_RATIO);
        mix(self.0).into()
    }

    fn below(&mut self, bound: usize) -> usize {
        (self.bits() % bound as u128) as usize
    }

    /// `bits`, or a value up to two steps away.
    fn near(&mut self, bits: u128) -> u128 {
        (bits + self.below(5) as u128).wrapping_sub(2)
    }
}

fn row(index: usize, scalars: &[Type], edges: &[Vec<u128>], random: &mut Random) -> Vec<u128> {
    if index >= QUICK && scalars.iter().map(|&ty| width(ty)).sum::<u32>() <= 16 {
        let places = scalars.iter().zip([0, 8]);
        return places.map(|(&ty, shift)| (index as u128 >> shift) & mask(ty)).collect();
    }
    let count = edges[0].len();
    if index < count.pow(scalars.len().min(2) as u32) {
        let picks = [index % count, index / count, random.below(count), random.below(count)];
        return edges.iter().zip(picks).map(|(edges, pick)| edges[pick]).collect();
    }
    let (mut row, shared_style) = (Vec::new(), random.below(6));
    let echo = random.below(4) == 0;
    for (place, (&ty, edges)) in scalars.iter().zip(edges).enumerate() {
        let style = if random.below(4) == 0 { random.below(6) } else { shared_style };
        let bits = match place.checked_sub(scalars.len().div_ceil(2)) {
            // Close operands: cancellation, and magnitudes that almost tie.
            Some(earlier) if echo && scalars[earlier] == ty => random.near(row[earlier]),
            _ => value(ty, style, edges, random),
        };
        row.push(bits & mask(ty));
    }
    row
}

fn value(ty: Type, style: usize, edges: &[u128], random: &mut Random) -> u128 {
    match style {
        0 => random.bits(),
        1 => {
            let edge = edges[random.below(edges.len())];
            random.near(edge)
        }
        // Around the midpoints of narrower formats, where rounding twice goes wrong.
        2 => {
            let sparse = random.bits() << random.below(width(ty) as usize);
            random.near(sparse)
        }
        3 if is_float(ty) => encode(ty, (random.below(81) as f64 - 40.0) / 2.0),
        3 => (random.below(81) as u128).wrapping_sub(40),
        _ if is_float(ty) => {
            let exponent =
                if style == 4 { random.below(14) as i32 - 6 } else { random.below(96) as i32 - 30 };
            let scale = f64::from_bits(u64::try_from(1023 + exponent).unwrap() << 52);
            encode(ty, scale) | random.bits() & (sign_bit(ty) | ((1 << fraction_bits(ty)) - 1))
        }
        _ => (random.bits() & mask(ty)) >> random.below(width(ty) as usize),
    }
}

fn edges(ty: Type) -> Vec<u128> {
    let top = sign_bit(ty);
    if !is_float(ty) {
        let small = [0, 1, 2, 3, 7, 8, 10, 31, 32, 33, 63, 64, 127, 128, 255, 256];
        let large = [65_519, 65_520, (1 << 24) + 1, (1 << 32) + 1, (1 << 53) + 1, top - 1, top];
        let both_signs = small.into_iter().chain(large).flat_map(|n: u128| [n, n.wrapping_neg()]);
        return both_signs.map(|bits| bits & mask(ty)).collect();
    }
    let (normal, one, infinity) =
        (1 << fraction_bits(ty), encode(ty, 1.0), encode(ty, f64::INFINITY));
    let limits = [0, 1, normal - 1, normal, one - 1, one, one + 1, infinity - 1, infinity];
    let nans = [infinity + 1, top - 1];
    let values = [0.5, 2.0, 2.5, 3.0, 4.0, 5.0, FRAC_PI_2, PI, 88.7, 256.0, 709.7, 65_520.0];
    let integer_limits = [1_u128 << 31, 1 << 32, 1 << 63].map(|limit| limit as f64);
    let values = values.into_iter().chain(integer_limits).map(|value| encode(ty, value));
    limits.into_iter().chain(nans).chain(values).flat_map(|bits| [bits, bits | top]).collect()
}
