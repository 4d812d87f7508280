//! `call`, `run` and `check`.

use std::fs;
use std::path::Path;

use tempfile::TempDir;

use crate::{assert_error, json, output, ptxmath, root};

const EXAMPLE: &str = "docs/example.ptx";

const KERNELS: &str = ".version 8.0\n.target sm_75\n.address_size 64
.const .s32 bias;
.entry view(.param .align 8 .b8 v[24], .param .u64 unused) .reqntid 2 {
    .reg .b64 p; .reg .b32 t, x, y;
    ld.param.u64 p, [v+8]; mov.u32 t, %tid.x; mad.wide.u32 p, t, 4, p;
    ld.param.s8 x, [v]; ld.param.s32 y, [v+16]; mad.lo.s32 x, x, t, y;
    ld.const.s32 y, [bias]; add.s32 x, x, y; st.global.s32 [p], x;
}
.func (.param .align 4 .b8 r[12]) turn(.param .align 4 .b8 a[12], .param .b32 small) {
    .reg .b32 x<4>;
    ld.param.b32 x0, [a]; ld.param.b32 x1, [a+4]; ld.param.s8 x2, [small];
    st.param.b32 [r], x1; st.param.b32 [r+4], x2; st.param.b32 [r+8], x0;
}
.entry tensor() { wgmma.fence.sync.aligned; }
.func (.param .b32 r) to_half(.param .b32 brain) {
    .reg .b16 h; .reg .b32 x;
    ld.param.u16 h, [brain]; mov.b32 x, {0, h}; cvt.rn.f16.f32 h, x; cvt.u32.u16 x, h; st.param.b32 [r], x;
}
";

pub(crate) fn write_npy(path: &Path, descr: &str, shape: &str, data: &[u8]) {
    let header = format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': {shape}, }}\n");
    fs::write(
        path,
        [b"\x93NUMPY\x01\0", &[header.len() as u8, 0][..], header.as_bytes(), data].concat(),
    )
    .unwrap();
}

/// Holds both PTX files, and x.npy and y.npy of four floats.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::copy(root().join(EXAMPLE), folder.path().join("example.ptx")).unwrap();
        fs::write(folder.path().join("kernels.ptx"), KERNELS).unwrap();
        write_npy(
            &folder.path().join("x.npy"),
            "<f4",
            "(2, 2)",
            bytemuck::cast_slice(&[0.0f32, 1.0, 2.0, 3.0]),
        );
        write_npy(&folder.path().join("y.npy"), "<f4", "(4,)", bytemuck::cast_slice(&[10.0f32; 4]));
        Self(folder)
    }

    fn run(&self, line: &str, status: i32) -> String {
        output(ptxmath(line).current_dir(self.0.path()), status)
    }

    fn notes(&self, line: &str) -> String {
        String::from_utf8(ptxmath(line).current_dir(self.0.path()).unwrap().stderr).unwrap()
    }

    fn read<T: npyz::Deserialize>(&self, name: &str) -> (Vec<u64>, Vec<T>) {
        let file = npyz::NpyFile::new(fs::File::open(self.0.path().join(name)).unwrap()).unwrap();
        (file.shape().to_vec(), file.into_vec().unwrap())
    }
}

#[test]
fn a_comma_between_thousands_is_not_taken_silently() {
    let folder = Folder::new();
    let line = |sizes| format!("run example.ptx axpy {sizes} 4 2 x.npy inout:y.npy");
    for sizes in
        ["--grid 1 --block 1,024", "--grid 1,000,000 --block 1", "--grid 2x1,024 --block 1"]
    {
        assert!(folder.run(&line(sizes), 2).contains("separates sizes"), "{sizes}");
    }
    assert!(
        folder
            .run("run example.ptx axpy --grid 1 --block 1 4 2 x.npy out:z.npy:f32:4,096", 2)
            .contains("separates sizes")
    );
    assert!(folder.notes(&line("--grid 1 --block 1,250")).contains("as the sizes 1x250"));
    assert_eq!(folder.notes(&line("--grid 1,2 --block 1x250")), "");
}

#[test]
fn an_array_in_fortran_order_is_pointed_out() {
    let folder = Folder::new();
    let line = "run example.ptx axpy --grid 1 --block 4 4 1 x.npy out:z.npy:f32:4";
    assert_eq!(folder.notes(line), "");
    let path = folder.0.path().join("x.npy");
    let mut file = fs::read(&path).unwrap();
    let at = file.windows(5).position(|word| word == b"False").unwrap();
    file[at..at + 5].copy_from_slice(b"True ");
    fs::write(path, file).unwrap();
    assert!(folder.notes(line).contains("x.npy is in Fortran order"));
    assert_eq!(folder.read::<f32>("z.npy").1, [0.0, 2.0, 1.0, 3.0]);
}

