//! Tests of `ptxmath-image` on real compiler output; `data/generate.sh` rebuilds it.

mod extract;

use std::path::Path;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use ptxmath_arch::PtxVersion;
use ptxmath_image::{Error, inspect};

const BINARIES: [&str; 5] = [
    "cuda12-sm_90a.cubin",
    "cuda12-sm_100f.cubin",
    "cuda13-sm_100a.cubin",
    "cuda13.fatbin",
    "cuda13-host.elf",
];

fn data(name: &str) -> Vec<u8> {
    std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/image/data").join(name))
        .unwrap()
}

fn names(file: impl AsRef<[u8]>) -> Vec<String> {
    inspect(file.as_ref()).unwrap().iter().map(|image| image.code.to_string()).collect()
}

#[test]
fn cubins_of_cuda_12_and_13_keep_their_suffix() {
    assert_eq!(names(data("cuda12-sm_52.cubin")), ["sm_52"]);
    for toolkit in ["cuda12", "cuda13"] {
        for arch in ["sm_90", "sm_90a", "sm_100", "sm_100f", "sm_100a"] {
            assert_eq!(names(data(&format!("{toolkit}-{arch}.cubin"))), [arch], "{toolkit}");
        }
    }
}

#[test]
fn a_fatbin_lists_every_image() {
    let file = data("cuda13.fatbin");
    let mut found = names(&file);
    found.sort();
    assert_eq!(found, ["compute_120f", "compute_80", "lto_120f", "sm_120f", "sm_86", "sm_90a"]);
    let versions: Vec<_> = inspect(&file).unwrap().iter().filter_map(|i| i.ptx_version).collect();
    assert_eq!(versions, [PtxVersion::new(9, 0); 2]);
}

#[test]
fn a_fatbin_of_cuda_12_keeps_its_suffixes() {
    assert_eq!(names(data("cuda12.fatbin")), ["sm_52", "sm_90a", "sm_100f", "compute_100a"]);
}

#[test]
fn fatbins_in_a_row_are_all_read() {
    let one = data("cuda13.fatbin");
    let images = inspect(&[&one[..], &[0; 8], &one].concat()).unwrap();
    assert_eq!(
        images.iter().map(|image| image.fatbin).collect::<Vec<_>>(),
        [[0; 6], [1; 6]].concat()
    );
}

#[test]
fn a_host_object_gives_its_fatbin() {
    assert_eq!(names(data("cuda13-host.elf")), ["sm_90a"]);
}

#[test]
fn fatbins_are_found_among_a_librarys_other_data() {
    let file = data("arrays.elf");
    assert_eq!(
        names(&file),
        ["sm_90a", "sm_52", "sm_90a", "sm_100f", "compute_100a", "compute_80"]
    );
    let fatbins: Vec<_> = inspect(&file).unwrap().iter().map(|image| image.fatbin).collect();
    assert_eq!(fatbins, [0, 1, 1, 1, 1, 2]);
    let modules = ptxmath_image::find_ptx(&file, "9.0".parse().unwrap()).unwrap();
    assert!(modules[1].text().unwrap().contains(".target sm_80"));
}

#[test]
fn ptx_is_read_past_comments_and_options() {
    let text = b"\xef\xbb\xbf// .target sm_50 \xe9 {\r/* .version 1.0 */.version\t8.8\r\n\
        .target texmode_unified,sm_120f, debug\r\n.file 1 \"a{.cu\"\r\n.entry k() {{ ret; }}\0";
    assert_eq!(names(text), ["compute_120f"]);
    assert_eq!(inspect(text).unwrap()[0].ptx_version, Some(PtxVersion::new(8, 8)));
}

#[test]
fn bad_files_say_what_is_wrong() {
    for (file, message) in [
        ("", "not PTX"),
        ("/* int main() {}", "not PTX"),
        ("PK\x03\x04", "not PTX"),
        (".version 8.0", "ends inside the PTX header"),
        (".version eight\n.target sm_90", "`eight`: not a version"),
        (".version 8.0\n.entry k()", "no .target"),
        (".version 8.0\n.target debug\n.entry k()", "names no architecture"),
        (".version 8.0\n.target sm_80a", "begin with sm_90a"),
        (".version 8.0\n.target sm_90\n.entry k() { re", "ends inside a { } block"),
        (".version 8.0\n.target sm_90\n/* cut", "ends inside a comment"),
    ] {
        let error = inspect(file.as_bytes()).unwrap_err().to_string();
        assert!(error.contains(message), "{file:?}: {error}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_program_without_gpu_code_is_refused() {
    let program = std::fs::read(std::env::current_exe().unwrap()).unwrap();
    assert_eq!(inspect(&program), Err(Error::NoDeviceCode));
}

#[test]
fn every_truncation_is_an_error() {
    for name in BINARIES {
        let file = data(name);
        for length in 4..file.len() {
            let result = inspect(&file[..length]);
            let is_clear = matches!(result, Err(Error::Truncated(_) | Error::Damaged(_)));
            assert!(is_clear, "{name} cut to {length}: {result:?}");
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn damage_gives_an_error_or_images_inside_the_file(
        name in prop::sample::select(&BINARIES[..]),
        // Half the damage falls on the leading headers.
        damage in prop::collection::vec((prop_oneof![0..128usize, any::<usize>()], any::<u8>()), 1..12),
    ) {
        let mut file = data(name);
        for (position, byte) in damage {
            let position = position % file.len();
            file[position] = byte;
        }
        for image in inspect(&file).unwrap_or_default() {
            prop_assert!(file.get(image.bytes).is_some());
        }
    }

    #[test]
    fn any_body_leaves_the_header_alone(body in "[ -~\n/*\"{}é]{0,40}") {
        match inspect(format!(".version 8.0\n.target sm_90a\n{body}").as_bytes()) {
            Ok(images) => prop_assert_eq!(images[0].code.to_string(), "compute_90a"),
            Err(error) => prop_assert!(matches!(error, Error::Truncated(_))),
        }
    }
}
