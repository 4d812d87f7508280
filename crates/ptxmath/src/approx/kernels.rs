//! Every one-operand approximate instruction as a kernel on 32-bit lanes.

use super::{double, single};
use crate::batch::Batch;
use crate::binary16::{truncate_to_f16, widen_f16};
use crate::sfu::trig::{self, Reduction};
use crate::sfu::{ex2, lg2, rcp, roots, tanh};
use crate::simd::{Backend, Kernel, Lanes, Scalar};

macro_rules! kernels {
    ($($name:ident($x:ident) => $body:expr;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Unary {
            $($name,)*
        }

        $(
            #[derive(Clone, Copy)]
            struct $name;

            impl Kernel<1> for $name {
                #[inline(always)]
                fn apply<V: Lanes>(self, [$x]: [V; 1]) -> V {
                    $body
                }
            }
        )*

        impl Unary {
            #[inline(always)]
            pub(crate) fn eval(self, x: u32) -> u32 {
                match self {
                    $(Self::$name => $name.apply([Scalar(x)]).0,)*
                }
            }

            pub(crate) fn run(self, batch: Batch<'_, '_>) {
                match self {
                    $(Self::$name => batch.on_lanes($name),)*
                }
            }

            pub(crate) fn map(self, backend: Backend, operands: &[u32], results: &mut [u32]) {
                match self {
                    $(Self::$name => backend.map($name, [operands], results),)*
                }
            }

            pub(crate) fn map_in_place(self, backend: Backend, values: &mut [u32]) {
                match self {
                    $(Self::$name => backend.map_in_place($name, values),)*
                }
            }
        }
    };
}

kernels! {
    Rcp(x) => single::rcp(x);
    RcpFtz(x) => rcp::rcp(x);
    Sqrt(x) => single::sqrt(x);
    SqrtFtz(x) => roots::sqrt(x);
    SqrtSm50(x) => single::sqrt_sm50(x);
    SqrtSm50Ftz(x) => single::sqrt_sm50_ftz(x);
    Rsqrt(x) => single::rsqrt(x);
    RsqrtFtz(x) => roots::rsqrt(x);
    Sin(x) => trig::sin(x, Reduction::Multiply);
    Cos(x) => trig::cos(x, Reduction::Multiply);
    SinSm62(x) => trig::sin(x, Reduction::Integer);
    CosSm62(x) => trig::cos(x, Reduction::Integer);
    Lg2(x) => single::lg2(x);
    Lg2Ftz(x) => lg2::lg2(x);
    Ex2(x) => single::ex2(x);
    Ex2Ftz(x) => ex2::ex2(x);
    Tanh(x) => tanh::tanh(x);
    // The 16-bit forms truncate the f32 unit's result. Each lane holds a pair.
    Ex2F16(x) => truncate_to_f16(ex2::ex2(widen_f16(x)))
        | (truncate_to_f16(ex2::ex2(widen_f16(x >> 16))) << 16);
    TanhF16(x) => truncate_to_f16(tanh::tanh(widen_f16(x)))
        | (truncate_to_f16(tanh::tanh(widen_f16(x >> 16))) << 16);
    Ex2Bf16(x) => (ex2::ex2(x << 16) >> 16) | (ex2::ex2(x & 0xffff_0000) & 0xffff_0000);
    TanhBf16(x) => (tanh::tanh(x << 16) >> 16) | (tanh::tanh(x & 0xffff_0000) & 0xffff_0000);
    // Each lane holds the upper word of an f64.
    RcpUpper(x) => double::rcp_upper(x);
    RsqrtUpper(x) => double::rsqrt_upper(x);
}
