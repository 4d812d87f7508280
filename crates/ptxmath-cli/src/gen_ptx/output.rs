//! Puts generated modules on disk, so that a failure leaves earlier output as it was.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;
use ptxmath_gen::{Group, Toolkit};

use super::{Generated, manifest};

const MANIFEST: &str = "manifest.json";

pub(super) fn file_name(group: Group) -> String {
    format!("{group}.ptx")
}

/// Returns each architecture's folder. Files with other names than ours are left alone.
pub(super) fn write(
    out: &Path,
    toolkit: &Toolkit,
    generated: &[Generated],
) -> anyhow::Result<Vec<PathBuf>> {
    let cannot_write = |path: &Path| format!("cannot write to {}", path.display());
    let mut staged = Vec::new();
    for generated in generated {
        let folder = out.join("PTX64").join(generated.options.arch.to_string());
        let stage = stage(&folder, toolkit, generated).with_context(|| cannot_write(&folder))?;
        staged.push((folder, stage));
    }
    for (folder, stage) in &staged {
        for name in Group::all().map(file_name).chain([MANIFEST.to_owned()]) {
            let (new, place) = (stage.path().join(&name), folder.join(&name));
            if new.exists() {
                fs::rename(new, &place).with_context(|| cannot_write(&place))?;
            } else if place.exists() {
                // The new manifest would not describe it.
                fs::remove_file(&place).with_context(|| cannot_write(&place))?;
            }
        }
    }
    Ok(staged.into_iter().map(|(folder, _)| folder).collect())
}

/// Writes the files in a temporary folder on the same file system as their places.
fn stage(
    folder: &Path,
    toolkit: &Toolkit,
    generated: &Generated,
) -> std::io::Result<tempfile::TempDir> {
    fs::create_dir_all(folder)?;
    let stage = tempfile::tempdir_in(folder)?;
    for (group, library) in &generated.modules {
        fs::write(stage.path().join(file_name(*group)), library.to_string())?;
    }
    fs::write(stage.path().join(MANIFEST), manifest::text(toolkit, generated))?;
    Ok(stage)
}
