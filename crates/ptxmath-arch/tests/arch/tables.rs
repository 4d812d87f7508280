//! The crate against what NVIDIA's tools report. `ptx-compat.tsv` is from ptxas 13.5,
//! `targets.tsv` from ptxas 11.8, 12.9, 13.0 and 13.5, and `arch-limits.tsv` from CCCL 3.5.

use ptxmath_arch::{ArchId, CudaVersion, PtxVersion};

use crate::arch;

fn rows(table: &str) -> Vec<Vec<&str>> {
    table.lines().skip(1).map(|line| line.split('\t').collect()).collect()
}

#[test]
fn ptx_compiles_for_what_ptxas_accepts() {
    let rows = rows(include_str!("data/ptx-compat.tsv"));
    assert_eq!(rows.len(), 1248);
    for row in rows {
        assert_eq!(arch(row[0]).ptx_compiles_for(arch(row[1])).is_ok(), row[2] == "yes", "{row:?}");
    }
}

#[test]
fn versions_and_toolkits_are_those_of_ptxas() {
    let rows = rows(include_str!("data/targets.tsv"));
    assert_eq!(rows.len(), ArchId::known().count());
    for row in rows {
        let target = arch(row[0]);
        assert_eq!(target.to_string(), row[0]);
        assert_eq!(target.min_ptx_version(), Some(row[1].parse().unwrap()), "{target}");
        for toolkit in ["11.8", "12.9", "13.0", "13.5"] {
            let generates = toolkit.parse::<CudaVersion>().unwrap().targets().any(|t| t == target);
            assert_eq!(generates, row[2].contains(toolkit), "{target} in {toolkit}");
        }
    }
}

#[test]
fn limits_are_those_of_cccl() {
    for row in rows(include_str!("data/arch-limits.tsv")) {
        let limits = arch(row[0]).limits().unwrap();
        let ours = [
            arch(row[0]).number(),
            limits.max_shared_memory_per_multiprocessor,
            limits.max_shared_memory_per_block_optin,
            limits.reserved_shared_memory_per_block,
            limits.max_blocks_per_multiprocessor,
            limits.max_threads_per_multiprocessor,
            limits.max_warps_per_multiprocessor,
            limits.max_registers_per_block,
            limits.max_resident_grids,
            limits.cluster_supported.into(),
            limits.redux_supported.into(),
            limits.elect_supported.into(),
            limits.cp_async_supported.into(),
            limits.tma_supported.into(),
        ];
        assert_eq!(ours.map(|value| value.to_string()), row[1..], "{}", row[0]);
    }
}

#[test]
fn toolkits_write_the_ptx_version_that_nvrtc_does() {
    for (cuda, ptx) in
        [(11080, "7.8"), (12060, "8.5"), (12080, "8.7"), (13000, "9.0"), (13050, "9.5")]
    {
        let newest = CudaVersion::from_encoded(cuda).unwrap().newest_ptx_version();
        assert_eq!(newest, Some(ptx.parse().unwrap()));
    }
    assert_eq!(CudaVersion::new(14, 0).newest_ptx_version(), None);
    assert_eq!(PtxVersion::new(8, 5).first_cuda_version(), Some(CudaVersion::new(12, 5)));
}

#[test]
fn a_future_architecture_compares_and_has_no_facts() {
    let future = arch("sm_130a");
    assert!(future.compute_capability() > arch("sm_121").compute_capability());
    assert_eq!(future.cuda_arch(), 1300);
    assert_eq!((future.generation(), future.min_ptx_version()), (None, None));
    assert_eq!((future.limits(), future.toolkits()), (None, None));
}
