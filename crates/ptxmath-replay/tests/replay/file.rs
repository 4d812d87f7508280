//! A capture taken apart, as its author could change it.

use std::collections::BTreeMap;
use std::io::{Cursor, Read, Write};

use ptxmath_replay::{Capture, Digest, Error, Options, Report};
use serde_json::{Value, json};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

/// From an H200, by `capture_tiny.py`.
pub(crate) const TINY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/tiny.ptxcap");

#[derive(Clone)]
pub(crate) struct File {
    pub(crate) manifest: Value,
    pub(crate) blobs: BTreeMap<String, Vec<u8>>,
}

impl File {
    pub(crate) fn tiny() -> Self {
        let mut zip = ZipArchive::new(std::fs::File::open(TINY).unwrap()).unwrap();
        let mut blobs = BTreeMap::new();
        for index in 0..zip.len() {
            let (mut member, mut bytes) = (zip.by_index(index).unwrap(), Vec::new());
            member.read_to_end(&mut bytes).unwrap();
            blobs.insert(member.name().unwrap().trim_start_matches("blobs/").to_owned(), bytes);
        }
        Self {
            manifest: serde_json::from_slice(&blobs.remove("capture.json").unwrap()).unwrap(),
            blobs,
        }
    }

    pub(crate) fn empty() -> Self {
        let manifest = json!({
            "version": 1, "arch": "sm_90", "environment": {}, "kernels": [], "buffers": [],
            "weights": [], "inputs": [], "constants": [], "steps": [], "outputs": [],
        });
        Self { manifest, blobs: BTreeMap::new() }
    }

    /// Returns its place in the list.
    pub(crate) fn push(&mut self, list: &str, item: Value) -> usize {
        let list = self.manifest[list].as_array_mut().unwrap();
        list.push(item);
        list.len() - 1
    }

    pub(crate) fn store(&mut self, bytes: &[u8]) -> Digest {
        let digest = Digest::of(bytes);
        self.blobs.insert(digest.to_string(), bytes.to_vec());
        digest
    }

    /// The contents whose digest is that of the item at this JSON pointer.
    pub(crate) fn blob(&self, item: &str) -> Vec<u8> {
        self.blobs[self.manifest.pointer(item).unwrap()["sha256"].as_str().unwrap()].clone()
    }

    /// Changes them, and their digest too, so that the file is not merely damaged.
    pub(crate) fn forge(&mut self, item: &str, change: impl FnOnce(&mut [u8])) {
        let mut bytes = self.blob(item);
        change(&mut bytes);
        self.manifest.pointer_mut(item).unwrap()["sha256"] = json!(self.store(&bytes));
    }

    /// A dense tensor in a buffer of its own, which lives from the first step on.
    pub(crate) fn tensor(&mut self, dtype: &str, shape: &[usize]) -> Value {
        let width = ptxmath_replay::DType::named(dtype).unwrap().bytes();
        let bytes = width * shape.iter().product::<usize>();
        let buffer = self.push("buffers", json!({"bytes": bytes, "life": [0, 0]}));
        let strides: Vec<usize> =
            (1..=shape.len()).map(|at| shape[at..].iter().product()).collect();
        json!({"buffer": buffer, "offset": 0, "dtype": dtype, "shape": shape, "strides": strides})
    }

    pub(crate) fn input(
        &mut self,
        name: &str,
        dtype: &str,
        shape: &[usize],
        bytes: &[u8],
    ) -> Value {
        let (tensor, sha256) = (self.tensor(dtype, shape), self.store(bytes));
        self.push("inputs", json!({"name": name, "tensor": tensor, "sha256": sha256}));
        tensor
    }

    /// Adds a step that leaves these bytes in the buffers of these tensors.
    pub(crate) fn step(&mut self, op: Value, wrote: &[(&Value, &[u8])]) {
        let written = |(tensor, bytes): &(&Value, &[u8])| json!({"buffer": tensor["buffer"], "sha256": Digest::of(bytes)});
        let wrote: Vec<Value> = wrote.iter().map(written).collect();
        let step = self.push("steps", json!({"op": op, "wrote": wrote}));
        for buffer in self.manifest["buffers"].as_array_mut().unwrap() {
            buffer["life"][1] = json!(step + 1);
        }
    }

    pub(crate) fn output(&mut self, name: &str, tensor: &Value, bytes: &[u8]) {
        let before = self.manifest["steps"].as_array().unwrap().len();
        let sha256 = Digest::of(bytes);
        self.push(
            "outputs",
            json!({"name": name, "tensor": tensor, "sha256": sha256, "before": before}),
        );
    }

    pub(crate) fn bytes(&self) -> Vec<u8> {
        let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
        let stored = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
        let blobs = self.blobs.iter().map(|(name, bytes)| (format!("blobs/{name}"), &bytes[..]));
        let manifest = self.manifest.to_string();
        for (name, bytes) in blobs.chain([("capture.json".to_owned(), manifest.as_bytes())]) {
            zip.start_file(name, stored).unwrap();
            zip.write_all(bytes).unwrap();
        }
        zip.finish().unwrap().into_inner()
    }

    pub(crate) fn open(&self) -> Result<Capture, Error> {
        Capture::from_bytes(self.bytes())
    }

    pub(crate) fn replay(&self, options: Options<'_>) -> Result<Report, Error> {
        self.open()?.replay(&options)
    }
}

#[track_caller]
pub(crate) fn assert_error<T: std::fmt::Debug>(result: Result<T, Error>, message: &str) {
    let error = result.unwrap_err().to_string();
    assert!(error.contains(message), "`{error}` lacks `{message}`");
}

pub(crate) fn bytes<T: bytemuck::Pod>(values: &[T]) -> Vec<u8> {
    bytemuck::cast_slice(values).to_vec()
}
