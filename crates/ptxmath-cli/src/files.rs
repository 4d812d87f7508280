//! Reads files up to a limit, and writes them whole or not at all.

use std::collections::HashSet;
use std::fs::{File, Metadata};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use tempfile::NamedTempFile;

pub(crate) fn read(path: &Path, limit: usize) -> anyhow::Result<Vec<u8>> {
    read_checking_start(path, limit, |_| Ok(()))
}

/// Shows `check` the first MiB of a longer file, so that the wrong kind of file is refused quickly.
pub(crate) fn read_checking_start(
    path: &Path,
    limit: usize,
    check: impl FnOnce(&[u8]) -> anyhow::Result<()>,
) -> anyhow::Result<Vec<u8>> {
    const START_BYTES: usize = 1 << 20;
    let failure = || format!("cannot read {}", path.display());
    let mut file = File::open(path).with_context(failure)?.take(limit as u64 + 1);
    let mut bytes = Vec::new();
    (&mut file).take(START_BYTES as u64).read_to_end(&mut bytes).with_context(failure)?;
    if bytes.len() == START_BYTES {
        check(&bytes)?;
        file.read_to_end(&mut bytes).with_context(failure)?;
    }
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
        let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let folder = path.parent().unwrap_or(&path).canonicalize()?;
        // Opened as any new file is, so that it gets the usual permissions.
        let file = tempfile::Builder::new().make_in(&folder, |path| File::create_new(path))?;
        if let Ok(old) = path.metadata() {
            inherit(file.as_file(), &old);
        }
        Ok(Self::Replacing(file, folder.join(path.file_name().ok_or(io::ErrorKind::NotFound)?)))
    }

    fn write(&mut self, contents: &[u8]) -> io::Result<()> {
        match self {
            Self::Stream(file) => file.write_all(contents),
            Self::Replacing(file, _) => file.write_all(contents),
        }
    }

    fn take_name(self) -> io::Result<()> {
        match self {
            Self::Stream(_) => Ok(()),
            Self::Replacing(file, path) => file.persist(path).map(drop).map_err(Into::into),
        }
    }
}

/// Gives a file the owner and permissions of the one that it replaces, as far as the user and the
/// file system can.
fn inherit(file: &File, old: &Metadata) {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        let _ = fchown(file, None, Some(old.gid()));
        let _ = fchown(file, Some(old.uid()), None);
    }
    let _ = file.set_permissions(old.permissions());
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

impl Pending {
    pub(crate) fn new(path: &Path) -> anyhow::Result<Self> {
        let is_folder = path.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator);
        ensure!(!is_folder, "{}: it is a folder", cannot_write(path));
        let destination = Destination::open(path).with_context(|| cannot_write(path))?;
        Ok(Self { destination, path: path.to_owned() })
    }

    pub(crate) fn write(&mut self, part: &[u8]) -> anyhow::Result<()> {
        self.destination.write(part).with_context(|| cannot_write(&self.path))
    }

    pub(crate) fn finish(self, contents: &[u8]) -> anyhow::Result<()> {
        finish_together(vec![(self, contents)])
    }
}

/// Writes every file before any takes its name, so that a full disk leaves no mixture of old and
/// new. Two files of one name are refused, since the second would replace the first.
pub(crate) fn finish_together(mut files: Vec<(Pending, impl AsRef<[u8]>)>) -> anyhow::Result<()> {
    let mut names = HashSet::new();
    for (file, _) in &files {
        if let Destination::Replacing(_, name) = &file.destination {
            ensure!(names.insert(name), "{} is named for two outputs", file.path.display());
        }
    }
    for (file, contents) in &mut files {
        file.write(contents.as_ref())?;
    }
    files.into_iter().try_for_each(|(Pending { destination, path }, _)| {
        destination.take_name().with_context(|| cannot_write(&path))
    })
}

#[cfg(all(test, unix))]
mod tests {
    use std::fs;

    use super::{Destination, Pending, finish_together};

    #[test]
    fn a_write_that_fails_leaves_every_file_as_it_was() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("first");
        fs::write(&path, "old").unwrap();
        let read_only = Destination::Stream(fs::File::open(&path).unwrap());
        let failing = Pending { destination: read_only, path: "second".into() };
        let files = vec![(Pending::new(&path).unwrap(), "new"), (failing, "new")];
        assert_eq!(finish_together(files).unwrap_err().to_string(), "cannot write second");
        assert_eq!(fs::read(&path).unwrap(), b"old");
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    }

    #[test]
    fn a_replaced_file_keeps_its_permissions() {
        use std::os::unix::fs::PermissionsExt;
        let file = tempfile::NamedTempFile::new().unwrap();
        for mode in [0o600, 0o664, 0o755] {
            fs::set_permissions(&file, fs::Permissions::from_mode(mode)).unwrap();
            Pending::new(file.path()).unwrap().finish(b"new").unwrap();
            assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, mode);
        }
    }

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
