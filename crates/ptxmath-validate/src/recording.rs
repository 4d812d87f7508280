//! The stored digests of one GPU's results. `docs/validation.md` describes the format.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use ptxmath::matrix::Mma;
use ptxmath::{ArchId, Instruction};
use ptxmath_device::DeviceInfo;
use serde::{Deserialize, Serialize};

use crate::suite::Check;
use crate::{Error, Suite, digest};

const FORMAT: &str = "ptxmath-recording";
const VERSION: u64 = 1;

const EMBEDDED: [&str; 4] = [
    include_str!("../recordings/sm_90.json"),
    include_str!("../recordings/sm_90-tensor-cores.json"),
    include_str!("../recordings/ptx-math-sqrt.json"),
    include_str!("../recordings/ptx-math-trig.json"),
];

/// Digests of what a GPU computed. It parses from JSON, and displays as where it came from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Recording {
    #[serde(flatten)]
    header: Header,
    /// By name, so that a recording with instructions of a later release still opens.
    digests: BTreeMap<String, BTreeMap<Suite, Digests>>,
    /// The same for tensor-core instructions, with one digest for each suite.
    #[serde(default)]
    tensor_cores: BTreeMap<String, BTreeMap<Suite, Digests>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Header {
    format: String,
    version: u64,
    architectures: Vec<ArchId>,
    #[serde(flatten)]
    origin: Origin,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged, expecting = "it needs either `gpu`, `driver` and `target`, or `program`")]
enum Origin {
    Gpu {
        gpu: String,
        driver: String,
        target: ArchId,
    },
    /// Another emulator, whose author compared it with these architectures.
    Program {
        program: String,
    },
}

/// One digest for each block, or their sum.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
struct Digests(Vec<u64>);

impl TryFrom<String> for Digests {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let parse = |word: &str| {
            let digest = u64::from_str_radix(word, 16).ok().filter(|_| word.len() == 16);
            digest.ok_or_else(|| format!("`{word:.20}` is not a digest of 16 hexadecimal digits"))
        };
        text.split_whitespace().map(parse).collect::<Result<_, _>>().map(Self)
    }
}

impl From<Digests> for String {
    fn from(digests: Digests) -> Self {
        digests.0.iter().map(|digest| format!("{digest:016x}")).collect::<Vec<_>>().join(" ")
    }
}

impl Recording {
    /// The longest text that is parsed. A whole exhaustive recording is under 1 MiB.
    pub const MAX_BYTES: usize = 16 << 20;

    /// The recordings that ship with this crate: Hopper, and the older architectures' differences.
    pub fn embedded() -> Vec<Self> {
        EMBEDDED.iter().map(|text| text.parse().expect("a test parses these")).collect()
    }

    /// The architectures that it speaks for. There is at least one.
    pub fn architectures(&self) -> &[ArchId] {
        &self.header.architectures
    }

    /// The recording as JSON, with a line for each instruction so that two compare well.
    pub fn to_json(&self) -> String {
        fn json(value: &impl Serialize) -> String {
            serde_json::to_string(value).expect("every key is a string")
        }
        let field = |name: &str, digests: &BTreeMap<String, _>| {
            let lines: Vec<_> =
                digests.iter().map(|(name, suites)| json(name) + ":" + &json(suites)).collect();
            format!(",\n\"{name}\":{{\n{}\n}}", lines.join(",\n"))
        };
        let mut text = json(&self.header);
        text.pop();
        text += &field("digests", &self.digests);
        if !self.tensor_cores.is_empty() {
            text += &field("tensor_cores", &self.tensor_cores);
        }
        text + "}\n"
    }

    pub(crate) fn of_gpu(device: &DeviceInfo, target: ArchId) -> Self {
        let driver = format!("CUDA {}", device.driver_cuda_version);
        let header = Header {
            format: FORMAT.to_owned(),
            version: VERSION,
            architectures: vec![device.compute_capability.to_arch_id()],
            origin: Origin::Gpu { gpu: device.name.clone(), driver, target },
        };
        Self { header, digests: BTreeMap::new(), tensor_cores: BTreeMap::new() }
    }

