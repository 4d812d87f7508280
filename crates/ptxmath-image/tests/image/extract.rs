//! Taking PTX out of binaries.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use ptxmath_image::{Error, MAX_PTX_BYTES, find_ptx, inspect};

use crate::data;

const WITH_PTX: [&str; 5] =
    ["plain.fatbin", "lz4.fatbin", "zstd.fatbin", "lineinfo.cubin", "two-modules.elf"];

fn texts(file: &[u8], device: &str) -> Result<Vec<String>, Error> {
    find_ptx(file, device.parse().unwrap())?.iter().map(|ptx| ptx.text()).collect()
}

#[test]
fn each_compression_gives_the_version_that_suits_the_device() {
    for (device, target) in [
        ("7.5", "sm_80"),
        ("8.9", "sm_80"),
        ("9.0", "sm_90a"),
        ("10.0", "sm_80"),
        ("12.1", "sm_120"),
    ] {
        let plain = texts(&data("plain.fatbin"), device).unwrap();
        assert_eq!(plain.len(), 1);
        assert!(plain[0].contains(&format!(".target {target}\n")), "{device}");
        assert_eq!(texts(&data("lz4.fatbin"), device).unwrap(), plain);
        assert_eq!(texts(&data("zstd.fatbin"), device).unwrap(), plain);
    }
}

#[test]
fn a_library_has_a_module_for_each_source_file() {
    let modules = texts(&data("two-modules.elf"), "9.0").unwrap();
    let adds: Vec<_> = modules.iter().map(|text| text.contains("vectorAdd")).collect();
    assert_eq!(adds, [true, false]);
}

#[test]
fn a_binary_remembers_fmad() {
    for (name, fmad) in [
        ("fused.fatbin", true),
        ("unfused.fatbin", false),
        ("unoptimised.fatbin", false),
        ("lineinfo.cubin", false),
    ] {
        let file = data(name);
        assert_eq!(find_ptx(&file, "9.0".parse().unwrap()).unwrap()[0].fmad(), fmad, "{name}");
    }
}

#[test]
fn a_file_without_ptx_lists_what_it_has() {
    for name in ["cuda13-host.elf", "cuda12-sm_90a.cubin"] {
        let error = texts(&data(name), "9.0").unwrap_err().to_string();
        assert!(error.contains("no PTX, only a cubin for sm_90a;"), "{error}");
    }
}

#[test]
fn a_false_unpacked_size_is_refused() {
    // The first entry follows the container's 16 bytes.
    const UNPACKED_SIZE: usize = 0x10 + 0x38;
    for name in ["lz4.fatbin", "zstd.fatbin"] {
        let mut file = data(name);
        let device = inspect(&file).unwrap()[0].code.arch().compute_capability().to_string();
        let mut with_size = |size: u64| {
            file[UNPACKED_SIZE..][..8].copy_from_slice(&size.to_le_bytes());
            texts(&file, &device).unwrap_err()
        };
        for size in [0, 100, 1 << 20] {
            assert!(matches!(with_size(size), Error::Damaged(_)), "{name}: {size}");
        }
        for size in [MAX_PTX_BYTES + 1, u64::MAX] {
            assert!(matches!(with_size(size), Error::TooLarge { .. }), "{name}: {size}");
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn damage_gives_an_error_or_some_module(
        name in prop::sample::select(&WITH_PTX[..]),
        damage in prop::collection::vec((prop_oneof![0..160usize, any::<usize>()], any::<u8>()), 1..4),
    ) {
        let mut file = data(name);
        for (position, byte) in damage {
            let position = position % file.len();
            file[position] = byte;
        }
        prop_assert_ne!(texts(&file, "8.0"), Ok(Vec::new()));
    }
}
