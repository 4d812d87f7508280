//! Tests with NVIDIA's real compilers, which `cargo xtask toolkit` installs.

use ptxmath_gen::{
    ArchId, Error, Function, Group, Implementation, Library, Options, PtxVersion, Toolkit,
};
use ptxmath_syntax::Module;
use rayon::prelude::*;

use crate::{functions, prototype_signature, ptx_signature};

pub(crate) fn toolkit(release: &str) -> Toolkit {
    Toolkit::release(release.parse().unwrap()).unwrap()
}

fn generate(toolkit: &Toolkit, symbols: &str, arch: u32) -> Library {
    toolkit.generate(&functions(symbols), &Options::new(ArchId::plain(arch))).unwrap()
}

/// Every module, with the catalogue's signatures, alone and pasted together with all the others.
fn assembles(release: &str, arch: &str) {
    let (toolkit, arch) = (toolkit(release), arch.parse().unwrap());
    let libraries: Vec<Library> = (Vec::from_iter(Group::all()).into_par_iter())
        .map(|group| {
            let functions: Vec<_> =
                Function::all().filter(|f| f.group() == group && f.is_available_on(arch)).collect();
            let library = toolkit.generate(&functions, &Options::new(arch)).unwrap();
            let module: Module = library.to_string().parse().unwrap();
            for function in functions {
                let defined = ptx_signature(module.function(function.symbol()).unwrap());
                assert_eq!(defined, prototype_signature(function), "{function}");
            }
            // Without this flag ptxas generates no code for a function that no kernel calls.
            toolkit.assemble(&library.to_string(), arch, &["--compile-only"]).unwrap();
            library
        })
        .collect();
    let rest: String = libraries[1..].iter().map(Library::definitions).collect();
    toolkit.assemble(&format!("{}{rest}", libraries[0]), arch, &[]).unwrap();
}

macro_rules! assembly_tests {
    ($($name:ident: $release:literal, $arch:literal;)*) => {$(
        #[test]
        #[ignore = "needs `cargo xtask toolkit`"]
        fn $name() {
            assembles($release, $arch);
        }
    )*};
}

assembly_tests! {
    assembles_for_sm_35: "11.8", "sm_35";
    assembles_for_sm_50: "12.9", "sm_50";
    assembles_for_sm_75: "13.0", "sm_75";
    assembles_for_sm_90a: "13.0", "sm_90a";
    assembles_for_sm_100f: "13.0", "sm_100f";
    assembles_for_sm_120: "13.0", "sm_120";
}

fn assert_tanh_is(toolkit: &Toolkit, expected: Implementation) {
    let arch = ArchId::plain(80);
    for function in functions("___tanhH ___tanhB") {
        assert_eq!(toolkit.implementation(function, arch), expected);
    }
    let ptx = generate(toolkit, "___tanhH ___tanhB ___sinH", 80).to_string();
    assert!(!ptx.contains(".extern"));
    // Of the two, only the toolkit's bf16 `htanh` uses this instruction.
    assert_eq!(ptx.contains("tanh.approx"), expected != Implementation::FloatFallback);
    toolkit.assemble(&ptx, arch, &["--compile-only"]).unwrap();
}

#[test]
#[ignore = "needs `cargo xtask toolkit`"]
fn htanh_is_native_from_cuda_12_8() {
    assert_tanh_is(&toolkit("12.6"), Implementation::FloatFallback);
    assert_tanh_is(&toolkit("12.8"), Implementation::Native("htanh"));
}

#[cfg(unix)]
#[test]
#[ignore = "needs `cargo xtask toolkit`"]
fn mismatched_or_missing_headers_give_the_fallback() {
    for (nvrtc, headers) in [("12.6", Some("12.8")), ("12.8", Some("12.6")), ("12.8", None)] {
        let folder = tempfile::Builder::new().prefix("mixed wheels é ").tempdir().unwrap();
        let wheels = [("cuda_nvrtc", nvrtc), ("cuda_nvcc", nvrtc)];
        for (wheel, release) in wheels.into_iter().chain(headers.map(|h| ("cuda_runtime", h))) {
            let installed = toolkit(release).root().join("nvidia").join(wheel);
            std::os::unix::fs::symlink(installed, folder.path().join(wheel)).unwrap();
        }
        assert_tanh_is(&Toolkit::at(&folder).unwrap(), Implementation::FloatFallback);
    }
}

