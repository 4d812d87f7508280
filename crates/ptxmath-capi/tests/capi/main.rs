//! Builds C11 and C++ programs against the libraries, and runs them.

#![cfg(unix)]

use std::env::consts::DLL_SUFFIX;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

const CRATE: &str = env!("CARGO_MANIFEST_DIR");
const SCRATCH: &str = env!("CARGO_TARGET_TMPDIR");

fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let [out, errors] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success(), "{command:?}: {}\n{out}{errors}", output.status);
    out
}

/// Where the libraries lie. Cargo does not build them for a test, which cannot link them.
static LIBRARIES: LazyLock<PathBuf> = LazyLock::new(|| {
    let arguments =
        ["build", "--package", "ptxmath-capi", "--message-format", "json-render-diagnostics"];
    let messages = succeed(Command::new(env!("CARGO")).args(arguments).current_dir(CRATE));
    let mut messages =
        messages.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
    let library = messages.rfind(|message| message["reason"] == "compiler-artifact").unwrap();
    Path::new(library["filenames"][0].as_str().unwrap()).parent().unwrap().to_owned()
});

#[derive(Clone, Copy, Debug)]
enum Linkage {
    Shared,
    Static,
}

/// Compiles a program, with every warning an error, and returns what it prints.
fn run(source: &Path, linkage: Linkage, flags: &[&str]) -> String {
    let is_cpp = source.extension().unwrap() == "cpp";
    let mut build = cc::Build::new();
    build
        .target(env!("TARGET"))
        .host(env!("TARGET"))
        .opt_level(1)
        .debug(false)
        .cargo_metadata(false);
    build
        .cpp(is_cpp)
        .std(if is_cpp { "c++11" } else { "c11" })
        .warnings(true)
        .warnings_into_errors(true);
    let mut compiler = build.include(Path::new(CRATE).join("include")).get_compiler().to_command();

    let program =
        Path::new(SCRATCH).join(format!("{}-{linkage:?}", source.file_stem().unwrap().display()));
    compiler.arg("-pedantic").args(flags).arg(source).arg("-o").arg(&program);
    match linkage {
        Linkage::Shared => compiler
            .arg(LIBRARIES.join(format!("libptxmath{DLL_SUFFIX}")))
            .arg(format!("-Wl,-rpath,{}", LIBRARIES.display())),
        Linkage::Static => compiler.arg(LIBRARIES.join("libptxmath.a")),
    };
    succeed(compiler.args(["-lpthread", "-ldl", "-lm"]));
    succeed(Command::new(program).current_dir(Path::new(CRATE).join("../..")))
}

fn client(name: &str) -> PathBuf {
    Path::new(CRATE).join("tests/capi/clients").join(name)
}

#[test]
fn a_c_client_gets_published_values_and_errors() {
    for linkage in [Linkage::Shared, Linkage::Static] {
        assert_eq!(run(&client("client.c"), linkage, &[]).trim(), env!("CARGO_PKG_VERSION"));
    }
}

#[test]
fn a_c_client_multiplies_matrices() {
    run(&client("matrix.c"), Linkage::Shared, &[]);
}

#[test]
fn a_c_client_launches_kernels_and_calls_functions() {
    let data = format!("-DDATA=\"{CRATE}/../ptxmath-image/tests/image/data\"");
    for linkage in [Linkage::Shared, Linkage::Static] {
        run(&client("modules.c"), linkage, &[&data]);
    }
}

#[test]
#[ignore = "needs `cargo xtask corpus`"]
fn needs_toolkit_a_c_client_calls_expf() {
    let ptx = format!("-DPTX=\"{}/functions.ptx\"", env!("PTXMATH_CORPUS"));
    run(&client("expf.c"), Linkage::Shared, &[&ptx]);
}

#[test]
fn a_cpp_client_uses_it_from_several_threads() {
    run(&client("threads.cpp"), Linkage::Shared, &[]);
}

#[test]
fn a_program_for_ptx_math_needs_only_another_link_flag() {
    run(&client("ptxm.c"), Linkage::Static, &[]);
}

#[test]
fn no_result_depends_on_the_floating_point_environment() {
    let names: String = ptxmath::Instruction::all().map(|name| format!("\"{name}\",\n")).collect();
    fs::write(Path::new(SCRATCH).join("instructions.inc"), names).unwrap();

    // Each `/** instruction */` of the header is followed by its scalar function.
    let header = include_str!("../../include/ptxmath.h");
    let lines: Vec<&str> = header.lines().collect();
    let plain = lines.windows(2).filter_map(|pair| {
        let instruction = pair[0].strip_prefix("/** ")?.strip_suffix(" */")?;
        let (ty, rest) = pair[1].split_once(' ')?;
        let arity = if rest.contains(',') { "BINARY" } else { "UNARY" };
        Some(format!("{arity}({ty}, {}, \"{instruction}\")\n", rest.split_once('(')?.0))
    });
    let plain: String = plain.collect();
    assert_eq!(plain.lines().count(), header.matches("_array(").count());
    fs::write(Path::new(SCRATCH).join("plain.inc"), plain).unwrap();

    run(&client("environment.c"), Linkage::Shared, &["-I", SCRATCH]);
}

#[test]
fn the_manuals_examples_print_what_it_says() {
    let manual = fs::read_to_string(Path::new(CRATE).join("../../docs/c.md")).unwrap();
    let blocks =
        |opening| manual.split(opening).skip(1).map(|rest| rest.split_once("```").unwrap().0);
    assert_eq!((blocks("```c\n").count(), blocks("```text\n").count()), (3, 3));
    for (program, printed) in blocks("```c\n").zip(blocks("```text\n")) {
        let source = Path::new(SCRATCH).join("manual.c");
        fs::write(&source, program).unwrap();
        assert_eq!(run(&source, Linkage::Shared, &[]), printed);
    }
}
