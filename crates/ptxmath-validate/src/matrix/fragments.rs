//! Where a GPU wants each element: the PTX manual's fragments, as lists of places in a tile.

use ptxmath::matrix::{Element, Mma};

use super::cases::{C_SIDE, Operands, sparse_group};

/// A line (a row of A or C, or a column of B) and a position along it.
type Place = (usize, usize);

/// One spelling of a form, and the order of its operands in memory. Registers are stored one
/// after the other, each with the words of all threads.
pub(super) struct Fragments {
    pub(super) mma: Mma,
    /// The rows and columns that a block of threads computes.
    pub(super) tile: [usize; 2],
    pub(super) threads: usize,
    /// The threads of each four that hold the metadata.
    pub(super) selector: usize,
    /// Positions count a sparse A's stored elements only.
    pub(super) a: Vec<Place>,
    pub(super) b: Vec<Place>,
    pub(super) c: Vec<Place>,
    pub(super) d: Vec<Place>,
}

/// Each variant of a listed form has another layout, kind of metadata or N, where it can.
fn spelling(listed: Mma, variant: usize) -> Mma {
    let layout = [".row.col", ".col.row", ".row.row", ".col.col"][variant];
    let sparse = ["mma.sp.", "mma.sp::ordered_metadata."][variant % 2];
    let n = ["n64k", "n8k", "n256k", "n32k"][variant];
    [(".row.col", layout), ("mma.sp.", sparse), ("n128k", n)]
        .into_iter()
        .fold(listed, |mma, (from, to)| mma.to_string().replace(from, to).parse().unwrap_or(mma))
}

fn grid(outer: usize, inner: usize, place: impl Fn(usize, usize) -> Place) -> Vec<Place> {
    (0..outer * inner).map(|index| place(index / inner, index % inner)).collect()
}

impl Fragments {
    pub(super) fn new(listed: Mma, variant: usize) -> Self {
        let mma = spelling(listed, variant);
        let ([m, n, k], [a, _, c]) = (mma.shape(), mma.operands());
        let name = mma.to_string();
        let across = [
            name.contains(".col.col") || name.contains(".col.row"),
            name.contains(".row.row") || name.contains(".col.row"),
        ];
        let threads = if mma.opcode() == "wgmma" { 128 } else { 32 };
        let per_register = |ty: Element| (32 / ty.bits() as usize).max(1);
        // `place` takes a thread, a register, and the number of an element in it.
        let registers = |elements: usize, ty, place: &dyn Fn(usize, usize, usize) -> Place| {
            let width = per_register(ty);
            grid(elements / width, width, |word, part| place(word % threads, word / threads, part))
        };
        let selector = variant % (16 / Self::groups_in_a_row(mma).clamp(4, 16));

        if mma.opcode() == "wmma" {
            let whole = |lines, length, across: bool| match across {
                false => grid(lines, length, |line, position| (line, position)),
                true => grid(length, lines, |position, line| (line, position)),
            };
            let (a, b, c) = (whole(m, k, across[0]), whole(n, k, across[1]), whole(m, n, false));
            return Self { mma, tile: [m, n], threads, selector, a, b, d: c.clone(), c };
        }
        if k == 4 && a == Element::F16 {
            // A warp computes four products, which are made the quarters of one.
            let corner = |lane: usize| [lane / 8 % 2 * 8, lane / 4 % 2 * 8];
            let [a, b] = [0, 1].map(|side| {
                registers(128, a, &|lane, register, part| {
                    let (line, k) = (lane % 4, 2 * register + part);
                    let (line, k) = if across[side] { (k, line) } else { (line, k) };
                    (corner(lane)[side] + lane / 16 * 4 + line, k)
                })
            });
            let [c, d] = [c, mma.result()].map(|ty| {
                registers(256, ty, &|lane, i, part| {
                    let (row, column) = match ty {
                        Element::F16 => (lane % 4, 2 * i + part),
                        _ => (lane & 1 | i & 2, i & 5 | lane & 2),
                    };
                    (corner(lane)[0] + lane / 16 * 4 + row, corner(lane)[1] + column)
                })
            });
            return Self { mma, tile: [16, 16], threads, selector, a, b, c, d };
        }
        let (width, halves) = (per_register(a), m.min(16) / 8);
        let row =
            |thread: usize, half: usize| thread / 32 * 16 + half % halves * 8 + thread % 32 / 4;
        let b = if threads == 128 {
            // In shared memory: core matrices of 8 columns by 16 bytes, neighbours along K.
            let (run, cores) = (4 * width, k / (4 * width));
            grid(n * cores, run, |line, part| {
                (line / 8 / cores * 8 + line % 8, line / 8 % cores * run + part)
            })
        } else {
            registers(n * k, a, &|lane, register, part| {
                (lane / 4, (4 * register + lane % 4) * width + part)
            })
        };
        let a = registers((m * k) >> usize::from(mma.is_sparse()), a, &|thread, register, part| {
            (row(thread, register), (register / halves * 4 + thread % 4) * width + part)
        });
        let c = registers(m * n, c, &|thread, register, part| {
            let i = register * per_register(c) + part;
            (row(thread, i / 2), i / 4 * 8 + thread % 4 * 2 + i % 2)
        });
        Self { mma, tile: [m, n], threads, selector, a, b, d: c.clone(), c }
    }

