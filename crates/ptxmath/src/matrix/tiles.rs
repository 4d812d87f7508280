//! Cuts a product into tiles of the result, and shares them among threads.

use core::ops::Range;

use super::buffer::Buffer;
use super::generations::Method;
use super::plain::{self, Dot};
use super::{Matrix, TensorCore, fast};
use crate::ColumnMut;

/// The side of a tile whose sums and packed operands fit a second-level cache, or the stack.
const SIDE: usize = if cfg!(feature = "std") { 192 } else { 8 };
/// The most columns that any back end takes at once.
const PANEL: usize = 32;

/// The bits of a tile's results, row by row, each row padded to whole panels.
type Sums = Buffer<u64, { SIDE * PANEL }>;

fn stride(columns: usize) -> usize {
    if columns <= PANEL / 2 { PANEL / 2 } else { columns.next_multiple_of(PANEL) }
}

/// `a b + c`, with checked shapes. Both `a` and `b` have K along their rows.
#[derive(Clone, Copy)]
pub(super) struct Product<'a> {
    pub(super) core: TensorCore,
    pub(super) a: Matrix<'a>,
    pub(super) b: Matrix<'a>,
    pub(super) c: Option<Matrix<'a>>,
    /// Whether this is the transpose of the product that was asked for.
    transposed: bool,
}

impl<'a> Product<'a> {
    pub(super) fn new(
        core: TensorCore,
        a: Matrix<'a>,
        b: Matrix<'a>,
        c: Option<Matrix<'a>>,
    ) -> Self {
        let mut product = Self { core, a, b: b.transposed(), c, transposed: false };
        // Lanes are columns, so a narrow result is computed as its transpose. Only A can be sparse,
        // and an f64 NaN depends on which factor it came from.
        let [rows, columns] = product.shape();
        if columns < rows.min(16) && !core.mma.is_sparse() && core.method != Method::Doubles {
            (product.a, product.b) = (product.b, product.a);
            (product.core.mma.a, product.core.mma.b) = (core.mma.b, core.mma.a);
            (product.c, product.transposed) = (c.map(Matrix::transposed), true);
        }
        product
    }

    pub(super) fn shape(&self) -> [usize; 2] {
        [self.a.shape[0], self.b.shape[0]]
    }

    /// The distance between rows of [`Sums`].
    pub(super) fn stride(&self) -> usize {
        stride(self.b.shape[0])
    }

    /// Rows and columns of a tile, such that `threads` threads each get some.
    fn tile_shape(&self, threads: usize) -> [usize; 2] {
        let shape = self.shape();
        let even = |length: usize, most: usize| length.div_ceil(length.div_ceil(most));
        if !cfg!(feature = "std") {
            return [shape[0].min(SIDE), shape[1].min(PANEL)];
        }
        let rows = even(shape[0], SIDE).next_multiple_of(PANEL).min(shape[0]);
        let across = threads.div_ceil(shape[0].div_ceil(rows));
        let most = (SIDE * SIDE / rows).min(shape[1].div_ceil(across));
        [rows, even(shape[1], most).next_multiple_of(PANEL)]
    }

    /// The rows and columns of each tile.
    fn tiles(&self, threads: usize) -> impl Iterator<Item = [Range<usize>; 2]> + Send + use<> {
        let ([rows, columns], [height, width]) = (self.shape(), self.tile_shape(threads));
        (0..rows).step_by(height).flat_map(move |row| {
            let tile =
                move |column| [row..rows.min(row + height), column..columns.min(column + width)];
            (0..columns).step_by(width).map(tile)
        })
    }

    pub(super) fn write(&self, mut d: ColumnMut<'_>) {
        let [rows, columns] = self.shape();
        // One instruction's tile has nothing to cut or to share.
        if cfg!(feature = "std")
            && rows <= 64
            && columns <= 256
            && self.a.shape[1] <= self.core.mma.k()
        {
            return self.store(&[0..rows, 0..columns], &self.sums(), &mut d);
        }
        #[cfg(feature = "std")]
        if self.core.threads > 1 {
            return self.write_on_threads(d);
        }
        for tile in self.tiles(1) {
            self.store(&tile, &self.part(&tile).sums(), &mut d);
        }
    }

