use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::{assert_error, output, ptxmath};

#[test]
fn lists_functions_however_they_are_separated() {
    let expected = "exp      ___exps(f32) -> f32\nlogic    ___ltcc(c32, c32) -> bool\n";
    for only in
        ["___exps,___ltcc", "exps ltcc", "'exps, ltcc,'", "'exps;ltcc'", "exps --only ltcc exps"]
    {
        assert_eq!(output(&mut ptxmath(&format!("gen-ptx --list --only {only}")), 0), expected);
    }
}

#[test]
fn the_list_says_what_needs_a_later_architecture() {
    let list = output(&mut ptxmath("gen-ptx --list --only ___tanh_approxB"), 0);
    assert_eq!(list, "approx   ___tanh_approxB(bf16) -> bf16, from sm_90\n");
    assert_error("gen-ptx --list --arch 50", "cannot be used with");
}

#[test]
fn refuses_bad_arguments_without_a_toolkit() {
    assert_error("gen-ptx --only expf", "there is no function `expf`; there are ___exps, ___expd");
    assert_error("gen-ptx --only ,", "names no function");
    assert_error("gen-ptx --arch foo", "`foo`: not an architecture");
    assert_error("gen-ptx -m32", "32-bit addressing");
    assert_error("gen-ptx --ptx-version 8", "`lowest` or a version");
    assert_error("gen-ptx --cuda docs", "docs has no NVRTC library");
    assert_error("gen-ptx --cuda 12", "neither a folder nor a release such as 12.6");
    assert_error("gen-ptx --cuda 11.2", "CUDA 11.2 is too old");
    assert_error("gen-ptx --cuda 12.77", "CUDA 12.77 was not found");
    let error = output(ptxmath("gen-ptx").env("CUDA_HOME", "docs"), 2);
    assert!(error.contains("docs has no NVRTC library"), "{error}");
}

#[test]
fn a_damaged_release_is_not_called_missing() {
    let toolkits = tempfile::tempdir().unwrap();
    fs::create_dir(toolkits.path().join("12.77")).unwrap();
    let error = output(ptxmath("gen-ptx --cuda 12.77").env("PTXMATH_TOOLKITS", toolkits.path()), 2);
    assert!(error.contains("12.77 has no NVRTC library"), "{error}");
}

fn generate(arguments: &str, out: &Path, status: i32) -> String {
    output(ptxmath(&format!("gen-ptx {arguments}")).arg("--out").arg(out), status)
}

fn files(out: &Path, arch: &str) -> BTreeMap<String, String> {
    let entries = out.join("PTX64").join(arch).read_dir().unwrap().map(Result::unwrap);
    let read = |path| fs::read_to_string(path).unwrap();
    entries.map(|entry| (entry.file_name().into_string().unwrap(), read(entry.path()))).collect()
}

fn manifest(out: &Path, arch: &str) -> Value {
    serde_json::from_str(&files(out, arch)["manifest.json"]).unwrap()
}

#[test]
#[ignore = "needs `cargo xtask toolkit`"]
fn needs_toolkit_writes_every_module_with_the_same_bytes_each_time() {
    let [first, second] = [(); 2].map(|()| {
        let out = tempfile::tempdir().unwrap();
        generate("--cuda 13.0", out.path(), 0);
        files(out.path(), "sm_75")
    });
    let names = "approx.ptx arith.ptx cast.ptx exp.ptx hyper.ptx logic.ptx manifest.json numeric.ptx trig.ptx";
    assert!(first.keys().eq(names.split(' ')));
    assert!(first == second);
    let manifest: Value = serde_json::from_str(&first["manifest.json"]).unwrap();
    for function in manifest["functions"].as_array().unwrap() {
        let (file, symbol) =
            (function["file"].as_str().unwrap(), function["symbol"].as_str().unwrap());
        assert!(first[file].contains(&format!(" {symbol}(")), "{symbol}");
    }
}

#[test]
#[ignore = "needs `cargo xtask toolkit`"]
fn needs_toolkit_the_manifest_tells_how_the_modules_were_made() {
    let out = tempfile::tempdir().unwrap();
    let options = "--only ___tanhH --fast-math --no-fmad --ptx-version lowest";
    generate(&format!("--cuda 12.6 --arch '8.0;9.0a' {options}"), out.path(), 0);
    let old = manifest(out.path(), "sm_90a");
    assert_eq!(old["toolkit"], json!({"nvrtc": "12.6", "headers": "12.6"}));
    assert_eq!(old["options"], json!({"fast_math": true, "ftz": true, "fmad": false}));
    assert_eq!((&old["ptx_version"], &old["oldest_driver"]), (&json!("8.0"), &json!("12.0")));
    assert_eq!(old["functions"][0]["implementation"], "float-fallback");
    assert!(files(out.path(), "sm_80")["hyper.ptx"].contains(".version 7.0\n"));

    generate(
        "--cuda 12.8 --arch -gencode arch=compute_90a,code=sm_90a --only ___tanhH",
        out.path(),
        0,
    );
    let new = &manifest(out.path(), "sm_90a")["functions"][0];
    assert_eq!((&new["implementation"], &new["intrinsic"]), (&json!("native"), &json!("htanh")));
}

