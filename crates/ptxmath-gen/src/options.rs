use ptxmath_arch::ArchId;

/// How NVRTC compiles. [`Options::new`] gives nvcc's defaults.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options {
    /// The PTX's `.target`.
    pub arch: ArchId,
    /// Approximate float division, square root and transcendentals. Implies `ftz`.
    pub fast_math: bool,
    /// Flush float subnormals to zero.
    pub ftz: bool,
    /// Let a multiply and an add fuse.
    pub fmad: bool,
    /// Further NVRTC flags, one to an item: `-lineinfo`, `-DN=4`, `-I/some/folder`.
    pub extra_flags: Vec<String>,
}

impl Options {
    /// Accurate math with fused multiply-adds.
    pub fn new(arch: ArchId) -> Self {
        Options { arch, fast_math: false, ftz: false, fmad: true, extra_flags: Vec::new() }
    }

    /// These options as NVRTC takes them.
    pub(crate) fn flags(&self) -> Vec<String> {
        let switches = [
            (self.fast_math, "--use_fast_math"),
            (self.ftz, "--ftz=true"),
            (!self.fmad, "--fmad=false"),
        ];
        let mut flags = vec![format!("--gpu-architecture={}", self.arch.virtual_name())];
        flags.extend(switches.iter().filter(|(on, _)| *on).map(|(_, flag)| flag.to_string()));
        flags.extend_from_slice(&self.extra_flags);
        flags
    }
}
