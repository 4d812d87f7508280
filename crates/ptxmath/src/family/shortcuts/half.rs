//! f16 and bf16 arithmetic through the host's f32 unit.

use crate::batch::Batch;
use crate::binary16::{round_to_bf16, round_to_f16, widen_f16};
use crate::binary32::{ONE, SIGN};
use crate::family::arithmetic::{Arithmetic, Kind};
use crate::simd::{Kernel, Lanes};
use crate::soft::Rounding;

/// For `add`, `sub`, `mul` or `fma`, with no modifier but `.rn`.
pub(super) fn run<const BF16: bool>(operation: Arithmetic, batch: Batch<'_, '_>) {
    let kernel = Pairs::<BF16>(operation.kind);
    match (operation.kind == Kind::Fma, operation.pair) {
        (true, true) => batch.on_lanes::<3>(kernel),
        (false, true) => batch.on_lanes::<2>(kernel),
        (true, false) => batch.in_pairs::<3>(|backend, x, results| backend.map(kernel, x, results)),
        (false, false) => {
            batch.in_pairs::<2>(|backend, x, results| backend.map(kernel, x, results))
        }
    }
}

#[derive(Clone, Copy)]
struct Pairs<const BF16: bool>(Kind);

impl<const BF16: bool> Pairs<BF16> {
    /// The result for the halves that start at bit `shift`.
    #[inline(always)]
    fn half<V: Lanes, const N: usize>(self, mut operands: [V; N], shift: u32) -> V {
        for x in &mut operands {
            *x = if BF16 { (*x >> shift) << 16 } else { widen_f16(*x >> shift) };
        }
        let (a, b) = (operands[0], operands[1]);
        let wide = match operands.get(2) {
            // An f32 has over twice the bits, so a sum or a product can be rounded twice.
            None if self.0 == Kind::Mul => a.float_mul(b),
            None => b.fma(if self.0 == Kind::Sub { ONE | SIGN } else { ONE }, a),
            // This cannot. Of its two neighbours, the odd one still rounds as it does.
            Some(&c) => {
                let (down, up) =
                    (a.fma_rounded(b, c, Rounding::Down), a.fma_rounded(b, c, Rounding::Up));
                down.replace((down & 1).equals(0), up)
            }
        };
        (if BF16 { round_to_bf16(wide) } else { round_to_f16(wide) }) << shift
    }
}

impl<const N: usize, const BF16: bool> Kernel<N> for Pairs<BF16> {
    #[inline(always)]
    fn apply<V: Lanes>(self, operands: [V; N]) -> V {
        self.half(operands, 0) | self.half(operands, 16)
    }
}
