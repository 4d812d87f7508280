//! Checks that a Rust program written against the latest release still compiles.

use xshell::{Shell, cmd};

use crate::test::Done;
use crate::workspace_root;

const RELEASE: &str = "7a45f40";

/// The checker cannot follow a re-export from another crate, and reports it as missing. Each
/// crate's own tests use these paths.
const MOVED: [&str; 2] = ["struct ptxmath_device::Launch,", "struct ptxmath_exec::Launch,"];

/// Crates that the release does not have.
const NEWER: [&str; 2] = ["--exclude", "ptxmath-replay"];

pub(crate) fn check(shell: &Shell) -> anyhow::Result<Done> {
    let target = workspace_root().join("target");
    let checker = target.join("semver-tool/bin/cargo-semver-checks");
    if !checker.exists() {
        return Ok(Done::Skipped("cargo-semver-checks, from .ci/install"));
    }
    if cmd!(shell, "git cat-file -e {RELEASE}").quiet().ignore_stderr().run().is_err() {
        return Ok(Done::Skipped("a clone with the history back to the latest release"));
    }
    let output = cmd!(
        shell,
        "{checker} semver-checks --workspace {NEWER...} --release-type minor --color never --baseline-rev {RELEASE}"
    )
    // Otherwise it compiles the dependencies afresh for each crate, twice.
    .env("CARGO_BUILD_BUILD_DIR", target.join("semver-build"))
    .ignore_status()
    .output()?;
    let [report, log] =
        [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    let lists = report.split("Failed in:\n").skip(1);
    let (moved, broken): (Vec<&str>, Vec<&str>) = lists
        .flat_map(|list| list.lines().map_while(|line| line.strip_prefix("  ")))
        .partition(|item| MOVED.iter().any(|known| item.starts_with(known)));
    let has_run = !log.contains("error:") && (output.status.success() || !moved.is_empty());
    if !has_run || !broken.is_empty() {
        eprint!("{log}{report}");
        anyhow::bail!("the API of {RELEASE} is broken, or could not be compared");
    }
    Ok(Done::Passed)
}
