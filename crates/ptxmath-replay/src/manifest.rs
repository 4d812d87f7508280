//! `capture.json`, field for field. `docs/capture-format.md` says what each means.

use std::collections::BTreeMap;

use ptxmath_arch::ArchId;
use serde::Deserialize;

use crate::error::ensure;
use crate::tensor::View;
use crate::{Digest, Error};

const VERSION: u64 = 1;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Manifest {
    pub(crate) version: u64,
    pub(crate) arch: ArchId,
    pub(crate) environment: BTreeMap<String, String>,
    pub(crate) kernels: Vec<Kernel>,
    pub(crate) buffers: Vec<Buffer>,
    pub(crate) weights: Vec<Weight>,
    pub(crate) inputs: Vec<Stored>,
    pub(crate) constants: Vec<Stored>,
    pub(crate) steps: Vec<Step>,
    pub(crate) outputs: Vec<Output>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Kernel {
    pub(crate) name: String,
    pub(crate) sha256: Digest,
    pub(crate) bytes: usize,
    pub(crate) fmad: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Buffer {
    pub(crate) bytes: usize,
    /// The first and the last step during which it exists.
    pub(crate) life: [usize; 2],
    /// The GPU's, where a pointer to it was stored in memory.
    pub(crate) address: Option<u64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Weight {
    /// Several, if it is tied.
    pub(crate) names: Vec<String>,
    pub(crate) tensor: View,
    pub(crate) sha256: Digest,
    pub(crate) embedded: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Stored {
    pub(crate) name: String,
    pub(crate) tensor: View,
    pub(crate) sha256: Digest,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Output {
    pub(crate) name: String,
    pub(crate) tensor: View,
    pub(crate) sha256: Digest,
    /// It is taken before this step, which may be one past the last.
    pub(crate) before: usize,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Step {
    pub(crate) op: Operation,
    /// Each buffer whose bytes the step changed.
    pub(crate) wrote: Vec<Written>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Written {
    pub(crate) buffer: usize,
    pub(crate) sha256: Digest,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "snake_case")]
pub(crate) enum Operation {
    Launch(Launch),
    Matmul(Box<Matmul>),
    Copy {
        parts: Vec<Part>,
    },
    Fill {
        to: View,
        element: Hex,
    },
    Read {
        name: String,
        reads: Vec<Hashed>,
    },
    /// With no `reads`, it may have read anything.
    Trusted {
        name: String,
        reads: Option<Vec<Hashed>>,
        results: Vec<Hashed>,
    },
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Launch {
    pub(crate) kernel: usize,
    pub(crate) grid: [u32; 3],
    pub(crate) block: [u32; 3],
    pub(crate) shared_bytes: u32,
    pub(crate) cluster: Option<[u32; 3]>,
    #[serde(default)]
    pub(crate) cooperative: bool,
    pub(crate) arguments: Vec<Argument>,
    /// Tensors that it finds through stored pointers.
    #[serde(default)]
    pub(crate) reaches: Vec<View>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "snake_case")]
pub(crate) enum Argument {
    Bytes(Hex),
    Pointer(View),
    Scratch(usize),
    TensorMap(Box<TensorMap>),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct TensorMap {
    pub(crate) tensor: View,
    /// A `CUtensorMapDataType`.
    pub(crate) element: usize,
    pub(crate) sizes: Vec<u64>,
    pub(crate) strides: Vec<u64>,
    pub(crate) box_sizes: Vec<u32>,
    pub(crate) swizzle_bytes: u32,
    pub(crate) nan_fill: bool,
}

/// Each tensor has three axes, of which the first counts the products.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Matmul {
    pub(crate) a: View,
    pub(crate) b: View,
    pub(crate) bias: Option<View>,
    pub(crate) to: View,
    pub(crate) instruction: String,
    pub(crate) split_k_depth: Option<usize>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Part {
    pub(crate) from: View,
    pub(crate) to: View,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Hashed {
    pub(crate) tensor: View,
    pub(crate) sha256: Digest,
}

#[derive(Deserialize)]
pub(crate) struct Hex(#[serde(with = "hex")] pub(crate) Vec<u8>);

impl Manifest {
    pub(crate) fn parse(json: &[u8]) -> Result<Self, Error> {
        #[derive(Deserialize)]
        struct AnyVersion {
            version: u64,
        }
        let invalid = |error| Error::Invalid(format!("in capture.json, {error}"));
        let AnyVersion { version } = serde_json::from_slice(json).map_err(invalid)?;
        ensure!(
            version == VERSION,
            Invalid,
            "its format is version {version}, and this release of ptxmath reads version {VERSION}"
        );
        serde_json::from_slice(json).map_err(invalid)
    }

    /// The digest and the size of everything that the archive must hold, apart from PTX.
    pub(crate) fn stored_tensors(&self) -> impl Iterator<Item = (&str, Digest, usize)> {
        let embedded = self.weights.iter().filter(|weight| weight.embedded);
        let weights = embedded.map(|weight| (&weight.names[0], weight.sha256, &weight.tensor));
        let given = self.inputs.iter().chain(&self.constants);
        let given = given.map(|given| (&given.name, given.sha256, &given.tensor));
        let trusted = self.steps.iter().filter_map(|step| match &step.op {
            Operation::Trusted { name, results, .. } => {
                Some(results.iter().map(move |result| (name, result.sha256, &result.tensor)))
            }
            _ => None,
        });
        (weights.chain(given).chain(trusted.flatten()))
            .map(|(name, digest, tensor)| (name.as_str(), digest, tensor.bytes()))
    }

    /// A kernel's or an operator's name, or else the kind of the step.
    pub(crate) fn name_of<'a>(&'a self, step: &'a Step) -> &'a str {
        match &step.op {
            Operation::Launch(launch) => &self.kernels[launch.kernel].name,
            Operation::Read { name, .. } | Operation::Trusted { name, .. } => name,
            other => other.kind(),
        }
    }
}

impl Launch {
    pub(crate) fn tensors(&self) -> impl Iterator<Item = &View> {
        let arguments = self.arguments.iter().filter_map(|argument| match argument {
            Argument::Pointer(tensor) => Some(tensor),
            Argument::TensorMap(map) => Some(&map.tensor),
            Argument::Bytes(_) | Argument::Scratch(_) => None,
        });
        arguments.chain(&self.reaches)
    }
}

impl Operation {
    pub(crate) fn kind(&self) -> &'static str {
        match self {
            Self::Launch(_) => "launch",
            Self::Matmul(_) => "matmul",
            Self::Copy { .. } => "copy",
            Self::Fill { .. } => "fill",
            Self::Read { .. } => "read",
            Self::Trusted { .. } => "trusted",
        }
    }

    /// All that it can touch, in the order by which users number them.
    pub(crate) fn tensors(&self) -> Vec<&View> {
        match self {
            Self::Launch(launch) => launch.tensors().collect(),
            Self::Matmul(product) => [&product.a, &product.b]
                .into_iter()
                .chain(&product.bias)
                .chain([&product.to])
                .collect(),
            Self::Copy { parts } => parts.iter().flat_map(|part| [&part.from, &part.to]).collect(),
            Self::Fill { to, .. } => vec![to],
            Self::Read { reads, .. } => reads.iter().map(|read| &read.tensor).collect(),
            Self::Trusted { reads, results, .. } => {
                reads.iter().flatten().chain(results).map(|hashed| &hashed.tensor).collect()
            }
        }
    }
}