#[test]
fn call_takes_raw_data_for_a_float_only_when_told() {
    let folder = Folder::new();
    write_npy(&folder.0.path().join("raw.npy"), "|V4", "(1,)", &0f32.to_le_bytes());
    assert!(folder.run("call example.ptx sigmoid raw.npy", 2).contains("write `f32:`"));
    assert!(folder.run("call example.ptx sigmoid f32:raw.npy", 0).ends_with("0.5\n"));
}

/// Without streaming, the first line would come after all the others had been kept in memory.
#[test]
#[cfg(target_os = "linux")]
fn long_output_is_streamed() {
    use std::io::Read;
    use std::process::{Command, Stdio};

    const COUNT: usize = 1 << 19;
    let folder = Folder::new();
    write_npy(&folder.0.path().join("x.npy"), "<f4", &format!("({COUNT},)"), &vec![0; 4 * COUNT]);
    for line in ["eval neg.f32 x.npy", "call example.ptx sigmoid x.npy --threads 1"] {
        for format in [None, Some("--json")] {
            let mut command = Command::new(env!("CARGO_BIN_EXE_ptxmath"));
            command.args(line.split(' ')).args(format).current_dir(folder.0.path());
            let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
            let mut pipe = child.stdout.take().unwrap();
            pipe.read_exact(&mut [0]).unwrap();
            let status = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
            let peak = status.split_whitespace().skip_while(|word| *word != "VmHWM:").nth(1);
            let peak_kib: usize = peak.unwrap().parse().unwrap();
            assert!(peak_kib < 80 << 10, "{line} {format:?}: {peak_kib} KiB");
            drop(pipe);
            assert!(child.wait().unwrap().success());
        }
    }
}

#[test]
fn call_reads_values_as_the_type_that_the_function_uses() {
    let calls = json(&format!("call {EXAMPLE} sigmoid 0 -inf 0x7f800000"), 0);
    let results: Vec<_> =
        calls.as_array().unwrap().iter().map(|call| &call["results"][0]["value"]).collect();
    assert_eq!(results, ["0.5", "0.0", "1.0"]);
    assert_error(
        &format!("call {EXAMPLE} sigmoid"),
        "`sigmoid` takes 1 arguments (f32), and got 0",
    );
    assert_error(&format!("call {EXAMPLE} sigmoid one"), "cannot read `one` as f32");
    assert_error(&format!("call {EXAMPLE} Sigmoid 1"), "no function `Sigmoid`; it has sigmoid");
    assert_error("call Cargo.toml f 1", "Cargo.toml: line 1");
}

#[test]
fn call_maps_arrays_and_keeps_their_shape() {
    let folder = Folder::new();
    folder.run("call example.ptx sigmoid x.npy -o s.npy", 0);
    let (shape, values) = folder.read::<f32>("s.npy");
    assert_eq!((shape, values[0], values[1]), (vec![2, 2], 0.5, 0.731_058_6));

    write_npy(&folder.0.path().join("doubles.npy"), "<f8", "(1,)", &[0; 8]);
    assert!(
        folder
            .run("call example.ptx sigmoid doubles.npy", 2)
            .contains("it holds float64, and f32 needs float32")
    );
    write_npy(&folder.0.path().join("small.npy"), "|i1", "(2,)", &[0xff, 5]);
    folder.run("call kernels.ptx turn '{s32:1, s32:2, s32:3}' small.npy -o t.npy", 0);
    let (shape, bytes) = folder.read::<u8>("t.npy");
    assert_eq!(
        (shape, bytemuck::pod_collect_to_vec::<u8, i32>(&bytes)),
        (vec![2, 12], vec![2, -1, 1, 2, 5, 1])
    );
}

#[test]
fn halves_travel_in_32_bits() {
    let folder = Folder::new();
    assert_eq!(
        folder.run("call kernels.ptx to_half 1 bf16:-1.5", 0),
        "1.0   ->  0x3c00  1.0\n-1.5  ->  0xbe00  -1.5\n"
    );
    write_npy(&folder.0.path().join("b.npy"), "<u2", "(2,)", &[0x80, 0x3f, 0x00, 0x40]);
    folder.run("call kernels.ptx to_half b.npy -o h.npy", 0);
    assert!(fs::read(folder.0.path().join("h.npy")).unwrap().ends_with(&[0x00, 0x3c, 0x00, 0x40]));
    assert!(folder.run("call kernels.ptx view", 2).contains("is a kernel"));
}

#[test]
fn run_saves_only_what_it_is_told_to() {
    let folder = Folder::new();
    folder.run("run example.ptx axpy --grid 2 --block 3 4 0.5 x.npy y.npy", 0);
    assert_eq!(folder.read::<f32>("y.npy").1, [10.0; 4]);
    let printed =
        folder.run("run example.ptx axpy --grid 2x1 --block 3,1,1 4 -0.5 x.npy inout:y.npy", 0);
    assert_eq!(printed, "y.npy [4]: 10.0, 9.5, 9.0, 8.5\n");
    assert_eq!(folder.read::<f32>("y.npy").1, [10.0, 9.5, 9.0, 8.5]);
    folder.run("run example.ptx axpy --grid 1 --block 4 4 2 ./x.npy inout:x.npy", 0);
    assert_eq!(folder.read::<f32>("x.npy"), (vec![2, 2], vec![0.0, 3.0, 6.0, 9.0]));
}

