//! An open `.ptxcap` file.

use std::collections::HashSet;
use std::fmt;
use std::fs::File;
use std::io::{self, BufReader, Cursor};
use std::path::Path;

use crate::archive::{Archive, Source};
use crate::error::ensure;
use crate::limits::MAX_UNPACKED_EXCESS_BYTES;
use crate::manifest::{Kernel, Manifest, Operation, Step};
use crate::{
    Digest, Error, Listing, NamedTensor, Options, Report, StepSummary, listing, run, validate,
};

/// A capture whose every part is there, unaltered, and within the format's rules.
pub struct Capture {
    pub(crate) archive: Archive,
    pub(crate) manifest: Manifest,
    pub(crate) digest: Digest,
}

impl Capture {
    /// Opens and checks a file. Nothing in it runs yet.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let file =
            open_plain(path).map_err(|reason| Error::Read { path: path.to_owned(), reason })?;
        Self::new(Box::new(BufReader::new(file)))
    }

    /// As [`open`](Self::open), for a file that is in memory.
    pub fn from_bytes(file: Vec<u8>) -> Result<Self, Error> {
        Self::new(Box::new(Cursor::new(file)))
    }

    fn new(source: Box<dyn Source>) -> Result<Self, Error> {
        let archive = Archive::new(source)?;
        let json = archive.manifest()?;
        let manifest = Manifest::parse(&json)?;
        validate::manifest(&manifest)?;

        let kernels = manifest.kernels.iter().map(|k| (k.name.as_str(), k.sha256, k.bytes));
        let mut seen = HashSet::new();
        let blobs: Vec<_> = (kernels.chain(manifest.stored_tensors()))
            .filter(|&(_, digest, bytes)| seen.insert((digest, bytes)))
            .collect();
        let unpacked = blobs.iter().fold(0u64, |sum, blob| sum.saturating_add(blob.2 as u64));
        ensure!(
            unpacked <= archive.bytes + MAX_UNPACKED_EXCESS_BYTES,
            TooLarge,
            "it unpacks to {unpacked} bytes, over {MAX_UNPACKED_EXCESS_BYTES} more than its size"
        );
        for (name, digest, bytes) in blobs {
            archive.verify(&format!("`{name}`"), digest, bytes)?;
        }
        Ok(Self { archive, manifest, digest: Digest::of(&json) })
    }

    /// Its named tensors, and what it says of the machine.
    pub fn listing(&self) -> Listing {
        Listing::of(self)
    }

    /// Its steps, in the order in which they ran.
    pub fn steps(&self) -> impl ExactSizeIterator<Item = StepSummary> {
        listing::steps(&self.manifest)
    }

    /// The input of this name, or an error that lists those it has.
    pub fn input(&self, name: &str) -> Result<NamedTensor, Error> {
        let inputs = &self.manifest.inputs;
        let index = find("input", name, inputs.iter().map(|input| &input.name))?;
        Ok(NamedTensor::of(&inputs[index]))
    }

    /// The PTX that a step launches, as the capture's author wrote it.
    pub fn ptx(&self, step: usize) -> Result<String, Error> {
        match &self.step(step)?.op {
            Operation::Launch(launch) => self.text_of(&self.manifest.kernels[launch.kernel]),
            other => Err(Error::Options(format!("step {step} is no launch: `{}`", other.kind()))),
        }
    }

    /// Recomputes every step from the weights and inputs, until the first bit that differs.
    pub fn replay(&self, options: &Options<'_>) -> Result<Report, Error> {
        run::replay(self, options)
    }

    pub(crate) fn step(&self, step: usize) -> Result<&Step, Error> {
        let last = self.manifest.steps.len() - 1;
        let none = || Error::Options(format!("there is no step {step}: they run from 0 to {last}"));
        self.manifest.steps.get(step).ok_or_else(none)
    }

    pub(crate) fn text_of(&self, kernel: &Kernel) -> Result<String, Error> {
        let part = format!("`{}`", kernel.name);
        String::from_utf8(self.archive.read(&part, kernel.sha256, kernel.bytes)?)
            .map_err(|_| Error::Invalid(format!("the PTX of {part} is not UTF-8")))
    }
}

/// Opening a pipe could wait for ever.
pub(crate) fn open_plain(path: &Path) -> io::Result<File> {
    match path.metadata()?.is_file() {
        true => File::open(path),
        false => Err(io::Error::other("it is not a plain file")),
    }
}

/// The place of `name` among `names`.
pub(crate) fn find<'a>(
    kind: &str,
    name: &str,
    names: impl Iterator<Item = &'a String> + Clone,
) -> Result<usize, Error> {
    names.clone().position(|known| known == name).ok_or_else(|| {
        let known = some_of(names.map(|known| format!("`{known}`")));
        Error::Options(format!("the capture has no {kind} `{name}`; it has {known}"))
    })
}

/// The first few, with commas between, and how many more there are.
pub(crate) fn some_of(mut items: impl Iterator<Item = String>) -> String {
    let shown = items.by_ref().take(5).collect::<Vec<_>>().join(", ");
    match items.count() {
        _ if shown.is_empty() => "none".to_owned(),
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

impl fmt::Debug for Capture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Capture").field(&self.digest).finish()
    }
}
