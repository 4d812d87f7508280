//! Installs pinned releases of NVIDIA's Python wheels, one folder each, under `target/cuda`.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, ensure};

/// The release that recordings are made with, and that a machine with no toolkit gets.
pub(crate) const DEFAULT: &str = "13.0";

/// The releases that the `needs_toolkit` tests use.
const FOR_TESTS: [&str; 6] = ["11.8", "12.6", "12.8", "12.9", DEFAULT, "13.5"];

/// The patch levels of one release's wheels.
struct Pin {
    release: &'static str,
    nvrtc: u32,
    /// The headers.
    runtime: u32,
    /// ptxas and libNVVM.
    nvcc: u32,
}

const fn pin(release: &'static str, nvrtc: u32, runtime: u32, nvcc: u32) -> Pin {
    Pin { release, nvrtc, runtime, nvcc }
}

const PINS: &[Pin] = &[
    pin("11.8", 89, 89, 89),
    pin("12.0", 140, 146, 140),
    pin("12.1", 105, 105, 105),
    pin("12.2", 140, 140, 140),
    pin("12.3", 107, 101, 107),
    pin("12.4", 127, 127, 131),
    pin("12.5", 82, 82, 82),
    pin("12.6", 85, 77, 85),
    pin("12.8", 93, 90, 93),
    pin("12.9", 86, 79, 86),
    pin("13.0", 88, 96, 88),
    pin("13.1", 115, 80, 115),
    pin("13.2", 86, 86, 86),
    pin("13.3", 33, 29, 73),
    pin("13.4", 92, 92, 92),
    pin("13.5", 79, 76, 37),
];

/// CUB and the binary tools, which only the default release is given.
const DEFAULT_EXTRAS: [&str; 3] = [
    "nvidia-cuda-cccl==13.0.85",
    "nvidia-cuda-cuobjdump==13.5.76",
    "nvidia-cuda-nvdisasm==13.5.76",
];

impl Pin {
    fn requirements(&self) -> Vec<String> {
        let mut wheels = vec![
            ("cuda-nvrtc", self.nvrtc),
            ("cuda-runtime", self.runtime),
            ("cuda-nvcc", self.nvcc),
        ];
        // CUDA 13 dropped the suffix, and split two wheels off nvcc's.
        let suffix = match &self.release[..2] {
            major @ ("11" | "12") => format!("-cu{major}"),
            _ => {
                wheels.extend([("cuda-crt", self.nvcc), ("nvvm", self.nvcc)]);
                String::new()
            }
        };
        let extras = DEFAULT_EXTRAS.iter().filter(|_| self.release == DEFAULT);
        (wheels
            .iter()
            .map(|(name, patch)| format!("nvidia-{name}{suffix}=={}.{patch}", self.release)))
        .chain(extras.map(ToString::to_string))
        .collect()
    }
}

#[derive(clap::Args)]
pub(crate) struct Args {
    /// CUDA releases, such as 12.6 [default: all that the tests use]
    releases: Vec<String>,
}

pub(crate) fn run(args: &Args) -> anyhow::Result<()> {
    if args.releases.is_empty() {
        return install_for_tests();
    }
    args.releases.iter().try_for_each(|release| install(release.trim()).map(drop))
}

pub(crate) fn install_for_tests() -> anyhow::Result<()> {
    FOR_TESTS.iter().try_for_each(|release| install(release).map(drop))
}

/// Returns the release's folder, at once if it is there already.
pub(crate) fn install(release: &str) -> anyhow::Result<PathBuf> {
    let pin = PINS.iter().find(|pin| pin.release == release).with_context(|| {
        let known: Vec<_> = PINS.iter().map(|pin| pin.release).collect();
        format!("CUDA {release} has no pinned wheels; these have: {}", known.join(", "))
    })?;
    let requirements = pin.requirements();
    let parent = std::env::var_os("PTXMATH_TOOLKITS")
        .map_or_else(|| crate::workspace_root().join("target/cuda"), PathBuf::from);
    fs::create_dir_all(&parent).with_context(|| format!("cannot create {}", parent.display()))?;
    let lock = File::create(parent.join(".lock"))?;
    lock.lock()?;

    let folder = parent.join(release);
    let stamp = folder.join("ptxmath-wheels.txt");
    match fs::read_to_string(&stamp) {
        Ok(installed) if installed.lines().eq(&requirements) => return Ok(folder),
        Ok(_) => fs::remove_dir_all(&folder)?,
        Err(_) => ensure!(!folder.exists(), "{} is not ours to replace", folder.display()),
    }

    eprintln!("Installing NVIDIA's wheels for CUDA {release} in {}", folder.display());
    // An interrupted download must not pass for a toolkit.
    let partial = parent.join(format!("{release}.partial"));
    let python = if cfg!(windows) { "python" } else { "python3" };
    let status = Command::new(python)
        .args(["-m", "pip", "install", "--quiet", "--no-deps", "--only-binary=:all:", "--upgrade"])
        .env("PIP_ROOT_USER_ACTION", "ignore")
        .arg("--target")
        .arg(&partial)
        .args(&requirements)
        .status()
        .with_context(|| format!("cannot run {python}, whose pip fetches the wheels"))?;
    ensure!(
        status.success(),
        "pip could not install {} (NVIDIA builds them for Linux and Windows)",
        requirements.join(" ")
    );
    fs::write(partial.join("ptxmath-wheels.txt"), requirements.join("\n"))?;
    fs::rename(&partial, &folder)?;
    Ok(folder)
}
