//! Where a toolkit keeps its files: NVIDIA's installer, Debian, conda and the wheels all differ.

use std::env::consts::{ARCH, DLL_EXTENSION, EXE_SUFFIX};
use std::path::{Path, PathBuf};

/// The folders that may hold a toolkit's `bin`, `include` and `lib`, best first.
pub(super) struct Layout {
    prefixes: Vec<PathBuf>,
}

/// CUDA 13's wheels share a folder; earlier ones have one each.
const WHEELS: [&str; 5] = ["cu13", "cuda_nvrtc", "cuda_runtime", "cuda_nvcc", "cuda_cccl"];

impl Layout {
    pub(super) fn of(root: &Path) -> Self {
        let mut prefixes = vec![root.to_owned(), root.join("Library")];
        prefixes.extend(children(&root.join("targets")));
        // A Python environment, its site-packages, or the `nvidia` folder in that.
        let mut sites = children(&root.join("lib"));
        sites.push(root.join("Lib"));
        let sites = sites.iter().map(|python| python.join("site-packages/nvidia"));
        for nvidia in sites.chain([root.join("nvidia"), root.to_owned()]) {
            prefixes.extend(WHEELS.map(|wheel| nvidia.join(wheel)));
        }
        prefixes.retain(|prefix| prefix.is_dir());
        Layout { prefixes }
    }

    fn folders<'a>(&'a self, names: &'a [&str]) -> impl Iterator<Item = PathBuf> + 'a {
        let all =
            self.prefixes.iter().flat_map(|prefix| names.iter().map(|name| prefix.join(name)));
        all.filter(|folder| folder.is_dir())
    }

    /// A shared library under any of its versioned names.
    pub(super) fn library(&self, name: &str) -> Option<PathBuf> {
        let multiarch = format!("lib/{ARCH}-linux-gnu");
        let folders = ["lib64", "lib", &multiarch, "nvvm/lib64"];
        let windows_folders = ["bin", "bin/x64", "bin/x86_64", "nvvm/bin", "nvvm/bin/x64"];
        self.folders(if cfg!(windows) { &windows_folders } else { &folders })
            .find_map(|folder| library_in(&folder, name))
    }

    pub(super) fn program(&self, name: &str) -> Option<PathBuf> {
        let file = format!("{name}{EXE_SUFFIX}");
        self.folders(&["bin"]).map(|bin| bin.join(&file)).find(|path| path.is_file())
    }

    /// Only folders with CUDA's own headers, so that a conda environment's others stay out.
    pub(super) fn include_folders(&self) -> Vec<PathBuf> {
        let mut folders = Vec::new();
        for landmark in ["cuda_fp16.h", "crt/host_defines.h", "cub/cub.cuh"] {
            let mut candidates = self.folders(&["include", "include/cccl"]);
            folders.extend(candidates.find(|folder| folder.join(landmark).is_file()));
        }
        folders.dedup();
        folders
    }
}

/// `libNAME.so.12` or `NAME64_120_0.dll`, but not the `.alt` build beside it.
pub(super) fn library_in(folder: &Path, name: &str) -> Option<PathBuf> {
    let start =
        if cfg!(windows) { format!("{name}64_") } else { format!("lib{name}.{DLL_EXTENSION}") };
    children(folder).into_iter().find(|path| {
        let file = path.file_name().unwrap_or_default().to_string_lossy();
        file.starts_with(&start) && !file.contains(".alt") && path.is_file()
    })
}

/// Sorted, so that the choice among them is the same on every run.
fn children(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}
