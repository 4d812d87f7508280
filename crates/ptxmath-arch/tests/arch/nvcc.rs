//! Reads and writes options as nvcc 13.0 does, by what its dry run would put in a fatbin.

use std::collections::BTreeSet;
use std::process::Command;

use ptxmath_arch::{ArchList, Dialect, Suffix, WriteError};

use crate::arch;

const IDS: [&str; 10] = ["80", "90", "90a", "100", "100f", "100a", "103", "103f", "120", "120f"];

type Built = Option<BTreeSet<String>>;

fn built_by_nvcc(options: &str) -> Built {
    let nvcc = concat!(env!("PTXMATH_TOOLKITS"), "/13.0/nvidia/cu13/bin/nvcc");
    let mut command = Command::new(nvcc);
    command.args(["--dryrun", "-fatbin", "k.cu"]).args(options.split(' '));
    let output = command.output().unwrap();
    let steps = String::from_utf8(output.stderr).unwrap();
    let images = steps.split("image3=kind=").skip(1).map(|image| {
        let (kind, rest) = image.split_once(",sm=").unwrap();
        let prefix = kind.replace("elf", "sm").replace("ptx", "compute").replace("nvvm", "lto");
        format!("{prefix}_{}", rest.split(',').next().unwrap())
    });
    output.status.success().then(|| images.collect())
}

fn built_by_us(options: &str) -> Built {
    let list: ArchList = options.parse().ok()?;
    list.write(Dialect::Nvcc).ok()?;
    Some(list.targets().flat_map(|target| target.codes()).map(|code| code.to_string()).collect())
}

#[track_caller]
fn assert_agrees(options: &str) {
    assert_eq!(built_by_us(options), built_by_nvcc(options), "{options}");
}

#[test]
#[ignore = "needs `cargo xtask toolkit`"]
fn needs_toolkit_every_pair_of_arch_and_code_builds_what_nvcc_builds() {
    for (from, to) in IDS.into_iter().flat_map(|from| IDS.map(|to| (from, to))) {
        // nvcc lets this through, and ptxas then refuses it.
        let is_specific = [from, to].iter().all(|id| arch(id).suffix() == Suffix::Specific);
        for kind in ["sm", "compute", "lto"].into_iter().filter(|_| !is_specific || from == to) {
            assert_agrees(&format!("-gencode arch=compute_{from},code={kind}_{to}"));
        }
    }
}

#[test]
#[ignore = "needs `cargo xtask toolkit`"]
fn needs_toolkit_options_combine_as_in_nvcc() {
    for kind in ["sm", "compute", "lto"] {
        IDS.iter().for_each(|id| assert_agrees(&format!("-arch={kind}_{id}")));
    }
    for options in [
        "-gencode code=sm_90,arch=compute_90",
        "-gencode code=[sm_90,compute_90],arch=compute_90 -gencode arch=compute_80,code=sm_86",
        "-gencode code=sm_90",
        "-gencode arch=sm_90,code=sm_90",
        "-gencode arch=lto_90,code=sm_90",
        "-code=sm_90",
        "-code=sm_90 -arch=compute_90",
        "-arch=sm_90 -code=sm_90",
        "-arch=sm_80 -arch=sm_90",
        "-arch=compute_80 -code=sm_80 -code=sm_86",
        "-arch=compute_80 -gencode arch=compute_90,code=sm_90 -code=sm_86",
        "-gencode arch=compute_90,code=sm_103 -gencode arch=compute_100f,code=sm_103",
        "-gencode arch=compute_100,code=sm_100f -gencode arch=compute_100f,code=sm_100f",
        "-gencode arch=compute_100,code=sm_100f -gencode arch=compute_100,code=sm_100",
        "-gencode arch=compute_100,code=sm_100a -gencode arch=compute_100f,code=sm_100a",
        "-gencode arch=compute_100a,code=sm_100a -gencode arch=compute_100f,code=sm_100a",
        "-gencode arch=compute_100,code=sm_100 -gencode arch=compute_100f,code=sm_100a",
        "-gencode arch=compute_100,code=sm_100a -gencode arch=compute_100f,code=sm_100f",
    ] {
        assert_agrees(options);
    }
}

#[test]
#[ignore = "needs `cargo xtask toolkit`"]
fn needs_toolkit_nvcc_takes_what_is_written_and_refuses_the_rest() {
    let ids = ["100", "100f", "100a", "103f"];
    let words: Vec<_> =
        ids.iter().flat_map(|id| ["sm", "compute"].map(|kind| (kind, id))).collect();
    for (index, (kind, id)) in words.iter().enumerate() {
        for (other_kind, other) in &words[..index] {
            let list = format!("{kind}_{id} {other_kind}_{other}");
            match list.parse::<ArchList>().unwrap().write(Dialect::Nvcc) {
                Ok(options) => assert_eq!(built_by_nvcc(&options), built_by_us(&list), "{list}"),
                Err(error) => {
                    assert!(matches!(error, WriteError::FamilyClash(_)));
                    let one = |id| format!("-gencode arch=compute_{id},code=sm_{id}");
                    assert_eq!(built_by_nvcc(&format!("{} {}", one(id), one(other))), None);
                }
            }
        }
    }
}
