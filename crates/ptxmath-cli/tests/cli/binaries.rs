//! `call`, `run` and `check` on compilers' binaries, and with C++ names.

use std::fs;

use crate::{assert_error, json, output, ptxmath, root};

const DATA: &str = "crates/ptxmath-image/tests/image/data";

/// What a kernel of one thread stores through its first parameter.
fn stored(file: &str, kernel: &str, ty: &str, rest: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    fs::copy(root().join(DATA).join(file), folder.path().join("binary")).unwrap();
    let line = format!("run binary '{kernel}' --grid 1 --block 1 out:o.npy:{ty}:1 {rest}");
    let printed = output(ptxmath(&line).current_dir(folder.path()), 0);
    printed.strip_prefix("o.npy [1]: ").unwrap().trim().to_owned()
}

#[test]
fn run_takes_the_ptx_that_the_gpu_would() {
    for file in ["plain.fatbin", "lz4.fatbin", "zstd.fatbin"] {
        assert_eq!(stored(file, "architecture", "s32", ""), "900");
        assert_eq!(stored(file, "architecture(int *)", "s32", "--arch 8.6"), "800");
    }
    assert_eq!(stored("two-modules.elf", "which", "s32", "--module 1"), "2");
}

#[test]
fn run_fuses_only_if_the_binary_was_built_to() {
    let terms = "1.000244140625 -1.00048828125";
    for (file, wanted) in
        [("two-modules.elf", "5.9604645e-8"), ("unfused.fatbin", "0.0"), ("lineinfo.cubin", "0.0")]
    {
        assert_eq!(stored(file, "fused", "f32", terms), wanted, "{file}");
    }
}

#[test]
fn a_wrong_file_or_name_is_explained() {
    for (command, rest, message) in [
        ("check", "cuda13-host.elf", "no PTX, only a cubin for sm_90a"),
        ("call", "cuda12-sm_90.cubin f 1", "no PTX, only a cubin for sm_90"),
        ("check", "two-modules.elf --module 2", "there is no module 2: the file holds 2"),
        ("check", "two-modules.elf --print-ptx", "Choose a module with --module"),
        ("check", "zstd.fatbin --arch sm_75", "sm_80"),
        ("call", "two-modules.elf vectorAdd", "`vectorAdd` is a kernel"),
        ("run", "two-modules.elf which --grid 1", "which(int*) in module 1"),
        ("run", "zstd.fatbin reduce --grid 1", "\n  reduce<unsigned int>("),
        ("run", "two-modules.elf vectoradd --grid 1", "it has vectorAdd(float const*,"),
    ] {
        assert_error(&format!("{command} {DATA}/{rest}"), message);
    }
}

#[test]
fn check_covers_every_module() {
    let library = format!("{DATA}/two-modules.elf");
    let printed = output(&mut ptxmath(&format!("check {library}")), 0);
    assert!(printed.starts_with("7 of 7 kernels can run.\n"), "{printed}");

    let report = json(&format!("check {library}"), 0);
    let mut kernels = report["kernels"].as_array().unwrap().iter();
    let fused = kernels.find(|kernel| kernel["name"] == "_Z5fusedPfff").unwrap();
    assert_eq!(fused["source_name"], "fused(float*, float, float)");
    assert_eq!((&fused["module"], &report["findings"][0]["module"]), (&1.into(), &1.into()));

    let line = report["findings"][0]["line"].as_u64().unwrap() as usize;
    assert!(printed.contains(&format!("two-modules.elf[1]:{line}: ")), "{printed}");
    let ptx = output(&mut ptxmath(&format!("check {library} --module 1 --print-ptx")), 0);
    assert!(ptx.lines().nth(line - 1).unwrap().contains("add.f32"));
}

#[test]
fn check_fails_for_a_damaged_module_and_reports_the_others() {
    let read = |name| fs::read(root().join(DATA).join(name)).unwrap();
    let mut bytes = [read("fused.fatbin"), read("plain.fatbin")].concat();
    let frame = bytes.windows(4).position(|magic| magic == b"\x28\xb5\x2f\xfd").unwrap();
    bytes[frame] = 0;
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("damaged"), bytes).unwrap();
    let printed = output(ptxmath("check damaged").current_dir(folder.path()), 1);
    assert!(printed.starts_with("5 of 5 kernels"), "{printed}");
    assert!(printed.contains("cannot be loaded\n  module 0: "), "{printed}");
}
