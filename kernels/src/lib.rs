//! The CUDA C++ and PTX sources that ptxmath compiles, as a crate so that packages carry them.

#![no_std]
#![forbid(unsafe_code)]
