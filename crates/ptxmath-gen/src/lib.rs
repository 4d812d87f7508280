//! Finds a CUDA toolkit and compiles CUDA source to PTX.

mod error;
mod nvrtc;
mod options;
mod toolkit;

pub use error::Error;
pub use options::Options;
pub use ptxmath_arch::{ArchId, CudaVersion, PtxVersion};
pub use toolkit::Toolkit;
