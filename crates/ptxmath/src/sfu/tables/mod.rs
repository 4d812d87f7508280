//! The interpolator's coefficients. `cargo xtask fit` writes every other file in this folder.

use super::interpolator::{Fit, Table};
use crate::simd::WordPairs;

/// How one binade of tanh's argument is cut into segments.
pub(super) struct Binade {
    /// The binade has `2^segment_bits` segments.
    pub(super) segment_bits: u8,
    /// The sum of its segments has this many bits after the point.
    pub(super) fraction_bits: u8,
}

macro_rules! tables {
    ($($name:ident = $file:ident[$segments:literal];)*) => {
        $(
            #[rustfmt::skip]
            mod $file;
            pub(super) const $name: Table<$segments> = {
                static WORDS: WordPairs<$segments> = $file::FIT.pack();
                Table::new(&$file::FIT, &WORDS)
            };
        )*
        // With the squarer's 4 KiB, everything fits half of a level 1 cache.
        const _: () = assert!(0 $(+ size_of::<WordPairs<$segments>>())* + 4096 < 16 * 1024);
    };
}

tables! {
    RCP = rcp[128];
    RSQRT = rsqrt[128];
    SQRT = sqrt[128];
    EX2 = ex2[64];
    LG2 = lg2[64];
    SIN = sin[64];
    TANH = tanh[64];
}

pub(super) use tanh::BINADES as TANH_BINADES;