#[test]
fn run_passes_structs_null_and_variables() {
    let folder = Folder::new();
    write_npy(&folder.0.path().join("bias.npy"), "<i4", "()", &100i32.to_le_bytes());
    folder.run("run kernels.ptx view --grid 1 '{s8:-3, out:v.npy:int32:2, s32:7}' null --variable bias=bias.npy", 0);
    assert_eq!(folder.read::<i32>("v.npy").1, [107, 104]);
}

#[test]
fn a_struct_must_fill_its_parameter() {
    let folder = Folder::new();
    let ptx = ".version 8.0 .target sm_90 .address_size 64 .entry k(.param .align 8 .b8 s[8]) {}";
    fs::write(folder.0.path().join("struct.ptx"), ptx).unwrap();
    folder.run("run struct.ptx k --grid 1 --block 1 '{u32:7, u32:8}'", 0);
    let error = folder.run("run struct.ptx k --grid 1 --block 1 '{u32:7}'", 2);
    assert!(error.contains("8 bytes") && error.contains('4'), "{error}");
}

#[test]
fn a_bad_launch_says_why_and_writes_nothing() {
    let folder = Folder::new();
    for (rest, message) in [
        (
            "--block 8 8 1 x.npy out:z.npy:f32:8",
            "line 33, block (0, 0, 0), thread (4, 0, 0): out of bounds: a read of 4 bytes at offset 16 of x.npy",
        ),
        ("4 1 x.npy out:z.npy:f32:4", "give --block"),
        ("--block 4 4 1 x.npy", "takes 4 arguments (u32, f32, u64, u64), and got 3"),
        ("--block 4 x.npy 1 x.npy y.npy", "`count` is u32 (4 bytes) and cannot take an array"),
        ("--block 4 4 1 x.npy out:z.npy", "out:FILE.npy:TYPE:SHAPE"),
        ("--block 4 4 1 x.npy out:z.npy:f32:99999999999x99999999999", "no memory"),
        ("--block 2000 4 1 x.npy y.npy", "the block is [2000, 1, 1]"),
        ("--block 4 4 1 x.npy out:z.npy:f32:4 --step-budget 0 --arch sm_70", "sm_75"),
    ] {
        let error = folder.run(&format!("run example.ptx axpy --grid 1 {rest}"), 2);
        assert!(error.contains(message), "{rest}: {error}");
    }
    assert_eq!(fs::read_dir(folder.0.path()).unwrap().count(), 4);
}

#[test]
fn a_cluster_prints_in_block_order() {
    let folder = Folder::new();
    let ptx = ".version 8.0 .target sm_90 .address_size 64
        .extern .func (.param .b32 n) vprintf(.param .b64 format, .param .b64 values);
        .global .b8 text[] = {37, 100, 32, 0};
        .entry ranks() { .local .b32 list; .reg .b64 a, b; .reg .b32 x;
            mov.u32 x, %cluster_ctarank; st.local.b32 [list], x;
            cvta.local.u64 b, list; cvta.global.u64 a, text; call (x), vprintf, (a, b); }";
    fs::write(folder.0.path().join("ranks.ptx"), ptx).unwrap();
    assert_eq!(folder.run("run ranks.ptx ranks --grid 6 --block 1 --cluster 3", 0), "0 1 2 0 1 2 ");
}

#[test]
fn check_fails_for_what_cannot_run_and_when_strict() {
    let report = json(&format!("check {EXAMPLE}"), 0);
    assert_eq!(
        (&report["findings"][0]["concern"], &report["arch"]),
        (&"ptxas".into(), &"sm_90".into())
    );
    output(&mut ptxmath(&format!("check {EXAMPLE} --strict")), 1);
    output(&mut ptxmath(&format!("check {EXAMPLE} --strict --no-fmad")), 0);
    let printed = Folder::new().run("check kernels.ptx --all", 1);
    assert!(
        printed.contains("kernels.ptx:16: unsupported: `wgmma.fence.sync.aligned`"),
        "{printed}"
    );
}

#[test]
#[ignore = "needs a GPU and ptxas"]
fn needs_gpu_comparisons_find_no_difference() {
    let folder = Folder::new();
    for line in [
        "call example.ptx sigmoid x.npy",
        "call kernels.ptx turn '{s32:1, s32:2, s32:3}' -7",
        "run example.ptx axpy --grid 1 --block 4 4 0.3 x.npy y.npy",
        "run example.ptx axpy --grid 1 --block 4 4 0.3 x.npy y.npy --no-fmad",
    ] {
        fs::write(
            folder.0.path().join("kernels.ptx"),
            &KERNELS[..KERNELS.find(".entry tensor").unwrap()],
        )
        .unwrap();
        assert!(folder.run(&format!("{line} --compare-gpu"), 0).contains(": 0 of "), "{line}");
    }
}
