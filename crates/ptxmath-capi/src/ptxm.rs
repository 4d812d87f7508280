//! The symbols of bcarlet/ptx-math, declared in `include/ptxm/models.h`.

use std::sync::LazyLock;

use ptxmath::ArchId;
use ptxmath::approx::{self, Approx, Function};

/// A function as an architecture older than Volta computes it.
macro_rules! older {
    ($function:ident, $number:literal) => {
        |x| {
            static MODEL: LazyLock<Approx> = LazyLock::new(|| {
                Approx::new(Function::$function, false, ArchId::plain($number))
                    .expect("Maxwell and Pascal have every function but tanh")
            });
            MODEL.eval(x)
        }
    };
}

macro_rules! export {
    ($($($name:ident)* = $function:expr;)*) => {$($(
        #[unsafe(no_mangle)]
        extern "C" fn $name(x: f32) -> f32 {
            $function(x)
        }
    )*)*};
}

export! {
    ptxm_rcp_sm5x ptxm_rcp_sm6x ptxm_rcp_sm70 ptxm_rcp_sm75 = approx::rcp;
    ptxm_sqrt_sm5x = older!(Sqrt, 50);
    ptxm_sqrt_sm6x ptxm_sqrt_sm70 ptxm_sqrt_sm75 = approx::sqrt;
    ptxm_rsqrt_sm5x ptxm_rsqrt_sm6x ptxm_rsqrt_sm70 ptxm_rsqrt_sm75 = approx::rsqrt;
    ptxm_sin_sm5x ptxm_sin_sm6x = older!(Sin, 60);
    ptxm_sin_sm70 ptxm_sin_sm75 = approx::sin;
    ptxm_cos_sm5x ptxm_cos_sm6x = older!(Cos, 60);
    ptxm_cos_sm70 ptxm_cos_sm75 = approx::cos;
    ptxm_lg2_sm5x ptxm_lg2_sm6x ptxm_lg2_sm70 ptxm_lg2_sm75 = approx::lg2;
    ptxm_ex2_sm5x ptxm_ex2_sm6x ptxm_ex2_sm70 ptxm_ex2_sm75 = approx::ex2;
}
