//! An instruction's vector loop, found once and then run on whole warps with no further checks.
//!
//! This is for `ptxmath-exec`, whose steps are so short that finding the loop took longer than
//! running it. It is not part of the stable interface.

use core::ops::Range;
use core::panic::{RefUnwindSafe, UnwindSafe};

use crate::Backend;
use crate::batch::{Keepable, Operands, Shape};
use crate::column::Word;
pub use crate::simd::CacheLine;
use crate::simd::Kernel;
use crate::types::MAX_OPERANDS;
use crate::warp::LANES;

/// The operands of one run.
pub struct Warps<'a> {
    /// Those that the instruction lacks may be anything.
    pub columns: [&'a [CacheLine]; MAX_OPERANDS],
    /// Each is ANDed with a warp's number. 0 is for a constant, whose first warp stays in the cache.
    pub masks: [usize; MAX_OPERANDS],
    /// The warps to compute.
    pub range: Range<usize>,
}

pub(crate) type Body =
    dyn Fn(&Warps<'_>, &mut [CacheLine]) + Send + Sync + RefUnwindSafe + UnwindSafe;

/// What [`Evaluator::warp_loop`](crate::Evaluator::warp_loop) gives.
pub struct WarpLoop {
    body: Box<Body>,
    /// Whether the first two operands must change places.
    pub swaps_operands: bool,
}

impl WarpLoop {
    /// Call it within [`with_default_environment`](crate::with_default_environment). It panics if
    /// a column is too short.
    #[inline]
    pub fn run(&self, operands: &Warps<'_>, result: &mut [CacheLine]) {
        (self.body)(operands, result);
    }

    pub(crate) fn of_function<S: Shape>(
        backend: Backend,
        function: impl Fn(Operands) -> u64 + Keepable,
    ) -> Option<Self> {
        let body = backend.accelerated(
            #[inline(always)]
            move |Warps { columns, masks, range }: &Warps<'_>, result: &mut [CacheLine]| {
                let (a, b) = (S::A::warps(columns[0]), S::B::warps(columns[1]));
                let (c, d) = (S::C::warps(columns[2]), S::D::warps(columns[3]));
                let (masks, results) = (*masks, S::Result::warps_mut(result));
                for (result, warp) in results[range.clone()].iter_mut().zip(range.start..) {
                    let (a, b) = (&a[warp & masks[0]], &b[warp & masks[1]]);
                    let (c, d) = (&c[warp & masks[2]], &d[warp & masks[3]]);
                    one_warp(function, (a, b, c, d), result);
                }
            },
        );
        Some(Self { body: body?, swaps_operands: false })
    }

    pub(crate) fn of_kernel<const N: usize>(backend: Backend, kernel: impl Kernel<N>) -> Self {
        let body = move |Warps { columns, masks, range }: &Warps<'_>, result: &mut [CacheLine]| {
            let operands = core::array::from_fn(|at| (u32::warps(columns[at]), masks[at]));
            backend.map_groups(kernel, operands, u32::warps_mut(result), range.clone());
        };
        Self { body: Box::new(body), swaps_operands: false }
    }
}

type Warp<T> = [T; LANES];

/// As arguments, the references tell the compiler that the result overlaps nothing.
#[inline(always)]
fn one_warp<A: Word, B: Word, C: Word, D: Word, R: Word>(
    function: impl Fn(Operands) -> u64,
    (a, b, c, d): (&Warp<A>, &Warp<B>, &Warp<C>, &Warp<D>),
    result: &mut Warp<R>,
) {
    for lane in 0..LANES {
        let operands = [a[lane].widen(), b[lane].widen(), c[lane].widen(), d[lane].widen()];
        result[lane] = Word::narrow(function(operands));
    }
}
