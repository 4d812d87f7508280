//! The caller's safetensors files. A capture supplies names to look up in them, and never a path.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use safetensors::tensor::{Metadata, TensorInfo};

use crate::capture::open_plain;
use crate::error::ensure;
use crate::limits::MAX_WEIGHTS_HEADER_BYTES;
use crate::tensor::{View, zeros};
use crate::{DType, Error};

/// Where one tensor lies.
pub(crate) struct Entry {
    path: PathBuf,
    data_start: u64,
    info: TensorInfo,
}

fn unreadable(path: &Path) -> impl FnOnce(io::Error) -> Error {
    |reason| Error::Read { path: path.to_owned(), reason }
}

/// The tensors of these files, and of the safetensors files in these folders.
pub(crate) fn index(paths: &[PathBuf]) -> Result<BTreeMap<String, Entry>, Error> {
    let mut entries = BTreeMap::new();
    for path in paths {
        for path in files(path).map_err(unreadable(path))? {
            let (data_start, metadata) = header(&path).map_err(unreadable(&path))?;
            for (name, info) in metadata.tensors() {
                let entry = Entry { path: path.clone(), data_start, info: info.clone() };
                if let Some(Entry { path: other, .. }) = entries.insert(name.clone(), entry) {
                    let (other, path) = (other.display(), path.display());
                    return Err(Error::Options(format!("`{name}` is in both {other} and {path}")));
                }
            }
        }
    }
    Ok(entries)
}

fn files(path: &Path) -> io::Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut files =
        fs::read_dir(path)?.map(|file| Ok(file?.path())).collect::<io::Result<Vec<_>>>()?;
    // macOS leaves a `._model.safetensors` beside each file that it copies.
    let is_hidden = |name: &OsStr| name.as_encoded_bytes().starts_with(b".");
    files.retain(|file| {
        file.extension().is_some_and(|end| end.eq_ignore_ascii_case("safetensors"))
            && !file.file_name().is_some_and(is_hidden)
    });
    files.sort();
    if files.is_empty() {
        Err(io::Error::other("it holds no .safetensors file"))
    } else {
        Ok(files)
    }
}

fn header(path: &Path) -> io::Result<(u64, Metadata)> {
    let (mut file, mut length) = (open_plain(path)?, [0; 8]);
    let size = file.metadata()?.len();
    let length = file.read_exact(&mut length).map_or(u64::MAX, |()| u64::from_le_bytes(length));
    if length > MAX_WEIGHTS_HEADER_BYTES {
        return Err(io::Error::other(
            "it is not a safetensors file; for shards, name their folder",
        ));
    }
    let metadata: Metadata = serde_json::from_reader(io::BufReader::new(file.take(length)))
        .map_err(|error| io::Error::other(format!("its safetensors header is damaged: {error}")))?;
    let needed = (8 + length).saturating_add(metadata.data_len() as u64);
    if needed != size {
        return Err(io::Error::other(format!("it has {size} bytes, and its header says {needed}")));
    }
    Ok((8 + length, metadata))
}

impl Entry {
    /// Refuses another type or shape than the capture's.
    pub(crate) fn check(&self, name: &str, wanted: &View) -> Result<(), Error> {
        let (dtype, shape) = (DType::of_safetensors(self.info.dtype), &self.info.shape);
        ensure!(
            dtype == Some(wanted.dtype) && *shape == wanted.shape,
            Options,
            "weight `{name}` is {} {shape:?} in {}, and the capture needs {wanted}",
            dtype.map_or_else(|| self.info.dtype.to_string(), |dtype| dtype.to_string()),
            self.path.display()
        );
        Ok(())
    }

    pub(crate) fn read(&self) -> Result<Vec<u8>, Error> {
        let (start, end) = self.info.data_offsets;
        let mut bytes = zeros(end - start)?;
        let mut read = || {
            let mut file = File::open(&self.path)?;
            file.seek(SeekFrom::Start(self.data_start + start as u64))?;
            file.read_exact(&mut bytes)
        };
        read().map_err(unreadable(&self.path))?;
        Ok(bytes)
    }
}
