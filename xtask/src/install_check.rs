//! Installs each part outside the checkout, as its users do, and runs its main job there.

use std::path::PathBuf;

use anyhow::{Context, ensure};
use xshell::{Shell, cmd};

use crate::{install, python, toolkit, workspace_root};

const LIBRARIES: [&str; 10] = [
    "ptxmath",
    "ptxmath-arch",
    "ptxmath-device",
    "ptxmath-exec",
    "ptxmath-gen",
    "ptxmath-image",
    "ptxmath-kernels",
    "ptxmath-replay",
    "ptxmath-syntax",
    "ptxmath-validate",
];
/// The snapshot's folder, after which Cargo names its own copies.
const SNAPSHOT: &str = "ptxmath-install-check";

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(crate) enum Part {
    /// `cargo xtask install`, then CMake and pkg-config. The only quick one.
    C,
    /// `cargo install` from a git URL.
    Cli,
    /// The library crates as git dependencies.
    Git,
    /// The library crates from the archives of `cargo package`.
    Archives,
    /// `pip install` from a git URL, with NVIDIA's wheels.
    Pip,
}

#[derive(clap::Args, Default)]
pub(crate) struct Args {
    /// [default: all]
    parts: Vec<Part>,
}

pub(crate) fn run(shell: &Shell, args: &Args) -> anyhow::Result<()> {
    let all = <Part as clap::ValueEnum>::value_variants();
    let parts = if args.parts.is_empty() { all } else { &args.parts };
    parts.iter().try_for_each(|&part| check(shell, part))
}

pub(crate) fn check(shell: &Shell, part: Part) -> anyhow::Result<()> {
    let outside = shell.create_temp_dir()?;
    let user = Shell::new()?;
    user.change_dir(outside.path());
    user.set_var("CARGO_TARGET_DIR", work().join("target"));
    // Cargo sets this for the checkout's own tests.
    user.set_var("PTXMATH_TOOLKITS", "");
    match part {
        Part::C => c_library(shell, &user),
        Part::Cli => command_line(&user, &snapshot(shell)?),
        Part::Git => {
            let url = snapshot(shell)?;
            let outcome = libraries(&user, |_| format!("{{ git = {url:?} }}"), false);
            forget_snapshot(&user).and(outcome)
        }
        Part::Archives => archives(shell, &user),
        Part::Pip => pip(&user, &snapshot(shell)?),
    }
}

fn work() -> PathBuf {
    workspace_root().join("target/install-check")
}

/// Commits the working tree, uncommitted changes included, to a new repository. Returns its URL.
fn snapshot(shell: &Shell) -> anyhow::Result<String> {
    let repository = work().join(SNAPSHOT);
    shell.remove_path(&repository)?;
    cmd!(shell, "git init --quiet --bare {repository}").run()?;
    let git = || cmd!(shell, "git --git-dir {repository} --work-tree .");
    git().args(["add", "--all"]).run()?;
    (git().args(["-c", "user.name=ptxmath", "-c", "user.email=", "-c", "commit.gpgsign=false"]))
        .args(["commit", "--quiet", "--no-verify", "--message", "Snapshot"])
        .run()?;
    Ok(format!(
        "file:///{}",
        repository.to_string_lossy().replace('\\', "/").trim_start_matches('/')
    ))
}

/// Removes Cargo's copies of the snapshot, so that nothing installed can still read its sources.
fn forget_snapshot(shell: &Shell) -> anyhow::Result<()> {
    let home = PathBuf::from(shell.var_os("CARGO_HOME").context("run this through `cargo xtask`")?);
    for folder in ["git/checkouts", "git/db"] {
        let is_ours = |path: &&PathBuf| {
            path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(SNAPSHOT))
        };
        let copies = shell.read_dir(home.join(folder)).unwrap_or_default();
        copies.iter().filter(is_ours).try_for_each(|copy| shell.remove_path(copy))?;
    }
    Ok(())
}

