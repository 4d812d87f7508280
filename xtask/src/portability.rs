//! The steps of `cargo xtask test` that use other targets, an older compiler, or valgrind.

use std::path::PathBuf;

use xshell::{Cmd, Shell, cmd};

use crate::test::{Done, is_installed};
use crate::workspace_root;

const ARM: &str = "aarch64-unknown-linux-gnu";
const CORE: [&str; 4] = ["-p", "ptxmath", "--test", "core"];
/// Skips the tests that touch no back end.
const OFF_BACK_ENDS: [&str; 6] = ["--skip", "names::", "--skip", "recording::", "--skip", "warp::"];
const NO_OLD_RUST: Done =
    Done::Skipped("the minimum Rust in target/minimum-rust, which .ci/install puts there");

/// Runs the cargo of the minimum Rust version, whose toolchain has the Arm target.
fn old_cargo(shell: &Shell) -> Option<Cmd<'_>> {
    let programs: PathBuf = workspace_root().join("target/minimum-rust/bin");
    programs.exists().then(|| {
        (shell.cmd(programs.join("cargo")))
            .env("RUSTC", programs.join("rustc"))
            .env("RUSTDOC", programs.join("rustdoc"))
            .env("CARGO_TARGET_DIR", workspace_root().join("target/minimum-rust-build"))
    })
}

/// A crate with its own panic handler fails to compile if anything that it uses brings in `std`.
pub(crate) fn no_std(shell: &Shell) -> anyhow::Result<Done> {
    let folder = workspace_root().join("target/no-std");
    shell.write_file(
        folder.join("Cargo.toml"),
        "[workspace]
[package]
name = 'bare'
edition = '2024'
[lib]
path = 'lib.rs'
\
         [dependencies]
ptxmath = { path = '../../crates/ptxmath', default-features = false }
",
    )?;
    shell.write_file(
        folder.join("lib.rs"),
        "#![no_std]
pub use ptxmath::*;
#[panic_handler]
fn halt(_: &core::panic::PanicInfo) -> ! { loop {} }
",
    )?;
    shell.copy_file(workspace_root().join("Cargo.lock"), &folder)?;
    cmd!(shell, "cargo check --manifest-path {folder}/Cargo.toml").run()?;
    cmd!(shell, "cargo clippy --locked -p ptxmath --no-default-features -- --deny warnings")
        .run()?;
    Ok(Done::Passed)
}

/// The core's tests, which hold the NEON back end to the scalar one.
pub(crate) fn arm(shell: &Shell) -> anyhow::Result<Done> {
    under_emulation(shell, &CORE, &OFF_BACK_ENDS)
}

/// A sampled validation of the NEON back end against the recordings, which takes minutes.
pub(crate) fn arm_sweeps(shell: &Shell) -> anyhow::Result<Done> {
    under_emulation(shell, &["-p", "ptxmath-validate", "--test", "validate"], &OFF_BACK_ENDS)
}

/// Without `std` a matrix product has tiles of its own, and only Arm has vectors with no flag.
pub(crate) fn arm_without_std(shell: &Shell) -> anyhow::Result<Done> {
    under_emulation(shell, &[&CORE[..], &["--no-default-features"]].concat(), &["matrix"])
}

/// Runs the tests that cargo's `options` choose.
fn under_emulation(shell: &Shell, options: &[&str], filter: &[&str]) -> anyhow::Result<Done> {
    if !is_installed(shell, "qemu-aarch64") || !is_installed(shell, "aarch64-linux-gnu-gcc") {
        return Ok(Done::Skipped(
            "qemu-user and gcc-aarch64-linux-gnu, which .ci/install installs",
        ));
    }
    let Some(cargo) = old_cargo(shell) else { return Ok(NO_OLD_RUST) };
    cargo
        .args(["test", "--locked", "--target", ARM])
        .args(options)
        .arg("--")
        .args(filter)
        .env("CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER", "aarch64-linux-gnu-gcc")
        .env(
            "CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER",
            "qemu-aarch64 -L /usr/aarch64-linux-gnu",
        )
        .run()?;
    Ok(Done::Passed)
}

pub(crate) fn minimum_rust(shell: &Shell) -> anyhow::Result<Done> {
    let Some(cargo) = old_cargo(shell) else { return Ok(NO_OLD_RUST) };
    cargo.args(["check", "--locked", "--workspace", "--all-targets"]).run()?;
    Ok(Done::Passed)
}

/// valgrind hides AVX-512, but the loop that touches memory is the same for every back end.
pub(crate) fn valgrind(shell: &Shell) -> anyhow::Result<Done> {
    if !is_installed(shell, "valgrind") {
        return Ok(Done::Skipped("valgrind"));
    }
    let runner =
        "target.'cfg(all())'.runner = 'valgrind --quiet --error-exitcode=1 --partial-loads-ok=no'";
    cmd!(shell, "cargo --config {runner} test --locked -p ptxmath --test core every_length")
        .run()?;
    Ok(Done::Passed)
}