    pub(crate) fn is_from_gpu(&self) -> bool {
        matches!(self.header.origin, Origin::Gpu { .. })
    }

    pub(crate) fn get(&self, check: Check) -> Option<&[u64]> {
        Some(&self.digests.get(&check.instruction.to_string())?.get(&check.suite)?.0)
    }

    pub(crate) fn insert(&mut self, check: Check, digests: Vec<u64>) {
        let suites = self.digests.entry(check.instruction.to_string()).or_default();
        suites.insert(check.suite, Digests(digests));
    }

    pub(crate) fn matrix(&self, mma: Mma, suite: Suite) -> Option<u64> {
        self.tensor_cores.get(&mma.to_string())?.get(&suite)?.0.first().copied()
    }

    pub(crate) fn insert_matrix(&mut self, mma: Mma, suite: Suite, digest: u64) {
        self.tensor_cores.entry(mma.to_string()).or_default().insert(suite, Digests(vec![digest]));
    }

    /// Keeps only the sum of a check's digests.
    pub(crate) fn condense(&mut self, check: Check) {
        if let Some(digests) = self.get(check) {
            self.insert(check, vec![digest::sum(digests.iter().copied())]);
        }
    }

    /// Respells the known instructions as they display, and checks their numbers of digests.
    fn normalised(mut self) -> Result<Self, String> {
        if self.header.architectures.is_empty() {
            return Err("it names no architecture".to_owned());
        }
        for (name, suites) in std::mem::take(&mut self.digests) {
            let Ok(instruction) = name.parse::<Instruction>() else {
                self.digests.insert(name, suites);
                continue;
            };
            for (suite, Digests(digests)) in suites {
                let check = Check { instruction, suite };
                let (found, blocks) = (digests.len() as u64, check.block_count());
                if found != blocks && (found != 1 || instruction.is_approximate()) {
                    return Err(format!("{instruction} has {found} digests, not {blocks}"));
                }
                self.insert(check, digests);
            }
        }
        for (name, suites) in std::mem::take(&mut self.tensor_cores) {
            let name = name.parse::<Mma>().map_or(name, |mma| mma.listed().to_string());
            if let Some(Digests(digests)) = suites.values().find(|digests| digests.0.len() != 1) {
                return Err(format!("{name:.80} has {} digests, not 1", digests.len()));
            }
            self.tensor_cores.entry(name).or_default().extend(suites);
        }
        Ok(self)
    }
}

impl FromStr for Recording {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        /// Read first, because a later version may lay the rest out differently.
        #[derive(Deserialize)]
        #[serde(expecting = "an object")]
        struct Label {
            format: String,
            version: u64,
        }
        let bad = |error: serde_json::Error| {
            Error::BadRecording(if error.is_eof() {
                format!("it is truncated ({error})")
            } else {
                error.to_string()
            })
        };
        if text.len() > Self::MAX_BYTES {
            return Err(Error::BadRecording(format!(
                "it is longer than {} MiB",
                Self::MAX_BYTES >> 20
            )));
        }
        let text = text.trim_start_matches('\u{feff}');
        match serde_json::from_str(text).map_err(bad)? {
            Label { format, version } if format != FORMAT || version == 0 => {
                Err(Error::BadRecording(format!("its format is `{format:.40}`, version {version}")))
            }
            Label { version, .. } if version > VERSION => Err(Error::NewerRecording(version)),
            _ => serde_json::from_str::<Self>(text)
                .map_err(bad)?
                .normalised()
                .map_err(Error::BadRecording),
        }
    }
}

impl fmt::Display for Recording {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let architectures: Vec<_> = self.architectures().iter().map(ArchId::to_string).collect();
        let architectures = architectures.join(", ");
        match &self.header.origin {
            Origin::Gpu { gpu, driver, target } => {
                write!(f, "{gpu} ({architectures}; driver for {driver}; PTX for {target})")
            }
            Origin::Program { program } => write!(f, "outputs of {program} (for {architectures})"),
        }
    }
}
