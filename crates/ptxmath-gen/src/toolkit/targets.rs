//! Which release generates which architecture.

use ptxmath_arch::{ArchId, CudaVersion};

use super::OLDEST;
use crate::Error;

/// What the tables do not know, a newer release or GPU, is left for NVRTC to judge.
pub(super) fn check(version: CudaVersion, arch: ArchId) -> Result<(), Error> {
    let reason = match arch.toolkits() {
        Some(able) if able.contains(version) => return Ok(()),
        Some(able) => {
            let nearest = able.last.filter(|&last| last < version).unwrap_or(able.first);
            format!("this is CUDA {version}, and CUDA {nearest} can")
        }
        None if arch.number() < 35 => format!(
            "NVIDIA dropped it before CUDA {OLDEST}, the oldest supported toolkit, \
             whose oldest target is sm_35"
        ),
        None if version.newest_ptx_version().is_none() => return Ok(()),
        None => format!("neither CUDA {version} nor any other known release has such a target"),
    };
    Err(Error::Target { arch, reason })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(version: &str, arch: &str) -> String {
        check(version.parse().unwrap(), arch.parse().unwrap()).unwrap_err().to_string()
    }

    #[test]
    fn a_refusal_names_a_release_that_can() {
        assert!(refusal("13.0", "sm_50").ends_with("CUDA 12.9 can"));
        assert!(refusal("12.6", "sm_35").ends_with("CUDA 11.8 can"));
        assert!(refusal("12.8", "sm_100f").ends_with("CUDA 12.9 can"));
        assert!(refusal("11.8", "sm_90a").ends_with("CUDA 12.0 can"));
    }

    #[test]
    fn a_refusal_says_when_none_can() {
        assert!(refusal("11.8", "sm_20").contains("dropped"));
        assert!(refusal("11.8", "sm_30").contains("dropped"));
        assert!(refusal("13.0", "sm_91").contains("nor any other"));
    }

    #[test]
    fn a_future_release_judges_future_targets() {
        check(CudaVersion::new(19, 0), ArchId::plain(190)).unwrap();
    }
}
