use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use ptxmath_arch::{ArchId, ArchList, Code, Dialect, PtxVersion, Suffix, WriteError};

fn arch_in(numbers: std::ops::Range<u32>) -> impl Strategy<Value = ArchId> {
    let suffix = prop::sample::select(&[Suffix::Plain, Suffix::Family, Suffix::Specific][..]);
    (numbers, suffix)
        .prop_map(|(number, suffix)| ArchId::new(number, suffix).unwrap_or(ArchId::plain(number)))
}

fn list() -> impl Strategy<Value = ArchList> {
    let code = (arch_in(20..200), any::<bool>())
        .prop_map(|(arch, real)| if real { Code::Cubin(arch) } else { Code::Ptx(arch) });
    prop::collection::vec(code, 1..8).prop_map(ArchList::from_iter)
}

/// Pieces of real lists in any order reach far more of the parser than random characters do.
const FRAGMENTS: &str = "(sm_|compute_|lto_|cuda:|-gencode|-arch|arch|code|all|native|Ampere\
    |-real|\\+PTX|[0-9]{1,3}|[af.,;= \\[\\]\"]|\\PC){0,12}";

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn identifiers_round_trip(arch in arch_in(10..1000), major: u8, minor: u8) {
        let capability = arch.compute_capability();
        prop_assert_eq!(arch.to_string().parse(), Ok(arch));
        prop_assert_eq!(arch.virtual_name().to_string().parse(), Ok(arch));
        // 90.0 is refused as a slip for 9.0.
        if capability.number() < 200 || capability.minor() != 0 {
            prop_assert_eq!(capability.to_string().parse(), Ok(capability));
        }
        prop_assert_eq!(ArchId::from_cuda_arch(arch.cuda_arch()), Some(capability.to_arch_id()));
        let version = PtxVersion::new(major, minor);
        prop_assert_eq!(version.to_string().parse(), Ok(version));
    }

    #[test]
    fn lists_round_trip(list in list()) {
        let is_clash = |dialect| matches!(list.write(dialect), Err(WriteError::FamilyClash(_)));
        prop_assume!(!is_clash(Dialect::Torch));
        let reread = |dialect| list.write(dialect).unwrap().parse::<ArchList>().unwrap().merged();
        prop_assert_eq!(reread(Dialect::Nvcc), list.merged());
        prop_assert_eq!(reread(Dialect::CMake), list.merged());
        let with_cubins = list.targets().flat_map(|t| t.codes().chain([Code::Cubin(t.arch)]));
        prop_assert_eq!(reread(Dialect::Torch), ArchList::from_iter(with_cubins).merged());
    }

    #[test]
    fn any_text_gives_entries_or_a_span_inside_it(text in prop_oneof![FRAGMENTS, any::<String>()]) {
        match text.parse::<ArchList>() {
            Ok(list) => prop_assert!(!list.entries().is_empty()),
            Err(error) => {
                prop_assert!(text.get(error.span()).is_some());
                prop_assert!(text.parse::<ArchId>().is_err());
            }
        }
    }

    #[test]
    fn a_cubin_runs_only_where_its_ptx_would(code in arch_in(50..135), device in arch_in(50..135)) {
        let device = device.compute_capability();
        prop_assert!(code.cubin_runs_on(device).is_err() || code.ptx_runs_on(device).is_ok());
        prop_assert!(code.cubin_runs_on(code.compute_capability()).is_ok());
    }
}
