//! What can go wrong between a program and a GPU.

use ptxmath_arch::CudaVersion;

/// An error from the driver, or a request that was refused before it got there.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The driver's library is not installed, or only a toolkit's stub of it is.
    #[error(
        "no NVIDIA driver was found (libcuda.so.1 or nvcuda.dll); install one, or in a container pass the GPU in"
    )]
    NoDriver,
    /// The driver predates CUDA 11.4.
    #[error("the NVIDIA driver supports CUDA {0}, and 11.4 or later is needed; update it")]
    OldDriver(CudaVersion),
    /// There is a driver, and it finds no GPU.
    #[error("the NVIDIA driver finds no GPU")]
    NoDevice,
    /// `CUDA_VISIBLE_DEVICES`, whose value this holds, leaves no GPU visible.
    #[error("CUDA_VISIBLE_DEVICES={0:?} leaves no GPU visible; unset it or name a GPU")]
    Hidden(String),
    /// There is no GPU with this index.
    #[error("there is no GPU {index}: the driver finds {count}, numbered from 0")]
    BadIndex {
        /// The index asked for.
        index: usize,
        /// How many GPUs are visible.
        count: usize,
    },
    /// The driver could not compile, link or load the code.
    #[error("the driver refused the code ({status}){}{log}", if log.is_empty() { "" } else { ":\n" })]
    Jit {
        /// The driver's name and description of the error.
        status: String,
        /// The compiler's or linker's messages.
        log: String,
    },
    /// The code is not fit to be handed to the driver.
    #[error("cannot load the code: {0}")]
    BadImage(String),
    /// The module has no kernel of this name.
    #[error("the module has no kernel named `{0}`")]
    NoKernel(String),
    /// A launch has too few or too many arguments.
    #[error("kernel `{kernel}` takes {expected} arguments, not {given}")]
    ArgumentCount {
        /// The kernel's name.
        kernel: String,
        /// How many parameters it has.
        expected: usize,
        /// How many arguments it was given.
        given: usize,
    },
    /// An argument is not as large as its parameter.
    #[error("parameter {index} of kernel `{kernel}` has {expected} bytes, not {given}")]
    ArgumentSize {
        /// The kernel's name.
        kernel: String,
        /// The parameter's position, from 0.
        index: usize,
        /// The parameter's size.
        expected: usize,
        /// The argument's size.
        given: usize,
    },
    /// A copy does not match the buffer's size.
    #[error("cannot copy {host} bytes to or from a buffer of {device}")]
    CopySize {
        /// Bytes on the host.
        host: usize,
        /// Bytes on the device.
        device: usize,
    },
    /// Any other failure of a driver call.
    #[error("{call} failed: {status}")]
    Driver {
        /// The function's name.
        call: &'static str,
        /// The driver's name and description of the error.
        status: String,
    },
}

impl Error {
    /// Whether the machine simply has no GPU to use, as opposed to a fault in using one.
    pub fn is_no_gpu(&self) -> bool {
        matches!(self, Self::NoDriver | Self::OldDriver(_) | Self::NoDevice | Self::Hidden(_))
    }
}
