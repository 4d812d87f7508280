//! What a capture holds, for people and their programs.

use std::collections::{BTreeMap, HashMap, HashSet};

use ptxmath_arch::ArchId;
use serde::Serialize;

use crate::manifest::{Argument, Launch, Manifest, Operation, Output, Stored, TensorMap};
use crate::tensor::View;
use crate::{Capture, DType, Digest};

/// A capture's named tensors, as its author states them. Every name is printable.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Listing {
    /// The version of its format.
    pub version: u64,
    /// The digest of `capture.json`, which holds the digest of every other part.
    pub capture: Digest,
    /// The architecture whose arithmetic a replay uses.
    pub arch: ArchId,
    /// The GPU and the versions. Nothing checks them.
    pub environment: BTreeMap<String, String>,
    /// A tied weight is here once, under its first name.
    pub weights: Vec<NamedTensor>,
    /// What the run was given.
    pub inputs: Vec<NamedTensor>,
    /// Whatever else existed beforehand, or came from the host.
    pub constants: Vec<NamedTensor>,
    /// What the run is said to have given.
    pub outputs: Vec<NamedTensor>,
}

/// A weight, an input, a constant or an output.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct NamedTensor {
    /// What the capture calls it.
    pub name: String,
    /// The type of its elements.
    pub dtype: DType,
    /// The length of each axis.
    pub shape: Vec<usize>,
    /// Of its elements in row-major order.
    pub sha256: Digest,
    /// The number of the buffer in which it lies.
    pub buffer: usize,
    /// Where in the buffer it starts, in bytes.
    pub offset: usize,
    /// Along each axis, in elements.
    pub strides: Vec<usize>,
    /// For an output, the step just before which it is taken.
    pub before: Option<usize>,
}

/// One step.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct StepSummary {
    /// `launch`, `matmul`, `copy`, `fill`, `read` or `trusted`.
    pub kind: &'static str,
    /// The kernel, the instruction or the operator, or else the kind.
    pub name: String,
    /// Its sizes and arguments, for people to read. `#2` stands for its tensor number 2.
    pub detail: String,
    /// What it can touch, as [`Selection::Step`](crate::Selection::Step) numbers them.
    pub tensors: Vec<StepTensor>,
}

/// A tensor that a step is given.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct StepTensor {
    /// The number of the buffer in which it lies.
    pub buffer: usize,
    /// The weight, input or constant with which that buffer began.
    pub origin: Option<String>,
    /// The type of its elements.
    pub dtype: DType,
    /// The length of each axis.
    pub shape: Vec<usize>,
    /// Where in the buffer it starts, in bytes.
    pub offset: usize,
    /// Along each axis, in elements.
    pub strides: Vec<usize>,
    /// Whether the step changed that buffer.
    pub written: bool,
}

impl NamedTensor {
    fn new(name: &str, tensor: &View, sha256: Digest) -> Self {
        let View { buffer, offset, dtype, shape, strides } = tensor.clone();
        Self { name: name.to_owned(), dtype, shape, sha256, buffer, offset, strides, before: None }
    }

    pub(crate) fn output(output: &Output, sha256: Digest) -> Self {
        Self { before: Some(output.before), ..Self::new(&output.name, &output.tensor, sha256) }
    }

    pub(crate) fn of(stored: &Stored) -> Self {
        Self::new(&stored.name, &stored.tensor, stored.sha256)
    }
}

/// For each buffer that begins with named tensors, the name that says most.
fn origins(manifest: &Manifest) -> HashMap<usize, &String> {
    let stored = manifest.constants.iter().chain(&manifest.inputs);
    let weights = manifest.weights.iter().map(|weight| (weight.tensor.buffer, &weight.names[0]));
    stored.map(|stored| (stored.tensor.buffer, &stored.name)).chain(weights).collect()
}

impl Listing {
    pub(crate) fn of(capture: &Capture) -> Self {
        let manifest = &capture.manifest;
        let weights = manifest.weights.iter();
        let outputs = manifest.outputs.iter();
        Self {
            version: manifest.version,
            capture: capture.digest,
            arch: manifest.arch,
            environment: manifest.environment.clone(),
            weights: weights.map(|w| NamedTensor::new(&w.names[0], &w.tensor, w.sha256)).collect(),
            inputs: manifest.inputs.iter().map(NamedTensor::of).collect(),
            constants: manifest.constants.iter().map(NamedTensor::of).collect(),
            outputs: outputs.map(|output| NamedTensor::output(output, output.sha256)).collect(),
        }
    }
}

pub(crate) fn steps(manifest: &Manifest) -> impl ExactSizeIterator<Item = StepSummary> {
    let origins = origins(manifest);
    manifest.steps.iter().map(move |step| {
        let written: HashSet<usize> = step.wrote.iter().map(|w| w.buffer).collect();
        let describe = |tensor: &View| StepTensor {
            buffer: tensor.buffer,
            origin: origins.get(&tensor.buffer).map(|&name| name.clone()),
            dtype: tensor.dtype,
            shape: tensor.shape.clone(),
            offset: tensor.offset,
            strides: tensor.strides.clone(),
            written: written.contains(&tensor.buffer),
        };
        let name = match &step.op {
            Operation::Matmul(product) => &product.instruction,
            _ => manifest.name_of(step),
        };
        let tensors = step.op.tensors().into_iter().map(describe).collect();
        StepSummary {
            kind: step.op.kind(),
            name: name.to_owned(),
            detail: detail(&step.op),
            tensors,
        }
    })
}

fn detail(operation: &Operation) -> String {
    match operation {
        Operation::Launch(launch) => launch_detail(launch),
        Operation::Matmul(product) => {
            product.split_k_depth.map_or_else(String::new, |depth| format!("K split every {depth}"))
        }
        Operation::Fill { element, .. } => format!("with {}", number(&element.0)),
        Operation::Trusted { reads: None, .. } => "may have read anything".to_owned(),
        Operation::Copy { .. } | Operation::Read { .. } | Operation::Trusted { .. } => {
            String::new()
        }
    }
}

fn launch_detail(launch: &Launch) -> String {
    let Launch { grid, block, shared_bytes, .. } = launch;
    let mut tensors = (0usize..).map(|number| format!("#{number}"));
    let mut tensor = || tensors.next().unwrap_or_default();
    let arguments = launch.arguments.iter().map(|argument| match argument {
        Argument::Bytes(bytes) => number(&bytes.0),
        Argument::Pointer(_) => tensor(),
        Argument::Scratch(bytes) => format!("scratch of {bytes}"),
        Argument::TensorMap(map) => {
            let TensorMap { sizes, strides, box_sizes, .. } = &**map;
            format!("map of {} {sizes:?} by {strides:?} in boxes of {box_sizes:?}", tensor())
        }
    });
    let arguments = arguments.collect::<Vec<_>>().join(", ");
    let cluster = launch.cluster.map_or_else(String::new, |size| format!(", cluster {size:?}"));
    format!("grid {grid:?}, block {block:?}{cluster}, {shared_bytes} bytes shared: ({arguments})")
}

/// Little-endian bytes, in hex.
fn number(bytes: &[u8]) -> String {
    let digits = hex::encode(bytes.iter().rev().copied().collect::<Vec<_>>());
    format!("0x{:0>1}", digits.trim_start_matches('0'))
}
