//! The executor against what shares no code with it: a plain interpreter and a C compiler.
//!
//! `PTXMATH_SEEDS=120..130` (or one number) chooses the seeds of any test here.
//! What fails is saved in `target/tmp/oracle`.

#[allow(dead_code, reason = "shared with the other tests")]
#[path = "../exec/case.rs"]
mod case;
#[allow(dead_code, reason = "shared with the other tests")]
#[path = "../exec/random.rs"]
mod random;

mod executor;
mod host_build;
mod kernels;
mod programs;
mod reduce;
mod reference;
mod search;
mod strictness;

use ptxmath_gen::{CudaVersion, Toolkit};

fn toolkit() -> Toolkit {
    Toolkit::release(CudaVersion::new(13, 0)).unwrap()
}
