//! Seeded products of any shape and layout, on ordinary and awkward values.

use ptxmath::matrix::{Element, Matrix, Mma, TensorCore};

use crate::Values;

/// SplitMix64.
pub(crate) struct Random(pub(crate) u64);

impl Random {
    fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let x = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let x = (x ^ x >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        x ^ x >> 31
    }

    pub(super) fn below(&mut self, bound: usize) -> usize {
        (self.bits() % bound as u64) as usize
    }

    pub(super) fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())]
    }

    /// Values of one style: a band of exponents, and some share of zeros and of any bits.
    fn values(&mut self, ty: Element, count: usize, is_ordinary: bool) -> Vec<u64> {
        let mask = u64::MAX >> (64 - 8 * ty.bytes());
        let fraction_bits = match ty {
            Element::E5m2 => 2,
            Element::E4m3 => 3,
            Element::Bf16 => 7,
            Element::F16 => 10,
            Element::Tf32 | Element::F32 => 23,
            Element::F64 => 52,
            Element::S32 => {
                let near = self.pick(&[0, 1 << 31]);
                return (0..count)
                    .map(|_| (near + (self.bits() >> 47)).wrapping_sub(1 << 16) & mask)
                    .collect();
            }
            _ => return (0..count).map(|_| self.bits() & mask).collect(),
        };
        let sign = 1 << (ty.bits() - 1);
        let fields = (sign >> fraction_bits) as usize;
        let (mut lowest, mut spread, mut any) = (fields / 2 - 3, 5, 0);
        if !is_ordinary {
            spread = self.pick(&[1, 2, 8, 14, 30]).min(fields - 1);
            let room = fields - spread;
            lowest =
                self.pick(&[0, room / 5, room / 4, room / 2, room / 2, room * 3 / 4, room - 1]);
            any = self.pick(&[0, 0, 0, 1, 64]);
        } else if fields == 256 {
            // The ends of what the fast paths take for ordinary: exponents from -48 to 40.
            (lowest, spread) = self.pick(&[(lowest, spread), (79, 89), (79, 2), (166, 2)]);
        }
        let (zeros, signs) = (self.pick(&[0, 0, 8, 56]), self.pick(&[sign, sign, 0]));
        let all = (1 << fraction_bits) - 1;
        let (kept, set) = self.pick(&[(all, 0), (all, 0), (0, 0), (1, all - 1)]);
        let value = |_| {
            let bits = self.bits();
            if self.below(64) < any {
                self.pick(&[bits & mask, (sign - 1) & !all | bits & sign, bits & mask | (sign - 1)])
            } else if self.below(64) < zeros {
                bits & sign
            } else {
                bits & (signs | kept)
                    | set
                    | ((lowest + self.below(spread)) as u64) << fraction_bits
            }
        };
        (0..count).map(value).collect()
    }
}

struct Operand {
    bits: Vec<u64>,
    ty: Element,
    shape: [usize; 2],
    strides: [usize; 2],
}

impl Operand {
    fn new(ty: Element, shape: [usize; 2], is_ordinary: bool, random: &mut Random) -> Self {
        let [rows, columns] = shape;
        let strides = random.pick(&[[columns, 1], [1, rows], [columns + 3, 1], [2, 2 * rows + 1]]);
        let count = rows * strides[0] + columns * strides[1];
        Self { bits: random.values(ty, count, is_ordinary), ty, shape, strides }
    }

    fn index(&self, row: usize, column: usize) -> usize {
        row * self.strides[0] + column * self.strides[1]
    }

    fn view<'a>(&self, values: &'a Values) -> Matrix<'a> {
        Matrix::strided(values.column(self.ty.bytes()), self.shape, self.strides).unwrap()
    }

    /// Chooses half of each group, and either zeroes the others or returns the choice.
    fn thin_out(&mut self, random: &mut Random) -> Option<Vec<bool>> {
        let masks: &[u8] = match self.ty.bits() {
            32 => &[0x55, 0xaa, 0x96],
            4 => &[0x0f, 0x33, 0x3c, 0xc3, 0xcc, 0xf0],
            _ => &[0x33, 0x55, 0x69, 0x9a, 0xac, 0xc6],
        };
        let (mut stored, mut mask) = (vec![false; self.bits.len()], 0);
        for row in 0..self.shape[0] {
            for column in 0..self.shape[1] {
                if column % 8 == 0 {
                    mask = random.pick(masks);
                }
                stored[self.index(row, column)] = mask >> (column % 8) & 1 == 1;
            }
        }
        if random.below(2) == 0 {
            return Some(stored);
        }
        self.bits.iter_mut().zip(stored).for_each(|(bits, stored)| *bits *= u64::from(stored));
        None
    }
}

pub(crate) struct Case {
    operands: [Operand; 3],
    stored: Option<Vec<bool>>,
    has_c: bool,
}

impl Case {
    pub(crate) fn new(mma: Mma, [m, n, k]: [usize; 3], random: &mut Random) -> Self {
        let ([a, b, c], is_ordinary) = (mma.operands(), random.below(4) == 0);
        let mut operands = [(a, [m, k]), (b, [k, n]), (c, [m, n])]
            .map(|(ty, shape)| Operand::new(ty, shape, is_ordinary, random));
        let stored = if mma.is_sparse() { operands[0].thin_out(random) } else { None };
        Self { operands, stored, has_c: random.below(4) != 0 }
    }

    pub(crate) fn matmul(&self, core: TensorCore) -> Vec<u64> {
        let values = self.operands.each_ref().map(|operand| Values::new(&operand.bits));
        let [mut a, b, c] = [0, 1, 2].map(|which| self.operands[which].view(&values[which]));
        if let Some(stored) = &self.stored {
            a = a.with_stored(stored).unwrap();
        }
        let count = self.operands[2].shape.iter().product();
        let mut d = Values::new(&vec![0; count]);
        core.matmul(a, b, self.has_c.then_some(c), d.column_mut(core.result().bytes())).unwrap();
        (0..count).map(|index| d.written(index)).collect()
    }

    /// The same, one dot product at a time. That cannot take a sparse A's metadata.
    pub(super) fn dots(&self, core: TensorCore) -> Option<Vec<u64>> {
        let [a, b, c] = &self.operands;
        let dot = |index| {
            let (row, column) = (index / c.shape[1], index % c.shape[1]);
            let (a, b): (Vec<_>, Vec<_>) = (0..a.shape[1])
                .map(|k| (a.bits[a.index(row, k)], b.bits[b.index(k, column)]))
                .unzip();
            super::dot(core, &a, &b, if self.has_c { c.bits[c.index(row, column)] } else { 0 })
        };
        self.stored.is_none().then(|| (0..c.shape[0] * c.shape[1]).map(dot).collect())
    }
}