#[test]
#[ignore = "needs `cargo xtask toolkit`"]
fn needs_toolkit_a_failure_leaves_earlier_output_untouched() {
    let out = tempfile::tempdir().unwrap();
    generate("--cuda 13.0 --only ___coss", out.path(), 0);
    fs::write(out.path().join("PTX64/sm_75/mine.txt"), "kept").unwrap();
    let before = files(out.path(), "sm_75");
    for (arguments, cause) in [
        ("--arch 75,50", "cannot generate sm_50: this is CUDA 13.0, and CUDA 12.9 can"),
        ("--arch sm_20", "NVIDIA dropped it"),
        ("--only ___tanh_approxB", "needs sm_90 or later, not sm_75"),
        ("--only sin_approx,tanh_approx --ptx-version 6.3", "requires PTX ISA .version 7.0"),
    ] {
        let error = generate(&format!("--cuda 13.0 {arguments}"), out.path(), 2);
        assert!(error.contains(cause), "{error}");
    }

    #[cfg(unix)]
    {
        let broken = tempfile::tempdir().unwrap();
        let (lib, include) = (broken.path().join("lib"), broken.path().join("include"));
        let wheels = Path::new(env!("PTXMATH_TOOLKITS")).join("13.0/nvidia/cu13/lib");
        std::os::unix::fs::symlink(wheels, lib).unwrap();
        fs::create_dir(&include).unwrap();
        fs::write(include.join("cuda_runtime_api.h"), "#define CUDART_VERSION 13000").unwrap();
        for header in ["cuda_fp16.h", "cuda_bf16.h"] {
            fs::write(include.join(header), "#error a damaged header").unwrap();
        }
        let cuda = broken.path().display();
        let error = generate(&format!("--cuda '{cuda}' --only addss,sinH"), out.path(), 2);
        assert!(error.contains("trig.ptx") && error.contains("a damaged header"), "{error}");
    }
    let obstacle = out.path().join("PTX64/sm_80/trig.ptx");
    fs::create_dir_all(obstacle).unwrap();
    let error = generate("--cuda 13.0 --arch 75,80 --only sins", out.path(), 2);
    assert!(error.contains("trig.ptx: it is a folder"), "{error}");
    assert_eq!(files(out.path(), "sm_75"), before);

    generate("--cuda 13.0 --only ___exps", out.path(), 0);
    assert!(files(out.path(), "sm_75").keys().eq(["exp.ptx", "manifest.json", "mine.txt"]));
}

#[test]
#[ignore = "needs `cargo xtask toolkit`"]
fn needs_toolkit_a_module_gets_the_functions_that_it_calls_inlined() {
    const CALLER: &str = ".version 7.0\n.target sm_75\n.address_size 64
        .extern .func (.param .b32 y) ___exps(.param .b32 x);
        .extern .func (.param .b32 y) ___abss(.param .b32 x);
        .visible .func (.param .b32 y) decay(.param .b32 x) {
            .reg .f32 v;
            ld.param.f32 v, [x];
            { .param .b32 a; .param .b32 r; st.param.f32 [a], v; call (r), ___abss, (a); ld.param.f32 v, [r]; }
            neg.f32 v, v;
            { .param .b32 a; .param .b32 r; st.param.f32 [a], v; call (r), ___exps, (a); ld.param.f32 v, [r]; }
            st.param.f32 [y], v;
            ret;
        }";
    let folder = tempfile::tempdir().unwrap();
    let run = |line: &str| output(ptxmath(line).current_dir(&folder), 0);
    fs::write(folder.path().join("in.ptx"), CALLER).unwrap();
    let whole = run("gen-ptx --cuda 13.0 --paste-into in.ptx");
    assert!(!whole.contains("call ") && !whole.contains(".extern"), "{whole}");
    fs::write(folder.path().join("whole.ptx"), &whole).unwrap();
    // expf(-4.75), as published from a GPU.
    assert!(run("call whole.ptx decay 4.75").contains("0x3c0dbfd7"));

    run("gen-ptx --cuda 13.0 --only exps");
    let part = run("gen-ptx --paste-into in.ptx --from ptx/PTX64/sm_75/exp.ptx");
    assert!(part.contains("___exps, inlined") && part.contains("call (r), ___abss"), "{part}");
}
