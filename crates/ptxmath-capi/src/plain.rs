//! A scalar and an array function for each approximate instruction, on the default architecture.

use std::ffi::{c_int, c_void};
use std::sync::LazyLock;

use ptxmath::{DEFAULT_ARCH, Instruction, approx};

use crate::arrays::ptxmath_evaluator;
use crate::status::boundary;

/// A row of the table below, from which the header is written: cbindgen does not expand macros.
#[cfg(test)]
pub(crate) struct Row {
    pub(crate) instruction: &'static str,
    pub(crate) rust_type: &'static str,
    pub(crate) scalar: &'static str,
    pub(crate) array: &'static str,
    pub(crate) operands: &'static [&'static str],
}

fn decode(name: &str) -> ptxmath_evaluator {
    let instruction: Instruction = name.parse().expect("the table names instructions");
    let evaluator = instruction.on(DEFAULT_ARCH).expect("sm_90 has every approximate instruction");
    ptxmath_evaluator { instruction, evaluator }
}

/// Calls the core's plain function, or where it has none, the instruction on one element.
macro_rules! scalar {
    ($instruction:literal, $ty:ty, $function:path, $($operand:ident),*) => {
        $function($($operand),*)
    };
    ($instruction:literal, $ty:ty, , $operand:ident) => {{
        static DECODED: LazyLock<ptxmath_evaluator> = LazyLock::new(|| decode($instruction));
        // A value's bytes are the low ones of a word, whatever its type.
        let (mut word, size) = ([0; 8], size_of_val(&$operand));
        word[..size].copy_from_slice(&$operand.to_le_bytes());
        let result = DECODED.evaluator.eval(&[u64::from_le_bytes(word)]).expect("the types match");
        <$ty>::from_le_bytes(std::array::from_fn(|index| result[0].to_le_bytes()[index]))
    }};
}

macro_rules! export {
    ($($instruction:literal: $ty:ty, $scalar:ident, $array:ident ($($operand:ident),*) $(= $function:path)?;)*) => {
        $(
            #[unsafe(no_mangle)]
            extern "C" fn $scalar($($operand: $ty),*) -> $ty {
                scalar!($instruction, $ty, $($function)?, $($operand),*)
            }

            #[unsafe(no_mangle)]
            unsafe extern "C" fn $array($($operand: *const $ty,)* results: *mut $ty, count: usize) -> c_int {
                static DECODED: LazyLock<ptxmath_evaluator> = LazyLock::new(|| decode($instruction));
                let operands = [$($operand.cast::<c_void>()),*];
                // SAFETY: the header asks for arrays of `count` values, as for `ptxmath_eval`.
                boundary(|| unsafe { DECODED.run(operands.as_ptr(), results.cast(), count) })
            }
        )*

        #[cfg(test)]
        pub(crate) const ROWS: &[Row] = &[$(Row {
            instruction: $instruction,
            rust_type: stringify!($ty),
            scalar: stringify!($scalar),
            array: stringify!($array),
            operands: &[$(stringify!($operand)),*],
        }),*];
    };
}

export! {
    "rcp.approx.f32": f32, ptxmath_rcp, ptxmath_rcp_array (x) = approx::rcp;
    "rcp.approx.ftz.f32": f32, ptxmath_rcp_ftz, ptxmath_rcp_ftz_array (x) = approx::rcp_ftz;
    "sqrt.approx.f32": f32, ptxmath_sqrt, ptxmath_sqrt_array (x) = approx::sqrt;
    "sqrt.approx.ftz.f32": f32, ptxmath_sqrt_ftz, ptxmath_sqrt_ftz_array (x) = approx::sqrt_ftz;
    "rsqrt.approx.f32": f32, ptxmath_rsqrt, ptxmath_rsqrt_array (x) = approx::rsqrt;
    "rsqrt.approx.ftz.f32": f32, ptxmath_rsqrt_ftz, ptxmath_rsqrt_ftz_array (x) = approx::rsqrt_ftz;
    "sin.approx.f32": f32, ptxmath_sin, ptxmath_sin_array (x) = approx::sin;
    "sin.approx.ftz.f32": f32, ptxmath_sin_ftz, ptxmath_sin_ftz_array (x) = approx::sin_ftz;
    "cos.approx.f32": f32, ptxmath_cos, ptxmath_cos_array (x) = approx::cos;
    "cos.approx.ftz.f32": f32, ptxmath_cos_ftz, ptxmath_cos_ftz_array (x) = approx::cos_ftz;
    "lg2.approx.f32": f32, ptxmath_lg2, ptxmath_lg2_array (x) = approx::lg2;
    "lg2.approx.ftz.f32": f32, ptxmath_lg2_ftz, ptxmath_lg2_ftz_array (x) = approx::lg2_ftz;
    "ex2.approx.f32": f32, ptxmath_ex2, ptxmath_ex2_array (x) = approx::ex2;
    "ex2.approx.ftz.f32": f32, ptxmath_ex2_ftz, ptxmath_ex2_ftz_array (x) = approx::ex2_ftz;
    "tanh.approx.f32": f32, ptxmath_tanh, ptxmath_tanh_array (x) = approx::tanh;
    "div.approx.f32": f32, ptxmath_div, ptxmath_div_array (a, b) = approx::div;
    "div.approx.ftz.f32": f32, ptxmath_div_ftz, ptxmath_div_ftz_array (a, b) = approx::div_ftz;
    "div.full.f32": f32, ptxmath_div_full, ptxmath_div_full_array (a, b) = approx::div_full;
    "div.full.ftz.f32": f32, ptxmath_div_full_ftz, ptxmath_div_full_ftz_array (a, b) = approx::div_full_ftz;
    "ex2.approx.f16": u16, ptxmath_ex2_f16, ptxmath_ex2_f16_array (x);
    "ex2.approx.f16x2": u32, ptxmath_ex2_f16x2, ptxmath_ex2_f16x2_array (x);
    "ex2.approx.ftz.bf16": u16, ptxmath_ex2_ftz_bf16, ptxmath_ex2_ftz_bf16_array (x);
    "ex2.approx.ftz.bf16x2": u32, ptxmath_ex2_ftz_bf16x2, ptxmath_ex2_ftz_bf16x2_array (x);
    "tanh.approx.f16": u16, ptxmath_tanh_f16, ptxmath_tanh_f16_array (x);
    "tanh.approx.f16x2": u32, ptxmath_tanh_f16x2, ptxmath_tanh_f16x2_array (x);
    "tanh.approx.bf16": u16, ptxmath_tanh_bf16, ptxmath_tanh_bf16_array (x);
    "tanh.approx.bf16x2": u32, ptxmath_tanh_bf16x2, ptxmath_tanh_bf16x2_array (x);
    "rcp.approx.ftz.f64": f64, ptxmath_rcp_ftz_f64, ptxmath_rcp_ftz_f64_array (x);
    "rsqrt.approx.f64": f64, ptxmath_rsqrt_f64, ptxmath_rsqrt_f64_array (x);
    "rsqrt.approx.ftz.f64": f64, ptxmath_rsqrt_ftz_f64, ptxmath_rsqrt_ftz_f64_array (x);
}
