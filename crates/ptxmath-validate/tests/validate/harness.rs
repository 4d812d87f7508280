//! ptxas has the last word on which instructions an architecture has.

use ptxmath::{ArchId, Instruction};
use ptxmath_arch::CudaVersion;
use ptxmath_gen::Toolkit;
use ptxmath_validate::harness_ptx;

use crate::{available_on, instructions};

pub(crate) fn toolkit(arch: ArchId) -> Toolkit {
    let release =
        if arch.number() < 75 { CudaVersion::new(12, 9) } else { CudaVersion::new(13, 0) };
    Toolkit::release(release).unwrap()
}

#[test]
fn the_harness_names_its_target_and_refuses_what_that_lacks() {
    let tanh = instructions(&["tanh.approx.f32"]);
    let ptx = harness_ptx(&tanh, "sm_120a".parse().unwrap()).unwrap();
    assert!(
        ptx.starts_with(".version 8.7\n.target sm_120a\n")
            && ptx.contains("tanh.approx.f32 %db32, %a0;")
    );
    assert!(harness_ptx(&tanh, ArchId::plain(70)).is_err());
}

#[test]
#[ignore = "needs a CUDA toolkit"]
fn needs_toolkit_each_instruction_assembles_from_its_first_architecture_and_no_earlier() {
    let architectures = [50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 89, 90].map(ArchId::plain);
    for (index, &arch) in architectures.iter().enumerate() {
        let new: Vec<Instruction> =
            available_on(arch).into_iter().filter(|each| each.first_arch() == arch).collect();
        if new.is_empty() {
            continue;
        }
        let ptx = harness_ptx(&new, arch).unwrap();
        toolkit(arch).assemble(&ptx, arch, &[]).unwrap();

        let Some(&earlier) = index.checked_sub(1).map(|index| &architectures[index]) else {
            continue;
        };
        let ptx = ptx.replace(&format!(".target {arch}"), &format!(".target {earlier}"));
        let log = toolkit(earlier).assemble(&ptx, earlier, &[]).unwrap_err().to_string();
        for (number, line) in (1..).zip(ptx.lines()) {
            let name = line.split_whitespace().next().unwrap_or_default();
            if name.parse().is_ok_and(|instruction: Instruction| instruction.first_arch() == arch) {
                assert!(log.contains(&format!("line {number};")), "{earlier} has {name}");
            }
        }
    }
}
