//! The zip file around a capture. A member is only ever asked for by a name that we make.

use std::io::{self, Read, Seek, SeekFrom};
use std::sync::{Mutex, PoisonError};

use sha2::{Digest as _, Sha256};
use zip::ZipArchive;
use zip::read::{ArchiveOffset, Config};

use crate::error::ensure;
use crate::limits::MAX_MANIFEST_BYTES;
use crate::tensor::zeros;
use crate::{Digest, Error};

const MANIFEST: &str = "capture.json";
/// The record that ends a zip file with no comment.
const END_BYTES: u64 = 22;

pub(crate) trait Source: Read + Seek + Send {}
impl<T: Read + Seek + Send> Source for T {}

pub(crate) struct Archive {
    zip: Mutex<ZipArchive<Box<dyn Source>>>,
    /// The size of the file.
    pub(crate) bytes: u64,
}

fn damaged(part: &str, error: impl ToString) -> Error {
    Error::Invalid(format!("{part} is damaged or missing: {}", error.to_string()))
}

impl Archive {
    pub(crate) fn new(mut source: Box<dyn Source>) -> Result<Self, Error> {
        let bytes = source.seek(SeekFrom::End(0)).map_err(|error| damaged("the file", error))?;
        let mut has = |signature: &[u8; 4], at: u64| {
            let mut found = [0; 4];
            let read = source.seek(SeekFrom::Start(at)).and_then(|_| source.read_exact(&mut found));
            read.is_ok() && found == *signature
        };
        // Without these two, the library would search the whole of a large file for its end.
        ensure!(has(b"PK\x03\x04", 0), Invalid, "it does not begin as a .ptxcap file does");
        let is_whole = has(b"PK\x05\x06", bytes.saturating_sub(END_BYTES));
        ensure!(is_whole, Invalid, "it is cut short, or has something after its end");
        let config = Config { archive_offset: ArchiveOffset::Known(0) };
        let zip = ZipArchive::with_config(config, source);
        Ok(Self { zip: Mutex::new(zip.map_err(|error| damaged("its index", error))?), bytes })
    }

    pub(crate) fn manifest(&self) -> Result<Vec<u8>, Error> {
        self.member(MANIFEST, MANIFEST, |bytes, member| {
            ensure!(
                bytes <= MAX_MANIFEST_BYTES,
                TooLarge,
                "{MANIFEST} has {bytes} bytes, over {MAX_MANIFEST_BYTES}"
            );
            let mut json = Vec::new();
            // Reading to the end is what checks the CRC.
            member.take(bytes + 1).read_to_end(&mut json).map_err(|e| damaged(MANIFEST, e))?;
            ensure!(json.len() as u64 == bytes, Invalid, "{MANIFEST} is not of its stated size");
            Ok(json)
        })
    }

    /// Checks that the contents with this digest are there, which messages call `part`.
    pub(crate) fn verify(&self, part: &str, digest: Digest, bytes: usize) -> Result<(), Error> {
        self.blob(part, digest, bytes, |member| {
            let mut hasher = Sha256::new();
            io::copy(&mut member.take(bytes as u64), &mut hasher)?;
            Ok(Digest(hasher.finalize().into()))
        })
    }

    /// As [`verify`](Self::verify), and returns them.
    pub(crate) fn read(&self, part: &str, digest: Digest, bytes: usize) -> Result<Vec<u8>, Error> {
        let mut contents = zeros(bytes)?;
        self.blob(part, digest, bytes, |member| {
            member.read_exact(&mut contents).map(|()| Digest::of(&contents))
        })?;
        Ok(contents)
    }

    fn blob(
        &self,
        part: &str,
        digest: Digest,
        bytes: usize,
        hash: impl FnOnce(&mut dyn Read) -> io::Result<Digest>,
    ) -> Result<(), Error> {
        self.member(part, &format!("blobs/{digest}"), |size, member| {
            ensure!(size == bytes as u64, Invalid, "{part} has {size} bytes, and needs {bytes}");
            let found = hash(member).map_err(|error| damaged(part, error))?;
            ensure!(found == digest, Invalid, "{part} is damaged: it does not match its digest");
            Ok(())
        })
    }

    fn member<T>(
        &self,
        part: &str,
        name: &str,
        read: impl FnOnce(u64, &mut dyn Read) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let mut zip = self.zip.lock().unwrap_or_else(PoisonError::into_inner);
        let mut member = zip.by_name(name).map_err(|error| damaged(part, error))?;
        read(member.size(), &mut member)
    }
}
