//! Installs the C library, with what pkg-config and CMake need to find it.

use std::env::{self, consts};
use std::fs;
use std::path::{self, Component, Path, PathBuf};

use anyhow::Context;
use xshell::{Shell, cmd};

const CAPI: &str = "crates/ptxmath-capi";

/// What Rust's standard library needs of the system, when it is linked statically.
const SYSTEM_LIBRARIES: &str = if cfg!(windows) {
    "-lkernel32 -lntdll -luserenv -lws2_32 -ldbghelp"
} else {
    "-lpthread -ldl -lm"
};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The folder that gets `lib` and `include`. It is put under $DESTDIR, if that is set.
    #[arg(long, value_name = "DIR")]
    prefix: PathBuf,
}

pub(crate) fn run(shell: &Shell, args: &Args) -> anyhow::Result<()> {
    // The shell does not expand the tilde of `--prefix=~/.local`.
    let prefix = match (args.prefix.strip_prefix("~"), env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path::absolute(&args.prefix)?,
    };
    let prefix = match env::var_os("DESTDIR").filter(|stage| !stage.is_empty()) {
        Some(stage) => {
            let is_root =
                |part: &Component<'_>| matches!(part, Component::Prefix(_) | Component::RootDir);
            path::absolute(stage)?
                .join(prefix.components().skip_while(is_root).collect::<PathBuf>())
        }
        None => prefix,
    };
    install(shell, &prefix, "release")?;
    eprintln!("Installed in {}", prefix.display());
    Ok(())
}

/// `prefix` is absolute, and `profile` is Cargo's.
pub(crate) fn install(shell: &Shell, prefix: &Path, profile: &str) -> anyhow::Result<()> {
    shell.create_dir(prefix)?;
    let (mut shared, mut import, mut archive) = Default::default();
    for built in build(shell, profile)? {
        let name = built.file_name().unwrap_or_default().to_string_lossy();
        let (place, folder): (&mut String, _) = if name.ends_with(consts::DLL_SUFFIX) {
            (&mut shared, if cfg!(windows) { "bin" } else { "lib" })
        } else if name.contains(".dll.") {
            (&mut import, "lib")
        } else if name.ends_with(".a") || name.ends_with(".lib") {
            (&mut archive, "lib")
        } else {
            continue;
        };
        *place = format!("{folder}/{name}");
        replace(&prefix.join(&place), |path| fs::copy(&built, path).map(drop))?;
    }
    for header in ["include/ptxmath.h", "include/ptxm/models.h"] {
        let text = shell.read_file(format!("{CAPI}/{header}"))?;
        replace(&prefix.join(header), |path| fs::write(path, text))?;
    }

    let values = [
        ("@VERSION@", env!("CARGO_PKG_VERSION")),
        ("@SHARED@", &shared),
        ("@IMPORT@", &import),
        ("@STATIC@", &archive),
        ("@SYSTEM_LIBRARIES@", SYSTEM_LIBRARIES),
    ];
    for (folder, name) in [
        ("lib/pkgconfig", "ptxmath.pc"),
        ("lib/cmake/ptxmath", "ptxmath-config.cmake"),
        ("lib/cmake/ptxmath", "ptxmath-config-version.cmake"),
    ] {
        let template = shell.read_file(format!("{CAPI}/package/{name}.in"))?;
        let text = values.iter().fold(template, |text, (key, value)| text.replace(key, value));
        replace(&prefix.join(folder).join(name), |path| fs::write(path, text))?;
    }
    Ok(())
}

/// The files that Cargo builds for the library.
fn build(shell: &Shell, profile: &str) -> anyhow::Result<Vec<PathBuf>> {
    let command = cmd!(shell, "cargo build --package ptxmath-capi --profile {profile}");
    let messages = command.arg("--message-format=json-render-diagnostics").read()?;
    let mut library = (messages.lines())
        .filter_map(|line| serde_json::from_str::<serde_json::Value>(line).ok())
        .rfind(|message| message["reason"] == "compiler-artifact")
        .context("cargo built no library")?;
    Ok(serde_json::from_value(library["filenames"].take())?)
}

/// Writes under another name first: overwriting a library would crash the programs that have it loaded.
fn replace(path: &Path, write: impl FnOnce(&Path) -> std::io::Result<()>) -> anyhow::Result<()> {
    let partial = path.with_added_extension("partial");
    fs::create_dir_all(path.parent().unwrap_or(path))
        .and_then(|()| write(&partial))
        .and_then(|()| fs::rename(&partial, path))
        .with_context(|| format!("cannot write {}", path.display()))
}
