//! The executor against what shares no code with it: a plain interpreter, a GPU and a C compiler.
//!
//! `PTXMATH_SEEDS=120..130` (or one number) chooses the seeds of any test here that has no
//! recording. What fails is saved in `target/tmp/oracle`. See `docs/testing-the-executor.md`.

#[allow(dead_code, reason = "shared with the other tests")]
#[path = "../exec/case.rs"]
mod case;
#[allow(dead_code, reason = "shared with the other tests")]
#[path = "../exec/random.rs"]
mod random;
#[allow(dead_code, reason = "shared with the other tests")]
#[path = "../exec/recording.rs"]
mod recording;

mod executor;
mod hardware;
mod host_build;
mod kernels;
mod programs;
mod reduce;
mod reference;
mod sanitizer;
mod search;
mod strictness;

use ptxmath_gen::{CudaVersion, Toolkit};

/// The release that the recording was made with.
fn toolkit() -> Toolkit {
    Toolkit::release(CudaVersion::new(13, 0)).unwrap()
}
