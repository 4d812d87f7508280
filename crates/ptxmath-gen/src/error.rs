use std::io;
use std::path::PathBuf;

use ptxmath_arch::{ArchId, CudaVersion};

/// Why PTX could not be generated.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The usual places hold no toolkit.
    #[error(
        "no CUDA toolkit was found; set CUDA_HOME to one, or get NVIDIA's wheels with \
         `pip install --target DIR nvidia-cuda-nvrtc nvidia-cuda-runtime nvidia-cuda-nvcc` \
         and set it to DIR"
    )]
    NoToolkit,
    /// The usual places hold no toolkit of this release.
    #[error(
        "CUDA {0} was not found; give its folder, or in a checkout of ptxmath run \
         `cargo xtask toolkit {0}`"
    )]
    NoRelease(CudaVersion),
    /// A toolkit lacks a file.
    #[error("{} has no {part}; {remedy}", root.display())]
    MissingPart {
        /// The toolkit's folder.
        root: PathBuf,
        /// What it lacks.
        part: String,
        /// How to get it.
        remedy: &'static str,
    },
    /// NVRTC is there but does not work.
    #[error("cannot load {}: {reason}", path.display())]
    Load {
        /// The shared library.
        path: PathBuf,
        /// What the system said.
        reason: String,
    },
    /// The toolkit is older than 11.8.
    #[error("CUDA {0} is too old; 11.8 or later is needed")]
    OldToolkit(CudaVersion),
    /// The toolkit does not generate code for this architecture.
    #[error("cannot generate {arch}: {reason}")]
    Target {
        /// The architecture.
        arch: ArchId,
        /// Why not, and which toolkit can.
        reason: String,
    },
    /// NVRTC refused the source or the options.
    #[error("NVRTC could not compile {name}:\n{log}")]
    Compile {
        /// The source's name.
        name: String,
        /// NVRTC's log.
        log: String,
    },
    /// ptxas refused the PTX.
    #[error("ptxas refused the PTX:\n{log}")]
    Assemble {
        /// What ptxas printed.
        log: String,
    },
    /// ptxas could not be run.
    #[error("cannot run ptxas")]
    Ptxas(#[source] io::Error),
}