fn c_library(shell: &Shell, user: &Shell) -> anyhow::Result<()> {
    let (staged, prefix) =
        (user.current_dir().join("staged"), user.current_dir().join("moved prefix"));
    install::install(shell, &staged, "dev")?;
    std::fs::rename(&staged, &prefix)?;

    let project = workspace_root().join("xtask/consumers/cmake");
    cmd!(user, "cmake -S {project} -B build -DCMAKE_PREFIX_PATH={prefix} --log-level=WARNING")
        .run()?;
    cmd!(user, "cmake --build build").run()?;
    cmd!(user, "ctest --test-dir build -C Debug --no-tests=error").run()?;

    if cfg!(unix) {
        // Back to a path without a space, which a `$(pkg-config ...)` cannot carry.
        std::fs::rename(&prefix, &staged)?;
        let flags = cmd!(user, "pkg-config --cflags --libs ptxmath");
        let flags = flags.env("PKG_CONFIG_PATH", staged.join("lib/pkgconfig")).read()?;
        let flags = flags.split_whitespace();
        cmd!(user, "cc {project}/main.c {flags...} -Wl,-rpath,{staged}/lib -o main").run()?;
        let program = user.current_dir().join("main");
        cmd!(user, "{program}").run()?;
    }
    Ok(())
}

fn command_line(user: &Shell, url: &str) -> anyhow::Result<()> {
    let root = user.current_dir();
    let installed = cmd!(user, "cargo install --quiet --git {url} --root {root} ptxmath-cli").run();
    forget_snapshot(user)?;
    installed?;

    let ptxmath = root.join("bin/ptxmath");
    user.change_dir(user.create_dir("empty")?);
    user.set_var("CUDA_HOME", toolkit::install(toolkit::DEFAULT)?);
    cmd!(user, "{ptxmath} validate ex2.approx.f32 fma.rz.f32").run()?;
    cmd!(user, "{ptxmath} gen-ptx --arch sm_90 --out modules").run()?;
    cmd!(user, "{ptxmath} inspect modules/PTX64/sm_90/exp.ptx --runs-on 9.0").run()?;
    let result = cmd!(user, "{ptxmath} eval div.full.f32 4.6875 0.9375").read()?;
    ensure!(result.contains("0x40a00001"), "the quotient is not the GPU's: {result}");
    Ok(())
}

/// Runs a program that uses every library, each from `source(name)`.
fn libraries(user: &Shell, source: impl Fn(&str) -> String, is_patch: bool) -> anyhow::Result<()> {
    let table = |value: &dyn Fn(&str) -> String| {
        LIBRARIES.map(|name| format!("{name} = {}\n", value(name))).concat()
    };
    let dependencies = if is_patch {
        let version = |_: &str| format!("{:?}", env!("CARGO_PKG_VERSION"));
        format!("{}[patch.crates-io]\n{}", table(&version), table(&source))
    } else {
        table(&source)
    };
    // Without optimisation, the validator would take minutes.
    let manifest = format!(
        "[package]\nname = \"consumer\"\nedition = \"2024\"\n[workspace]\n\
         [profile.dev.package]\nptxmath.opt-level = 1\n[dependencies]\n{dependencies}"
    );
    user.write_file("Cargo.toml", manifest)?;
    user.write_file("src/main.rs", include_str!("../consumers/rust/main.rs"))?;
    Ok(cmd!(user, "cargo run --quiet")
        .env("CUDA_HOME", toolkit::install(toolkit::DEFAULT)?)
        .run()?)
}

fn archives(shell: &Shell, user: &Shell) -> anyhow::Result<()> {
    let target = work().join("target");
    // Building the consumer verifies them, once instead of once for each crate.
    cmd!(
        shell,
        "cargo package --quiet --workspace --allow-dirty --no-verify --target-dir {target}"
    )
    .run()?;
    let version = env!("CARGO_PKG_VERSION");
    for name in LIBRARIES {
        // With the time of unpacking, or Cargo would take changed sources for those it last built.
        cmd!(user, "tar -xmzf {target}/package/{name}-{version}.crate").run()?;
    }
    libraries(user, |name| format!("{{ path = \"{name}-{version}\" }}"), true)
}

fn pip(user: &Shell, url: &str) -> anyhow::Result<()> {
    // Older versions of pip refuse a URL with no host.
    let url = url.replacen("file://", "file://localhost", 1);
    let requirement = format!("ptxmath[cuda] @ git+{url}#subdirectory={}", python::PACKAGE);
    let python =
        python::environment(user, &user.current_dir().join("environment"), &[&requirement])?;
    let program = "import ptxmath\n\
        assert ptxmath.math_function('expf')(-4.75).view('u4') == 0x3c0dbfd7\n\
        ptxmath.compile_cuda('#include <cuda_fp16.h>\\n#include <cub/warp/warp_reduce.cuh>')";
    Ok(cmd!(user, "{python} -c {program}").env_remove("CUDA_HOME").env_remove("CUDA_PATH").run()?)
}