    #[cfg(feature = "std")]
    fn write_on_threads(&self, mut d: ColumnMut<'_>) {
        use std::sync::Mutex;
        /// Less work than this is done before a thread has started.
        const PRODUCTS_FOR_A_THREAD: usize = 1 << 21;
        let [rows, columns] = self.shape();
        // Packing B costs about as much as four more rows.
        let work = ((rows + 4) * columns).saturating_mul(self.a.shape[1]);
        let threads = self.core.threads.min(work / PRODUCTS_FOR_A_THREAD).max(1);
        let threads = threads.min(self.tiles(threads).count());
        // Threads tend to finish together, so each band of tiles has a lock of its own.
        let height = if self.transposed { rows } else { self.tile_shape(threads)[0] };
        let bands: Vec<_> = d.chunks(height * columns).into_iter().map(Mutex::new).collect();
        let tiles = Mutex::new(self.tiles(threads));
        let next = || tiles.lock().ok()?.next();
        super::pool::on_threads(threads, &|| {
            while let Some(tile) = next() {
                let (sums, [rows, columns]) = (self.part(&tile).sums(), tile);
                let Ok(mut band) = bands[rows.start / height].lock() else { return };
                let first = rows.start % height;
                self.store(&[first..first + rows.len(), columns], &sums, &mut band);
            }
        });
    }

    fn part(&self, [rows, columns]: &[Range<usize>; 2]) -> Self {
        let depth = 0..self.a.shape[1];
        Self {
            a: self.a.part(rows.clone(), depth.clone()),
            b: self.b.part(columns.clone(), depth),
            c: self.c.map(|c| c.part(rows.clone(), columns.clone())),
            ..*self
        }
    }

    /// The results, of D's type.
    fn sums(&self) -> Sums {
        let (mma, [rows, columns]) = (self.core.mma, self.shape());
        let accumulator = mma.accumulator();
        let mut sums = match self.core.slices(self.a.shape[1]) {
            None => self.chains(),
            Some(slices) => {
                let mut parts = slices.map(|ks| {
                    let (a, b) = (self.a.part(0..rows, ks.clone()), self.b.part(0..columns, ks));
                    Self { a, b, c: None, ..*self }.chains()
                });
                let mut total = parts.next().unwrap_or_else(|| self.load_c());
                // A chain of no instructions gives C, of the accumulator's type.
                let c = self.c.map(|_| Self { a: self.a.part(0..rows, 0..0), ..*self }.chains());
                for part in parts.chain(c) {
                    for (sum, &term) in total.iter_mut().zip(&*part) {
                        *sum = plain::add(accumulator, *sum, term);
                    }
                }
                total
            }
        };
        if accumulator != mma.d {
            sums.iter_mut().for_each(|sum| *sum = plain::convert(*sum, accumulator, mma.d));
        }
        sums
    }

    /// The results with K unsplit, of the accumulator's type.
    fn chains(&self) -> Sums {
        let mut sums = self.load_c();
        if !fast::chains(self, &mut sums) {
            for (row, sums) in sums.chunks_exact_mut(self.stride()).enumerate() {
                for (column, sum) in sums[..self.b.shape[0]].iter_mut().enumerate() {
                    *sum = self.plain_chain(row, column, *sum);
                }
            }
        }
        sums
    }

    fn plain_chain(&self, row: usize, column: usize, c: u64) -> u64 {
        let [a, b] = [(self.a, row), (self.b, column)]
            .map(|(operand, line)| operand.part(line..line + 1, 0..operand.shape[1]));
        Dot { core: &self.core, a, b }.chain(c, &mut |_, _: &_, _: &_, _| {})
    }

    fn load_c(&self) -> Sums {
        let (stride, [rows, columns]) = (self.stride(), self.shape());
        let mut sums = Sums::unspecified(&0, rows * stride);
        let Some(c) = self.c else {
            sums.fill(0);
            return sums;
        };
        for (row, sums) in sums.chunks_exact_mut(stride).enumerate() {
            let (sums, padding) = sums.split_at_mut(columns);
            c.elements.read_strided(c.index(row, 0), c.strides[1], sums);
            padding.fill(0);
        }
        sums
    }

    fn store(&self, [rows, columns]: &[Range<usize>; 2], sums: &[u64], d: &mut ColumnMut<'_>) {
        let [height, width] = self.shape();
        let [down, across] = if self.transposed { [1, height] } else { [width, 1] };
        for (row, sums) in rows.clone().zip(sums.chunks_exact(stride(columns.len()))) {
            d.write_strided(row * down + columns.start * across, across, &sums[..columns.len()]);
        }
    }
}
