//! The inputs of each suite.
//!
//! Recordings hold digests over these, so nothing here may change what it generates. A different
//! sample is a new [`Suite`].

mod float;
pub(crate) mod random;

use std::ops::Range;

use ptxmath::{Backend, Column, ColumnMut, Type};

use crate::Suite;
use crate::suite::bits;
use float::Layout;
use random::Random;

/// The operands of input `index`, zero-extended.
pub(crate) fn operands(suite: Suite, types: &[Type], index: u64) -> [u64; 4] {
    let mut operands = [0; 4];
    let mut random = Random::for_case(index);
    for (place, &ty) in types.iter().enumerate() {
        operands[place] = match field(suite, types, place) {
            Some(field) => field.of(index as u32),
            None => {
                let alike =
                    types[..place].iter().rev().take_while(|&&earlier| earlier == ty).count();
                sample(&mut random, ty, &operands[place - alike..place])
            }
        };
    }
    operands
}

/// Where a swept operand comes from in the input's index.
#[derive(Clone, Copy)]
struct Field {
    right: u32,
    mask: u32,
    left: u32,
}

impl Field {
    #[inline(always)]
    fn of(self, index: u32) -> u64 {
        u64::from(index >> self.right & self.mask) << self.left
    }
}

fn field(suite: Suite, types: &[Type], place: usize) -> Option<Field> {
    match suite {
        Suite::All => Some(Field {
            right: types[..place].iter().copied().map(bits).sum(),
            mask: u32::MAX >> (32 - bits(types[place])),
            left: 0,
        }),
        Suite::UpperWords => Some(Field { right: 0, mask: u32::MAX, left: 32 }),
        Suite::Sample | Suite::Quick | Suite::Long => None,
    }
}

/// One operand, often related to the `earlier` ones of its type.
fn sample(random: &mut Random, ty: Type, earlier: &[u64]) -> u64 {
    let mut pair = |element: Type| {
        let [low, high] = [0, 16].map(|shift| {
            let mut halves = [0; 3];
            halves
                .iter_mut()
                .zip(earlier)
                .for_each(|(half, whole)| *half = whole >> shift & 0xffff);
            sample(random, element, &halves[..earlier.len()])
        });
        high << 16 | low
    };
    match ty {
        Type::F16x2 => pair(Type::F16),
        Type::Bf16x2 => pair(Type::Bf16),
        Type::U16x2 | Type::S16x2 => pair(Type::U16),
        Type::Pred => random.bits(1),
        Type::F16 => Layout::new(5, 10).sample(random, earlier),
        Type::Bf16 => Layout::new(8, 7).sample(random, earlier),
        Type::F32 => Layout::new(8, 23).sample(random, earlier),
        Type::F64 => Layout::new(11, 52).sample(random, earlier),
        _ => integer(random, bits(ty), earlier.last().copied().unwrap_or_default()),
    }
}

fn integer(random: &mut Random, bits: u32, previous: u64) -> u64 {
    let top = 1 << (bits - 1);
    let value = match random.below(16) {
        0..3 => random.bits(bits),
        // Counts and positions, in range and just out of it.
        3..6 => random.below(72),
        6 => 256 * random.below(3) + random.below(72),
        7 => random.below(72).wrapping_neg(),
        8 => (1u64 << random.below(bits.into())).wrapping_add_signed(random.nudge()),
        9 => (u64::MAX << random.below(bits.into())).wrapping_add_signed(random.nudge()),
        10 => random.pattern(bits),
        11 => random.pattern(bits) >> random.below(bits.into()),
        12 => (random.pattern(bits) >> random.below(bits.into())).wrapping_neg(),
        13 => previous.wrapping_add_signed(random.nudge()),
        14 => previous.wrapping_neg().wrapping_add_signed(random.nudge()),
        _ => random.pick(&[0, 1, u64::MAX, top, top - 1]),
    };
    value & u64::MAX >> (64 - bits)
}

/// An owned column.
pub(crate) enum Values {
    B8(Vec<u8>),
    B16(Vec<u16>),
    B32(Vec<u32>),
    B64(Vec<u64>),
}

macro_rules! for_any_width {
    ($column:expr, $values:ident => $body:expr) => {
        match $column {
            $crate::cases::Values::B8($values) => $body,
            $crate::cases::Values::B16($values) => $body,
            $crate::cases::Values::B32($values) => $body,
            $crate::cases::Values::B64($values) => $body,
        }
    };
}
pub(crate) use for_any_width;

impl Values {
    pub(crate) fn zeroed(bytes: usize, length: usize) -> Self {
        match bytes {
            1 => Self::B8(vec![0; length]),
            2 => Self::B16(vec![0; length]),
            4 => Self::B32(vec![0; length]),
            _ => Self::B64(vec![0; length]),
        }
    }

    pub(crate) fn collect(bytes: usize, bits: impl Iterator<Item = u64>) -> Self {
        let mut column = Self::zeroed(bytes, 0);
        for_any_width!(&mut column, values => *values = bits.map(|bits| bits as _).collect());
        column
    }

    #[inline]
    #[allow(clippy::useless_conversion, reason = "for the widest column")]
    pub(crate) fn get(&self, index: usize) -> u64 {
        for_any_width!(self, values => values[index].into())
    }

    pub(crate) fn column(&self) -> Column<'_> {
        match self {
            Self::B8(values) => Column::B8(values),
            Self::B16(values) => Column::B16(values),
            Self::B32(values) => Column::B32(values),
            Self::B64(values) => Column::B64(values),
        }
    }

    pub(crate) fn column_mut(&mut self) -> ColumnMut<'_> {
        match self {
            Self::B8(values) => ColumnMut::B8(values),
            Self::B16(values) => ColumnMut::B16(values),
            Self::B32(values) => ColumnMut::B32(values),
            Self::B64(values) => ColumnMut::B64(values),
        }
    }
}

/// Writes the operands of the inputs in `range` to columns of that length.
pub(crate) fn fill(suite: Suite, types: &[Type], range: Range<u64>, columns: &mut [Values]) {
    if field(suite, types, 0).is_none() {
        for (row, index) in range.enumerate() {
            for (column, operand) in columns.iter_mut().zip(operands(suite, types, index)) {
                for_any_width!(column, values => values[row] = operand as _);
            }
        }
        return;
    }
    for (column, field) in
        columns.iter_mut().zip((0..).map_while(|place| field(suite, types, place)))
    {
        for_any_width!(column, values => Backend::best().accelerate(
            #[inline(always)]
            || {
                let mut index = range.start as u32;
                for value in values {
                    *value = field.of(index) as _;
                    index = index.wrapping_add(1);
                }
            }
        ));
    }
}
