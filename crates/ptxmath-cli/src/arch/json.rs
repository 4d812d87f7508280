//! What `ptxmath arch --json` prints.

use ptxmath_arch::{
    ArchId, Code, ComputeCapability, CudaVersion, Incompatible, Limits, PtxVersion, Target,
};
use serde::Serialize;

#[derive(Serialize)]
pub(super) struct Entry {
    arch: ArchId,
    compute_capability: ComputeCapability,
    min_ptx_version: Option<PtxVersion>,
    cuda_arch: u32,
    generation: Option<&'static str>,
    real: bool,
    r#virtual: bool,
    lto: bool,
    built_from: String,
    first_toolkit: Option<CudaVersion>,
    last_toolkit: Option<CudaVersion>,
    limits: Option<Limits>,
    #[serde(flatten)]
    verdict: Option<Verdict>,
}

#[derive(Serialize)]
struct Verdict {
    runs: bool,
    reason: Option<String>,
}

impl Entry {
    pub(super) fn new(target: Target, verdict: Option<Result<Code, Incompatible>>) -> Self {
        let arch = target.arch;
        Self {
            arch,
            compute_capability: arch.compute_capability(),
            min_ptx_version: arch.min_ptx_version(),
            cuda_arch: arch.cuda_arch(),
            generation: arch.generation(),
            real: target.cubin,
            r#virtual: target.ptx,
            lto: target.lto,
            built_from: target.built_from.virtual_name().to_string(),
            first_toolkit: arch.toolkits().map(|toolkits| toolkits.first),
            last_toolkit: arch.toolkits().and_then(|toolkits| toolkits.last),
            limits: arch.limits(),
            verdict: verdict.map(|verdict| Verdict {
                runs: verdict.is_ok(),
                reason: verdict.err().map(|reason| reason.to_string()),
            }),
        }
    }
}
