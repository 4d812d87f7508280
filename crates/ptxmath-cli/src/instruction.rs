//! The instruction and architecture that a command is about.

use anyhow::ensure;
use ptxmath::{ArchId, Evaluator, Evidence, Instruction};

use crate::output::note;

#[derive(clap::Args)]
pub(crate) struct Choice {
    /// The instruction in PTX's spelling, such as ex2.approx.ftz.f32; see `ptxmath list`.
    instruction: String,
    /// The GPU to emulate.
    #[arg(long, default_value_t = ptxmath::DEFAULT_ARCH)]
    pub(crate) arch: ArchId,
}

/// Whether a name starts as a tensor-core instruction's does.
pub(crate) fn is_tensor_core(name: &str) -> bool {
    let opcode =
        name.split('.').next().unwrap_or(name).trim_matches(|c: char| !c.is_alphanumeric());
    ["mma", "wmma", "wgmma"].iter().any(|own| own.eq_ignore_ascii_case(opcode))
}

impl Choice {
    /// Says on stderr when nobody has checked these results on such a GPU.
    pub(crate) fn resolve(&self) -> anyhow::Result<(Instruction, Evaluator)> {
        ensure!(
            !is_tensor_core(&self.instruction),
            "a tensor-core instruction takes matrices; use `ptxmath matmul a.npy b.npy --instruction NAME`"
        );
        let instruction: Instruction = self.instruction.parse()?;
        let evaluator = instruction.on(self.arch)?;
        if instruction.evidence(self.arch) == Evidence::Assumed {
            note!("note: {instruction} on {} is assumed, not measured", self.arch);
        }
        Ok((instruction, evaluator))
    }
}
