//! The caller's flush-to-zero and rounding mode change no result, and are left as they were.

#![cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
#![allow(unsafe_code)]

use std::arch::asm;
use std::hint::black_box;

use ptxmath::matrix::Mma;
use ptxmath::{Backend, DEFAULT_ARCH, Instruction};

use crate::matrix::{Case, Random};
use crate::slices::FUNCTIONS;
use crate::{AWKWARD, Values, awkward_operands, eval_slices};

/// Flush-to-zero with denormals-are-zero, and each directed rounding.
#[cfg(target_arch = "x86_64")]
const MODES: [u64; 4] = [0x9fc0, 0x3f80, 0x5f80, 0xffc0];
#[cfg(target_arch = "aarch64")]
const MODES: [u64; 4] = [1 << 24, 1 << 22, 2 << 22, 7 << 22];

/// Sets the control register, and returns what it was without the status flags.
fn swap(mode: u64) -> u64 {
    let mut previous = 0u64;
    // SAFETY: these are modes that C callers run in, and the test restores the default.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &raw mut previous, in(reg) &raw const mode);
        #[cfg(target_arch = "aarch64")]
        asm!("mrs {0}, fpcr", "msr fpcr, {1}", inout(reg) previous, in(reg) mode);
    }
    previous & !0x3f
}

fn assert_unaffected<T: PartialEq>(what: impl std::fmt::Display, work: impl Fn() -> T) {
    let want = work();
    for mode in MODES {
        let default = swap(mode);
        let got = black_box(black_box(&work)());
        assert_eq!(swap(default), mode, "{what} changed the caller's mode");
        assert!(got == want, "{what} in mode {mode:#x}");
    }
}

fn host_products() -> [u32; 3] {
    [(1e-30f32, 1e-10), (0.1, 0.7), (-0.1, 0.7)]
        .map(|(a, b)| (black_box(a) * black_box(b)).to_bits())
}

#[test]
fn each_mode_changes_the_hosts_arithmetic_unless_guarded() {
    let usual = host_products();
    for mode in MODES {
        let default = swap(mode);
        let products = black_box(host_products());
        swap(default);
        assert_ne!(products, usual, "mode {mode:#x}");
    }
    assert_unaffected("the guard", || ptxmath::with_default_environment(host_products));
}

#[test]
fn no_instruction_depends_on_the_mode() {
    let columns = awkward_operands().map(|column| Values::new(&column));
    // `set` shares its loops with `setp`.
    for instruction in Instruction::all().filter(|instruction| instruction.opcode() != "set") {
        for backend in Backend::available() {
            let evaluator = instruction.on(DEFAULT_ARCH).unwrap().with_backend(backend);
            assert_unaffected(format_args!("{instruction} on {backend}"), || {
                eval_slices(&evaluator, &columns)
            });
        }
    }
}

#[test]
fn no_plain_function_depends_on_the_mode() {
    let inputs = AWKWARD.iter().map(|&x| x as u32).chain((0..=u32::MAX).step_by(262_139));
    for (name, _, _, plain) in FUNCTIONS {
        assert_unaffected(name, || {
            inputs.clone().map(|x| plain(f32::from_bits(x)).to_bits()).collect::<Vec<_>>()
        });
    }
}

#[test]
fn no_matrix_product_depends_on_the_mode() {
    for (seed, mma) in (0..).zip(Mma::all()) {
        let case = Case::new(mma, [5, 20, 40], &mut Random(seed));
        for backend in Backend::available() {
            let core = mma.on(DEFAULT_ARCH).unwrap().with_backend(backend);
            assert_unaffected(format_args!("{mma} on {backend}"), || case.matmul(core));
        }
    }
}
