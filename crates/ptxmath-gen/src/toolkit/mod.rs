//! A CUDA toolkit on this machine. Nothing here downloads one.

mod layout;
mod search;
mod targets;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fmt, fs, io};

use layout::Layout;
use ptxmath_arch::{ArchId, CudaVersion};

use crate::nvrtc::Nvrtc;
use crate::{Error, Options};

const OLDEST: CudaVersion = CudaVersion::new(11, 8);

/// A loaded NVRTC with the headers and programs around it. Threads may share one.
pub struct Toolkit {
    root: PathBuf,
    layout: Layout,
    nvrtc: Nvrtc,
    header_version: Option<CudaVersion>,
}

impl Toolkit {
    /// The toolkit that `CUDA_HOME` or `CUDA_PATH` names. Without those, the first of: the one
    /// whose `nvcc` is on `PATH`, `/usr/local/cuda`, `/opt/cuda`, the active conda environment and
    /// the active Python environment.
    pub fn find() -> Result<Self, Error> {
        let root = search::chosen().or_else(|| search::usual().find(|root| has_nvrtc(root)));
        Self::at(root.ok_or(Error::NoToolkit)?)
    }

    /// A toolkit of this release: `$PTXMATH_TOOLKITS/12.6`, `/usr/local/cuda-12.6`, or any that
    /// [`find`](Self::find) looks at.
    pub fn release(version: CudaVersion) -> Result<Self, Error> {
        if version < OLDEST {
            return Err(Error::OldToolkit(version));
        }
        (search::of_release(version).chain(search::chosen()).chain(search::usual()))
            .filter_map(|root| Self::at(root).ok())
            .find(|toolkit| toolkit.version() == version)
            .ok_or_else(|| {
                // A folder with the release's name is there, so say what is wrong with it.
                let named = search::of_release(version).find(|root| root.is_dir());
                named.and_then(|root| Self::at(root).err()).unwrap_or(Error::NoRelease(version))
            })
    }

    /// The toolkit in this folder, which may also be a conda or Python environment, or the
    /// `--target` that pip installed NVIDIA's wheels into. Its NVRTC is loaded, and so trusted.
    pub fn at(root: impl AsRef<Path>) -> Result<Self, Error> {
        let root = std::path::absolute(&root).unwrap_or_else(|_| root.as_ref().to_owned());
        let layout = Layout::of(&root);
        let library = layout.library("nvrtc").ok_or_else(|| {
            missing(&root, "NVRTC library", "name a CUDA toolkit or a folder of NVIDIA's wheels")
        })?;
        let builtins = library.parent().and_then(|lib| layout::library_in(lib, "nvrtc-builtins"));
        let nvrtc = Nvrtc::load(&library, builtins.as_deref())?;
        if nvrtc.version() < OLDEST {
            return Err(Error::OldToolkit(nvrtc.version()));
        }
        let header_version =
            layout.include_folders().iter().find_map(|folder| header_version(folder));
        Ok(Toolkit { root, layout, nvrtc, header_version })
    }

    /// Its folder.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The release of its NVRTC.
    pub fn version(&self) -> CudaVersion {
        self.nvrtc.version()
    }

    /// The release of its headers, which wheels install apart from NVRTC, or `None` without any.
    pub fn header_version(&self) -> Option<CudaVersion> {
        self.header_version
    }

    /// The path of one of its programs, such as `ptxas`.
    pub fn program(&self, name: &str) -> Result<PathBuf, Error> {
        let remedy = "a full toolkit has it, and the nvidia-cuda-nvcc wheel has ptxas";
        self.layout.program(name).ok_or_else(|| missing(&self.root, name, remedy))
    }

    /// The path of one of its shared libraries, such as `nvvm`.
    pub fn library(&self, name: &str) -> Result<PathBuf, Error> {
        let part = format!("{name} library");
        self.layout.library(name).ok_or_else(|| missing(&self.root, &part, "a full toolkit has it"))
    }

    /// Whether it generates code for `arch`. The error names a release that does.
    pub fn supports(&self, arch: ArchId) -> Result<(), Error> {
        targets::check(self.version(), arch)
    }

    /// Compiles CUDA C++ to PTX, with the toolkit's headers in reach. `name` appears in messages.
    ///
    /// NVRTC drops a device function that no kernel calls, unless given the flag `-rdc=true`.
    pub fn compile(&self, name: &str, source: &str, options: &Options) -> Result<String, Error> {
        self.supports(options.arch)?;
        let mut flags = options.flags();
        let headers = self.layout.include_folders();
        flags.extend(headers.iter().map(|folder| format!("--include-path={}", folder.display())));
        (self.nvrtc.compile(name, source.trim_start_matches('\u{feff}'), &flags))
            .map_err(|log| Error::Compile { name: name.to_owned(), log })
    }

    /// Runs ptxas with further `flags`, such as `--compile-only`, and returns the cubin.
    pub fn assemble(&self, ptx: &str, arch: ArchId, flags: &[&str]) -> Result<Vec<u8>, Error> {
        let mut ptxas = Command::new(self.program("ptxas")?);
        let mut run = || -> io::Result<_> {
            let folder = tempfile::tempdir()?;
            fs::write(folder.path().join("module.ptx"), ptx)?;
            let output = (ptxas.current_dir(&folder).arg(format!("--gpu-name={arch}")))
                .args(flags)
                .args(["module.ptx", "--output-file=module.cubin"])
                .output()?;
            if !output.status.success() {
                let log = String::from_utf8_lossy(&output.stderr).trim_end().to_owned();
                return Ok(Err(Error::Assemble { log }));
            }
            fs::read(folder.path().join("module.cubin")).map(Ok)
        };
        run().map_err(Error::Ptxas)?
    }
}

impl fmt::Debug for Toolkit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "CUDA {} at {}", self.version(), self.root.display())
    }
}

fn header_version(folder: &Path) -> Option<CudaVersion> {
    let header = fs::read_to_string(folder.join("cuda_runtime_api.h")).ok()?;
    let encoded = header.lines().find_map(|line| line.strip_prefix("#define CUDART_VERSION"))?;
    CudaVersion::from_encoded(encoded.trim().parse().ok()?)
}

fn has_nvrtc(root: &Path) -> bool {
    Layout::of(root).library("nvrtc").is_some()
}

fn missing(root: &Path, part: &str, remedy: &'static str) -> Error {
    Error::MissingPart { root: root.to_owned(), part: part.to_owned(), remedy }
}
