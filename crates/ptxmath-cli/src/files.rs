//! Reads files up to a limit, and writes them whole or not at all.

use std::fs::File;
use std::io::{self, Read, Write};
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
    destination: Destination,
    path: PathBuf,
}

enum Destination {
    /// A temporary file, and the name that it will take.
    Replacing(NamedTempFile, PathBuf),
    /// A device or a pipe, which a rename would destroy.
    Stream(File),
}

impl Destination {
    fn open(path: &Path) -> io::Result<Self> {
        if path.exists() && !path.is_file() {
            return File::options().write(true).open(path).map(Self::Stream);
        }
        // Through a link, it is the linked file that is replaced.
        let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let folder = path.parent().unwrap_or(Path::new("."));
        // Opened as any new file is, so that it gets the usual permissions.
        let file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
        Ok(Self::Replacing(file, path))
    }

    fn write(self, contents: &[u8]) -> io::Result<()> {
        match self {
            Self::Stream(mut file) => file.write_all(contents),
            Self::Replacing(mut file, path) => {
                file.write_all(contents)?;
                file.persist(path).map(drop).map_err(Into::into)
            }
        }
    }
}

impl Pending {
    pub(crate) fn new(path: &Path) -> anyhow::Result<Self> {
        ensure!(!path.is_dir(), "cannot write {}: it is a folder", path.display());
        let destination =
            Destination::open(path).with_context(|| format!("cannot write {}", path.display()))?;
        Ok(Self { destination, path: path.to_owned() })
    }

    pub(crate) fn finish(self, contents: &[u8]) -> anyhow::Result<()> {
        self.destination
            .write(contents)
            .with_context(|| format!("cannot write {}", self.path.display()))
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::fs;

    use super::Pending;

    #[test]
    fn links_and_pipes_are_written_through_and_stay_what_they_are() {
        let folder = tempfile::tempdir().unwrap();
        let [file, link, pipe] = ["file", "link", "pipe"].map(|name| folder.path().join(name));
        fs::write(&file, "old").unwrap();
        std::os::unix::fs::symlink(&file, &link).unwrap();
        Pending::new(&link).unwrap().finish(b"new").unwrap();
        assert!(link.is_symlink());
        assert_eq!(fs::read(&file).unwrap(), b"new");

        assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
        let reader = std::thread::spawn({
            let pipe = pipe.clone();
            move || fs::read(pipe).unwrap()
        });
        Pending::new(&pipe).unwrap().finish(b"streamed").unwrap();
        assert!(!pipe.is_file());
        assert_eq!(reader.join().unwrap(), b"streamed");
    }
}