#[test]
#[ignore = "needs `cargo xtask toolkit`"]
fn selections_paste_beside_nvccs_copy_of_the_same_helpers() {
    let (toolkit, arch) = (toolkit("13.0"), ArchId::plain(90));
    let source = "__global__ void k(double* x) { *x = tan(*x); }";
    let own = toolkit.compile("k.cu", source, &Options::new(arch)).unwrap();
    assert!(own.contains(" __cudart_i2opi_d"));
    let both = generate(&toolkit, "___sind ___cosd", 90);
    let apart =
        functions("___sind ___cosd").into_iter().map(|f| both.select(&[f]).unwrap().definitions());
    toolkit.assemble(&(own + &apart.collect::<String>()), arch, &[]).unwrap();
}

#[test]
#[ignore = "needs `cargo xtask toolkit`"]
fn options_reach_the_compiler() {
    let toolkit = toolkit("13.0");
    let ptx = |change: fn(&mut Options)| {
        let mut options = Options::new(ArchId::plain(90));
        change(&mut options);
        toolkit.generate(&functions("___divss ___mulcc"), &options).unwrap().to_string()
    };
    assert!(ptx(|_| {}).contains("div.rn.f32") && ptx(|_| {}).contains("fma."));
    assert!(ptx(|options| options.ftz = true).contains("div.rn.ftz.f32"));
    assert!(ptx(|options| options.fast_math = true).contains("div.approx.ftz.f32"));
    let unfused = ptx(|options| options.fmad = false);
    assert!(unfused.contains("mul.rn.f32") && !unfused.contains("fma."));
}

#[test]
#[ignore = "needs `cargo xtask toolkit`"]
fn the_lowest_version_suits_an_older_ptxas() {
    let (new, old, arch) = (toolkit("13.0"), toolkit("11.8"), ArchId::plain(75));
    assert_eq!(
        new.lowest_ptx_version(&generate(&new, "___exps", 75)).unwrap(),
        PtxVersion::new(6, 3)
    );

    let library = generate(&new, "___tanh_approxs", 75);
    assert!(old.assemble(&library.to_string(), arch, &[]).is_err());
    let lowest = new.lowest_ptx_version(&library).unwrap();
    assert_eq!(lowest, PtxVersion::new(7, 0));
    let lowered = new.with_ptx_version(&library, lowest).unwrap();
    old.assemble(&lowered.to_string(), arch, &["--compile-only"]).unwrap();
    let refusal = new.with_ptx_version(&library, PtxVersion::new(6, 5)).unwrap_err();
    assert!(refusal.to_string().contains("tanh"), "{refusal}");
}

#[test]
#[ignore = "needs `cargo xtask toolkit`"]
fn a_compile_error_carries_the_log() {
    let (toolkit, options) = (toolkit("13.0"), Options::new(ArchId::plain(90)));
    let message = |source| toolkit.compile("mine.cu", source, &options).unwrap_err().to_string();
    assert!(
        message("\u{feff}\r\nint x = nothing;")
            .contains("mine.cu(2): error: identifier \"nothing\"")
    );
    assert!(message("int\0").contains("NUL at byte 3"));
    let unavailable =
        toolkit.generate(&functions("___tanh_approxB"), &Options::new(ArchId::plain(80)));
    assert!(matches!(unavailable, Err(Error::Unavailable { .. })));
}

#[test]
#[ignore = "needs `cargo xtask toolkit`"]
fn libraries_inline_one_after_another_into_nvrtcs_output() {
    let (toolkit, mut options) = (toolkit("13.0"), Options::new(ArchId::plain(90)));
    let source = r#"
        extern "C" __device__ float ___sins(float);
        extern "C" __device__ double2 ___mulzz(double2, double2);
        __global__ void k(double2* z) {
            *z = ___mulzz(*z, {___sins(z->x), ___sins(2)});
            printf("%f", z->y);
        }"#;
    let libraries = ["___sins", "___mulzz"].map(|symbol| generate(&toolkit, symbol, 75));
    for flag in ["-lineinfo", "-G", "-rdc=true"] {
        options.extra_flags = vec![flag.to_owned()];
        let own = toolkit.compile("k.cu", source, &options).unwrap();
        let pasted = libraries.iter().fold(own, |ptx, library| library.paste_into(&ptx).unwrap());
        assert_eq!(pasted.matches(", inlined\n").count(), 3, "{flag}");
        toolkit.assemble(&pasted, options.arch, &[]).unwrap();
    }
}
