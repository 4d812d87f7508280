//! Modules from compilers' binaries.

use std::path::Path;
use std::{env, fs};

use ptxmath_exec::{Control, Error, Launch, Memory, Module, ModuleFile, Options};

fn data(name: &str) -> Vec<u8> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../ptxmath-image/tests/image/data");
    ModuleFile::read(&folder.join(name)).unwrap()
}

fn stored(module: &Module, kernel: &str) -> i32 {
    let (mut out, mut memory) = ([0], Memory::new());
    let arguments = [memory.map_mut(&mut out).into()];
    let kernel = module.kernel(kernel).unwrap();
    kernel.launch(Launch::linear(1, 1), &arguments, &mut memory, Control::new()).unwrap();
    out[0]
}

#[test]
fn the_architecture_chooses_the_ptx() {
    let bytes = data("zstd.fatbin");
    for (arch, wanted) in [("sm_86", 800), ("sm_90", 900), ("sm_120", 1200)] {
        let file = ModuleFile::new(&bytes, Options::new().arch(arch.parse().unwrap())).unwrap();
        assert_eq!(stored(&file.module(0).unwrap(), "architecture"), wanted);
    }
}

#[test]
fn a_name_finds_its_module_unless_several_have_it() {
    let bytes = data("two-modules.elf");
    let file = ModuleFile::new(&bytes, Options::new()).unwrap();
    assert_eq!((file.find("reduce<float>"), file.find("fused")), (Ok(0), Ok(1)));
    assert_eq!([0, 1].map(|index| stored(&file.module(index).unwrap(), "which")), [1, 2]);
    assert!(matches!(file.find("which"), Err(Error::Ambiguous { .. })));
    assert!(matches!(file.find("absent"), Err(Error::NotFound { .. })));
    assert!(matches!(file.only(), Err(Error::SeveralModules(_))));
    assert!(matches!(file.module(2), Err(Error::NoSuchModule { .. })));
}

#[test]
fn a_damaged_module_is_not_passed_over_for_a_namesake() {
    let mut bytes = [data("fused.fatbin"), data("plain.fatbin")].concat();
    let frame = bytes.windows(4).position(|magic| magic == b"\x28\xb5\x2f\xfd").unwrap();
    bytes[frame] = 0;
    let file = ModuleFile::new(&bytes, Options::new()).unwrap();
    assert!(matches!(file.find("which"), Err(Error::UnreadableModule { index: 0, .. })));
    assert_eq!(stored(&file.module(1).unwrap(), "which"), 1);
}

#[test]
fn a_windows_program_is_not_taken_for_text() {
    let error = ModuleFile::new(b"MZ\x90\0\x03\0\0\0", Options::new()).unwrap_err();
    assert!(error.to_string().contains("a fatbin or an ELF file"), "{error}");
}

#[test]
#[ignore = "needs `cargo xtask corpus`"]
fn needs_toolkit_tritons_cubins_hold_their_ptx_line_for_line() {
    let folder = fs::read_dir(env::var_os("PTXMATH_CORPUS").unwrap()).unwrap();
    let paths = folder.map(|entry| entry.unwrap().path());
    let cubins: Vec<_> = paths.filter(|path| path.extension() == Some("cubin".as_ref())).collect();
    assert!(cubins.len() > 10);
    for path in cubins {
        let bytes = ModuleFile::read(&path).unwrap();
        let inside = ModuleFile::new(&bytes, Options::new()).unwrap().module(0).unwrap();
        // The corpus puts a comment before the PTX.
        let text = fs::read_to_string(path.with_extension("ptx")).unwrap();
        let original: Module = text.split_once('\n').unwrap().1.parse().unwrap();
        assert!(inside.kernel_names().eq(original.kernel_names()), "{path:?}");
        assert_eq!(inside.check(), original.check(), "{path:?}");
    }
}
