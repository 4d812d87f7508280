//! Tests of `ptxmath-device`.

mod needs_gpu;