    /// Each has four bits of metadata.
    fn groups_in_a_row(mma: Mma) -> usize {
        if mma.is_sparse() { mma.shape()[2] / sparse_group(mma.operands()[0]) } else { 16 }
    }

    /// How many tiles of C there are, down and across, before it repeats.
    pub(super) fn c_tiles(&self) -> [usize; 2] {
        self.tile.map(|length| C_SIDE.div_ceil(length))
    }

    /// Appends a product's A, B, C and metadata to `buffers`.
    pub(super) fn arrange(&self, operands: &Operands, buffers: &mut [Vec<u8>; 4]) {
        let ([a, b, c], k, depth) = (self.mma.operands(), self.mma.shape()[2], operands.depth);
        let [to_a, to_b, to_c, to_metadata] = buffers;
        let tiles = |values: &[u64],
                     places: &[Place],
                     ty,
                     [lines, k, depth]: [usize; 3],
                     out: &mut _| {
            for tile in values.chunks_exact(lines * depth) {
                for first in (0..depth).step_by(k) {
                    pack(places.iter().map(|&(line, k)| tile[line * depth + first + k]), ty, out);
                }
            }
        };
        tiles(&operands.b, &self.b, b, [self.tile[1], k, depth], to_b);
        if self.mma.is_sparse() {
            let stored = operands.a.iter().zip(&operands.stored).filter(|(_, stored)| **stored);
            let values: Vec<u64> = stored.map(|(value, _)| *value).collect();
            tiles(&values, &self.a, a, [self.tile[0], k / 2, depth / 2], to_a);
            self.metadata(operands, to_metadata);
        } else {
            tiles(&operands.a, &self.a, a, [self.tile[0], k, depth], to_a);
        }
        let [down, across] = self.c_tiles();
        for tile in 0..down * across {
            let (top, left) = (tile / across * self.tile[0], tile % across * self.tile[1]);
            let element = |&(row, column): &Place| {
                operands.c[(top + row) * C_SIDE + (left + column) % C_SIDE]
            };
            pack(self.c.iter().map(element), c, to_c);
        }
    }

    fn metadata(&self, operands: &Operands, out: &mut Vec<u8>) {
        let (ty, groups) = (self.mma.operands()[0], Self::groups_in_a_row(self.mma));
        let size = sparse_group(ty);
        // A group is four units, whatever its type, and its metadata numbers the stored two.
        let indices = |flags: &[bool]| {
            let units =
                (0..4).fold(0u8, |units, unit| units | u8::from(flags[unit * size / 4]) << unit);
            u64::from(units.trailing_zeros() | units.ilog2() << 2)
        };
        let all: Vec<u64> = operands.stored.chunks_exact(size).map(indices).collect();
        let holders = groups / 4;
        let places = grid(self.threads, 8, |thread, nibble| {
            let (row, holder) = (thread / 32 * 16 + thread % 32 / 4, thread % holders);
            match ty.bits() {
                16 | 32 => (row + nibble / 4 * 8, holder * 4 + nibble % 4),
                _ => (row + holder % 2 * 8, holder / 2 * 8 + nibble),
            }
        });
        let in_row = operands.depth / size;
        for tile in all.chunks_exact(self.tile[0] * in_row) {
            for first in (0..in_row).step_by(groups) {
                pack(
                    places.iter().map(|&(row, group)| tile[row * in_row + first + group]),
                    Element::U4,
                    out,
                );
            }
        }
    }

    /// For each result as the GPU stores it, its index in a row-major product.
    pub(super) fn positions(&self, side: usize) -> Vec<u32> {
        let [height, width] = self.tile;
        let corners =
            grid(side / height, side / width, |down, across| (down * height, across * width));
        let of_tile = |(top, left)| {
            self.d
                .iter()
                .map(move |&(row, column): &Place| ((top + row) * side + left + column) as u32)
        };
        corners.into_iter().flat_map(of_tile).collect()
    }
}

/// Appends values at their type's width, from the lowest bit. They fill whole 64-bit words.
fn pack(values: impl Iterator<Item = u64>, ty: Element, out: &mut Vec<u8>) {
    let (mut word, mut filled, bits) = (0, 0, ty.bits());
    for value in values {
        (word, filled) = (word | value << filled, filled + bits);
        if filled == 64 {
            out.extend(word.to_le_bytes());
            (word, filled) = (0, 0);
        }
    }
}
