//! The SIMD back ends, and the choice among them. All of the crate's `unsafe` is under here.

#![allow(unsafe_code)]

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod directed;
mod guard;
mod lanes;
#[cfg(all(target_arch = "aarch64", target_feature = "neon", target_endian = "little"))]
mod neon;
mod scalar;
mod slices;
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod twice;
mod wide;

use core::fmt;
use core::str::FromStr;

pub use guard::with_default_environment;
pub(crate) use lanes::{Lanes, Operand, WordPairs};
pub(crate) use scalar::Scalar;
#[cfg(feature = "std")]
pub use slices::CacheLine;
use slices::Pointers;
pub(crate) use slices::{Kernel, as_bits, as_bits_mut};
pub(crate) use wide::{Plain, Wide, WideKernel, prefetch};

use crate::Error;
#[cfg(feature = "std")]
use crate::{
    batch::Keepable,
    warp_loop::{Body, Warps},
};

#[cfg(all(target_arch = "x86_64", feature = "std"))]
macro_rules! has_x86_features {
    ($($feature:tt),*) => { $(std::is_x86_feature_detected!($feature))&&* };
}
#[cfg(all(target_arch = "x86_64", not(feature = "std")))]
macro_rules! has_x86_features {
    ($($feature:tt),*) => { cfg!(all($(target_feature = $feature),*)) };
}
#[cfg(target_arch = "x86_64")]
use has_x86_features;

/// The vector instructions that slices are computed with. Every back end gives the same bits.
///
/// A value exists only for a back end that this CPU can run. The names are `avx512`, `avx2`,
/// `neon` and `portable`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Backend(Kind);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Kind {
    #[cfg(target_arch = "x86_64")]
    Avx512,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(all(target_arch = "aarch64", target_feature = "neon", target_endian = "little"))]
    Neon,
    Portable,
}

impl Backend {
    /// Plain integer code, which runs anywhere.
    pub const PORTABLE: Self = Self(Kind::Portable);

    /// The back ends that this CPU can run, fastest first.
    ///
    /// Without the `std` feature, those that the crate was compiled for.
    #[inline]
    pub fn available() -> impl Iterator<Item = Self> {
        let kinds = [
            #[cfg(target_arch = "x86_64")]
            avx512::is_available().then_some(Kind::Avx512),
            #[cfg(target_arch = "x86_64")]
            avx2::is_available().then_some(Kind::Avx2),
            #[cfg(all(
                target_arch = "aarch64",
                target_feature = "neon",
                target_endian = "little"
            ))]
            Some(Kind::Neon),
            Some(Kind::Portable),
        ];
        kinds.into_iter().flatten().map(Self)
    }

    /// The fastest back end that this CPU can run, which is the default everywhere.
    #[inline]
    pub fn best() -> Self {
        let find = || Self::available().next().unwrap_or(Self::PORTABLE);
        // Asking for each feature again would take as long as a short slice.
        #[cfg(feature = "std")]
        let find = || {
            static BEST: std::sync::OnceLock<Backend> = std::sync::OnceLock::new();
            *BEST.get_or_init(find)
        };
        find()
    }

    /// Calls `work` from a function that may use this back end's instructions, so that the compiler
    /// can vectorise its loops with them. Mark the closure `#[inline(always)]`.
    #[inline]
    pub fn accelerate<T>(self, work: impl FnOnce() -> T) -> T {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            // SAFETY: this value was made after finding the CPU's features.
            Kind::Avx512 => unsafe { avx512::accelerate(work) },
            #[cfg(target_arch = "x86_64")]
            // SAFETY: this value was made after finding the CPU's features.
            Kind::Avx2 => unsafe { avx2::accelerate(work) },
            _ => work(),
        }
    }

    /// As [`accelerate`](Self::accelerate), for calling later. `None` for the portable back end.
    #[cfg(feature = "std")]
    pub(crate) fn accelerated(
        self,
        work: impl Fn(&Warps<'_>, &mut [CacheLine]) + Keepable,
    ) -> Option<Box<Body>> {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            // SAFETY: this value was made after finding the CPU's features.
            Kind::Avx512 => Some(unsafe { avx512::accelerated(work) }),
            #[cfg(target_arch = "x86_64")]
            // SAFETY: this value was made after finding the CPU's features.
            Kind::Avx2 => Some(unsafe { avx2::accelerated(work) }),
            #[cfg(all(target_arch = "aarch64", target_feature = "neon", target_endian = "little"))]
            Kind::Neon => Some(Box::new(work)),
            Kind::Portable => None,
        }
    }

    /// Whether the CPU's own float instructions, fused multiply-add among them, may be used.
    pub(crate) fn has_floats(self) -> bool {
        self != Self::PORTABLE
    }

    /// # Safety
    /// As for [`Pointers::run`].
    #[inline(never)]
    unsafe fn run<const N: usize>(self, kernel: impl Kernel<N>, pointers: Pointers<N>) {
        // SAFETY: the caller's promise, and this value was made after finding the CPU's features.
        unsafe {
            match self.0 {
                #[cfg(target_arch = "x86_64")]
                Kind::Avx512 => avx512::run(kernel, pointers),
                #[cfg(target_arch = "x86_64")]
                Kind::Avx2 => avx2::run(kernel, pointers),
                #[cfg(all(
                    target_arch = "aarch64",
                    target_feature = "neon",
                    target_endian = "little"
                ))]
                Kind::Neon => neon::run(kernel, pointers),
                Kind::Portable => pointers.run(Scalar(0), kernel),
            }
        }
    }

    fn name(self) -> &'static str {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Kind::Avx512 => "avx512",
            #[cfg(target_arch = "x86_64")]
            Kind::Avx2 => "avx2",
            #[cfg(all(target_arch = "aarch64", target_feature = "neon", target_endian = "little"))]
            Kind::Neon => "neon",
            Kind::Portable => "portable",
        }
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Backend {
    type Err = Error;

    /// Ignores case and punctuation, so `AVX-512` is `avx512`.
    fn from_str(text: &str) -> Result<Self, Error> {
        let letters = text.chars().filter(|c| c.is_alphanumeric()).map(|c| c.to_ascii_lowercase());
        Self::available()
            .find(|backend| backend.name().chars().eq(letters.clone()))
            .ok_or_else(|| Error::UnknownBackend { name: text.into() })
    }
}
