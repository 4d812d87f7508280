use std::io;
use std::path::PathBuf;

use ptxmath_arch::{ArchId, CudaVersion};

use crate::Function;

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
    /// The catalogue has no such function.
    #[error("there is no function `{}`{}", text.escape_debug(), suggestion(similar))]
    UnknownFunction {
        /// What was asked for.
        text: String,
        /// Functions with a similar name.
        similar: Vec<Function>,
    },
    /// The architecture lacks the instruction that the function stands for.
    #[error("{function} needs {} or later, not {arch}", function.first_arch())]
    Unavailable {
        /// The function.
        function: Function,
        /// The architecture.
        arch: ArchId,
    },
    /// A symbol that was asked for, or that the code uses, has no definition.
    #[error("the PTX does not define {0}")]
    Undefined(String),
    /// The text is not PTX.
    #[error(transparent)]
    Syntax(#[from] ptxmath_syntax::Error),
    /// The text is PTX, but not such as `gen-ptx` writes.
    #[error("the PTX is not a math library: {0}")]
    NotALibrary(&'static str),
    /// The module cannot hold the library's code.
    #[error("code for {library} with 64-bit addresses cannot be pasted into this {module} module")]
    Paste {
        /// The library's `.target`.
        library: ArchId,
        /// The module's.
        module: ArchId,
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

fn suggestion(similar: &[Function]) -> String {
    let symbols: Vec<_> = similar.iter().map(|function| function.symbol()).collect();
    if symbols.is_empty() { String::new() } else { format!("; there are {}", symbols.join(", ")) }
}
