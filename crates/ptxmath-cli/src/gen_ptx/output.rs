//! Puts generated modules on disk, so that a bad path leaves earlier output as it was.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;
use ptxmath_gen::{Group, Toolkit};

use super::{Generated, manifest};
use crate::files::{self, Pending};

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
    let (mut folders, mut pending, mut stale) = (Vec::new(), Vec::new(), Vec::new());
    for generated in generated {
        let folder = out.join("PTX64").join(generated.options.arch.to_string());
        fs::create_dir_all(&folder)
            .with_context(|| format!("cannot create {}", folder.display()))?;
        for group in Group::all() {
            let path = folder.join(file_name(group));
            match generated.modules.iter().find(|(own, _)| *own == group) {
                Some((_, library)) => pending.push((Pending::new(&path)?, library.to_string())),
                // The new manifest would not describe it.
                None => stale.extend(path.is_file().then_some(path)),
            }
        }
        pending.push((Pending::new(&folder.join(MANIFEST))?, manifest::text(toolkit, generated)?));
        folders.push(folder);
    }
    files::finish_together(pending)?;
    for path in stale {
        fs::remove_file(&path).with_context(|| format!("cannot remove {}", path.display()))?;
    }
    Ok(folders)
}
