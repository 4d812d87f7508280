//! The CUDA C++ behind `ptxmath-gen`'s math modules. Only that crate can rely on what is in it.

macro_rules! sources {
    ($($name:literal),*) => {
        concat!($("#line 1 \"", $name, ".cuh\"\n", include_str!(concat!("../math/", $name, ".cuh"))),*)
    };
}

/// Every function, as inline code that costs nothing until a wrapper calls it.
pub const FUNCTIONS: &str = sources!(
    "common",
    "magnitude",
    "arith",
    "logic",
    "numeric",
    "exp",
    "trig",
    "hyper",
    "cast",
    "approx"
);

/// What wrappers need, after [`FUNCTIONS`], to call the toolkit's half intrinsics.
pub const NATIVE_HALVES: &str = sources!("half");
