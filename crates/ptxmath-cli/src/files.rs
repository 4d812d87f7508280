//! Reads files up to a limit, and writes them whole or not at all.

use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use tempfile::NamedTempFile;

pub(crate) fn read(path: &Path, limit: usize) -> anyhow::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limit as u64 + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(
        bytes.len() <= limit,
        "{} is longer than the limit of {} MiB",
        path.display(),
        limit >> 20
    );
    Ok(bytes)
}

/// UTF-8, or the UTF-16 that a byte order mark announces, as PowerShell's `>` writes.
pub(crate) fn read_text(path: &Path, limit: usize) -> anyhow::Result<String> {
    Ok(encoding_rs::UTF_8.decode(&read(path, limit)?).0.into_owned())
}

/// A file that takes its name only when it is complete. Make it before long work, so that a bad
/// path fails at once.
pub(crate) struct Pending {
    file: NamedTempFile,
    path: PathBuf,
}

impl Pending {
    pub(crate) fn new(path: &Path) -> anyhow::Result<Self> {
        ensure!(!path.is_dir(), "cannot write {}: it is a folder", path.display());
        let folder = path.parent().unwrap_or(Path::new("."));
        // Opened as any new file is, so that it gets the usual permissions.
        let file = tempfile::Builder::new()
            .make_in(folder, |path| File::create_new(path))
            .with_context(|| format!("cannot write {}", path.display()))?;
        Ok(Self { file, path: path.to_owned() })
    }

    pub(crate) fn finish(mut self, contents: &[u8]) -> anyhow::Result<()> {
        let context = || format!("cannot write {}", self.path.display());
        self.file.write_all(contents).with_context(context)?;
        self.file.persist(&self.path).with_context(context)?;
        Ok(())
    }
}
