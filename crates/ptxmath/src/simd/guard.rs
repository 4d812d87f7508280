//! Puts the thread's floating-point environment in its default state for the length of a slice.
//!
//! Programs built with fast-math, and PyTorch on request, switch on flush-to-zero. The control
//! register is written only when it differs, because reading it is much cheaper.

use core::hint::black_box;

use crate::soft::Rounding;

/// Runs `work` with this thread rounding to nearest and keeping subnormals, then restores its state.
///
/// Nothing in this crate needs it. It is for a caller's own float arithmetic, on x86-64 and AArch64.
#[inline]
pub fn with_default_environment<T>(work: impl FnOnce() -> T) -> T {
    let _environment = DefaultEnvironment::enter();
    black_box(black_box(work)())
}

/// Restores the caller's control register when dropped.
///
/// The compiler takes float arithmetic for pure, so a guard covers only work that loads its
/// operands and stores its results while the guard lives: those cannot cross the `asm!` blocks.
pub(super) struct DefaultEnvironment {
    callers: Option<register::Value>,
}

impl DefaultEnvironment {
    #[inline]
    pub(super) fn enter() -> Self {
        Self::with_rounding(Rounding::Nearest)
    }

    /// The default in all but the direction of rounding.
    #[inline]
    pub(super) fn with_rounding(rounding: Rounding) -> Self {
        let wanted = register::DEFAULT
            | match rounding {
                Rounding::Nearest => 0,
                Rounding::Down => register::DOWN,
                Rounding::Up => register::UP,
                Rounding::Zero => register::DOWN | register::UP,
            };
        let current = register::read();
        let differs = current & !register::STATUS != wanted;
        if differs {
            register::write(wanted);
        }
        Self { callers: differs.then_some(current) }
    }
}

impl Drop for DefaultEnvironment {
    #[inline]
    fn drop(&mut self) {
        match self.callers {
            Some(callers) => register::write(callers),
            None => core::sync::atomic::compiler_fence(core::sync::atomic::Ordering::SeqCst),
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod register {
    use core::arch::asm;

    pub(super) type Value = u32;
    /// MXCSR: round to nearest, subnormals kept, every exception masked.
    pub(super) const DEFAULT: Value = 0x1f80;
    /// The sticky exception flags, which change no result.
    pub(super) const STATUS: Value = 0x3f;
    pub(super) const DOWN: Value = 1 << 13;
    pub(super) const UP: Value = 1 << 14;

    #[inline]
    pub(super) fn read() -> Value {
        let mut value = 0;
        // SAFETY: stores four bytes to a local.
        unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut value, options(nostack, preserves_flags)) };
        value
    }

    #[inline]
    pub(super) fn write(value: Value) {
        // SAFETY: the value is the caller's, or the default, with any rounding that the work allows.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const value, options(nostack)) };
    }
}

#[cfg(target_arch = "aarch64")]
mod register {
    use core::arch::asm;

    pub(super) type Value = u64;
    /// FPCR: round to nearest, subnormals kept, no traps.
    pub(super) const DEFAULT: Value = 0;
    /// The flags live in another register.
    pub(super) const STATUS: Value = 0;
    pub(super) const DOWN: Value = 1 << 23;
    pub(super) const UP: Value = 1 << 22;

    #[inline]
    pub(super) fn read() -> Value {
        let value;
        // SAFETY: reads a register that user code may read.
        unsafe { asm!("mrs {}, fpcr", out(reg) value, options(nostack, preserves_flags)) };
        value
    }

    #[inline]
    pub(super) fn write(value: Value) {
        // SAFETY: the value is the caller's, or the default, with any rounding that the work allows.
        unsafe { asm!("msr fpcr, {}", in(reg) value, options(nostack, preserves_flags)) };
    }
}

/// Other processors have only the portable back end, which no environment affects.
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
mod register {
    pub(super) type Value = u32;
    pub(super) const DEFAULT: Value = 0;
    pub(super) const STATUS: Value = 0;
    pub(super) const DOWN: Value = 0;
    pub(super) const UP: Value = 0;

    pub(super) fn read() -> Value {
        DEFAULT
    }

    pub(super) fn write(_: Value) {}
}
